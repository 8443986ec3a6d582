/* A growing array of bytes. A failed allocation is remembered, so that callers append freely and
 * look at `failed` once. Zeroed, it is empty. */
#ifndef TPK_UTIL_BUFFER_H
#define TPK_UTIL_BUFFER_H

#include <string.h>
#include <tracepack/base.h>

enum { TPK_MAX_VARINT_SIZE = 10 };

typedef struct tpk_buffer {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
} tpk_buffer;

bool tpk_buffer_grow(tpk_buffer *buffer, size_t more);
void tpk_buffer_free(tpk_buffer *buffer);

/* Room for `more` bytes after the content, which the caller then adds to `size`; or NULL. */
static inline uint8_t *tpk_buffer_reserve(tpk_buffer *buffer, size_t more)
{
    if (buffer->capacity - buffer->size <= more && !tpk_buffer_grow(buffer, more)) {
        return NULL;
    }
    return buffer->data + buffer->size;
}

/* Adds `size` unset bytes and returns them, or NULL. This makes it an array of any one type. */
static inline void *tpk_buffer_extend(tpk_buffer *buffer, size_t size)
{
    uint8_t *room = tpk_buffer_reserve(buffer, size);
    if (room != NULL) {
        buffer->size += size;
    }
    return room;
}

static inline void tpk_put_bytes(tpk_buffer *buffer, const void *data, size_t size)
{
    void *room = size > 0 ? tpk_buffer_extend(buffer, size) : NULL;
    if (room != NULL) {
        memcpy(room, data, size);
    }
}

static inline void tpk_put_byte(tpk_buffer *buffer, unsigned value)
{
    uint8_t *room = tpk_buffer_extend(buffer, 1);
    if (room != NULL) {
        *room = (uint8_t)value;
    }
}

/* Maps a wrapped difference to a small number: 0, -1, 1, -2 ... become 0, 1, 2, 3 ... */
static inline uint64_t tpk_zigzag(uint64_t difference)
{
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint8_t *tpk_store_varint(uint8_t *at, uint64_t value)
{
    while (value >= 0x80) {
        *at++ = (uint8_t)(value | 0x80);
        value >>= 7;
    }
    *at++ = (uint8_t)value;
    return at;
}

static inline size_t tpk_varint_size(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static inline void tpk_put_varint(tpk_buffer *buffer, uint64_t value)
{
    uint8_t *room = tpk_buffer_reserve(buffer, TPK_MAX_VARINT_SIZE);
    if (room != NULL) {
        buffer->size += (size_t)(tpk_store_varint(room, value) - room);
    }
}

static inline void tpk_put_signed(tpk_buffer *buffer, uint64_t difference)
{
    tpk_put_varint(buffer, tpk_zigzag(difference));
}

/* A length, then the bytes. */
static inline void tpk_put_counted(tpk_buffer *buffer, const void *data, size_t size)
{
    tpk_put_varint(buffer, size);
    tpk_put_bytes(buffer, data, size);
}

#endif
