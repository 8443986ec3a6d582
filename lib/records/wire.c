#include "records/wire.h"

#include <inttypes.h>

tpk_status tpk_wire_grow_list(tpk_wire_decoder *decoder, const tpk_field *field, void *structure,
                              size_t more, tpk_error *error)
{
    size_t count = 0;
    const void *items = tpk_field_items(&(tpk_field_table){0}, field, structure, &count);
    if (more > field->limit - count) {
        return tpk_fail(error, TPK_ERROR_INPUT, "there are more than %u %s", field->limit,
                        field->name);
    }
    if (count > 0 && count + more <= tpk_wire_capacity(count)) {
        return TPK_OK;
    }
    void *larger = tpk_arena_take(decoder->arena, tpk_wire_capacity(count + more) * field->size);
    if (larger == NULL) {
        return tpk_fail_memory(error);
    }
    if (count > 0) {
        memcpy(larger, items, count * field->size);
    }
    memcpy((uint8_t *)structure + field->offset, &larger, sizeof larger);
    return TPK_OK;
}

static tpk_status set_group(tpk_wire_decoder *decoder, const tpk_field *field, tpk_bytes bytes,
                            void *member, tpk_error *error)
{
    tpk_buffer dropped = {0};
    tpk_wire_decoder inner = {decoder->arena, decoder->unknown != NULL ? &dropped : NULL, 0, false};
    const tpk_status status = tpk_wire_decode(&inner, field->group, bytes, member, error);
    decoder->is_unusual |= inner.is_unusual;
    if (dropped.data != NULL) {
        tpk_buffer_free(&dropped);
    }
    if (status == TPK_ERROR_INPUT) {
        tpk_prefix_error(error, "%s", field->name);
    }
    return status;
}

tpk_status tpk_wire_set_contents(tpk_wire_decoder *decoder, const tpk_field *field, tpk_bytes bytes,
                                 void *member, tpk_error *error)
{
    if (field->type == TPK_FIELD_GROUP) {
        return set_group(decoder, field, bytes, member, error);
    }
    const char *copy = tpk_arena_text(decoder->arena, bytes.data, bytes.size);
    if (copy == NULL) {
        return tpk_fail_memory(error);
    }
    if (field->type == TPK_FIELD_BYTES) {
        *(tpk_bytes *)member = (tpk_bytes){(const uint8_t *)copy, bytes.size};
        return TPK_OK;
    }
    *(const char **)member = copy;
    return strlen(copy) == bytes.size
               ? TPK_OK
               : tpk_fail(error, TPK_ERROR_INPUT, "%s holds a zero byte", field->name);
}

tpk_status tpk_wire_overflow(tpk_wire_decoder *decoder, const tpk_field *field, uint64_t value,
                             tpk_error *error)
{
    decoder->is_unusual = true;
    return decoder->unknown != NULL ? TPK_OK
                                    : tpk_fail(error, TPK_ERROR_INPUT,
                                               "%s is %" PRIu64 ", which does not fit in %d bits",
                                               field->name, value, 8 * field->size);
}

static tpk_status set_packed(tpk_wire_decoder *decoder, const tpk_field_table *table,
                             const tpk_field *field, tpk_bytes bytes, uint8_t *structure,
                             tpk_error *error)
{
    tpk_wire_mark(table, field, structure, true);
    if (tpk_wire_type(field) == PB_WT_64BIT && bytes.size % 8 == 0) {
        size_t count = 0;
        TPK_TRY(tpk_wire_grow_list(decoder, field, structure, bytes.size / 8, error));
        uint64_t *items = (uint64_t *)tpk_field_items(table, field, structure, &count);
        memcpy(items + count, bytes.data, bytes.size);
        tpk_store_number(structure + field->count_offset, field->count_size,
                         count + bytes.size / 8);
        return TPK_OK;
    }
    for (tpk_span span = tpk_span_of(bytes.data, bytes.size); span.at != span.end;) {
        tpk_wire_item item = {.type = tpk_wire_type(field)};
        tpk_wire_take_value(&span, &item);
        if (span.failed) {
            return tpk_fail(error, TPK_ERROR_INPUT, "%s is malformed", field->name);
        }
        TPK_TRY(tpk_wire_set(decoder, table, field, &item, structure, error));
    }
    return TPK_OK;
}

