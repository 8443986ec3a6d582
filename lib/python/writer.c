/* The Writer: columns back into records. A record starts as zeros, or as a copy of the one that its
 * row was read from, which keeps all that columns do not hold. */
#include "native.h"

#include "util/bits.h"
#include "util/error.h"
#include <tracepack/formats.h>

typedef struct py_writer {
    PyObject_HEAD tpk_writer *writer;
    bool is_busy;
    tpk_write_options options;
    tpk_arena memory;
    tpk_buffer notices;
    tpk_record_type type;
    py_column columns[PY_MAX_COLUMNS];
    size_t column_count;
    char *staged; /* room for a run of records */
    tpk_error error;
} py_writer;

static PyObject *conclude(py_writer *self, tpk_status status)
{
    if (!py_warn(&self->notices)) {
        return NULL;
    }
    return status == TPK_OK ? Py_NewRef(Py_None) : py_raise(status, self->error.message);
}

static bool is_ready(const py_writer *self, bool needs_kind)
{
    if (self->is_busy || self->writer == NULL || (self->staged != NULL) != needs_kind) {
        return py_raise(TPK_ERROR_USAGE, "the writer is busy, closed or not at that step") != NULL;
    }
    return true;
}

static void free_writer(PyObject *object)
{
    py_writer *self = (py_writer *)object;
    tpk_writer_close(self->writer);
    tpk_arena_free(&self->memory);
    tpk_buffer_free(&self->notices);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *open_writer(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    const char *path = NULL, *format = NULL;
    int best = 0, force = 0;
    unsigned threads = 0;
    PyObject *settings = NULL;
    if (!PyArg_ParseTuple(arguments, "yzppIO!", &path, &format, &best, &force, &threads,
                          &PyTuple_Type, &settings)) {
        return NULL;
    }
    py_writer *self = (py_writer *)type->tp_alloc(type, 0);
    if (self == NULL) {
        return NULL;
    }
    tpk_format_info known;
    if (format != NULL ? tpk_format_named(format, &known) : tpk_format_of_path(path, &known)) {
        format = known.name;
    }
    self->options = (tpk_write_options){.format = format,
                                        .best = best,
                                        .force = force,
                                        .threads = threads,
                                        .hooks = {py_keep_notice, &self->notices}};
    PyObject *result = NULL;
    if (py_take_properties(&self->memory, settings, &self->options.settings,
                           &self->options.setting_count)) {
        result = conclude(self, tpk_writer_open(path, &self->options, &self->writer, &self->error));
    }
    if (result == NULL) {
        Py_CLEAR(self);
    }
    Py_XDECREF(result);
    return (PyObject *)self;
}

static PyObject *list_kinds(PyObject *Py_UNUSED(object), PyObject *Py_UNUSED(arguments))
{
    PyObject *kinds = PyDict_New();
    for (int type = TPK_RECORD_GPU_INST; kinds != NULL && tpk_record_kind_of(type); type++) {
        py_column columns[PY_MAX_COLUMNS];
        PyObject *described =
            Py_BuildValue("iN", type, py_describe_columns(columns, py_columns_of(type, columns)));
        if (described == NULL ||
            (type != TPK_RECORD_STREAM &&
             PyDict_SetItemString(kinds, tpk_record_kind_of(type)->keyword, described) != 0)) {
            Py_CLEAR(kinds);
        }
        Py_XDECREF(described);
    }
    return kinds;
}

static PyObject *begin(PyObject *object, PyObject *arguments)
{
    py_writer *self = (py_writer *)object;
    tpk_stream stream = {0};
    int type = 0;
    PyObject *texts = NULL;
    Py_ssize_t header_size = 0;
    if (!PyArg_ParseTuple(arguments, "i|(zKIO!y#)", &type, &stream.name, &stream.tick_frequency,
                          &stream.window_size, &PyTuple_Type, &texts, &stream.source_header.data,
                          &header_size) ||
        !is_ready(self, false)) {
        return NULL;
    }
    if (tpk_record_kind_of(type) == NULL || (texts == NULL) != (type == TPK_RECORD_GPU_INST)) {
        return py_raise(TPK_ERROR_USAGE, "no such kind of trace");
    }
    stream.holds = self->type = type;
    stream.source_header.size = (size_t)header_size;
    self->column_count = py_columns_of(type, self->columns);
    self->staged = tpk_arena_take(&self->memory, PY_RUN_ROWS * tpk_record_size(type));
    if (self->staged == NULL) {
        return PyErr_NoMemory();
    }
    if (texts == NULL) {
        Py_RETURN_NONE;
    }
    const tpk_record record = {.type = TPK_RECORD_STREAM, .stream = &stream};
    return py_take_properties(&self->memory, texts, &stream.properties, &stream.property_count)
               ? conclude(self, tpk_writer_write(self->writer, &record, &self->error))
               : NULL;
}

static PyObject *list_names(PyObject *object, PyObject *arguments)
{
    enum { NAMED_VALUES = 1 << 12 }; /* DynamoRIO's markers have the highest */
    const py_writer *self = (py_writer *)object;
    unsigned column = 0;
    PyObject *reader = NULL;
    if (!PyArg_ParseTuple(arguments, "IO!", &column, &py_reader_type, &reader)) {
        return NULL;
    }
    const tpk_field *field = column < self->column_count ? self->columns[column].field : NULL;
    py_cache *cache = &((py_reader *)reader)->cache;
    const uint32_t end = field != NULL && field->name_of != NULL ? NAMED_VALUES : 0;
    PyObject *list = PyList_New(0);
    for (uint32_t i = 0; list != NULL && i < end; i++) {
        if (field->name_of(i, cache->gem5_version) != NULL) {
            PyObject *name = py_name(cache, field, i);
            if (name == NULL || PyList_Append(list, name) != 0) {
                Py_CLEAR(list);
            }
            Py_XDECREF(name);
        }
    }
    return list;
}

/* Sets `presence` in the flags of each record whose value is not 0. */
TPK_INLINE void scatter_sized(char *to, const char *from, size_t step, size_t count, size_t size,
                              uint32_t *flags, uint32_t presence)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * step, from + i * size, size);
        if (presence != 0) {
            flags[i * step / sizeof *flags] |=
                presence * (tpk_load_number(from + i * size, size) != 0);
        }
    }
}

