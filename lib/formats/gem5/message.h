/* gem5's protobuf messages. The canonical encoding is the one that gem5 itself writes: fields in
 * ascending order, shortest varints, and any unknown fields last. */
#ifndef TPK_FORMATS_GEM5_MESSAGE_H
#define TPK_FORMATS_GEM5_MESSAGE_H

#include "formats/gem5/batch.h"
#include "util/buffer.h"
#include "util/span.h"
#include <pb.h>

#define TPK_GEM5_MAGIC "gem5"
enum { TPK_GEM5_MAGIC_SIZE = 4 };

/* The key of a field, which takes one byte for all of gem5's. */
#define TPK_KEY(number, wire_type) ((number) << 3 | (wire_type))
#define TPK_VARINT_KEY(number) TPK_KEY(number, PB_WT_VARINT)
#define TPK_BYTES_KEY(number) TPK_KEY(number, PB_WT_STRING)

typedef enum tpk_gem5_message {
    TPK_MESSAGE_PACKET,
    TPK_MESSAGE_NODE,
    TPK_MESSAGE_FIRST_NODE,
    TPK_MESSAGE_INST
} tpk_gem5_message;

/* One field of a message, whatever its number. */
typedef struct tpk_gem5_field {
    uint64_t key;
    uint64_t value;  /* of a varint */
    tpk_bytes whole; /* from the key on */
} tpk_gem5_field;

/* Takes the next field off a message. False at its end, or if it is malformed, which sets
 * `failed`. */
bool tpk_gem5_next_field(tpk_span *message, tpk_gem5_field *field);

/* Whether gem5 defines a field with this number and wire type. */
bool tpk_gem5_defines(tpk_gem5_message kind, uint64_t key);

/* Reads the batch's next record from any valid message, with nanopb. Sets no `layout`. */
TPK_MUST_USE tpk_status tpk_gem5_decode(tpk_gem5_message kind, tpk_bytes message,
                                        tpk_gem5_batch *batch, tpk_error *error);

/* The same, some ten times faster, for a valid and canonical message that is followed by 32
 * readable bytes. False for any other. */
bool tpk_gem5_decode_canonical(tpk_gem5_message kind, tpk_bytes message, tpk_gem5_batch *batch);

/* Appends a record's canonical message, after its length. */
void tpk_gem5_encode(tpk_record_type type, const void *record, tpk_buffer *out);

/* A layout is a recipe for one encoding of a record, made from the fields of its canonical one. In
 * both calls, messages start with their length. */
void tpk_gem5_layout_describe(tpk_bytes canonical, tpk_bytes actual, tpk_buffer *layout);

/* False if the layout does not fit. */
bool tpk_gem5_layout_apply(tpk_bytes canonical, tpk_bytes layout, tpk_buffer *actual);

/* Fills in the rest of a stream whose `holds` is set, from a header that starts with its length.
 * `source_header` stays empty where tpk_gem5_header_encode() gives the same bytes without it. */
TPK_MUST_USE tpk_status tpk_gem5_header_decode(tpk_bytes header, tpk_arena *memory,
                                               tpk_stream *stream, tpk_error *error);

/* Appends the stream's `source_header` if that still says the same as its other members, else a
 * new header. */
void tpk_gem5_header_encode(const tpk_stream *stream, tpk_buffer *out);

static inline tpk_bytes tpk_gem5_content(const tpk_buffer *buffer)
{
    return (tpk_bytes){buffer->data, buffer->size};
}

static inline bool tpk_gem5_same(tpk_bytes one, tpk_bytes other)
{
    return one.size == other.size && (one.size == 0 || memcmp(one.data, other.data, one.size) == 0);
}

/* What follows the length at the start. */
static inline tpk_bytes tpk_gem5_body(tpk_bytes counted)
{
    tpk_span span = tpk_span_of(counted.data, counted.size);
    return tpk_get_counted(&span);
}

#endif
