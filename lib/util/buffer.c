#include "util/buffer.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 256 };

bool tpk_buffer_grow(tpk_buffer *buffer, size_t more)
{
    if (more > SIZE_MAX / 4 - buffer->size) {
        buffer->failed = true;
        return false;
    }
    size_t capacity = buffer->capacity > 0 ? 2 * buffer->capacity : FIRST_CAPACITY;
    if (capacity <= buffer->size + more) {
        capacity = buffer->size + more + 1;
    }
    uint8_t *data = realloc(buffer->data, capacity);
    if (data == NULL) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void tpk_buffer_free(tpk_buffer *buffer)
{
    free(buffer->data);
    *buffer = (tpk_buffer){0};
}
