/* Analyses and simulations. Each runs without the interpreter lock, until its reader is cancelled.
 */
#include "native.h"

#include "util/error.h"
#include <tracepack/analysis.h>
#include <tracepack/sim.h>

/* Appends and releases an item, which may be NULL. */
static bool append(PyObject *list, PyObject *item)
{
    const bool is_ok = item != NULL && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return is_ok;
}

typedef struct collector {
    py_reader *reader;
    PyThreadState *thread; /* until the first table takes the lock back */
    PyObject *tables;      /* of (name, columns, cells row by row) */
    PyObject *cells;
    size_t width;
} collector;

static tpk_status begin_table(void *context, const char *name, const char *columns,
                              tpk_error *error)
{
    collector *self = context;
    if (self->thread != NULL) {
        PyEval_RestoreThread(self->thread);
        self->thread = NULL;
    }
    self->width = 1;
    for (const char *at = columns; *at != '\0'; at++) {
        self->width += *at == ',';
    }
    self->cells = PyList_New(0);
    return append(self->tables, Py_BuildValue("ssN", name, columns, self->cells))
               ? TPK_OK
               : tpk_fail_memory(error);
}

static PyObject *make_cell(const tpk_cell *cell)
{
    if (cell->type == TPK_CELL_COUNT || cell->type == TPK_CELL_ADDRESS) {
        return PyLong_FromUnsignedLongLong(cell->number);
    }
    if (cell->type != TPK_CELL_DIGITS) {
        return py_text(cell->text);
    }
    return strpbrk(cell->text, ".e") != NULL
               ? PyFloat_FromDouble(PyOS_string_to_double(cell->text, NULL, NULL))
               : PyLong_FromString(cell->text, NULL, 10);
}

static tpk_status add_row(void *context, const tpk_cell *cells, tpk_error *error)
{
    collector *self = context;
    for (size_t i = 0; i < self->width; i++) {
        if (!append(self->cells, make_cell(&cells[i]))) {
            return tpk_fail_memory(error);
        }
    }
    return tpk_check_cancel(&self->reader->options.hooks, error);
}

PyObject *py_analyze(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    collector self = {0};
    const char *name = NULL;
    tpk_threads_options options = {0};
    tpk_analysis_options *common = &options.common;
    int unified = 0;
    if (!PyArg_ParseTuple(arguments, "O!sKKKpIIIIIIK", &py_reader_type, &self.reader, &name,
                          &common->line_size, &common->ways, &common->window, &unified,
                          &options.group_size, &options.alignment, &options.metric,
                          &options.regrouping, &options.warp_size, &options.cluster_count,
                          &options.seed) ||
        !py_reader_is_free(self.reader) || (self.tables = PyList_New(0)) == NULL) {
        return NULL;
    }
    py_reader *reader = self.reader;
    py_cursor *cursor = &reader->cursor;
    common->unified = unified;
    common->threads = reader->options.threads;
    common->hooks = reader->options.hooks;
    common->temp_dir = reader->options.temp_dir;
    if (cursor->status == TPK_OK) {
        const tpk_table_visitor visitor = {NULL, begin_table, add_row, &self};
        reader->is_busy = true;
        self.thread = PyEval_SaveThread();
        cursor->status =
            tpk_analyze_tables(cursor->reader, name, &options, &visitor, &cursor->error);
        if (self.thread != NULL) {
            PyEval_RestoreThread(self.thread);
        }
        reader->is_busy = false;
    }
    if (PyErr_Occurred() == NULL && py_warn(&reader->notices) && cursor->status != TPK_OK) {
        py_raise(cursor->status, cursor->error.message);
    }
    if (PyErr_Occurred() != NULL) {
        Py_CLEAR(self.tables);
    } else {
        cursor->status = TPK_END;
    }
    return self.tables;
}

static PyObject *list_texts(const char *const *texts, size_t count)
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list != NULL && i < count; i++) {
        py_set_item(&list, i, py_text(texts[i]));
    }
    return list;
}

/* The names of the labels, their cells, the names of the counters, and the counters' bytes. */
static PyObject *make_table(const tpk_sim_table *table)
{
    const size_t count = table->row_count * table->label_count;
    PyObject *cells = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; cells != NULL && i < count; i++) {
        const tpk_sim_cell *cell = &table->labels[i];
        py_set_item(&cells, i,
                    cell->text != NULL || cell->absent ? py_text(cell->text)
                                                       : PyLong_FromUnsignedLongLong(cell->number));
    }
    const size_t size = table->row_count * table->counter_count * sizeof(double);
    return Py_BuildValue("NNNy#", list_texts(table->label_names, table->label_count), cells,
                         list_texts(table->counter_names, table->counter_count),
                         size > 0 ? (const char *)table->counters : "", size);
}

static PyObject *make_results(const tpk_sim *sim, const char *failure)
{
    PyObject *tables = PyList_New(0), *notices = PyList_New(0);
    bool is_ok = tables != NULL && notices != NULL;
    for (int rows = 0; is_ok && rows < TPK_SIM_ROW_KINDS; rows++) {
        is_ok = append(tables, make_table(tpk_sim_results(sim, rows)));
    }
    for (size_t i = 0; is_ok && tpk_sim_notice(sim, i) != NULL; i++) {
        is_ok = append(notices, py_text(tpk_sim_notice(sim, i)));
    }
    PyObject *results = is_ok ? Py_BuildValue("OON", tables, notices, py_text(failure)) : NULL;
    Py_XDECREF(tables);
    Py_XDECREF(notices);
    return results;
}

/* A setting without a value is a trace. */
static tpk_status run(tpk_sim *sim, const tpk_property *settings, size_t count,
                      const tpk_sim_options *options, tpk_error *error)
{
    for (size_t i = 0; i < count; i++) {
        TPK_TRY(settings[i].value != NULL
                    ? tpk_sim_set(sim, settings[i].key, settings[i].value, error)
                    : tpk_sim_add_trace(sim, settings[i].key, error));
    }
    return tpk_sim_run(sim, options, error);
}

PyObject *py_simulate(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    py_reader *reader = NULL;
    PyObject *texts = NULL;
    tpk_sim_options options = {0};
    const tpk_property *settings = NULL;
    size_t count = 0;
    if (!PyArg_ParseTuple(arguments, "O!O!I", &py_reader_type, &reader, &PyTuple_Type, &texts,
                          &options.keep) ||
        !py_reader_is_free(reader) ||
        !py_take_properties(&reader->option_memory, texts, &settings, &count)) {
        return NULL;
    }
    tpk_sim *sim = tpk_sim_new();
    if (sim == NULL) {
        return PyErr_NoMemory();
    }
    options.read = reader->options;
    options.read.hooks.notice = NULL;
    tpk_error *error = &reader->cursor.error;
    tpk_status status = TPK_OK;
    UNLOCKED(reader, status = run(sim, settings, count, &options, error));
    /* The points of a sweep that did run are worth having. */
    const bool has_points = tpk_sim_results(sim, TPK_SIM_TOTAL)->row_count > 1;
    PyObject *results = status == TPK_OK || (has_points && status != TPK_ERROR_CANCELLED)
                            ? make_results(sim, status != TPK_OK ? error->message : NULL)
                            : py_raise(status, error->message);
    tpk_sim_free(sim);
    return results;
}
