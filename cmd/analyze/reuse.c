/* Prints reuse distances, miss-ratio curves and the working set. */
#include "analyze/pretty.h"
#include <inttypes.h>
#include <stdio.h>

static void put_distances(analysis_job *job, const tpk_reuse_report *report)
{
    cli_table distances = {.columns = "rrrl"};
    cli_table curve = {.columns = "rrrrl"};
    cli_table_add_headings(&distances, "distance|accesses|share|");
    cli_table_add_headings(&curve, "lines|size|misses|ratio|");
    uint64_t misses = report->accesses;
    for (uint64_t capacity = 1; capacity == 1 || misses > report->lines; capacity *= 2) {
        const uint64_t hits = misses - tpk_reuse_misses(report, capacity);
        misses -= hits;
        if (hits > 0) {
            capacity <= 2 ? cli_table_add(&distances, "%" PRIu64, capacity - 1)
                          : cli_table_add(&distances, "%s-%s", cli_count(capacity / 2).text,
                                          cli_count(capacity - 1).text);
            cli_table_add_count(&distances, hits);
            add_share(&distances, share_of(hits, report->accesses));
        }
        if (hits > 0 || capacity == 1 || job->top == UINT64_MAX) {
            cli_table_add_count(&curve, capacity);
            cli_table_add(&curve, "%s", cli_bytes(capacity * report->line_size).text);
            cli_table_add_count(&curve, misses);
            add_share(&curve, share_of(misses, report->accesses));
        }
    }
    cli_table_add(&distances, "first use");
    cli_table_add_count(&distances, report->lines);
    add_share(&distances, share_of(report->lines, report->accesses));
    put_section(job, "Reuse distance, in distinct lines", &distances, 0);
    put_section(job, "Misses of a fully associative LRU cache", &curve, 0);
}

static uint64_t lines_of(const tpk_cache_point *cache)
{
    return (uint64_t)cache->ways * cache->sets;
}

/* The least size above `lines` that any of the caches has; 0 if none. */
static uint64_t next_size(const tpk_reuse_report *report, uint64_t lines)
{
    uint64_t next = 0;
    for (size_t i = 0; i < report->cache_count; i++) {
        const uint64_t own = lines_of(&report->caches[i]);
        next = own > lines && (next == 0 || own < next) ? own : next;
    }
    return next;
}

/* A curve ends once only first uses miss, and would stay there. */
static void add_ratio(cli_table *table, const tpk_reuse_report *report, uint32_t ways,
                      uint64_t lines)
{
    const uint64_t sets = lines / ways;
    for (size_t i = 0; lines % ways == 0 && (sets & (sets - 1)) == 0 && i < report->cache_count;
         i++) {
        const tpk_cache_point *cache = &report->caches[i];
        if (cache->ways == ways &&
            (cache->sets == sets || (cache->sets < sets && cache->misses == report->lines))) {
            cli_table_add(table, "%.1f%%", 100 * share_of(cache->misses, report->accesses));
            return;
        }
    }
    cli_table_add_headings(table, "");
}

static void put_caches(analysis_job *job, const tpk_reuse_report *report)
{
    enum { MOST_CURVES = 16, LEAST_LINES = 16 };
    uint32_t ways[MOST_CURVES];
    char columns[MOST_CURVES + 3] = "rr";
    cli_table table = {.columns = columns};
    size_t count = 0;
    cli_table_add(&table, "size");
    for (size_t i = 0; i < report->cache_count && count < MOST_CURVES; i++) {
        if (report->caches[i].sets == 1) {
            columns[count + 2] = 'r';
            ways[count++] = report->caches[i].ways;
            cli_table_add(&table, "%" PRIu32 "-way", report->caches[i].ways);
        }
    }
    cli_table_add(&table, "full");
    const bool has_large = next_size(report, LEAST_LINES - 1) != 0;
    for (uint64_t lines = next_size(report, has_large ? LEAST_LINES - 1 : 0); lines != 0;
         lines = next_size(report, lines)) {
        cli_table_add(&table, "%s", cli_bytes(lines * report->line_size).text);
        for (size_t i = 0; i < count; i++) {
            add_ratio(&table, report, ways[i], lines);
        }
        cli_table_add(&table, "%.1f%%",
                      100 * share_of(tpk_reuse_misses(report, lines), report->accesses));
    }
    put_section(job, "Miss ratios of set-associative LRU caches", &table, 0);
}

/* With more windows than rows, each row is the largest of several. */
static void put_working_set(analysis_job *job, const tpk_reuse_report *report)
{
    const size_t rows = rows_shown(job, report->window_count);
    uint64_t most = 0;
    for (size_t i = 0; i < report->window_count; i++) {
        most = report->windows[i].lines > most ? report->windows[i].lines : most;
    }
    cli_table table = {.columns = "rrrrl"};
    cli_table_add_headings(&table, "from access|so far|lines|size|");
    for (size_t row = 0, i = 0; row < rows; row++) {
        uint64_t lines = 0;
        cli_table_add_count(&table, report->windows[i].first);
        for (; i < (row + 1) * report->window_count / rows; i++) {
            lines = report->windows[i].lines > lines ? report->windows[i].lines : lines;
        }
        cli_table_add(&table, "%s",
                      cli_bytes(report->windows[i - 1].footprint * report->line_size).text);
        cli_table_add_count(&table, lines);
        cli_table_add(&table, "%s", cli_bytes(lines * report->line_size).text);
        cli_table_add_bar(&table, share_of(lines, most), BAR_WIDTH);
    }
    char title[128];
    (void)snprintf(title, sizeof title, "Working set: the most lines in a window of %s accesses",
                   cli_count(report->windows[0].accesses).text);
    put_section(job, title, &table, 0);
}

static void put_stream(analysis_job *job, const tpk_reuse_report *report, const char *noun)
{
    cli_put_line(&job->text, job->app.colour, CLI_BOLD, "%s %s to %s lines of %" PRIu64 " B",
                 cli_count(report->accesses).text, noun, cli_count(report->lines).text,
                 report->line_size);
    put_distances(job, report);
    if (report->cache_count > 0) {
        put_caches(job, report);
    } else {
        tpk_put_text(&job->text, "  --ways 1,4,16 adds set-associative caches.\n");
    }
    put_working_set(job, report);
}

tpk_status run_reuse(analysis_job *job)
{
    tpk_reuse_report *report = NULL;
    TPK_TRY(tpk_analyze_reuse(job->reader, &job->options.common, &report, &job->error));
    if (report->fetches != report) {
        put_stream(job, report, report->fetches != NULL ? "data accesses" : "accesses");
        tpk_put_text(&job->text, report->fetches != NULL ? "\n" : "");
    }
    if (report->fetches != NULL) {
        put_stream(job, report->fetches, "instruction fetches");
    }
    tpk_reuse_report_free(report);
    return TPK_OK;
}
