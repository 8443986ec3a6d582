#include "dump/stream_rows.h"

#include <stdio.h>

enum { LONGEST_NAME = 64 }; /* of those that the library gives to values */

static const row_kind stream_kind =
    ROW_KIND("stream", 0, true, {"holds", 0, ROW_BARE, CLI_BOLD}, {.name = "name"},
             {.name = "tick_frequency"}, {.name = "window_size"}, {.name = "gem5_version"});

/* A column of a kind whose columns are not simply its fields. */
typedef struct view_column {
    const char *name;
    unsigned width;
    const char *field, *part; /* the field is NULL if it has the column's name */
    stream_look look;
} view_column;

/* clang-format off */
#define FLAG_NAMES(field, part) {"flag_names", 0, field, part, LOOK_FLAG_NAMES}
#define SHOW(label, its_width, its_field) {.name = (label), .width = (its_width), .field = (its_field)}
#define SAME(label, its_width) SHOW(label, its_width, NULL)
static const view_column *const views[] = {
    [TPK_RECORD_PACKET] = (const view_column[]){
        SAME("tick", 15), {"command", 17, NULL, NULL, LOOK_NAME}, SHOW("code", 4, "command"),
        SAME("address", 14), SAME("size", 4), SAME("pc", 14), SAME("id", 4), SAME("flags", 10),
        FLAG_NAMES("flags", NULL), SHOW("unknown_fields", 0, "unknown"), {0}},
    [TPK_RECORD_NODE] = (const view_column[]){
        SAME("sequence", 10), {"node_type", 9, "type", NULL, LOOK_NAME}, SAME("pc", 14),
        SAME("weight", 6), SHOW("delay", 8, "compute_delay"), SHOW("address", 14, "physical_address"),
        SAME("size", 4), SAME("flags", 10), SAME("order_parents", 0), SAME("register_parents", 0),
        FLAG_NAMES("flags", NULL), SAME("virtual_address", 0), SAME("address_space", 0),
        SHOW("unknown_fields", 0, "unknown"), {0}},
    [TPK_RECORD_CPU_INST] = (const view_column[]){
        SAME("tick", 15), SHOW("node", 4, "node_id"), SHOW("cpu", 3, "cpu_id"), SAME("pc", 14),
        SAME("encoding", 10), {"class", 17, "type", NULL, LOOK_NAME}, SHOW("code", 4, "type"),
        SAME("flags", 0), SHOW("bytes", 0, "encoded_bytes"),
        {"addresses", 0, "accesses", "address", LOOK_VALUE}, {"sizes", 0, "accesses", "size", LOOK_VALUE},
        {"access_flags", 0, "accesses", "flags", LOOK_VALUE}, FLAG_NAMES("accesses", "flags"),
        SHOW("unknown_fields", 0, "unknown"), {0}},
    [TPK_RECORD_THREAD_ACCESS] = (const view_column[]){
        SHOW("thread", 8, "thread_id"), {"position", 8, "thread_id", NULL, LOOK_POSITION},
        {"rw", 2, "is_write", NULL, LOOK_NAME}, SAME("address", 14), SAME("size", 4),
        SHOW("block", 6, "block_id"), SHOW("warp", 6, "warp_id"), SHOW("local", 5, "local_id"),
        SAME("pc", 10), {"extra_columns", 0, NULL, NULL, LOOK_COLUMNS}, {0}}};
/* clang-format on */

static bool is_hex(const tpk_field *field)
{
    return field->role == TPK_ROLE_PC || field->role == TPK_ROLE_ADDRESS ||
           field->role == TPK_ROLE_OTHER_ADDRESS || field->role == TPK_ROLE_BITS;
}

/* Most cells of a row are plain or empty, and this lets those do without the field's table. */
static void locate(stream_cell *cell, row_notation notation, unsigned width)
{
    const tpk_field *field = cell->field;
    const bool is_list = field->limit > 0 || cell->look == LOOK_FLAG_NAMES;
    cell->offset = field->limit > 0 ? field->count_offset : field->offset;
    cell->size = field->limit > 0 ? field->count_size : field->size;
    cell->is_sized = is_list && notation != ROW_JSON;
    if (field->type == TPK_FIELD_BYTES) {
        cell->offset += offsetof(tpk_bytes, size);
        cell->size = sizeof(size_t);
        cell->is_sized = true;
    } else if (!is_list && (cell->is_plain || field->absence == 0)) {
        cell->presence = field->presence;
        cell->bits = field->presence | field->absence;
        /* A value of 0 says nothing, unless the field has a bit to tell that it is absent. */
        cell->is_sized = notation == ROW_PRETTY && width == 0 && field->presence == 0 &&
                         cell->look != LOOK_VALUE;
    }
}

