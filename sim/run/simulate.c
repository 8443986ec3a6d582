/* Carrying out a job, and a single run from its input to its outputs. */
#include "run/recorder.h"
#include "run/session.h"
#include "stats/report/report.h"
#include "stats/report/tables.h"

enum { DEFAULT_TOP = 10 };

const struct sim_file_request *sim_job_file(const tpk_sim *job, unsigned content)
{
    TPK_EACH (struct sim_file_request, file, job->files) {
        if (file->content == content) {
            return file;
        }
    }
    return NULL;
}

const char *tpk_sim_output(const tpk_sim *sim, size_t index)
{
    return index < TPK_ITEM_COUNT(struct sim_file_request, sim->files)
               ? TPK_ITEMS(struct sim_file_request, sim->files)[index].path
               : NULL;
}

/* Any setting's value may be a file that is read, such as a configuration. */
const char *tpk_sim_input(const tpk_sim *sim, size_t index)
{
    const size_t inputs = TPK_ITEM_COUNT(struct sim_input, sim->inputs);
    if (index < inputs) {
        return TPK_ITEMS(struct sim_input, sim->inputs)[index].name;
    }
    index -= inputs;
    for (size_t i = 0; i < 2 + TPK_ITEM_COUNT(struct sim_variant, sim->variants); i++) {
        const tpk_buffer list = i == 0 ? sim->settings
                                : i == 1
                                    ? sim->sweeps
                                    : TPK_ITEMS(struct sim_variant, sim->variants)[i - 2].settings;
        if (index < TPK_ITEM_COUNT(struct sim_setting, list)) {
            return TPK_ITEMS(struct sim_setting, list)[index].value;
        }
        index -= TPK_ITEM_COUNT(struct sim_setting, list);
    }
    return NULL;
}

bool sim_job_is_sweep(const tpk_sim *job)
{
    return job->sweeps.size > 0 || job->variants.size > 0 ||
           (TPK_ITEM_COUNT(struct sim_input, job->inputs) > 1 && !job->cores && !job->compare);
}

bool sim_job_prints(const tpk_sim *job, enum sim_format format)
{
    const char *path = NULL;
    for (size_t i = 0; (path = tpk_sim_output(job, i)) != NULL; i++) {
        if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
            return false;
        }
    }
    const bool as_accelsim = job->was_called_as_accelsim && !sim_job_is_sweep(job);
    return job->options.print != NULL && format == (job->format != SIM_FORMAT_UNSET ? job->format
                                                    : as_accelsim ? SIM_FORMAT_ACCELSIM
                                                                  : SIM_FORMAT_PRETTY);
}

tpk_status sim_job_print(const tpk_sim *job, tpk_buffer *text, tpk_error *error)
{
    const size_t size = text->size;
    text->size = 0;
    if (text->failed) {
        return tpk_fail_memory(error);
    }
    return job->options.print == NULL || size == 0
               ? TPK_OK
               : job->options.print(job->options.read.hooks.context, (const char *)text->data, size,
                                    error);
}

static const char *option_of_one_run(const tpk_sim *job)
{
    for (unsigned content = SIM_ACCESS_LOG; content <= SIM_EMITTED; content++) {
        if (sim_job_file(job, content) != NULL) {
            return sim_job_file(job, content)->option;
        }
    }
    return job->interval > 0                    ? "stats-interval"
           : job->reset                         ? "stats-reset"
           : job->format == SIM_FORMAT_ACCELSIM ? "format accelsim"
           : job->print_config                  ? "print-config"
           : job->options.access != NULL        ? "log-accesses, like its callback,"
                                                : NULL;
}

static bool only_describes(const tpk_sim *job)
{
    return job->print_config || job->print_counters || job->print_policies;
}

/* Refuses options that cannot work together. */
static tpk_status check_options(const tpk_sim *job, tpk_error *error)
{
    const size_t inputs = TPK_ITEM_COUNT(struct sim_input, job->inputs);
    const bool is_sweep = sim_job_is_sweep(job);
    if (is_sweep && option_of_one_run(job) != NULL) {
        return tpk_fail(error, TPK_ERROR_USAGE, "--%s is for a single run, not a sweep or a suite",
                        option_of_one_run(job));
    }
    const bool dumps = sim_job_file(job, TPK_SIM_DUMPS) != NULL ||
                       sim_job_file(job, SIM_REPORT) != NULL ||
                       job->options.keep >> TPK_SIM_DUMPS & 1;
    size_t other_files = 0;
    TPK_EACH (struct sim_file_request, file, job->files) {
        other_files += file->content != TPK_SIM_DUMPS;
    }
    const char *complaint =
        job->compare && (inputs != 2 || is_sweep || other_files > 0 || job->settings.size > 0)
            ? "--compare takes two statistics files, and no other options than --top and --stats"
        : inputs == 0 && !only_describes(job)       ? "INPUT is missing"
        : inputs > 1 && job->was_called_as_accelsim ? "-trace takes one input, and there is another"
        : job->shard_count > 0 && !is_sweep ? "--shard needs --sweep, --variant or several inputs"
        : job->clock != NULL && sim_job_file(job, SIM_EMITTED) == NULL
            ? "--clock is for --emit; a model has its own, such as --cpu-clock"
        : job->baseline != NULL && job->variants.size == 0 ? "--baseline needs --variant"
        : job->interval > 0 && !dumps                      ? "--stats-interval needs --stats"
        : job->reset && !dumps                             ? "--stats-reset needs --stats"
                                                           : NULL;
    return complaint != NULL ? tpk_fail(error, TPK_ERROR_USAGE, "%s", complaint)
           : job->failed     ? tpk_fail_memory(error)
                             : TPK_OK;
}

