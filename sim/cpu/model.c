/* Builds a CPU system for a run, and feeds it the traces. */
#include <stdlib.h>

#include "cpu/system.h"
#include "io/format.h"
#include "memory/bits.h"

static bool connect_parts(struct cpu_system *system)
{
    const struct cpu_config *config = &system->config;
    struct cpu_engine *engine = &system->engine;
    bool made = cpu_main_memory_init(&system->memory, engine, config);
    struct cpu_crossbar *top = &system->memory_crossbar;
    cpu_crossbar_init(top, engine, &config->memory_crossbar, &system->memory.port, true);
    if (config->caches[CPU_L2].size > 0) {
        struct cpu_cache *l2 = &system->caches[CPU_L2];
        made &= cpu_cache_init(l2, engine, config, CPU_L2, &top->inputs[0].cpu_side);
        top = &system->l2_crossbar;
        cpu_crossbar_init(top, engine, &config->l2_crossbar, &l2->cpu_side, false);
    }
    for (enum cpu_side side = 0; side < CPU_SIDES; side++) {
        const enum cpu_cache_id id = side == CPU_SIDE_FETCH ? CPU_L1I : CPU_L1D;
        system->entries[side] = &top->inputs[side].cpu_side;
        if (config->caches[id].size > 0) {
            made &= cpu_cache_init(&system->caches[id], engine, config, id, system->entries[side]);
            system->entries[side] = &system->caches[id].cpu_side;
        }
    }
    return made;
}

static tpk_status check_stream(const struct sim_run *run, const struct cpu_config *config,
                               tpk_error *error)
{
    const tpk_stream *stream = run->stream;
    if (stream->holds != TPK_RECORD_NODE && stream->holds != TPK_RECORD_PACKET) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "%s: its records are of the kind '%s', and only GPU, elastic and packet "
                        "traces can be simulated",
                        run->trace_name, tpk_record_name(stream->holds));
    }
    if (stream->holds == TPK_RECORD_PACKET && *config->fetch_trace != '\0') {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "%s is a packet trace, and --inst-trace-file goes with an elastic one",
                        run->trace_name);
    }
    if (stream->window_size > CPU_MAX_WINDOW) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "%s: its window has %" PRIu32
                        " records, and replay takes at most %d; choose one with --window-size",
                        run->trace_name, stream->window_size, CPU_MAX_WINDOW);
    }
    return TPK_OK;
}

static tpk_status create(struct sim_run *run, tpk_error *error)
{
    struct cpu_system *system = calloc(1, sizeof *system);
    if (system == NULL) {
        return tpk_fail_memory(error);
    }
    run->model = system;
    const bool has_core = run->stream == NULL || run->stream->holds == TPK_RECORD_NODE;
    TPK_TRY(cpu_configure(run->settings, run->setting_count, has_core, &system->settings,
                          &system->config, error));
    run->machine = cpu_settings_machine(system->settings);
    if (run->stream != NULL) {
        TPK_TRY(check_stream(run, &system->config, error));
    }
    for (const char *note = NULL; (note = cpu_settings_next_note(system->settings, note));) {
        sim_notice(run, "%s", note);
    }
    cpu_engine_init(&system->engine, run, system->config.core.clock);
    if (!connect_parts(system)) {
        return tpk_fail_memory(error);
    }
    const struct sim_totals totals = {
        .cycles = &system->cycles,
        .ticks = &system->ticks,
        .instructions = &system->core.counters.operations,
        .operations = &system->core.counters.operations,
        .ticks_per_second = (double)CPU_TICKS_PER_SECOND,
    };
    sim_register_totals(run, &totals);
    cpu_register_statistics(system, run->stats);
    return TPK_OK;
}

static tpk_status player_options_of(const struct sim_run *run, struct cpu_player_options *options,
                                    tpk_error *error)
{
    const struct cpu_system *system = run->model;
    const tpk_read_options *given = run->read_options;
    const char *unknown = tpk_setting(given->settings, given->setting_count, "map-u");
    *options = (struct cpu_player_options){
        .tick_frequency = CPU_TICKS_PER_SECOND,
        .line_bytes = system->config.line_bytes,
        .maps_unknown = unknown != NULL,
        .ports = {system->entries[CPU_SIDE_FETCH], system->entries[CPU_SIDE_DATA]},
    };
    TPK_TRY(
        tpk_gem5_version_parse(tpk_setting(given->settings, given->setting_count, "gem5-version"),
                               &options->version, error));
    return unknown == NULL ? TPK_OK
                           : tpk_packet_command_parse(unknown, options->version,
                                                      &options->unknown_command, error);
}

static bool has_other_frequency(const tpk_stream *stream)
{
    return stream->tick_frequency != 0 && stream->tick_frequency != CPU_TICKS_PER_SECOND;
}

static struct cpu_trace main_trace_of(const struct sim_run *run)
{
    struct cpu_system *system = run->model;
    return (struct cpu_trace){
        .engine = &system->engine, .reader = run->reader, .name = run->trace_name};
}

