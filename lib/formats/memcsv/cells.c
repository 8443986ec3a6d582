#include "formats/memcsv/cells.h"
#include "formats/window.h"

void tpk_cells_init(tpk_cells *cells)
{
    *cells = (tpk_cells){0};
    csv_init(&cells->parser, CSV_REPALL_NL);
}

void tpk_cells_free(tpk_cells *cells)
{
    csv_free(&cells->parser);
    tpk_buffer_free(&cells->text);
    tpk_buffer_free(&cells->starts);
}

static void take_cell(void *data, size_t size, void *context)
{
    tpk_cells *cells = context;
    tpk_put_bytes(&cells->starts, &cells->text.size, sizeof cells->text.size);
    tpk_put_bytes(&cells->text, data, size);
    tpk_put_byte(&cells->text, 0);
    cells->count++;
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    ((tpk_cells *)context)->complete = true;
}

bool tpk_cells_split(tpk_cells *cells, tpk_bytes text, char separator)
{
    csv_fini(&cells->parser, NULL, NULL, NULL);
    csv_set_delim(&cells->parser, (unsigned char)separator);
    cells->text.size = cells->starts.size = cells->count = 0;
    cells->complete = false;
    cells->row_size = tpk_line_size(text);
    csv_parse(&cells->parser, text.data, cells->row_size, take_cell, end_row, cells);
    return cells->complete && !tpk_cells_failed(cells);
}

tpk_bytes tpk_cell(const tpk_cells *cells, size_t index)
{
    const size_t *starts = (const size_t *)cells->starts.data;
    const size_t end = index + 1 < cells->count ? starts[index + 1] : cells->text.size;
    return (tpk_bytes){cells->text.data + starts[index], end - starts[index] - 1};
}
