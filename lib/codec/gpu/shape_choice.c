/* Finds the shape that describes a list of lane addresses most cheaply. */
#include "codec/gpu/address_writer.h"

#include "util/hash.h"

enum {
    /* Fewer lanes than this fit some stride or echo by chance. */
    TELLING_LANES = 3,
    PATTERN_LANES = 8,
    MOST_CREDIT = 8,
    MOST_ALIGNMENT = 15
};

typedef struct lane_list {
    const uint64_t *lanes;
    uint32_t mask;
    unsigned count, first, second; /* `second` is `first` for a single lane */
} lane_list;

TPK_INLINE uint64_t if_active(const lane_list *given, uint64_t lane, uint64_t value)
{
    return value & (0 - (((uint64_t)given->mask >> lane) & 1));
}

TPK_INLINE bool fits_stride(const lane_list *given, uint64_t stride, tpk_shape_choice *choice)
{
    const uint64_t anchor = given->lanes[given->first] - given->first * stride;
    uint64_t wrong = 0;
    uint64_t expected = anchor;
    for (uint64_t lane = 0; lane < TPK_WARP_SIZE; lane++, expected += stride) {
        wrong |= if_active(given, lane, given->lanes[lane] ^ expected);
    }
    *choice =
        (tpk_shape_choice){.shape = tpk_shape(SHAPE_LINEAR, tpk_zigzag(stride)), .anchor = anchor};
    return wrong == 0;
}

TPK_INLINE bool fits_any_stride(const lane_list *given, tpk_shape_choice *choice)
{
    const int64_t distance = (int64_t)(given->lanes[given->second] - given->lanes[given->first]);
    return given->count > 1 && distance == (int32_t)distance &&
           fits_stride(given, (uint64_t)(distance / (int64_t)(given->second - given->first)),
                       choice);
}

TPK_INLINE bool fits_lanes(const lane_list *given, const tpk_gather *model, unsigned scale,
                           uint64_t *anchor)
{
    *anchor = given->lanes[given->first] - tpk_echo(model->lanes[given->first], scale);
    const uint64_t start = *anchor;
    uint64_t wrong = 0;
    for (uint64_t lane = 0; lane < TPK_WARP_SIZE; lane++) {
        wrong |= if_active(given, lane,
                           given->lanes[lane] ^ (start + tpk_echo(model->lanes[lane], scale)));
    }
    return wrong == 0;
}

/* Only for the shapes that carry no values of their own. */
TPK_INLINE bool fits_shape(const tpk_address_writer *writer, const lane_list *given, uint64_t shape,
                           tpk_shape_choice *choice)
{
    const uint64_t parameter = shape >> SHAPE_BITS;
    *choice = (tpk_shape_choice){.shape = shape};
    switch (tpk_kind_of_shape(shape)) {
    case SHAPE_LINEAR:
        return fits_stride(given, tpk_unzigzag(parameter), choice);
    case SHAPE_PATTERN:
        return fits_lanes(given, &writer->dictionary->patterns[parameter], ECHO_UNSCALED,
                          &choice->anchor);
    case SHAPE_ECHO:
        choice->role = ROLE_ECHO;
        return (given->mask & ~writer->gather_masks[parameter % GATHERS]) == 0 &&
               fits_lanes(given, &writer->gathers[parameter % GATHERS],
                          (unsigned)(parameter >> GATHER_BITS), &choice->anchor);
    default:
        return false;
    }
}

/* A few lanes fit an old shape by chance; that counts only if its anchor is as expected too. */
TPK_INLINE bool repeats_shape(const tpk_address_writer *writer, const tpk_memory_op *op,
                              const lane_list *given, uint64_t shape, tpk_shape_choice *choice)
{
    if (!fits_shape(writer, given, shape, choice)) {
        return false;
    }
    return given->count >= TELLING_LANES || !op->gathers ||
           tpk_anchor_is_tracked(writer, op, choice->anchor) ||
           (choice->role == ROLE_ECHO && op->hints[ROLE_ECHO].warp != writer->warp);
}