static tpk_status start_packets(struct sim_run *run, tpk_error *error)
{
    struct cpu_system *system = run->model;
    struct cpu_player_options options;
    TPK_TRY(player_options_of(run, &options, error));
    if (has_other_frequency(run->stream)) {
        options.tick_frequency = run->stream->tick_frequency;
        sim_notice(run, "the trace has %" PRIu64 " ticks a second; the results are in picoseconds",
                   options.tick_frequency);
    }
    cpu_player_open(&system->generator, main_trace_of(run), &options);
    cpu_player_start(&system->generator, 0);
    return TPK_OK;
}

static tpk_status open_fetch_side(struct sim_run *run, uint64_t *first_tick, tpk_error *error)
{
    struct cpu_system *system = run->model;
    const char *path = system->config.fetch_trace;
    TPK_TRY(tpk_reader_open(path, run->read_options, &system->fetch_reader, error));
    tpk_record header;
    const tpk_status status = tpk_reader_next(system->fetch_reader, &header, error);
    if (status != TPK_OK && status != TPK_END) {
        return status;
    }
    if (status == TPK_END || header.type != TPK_RECORD_STREAM ||
        header.stream->holds != TPK_RECORD_PACKET) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s: --inst-trace-file needs a packet trace", path);
    }
    struct cpu_player_options options;
    TPK_TRY(player_options_of(run, &options, error));
    options.is_fetch_side = true;
    const struct cpu_trace trace = {
        .engine = &system->engine, .reader = system->fetch_reader, .name = path};
    *first_tick = cpu_player_open(&system->fetch_side, trace, &options);
    return system->engine.status;
}

static tpk_status start_elastic(struct sim_run *run, tpk_error *error)
{
    struct cpu_system *system = run->model;
    if (has_other_frequency(run->stream)) {
        /* gem5's own encoder writes 10^9 over delays in picoseconds. */
        sim_notice(run,
                   "the trace claims %" PRIu64 " ticks a second; as in gem5, its delays are taken "
                   "as picoseconds (--freq-multiplier scales them)",
                   run->stream->tick_frequency);
    }
    uint64_t first_fetch = CPU_NEVER;
    if (*system->config.fetch_trace != '\0') {
        TPK_TRY(open_fetch_side(run, &first_fetch, error));
    }
    const uint32_t window = run->stream->window_size;
    const uint64_t first_due = cpu_core_open(&system->core, main_trace_of(run), &system->config,
                                             window != 0 ? window : TPK_DEFAULT_WINDOW_SIZE,
                                             system->entries[CPU_SIDE_DATA]);
    const uint64_t offset = min64(first_fetch, first_due);
    if (system->fetch_reader != NULL) {
        cpu_player_start(&system->fetch_side, offset);
    }
    cpu_core_start(&system->core, offset);
    return TPK_OK;
}

static void settle_at(struct cpu_system *system, uint64_t tick)
{
    system->ticks = tick;
    system->cycles = cpu_clock_cycle(&system->engine.clock, tick);
    system->busy_cycles =
        system->core.has_finished ? system->core.edge / system->config.core.clock : system->cycles;
    for (size_t id = 0; id < CPU_CACHES; id++) {
        cpu_cache_settle(&system->caches[id]);
    }
}

static void settle(struct sim_run *run, uint64_t cycle)
{
    struct cpu_system *system = run->model;
    settle_at(system, cycle * system->config.core.clock);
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

static tpk_status simulate(struct sim_run *run, tpk_error *error)
{
    struct cpu_system *system = run->model;
    system->engine.error = error;
    TPK_TRY(run->stream->holds == TPK_RECORD_NODE ? start_elastic(run, error)
                                                  : start_packets(run, error));
    cpu_engine_run(&system->engine);
    settle_at(system, max64(system->engine.now, system->ticks));
    if (system->engine.status == TPK_OK) {
        report_oddities(run, &system->generator);
        report_oddities(run, &system->fetch_side);
    }
    return system->engine.status;
}

static void visit_options(const struct sim_run *run, sim_option_visitor *visit, void *context)
{
    const struct cpu_system *system = run->model;
    cpu_settings_visit_options(system->settings, visit, context);
}

static void destroy(struct sim_run *run)
{
    struct cpu_system *system = run->model;
    cpu_core_free(&system->core);
    tpk_reader_close(system->fetch_reader);
    for (size_t id = 0; id < CPU_CACHES; id++) {
        cpu_cache_free(&system->caches[id]);
    }
    cpu_crossbar_free(&system->l2_crossbar);
    cpu_crossbar_free(&system->memory_crossbar);
    cpu_main_memory_free(&system->memory);
    cpu_settings_free(system->settings);
    free(system);
}

const struct sim_model sim_cpu_model = {
    .long_options = cpu_long_options,
    .create = create,
    .simulate = simulate,
    .settle = settle,
    .visit_options = visit_options,
    .destroy = destroy,
};
