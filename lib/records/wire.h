/* Protobuf messages to and from structures, by their field tables. The plain stream and gem5's
 * traces share this, and a property test holds it equal to nanopb.
 *
 * nanopb supplies the field numbers. Its own tables would need a second set of structures, a copy
 * in each direction and a callback for every list, on a path that runs once per record.
 *
 * The two main loops are inline, so that a caller with a constant table gets straight code. */
#ifndef TPK_RECORDS_WIRE_H
#define TPK_RECORDS_WIRE_H

#include "util/arena.h"
#include "util/bits.h"
#include "util/buffer.h"
#include "util/error.h"
#include "util/span.h"
#include <pb.h>
#include <tracepack/fields.h>

#define TPK_WIRE_KEY(number, wire_type) ((number) << 3 | (wire_type))

/* One field as it stands in a message. */
typedef struct tpk_wire_item {
    uint64_t number;
    unsigned type; /* a pb_wire_type_t */
    uint64_t value;
    tpk_bytes bytes;
    tpk_bytes whole; /* from the key on */
    bool is_padded;  /* it has needless bytes */
} tpk_wire_item;

/* For one message. Set the first two members, and leave the rest zero. */
typedef struct tpk_wire_decoder {
    tpk_arena *arena; /* gets all that the structure points to */
    /* Optional. Gets the unknown fields. With it, messages are read as Google's library reads them:
     * a field of another wire type is unknown, a number that is too large is cut, and required
     * fields must be there. */
    tpk_buffer *unknown;
    uint32_t seen;   /* a bit for each field number that the message had */
    bool is_unusual; /* encoding the structure may give other bytes than the message */
} tpk_wire_decoder;

TPK_INLINE unsigned tpk_wire_type(const tpk_field *field)
{
    if ((field->coding & TPK_CODING_FIXED) != 0) {
        return field->size == 8 ? PB_WT_64BIT : PB_WT_32BIT;
    }
    return field->type >= TPK_FIELD_TEXT ? PB_WT_STRING : PB_WT_VARINT;
}

/* Reads what follows a key of the item's type. */
TPK_INLINE void tpk_wire_take_value(tpk_span *span, tpk_wire_item *item)
{
    if (item->type == PB_WT_64BIT || item->type == PB_WT_32BIT) {
        const tpk_bytes bytes = tpk_get_bytes(span, item->type == PB_WT_64BIT ? 8 : 4);
        item->value = bytes.size > 0 ? tpk_load_number(bytes.data, bytes.size) : 0;
        return;
    }
    const uint8_t *start = span->at;
    item->value = tpk_get_varint(span);
    const size_t size = (size_t)(span->at - start);
    item->is_padded =
        size > 1 && (size < TPK_MAX_VARINT_SIZE ? span->at[-1] == 0 : span->at[-1] != 1);
    if (item->type == PB_WT_STRING) {
        item->bytes = tpk_get_bytes(span, item->value);
    }
    span->failed |= item->type != PB_WT_STRING && item->type != PB_WT_VARINT;
}

/* False at the end, and if the span has failed. */
TPK_INLINE bool tpk_wire_next(tpk_span *span, tpk_wire_item *item)
{
    const uint8_t *start = span->at;
    if (start == span->end) {
        return false;
    }
    const uint64_t key = tpk_get_bounded(span, UINT32_MAX);
    *item = (tpk_wire_item){.number = key >> 3, .type = key & 7};
    tpk_wire_take_value(span, item);
    item->is_padded |= *start >= 0x80 && key < 0x80;
    item->whole = (tpk_bytes){start, (size_t)(span->at - start)};
    span->failed |= item->number == 0;
    return !span->failed;
}

/* A list's capacity is not stored, but follows from its count. */
TPK_INLINE size_t tpk_wire_capacity(size_t count)
{
    return count == 0 ? 0 : (size_t)1 << tpk_bit_width((count - 1) | 3);
}

