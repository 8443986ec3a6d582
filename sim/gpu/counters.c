#include "gpu/counters.h"

static const char *const warp_state_names[GPU_WARP_STATES] = {
    [GPU_WARP_ISSUED] = "issued",          [GPU_WARP_NOT_SELECTED] = "notSelected",
    [GPU_WARP_UNIT_BUSY] = "unitBusy",     [GPU_WARP_DEPENDENCY] = "dependency",
    [GPU_WARP_MEMORY_DATA] = "memoryData", [GPU_WARP_MEMORY_UNIT] = "memoryUnit",
    [GPU_WARP_BARRIER] = "barrier",        [GPU_WARP_DRAINING] = "draining",
};

static const char *const warp_state_descriptions[GPU_WARP_STATES] = {
    [GPU_WARP_ISSUED] = "issuing an instruction",
    [GPU_WARP_NOT_SELECTED] = "ready, but the scheduler took another warp",
    [GPU_WARP_UNIT_BUSY] = "waiting for a free execution unit",
    [GPU_WARP_DEPENDENCY] = "waiting for an arithmetic result",
    [GPU_WARP_MEMORY_DATA] = "waiting for a load, an atomic or a copy",
    [GPU_WARP_MEMORY_UNIT] = "waiting for room in the memory unit",
    [GPU_WARP_BARRIER] = "waiting at a barrier or fence",
    [GPU_WARP_DRAINING] = "past its last instruction, waiting for results and stores",
};

static const char *const access_type_names[GPU_ACCESS_TYPES] = {
    [GPU_GLOBAL_READ] = "globalRead",
    [GPU_GLOBAL_WRITE] = "globalWrite",
    [GPU_LOCAL_READ] = "localRead",
    [GPU_LOCAL_WRITE] = "localWrite",
};

static const char *const outcome_names[GPU_OUTCOMES] = {
    [GPU_HIT] = "hit",
    [GPU_PENDING_HIT] = "pendingHit",
    [GPU_MISS] = "lineMiss",
    [GPU_SECTOR_MISS] = "sectorMiss",
};

static void register_core(struct stats_registry *stats, const struct gpu_counters *counters,
                          double hertz)
{
    stats_group(stats, "gpu");
    stats_scalar(stats, "cycles", &counters->cycles, "Cycle",
                 "Core cycles, launch latency included");
    stats_constant(stats, "clock", hertz, "(Cycle/Second)", "Core clock frequency");
    stats_formula(stats, "seconds", "cycles / clock", "Second", "Simulated time");
    stats_scalar(stats, "kernels", &counters->kernels, "Count", "Kernels launched");
    stats_scalar(stats, "blocks", &counters->blocks, "Count", "Thread blocks started");
    stats_scalar(stats, "warpInsts", &counters->warp_instructions, "Count",
                 "Instructions issued, counted once per warp");
    stats_scalar(stats, "threadInsts", &counters->thread_instructions, "Count",
                 "Instructions issued, counted once per active lane");
    stats_formula(stats, "ipc", "threadInsts / cycles", "(Count/Cycle)",
                  "Thread instructions per cycle over all SMs");
    stats_add(stats, &(struct stats_spec){
                         .kind = STATS_VECTOR,
                         .name = "warpCycles",
                         .unit = "Cycle",
                         .description = "Cycles of resident warps, by what the warp was doing",
                         .counters = counters->warp_cycles,
                         .length = GPU_WARP_STATES,
                         .subnames = warp_state_names,
                         .subdescs = warp_state_descriptions,
                     });
    stats_scalar(stats, "warpSlotCycles", &counters->warp_slot_cycles, "Cycle",
                 "Cycles of warp slots, used or not, on SMs that hold a block");
    stats_formula(stats, "occupancy", "warpCycles / warpSlotCycles", "Ratio",
                  "Share of warp slots in use on SMs that hold a block");
    stats_scalar(stats, "sharedBankConflicts", &counters->shared_bank_conflicts, "Cycle",
                 "Extra cycles that shared-memory instructions took for bank conflicts");
    stats_add(stats, &(struct stats_spec){
                         .kind = STATS_DISTRIBUTION,
                         .name = "loadLatency",
                         .unit = "Cycle",
                         .description = "Cycles from the issue of a global or local load to its "
                                        "last data",
                         .distribution = &counters->load_latency,
                     });
}

static void register_units(struct stats_registry *stats, const struct gpu_unit_counters *units,
                           unsigned count)
{
    static const char *const names[] = {"accesses", "misses", "pendingHits", "reservationFails"};
    stats_add(stats, &(struct stats_spec){
                         .kind = STATS_VECTOR_2D,
                         .name = "unit",
                         .unit = "Count",
                         .description = "Lookups in each SM's L1, or in each L2 slice",
                         .counters = &units->accesses,
                         .length = count,
                         .columns = sizeof names / sizeof *names,
                         .stride = sizeof *units,
                         .y_subnames = names,
                     });
}

