/* What the SMs count. Every field is a running total over the whole run. */
#ifndef SIM_GPU_COUNTERS_H
#define SIM_GPU_COUNTERS_H

#include <stdint.h>

#include <tracepack/operations.h>

#include "gpu/config/config.h"
#include "gpu/memory_counters.h"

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
    GPU_WARP_COLD_START,
    GPU_WARP_STATES,
};

/* What can limit the blocks on an SM. */
enum gpu_resource { GPU_THREADS, GPU_REGISTERS, GPU_SHARED_MEMORY, GPU_BLOCKS, GPU_RESOURCES };

struct gpu_core_counters {
    uint64_t cycles;
    uint64_t ticks; /* picoseconds */
    uint64_t launch_cycles;
    uint64_t kernels;
    uint64_t blocks;
    uint64_t warp_instructions;
    uint64_t thread_instructions;

    uint64_t warp_cycles[GPU_WARP_STATES];
    uint64_t warp_slot_cycles; /* warp slots per SM, for each cycle of an SM that holds a block */
    struct stats_distribution load_latency;
    uint64_t pipe_cycles[GPU_PIPES];
    uint64_t operations[TPK_PRECISION_COUNT];
};

/* What is shown beside the counters, and is no total. */
struct gpu_levels {
    uint64_t pipe_units[GPU_PIPES];
    uint64_t peak_operations[TPK_PRECISION_COUNT];
    uint64_t block_limits[GPU_RESOURCES]; /* these two are of the latest kernel */
    uint64_t block_warps;
};

/* Also calls sim_register_totals. */
void gpu_core_counters_register(struct sim_run *run, const gpu_config *config,
                                struct gpu_core_counters *counters, struct gpu_levels *levels);

#endif
