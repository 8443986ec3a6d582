#include "dump/origins.h"

#include "util/array.h"
#include <inttypes.h>

enum { MOST_SHOWN = 32 };

typedef struct origin_row {
    uint64_t id, records, reads, writes;
} origin_row;

static void enter_stream(stream_origins *self, const tpk_stream *stream)
{
    self->kind = tpk_record_kind_of(stream->holds);
    self->time = tpk_field_with_role(&self->kind->table, TPK_ROLE_TIME);
    self->origin = tpk_field_with_role(&self->kind->table, TPK_ROLE_REQUESTOR);
    if (self->origin == NULL) {
        self->origin = tpk_field_with_role(&self->kind->table, TPK_ROLE_THREAD);
    }
    self->tick_frequency = stream->tick_frequency;
    self->span = (tpk_id_range){UINT64_MAX, 0};
    for (size_t i = 0; i < stream->property_count; i++) {
        const tpk_property *property = &stream->properties[i];
        uint64_t id = 0;
        if (tpk_names_requestor(property, &id)) {
            self->names.failed |= !tpk_map_put(&self->name_places, id, self->names.size + 1);
            tpk_put_bytes(&self->names, property->value, strlen(property->value) + 1);
        }
    }
}

/* One more than the place of the record's row; 0 if it has none. */
static size_t count_record(stream_origins *self, const void *record)
{
    const tpk_field_table *table = &self->kind->table;
    if (self->time != NULL && tpk_field_is_present(table, self->time, record)) {
        const uint64_t time = tpk_field_number(self->time, record);
        self->span.first = time < self->span.first ? time : self->span.first;
        self->span.last = time > self->span.last ? time : self->span.last;
    }
    if (self->origin == NULL || !tpk_field_is_present(table, self->origin, record)) {
        return 0;
    }
    const uint64_t id = tpk_field_number(self->origin, record);
    size_t place = tpk_map_get(&self->places, id);
    if (place == 0) {
        tpk_put_bytes(&self->rows, &(origin_row){.id = id}, sizeof(origin_row));
        place = self->rows.size / sizeof(origin_row);
        if (self->rows.failed || !tpk_map_put(&self->places, id, place)) {
            self->rows.failed = true;
            return 0;
        }
    }
    ((origin_row *)self->rows.data)[place - 1].records++;
    return place;
}

tpk_status origins_watch(void *context, const tpk_record *records, size_t count,
                         const tpk_memory_access *accesses, size_t access_count, tpk_error *error)
{
    stream_origins *self = context;
    if (records->type == TPK_RECORD_STREAM) {
        enter_stream(self, records->stream);
        return self->names.failed ? tpk_fail_memory(error) : TPK_OK;
    }
    /* A probe's packets carry a requestor's id, which the header names; any other's id is its own.
     */
    if (self->origin != NULL && self->origin->role == TPK_ROLE_REQUESTOR && self->names.size == 0 &&
        self->places.count > UINT16_MAX) {
        self->origin = NULL;
        self->rows.size = 0;
    }
    self->instructions += tpk_count_instructions(records, count);
    for (size_t i = 0, next = 0; i < count; i++) {
        const size_t place = count_record(self, (const char *)records->data + i * self->kind->size);
        for (; next < access_count && accesses[next].record == i; next++) {
            if (place > 0) {
                origin_row *row = (origin_row *)self->rows.data + place - 1;
                row->reads += (accesses[next].flags & TPK_MEMORY_READ) != 0;
                row->writes += (accesses[next].flags & TPK_MEMORY_WRITE) != 0;
            }
        }
    }
    return self->rows.failed ? tpk_fail_memory(error) : TPK_OK;
}

static int busier_first(const void *left, const void *right)
{
    const origin_row *a = left;
    const origin_row *b = right;
    return a->records != b->records ? (a->records < b->records ? 1 : -1)
                                    : TPK_COMPARE(a->id, b->id);
}

static const char *name_of(const stream_origins *self, uint64_t id)
{
    const uint64_t place = tpk_map_get(&self->name_places, id);
    return place != 0 ? (const char *)self->names.data + place - 1 : NULL;
}

