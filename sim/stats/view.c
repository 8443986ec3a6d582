#include "stats/view.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "stats/equation.h"

enum { BLUE, ORANGE, GREEN, PINK, PURPLE, YELLOW, CYAN };

static const struct stats_metric gpu_metrics[] = {
    {"Cycles", "gpu.cycles", STATS_STYLE_COUNT, true, NULL, NULL},
    {"Time", "gpu.seconds", STATS_STYLE_SECONDS, true, NULL, NULL},
    {"Warp instructions", "gpu.warpInsts", STATS_STYLE_COUNT, true, NULL, "Warp insts"},
    {"IPC", "gpu.ipc", STATS_STYLE_DECIMAL, true, "Thread instructions per cycle (IPC)", NULL},
    {"Occupancy", "gpu.occupancy", STATS_STYLE_PERCENT, true, NULL, NULL},
    {"L1 hit rate", "gpu.l1.hitRate", STATS_STYLE_PERCENT, true, "Hit rates", "L1 hit"},
    {"L2 hit rate", "gpu.l2.hitRate", STATS_STYLE_PERCENT, true, "Hit rates", "L2 hit"},
    {"DRAM bandwidth", "gpu.dram.bandwidth", STATS_STYLE_BANDWIDTH, true, "DRAM bandwidth", "DRAM"},
    {"L1 accesses", "gpu.l1.accesses", STATS_STYLE_COUNT, false, NULL, NULL},
    {"L1 misses", "gpu.l1.misses", STATS_STYLE_COUNT, false, NULL, NULL},
    {"L2 accesses", "gpu.l2.accesses", STATS_STYLE_COUNT, false, NULL, NULL},
    {"L2 misses", "gpu.l2.misses", STATS_STYLE_COUNT, false, NULL, NULL},
    {"DRAM reads", "gpu.dram.reads", STATS_STYLE_COUNT, false, NULL, NULL},
    {"DRAM writes", "gpu.dram.writes", STATS_STYLE_COUNT, false, NULL, NULL},
    {0},
};

static const struct stats_sum gpu_sums[] = {
    {{{"L1 accesses", "gpu.l1.accesses"},
      {"hits", "gpu.l1.hits"},
      {"pending hits", "gpu.l1.pendingHits"},
      {"read misses", "gpu.l1.readMisses"},
      {"write misses", "gpu.l1.misses - gpu.l1.readMisses"}}},
    {{{"L2 accesses", "gpu.l2.accesses"},
      {"L1 read misses", "gpu.l1.readMisses"},
      {"writes passed through", "gpu.l1.writesThrough"},
      {"accesses that skip L1", "gpu.l1.skipped"}}},
    {{{"L2 accesses", "gpu.l2.accesses"},
      {"hits", "gpu.l2.hits"},
      {"pending hits", "gpu.l2.pendingHits"},
      {"read misses", "gpu.l2.readMisses"},
      {"write misses", "gpu.l2.misses - gpu.l2.readMisses"}}},
    {{{"DRAM accesses", "gpu.dram.reads + gpu.dram.writes"},
      {"L2 read misses", "gpu.l2.readMisses"},
      {"write-backs", "gpu.dram.writes"}}},
    {{{0}}},
};

#define WRITES(cache) cache ".outcomes[globalWrite] + " cache ".outcomes[localWrite]"
#define READ_HITS(cache) cache ".accesses - " cache ".readMisses - (" WRITES(cache) ")"

