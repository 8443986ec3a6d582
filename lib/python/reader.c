/* The module, and its Reader: one pass over a trace. */
#include "native.h"

#include "util/error.h"
#include <structmember.h>

typedef struct py_reader {
    PyObject_HEAD PyObject *weak_references;
    PyObject *format;
    bool is_busy; /* another thread has it, without the interpreter lock */
    tpk_read_options options;
    tpk_arena option_memory;
    tpk_buffer notices; /* each ends in a zero byte */
    py_op_cache ops;
    py_table *table;
    py_cursor cursor;
} py_reader;

static PyObject *class_from_errors(const char *name)
{
    PyObject *module = PyImport_ImportModule("tracepack.errors");
    PyObject *class = module != NULL ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return class;
}

static PyObject *raise_error(tpk_status status, const char *message)
{
    if (status == TPK_ERROR_MEMORY) {
        return PyErr_NoMemory();
    }
    PyObject *class = class_from_errors(status == TPK_ERROR_INPUT   ? "InputError"
                                        : status == TPK_ERROR_IO    ? "FileError"
                                        : status == TPK_ERROR_USAGE ? "UsageError"
                                                                    : "UnsupportedError");
    if (class != NULL) {
        PyErr_Format(class, "%s", message);
        Py_DECREF(class);
    }
    return NULL;
}

static void keep_notice(void *notices, const char *message)
{
    tpk_put_bytes(notices, message, strlen(message) + 1);
}

static bool warn_of_notices(py_reader *self)
{
    tpk_buffer notices = self->notices;
    self->notices = (tpk_buffer){0};
    PyObject *class = class_from_errors("TracepackWarning");
    bool is_ok = class != NULL;
    for (size_t at = 0; is_ok && at < notices.size; at += strlen((char *)notices.data + at) + 1) {
        is_ok = PyErr_WarnFormat(class, 1, "%s", notices.data + at) == 0;
    }
    Py_XDECREF(class);
    tpk_buffer_free(&notices);
    return is_ok;
}

/* After any call of the library. Rows that were read before an error come first, so it waits. */
static bool report(py_reader *self, bool has_result)
{
    if (self->notices.size > 0 && !warn_of_notices(self)) {
        return false;
    }
    if (!has_result && self->cursor.status > TPK_END) {
        raise_error(self->cursor.status, self->cursor.error.message);
        return false;
    }
    return true;
}

static bool is_free(const py_reader *self)
{
    if (self->is_busy) {
        raise_error(TPK_ERROR_USAGE, "another thread is reading from this iterator");
    }
    return !self->is_busy;
}

/* Lets other threads run during a statement that uses only the library. */
#define UNLOCKED(self, statement)                         \
    do {                                                  \
        (self)->is_busy = true;                           \
        PyThreadState *const state = PyEval_SaveThread(); \
        statement;                                        \
        PyEval_RestoreThread(state);                      \
        (self)->is_busy = false;                          \
    } while (0)

/* The reader's options must outlive the arguments. Out of memory, the cursor gets the error. */
static void *keep(py_reader *self, const void *data, size_t size)
{
    void *copy = data != NULL ? tpk_arena_text(&self->option_memory, data, size) : NULL;
    if (data != NULL && copy == NULL) {
        self->cursor.status = tpk_fail_memory(&self->cursor.error);
    }
    return copy;
}

static const char *keep_text(py_reader *self, const char *text)
{
    return keep(self, text, text != NULL ? strlen(text) : 0);
}

/* `texts` has keys and values in turn. */
static bool keep_settings(py_reader *self, PyObject *texts)
{
    const size_t count = (size_t)PyTuple_GET_SIZE(texts) / 2;
    tpk_property *settings = tpk_arena_take(&self->option_memory, count * sizeof *settings);
    if (settings == NULL) {
        return PyErr_NoMemory() != NULL;
    }
    for (size_t i = 0; i < count; i++) {
        settings[i].key = keep_text(self, PyUnicode_AsUTF8(PyTuple_GET_ITEM(texts, 2 * i)));
        settings[i].value = keep_text(self, PyUnicode_AsUTF8(PyTuple_GET_ITEM(texts, 2 * i + 1)));
    }
    self->options.settings = settings;
    self->options.setting_count = count;
    return PyErr_Occurred() == NULL;
}