static void put_table(row_printer *row, const stream_origins *self, const origin_row *rows,
                      size_t count)
{
    cli_table table = {.columns = "rrrrl"};
    cli_table_add(&table, self->origin->role == TPK_ROLE_THREAD ? "thread" : "requestor");
    cli_table_add_headings(&table, self->names.size > 0 ? "records|reads|writes|name"
                                                        : "records|reads|writes|");
    for (size_t i = 0; i < count && i < MOST_SHOWN; i++) {
        const char *name = name_of(self, rows[i].id);
        cli_table_add(&table, "%" PRIu64, rows[i].id);
        cli_table_add_count(&table, rows[i].records);
        cli_table_add_count(&table, rows[i].reads);
        cli_table_add_count(&table, rows[i].writes);
        cli_table_add(&table, "%s", name != NULL ? name : "");
    }
    tpk_put_byte(&row->text, '\n');
    cli_put_table(&row->text, row->colour, &table, 2);
    if (count > MOST_SHOWN) {
        tpk_put_format(&row->text, "  and %s more, which --format json lists\n",
                       cli_count(count - MOST_SHOWN).text);
    }
}

static void put_pretty_span(tpk_buffer *text, const stream_origins *self)
{
    static const char *const units[] = {"s", "ms", "us", "ns", "ps"};
    tpk_put_format(text, "  ticks %" PRIu64 "-%" PRIu64, self->span.first, self->span.last);
    if (self->tick_frequency != 0) {
        double time = (double)(self->span.last - self->span.first) / (double)self->tick_frequency;
        size_t unit = 0;
        for (; time > 0 && time < 1 && unit + 1 < TPK_COUNT_OF(units); unit++) {
            time *= 1000;
        }
        tpk_put_format(text, "  span %.4g %s", time, units[unit]);
    }
    tpk_put_byte(text, '\n');
}

static void put_json(tpk_emitter *out, const stream_origins *self, const origin_row *rows,
                     size_t count)
{
    if (self->instructions > 0) {
        tpk_emit_number_as(out, "instructions", self->instructions);
    }
    if (self->span.first <= self->span.last) {
        tpk_emit_number_as(out, "first_tick", self->span.first);
        tpk_emit_number_as(out, "last_tick", self->span.last);
        tpk_emit_key(out, "seconds"); /* null, if the times are cycles */
        tpk_emit_double(out, (double)(self->span.last - self->span.first) /
                                 (double)self->tick_frequency);
    }
    if (count == 0) {
        return;
    }
    tpk_emit_open_as(out, self->origin->role == TPK_ROLE_THREAD ? "threads" : "requestors", '[');
    for (size_t i = 0; i < count; i++) {
        tpk_emit_open(out, '{');
        tpk_emit_number_as(out, "id", rows[i].id);
        if (name_of(self, rows[i].id) != NULL) {
            tpk_emit_text_as(out, "name", name_of(self, rows[i].id));
        }
        tpk_emit_number_as(out, "records", rows[i].records);
        tpk_emit_number_as(out, "reads", rows[i].reads);
        tpk_emit_number_as(out, "writes", rows[i].writes);
        tpk_emit_close(out, '}');
    }
    tpk_emit_close(out, ']');
}

void origins_put(row_printer *row, stream_origins *origins)
{
    origin_row *rows = (origin_row *)origins->rows.data;
    const size_t count = origins->rows.size / sizeof *rows;
    tpk_sort(origins->rows, sizeof *rows, busier_first);
    if (origins->kind == NULL || row->notation == ROW_CSV) {
        return;
    }
    if (row->notation == ROW_JSON) {
        put_json(&row->out, origins, rows, count);
        return;
    }
    if (origins->instructions > 0) {
        tpk_put_format(&row->text, "  instructions %s\n", cli_count(origins->instructions).text);
    }
    if (origins->span.first <= origins->span.last) {
        put_pretty_span(&row->text, origins);
    }
    if (count > 0) {
        put_table(row, origins, rows, count);
    }
}

void origins_free(stream_origins *origins)
{
    tpk_buffer_free(&origins->rows);
    tpk_buffer_free(&origins->names);
    tpk_map_free(&origins->places);
    tpk_map_free(&origins->name_places);
}
