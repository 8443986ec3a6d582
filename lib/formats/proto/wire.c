#include "formats/proto/wire.h"

#include "util/error.h"
#include <inttypes.h>

static unsigned wire_type_of(const tpk_wire_field *field)
{
    static const uint8_t types[] = {[TPK_WIRE_FIXED32] = PB_WT_32BIT,
                                    [TPK_WIRE_FIXED64] = PB_WT_64BIT,
                                    [TPK_WIRE_STRING] = PB_WT_STRING,
                                    [TPK_WIRE_BYTES] = PB_WT_STRING,
                                    [TPK_WIRE_MESSAGE] = PB_WT_STRING};
    return types[field->kind];
}

static uint64_t load_number(const uint8_t *member, size_t size)
{
    return size == 8 ? tpk_load64(member) : size == 4 ? tpk_load32(member) : *member;
}

static void store_number(uint8_t *member, size_t size, uint64_t value)
{
    if (size == 8) {
        tpk_store64(member, value);
    } else if (size == 4) {
        memcpy(member, &value, 4);
    } else {
        *member = (uint8_t)value;
    }
}

static uint8_t *load_pointer(const uint8_t *member)
{
    uint8_t *pointer = NULL;
    memcpy(&pointer, member, sizeof pointer);
    return pointer;
}

static tpk_status decode_bytes(const tpk_wire_field *field, tpk_bytes bytes, uint8_t *member,
                               tpk_arena *arena, tpk_error *error)
{
    if (field->kind == TPK_WIRE_MESSAGE) {
        return tpk_wire_decode(field->message, bytes, member, arena, error);
    }
    const char *copy = tpk_arena_text(arena, bytes.data, bytes.size);
    if (copy == NULL) {
        return tpk_fail_memory(error);
    }
    if (field->kind == TPK_WIRE_BYTES) {
        memcpy(member, &(tpk_bytes){(const uint8_t *)copy, bytes.size}, sizeof(tpk_bytes));
        return TPK_OK;
    }
    memcpy(member, &copy, sizeof copy);
    return strlen(copy) == bytes.size
               ? TPK_OK
               : tpk_fail(error, TPK_ERROR_INPUT, "%s holds a zero byte", field->name);
}

TPK_INLINE tpk_status decode_number(const tpk_wire_field *field, uint64_t value, uint8_t *member,
                                    tpk_error *error)
{
    if (field->kind == TPK_WIRE_ZIGZAG) {
        value = tpk_unzigzag(value);
    } else if (field->kind == TPK_WIRE_BOOL) {
        value = value != 0;
    } else if (field->size == 4 && value > UINT32_MAX) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s is %" PRIu64 ", which does not fit in 32 bits",
                        field->name, value);
    }
    store_number(member, field->size, value);
    return TPK_OK;
}

/* A list's capacity is not stored: it is its count, rounded up to a power of two. */
static size_t capacity_for(size_t count)
{
    return count == 0 ? 0 : (size_t)1 << tpk_bit_width(count - 1);
}

static tpk_status extend_list(const tpk_wire_field *field, uint8_t *structure, size_t more,
                              tpk_arena *arena, uint8_t **added, tpk_error *error)
{
    const size_t count = load_number(structure + field->count_offset, field->count_size);
    if (more > field->limit - count) {
        return tpk_fail(error, TPK_ERROR_INPUT, "there are more than %u %s", field->limit,
                        field->name);
    }
    uint8_t *items = load_pointer(structure + field->offset);
    if (count == 0 || count + more > capacity_for(count)) {
        uint8_t *larger = tpk_arena_take(arena, capacity_for(count + more) * field->size);
        if (larger == NULL) {
            return tpk_fail_memory(error);
        }
        items = count > 0 ? memcpy(larger, items, count * field->size) : larger;
        memcpy(structure + field->offset, &items, sizeof items);
    }
    store_number(structure + field->count_offset, field->count_size, count + more);
    *added = items + count * field->size;
    return TPK_OK;
}

static tpk_status decode_packed(const tpk_wire_field *field, tpk_bytes bytes, uint8_t *structure,
                                tpk_arena *arena, tpk_error *error)
{
    uint8_t *added = NULL;
    if (field->kind == TPK_WIRE_FIXED64 && bytes.size % 8 == 0) {
        TPK_TRY(extend_list(field, structure, bytes.size / 8, arena, &added, error));
        memcpy(added, bytes.data, bytes.size);
        return TPK_OK;
    }
    for (tpk_span span = tpk_span_of(bytes.data, bytes.size); span.at != span.end;) {
        const uint64_t value = tpk_wire_get_number(&span, wire_type_of(field));
        if (span.failed) {
            return tpk_fail(error, TPK_ERROR_INPUT, "%s is malformed", field->name);
        }
        TPK_TRY(extend_list(field, structure, 1, arena, &added, error));
        TPK_TRY(decode_number(field, value, added, error));
    }
    return TPK_OK;
}

