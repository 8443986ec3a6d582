/* The Reader: one pass over a trace. */
#include "native.h"

#include "util/error.h"
#include "util/properties.h"
#include "util/ranges.h"
#include <stddef.h>

/* After any call of the library. Rows that were read before an error come first, so it waits. */
static bool report(py_reader *self, bool has_result)
{
    if (!py_warn(&self->notices)) {
        return false;
    }
    if (!has_result && self->cursor.status > TPK_END) {
        py_raise(self->cursor.status, self->cursor.error.message);
        return false;
    }
    return true;
}

bool py_reader_is_free(const py_reader *self)
{
    if (self->is_busy) {
        py_raise(TPK_ERROR_USAGE, "another thread is reading from this iterator");
    }
    return !self->is_busy;
}

/* The reader's options must outlive the arguments. */
static void *keep(tpk_arena *arena, const void *data, size_t size)
{
    void *copy = data != NULL ? tpk_arena_text(arena, data, size) : NULL;
    return data != NULL && copy == NULL ? PyErr_NoMemory() : copy;
}

static const char *keep_text(tpk_arena *arena, const char *text)
{
    return keep(arena, text, text != NULL ? strlen(text) : 0);
}

static bool parse_arguments(py_reader *self, PyObject *arguments)
{
    const char *format = NULL, *temp_dir = NULL;
    Py_ssize_t temp_dir_size = 0;
    unsigned long long memory = 0;
    unsigned threads = 0;
    int keep_dropped = 0, salvage = 0;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "zIppKz#O!", &format, &threads, &keep_dropped, &salvage,
                          &memory, &temp_dir, &temp_dir_size, &PyTuple_Type, &settings)) {
        return false;
    }
    self->options = (tpk_read_options){
        .format = keep_text(&self->option_memory, format),
        .threads = threads,
        .keep_dropped = keep_dropped,
        .salvage = salvage,
        .memory = memory,
        .temp_dir = keep(&self->option_memory, temp_dir, (size_t)temp_dir_size),
        .hooks = {
            .notice = py_keep_notice, .context = &self->notices, .cancel = &self->is_cancelled}};
    if (!py_take_properties(&self->option_memory, settings, &self->options.settings,
                            &self->options.setting_count)) {
        return false;
    }
    const char *version =
        tpk_setting(self->options.settings, self->options.setting_count, "gem5-version");
    self->cursor.status =
        tpk_gem5_version_parse(version, &self->cache.gem5_version, &self->cursor.error);
    return report(self, false);
}

static PyObject *new_reader(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    py_reader *self = (py_reader *)type->tp_alloc(type, 0);
    if (self != NULL && !parse_arguments(self, arguments)) {
        Py_CLEAR(self);
    }
    if (self != NULL) {
        self->cursor.status = tpk_fail(&self->cursor.error, TPK_ERROR_USAGE, "no trace is open");
    }
    return (PyObject *)self;
}

static tpk_ranges keep_ranges(tpk_arena *arena, const char *text, int base)
{
    tpk_buffer parsed = {0};
    if (text != NULL && !tpk_parse_ranges(text, base, &parsed)) {
        tpk_error error;
        tpk_set_error(&error, TPK_ERROR_USAGE, "'%.80s' is no list of rising ranges, such as %s",
                      text, base == 10 ? "'3' or '2-5,9'" : "'0x70' or '0x100-0x1ff'");
        py_raise(error.status, error.message);
    }
    const tpk_ranges ranges = {keep(arena, parsed.data, parsed.size),
                               parsed.size / sizeof(tpk_id_range)};
    tpk_buffer_free(&parsed);
    return ranges;
}

static bool parse_selection(PyObject *arguments, tpk_arena *arena, tpk_selection *selection)
{
    enum { RANGES = 6, FIRST_HEX = 4 };
    const char *texts[RANGES] = {0}, *name = NULL, *opcode = NULL, *requestor = NULL, *block = NULL;
    Py_ssize_t block_size = 0;
    long long warp = 0;
    int without_commands = 0;
    if (!PyArg_ParseTuple(arguments, "zzzzzzzzzy#LKKIp", &texts[0], &texts[1], &texts[2], &texts[3],
                          &texts[4], &texts[5], &name, &opcode, &requestor, &block, &block_size,
                          &warp, &selection->skip, &selection->count, &selection->only,
                          &without_commands)) {
        return false;
    }
    tpk_ranges ids = {0};
    tpk_ranges *const ranges[RANGES] = {&ids,
                                        &selection->block_places,
                                        &selection->ticks,
                                        &selection->threads,
                                        &selection->pcs,
                                        &selection->addresses};
    for (size_t i = 0; i < RANGES && PyErr_Occurred() == NULL; i++) {
        *ranges[i] = keep_ranges(arena, texts[i], i < FIRST_HEX ? 10 : 16);
    }
    selection->kernel_ids = ids.items;
    selection->kernel_id_count = ids.count;
    selection->kernel_name = keep_text(arena, name);
    selection->opcode = keep_text(arena, opcode);
    selection->requestor = keep_text(arena, requestor);
    selection->blocks = keep(arena, block, (size_t)block_size);
    selection->block_count = (size_t)block_size / sizeof(tpk_dim3);
    selection->without_commands = without_commands;
    selection->has_warp = warp >= 0;
    selection->warp = (uint32_t)warp;
    return PyErr_Occurred() == NULL;
}

