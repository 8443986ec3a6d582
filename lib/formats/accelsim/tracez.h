/* Accel-Sim 2.0's container: the header as text, then each warp's lines as zstd frames, then an
 * index that alone says which block and warp they belong to. */
#ifndef TPK_ACCELSIM_TRACEZ_H
#define TPK_ACCELSIM_TRACEZ_H

#include "formats/accelsim/feed.h"
#include <tracepack/gpu.h>

/* These are the bytes of the file, which is little-endian. */
typedef struct tracez_parameters {
    uint32_t dictionary_size, lines_per_chunk;
} tracez_parameters;

typedef struct tracez_block {
    tpk_dim3 id, cluster_id, id_in_cluster;
    uint32_t rank, warp_count;
} tracez_block;

/* Starts a warp's record, where each chunk follows its size. */
typedef struct tracez_counts {
    uint32_t lines, chunks;
} tracez_counts;

/* In the index, where each chunk's line count follows. */
typedef struct tracez_warp {
    tracez_counts counts;
    uint64_t offset;
} tracez_warp;

bool tpk_tracez_recognize(tpk_bytes head);

/* The grouped text of a .tracez. Takes over `bytes`, which may be NULL; `descriptor` is a file of
 * the same bytes, or -1. NULL if out of memory. */
text_feed *tpk_feed_from_tracez(text_feed *bytes, int descriptor, const char *temp_dir);

#endif
