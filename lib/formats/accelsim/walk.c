#include "formats/accelsim/walk.h"

#include "util/text.h"
#include <inttypes.h>
#include <stdlib.h>
#include <tracepack/reader.h>

enum { MOST_NOTICES = 10, MOST_RANGES = 1 << 16, RANGES_NAMED = 6 };

#define BLOCK_FORMAT "block %" PRIu32 ",%" PRIu32 ",%" PRIu32
#define WARP_FORMAT "warp %" PRIu32 " of " BLOCK_FORMAT
#define BLOCK_OF(walk) (walk)->block.id.x, (walk)->block.id.y, (walk)->block.id.z
#define WARP_OF(walk) (walk)->warp.id, BLOCK_OF(walk)

void tpk_walk_start_kernel(kernel_walk *walk, const tpk_kernel *kernel)
{
    walk->kernel = kernel;
    walk->skipped = 0;
    walk->place = BETWEEN_BLOCKS;
    walk->block_count = walk->comment_count = 0;
    walk->block_ranges.size = 0;
}

void tpk_walk_start_piece(kernel_walk *walk, text_piece *piece)
{
    walk->piece = piece;
    walk->next_mark = walk->next_inst = 0;
}

tpk_status tpk_walk_locate(const kernel_walk *walk, uint32_t line, tpk_error *error)
{
    tpk_prefix_error(error, "%s: line %" PRIu64, walk->name, walk->lines_before + line + 1);
    return error->status;
}

static tpk_status fail_short_warp(const kernel_walk *walk, const char *cause, tpk_error *error)
{
    const uint64_t stated = walk->warp.instruction_count + walk->warp.dropped_count;
    return tpk_fail(error, TPK_ERROR_INPUT,
                    "%s" WARP_FORMAT " has %" PRIu64 " of its %" PRIu64 " instructions", cause,
                    WARP_OF(walk), stated - walk->left, stated);
}

static tpk_status fail_misplaced(const kernel_walk *walk, const text_mark *mark, tpk_error *error)
{
    static const char *const expected[] = {[BETWEEN_BLOCKS] = "#BEGIN_TB",
                                           [AFTER_BEGIN] = "\"thread block =\"",
                                           [AFTER_BLOCK_ID] = "\"warp =\" or #END_TB",
                                           [BETWEEN_WARPS] = "\"warp =\" or #END_TB",
                                           [AFTER_WARP_ID] = "\"insts =\""};
    if (walk->place == IN_WARP) {
        (void)fail_short_warp(walk, "", error);
    } else if (walk->place == BETWEEN_WARPS && mark->kind <= MARK_IDS) {
        tpk_set_error(error, TPK_ERROR_INPUT,
                      WARP_FORMAT " has more than its %" PRIu64 " instructions", WARP_OF(walk),
                      walk->warp.instruction_count);
    } else {
        tpk_set_error(error, TPK_ERROR_INPUT, "expected %s", expected[walk->place]);
    }
    return tpk_walk_locate(walk, mark->line, error);
}

static bool is_dropped(kernel_walk *walk, const tpk_gpu_inst *inst, line_role role)
{
    if (role == ROLE_PAIR_HALF) {
        walk->keeps_next_half = !walk->keeps_next_half;
        return walk->keeps_next_half;
    }
    return role == ROLE_TRY_WAIT && tpk_waits_in_vain(walk->arrivals, tpk_mbarrier_of(inst));
}

static void flag_dropped(kernel_walk *walk, tpk_gpu_inst *insts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const line_shape *shape = shape_of(insts[i].op);
        if (is_dropped(walk, &insts[i], shape->role)) {
            insts[i].op = shape->dropped;
        }
    }
}

/* Lines past the warp's count stay in the mark, and fail in the next step. */
static size_t take_insts(kernel_walk *walk, text_mark *mark, tpk_record *records)
{
    const size_t count = mark->number < walk->left ? mark->number : walk->left;
    tpk_gpu_inst *insts = (tpk_gpu_inst *)walk->piece->insts.data + walk->next_inst;
    if (walk->warp.dropped_count > 0) {
        flag_dropped(walk, insts, count);
    }
    walk->next_inst += count;
    walk->left -= count;
    walk->place = walk->left > 0 ? IN_WARP : BETWEEN_WARPS;
    mark->number -= count;
    mark->line += (uint32_t)count;
    walk->next_mark -= mark->number > 0;
    *records = (tpk_record){.type = TPK_RECORD_GPU_INST, .gpu_inst = insts};
    return count;
}

