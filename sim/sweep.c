/* Runs every combination of the swept values, each on its own reader and thread. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "outputs.h"
#include "session.h"
#include "stats/report/report.h"
#include "util/pool.h"
#include "util/text.h"

enum {
    MAX_POINTS = 1000000,
    QUEUED_PER_THREAD = 32, /* so that one slow point does not leave the other threads idle */
};

struct sweep {
    const struct sim_job *job;
    struct sim_outputs outputs;
    tpk_reader *reader;
    /* The job without its sweeps. It never runs, but names the statistics and the origin. */
    struct sim_session base;
    struct stats_sweep results;
    size_t alternatives[STATS_MAX_SWEPT];
    struct stats_label labels[STATS_MAX_LABELS];
    size_t first; /* of this shard's points */
    size_t done, failed;

    tpk_hooks hooks;      /* for any thread */
    pthread_mutex_t lock; /* of `heard` */
    struct stats_origin heard;
};

struct task {
    struct sweep *sweep;
    size_t index;
    double *snapshot; /* laid out as the base's */
    bool is_partial;
    tpk_error error;
};

static size_t option_of(const struct stats_sweep *results, const char *name)
{
    size_t option = 0;
    while (option < results->option_count && strcmp(results->options[option], name) != 0) {
        option++;
    }
    return option;
}

static tpk_status plan(struct sweep *sweep, tpk_error *error)
{
    const struct sim_job *job = sweep->job;
    struct stats_sweep *results = &sweep->results;
    for (size_t i = 0; i < job->sweep_count; i++) {
        const size_t option = option_of(results, job->sweeps[i].name);
        if (option == STATS_MAX_SWEPT) {
            return tpk_fail(error, TPK_ERROR_USAGE, "a sweep can vary at most %d options",
                            STATS_MAX_SWEPT);
        }
        results->options[option] = job->sweeps[i].name;
        results->option_count += sweep->alternatives[option]++ == 0;
    }
    size_t all = 1;
    for (size_t option = 0; option < results->option_count; option++) {
        all *= sweep->alternatives[option];
        if (all > MAX_POINTS) {
            return tpk_fail(error, TPK_ERROR_USAGE, "a sweep can have at most %d points",
                            MAX_POINTS);
        }
    }
    /* Shards take runs of points, so that their files join by concatenation. */
    const size_t shards = job->shard_count > 0 ? job->shard_count : 1;
    sweep->first = (all * job->shard + shards - 1) / shards;
    results->point_count = (all * (job->shard + 1) + shards - 1) / shards - sweep->first;
    results->points = calloc(results->point_count + 1, sizeof *results->points);
    return results->points != NULL ? TPK_OK : tpk_fail_memory(error);
}

/* The last option varies fastest. */
static void choose_settings(const struct sweep *sweep, size_t index, struct sim_setting *settings)
{
    size_t rest = sweep->first + index;
    for (size_t option = sweep->results.option_count; option-- > 0;) {
        size_t to_pass = rest % sweep->alternatives[option];
        rest /= sweep->alternatives[option];
        const struct sim_setting *choice = sweep->job->sweeps;
        while (option_of(&sweep->results, choice->name) != option || to_pass-- > 0) {
            choice++;
        }
        settings[option] = *choice;
    }
}

static bool has_notice(const struct stats_origin *origin, const char *notice)
{
    for (size_t i = 0; i < STATS_ITEM_COUNT(const char *, origin->notices); i++) {
        if (strcmp(STATS_ITEMS(const char *, origin->notices)[i], notice) == 0) {
            return true;
        }
    }
    return false;
}

static void hear(void *context, const char *notice)
{
    struct sweep *sweep = context;
    pthread_mutex_lock(&sweep->lock);
    stats_origin_add_notice(&sweep->heard, notice);
    pthread_mutex_unlock(&sweep->lock);
}