static bool parse_arguments(py_reader *self, PyObject *arguments, PyObject *keywords,
                            const char **path)
{
    static char *names[] = {
        "path",         "format",  "kernel_ids", "kernel_name", "blocks",   "warp", "threads",
        "keep_dropped", "salvage", "memory",     "temp_dir",    "settings", NULL};
    const char *format = NULL, *ids = NULL, *name = NULL, *blocks = NULL, *temp_dir = NULL;
    Py_ssize_t ids_size = 0, blocks_size = 0, temp_dir_size = 0;
    long long warp = 0;
    unsigned long long memory = 0;
    unsigned threads = 0;
    int keep_dropped = 0, salvage = 0;
    PyObject *settings = NULL;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "yzy#zy#LIppKz#O!", names, path, &format,
                                     &ids, &ids_size, &name, &blocks, &blocks_size, &warp, &threads,
                                     &keep_dropped, &salvage, &memory, &temp_dir, &temp_dir_size,
                                     &PyTuple_Type, &settings)) {
        return false;
    }
    self->options =
        (tpk_read_options){.format = keep_text(self, format),
                           .selection = {.kernel_ids = keep(self, ids, (size_t)ids_size),
                                         .kernel_id_count = (size_t)ids_size / sizeof(tpk_id_range),
                                         .kernel_name = keep_text(self, name),
                                         .blocks = keep(self, blocks, (size_t)blocks_size),
                                         .block_count = (size_t)blocks_size / sizeof(tpk_dim3),
                                         .has_warp = warp >= 0,
                                         .warp = (uint32_t)warp},
                           .threads = threads,
                           .keep_dropped = keep_dropped,
                           .salvage = salvage,
                           .memory = memory,
                           .temp_dir = keep(self, temp_dir, (size_t)temp_dir_size),
                           .hooks = {.notice = keep_notice, .context = &self->notices}};
    *path = keep_text(self, *path);
    return keep_settings(self, settings) && report(self, false);
}

