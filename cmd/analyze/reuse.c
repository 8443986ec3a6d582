/* Prints reuse distances and the miss-ratio curve. */
#include "analyze/pretty.h"
#include "analyze/sheet.h"
#include <inttypes.h>

/* The accesses with a distance from capacity / 2 up to below the capacity, a power of two. */
static uint64_t hits_gained(const tpk_reuse_report *report, uint64_t capacity)
{
    uint64_t hits = 0;
    for (size_t i = capacity / 2; i < capacity && i < report->distance_count; i++) {
        hits += report->counts[i];
    }
    return hits;
}

/* The curve ends with the first cache that holds every reuse. */
static bool is_on_curve(const tpk_reuse_report *report, uint64_t capacity)
{
    return report->accesses > 0 && (capacity == 1 || capacity / 2 < report->distance_count);
}

static void put_pretty(analysis_job *job, const tpk_reuse_report *report)
{
    tpk_put_format(&job->text, "%s accesses to %s lines of %" PRIu64 " B\n",
                   cli_count(report->accesses).text, cli_count(report->lines).text,
                   report->line_size);
    if (report->accesses == 0) {
        return;
    }
    cli_table distances = {.columns = "rrrl"};
    cli_table curve = {.columns = "rrrrl"};
    cli_table_add_headings(&distances, "distance|accesses|share|");
    cli_table_add_headings(&curve, "lines|size|misses|ratio|");
    uint64_t misses = report->accesses;
    for (uint64_t capacity = 1; is_on_curve(report, capacity); capacity *= 2) {
        const uint64_t hits = hits_gained(report, capacity);
        misses -= hits;
        if (hits > 0) {
            capacity <= 2 ? cli_table_add(&distances, "%" PRIu64, capacity - 1)
                          : cli_table_add(&distances, "%s-%s", cli_count(capacity / 2).text,
                                          cli_count(capacity - 1).text);
            cli_table_add(&distances, "%s", cli_count(hits).text);
            add_share(&distances, share_of(hits, report->accesses));
        }
        if (hits > 0 || capacity == 1 || job->top == UINT64_MAX) {
            cli_table_add(&curve, "%s", cli_count(capacity).text);
            cli_table_add(&curve, "%s", cli_bytes(capacity * report->line_size).text);
            cli_table_add(&curve, "%s", cli_count(misses).text);
            add_share(&curve, share_of(misses, report->accesses));
        }
    }
    cli_table_add(&distances, "first use");
    cli_table_add(&distances, "%s", cli_count(report->lines).text);
    add_share(&distances, share_of(report->lines, report->accesses));
    put_section(job, "Reuse distance, in distinct lines", &distances, 0);
    put_section(job, "Misses of a fully associative LRU cache", &curve, 0);
}

static void write_cache(sheet *out, const tpk_reuse_report *report, uint64_t lines, uint64_t misses)
{
    sheet_number(out, lines);
    sheet_number(out, lines * report->line_size);
    sheet_number(out, misses);
    sheet_ratio(out, misses, report->accesses);
}

static void write_sheet(sheet *out, const tpk_reuse_report *report)
{
    if (sheet_summary(out, "line_size,accesses,lines")) {
        sheet_number(out, report->line_size);
        sheet_number(out, report->accesses);
        sheet_number(out, report->lines);
    }
    bool wanted = sheet_table(out, "curve", "cache_lines,cache_bytes,misses,miss_ratio");
    uint64_t misses = report->accesses;
    for (uint64_t capacity = 1; wanted && is_on_curve(report, capacity); capacity *= 2) {
        misses -= hits_gained(report, capacity);
        write_cache(out, report, capacity, misses);
    }
    wanted = sheet_table(out, "distances",
                         "distance,accesses,cache_lines,cache_bytes,misses,miss_ratio");
    misses = report->accesses;
    for (size_t distance = 0; wanted && distance < report->distance_count; distance++) {
        if (report->counts[distance] > 0) {
            misses -= report->counts[distance];
            sheet_number(out, distance);
            sheet_number(out, report->counts[distance]);
            write_cache(out, report, distance + 1, misses);
        }
    }
    sheet_end(out);
}

tpk_status run_reuse(analysis_job *job)
{
    tpk_reuse_report *report = NULL;
    TPK_TRY(tpk_analyze_reuse(job->reader, &job->options.common, &report, &job->error));
    if (job->format == FORMAT_PRETTY) {
        put_pretty(job, report);
    } else {
        write_sheet(&(sheet){.job = job}, report);
    }
    tpk_reuse_report_free(report);
    return TPK_OK;
}
