/* Puts the threads of a table into warps, and turns a warp's accesses into instructions. */
#ifndef TPK_THREADS_WARPS_H
#define TPK_THREADS_WARPS_H

#include "threads/table.h"
#include "util/arena.h"
#include "util/buffer.h"

typedef struct tpk_table_warp {
    uint64_t block_id;
    uint32_t mask;
    uint32_t threads[TPK_WARP_SIZE]; /* by lane, as indexes into the table */
} tpk_table_warp;

/* Appends the warps that the threads' own ids describe, in the order of those ids. One of more than
 * `warp_size` threads is cut up. */
TPK_MUST_USE tpk_status tpk_warps_by_id(const tpk_thread_table *table, unsigned warp_size,
                                        tpk_buffer *warps, tpk_error *error);

/* Zeroed, it is ready. It serves one table. */
typedef struct tpk_merger {
    tpk_buffer insts; /* the result, as tpk_gpu_inst */
    tpk_arena offsets;
    tpk_buffer steps, lanes;
    struct tpk_merger_site *sites;
    tpk_arena ops;
    uint32_t warp_stamp, thread_stamp;
    bool has_address_zero;
} tpk_merger;

/* Appends the warp's instructions: the n-th access of each thread at one site makes one. They last
 * until the merger is cleared or freed. */
TPK_MUST_USE tpk_status tpk_merger_add(tpk_merger *merger, const tpk_thread_table *table,
                                       const tpk_table_warp *warp, tpk_error *error);

void tpk_merger_clear(tpk_merger *merger);
void tpk_merger_free(tpk_merger *merger);

#endif
