/* A sweep's order of work, and its rows. */
#include "sweep/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "stats/report/report.h"
#include "stats/report/tables.h"
#include "util/affixes.h"
#include "util/hash.h"
#include "util/pool.h"
#include "util/text.h"

enum {
    QUEUED_PER_THREAD = 32,    /* so that one slow point does not leave the other threads idle */
    MAX_KEPT_VALUES = 1 << 23, /* in the snapshots of all points, for the report */
};

static bool is_suite(const struct sweep *sweep)
{
    return sweep->points.trace_count > 1 || sweep->job->variants.size > 0;
}

static tpk_status begin_files(struct sweep *sweep, tpk_error *error)
{
    for (tpk_sim_rows rows = 0; rows < TPK_SIM_ROW_KINDS; rows++) {
        struct stats_label *label = sweep->labels[rows];
        struct stats_layout layout = sweep->layouts.of[rows];
        *label++ = (struct stats_label){"point", "Its number in the whole sweep, from 1", false};
        if (is_suite(sweep)) {
            *label++ = (struct stats_label){"trace", "The trace that it ran", true};
            *label++ = (struct stats_label){"variant", "The name of its variant", true};
            *label++ = (struct stats_label){"configuration", "The machine that it ran on", true};
        }
        for (size_t i = 0; i < sweep->points.option_count; i++) {
            *label++ = (struct stats_label){sweep->points.options[i], "A swept option", true};
        }
        if (rows == TPK_SIM_TOTAL) {
            *label++ = (struct stats_label){"error", "Why it failed, if it did", true};
        }
        memcpy(label, layout.labels, layout.label_count * sizeof *label);
        layout.labels = sweep->labels[rows];
        layout.label_count += (size_t)(label - layout.labels);
        layout.without_units = true;
        TPK_TRY(sim_outputs_begin(&sweep->outputs, rows, &layout, error));
    }
    return TPK_OK;
}

/* Passes on what a point has said; the user hears each notice once. The rows are skipped. */
static void read_ending(struct sweep *sweep, tpk_span result, struct stats_point *point,
                        double *scratch)
{
    struct stats_origin *origin = &sweep->origin;
    tpk_sim_cell cells[SIM_MAX_ROW_LABELS];
    for (unsigned rows; (rows = tpk_get_byte(&result)) < TPK_SIM_ROW_KINDS && !result.failed;) {
        sweep_read_row(&result, &sweep->layouts.of[rows], cells, scratch);
    }
    const char *configuration = sweep_read_text(&result);
    point->configuration = configuration != NULL ? stats_origin_keep(origin, configuration) : NULL;
    tpk_buffer joined = {0}, mark = {0};
    while (tpk_span_left(&result) > 0) {
        const bool is_mark = tpk_get_byte(&result) != 0;
        const char *notice = sweep_read_text(&result);
        if (notice == NULL) {
            break;
        }
        tpk_put_format(&joined, "%s%s", joined.size > 0 ? "; " : "", notice);
        if (is_mark) {
            mark.size = 0;
            tpk_put_format(&mark, "%s%s%s", sweep->points.trace_count > 1 ? point->trace : "",
                           sweep->points.trace_count > 1 ? ": " : "", notice);
            stats_origin_add_mark(origin, mark.failed ? notice : (const char *)mark.data);
        } else if (stats_origin_add_notice(origin, notice) != NULL) {
            tpk_notify(&sweep->job->options.read.hooks, "%s", notice);
        }
    }
    tpk_buffer_free(&mark);
    point->notices = joined.size > 0 ? stats_origin_keep_buffer(origin, &joined) : NULL;
}

/* Compares a row's time with that of the baseline's row of the same `key`, or notes the latter. */
static double compare_time(struct sweep *sweep, uint64_t key, bool is_baseline, double *snapshot)
{
    const struct stats_entry *speedup = stats_find(sweep->registry, "speedup");
    const struct stats_entry *time = stats_find(sweep->registry, "simSeconds");
    const double seconds = time != NULL ? snapshot[time->offset] : NAN;
    if (speedup == NULL || !(seconds > 0)) {
        return NAN;
    }
    uint64_t bits = 0;
    if (is_baseline) {
        memcpy(&bits, &seconds, sizeof bits);
        sweep->origin.failed |= !tpk_map_put(&sweep->baseline_times, key, bits);
    }
    double baseline = 0;
    bits = tpk_map_get(&sweep->baseline_times, key);
    memcpy(&baseline, &bits, sizeof bits);
    return snapshot[speedup->offset] = baseline > 0 ? baseline / seconds : NAN;
}