static const struct stats_link gpu_links[] = {
    {{"reads", "gpu.l1.accesses - (" WRITES("gpu.l1") ")"}, 0, 1, BLUE},
    {{"writes", WRITES("gpu.l1")}, 0, 1, ORANGE},
    {{"accesses that skip L1", "gpu.l1.skipped"}, 0, 2, PURPLE},
    {{"read hits", READ_HITS("gpu.l1")}, 1, 1, GREEN},
    {{"read misses", "gpu.l1.readMisses"}, 1, 2, BLUE},
    {{"writes passed through", "gpu.l1.writesThrough"}, 1, 2, ORANGE},
    {{"read hits", READ_HITS("gpu.l2")}, 2, 2, GREEN},
    {{"writes kept in L2", WRITES("gpu.l2")}, 2, 2, ORANGE},
    {{"sectors read", "gpu.dram.reads"}, 2, 3, BLUE},
    {{"sectors written back", "gpu.dram.writes"}, 2, 3, PINK},
    {{0}, 0, 0, 0},
};

static const struct stats_view gpu_view = {
    .metrics = gpu_metrics,
    .stall_path = "gpu.warpCycles",
    .stall_unit = "warp cycles",
    .sums = gpu_sums,
    .levels = (const char *const[]){"SMs", "L1", "L2", "DRAM", NULL},
    .links = gpu_links,
};

#define L1I "system.cpu.icache"
#define L1D "system.cpu.dcache"
#define L2 "system.l2"
#define DRAM "system.mem_ctrls"

static const struct stats_metric cpu_metrics[] = {
    {"Cycles", "simCycles", STATS_STYLE_COUNT, true, NULL, NULL},
    {"Time", "simSeconds", STATS_STYLE_SECONDS, true, NULL, NULL},
    {"Operations", "simOps", STATS_STYLE_COUNT, true, NULL, NULL},
    {"IPC", "system.cpu.ipc", STATS_STYLE_DECIMAL, true, "Operations per cycle (IPC)", NULL},
    {"L1I miss rate", L1I ".overallMissRate", STATS_STYLE_PERCENT, true, "Miss rates", "L1I miss"},
    {"L1D miss rate", L1D ".overallMissRate", STATS_STYLE_PERCENT, true, "Miss rates", "L1D miss"},
    {"L2 miss rate", L2 ".overallMissRate", STATS_STYLE_PERCENT, true, "Miss rates", "L2 miss"},
    {"DRAM bandwidth", DRAM ".bwTotal", STATS_STYLE_BANDWIDTH, true, "DRAM bandwidth", "DRAM"},
    {"L1I accesses", L1I ".overallAccesses", STATS_STYLE_COUNT, false, NULL, NULL},
    {"L1I misses", L1I ".overallMisses", STATS_STYLE_COUNT, false, NULL, NULL},
    {"L1D accesses", L1D ".overallAccesses", STATS_STYLE_COUNT, false, NULL, NULL},
    {"L1D misses", L1D ".overallMisses", STATS_STYLE_COUNT, false, NULL, NULL},
    {"L2 accesses", L2 ".overallAccesses", STATS_STYLE_COUNT, false, NULL, NULL},
    {"L2 misses", L2 ".overallMisses", STATS_STYLE_COUNT, false, NULL, NULL},
    {"DRAM reads", DRAM ".readReqs", STATS_STYLE_COUNT, false, NULL, NULL},
    {"DRAM writes", DRAM ".writeReqs", STATS_STYLE_COUNT, false, NULL, NULL},
    {0},
};

#define JOINED(cache) cache ".overallMshrHits"
#define OUTCOMES(label, cache)                                                     \
    {label " accesses", cache ".overallAccesses"}, {"hits", cache ".overallHits"}, \
        {"misses that joined a fetch", JOINED(cache)},                             \
        {"misses that began one", cache ".overallMshrMisses"},
#define BOTH_L1(name) L1I "." name " + " L1D "." name

static const struct stats_sum cpu_sums[] = {
    {{OUTCOMES("L1I", L1I)}},
    {{OUTCOMES("L1D", L1D)}},
    {{OUTCOMES("L2", L2)}},
    {{{0}}},
};

