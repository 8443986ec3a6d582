#include "stats/accelsim.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "gpu/counters.h"
#include "stats/number.h"

enum source {
    CYCLES,
    CLOCK,
    KERNELS,
    BLOCKS,
    WARP_INSTS,
    THREAD_INSTS,
    IPC,
    OCCUPANCY,
    SHARED_CONFLICTS,
    L1_CONFLICTS,
    L2_BANDWIDTH,
    DRAM_READS,
    DRAM_WRITES,
    L1_OUTCOMES,
    L1_FAILS,
    L1_UNITS,
    L2_OUTCOMES,
    L2_FAILS,
    L2_UNITS,
    SOURCES,
};

static const char *const paths[SOURCES] = {
    [CYCLES] = "gpu.cycles",
    [CLOCK] = "gpu.clock",
    [KERNELS] = "gpu.kernels",
    [BLOCKS] = "gpu.blocks",
    [WARP_INSTS] = "gpu.warpInsts",
    [THREAD_INSTS] = "gpu.threadInsts",
    [IPC] = "gpu.ipc",
    [OCCUPANCY] = "gpu.occupancy",
    [SHARED_CONFLICTS] = "gpu.sharedBankConflicts",
    [L1_CONFLICTS] = "gpu.l1.bankConflicts",
    [L2_BANDWIDTH] = "gpu.l2.bandwidth",
    [DRAM_READS] = "gpu.dram.readBursts",
    [DRAM_WRITES] = "gpu.dram.writeBursts",
    [L1_OUTCOMES] = "gpu.l1.outcomes",
    [L1_FAILS] = "gpu.l1.reservationFails",
    [L1_UNITS] = "gpu.l1.unit",
    [L2_OUTCOMES] = "gpu.l2.outcomes",
    [L2_FAILS] = "gpu.l2.reservationFails",
    [L2_UNITS] = "gpu.l2.unit",
};

struct line {
    const char *start;
    enum source source;
    bool is_total; /* else the kernel's own */
    double scale;  /* 0 for a count */
    const char *end;
};

static const struct line lines[] = {
    {"kernel_launch_uid = ", KERNELS, true, 0, " \n"},
    {"gpu_sim_cycle = ", CYCLES, false, 0, "\n"},
    {"gpu_sim_insn = ", THREAD_INSTS, false, 0, "\n"},
    {"gpu_ipc = ", IPC, false, 1, "\n"},
    {"gpu_tot_sim_cycle = ", CYCLES, true, 0, "\n"},
    {"gpu_tot_sim_insn = ", THREAD_INSTS, true, 0, "\n"},
    {"gpu_tot_ipc = ", IPC, true, 1, "\n"},
    {"gpu_tot_issued_cta = ", BLOCKS, true, 0, "\n"},
    {"gpu_occupancy = ", OCCUPANCY, false, 100, "% \n"},
    {"gpu_tot_occupancy = ", OCCUPANCY, true, 100, "% \n"},
    {"L2_BW  = ", L2_BANDWIDTH, false, 1e-9, " GB/Sec\n"},
    {"L2_BW_total  = ", L2_BANDWIDTH, true, 1e-9, " GB/Sec\n"},
    {"gpgpu_n_tot_w_icount = ", WARP_INSTS, true, 0, "\n"},
    {"gpgpu_n_shmem_bkconflict = ", SHARED_CONFLICTS, true, 0, "\n"},
    {"gpgpu_n_l1cache_bkconflict = ", L1_CONFLICTS, true, 0, "\n"},
    {"total dram reads = ", DRAM_READS, true, 0, "\n"},
    {"total dram writes = ", DRAM_WRITES, true, 0, "\n"},
};

struct level {
    const char *title, *unit, *total, *breakdown;
    enum source outcomes, fails, units;
};

static const struct level levels[] = {
    {"\n========= Core cache stats =========\nL1D_cache:\n", "\tL1D_cache_core[",
     "\tL1D_total_cache_", "\tTotal_core_cache_stats_breakdown[", L1_OUTCOMES, L1_FAILS, L1_UNITS},
    {"\n========= L2 cache stats =========\n", "L2_cache_bank[", "L2_total_cache_",
     "\tL2_cache_stats_breakdown[", L2_OUTCOMES, L2_FAILS, L2_UNITS},
};

/* The order of struct gpu_unit_counters. */
enum { ACCESSES, MISSES, PENDING_HITS, RESERVATION_FAILS, UNIT_COLUMNS };

enum { LINE_ROOM = 256 };

/* The lines of SMs and slices are most of the output, and a small kernel changes few of them. */
struct unit_line {
    double sum; /* of the counters that it shows */
    size_t size;
    char text[LINE_ROOM];
};

struct stats_accelsim {
    const struct stats_entry *entries[SOURCES];
    const struct stats_origin *origin;
    size_t notices; /* printed so far */
    double start_seconds;
    struct unit_line unit_lines[]; /* of L1, then of L2 */
};

static double host_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

