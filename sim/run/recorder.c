#include "run/recorder.h"

#include <math.h>
#include <stdlib.h>

#include "run/session.h"

enum { SNAPSHOTS = 8 };

bool sim_recorder_failed(const struct sim_recorder *recorder)
{
    return recorder->error.status != TPK_OK || recorder->session->origin.failed;
}

static bool wants(const struct sim_recorder *recorder, tpk_sim_rows rows)
{
    return recorder->wanted >> rows & 1;
}

static tpk_status check_model(const struct sim_session *session, tpk_error *error)
{
    /* The caches without timing have all but the first. */
    static const unsigned of_gpus[] = {SIM_TIMELINE, TPK_SIM_KERNELS, TPK_SIM_STREAMS,
                                       TPK_SIM_LINES};
    const tpk_sim *job = session->job;
    const bool is_timed = session->model == &sim_cpu_model;
    const char *option = sim_job_prints(job, SIM_FORMAT_ACCELSIM) ? "format accelsim" : NULL;
    for (size_t i = 0; i < (is_timed ? TPK_COUNT_OF(of_gpus) : 1); i++) {
        const struct sim_file_request *file = sim_job_file(job, of_gpus[i]);
        option = file != NULL ? file->option : option;
    }
    if (session->model == &sim_gpu_model || option == NULL) {
        return TPK_OK;
    }
    return tpk_fail(error, TPK_ERROR_USAGE, "%s %s, and --%s is for a GPU", session->run.trace_name,
                    is_timed ? "is a CPU trace" : "runs without timing", option);
}

tpk_status sim_recorder_attach(struct sim_recorder *recorder, struct sim_session *session,
                               tpk_error *error)
{
    const tpk_sim *job = session->job;
    const bool is_single = recorder->outputs != NULL;
    const bool has_tables = is_single && sim_job_prints(job, SIM_FORMAT_PRETTY);
    const bool has_report = is_single && sim_job_file(job, SIM_REPORT) != NULL;
    recorder->session = session;
    recorder->has_timeline = session->run.wants_blocks = sim_job_file(job, SIM_TIMELINE) != NULL;
    recorder->takes_samples =
        (has_report || recorder->has_timeline) && session->choices.sample == NULL;
    recorder->keeps_kernels = has_tables || has_report || wants(recorder, TPK_SIM_STREAMS);
    recorder->access_log = is_single ? sim_outputs_find(recorder->outputs, SIM_ACCESS_LOG) : NULL;
    recorder->log_form = session->model == &sim_gpu_model   ? SIM_LOG_GPU
                         : session->model == &sim_cpu_model ? SIM_LOG_CPU
                                                            : SIM_LOG_UNTIMED;
    session->run.wants_executions = (has_tables && job->listing > 0) || has_report ||
                                    wants(recorder, TPK_SIM_PCS) || wants(recorder, TPK_SIM_LINES);
    session->run.wants_pcs = session->run.wants_executions || (has_tables && job->top > 0);
    session->run.wants_accesses = recorder->access_log != NULL || job->options.access != NULL ||
                                  sim_job_file(job, SIM_EMITTED) != NULL;
    return check_model(session, error);
}

static uint64_t next_multiple(uint64_t cycle, uint64_t period)
{
    const uint64_t last = cycle - cycle % period;
    return period < UINT64_MAX - last ? last + period : UINT64_MAX;
}

/* Sets the first dump and sample that come after `cycle`. */
static void schedule(struct sim_recorder *recorder, uint64_t cycle)
{
    const uint64_t interval = wants(recorder, TPK_SIM_DUMPS) ? recorder->session->job->interval : 0;
    recorder->next_dump = interval > 0 ? next_multiple(cycle, interval) : UINT64_MAX;
    recorder->next_sample = recorder->takes_samples
                                ? next_multiple(cycle, recorder->results.sample_period)
                                : UINT64_MAX;
}

