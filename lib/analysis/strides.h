/* Finds the most frequent of a series of strides. Zeroed, it has seen none. */
#ifndef TPK_ANALYSIS_STRIDES_H
#define TPK_ANALYSIS_STRIDES_H

#include "util/map.h"
#include <tracepack/analysis.h>

typedef struct tpk_stride_counter {
    tpk_stride best;
    tpk_map counts; /* empty while all strides are equal */
} tpk_stride_counter;

/* Counts a chance that had no stride. */
static inline void tpk_strides_skip(tpk_stride_counter *counter)
{
    counter->best.total++;
}

/* False if out of memory. */
TPK_MUST_USE bool tpk_strides_add(tpk_stride_counter *counter, int64_t bytes);

/* Whether the two or more active lanes step evenly by lane number, and by how much. */
bool tpk_lane_stride(const tpk_gpu_inst *inst, int64_t *bytes);

#endif