static tpk_status finish(struct sim_recorder *recorder, tpk_error *error)
{
    const struct sim_session *session = recorder->session;
    const tpk_sim *job = session->job;
    if (sim_job_file(job, SIM_REPORT) != NULL) {
        tpk_buffer page = {0};
        stats_report_run(&recorder->results, &page);
        TPK_TRY(sim_outputs_write(recorder->outputs, SIM_REPORT, &page, error));
    }
    if (recorder->has_timeline) {
        tpk_buffer text = {0};
        sim_timeline_put(&recorder->timeline, &recorder->results, session->totals.hertz, &text);
        TPK_TRY(sim_outputs_write(recorder->outputs, SIM_TIMELINE, &text, error));
    }
    for (size_t i = 0; i < recorder->outputs->count; i++) {
        if (recorder->outputs->files[i].emitter != NULL) {
            sim_emitter_add_lacks(recorder->outputs->files[i].emitter, &session->origin);
        }
    }
    const tpk_status status = sim_outputs_commit(recorder->outputs, error);
    /* The screen comes last, since a closed pipe ends the process. */
    if (recorder->accelsim != NULL) {
        stats_accelsim_end(recorder->accelsim, session->interrupted, &recorder->screen);
    } else if (sim_job_prints(job, SIM_FORMAT_PRETTY)) {
        put_run_tables(&recorder->screen, job->options.colour, &recorder->results,
                       job->top != SIM_TOP_UNSET ? job->top : DEFAULT_TOP);
        put_listings(&recorder->screen, job->options.colour, &recorder->results, job->listing);
        stats_origin_put_marks(&session->origin, &recorder->screen);
    }
    TPK_TRY(sim_job_print(job, &recorder->screen, error));
    if (status == TPK_OK && session->interrupted) {
        return tpk_fail(error, TPK_ERROR_CANCELLED, "interrupted; the statistics are partial");
    }
    return status;
}

static tpk_status run(struct sim_session *session, tpk_error *error)
{
    tpk_sim *job = session->job;
    struct sim_recorder *recorder = session->recorder;
    TPK_TRY(sim_outputs_open(recorder->outputs, job, job->force, error));
    recorder->wanted = recorder->outputs->wanted;
    TPK_TRY(sim_session_take(session, job->settings, error));
    TPK_TRY(sim_session_open_inputs(session, true, error));
    TPK_TRY(sim_session_create(session, NULL, error));
    TPK_TRY(sim_session_simulate(session, error));
    return finish(recorder, error);
}

static tpk_status simulate(tpk_sim *job, tpk_error *error)
{
    struct sim_outputs outputs = {0};
    struct sim_recorder recorder = {.outputs = &outputs};
    struct sim_session session;
    sim_session_init(&session, job, &recorder);
    /* Accel-Sim's job scripts take anything on standard error for a failure. */
    session.is_heard = !sim_job_prints(job, SIM_FORMAT_ACCELSIM);
    session.progress = job->options.progress;
    session.context = job->options.read.hooks.context;
    session.threads = job->options.read.threads;
    const tpk_status status = run(&session, error);
    stats_origin_add_notices(&job->said, &session.origin);
    sim_outputs_close(&outputs);
    sim_recorder_close(&recorder);
    sim_session_close(&session);
    return status;
}

tpk_status tpk_sim_run(tpk_sim *sim, const tpk_sim_options *options, tpk_error *error)
{
    sim->options = options != NULL ? *options : (tpk_sim_options){0};
    for (size_t i = 0; i < TPK_SIM_ROW_KINDS; i++) {
        sim_table_free(&sim->tables[i]);
    }
    stats_origin_free(&sim->said);
    TPK_TRY(check_options(sim, error));
    if (!only_describes(sim) && !sim->compare) {
        return sim_job_is_sweep(sim) ? sim_sweep(sim, error) : simulate(sim, error);
    }
    tpk_buffer text = {0};
    tpk_status status =
        sim->compare ? sim_compare(sim, &text, error) : sim_describe(sim, &text, error);
    status = status == TPK_OK ? sim_job_print(sim, &text, error) : status;
    tpk_buffer_free(&text);
    return status;
}

const tpk_sim_table *tpk_sim_results(const tpk_sim *sim, tpk_sim_rows rows)
{
    static const tpk_sim_table none = {0};
    return (size_t)rows < TPK_SIM_ROW_KINDS ? &sim->tables[rows].view : &none;
}

const char *tpk_sim_notice(const tpk_sim *sim, size_t index)
{
    return index < TPK_ITEM_COUNT(const char *, sim->said.notices)
               ? TPK_ITEMS(const char *, sim->said.notices)[index]
               : NULL;
}
