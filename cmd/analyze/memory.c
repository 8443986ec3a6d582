/* Prints the footprint and the memory behaviour of each pc. */
#include "analyze/pretty.h"
#include <inttypes.h>
#include <tracepack/coalesce.h>

enum { WASTE_BAR_WIDTH = 12 };

static bool is_shared(const tpk_memory_row *row)
{
    return strcmp(row->space, "shared") == 0;
}

static void put_footprint(analysis_job *job, const tpk_memory_report *report)
{
    static const char *const names[] = {"touched", "read", "written"};
    const tpk_footprint parts[] = {report->touched, report->read, report->written};
    cli_table table = {.columns = "lrrrl"};
    cli_table_add_headings(&table, "|size|sectors");
    cli_table_add(&table, "%" PRIu64 " B lines", report->line_size);
    cli_table_add_headings(&table, "");
    for (size_t i = 0; i < TPK_COUNT_OF(parts); i++) {
        cli_table_add(&table, "%s", names[i]);
        cli_table_add(&table, "%s", cli_bytes(parts[i].sectors * TPK_SECTOR_SIZE).text);
        cli_table_add_count(&table, parts[i].sectors);
        cli_table_add_count(&table, parts[i].lines);
        cli_table_add_bar(&table, share_of(parts[i].sectors, report->touched.sectors), BAR_WIDTH);
    }
    put_section(job, report->has_warps ? "Footprint in global memory" : "Footprint", &table, 0);
}

/* A stride that fewer than one in ten have describes nothing. */
static void add_stride(cli_table *table, tpk_stride stride)
{
    if (stride.total == 0) {
        cli_table_add(table, "-");
    } else if (stride.count == stride.total) {
        cli_table_add(table, "%" PRId64, stride.bytes);
    } else if (stride.count < stride.total / 10 || stride.count == 0) {
        cli_table_add(table, "irregular");
    } else {
        cli_table_add(table, "%" PRId64 " (%" PRIu64 "%%)", stride.bytes,
                      100 * stride.count / stride.total);
    }
}

static void put_gpu_instructions(analysis_job *job, const tpk_memory_report *report)
{
    const size_t shown = rows_shown(job, report->row_count);
    bool names_kernels = false, has_lines = false;
    for (size_t i = 0; i < report->row_count; i++) {
        names_kernels |= report->rows[i].kernel_name != report->rows[0].kernel_name;
        has_lines |= report->rows[i].source_line != 0;
    }
    cli_table table = {.columns = has_lines ? "rrlrrrrrrlrl" : "rlrrrrrrlrl"};
    cli_table_add_headings(&table, has_lines ? "line|pc" : "pc");
    cli_table_add_headings(&table, "opcode|requests|sectors/least|conflicts|stride|step");
    cli_table_add_headings(&table, names_kernels ? "excess||id|kernel" : "excess|||");
    for (const tpk_memory_row *row = report->rows; row < report->rows + shown; row++) {
        if (has_lines) {
            cli_table_add(&table, "%.0" PRIu32, row->source_line);
        }
        cli_table_add(&table, "0x%" PRIx64, row->pc);
        cli_table_add(&table, "%s", row->opcode);
        cli_table_add_count(&table, row->requests);
        if (is_shared(row)) {
            cli_table_add(&table, "-");
            cli_table_add(&table, "%.1f", share_of(row->bank_conflicts, row->requests));
        } else {
            cli_table_add(&table, "%.1f/%.1f", share_of(row->sectors, row->requests),
                          share_of(row->least_sectors, row->requests));
            cli_table_add(&table, "-");
        }
        add_stride(&table, row->lane_stride);
        add_stride(&table, row->step);
        cli_table_add_count(&table, tpk_memory_cost(row));
        cli_table_add_bar(&table, share_of(tpk_memory_cost(row), tpk_memory_cost(report->rows)),
                          WASTE_BAR_WIDTH);
        names_kernels ? add_kernel(job, &table, row->kernel_id, row->kernel_name)
                      : cli_table_add_headings(&table, "|");
    }
    put_section(job, "Instructions, worst first", &table, report->row_count - shown);
    tpk_put_text(&job->text,
                 "  sectors/least: per request, and the fewest that would hold its bytes\n"
                 "  conflicts: extra shared-memory cycles per request\n"
                 "  stride, step: bytes from lane to lane, and from the warp's last request\n"
                 "  excess: all sectors past the least, and all conflicts\n");
}

static void put_gpu(analysis_job *job, const tpk_memory_report *report)
{
    const tpk_memory_row *total = &report->total;
    uint64_t shared = 0;
    for (size_t i = 0; i < report->row_count; i++) {
        shared += is_shared(&report->rows[i]) ? report->rows[i].requests : 0;
    }
    tpk_put_format(&job->text, "%s requests for %s sectors of %d B, where %s would do\n",
                   cli_count(total->requests - shared).text, cli_count(total->sectors).text,
                   TPK_SECTOR_SIZE, cli_count(total->least_sectors).text);
    if (shared > 0) {
        tpk_put_format(&job->text, "%s requests to shared memory, with %s bank conflicts\n",
                       cli_count(shared).text, cli_count(total->bank_conflicts).text);
    }
    put_footprint(job, report);
    put_gpu_instructions(job, report);
}

static void put_cpu(analysis_job *job, const tpk_memory_report *report)
{
    const tpk_memory_row *total = &report->total;
    tpk_put_format(&job->text, "%s requests, with %s misses in L1 and %s in L2\n",
                   cli_count(total->requests).text, cli_count(total->l1_misses).text,
                   cli_count(total->l2_misses).text);
    put_footprint(job, report);
    const size_t shown = rows_shown(job, report->row_count);
    cli_table table = {.columns = "rlrrrrrrl"};
    cli_table_add_headings(&table, "pc|access|requests|L1 misses|L2 misses|splits|step|cost|");
    for (const tpk_memory_row *row = report->rows; row < report->rows + shown; row++) {
        row->has_pc ? cli_table_add(&table, "0x%" PRIx64, row->pc) : cli_table_add(&table, "-");
        cli_table_add(&table, "%s", row->opcode);
        const uint64_t counts[] = {row->requests, row->l1_misses, row->l2_misses, row->splits};
        for (size_t i = 0; i < TPK_COUNT_OF(counts); i++) {
            cli_table_add_count(&table, counts[i]);
        }
        add_stride(&table, row->step);
        add_share(&table, share_of(tpk_memory_cost(row), tpk_memory_cost(total)));
    }
    put_section(job, "Instructions, worst first", &table, report->row_count - shown);
    tpk_put_format(&job->text,
                   "  misses: in LRU caches of %s and %s; tpk-sim --functional takes others\n"
                   "  splits: requests that span two lines or more\n"
                   "  step: bytes from the pc's last request\n"
                   "  cost: the share of all misses, with one in L2 counting as %d more\n",
                   cli_bytes(TPK_RANKING_L1_SIZE).text, cli_bytes(TPK_RANKING_L2_SIZE).text,
                   TPK_RANKING_L2_WEIGHT);
}

tpk_status run_memory(analysis_job *job)
{
    tpk_memory_report *report = NULL;
    TPK_TRY(tpk_analyze_memory(job->reader, &job->options.common, &report, &job->error));
    (report->has_warps ? put_gpu : put_cpu)(job, report);
    tpk_memory_report_free(report);
    return TPK_OK;
}
