/* Many objects of one size, side by side. Thousands that are visited in turn would each miss the
 * TLB, so large numbers go on huge pages. Zeroed, a slab is empty. */
#ifndef TPK_UTIL_SLAB_H
#define TPK_UTIL_SLAB_H

#include "util/bits.h"
#include <tracepack/base.h>

typedef struct tpk_slab {
    void *blocks, *returned; /* lists, linked through their first bytes */
    uint8_t *next;
    size_t left, total;
} tpk_slab;

/* Unset memory that starts a cache line; or NULL. `size` is always the same, and at most 32 KiB. */
void *tpk_slab_take(tpk_slab *slab, size_t size);

void tpk_slab_return(tpk_slab *slab, void *object);

/* Frees every object. */
void tpk_slab_free(tpk_slab *slab);

static inline void tpk_prefetch(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += TPK_CACHE_LINE) {
        __builtin_prefetch((const char *)start + at);
    }
}

#endif
