#include "codec/gpu/address_writer.h"

enum { NO_CODE = -1, UNKNOWN_ANCHOR_BITS = 20 };

void tpk_addresses_begin_launch(tpk_address_writer *writer)
{
    writer->launch++;
    writer->next_key = 0;
}

void tpk_addresses_begin_warp(tpk_address_writer *writer)
{
    writer->warp++;
    writer->tracks[0] = (tpk_track){0};
    writer->owners[0] = NULL;
    writer->track_count = 1;
    writer->newest_track = 0;
    writer->seed_count = 0;
    writer->in_first_page = true;
    memset(writer->gather_masks, 0, sizeof writer->gather_masks);
}

static int code_of(unsigned track, enum tpk_track_action action)
{
    return (int)(track << CODE_TRACK_SHIFT | action << CODE_ACTION_SHIFT);
}

/* The count of warps wraps, so the track is checked too. */
static bool is_current(const tpk_address_writer *writer, const tpk_track_hint *hint)
{
    return hint->warp == writer->warp && hint->track < writer->track_count;
}

TPK_INLINE int search_tracks(const tpk_address_writer *writer, uint64_t shift)
{
    int stepping = NO_CODE;
    for (unsigned i = writer->track_count; i-- > 0;) {
        const tpk_track *track = &writer->tracks[i];
        if (track->shift == shift) {
            return code_of(i, TRACK_STAY);
        }
        stepping = track->shift + track->step == shift ? code_of(i, TRACK_STEP) : stepping;
    }
    return stepping;
}

bool tpk_anchor_is_tracked(const tpk_address_writer *writer, const tpk_memory_op *op,
                           uint64_t anchor)
{
    return search_tracks(writer, anchor - op->home) != NO_CODE;
}

unsigned tpk_anchor_cost(const tpk_address_writer *writer, const tpk_memory_op *op,
                         enum tpk_anchor_role role, uint64_t anchor)
{
    const tpk_track_hint *hint = &op->hints[role];
    if (tpk_anchor_is_tracked(writer, op, anchor)) {
        return 0;
    }
    if (!is_current(writer, hint)) {
        return UNKNOWN_ANCHOR_BITS;
    }
    return 6 + tpk_bit_width(tpk_zigzag(anchor - op->home - writer->tracks[hint->track].shift));
}

static unsigned nearest_track(const tpk_address_writer *writer, uint64_t shift)
{
    unsigned nearest = 0;
    for (unsigned i = 1; i < writer->track_count; i++) {
        if (tpk_zigzag(shift - writer->tracks[i].shift) <=
            tpk_zigzag(shift - writer->tracks[nearest].shift)) {
            nearest = i;
        }
    }
    return nearest;
}

static void start_track(tpk_address_writer *writer, tpk_track_hint *hint, tpk_track track)
{
    writer->newest_track = (writer->newest_track + 1) % TRACKS;
    writer->track_count += writer->track_count < TRACKS;
    writer->tracks[writer->newest_track] = track;
    writer->owners[writer->newest_track] = hint;
    hint->track = (uint8_t)writer->newest_track;
}

/* Where an op starts differs from warp to warp. Kept apart, that lets warps share the rest. */
static void plant_seed(tpk_address_writer *writer, tpk_track_hint *hint, uint64_t shift)
{
    if (hint->launch != writer->launch) {
        hint->launch = writer->launch;
        hint->key = (uint8_t)writer->next_key++;
    }
    if (writer->in_first_page) {
        tpk_put_byte(&writer->page[PAGE_SEEDS], hint->key);
    } else {
        const uint64_t before = writer->seed_count > 0 ? writer->seeds[writer->seed_count - 1] : 0;
        tpk_put_distance(&writer->page[PAGE_SEEDS], shift - before);
    }
    writer->seeds[writer->seed_count++] = shift;
    start_track(writer, hint, (tpk_track){shift, 0});
}

