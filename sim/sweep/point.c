/* Running one point of a sweep, on any thread. */
#include <math.h>

#include "sweep/sweep.h"

static void hear(void *origin, const char *message)
{
    stats_origin_add_notice(origin, message);
}

static void open_input(const tpk_sim *job, const struct sim_input *given, struct sweep_input *input)
{
    tpk_read_options options = job->options.read;
    options.seekable = options.repeatable = true;
    options.threads = 1;
    options.hooks =
        (tpk_hooks){.notice = hear, .context = &input->heard, .cancel = options.hooks.cancel};
    tpk_error error;
    input->was_tried = true;
    input->reader = given->reader;
    if (given->reader == NULL) {
        input->status = tpk_reader_open(given->name, &options, &input->reader, &error);
        input->failure =
            input->status != TPK_OK ? stats_origin_keep(&input->heard, error.message) : NULL;
    }
}

static tpk_status add_input(struct sweep *sweep, size_t index, struct sim_session *session,
                            tpk_error *error)
{
    const struct sim_input *given = &TPK_ITEMS(struct sim_input, sweep->job->inputs)[index];
    struct sweep_input *input = &sweep->inputs[index];
    pthread_mutex_lock(&input->lock);
    if (!input->was_tried) {
        open_input(sweep->job, given, input);
    }
    pthread_mutex_unlock(&input->lock);
    if (input->status != TPK_OK) {
        return tpk_fail(error, input->status, "%s", input->failure);
    }
    stats_origin_add_notices(&session->origin, &input->heard);
    stats_origin_add_lacks(&session->origin, input->reader,
                           sweep->points.inputs_per_trace > 1 ? given->name : NULL);
    tpk_reader *clone = NULL;
    TPK_TRY(tpk_reader_clone(input->reader, &clone, error));
    return sim_session_add_trace(session, given->name, clone, true, error);
}

tpk_status sweep_start_session(struct sweep *sweep, const struct sim_point *point,
                               struct sim_session *session, tpk_error *error)
{
    const struct sim_points *points = &sweep->points;
    if (point != NULL) {
        session->swept = point->swept;
        session->swept_count = points->option_count;
        TPK_TRY(sim_session_take(session, sweep->job->settings, error));
        TPK_TRY(sim_session_take(
            session, point->variant != NULL ? point->variant->settings : (tpk_buffer){0}, error));
        const tpk_buffer swept = {(uint8_t *)point->swept,
                                  .size = points->option_count * sizeof *point->swept};
        TPK_TRY(sim_session_take(session, swept, error));
    }
    const size_t first =
        (point != NULL ? point->trace : sweep->probed_trace) * points->inputs_per_trace;
    for (size_t i = 0; i < points->inputs_per_trace; i++) {
        TPK_TRY(add_input(sweep, first + i, session, error));
    }
    return sim_session_create(session, NULL, error);
}

static void put_text(tpk_buffer *result, const char *text)
{
    tpk_put_counted(result, text != NULL ? text : "", text != NULL ? strlen(text) + 1 : 0);
}

const char *sweep_read_text(tpk_span *result)
{
    const tpk_bytes text = tpk_get_counted(result);
    return text.size > 0 && text.data[text.size - 1] == '\0' ? (const char *)text.data : NULL;
}

static const struct stats_entry *next_column(const struct stats_registry *registry, size_t *index)
{
    while (*index < stats_count(registry) && stats_is_per_unit(stats_at(registry, *index))) {
        ++*index;
    }
    return *index < stats_count(registry) ? stats_at(registry, (*index)++) : NULL;
}

void sweep_read_row(tpk_span *result, const struct stats_layout *layout, tpk_sim_cell *cells,
                    double *snapshot)
{
    for (size_t i = 0; i < layout->label_count; i++) {
        cells[i].text = sweep_read_text(result);
        cells[i].number = tpk_get_varint(result);
        cells[i].absent =
            tpk_get_byte(result) != 0 || (layout->labels[i].is_text && cells[i].text == NULL);
    }
    const struct stats_entry *entry = NULL;
    for (size_t index = 0; (entry = next_column(layout->registry, &index)) != NULL;) {
        const tpk_bytes values = tpk_get_bytes(result, entry->size * sizeof *snapshot);
        memcpy(snapshot + entry->offset, values.data, values.size);
    }
}

/* The source of an element that a point's vector lacks, such as a prefetcher's misses. */
#define COUNTS_NOTHING (SIZE_MAX - 1)

struct point_run {
    struct sweep_task *task;
    struct sim_session session;
    struct sim_recorder recorder;
    /* For each column of the sweep, its place in this point's snapshots, or SIZE_MAX: for the run's
     * counters, and for an instruction's. */
    tpk_buffer sources[2];
};

/* A vector may have other elements in another configuration, so they are matched by name. */
static size_t source_of(const struct stats_entry *to, size_t index, const struct stats_entry *from)
{
    if (from == NULL || (from->size == to->size && from->spec.subnames == to->spec.subnames)) {
        return from != NULL ? from->offset + index : SIZE_MAX;
    }
    char wanted[STATS_VALUE_NAME_SIZE], name[STATS_VALUE_NAME_SIZE];
    stats_value_name(to, index, wanted);
    for (size_t tried = 0; tried < from->size; tried++) {
        stats_value_name(from, (index + tried) % from->size, name);
        if (strcmp(name, wanted) == 0) {
            return from->offset + (index + tried) % from->size;
        }
    }
    return to->spec.counters != NULL ? COUNTS_NOTHING : SIZE_MAX;
}