/* Every point says much the same, and the user sees it once. */
static void pass_on_notices(struct sweep *sweep)
{
    struct stats_origin *origin = &sweep->base.origin;
    pthread_mutex_lock(&sweep->lock);
    for (size_t i = 0; i < STATS_ITEM_COUNT(const char *, sweep->heard.notices); i++) {
        const char *notice = STATS_ITEMS(const char *, sweep->heard.notices)[i];
        if (!has_notice(origin, notice)) {
            tpk_notify(&sweep->job->read.hooks, "%s", stats_origin_add_notice(origin, notice));
        }
    }
    stats_origin_free(&sweep->heard);
    sweep->heard = (struct stats_origin){0};
    pthread_mutex_unlock(&sweep->lock);
}

static void show_progress(void *context, const struct sim_progress *of_point)
{
    const struct sweep *sweep = context;
    if (sweep->job->progress != NULL) {
        struct sim_progress progress = *of_point;
        progress.points_done = sweep->done;
        progress.points = sweep->results.point_count;
        progress.share = ((double)progress.points_done + progress.share) / (double)progress.points;
        sweep->job->progress(sweep->job->read.hooks.context, &progress);
    }
}

static tpk_status start_session(const struct sweep *sweep, struct sim_session *session,
                                const struct sim_setting *settings, size_t count, tpk_error *error)
{
    tpk_reader *reader = NULL;
    TPK_TRY(tpk_reader_clone(sweep->reader, &reader, error));
    TPK_TRY(sim_trace_start(&session->trace, reader, session->hooks, error));
    return sim_session_create(session, sim_trace_model(&session->trace), settings, count, error);
}

/* Copies all but the counters of single SMs and slices, whose number may differ. */
static tpk_status take_result(struct task *task, const struct stats_registry *own)
{
    const struct stats_registry *base = task->sweep->base.run.stats;
    double *snapshot = malloc(stats_width(own) * sizeof *snapshot);
    if (snapshot == NULL) {
        return tpk_fail_memory(&task->error);
    }
    stats_snapshot(own, snapshot);
    for (size_t i = 0; i < stats_count(base); i++) {
        const struct stats_entry *to = stats_at(base, i), *from = stats_find(own, to->path);
        if (from != NULL && from->size == to->size) {
            memcpy(task->snapshot + to->offset, snapshot + from->offset,
                   to->size * sizeof *snapshot);
        }
    }
    free(snapshot);
    return TPK_OK;
}

static tpk_status run_point(struct task *task, struct sim_session *session,
                            struct sim_setting *settings)
{
    const struct sweep *sweep = task->sweep;
    const struct sim_job *job = sweep->job;
    TPK_TRY(tpk_check_cancel(&sweep->hooks, &task->error));
    for (size_t i = 0; i < job->setting_count; i++) {
        settings[i] = job->settings[i];
    }
    choose_settings(sweep, task->index, settings + job->setting_count);
    TPK_TRY(start_session(sweep, session, settings,
                          job->setting_count + sweep->results.option_count, &task->error));
    TPK_TRY(sim_session_simulate(session, &task->error));
    if (session->interrupted) {
        return tpk_fail(&task->error, TPK_ERROR_CANCELLED, "interrupted");
    }
    task->is_partial = session->origin.partial != NULL;
    return take_result(task, session->run.stats);
}

static void run_task(void *context, unsigned worker)
{
    struct task *task = context;
    const struct sweep *sweep = task->sweep;
    for (size_t i = 0; i < stats_width(sweep->base.run.stats); i++) {
        task->snapshot[i] = NAN;
    }
    struct sim_session session = {
        .job = sweep->job,
        .hooks = &sweep->hooks,
        .progress = worker == 0 ? show_progress : NULL,
    };
    struct sim_setting *settings =
        calloc(sweep->job->setting_count + sweep->results.option_count, sizeof *settings);
    task->error.status =
        settings != NULL ? run_point(task, &session, settings) : tpk_fail_memory(&task->error);
    sim_session_close(&session);
    free(settings);
}

