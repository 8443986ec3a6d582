#include "dump/row.h"

void row_start(row_printer *row, row_notation notation, bool colour)
{
    *row = (row_printer){.out = {.text = &row->text, .is_json = notation == ROW_JSON},
                         .notation = notation,
                         .colour = colour};
}

/* Filling a fixed size needs no call. */
TPK_INLINE void put_repeated(row_printer *row, char character, size_t count)
{
    uint8_t *room = tpk_buffer_reserve(&row->text, count + ROW_WIDEST);
    if (room != NULL) {
        count <= ROW_WIDEST ? memset(room, character, ROW_WIDEST) : memset(room, character, count);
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
        row->owed = (int)row->kind->indent + (row->kind->is_heading ? ROW_GAP : 0);
    } else if (column->width == 0 && row->owed < ROW_GAP && row->has_cells) {
        row->owed = ROW_GAP;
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
    row->has_cells = true;
    row->out.follows_value = false;
}

TPK_INLINE void begin_cell(row_printer *row)
{
    if (row->notation == ROW_PRETTY) {
        begin_pretty_cell(row, row->column);
    } else if (row->notation == ROW_JSON) {
        tpk_emit_key(&row->out, row->column->name);
    }
}

TPK_INLINE void end_cell(row_printer *row)
{
    const row_column *column = row->column++;
    if (row->notation != ROW_PRETTY) {
        return;
    }
    const size_t size = row->text.size - row->cell_start;
    row->owed = column->width == 0 ? ROW_GAP : row->owed + (int)column->width - (int)size + ROW_GAP;
    if (row->colour && column->style != CLI_PLAIN) {
        cli_put_style(&row->text, true, CLI_PLAIN);
    }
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
    tpk_emit_open(&row->out, '{');
    if (row->notation == ROW_JSON) {
        tpk_emit_key(&row->out, "type");
        tpk_emit_word(&row->out, kind->type);
    } else if (row->notation == ROW_PRETTY && kind->is_heading) {
        put_gap(row);
        cli_put_style(&row->text, row->colour, CLI_BOLD);
        tpk_put_text(&row->text, kind->type);
        cli_put_style(&row->text, row->colour, CLI_PLAIN);
        row->owed = 1;
    }
}

void row_close(row_printer *row)
{
    if (row->notation == ROW_CSV) {
        size_t absent = 0;
        while (row->column[absent].name != NULL) {
            absent++;
        }
        put_repeated(row, ',', absent);
    }
    tpk_emit_close(&row->out, '}');
}

void row_end(row_printer *row)
{
    row_close(row);
    if (row->notation == ROW_JSON) {
        tpk_put_byte(&row->text, '\n');
        row->out.follows_value = false;
    }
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
        tpk_emit_word(&row->out, row->column->name);
        end_cell(row);
    }
    row->colour = colour;
    cli_put_style(&row->text, colour, CLI_PLAIN);
    row_end(row);
}

void row_number(row_printer *row, uint64_t value)
{
    begin_cell(row);
    char *room = tpk_emit_room(&row->out, ROW_WIDEST + TPK_DIGITS_ROOM);
    if (room != NULL) {
        tpk_emit_done(&row->out, row->notation == ROW_PRETTY
                                     ? row_print_number(room, row->column, value)
                                     : tpk_print_decimal(room, value));
    }
    end_cell(row);
}

void row_flag(row_printer *row, bool value)
{
    begin_cell(row);
    row->notation == ROW_PRETTY ? tpk_emit_word(&row->out, value ? "yes" : "no")
                                : tpk_emit_bool(&row->out, value);
    end_cell(row);
}

static void put_bare_hex(tpk_buffer *text, uint64_t value, unsigned digits)
{
    char *room = (char *)tpk_buffer_reserve(text, TPK_DIGITS_ROOM);
    if (room != NULL) {
        text->size += (size_t)(tpk_print_hex(room, value, digits) - room);
    }
}

void row_hex(row_printer *row, uint64_t value)
{
    begin_cell(row);
    tpk_emit_hex(&row->out, value, 1);
    end_cell(row);
}

void row_bare_hex(row_printer *row, uint64_t value, unsigned digits)
{
    begin_cell(row);
    row->notation == ROW_PRETTY ? put_bare_hex(&row->text, value, digits)
                                : tpk_emit_hex(&row->out, value, digits);
    end_cell(row);
}

void row_bytes(row_printer *row, tpk_bytes bytes)
{
    /* Without "0x", a spreadsheet might see a decimal number. */
    static const char *const starts[] = {[ROW_PRETTY] = "", [ROW_JSON] = "\"", [ROW_CSV] = "0x"};
    if (bytes.size == 0) {
        row_skip(row);
        return;
    }
    begin_cell(row);
    tpk_put_text(tpk_emit_raw(&row->out), starts[row->notation]);
    for (size_t i = 0; i < bytes.size; i++) {
        put_bare_hex(&row->text, bytes.data[i], 2);
    }
    tpk_put_text(&row->text, row->notation == ROW_JSON ? "\"" : "");
    end_cell(row);
}

void row_name(row_printer *row, const char *name)
{
    if (name == NULL) {
        row_skip(row);
        return;
    }
    begin_cell(row);
    tpk_emit_word(&row->out, name);
    end_cell(row);
}

void row_text_bytes(row_printer *row, tpk_bytes text)
{
    static void (*const put[])(tpk_buffer *, const void *, size_t) = {
        [ROW_PRETTY] = cli_put_safe, [ROW_JSON] = tpk_put_json_text, [ROW_CSV] = tpk_put_csv_cell};
    if (text.data == NULL) {
        row_skip(row);
        return;
    }
    begin_cell(row);
    put[row->notation](tpk_emit_raw(&row->out), text.data, text.size);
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
    tpk_emit_open(&row->out, '[');
    row->out.uses_spaces &= row->notation == ROW_CSV || (row->column->flags & ROW_COMMAS) == 0;
    return true;
}

void row_list_end(row_printer *row)
{
    tpk_emit_close(&row->out, ']');
    end_cell(row);
}

void row_hex_list(row_printer *row, const uint64_t *values, size_t count)
{
    if (row_list_begin(row, count)) {
        tpk_emit_hex_list(&row->out, values, count);
        row_list_end(row);
    }
}

void row_dim3(row_printer *row, tpk_dim3 value)
{
    row_list_begin(row, 3);
    tpk_emit_number(&row->out, value.x);
    tpk_emit_number(&row->out, value.y);
    tpk_emit_number(&row->out, value.z);
    row_list_end(row);
}

void row_properties(row_printer *row, const tpk_property *properties, size_t count)
{
    tpk_emit_open_as(&row->out, "properties", '{');
    for (size_t i = 0; i < count; i++) {
        const tpk_property *property = &properties[i];
        if (property->value != NULL && row->notation == ROW_JSON) {
            tpk_emit_text_key(&row->out, property->key);
            tpk_emit_text(&row->out, property->value);
        } else if (property->value != NULL) {
            tpk_put_text(&row->text, "\n  ");
            cli_put_styled(&row->text, row->colour, CLI_FAINT, "%s", property->key);
            cli_put_styled(&row->text, false, CLI_PLAIN, " = %s", property->value);
        }
    }
    if (row->notation == ROW_JSON) {
        tpk_emit_close(&row->out, '}');
    }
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
    row->has_cells = row->out.follows_value = true;
}
