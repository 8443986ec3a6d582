#include "analysis/threads/regroup.h"

#include "analysis/walk.h"
#include "threads/op_classes.h"
#include "util/array.h"
#include "util/bits.h"
#include <stdlib.h>

static tpk_status order_greedily(tpk_search *search, const tpk_threads_options *options,
                                 uint32_t *order, tpk_error *error)
{
    size_t placed = 0;
    for (uint32_t first = 0; first < search->vectors->count; first++) {
        if (search->removed[first]) {
            continue;
        }
        TPK_TRY(tpk_check_cancel(&options->common.hooks, error));
        search->calls->remove(search, first);
        order[placed++] = first;
        tpk_neighbour others[TPK_WARP_SIZE];
        tpk_nearest nearest = tpk_nearest_start(others, options->warp_size - 1);
        if (nearest.capacity > 0) {
            search->calls->find(search, &first, 1, 0, &nearest);
        }
        for (size_t i = 0; i < nearest.count; i++) {
            search->calls->remove(search, (uint32_t)others[i].thread);
            order[placed++] = (uint32_t)others[i].thread;
        }
    }
    return TPK_OK;
}

typedef struct cluster_order {
    const tpk_thread_row *rows;
    const tpk_sum *totals;
} cluster_order;

static int compare_by_cluster(const void *left_item, const void *right_item, void *context)
{
    const cluster_order *by = context;
    const uint32_t left = *(const uint32_t *)left_item;
    const uint32_t right = *(const uint32_t *)right_item;
    if (by->rows[left].cluster != by->rows[right].cluster) {
        return by->rows[left].cluster < by->rows[right].cluster ? -1 : 1;
    }
    if (by->totals[left] != by->totals[right]) {
        return by->totals[left] < by->totals[right] ? -1 : 1;
    }
    return TPK_COMPARE(left, right);
}

static tpk_status order_by_cluster(const tpk_vectors *aligned, const tpk_threads_options *options,
                                   tpk_thread_row *rows, tpk_threads_report *report,
                                   uint32_t *order, tpk_error *error)
{
    const size_t count = aligned->count;
    const size_t wanted = options->cluster_count != 0
                              ? options->cluster_count
                              : (count + options->warp_size - 1) / options->warp_size;
    report->cluster_count = wanted < count ? wanted : count;
    TPK_TRY(tpk_cluster_threads(aligned, options, rows, &report->cluster_count, error));
    for (uint32_t thread = 0; thread < count; thread++) {
        order[thread] = thread;
    }
    cluster_order by = {rows, aligned->totals};
    qsort_r(order, count, sizeof *order, compare_by_cluster, &by);
    return TPK_OK;
}

static void cut_into_warps(const uint32_t *order, size_t count, uint32_t warp_size,
                           tpk_buffer *warps)
{
    for (size_t first = 0; first < count; first += warp_size) {
        tpk_table_warp warp = {0};
        for (uint32_t lane = 0; lane < warp_size && first + lane < count; lane++) {
            warp.threads[lane] = order[first + lane];
            warp.mask |= UINT32_C(1) << lane;
        }
        tpk_put_bytes(warps, &warp, sizeof warp);
    }
}

static tpk_status count_requests(const tpk_buffer *merged, tpk_op_classes *classes,
                                 uint64_t line_size, tpk_transactions *sum, tpk_error *error)
{
    const tpk_gpu_inst *insts = (const tpk_gpu_inst *)merged->data;
    for (size_t i = 0; i < merged->size / sizeof *insts; i++) {
        const tpk_op_entry *entry = tpk_op_classes_find(classes, insts[i].op);
        if (entry == NULL) {
            return tpk_fail_memory(error);
        }
        tpk_sector sectors[TPK_MAX_SECTORS];
        uint64_t null_lanes = 0;
        const unsigned count = tpk_coalesce(&insts[i], &entry->op_class, sectors, &null_lanes);
        sum->requests++;
        sum->sectors += count;
        for (unsigned k = 0; k < count; k++) {
            sum->lines += k == 0 || (sectors[k].address ^ sectors[k - 1].address) >= line_size;
        }
    }
    return TPK_OK;
}