/* A field that was absent stays so while its value is 0. A name's code of -1 makes it absent.
 * `present` has bits that every record is known to have. */
static void scatter(py_writer *self, const py_column *column, const char *values, size_t count,
                    uint64_t present)
{
    const tpk_record_kind *kind = tpk_record_kind_of(self->type);
    const size_t step = kind->size, offset = column->offset, size = column->size;
    const size_t flags_offset = kind->table.flags_offset, flags_size = kind->table.flags_size;
    const uint64_t presence = column->field->presence, absence = column->field->absence;
    const bool is_name = column->type == 'n';
    char *record = self->staged;
    if (!is_name && size >= 4 && absence == 0 && (presence == 0 || flags_size == 4)) {
        uint32_t *flags = (uint32_t *)(record + flags_offset);
        const uint32_t missing = (uint32_t)(presence & ~present);
        size == 8 ? scatter_sized(record + offset, values, step, count, 8, flags, missing)
                  : scatter_sized(record + offset, values, step, count, 4, flags, missing);
        return;
    }
    const size_t value_size = is_name ? sizeof(int64_t) : size;
    for (size_t i = 0; i < count; i++, record += step) {
        const uint64_t value = tpk_load_number(values + i * value_size, value_size);
        const bool is_absent = is_name && value == UINT64_MAX;
        tpk_store_number(record + offset, size, is_absent ? 0 : value);
        if ((presence | absence) != 0 && (is_name || value != 0)) {
            const uint64_t flags =
                tpk_load_number(record + flags_offset, flags_size) & ~(presence | absence);
            tpk_store_number(record + flags_offset, flags_size,
                             flags | (is_absent ? absence : presence));
        }
    }
}

/* Of a GPU instruction only the address changes, and its lanes move with it. */
static tpk_status write_staged(py_writer *self, void *const *arrays, size_t first, size_t count,
                               uint64_t present)
{
    for (size_t i = 0; i < self->column_count; i++) {
        const py_column *column = &self->columns[i];
        const size_t size = column->type == 'n' ? sizeof(int64_t) : column->size;
        if (arrays[i] != NULL && column->field != NULL && column->type != '#') {
            scatter(self, column, (const char *)arrays[i] + first * size, count, present);
        } else if (arrays[i] != NULL && strcmp(column->name, "address") == 0) {
            tpk_gpu_inst *insts = (tpk_gpu_inst *)self->staged;
            for (size_t k = 0; k < count; k++) {
                insts[k].base =
                    insts[k].mask != 0 ? ((const uint64_t *)arrays[i])[first + k] : insts[k].base;
            }
        }
    }
    const tpk_record records = {.type = self->type, .data = self->staged};
    return count > 0 ? tpk_writer_write_batch(self->writer, &records, count, &self->error) : TPK_OK;
}

