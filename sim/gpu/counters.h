/* What the GPU model counts. Every field is a running total over the whole run. */
#ifndef SIM_GPU_COUNTERS_H
#define SIM_GPU_COUNTERS_H

#include <stdint.h>

#include "sim.h"

/* Each cycle of each resident warp goes to exactly one of these. */
enum gpu_warp_state {
    GPU_WARP_ISSUED,
    GPU_WARP_NOT_SELECTED,
    GPU_WARP_UNIT_BUSY,
    GPU_WARP_DEPENDENCY,
    GPU_WARP_MEMORY_DATA,
    GPU_WARP_MEMORY_UNIT,
    GPU_WARP_BARRIER,
    GPU_WARP_DRAINING,
    GPU_WARP_STATES,
};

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

struct gpu_counters {
    uint64_t cycles;
    uint64_t ticks; /* picoseconds */
    uint64_t kernels;
    uint64_t blocks;
    uint64_t warp_instructions;
    uint64_t thread_instructions;

    uint64_t warp_cycles[GPU_WARP_STATES];
    uint64_t warp_slot_cycles; /* warp slots per SM, for each cycle of an SM that holds a block */
    uint64_t shared_bank_conflicts;

    struct gpu_cache_counters l1; /* summed over the SMs */
    uint64_t l1_bank_conflicts;
    uint64_t l1_writes_through;
    uint64_t l1_skipped;
    uint64_t tma_sectors; /* among those that skip L1 */

    struct gpu_cache_counters l2; /* summed over the slices */

    uint64_t dram_reads; /* in sectors */
    uint64_t dram_writes;
    uint64_t dram_transfers;
    uint64_t dram_row_hits;
    struct stats_distribution load_latency;

    struct gpu_unit_counters *sms; /* one for each L1 */
    struct gpu_unit_counters *slices;
};

struct gpu_dimensions {
    unsigned sms;
    unsigned slices;
    double core_hertz;
    double dram_peak_bytes_per_second;
};

/* Also calls sim_register_totals. `counters->sms` and `->slices` are already allocated. */
void gpu_counters_register(struct sim_run *run, struct gpu_counters *counters,
                           const struct gpu_dimensions *dimensions);

#endif
