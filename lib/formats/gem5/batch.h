/* The records that a source yields in one step, and all that they point to. */
#ifndef TPK_FORMATS_GEM5_BATCH_H
#define TPK_FORMATS_GEM5_BATCH_H

#include "util/arena.h"
#include <tracepack/record.h>

enum {
    TPK_GEM5_BATCH_SIZE = 256,
    /* A batch ends once its lists or bytes pass this many, so one more record always fits. */
    TPK_GEM5_BATCH_LOAD = 1 << 15,
    TPK_GEM5_MAX_RECORD_SIZE = 1 << 20 /* of a message or a line */
};

typedef struct tpk_gem5_batch {
    union {
        tpk_packet packets[TPK_GEM5_BATCH_SIZE];
        tpk_node nodes[TPK_GEM5_BATCH_SIZE];
        tpk_cpu_inst insts[TPK_GEM5_BATCH_SIZE];
    };
    size_t count;  /* whole records; the one being read comes next */
    size_t listed; /* entries of `parents` or `accesses` in use */
    size_t kept;   /* bytes in the arena */
    tpk_arena arena;
    union {
        uint64_t parents[TPK_GEM5_BATCH_LOAD + 2 * TPK_MAX_LIST_LENGTH];
        tpk_cpu_access accesses[TPK_GEM5_BATCH_LOAD + TPK_MAX_LIST_LENGTH];
    };
} tpk_gem5_batch;

/* Makes `bytes` point to a copy that lasts as long as the batch. False if out of memory. */
static inline bool tpk_gem5_keep(tpk_gem5_batch *batch, tpk_bytes *bytes)
{
    if (bytes->size == 0) {
        bytes->data = NULL;
        return true;
    }
    batch->kept += bytes->size;
    bytes->data = (const uint8_t *)tpk_arena_text(&batch->arena, bytes->data, bytes->size);
    return bytes->data != NULL;
}

static inline void tpk_gem5_batch_clear(tpk_gem5_batch *batch)
{
    batch->count = 0;
    batch->listed = 0;
    batch->kept = 0;
    tpk_arena_reset(&batch->arena);
}

#endif
