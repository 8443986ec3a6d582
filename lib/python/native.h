/* The extension module tracepack._native. Its functions follow Python's convention: NULL, false or
 * -1 with an exception set. */
#ifndef TPK_PYTHON_NATIVE_H
#define TPK_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "util/arena.h"
#include "util/buffer.h"
#include "util/map.h"
#include <tracepack.h>
#include <tracepack/accesses.h>
#include <tracepack/fields.h>

/* The library's iterator, with the batch that it is in. It needs no interpreter lock. */
typedef struct py_cursor {
    tpk_reader *reader;
    tpk_record records;
    size_t index, count;
    tpk_status status; /* stays once it is not TPK_OK */
    tpk_error error;
} py_cursor;

/* Whether records[index] exists, after a step if need be. */
static inline bool py_cursor_has_record(py_cursor *cursor)
{
    if (cursor->index == cursor->count && cursor->status == TPK_OK) {
        cursor->index = 0;
        cursor->status =
            tpk_reader_next_batch(cursor->reader, &cursor->records, &cursor->count, &cursor->error);
    }
    return cursor->status == TPK_OK;
}

/* Gives a place in a new list or tuple its item. If that is NULL, it drops the whole. */
static inline void py_set_item(PyObject **sequence, size_t index, PyObject *item)
{
    PySequence_Fast_ITEMS(*sequence)[index] = item;
    if (item == NULL) {
        Py_CLEAR(*sequence);
    }
}

/* ---- records.c ---- */

/* The objects of recent ops and names, which records share. Zeroed, it is empty. */
typedef struct py_cache {
    tpk_map places; /* one more than an index in `objects` */
    PyObject *objects;
    tpk_gem5_version gem5_version;
} py_cache;

bool py_load_record_classes(void);
PyObject *py_make_record(py_cache *cache, tpk_record record);
PyObject *py_name(py_cache *cache, const tpk_field *field, uint32_t value);
void py_cache_free(py_cache *cache);

/* Bytes that are not UTF-8 are kept, as in file names. NULL gives None. */
PyObject *py_text(const char *text);

/* ---- table.c: records as columns. Only describing and naming need the interpreter lock. ---- */

enum { PY_MAX_COLUMNS = 32, PY_RUN_ROWS = 256 };

typedef struct py_column {
    const char *name;
    size_t offset, size; /* in a row */
    /* 'u' for a number, 'b' for a bool, '#' for the length of a list, 'p' for a part of a warp's
     * place, and 'n' for a name. A name's array has an int64 code, or -1 if it is absent. */
    char type;
    const tpk_field *field; /* or NULL */
} py_column;

/* A record's columns, in its fields' order. Returns their number. */
size_t py_columns_of(tpk_record_type type, py_column columns[PY_MAX_COLUMNS]);

/* A list of (name, type, size, whether it is an address). */
PyObject *py_describe_columns(const py_column *columns, size_t count);

typedef struct py_table py_table;

/* Chooses the columns by the trace's first record and by what a row stands for. On failure, the
 * cursor has the error and the result is NULL. */
py_table *py_table_start(py_cursor *cursor, const char *per);

const py_column *py_table_columns(const py_table *table, size_t *count, tpk_record_type *type);

/* Fills the arrays that are not NULL, and returns the number of rows. If the columns hold all of
 * those records, *flags is their common presence bits; else it is -1. */
size_t py_table_fill(py_table *table, py_cursor *cursor, void *const *arrays, size_t capacity,
                     int64_t *flags);

/* The same for up to PY_RUN_ROWS records of a table per record, from the arrays' row `first`. */
void py_table_gather(py_table *table, const tpk_record *records, size_t count, void *const *arrays,
                     size_t first);

PyObject *py_table_name(const py_table *table, py_cache *cache, size_t column, uint32_t code);

void py_table_free(py_table *table);

/* ---- module.c ---- */

/* Returns NULL. */
PyObject *py_raise(tpk_status status, const char *message);

/* A hook that keeps a notice in a tpk_buffer, and the warnings for all that it has kept. */
void py_keep_notice(void *notices, const char *message);
bool py_warn(tpk_buffer *notices);

/* A copy of a tuple of strings, with keys and values in turn. A value may be None. */
bool py_take_properties(tpk_arena *arena, PyObject *texts, const tpk_property **properties,
                        size_t *count);

/* The memory of a list of arrays or None, one for each column, with room for `rows`. */
typedef struct py_arrays {
    Py_buffer views[PY_MAX_COLUMNS];
    void *data[PY_MAX_COLUMNS];
} py_arrays;

/* `arrays` is zeroed, and must be released even after a failure. */
bool py_arrays_take(py_arrays *arrays, PyObject *list, const py_column *columns, size_t count,
                    size_t rows, int flags);
void py_arrays_release(py_arrays *arrays);

/* ---- reader.c ---- */

/* Options, and once it is opened, one pass over a trace. */
typedef struct py_reader {
    PyObject_HEAD PyObject *weak_references;
    bool is_busy; /* another thread has it, without the interpreter lock */
    volatile sig_atomic_t is_cancelled;
    tpk_read_options options;
    tpk_arena option_memory, selection_memory;
    tpk_buffer notices; /* each ends in a zero byte */
    py_cache cache;
    py_table *table;
    py_cursor cursor;
    uint64_t passed; /* the rows that a writer has gone through */
} py_reader;

extern PyTypeObject py_reader_type;

/* Lets other threads run during a statement that uses only the library. */
#define UNLOCKED(self, statement)                         \
    do {                                                  \
        (self)->is_busy = true;                           \
        PyThreadState *const state = PyEval_SaveThread(); \
        statement;                                        \
        PyEval_RestoreThread(state);                      \
        (self)->is_busy = false;                          \
    } while (0)

/* Whether no other thread has the reader; and for the second, whether it has a table as well. */
bool py_reader_is_free(const py_reader *self);
bool py_reader_has_table(const py_reader *self);

/* ---- writer.c, names.c and jobs.c ---- */

extern PyTypeObject py_writer_type;

PyObject *py_encode(PyObject *module, PyObject *arguments);
PyObject *py_decode(PyObject *module, PyObject *arguments);
PyObject *py_analyze(PyObject *module, PyObject *arguments);
PyObject *py_simulate(PyObject *module, PyObject *arguments);

#endif
