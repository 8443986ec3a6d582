/* What a run leaves for the tables and the report: its counters by kernel, stream, pc and time. */
#ifndef SIM_STATS_RESULTS_H
#define SIM_STATS_RESULTS_H

#include "sim.h"
#include "stats/origin.h"
#include "stats/report/work.h"
#include "stats/view.h"
#include "util/map.h"

struct stats_name {
    size_t place;
    const char *full;
    const char *label;      /* short, and unlike any other: "reduce_kernel #2" */
    struct stats_work work; /* of all its launches */
};

struct stats_kernel {
    uint64_t id, stream;
    uint64_t start, end; /* cycles */
    size_t name;         /* its place in the results' names */
    double summary[STATS_MAX_SUMMARY];
};

struct stats_stream {
    uint64_t id;
    double *snapshot; /* of its kernels together */
};

/* One pc in all launches of the kernels of one name. */
struct stats_instruction {
    size_t name;
    uint64_t pc;
    const char *opcode;
    const char *operands; /* "" if unknown */
    uint32_t source_line; /* 0 if unknown */
    uint64_t counters[SIM_PC_COUNTERS];
    uint64_t stalls[SIM_MAX_STALLS];
};

struct stats_pc_counter {
    const char *name, *label, *unit, *description;
};

extern const struct stats_pc_counter stats_pc_counters[SIM_PC_COUNTERS];

struct stats_sample {
    uint64_t cycle;
    double *snapshot;
};

/* With more samples than this, every other one goes and the period doubles. */
enum { STATS_MAX_SAMPLES = 600 };

/* A failed allocation is remembered in the origin. */
struct stats_results {
    struct stats_origin *origin;
    struct stats_summarizer summarizer;
    struct stats_meters meters;
    const double *total; /* the last snapshot */
    uint64_t cycles;

    tpk_buffer names;  /* each once */
    tpk_buffer ranked; /* pointers to them, once finished */
    tpk_buffer kernels;
    tpk_buffer streams;
    tpk_buffer instructions; /* costliest first, once finished */
    tpk_map name_places, stream_places, instruction_places;
    tpk_map label_uses;

    struct stats_sample samples[STATS_MAX_SAMPLES];
    size_t sample_count;
    uint64_t sample_period;
};

void stats_results_init(struct stats_results *results, const struct stats_registry *registry,
                        struct stats_origin *origin);
void stats_results_free(struct stats_results *results);

/* The place of a kernel name, which is added if it is new. */
size_t stats_results_place_name(struct stats_results *results, const char *name);
const struct stats_name *stats_results_name(const struct stats_results *results, size_t place);

/* The name with the most cycles for a `rank` of 0, and so on; NULL past the last that has run. */
static inline const struct stats_name *stats_results_ranked(const struct stats_results *results,
                                                            size_t rank)
{
    return rank < TPK_ITEM_COUNT(void *, results->ranked)
               ? TPK_ITEMS(const struct stats_name *, results->ranked)[rank]
               : NULL;
}

/* What happened up to a sample, since the one before; the last period ends with the run. False past
 * that. */
bool stats_results_period(const struct stats_results *results, size_t index, tpk_id_range *cycles,
                          double summary[STATS_MAX_SUMMARY]);

/* The instructions of one name, in the order of their pcs, as an array of pointers. */
void stats_results_list(const struct stats_results *results, size_t name, tpk_buffer *listing);

/* `own` is the difference between the snapshots after and before the kernel. */
void stats_results_add_kernel(struct stats_results *results, struct stats_kernel *kernel,
                              const double *own);
void stats_results_add_instruction(struct stats_results *results, size_t name,
                                   const struct sim_instruction *instruction);
void stats_results_add_sample(struct stats_results *results, uint64_t cycle,
                              const double *snapshot);

/* `total` must outlive the results. */
void stats_results_finish(struct stats_results *results, uint64_t cycles, const double *total);

enum { STATS_MAX_SWEPT = 16 };

/* One run of a sweep or a suite. They come by trace, then by swept values, then by variant with the
 * baseline first. */
struct stats_point {
    size_t number; /* from 1, in the whole sweep */
    const char *trace, *variant, *configuration;
    const char *values[STATS_MAX_SWEPT];
    const char *error;   /* NULL if it ran */
    const char *notices; /* joined by "; "; or NULL */
    bool is_partial;     /* stopped by a limit, or interrupted */
    double speedup;   /* the baseline's time on this trace and these values, over its own; or NaN */
    double *snapshot; /* laid out by the summarizer's registry; or NULL */
    double summary[STATS_MAX_SUMMARY];
};

struct stats_sweep {
    const struct stats_origin *origin;
    struct stats_summarizer summarizer;
    const char *options[STATS_MAX_SWEPT];
    size_t option_count;
    struct stats_point *points;
    size_t point_count;
    const char *baseline; /* NULL if there are no variants */
    size_t trace_count, variant_count;
};

#endif