/* The parts of decoding that are not inline. */
TPK_MUST_USE tpk_status tpk_wire_grow_list(tpk_wire_decoder *decoder, const tpk_field *field,
                                           void *structure, size_t more, tpk_error *error);
TPK_MUST_USE tpk_status tpk_wire_set_contents(tpk_wire_decoder *decoder, const tpk_field *field,
                                              tpk_bytes bytes, void *member, tpk_error *error);
TPK_MUST_USE tpk_status tpk_wire_overflow(tpk_wire_decoder *decoder, const tpk_field *field,
                                          uint64_t value, tpk_error *error);
TPK_MUST_USE tpk_status tpk_wire_decode_rest(tpk_wire_decoder *decoder,
                                             const tpk_field_table *table, tpk_span rest,
                                             void *structure, tpk_error *error);

TPK_INLINE void tpk_wire_mark(const tpk_field_table *table, const tpk_field *field, void *structure,
                              bool is_set)
{
    uint8_t *member = (uint8_t *)structure + table->flags_offset;
    const uint64_t others = tpk_load_number(member, table->flags_size) & ~(uint64_t)field->presence;
    tpk_store_number(member, table->flags_size, others | (is_set ? field->presence : 0));
}

/* Sets a member from an item of its wire type, or adds the item to its list. */
TPK_INLINE tpk_status tpk_wire_set(tpk_wire_decoder *decoder, const tpk_field_table *table,
                                   const tpk_field *field, const tpk_wire_item *item,
                                   void *structure, tpk_error *error)
{
    uint8_t *member = (uint8_t *)structure + field->offset;
    uint64_t value = item->value;
    decoder->is_unusual |= item->is_padded;
    decoder->seen |= 1U << field->number;
    if (field->limit > 0) {
        uint8_t *count_member = (uint8_t *)structure + field->count_offset;
        const size_t count = tpk_load_number(count_member, field->count_size);
        if (count == tpk_wire_capacity(count) || count == field->limit) {
            TPK_TRY(tpk_wire_grow_list(decoder, field, structure, 1, error));
        }
        tpk_store_number(count_member, field->count_size, count + 1);
        uint8_t *items = NULL;
        memcpy(&items, member, sizeof items);
        member = memset(items + count * field->size, 0, field->size);
    } else if (field->presence != 0) {
        tpk_wire_mark(table, field, structure, field->type != TPK_FIELD_FLAG || value != 0);
    }
    if (field->type >= TPK_FIELD_TEXT) {
        return tpk_wire_set_contents(decoder, field, item->bytes, member, error);
    }
    if (field->type == TPK_FIELD_SIGNED) {
        value = tpk_unzigzag(value);
    } else if (field->type != TPK_FIELD_NUMBER) {
        decoder->is_unusual |= value > 1;
        value = value != 0;
    } else if (field->size < 8 && TPK_UNLIKELY(value >> 8 * field->size != 0)) {
        TPK_TRY(tpk_wire_overflow(decoder, field, value, error));
    }
    tpk_store_number(member, field->size, value);
    return TPK_OK;
}

/* Sets the members whose fields are present. */
TPK_MUST_USE static inline tpk_status tpk_wire_decode(tpk_wire_decoder *decoder,
                                                      const tpk_field_table *table, tpk_bytes bytes,
                                                      void *structure, tpk_error *error)
{
    return tpk_wire_decode_rest(decoder, table, tpk_span_of(bytes.data, bytes.size), structure,
                                error);
}