/* The scale follows from the first two lanes that differ. */
TPK_INLINE bool fits_any_echo(const tpk_address_writer *writer, const lane_list *given,
                              tpk_shape_choice *choice)
{
    uint32_t rest = given->mask;
    while (rest != 0 && given->lanes[tpk_first_lane(rest)] == given->lanes[given->first]) {
        rest &= rest - 1;
    }
    const unsigned other = rest != 0 ? tpk_first_lane(rest) : given->first;
    const uint64_t distance = given->lanes[other] - given->lanes[given->first];
    for (unsigned slot = 0; slot < GATHERS && distance != 0; slot++) {
        if ((given->mask & ~writer->gather_masks[slot]) != 0) {
            continue;
        }
        const uint64_t *model = writer->gathers[slot].lanes;
        const uint64_t original = model[other] - model[given->first];
        const int scale = ECHO_UNSCALED + __builtin_ctzll(distance) -
                          __builtin_ctzll(original | UINT64_C(1) << 63);
        if (scale >= 0 && scale < 2 * ECHO_UNSCALED &&
            fits_shape(writer, given, tpk_shape(SHAPE_ECHO, slot | (unsigned)scale << GATHER_BITS),
                       choice)) {
            return true;
        }
    }
    return false;
}

TPK_INLINE uint64_t hash_of(const lane_list *given)
{
    uint64_t offsets[TPK_WARP_SIZE];
    for (unsigned lane = 0; lane < TPK_WARP_SIZE; lane++) {
        offsets[lane] = given->lanes[lane] - given->lanes[0];
    }
    return tpk_hash(offsets, sizeof offsets, 0) + given->mask * 0x9e3779b97f4a7c15U;
}

/* A pattern enters the dictionary when it is seen again, or at once if its op's tend to repeat. */
TPK_INLINE bool fits_any_pattern(tpk_address_writer *writer, tpk_memory_op *op,
                                 const lane_list *given, tpk_shape_choice *choice)
{
    tpk_dictionary_writer *dictionary = writer->dictionary;
    const uint64_t hash = hash_of(given);
    const uint64_t known = tpk_map_get(&dictionary->pattern_numbers, hash);
    if (known > 0) {
        op->credit += op->credit < MOST_CREDIT;
        return fits_shape(writer, given, tpk_shape(SHAPE_PATTERN, known - 1), choice);
    }
    uint32_t *seen = &writer->seen_patterns[hash % SEEN_PATTERNS];
    const bool repeated = *seen == (uint32_t)(hash >> 32);
    *seen = (uint32_t)(hash >> 32);
    if (dictionary->pattern_count == MAX_PATTERNS || (!repeated && op->credit == 0)) {
        return false;
    }
    op->credit -= !repeated;
    const uint32_t number =
        tpk_dictionary_add_pattern(dictionary, hash, given->mask, (const tpk_gather *)given->lanes);
    *choice = (tpk_shape_choice){.shape = tpk_shape(SHAPE_PATTERN, number),
                                 .anchor = given->lanes[given->first]};
    return true;
}

TPK_INLINE unsigned alignment_of(uint64_t bits)
{
    return (unsigned)__builtin_ctzll(bits | UINT64_C(1) << MOST_ALIGNMENT);
}

typedef struct extent {
    uint64_t least, greatest;
    uint64_t steps, zigzag_steps; /* all of them, or-ed */
} extent;

TPK_INLINE extent extent_of(const lane_list *given)
{
    extent found = {.least = given->lanes[0], .greatest = given->lanes[0]};
    for (unsigned lane = 1; lane < TPK_WARP_SIZE; lane++) {
        const uint64_t address = given->lanes[lane];
        const uint64_t previous = given->lanes[lane - 1];
        found.least = address < found.least ? address : found.least;
        found.greatest = address > found.greatest ? address : found.greatest;
        found.steps |= address - previous;
        found.zigzag_steps |= tpk_zigzag(address - previous);
    }
    return found;
}

