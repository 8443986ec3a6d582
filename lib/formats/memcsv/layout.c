#include "formats/memcsv/layout.h"

#include "formats/memcsv/memcsv.h"
#include "formats/window.h"
#include "util/error.h"
#include <ctype.h>
#include <strings.h>

enum {
    HALF_THE_FIELDS = TPK_CSV_FIELD_COUNT / 2,
    ROWS_TO_RECOGNIZE = 64,
    LONGEST_NAME = 16,
    LONG_ADDRESS_SIZE = 9
};

const char *const tpk_csv_field_names[TPK_CSV_FIELD_COUNT] = {"rw",   "baseaddr", "size", "gtid",
                                                              "tgid", "wid",      "ltid", "pc"};

/* In lower case and without punctuation. */
static const char *const other_names[TPK_CSV_FIELD_COUNT] = {" op type access cmd command ",
                                                             " address addr ",
                                                             " bytes ",
                                                             " thread threadid ",
                                                             " block blockid cta ",
                                                             " warp warpid ",
                                                             " lane laneid local localid ",
                                                             " ip "};

/* The first separator to occur seven times, since extra columns may hold any text; else the most
 * frequent. */
static char guess_separator(tpk_bytes text)
{
    static const char separators[] = {',', ';', '\t', '|'};
    size_t counts[sizeof separators] = {0};
    size_t best = 0;
    const size_t size = tpk_line_size(text);
    for (size_t at = 0; at < size && counts[best] < TPK_CSV_FIELD_COUNT - 1; at++) {
        const char *found = memchr(separators, text.data[at], sizeof separators);
        if (found != NULL && ++counts[found - separators] > counts[best]) {
            best = (size_t)(found - separators);
        }
    }
    return separators[best];
}

void tpk_csv_guess_layout(tpk_bytes text, tpk_csv_layout *layout)
{
    layout->separator = guess_separator(text);
    for (size_t field = 0; field < TPK_CSV_FIELD_COUNT; field++) {
        layout->column_of[field] = field;
    }
}

bool tpk_csv_is_utf16(tpk_bytes text)
{
    return text.size >= 2 &&
           (memcmp(text.data, "\xff\xfe", 2) == 0 || memcmp(text.data, "\xfe\xff", 2) == 0);
}

bool tpk_csv_is_blank(const tpk_cells *cells)
{
    return cells->text.size == cells->count;
}

static bool starts_with_digit(tpk_bytes cell)
{
    return cell.data[0] >= '0' && cell.data[0] <= '9';
}

static size_t count_numbers(const tpk_cells *cells)
{
    size_t count = 0;
    for (size_t i = 0; i < cells->count && i < TPK_CSV_FIELD_COUNT; i++) {
        count += starts_with_digit(tpk_cell(cells, i));
    }
    return count;
}

bool tpk_csv_is_data(const tpk_cells *cells)
{
    const char *first = cells->count > 0 ? (const char *)tpk_cell(cells, 0).data : "";
    const bool is_access = first[0] != '\0' && strchr("rwRW", first[0]) != NULL &&
                           (first[1] == '\0' || (first[1] == ' ' && strstr(first, " 0x") != NULL));
    return is_access || (first[0] != '#' && count_numbers(cells) >= HALF_THE_FIELDS);
}

typedef enum naming { NOT_NAMED, OTHER_NAME, OWN_NAME } naming;

static naming naming_of(tpk_bytes cell, size_t field)
{
    char name[LONGEST_NAME + 3] = " ";
    size_t size = 1;
    for (size_t i = 0; i < cell.size && size <= LONGEST_NAME; i++) {
        if (isalnum(cell.data[i])) {
            name[size++] = (char)tolower(cell.data[i]);
        }
    }
    if (strcmp(name + 1, tpk_csv_field_names[field]) == 0) {
        return OWN_NAME;
    }
    name[size] = ' ';
    return strstr(other_names[field], name) != NULL ? OTHER_NAME : NOT_NAMED;
}

/* How many columns name the field in the best way that any does. *column is the last of them. */
static size_t find_column(const tpk_cells *cells, size_t field, size_t *column)
{
    naming best = OTHER_NAME;
    size_t count = 0;
    for (size_t i = 0; i < cells->count; i++) {
        const naming found = naming_of(tpk_cell(cells, i), field);
        if (found >= best) {
            count = found > best ? 1 : count + 1;
            best = found;
            *column = i;
        }
    }
    return count;
}

static size_t count_named_fields(const tpk_cells *cells)
{
    size_t count = 0;
    for (size_t field = 0, column = 0; field < TPK_CSV_FIELD_COUNT; field++) {
        count += find_column(cells, field, &column) > 0;
    }
    return count;
}