static int reach_new_shift(tpk_address_writer *writer, tpk_track_hint *hint, uint64_t shift)
{
    const bool current = is_current(writer, hint);
    if (!current && writer->seed_count < MAX_SEEDS) {
        plant_seed(writer, hint, shift);
        return CODE_SEED;
    }
    const bool owned = current && writer->owners[hint->track] == hint;
    const unsigned from = owned ? hint->track : nearest_track(writer, shift);
    const tpk_track moved = {shift, shift - writer->tracks[from].shift};
    tpk_put_distance(&writer->page[PAGE_DISTANCES], moved.step);
    if (owned) {
        writer->tracks[from] = moved;
        return code_of(from, TRACK_MOVE);
    }
    start_track(writer, hint, moved);
    return code_of(from, TRACK_FORK);
}

/* Takes a track to `shift`, and returns the code that does so. */
TPK_INLINE int reach_shift(tpk_address_writer *writer, tpk_track_hint *hint, uint64_t shift)
{
    /* In another warp, the op most likely has the track that it had in the last. */
    if (hint->track < writer->track_count && writer->tracks[hint->track].shift == shift) {
        return code_of(hint->track, TRACK_STAY);
    }
    const tpk_track *own = &writer->tracks[hint->track];
    const int code = is_current(writer, hint) && own->shift + own->step == shift
                         ? code_of(hint->track, TRACK_STEP)
                         : search_tracks(writer, shift);
    if (code == NO_CODE) {
        return reach_new_shift(writer, hint, shift);
    }
    hint->track = (uint8_t)(code >> CODE_TRACK_SHIFT);
    writer->tracks[hint->track].shift = shift;
    return code;
}

/* `list` is 0, or the SHAPE_LIST that goes before the shape. */
TPK_INLINE void put_choice(tpk_address_writer *writer, tpk_memory_op *op,
                           const tpk_shape_choice *choice, uint64_t list)
{
    if (!op->has_home) {
        op->has_home = true;
        op->home = choice->anchor;
        op->home_shape = choice->shape;
    }
    tpk_track_hint *hint = &op->hints[choice->role];
    const int code = reach_shift(writer, hint, choice->anchor - op->home);
    hint->warp = writer->warp;
    const bool has_shape = choice->shape != op->home_shape || list != 0;
    tpk_put_byte(&writer->page[PAGE_CODES], (unsigned)code | has_shape);
    if (has_shape) {
        if (list != 0) {
            tpk_put_varint(&writer->page[PAGE_SHAPES], list);
        }
        tpk_put_varint(&writer->page[PAGE_SHAPES], choice->shape);
    }
    op->last_shape = choice->shape;
}

TPK_INLINE void put_bits(tpk_address_writer *writer, const uint64_t *values, unsigned count,
                         unsigned width)
{
    tpk_buffer *column = &writer->page[PAGE_LANES];
    uint8_t *at = tpk_buffer_reserve(column, (TPK_WARP_SIZE + 2) * sizeof(uint64_t));
    if (at == NULL) {
        return;
    }
    unsigned used = (8 - writer->spare_lane_bits) % 8;
    uint64_t word = used > 0 ? *--at : 0;
    for (unsigned k = 0; k < count; k++) {
        word |= values[k] << used;
        if (used + width >= 64) {
            tpk_store64(at, word);
            at += sizeof word;
            word = used > 0 ? values[k] >> (64 - used) : 0;
        }
        used = (used + width) % 64;
    }
    tpk_store64(at, word);
    column->size = (size_t)(at - column->data) + (used + 7) / 8;
    writer->spare_lane_bits = (64 - used) % 8;
}