static void register_cache(struct stats_registry *stats, const struct gpu_cache_counters *cache)
{
    stats_add(stats, &(struct stats_spec){
                         .kind = STATS_VECTOR_2D,
                         .name = "outcomes",
                         .unit = "Count",
                         .description = "Sector lookups by access type and outcome",
                         .counters = &cache->outcomes[0][0],
                         .length = GPU_ACCESS_TYPES,
                         .columns = GPU_OUTCOMES,
                         .subnames = access_type_names,
                         .y_subnames = outcome_names,
                     });
    stats_add(stats, &(struct stats_spec){
                         .kind = STATS_VECTOR,
                         .name = "reservationFails",
                         .unit = "Cycle",
                         .description = "Cycles that a lookup waited for a line, an MSHR or the "
                                        "miss queue; these are not accesses",
                         .counters = cache->reservation_fails,
                         .length = GPU_ACCESS_TYPES,
                         .subnames = access_type_names,
                     });
    stats_formula(stats, "accesses", "outcomes", "Count",
                  "Lookups of one 32-byte sector, reads and writes alike");
    stats_formula(stats, "hits", "outcomes[*][hit]", "Count", "Lookups that found the sector");
    stats_formula(stats, "pendingHits", "outcomes[*][pendingHit]", "Count",
                  "Lookups of a sector that was already being fetched");
    stats_formula(stats, "misses", "outcomes[*][lineMiss] + outcomes[*][sectorMiss]", "Count",
                  "Lookups that found no line, or the line without the sector");
    stats_formula(stats, "readMisses",
                  "outcomes[globalRead][lineMiss] + outcomes[globalRead][sectorMiss] + "
                  "outcomes[localRead][lineMiss] + outcomes[localRead][sectorMiss]",
                  "Count", "Misses of reads; each fetches its sector from the next level");
    stats_formula(stats, "hitRate", "(hits + pendingHits) / accesses", "Ratio",
                  "Share of lookups that did not miss");
    stats_formula(stats, "missRate", "misses / accesses", "Ratio", "Share of lookups that missed");
}

static void register_dram(struct stats_registry *stats, const struct gpu_counters *counters,
                          double peak)
{
    stats_group(stats, "gpu.dram");
    stats_scalar(stats, "reads", &counters->dram_reads, "Count", "32-byte sectors read");
    stats_scalar(stats, "writes", &counters->dram_writes, "Count",
                 "32-byte sectors written when L2 evicted them");
    stats_scalar(stats, "transfers", &counters->dram_transfers, "Count",
                 "Reads and writes again, counted when they cross the bus, not when L2 asks");
    stats_scalar(stats, "rowHits", &counters->dram_row_hits, "Count",
                 "Reads and writes that found their row open");
    stats_formula(stats, "rowHitRate", "rowHits / transfers", "Ratio",
                  "Share of reads and writes that found their row open");
    stats_formula(stats, "bandwidth", "32 * transfers / gpu.seconds", "(Byte/Second)",
                  "Bytes read and written per simulated second");
    stats_constant(stats, "peakBandwidth", peak, "(Byte/Second)", "What the buses could carry");
}

void gpu_counters_register(struct sim_run *run, struct gpu_counters *counters,
                           const struct gpu_dimensions *dimensions)
{
    struct stats_registry *stats = run->stats;
    counters->load_latency.shift = 6;
    sim_register_totals(run, &(struct sim_totals){
                                 .cycles = &counters->cycles,
                                 .ticks = &counters->ticks,
                                 .instructions = &counters->thread_instructions,
                                 .operations = &counters->warp_instructions,
                                 .ticks_per_second = 1e12,
                             });
    register_core(stats, counters, dimensions->core_hertz);

    stats_group(stats, "gpu.l1");
    register_cache(stats, &counters->l1);
    stats_scalar(stats, "writesThrough", &counters->l1_writes_through, "Count",
                 "Writes passed on to L2, whether they hit or missed");
    stats_scalar(stats, "skipped", &counters->l1_skipped, "Count",
                 "Accesses that go straight to L2, such as atomics; they are not L1 accesses");
    stats_scalar(stats, "tmaSectors", &counters->tma_sectors, "Count",
                 "Sectors moved by TMA copies, which are among the accesses that skip L1");
    stats_scalar(stats, "bankConflicts", &counters->l1_bank_conflicts, "Cycle",
                 "Cycles in which an access waited for its L1 bank");
    register_units(stats, counters->sms, dimensions->sms);

    stats_group(stats, "gpu.l2");
    register_cache(stats, &counters->l2);
    stats_formula(stats, "bandwidth", "32 * accesses / gpu.seconds", "(Byte/Second)",
                  "Bytes of L2 replies per simulated second");
    register_units(stats, counters->slices, dimensions->slices);

    register_dram(stats, counters, dimensions->dram_peak_bytes_per_second);
}
