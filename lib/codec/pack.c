/* Choosing how to compress each column of a frame. */
#include "codec/frame.h"

#include <lz4.h>
#include <lz4hc.h>
#include <zstd.h>

enum {
    /* Below this size, statistics of its own cost a column more than they save. */
    OWN_RUN_SIZE = 768,
    SMALL_RUN_SIZE = 8 << 10,
    MEDIUM_RUN_SIZE = 128 << 10,
    BEST_LEVEL = 19,
    BEST_PAGE_LEVEL = 12
};

typedef struct run {
    size_t column_count, size;
    bool opaque, is_page;
} run;

/* A page is small, and a cursor wants it in one call. */
static run next_run(const tracepack_Frame *fields, const tpk_column_spec *specs, size_t first,
                    bool best)
{
    run found = {.is_page = fields->kind == tracepack_Frame_Kind_PAGE};
    bool closed = false;
    for (size_t i = first; i < fields->column_sizes_count; i++, found.column_count++) {
        const size_t size = fields->column_sizes[i];
        if (size == 0) {
            continue;
        }
        const bool large = size >= OWN_RUN_SIZE;
        const bool unlike = !best && specs[i].opaque != found.opaque;
        if (found.size > 0 && !found.is_page && (closed || large || unlike)) {
            break;
        }
        closed = large;
        found.size += size;
        found.opaque |= specs[i].opaque;
    }
    return found;
}

/* Effort goes where it is cheap: a small trace is mostly its tables, a large one is not. */
static int zstd_level(const tpk_packer *packer, const run *part)
{
    if (packer->best) {
        return part->is_page ? BEST_PAGE_LEVEL : BEST_LEVEL;
    }
    if (part->is_page) {
        return 3;
    }
    if (part->size > MEDIUM_RUN_SIZE) {
        return 1;
    }
    return part->size > SMALL_RUN_SIZE ? 7 : 11;
}

static size_t with_zstd(tpk_packer *packer, const run *part, const uint8_t *raw, uint8_t *out)
{
    if (packer->zstd == NULL) {
        packer->zstd = ZSTD_createCCtx();
    }
    if (packer->zstd == NULL) {
        return 0;
    }
    const size_t room = ZSTD_compressBound(part->size);
    const int level = zstd_level(packer, part);
    size_t size = ZSTD_compressCCtx(packer->zstd, out, room, raw, part->size, level);
    /* The first level loses track of long repeats, and on those the third is as quick. */
    if (level == 1 && size < part->size / 16) {
        size = ZSTD_compressCCtx(packer->zstd, out, room, raw, part->size, 3);
    }
    return ZSTD_isError(size) ? 0 : size;
}

static size_t with_lz4(tpk_packer *packer, const run *part, const uint8_t *raw, uint8_t *out)
{
    const int size = (int)part->size;
    const int room = LZ4_compressBound(size);
    const int quick = LZ4_compress_default((const char *)raw, (char *)out, size, room);
    /* A thorough search is slow on noise, and gains nothing there. */
    if (part->is_page || quick > size - size / 16) {
        return (size_t)quick;
    }
    if (packer->lz4 == NULL) {
        packer->lz4 = LZ4_createStreamHC();
    }
    if (packer->lz4 == NULL) {
        return 0;
    }
    LZ4_resetStreamHC_fast(packer->lz4, part->size > MEDIUM_RUN_SIZE ? 3 : 6);
    return (size_t)LZ4_compress_HC_continue(packer->lz4, (const char *)raw, (char *)out, size,
                                            room);
}

static bool pack_run(tpk_packer *packer, const run *part, const uint8_t *raw,
                     tracepack_Frame *fields)
{
    const size_t zstd_room = ZSTD_compressBound(part->size);
    const size_t lz4_room = (size_t)LZ4_compressBound((int)part->size);
    const size_t room = zstd_room > lz4_room ? zstd_room : lz4_room;
    uint8_t *out = tpk_buffer_reserve(&packer->data, room);
    if (out == NULL) {
        return false;
    }
    const bool zstd = packer->best || part->opaque;
    size_t size = zstd ? with_zstd(packer, part, raw, out) : with_lz4(packer, part, raw, out);
    if (size == 0) {
        return false;
    }
    tracepack_Frame_Method method = zstd ? tracepack_Frame_Method_ZSTD : tracepack_Frame_Method_LZ4;
    if (size >= part->size) {
        method = tracepack_Frame_Method_STORED;
        size = part->size;
        memcpy(out, raw, size);
    }
    packer->data.size += size;
    fields->run_columns[fields->run_columns_count++] = (uint32_t)part->column_count;
    fields->run_methods[fields->run_methods_count++] = method;
    fields->run_sizes[fields->run_sizes_count++] = (uint32_t)size;
    return true;
}

bool tpk_pack_columns(tpk_packer *packer, tpk_frame *frame, const tpk_column_spec *specs,
                      const uint8_t *raw)
{
    tracepack_Frame *fields = &frame->fields;
    while (fields->column_sizes_count > 0 &&
           fields->column_sizes[fields->column_sizes_count - 1] == 0) {
        fields->column_sizes_count--;
    }
    packer->data.size = 0;
    for (size_t first = 0; first < fields->column_sizes_count;) {
        const run part = next_run(fields, specs, first, packer->best);
        if (!pack_run(packer, &part, raw, fields)) {
            return false;
        }
        first += part.column_count;
        raw += part.size;
    }
    frame->data = (tpk_bytes){packer->data.data, packer->data.size};
    return true;
}

void tpk_packer_free(tpk_packer *packer)
{
    ZSTD_freeCCtx(packer->zstd);
    LZ4_freeStreamHC(packer->lz4);
    tpk_buffer_free(&packer->data);
}
