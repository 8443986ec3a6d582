/* gem5's classic cache: write-back and write-allocate, with lines allocated as they arrive, and
 * kept coherent by MOESI snooping. */
#ifndef SIM_CPU_CACHE_H
#define SIM_CPU_CACHE_H

#include "cpu/config.h"
#include "cpu/mshr.h"
#include "memory/tags.h"

enum cpu_cache_counter {
    CPU_HITS,
    CPU_MISSES,
    CPU_MISS_LATENCY,
    CPU_MSHR_HITS,
    CPU_MSHR_MISSES,
    CPU_MSHR_MISS_LATENCY,
    CPU_MSHR_UNCACHEABLE,
    CPU_MSHR_UNCACHEABLE_LATENCY,
    CPU_CACHE_COUNTERS
};

enum cpu_block_cause { CPU_NO_MSHRS, CPU_NO_WRITE_BUFFERS, CPU_NO_TARGETS, CPU_BLOCK_CAUSES };

struct cpu_cache_counters {
    uint64_t *by_command; /* see cpu_cache_row() */
    uint64_t blocked_causes[CPU_BLOCK_CAUSES], blocked_cycles[CPU_BLOCK_CAUSES];
    uint64_t writebacks, replacements;
    uint64_t lookups, matches, fills, first_fill_tick; /* of the tags */
    struct cpu_gauge *lines;                           /* by the requestor that brought them */
};

/* gem5's statistics of a prefetcher, in the order of a prefetch's life. */
struct cpu_prefetch_counters {
    uint64_t beyond_page, useful_beyond_page, identified, already_queued, already_cached;
    uint64_t removed_by_demand, removed_when_full, issued;
    uint64_t found_in_cache, found_in_mshr, found_in_write_buffer;
    uint64_t overtaken; /* by a demand, on their way */
    uint64_t useful, useful_but_missed, unused;
    uint64_t demand_misses;
};

struct cpu_prefetcher {
    struct policy_instance *policy; /* NULL if the cache has none */
    uint16_t requestor;
    struct cpu_list queue; /* the oldest first */
    uint32_t queued;
    struct cpu_prefetch_counters counters;
};

struct cpu_cache {
    struct cpu_engine *engine;
    const struct cpu_part *part;
    struct cpu_cache_config config;
    struct cpu_clock clock;
    enum sim_level level;
    uint64_t data_cycles; /* that a read takes beyond those for the tags */
    uint64_t line_bytes;
    unsigned line_bits;
    bool has_rivals; /* other cores have data caches of their own */
    struct cache_tags tags;
    struct cache_line loose_line; /* holds a line that gets no way, while its targets are served */
    struct cpu_packet *eviction;  /* of the line that the access in hand has replaced */
    struct policy_group replacement, prefetch_policy;
    struct cpu_prefetcher prefetcher;

    struct cpu_port above, below;
    struct cpu_queue responses, snoop_responses;
    struct cpu_event send_event, retry_event;
    bool was_refused;
    uint64_t arrivals; /* gives each its `order` */

    struct cpu_mshr **busy_mshrs;
    uint64_t *busy_lines; /* their addresses, side by side for searching */
    uint32_t busy_count;
    struct cpu_mshr *free_mshrs;
    struct cpu_mshr *unsent;      /* by the time at which they are ready */
    struct cpu_mshr *full_mshr;   /* the one that caused CPU_NO_TARGETS */
    struct cpu_list write_buffer; /* likewise by time */
    uint32_t write_count;

    unsigned blocked;       /* a bit for each cause */
    uint64_t blocked_since; /* a cycle */
    bool owes_retry;
    struct cpu_cache_counters counters;
};

/* The caller connects the ports. The cache must not move. `requestor` is for its prefetcher. */
tpk_status cpu_cache_init(struct cpu_cache *cache, struct cpu_engine *engine,
                          const struct cpu_part *part, uint64_t line_bytes, uint16_t requestor,
                          tpk_error *error);

/* A zeroed cache is allowed. */
void cpu_cache_free(struct cpu_cache *cache);

static inline bool cpu_cache_prefetches(const struct cpu_cache_config *config)
{
    return config->prefetcher.policy->prefetcher.observe != NULL;
}

/* One counter's value for each requestor. */
static inline uint64_t *cpu_cache_row(const struct cpu_cache *cache, enum cpu_command command,
                                      enum cpu_cache_counter counter)
{
    const size_t row = (size_t)command * CPU_CACHE_COUNTERS + counter;
    return cache->counters.by_command + row * cache->engine->requestors;
}

#endif