static void add_column(stream_rows *rows, const char *name, unsigned width, stream_cell cell)
{
    const tpk_field *shown = cell.part != NULL ? cell.part : cell.field;
    row_column column = {name, width, cell.look != LOOK_FLAG_NAMES ? ROW_COMMAS : 0, CLI_PLAIN};
    if (cell.look == LOOK_NAME) {
        column.style = CLI_GREEN;
    } else if (shown->role == TPK_ROLE_PC || shown->role == TPK_ROLE_ADDRESS) {
        column.style = shown->role == TPK_ROLE_PC ? CLI_YELLOW : CLI_CYAN;
    } else if (width > 0 && !is_hex(shown)) {
        column.flags = ROW_RIGHT;
    }
    /* A packet's flags are its last column with a heading, so their names need no label. */
    const bool follows_flags =
        cell.look == LOOK_FLAG_NAMES && rows->columns[rows->count - 1].width > 0;
    column.flags |= follows_flags ? ROW_BARE : 0;
    cell.is_hex = is_hex(shown);
    const bool is_number = cell.field->type == TPK_FIELD_NUMBER && cell.field->limit == 0;
    cell.is_plain = is_number && (cell.look == LOOK_VALUE || cell.look == LOOK_UNLESS_ZERO);
    cell.is_name = is_number && cell.look == LOOK_NAME;
    locate(&cell, rows->row->notation, width);
    const bool leads_hex = cell.is_plain && cell.is_hex;
    cell.lead_size = (size_t)(rows->row->notation == ROW_JSON
                                  ? snprintf(cell.lead, sizeof cell.lead, ",\"%.24s\":%s", name,
                                             leads_hex ? "\"0x" : "")
                                  : snprintf(cell.lead, sizeof cell.lead, "%s%s",
                                             rows->count > 0 ? "," : "", leads_hex ? "0x" : ""));
    if (rows->count < STREAM_MAX_COLUMNS) {
        rows->columns[rows->count] = column;
        rows->cells[rows->count++] = cell;
    }
}

static void add_field(stream_rows *rows, unsigned width, const tpk_field *field,
                      const tpk_field *part)
{
    const tpk_field *shown = part != NULL ? part : field;
    add_column(rows, shown->name, width,
               (stream_cell){.field = field,
                             .part = part,
                             .look = shown->name_of != NULL ? LOOK_NAME : LOOK_UNLESS_ZERO});
}

/* The opcode and the pc go under headings, and the rest after their names. */
static void add_all_fields(stream_rows *rows)
{
    const tpk_field *opcode = tpk_field_with_role(rows->table, TPK_ROLE_OPCODE);
    const tpk_field *pc = tpk_field_with_role(rows->table, TPK_ROLE_PC);
    if (opcode != NULL) {
        add_field(rows, 11, opcode, NULL);
    }
    if (pc != NULL) {
        add_field(rows, 14, pc, NULL);
    }
    for (size_t i = 0; i < rows->table->count; i++) {
        const tpk_field *field = &rows->table->fields[i];
        for (size_t k = 0; field->group != NULL && k < field->group->count; k++) {
            add_field(rows, 0, field, &field->group->fields[k]);
        }
        if (field->group == NULL && field != opcode && field != pc &&
            field->role != TPK_ROLE_SPELLING) {
            add_field(rows, 0, field, NULL);
        }
    }
}

void stream_rows_start(stream_rows *rows, row_printer *row, const tpk_stream *stream,
                       tpk_gem5_version version, const char *gem5_release)
{
    const tpk_record_kind *holds = tpk_record_kind_of(stream->holds);
    *rows = (stream_rows){.row = row,
                          .version = version,
                          .table = &holds->table,
                          .kind = {holds->keyword, 0, false, rows->columns}};
    const view_column *view = stream->holds < TPK_COUNT_OF(views) ? views[stream->holds] : NULL;
    if (view == NULL) {
        add_all_fields(rows);
    }
    for (; view != NULL && view->name != NULL; view++) {
        const tpk_field *field =
            tpk_field_named(rows->table, view->field != NULL ? view->field : view->name);
        const tpk_field *part =
            view->part != NULL ? tpk_field_named(field->group, view->part) : NULL;
        add_column(rows, view->name, view->width,
                   (stream_cell){.field = field, .part = part, .look = view->look});
    }
    if (row->notation != ROW_CSV) {
        row_begin(row, &stream_kind);
        row_name(row, holds->keyword);
        row_text(row, stream->name);
        row_number_if(row, stream->tick_frequency != 0, stream->tick_frequency);
        row_number_if(row, stream->window_size != 0, stream->window_size);
        row_name(row, gem5_release);
        row_properties(row, stream->properties, stream->property_count);
        row_end(row);
    }
    row_put_names(row, &rows->kind);
}

