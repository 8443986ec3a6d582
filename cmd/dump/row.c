#include "dump/row.h"

#include "common/json.h"

enum { GAP = 2, SHORT_GAP = 32, MAX_ITEM_SIZE = 4 + TPK_DIGITS_ROOM };

/* Filling a fixed size needs no call. */
TPK_INLINE void put_repeated(row_printer *row, char character, size_t count)
{
    uint8_t *room = tpk_buffer_reserve(&row->text, count + SHORT_GAP);
    if (room != NULL) {
        count <= SHORT_GAP ? memset(room, character, SHORT_GAP) : memset(room, character, count);
        row->text.size += count;
    }
}

TPK_INLINE void put_gap(row_printer *row)
{
    const int least = row->has_cells ? 1 : 0;
    const int gap = row->owed > least ? row->owed : least;
    put_repeated(row, ' ', (size_t)gap);
    row->owed -= gap;
}

TPK_INLINE void begin_pretty_cell(row_printer *row, const row_column *column)
{
    if ((column->flags & ROW_NEW_LINE) != 0) {
        tpk_put_byte(&row->text, '\n');
        row->owed = (int)row->kind->indent + (row->kind->is_heading ? GAP : 0);
    } else if (column->width == 0 && row->owed < GAP && row->has_cells) {
        row->owed = GAP;
    }
    put_gap(row);
    if (column->width == 0 && (column->flags & ROW_BARE) == 0) {
        cli_put_style(&row->text, row->colour, CLI_FAINT);
        tpk_put_text(&row->text, column->name);
        cli_put_style(&row->text, row->colour, CLI_PLAIN);
        tpk_put_byte(&row->text, ' ');
    }
    if (row->colour && column->style != CLI_PLAIN) {
        cli_put_style(&row->text, true, column->style);
    }
    row->cell_start = row->text.size;
}

TPK_INLINE void begin_cell(row_printer *row)
{
    if (row->notation == ROW_PRETTY) {
        begin_pretty_cell(row, row->column);
    } else if (row->notation == ROW_JSON) {
        tpk_put_text(&row->text, ",\"");
        tpk_put_text(&row->text, row->column->name);
        tpk_put_text(&row->text, "\":");
    } else if (row->has_cells) {
        tpk_put_byte(&row->text, ',');
    }
    row->has_cells = true;
}

TPK_INLINE void end_cell(row_printer *row)
{
    const row_column *column = row->column++;
    if (row->notation != ROW_PRETTY) {
        return;
    }
    const size_t size = row->text.size - row->cell_start;
    row->owed = column->width == 0 ? GAP : row->owed + (int)column->width - (int)size + GAP;
    if (row->colour && column->style != CLI_PLAIN) {
        cli_put_style(&row->text, true, CLI_PLAIN);
    }
}

void row_cell_begin(row_printer *row)
{
    begin_cell(row);
}

void row_cell_end(row_printer *row)
{
    end_cell(row);
}

void row_skip(row_printer *row)
{
    if (row->notation == ROW_CSV) {
        begin_cell(row);
    } else if (row->column->width > 0) {
        row->owed += (int)row->column->width + GAP;
    }
    row->column++;
}

void row_resume(row_printer *row, const row_kind *kind)
{
    row->kind = kind;
    row->column = kind->columns;
    row->has_cells = false;
    row->owed = (int)kind->indent;
}

void row_begin(row_printer *row, const row_kind *kind)
{
    row_resume(row, kind);
    if (row->notation == ROW_JSON) {
        tpk_put_text(&row->text, "{\"type\":\"");
        tpk_put_text(&row->text, kind->type);
        tpk_put_byte(&row->text, '"');
    } else if (row->notation == ROW_PRETTY && kind->is_heading) {
        put_gap(row);
        cli_put_style(&row->text, row->colour, CLI_BOLD);
        tpk_put_text(&row->text, kind->type);
        cli_put_style(&row->text, row->colour, CLI_PLAIN);
        row->owed = 1;
    }
}

void row_end(row_printer *row)
{
    if (row->notation == ROW_JSON) {
        tpk_put_byte(&row->text, '}');
    } else if (row->notation == ROW_CSV) {
        size_t absent = 0;
        while (row->column[absent].name != NULL) {
            absent++;
        }
        put_repeated(row, ',', absent);
    }
    tpk_put_byte(&row->text, '\n');
}

/* Before a cell of `size` characters. */
TPK_INLINE void align(row_printer *row, size_t size)
{
    if ((row->column->flags & ROW_RIGHT) != 0 && row->notation == ROW_PRETTY &&
        size < row->column->width) {
        put_repeated(row, ' ', row->column->width - size);
    }
}