static tpk_sim_cell text_cell(const char *text)
{
    return (tpk_sim_cell){.text = text, .absent = text == NULL};
}

static tpk_status add_row(struct sweep *sweep, const struct stats_point *point, tpk_sim_rows rows,
                          const tpk_sim_cell *own, const double *snapshot, tpk_error *error)
{
    tpk_sim_cell cells[STATS_MAX_LABELS], *cell = cells;
    *cell++ = (tpk_sim_cell){.number = point->number};
    if (is_suite(sweep)) {
        *cell++ = text_cell(point->trace);
        *cell++ = text_cell(point->variant);
        *cell++ = text_cell(point->configuration);
    }
    for (size_t i = 0; i < sweep->points.option_count; i++) {
        *cell++ = text_cell(point->values[i]);
    }
    if (rows == TPK_SIM_TOTAL) {
        *cell++ = text_cell(point->error);
    }
    cell = mempcpy(cell, own, sweep->layouts.of[rows].label_count * sizeof *own);
    cell[-1] = text_cell(point->notices);
    return sim_outputs_add_row(&sweep->outputs, rows, cells, snapshot, error);
}

/* Leaves the point's totals, which are its last row, in `snapshot`. */
static tpk_status add_rows(struct sweep *sweep, struct stats_point *point, tpk_span result,
                           double *snapshot, tpk_error *error)
{
    const bool is_baseline = (point->number - 1) % sweep->points.variant_count == 0;
    if (is_baseline) {
        tpk_map_clear(&sweep->baseline_times);
    }
    tpk_sim_cell cells[SIM_MAX_ROW_LABELS] = {{.number = point->is_partial}};
    if (point->error != NULL) {
        return add_row(sweep, point, TPK_SIM_TOTAL, cells, snapshot, error);
    }
    tpk_map seen = {0};
    tpk_status status = TPK_OK;
    for (unsigned rows; status == TPK_OK && (rows = tpk_get_byte(&result)) < TPK_SIM_ROW_KINDS &&
                        !result.failed;) {
        const struct stats_layout *layout = &sweep->layouts.of[rows];
        sweep_read_row(&result, layout, cells, snapshot);
        point->is_partial = cells[layout->label_count - SIM_COMMON_LABELS].number != 0;
        if (rows < TPK_SIM_PCS && !point->is_partial) {
            /* Kernels may end in another order, and may share an id. */
            const uint64_t id = tpk_hash(&cells->number, sizeof cells->number, rows);
            const uint64_t turn = tpk_map_get(&seen, id) + 1;
            sweep->origin.failed |= !tpk_map_put(&seen, id, turn);
            const double speedup = compare_time(sweep, id + turn, is_baseline, snapshot);
            point->speedup = rows == TPK_SIM_TOTAL ? speedup : NAN;
        }
        status = add_row(sweep, point, rows, cells, snapshot, error);
    }
    tpk_map_free(&seen);
    return status;
}

static void note_outcome(struct sweep *sweep, const struct sweep_task *task,
                         const struct sim_point *settings, const struct stats_point *point)
{
    struct stats_origin *origin = &sweep->origin;
    if (task->error.status == TPK_ERROR_CANCELLED) {
        origin->partial = "The sweep was interrupted.";
    } else if (point->error != NULL) {
        tpk_buffer name = {0};
        sim_point_put_name(&sweep->points, settings, &name);
        tpk_notify(&sweep->job->options.read.hooks, "point %zu (%s) failed: %s", point->number,
                   stats_origin_keep_buffer(origin, &name), point->error);
        sweep->failed++;
    } else if (point->is_partial && origin->partial == NULL) {
        origin->partial = "Some points stopped at a limit.";
    }
    sweep->resumed += task->was_resumed;
    sweep->done++;
}

static void close_input(struct sweep *sweep, size_t index)
{
    if (TPK_ITEMS(struct sim_input, sweep->job->inputs)[index].reader == NULL) {
        tpk_reader_close(sweep->inputs[index].reader);
    }
    sweep->inputs[index].reader = NULL;
    stats_origin_free(&sweep->inputs[index].heard);
}