bool tpk_csv_is_heading(const tpk_cells *cells)
{
    size_t filled = 0;
    for (size_t i = 0; i < cells->count; i++) {
        filled += tpk_cell(cells, i).size > 0;
    }
    return count_named_fields(cells) >= HALF_THE_FIELDS ||
           (filled >= TPK_CSV_FIELD_COUNT && tpk_cell(cells, 0).data[0] != '#');
}

tpk_status tpk_csv_take_heading(const tpk_cells *cells, tpk_csv_layout *layout, tpk_error *error)
{
    layout->reordered = false;
    for (size_t field = 0; field < TPK_CSV_FIELD_COUNT; field++) {
        const size_t count = find_column(cells, field, &layout->column_of[field]);
        if (count != 1) {
            return tpk_fail(error, TPK_ERROR_INPUT,
                            "the heading has %s column for %s; name one each, in any order, "
                            "rw,baseaddr,size,gtid,tgid,wid,ltid,pc",
                            count == 0 ? "no" : "more than one", tpk_csv_field_names[field]);
        }
        layout->reordered |= layout->column_of[field] != field;
    }
    return TPK_OK;
}

/* A file that leaves out 0x in one column is taken to do so in the other too; but a long address
 * without one letter is more likely decimal. */
static void survey_row(const tpk_cells *cells, tpk_csv_layout *layout)
{
    const size_t columns[] = {layout->column_of[TPK_CSV_ADDRESS], layout->column_of[TPK_CSV_PC]};
    for (size_t i = 0; i < TPK_COUNT_OF(columns) && columns[i] < cells->count; i++) {
        const char *cell = (const char *)tpk_cell(cells, columns[i]).data;
        if (strpbrk(cell, "xX") != NULL) {
            *(i == 0 ? &layout->address_base : &layout->pc_base) = 16;
        } else if (strpbrk(cell, "abcdefABCDEF") != NULL) {
            layout->pc_base = 16;
            if (i == 0 || tpk_cell(cells, columns[0]).size < LONG_ADDRESS_SIZE) {
                layout->address_base = 16;
            }
        }
    }
}

void tpk_csv_survey_bases(tpk_bytes text, tpk_csv_layout *layout)
{
    tpk_cells cells;
    tpk_cells_init(&cells);
    while ((layout->address_base == 0 || layout->pc_base == 0) &&
           tpk_cells_split(&cells, text, layout->separator)) {
        if (tpk_csv_is_data(&cells)) {
            survey_row(&cells, layout);
        }
        text = (tpk_bytes){text.data + cells.row_size, text.size - cells.row_size};
    }
    tpk_cells_free(&cells);
}

/* gem5's packet lines have fewer columns, and its dependency lines start with a number and hold a
 * colon. */
static bool is_evidence(const tpk_cells *cells)
{
    if (cells->count < TPK_CSV_FIELD_COUNT) {
        return false;
    }
    const bool like_dependency = starts_with_digit(tpk_cell(cells, 0)) &&
                                 memchr(cells->text.data, ':', cells->text.size) != NULL;
    return count_named_fields(cells) == TPK_CSV_FIELD_COUNT ||
           (tpk_csv_is_data(cells) && !like_dependency);
}

static bool has_evidence(tpk_bytes text)
{
    tpk_cells cells;
    tpk_cells_init(&cells);
    bool found = false;
    for (unsigned row = 0; row < ROWS_TO_RECOGNIZE && !found && text.size > 0; row++) {
        const size_t size = tpk_line_size(text);
        found = tpk_cells_split(&cells, text, guess_separator(text)) && is_evidence(&cells);
        text = (tpk_bytes){text.data + size, text.size - size};
    }
    tpk_cells_free(&cells);
    return found;
}

bool tpk_memcsv_recognize(const tpk_input *input)
{
    if (tpk_input_kind_of(input) != TPK_INPUT_BYTES) {
        return false;
    }
    /* By its name alone, so that a broken file gets an error with a line and a column. */
    const char *extension = strrchr(tpk_input_name(input), '.');
    if (extension != NULL && strcasecmp(extension, ".csv") == 0) {
        return true;
    }
    const tpk_bytes head = tpk_skip_mark(tpk_input_head(input));
    tpk_buffer lines = {0};
    tpk_put_bytes(&lines, head.data, head.size);
    tpk_put_byte(&lines, '\n');
    const bool found =
        lines.data != NULL && !lines.failed && has_evidence((tpk_bytes){lines.data, lines.size});
    tpk_buffer_free(&lines);
    return found;
}
