#include "gpu/heap.h"

#include <sys/mman.h>

#include "memory/bits.h"

enum { CACHE_LINE = 64, REGION_SIZE = 32 << 20 };

struct gpu_heap_region {
    struct gpu_heap_region *older;
    size_t size;
};

static bool add_region(gpu_heap *heap, size_t size)
{
    struct gpu_heap_region *region =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED) {
        return false;
    }
    *region = (struct gpu_heap_region){heap->regions, size};
    heap->regions = region;
    heap->next = (char *)region + CACHE_LINE;
    heap->end = (char *)region + size;
    return true;
}

void *gpu_heap_take(gpu_heap *heap, size_t count, size_t size)
{
    const size_t bytes = (count * size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    if ((heap->next == NULL || bytes > (size_t)(heap->end - heap->next)) &&
        !add_region(heap, max64(REGION_SIZE, bytes + CACHE_LINE))) {
        heap->failed = true;
        return NULL;
    }
    void *memory = heap->next;
    heap->next += bytes;
    return memory;
}

void gpu_heap_free(gpu_heap *heap)
{
    for (struct gpu_heap_region *region = heap->regions, *older; region != NULL; region = older) {
        older = region->older;
        munmap(region, region->size);
    }
    *heap = (gpu_heap){0};
}
