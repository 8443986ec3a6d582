/* A single run, from its input to its outputs. */
#include "recorder.h"
#include "session.h"
#include "util/error.h"

static tpk_status check_cpu_job(const struct sim_outputs *outputs, tpk_error *error)
{
    const char *option = outputs->job->print_accelsim != NULL          ? "Accel-Sim's format"
                         : sim_outputs_have(outputs, SIM_ROWS_KERNELS) ? "--by-kernel"
                         : sim_outputs_have(outputs, SIM_ROWS_STREAMS) ? "--by-stream"
                         : sim_outputs_have(outputs, SIM_ROWS_PCS)     ? "--by-pc"
                                                                       : NULL;
    if (option != NULL) {
        return tpk_fail(error, TPK_ERROR_USAGE, "%s is a CPU trace, and %s is for GPU traces",
                        outputs->job->input, option);
    }
    return TPK_OK;
}

static tpk_status run(struct sim_session *session, struct sim_recorder *recorder, tpk_error *error)
{
    const struct sim_job *job = session->job;
    tpk_read_options options = job->read;
    options.seekable = true;
    tpk_reader *reader = NULL;
    TPK_TRY(tpk_reader_open(job->input, &options, &reader, error));
    TPK_TRY(sim_trace_start(&session->trace, reader, session->hooks, error));
    if (session->trace.stream != NULL) {
        TPK_TRY(check_cpu_job(recorder->outputs, error));
    }
    TPK_TRY(sim_session_create(session, sim_trace_model(&session->trace), job->settings,
                               job->setting_count, error));
    TPK_TRY(sim_session_describe(session, error));
    TPK_TRY(sim_recorder_start(recorder, session, error));
    TPK_TRY(sim_session_simulate(session, error));
    TPK_TRY(sim_recorder_finish(recorder, error));
    if (session->interrupted) {
        return tpk_fail(error, TPK_ERROR_CANCELLED, "interrupted; the statistics are partial");
    }
    return TPK_OK;
}

tpk_status sim_simulate(const struct sim_job *job, tpk_error *error)
{
    struct sim_outputs outputs;
    struct sim_recorder recorder = {.outputs = &outputs};
    struct sim_session session = {
        .job = job,
        .recorder = &recorder,
        .hooks = &job->read.hooks,
        .progress = job->progress,
    };
    tpk_status status = sim_outputs_open(&outputs, job, error);
    if (status == TPK_OK) {
        status = run(&session, &recorder, error);
    }
    sim_outputs_close(&outputs);
    sim_recorder_close(&recorder);
    sim_session_close(&session);
    return status;
}
