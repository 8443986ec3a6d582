#include "stats/report/tables.h"

#include "stats/number.h"
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "stats/report/page.h"

enum { SCREENFUL = 12, OPCODE_WIDTH = 40, BAR_WIDTH = 40 };

static void add_name(page *self, const struct stats_results *results, size_t place)
{
    cli_table_add(&self->table, "%s", stats_results_name(results, place)->label);
}

/* The first `count` kernels and the total. The first table has the names. */
static void put_kernels(page *self, const struct stats_results *results, size_t count,
                        enum page_part part, const double *total)
{
    const struct stats_kernel *kernels = TPK_ITEMS(struct stats_kernel, results->kernels);
    const bool named = part == PAGE_TIMING && count > 0;
    page_add_column(self, 'r', count > 0 ? "Kernel" : "");
    page_add_part_columns(self, part);
    if (named) {
        page_add_column(self, 'l', "Name");
    }
    for (size_t i = 0; i < count; i++) {
        cli_table_add(&self->table, "%" PRIu64, kernels[i].id);
        page_add_part(self, part, kernels[i].summary);
        if (named) {
            add_name(self, results, kernels[i].name);
        }
    }
    cli_table_add(&self->table, "Total");
    page_add_part(self, part, total);
    page_end_table(self, NULL);
}

static void put_streams(page *self, const struct stats_results *results, size_t count,
                        enum page_part part)
{
    page_add_column(self, 'r', "Stream");
    page_add_part_columns(self, part);
    for (size_t i = 0; i < count; i++) {
        const struct stats_stream *stream = &TPK_ITEMS(struct stats_stream, results->streams)[i];
        double summary[STATS_MAX_SUMMARY];
        stats_summarize(self->summarizer, stream->snapshot, summary);
        cli_table_add(&self->table, "%" PRIu64, stream->id);
        page_add_part(self, part, summary);
    }
    page_end_table(self, NULL);
}

static void put_stalls(page *self, const double *summary)
{
    const struct stats_summarizer *summarizer = self->summarizer;
    const double total = page_stall_total(summarizer, summary);
    char title[STATS_NAME_SIZE];
    page_add_columns(self, "l:Reason|r:Cycles|r:Share|l:");
    for (size_t i = 0; i <= summarizer->stall_count; i++) {
        const bool is_reason = i < summarizer->stall_count;
        const double value = is_reason ? summary[summarizer->metric_count + i] : total;
        char label[STATS_NAME_SIZE] = "total";
        if (is_reason) {
            stats_spell_out(summarizer->stalls->spec.subnames[i], label);
        }
        cli_table_add(&self->table, "%s", label);
        page_add_value(self, value, STATS_STYLE_COUNT);
        page_add_value(self, value / total, STATS_STYLE_PERCENT);
        cli_table_add_bar(&self->table, is_reason ? value / total : 0, BAR_WIDTH);
    }
    (void)snprintf(title, sizeof title, "Where the %s went (stalls)", summarizer->view->stall_unit);
    page_end_table(self, title);
}

static void put_sums(page *self, const double *total)
{
    bool has_title = false;
    for (const struct stats_sum *sum = self->summarizer->view->sums; sum->terms[0].label != NULL;
         sum++) {
        struct stats_amount amounts[STATS_MAX_TERMS];
        const size_t count = stats_explain(self->summarizer->registry, sum, total, amounts);
        if (count > 0 && !has_title) {
            page_end_table(self, "How the counters add up");
            has_title = true;
        }
        for (size_t i = 0; i < count; i++) {
            const char *sign = i == 0 ? " " : i == 1 ? " =" : amounts[i].value < 0 ? " -" : " +";
            tpk_put_format(self->text, "%s %s %s%s", sign,
                           cli_count((uint64_t)fabs(amounts[i].value)).text, amounts[i].label,
                           i + 1 == count ? "\n" : "");
        }
    }
}