static tpk_status record(struct sweep *sweep, const struct sweep_task *task, double *snapshot,
                         tpk_error *error)
{
    struct stats_origin *origin = &sweep->origin;
    const struct sim_point settings = sim_point_at(&sweep->points, task->number);
    const struct sim_input *input =
        &TPK_ITEMS(struct sim_input, sweep->job->inputs)[settings.trace];
    struct stats_point *point = &sweep->results.points[sweep->done];
    if (task->result.failed) {
        return tpk_fail_memory(error);
    }
    *point = (struct stats_point){
        .number = task->number + 1,
        .trace =
            sweep->points.trace_count > 1 ? stats_origin_keep(origin, input->name) : origin->trace,
        .variant = settings.variant != NULL ? settings.variant->name : NULL,
        .error = task->error.status == TPK_ERROR_CANCELLED ? "interrupted"
                 : task->error.status != TPK_OK ? stats_origin_keep(origin, task->error.message)
                                                : NULL,
        .is_partial = task->error.status == TPK_ERROR_CANCELLED,
        .speedup = NAN,
    };
    for (size_t i = 0; i < sweep->points.option_count; i++) {
        point->values[i] = stats_origin_keep(origin, settings.swept[i].value);
    }
    const size_t width = stats_width(sweep->registry);
    const tpk_span result = tpk_span_of(task->result.data, task->result.size);
    read_ending(sweep, result, point, snapshot);
    for (size_t i = 0; i < width; i++) {
        snapshot[i] = NAN;
    }
    TPK_TRY(add_rows(sweep, point, result, snapshot, error));
    stats_summarize(&sweep->results.summarizer, snapshot, point->summary);
    if (sweep->points.count * width <= MAX_KEPT_VALUES &&
        (point->snapshot = tpk_arena_take(&origin->arena, width * sizeof *snapshot)) != NULL) {
        memcpy(point->snapshot, snapshot, width * sizeof *snapshot);
    }
    note_outcome(sweep, task, &settings, point);
    /* The probes still read theirs. */
    if (settings.trace != sweep->probed_trace && point->number % sweep->points.per_trace == 0) {
        close_input(sweep, settings.trace);
    }
    return TPK_OK;
}

static tpk_status run_points(struct sweep *sweep, tpk_error *error)
{
    const size_t count = sweep->points.count;
    const unsigned wanted = sweep->job->options.read.threads;
    const unsigned threads = wanted < 1 || count < 1 ? 1
                             : wanted < count        ? wanted
                                                     : (unsigned)count;
    sweep->threads_per_point = wanted / threads;
    const size_t depth = (size_t)threads * QUEUED_PER_THREAD;
    struct sweep_task *tasks = calloc(depth, sizeof *tasks);
    double *snapshot =
        calloc(stats_width(sweep->registry) + SIM_PC_COUNTERS + SIM_MAX_STALLS, sizeof *snapshot);
    tpk_pool *pool = tpk_pool_create(threads, depth, sweep_run_task);
    tpk_status status =
        tasks != NULL && snapshot != NULL && pool != NULL ? TPK_OK : tpk_fail_memory(error);
    for (size_t next = 0; status == TPK_OK && sweep->done < count;) {
        if (next < count && tpk_pool_pending(pool) < depth) {
            struct sweep_task *task = &tasks[next % depth];
            *task = (struct sweep_task){sweep, .number = sweep->points.first + next++};
            tpk_pool_submit(pool, task);
        } else {
            struct sweep_task *task = tpk_pool_collect(pool);
            status = record(sweep, task, snapshot, error);
            tpk_buffer_free(&task->result);
        }
    }
    tpk_pool_destroy(pool);
    for (size_t i = 0; tasks != NULL && i < depth; i++) {
        tpk_buffer_free(&tasks[i].result);
    }
    free(snapshot);
    free(tasks);
    return status;
}

static tpk_status open_outputs(struct sweep *sweep, tpk_error *error)
{
    const char *path = NULL;
    for (size_t i = 0;
         sweep->journal.path.size == 0 && (path = tpk_sim_output(sweep->job, i)) != NULL; i++) {
        struct stat about;
        if (strcmp(path, "-") != 0 && !tpk_starts_with(path, "/dev/") &&
            (stat(path, &about) != 0 || S_ISREG(about.st_mode))) {
            sim_journal_open(&sweep->journal, path);
        }
    }
    const bool resumes = sim_journal_has(&sweep->journal, sweep_hash_command(sweep->job));
    return sim_outputs_open(&sweep->outputs, sweep->job, sweep->job->force || resumes, error);
}

