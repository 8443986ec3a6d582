/* What a model calls while it runs. */
#include <stdio.h>

#include "run/recorder.h"
#include "run/session.h"

/* A full GPU takes under a tenth of a second for this many cycles. */
enum { CHECKPOINT_CYCLES = 1024 };

static void register_time(struct stats_registry *stats, const struct sim_totals *totals)
{
    stats_scalar(stats, "simTicks", totals->ticks, "Tick", "Ticks simulated");
    stats_add(stats, &(struct stats_spec){STATS_SCALAR, "finalTick", "Tick",
                                          "Ticks from the start of the run; never reset",
                                          .counters = totals->ticks, .level = true});
    stats_constant(stats, "simFreq", totals->ticks_per_second, "(Tick/Second)",
                   "Ticks per simulated second");
    stats_formula(stats, "simSeconds", "simTicks / simFreq", "Second", "Seconds simulated");
    stats_scalar(stats, "simCycles", totals->cycles, "Cycle", "Core cycles simulated");
}

void sim_register_totals(struct sim_run *run, const struct sim_totals *totals)
{
    struct stats_registry *stats = run->stats;
    run->session->totals = *totals;
    stats_group(stats, "");
    if (run->session->model == &sim_functional_model) {
        stats_scalar(stats, "simRecords", totals->cycles, "Count", "Records read from the traces");
    } else {
        register_time(stats, totals);
    }
    stats_scalar(stats, "simInsts", totals->instructions, "Count",
                 "Instructions simulated; on a GPU, one for each active lane");
    stats_scalar(stats, "simOps", totals->operations, "Count",
                 "Operations simulated; on a GPU, warp instructions");
}

tpk_status sim_next_record(struct sim_run *run, tpk_record *record, tpk_error *error)
{
    return sim_trace_next(TPK_ITEMS(struct sim_trace, run->session->traces), record, error);
}

static bool may_go_on(struct sim_session *session, uint64_t cycle)
{
    if (session->progress != NULL) {
        const double known = session->run.progress;
        const tpk_sim_progress progress = {
            .share = known > 0 ? known
                               : sim_trace_progress(TPK_ITEMS(struct sim_trace, session->traces)),
            .cycles = cycle,
            .kernels = session->kernels,
        };
        session->progress(session->context, &progress);
    }
    if (session->read.hooks.cancel != NULL && *session->read.hooks.cancel != 0) {
        sim_session_interrupt(session);
    }
    return !session->interrupted && !sim_recorder_failed(session->recorder);
}

/* A long gap between events can hold many dumps, so cancelling is checked for each. */
static void take_dumps(struct sim_session *session, uint64_t cycle)
{
    struct sim_recorder *recorder = session->recorder;
    for (uint64_t due; (due = sim_recorder_next_due(recorder)) <= cycle && due != UINT64_MAX &&
                       may_go_on(session, due);) {
        if (session->run.window == 0) {
            session->model->settle(&session->run, due);
        }
        sim_recorder_take_due(recorder);
    }
}

/* From a window before a dump, so that the counters are seen on both sides of it. */
static uint64_t watch_from(const struct sim_session *session)
{
    const uint64_t due = sim_recorder_next_due(session->recorder);
    return due > session->run.window ? due - session->run.window : 0;
}

bool sim_checkpoint(struct sim_run *run, uint64_t cycle)
{
    struct sim_session *session = run->session;
    if (cycle >= watch_from(session)) {
        if (run->window > 0) {
            session->model->settle(run, cycle);
            sim_recorder_observe(session->recorder);
        }
        take_dumps(session, cycle);
    }
    const uint64_t watched = watch_from(session);
    const bool is_sooner = watched <= cycle || watched - cycle < CHECKPOINT_CYCLES;
    run->next_checkpoint = is_sooner ? watched : cycle + CHECKPOINT_CYCLES;
    return may_go_on(session, cycle);
}

uint64_t sim_begin_kernel(struct sim_run *run, uint64_t id, const char *name, uint64_t stream)
{
    struct sim_session *session = run->session;
    session->kernels++;
    session->running++;
    sim_recorder_begin_kernel(session->recorder, id, name != NULL ? name : "", stream);
    return session->kernels;
}

void sim_count_instruction(struct sim_run *run, const struct sim_instruction *instruction)
{
    struct sim_recorder *recorder = run->session->recorder;
    struct sim_instruction weighted = *instruction;
    sim_sampler_weigh_instruction(run->session, &weighted);
    stats_results_add_instruction(&recorder->results, recorder->kernel.name, &weighted);
}

bool sim_end_kernel(struct sim_run *run)
{
    struct sim_session *session = run->session;
    if (sim_recorder_next_due(session->recorder) != UINT64_MAX) {
        sim_recorder_observe(session->recorder);
        take_dumps(session, *session->totals.cycles);
    }
    sim_recorder_end_kernel(session->recorder);
    session->running--;
    return may_go_on(session, *session->totals.cycles);
}

void sim_reach_limit(struct sim_run *run, const char *option)
{
    struct stats_origin *origin = &run->session->origin;
    char text[STATS_NAME_SIZE];
    (void)snprintf(text, sizeof text, "The run stopped at the limit that -%s sets.",
                   option + strspn(option, "-"));
    origin->partial = stats_origin_keep(origin, text);
}

void sim_refuse_if_swept(struct sim_run *run, const char *name, const char *reason)
{
    struct sim_session *session = run->session;
    const struct sim_option_table *table = run->options.table;
    const struct sim_option *option = sim_option_find(table, name);
    for (size_t i = 0; i < session->swept_count; i++) {
        const char *swept = session->swept[i].name;
        if (option != NULL ? sim_option_find(table, swept) == option
                           : sim_is_same_name(swept, name)) {
            tpk_set_error(&session->refusal, TPK_ERROR_USAGE,
                          "%s=%s would not run as it is named: %s", swept, session->swept[i].value,
                          reason);
        }
    }
}

void sim_disregard(struct sim_run *run, const char *name, const char *format, ...)
{
    char message[TPK_MESSAGE_SIZE];
    TPK_FORMAT_ARGUMENTS(message, sizeof message, format);
    sim_refuse_if_swept(run, name, message);
    sim_notice(run, "%s", message);
}

void sim_notice(struct sim_run *run, const char *format, ...)
{
    char message[TPK_MESSAGE_SIZE];
    TPK_FORMAT_ARGUMENTS(message, sizeof message, format);
    tpk_notify(&run->session->read.hooks, "%s", message);
}
