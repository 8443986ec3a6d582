/* A GPU trace as per-thread accesses: one for each active lane of each global access. */
#ifndef TPK_THREADS_LANES_H
#define TPK_THREADS_LANES_H

#include "threads/op_classes.h"
#include <tracepack/record.h>

/* Zeroed, it is ready. */
typedef struct tpk_lanes {
    tpk_op_classes classes;
    tpk_kernel kernel; /* its numbers only */
    uint64_t block_id, warp_id;
    uint64_t bulk_copy_count; /* TMA instructions, which have no lanes */
} tpk_lanes;

/* Takes note of a kernel, block or warp record, and ignores any other. */
void tpk_lanes_enter(tpk_lanes *lanes, const tpk_record *record);

TPK_MUST_USE tpk_status tpk_lanes_expand(tpk_lanes *lanes, const tpk_gpu_inst *inst,
                                         tpk_thread_access accesses[TPK_WARP_SIZE], size_t *count,
                                         tpk_error *error);

void tpk_lanes_free(tpk_lanes *lanes);

#endif
