/* Messages as lists of fields: which of them gem5 defines, and in what layout they come. */
#include "formats/gem5/message.h"

/* Bounds the search for a field. Longer messages have their layout spelled out. */
enum { MAX_LAYOUT_FIELDS = 256 };

bool tpk_gem5_next_field(tpk_span *message, tpk_gem5_field *field)
{
    if (tpk_span_left(message) == 0) {
        return false;
    }
    const uint8_t *start = message->at;
    field->key = tpk_get_bounded(message, UINT32_MAX);
    field->value = 0;
    switch (field->key & 7) {
    case PB_WT_VARINT:
        field->value = tpk_get_varint(message);
        break;
    case PB_WT_64BIT:
        tpk_get_bytes(message, sizeof(uint64_t));
        break;
    case PB_WT_STRING:
        tpk_get_counted(message);
        break;
    case PB_WT_32BIT:
        tpk_get_bytes(message, sizeof(uint32_t));
        break;
    default:
        message->failed = true;
    }
    message->failed |= field->key >> 3 == 0;
    field->whole = (tpk_bytes){start, (size_t)(message->at - start)};
    return !message->failed;
}

bool tpk_gem5_defines(tpk_gem5_message kind, uint64_t key)
{
    /* For each wire type, a bit for each field number. */
    static const uint16_t defined[][8] = {
        [TPK_MESSAGE_PACKET] = {[PB_WT_VARINT] = 0x00fe},
        [TPK_MESSAGE_NODE] = {[PB_WT_VARINT] = 0x1ffe, [PB_WT_STRING] = 1 << 6 | 1 << 8},
        [TPK_MESSAGE_FIRST_NODE] = {[PB_WT_VARINT] = 0x0ffe, [PB_WT_STRING] = 1 << 7 | 1 << 9},
        [TPK_MESSAGE_INST] = {[PB_WT_VARINT] = 1 << 1 | 1 << 3 | 1 << 4 | 1 << 6 | 1 << 7,
                              [PB_WT_64BIT] = 1 << 5,
                              [PB_WT_STRING] = 1 << 8 | 1 << 9,
                              [PB_WT_32BIT] = 1 << 2}};
    return key >> 3 < 16 && (defined[kind][key & 7] >> (key >> 3) & 1) != 0;
}

static size_t split_fields(tpk_bytes counted, tpk_bytes fields[MAX_LAYOUT_FIELDS])
{
    const tpk_bytes body = tpk_gem5_body(counted);
    tpk_span span = tpk_span_of(body.data, body.size);
    tpk_gem5_field field;
    size_t count = 0;
    while (count < MAX_LAYOUT_FIELDS && tpk_gem5_next_field(&span, &field)) {
        fields[count++] = field.whole;
    }
    return count;
}

/* A layout is the number of surplus bytes in the length, then a step for each field: 0 and the
 * counted field itself, or 1 + its place in the canonical message. */
void tpk_gem5_layout_describe(tpk_bytes canonical, tpk_bytes actual, tpk_buffer *layout)
{
    tpk_bytes fields[MAX_LAYOUT_FIELDS];
    const size_t count = split_fields(canonical, fields);
    const tpk_bytes body = tpk_gem5_body(actual);
    tpk_put_varint(layout, actual.size - body.size - tpk_varint_size(body.size));
    tpk_span span = tpk_span_of(body.data, body.size);
    tpk_gem5_field field;
    while (tpk_gem5_next_field(&span, &field)) {
        size_t place = 0;
        while (place < count && !tpk_gem5_same(fields[place], field.whole)) {
            place++;
        }
        tpk_put_varint(layout, place < count ? place + 1 : 0);
        if (place == count) {
            tpk_put_counted(layout, field.whole.data, field.whole.size);
        }
    }
}

static tpk_bytes take_step(tpk_span *steps, const tpk_bytes *fields, size_t count)
{
    const uint64_t step = tpk_get_bounded(steps, count);
    return step > 0 ? fields[step - 1] : tpk_get_counted(steps);
}

bool tpk_gem5_layout_apply(tpk_bytes canonical, tpk_bytes layout, tpk_buffer *actual)
{
    tpk_bytes fields[MAX_LAYOUT_FIELDS];
    const size_t count = split_fields(canonical, fields);
    tpk_span steps = tpk_span_of(layout.data, layout.size);
    const uint64_t surplus = tpk_get_bounded(&steps, TPK_MAX_VARINT_SIZE);
    tpk_span measured = steps;
    uint64_t size = 0;
    while (tpk_span_left(&measured) > 0) {
        size += take_step(&measured, fields, count).size;
    }
    const size_t width = tpk_varint_size(size) + surplus;
    if (measured.failed || size > TPK_GEM5_MAX_RECORD_SIZE || width > TPK_MAX_VARINT_SIZE) {
        return false;
    }
    for (size_t i = 0; i < width; i++) {
        tpk_put_byte(actual, (unsigned)(size >> (7 * i) & 0x7f) | (i + 1 < width ? 0x80 : 0));
    }
    while (tpk_span_left(&steps) > 0) {
        const tpk_bytes field = take_step(&steps, fields, count);
        tpk_put_bytes(actual, field.data, field.size);
    }
    return !actual->failed;
}