struct stats_accelsim *stats_accelsim_create(const struct stats_registry *registry,
                                             const struct stats_origin *origin)
{
    const size_t units = stats_find(registry, paths[L1_UNITS])->spec.length +
                         stats_find(registry, paths[L2_UNITS])->spec.length;
    struct stats_accelsim *printer = calloc(1, sizeof *printer + units * sizeof(struct unit_line));
    if (printer != NULL) {
        for (size_t i = 0; i < SOURCES; i++) {
            printer->entries[i] = stats_find(registry, paths[i]);
        }
        printer->origin = origin;
        printer->start_seconds = host_seconds();
    }
    return printer;
}

static const double *values_of(const struct stats_accelsim *printer, enum source source,
                               const double *snapshot)
{
    return snapshot + printer->entries[source]->offset;
}

/* Inlined, so that the length of a literal is known. */
static inline void put_count(tpk_buffer *text, const char *before, double value)
{
    tpk_put_text(text, before);
    tpk_put_decimal(text, (uint64_t)value);
}

static inline char *print_text(char *at, const char *text)
{
    return mempcpy(at, text, strlen(text));
}

static inline char *print_count(char *at, const char *before, double value)
{
    return tpk_print_decimal(print_text(at, before), (uint64_t)(int64_t)value);
}

static char *print_unit(char *at, const char *name, size_t number, const double *counts)
{
    at = tpk_print_decimal(print_text(at, name), number);
    at = print_count(at, "]: Access = ", counts[ACCESSES]);
    at = print_count(at, ", Miss = ", counts[MISSES]);
    at = stats_print_fixed(print_text(at, ", Miss_rate = "),
                           counts[ACCESSES] > 0 ? counts[MISSES] / counts[ACCESSES] : 0, 3);
    at = print_count(at, ", Pending_hits = ", counts[PENDING_HITS]);
    at = print_count(at, ", Reservation_fails = ", counts[RESERVATION_FAILS]);
    return print_text(at, "\n");
}

static void put_units(const struct level *level, const double *units, size_t count,
                      struct unit_line *kept, tpk_buffer *text)
{
    for (size_t i = 0; i < count; i++, kept++, units += UNIT_COLUMNS) {
        /* Counters only grow, so their sum changes if any does. */
        const double sum =
            units[ACCESSES] + units[MISSES] + units[PENDING_HITS] + units[RESERVATION_FAILS];
        if (kept->size == 0 || kept->sum != sum) {
            kept->sum = sum;
            kept->size = (size_t)(print_unit(kept->text, level->unit, i, units) - kept->text);
        }
        tpk_put_bytes(text, kept->text, kept->size);
    }
}

static void put_total(const struct level *level, const char *name, double value, tpk_buffer *text)
{
    tpk_put_text(text, level->total);
    put_count(text, name, value);
    tpk_put_byte(text, '\n');
}

static double accesses_of(const double *outcomes)
{
    return outcomes[GPU_HIT] + outcomes[GPU_PENDING_HIT] + outcomes[GPU_MISS] +
           outcomes[GPU_SECTOR_MISS];
}

static void put_totals(const struct level *level, const double *outcomes, const double *fails,
                       tpk_buffer *text)
{
    double sums[UNIT_COLUMNS] = {0};
    for (size_t type = 0; type < GPU_ACCESS_TYPES; type++, outcomes += GPU_OUTCOMES) {
        sums[ACCESSES] += accesses_of(outcomes);
        sums[MISSES] += outcomes[GPU_MISS] + outcomes[GPU_SECTOR_MISS];
        sums[PENDING_HITS] += outcomes[GPU_PENDING_HIT];
        sums[RESERVATION_FAILS] += fails[type];
    }
    put_total(level, "accesses = ", sums[ACCESSES], text);
    put_total(level, "misses = ", sums[MISSES], text);
    tpk_put_text(text, level->total);
    tpk_put_text(text, "miss_rate = ");
    stats_put_fixed(text, sums[ACCESSES] > 0 ? sums[MISSES] / sums[ACCESSES] : 0, 4);
    tpk_put_byte(text, '\n');
    put_total(level, "pending_hits = ", sums[PENDING_HITS], text);
    put_total(level, "reservation_fails = ", sums[RESERVATION_FAILS], text);
}

static void put_breakdown(const struct level *level, const double *outcomes, const double *fails,
                          tpk_buffer *text)
{
    static const char *const types[GPU_ACCESS_TYPES] = {
        [GPU_GLOBAL_READ] = "GLOBAL_ACC_R",
        [GPU_GLOBAL_WRITE] = "GLOBAL_ACC_W",
        [GPU_LOCAL_READ] = "LOCAL_ACC_R",
        [GPU_LOCAL_WRITE] = "LOCAL_ACC_W",
    };
    for (size_t type = 0; type < GPU_ACCESS_TYPES; type++, outcomes += GPU_OUTCOMES) {
        const bool is_read = type == GPU_GLOBAL_READ || type == GPU_LOCAL_READ;
        char start[LINE_ROOM];
        const size_t size =
            (size_t)(print_text(print_text(start, level->breakdown), types[type]) - start);
        const struct stats_amount amounts[] = {
            {"][HIT] = ", outcomes[GPU_HIT]},
            {"][HIT_RESERVED] = ", outcomes[GPU_PENDING_HIT]},
            {"][MISS] = ", outcomes[GPU_MISS]},
            {"][RESERVATION_FAIL] = ", fails[type]},
            {"][SECTOR_MISS] = ", outcomes[GPU_SECTOR_MISS]},
            {"][MSHR_HIT] = ", is_read ? outcomes[GPU_PENDING_HIT] : 0},
            {"][TOTAL_ACCESS] = ", accesses_of(outcomes)},
        };
        for (size_t i = 0; i < TPK_COUNT_OF(amounts); i++) {
            tpk_put_bytes(text, start, size);
            put_count(text, amounts[i].label, amounts[i].value);
            tpk_put_byte(text, '\n');
        }
    }
}

