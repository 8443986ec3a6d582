/* The interface between a timing model (GPU or CPU) and the code that runs it and reports on it.
 * A run keeps no global state, so several can go on at once, each on its own reader. */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracepack/reader.h>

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

enum sim_level { SIM_LEVEL_L1, SIM_LEVEL_L1I, SIM_LEVEL_L2, SIM_LEVEL_DRAM };

#define SIM_NO_WARP UINT32_MAX

/* One lookup, for --log-accesses. */
struct sim_access {
    uint64_t cycle; /* on the core clock, from the start of the run */
    uint64_t pc;
    uint64_t address;
    enum sim_level level;
    uint32_t unit; /* the SM, slice or channel that is looked up */
    uint32_t sm;   /* that asked */
    uint32_t warp; /* its slot on that SM, or SIM_NO_WARP */
    bool write;
    const char *outcome; /* a static word: hit, pending_hit, miss, sector_miss, row_hit ... */
};

struct sim_session;

struct sim_run {
    /* Given to the model. */
    const struct sim_setting *settings;
    size_t setting_count;
    const char *trace_name; /* for messages; or NULL */
    tpk_reader *reader; /* seekable if it holds a GPU trace; NULL if only the options are wanted */
    const tpk_stream *stream;             /* of a CPU trace; the reader is just past this record */
    uint32_t sm_version;                  /* of a GPU trace's first kernel; 0 if unknown */
    const tpk_read_options *read_options; /* a pattern for opening further traces; or NULL */
    struct stats_registry *stats;
    bool wants_pcs;           /* whether to call sim_count_pc */
    bool wants_accesses;      /* whether to call sim_log_access */
    uint64_t next_checkpoint; /* the cycle from which sim_checkpoint is due */

    /* Set by the model. */
    void *model;
    const char *machine; /* names the configuration: "v100", "rtx3070 with gpgpusim.config" */
    /* The cycles that it advances at a time; 0 if it can settle at any cycle. Otherwise `settle`
     * gets only the cycle of the checkpoint, and dumps between two of those are interpolated. */
    uint64_t window;
    double progress; /* the share of the trace done, from 0 to 1, if it can tell */

    struct sim_session *session;
};

/* `remark`, which may be NULL, says where the value came from or that the model leaves it out. */
typedef void sim_option_visitor(void *context, const char *name, const char *value,
                                const char *remark);

/* An option that a model takes as --name VALUE. */
struct sim_long_option {
    const char *name;
    const char *argument; /* NULL for a flag, whose setting is "1" */
    const char *help;     /* NULL leaves it out of --help */
};

struct sim_model {
    const struct sim_long_option *long_options; /* ends with a NULL name; or NULL */
    /* Applies the settings, sets run->model and run->machine, calls sim_register_totals and
     * registers its statistics. It does not step the reader. */
    tpk_status (*create)(struct sim_run *run, tpk_error *error);
    /* Simulates to the end, or until told to stop, which is not a failure. It returns with its
     * counters up to date, and after sim_end_kernel for every kernel that it began. */
    tpk_status (*simulate)(struct sim_run *run, tpk_error *error);
    /* Brings the counters, its cycles among them, up to `cycle` for a dump from within
     * sim_checkpoint. It must not change the rest of the simulation. */
    void (*settle)(struct sim_run *run, uint64_t cycle);
    /* Calls `visit` with each option in force, named without its dashes. */
    void (*visit_options)(const struct sim_run *run, sim_option_visitor *visit, void *context);
    /* Also called after a failed create, if that left run->model set. */
    void (*destroy)(struct sim_run *run);
};

extern const struct sim_model sim_gpu_model;
extern const struct sim_model sim_cpu_model;

/* What a model calls. A false result means stop: Ctrl-C, or an output has failed. */

/* Registers gem5's global statistics (simTicks, finalTick, simSeconds, simInsts ...). */
void sim_register_totals(struct sim_run *run, const struct sim_totals *totals);

/* tpk_reader_next() for a GPU trace. The reader has gone ahead to the first kernel, to learn its SM
 * version; this yields the copies up to there and that kernel, and then steps the reader. */
tpk_status sim_next_record(struct sim_run *run, tpk_record *record, tpk_error *error);

/* Serves interval dumps, progress and cancelling. Call it before handling the events of `cycle`
 * whenever cycle >= run->next_checkpoint. */
bool sim_checkpoint(struct sim_run *run, uint64_t cycle);

/* The name is copied. */
void sim_begin_kernel(struct sim_run *run, uint64_t id, const char *name, uint64_t stream);
/* Adds to one instruction of the current kernel. Call it once for each, as the kernel ends. */
void sim_count_pc(struct sim_run *run, uint64_t pc, const char *opcode,
                  const uint64_t counters[SIM_PC_COUNTERS]);
/* Dumps the counters, which must be up to date. */
bool sim_end_kernel(struct sim_run *run);

/* Says that a limit such as -gpgpu_max_cycle ends the run. Call it before sim_end_kernel. */
void sim_reach_limit(struct sim_run *run, const char *option);

void sim_log_access(struct sim_run *run, const struct sim_access *access);

/* One line for the user, without a newline. Text from the trace is made safe for each output. */
void sim_notice(struct sim_run *run, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