/* `flags` is negative if each field that has a column is present. `accesses` is NULL, or has
 * one for each event. */
static tpk_status write_new(py_writer *self, void *const *arrays, size_t count, int64_t flags,
                            const tpk_event_access *accesses)
{
    const tpk_record_kind *kind = tpk_record_kind_of(self->type);
    uint64_t present = flags >= 0 ? (uint64_t)flags : 0;
    for (size_t i = 0; flags < 0 && i < self->column_count; i++) {
        present |= arrays[i] != NULL ? self->columns[i].field->presence : 0;
    }
    for (size_t first = 0; first < count; first += PY_RUN_ROWS) {
        const size_t run = count - first < PY_RUN_ROWS ? count - first : PY_RUN_ROWS;
        memset(self->staged, 0, run * kind->size);
        for (size_t i = 0; i < run; i++) {
            tpk_store_number(self->staged + i * kind->size + kind->table.flags_offset,
                             kind->table.flags_size, present);
        }
        for (size_t i = 0; i < run && accesses != NULL; i++) {
            ((tpk_event *)self->staged)[i].accesses = &accesses[first + i];
            ((tpk_event *)self->staged)[i].access_count = 1;
        }
        TPK_TRY(write_staged(self, arrays, first, run, present));
    }
    return TPK_OK;
}

static PyObject *put(PyObject *object, PyObject *arguments)
{
    py_writer *self = (py_writer *)object;
    PyObject *list = NULL;
    Py_ssize_t count = 0;
    long long flags = 0;
    Py_buffer accesses = {0};
    py_arrays arrays = {0};
    bool is_ok =
        PyArg_ParseTuple(arguments, "O!nL|y*", &PyList_Type, &list, &count, &flags, &accesses) &&
        is_ready(self, true);
    const bool fits =
        accesses.buf == NULL || (self->type == TPK_RECORD_EVENT &&
                                 (size_t)accesses.len == count * sizeof(tpk_event_access));
    if (is_ok && (self->type == TPK_RECORD_GPU_INST || !fits)) {
        is_ok = py_raise(TPK_ERROR_USAGE, "these columns make no whole records") != NULL;
    }
    is_ok = is_ok && py_arrays_take(&arrays, list, self->columns, self->column_count, count, 0);
    tpk_status status = TPK_OK;
    if (is_ok) {
        UNLOCKED(self, status = write_new(self, arrays.data, count, flags, accesses.buf));
    }
    py_arrays_release(&arrays);
    PyBuffer_Release(&accesses);
    return is_ok ? conclude(self, status) : NULL;
}

/* Copies the source's kernels, blocks and so on, up to its next record that can be a row. */
static tpk_status copy_others(py_writer *self, py_reader *source)
{
    py_cursor *cursor = &source->cursor;
    while (py_cursor_has_record(cursor) && cursor->records.type != self->type) {
        if (cursor->records.type != TPK_RECORD_STREAM) {
            TPK_TRY(tpk_writer_write(self->writer, &cursor->records, &self->error));
        }
        py_table_gather(source->table, &cursor->records, 1, NULL, 0);
        cursor->index = cursor->count;
    }
    self->error = cursor->status > TPK_END ? cursor->error : self->error;
    return cursor->status;
}

static tpk_status fail_rows(py_writer *self)
{
    return tpk_fail(&self->error, TPK_ERROR_USAGE,
                    self->type == TPK_RECORD_GPU_INST
                        ? "a GPU trace needs the row of every instruction, in order; select() "
                          "chooses kernels, blocks and warps"
                        : "the rows must be those of the source's records, in their order");
}

/* `originals` gets the columns of the source's records, as they were. */
static tpk_status write_changed(py_writer *self, py_reader *source, void *const *arrays,
                                void *const *originals, const uint64_t *rows, size_t count)
{
    py_cursor *cursor = &source->cursor;
    const size_t size = tpk_record_size(self->type);
    for (size_t done = 0, run = 0; done < count; done += run) {
        const tpk_status status = copy_others(self, source);
        TPK_TRY(status == TPK_END ? fail_rows(self) : status);
        for (run = 0; cursor->index < cursor->count && run < PY_RUN_ROWS && done + run < count;
             cursor->index++) {
            if (source->passed++ == rows[done + run]) {
                memcpy(self->staged + run++ * size,
                       (const char *)cursor->records.data + cursor->index * size, size);
            } else if (self->type == TPK_RECORD_GPU_INST || source->passed > rows[done + run]) {
                return fail_rows(self);
            }
        }
        if (run > 0) {
            const tpk_record staged = {.type = self->type, .data = self->staged};
            py_table_gather(source->table, &staged, run, originals, done);
        }
        TPK_TRY(write_staged(self, arrays, done, run, 0));
    }
    return TPK_OK;
}