/* A column is left out if no level has a value in it. */
static void put_levels(page *self, const double *total)
{
    struct stats_level_table levels;
    stats_summarize_levels(self->summarizer, total, &levels);
    const struct stats_metric *columns = self->summarizer->view->by_level;
    bool shown[STATS_MAX_METRICS] = {0};
    if (levels.count == 0) {
        return;
    }
    page_add_column(self, 'l', "Cache");
    for (size_t i = 0; columns[i].label != NULL; i++) {
        for (size_t level = 0; level < levels.count; level++) {
            shown[i] |= isfinite(levels.values[level][i]) != 0;
        }
        if (shown[i]) {
            page_add_column(self, 'r', columns[i].label);
        }
    }
    for (size_t level = 0; level < levels.count; level++) {
        cli_table_add(&self->table, "%s", levels.names[level]);
        for (size_t i = 0; columns[i].label != NULL; i++) {
            if (shown[i]) {
                page_add_value(self, levels.values[level][i], columns[i].style);
            }
        }
    }
    page_end_table(self, NULL);
}

static void add_counters(page *self, const struct stats_instruction *row,
                         const enum sim_pc_counter *counters, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        row == NULL ? page_add_column(self, 'r', stats_pc_counters[counters[i]].label)
                    : page_add_value(self, (double)row->counters[counters[i]], STATS_STYLE_COUNT);
    }
}

static bool has_misses(const struct stats_instruction *row)
{
    return (row->counters[SIM_PC_L1_MISSES] | row->counters[SIM_PC_L2_MISSES]) != 0;
}

static void put_missing_pcs(page *self, const struct stats_instruction *rows, size_t count)
{
    static const enum sim_pc_counter shown[] = {SIM_PC_L1_ACCESSES, SIM_PC_L1_MISSES,
                                                SIM_PC_L2_ACCESSES, SIM_PC_L2_MISSES};
    if (!has_misses(rows)) {
        return;
    }
    page_add_column(self, 'r', "pc");
    add_counters(self, NULL, shown, TPK_COUNT_OF(shown));
    for (const struct stats_instruction *row = rows; row < rows + count && has_misses(row); row++) {
        cli_table_add(&self->table, "0x%04" PRIx64, row->pc);
        add_counters(self, row, shown, TPK_COUNT_OF(shown));
    }
    page_end_table(self, "Instructions with the most misses");
}

static void add_main_stall(page *self, const struct stats_instruction *row)
{
    size_t worst = 0;
    for (size_t i = 1; i < self->summarizer->stall_count; i++) {
        worst = row->stalls[i] > row->stalls[worst] ? i : worst;
    }
    char label[STATS_NAME_SIZE];
    stats_spell_out(self->summarizer->stalls->spec.subnames[worst], label);
    cli_table_add(&self->table, "%s", row->stalls[worst] > 0 ? label : "");
}

/* A listing is of one kernel, and has operands where the other table has names. */
static void put_instructions(page *self, const struct stats_results *results,
                             const tpk_buffer *pointers, double all_cycles, const char *listed)
{
    static const enum sim_pc_counter shown[] = {SIM_PC_WARP_CYCLES, SIM_PC_EXECUTIONS,
                                                SIM_PC_L1_MISSES, SIM_PC_L2_MISSES};
    const struct stats_instruction *const *rows = (const void *)pointers->data;
    const size_t count = pointers->size / sizeof *rows;
    bool has_lines = false;
    for (size_t i = 0; i < count; i++) {
        has_lines |= rows[i]->source_line != 0;
    }
    page_add_column(self, 'r', "Share");
    add_counters(self, NULL, shown, TPK_COUNT_OF(shown));
    page_add_columns(self, has_lines ? "l:Mostly|r:Line|l:pc|l:Opcode" : "l:Mostly|l:pc|l:Opcode");
    page_add_column(self, 'l', listed != NULL ? "Operands" : "Kernel");
    for (size_t i = 0; i < count; i++) {
        const struct stats_instruction *row = rows[i];
        page_add_value(self, (double)row->counters[SIM_PC_WARP_CYCLES] / all_cycles,
                       STATS_STYLE_PERCENT);
        add_counters(self, row, shown, TPK_COUNT_OF(shown));
        add_main_stall(self, row);
        if (has_lines) {
            cli_table_add(&self->table, "%.0" PRIu32, row->source_line);
        }
        cli_table_add(&self->table, "0x%04" PRIx64, row->pc);
        cli_table_add(&self->table, "%.*s", OPCODE_WIDTH, row->opcode);
        listed != NULL ? cli_table_add(&self->table, "%s", row->operands)
                       : add_name(self, results, row->name);
    }
    char title[2 * STATS_NAME_SIZE] = "Costliest instructions";
    if (listed != NULL) {
        (void)snprintf(title, sizeof title, "Listing of %s", listed);
    }
    page_end_table(self, title);
    self->text->failed |= pointers->failed;
}

