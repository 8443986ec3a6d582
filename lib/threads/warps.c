#include "threads/warps.h"

#include "util/array.h"
#include "util/bits.h"
#include "util/error.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracepack/coalesce.h>

enum { MAX_ACCESS_SIZE = 4096, OPCODE_SIZE = 24 };

#define NO_STEP UINT32_MAX

/* The n-th execution of one site by the warp. */
typedef struct step {
    uint64_t pc;
    uint32_t position; /* the latest at which a thread has it */
    uint32_t number;   /* in order of creation */
    uint32_t site, mask;
    uint32_t next;      /* the site's next execution */
    uint32_t last_lane; /* the head of its list of lanes, highest first */
} step;

typedef struct lane_link {
    uint32_t access, previous;
} lane_link;

typedef struct tpk_merger_site {
    const tpk_gpu_op *ops[2];          /* for a piece of the greatest width, and for the rest */
    uint32_t warp_stamp, thread_stamp; /* say whether the next two are current */
    uint32_t first_step, last_step;
} merger_site;

static int compare(uint64_t left, uint64_t right)
{
    return TPK_COMPARE(left, right);
}

static int compare_threads(const void *left_item, const void *right_item)
{
    const tpk_table_thread *left = *(const tpk_table_thread *const *)left_item;
    const tpk_table_thread *right = *(const tpk_table_thread *const *)right_item;
    return 8 * compare(left->block_id, right->block_id) +
           4 * compare(left->warp_id, right->warp_id) +
           2 * compare(left->local_id, right->local_id) + compare(left->id, right->id);
}

/* Lanes go by the local ids if those give each thread its own; else they are filled in order. */
static void place_threads(tpk_table_warp *warp, const tpk_thread_table *table,
                          const tpk_table_thread *const *members, size_t count)
{
    uint32_t named = 0;
    for (size_t i = 0; i < count; i++) {
        named |= UINT32_C(1) << members[i]->local_id % TPK_WARP_SIZE;
    }
    *warp = (tpk_table_warp){.block_id = members[0]->block_id};
    for (size_t i = 0; i < count; i++) {
        const size_t lane =
            tpk_count_lanes(named) == count ? members[i]->local_id % TPK_WARP_SIZE : i;
        warp->threads[lane] = (uint32_t)(members[i] - table->threads);
        warp->mask |= UINT32_C(1) << lane;
    }
}

tpk_status tpk_warps_by_id(const tpk_thread_table *table, unsigned warp_size, tpk_buffer *warps,
                           tpk_error *error)
{
    const size_t total = table->thread_count;
    const tpk_table_thread **sorted = malloc((total + 1) * sizeof *sorted);
    if (sorted == NULL) {
        return tpk_fail_memory(error);
    }
    for (size_t i = 0; i < total; i++) {
        sorted[i] = &table->threads[i];
    }
    qsort(sorted, total, sizeof *sorted, compare_threads);
    for (size_t first = 0, end = 0; first < total; first = end) {
        while (end < total && end - first < warp_size &&
               sorted[end]->block_id == sorted[first]->block_id &&
               sorted[end]->warp_id == sorted[first]->warp_id) {
            end++;
        }
        tpk_table_warp warp;
        place_threads(&warp, table, sorted + first, end - first);
        tpk_put_bytes(warps, &warp, sizeof warp);
    }
    free(sorted);
    return warps->failed ? tpk_fail_memory(error) : TPK_OK;
}

static tpk_status prepare(tpk_merger *merger, const tpk_thread_table *table, tpk_error *error)
{
    for (size_t i = 0; i < table->site_count; i++) {
        if (table->sites[i].size > MAX_ACCESS_SIZE) {
            return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                            "an access at pc 0x%" PRIx64 " has %" PRIu32
                            " bytes; a warp's may have up to %d",
                            table->sites[i].pc, table->sites[i].size, MAX_ACCESS_SIZE);
        }
    }
    for (size_t i = 0; i < table->access_count; i++) {
        merger->has_address_zero |= table->addresses[i] == 0;
    }
    merger->sites = calloc(table->site_count + 1, sizeof *merger->sites);
    return merger->sites != NULL ? TPK_OK : tpk_fail_memory(error);
}

/* The step for the current thread's next access at a site. There is room for a new one. */
static step *next_step(tpk_merger *merger, const tpk_thread_table *table, uint32_t site_index)
{
    step *steps = (step *)merger->steps.data;
    merger_site *site = &merger->sites[site_index];
    if (site->warp_stamp != merger->warp_stamp) {
        site->warp_stamp = merger->warp_stamp;
        site->first_step = NO_STEP;
    }
    uint32_t *link = site->thread_stamp == merger->thread_stamp ? &steps[site->last_step].next
                                                                : &site->first_step;
    if (*link == NO_STEP) {
        const uint32_t number = (uint32_t)(merger->steps.size / sizeof *steps);
        steps[number] = (step){.pc = table->sites[site_index].pc,
                               .number = number,
                               .site = site_index,
                               .next = NO_STEP};
        merger->steps.size += sizeof *steps;
        *link = number;
    }
    site->thread_stamp = merger->thread_stamp;
    site->last_step = *link;
    return &steps[*link];
}

