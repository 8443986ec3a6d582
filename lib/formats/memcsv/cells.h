/* Splits one row into cells, with libcsv. */
#ifndef TPK_FORMATS_MEMCSV_CELLS_H
#define TPK_FORMATS_MEMCSV_CELLS_H

#include "util/buffer.h"
#include <csv.h>

typedef struct tpk_cells {
    struct csv_parser parser;
    tpk_buffer text;   /* the cells, each with a zero byte after it */
    tpk_buffer starts; /* a size_t for each cell */
    size_t count;
    size_t row_size; /* in the input, with its line end */
    bool complete;
} tpk_cells;

void tpk_cells_init(tpk_cells *cells);
void tpk_cells_free(tpk_cells *cells);

/* Splits the line that `text` starts with. False if it has no end, leaves a quote open, or memory
 * ran out. A cell never holds a line end: two stray quotes would swallow the rows between them. */
bool tpk_cells_split(tpk_cells *cells, tpk_bytes text, char separator);

static inline bool tpk_cells_failed(const tpk_cells *cells)
{
    return cells->text.failed || cells->starts.failed || cells->parser.status == CSV_ENOMEM;
}

/* Without its quotes and the spaces around it. A zero byte follows. */
tpk_bytes tpk_cell(const tpk_cells *cells, size_t index);

#endif