TPK_INLINE tpk_status decode_field(const tpk_wire_field *field, const tpk_wire_item *item,
                                   uint8_t *structure, tpk_arena *arena, tpk_error *error)
{
    if (item->type != wire_type_of(field)) {
        return field->limit > 0 && item->type == PB_WT_STRING
                   ? decode_packed(field, item->bytes, structure, arena, error)
                   : tpk_fail(error, TPK_ERROR_INPUT,
                              "%s has wire type %u, but records.proto gives it %u", field->name,
                              item->type, wire_type_of(field));
    }
    if (field->kind == TPK_WIRE_FLAG) {
        return TPK_OK;
    }
    uint8_t *member = structure + field->offset;
    if (field->limit > 0) {
        TPK_TRY(extend_list(field, structure, 1, arena, &member, error));
        memset(member, 0, field->size);
    }
    return item->type == PB_WT_STRING ? decode_bytes(field, item->bytes, member, arena, error)
                                      : decode_number(field, item->value, member, error);
}

tpk_status tpk_wire_decode(const tpk_wire_message *message, tpk_bytes bytes, void *structure,
                           tpk_arena *arena, tpk_error *error)
{
    uint8_t *flags = (uint8_t *)structure + message->flags_offset;
    tpk_span span = tpk_span_of(bytes.data, bytes.size);
    for (tpk_wire_item item; tpk_wire_next(&span, &item);) {
        if (item.number >= message->number_limit ||
            message->fields[item.number].kind == TPK_WIRE_UNKNOWN) {
            continue;
        }
        const tpk_wire_field *field = &message->fields[item.number];
        TPK_TRY(decode_field(field, &item, structure, arena, error));
        if (field->flag != 0) {
            const bool is_set = field->kind != TPK_WIRE_FLAG || item.value != 0;
            store_number(flags, 4, (tpk_load32(flags) & ~field->flag) | (is_set ? field->flag : 0));
        }
    }
    return span.failed ? tpk_fail(error, TPK_ERROR_INPUT, "malformed protobuf message") : TPK_OK;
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

TPK_INLINE void encode_value(const tpk_wire_field *field, const uint8_t *member, tpk_buffer *out)
{
    switch (field->kind) {
    case TPK_WIRE_ZIGZAG:
        tpk_put_signed(out, tpk_load64(member));
        break;
    case TPK_WIRE_FIXED32:
        tpk_put_bytes(out, member, 4);
        break;
    case TPK_WIRE_FLAG:
        tpk_put_byte(out, 1);
        break;
    case TPK_WIRE_STRING: {
        const char *text = (const char *)load_pointer(member);
        tpk_put_counted(out, text, strlen(text));
        break;
    }
    case TPK_WIRE_BYTES: {
        const tpk_bytes *bytes = (const void *)member;
        tpk_put_counted(out, bytes->data, bytes->size);
        break;
    }
    case TPK_WIRE_MESSAGE: {
        const size_t start = tpk_wire_begin(out);
        tpk_wire_encode(field->message, member, out);
        tpk_wire_end(out, start);
        break;
    }
    default:
        tpk_put_varint(out, load_number(member, field->size));
    }
}

static void encode_list(const tpk_wire_field *field, uint32_t number, const uint8_t *items,
                        size_t count, tpk_buffer *out)
{
    if (wire_type_of(field) == PB_WT_STRING) {
        for (size_t i = 0; i < count; i++) {
            tpk_wire_put_key(out, number, PB_WT_STRING);
            encode_value(field, items + i * field->size, out);
        }
        return;
    }
    tpk_wire_put_key(out, number, PB_WT_STRING);
    if (field->kind == TPK_WIRE_FIXED64) {
        tpk_put_counted(out, items, count * 8);
        return;
    }
    const size_t start = tpk_wire_begin(out);
    for (size_t i = 0; i < count; i++) {
        encode_value(field, items + i * field->size, out);
    }
    tpk_wire_end(out, start);
}

TPK_INLINE bool is_present(const tpk_wire_field *field, const uint8_t *structure,
                           size_t flags_offset)
{
    const uint8_t *member = structure + field->offset;
    if (field->flag != 0) {
        return (tpk_load32(structure + flags_offset) & field->flag) != 0;
    }
    switch (field->kind) {
    case TPK_WIRE_UNKNOWN:
        return false;
    case TPK_WIRE_BYTES:
        return ((const tpk_bytes *)(const void *)member)->size > 0;
    default:
        return field->always || load_number(member, field->size) != 0;
    }
}

void tpk_wire_encode(const tpk_wire_message *message, const void *structure, tpk_buffer *out)
{
    const uint8_t *start = structure;
    for (uint32_t number = message->first_number; number < message->number_limit; number++) {
        const tpk_wire_field *field = &message->fields[number];
        if (field->limit > 0) {
            const size_t count = load_number(start + field->count_offset, field->count_size);
            if (count > 0) {
                encode_list(field, number, load_pointer(start + field->offset), count, out);
            }
        } else if (is_present(field, start, message->flags_offset)) {
            tpk_wire_put_key(out, number, wire_type_of(field));
            encode_value(field, start + field->offset, out);
        }
    }
}