static void find_sources(const struct stats_registry *columns, const struct stats_registry *own,
                         tpk_buffer *sources)
{
    const struct stats_entry *to = NULL;
    for (size_t index = 0; (to = next_column(columns, &index)) != NULL;) {
        const struct stats_entry *from = stats_find(own, to->path);
        for (size_t i = 0; i < to->size; i++) {
            tpk_put_bytes(sources, &(size_t){source_of(to, i, from)}, sizeof(size_t));
        }
    }
}

static void take_row(void *context, tpk_sim_rows rows, const struct stats_layout *layout,
                     const tpk_sim_cell *cells, const double *snapshot)
{
    struct point_run *run = context;
    tpk_buffer *result = &run->task->result, *sources = &run->sources[rows >= TPK_SIM_PCS];
    if (sources->size == 0) {
        find_sources(run->task->sweep->layouts.of[rows].registry, layout->registry, sources);
        result->failed |= sources->failed;
    }
    tpk_put_byte(result, rows);
    for (size_t i = 0; i < layout->label_count; i++) {
        /* Each row is given the notices of the whole point later. */
        put_text(result, cells[i].absent || i + 1 == layout->label_count ? NULL : cells[i].text);
        tpk_put_varint(result, cells[i].number);
        tpk_put_byte(result, cells[i].absent);
    }
    for (size_t i = 0; i < TPK_ITEM_COUNT(size_t, *sources); i++) {
        const size_t source = TPK_ITEMS(size_t, *sources)[i];
        tpk_put_bytes(result,
                      &(double){source == SIZE_MAX         ? NAN
                                : source == COUNTS_NOTHING ? 0
                                                           : snapshot[source]},
                      sizeof(double));
    }
}

static void show_progress(void *context, const tpk_sim_progress *of_point)
{
    const struct sweep *sweep = context;
    const tpk_sim_options *options = &sweep->job->options;
    tpk_sim_progress progress = *of_point;
    progress.points_done = sweep->done;
    progress.points = sweep->points.count;
    progress.share = ((double)progress.points_done + progress.share) / (double)progress.points;
    options->progress(options->read.hooks.context, &progress);
}

static tpk_status check_columns(struct sim_session *session, const struct sweep *sweep,
                                tpk_error *error)
{
    bool is_known = false;
    TPK_EACH (struct sim_session *, probe, sweep->probes) {
        is_known |= (*probe)->model == session->model;
    }
    if (!is_known) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "%s needs another model than the first trace; run them apart, or all with "
                        "--functional",
                        session->run.trace_name);
    }
    const struct stats_entry *entry = NULL;
    for (size_t index = 0; (entry = next_column(session->run.stats, &index)) != NULL;) {
        if (stats_find(sweep->registry, entry->path) == NULL) {
            sim_notice(&session->run,
                       "some counters of this point, such as %s, have no column; a run of its own "
                       "gives them",
                       entry->path);
            break;
        }
    }
    return TPK_OK;
}

static tpk_status simulate(struct point_run *run, const struct sim_point *point, tpk_error *error)
{
    struct sweep *sweep = run->task->sweep;
    TPK_TRY(tpk_check_cancel(&run->session.read.hooks, error));
    TPK_TRY(sweep_start_session(sweep, point, &run->session, error));
    TPK_TRY(check_columns(&run->session, sweep, error));
    TPK_TRY(sim_session_simulate(&run->session, error));
    return run->session.interrupted ? tpk_fail(error, TPK_ERROR_CANCELLED, "interrupted") : TPK_OK;
}

static void put_ending(tpk_buffer *result, const struct stats_origin *origin)
{
    tpk_put_byte(result, TPK_SIM_ROW_KINDS);
    put_text(result, origin->configuration);
    for (size_t i = 0, marks = 0; i < TPK_ITEM_COUNT(const char *, origin->notices); i++) {
        const char *notice = TPK_ITEMS(const char *, origin->notices)[i];
        const bool is_mark = marks < TPK_ITEM_COUNT(const char *, origin->marks) &&
                             TPK_ITEMS(const char *, origin->marks)[marks] == notice;
        marks += is_mark;
        tpk_put_byte(result, is_mark);
        put_text(result, notice);
    }
}

void sweep_run_task(void *task, unsigned worker)
{
    struct point_run run = {task, .recorder = {.take_row = take_row, .context = &run}};
    struct sweep *sweep = run.task->sweep;
    tpk_buffer *result = &run.task->result;
    tpk_error *error = &run.task->error;
    const struct sim_point point = sim_point_at(&sweep->points, run.task->number);
    const uint64_t key = sweep->journal.path.size > 0 ? sweep_hash_point(sweep, &point) : 0;
    run.task->was_resumed = key != 0 && sim_journal_get(&sweep->journal, key, result);
    if (run.task->was_resumed) {
        return;
    }
    run.recorder.wanted = sweep->outputs.wanted;
    sim_session_init(&run.session, sweep->job, &run.recorder);
    run.session.progress =
        worker == 0 && sweep->job->options.progress != NULL ? show_progress : NULL;
    run.session.context = sweep;
    run.session.threads = sweep->threads_per_point;
    error->status = simulate(&run, &point, error);
    result->size = error->status == TPK_OK ? result->size : 0;
    put_ending(result, &run.session.origin);
    if (error->status == TPK_OK && key != 0 && !result->failed) {
        sim_journal_put(&sweep->journal, key, *result);
    }
    sim_recorder_close(&run.recorder);
    sim_session_close(&run.session);
    tpk_buffer_free(&run.sources[0]);
    tpk_buffer_free(&run.sources[1]);
}