TPK_INLINE tpk_status take_item(tpk_wire_decoder *decoder, const tpk_field_table *table,
                                const tpk_wire_item *item, void *structure, tpk_error *error)
{
    const uint64_t place = item->number - table->fields[0].number;
    const tpk_field *field = place < table->count ? &table->fields[place] : NULL;
    if (field != NULL && item->type == tpk_wire_type(field)) {
        /* Only the items of a list may repeat, and no higher number may have come. */
        decoder->is_unusual |= decoder->seen >> field->number > (field->limit > 0 ? 1U : 0U);
        return tpk_wire_set(decoder, table, field, item, structure, error);
    }
    decoder->is_unusual = true;
    if (field != NULL && field->limit > 0 && item->type == PB_WT_STRING) {
        return set_packed(decoder, table, field, item->bytes, structure, error);
    }
    if (decoder->unknown != NULL) {
        tpk_put_bytes(decoder->unknown, item->whole.data, item->whole.size);
        return decoder->unknown->failed ? tpk_fail_memory(error) : TPK_OK;
    }
    return field == NULL ? TPK_OK
                         : tpk_fail(error, TPK_ERROR_INPUT,
                                    "%s has wire type %u, but records.proto gives it %u",
                                    field->name, item->type, tpk_wire_type(field));
}

tpk_status tpk_wire_decode_rest(tpk_wire_decoder *decoder, const tpk_field_table *table,
                                tpk_span rest, void *structure, tpk_error *error)
{
    for (tpk_wire_item item; tpk_wire_next(&rest, &item);) {
        TPK_TRY(take_item(decoder, table, &item, structure, error));
    }
    if (rest.failed) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the message is damaged: it is malformed protobuf");
    }
    for (size_t i = 0; decoder->unknown != NULL && i < table->count; i++) {
        const tpk_field *field = &table->fields[i];
        if ((field->coding & TPK_CODING_REQUIRED) != 0 &&
            (decoder->seen >> field->number & 1) == 0) {
            return tpk_fail(error, TPK_ERROR_INPUT, "the required field %s is missing",
                            field->name);
        }
    }
    return TPK_OK;
}

void tpk_wire_end(tpk_buffer *out, size_t start)
{
    const size_t size = out->size - start;
    const size_t more = tpk_varint_size(size) - 1;
    if (out->failed || out->data == NULL || tpk_buffer_extend(out, more) == NULL) {
        return;
    }
    if (more > 0) {
        memmove(out->data + start + more, out->data + start, size);
    }
    tpk_store_varint(out->data + start - 1, size);
}

static void put_contents(const tpk_field *field, const void *member, tpk_buffer *out)
{
    tpk_put_varint(out, TPK_WIRE_KEY(field->number, PB_WT_STRING));
    if (field->type == TPK_FIELD_TEXT) {
        const char *text = *(const char *const *)member;
        tpk_put_counted(out, text, strlen(text));
    } else if (field->type == TPK_FIELD_BYTES) {
        const tpk_bytes *bytes = member;
        tpk_put_counted(out, bytes->data, bytes->size);
    } else {
        const size_t start = tpk_wire_begin(out);
        tpk_wire_encode(field->group, member, out);
        tpk_wire_end(out, start);
    }
}

/* Each after `key`, unless that is 0. */
static void put_numbers(const tpk_field *field, unsigned key, const uint8_t *items, size_t count,
                        tpk_buffer *out)
{
    uint8_t *at = tpk_buffer_reserve(out, count * (2 + TPK_MAX_VARINT_SIZE));
    if (at != NULL) {
        for (size_t i = 0; i < count; i++) {
            at = key != 0 ? tpk_store_varint(at, key) : at;
            at = tpk_wire_put_number(at, field, items + i * field->size);
        }
        out->size = (size_t)(at - out->data);
    }
}

void tpk_wire_put_items(const tpk_field *field, const void *items, size_t count, bool is_packed,
                        tpk_buffer *out)
{
    const unsigned type = tpk_wire_type(field);
    if (type == PB_WT_STRING) {
        for (size_t i = 0; i < count; i++) {
            put_contents(field, (const uint8_t *)items + i * field->size, out);
        }
    } else if (!is_packed) {
        put_numbers(field, TPK_WIRE_KEY(field->number, type), items, count, out);
    } else if (type != PB_WT_VARINT) {
        tpk_put_varint(out, TPK_WIRE_KEY(field->number, PB_WT_STRING));
        tpk_put_counted(out, items, count * field->size);
    } else {
        tpk_put_varint(out, TPK_WIRE_KEY(field->number, PB_WT_STRING));
        const size_t start = tpk_wire_begin(out);
        put_numbers(field, 0, items, count, out);
        tpk_wire_end(out, start);
    }
}

void tpk_wire_encode(const tpk_field_table *table, const void *structure, tpk_buffer *out)
{
    tpk_wire_encode_inline(table, structure, out);
}
