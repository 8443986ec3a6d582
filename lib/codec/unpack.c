/* Decompressing the columns of an untrusted frame. */
#include "codec/frame.h"

#include "util/error.h"
#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>

enum { ROOM_STEP = 256 };

uint8_t *tpk_column_room(tpk_buffer *storage, size_t size)
{
    const size_t needed = size + TPK_SPAN_SLACK;
    if (storage->capacity < needed) {
        tpk_buffer_free(storage);
        const size_t capacity = needed + ROOM_STEP - needed % ROOM_STEP;
        storage->data = malloc(capacity);
        if (storage->data == NULL) {
            return NULL;
        }
        storage->capacity = capacity;
    }
    storage->size = size;
    memset(storage->data + size, 0, TPK_SPAN_SLACK);
    return storage->data;
}

static tpk_status unpack_run(tpk_unpacker *unpacker, tracepack_Frame_Method method,
                             tpk_bytes packed, uint8_t *out, size_t size, tpk_error *error)
{
    size_t produced = SIZE_MAX;
    switch (method) {
    case tracepack_Frame_Method_STORED:
        if (packed.size == size) {
            memcpy(out, packed.data, size);
            produced = size;
        }
        break;
    case tracepack_Frame_Method_LZ4:
        produced = (size_t)LZ4_decompress_safe((const char *)packed.data, (char *)out,
                                               (int)packed.size, (int)size);
        break;
    case tracepack_Frame_Method_ZSTD:
        if (unpacker->zstd == NULL) {
            unpacker->zstd = ZSTD_createDCtx();
        }
        if (unpacker->zstd == NULL) {
            return tpk_fail_memory(error);
        }
        produced = ZSTD_decompressDCtx(unpacker->zstd, out, size, packed.data, packed.size);
        break;
    default:
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED, "unknown compression method %d", (int)method);
    }
    if (produced != size) {
        return tpk_fail(error, TPK_ERROR_INPUT, "a column does not decompress to its stated size");
    }
    return TPK_OK;
}

static uint64_t sum_of(const uint32_t *values, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum;
}

static bool runs_add_up(const tpk_frame *frame)
{
    const tracepack_Frame *fields = &frame->fields;
    const size_t runs = fields->run_sizes_count;
    for (size_t i = 0; i < runs; i++) {
        if (fields->run_sizes[i] == 0) {
            return false;
        }
    }
    return fields->run_columns_count == runs && fields->run_methods_count == runs &&
           sum_of(fields->run_columns, runs) == fields->column_sizes_count &&
           sum_of(fields->run_sizes, runs) == frame->data.size;
}

tpk_status tpk_unpack_columns(tpk_unpacker *unpacker, const tpk_frame *frame, tpk_buffer *storage,
                              tpk_span *columns, size_t count, tpk_error *error)
{
    const tracepack_Frame *fields = &frame->fields;
    const uint64_t total = sum_of(fields->column_sizes, fields->column_sizes_count);
    if (total > TPK_MAX_FRAME_SIZE || !runs_add_up(frame)) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the sizes of the columns do not add up");
    }
    uint8_t *out = tpk_column_room(storage, total);
    if (out == NULL) {
        return tpk_fail_memory(error);
    }
    for (size_t i = 0, start = 0; i < count; i++) {
        const size_t size = i < fields->column_sizes_count ? fields->column_sizes[i] : 0;
        columns[i] = tpk_span_of(out + start, size);
        start += size;
    }
    tpk_span data = tpk_span_of(frame->data.data, frame->data.size);
    const uint32_t *sizes = fields->column_sizes;
    for (size_t i = 0; i < fields->run_sizes_count; i++) {
        const size_t size = sum_of(sizes, fields->run_columns[i]);
        const tpk_bytes packed = tpk_get_bytes(&data, fields->run_sizes[i]);
        TPK_TRY(unpack_run(unpacker, fields->run_methods[i], packed, out, size, error));
        sizes += fields->run_columns[i];
        out += size;
    }
    return TPK_OK;
}

void tpk_unpacker_free(tpk_unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->zstd);
}
