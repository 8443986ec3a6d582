/* Setting a run up, and closing it. */
#include "run/session.h"

#include "run/recorder.h"
#include "util/text.h"

static void hear(void *context, const char *message)
{
    struct sim_session *session = context;
    const char *kept = stats_origin_add_notice(&session->origin, message);
    if (session->is_heard && kept != NULL) {
        tpk_notify(&session->job->options.read.hooks, "%s", kept);
    }
}

static void pass_on_progress(void *context, uint64_t done, uint64_t total)
{
    const struct sim_session *session = context;
    const tpk_hooks *hooks = &session->job->options.read.hooks;
    if (hooks->progress != NULL && session->model == NULL) {
        hooks->progress(hooks->context, done, total);
    }
}

void sim_session_init(struct sim_session *session, tpk_sim *job, struct sim_recorder *recorder)
{
    *session = (struct sim_session){job, recorder, .read = job->options.read,
                                    .choices.warmup = UINT64_MAX};
    session->read.hooks = (tpk_hooks){.notice = hear,
                                      .context = session,
                                      .cancel = job->options.read.hooks.cancel,
                                      .progress = pass_on_progress};
}

tpk_status sim_session_take(struct sim_session *session, tpk_buffer settings, tpk_error *error)
{
    TPK_EACH (const struct sim_setting, setting, settings) {
        const struct sim_option *option = sim_option_find(&sim_choice_options, setting->name);
        char reason[SIM_REASON_SIZE];
        tpk_put_format(&session->given, "%s%s=%s", session->given.size > 0 ? " " : "",
                       setting->name, setting->value);
        if (option != NULL && strcmp(option->name, "plugin") == 0) {
            TPK_TRY(policy_registry_load(&session->policies, setting->value, error));
        } else if (option == NULL || option->size == 0) {
            tpk_put_bytes(&session->settings, setting, sizeof *setting);
        } else if (sim_option_apply(option, setting->value, &session->choices, reason) ==
                   SIM_VALUE_BAD) {
            return tpk_fail(error, TPK_ERROR_USAGE, "--%s '%.200s' %s", option->name,
                            setting->value, reason);
        }
    }
    return session->settings.failed || session->given.failed ? tpk_fail_memory(error) : TPK_OK;
}

tpk_status sim_session_add_trace(struct sim_session *session, const char *name, tpk_reader *reader,
                                 bool is_owned, tpk_error *error)
{
    struct sim_trace *trace = tpk_buffer_extend(&session->traces, sizeof *trace);
    if (trace == NULL) {
        tpk_reader_close(is_owned ? reader : NULL);
        return tpk_fail_memory(error);
    }
    *trace = (struct sim_trace){.source = reader, .reader = reader, .is_owned = is_owned};
    TPK_TRY(sim_trace_start(trace, !session->choices.functional, &session->read.hooks, error));
    if (session->job->cores && trace->stream == NULL && !session->choices.functional) {
        return tpk_fail(error, TPK_ERROR_USAGE, "%s is a GPU trace, and --cores is for CPU traces",
                        name);
    }
    const struct sim_core core = {name, trace->reader, trace->stream};
    tpk_put_bytes(&session->cores, &core, sizeof core);
    return session->cores.failed ? tpk_fail_memory(error) : TPK_OK;
}

tpk_status sim_session_open_inputs(struct sim_session *session, bool will_simulate,
                                   tpk_error *error)
{
    const tpk_buffer inputs = session->job->inputs;
    session->read.seekable = will_simulate && !session->choices.functional;
    TPK_EACH (const struct sim_input, input, inputs) {
        tpk_reader *reader = input->reader;
        if (reader == NULL) {
            TPK_TRY(tpk_reader_open(input->name, &session->read, &reader, error));
        }
        TPK_TRY(
            sim_session_add_trace(session, input->name, reader, reader != input->reader, error));
    }
    return TPK_OK;
}

static void note_lacks(struct sim_session *session)
{
    const size_t count = TPK_ITEM_COUNT(struct sim_core, session->cores);
    for (size_t i = 0; i < count; i++) {
        stats_origin_add_lacks(&session->origin,
                               TPK_ITEMS(struct sim_trace, session->traces)[i].source,
                               count > 1 ? session->run.cores[i].name : NULL);
    }
}

static void describe(struct sim_session *session)
{
    struct stats_origin *origin = &session->origin;
    tpk_buffer names = {0};
    for (size_t i = 0; i < TPK_ITEM_COUNT(struct sim_core, session->cores); i++) {
        tpk_put_format(&names, "%s%s", i > 0 ? ", " : "", session->run.cores[i].name);
    }
    origin->trace = stats_origin_keep_buffer(origin, &names);
    origin->settings = stats_origin_keep_buffer(origin, &session->given);
    origin->configuration = stats_origin_keep(origin, session->run.machine);
    note_lacks(session);
}

