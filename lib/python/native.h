/* The extension module tracepack._native. Its objects follow Python's convention: NULL, false or -1
 * with an exception set. */
#ifndef TPK_PYTHON_NATIVE_H
#define TPK_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "util/arena.h"
#include "util/buffer.h"
#include "util/map.h"
#include <tracepack.h>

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

static inline const void *py_cursor_item(const py_cursor *cursor)
{
    return (const char *)cursor->records.data +
           cursor->index * tpk_record_size(cursor->records.type);
}

/* ---- records.c ---- */

/* An instruction object for each recent op, to share its fields. Zeroed, it is empty. */
typedef struct py_op_cache {
    tpk_map places; /* op id to one more than an index in `instructions` */
    PyObject *instructions;
} py_op_cache;

bool py_load_record_classes(void);
PyObject *py_make_record(py_op_cache *ops, tpk_record record);
void py_op_cache_free(py_op_cache *ops);

/* Bytes that are not UTF-8 are kept, as in file names. NULL gives None. */
PyObject *py_text(const char *text);

/* ---- table.c ---- */

enum { PY_MAX_COLUMNS = 16 };

/* Turns records into rows of columns. */
typedef struct py_table py_table;

/* Chooses the columns by the trace's first record and by what a row stands for. On failure, the
 * cursor has the error and the result is NULL. */
py_table *py_table_start(py_cursor *cursor, const char *per);

/* A list of (name, NumPy type). */
PyObject *py_table_describe(const py_table *table);

/* 0 past the last column. */
size_t py_table_item_size(const py_table *table, size_t column);

/* Fills the arrays that are not NULL, and returns the number of rows. It needs no interpreter lock.
 */
size_t py_table_fill(py_table *table, py_cursor *cursor, void *const *arrays, size_t capacity);

/* Replaces each of `names` with the name of an opcode's number, faster than NumPy's indexing.
 * False with an exception. */
bool py_table_name_opcodes(py_table *table, const uint32_t *numbers, PyObject **names,
                           size_t count);

void py_table_free(py_table *table);

#endif