static void report_failure(struct sweep *sweep, const struct stats_point *point)
{
    tpk_buffer text = {0};
    for (size_t i = 0; i < sweep->results.option_count; i++) {
        tpk_put_format(&text, "%s%s=%s", i > 0 ? " " : "", sweep->results.options[i],
                       point->values[i]);
    }
    tpk_notify(&sweep->job->read.hooks, "point %zu (%s) failed: %s", point->number,
               text.failed ? "" : (const char *)text.data, point->error);
    tpk_buffer_free(&text);
    sweep->failed++;
}

static tpk_status record(struct sweep *sweep, const struct task *task, tpk_error *error)
{
    struct stats_origin *origin = &sweep->base.origin;
    struct stats_point *point = &sweep->results.points[task->index];
    const size_t count = sweep->results.option_count;
    struct sim_setting settings[STATS_MAX_SWEPT];
    choose_settings(sweep, task->index, settings);
    point->number = sweep->first + task->index + 1;
    point->error =
        task->error.status != TPK_OK ? stats_origin_keep(origin, task->error.message) : NULL;
    point->is_partial = task->is_partial || task->error.status == TPK_ERROR_CANCELLED;
    stats_summarize(&sweep->results.summarizer, task->snapshot, point->summary);

    struct stats_cell cells[STATS_MAX_LABELS] = {{.number = point->number}};
    for (size_t i = 0; i < count; i++) {
        cells[1 + i].text = point->values[i] = stats_origin_keep(origin, settings[i].value);
    }
    cells[1 + count] = (struct stats_cell){.text = point->error, .absent = point->error == NULL};
    cells[2 + count].number = point->is_partial;

    pass_on_notices(sweep);
    if (task->error.status == TPK_ERROR_CANCELLED) {
        origin->partial = "The sweep was interrupted.";
    } else if (point->error != NULL) {
        report_failure(sweep, point);
    } else if (task->is_partial && origin->partial == NULL) {
        origin->partial = "Some points stopped at a limit.";
    }
    sweep->done++;
    return sim_outputs_add_row(&sweep->outputs, SIM_ROWS_DUMPS, cells, task->snapshot, error);
}

static tpk_status run_points(struct sweep *sweep, tpk_error *error)
{
    const size_t count = sweep->results.point_count, width = stats_width(sweep->base.run.stats);
    const unsigned wanted = sweep->job->read.threads;
    const unsigned threads = wanted < 1 || count < 1 ? 1
                             : wanted < count        ? wanted
                                                     : (unsigned)count;
    const size_t depth = (size_t)threads * QUEUED_PER_THREAD;
    struct task *tasks = calloc(depth, sizeof *tasks);
    double *snapshots = calloc(depth * width, sizeof *snapshots);
    tpk_pool *pool = tpk_pool_create(threads, depth, run_task);
    tpk_status status =
        tasks != NULL && snapshots != NULL && pool != NULL ? TPK_OK : tpk_fail_memory(error);
    for (size_t next = 0; status == TPK_OK && sweep->done < count;) {
        if (next < count && tpk_pool_pending(pool) < depth) {
            const size_t slot = next % depth;
            tasks[slot] = (struct task){sweep, next++, .snapshot = snapshots + slot * width};
            tpk_pool_submit(pool, &tasks[slot]);
        } else {
            status = record(sweep, tpk_pool_collect(pool), error);
        }
    }
    tpk_pool_destroy(pool);
    free(snapshots);
    free(tasks);
    return status;
}

