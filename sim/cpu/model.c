/* Builds a CPU system for a run, and feeds it the traces. */
#include <stdlib.h>

#include "cpu/statistics.h"

static tpk_status check_trace(const struct sim_run *run, const struct sim_core *trace,
                              const char *fetch_trace, tpk_error *error)
{
    const tpk_stream *stream = trace->stream;
    if (stream->holds != TPK_RECORD_NODE && stream->holds != TPK_RECORD_PACKET) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "%s: its records are of the kind '%s', and only GPU, elastic and packet "
                        "traces can be simulated with timing",
                        trace->name, tpk_record_name(stream->holds));
    }
    if (stream->holds == TPK_RECORD_PACKET && fetch_trace != NULL) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "%s is a packet trace, and --inst-trace-file goes with an elastic one",
                        trace->name);
    }
    if (fetch_trace != NULL && !tpk_selects_everything(run->selection)) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "a selection would keep other parts of the program in %s and in its fetch "
                        "trace; leave out --inst-trace-file, or cut each with tpk-convert",
                        trace->name);
    }
    if (stream->window_size > CPU_MAX_WINDOW) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "%s: its window has %" PRIu32
                        " records, and replay takes at most %d; choose one with --window-size",
                        trace->name, stream->window_size, CPU_MAX_WINDOW);
    }
    return TPK_OK;
}

static unsigned absent_levels(const struct cpu_config *config)
{
    return (unsigned)(config->counts[CPU_L1I] == 0) << SIM_LEVEL_L1I |
           (unsigned)(config->counts[CPU_L1D] == 0) << SIM_LEVEL_L1 |
           (unsigned)(config->counts[CPU_L2] == 0) << SIM_LEVEL_L2 |
           (unsigned)(config->counts[CPU_L3] == 0) << SIM_LEVEL_L3;
}

static tpk_status create(struct sim_run *run, tpk_error *error)
{
    struct cpu_system *system = calloc(1, sizeof *system);
    if (system == NULL) {
        return tpk_fail_memory(error);
    }
    run->model = system;
    TPK_TRY(cpu_configure(run, &system->config, error));
    for (size_t core = 0; core < run->core_count; core++) {
        TPK_TRY(check_trace(run, &run->cores[core], system->config.fetch_traces[core], error));
    }
    TPK_TRY(cpu_system_build(system, run, error));
    run->absent_levels = absent_levels(&system->config);
    const struct sim_totals totals = {
        .cycles = &system->cycles,
        .ticks = &system->ticks,
        .instructions = &system->operations,
        .operations = &system->operations,
        .ticks_per_second = (double)CPU_TICKS_PER_SECOND,
        .hertz = (double)CPU_TICKS_PER_SECOND / (double)system->engine.clock.period,
    };
    sim_register_totals(run, &totals);
    cpu_register_statistics(system, run->stats);
    return system->engine.lacks_memory ? tpk_fail_memory(error) : TPK_OK;
}

static struct cpu_player_options player_options_of(const struct sim_run *run)
{
    const struct cpu_system *system = run->model;
    tpk_input_info info;
    tpk_reader_info(run->reader, &info);
    return (struct cpu_player_options){.tick_frequency = CPU_TICKS_PER_SECOND,
                                       .line_bytes = system->config.line_bytes,
                                       .version = info.gem5_version};
}

static bool has_other_frequency(const tpk_stream *stream)
{
    return stream->tick_frequency != 0 && stream->tick_frequency != CPU_TICKS_PER_SECOND;
}

static struct cpu_trace trace_of(const struct sim_run *run, size_t core)
{
    struct cpu_system *system = run->model;
    return (struct cpu_trace){.engine = &system->engine,
                              .reader = run->cores[core].reader,
                              .name = run->cores[core].name};
}

static void start_packets(struct sim_run *run, size_t core)
{
    struct cpu_source *source = &((struct cpu_system *)run->model)->sources[core];
    const tpk_stream *stream = run->cores[core].stream;
    struct cpu_player_options options = player_options_of(run);
    options.is_elastic = source->part->core.elastic_requests;
    options.max_unanswered = (uint32_t)source->part->core.max_outstanding;
    if (has_other_frequency(stream)) {
        options.tick_frequency = stream->tick_frequency;
        sim_notice(run, "the trace has %" PRIu64 " ticks a second; the results are in picoseconds",
                   options.tick_frequency);
    }
    cpu_player_open(&source->player, trace_of(run, core), &options);
    cpu_player_start(&source->player, 0);
}

static tpk_status open_fetch_side(struct sim_run *run, size_t core, uint64_t *first_tick,
                                  tpk_error *error)
{
    struct cpu_system *system = run->model;
    struct cpu_source *source = &system->sources[core];
    const char *path = system->config.fetch_traces[core];
    TPK_TRY(tpk_reader_open(path, run->read_options, &source->fetch_reader, error));
    tpk_record header;
    const tpk_status status = tpk_reader_next(source->fetch_reader, &header, error);
    if (status != TPK_OK && status != TPK_END) {
        return status;
    }
    if (status == TPK_END || header.type != TPK_RECORD_STREAM ||
        header.stream->holds != TPK_RECORD_PACKET) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s: --inst-trace-file needs a packet trace", path);
    }
    struct cpu_player_options options = player_options_of(run);
    options.is_fetch_side = true;
    const struct cpu_trace trace = {
        .engine = &system->engine, .reader = source->fetch_reader, .name = path};
    *first_tick = cpu_player_open(&source->player, trace, &options);
    return system->engine.status;
}

