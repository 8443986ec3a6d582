/* gem5's classic cache: write-back, write-allocate, with lines allocated as they arrive. */
#ifndef SIM_CPU_CACHE_H
#define SIM_CPU_CACHE_H

#include "cpu/config.h"
#include "cpu/engine.h"
#include "memory/tags.h"

enum cpu_cache_counter {
    CPU_HITS,
    CPU_MISSES,
    CPU_ACCESSES,
    CPU_MISS_LATENCY,
    CPU_MSHR_HITS,
    CPU_MSHR_MISSES,
    CPU_MSHR_MISS_LATENCY,
    CPU_CACHE_COUNTERS
};

enum cpu_block_cause { CPU_NO_MSHRS, CPU_NO_TARGETS, CPU_NO_WRITE_BUFFERS, CPU_BLOCK_CAUSES };

struct cpu_cache_counters {
    uint64_t by_command[CPU_INVALIDATE][CPU_CACHE_COUNTERS][CPU_SIDES];
    uint64_t demand[CPU_CACHE_COUNTERS][CPU_SIDES]; /* set by cpu_cache_settle */
    uint64_t uncacheable[CPU_SIDES];
    uint64_t blocked_causes[CPU_BLOCK_CAUSES];
    uint64_t blocked_cycles[CPU_BLOCK_CAUSES];
    uint64_t writebacks, replacements, lines_in_use;
};

struct cpu_cache {
    struct cpu_engine *engine;
    struct cpu_cache_config config;
    struct cpu_clock clock;
    enum sim_level level;
    unsigned line_bits;
    struct cache_tags tags;

    struct cpu_port cpu_side; /* takes requests */
    struct cpu_port mem_side; /* takes responses */
    struct cpu_port sender;   /* takes what leaves `requests` */
    const struct cpu_port *below;
    struct cpu_queue requests, responses;

    /* An MSHR is an index into these. Its targets are the requests that wait for its line. */
    uint64_t *mshr_tags;
    uint32_t *target_counts;
    struct cpu_packet *targets;
    uint32_t busy_mshrs;
    uint32_t full_mshr; /* the one that caused CPU_NO_TARGETS */
    uint32_t busy_write_buffers;

    unsigned blocked;       /* a bit for each cause */
    uint64_t blocked_since; /* a cycle */
    struct cpu_waiters waiters;
    struct cpu_cache_counters counters;
};

/* Returns false if memory runs out. */
bool cpu_cache_init(struct cpu_cache *cache, struct cpu_engine *engine,
                    const struct cpu_config *config, enum cpu_cache_id id,
                    const struct cpu_port *below);

/* A zeroed cache is allowed. */
void cpu_cache_free(struct cpu_cache *cache);

/* Works out the counters that are sums of others. */
void cpu_cache_settle(struct cpu_cache *cache);

#endif