/* A reader that has been opened starts again, or gives False if it cannot. */
static PyObject *select_part(PyObject *object, PyObject *arguments)
{
    py_reader *self = (py_reader *)object;
    py_cursor *cursor = &self->cursor;
    tpk_arena arena = {0};
    tpk_selection selection = {0};
    bool is_taken = py_reader_is_free(self) && parse_selection(arguments, &arena, &selection);
    if (is_taken && cursor->reader != NULL) {
        self->is_cancelled = 0;
        cursor->index = cursor->count = 0;
        cursor->records.type = 0;
        self->passed = 0;
        UNLOCKED(self,
                 cursor->status = tpk_reader_restart(cursor->reader, &selection, &cursor->error));
        if (cursor->status != TPK_OK) {
            tpk_reader_close(cursor->reader);
            cursor->reader = NULL;
            is_taken = false;
        }
    }
    if (is_taken) {
        self->options.selection = selection;
        tpk_arena_free(&self->selection_memory);
        self->selection_memory = arena;
    } else {
        tpk_arena_free(&arena);
    }
    return PyErr_Occurred() == NULL ? PyBool_FromLong(is_taken) : NULL;
}

static PyObject *open_reader(PyObject *object, PyObject *arguments)
{
    py_reader *self = (py_reader *)object;
    py_cursor *cursor = &self->cursor;
    const char *path = NULL;
    if (!PyArg_ParseTuple(arguments, "y", &path) || !py_reader_is_free(self)) {
        return NULL;
    }
    if (cursor->reader != NULL) {
        return py_raise(TPK_ERROR_USAGE, "a trace is open already");
    }
    UNLOCKED(self, cursor->status =
                       tpk_reader_open(path, &self->options, &cursor->reader, &cursor->error));
    if (!report(self, false)) {
        return NULL;
    }
    tpk_input_info info;
    tpk_reader_info(cursor->reader, &info);
    return py_text(info.format);
}

static void close_input(py_reader *self)
{
    tpk_reader_close(self->cursor.reader);
    self->cursor.reader = NULL;
    py_cache_free(&self->cache);
}