static tpk_status begin_outputs(struct sim_recorder *recorder, tpk_error *error)
{
    struct sim_session *session = recorder->session;
    if (recorder->outputs->count > 0) {
        sim_session_note_options(session, &session->origin);
    }
    if (sim_job_prints(session->job, SIM_FORMAT_ACCELSIM)) {
        recorder->accelsim = stats_accelsim_create(session->run.stats, &session->origin);
        if (recorder->accelsim == NULL) {
            return tpk_fail_memory(error);
        }
        stats_accelsim_begin(recorder->accelsim, &recorder->screen);
    }
    if (recorder->access_log != NULL) {
        TPK_TRY(sim_access_log_begin(recorder->access_log, recorder->log_form, error));
    }
    for (size_t i = 0; i < recorder->outputs->count; i++) {
        if (recorder->outputs->files[i].emitter != NULL) {
            TPK_TRY(sim_emitter_begin(recorder->outputs->files[i].emitter, session, error));
        }
    }
    for (tpk_sim_rows rows = 0; rows < TPK_SIM_ROW_KINDS; rows++) {
        TPK_TRY(sim_outputs_begin(recorder->outputs, rows, &recorder->layouts.of[rows], error));
    }
    return TPK_OK;
}

tpk_status sim_recorder_start(struct sim_recorder *recorder, tpk_error *error)
{
    struct sim_session *session = recorder->session;
    const size_t width = stats_width(session->run.stats);
    stats_results_init(&recorder->results, session->run.stats, &session->origin);
    recorder->kernel.name = SIZE_MAX;
    schedule(recorder, 0);

    recorder->now = calloc(SNAPSHOTS * width, sizeof *recorder->now);
    if (recorder->now == NULL) {
        return tpk_fail_memory(error);
    }
    recorder->at_last_kernel = recorder->now + width;
    recorder->at_last_dump = recorder->now + 2 * width;
    recorder->difference = recorder->now + 3 * width;
    recorder->earlier.snapshot = recorder->now + 4 * width;
    recorder->later.snapshot = recorder->now + 5 * width;
    recorder->held = recorder->now + 6 * width;
    recorder->extra = session->sampler.weighted != NULL ? recorder->now + 7 * width : NULL;
    stats_snapshot(session->run.stats, recorder->later.snapshot);
    TPK_TRY(sim_layouts_init(&recorder->layouts, session->run.stats, &session->origin, error));
    return recorder->outputs != NULL ? begin_outputs(recorder, error) : TPK_OK;
}

static size_t snapshot_size(const struct sim_recorder *recorder)
{
    return stats_width(recorder->session->run.stats) * sizeof *recorder->now;
}

/* What has happened since `earlier`. */
static const double *since(struct sim_recorder *recorder, const double *earlier)
{
    stats_subtract(recorder->session->run.stats, recorder->difference, earlier, recorder->now);
    return recorder->difference;
}

static const char *name_of(const struct sim_recorder *recorder, const struct stats_kernel *kernel)
{
    return stats_results_name(&recorder->results, kernel->name)->full;
}

static void add_row(struct sim_recorder *recorder, tpk_sim_rows rows, const tpk_sim_cell *own_cells,
                    bool is_partial, const double *snapshot)
{
    if (!wants(recorder, rows) || sim_recorder_failed(recorder)) {
        return;
    }
    const struct stats_layout *layout = &recorder->layouts.of[rows];
    const size_t count = layout->label_count - SIM_COMMON_LABELS;
    tpk_sim_cell cells[SIM_MAX_ROW_LABELS];
    for (size_t i = 0; i < count; i++) {
        cells[i] = own_cells[i];
    }
    cells[count] = (tpk_sim_cell){.number = is_partial};
    cells[count + 1] = stats_origin_notices(layout->origin);
    if (recorder->outputs != NULL) {
        sim_outputs_add_row(recorder->outputs, rows, cells, snapshot, &recorder->error);
    } else {
        recorder->take_row(recorder->context, rows, layout, cells, snapshot);
    }
}