static void put_costliest(page *self, const struct stats_results *results, size_t count,
                          double all_cycles)
{
    const struct stats_instruction *rows =
        TPK_ITEMS(struct stats_instruction, results->instructions);
    if (self->summarizer->stall_count == 0) {
        put_missing_pcs(self, rows, count);
        return;
    }
    tpk_buffer pointers = {0};
    for (const struct stats_instruction *row = rows; row < rows + count; row++) {
        tpk_put_bytes(&pointers, &row, sizeof row);
    }
    put_instructions(self, results, &pointers, all_cycles, NULL);
    tpk_buffer_free(&pointers);
}

void put_listings(tpk_buffer *text, bool colour, const struct stats_results *results, size_t count)
{
    page self = {.text = text, .colour = colour, .summarizer = &results->summarizer};
    const struct stats_name *name = NULL;
    for (size_t i = 0; i < count && (name = stats_results_ranked(results, i)) != NULL; i++) {
        tpk_buffer listing = {0};
        stats_results_list(results, name->place, &listing);
        put_instructions(&self, results, &listing, stats_warp_cycles(&name->work), name->label);
        tpk_buffer_free(&listing);
    }
}

void put_run_tables(tpk_buffer *text, bool colour, const struct stats_results *results, size_t top)
{
    page self = {.text = text, .colour = colour, .summarizer = &results->summarizer};
    double total[STATS_MAX_SUMMARY];
    stats_summarize(self.summarizer, results->total, total);
    page_show_metrics(&self, total);
    const double all_cycles = page_stall_total(self.summarizer, total);
    const size_t most = top > SCREENFUL ? top : SCREENFUL;
    const size_t kernels = TPK_ITEM_COUNT(struct stats_kernel, results->kernels);
    const size_t listed = kernels <= most ? kernels : 0;
    const size_t streams = TPK_ITEM_COUNT(struct stats_stream, results->streams);

    page_put_heading(&self, results->origin);
    put_kernels(&self, results, listed, PAGE_TIMING, total);
    if (listed < kernels) {
        page_put_remark(&self, "of %s launches, which --top %zu or --by-kernel lists",
                        cli_count(kernels).text, kernels);
    }
    page_put_time(&self, results, most);
    if (listed > 1) {
        put_kernels(&self, results, listed, PAGE_STALLS, total);
    }
    if (self.summarizer->view->by_level != NULL) {
        put_levels(&self, results->total);
    }
    if (self.summarizer->view->sums->terms[0].label != NULL) {
        put_kernels(&self, results, listed, PAGE_MEMORY, total);
    }
    if (streams > 1 && streams <= most) {
        put_streams(&self, results, streams, PAGE_TIMING);
        put_streams(&self, results, streams, PAGE_MEMORY);
    }
    if (all_cycles > 0) {
        put_stalls(&self, total);
    }
    if (self.summarizer->view->by_level == NULL) {
        put_sums(&self, results->total);
    }
    const size_t known = TPK_ITEM_COUNT(struct stats_instruction, results->instructions);
    if (top > 0 && known > 0) {
        put_costliest(&self, results, top < known ? top : known, all_cycles);
    }
    page_put_partial(&self, results->origin);
}