/* The same for a constant table, faster: the fields that come in order need no lookup. */
TPK_INLINE tpk_status tpk_wire_decode_inline(tpk_wire_decoder *decoder,
                                             const tpk_field_table *table, tpk_bytes bytes,
                                             void *structure, tpk_error *error)
{
    tpk_span span = tpk_span_of(bytes.data, bytes.size);
    uint32_t required = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < table->count; i++) {
        const tpk_field *field = &table->fields[i];
        const unsigned key = TPK_WIRE_KEY(field->number, tpk_wire_type(field));
        required |= (field->coding & TPK_CODING_REQUIRED) != 0 ? 1U << field->number : 0;
        for (bool may_come = key < 0x80; may_come && span.at != span.end && *span.at == key;
             may_come = field->limit > 0) {
            tpk_wire_item item = {.type = key & 7};
            span.at++;
            tpk_wire_take_value(&span, &item);
            if (TPK_UNLIKELY(span.failed)) {
                return tpk_wire_decode_rest(decoder, table, span, structure, error);
            }
            TPK_TRY(tpk_wire_set(decoder, table, field, &item, structure, error));
        }
    }
    return TPK_LIKELY(span.at == span.end && (decoder->seen & required) == required)
               ? TPK_OK
               : tpk_wire_decode_rest(decoder, table, span, structure, error);
}

/* The part of encoding that is not inline: a list, a text, bytes or a group. */
void tpk_wire_put_items(const tpk_field *field, const void *items, size_t count, bool is_packed,
                        tpk_buffer *out);

TPK_INLINE uint8_t *tpk_wire_put_number(uint8_t *at, const tpk_field *field, const void *member)
{
    const uint64_t value = field->type == TPK_FIELD_FLAG ? 1 : tpk_load_number(member, field->size);
    if ((field->coding & TPK_CODING_FIXED) != 0) {
        tpk_store64(at, value);
        return at + field->size;
    }
    return tpk_store_varint(at, field->type == TPK_FIELD_SIGNED ? tpk_zigzag(value) : value);
}

/* A field is written if its presence bit is set; without one, if it is not 0 or its coding says so.
 */
TPK_INLINE void tpk_wire_encode_inline(const tpk_field_table *table, const void *structure,
                                       tpk_buffer *out)
{
    const uint8_t *start = structure;
    const uint64_t flags = tpk_load_number(start + table->flags_offset, table->flags_size);
    const size_t room = table->count * (2 + TPK_MAX_VARINT_SIZE);
    uint8_t *at = tpk_buffer_reserve(out, room);
#pragma GCC unroll 16
    for (size_t i = 0; i < table->count; i++) {
        const tpk_field *field = &table->fields[i];
        const uint8_t *member = start + field->offset;
        const bool is_marked = (flags & field->presence) != 0;
        size_t count = is_marked;
        if (field->limit > 0) {
            member = tpk_field_items(table, field, structure, &count);
        } else if (field->presence == 0) {
            count =
                (field->coding & (TPK_CODING_ALWAYS | TPK_CODING_REQUIRED)) != 0 ||
                (field->type == TPK_FIELD_BYTES ? ((const tpk_bytes *)(const void *)member)->size
                                                : tpk_load_number(member, field->size)) != 0;
        }
        if (count == 0 || at == NULL) {
            continue;
        }
        if (field->limit == 0 && field->type < TPK_FIELD_TEXT) {
            at = tpk_store_varint(at, TPK_WIRE_KEY(field->number, tpk_wire_type(field)));
            at = tpk_wire_put_number(at, field, member);
        } else {
            out->size = (size_t)(at - out->data);
            tpk_wire_put_items(field, member, count,
                               is_marked || (field->coding & TPK_CODING_UNPACKED) == 0, out);
            at = tpk_buffer_reserve(out, room);
        }
    }
    if (at != NULL) {
        out->size = (size_t)(at - out->data);
    }
}

void tpk_wire_encode(const tpk_field_table *table, const void *structure, tpk_buffer *out);

/* Around bytes that are preceded by their length. */
static inline size_t tpk_wire_begin(tpk_buffer *out)
{
    tpk_put_byte(out, 0);
    return out->size;
}

void tpk_wire_end(tpk_buffer *out, size_t start);

#endif
