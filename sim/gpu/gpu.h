/* The whole GPU. model.c presents it as a sim_model, commands.c takes the trace's copies and
 * kernels in order, kernel.c begins and ends each kernel, and dispatch.c runs their blocks. */
#ifndef SIM_GPU_GPU_H
#define SIM_GPU_GPU_H

#include "gpu/config/settings.h"
#include "gpu/crew.h"
#include "gpu/sm/sm.h"

/* A reader, and the record that it is at. */
typedef struct gpu_source {
    tpk_reader *reader;
    tpk_record record;
    bool has_ended;
    bool is_lent;     /* to a running kernel */
    uint64_t kernels; /* records of that type that it has yielded */
} gpu_source;

enum gpu_kernel_state { GPU_KERNEL_ABSENT, GPU_KERNEL_QUEUED, GPU_KERNEL_RUNNING };

typedef struct gpu_kernel {
    gpu_launch launch;
    enum gpu_kernel_state state;
    uint64_t ordinal;     /* among the trace's kernels, from 1 */
    uint64_t grid_blocks; /* of which the trace may lack some */
    gpu_source *source;   /* of its next block */
    tpk_dim3 cluster_shape;
    gpu_source *rows[GPU_MAX_CLUSTER]; /* for each row of a cluster */
    uint32_t row;
    gpu_cluster *forming;     /* placed in part; or NULL */
    uint64_t start, ready_at; /* the cycles before and after its launch latency */
    uint64_t block_limits[GPU_RESOURCES];
} gpu_kernel;

/* A lane is a share of the SMs with all that they change, so that lanes can run at once. The memory
 * system has lanes of its own. How many there are never changes a result. */
typedef struct gpu_lane {
    gpu_tally tally;
    gpu_ops ops;
    tpk_error error; /* of its context's status */
    gpu_sm_context context;
} gpu_lane;

typedef struct gpu_device {
    struct sim_run *run;
    gpu_config config;
    gpu_heap heap;
    struct gpu_core_counters counters;
    gpu_pages pages;
    struct gpu_levels levels;
    struct policy_group schedulers;

    gpu_sm *sms;
    uint16_t *busy;   /* the SMs that have a block, or can take one */
    uint16_t *vacant; /* those that have stopped to take one */
    uint32_t busy_count, vacant_count;
    uint32_t next_sm;       /* the first to be offered a block */
    uint64_t next_block_at; /* fine; the earliest start of the next */
    uint64_t completed_blocks;

    /* Kernels that may overlap are read ahead into these places. Otherwise there is one. */
    gpu_kernel *kernels;
    uint32_t places, kernel_count, running_count;
    gpu_kernel *dispatching; /* whose blocks go out; or NULL */
    gpu_kernel *offered;     /* the one that every SM has been offered; or NULL */
    gpu_source trace;
    tpk_buffer clones;   /* of gpu_source *, for kernels that were read ahead */
    double *snapshot;    /* of one such kernel's counters */
    tpk_map spent_ops;   /* the keys of the ops of kernels that have ended since none was running */
    tpk_buffer clusters; /* of gpu_cluster *, until their blocks have ended */
    uint64_t first_stream;
    bool has_several_streams, has_oversized_block, has_split_cluster;

    uint64_t cycle; /* all before it has been simulated */
    bool stopped;   /* by a limit or by the run */

    gpu_crew *crew; /* NULL until a kernel has several lanes */
    gpu_phase memory_phase, sm_phase, refill_phase;
    gpu_lane *lanes[GPU_MAX_LANES];
    uint32_t lane_count, made_lanes; /* the first is for the current kernel */
    gpu_memory memory;
    gpu_lane first_lane;
} gpu_device;

/* commands.c */
tpk_status gpu_run_commands(gpu_device *gpu, tpk_error *error);
/* Notes what a step of the source's reader gave. Its end is no failure. */
tpk_status gpu_source_stepped(gpu_source *source, tpk_status status);
/* Steps a source, past the instructions of the warp or the blocks of the kernel that it is at. */
tpk_status gpu_step_over(gpu_source *source, tpk_error *error);
/* Gives a source at the record of a kernel, until its `is_lent` is cleared. */
tpk_status gpu_lend_clone(gpu_device *gpu, uint64_t ordinal, gpu_source **lent, tpk_error *error);
void gpu_close_clones(gpu_device *gpu);

/* cluster.c. The first is for a kernel whose source is at its first block. */
tpk_status gpu_find_clusters(gpu_device *gpu, gpu_kernel *kernel, tpk_error *error);
void gpu_return_sources(gpu_kernel *kernel);
/* Adds the SM's latest block to kernel->forming, and moves kernel->source to the next. */
tpk_status gpu_join_cluster(gpu_device *gpu, gpu_kernel *kernel, gpu_sm *sm, const tpk_block *from,
                            tpk_error *error);
bool gpu_cluster_is_whole(const gpu_kernel *kernel);
void gpu_start_cluster(gpu_kernel *kernel, uint64_t cycle);
/* After the window that ends at `end`. */
tpk_status gpu_exchange_signals(gpu_device *gpu, uint64_t end, tpk_error *error);
void gpu_free_clusters(gpu_device *gpu);

/* kernel.c. The kernel's source is at its record, and is left at its first block. */
tpk_status gpu_begin_kernel(gpu_device *gpu, gpu_kernel *kernel, uint64_t cycle, tpk_error *error);
void gpu_end_kernel(gpu_device *gpu, gpu_kernel *kernel, bool reports);
/* Brings the counters up to `cycle`. With `final`, the run stops there. */
void gpu_settle(gpu_device *gpu, uint64_t cycle, bool final);

/* lanes.c. False if memory runs out. */
bool gpu_add_lane(gpu_device *gpu);
void gpu_free_lanes(gpu_device *gpu);
/* Shares out the SMs for a kernel that begins while none runs. */
tpk_status gpu_choose_lanes(gpu_device *gpu, const gpu_kernel *kernel, tpk_error *error);
/* Gives the failure of the lowest lane that has one. */
tpk_status gpu_check_lanes(const gpu_device *gpu, tpk_error *error);
/* These bring the totals up to date: only those of instructions, or all. */
void gpu_count_instructions(gpu_device *gpu);
void gpu_gather_lanes(gpu_device *gpu);
/* Moves what the lanes have counted for one of several kernels to `sum`. */
void gpu_gather_share(gpu_device *gpu, unsigned place, struct gpu_core_counters *sum);

/* dispatch.c. Simulates until a kernel has ended, which it gives, or until the run must stop. */
tpk_status gpu_run_kernels(gpu_device *gpu, gpu_kernel **ended, tpk_error *error);
/* An idle real GPU begins each kernel at the same SM. Accel-Sim goes on in turn. */
void gpu_choose_first_sm(gpu_device *gpu);
/* The option that ends the run here, or NULL. Blocks that have started are run to their end. */
const char *gpu_limit_reached(const gpu_device *gpu, bool kernel_ended);

#endif
