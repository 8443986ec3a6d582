/* Prints a record as a row of cells, in any of three notations, so that each kind of record is
 * described once. Every column of a row gets one call, in order. */
#ifndef CMD_DUMP_ROW_H
#define CMD_DUMP_ROW_H

#include "util/emit.h"
#include "util/layout.h"
#include <tracepack/gpu.h>

typedef enum row_notation { ROW_PRETTY, ROW_JSON, ROW_CSV } row_notation;

enum { ROW_GAP = 2 };     /* spaces between pretty cells */
enum { ROW_WIDEST = 32 }; /* of a column under a heading */

/* How a column looks in the pretty notation. */
enum row_column_flag {
    ROW_RIGHT = 1 << 0,    /* a number, aligned right */
    ROW_BARE = 1 << 1,     /* no label */
    ROW_NEW_LINE = 1 << 2, /* starts a line */
    ROW_COMMAS = 1 << 3    /* a list with commas for spaces */
};

typedef struct row_column {
    const char *name;
    unsigned width; /* under a heading; 0: at the row's end, after its name, if present */
    unsigned flags;
    cli_style style;
} row_column;

typedef struct row_kind {
    const char *type;
    unsigned indent;
    bool is_heading;           /* the pretty row starts with its type */
    const row_column *columns; /* ends with a zeroed one */
} row_kind;

/* A row_kind's initializer, from its columns' own. */
#define ROW_KIND(type, indent, is_heading, ...)        \
    {                                                  \
        type, indent, is_heading, (const row_column[]) \
        {                                              \
            __VA_ARGS__,                               \
            {                                          \
                0                                      \
            }                                          \
        }                                              \
    }

typedef struct row_printer {
    tpk_buffer text;
    tpk_emitter out; /* onto `text`; it takes the pretty notation for CSV */
    row_notation notation;
    bool colour;
    const row_kind *kind;
    const row_column *column; /* the next */
    bool has_cells;
    int owed; /* spaces before the next cell; below the usual gap after a cell that was too wide */
    size_t cell_start;
} row_printer;

/* The printer must not move afterwards. */
void row_start(row_printer *row, row_notation notation, bool colour);

/* The columns' names: CSV's header, or the pretty notation's heading. */
void row_put_names(row_printer *row, const row_kind *kind);

void row_begin(row_printer *row, const row_kind *kind);

/* The same for a JSON object that the caller has opened. */
void row_resume(row_printer *row, const row_kind *kind);

/* Columns not reached are absent. The first leaves a row of JSON on its line, as a list's item. */
void row_close(row_printer *row);
void row_end(row_printer *row);

static inline void row_skip(row_printer *row)
{
    const unsigned width = row->column++->width;
    if (row->notation == ROW_CSV) {
        tpk_emit_raw(&row->out);
    } else if (width > 0) {
        row->owed += (int)width + ROW_GAP;
    }
}

/* A pretty cell's digits. To align them, printing twice is quicker than counting. */
TPK_INLINE char *row_print_number(char *at, const row_column *column, uint64_t value)
{
    const size_t size = (size_t)(tpk_print_decimal(at, value) - at);
    if ((column->flags & ROW_RIGHT) == 0 || size >= column->width) {
        return at + size;
    }
    memset(at, ' ', ROW_WIDEST);
    return tpk_print_decimal(at + column->width - size, value);
}

void row_number(row_printer *row, uint64_t value);
void row_flag(row_printer *row, bool value);
/* Hex is text in JSON, whose readers round large numbers. */
void row_hex(row_printer *row, uint64_t value);
/* The same, but pretty in Accel-Sim's way: at least `digits`, without "0x". */
void row_bare_hex(row_printer *row, uint64_t value, unsigned digits);
void row_bytes(row_printer *row, tpk_bytes bytes); /* absent if empty */
void row_name(row_printer *row, const char *name); /* one of ours, needing no escape; or NULL */
void row_text(row_printer *row, const char *text); /* from a trace; or NULL */
void row_text_bytes(row_printer *row, tpk_bytes text);
void row_dim3(row_printer *row, tpk_dim3 value);

static inline void row_number_if(row_printer *row, bool present, uint64_t value)
{
    present ? row_number(row, value) : row_skip(row);
}

static inline void row_hex_if(row_printer *row, bool present, uint64_t value)
{
    present ? row_hex(row, value) : row_skip(row);
}

/* A list of `count` items, which only JSON shows when it is empty. They go through `out`. */
bool row_list_begin(row_printer *row, size_t count); /* false: the cell is done */
void row_list_end(row_printer *row);
void row_hex_list(row_printer *row, const uint64_t *values, size_t count);

/* Those that have a value: lines in the pretty notation, and an object in JSON. */
void row_properties(row_printer *row, const tpk_property *properties, size_t count);

/* Cells that were printed once and are then copied. Their text follows this header. */
typedef struct row_piece {
    size_t size;
    int owed;
    unsigned column_count;
} row_piece;

typedef struct row_mark {
    size_t start;
    const row_column *column;
} row_mark;

/* Marks a place. row_piece_save() then appends the cells printed since to `store` as a piece. */
row_mark row_piece_begin(row_printer *row);
void row_piece_save(const row_printer *row, row_mark mark, tpk_buffer *store);
void row_piece_put(row_printer *row, const uint8_t *piece);

#endif
