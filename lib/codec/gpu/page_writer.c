#include "codec/gpu/page_writer.h"

#include "util/error.h"
#include <inttypes.h>

/* A cursor holds one page, and a simulator has thousands of cursors. */
enum { PAGE_SIZE = 4 << 10 };

void tpk_page_writer_init(tpk_page_writer *writer, tpk_dictionary_writer *dictionary)
{
    writer->addresses.dictionary = dictionary;
    writer->addresses.page = writer->columns;
}

void tpk_page_begin_warp(tpk_page_writer *writer)
{
    memset(writer->masks, 0, sizeof writer->masks);
    writer->masks[0] = UINT32_MAX;
    writer->extras = (tpk_extra_history){0};
    tpk_addresses_begin_warp(&writer->addresses);
}

/* The rank of the first recent mask that equals `mask`; RECENT_MASKS if none does. */
TPK_INLINE unsigned rank_of(const uint32_t recent[RECENT_MASKS], uint32_t mask)
{
    unsigned rank = RECENT_MASKS;
#pragma GCC unroll 1 /* or it is unrolled before it can be vectorised */
    for (unsigned i = 0; i < RECENT_MASKS; i++) {
        const unsigned found = recent[i] == mask ? i : RECENT_MASKS;
        rank = found < rank ? found : rank;
    }
    return rank;
}

static unsigned derivation_byte(enum tpk_mask_derivation how, unsigned rank)
{
    return how * RECENT_MASKS + rank;
}

static void put_subset(tpk_buffer *column, uint32_t mask, uint32_t superset)
{
    uint32_t bits = 0;
    unsigned count = 0;
    for (; superset != 0; superset &= superset - 1) {
        bits |= ((mask >> tpk_first_lane(superset)) & 1) << count++;
    }
    tpk_put_bytes(column, &bits, (count + 7) / 8);
}

/* Codes a mask that is not among the recent ones. A derivation goes in *derivation. */
TPK_INLINE unsigned put_new_mask(tpk_page_writer *writer, uint32_t mask, unsigned *derivation)
{
    tpk_buffer *column = &writer->columns[PAGE_MASKS];
    const uint32_t *recent = writer->masks;
    const unsigned whole = rank_of(recent, mask ^ recent[0]);
    if (whole < RECENT_MASKS) {
        *derivation = derivation_byte(DERIVE_REST, whole);
        return MASK_DERIVED;
    }
    if ((mask & (mask - 1)) == 0) {
        tpk_put_byte(column, tpk_first_lane(mask));
        return MASK_ONE_LANE;
    }
    unsigned superset = RECENT_MASKS;
    unsigned superset_bytes = 3; /* with its path byte, it must beat a literal */
    for (unsigned rank = 0; rank < RECENT_MASKS; rank++) {
        const uint32_t changed = mask ^ recent[rank];
        if ((changed & (changed - 1)) == 0) {
            tpk_put_byte(column, tpk_first_lane(changed));
            *derivation = derivation_byte(DERIVE_TOGGLE, rank);
            return MASK_DERIVED;
        }
        if ((mask & changed) == 0 && (tpk_count_lanes(recent[rank]) + 7) / 8 < superset_bytes) {
            superset = rank;
            superset_bytes = (tpk_count_lanes(recent[rank]) + 7) / 8;
        }
    }
    if (superset < RECENT_MASKS) {
        put_subset(column, mask, recent[superset]);
        *derivation = derivation_byte(DERIVE_SUBSET, superset);
        return MASK_DERIVED;
    }
    tpk_put_bytes(column, &mask, sizeof mask);
    return MASK_LITERAL;
}

TPK_INLINE unsigned put_mask(tpk_page_writer *writer, uint32_t mask, unsigned *derivation)
{
    if (mask == writer->masks[0]) {
        return 0;
    }
    if (mask == 0) {
        return MASK_EMPTY;
    }
    const unsigned rank = mask == writer->masks[1] ? 1 : rank_of(writer->masks, mask);
    unsigned code = rank;
    if (rank == RECENT_MASKS) {
        code = put_new_mask(writer, mask, derivation);
    } else if (rank > MASK_LAST_RANK) {
        *derivation = derivation_byte(DERIVE_SAME, rank);
        code = MASK_DERIVED;
    }
    tpk_promote_mask(writer->masks, rank, mask);
    return code;
}

