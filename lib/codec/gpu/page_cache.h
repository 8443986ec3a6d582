/* The batch storage of a reader that goes through warps in order. Most warps share their page with
 * a recent one, so its ops and masks are kept, and only their details are decoded again. */
#ifndef TPK_CODEC_GPU_PAGE_CACHE_H
#define TPK_CODEC_GPU_PAGE_CACHE_H

#include "codec/gpu/outline.h"
#include "codec/gpu/page_reader.h"

enum {
    PASSING_INSTS = 512, /* the batch of a page that is not kept */
    KEPT_INSTS = 8192,
    KEPT_PAGES = 64,
    BATCH_OFFSETS = 64 * TPK_WARP_SIZE
};

typedef struct tpk_kept_page {
    uint32_t page; /* its number in the chunk, plus one */
    uint32_t start;
} tpk_kept_page;

/* Zeroed, it is empty. */
typedef struct tpk_page_cache {
    tpk_kept_page pages[KEPT_PAGES];
    uint32_t used;
    uint64_t offsets[BATCH_OFFSETS];
    tpk_detail details[PASSING_INSTS + KEPT_INSTS + BATCH_SLACK];
    tpk_gpu_inst insts[PASSING_INSTS + KEPT_INSTS + BATCH_SLACK];
} tpk_page_cache;

static inline void tpk_page_cache_clear(tpk_page_cache *cache)
{
    memset(cache->pages, 0, sizeof cache->pages);
    cache->used = 0;
}

/* Gives the reader a batch for a warp that it has just begun, and which it will read to its end. */
static inline void tpk_page_cache_serve(tpk_page_cache *cache, const tpk_warp_entry *entry,
                                        tpk_page_reader *reader)
{
    const uint32_t count = reader->page_left;
    tpk_kept_page *kept = &cache->pages[entry->page % KEPT_PAGES];
    const bool keeps =
        entry->page_is_shared && !entry->has_tail && count > 0 && count <= KEPT_INSTS - BATCH_SLACK;
    if (keeps && kept->page == entry->page + 1) {
        tpk_page_reader_reuse_batch(reader);
    } else if (keeps) {
        if (cache->used + count > KEPT_INSTS - BATCH_SLACK) {
            tpk_page_cache_clear(cache);
        }
        *kept =
            (tpk_kept_page){(uint32_t)entry->page + 1, PASSING_INSTS + BATCH_SLACK + cache->used};
        cache->used += count + BATCH_SLACK;
    }
    const uint32_t start = keeps ? kept->start : 0;
    reader->batch = (tpk_batch){&cache->insts[start], &cache->details[start], cache->offsets,
                                keeps ? count : PASSING_INSTS, BATCH_OFFSETS};
}

#endif