TPK_INLINE uint64_t gather_shape(enum tpk_shape_kind kind, const tpk_memory_op *op,
                                 unsigned alignment)
{
    return tpk_shape(kind, op->gather | alignment << GATHER_BITS);
}

TPK_INLINE tpk_shape_choice spread_from(const tpk_memory_op *op, const extent *range,
                                        uint64_t anchor, unsigned alignment)
{
    const unsigned own = alignment_of(range->least - anchor);
    alignment = own < alignment ? own : alignment;
    return (tpk_shape_choice){gather_shape(SHAPE_SPREAD, op, alignment), anchor, ROLE_SPREAD,
                              tpk_bit_width((range->greatest - anchor) >> alignment)};
}

TPK_INLINE tpk_shape_choice choose_gather(tpk_address_writer *writer, tpk_memory_op *op,
                                          const lane_list *given)
{
    if (!op->gathers) {
        op->gathers = true;
        op->gather = (uint8_t)(writer->next_gather++ % GATHERS);
        op->alignment = MOST_ALIGNMENT;
    }
    const extent range = extent_of(given);
    const unsigned alignment = alignment_of(range.steps | UINT64_C(1) << op->alignment);
    op->alignment = (uint8_t)alignment;
    const bool ascends = (int64_t)range.steps >= 0;
    const unsigned step_width =
        tpk_bit_width((ascends ? range.steps : range.zigzag_steps) >> alignment);
    tpk_shape_choice best = {gather_shape(SHAPE_STEPS, op, alignment), given->lanes[given->first],
                             ROLE_PLAIN, step_width | (ascends ? STEPS_ASCEND : 0)};
    unsigned least =
        (given->count - 1) * step_width + tpk_anchor_cost(writer, op, ROLE_PLAIN, best.anchor);

    /* A lower floor than the lanes need costs a little now, and serves the next gathers too. */
    const bool floor_holds = op->floor <= range.least;
    const tpk_shape_choice kept = spread_from(op, &range, op->floor, alignment);
    const tpk_shape_choice moved = spread_from(op, &range, range.least, alignment);
    const unsigned moved_cost =
        given->count * moved.width + tpk_anchor_cost(writer, op, ROLE_SPREAD, range.least);
    if (moved_cost < least) {
        best = moved;
        least = moved_cost;
    }
    if (floor_holds && given->count * kept.width <= least) {
        return kept;
    }
    op->floor =
        best.role == ROLE_SPREAD || !floor_holds || op->floor == 0 ? range.least : op->floor;
    return best;
}

TPK_CLONED static tpk_shape_choice choose_shape(tpk_address_writer *writer, tpk_memory_op *op,
                                                uint32_t mask, const tpk_gather *addresses)
{
    const uint32_t later = mask & (mask - 1);
    const lane_list given = {addresses->lanes, mask, tpk_count_lanes(mask), tpk_first_lane(mask),
                             tpk_first_lane(later != 0 ? later : mask)};
    tpk_shape_choice choice;
    if (repeats_shape(writer, op, &given, op->last_shape, &choice) ||
        (op->home_shape != op->last_shape &&
         repeats_shape(writer, op, &given, op->home_shape, &choice))) {
        return choice;
    }
    const bool telling = given.count >= TELLING_LANES;
    if ((telling && fits_any_stride(&given, &choice)) || fits_any_echo(writer, &given, &choice) ||
        (given.count >= PATTERN_LANES && fits_any_pattern(writer, op, &given, &choice))) {
        return choice;
    }
    if (given.count == 1 && !op->gathers) {
        return (tpk_shape_choice){.anchor = given.lanes[given.first]};
    }
    return choose_gather(writer, op, &given);
}

tpk_shape_choice tpk_choose_shape(tpk_address_writer *writer, tpk_memory_op *op, uint32_t mask,
                                  const tpk_gather *addresses)
{
    return choose_shape(writer, op, mask, addresses);
}
