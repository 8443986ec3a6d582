/* The record of a per-thread memory trace. */
#ifndef TRACEPACK_THREADS_H
#define TRACEPACK_THREADS_H

#include <tracepack/base.h>

TPK_BEGIN_DECLS

typedef struct tpk_thread_access {
    uint64_t address, pc;
    uint64_t thread_id, block_id, warp_id, local_id;
    uint32_t size;
    bool is_write;
    tpk_bytes extra_columns;
} tpk_thread_access;

TPK_END_DECLS

#endif
