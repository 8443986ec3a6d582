/* The interface between a timing model (GPU or CPU) and the code that runs it and reports on it.
 * A run keeps no global state, so several can go on at once, each on its own reader. */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracepack/reader.h>

#include "settings.h"
#include "stats/registry.h"

/* One option as the user gave it, without its dashes: {"config", FILE}, {"gpu", PRESET},
 * {"gpgpu_l1_latency", "20"}. They come in command-line order, a sweep's last. */
struct sim_setting {
    const char *name;
    const char *value;
};

/* The running totals that every model keeps. */
struct sim_totals {
    const uint64_t *cycles; /* core cycles */
    const uint64_t *ticks;
    const uint64_t *instructions;
    const uint64_t *operations;
    double ticks_per_second;
    double hertz; /* of the core clock; 0 for a model without time */
};

enum sim_pc_counter {
    SIM_PC_EXECUTIONS,  /* by warps */
    SIM_PC_WARP_CYCLES, /* that warps spent issuing it or waiting because of it */
    SIM_PC_L1_ACCESSES,
    SIM_PC_L1_MISSES,
    SIM_PC_L2_ACCESSES,
    SIM_PC_L2_MISSES,
    SIM_PC_BANK_CONFLICTS, /* extra shared-memory cycles */
    SIM_PC_COUNTERS,
};

enum { SIM_MAX_STALLS = 16 };

/* What one instruction did in one kernel, or in a CPU's whole run. The text is copied. */
struct sim_instruction {
    uint64_t pc;
    const char *opcode;
    const char *operands; /* "R2, R4, R5"; or NULL */
    uint32_t source_line; /* 0 if unknown */
    uint64_t counters[SIM_PC_COUNTERS];
    uint64_t stalls[SIM_MAX_STALLS]; /* its warp cycles, split as gpu.warpCycles is */
};

enum sim_level { SIM_LEVEL_L1, SIM_LEVEL_L1I, SIM_LEVEL_L2, SIM_LEVEL_L3, SIM_LEVEL_DRAM };

/* Why a request was made. Only a demand or a write-back is a write. */
enum sim_cause {
    SIM_CAUSE_DEMAND,
    SIM_CAUSE_FETCH, /* of instructions */
    SIM_CAUSE_PREFETCH,
    SIM_CAUSE_WRITEBACK,
    SIM_CAUSE_CLEAN_EVICTION, /* a notice without data, which --emit leaves out */
};

#define SIM_NO_WARP UINT32_MAX

/* One request as a level takes it, logged once however often it is tried. The rows of a level add
 * up to its counters, and what one level takes is what --emit writes for the level above. */
struct sim_access {
    uint64_t cycle; /* on the core clock, from the start of the run */
    uint64_t tick;  /* 0: it follows from the cycle and the totals' hertz */
    uint64_t pc;
    uint64_t address;
    uint32_t size; /* bytes */
    enum sim_cause cause;
    uint64_t launch; /* as sim_begin_kernel gave it; 0 for the current kernel */
    enum sim_level level;
    uint32_t unit; /* the SM, slice or channel that is looked up */
    uint32_t sm;   /* or the core, that asked */
    uint32_t warp; /* its slot on that SM, or SIM_NO_WARP */
    bool write;
    const char *outcome; /* a static word: hit, pending_hit, miss, sector_miss, row_hit ... */
};

/* One block's time on an SM, for --timeline. */
struct sim_block {
    uint64_t start, end; /* cycles */
    uint64_t launch;     /* as sim_begin_kernel gave it; 0 for the current kernel */
    tpk_dim3 id;
    uint32_t sm;
};

/* The trace of one core. */
struct sim_core {
    const char *name;
    tpk_reader *reader;
    const tpk_stream *stream; /* the reader is just past this record */
};

struct sim_session;
struct policy_registry;

struct sim_run {
    /* Given to the model. */
    const struct sim_setting *settings;
    size_t setting_count;
    const char *trace_name; /* for messages; or NULL */
    tpk_reader *reader; /* seekable if it holds a GPU trace; NULL if only the options are wanted */
    const tpk_stream *stream;             /* of a CPU trace; the reader is just past this record */
    uint32_t sm_version;                  /* of a GPU trace's first kernel; 0 if unknown */
    const tpk_kernel *first_kernel;       /* only during `create`; or NULL */
    const tpk_read_options *read_options; /* a pattern for opening further traces; or NULL */
    const tpk_selection *selection;       /* that the traces are read through */
    bool has_one_kernel;          /* formed of a per-thread trace; its reader has no clones */
    const struct sim_core *cores; /* of a CPU: the trace above, then the others of --cores */
    size_t core_count;
    struct sim_settings options;            /* of the model's table */
    const struct policy_registry *policies; /* those built in, and the plug-ins' */
    unsigned threads;                       /* that it may use, at least 1 */
    uint64_t warmup; /* --warmup: instructions (or accesses) that --functional does not count */
    bool ignores_unknown_options;
    struct stats_registry *stats;
    bool wants_blocks;        /* whether to call sim_log_block */
    bool wants_pcs;           /* whether to call sim_count_pc */
    bool wants_executions;    /* whether an output shows how often each pc ran */
    bool wants_accesses;      /* whether to call sim_log_access */
    uint64_t next_checkpoint; /* the cycle from which sim_checkpoint is due */