static tpk_status start_elastic(struct sim_run *run, size_t core, tpk_error *error)
{
    struct cpu_system *system = run->model;
    struct cpu_source *source = &system->sources[core];
    const tpk_stream *stream = run->cores[core].stream;
    if (has_other_frequency(stream)) {
        /* gem5's own encoder writes 10^9 over delays in picoseconds. */
        sim_notice(run,
                   "the trace claims %" PRIu64 " ticks a second; as in gem5, its delays are taken "
                   "as picoseconds (--freq-multiplier scales them)",
                   stream->tick_frequency);
    }
    uint64_t first_fetch = CPU_NEVER;
    if (system->config.fetch_traces[core] != NULL) {
        TPK_TRY(open_fetch_side(run, core, &first_fetch, error));
    }
    const uint64_t first_due =
        cpu_core_open(&source->core, trace_of(run, core),
                      stream->window_size != 0 ? stream->window_size : TPK_DEFAULT_WINDOW_SIZE);
    const uint64_t offset = min64(first_fetch, first_due);
    if (source->fetch_reader != NULL) {
        cpu_player_start(&source->player, offset);
    }
    cpu_core_start(&source->core, offset);
    return system->engine.status;
}

static void settle_at(struct cpu_system *system, uint64_t tick)
{
    system->ticks = tick;
    system->cycles = cpu_clock_cycle(&system->engine.clock, tick);
    system->operations = 0;
    for (uint32_t i = 0; i < system->config.counts[CPU_CORE]; i++) {
        struct cpu_source *source = &system->sources[i];
        const struct cpu_core *core = &source->core;
        source->busy_cycles = cpu_clock_cycle(&core->clock, core->has_finished ? core->edge : tick);
        system->operations += core->counters.operations;
    }
    for (const struct cpu_derived *derived = system->derived; derived; derived = derived->next) {
        derived->update(derived, tick);
    }
}

static void settle(struct sim_run *run, uint64_t cycle)
{
    struct cpu_system *system = run->model;
    settle_at(system, cycle * system->engine.clock.period);
}

static void report_oddities(struct sim_run *run, const struct cpu_player *player)
{
    const struct cpu_player_counters *counters = &player->counters;
    if (counters->skipped > 0) {
        sim_notice(run,
                   "%s: skipped %" PRIu64 " of %" PRIu64 " packets, which neither read nor write "
                   "by the command numbers of gem5 %s (see --gem5-version)",
                   player->trace.name, counters->skipped, player->trace.records,
                   tpk_gem5_version_name(player->options.version));
    }
    if (counters->out_of_order > 0) {
        sim_notice(run,
                   "%s: %" PRIu64 " of %" PRIu64 " packets go back in time; each was sent right "
                   "after the one before it",
                   player->trace.name, counters->out_of_order, player->trace.records);
    }
}

static bool memory_has_work(const void *context)
{
    const struct cpu_system *system = context;
    bool has_work = cpu_engine_is_busy(&system->engine);
    for (uint32_t i = 0; i < system->config.counts[CPU_MEMORY] && !has_work; i++) {
        has_work = cpu_memory_has_work(&system->memories[i]);
    }
    /* If nothing is left that could answer these, the engine reports a halt. */
    for (size_t core = 0; core < system->engine.run->core_count && !has_work; core++) {
        has_work = system->sources[core].player.unanswered > 0;
    }
    return has_work;
}

static tpk_status simulate(struct sim_run *run, tpk_error *error)
{
    struct cpu_system *system = run->model;
    system->engine.error = error;
    bool has_packets = false;
    for (size_t core = 0; core < run->core_count; core++) {
        if (system->sources[core].is_elastic) {
            TPK_TRY(start_elastic(run, core, error));
        } else {
            start_packets(run, core);
            has_packets = true;
        }
    }
    /* As in gem5, elastic traces end the run at once. Packets have no such end. */
    cpu_engine_run(&system->engine, has_packets ? memory_has_work : NULL, system);
    settle_at(system, max64(system->engine.now, system->ticks));
    TPK_TRY(system->engine.pcs.counts.failed ? tpk_fail_memory(error) : system->engine.status);
    pc_table_hand_in(&system->engine.pcs, run);
    for (size_t core = 0; core < run->core_count; core++) {
        report_oddities(run, &system->sources[core].player);
    }
    for (uint32_t i = 0; run->wants_accesses && i < system->config.counts[CPU_MEMORY]; i++) {
        cpu_memory_log_queued(&system->memories[i]);
    }
    return cpu_system_check(system, error);
}

static void destroy(struct sim_run *run)
{
    cpu_system_free(run->model);
    free(run->model);
}

const struct sim_model sim_cpu_model = {
    .options = &cpu_options,
    .create = create,
    .simulate = simulate,
    .settle = settle,
    .destroy = destroy,
};
