/* Which separator a file has, which of its rows are data, and where its columns are. */
#ifndef TPK_FORMATS_MEMCSV_LAYOUT_H
#define TPK_FORMATS_MEMCSV_LAYOUT_H

#include "formats/memcsv/cells.h"

typedef enum tpk_csv_field {
    TPK_CSV_RW,
    TPK_CSV_ADDRESS,
    TPK_CSV_SIZE,
    TPK_CSV_THREAD,
    TPK_CSV_BLOCK,
    TPK_CSV_WARP,
    TPK_CSV_LOCAL,
    TPK_CSV_PC,
    TPK_CSV_FIELD_COUNT
} tpk_csv_field;

extern const char *const tpk_csv_field_names[TPK_CSV_FIELD_COUNT];

typedef struct tpk_csv_layout {
    char separator;
    bool reordered; /* by a header */
    size_t column_of[TPK_CSV_FIELD_COUNT];
} tpk_csv_layout;

/* The standard order, with the separator that the first line of `text` suggests. */
tpk_csv_layout tpk_csv_guess_layout(tpk_bytes text);

tpk_bytes tpk_csv_skip_mark(tpk_bytes text);
bool tpk_csv_is_utf16(tpk_bytes text);
bool tpk_csv_is_blank(const tpk_cells *cells);

/* Whether the row is meant as an access, well formed or not, rather than as a title. */
bool tpk_csv_is_data(const tpk_cells *cells);

/* If the row names all eight columns, takes their order from it and returns true. */
bool tpk_csv_take_header(const tpk_cells *cells, tpk_csv_layout *layout);

/* Of a row that names only some columns, one that is out of its place; or TPK_CSV_FIELD_COUNT. */
tpk_csv_field tpk_csv_misplaced_field(const tpk_cells *cells);

#endif
