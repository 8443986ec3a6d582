/* Prints the distances between threads. */
#include "analyze/pretty.h"
#include <inttypes.h>

enum { DISTANCE_BINS = 129, FINE_BITS = 20, SHOWN_NEIGHBOURS = 7 };

static void add_range(cli_table *table, const char *name, tpk_address_range range)
{
    cli_table_add(table, "%s", name);
    cli_table_add_count(table, range.accesses);
    const uint64_t values[] = {range.least, range.greatest, range.greatest - range.least};
    for (size_t i = 0; i < TPK_COUNT_OF(values); i++) {
        range.accesses > 0 ? cli_table_add(table, "0x%" PRIx64, values[i])
                           : cli_table_add(table, "-");
    }
}

static void put_ranges(analysis_job *job, const tpk_threads_report *report)
{
    cli_table table = {.columns = "lrrrr"};
    cli_table_add_headings(&table, "|accesses|lowest|highest|difference");
    add_range(&table, "reads", report->reads);
    add_range(&table, "writes", report->writes);
    put_section(job, report->line_size > 1 ? "Address ranges, in lines" : "Address ranges", &table,
                0);
}

static void add_neighbours(const analysis_job *job, cli_table *table,
                           const tpk_threads_report *report, size_t thread)
{
    const tpk_neighbour *nearest = report->nearest + thread * report->nearest_count;
    tpk_buffer list = {0};
    for (size_t i = 0; i < report->nearest_count; i++) {
        if (i == SHOWN_NEIGHBOURS && job->top != UINT64_MAX) {
            tpk_put_text(&list, ", ...");
            break;
        }
        tpk_put_format(&list, "%s%" PRIu64 " (%s)", i > 0 ? ", " : "",
                       report->threads[nearest[i].thread].id,
                       tpk_wide_text(nearest[i].distance).text);
    }
    table->cells.failed |= list.failed;
    cli_table_add(table, "%.*s", (int)list.size, list.size > 0 ? (const char *)list.data : "");
    tpk_buffer_free(&list);
}

static void add_next(cli_table *table, const tpk_threads_report *report, size_t thread,
                     bool by_address)
{
    const tpk_thread_row *row = &report->threads[thread];
    if (thread + 1 == report->thread_count) {
        cli_table_add_headings(table, by_address ? "-|-|-" : "-");
        return;
    }
    cli_table_add(table, "%s", tpk_wide_text(row->distance_to_next).text);
    if (by_address) {
        cli_table_add(table, "%.1f",
                      tpk_wide_value(row->distance_to_next) / (double)report->positions);
        cli_table_add(table, "%s%s", tpk_wide_value(row->direction_to_next) > 0 ? "+" : "",
                      tpk_wide_text(row->direction_to_next).text);
    }
}

static void put_threads(analysis_job *job, const tpk_threads_report *report)
{
    const bool by_address = job->options.metric == TPK_METRIC_ADDRESS;
    cli_table table = {.columns = by_address ? "rrrrrl" : "rrrl"};
    cli_table_add_headings(&table, "thread|accesses");
    cli_table_add_headings(&table, by_address ? "to next|average|direction" : "to next");
    cli_table_add_headings(&table, "nearest (distance)");
    const size_t shown = rows_shown(job, report->thread_count);
    for (size_t i = 0; i < shown; i++) {
        cli_table_add(&table, "%" PRIu64, report->threads[i].id);
        cli_table_add_count(&table, report->threads[i].accesses);
        add_next(&table, report, i, by_address);
        add_neighbours(job, &table, report, i);
    }
    put_section(job, "Threads, in order of first appearance", &table, report->thread_count - shown);
}

/* 0, then by powers of 4 while the bounds are short enough to read, then by powers of 16. */
static unsigned bound_bits(tpk_wide distance)
{
    const unsigned bits =
        distance.high != 0 ? 64 + tpk_bit_width(distance.high) : tpk_bit_width(distance.low);
    const unsigned step = bits <= FINE_BITS ? 2 : 4;
    return (bits + step - 1) / step * step;
}