void sim_recorder_add_row(struct sim_recorder *recorder, tpk_sim_rows rows,
                          const tpk_sim_cell *cells, const double *snapshot)
{
    add_row(recorder, rows, cells, recorder->session->origin.partial != NULL, snapshot);
}

static void dump(struct sim_recorder *recorder, const char *reason, uint64_t cycle, bool in_kernel,
                 bool resets)
{
    const tpk_sim_cell cells[] = {
        {.text = reason},
        {.number = cycle},
        {.number = recorder->kernel.id, .absent = !in_kernel},
        {.text = in_kernel ? name_of(recorder, &recorder->kernel) : NULL, .absent = !in_kernel},
        {.number = recorder->kernel.stream, .absent = !in_kernel},
    };
    sim_recorder_add_row(recorder, TPK_SIM_DUMPS, cells,
                         resets ? since(recorder, recorder->at_last_dump) : recorder->now);
    if (resets) {
        memcpy(recorder->at_last_dump, recorder->now, snapshot_size(recorder));
    }
}

void sim_recorder_observe(struct sim_recorder *recorder)
{
    double *spare = recorder->earlier.snapshot;
    recorder->earlier = recorder->later;
    recorder->later = (struct stats_sample){*recorder->session->totals.cycles, spare};
    stats_snapshot(recorder->session->run.stats, spare);
}

uint64_t sim_recorder_next_due(const struct sim_recorder *recorder)
{
    return recorder->next_dump < recorder->next_sample ? recorder->next_dump
                                                       : recorder->next_sample;
}

void sim_recorder_take_due(struct sim_recorder *recorder)
{
    const uint64_t cycle = sim_recorder_next_due(recorder);
    const struct sim_run *run = &recorder->session->run;
    const struct stats_sample *earlier = &recorder->earlier, *later = &recorder->later;
    if (run->window == 0) {
        stats_snapshot(run->stats, recorder->now);
    } else {
        stats_interpolate(run->stats, recorder->now, earlier->snapshot, later->snapshot,
                          cycle - earlier->cycle, later->cycle - earlier->cycle);
    }
    if (cycle == recorder->next_dump) {
        dump(recorder, "interval", cycle, recorder->session->running > 0,
             recorder->session->job->reset);
    }
    if (cycle == recorder->next_sample) {
        stats_results_add_sample(&recorder->results, cycle, recorder->now);
    }
    schedule(recorder, cycle);
}

static struct sim_launch *find_launch(const struct sim_recorder *recorder, uint64_t number)
{
    struct sim_launch *running = TPK_ITEMS(struct sim_launch, recorder->running);
    for (size_t i = TPK_ITEM_COUNT(struct sim_launch, recorder->running); i-- > 0;) {
        if (running[i].number == (number != 0 ? number : recorder->launch)) {
            return &running[i];
        }
    }
    return NULL;
}

/* A cycle of the model, on the clock of the whole run. */
static uint64_t with_extra(const struct sim_recorder *recorder, uint64_t cycle)
{
    const size_t place = recorder->session->sampler.cycles_at;
    return recorder->extra == NULL
               ? cycle
               : (uint64_t)fmin(round((double)cycle + recorder->extra[place]), 0x1p63);
}

/* Makes `now`, which has the model's counters, those of the whole run. */
static void add_extra(struct sim_recorder *recorder)
{
    const struct stats_registry *stats = recorder->session->run.stats;
    if (recorder->extra == NULL) {
        return;
    }
    for (size_t i = 0; i < stats_width(stats); i++) {
        recorder->now[i] += recorder->extra[i];
    }
    stats_complete(stats, recorder->now, recorder->at_last_kernel);
    recorder->now[stats_find(stats, "finalTick")->offset] =
        recorder->now[stats_find(stats, "simTicks")->offset];
    sim_sampler_put_margin(&recorder->session->sampler, recorder->now);
}