/* The settings may be valid only together with swept ones; then the defaults name the counters. */
static tpk_status start_base(struct sweep *sweep, tpk_error *error)
{
    const struct sim_job *job = sweep->job;
    struct sim_session *base = &sweep->base;
    const struct sim_session fresh = *base;
    const bool is_valid =
        start_session(sweep, base, job->settings, job->setting_count, error) == TPK_OK;
    if (!is_valid) {
        sim_session_close(base);
        *base = fresh;
        TPK_TRY(start_session(sweep, base, NULL, 0, error));
    }
    TPK_TRY(sim_session_describe(base, error));
    base->origin.notices.size = 0;
    if (!is_valid) {
        base->origin.options.size = 0;
    }

    tpk_buffer name = {0};
    tpk_put_text(&name, is_valid ? base->origin.configuration : "the given settings");
    for (size_t i = 0; i < sweep->results.option_count; i++) {
        tpk_put_format(&name, ", %s%s", i == 0 ? "varying " : "", sweep->results.options[i]);
    }
    base->origin.failed |= name.failed;
    base->origin.configuration =
        stats_origin_keep(&base->origin, name.failed ? "" : (const char *)name.data);
    tpk_buffer_free(&name);
    return TPK_OK;
}

static tpk_status begin_files(struct sweep *sweep, tpk_error *error)
{
    struct stats_label *label = sweep->labels;
    *label++ = (struct stats_label){"point", "Its number in the whole sweep, from 1", false};
    for (size_t i = 0; i < sweep->results.option_count; i++) {
        *label++ = (struct stats_label){sweep->results.options[i], "A swept option", true};
    }
    *label++ = (struct stats_label){"error", "Why it failed, if it did", true};
    *label++ = (struct stats_label){"partial", "1 if the run was cut short, else 0", false};
    const struct stats_layout layout = {
        .registry = sweep->base.run.stats,
        .origin = &sweep->base.origin,
        .row = "point",
        .labels = sweep->labels,
        .label_count = (size_t)(label - sweep->labels),
        .without_units = true,
    };
    return sim_outputs_begin(&sweep->outputs, SIM_ROWS_DUMPS, &layout, error);
}

static tpk_status finish(struct sweep *sweep, tpk_error *error)
{
    if (sweep->base.origin.failed) {
        return tpk_fail_memory(error);
    }
    const struct sim_job *job = sweep->job;
    tpk_buffer page = {0};
    if (job->report != NULL) {
        stats_report_sweep(&sweep->results, &page);
    }
    const tpk_status status = sim_outputs_commit(&sweep->outputs, &page, error);
    tpk_buffer_free(&page);
    if (job->show_sweep != NULL) {
        TPK_TRY(job->show_sweep(job->read.hooks.context, &sweep->results, error));
    }
    return status;
}

static tpk_status run(struct sweep *sweep, tpk_error *error)
{
    const struct sim_job *job = sweep->job;
    TPK_TRY(plan(sweep, error));
    TPK_TRY(sim_outputs_open(&sweep->outputs, job, error));

    tpk_read_options options = job->read;
    options.seekable = options.repeatable = true;
    options.threads = 1;
    options.hooks = sweep->hooks;
    TPK_TRY(tpk_reader_open(job->input, &options, &sweep->reader, error));
    TPK_TRY(start_base(sweep, error));
    pass_on_notices(sweep);
    sweep->results.origin = &sweep->base.origin;
    stats_summarizer_init(&sweep->results.summarizer, sweep->base.run.stats);

    TPK_TRY(begin_files(sweep, error));
    TPK_TRY(run_points(sweep, error));
    TPK_TRY(finish(sweep, error));
    TPK_TRY(tpk_check_cancel(&sweep->hooks, error));
    if (sweep->failed > 0) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%zu of %zu points failed", sweep->failed,
                        sweep->results.point_count);
    }
    return TPK_OK;
}

tpk_status sim_sweep(const struct sim_job *job, tpk_error *error)
{
    const tpk_hooks quiet = {.cancel = job->read.hooks.cancel};
    struct sweep sweep = {
        .job = job,
        .base = {.job = job, .hooks = &quiet},
        .hooks = {.notice = hear, .context = &sweep, .cancel = job->read.hooks.cancel},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    const tpk_status status = run(&sweep, error);
    sim_outputs_close(&sweep.outputs);
    sim_session_close(&sweep.base);
    tpk_reader_close(sweep.reader);
    stats_origin_free(&sweep.heard);
    free(sweep.results.points);
    return status;
}