static bool add_lane(tpk_merger *merger, const tpk_thread_table *table, uint32_t thread_index,
                     unsigned lane)
{
    const tpk_table_thread *thread = &table->threads[thread_index];
    const uint32_t first_link = (uint32_t)(merger->lanes.size / sizeof(lane_link));
    lane_link *links = tpk_buffer_extend(&merger->lanes, thread->count * sizeof *links);
    if (links == NULL || tpk_buffer_reserve(&merger->steps, thread->count * sizeof(step)) == NULL) {
        return false;
    }
    merger->thread_stamp++;
    uint32_t position = 0;
    for (uint32_t i = 0; i < thread->count; i++) {
        step *shared = next_step(merger, table, table->site_of[thread->first + i]);
        links[i] = (lane_link){(uint32_t)thread->first + i, shared->last_lane};
        shared->last_lane = first_link + i;
        shared->mask |= UINT32_C(1) << lane;
        shared->position = position > shared->position ? position : shared->position;
        position = shared->position + 1;
    }
    return true;
}

/* A later lane can push a step past the site's next execution, which it does not share. */
static void keep_sites_in_order(step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (steps[i].next != NO_STEP && steps[steps[i].next].position <= steps[i].position) {
            steps[steps[i].next].position = steps[i].position + 1;
        }
    }
}

static int compare_steps(const void *left_item, const void *right_item)
{
    const step *left = left_item;
    const step *right = right_item;
    return 4 * compare(left->position, right->position) + 2 * compare(left->pc, right->pc) +
           compare(left->number, right->number);
}

static const tpk_gpu_op *make_op(tpk_merger *merger, const tpk_table_site *site, uint32_t width)
{
    tpk_gpu_op *op = tpk_arena_take(&merger->ops, sizeof *op + OPCODE_SIZE);
    if (op != NULL) {
        char *opcode = (char *)(op + 1);
        snprintf(opcode, OPCODE_SIZE, "%s.E.%u%s", site->is_write ? "STG" : "LDG", 8 * width,
                 merger->has_address_zero ? ".ZERO" : "");
        *op =
            (tpk_gpu_op){.pc = site->pc, .opcode = opcode, .flags = TPK_OP_MEMORY, .width = width};
        op->id = tpk_gpu_op_id(op);
    }
    return op;
}

static bool add_inst(tpk_merger *merger, const tpk_gpu_op *op, uint32_t mask,
                     const uint64_t *addresses)
{
    uint64_t offsets[TPK_WARP_SIZE];
    tpk_gpu_inst inst = {.op = op, .mask = mask};
    tpk_gpu_set_addresses(&inst, addresses, offsets);
    if (inst.offsets != NULL) {
        const size_t size = inst.offset_count * sizeof *offsets;
        void *kept = tpk_arena_take(&merger->offsets, size);
        if (kept == NULL) {
            return false;
        }
        inst.offsets = memcpy(kept, offsets, size);
    }
    tpk_put_bytes(&merger->insts, &inst, sizeof inst);
    return !merger->insts.failed;
}

/* An access wider than a lane's greatest becomes several instructions. */
static bool add_step(tpk_merger *merger, const tpk_thread_table *table, const step *shared)
{
    const lane_link *links = (const lane_link *)merger->lanes.data;
    const unsigned count = tpk_count_lanes(shared->mask);
    uint64_t addresses[TPK_WARP_SIZE];
    for (uint32_t k = count, link = shared->last_lane; k-- > 0; link = links[link].previous) {
        addresses[k] = table->addresses[links[link].access];
    }
    const tpk_table_site *site = &table->sites[shared->site];
    for (uint32_t left = site->size > 0 ? site->size : 1; left > 0;) {
        const uint32_t width = left < TPK_MAX_LANE_WIDTH ? left : TPK_MAX_LANE_WIDTH;
        const tpk_gpu_op **op = &merger->sites[shared->site].ops[width < TPK_MAX_LANE_WIDTH];
        *op = *op != NULL ? *op : make_op(merger, site, width);
        if (*op == NULL || !add_inst(merger, *op, shared->mask, addresses)) {
            return false;
        }
        left -= width;
        for (unsigned k = 0; k < count && left > 0; k++) {
            addresses[k] += width;
        }
    }
    return true;
}

tpk_status tpk_merger_add(tpk_merger *merger, const tpk_thread_table *table,
                          const tpk_table_warp *warp, tpk_error *error)
{
    if (merger->sites == NULL) {
        TPK_TRY(prepare(merger, table, error));
    }
    merger->warp_stamp++;
    merger->steps.size = merger->lanes.size = 0;
    for (uint32_t mask = warp->mask; mask != 0; mask &= mask - 1) {
        const unsigned lane = tpk_first_lane(mask);
        if (!add_lane(merger, table, warp->threads[lane], lane)) {
            return tpk_fail_memory(error);
        }
    }
    step *steps = (step *)merger->steps.data;
    const size_t count = merger->steps.size / sizeof *steps;
    keep_sites_in_order(steps, count);
    qsort(steps, count, sizeof *steps, compare_steps);
    for (size_t i = 0; i < count; i++) {
        if (!add_step(merger, table, &steps[i])) {
            return tpk_fail_memory(error);
        }
    }
    return TPK_OK;
}

void tpk_merger_clear(tpk_merger *merger)
{
    merger->insts.size = 0;
    tpk_arena_reset(&merger->offsets);
}

void tpk_merger_free(tpk_merger *merger)
{
    tpk_buffer_free(&merger->insts);
    tpk_buffer_free(&merger->steps);
    tpk_buffer_free(&merger->lanes);
    tpk_arena_free(&merger->offsets);
    tpk_arena_free(&merger->ops);
    free(merger->sites);
}