void sim_choose_kernel(struct sim_run *run, uint64_t launch, uint64_t start_cycle,
                       const double *own)
{
    struct sim_recorder *recorder = run->session->recorder;
    const struct sim_launch *chosen = find_launch(recorder, launch);
    if (chosen != NULL) {
        recorder->kernel.id = chosen->id;
        recorder->kernel.stream = chosen->stream;
        recorder->kernel.name = chosen->name;
    }
    recorder->kernel.start = own != NULL ? with_extra(recorder, start_cycle) : start_cycle;
    recorder->launch = launch;
    recorder->own = own;
}

void sim_recorder_begin_kernel(struct sim_recorder *recorder, uint64_t id, const char *name,
                               uint64_t stream)
{
    const struct sim_launch launch = {recorder->session->kernels, id, stream,
                                      stats_results_place_name(&recorder->results, name)};
    tpk_put_bytes(&recorder->running, &launch, sizeof launch);
    recorder->session->origin.failed |= recorder->running.failed;
    sim_choose_kernel(&recorder->session->run, launch.number, recorder->kernel.end, NULL);
}

/* The kernel that began last of those still running becomes the current one. */
static void retire_launch(struct sim_recorder *recorder)
{
    struct sim_launch *ended = find_launch(recorder, 0);
    struct sim_launch *running = TPK_ITEMS(struct sim_launch, recorder->running);
    if (ended == NULL) {
        return;
    }
    recorder->running.size -= sizeof *ended;
    const size_t count = TPK_ITEM_COUNT(struct sim_launch, recorder->running);
    memmove(ended, ended + 1, (size_t)(running + count - ended) * sizeof *ended);
    if (count > 0) {
        sim_choose_kernel(&recorder->session->run, running[count - 1].number, recorder->kernel.end,
                          NULL);
    }
}

static void release_held_kernel(struct sim_recorder *recorder)
{
    const struct stats_kernel *kernel = &recorder->held_kernel;
    if (recorder->holds_kernel) {
        const tpk_sim_cell cells[] = {{.number = kernel->id},
                                      {.text = name_of(recorder, kernel)},
                                      {.number = kernel->stream},
                                      {.number = kernel->start}};
        add_row(recorder, TPK_SIM_KERNELS, cells, recorder->held_is_partial, recorder->held);
    }
}

/* `at_last_kernel` has the model's counters as the kernel ends. */
static void add_kernel(struct sim_recorder *recorder, const double *own, bool is_estimated)
{
    const struct sim_session *session = recorder->session;
    struct stats_kernel *kernel = &recorder->kernel;
    /* The clock may have passed the end of a kernel that ran beside others. */
    kernel->end =
        recorder->own != NULL && recorder->extra == NULL
            ? kernel->start + (uint64_t)own[stats_find(session->run.stats, "simCycles")->offset]
            : with_extra(recorder, *session->totals.cycles);
    if (recorder->extra != NULL && (wants(recorder, TPK_SIM_DUMPS) || recorder->accelsim != NULL)) {
        memcpy(recorder->now, recorder->at_last_kernel, snapshot_size(recorder));
        add_extra(recorder);
    }
    if (recorder->has_timeline) {
        sim_timeline_add_kernel(&recorder->timeline, kernel, is_estimated);
    }
    if (wants(recorder, TPK_SIM_KERNELS)) {
        release_held_kernel(recorder);
        memcpy(recorder->held, own, snapshot_size(recorder));
        recorder->held_kernel = *kernel;
        recorder->held_is_partial = session->origin.partial != NULL;
        recorder->holds_kernel = true;
    }
    if (recorder->keeps_kernels) {
        stats_results_add_kernel(&recorder->results, kernel, own);
    }
    if (recorder->accelsim != NULL && !sim_recorder_failed(recorder)) {
        stats_accelsim_kernel(recorder->accelsim, kernel, name_of(recorder, kernel), own,
                              recorder->now, &recorder->screen);
        sim_job_print(session->job, &recorder->screen, &recorder->error);
    }
    if (wants(recorder, TPK_SIM_DUMPS)) {
        dump(recorder, "kernel", with_extra(recorder, *session->totals.cycles), true,
             session->job->reset);
    }
}