static PyObject *open_reader(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    py_reader *self = (py_reader *)type->tp_alloc(type, 0);
    const char *path = NULL;
    if (self != NULL && parse_arguments(self, arguments, keywords, &path)) {
        py_cursor *cursor = &self->cursor;
        UNLOCKED(self, cursor->status =
                           tpk_reader_open(path, &self->options, &cursor->reader, &cursor->error));
        if (report(self, false)) {
            tpk_input_info info;
            tpk_reader_info(cursor->reader, &info);
            self->format = py_text(info.format);
        }
    }
    if (self != NULL && self->format == NULL) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void close_input(py_reader *self)
{
    tpk_reader_close(self->cursor.reader);
    self->cursor.reader = NULL;
    py_op_cache_free(&self->ops);
}

static PyObject *close_reader(PyObject *object, PyObject *Py_UNUSED(arguments))
{
    py_reader *self = (py_reader *)object;
    if (!is_free(self)) {
        return NULL;
    }
    close_input(self);
    if (self->cursor.status == TPK_OK) {
        self->cursor.status = tpk_fail(&self->cursor.error, TPK_ERROR_USAGE, "the trace is closed");
    }
    Py_RETURN_NONE;
}

static void free_reader(PyObject *object)
{
    py_reader *self = (py_reader *)object;
    if (self->weak_references != NULL) {
        PyObject_ClearWeakRefs(object);
    }
    close_input(self);
    py_table_free(self->table);
    tpk_buffer_free(&self->notices);
    tpk_arena_free(&self->option_memory);
    Py_XDECREF(self->format);
    Py_TYPE(object)->tp_free(object);
}

/* Making an object can run a finalizer, and so let another thread in. */
static PyObject *take_record(py_reader *self)
{
    py_cursor *cursor = &self->cursor;
    const tpk_record record = {cursor->records.type, {py_cursor_item(cursor)}};
    cursor->index++;
    self->is_busy = true;
    PyObject *made = py_make_record(&self->ops, record);
    self->is_busy = false;
    if (made != NULL && !report(self, true)) {
        Py_CLEAR(made);
    }
    return made;
}

static PyObject *next_record(PyObject *object)
{
    py_reader *self = (py_reader *)object;
    if (!is_free(self)) {
        return NULL;
    }
    if (py_cursor_has_record(&self->cursor)) {
        return take_record(self);
    }
    report(self, false);
    return NULL;
}

static void seek_kernel(py_cursor *cursor)
{
    if (cursor->status == TPK_OK && cursor->records.type == TPK_RECORD_KERNEL) {
        tpk_reader_skip_kernel(cursor->reader);
    }
    while (py_cursor_has_record(cursor) && cursor->records.type != TPK_RECORD_KERNEL &&
           cursor->records.type != TPK_RECORD_STREAM) {
        cursor->index = cursor->count;
    }
}

static PyObject *next_kernel(PyObject *object, PyObject *Py_UNUSED(arguments))
{
    py_reader *self = (py_reader *)object;
    if (!is_free(self)) {
        return NULL;
    }
    UNLOCKED(self, seek_kernel(&self->cursor));
    if (self->cursor.status == TPK_OK && self->cursor.records.type == TPK_RECORD_KERNEL) {
        return PyErr_CheckSignals() == 0 ? take_record(self) : NULL;
    }
    return report(self, false) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *start_table(PyObject *object, PyObject *arguments)
{
    py_reader *self = (py_reader *)object;
    const char *per = NULL;
    if (!PyArg_ParseTuple(arguments, "s", &per) || !is_free(self)) {
        return NULL;
    }
    py_table_free(self->table);
    UNLOCKED(self, self->table = py_table_start(&self->cursor, per));
    return report(self, false) ? py_table_describe(self->table) : NULL;
}

static bool has_table(const py_reader *self)
{
    if (is_free(self) && self->table == NULL) {
        raise_error(TPK_ERROR_USAGE, "start_table() must come first");
    }
    return PyErr_Occurred() == NULL;
}

static bool get_view(PyObject *array, Py_buffer *view, size_t item_size, size_t capacity)
{
    if (array == Py_None) {
        return true;
    }
    if (PyObject_GetBuffer(array, view, PyBUF_WRITABLE) != 0) {
        return false;
    }
    if (item_size == 0 || (size_t)view->len / item_size < capacity) {
        return raise_error(TPK_ERROR_USAGE, "an array does not fit its column") != NULL;
    }
    return true;
}

static PyObject *fill(PyObject *object, PyObject *arguments)
{
    py_reader *self = (py_reader *)object;
    PyObject *list = NULL;
    Py_ssize_t capacity = 0;
    bool is_ok =
        PyArg_ParseTuple(arguments, "O!n", &PyList_Type, &list, &capacity) && has_table(self);
    Py_buffer views[PY_MAX_COLUMNS] = {0};
    void *arrays[PY_MAX_COLUMNS] = {0};
    for (Py_ssize_t i = 0; is_ok && i < PyList_GET_SIZE(list) && i < PY_MAX_COLUMNS; i++) {
        is_ok = get_view(PyList_GET_ITEM(list, i), &views[i], py_table_item_size(self->table, i),
                         capacity);
        arrays[i] = views[i].buf;
    }
    size_t count = 0;
    if (is_ok) {
        UNLOCKED(self, count = py_table_fill(self->table, &self->cursor, arrays, capacity));
    }
    for (size_t i = 0; i < PY_MAX_COLUMNS; i++) {
        PyBuffer_Release(&views[i]);
    }
    return is_ok && report(self, count > 0) ? PyLong_FromSize_t(count) : NULL;
}

static PyObject *name_opcodes(PyObject *object, PyObject *arguments)
{
    const py_reader *self = (py_reader *)object;
    Py_buffer numbers = {0};
    Py_buffer names = {0};
    PyObject *array = NULL;
    bool is_ok = PyArg_ParseTuple(arguments, "y*O", &numbers, &array) && has_table(self) &&
                 PyObject_GetBuffer(array, &names, PyBUF_WRITABLE | PyBUF_FORMAT) == 0;
    const size_t count = (size_t)numbers.len / sizeof(uint32_t);
    if (is_ok && (strcmp(names.format, "O") != 0 || (size_t)names.len != count * sizeof array)) {
        PyErr_SetString(PyExc_ValueError, "the names need an array of as many objects");
        is_ok = false;
    }
    is_ok = is_ok && py_table_name_opcodes(self->table, numbers.buf, names.buf, count);
    PyBuffer_Release(&numbers);
    PyBuffer_Release(&names);
    return is_ok ? Py_NewRef(array) : NULL;
}

static PyMethodDef methods[] = {
    {"next_kernel", next_kernel, METH_NOARGS, "The next kernel, or None."},
    {"start_table", start_table, METH_VARARGS, "Chooses the rows, and returns the columns."},
    {"fill", fill, METH_VARARGS, "Fills an array or None for each column; returns the rows."},
    {"name_opcodes", name_opcodes, METH_VARARGS, "Fills an array with the opcodes' names."},
    {"close", close_reader, METH_NOARGS, "Closes the input."},
    {0}};

static PyMemberDef members[] = {{"format", T_OBJECT, offsetof(py_reader, format), READONLY, NULL},
                                {0}};

static PyTypeObject reader_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "tracepack._native.Reader",
    .tp_basicsize = sizeof(py_reader),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_weaklistoffset = offsetof(py_reader, weak_references),
    .tp_new = open_reader,
    .tp_dealloc = free_reader,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = next_record,
    .tp_methods = methods,
    .tp_members = members,
};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tracepack._native",
                                     .m_size = -1};
    PyObject *module = py_load_record_classes() ? PyModule_Create(&definition) : NULL;
    if (module != NULL && (PyModule_AddType(module, &reader_type) != 0 ||
                           PyModule_AddStringConstant(module, "version", tpk_version()) != 0)) {
        Py_CLEAR(module);
    }
    return module;
}
