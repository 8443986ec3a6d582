/* Protobuf messages to and from structures, by a table of fields that serves both directions.
 *
 * nanopb supplies the field numbers. Its own tables would need a second set of structures, a copy
 * in each direction and a callback for every list, on a path that runs once per record. */
#ifndef TPK_FORMATS_PROTO_WIRE_H
#define TPK_FORMATS_PROTO_WIRE_H

#include "util/arena.h"
#include "util/bits.h"
#include "util/buffer.h"
#include "util/span.h"
#include <pb.h>

typedef enum tpk_wire_kind {
    TPK_WIRE_UNKNOWN,
    TPK_WIRE_VARINT, /* 4 or 8 bytes */
    TPK_WIRE_ZIGZAG,
    TPK_WIRE_FIXED32,
    TPK_WIRE_FIXED64,
    TPK_WIRE_BOOL,
    TPK_WIRE_FLAG,   /* a bool kept as its `flag` alone */
    TPK_WIRE_STRING, /* NULL if absent */
    TPK_WIRE_BYTES,
    TPK_WIRE_MESSAGE
} tpk_wire_kind;

/* A field is written if its flag is set; without a flag, if it is `always` or not zero. */
typedef struct tpk_wire_field {
    const char *name;
    const struct tpk_wire_message *message;
    uint32_t flag;         /* the bit in the message's flags that says that the field is present */
    uint32_t limit;        /* not 0 for a list, whose member is a pointer: the most items */
    uint16_t offset, size; /* the size of a list is that of one item */
    uint16_t count_offset, count_size;
    uint8_t kind;
    bool always;
} tpk_wire_field;

typedef struct tpk_wire_message {
    const tpk_wire_field *fields; /* by number */
    uint32_t first_number, number_limit;
    size_t flags_offset; /* of a uint32_t, if any field has a flag */
} tpk_wire_message;

/* One field as it stands in a message. */
typedef struct tpk_wire_item {
    uint64_t number;
    unsigned type; /* a pb_wire_type_t */
    uint64_t value;
    tpk_bytes bytes;
} tpk_wire_item;

TPK_INLINE uint64_t tpk_wire_get_number(tpk_span *span, unsigned type)
{
    if (type == PB_WT_VARINT) {
        return tpk_get_varint(span);
    }
    const tpk_bytes bytes = tpk_get_bytes(span, type == PB_WT_64BIT ? 8 : 4);
    return bytes.size == 8 ? tpk_load64(bytes.data) : bytes.size == 4 ? tpk_load32(bytes.data) : 0;
}

/* False at the end, and if the span has failed. */
TPK_INLINE bool tpk_wire_next(tpk_span *span, tpk_wire_item *item)
{
    if (span->at == span->end) {
        return false;
    }
    const uint64_t key = tpk_get_varint(span);
    *item = (tpk_wire_item){.number = key >> 3, .type = key & 7};
    if (item->type == PB_WT_STRING) {
        item->bytes = tpk_get_counted(span);
    } else if (item->type <= PB_WT_64BIT || item->type == PB_WT_32BIT) {
        item->value = tpk_wire_get_number(span, item->type);
    } else {
        span->failed = true;
    }
    span->failed |= item->number == 0;
    return !span->failed;
}

/* Sets the members whose fields are present, and skips unknown fields. What they point to is in the
 * arena. */
TPK_MUST_USE tpk_status tpk_wire_decode(const tpk_wire_message *message, tpk_bytes bytes,
                                        void *structure, tpk_arena *arena, tpk_error *error);

void tpk_wire_encode(const tpk_wire_message *message, const void *structure, tpk_buffer *out);

/* Around bytes that are preceded by their length. */
static inline size_t tpk_wire_begin(tpk_buffer *out)
{
    tpk_put_byte(out, 0);
    return out->size;
}

void tpk_wire_end(tpk_buffer *out, size_t start);

static inline void tpk_wire_put_key(tpk_buffer *out, uint32_t number, unsigned type)
{
    tpk_put_varint(out, number << 3 | type);
}

#endif