static PyObject *close_reader(PyObject *object, PyObject *Py_UNUSED(arguments))
{
    py_reader *self = (py_reader *)object;
    if (!py_reader_is_free(self)) {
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
    tpk_arena_free(&self->selection_memory);
    Py_TYPE(object)->tp_free(object);
}

/* Making an object can run a finalizer, and so let another thread in. */
static PyObject *take_record(py_reader *self)
{
    py_cursor *cursor = &self->cursor;
    const tpk_record record = tpk_record_at(&cursor->records, cursor->index++);
    self->is_busy = true;
    PyObject *made = py_make_record(&self->cache, record);
    self->is_busy = false;
    if (made != NULL && !report(self, true)) {
        Py_CLEAR(made);
    }
    return made;
}

static PyObject *next_record(PyObject *object)
{
    py_reader *self = (py_reader *)object;
    if (!py_reader_is_free(self)) {
        return NULL;
    }
    if (py_cursor_has_record(&self->cursor)) {
        return take_record(self);
    }
    report(self, false);
    return NULL;
}

static void seek_entry(py_cursor *cursor)
{
    if (cursor->status == TPK_OK && cursor->records.type == TPK_RECORD_KERNEL) {
        tpk_reader_skip_kernel(cursor->reader);
    }
    while (py_cursor_has_record(cursor) && cursor->records.type > TPK_RECORD_KERNEL &&
           cursor->records.type != TPK_RECORD_STREAM) {
        cursor->index = cursor->count;
    }
}

static PyObject *next_entry(PyObject *object, PyObject *Py_UNUSED(arguments))
{
    py_reader *self = (py_reader *)object;
    if (!py_reader_is_free(self)) {
        return NULL;
    }
    UNLOCKED(self, seek_entry(&self->cursor));
    if (self->cursor.status == TPK_OK && self->cursor.records.type <= TPK_RECORD_KERNEL) {
        return PyErr_CheckSignals() == 0 ? take_record(self) : NULL;
    }
    return report(self, false) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *describe_stream(const tpk_stream *stream)
{
    PyObject *texts = PyTuple_New(2 * (Py_ssize_t)stream->property_count);
    for (size_t i = 0; texts != NULL && i < 2 * stream->property_count; i++) {
        const tpk_property *property = &stream->properties[i / 2];
        py_set_item(&texts, i, py_text(i % 2 == 0 ? property->key : property->value));
    }
    const tpk_bytes header = stream->source_header;
    return Py_BuildValue("NKINy#", py_text(stream->name), stream->tick_frequency,
                         stream->window_size, texts, header.size > 0 ? header.data : (uint8_t *)"",
                         header.size);
}

static PyObject *start_table(PyObject *object, PyObject *arguments)
{
    py_reader *self = (py_reader *)object;
    const char *per = NULL;
    if (!PyArg_ParseTuple(arguments, "s", &per) || !py_reader_is_free(self)) {
        return NULL;
    }
    py_table_free(self->table);
    UNLOCKED(self, self->table = py_table_start(&self->cursor, per));
    if (!report(self, false)) {
        return NULL;
    }
    size_t count = 0;
    tpk_record_type type = 0;
    const py_column *columns = py_table_columns(self->table, &count, &type);
    const tpk_record *first = &self->cursor.records;
    return Py_BuildValue("sNN", tpk_record_kind_of(type)->keyword,
                         py_describe_columns(columns, count),
                         self->cursor.status == TPK_OK && first->type == TPK_RECORD_STREAM
                             ? describe_stream(first->stream)
                             : Py_NewRef(Py_None));
}

bool py_reader_has_table(const py_reader *self)
{
    if (py_reader_is_free(self) && self->table == NULL) {
        py_raise(TPK_ERROR_USAGE, "start_table() must come first");
    }
    return PyErr_Occurred() == NULL;
}

static PyObject *fill(PyObject *object, PyObject *arguments)
{
    py_reader *self = (py_reader *)object;
    PyObject *list = NULL;
    Py_ssize_t capacity = 0;
    if (!PyArg_ParseTuple(arguments, "O!n", &PyList_Type, &list, &capacity) ||
        !py_reader_has_table(self)) {
        return NULL;
    }
    size_t count = 0;
    const py_column *columns = py_table_columns(self->table, &count, &(tpk_record_type){0});
    py_arrays arrays = {0};
    const bool is_ok = py_arrays_take(&arrays, list, columns, count, capacity, PyBUF_WRITABLE);
    int64_t flags = -1;
    if (is_ok) {
        UNLOCKED(self,
                 count = py_table_fill(self->table, &self->cursor, arrays.data, capacity, &flags));
    }
    py_arrays_release(&arrays);
    return is_ok && report(self, count > 0) ? Py_BuildValue("nL", count, flags) : NULL;
}

static PyObject *name_code(PyObject *object, PyObject *arguments)
{
    py_reader *self = (py_reader *)object;
    unsigned column = 0, code = 0;
    return PyArg_ParseTuple(arguments, "II", &column, &code) && py_reader_has_table(self)
               ? py_table_name(self->table, &self->cache, column, code)
               : NULL;
}

static PyObject *list_lacks(PyObject *object, PyObject *Py_UNUSED(arguments))
{
    const py_reader *self = (py_reader *)object;
    if (!py_reader_is_free(self)) {
        return NULL;
    }
    if (self->cursor.reader == NULL || self->cursor.status != TPK_END) {
        Py_RETURN_NONE;
    }
    tpk_input_info info;
    tpk_reader_info(self->cursor.reader, &info);
    PyObject *list = PyList_New((Py_ssize_t)info.lack_count);
    for (size_t i = 0; list != NULL && i < info.lack_count; i++) {
        py_set_item(
            &list, i,
            Py_BuildValue("ss", tpk_lack_kind_name(info.lacks[i].kind), info.lacks[i].text));
    }
    return list;
}

static PyObject *cancel(PyObject *object, PyObject *Py_UNUSED(arguments))
{
    ((py_reader *)object)->is_cancelled = 1;
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"select", select_part, METH_VARARGS, "Sets the selection."},
    {"open", open_reader, METH_VARARGS, "Opens a trace, and returns its format."},
    {"next_entry", next_entry, METH_NOARGS, "The next kernel, copy or command; or None."},
    {"start_table", start_table, METH_VARARGS, "Returns the kind, the columns and the header."},
    {"fill", fill, METH_VARARGS, "Fills an array or None for each column."},
    {"name", name_code, METH_VARARGS, "The name of a code in a column."},
    {"lacks", list_lacks, METH_NOARGS, "What the trace lacks; None before its end."},
    {"cancel", cancel, METH_NOARGS, "Stops the job that another thread is running."},
    {"close", close_reader, METH_NOARGS, "Closes the input."},
    {0}};

PyTypeObject py_reader_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "tracepack._native.Reader",
    .tp_basicsize = sizeof(py_reader),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_weaklistoffset = offsetof(py_reader, weak_references),
    .tp_new = new_reader,
    .tp_dealloc = free_reader,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = next_record,
    .tp_methods = methods,
};
