/* Caches without timing. Each core or thread has its own, under one shared last level. */
#ifndef SIM_FUNCTIONAL_SYSTEM_H
#define SIM_FUNCTIONAL_SYSTEM_H

#include "functional/cache.h"
#include "functional/feed.h"

/* Indexed by sim_level. */
enum { FUNCTIONAL_LEVELS = SIM_LEVEL_DRAM };

struct functional_config {
    struct functional_cache_config caches[FUNCTIONAL_LEVELS];
    uint32_t line_bytes;
    uint32_t thread_cores;
    bool shares_addresses;
    bool finds_optimum;
};

extern const struct sim_option_table functional_options;

/* "l1d" and so on, as in the options and the statistics. */
extern const char *const functional_level_names[FUNCTIONAL_LEVELS];

tpk_status functional_configure(struct sim_run *run, struct functional_config *config,
                                tpk_error *error);

struct functional_level {
    struct functional_cache *caches; /* one for each core, or one for all; NULL if left out */
    size_t count;
    struct policy_group replacement, prefetcher;
    struct functional_counters total;
};

struct functional_core {
    struct functional_cache *fetch_side, *data_side; /* NULL until it is first used */
    uint64_t misses[FUNCTIONAL_LEVELS];              /* on demand, in its own caches */
};

struct functional_system {
    struct functional_config config;
    struct functional_origin origin;
    struct functional_level levels[FUNCTIONAL_LEVELS];
    struct functional_cache memory;
    struct functional_newest no_line; /* the memory's */
    struct functional_core *cores;
    size_t core_count;
    struct functional_feed *feeds; /* one for each trace */
    size_t feed_count;
    tpk_map cores_by_thread; /* the order of a thread's first access, from 1 */
    uint64_t steps;          /* records played */
    uint64_t instructions;
    uint64_t no_time; /* stays 0 */
    uint64_t thread;  /* of the last access */
    bool has_threads, is_in_kernel;
    struct pc_table pcs;
};

/* Makes a core the origin of the accesses that follow. */
tpk_status functional_enter_core(struct functional_system *system, size_t number, tpk_error *error);

tpk_status functional_simulate(struct sim_run *run, tpk_error *error);

void functional_register_statistics(struct functional_system *system, struct stats_registry *stats);

/* Sums the caches' counters by level. */
void functional_sum(struct functional_system *system);

#endif