static const struct stats_link cpu_links[] = {
    {{"instruction fetches", L1I ".overallAccesses"}, 0, 1, PURPLE},
    {{"data accesses", L1D ".overallAccesses"}, 0, 1, BLUE},
    {{"hits", BOTH_L1("overallHits")}, 1, 1, GREEN},
    {{"misses that joined a fetch", JOINED(L1I) " + " JOINED(L1D)}, 1, 1, CYAN},
    {{"lines fetched", BOTH_L1("overallMshrMisses")}, 1, 2, BLUE},
    {{"write-backs", BOTH_L1("writebacks")}, 1, 2, PINK},
    {{"hits", L2 ".overallHits"}, 2, 2, GREEN},
    {{"misses that joined a fetch", JOINED(L2)}, 2, 2, CYAN},
    {{"write-backs kept in L2", L2 ".WritebackDirty.hits + " L2 ".WritebackClean.hits"},
     2,
     2,
     ORANGE},
    {{"lines fetched", L2 ".overallMshrMisses"}, 2, 3, BLUE},
    {{"write-backs", L2 ".writebacks"}, 2, 3, PINK},
    {{0}, 0, 0, 0},
};

static const struct stats_view cpu_view = {
    .metrics = cpu_metrics,
    .sums = cpu_sums,
    .levels = (const char *const[]){"CPU", "L1", "L2", "DRAM", NULL},
    .links = cpu_links,
};

void stats_summarizer_init(struct stats_summarizer *summarizer,
                           const struct stats_registry *registry)
{
    const struct stats_view *view = stats_find(registry, "gpu.cycles") ? &gpu_view : &cpu_view;
    *summarizer = (struct stats_summarizer){.registry = registry, .view = view};
    for (const struct stats_metric *metric = view->metrics; metric->label; metric++) {
        summarizer->metrics[summarizer->metric_count++] = stats_find(registry, metric->path);
    }
    const struct stats_entry *stalls =
        view->stall_path != NULL ? stats_find(registry, view->stall_path) : NULL;
    if (stalls && stalls->size <= STATS_MAX_STALLS) {
        summarizer->stalls = stalls;
        summarizer->stall_count = stalls->size;
    }
    summarizer->width = summarizer->metric_count + summarizer->stall_count;
}

void stats_summarize(const struct stats_summarizer *summarizer, const double *snapshot,
                     double *summary)
{
    for (size_t i = 0; i < summarizer->metric_count; i++) {
        *summary++ = summarizer->metrics[i] ? stats_total(summarizer->metrics[i], snapshot) : NAN;
    }
    for (size_t i = 0; i < summarizer->stall_count; i++) {
        *summary++ = snapshot[summarizer->stalls->offset + i];
    }
}

void stats_stall_label(const struct stats_summarizer *summarizer, size_t index,
                       char label[STATS_NAME_SIZE])
{
    size_t length = 0;
    for (const char *name = summarizer->stalls->spec.subnames[index];
         *name && length + 2 < STATS_NAME_SIZE; name++) {
        if (isupper((unsigned char)*name)) {
            label[length++] = ' ';
        }
        label[length++] = (char)tolower((unsigned char)*name);
    }
    label[length] = '\0';
}

double stats_term_value(const struct stats_registry *registry, const struct stats_term *term,
                        const double *snapshot)
{
    struct stats_equation *equation = stats_equation_compile(registry, "", term->equation);
    double value = equation ? stats_equation_evaluate(equation, snapshot) : NAN;
    free(equation);
    return value;
}

size_t stats_explain(const struct stats_registry *registry, const struct stats_sum *sum,
                     const double *snapshot, struct stats_amount amounts[STATS_MAX_TERMS])
{
    size_t count = 0;
    double unexplained = 0;
    for (const struct stats_term *term = sum->terms; term->label; term++) {
        double value = stats_term_value(registry, term, snapshot);
        unexplained += count == 0 ? value : -value;
        amounts[count++] = (struct stats_amount){term->label, value};
    }
    if (unexplained != 0) {
        amounts[count++] = (struct stats_amount){
            unexplained < 0 ? "still on their way" : "from other cache policies", unexplained};
    }
    return count > 0 && amounts[0].value > 0 ? count : 0;
}