static tpk_status finish(struct sweep *sweep, tpk_error *error)
{
    tpk_sim *job = sweep->job;
    if (sweep->origin.failed) {
        return tpk_fail_memory(error);
    }
    if (sweep->resumed > 0) {
        tpk_notify(&job->options.read.hooks, "resumed: %zu of %zu points had finished before",
                   sweep->resumed, sweep->points.count);
    }
    tpk_buffer text = {0};
    if (sim_job_file(job, SIM_REPORT) != NULL) {
        stats_report_sweep(&sweep->results, &text);
        TPK_TRY(sim_outputs_write(&sweep->outputs, SIM_REPORT, &text, error));
    }
    const tpk_status status = sim_outputs_commit(&sweep->outputs, error);
    tpk_error later;
    const bool is_cancelled = tpk_check_cancel(&job->options.read.hooks, &later) != TPK_OK;
    if (is_cancelled) {
        sim_journal_put(&sweep->journal, sweep_hash_command(job), (tpk_buffer){0});
    }
    sim_journal_close(&sweep->journal, status == TPK_OK && !is_cancelled);
    if (sim_job_prints(job, SIM_FORMAT_PRETTY)) {
        put_sweep_table(&text, job->options.colour, &sweep->results);
        stats_origin_put_marks(&sweep->origin, &text);
    }
    const tpk_status printed = sim_job_print(job, &text, error);
    tpk_buffer_free(&text);
    return printed != TPK_OK ? printed : status;
}

static tpk_status run(struct sweep *sweep, tpk_error *error)
{
    const struct sim_points *points = &sweep->points;
    TPK_TRY(sim_points_plan(&sweep->points, sweep->job, error));
    TPK_TRY(open_outputs(sweep, error));
    TPK_TRY(sweep_choose_columns(sweep, error));
    sweep->key = sweep_hash_common(sweep);
    sweep->results = (struct stats_sweep){
        .origin = &sweep->origin,
        .option_count = points->option_count,
        .points = calloc(points->count + 1, sizeof(struct stats_point)),
        .point_count = points->count,
        .baseline = sweep->job->variants.size > 0 ? sim_point_at(points, 0).variant->name : NULL,
        .trace_count = points->trace_count,
        .variant_count = TPK_ITEM_COUNT(struct sim_variant, sweep->job->variants),
    };
    if (sweep->results.points == NULL) {
        return tpk_fail_memory(error);
    }
    memcpy(sweep->results.options, points->options, sizeof points->options);
    stats_summarizer_init(&sweep->results.summarizer, sweep->registry);
    TPK_TRY(begin_files(sweep, error));
    TPK_TRY(run_points(sweep, error));
    TPK_TRY(finish(sweep, error));
    TPK_TRY(tpk_check_cancel(&sweep->job->options.read.hooks, error));
    return sweep->failed == 0 ? TPK_OK
                              : tpk_fail(error, TPK_ERROR_INPUT, "%zu of %zu points failed",
                                         sweep->failed, points->count);
}

tpk_status sim_sweep(tpk_sim *job, tpk_error *error)
{
    const size_t inputs = TPK_ITEM_COUNT(struct sim_input, job->inputs);
    struct sweep sweep = {job, .inputs = calloc(inputs, sizeof *sweep.inputs),
                          .journal = SIM_JOURNAL_CLOSED};
    if (sweep.inputs == NULL) {
        return tpk_fail_memory(error);
    }
    for (size_t i = 0; i < inputs; i++) {
        sweep.inputs[i].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    }
    const tpk_status status = run(&sweep, error);
    stats_origin_add_notices(&job->said, &sweep.origin);
    sim_outputs_close(&sweep.outputs);
    sim_journal_close(&sweep.journal, false);
    sim_layouts_free(&sweep.layouts);
    stats_destroy(sweep.registry);
    TPK_EACH (struct sim_session *, probe, sweep.probes) {
        sim_session_close(*probe);
        free(*probe);
    }
    for (size_t i = 0; i < inputs; i++) {
        close_input(&sweep, i);
    }
    tpk_buffer_free(&sweep.probes);
    tpk_map_free(&sweep.baseline_times);
    stats_origin_free(&sweep.origin);
    sim_points_free(&sweep.points);
    free(sweep.results.points);
    free(sweep.inputs);
    return status;
}
