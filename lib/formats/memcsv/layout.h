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
    unsigned address_base, pc_base; /* of a number without 0x: 10, 16, or 0 if in doubt */
} tpk_csv_layout;

/* Sets the standard order, with the separator that the first line of `text` suggests. */
void tpk_csv_guess_layout(tpk_bytes text, tpk_csv_layout *layout);

bool tpk_csv_is_utf16(tpk_bytes text);
bool tpk_csv_is_blank(const tpk_cells *cells);

/* Whether the row is meant as an access, well formed or not, rather than as a title. */
bool tpk_csv_is_data(const tpk_cells *cells);

/* Whether a row that is no data names columns, rather than being a title or a comment. */
bool tpk_csv_is_heading(const tpk_cells *cells);

/* Takes the order of the columns from a heading, which must name each of the eight once. */
TPK_MUST_USE tpk_status tpk_csv_take_heading(const tpk_cells *cells, tpk_csv_layout *layout,
                                             tpk_error *error);

/* Looks in the rows of `text` for a 0x or a letter, which shows a column to be hexadecimal. */
void tpk_csv_survey_bases(tpk_bytes text, tpk_csv_layout *layout);

#endif
