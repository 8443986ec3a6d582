/* The terminal's tables on where a GPU's time goes. */
#include <math.h>

#include "stats/report/page.h"

enum { BAR_WIDTH = 30, JUDGED = 5 };

static void add_share(page *self, const char *label, double cycles, double all)
{
    cli_table_add(&self->table, "%s", label);
    page_add_value(self, cycles, STATS_STYLE_COUNT);
    page_add_value(self, cycles / all, STATS_STYLE_PERCENT);
    cli_table_add_bar(&self->table, cycles / all, BAR_WIDTH);
}

static void put_split(page *self, const struct stats_work *total, double kernel_cycles)
{
    page_add_columns(self, "l:Part|r:Cycles|r:Share|l:");
    add_share(self, "launch", total->launch_cycles, total->cycles);
    add_share(self, "execution", stats_execution(total), total->cycles);
    page_end_table(self, "Where the time went");
    if (kernel_cycles > 1.005 * total->cycles) {
        page_put_remark(self, "Kernels overlapped: their own times add up to %.2f times the run's.",
                        kernel_cycles / total->cycles);
    }
}

static void put_names(page *self, const struct stats_results *results, size_t count,
                      double kernel_cycles)
{
    page_add_columns(self, "r:Share|r:Launches|r:Cycles|r:In launch|r:Occupancy|l:At most|"
                           "l:Nearest its peak|l:Name");
    double listed = 0;
    for (size_t i = 0; i < count; i++) {
        const struct stats_name *name = stats_results_ranked(results, i);
        const struct stats_work *work = &name->work;
        const size_t busiest = stats_busiest(work, &results->meters);
        page_add_value(self, work->cycles / kernel_cycles, STATS_STYLE_PERCENT);
        page_add_value(self, work->launches, STATS_STYLE_COUNT);
        page_add_value(self, work->cycles, STATS_STYLE_COUNT);
        page_add_value(self, work->launch_cycles / work->cycles, STATS_STYLE_PERCENT);
        page_add_value(self, stats_occupancy(work), STATS_STYLE_PERCENT);
        cli_table_add(&self->table, "%3.0f%% %s", 100 * work->most_occupancy, work->limit);
        cli_table_add(&self->table, "%3.0f%% %s", 100 * fmax(0, stats_share_of_peak(work, busiest)),
                      results->meters.resources[busiest].label);
        cli_table_add(&self->table, "%s", name->label);
        listed += work->cycles;
    }
    page_end_table(self, "Kernels by name");
    const size_t left = TPK_ITEM_COUNT(struct stats_name, results->names) - count;
    if (left > 0) {
        page_put_remark(self, "and %s more, with %.1f%% of the time (--top N shows more)",
                        cli_count(left).text, 100 * (1 - listed / kernel_cycles));
    }
    page_end_table(self, "What bounds them");
    for (size_t i = 0; i < count && (i < JUDGED || count > 2 * JUDGED + 2); i++) {
        const struct stats_name *name = stats_results_ranked(results, i);
        char verdict[STATS_VERDICT_SIZE];
        stats_judge(&name->work, &results->meters, verdict);
        tpk_put_format(self->text, "  %s: %s\n", name->label, verdict);
    }
}

static void put_peaks(page *self, const struct stats_work *total, const struct stats_meters *meters)
{
    page_add_columns(self, "l:Part|r:Share|l:");
    for (size_t i = 0; i < meters->resource_count; i++) {
        if (total->busy[i] > 0) {
            cli_table_add(&self->table, "%s", meters->resources[i].label);
            page_add_value(self, stats_share_of_peak(total, i), STATS_STYLE_PERCENT);
            cli_table_add_bar(&self->table, stats_share_of_peak(total, i), BAR_WIDTH);
        }
    }
    page_end_table(self, "Shares of peak, while kernels execute");
}

static void add_rate(page *self, double per_second)
{
    const bool is_tera = per_second >= 1e12;
    per_second > 0 ? cli_table_add(&self->table, "%s %s/s",
                                   cli_rounded(per_second / (is_tera ? 1e12 : 1e9)).text,
                                   is_tera ? "Top" : "Gop")
                   : cli_table_add(&self->table, "-");
}

/* A precision's roof is the lower of its peak rate and what DRAM can feed at its intensity. */
static void put_operations(page *self, const struct stats_work *total,
                           const struct stats_meters *meters, const double *snapshot)
{
    const double clock = snapshot[meters->clock];
    for (size_t i = 0; i < TPK_PRECISION_COUNT; i++) {
        if (total->operations[i] == 0) {
            continue;
        }
        if (self->columns[0] == '\0') {
            page_add_columns(self, "l:Precision|r:Operations|r:Rate|r:Peak|r:Per DRAM byte|r:Roof|"
                                   "l:Set by|r:Of the roof");
        }
        const double rate = total->operations[i] / stats_execution(total) * clock;
        const double peak = snapshot[meters->peak_operations + i] * clock;
        const double intensity = total->operations[i] / total->dram_bytes;
        const double fed = intensity * snapshot[meters->peak_bandwidth];
        const double roof = peak > 0 ? fmin(peak, fed) : NAN;
        cli_table_add(&self->table, "%s", tpk_precision_names[i]);
        page_add_value(self, total->operations[i], STATS_STYLE_COUNT);
        add_rate(self, rate);
        add_rate(self, peak);
        page_add_value(self, intensity, STATS_STYLE_DECIMAL);
        add_rate(self, roof);
        cli_table_add(&self->table, "%s", peak == 0 ? "-" : fed < peak ? "DRAM" : "units");
        page_add_value(self, rate / roof, STATS_STYLE_PERCENT);
    }
    if (self->columns[0] != '\0') {
        page_end_table(self, "Operations and their roofline, while kernels execute");
    }
}

void page_put_time(page *self, const struct stats_results *results, size_t most)
{
    struct stats_work total = {0};
    stats_work_add(&total, &results->meters, results->total);
    double kernel_cycles = 0;
    TPK_EACH (const struct stats_name, name, results->names) {
        kernel_cycles += name->work.cycles;
    }
    if (!(total.cycles > 0 && kernel_cycles > 0)) {
        return;
    }
    put_split(self, &total, kernel_cycles);
    const size_t ranked = TPK_ITEM_COUNT(void *, results->ranked);
    put_names(self, results, most < ranked ? most : ranked, kernel_cycles);
    if (stats_execution(&total) > 0) {
        put_peaks(self, &total, &results->meters);
        put_operations(self, &total, &results->meters, results->total);
    }
}