static void put_distances(analysis_job *job, const tpk_threads_report *report)
{
    uint64_t to_next[DISTANCE_BINS] = {0};
    uint64_t to_nearest[DISTANCE_BINS] = {0};
    const size_t count = report->thread_count;
    for (size_t i = 0; i < count; i++) {
        to_next[bound_bits(report->threads[i].distance_to_next)] += i + 1 < count;
        if (report->nearest_count > 0) {
            to_nearest[bound_bits(report->nearest[i * report->nearest_count].distance)]++;
        }
    }
    cli_table table = {.columns = "lrlrl"};
    cli_table_add_headings(&table, "distance|to next||to nearest|");
    for (unsigned bin = 0; bin < DISTANCE_BINS; bin++) {
        if (to_next[bin] + to_nearest[bin] == 0) {
            continue;
        }
        if (bin == 0) {
            cli_table_add(&table, "0");
        } else if (bin <= FINE_BITS) {
            cli_table_add(&table, "below %s", cli_count(UINT64_C(1) << bin).text);
        } else {
            cli_table_add(&table, "below 2^%u", bin);
        }
        add_share(&table, share_of(to_next[bin], count - 1));
        add_share(&table, share_of(to_nearest[bin], count));
    }
    put_section(job, "Share of threads by distance", &table, 0);
}

static void add_change(cli_table *table, uint64_t before, uint64_t after)
{
    cli_table_add(table, "%+.1f%%", 100 * share_of(after, before) - 100);
}

static void put_transactions(analysis_job *job, const tpk_threads_report *report)
{
    const tpk_transactions *sides[] = {&report->before, &report->after};
    const uint64_t most = sides[sides[1]->sectors > sides[0]->sectors]->sectors;
    cli_table table = {.columns = "lrrrrl"};
    cli_table_add_headings(&table, "|warps|requests");
    cli_table_add(&table, "%" PRIu64 " B lines", report->transaction_line_size);
    cli_table_add_headings(&table, "sectors|");
    for (size_t i = 0; i < TPK_COUNT_OF(sides); i++) {
        cli_table_add(&table, "%s", i == 0 ? "before" : "after");
        cli_table_add_count(&table, sides[i]->warps);
        cli_table_add_count(&table, sides[i]->requests);
        cli_table_add_count(&table, sides[i]->lines);
        cli_table_add_count(&table, sides[i]->sectors);
        cli_table_add_bar(&table, share_of(sides[i]->sectors, most), BAR_WIDTH);
    }
    cli_table_add(&table, "change");
    add_change(&table, report->before.warps, report->after.warps);
    add_change(&table, report->before.requests, report->after.requests);
    add_change(&table, report->before.lines, report->after.lines);
    add_change(&table, report->before.sectors, report->after.sectors);
    cli_table_add_headings(&table, "");
    put_section(job, "Memory transactions, in the trace's warps and in the new ones", &table, 0);
    if (report->after.sectors == report->before.sectors) {
        tpk_put_text(&job->text, "  No grouping was found that needs fewer sectors.\n");
    }
    tpk_put_text(&job->text, "  --format csv gives each thread's new warp.\n");
}

static void put_metric(analysis_job *job, const tpk_threads_report *report)
{
    if (job->options.metric == TPK_METRIC_LINES) {
        tpk_put_text(&job->text, "Distance: the lines that only one of two threads touches\n");
        return;
    }
    tpk_put_format(&job->text, "Distance: differences summed over %s accesses aligned by %s\n",
                   cli_count(report->positions).text,
                   job->options.alignment == TPK_ALIGN_PC ? "pc" : "position");
    size_t short_count = 0;
    for (size_t i = 0; i < report->thread_count; i++) {
        short_count += report->threads[i].accesses < report->positions;
    }
    if (short_count > 0) {
        tpk_put_format(&job->text,
                       "%s threads have fewer, and each missing access counts as address 0.\n"
                       "--metric lines compares such threads by the lines that they touch.\n",
                       cli_count(short_count).text);
    }
}

static void put_pretty(analysis_job *job, const tpk_threads_report *report)
{
    tpk_put_format(&job->text, "%s threads, %s accesses, line size %" PRIu64 "\n",
                   cli_count(report->thread_count).text,
                   cli_count(report->reads.accesses + report->writes.accesses).text,
                   report->line_size);
    put_metric(job, report);
    put_ranges(job, report);
    put_threads(job, report);
    if (report->thread_count > 1) {
        put_distances(job, report);
    }
    if (job->options.regrouping != TPK_REGROUP_NONE) {
        put_transactions(job, report);
    }
}

tpk_status run_threads(analysis_job *job)
{
    tpk_threads_report *report = NULL;
    TPK_TRY(tpk_analyze_threads(job->reader, &job->options, &report, &job->error));
    (job->format == FORMAT_CLASSIC ? put_classic : put_pretty)(job, report);
    tpk_threads_report_free(report);
    return TPK_OK;
}
