/* Sorted runs of raw lines, and merging them. */
#ifndef TPK_ACCELSIM_RUNS_H
#define TPK_ACCELSIM_RUNS_H

#include "formats/accelsim/feed.h"
#include "util/map.h"
#include <tracepack/gpu.h>

/* A key is a block's number, then a slot: 0 for its cluster lines, or 1 plus a warp's number. */
enum { SLOT_BITS = 11 };

/* Describes the next part of a run's text, or only counts try-waits in the part before it. */
typedef struct run_segment {
    uint64_t key;
    uint32_t size, line_count;
    uint32_t pair_halves;
    uint32_t wait_count, mbarrier;
    uint32_t unused;
} run_segment;

typedef struct sorted_run {
    stash_range segments, text;
    unsigned merges; /* that its lines have been through */
} sorted_run;

typedef struct run_store {
    byte_stash segments, text;
    tpk_buffer runs;    /* sorted_run, oldest first */
    size_t most_merged; /* runs at once */
    const tpk_hooks *hooks;
} run_store;

/* Makes a run of what has been written to the stashes since the last one. */
TPK_MUST_USE tpk_status tpk_runs_close_run(run_store *store, tpk_error *error);

/* The grouped text of all runs. The arguments outlive it. NULL if out of memory. */
text_feed *tpk_runs_merge(const run_store *store, const tpk_kernel *kernel,
                          const tpk_map *arrivals);

void tpk_runs_clear(run_store *store);
void tpk_runs_free(run_store *store);

#endif
