/* The rows of any stream's records, from the table of their fields. */
#ifndef CMD_DUMP_STREAM_ROWS_H
#define CMD_DUMP_STREAM_ROWS_H

#include "dump/row.h"
#include <tracepack/fields.h>

enum { STREAM_MAX_COLUMNS = 32, STREAM_LEAD_ROOM = 32 };

/* What a column makes of its field. */
typedef enum stream_look {
    LOOK_VALUE,
    LOOK_UNLESS_ZERO, /* in the pretty notation */
    LOOK_NAME,
    LOOK_FLAG_NAMES, /* gem5's, of all the field's values together */
    LOOK_COLUMNS,    /* CSV text after a comma */
    LOOK_POSITION    /* the record's place in its thread */
} stream_look;

typedef struct stream_cell {
    const tpk_field *field;
    const tpk_field *part; /* if the field is a list of groups: the group's field; else NULL */
    stream_look look;
    bool is_hex;
    bool is_plain; /* one number, shown as it is */
    bool is_name;  /* one number, shown by its name */
    /* The cell is left out unless the record's flags under `bits` are `presence`, and, if
     * `is_sized`, the member is not 0. */
    bool is_sized;
    uint32_t bits, presence;
    uint16_t offset, size; /* of the number, or of the length of a list or of bytes */
    /* What comes before the cell's value in CSV and JSON. */
    char lead[STREAM_LEAD_ROOM];
    size_t lead_size;
} stream_cell;

typedef struct stream_rows {
    row_printer *row;
    tpk_gem5_version version;
    const tpk_field_table *table;
    row_kind kind;
    row_column columns[STREAM_MAX_COLUMNS + 1];
    stream_cell cells[STREAM_MAX_COLUMNS];
    size_t count;
} stream_rows;

/* Prints the stream's own row, and the names of its records' columns. `gem5_release` is the one
 * whose names are used, or NULL if that does not matter. */
void stream_rows_start(stream_rows *rows, row_printer *row, const tpk_stream *stream,
                       tpk_gem5_version version, const char *gem5_release);

void stream_put_record(stream_rows *rows, const void *record, uint64_t position);

#endif
