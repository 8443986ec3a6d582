/* Codes the lane addresses of a warp's instructions: a shape, and an anchor that it lies around. */
#ifndef TPK_CODEC_GPU_ADDRESS_WRITER_H
#define TPK_CODEC_GPU_ADDRESS_WRITER_H

#include "codec/gpu/dictionary_writer.h"

enum { SEEN_PATTERNS = 1 << 13 };

/* Zeroed, with `dictionary` and `page` set, it is ready for a launch. */
typedef struct tpk_address_writer {
    tpk_dictionary_writer *dictionary;
    tpk_buffer *page;
    unsigned spare_lane_bits; /* in the last byte of PAGE_LANES */

    /* What a reader knows too. */
    tpk_track tracks[TRACKS];
    unsigned track_count, newest_track;
    uint64_t seeds[MAX_SEEDS];
    unsigned seed_count;
    bool in_first_page;
    tpk_gather gathers[GATHERS];
    uint32_t gather_masks[GATHERS];

    const tpk_track_hint *owners[TRACKS];
    uint32_t warp, launch;
    unsigned next_key, next_gather;
    uint32_t seen_patterns[SEEN_PATTERNS];
} tpk_address_writer;

/* How one instruction's lanes are to be coded. */
typedef struct tpk_shape_choice {
    uint64_t shape, anchor;
    enum tpk_anchor_role role;
    unsigned width; /* the byte that describes a gather's packed values */
} tpk_shape_choice;

void tpk_addresses_begin_launch(tpk_address_writer *writer);
void tpk_addresses_begin_warp(tpk_address_writer *writer);

/* The instruction must have at most TPK_WARP_SIZE offsets, and one for each active lane. */
void tpk_put_addresses(tpk_address_writer *writer, tpk_memory_op *op, const tpk_gpu_inst *inst);

/* The cheapest shape for listed addresses. `mask` is not empty, and a lane that is off has the
 * address of a neighbour. */
tpk_shape_choice tpk_choose_shape(tpk_address_writer *writer, tpk_memory_op *op, uint32_t mask,
                                  const tpk_gather *addresses);

/* Whether a track is at this anchor of the op, or one step before it. */
bool tpk_anchor_is_tracked(const tpk_address_writer *writer, const tpk_memory_op *op,
                           uint64_t anchor);

/* About how many bits moving to this anchor would take. */
unsigned tpk_anchor_cost(const tpk_address_writer *writer, const tpk_memory_op *op,
                         enum tpk_anchor_role role, uint64_t anchor);

#endif
