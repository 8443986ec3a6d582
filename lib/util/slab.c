#include "util/slab.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { SMALL_BLOCK = 64 << 10 };

static void push(void **list, void *item)
{
    *(void **)item = *list;
    *list = item;
}

static void *pop(void **list)
{
    void *item = *list;
    *list = *(void **)item;
    return item;
}

/* Clearing a huge page costs about as much as the faults of an eighth of it. */
static bool grow(tpk_slab *slab)
{
    const bool huge = slab->total >= TPK_HUGE_PAGE / 8;
    const size_t size = huge ? TPK_HUGE_PAGE : SMALL_BLOCK;
    uint8_t *block = aligned_alloc(huge ? TPK_HUGE_PAGE : TPK_CACHE_LINE, size);
    if (block == NULL) {
        return false;
    }
    if (huge) {
        (void)madvise(block, size, MADV_HUGEPAGE);
    }
    push(&slab->blocks, block);
    slab->next = block + TPK_CACHE_LINE;
    slab->left = size - TPK_CACHE_LINE;
    slab->total += size;
    return true;
}

void *tpk_slab_take(tpk_slab *slab, size_t size)
{
    if (slab->returned != NULL) {
        return pop(&slab->returned);
    }
    /* An odd number of lines spreads the objects' first lines over all cache sets. */
    size = ((size + TPK_CACHE_LINE - 1) / TPK_CACHE_LINE | 1) * TPK_CACHE_LINE;
    if (slab->left < size && !grow(slab)) {
        return NULL;
    }
    void *object = slab->next;
    slab->next += size;
    slab->left -= size;
    return object;
}

void tpk_slab_return(tpk_slab *slab, void *object)
{
    push(&slab->returned, object);
}

void tpk_slab_free(tpk_slab *slab)
{
    while (slab->blocks != NULL) {
        free(pop(&slab->blocks));
    }
    *slab = (tpk_slab){0};
}
