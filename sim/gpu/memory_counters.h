/* What the GPU's memory side counts. Every field is a running total over the whole run. */
#ifndef SIM_GPU_MEMORY_COUNTERS_H
#define SIM_GPU_MEMORY_COUNTERS_H

#include <stdint.h>

#include "sim.h"

enum gpu_access_type {
    GPU_GLOBAL_READ,
    GPU_GLOBAL_WRITE,
    GPU_LOCAL_READ,
    GPU_LOCAL_WRITE,
    GPU_ACCESS_TYPES,
};

enum gpu_outcome {
    GPU_HIT,
    GPU_PENDING_HIT,
    GPU_MISS,
    GPU_SECTOR_MISS,
    GPU_OUTCOMES,
};

/* Of one cache level. */
struct gpu_cache_counters {
    uint64_t outcomes[GPU_ACCESS_TYPES][GPU_OUTCOMES];
    uint64_t reservation_fails[GPU_ACCESS_TYPES];
};

/* Of one L1 or one L2 slice. */
struct gpu_unit_counters {
    uint64_t accesses;
    uint64_t misses;
    uint64_t pending_hits;
    uint64_t reservation_fails;
};

/* The first two are counted as L2 asks, reads before writes. */
struct gpu_dram_counters {
    uint64_t sectors[2];
    uint64_t bursts[2];
    uint64_t transfers; /* sectors that have crossed the bus */
    uint64_t row_hits;
};

struct gpu_l2_counters {
    uint64_t copy_hits, coalesced, far;
};

/* Of one level, in lines. */
struct gpu_prefetch_counters {
    uint64_t issued, useful, late, unused;
};

/* All but its last two members are numbers, so that two of these can be added word by word. */
struct gpu_counters {
    uint64_t shared_cycles;
    uint64_t shared_bank_conflicts;

    struct gpu_cache_counters l1; /* summed over the SMs */
    struct gpu_prefetch_counters l1_prefetches, l2_prefetches;
    uint64_t l1_cycles; /* of an L1 that is paced */
    uint64_t l1_bank_conflicts;
    uint64_t l1_writes_through;
    uint64_t l1_skipped;
    uint64_t tma_sectors; /* among those that skip L1 */

    struct gpu_cache_counters l2; /* summed over the slices */

    struct gpu_l2_counters l2_own;
    struct gpu_dram_counters dram;

    struct gpu_unit_counters *sms; /* one for each L1 */
    struct gpu_unit_counters *slices;
};

struct gpu_memory;
struct gpu_tally;

/* Also allocates the counters of each L1 and slice. Check the heap afterwards. */
void gpu_memory_register_counters(struct gpu_memory *memory, struct stats_registry *stats);

/* If kernels overlap, makes a further lane's tally count for each. Check the heap afterwards. */
void gpu_memory_give_shares(struct gpu_memory *memory, struct gpu_tally *tally);

/* While kernels overlap, each has a place. This forgets what the last kernel there counted. */
void gpu_memory_clear_counters(struct gpu_memory *memory, unsigned place);

/* As the kernel ends, puts its share in place of the totals; a second call puts those back. What
 * belongs to no instruction goes to the first kernel to end after it. */
void gpu_memory_swap_counters(struct gpu_memory *memory, unsigned place);

/* Brings the totals up to date, after the L1s have handed in theirs. */
void gpu_memory_total_counters(struct gpu_memory *memory);

#endif