TPK_INLINE void put_gather(tpk_address_writer *writer, const tpk_shape_choice *choice,
                           uint32_t mask, const tpk_gather *addresses)
{
    const uint64_t parameter = choice->shape >> SHAPE_BITS;
    const unsigned alignment = (unsigned)(parameter >> GATHER_BITS);
    const bool steps = tpk_kind_of_shape(choice->shape) == SHAPE_STEPS;
    const bool zigzag = steps && (choice->width & STEPS_ASCEND) == 0;
    uint64_t values[TPK_WARP_SIZE];
    unsigned count = 0;
    uint64_t from = choice->anchor;
    for (uint32_t rest = steps ? mask & (mask - 1) : mask; rest != 0; rest &= rest - 1) {
        const uint64_t address = addresses->lanes[tpk_first_lane(rest)];
        values[count++] = zigzag ? tpk_zigzag((uint64_t)((int64_t)(address - from) >> alignment))
                                 : (address - from) >> alignment;
        from = steps ? address : from;
    }
    tpk_put_byte(&writer->page[PAGE_SHAPES], choice->width);
    put_bits(writer, values, count, choice->width & ~(unsigned)STEPS_ASCEND);
    writer->gathers[parameter % GATHERS] = *addresses;
    writer->gather_masks[parameter % GATHERS] = mask;
}

/* A lane that is off gets the address of the one before, or of the first. That adds no step and no
 * extreme, so the choice of a shape can work on whole vectors. */
TPK_INLINE void spread_over_lanes(const tpk_gpu_inst *inst, uint32_t mask, tpk_gather *addresses)
{
    const uint64_t *restrict offsets = inst->offsets;
    const uint64_t base = inst->base;
    if (mask == UINT32_MAX) {
        for (unsigned lane = 0; lane < TPK_WARP_SIZE; lane++) {
            addresses->lanes[lane] = base + offsets[lane];
        }
        return;
    }
    const uint32_t later = mask & (mask - 1);
    for (unsigned lane = 0, k = 0; mask != 0 && lane < TPK_WARP_SIZE; lane++) {
        k += (later >> lane) & 1;
        addresses->lanes[lane] = base + offsets[k];
    }
}

TPK_CLONED static void put_list(tpk_address_writer *writer, tpk_memory_op *op,
                                const tpk_gpu_inst *inst)
{
    const bool counted = inst->offset_count != tpk_count_lanes(inst->mask) || inst->mask == 0;
    const uint32_t mask = counted ? tpk_low_lanes(inst->offset_count) : inst->mask;
    tpk_gather addresses;
    spread_over_lanes(inst, mask, &addresses);
    const tpk_shape_choice choice = mask != 0 ? tpk_choose_shape(writer, op, mask, &addresses)
                                              : (tpk_shape_choice){.anchor = inst->base};
    const enum tpk_shape_kind kind = tpk_kind_of_shape(choice.shape);
    const bool stated = counted || (kind == SHAPE_LINEAR && tpk_lanes_are_a_run(mask));
    put_choice(writer, op, &choice,
               stated ? tpk_shape(SHAPE_LIST, counted ? inst->offset_count + 1 : 0) : 0);
    if (kind == SHAPE_SPREAD || kind == SHAPE_STEPS) {
        put_gather(writer, &choice, mask, &addresses);
    }
}

void tpk_put_addresses(tpk_address_writer *writer, tpk_memory_op *op, const tpk_gpu_inst *inst)
{
    if (inst->offsets != NULL) {
        put_list(writer, op, inst);
        return;
    }
    if (inst->mask == 0 && inst->base == 0 && inst->stride == 0) {
        tpk_put_byte(&writer->page[PAGE_CODES], CODE_NO_ADDRESS);
        return;
    }
    /* Old tracers give the base of a lane that may be off. An op that showed this keeps to it. */
    const uint64_t stride = (uint64_t)(int64_t)inst->stride;
    const bool by_lane =
        tpk_lanes_are_a_run(inst->mask) && tpk_kind_of_shape(op->last_shape) != SHAPE_STRIDE;
    const tpk_shape_choice choice = {
        .shape = tpk_shape(by_lane ? SHAPE_LINEAR : SHAPE_STRIDE, tpk_zigzag(stride)),
        .anchor = inst->base - (by_lane ? tpk_first_lane(inst->mask) * stride : 0),
    };
    put_choice(writer, op, &choice, 0);
}