/* A later file may have replaced a swept value, and some options are only accepted. */
static void check_swept(struct sim_session *session)
{
    const struct sim_settings *options = &session->run.options;
    for (size_t i = 0; i < session->swept_count; i++) {
        const char *name = session->swept[i].name;
        const struct sim_option *option = sim_settings_find(options, name);
        if (option != NULL && sim_settings_get(options, name)->origin == SIM_FROM_FILE) {
            sim_settings_disregard(options, name, "replaces the swept value");
        } else if (option != NULL && option->role != SIM_OPTION_MODELLED) {
            sim_settings_disregard(options, name, "has no effect here");
        }
    }
}

static const struct sim_model *model_for(const struct sim_session *session)
{
    const tpk_stream *stream = session->run.stream;
    if (session->choices.functional || stream == NULL) {
        return session->choices.functional ? &sim_functional_model : &sim_gpu_model;
    }
    return sim_stream_has_time(stream) ? &sim_cpu_model : &sim_functional_model;
}

tpk_status sim_session_create(struct sim_session *session, const struct sim_model *model,
                              tpk_error *error)
{
    static const struct sim_trace no_trace = {0};
    const bool has_trace = session->cores.size > 0;
    const struct sim_trace *trace =
        has_trace ? TPK_ITEMS(struct sim_trace, session->traces) : &no_trace;
    const struct sim_core *cores = TPK_ITEMS(struct sim_core, session->cores);
    session->further_traces = (tpk_read_options){
        .temp_dir = session->read.temp_dir,
        .settings = session->read.settings,
        .setting_count = session->read.setting_count,
        .hooks = session->read.hooks,
    };
    struct sim_run *run = &session->run;
    *run = (struct sim_run){
        .settings = TPK_ITEMS(struct sim_setting, session->settings),
        .setting_count = TPK_ITEM_COUNT(struct sim_setting, session->settings),
        .trace_name = has_trace ? cores->name : NULL,
        .reader = trace->reader,
        .stream = trace->stream,
        .sm_version = trace->first_kernel != NULL ? trace->first_kernel->sm_version : 0,
        .read_options = &session->further_traces,
        .first_kernel = trace->first_kernel,
        .has_one_kernel = trace->reader != trace->source,
        .policies = &session->policies,
        .selection = &session->read.selection,
        .cores = cores,
        .core_count = TPK_ITEM_COUNT(struct sim_core, session->cores),
        .threads = session->threads > 1 ? session->threads : 1,
        .warmup = session->choices.warmup != UINT64_MAX ? session->choices.warmup : 0,
        .ignores_unknown_options = session->choices.ignores_unknown_options,
        .stats = stats_create(),
        .session = session,
    };
    session->model = model = model != NULL ? model : model_for(session);
    if (run->stats == NULL) {
        return tpk_fail_memory(error);
    }
    if (session->recorder != NULL) {
        TPK_TRY(sim_recorder_attach(session->recorder, session, error));
    }
    TPK_TRY(sim_settings_init(&run->options, model->options, run, error));
    TPK_TRY(model->create(run, error));
    TPK_TRY(sim_sampler_register(session, error));
    check_swept(session);
    describe(session);
    if (session->refusal.status != TPK_OK) {
        *error = session->refusal;
        return error->status;
    }
    const char *failure = stats_failure(run->stats);
    return failure == NULL ? TPK_OK : tpk_fail(error, TPK_ERROR_MEMORY, "%s", failure);
}

void sim_session_note_options(const struct sim_session *session, struct stats_origin *origin)
{
    const struct sim_settings *settings = &session->run.options;
    for (size_t i = 0; i < settings->table->count; i++) {
        if (settings->values[i].text != NULL) {
            stats_origin_add_option(origin, settings->table->options[i].name,
                                    settings->values[i].text);
        }
    }
}

tpk_status sim_session_simulate(struct sim_session *session, tpk_error *error)
{
    TPK_TRY(sim_sampler_plan(session, error));
    TPK_TRY(sim_recorder_start(session->recorder, error));
    const tpk_status status = session->model->simulate(&session->run, error);
    if (status != TPK_ERROR_CANCELLED) {
        TPK_TRY(status);
    } else {
        sim_session_interrupt(session);
    }
    while (session->running > 0) {
        sim_end_kernel(&session->run);
    }
    note_lacks(session);
    return sim_recorder_finish(session->recorder, error);
}

void sim_session_interrupt(struct sim_session *session)
{
    session->interrupted = true;
    session->origin.partial = "The run was interrupted.";
}

void sim_session_close(struct sim_session *session)
{
    if (session->run.model != NULL) {
        session->model->destroy(&session->run);
    }
    TPK_EACH (struct sim_trace, trace, session->traces) {
        sim_trace_close(trace);
    }
    sim_sampler_free(&session->sampler);
    sim_settings_free(&session->run.options);
    stats_destroy(session->run.stats);
    stats_origin_free(&session->origin);
    policy_registry_free(&session->policies);
    tpk_buffer_free(&session->settings);
    tpk_buffer_free(&session->given);
    tpk_buffer_free(&session->traces);
    tpk_buffer_free(&session->cores);
}
