#include "gpu/heap.h"

#include <string.h>
#include <sys/mman.h>

#include "memory/bits.h"
#include "util/bits.h"

enum { REGION_SIZE = 32 << 20, FIRST_CAPACITY = 16 };

struct gpu_heap_region {
    struct gpu_heap_region *older;
    void *start;
    size_t size;
};

static bool add_region(gpu_heap *heap, gpu_heap_space *space, size_t bytes)
{
    const size_t size = max64(REGION_SIZE, bytes + TPK_HUGE_PAGE + TPK_CACHE_LINE);
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return false;
    }
    (void)madvise(start, size, space == &heap->dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    char *aligned = start + -(uintptr_t)start % TPK_HUGE_PAGE;
    struct gpu_heap_region *region = (void *)aligned;
    *region = (struct gpu_heap_region){heap->regions, start, size};
    heap->regions = region;
    *space = (gpu_heap_space){aligned + TPK_CACHE_LINE, start + size};
    return true;
}

static void *take(gpu_heap *heap, gpu_heap_space *space, size_t size)
{
    const size_t bytes = (size + TPK_CACHE_LINE - 1) / TPK_CACHE_LINE * TPK_CACHE_LINE;
    if ((space->next == NULL || bytes > (size_t)(space->end - space->next)) &&
        !add_region(heap, space, bytes)) {
        heap->failed = true;
        return NULL;
    }
    void *memory = space->next;
    space->next += bytes;
    return memory;
}

void *gpu_heap_take(gpu_heap *heap, size_t count, size_t size)
{
    return take(heap, &heap->dense, count * size);
}

void *gpu_heap_reserve(gpu_heap *heap, size_t count, size_t size)
{
    return take(heap, &heap->sparse, count * size);
}

void gpu_heap_free(gpu_heap *heap)
{
    for (struct gpu_heap_region *region = heap->regions, *older; region != NULL; region = older) {
        older = region->older;
        munmap(region->start, region->size);
    }
    *heap = (gpu_heap){0};
}

gpu_pool gpu_pool_grown(gpu_heap *heap, gpu_pool pool, size_t size)
{
    gpu_pool grown = {.capacity = (uint32_t)max64(2 * (uint64_t)pool.capacity, FIRST_CAPACITY)};
    grown.items = pool.capacity > UINT16_MAX ? NULL : gpu_heap_take(heap, grown.capacity, size);
    if (grown.items == NULL) {
        return pool;
    }
    if (pool.capacity != 0) {
        memcpy(grown.items, pool.items, pool.capacity * size);
    }
    for (uint32_t number = grown.capacity - 1; number >= max64(pool.capacity, 1); number--) {
        gpu_pool_return(&grown, number, size);
    }
    return grown;
}

gpu_ring gpu_ring_make(gpu_heap *heap, size_t size)
{
    return (gpu_ring){.slots = gpu_heap_take(heap, FIRST_CAPACITY, size),
                      .mask = FIRST_CAPACITY - 1};
}

gpu_ring gpu_ring_grown(gpu_heap *heap, gpu_ring ring, size_t size)
{
    const size_t bytes = (ring.mask + (size_t)1) * size;
    char *slots = gpu_heap_take(heap, 2, bytes);
    if (slots == NULL) {
        ring.tail--;
        return ring;
    }
    /* Under the longer mask, an item is at its old place in one half or the other. */
    memcpy(slots, ring.slots, bytes);
    memcpy(slots + bytes, ring.slots, bytes);
    return (gpu_ring){slots, ring.head, ring.tail, 2 * ring.mask + 1};
}