    /* Set by the model. */
    void *model;
    const char *machine; /* names the configuration: "v100", "rtx3070 with gpgpusim.config" */
    /* The cycles that it advances at a time; 0 if it can settle at any cycle. Otherwise `settle`
     * gets only the cycle of the checkpoint, and dumps between two of those are interpolated. */
    uint64_t window;
    unsigned absent_levels; /* 1 << level, for each cache that this system lacks */
    double progress;        /* the share of the trace done, from 0 to 1, if it can tell */

    struct sim_session *session;
};

struct sim_model {
    const struct sim_option_table *options;
    /* Applies the settings, sets run->model and run->machine, calls sim_register_totals and
     * registers its statistics. It does not step the reader. */
    tpk_status (*create)(struct sim_run *run, tpk_error *error);
    /* Simulates to the end, or until told to stop, which is not a failure. It returns with its
     * counters up to date, and after sim_end_kernel for every kernel that it began. */
    tpk_status (*simulate)(struct sim_run *run, tpk_error *error);
    /* Brings the counters, its cycles among them, up to `cycle` for a dump from within
     * sim_checkpoint. It must not change the rest of the simulation. */
    void (*settle)(struct sim_run *run, uint64_t cycle);
    /* Also called after a failed create, if that left run->model set. */
    void (*destroy)(struct sim_run *run);
};

extern const struct sim_model sim_gpu_model;
extern const struct sim_model sim_cpu_model;
extern const struct sim_model sim_functional_model;

/* Whether the timed CPU model can replay it. */
bool sim_stream_has_time(const tpk_stream *stream);

/* What a model calls. A false result means stop: Ctrl-C, or an output has failed. */

/* Registers gem5's global statistics (simTicks, finalTick, simSeconds, simInsts ...). */
void sim_register_totals(struct sim_run *run, const struct sim_totals *totals);

/* tpk_reader_next() for a GPU trace. The reader has gone ahead to the first kernel, to learn its SM
 * version; this yields the copies up to there and that kernel, and then steps the reader. */
tpk_status sim_next_record(struct sim_run *run, tpk_record *record, tpk_error *error);

/* Serves interval dumps, progress and cancelling. Call it before handling the events of `cycle`
 * whenever cycle >= run->next_checkpoint. */
bool sim_checkpoint(struct sim_run *run, uint64_t cycle);

enum sim_treatment {
    SIM_KERNEL_TIME, /* simulate it */
    SIM_KERNEL_WARM, /* pass its accesses through the caches, with no time and no counting */
    SIM_KERNEL_SKIP,
};

/* What --measure and --sample want of a kernel. Call it once for each kernel record, in order.
 * Only a kernel that is timed begins and ends. */
enum sim_treatment sim_treat_kernel(struct sim_run *run, const tpk_kernel *kernel);

/* Makes a kernel the current one, and gives the number of its launch, from 1. The name is copied.
 * Others may still be running. */
uint64_t sim_begin_kernel(struct sim_run *run, uint64_t id, const char *name, uint64_t stream);
/* For kernels that overlap: makes a running one current as it is about to end. `own` is a snapshot
 * of its own counters (stats_snapshot() while they stand in place of the totals), and lasts until
 * sim_end_kernel. Without this call, a kernel has all that happened since the one before ended. */
void sim_choose_kernel(struct sim_run *run, uint64_t launch, uint64_t start_cycle,
                       const double *own);
/* Adds to one instruction of the current kernel, as that ends; or of a CPU, as the run ends. */
void sim_count_instruction(struct sim_run *run, const struct sim_instruction *instruction);
/* Dumps the counters, which must be up to date. */
bool sim_end_kernel(struct sim_run *run);

/* Says that a limit such as -gpgpu_max_cycle ends the run. Call it before sim_end_kernel. */
void sim_reach_limit(struct sim_run *run, const char *option);

void sim_log_access(struct sim_run *run, const struct sim_access *access);
void sim_log_block(struct sim_run *run, const struct sim_block *block);

/* Makes a point of a sweep fail if it is labelled with the setting `name`. */
void sim_refuse_if_swept(struct sim_run *run, const char *name, const char *reason);

/* A notice that the setting `name` is not what runs. A sweep over it refuses the point. */
void sim_disregard(struct sim_run *run, const char *name, const char *format, ...) TPK_PRINTF(3, 4);

/* One line for the user, without a newline. Text from the trace is made safe for each output. */
void sim_notice(struct sim_run *run, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