static bool is_source(const py_writer *self, const py_reader *source)
{
    tpk_record_type type = 0;
    if (py_reader_has_table(source)) {
        py_table_columns(source->table, &(size_t){0}, &type);
    }
    if (type != 0 && type != self->type) {
        py_raise(TPK_ERROR_USAGE, "the source holds another kind of record");
    }
    return type == self->type;
}

static PyObject *change(PyObject *object, PyObject *arguments)
{
    py_writer *self = (py_writer *)object;
    py_reader *source = NULL;
    PyObject *lists[2] = {0};
    Py_buffer rows = {0};
    py_arrays given = {0}, originals = {0};
    bool is_ok = PyArg_ParseTuple(arguments, "O!O!O!y*", &py_reader_type, &source, &PyList_Type,
                                  &lists[0], &PyList_Type, &lists[1], &rows);
    const size_t count = (size_t)rows.len / sizeof(uint64_t);
    is_ok = is_ok && is_ready(self, true) && is_source(self, source) &&
            py_arrays_take(&given, lists[0], self->columns, self->column_count, count, 0) &&
            py_arrays_take(&originals, lists[1], self->columns, self->column_count, count,
                           PyBUF_WRITABLE);
    tpk_status status = TPK_OK;
    if (is_ok) {
        source->is_busy = true;
        UNLOCKED(self,
                 status = write_changed(self, source, given.data, originals.data, rows.buf, count));
        source->is_busy = false;
    }
    py_arrays_release(&given);
    py_arrays_release(&originals);
    PyBuffer_Release(&rows);
    return is_ok ? conclude(self, status) : NULL;
}

static PyObject *finish(PyObject *object, PyObject *arguments)
{
    py_writer *self = (py_writer *)object;
    PyObject *texts = NULL;
    py_reader *source = NULL;
    const tpk_property *lacks = NULL;
    size_t count = 0;
    if (!PyArg_ParseTuple(arguments, "O!|O!", &PyTuple_Type, &texts, &py_reader_type, &source) ||
        !is_ready(self, true) || (source != NULL && !is_source(self, source)) ||
        !py_take_properties(&self->memory, texts, &lacks, &count)) {
        return NULL;
    }
    tpk_status status = source != NULL ? copy_others(self, source) : TPK_END;
    if (status != TPK_END) {
        return conclude(self, status == TPK_OK ? fail_rows(self) : status);
    }
    for (size_t i = 0; i < count; i++) {
        tpk_lack lack = {TPK_LACK_ABSENT, lacks[i].value};
        while (lack.kind < TPK_LACK_KIND_COUNT - 1 &&
               strcmp(tpk_lack_kind_name(lack.kind), lacks[i].key) != 0) {
            lack.kind++;
        }
        tpk_writer_add_lacks(self->writer, &lack, 1);
    }
    UNLOCKED(self, status = tpk_writer_finish(self->writer, &self->error));
    return conclude(self, status);
}

static PyObject *close_writer(PyObject *object, PyObject *Py_UNUSED(arguments))
{
    py_writer *self = (py_writer *)object;
    if (!self->is_busy) {
        tpk_writer_close(self->writer);
        self->writer = NULL;
    }
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"kinds", list_kinds, METH_NOARGS | METH_STATIC, "The type and columns of each kind of row."},
    {"begin", begin, METH_VARARGS, "Chooses the kind of record, and writes the header."},
    {"names", list_names, METH_VARARGS, "The names of a column's values, as a reader has them."},
    {"put", put, METH_VARARGS, "Writes new records."},
    {"change", change, METH_VARARGS, "Writes some of a reader's records, with new values."},
    {"finish", finish, METH_VARARGS, "Stores the lacks, and gives the output its name."},
    {"close", close_writer, METH_NOARGS, "Removes an output that is not finished."},
    {0}};

PyTypeObject py_writer_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "tracepack._native.Writer",
    .tp_basicsize = sizeof(py_writer),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = open_writer,
    .tp_dealloc = free_writer,
    .tp_methods = methods,
};