void row_put_names(row_printer *row, const row_kind *kind)
{
    if (row->notation == ROW_JSON) {
        return;
    }
    const bool colour = row->colour;
    cli_put_style(&row->text, colour, CLI_FAINT);
    row->colour = false;
    row_begin(row, kind);
    while (row->column->name != NULL && (row->notation == ROW_CSV || row->column->width > 0)) {
        begin_cell(row);
        align(row, strlen(row->column->name));
        tpk_put_text(&row->text, row->column->name);
        end_cell(row);
    }
    row->colour = colour;
    cli_put_style(&row->text, colour, CLI_PLAIN);
    row_end(row);
}

static size_t digit_count(uint64_t value)
{
    size_t count = 1;
    for (; value >= 10000; value /= 10000) {
        count += 4;
    }
    return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

void row_number(row_printer *row, uint64_t value)
{
    begin_cell(row);
    /* Counted apart, so that the next cell need not wait for these digits. */
    const size_t size = digit_count(value);
    align(row, size);
    char *room = (char *)tpk_buffer_reserve(&row->text, TPK_DIGITS_ROOM);
    if (room != NULL) {
        row->text.size += size;
        tpk_print_decimal(room, value);
    }
    end_cell(row);
}

void row_flag(row_printer *row, bool value)
{
    static const char *const words[][2] = {
        [ROW_PRETTY] = {"no", "yes"}, [ROW_JSON] = {"false", "true"}, [ROW_CSV] = {"0", "1"}};
    begin_cell(row);
    tpk_put_text(&row->text, words[row->notation][value]);
    end_cell(row);
}

static char *print_hex(char *at, uint64_t value, unsigned digits, bool quoted)
{
    *at = '"';
    at += quoted;
    *at++ = '0';
    *at++ = 'x';
    at = tpk_print_hex(at, value, digits);
    *at = '"';
    return at + quoted;
}

static void put_hex(row_printer *row, uint64_t value, unsigned digits, bool bare)
{
    char *room = (char *)tpk_buffer_reserve(&row->text, MAX_ITEM_SIZE);
    if (room != NULL) {
        const char *end = bare ? tpk_print_hex(room, value, digits)
                               : print_hex(room, value, digits, row->notation == ROW_JSON);
        row->text.size += (size_t)(end - room);
    }
}

void row_hex(row_printer *row, uint64_t value)
{
    begin_cell(row);
    put_hex(row, value, 1, false);
    end_cell(row);
}

void row_bare_hex(row_printer *row, uint64_t value, unsigned digits)
{
    begin_cell(row);
    put_hex(row, value, digits, row->notation == ROW_PRETTY);
    end_cell(row);
}

static void put_quote(row_printer *row)
{
    if (row->notation == ROW_JSON) {
        tpk_put_byte(&row->text, '"');
    }
}

static void put_name(row_printer *row, const char *name)
{
    put_quote(row);
    tpk_put_text(&row->text, name);
    put_quote(row);
}

void row_bytes(row_printer *row, tpk_bytes bytes)
{
    if (bytes.size == 0) {
        row_skip(row);
        return;
    }
    begin_cell(row);
    put_quote(row);
    if (row->notation == ROW_CSV) {
        tpk_put_text(&row->text, "0x"); /* or a spreadsheet might see a decimal number */
    }
    for (size_t i = 0; i < bytes.size; i++) {
        put_hex(row, bytes.data[i], 2, true);
    }
    put_quote(row);
    end_cell(row);
}

void row_name(row_printer *row, const char *name)
{
    if (name == NULL) {
        row_skip(row);
        return;
    }
    begin_cell(row);
    put_name(row, name);
    end_cell(row);
}

static void put_text(row_printer *row, const void *data, size_t size)
{
    if (row->notation == ROW_PRETTY) {
        cli_put_safe(&row->text, data, size);
    } else if (row->notation == ROW_CSV) {
        cli_put_csv_text(&row->text, data, size);
    } else {
        cli_put_json_text(&row->text, data, size);
    }
}

void row_text_bytes(row_printer *row, tpk_bytes text)
{
    if (text.data == NULL) {
        row_skip(row);
        return;
    }
    begin_cell(row);
    put_text(row, text.data, text.size);
    end_cell(row);
}

void row_text(row_printer *row, const char *text)
{
    row_text_bytes(row, (tpk_bytes){(const uint8_t *)text, text != NULL ? strlen(text) : 0});
}

bool row_list_begin(row_printer *row, size_t count)
{
    if (count == 0 && row->notation != ROW_JSON) {
        row_skip(row);
        return false;
    }
    begin_cell(row);
    if (row->notation == ROW_JSON) {
        tpk_put_byte(&row->text, '[');
    }
    row->item_count = 0;
    return true;
}

static char separator(const row_printer *row)
{
    const bool commas = row->notation == ROW_PRETTY ? (row->column->flags & ROW_COMMAS) != 0
                                                    : row->notation == ROW_JSON;
    return commas ? ',' : ' ';
}

static void begin_item(row_printer *row)
{
    if (row->item_count++ > 0) {
        tpk_put_byte(&row->text, (uint8_t)separator(row));
    }
}

void row_item_number(row_printer *row, uint64_t value)
{
    begin_item(row);
    tpk_put_decimal(&row->text, value);
}

void row_item_signed(row_printer *row, int64_t value)
{
    begin_item(row);
    tpk_put_text(&row->text, value < 0 ? "-" : "");
    tpk_put_decimal(&row->text, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void row_item_name(row_printer *row, const char *name)
{
    begin_item(row);
    put_name(row, name);
}

void row_item_absent(row_printer *row)
{
    begin_item(row);
    tpk_put_text(&row->text, row->notation == ROW_JSON ? "null" : "none");
}

void row_item_hex(row_printer *row, uint64_t value)
{
    begin_item(row);
    put_hex(row, value, 1, false);
}

void row_list_end(row_printer *row)
{
    if (row->notation == ROW_JSON) {
        tpk_put_byte(&row->text, ']');
    }
    end_cell(row);
}

void row_hex_list(row_printer *row, const uint64_t *values, size_t count)
{
    if (!row_list_begin(row, count)) {
        return;
    }
    char *room = (char *)tpk_buffer_reserve(&row->text, count * MAX_ITEM_SIZE);
    if (room != NULL && count > 0) {
        const char between = separator(row);
        const bool quoted = row->notation == ROW_JSON;
        char *at = room;
        for (size_t i = 0; i < count; i++) {
            at = print_hex(at, values[i], 1, quoted);
            *at++ = between;
        }
        row->text.size += (size_t)(at - room) - 1;
    }
    row_list_end(row);
}

void row_number_list(row_printer *row, const uint64_t *values, size_t count)
{
    if (row_list_begin(row, count)) {
        for (size_t i = 0; i < count; i++) {
            row_item_number(row, values[i]);
        }
        row_list_end(row);
    }
}

void row_dim3(row_printer *row, tpk_dim3 value)
{
    row_number_list(row, (const uint64_t[]){value.x, value.y, value.z}, 3);
}

void row_properties(row_printer *row, const tpk_property *properties, size_t count)
{
    const bool is_json = row->notation == ROW_JSON;
    tpk_put_text(&row->text, is_json ? ",\"properties\":{" : "");
    size_t shown = 0;
    for (size_t i = 0; i < count; i++) {
        const tpk_property *property = &properties[i];
        if (property->value == NULL) {
            continue;
        }
        tpk_put_text(&row->text, !is_json ? "\n  " : shown++ > 0 ? "," : "");
        cli_put_style(&row->text, row->colour, CLI_FAINT);
        put_text(row, property->key, strlen(property->key));
        cli_put_style(&row->text, row->colour, CLI_PLAIN);
        tpk_put_text(&row->text, is_json ? ":" : " = ");
        put_text(row, property->value, strlen(property->value));
    }
    tpk_put_text(&row->text, is_json ? "}" : "");
}

/* A piece starts at its column, whatever came before it. */
static void settle(row_printer *row)
{
    if (row->notation == ROW_PRETTY) {
        put_gap(row);
        row->owed = 0;
        row->has_cells = false;
    }
}

row_mark row_piece_begin(row_printer *row)
{
    settle(row);
    return (row_mark){row->text.size, row->column};
}

void row_piece_save(const row_printer *row, row_mark mark, tpk_buffer *store)
{
    const row_piece piece = {row->text.size - mark.start, row->owed,
                             (unsigned)(row->column - mark.column)};
    tpk_put_bytes(store, &piece, sizeof piece);
    tpk_put_bytes(store, row->text.data + mark.start, piece.size);
}

void row_piece_put(row_printer *row, const uint8_t *piece)
{
    row_piece header;
    memcpy(&header, piece, sizeof header);
    settle(row);
    tpk_put_bytes(&row->text, piece + sizeof header, header.size);
    row->owed = header.owed;
    row->column += header.column_count;
    row->has_cells = true;
}
