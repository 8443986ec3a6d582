/* What few traces record of an execution: core ids, register values, TMA and trailing text. */
#ifndef TPK_CODEC_GPU_EXTRAS_H
#define TPK_CODEC_GPU_EXTRAS_H

#include "codec/gpu/layout.h"
#include "util/arena.h"

enum { REMEMBERED_VALUES = 16 };

/* Zeroed at each warp. */
typedef struct tpk_extra_history {
    uint32_t sm_id, warp_slot;
    uint64_t transfer_address;
    uint64_t values[REMEMBERED_VALUES]; /* by register number */
} tpk_extra_history;

/* Appends to a page's columns. */
TPK_MUST_USE tpk_status tpk_put_extra(tpk_extra_history *last, const tpk_gpu_inst *inst,
                                      tpk_buffer *page, tpk_error *error);

/* Reads from a page's columns into `arena`, and adds the bytes taken to *size. NULL if out of
 * memory. */
const tpk_gpu_extra *tpk_get_extra(tpk_extra_history *last, const tpk_gpu_op *op, tpk_span *page,
                                   tpk_arena *arena, size_t *size);

#endif