static void put_rates(const struct stats_accelsim *printer, const double *totals, tpk_buffer *text)
{
    const double seconds = host_seconds() - printer->start_seconds + 1e-6;
    const uint64_t whole = (uint64_t)seconds + 1;
    const double cycle_rate = *values_of(printer, CYCLES, totals) / seconds;
    put_count(text, "\ngpgpu_simulation_time = ", (double)(uint64_t)(whole / 86400));
    put_count(text, " days, ", (double)(uint64_t)(whole / 3600 % 24));
    put_count(text, " hrs, ", (double)(uint64_t)(whole / 60 % 60));
    put_count(text, " min, ", (double)(whole % 60));
    put_count(text, " sec (", (double)whole);
    put_count(text, " sec)\ngpgpu_simulation_rate = ",
              *values_of(printer, THREAD_INSTS, totals) / seconds);
    put_count(text, " (inst/sec)\ngpgpu_simulation_rate = ", cycle_rate);
    put_count(text, " (cycle/sec)\ngpgpu_silicon_slowdown = ",
              cycle_rate > 0 ? *values_of(printer, CLOCK, totals) / cycle_rate : 0);
    tpk_put_text(text, "x\n");
}

static void put_notices(struct stats_accelsim *printer, tpk_buffer *text)
{
    const tpk_buffer notices = printer->origin->notices;
    while (printer->notices < TPK_ITEM_COUNT(const char *, notices)) {
        tpk_put_format(text, "Tracepack: %s\n",
                       TPK_ITEMS(const char *, notices)[printer->notices++]);
    }
}

void stats_accelsim_begin(struct stats_accelsim *printer, tpk_buffer *text)
{
    const struct stats_origin *origin = printer->origin;
    /* get_stats.py takes the simulator's name from the brackets. */
    tpk_put_format(text, "Accel-Sim's format, printed by [build tracepack-%s]\n%s on %s\n",
                   tpk_version(), origin->trace, origin->configuration);
    put_notices(printer, text);
}

void stats_accelsim_kernel(struct stats_accelsim *printer, const struct stats_kernel *kernel,
                           const char *name, const double *own, const double *totals,
                           tpk_buffer *text)
{
    tpk_put_text(text, "\nkernel_name = ");
    tpk_put_text(text, name);
    tpk_put_text(text, " \n");
    for (const struct line *line = lines; line < lines + TPK_COUNT_OF(lines); line++) {
        const double value = *values_of(printer, line->source, line->is_total ? totals : own);
        if (line->scale == 0) {
            put_count(text, line->start, value);
        } else {
            tpk_put_text(text, line->start);
            stats_put_fixed(text, isfinite(value) ? value * line->scale : 0, 4);
        }
        tpk_put_text(text, line->end);
    }
    tpk_put_text(text, "kernel_stream_id = ");
    tpk_put_decimal(text, kernel->stream);
    tpk_put_byte(text, '\n');
    struct unit_line *unit_lines = printer->unit_lines;
    for (const struct level *level = levels; level < levels + TPK_COUNT_OF(levels); level++) {
        const double *outcomes = values_of(printer, level->outcomes, totals);
        const double *fails = values_of(printer, level->fails, totals);
        tpk_put_text(text, level->title);
        const size_t units = printer->entries[level->units]->spec.length;
        put_units(level, values_of(printer, level->units, totals), units, unit_lines, text);
        unit_lines += units;
        put_totals(level, outcomes, fails, text);
        put_breakdown(level, outcomes, fails, text);
    }
    put_rates(printer, totals, text);
}

void stats_accelsim_end(struct stats_accelsim *printer, bool interrupted, tpk_buffer *text)
{
    const struct stats_origin *origin = printer->origin;
    put_notices(printer, text);
    if (origin->partial != NULL) {
        tpk_put_format(text, "These statistics are partial. %s\n", origin->partial);
    }
    /* Scripts take the last line for a sign of success. */
    if (!interrupted) {
        if (origin->partial != NULL) {
            tpk_put_text(text, "GPGPU-Sim: ** break due to reaching the maximum cycles (or "
                               "instructions) **\n");
        }
        tpk_put_text(text, "GPGPU-Sim: *** exit detected ***\n");
    }
}
