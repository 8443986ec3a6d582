/* Reading untrusted bytes. A read past the end gives zeros and is remembered, so that callers read
 * freely and look at `failed` once. */
#ifndef TPK_UTIL_SPAN_H
#define TPK_UTIL_SPAN_H

#include <tracepack/base.h>

/* Readable bytes that the codec keeps after a column, for unaligned word loads. */
enum { TPK_SPAN_SLACK = 16 };

typedef struct tpk_span {
    const uint8_t *at, *end;
    bool failed;
} tpk_span;

static inline tpk_span tpk_span_of(const void *data, size_t size)
{
    const uint8_t *start = data;
    return (tpk_span){.at = start, .end = size > 0 ? start + size : start};
}

static inline size_t tpk_span_left(const tpk_span *span)
{
    return (size_t)(span->end - span->at);
}

static inline unsigned tpk_get_byte(tpk_span *span)
{
    if (__builtin_expect(span->at == span->end, 0)) {
        span->failed = true;
        return 0;
    }
    return *span->at++;
}

static inline uint64_t tpk_get_varint(tpk_span *span)
{
    uint64_t value = tpk_get_byte(span);
    if (value < 0x80) {
        return value;
    }
    value &= 0x7f;
    for (unsigned shift = 7; shift < 64; shift += 7) {
        const uint64_t byte = tpk_get_byte(span);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    span->failed = true;
    return 0;
}

/* A varint that must not exceed `limit`. */
static inline uint64_t tpk_get_bounded(tpk_span *span, uint64_t limit)
{
    const uint64_t value = tpk_get_varint(span);
    if (value > limit) {
        span->failed = true;
        return 0;
    }
    return value;
}

static inline uint64_t tpk_unzigzag(uint64_t value)
{
    return (value >> 1) ^ (0 - (value & 1));
}

/* A wrapped difference, to be added to an unsigned value. */
static inline uint64_t tpk_get_signed(tpk_span *span)
{
    return tpk_unzigzag(tpk_get_varint(span));
}

/* The next `size` bytes; none if they are not all there. */
static inline tpk_bytes tpk_get_bytes(tpk_span *span, uint64_t size)
{
    if (size > tpk_span_left(span)) {
        span->failed = true;
        size = 0;
    }
    const tpk_bytes bytes = {span->at, (size_t)size};
    if (size > 0) {
        span->at += size;
    }
    return bytes;
}

static inline tpk_bytes tpk_get_counted(tpk_span *span)
{
    return tpk_get_bytes(span, tpk_get_varint(span));
}

#endif