static void put_flag_names(row_printer *row, const stream_cell *cell, const uint8_t *items,
                           size_t count)
{
    uint32_t flags = 0;
    for (; count > 0; count--, items += cell->field->size) {
        flags |= (uint32_t)(cell->part != NULL ? tpk_field_number(cell->part, items)
                                               : tpk_load_number(items, cell->field->size));
    }
    const char *names[32];
    for (; flags != 0; flags &= flags - 1) {
        names[count] = tpk_request_flag_name(tpk_first_lane(flags));
        count += names[count] != NULL;
    }
    if (row_list_begin(row, count)) {
        for (size_t i = 0; i < count; i++) {
            tpk_emit_word(&row->out, names[i]);
        }
        row_list_end(row);
    }
}

static void put_list(const stream_rows *rows, const stream_cell *cell, const uint8_t *items,
                     size_t count)
{
    row_printer *row = rows->row;
    const tpk_field *part = cell->part;
    const tpk_field *shown = part != NULL ? part : cell->field;
    if (!row_list_begin(row, count)) {
        return;
    }
    for (; count > 0; count--, items += cell->field->size) {
        const uint64_t value =
            part != NULL ? tpk_field_number(part, items) : tpk_load_number(items, shown->size);
        const char *name =
            cell->look == LOOK_NAME ? shown->name_of((uint32_t)value, rows->version) : NULL;
        if (part != NULL && !tpk_field_is_present(cell->field->group, part, items)) {
            tpk_put_text(tpk_emit_raw(&row->out), row->out.is_json ? "null" : "none");
        } else if (name != NULL) {
            tpk_emit_word(&row->out, name);
        } else {
            cell->is_hex ? tpk_emit_hex(&row->out, value, 1) : tpk_emit_number(&row->out, value);
        }
    }
    row_list_end(row);
}

static void put_bytes(row_printer *row, const stream_cell *cell, tpk_bytes bytes)
{
    if (cell->look == LOOK_COLUMNS) {
        row_text_bytes(row, (tpk_bytes){bytes.data + 1, bytes.size - 1});
    } else if (cell->field->role == TPK_ROLE_TEXT) {
        row_text_bytes(row, bytes);
    } else {
        row_bytes(row, bytes);
    }
}

static void put_value(const stream_rows *rows, const stream_cell *cell, uint64_t value)
{
    row_printer *row = rows->row;
    const tpk_field *field = cell->field;
    if (cell->look == LOOK_NAME) {
        row_name(row, field->name_of((uint32_t)value, rows->version));
    } else if (field->type == TPK_FIELD_BOOL) {
        row_flag(row, value != 0);
    } else {
        cell->is_hex ? row_hex(row, value) : row_number(row, value);
    }
}

static void put_other(const stream_rows *rows, const stream_cell *cell, const void *record,
                      uint64_t position)
{
    row_printer *row = rows->row;
    const tpk_field *field = cell->field;
    size_t count = 0;
    const void *items = tpk_field_items(rows->table, field, record, &count);
    if (cell->look == LOOK_FLAG_NAMES) {
        put_flag_names(row, cell, items, count);
    } else if (field->limit > 0) {
        put_list(rows, cell, items, count);
    } else if (count == 0) {
        cell->look == LOOK_NAME && field->absence != 0 ? row_name(row, "u") : row_skip(row);
    } else if (field->type == TPK_FIELD_BYTES) {
        put_bytes(row, cell, *(const tpk_bytes *)items);
    } else {
        put_value(rows, cell,
                  cell->look == LOOK_POSITION ? position : tpk_load_number(items, field->size));
    }
}

TPK_INLINE bool is_left_out(const stream_cell *cell, uint64_t flags, uint64_t value)
{
    return (flags & cell->bits) != cell->presence || (cell->is_sized && value == 0);
}

TPK_INLINE char *put_lead(char *at, const stream_cell *cell)
{
    return (char *)memcpy(at, cell->lead, sizeof cell->lead) + cell->lead_size;
}

TPK_INLINE char *put_quote(char *at, bool is_json)
{
    *at = '"';
    return at + is_json;
}

TPK_INLINE char *put_absent(char *at, const stream_rows *rows, const stream_cell *cell)
{
    *at = ',';
    return at + (!rows->row->out.is_json && cell > rows->cells);
}

