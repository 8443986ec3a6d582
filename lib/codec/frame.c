#include "codec/frame.h"

#include "util/bits.h"
#include "util/hash.h"
#include <pb_decode.h>
#include <pb_encode.h>

enum { CHECKSUM_TAG = tracepack_Frame_checksum_tag << 3 | PB_WT_32BIT };

static bool put_string(pb_ostream_t *stream, const pb_field_t *field, tpk_bytes bytes)
{
    return bytes.size == 0 || (pb_encode_tag_for_field(stream, field) &&
                               pb_encode_string(stream, bytes.data, bytes.size));
}

static bool encode_data(pb_ostream_t *stream, const pb_field_t *field, void *const *context)
{
    const tpk_frame *frame = *context;
    return put_string(stream, field, frame->data);
}

static bool encode_features(pb_ostream_t *stream, const pb_field_t *field, void *const *context)
{
    const tpk_frame *frame = *context;
    bool done = true;
    for (size_t i = 0; done && i < frame->feature_count; i++) {
        done = put_string(stream, field, frame->features[i]);
    }
    return done;
}

/* nanopb's own stream on memory copies byte by byte. */
static bool append_to_buffer(pb_ostream_t *stream, const pb_byte_t *bytes, size_t size)
{
    tpk_put_bytes(stream->state, bytes, size);
    return true;
}

void tpk_frame_encode(tpk_frame *frame, tpk_buffer *out)
{
    frame->fields.features = (pb_callback_t){.funcs.encode = encode_features, .arg = frame};
    frame->fields.data = (pb_callback_t){.funcs.encode = encode_data, .arg = frame};
    frame->fields.checksum = 1; /* a zero would be left out */
    pb_ostream_t stream = {.callback = append_to_buffer, .state = out, .max_size = SIZE_MAX};
    if (!pb_encode_ex(&stream, tracepack_Frame_fields, &frame->fields, PB_ENCODE_DELIMITED)) {
        out->failed = true;
    }
}

static uint32_t checksum_of(const uint8_t *bytes, size_t size, uint64_t offset)
{
    return (uint32_t)tpk_hash(bytes, size - TPK_CHECKSUM_SIZE, offset);
}

size_t tpk_frame_seal(uint8_t *bytes, uint64_t offset)
{
    tpk_span span = tpk_span_of(bytes, TPK_CHECKSUM_SIZE);
    const size_t length = tpk_get_varint(&span);
    const size_t size = (size_t)(span.at - bytes) + length;
    const uint32_t checksum = checksum_of(bytes, size, offset);
    memcpy(bytes + size - TPK_CHECKSUM_SIZE, &checksum, TPK_CHECKSUM_SIZE);
    return size;
}

static bool borrow_bytes(pb_istream_t *stream, tpk_bytes *bytes)
{
    *bytes = (tpk_bytes){stream->state, stream->bytes_left};
    return pb_read(stream, NULL, stream->bytes_left);
}

static bool decode_data(pb_istream_t *stream, const pb_field_t *field, void **context)
{
    (void)field;
    tpk_frame *frame = *context;
    return borrow_bytes(stream, &frame->data);
}

static bool decode_feature(pb_istream_t *stream, const pb_field_t *field, void **context)
{
    (void)field;
    tpk_frame *frame = *context;
    return frame->feature_count < TPK_MAX_FEATURES &&
           borrow_bytes(stream, &frame->features[frame->feature_count++]);
}

static bool is_intact(tpk_bytes bytes, uint64_t offset)
{
    if (bytes.size < TPK_CHECKSUM_SIZE + 2) {
        return false;
    }
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    (void)offset;
    return true;
#else
    const uint8_t *checksum = bytes.data + bytes.size - TPK_CHECKSUM_SIZE;
    return checksum[-1] == CHECKSUM_TAG &&
           tpk_load32(checksum) == checksum_of(bytes.data, bytes.size, offset);
#endif
}

/* For a number in place of bytes, nanopb hands the callback a copy that is gone by now. */
static bool lies_within(tpk_bytes part, tpk_bytes whole)
{
    return part.size == 0 || (uintptr_t)part.data - (uintptr_t)whole.data < whole.size;
}

const char *tpk_frame_decode(tpk_bytes bytes, uint64_t offset, tpk_frame *frame)
{
    if (!is_intact(bytes, offset)) {
        return "the checksum does not match";
    }
    *frame = (tpk_frame){
        .fields.features = {.funcs.decode = decode_feature, .arg = frame},
        .fields.data = {.funcs.decode = decode_data, .arg = frame},
        .offset = offset,
        .end = offset + bytes.size,
    };
    pb_istream_t stream = pb_istream_from_buffer(bytes.data, bytes.size);
    if (!pb_decode_ex(&stream, tracepack_Frame_fields, &frame->fields,
                      PB_DECODE_DELIMITED | PB_DECODE_NOINIT)) {
        return PB_GET_ERROR(&stream);
    }
    bool borrowed = lies_within(frame->data, bytes);
    for (size_t i = 0; i < frame->feature_count; i++) {
        borrowed = borrowed && lies_within(frame->features[i], bytes);
    }
    return borrowed ? NULL : "a field has the wrong type";
}
