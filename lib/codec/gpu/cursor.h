/* A source of one warp that needs no chunk. A simulator holds thousands. */
#ifndef TPK_CODEC_GPU_CURSOR_H
#define TPK_CODEC_GPU_CURSOR_H

#include "codec/gpu/warp_reader.h"
#include "util/slab.h"

enum { CURSOR_SMALL, CURSOR_LARGE, CURSOR_SIZES };

/* Makes *cursor, which is NULL or an earlier cursor, a cursor on the entry's warp. */
TPK_MUST_USE tpk_status tpk_cursor_open(tpk_source **cursor, tpk_slab slabs[CURSOR_SIZES],
                                        const tpk_warp_reader *parent,
                                        const tpk_outline_reader *outline,
                                        const tpk_warp_entry *entry, uint64_t chunk_offset,
                                        tpk_error *error);

#endif