TPK_INLINE void close_run(tpk_page_writer *writer)
{
    const tpk_run run = writer->run;
    const uint32_t length = run.end - run.start;
    tpk_buffer *path = &writer->columns[PAGE_PATH];
    uint8_t *at = tpk_buffer_reserve(path, 2 + 2 * TPK_MAX_VARINT_SIZE);
    if (length == 0 || at == NULL) {
        return;
    }
    unsigned derivation = 0;
    const unsigned code = put_mask(writer, run.mask, &derivation);
    const bool jumps = run.start != writer->position;
    const bool is_long = length - 1 >= RUN_IS_LONG;
    *at++ = (uint8_t)(code | (jumps ? RUN_JUMPS : 0) |
                      (is_long ? RUN_IS_LONG : length - 1) << RUN_LENGTH_SHIFT);
    if (jumps) {
        at = tpk_store_varint(at, tpk_zigzag((uint64_t)run.start - writer->position));
    }
    if (is_long) {
        at = tpk_store_varint(at, length - 1 - RUN_IS_LONG);
    }
    if (code == MASK_DERIVED) {
        *at++ = (uint8_t)derivation;
    }
    path->size = (size_t)(at - path->data);
    writer->position = writer->run.start = run.end;
    writer->count += length;
}

TPK_INLINE bool is_full(const tpk_page_writer *writer)
{
    return tpk_total_size(writer->columns, PAGE_COLUMNS) >= PAGE_SIZE;
}

/* Makes the open run one that this instruction continues. */
TPK_INLINE tpk_status steer_run(tpk_page_writer *writer, const tpk_gpu_inst *inst, tpk_error *error)
{
    tpk_dictionary_writer *dictionary = writer->addresses.dictionary;
    uint32_t number = writer->run.end;
    if (number == dictionary->op_count || inst->op->id != dictionary->ids[number]) {
        TPK_TRY(tpk_dictionary_number_op(dictionary, inst->op, &number, error));
    }
    if (number != writer->run.end || inst->mask != writer->run.mask) {
        close_run(writer);
        writer->run = (tpk_run){number, number, inst->mask};
    }
    return TPK_OK;
}

TPK_INLINE tpk_status put_details(tpk_page_writer *writer, const tpk_gpu_inst *inst,
                                  uint32_t number, tpk_error *error)
{
    tpk_dictionary_writer *dictionary = writer->addresses.dictionary;
    const uint32_t flags = inst->op->flags;
    if ((flags & TPK_OP_MEMORY) != 0) {
        if (inst->offsets != NULL && (inst->offset_count > TPK_WARP_SIZE ||
                                      inst->offset_count < tpk_count_lanes(inst->mask))) {
            return tpk_fail(error, TPK_ERROR_USAGE,
                            "the instruction at pc 0x%" PRIx64 " has %u addresses for %u lanes",
                            inst->op->pc, inst->offset_count, tpk_count_lanes(inst->mask));
        }
        tpk_put_addresses(&writer->addresses,
                          &dictionary->memory_ops[dictionary->memory_numbers[number]], inst);
    }
    if (TPK_UNLIKELY((flags & TPK_OP_EXTRA) != 0)) {
        return tpk_put_extra(&writer->extras, inst, writer->columns, error);
    }
    return TPK_OK;
}

/* How many of the instructions just continue the open run. */
TPK_INLINE size_t count_plain(const tpk_page_writer *writer, const tpk_gpu_inst *insts,
                              size_t count)
{
    const uint64_t *ids = &writer->addresses.dictionary->ids[writer->run.end];
    const size_t known = writer->addresses.dictionary->op_count - writer->run.end;
    const uint32_t mask = writer->run.mask;
    count = count < known ? count : known;
    size_t k = 0;
    while (k < count && ((insts[k].op->id ^ ids[k]) | (insts[k].mask ^ mask) |
                         (insts[k].op->flags & (TPK_OP_MEMORY | TPK_OP_EXTRA))) == 0) {
        k++;
    }
    return k;
}

TPK_CLONED static tpk_status add_instructions(tpk_page_writer *writer, const tpk_gpu_inst *insts,
                                              size_t count, size_t *taken, tpk_error *error)
{
    for (size_t i = 0;; i++) {
        const size_t plain = count_plain(writer, &insts[i], count - i);
        writer->run.end += (uint32_t)plain;
        *taken = i += plain;
        if (i == count || is_full(writer)) {
            return TPK_OK;
        }
        TPK_TRY(steer_run(writer, &insts[i], error));
        TPK_TRY(put_details(writer, &insts[i], writer->run.end++, error));
    }
}

tpk_status tpk_page_add(tpk_page_writer *writer, const tpk_gpu_inst *insts, size_t count,
                        size_t *taken, tpk_error *error)
{
    return add_instructions(writer, insts, count, taken, error);
}

uint32_t tpk_page_close(tpk_page_writer *writer)
{
    close_run(writer);
    const uint32_t count = writer->count;
    writer->count = 0;
    writer->position = 0;
    writer->run = (tpk_run){0};
    writer->addresses.spare_lane_bits = 0;
    writer->addresses.seed_count = 0;
    writer->addresses.in_first_page = false;
    return count;
}
