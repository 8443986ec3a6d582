/* Prints the instruction mix. */
#include "analyze/pretty.h"
#include "util/array.h"
#include <inttypes.h>
#include <stdlib.h>

static bool has_lanes(const tpk_mix_report *report)
{
    return report->counted == TPK_RECORD_GPU_INST;
}

static void put_rows(analysis_job *job, const tpk_mix_report *report, const tpk_mix *mix,
                     bool by_class)
{
    const tpk_mix_row *rows = by_class ? mix->classes : mix->opcodes;
    const size_t count = by_class ? mix->class_count : mix->opcode_count;
    const size_t shown = by_class ? count : rows_shown(job, count);
    cli_table table = {.columns = "llrrrl"};
    cli_table_add_headings(&table, by_class ? "class||count" : "name|class|count");
    cli_table_add_headings(&table, has_lanes(report) ? "lanes|share|" : "|share|");
    for (size_t i = 0; i < shown; i++) {
        cli_table_add(&table, "%s", rows[i].name);
        cli_table_add(&table, "%s", by_class ? "" : rows[i].class_name);
        cli_table_add_count(&table, rows[i].count);
        has_lanes(report) ? cli_table_add(&table, "%.1f", share_of(rows[i].lanes, rows[i].count))
                          : cli_table_add_headings(&table, "");
        add_share(&table, share_of(rows[i].count, mix->count));
    }
    const char *kinds = has_lanes(report)                      ? "Opcodes"
                        : report->counted == TPK_RECORD_PACKET ? "Commands"
                                                               : "Types";
    put_section(job, by_class ? "Classes" : kinds, &table, count - shown);
}

static void put_lanes(analysis_job *job, const tpk_mix *mix)
{
    static const unsigned firsts[] = {0, 1, 2, 9, 17, 25, TPK_WARP_SIZE, TPK_WARP_SIZE + 1};
    cli_table table = {.columns = "rrrl"};
    cli_table_add_headings(&table, "lanes|count|share|");
    for (size_t i = 0; i + 1 < TPK_COUNT_OF(firsts); i++) {
        uint64_t count = 0;
        for (unsigned lanes = firsts[i]; lanes < firsts[i + 1]; lanes++) {
            count += mix->with_lanes[lanes];
        }
        if (count > 0) {
            firsts[i] + 1 == firsts[i + 1]
                ? cli_table_add(&table, "%u", firsts[i])
                : cli_table_add(&table, "%u-%u", firsts[i], firsts[i + 1] - 1);
            cli_table_add_count(&table, count);
            add_share(&table, share_of(count, mix->count));
        }
    }
    put_section(job, "Active lanes", &table, 0);
}

static void put_mix(analysis_job *job, const tpk_mix_report *report, const tpk_mix *mix)
{
    tpk_put_format(&job->text, "%s %s", cli_count(mix->count).text, report->unit);
    if (has_lanes(report)) {
        tpk_put_format(&job->text, ", %.1f active lanes on average, %.1f%% divergent",
                       share_of(mix->lanes, mix->count),
                       100 * share_of(mix->divergent, mix->count));
    }
    tpk_put_byte(&job->text, '\n');
    if (mix->count > 0) {
        put_rows(job, report, mix, true);
        put_rows(job, report, mix, false);
    }
    if (mix->count > 0 && has_lanes(report)) {
        put_lanes(job, mix);
    }
}

/* The launches with the most instructions. */
typedef struct ranking {
    tpk_buffer mixes; /* without their rows */
    uint64_t wanted, launches;
} ranking;

static int compare_kernels(const void *left_item, const void *right_item)
{
    const tpk_mix *left = left_item, *right = right_item;
    if (left->count != right->count) {
        return left->count > right->count ? -1 : 1;
    }
    return TPK_COMPARE(left->kernel_id, right->kernel_id);
}

static size_t keep_longest(ranking *self)
{
    size_t count = self->mixes.size / sizeof(tpk_mix);
    qsort(self->mixes.data, count, sizeof(tpk_mix), compare_kernels);
    count = count < self->wanted ? count : self->wanted;
    self->mixes.size = count * sizeof(tpk_mix);
    return count;
}

static tpk_status rank_kernel(void *context, const tpk_mix *mix, tpk_error *error)
{
    ranking *self = context;
    self->launches++;
    tpk_put_bytes(&self->mixes, mix, sizeof *mix);
    if (self->mixes.size / sizeof *mix / 2 > self->wanted) {
        keep_longest(self);
    }
    return self->mixes.failed ? tpk_fail_memory(error) : TPK_OK;
}

static void put_kernels(analysis_job *job, const tpk_mix_report *report, ranking *longest)
{
    cli_table table = {.columns = "rlrrrrl"};
    cli_table_add_headings(&table, "id|name|count|lanes|divergent|share|");
    const size_t shown = keep_longest(longest);
    for (size_t i = 0; i < shown; i++) {
        const tpk_mix *mix = (const tpk_mix *)longest->mixes.data + i;
        add_kernel(job, &table, mix->kernel_id, mix->kernel_name);
        cli_table_add_count(&table, mix->count);
        cli_table_add(&table, "%.1f", share_of(mix->lanes, mix->count));
        cli_table_add(&table, "%.1f%%", 100 * share_of(mix->divergent, mix->count));
        add_share(&table, share_of(mix->count, report->total.count));
    }
    put_section(job, "Kernels, longest first", &table, longest->launches - shown);
    for (size_t i = 0; i < report->kernel_count; i++) {
        tpk_put_byte(&job->text, '\n');
        cli_put_line(&job->text, job->app.colour, CLI_BOLD, "Kernel %" PRIu64 ": %s",
                     report->kernels[i].kernel_id, report->kernels[i].kernel_name);
        put_mix(job, report, &report->kernels[i]);
    }
}

/* Only --all needs the report to keep each launch. */
tpk_status run_mix(analysis_job *job)
{
    ranking longest = {.wanted = job->top};
    tpk_analysis_options options = job->options.common;
    options.take_kernel = job->top != UINT64_MAX ? rank_kernel : NULL;
    options.take_context = &longest;
    tpk_mix_report *report = NULL;
    tpk_status status = tpk_analyze_mix(job->reader, &options, &report, &job->error);
    for (size_t i = 0; status == TPK_OK && i < report->kernel_count; i++) {
        status = rank_kernel(&longest, &report->kernels[i], &job->error);
    }
    if (status == TPK_OK) {
        put_mix(job, report, &report->total);
    }
    if (status == TPK_OK && longest.launches > 1) {
        put_kernels(job, report, &longest);
    }
    tpk_buffer_free(&longest.mixes);
    tpk_mix_report_free(report);
    return status;
}
