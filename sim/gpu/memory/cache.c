#include "gpu/memory/cache.h"

enum { UNCACHED_FETCHES = 1024 }; /* more than the queues below can hold */

enum { FIRST_LINES = 64, GROWTH = 4 };

void gpu_cache_policy_init(gpu_cache_policy *policy, const gpu_cache_config *config)
{
    const char write = config->write_policy;
    policy->enabled = config->enabled;
    policy->least_recent = config->replacement == 'L';
    policy->write_allocate = config->enabled && config->write_allocation != 'N';
    policy->write_back = write == 'B' || write == 'L';
    policy->evicting_types = (uint8_t)((write == 'E' || write == 'L') << GPU_GLOBAL_WRITE |
                                       (write == 'E') << GPU_LOCAL_WRITE);
    policy->mshr_entries = config->enabled ? config->mshr_entries : UNCACHED_FETCHES;
    policy->mshr_merges = (uint32_t)min64(config->mshr_merges, UINT8_MAX);
    gpu_set_map_init(&policy->sets, config);
}

bool gpu_cache_grow(gpu_heap *heap, struct cache_tags *tags)
{
    const uint32_t all = tags->set_count * tags->ways;
    const uint32_t wanted = (uint32_t)max64((uint64_t)tags->capacity * GROWTH, FIRST_LINES);
    const uint32_t capacity = wanted > all / 2 ? all : wanted; /* no last step that is small */
    void *memory = gpu_heap_take(heap, 1, cache_tags_size(tags, capacity));
    if (memory != NULL) {
        cache_tags_move(tags, memory, capacity);
    }
    return memory != NULL;
}

uint32_t gpu_cache_ways(const gpu_cache_config *config, uint32_t ways)
{
    return (uint32_t)max64(1, (uint64_t)ways * config->line_bytes >> GPU_LINE_BITS);
}