static char *put_name(char *at, const stream_rows *rows, const stream_cell *cell, uint32_t value)
{
    const char *name = cell->field->name_of(value, rows->version);
    if (name == NULL) {
        return put_absent(at, rows, cell);
    }
    at = put_quote(put_lead(at, cell), rows->row->out.is_json);
    return put_quote(mempcpy(at, name, strnlen(name, LONGEST_NAME)), rows->row->out.is_json);
}

/* Prints CSV or JSON up to the next cell that needs put_other(), and gives that one.
 * Keeping the text's end in a register makes this much quicker than a call for each cell. */
TPK_INLINE const stream_cell *put_plain_cells(const stream_rows *rows, const stream_cell *first,
                                              const char *record, uint64_t flags)
{
    row_printer *row = rows->row;
    const bool is_json = row->out.is_json;
    const stream_cell *cell = first, *end = rows->cells + rows->count;
    char *at = (char *)tpk_buffer_reserve(
        &row->text, rows->count * (STREAM_LEAD_ROOM + LONGEST_NAME + TPK_DIGITS_ROOM));
    if (at == NULL) {
        return first;
    }
    for (; cell < end; cell++) {
        const uint64_t value = tpk_load_number(record + cell->offset, cell->size);
        if (is_left_out(cell, flags, value)) {
            at = put_absent(at, rows, cell);
        } else if (cell->is_plain && cell->is_hex) {
            at = put_quote(tpk_print_hex(put_lead(at, cell), value, 1), is_json);
        } else if (cell->is_plain) {
            at = tpk_print_decimal(put_lead(at, cell), value);
        } else if (cell->is_name && (flags & cell->field->absence) == 0) {
            at = put_name(at, rows, cell, (uint32_t)value);
        } else if (cell->field->limit > 0 && value == 0) { /* only JSON shows an empty list */
            at = mempcpy(put_lead(at, cell), "[]", 2);
        } else {
            break;
        }
    }
    tpk_emit_done(&row->out, at);
    row->out.follows_value |= cell > first;
    row->column += cell - first;
    return cell;
}

/* The same in the pretty notation without colour, for cells that are under a heading. */
TPK_INLINE const stream_cell *put_aligned_cells(const stream_rows *rows, const stream_cell *cell,
                                                const char *record, uint64_t flags)
{
    row_printer *row = rows->row;
    const row_column *column = row->column;
    int owed = row->owed;
    char *at =
        (char *)tpk_buffer_reserve(&row->text, rows->count * (2 * ROW_WIDEST + TPK_DIGITS_ROOM));
    if (at == NULL) {
        return cell;
    }
    for (const stream_cell *end = rows->cells + rows->count; cell < end; cell++, column++) {
        const uint64_t value = tpk_load_number(record + cell->offset, cell->size);
        if (!is_left_out(cell, flags, value)) {
            if (!cell->is_plain || column->width == 0 || owed > ROW_WIDEST) {
                break;
            }
            const char *before = at;
            at = (char *)memset(at, ' ', ROW_WIDEST) +
                 (owed > row->has_cells ? owed : row->has_cells);
            at = cell->is_hex ? tpk_print_hex(mempcpy(at, "0x", 2), value, 1)
                              : row_print_number(at, column, value);
            owed -= (int)(at - before);
            row->has_cells = true;
        }
        owed += column->width > 0 ? (int)column->width + ROW_GAP : 0;
    }
    tpk_emit_done(&row->out, at);
    row->owed = owed;
    row->column = column;
    return cell;
}

void stream_put_record(stream_rows *rows, const void *record, uint64_t position)
{
    row_printer *row = rows->row;
    const uint64_t flags =
        tpk_load_number((const char *)record + rows->table->flags_offset, rows->table->flags_size);
    row_begin(row, &rows->kind);
    for (const stream_cell *cell = rows->cells, *end = cell + rows->count; cell < end; cell++) {
        if (row->notation != ROW_PRETTY) {
            cell = put_plain_cells(rows, cell, record, flags);
        } else if (!row->colour) {
            cell = put_aligned_cells(rows, cell, record, flags);
        }
        if (cell == end) {
            break;
        }
        const uint64_t value = tpk_load_number((const char *)record + cell->offset, cell->size);
        if (is_left_out(cell, flags, value)) {
            row_skip(row);
        } else if (!cell->is_plain) {
            put_other(rows, cell, record, position);
        } else {
            cell->is_hex ? row_hex(row, value) : row_number(row, value);
        }
    }
    row_end(row);
}