static void note_block(kernel_walk *walk)
{
    const uint64_t number = tpk_block_number(walk->block.id, walk->kernel->grid);
    tpk_buffer *ranges = &walk->block_ranges;
    const size_t count = ranges->size / sizeof(tpk_id_range);
    tpk_id_range *last = count > 0 ? (tpk_id_range *)ranges->data + count - 1 : NULL;
    walk->block_count++;
    if (last != NULL && last->last + 1 == number) {
        last->last = number;
    } else if (number != UINT64_MAX && count < MOST_RANGES) {
        tpk_put_bytes(ranges, &(tpk_id_range){number, number}, sizeof(tpk_id_range));
    }
}

static bool is_in_place(walk_place place, mark_kind kind)
{
    switch (kind) {
    case MARK_INSTS:
    case MARK_IDS:
        return place == IN_WARP;
    case MARK_BEGIN:
        return place == BETWEEN_BLOCKS;
    case MARK_BLOCK:
        return place == AFTER_BEGIN;
    case MARK_END:
    case MARK_WARP:
        return place == AFTER_BLOCK_ID || place == BETWEEN_WARPS;
    case MARK_COUNT:
    case MARK_DROPPED:
        return place == AFTER_WARP_ID;
    case MARK_COMMENT:
        return true;
    default:
        return place == AFTER_BLOCK_ID;
    }
}

/* Takes a mark that yields no record. */
static void apply(kernel_walk *walk, const text_mark *mark)
{
    tpk_block *block = &walk->block;
    switch (mark->kind) {
    case MARK_BEGIN:
        walk->place = AFTER_BEGIN;
        break;
    case MARK_END:
        walk->place = BETWEEN_BLOCKS;
        break;
    case MARK_BLOCK:
        *block = (tpk_block){.id = mark->id};
        walk->place = AFTER_BLOCK_ID;
        break;
    case MARK_CLUSTER_ID:
    case MARK_CLUSTER_CTA:
        *(mark->kind == MARK_CLUSTER_ID ? &block->cluster_id : &block->id_in_cluster) = mark->id;
        block->has_cluster = true;
        break;
    case MARK_CLUSTER_RANK:
        block->rank_in_cluster = (uint32_t)mark->number;
        block->has_cluster = true;
        break;
    case MARK_WARP:
        walk->warp = (tpk_warp){.id = (uint32_t)mark->number};
        walk->keeps_next_half = false;
        walk->place = AFTER_WARP_ID;
        break;
    case MARK_DROPPED:
        walk->warp.dropped_count = mark->number;
        break;
    case MARK_COMMENT:
        if (walk->comment_count++ == 0) {
            walk->first_comment = walk->lines_before + mark->line + 1;
        }
        break;
    default:
        break;
    }
}

static tpk_status check_ids(const kernel_walk *walk, const text_mark *mark, tpk_error *error)
{
    if (mark->number == walk->warp.id && memcmp(&mark->id, &walk->block.id, sizeof mark->id) == 0) {
        return TPK_OK;
    }
    tpk_set_error(error, TPK_ERROR_INPUT, "the line's ids are not those of " WARP_FORMAT,
                  WARP_OF(walk));
    return tpk_walk_locate(walk, mark->line, error);
}

tpk_status tpk_walk_piece_status(const kernel_walk *walk, tpk_error *error)
{
    const text_piece *piece = walk->piece;
    if (piece->status == TPK_OK) {
        return TPK_OK;
    }
    *error = piece->error;
    return piece->error_lacks_place ? tpk_walk_locate(walk, piece->line_count, error)
                                    : piece->status;
}

static tpk_status step(kernel_walk *walk, tpk_record *records, size_t *count, tpk_error *error)
{
    text_piece *piece = walk->piece;
    *count = 1;
    while (walk->next_mark < piece->marks.size / sizeof(text_mark)) {
        text_mark *mark = (text_mark *)piece->marks.data + walk->next_mark;
        if (!is_in_place(walk->place, mark->kind)) {
            return fail_misplaced(walk, mark, error);
        }
        if (walk->place == AFTER_BLOCK_ID && (mark->kind == MARK_WARP || mark->kind == MARK_END)) {
            walk->place = BETWEEN_WARPS;
            note_block(walk);
            *records = (tpk_record){.type = TPK_RECORD_BLOCK, .block = &walk->block};
            return TPK_OK;
        }
        walk->next_mark++;
        if (mark->kind == MARK_INSTS) {
            *count = take_insts(walk, mark, records);
            return TPK_OK;
        }
        if (mark->kind == MARK_COUNT) {
            walk->warp.instruction_count = mark->number;
            walk->left = mark->number + walk->warp.dropped_count;
            walk->place = walk->left > 0 ? IN_WARP : BETWEEN_WARPS;
            *records = (tpk_record){.type = TPK_RECORD_WARP, .warp = &walk->warp};
            return TPK_OK;
        }
        if (mark->kind == MARK_IDS) {
            TPK_TRY(check_ids(walk, mark, error));
        }
        apply(walk, mark);
    }
    TPK_TRY(tpk_walk_piece_status(walk, error));
    walk->lines_before += piece->line_count;
    return TPK_END;
}

