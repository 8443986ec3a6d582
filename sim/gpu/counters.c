#include "gpu/counters.h"

static const char *const warp_state_names[GPU_WARP_STATES] = {
    [GPU_WARP_ISSUED] = "issued",          [GPU_WARP_NOT_SELECTED] = "notSelected",
    [GPU_WARP_UNIT_BUSY] = "unitBusy",     [GPU_WARP_DEPENDENCY] = "dependency",
    [GPU_WARP_MEMORY_DATA] = "memoryData", [GPU_WARP_MEMORY_UNIT] = "memoryUnit",
    [GPU_WARP_BARRIER] = "barrier",        [GPU_WARP_DRAINING] = "draining",
    [GPU_WARP_COLD_START] = "coldStart",
};

static const char *const warp_state_descriptions[GPU_WARP_STATES] = {
    [GPU_WARP_ISSUED] = "issuing an instruction",
    [GPU_WARP_NOT_SELECTED] = "ready, but the scheduler took another warp",
    [GPU_WARP_UNIT_BUSY] = "waiting for a free execution unit",
    [GPU_WARP_DEPENDENCY] = "waiting for an arithmetic result",
    [GPU_WARP_MEMORY_DATA] = "waiting for a load, an atomic or a copy",
    [GPU_WARP_MEMORY_UNIT] = "waiting for room in the memory unit",
    [GPU_WARP_BARRIER] = "waiting at a barrier or fence",
    [GPU_WARP_DRAINING] = "waiting for results and stores after the last instruction",
    [GPU_WARP_COLD_START] = "waiting for the first read of the kernel's constants",
};

static void register_core(struct stats_registry *stats, const struct gpu_core_counters *counters,
                          double hertz)
{
    stats_group(stats, "gpu");
    stats_scalar(stats, "cycles", &counters->cycles, "Cycle",
                 "Core cycles, launch latency included");
    stats_scalar(stats, "launchCycles", &counters->launch_cycles, "Cycle",
                 "Cycles of launch latency in which no SM had a block");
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
    stats_add(stats, &(struct stats_spec){
                         .kind = STATS_DISTRIBUTION,
                         .name = "loadLatency",
                         .unit = "Cycle",
                         .description = "Cycles from the issue of a global or local load to its "
                                        "last data",
                         .distribution = &counters->load_latency,
                     });
}

static void add_vector(struct stats_registry *stats, struct stats_spec spec)
{
    spec.kind = STATS_VECTOR;
    stats_add(stats, &spec);
}

static void register_rates(struct stats_registry *stats, const gpu_config *config,
                           const struct gpu_core_counters *counters,
                           const struct gpu_levels *levels)
{
    stats_constant(stats, "sms", config->sms, "Count", "SMs");
    stats_constant(stats, "issueSlots",
                   config->sms * config->sm.schedulers * config->sm.issue_width, "(Count/Cycle)",
                   "Warp instructions that all SMs could issue in a cycle");
    add_vector(
        stats,
        (struct stats_spec){
            .name = "pipeCycles",
            .unit = "Cycle",
            .description =
                "Cycles in which a unit could take no other instruction, summed over the units",
            .counters = counters->pipe_cycles,
            .length = GPU_PIPES,
            .subnames = gpu_pipe_names});
    add_vector(stats, (struct stats_spec){.name = "pipeUnits",
                                          .unit = "Count",
                                          .description = "Units of all SMs",
                                          .counters = levels->pipe_units,
                                          .length = GPU_PIPES,
                                          .subnames = gpu_pipe_names,
                                          .level = true});
    add_vector(stats,
               (struct stats_spec){.name = "operations",
                                   .unit = "Count",
                                   .description = "Additions and multiplications of active lanes",
                                   .counters = counters->operations,
                                   .length = TPK_PRECISION_COUNT,
                                   .subnames = tpk_precision_names});
    add_vector(stats, (struct stats_spec){
                          .name = "peakOperations",
                          .unit = "(Count/Cycle)",
                          .description =
                              "What all SMs could do with multiply-adds; for tensor cores, in FP16",
                          .counters = levels->peak_operations,
                          .length = TPK_PRECISION_COUNT,
                          .subnames = tpk_precision_names,
                          .level = true});
}

static void register_occupancy(struct stats_registry *stats, const gpu_config *config,
                               const struct gpu_levels *levels)
{
    static const char *const resources[GPU_RESOURCES] = {"threads", "registers", "sharedMemory",
                                                         "blocks"};
    add_vector(
        stats,
        (struct stats_spec){
            .name = "blockLimits",
            .unit = "Count",
            .description =
                "Blocks of the latest kernel that each resource lets an SM hold; 0 is no limit",
            .counters = levels->block_limits,
            .length = GPU_RESOURCES,
            .subnames = resources,
            .level = true});
    stats_add(stats, &(struct stats_spec){.kind = STATS_SCALAR,
                                          .name = "blockWarps",
                                          .unit = "Count",
                                          .description = "Warps in a block of the latest kernel",
                                          .counters = &levels->block_warps,
                                          .level = true});
    stats_constant(stats, "smWarps", (double)config->sm.threads / TPK_WARP_SIZE, "Count",
                   "Warps that an SM can hold");
}

void gpu_core_counters_register(struct sim_run *run, const gpu_config *config,
                                struct gpu_core_counters *counters, struct gpu_levels *levels)
{
    const double hertz = config->clocks.core_mhz * 1e6;
    counters->load_latency.shift = 6;
    for (size_t pipe = 0; pipe < GPU_PIPES; pipe++) {
        levels->pipe_units[pipe] =
            (uint64_t)config->sms * (pipe == GPU_PIPE_MEMORY ? 1 : config->sm.schedulers);
    }
    sim_register_totals(run, &(struct sim_totals){
                                 .cycles = &counters->cycles,
                                 .ticks = &counters->ticks,
                                 .instructions = &counters->thread_instructions,
                                 .operations = &counters->warp_instructions,
                                 .ticks_per_second = 1e12,
                                 .hertz = hertz,
                             });
    register_core(run->stats, counters, hertz);
    register_rates(run->stats, config, counters, levels);
    register_occupancy(run->stats, config, levels);
}