static tpk_status count_transactions(const tpk_thread_table *table, const tpk_buffer *list,
                                     uint64_t line_size, tpk_transactions *sum, tpk_error *error)
{
    const tpk_table_warp *warps = (const tpk_table_warp *)list->data;
    tpk_merger merger = {0};
    tpk_op_classes classes = {0};
    tpk_status status = list->failed ? tpk_fail_memory(error) : TPK_OK;
    *sum = (tpk_transactions){.warps = list->size / sizeof *warps};
    for (size_t i = 0; i < sum->warps && status == TPK_OK; i++) {
        tpk_merger_clear(&merger);
        status = tpk_merger_add(&merger, table, &warps[i], error);
        if (status == TPK_OK) {
            status = count_requests(&merger.insts, &classes, line_size, sum, error);
        }
    }
    tpk_merger_free(&merger);
    tpk_op_classes_free(&classes);
    return status;
}

/* The search for the grouping that needs the fewest sectors. */
typedef struct contest {
    const tpk_thread_table *table;
    const tpk_threads_options *options;
    tpk_thread_row *rows;
    tpk_threads_report *report;
    tpk_vectors slots;
    tpk_buffer warps; /* the current entry */
} contest;

/* Makes the current warps the result, unless an earlier entry is better. */
static tpk_status enter(contest *self, tpk_error *error)
{
    tpk_threads_report *report = self->report;
    tpk_transactions sum;
    TPK_TRY(
        count_transactions(self->table, &self->warps, report->transaction_line_size, &sum, error));
    if (report->after.warps > 0 && sum.sectors > report->after.sectors) {
        return TPK_OK;
    }
    report->after = sum;
    for (uint32_t number = 0; number < sum.warps; number++) {
        const tpk_table_warp *warp = (const tpk_table_warp *)self->warps.data + number;
        for (uint32_t mask = warp->mask, lane = 0; mask != 0; mask &= mask - 1, lane++) {
            tpk_thread_row *row = &self->rows[warp->threads[tpk_first_lane(mask)]];
            row->warp = number;
            row->lane = lane;
        }
    }
    return TPK_OK;
}

static tpk_status refine_and_enter(contest *self, tpk_error *error)
{
    if (self->warps.failed) {
        return tpk_fail_memory(error);
    }
    TPK_TRY(tpk_refine_warps(&self->slots, (tpk_table_warp *)self->warps.data,
                             self->warps.size / sizeof(tpk_table_warp),
                             &self->options->common.hooks, error));
    return enter(self, error);
}

/* The trace's own warps take part, so the result is never worse than they are. */
static tpk_status choose_grouping(contest *self, const uint32_t *order, tpk_error *error)
{
    tpk_threads_report *report = self->report;
    report->transaction_line_size =
        report->line_size < TPK_SECTOR_SIZE ? TPK_GPU_LINE_SIZE : report->line_size;
    if (!tpk_list_slots(&self->slots, self->table)) {
        return tpk_fail_memory(error);
    }
    TPK_TRY(tpk_warps_by_id(self->table, self->options->warp_size, &self->warps, error));
    TPK_TRY(enter(self, error));
    report->before = report->after;
    TPK_TRY(refine_and_enter(self, error));
    self->warps.size = 0;
    cut_into_warps(order, self->table->thread_count, self->options->warp_size, &self->warps);
    return refine_and_enter(self, error);
}

tpk_status tpk_regroup_threads(const tpk_thread_table *table, const tpk_vectors *aligned,
                               tpk_search *search, const tpk_threads_options *options,
                               tpk_thread_row *rows, tpk_threads_report *report, tpk_error *error)
{
    uint32_t *order = calloc(table->thread_count, sizeof *order);
    if (order == NULL) {
        return tpk_fail_memory(error);
    }
    tpk_status status = options->regrouping == TPK_REGROUP_GREEDY
                            ? order_greedily(search, options, order, error)
                            : order_by_cluster(aligned, options, rows, report, order, error);
    contest choice = {.table = table, .options = options, .rows = rows, .report = report};
    if (status == TPK_OK) {
        status = choose_grouping(&choice, order, error);
    }
    tpk_vectors_free(&choice.slots);
    tpk_buffer_free(&choice.warps);
    free(order);
    return status;
}