tpk_status tpk_walk_next(kernel_walk *walk, tpk_record *records, size_t *count, tpk_error *error)
{
    tpk_record record = {0};
    do {
        TPK_TRY(step(walk, &record, count, error));
    } while (walk->skipped != 0 && record.type > walk->skipped);
    walk->skipped = 0;
    *records = record;
    return TPK_OK;
}

static int compare_ranges(const void *left, const void *right)
{
    const uint64_t a = ((const tpk_id_range *)left)->first;
    const uint64_t b = ((const tpk_id_range *)right)->first;
    return (a > b) - (a < b);
}

static void put_block(tpk_buffer *text, uint64_t number, tpk_dim3 grid)
{
    const tpk_dim3 id = tpk_block_at(number, grid);
    tpk_put_format(text, "(%" PRIu32 ",%" PRIu32 ",%" PRIu32 ")", id.x, id.y, id.z);
}

static void put_absent_blocks(tpk_buffer *text, kernel_walk *walk)
{
    const tpk_dim3 grid = walk->kernel->grid;
    tpk_id_range *ranges = (tpk_id_range *)walk->block_ranges.data;
    const size_t count = walk->block_ranges.size / sizeof *ranges;
    if (count > 1) {
        qsort(ranges, count, sizeof *ranges, compare_ranges);
    }
    uint64_t first = 0;
    unsigned named = 0;
    for (size_t i = 0; i <= count && named <= RANGES_NAMED; i++) {
        const uint64_t end = i < count ? ranges[i].first : tpk_dim3_volume(grid);
        if (first < end && named++ == RANGES_NAMED) {
            tpk_put_text(text, " ...");
        } else if (first < end) {
            tpk_put_text(text, named > 1 ? ", " : "");
            put_block(text, first, grid);
            if (end - 1 > first) {
                tpk_put_text(text, " to ");
                put_block(text, end - 1, grid);
            }
        }
        first = i < count && ranges[i].last >= first ? ranges[i].last + 1 : first;
    }
    tpk_put_byte(text, '\0');
}

static bool may_notify(kernel_walk *walk)
{
    if (walk->notices++ == MOST_NOTICES) {
        tpk_notify(walk->hooks, "more kernels lack blocks or have comments; they are not listed");
    }
    return walk->notices <= MOST_NOTICES;
}

static void give_notices(kernel_walk *walk)
{
    const uint64_t grid = tpk_dim3_volume(walk->kernel->grid);
    if (walk->block_count < grid && may_notify(walk)) {
        tpk_buffer text = {0};
        put_absent_blocks(&text, walk);
        tpk_notify(walk->hooks, "%s: %" PRIu64 " of %" PRIu64 " blocks are absent: %s", walk->name,
                   grid - walk->block_count, grid, text.failed ? "..." : (const char *)text.data);
        tpk_buffer_free(&text);
    }
    if (walk->comment_count > 0 && may_notify(walk)) {
        tpk_notify(walk->hooks,
                   "%s: line %" PRIu64 ": comments after the header are not kept (%" PRIu64
                   " in this kernel)",
                   walk->name, walk->first_comment, walk->comment_count);
    }
}

tpk_status tpk_walk_end_kernel(kernel_walk *walk, tpk_error *error)
{
    if (walk->place == BETWEEN_BLOCKS) {
        give_notices(walk);
        return TPK_OK;
    }
    if (walk->place == IN_WARP) {
        (void)fail_short_warp(walk, "the file is truncated: ", error);
    } else {
        tpk_set_error(error, TPK_ERROR_INPUT,
                      "the file is truncated: its last block has no #END_TB");
    }
    tpk_prefix_error(error, "%s: line %" PRIu64, walk->name, walk->lines_before);
    return TPK_ERROR_INPUT;
}

void tpk_walk_free(kernel_walk *walk)
{
    tpk_buffer_free(&walk->block_ranges);
}