void sim_recorder_end_kernel(struct sim_recorder *recorder)
{
    const struct stats_registry *stats = recorder->session->run.stats;
    stats_snapshot(stats, recorder->now);
    const double *own =
        recorder->own != NULL ? recorder->own : since(recorder, recorder->at_last_kernel);
    const double *weighted = sim_sampler_weigh_kernel(recorder->session, own);
    for (size_t i = 0; weighted != own && i < stats_width(stats); i++) {
        recorder->extra[i] += weighted[i] - own[i];
    }
    memcpy(recorder->at_last_kernel, recorder->now, snapshot_size(recorder));
    add_kernel(recorder, weighted, weighted != own);
    retire_launch(recorder);
}

void sim_recorder_add_estimate(struct sim_recorder *recorder, const tpk_kernel *kernel, size_t name,
                               const double *own)
{
    const size_t width = stats_width(recorder->session->run.stats);
    for (size_t i = 0; i < width; i++) {
        recorder->extra[i] += own[i];
    }
    recorder->kernel =
        (struct stats_kernel){kernel->id, kernel->stream_id, recorder->kernel.end, .name = name};
    add_kernel(recorder, own, true);
}

void sim_log_block(struct sim_run *run, const struct sim_block *block)
{
    struct sim_recorder *recorder = run->session->recorder;
    const struct sim_launch *launch = find_launch(recorder, block->launch);
    struct sim_block moved = *block;
    moved.start = with_extra(recorder, block->start);
    moved.end = with_extra(recorder, block->end);
    sim_timeline_add_block(&recorder->timeline, &moved, launch != NULL ? launch->id : 0,
                           launch != NULL ? launch->name : SIZE_MAX);
}

void sim_log_access(struct sim_run *run, const struct sim_access *access)
{
    struct sim_recorder *recorder = run->session->recorder;
    const tpk_sim_options *options = &recorder->session->job->options;
    const struct sim_launch *launch = find_launch(recorder, access->launch);
    const tpk_sim_access published =
        sim_access_publish(access, &recorder->session->totals, launch != NULL ? launch->id : 0);
    if (options->access != NULL) {
        options->access(options->read.hooks.context, &published);
    }
    for (size_t i = 0; i < recorder->outputs->count && recorder->error.status == TPK_OK; i++) {
        if (recorder->outputs->files[i].emitter != NULL) {
            sim_emitter_add(recorder->outputs->files[i].emitter, access, published.tick,
                            &recorder->error);
        }
    }
    if (recorder->access_log != NULL && recorder->error.status == TPK_OK) {
        sim_access_log_add(recorder->access_log, recorder->log_form, &published, launch != NULL,
                           &recorder->error);
    }
}

tpk_status sim_recorder_finish(struct sim_recorder *recorder, tpk_error *error)
{
    struct sim_session *session = recorder->session;
    const uint64_t cycles = with_extra(recorder, *session->totals.cycles);
    stats_snapshot(session->run.stats, recorder->now);
    memcpy(recorder->at_last_kernel, recorder->now, snapshot_size(recorder));
    add_extra(recorder);
    sim_sampler_finish(session, recorder->now);
    stats_results_finish(&recorder->results, cycles, recorder->now);
    sim_add_summed_rows(recorder);
    release_held_kernel(recorder);
    dump(recorder, "end", cycles, false, false);
    sim_recorder_add_row(recorder, TPK_SIM_TOTAL, &(tpk_sim_cell){0}, recorder->now);
    if (recorder->error.status != TPK_OK) {
        *error = recorder->error;
        return error->status;
    }
    return session->origin.failed ? tpk_fail_memory(error) : TPK_OK;
}

void sim_recorder_close(struct sim_recorder *recorder)
{
    stats_results_free(&recorder->results);
    sim_timeline_free(&recorder->timeline);
    sim_layouts_free(&recorder->layouts);
    tpk_buffer_free(&recorder->screen);
    tpk_buffer_free(&recorder->running);
    free(recorder->accelsim);
    free(recorder->now);
}
