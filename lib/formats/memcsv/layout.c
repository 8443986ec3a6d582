#include "formats/memcsv/layout.h"

#include "formats/memcsv/memcsv.h"
#include <strings.h>

enum { HALF_THE_FIELDS = TPK_CSV_FIELD_COUNT / 2, ROWS_TO_RECOGNIZE = 64 };

const char *const tpk_csv_field_names[TPK_CSV_FIELD_COUNT] = {"rw",   "baseaddr", "size", "gtid",
                                                              "tgid", "wid",      "ltid", "pc"};

static size_t count_byte(const uint8_t *data, size_t size, uint8_t byte)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++) {
        count += data[i] == byte;
    }
    return count;
}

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

tpk_csv_layout tpk_csv_guess_layout(tpk_bytes text)
{
    tpk_csv_layout layout = {.separator = guess_separator(text)};
    for (size_t field = 0; field < TPK_CSV_FIELD_COUNT; field++) {
        layout.column_of[field] = field;
    }
    return layout;
}

tpk_bytes tpk_csv_skip_mark(tpk_bytes text)
{
    const bool marked = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0;
    return marked ? (tpk_bytes){text.data + 3, text.size - 3} : text;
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

/* The first column with the field's name, or the number of columns. */
static size_t find_column(const tpk_cells *cells, size_t field)
{
    for (size_t column = 0; column < cells->count; column++) {
        const char *name = (const char *)tpk_cell(cells, column).data;
        if (strcasecmp(name + strspn(name, "# "), tpk_csv_field_names[field]) == 0) {
            return column;
        }
    }
    return cells->count;
}

bool tpk_csv_take_header(const tpk_cells *cells, tpk_csv_layout *layout)
{
    tpk_csv_layout named = {.separator = layout->separator};
    for (size_t field = 0; field < TPK_CSV_FIELD_COUNT; field++) {
        named.column_of[field] = find_column(cells, field);
        if (named.column_of[field] == cells->count) {
            return false;
        }
        named.reordered |= named.column_of[field] != field;
    }
    *layout = named;
    return true;
}

tpk_csv_field tpk_csv_misplaced_field(const tpk_cells *cells)
{
    for (size_t field = 0; field < TPK_CSV_FIELD_COUNT && cells->count >= TPK_CSV_FIELD_COUNT;
         field++) {
        const size_t column = find_column(cells, field);
        if (column != field && column != cells->count) {
            return (tpk_csv_field)field;
        }
    }
    return TPK_CSV_FIELD_COUNT;
}

/* gem5's packet lines have fewer columns, and its dependency lines start with a number and hold a
 * colon. */
static bool is_evidence(const tpk_cells *cells, tpk_csv_layout *layout)
{
    if (cells->count < TPK_CSV_FIELD_COUNT) {
        return false;
    }
    const bool like_dependency = starts_with_digit(tpk_cell(cells, 0)) &&
                                 count_byte(cells->text.data, cells->text.size, ':') > 0;
    return tpk_csv_take_header(cells, layout) || (tpk_csv_is_data(cells) && !like_dependency);
}

static bool has_evidence(tpk_bytes text)
{
    tpk_cells cells;
    tpk_cells_init(&cells);
    bool found = false;
    for (unsigned row = 0; row < ROWS_TO_RECOGNIZE && !found && text.size > 0; row++) {
        const size_t size = tpk_line_size(text);
        tpk_csv_layout layout = tpk_csv_guess_layout(text);
        found = tpk_cells_split(&cells, text, layout.separator) && is_evidence(&cells, &layout);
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
    const tpk_bytes head = tpk_csv_skip_mark(tpk_input_head(input));
    tpk_buffer lines = {0};
    tpk_put_bytes(&lines, head.data, head.size);
    tpk_put_byte(&lines, '\n');
    const bool found =
        lines.data != NULL && !lines.failed && has_evidence((tpk_bytes){lines.data, lines.size});
    tpk_buffer_free(&lines);
    return found;
}
