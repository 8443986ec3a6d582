#include "formats/accelsim/pipeline.h"

#include "util/pool.h"
#include <pthread.h>
#include <stdlib.h>

enum {
    MOST_THREADS = 12, /* more would only wait for the thread that takes the records */
    MOST_JOBS = 48,
    JOBS_PER_THREAD = 4,
    MEMORY_PER_JOB = 8 << 20,
    MEMORY_PER_THREAD = 32 << 20,
    LEAST_TABLE_SIZE = 4 << 20,
    ALL_TABLES_SIZE = 32 << 20
};

typedef struct text_stream {
    struct text_stream *next;
    pthread_mutex_t lock; /* over these two */
    text_splitter splitter;
    uint64_t pieces_read;

    /* The rest belongs to the caller's thread. */
    struct piece_job *ready; /* in order */
    uint64_t pieces_taken;
    unsigned running;
    bool started, ended, cheap;
} text_stream;

typedef struct piece_job {
    text_piece piece;
    text_pipeline *pipeline;
    text_stream *stream;
    struct piece_job *next;
    uint64_t number;
    uint64_t stored_size, text_size;
    bool past_end, cheap;
} piece_job;

struct text_pipeline {
    tpk_pool *pool;
    size_t depth;
    text_supplier supply;
    void *context;
    text_stream *first, *last;
    bool supplied_all;
    piece_job *jobs, *idle, *lent;
    size_t job_count, idle_count;
    size_t table_size;
    shape_table *tables[MOST_THREADS];
    tpk_buffer texts[MOST_THREADS]; /* that are in each thread's cache */
    uint64_t stored_read, text_read;
};

static void read_piece(piece_job *job)
{
    text_stream *stream = job->stream;
    text_splitter *splitter = &stream->splitter;
    pthread_mutex_lock(&stream->lock);
    job->past_end = splitter->ended;
    if (!job->past_end) {
        const uint64_t stored_before = splitter->stored_read;
        const uint64_t text_before = splitter->text_read;
        job->number = stream->pieces_read++;
        tpk_splitter_next(splitter, &job->piece);
        job->stored_size = splitter->stored_read - stored_before;
        job->text_size = splitter->grammar.regrouped ? 0 : splitter->text_read - text_before;
        job->cheap = splitter->cheap;
    }
    pthread_mutex_unlock(&stream->lock);
}

static void swap_text(text_piece *piece, tpk_buffer *text)
{
    const tpk_buffer other = *text;
    *text = piece->text;
    text->size = 0;
    piece->text = other;
}

static void run_job(void *argument, unsigned worker)
{
    piece_job *job = argument;
    shape_table **table = &job->pipeline->tables[worker];
    tpk_buffer *text = &job->pipeline->texts[worker];
    swap_text(&job->piece, text);
    read_piece(job);
    if (*table != NULL && (*table)->arena.total > job->pipeline->table_size) {
        tpk_shapes_release(*table);
        *table = NULL;
    }
    *table = *table != NULL ? *table : tpk_shapes_create();
    if (*table != NULL) {
        job->piece.shapes = tpk_shapes_hold(*table);
        tpk_piece_parse(&job->piece);
    }
    if (!job->piece.quotes_text && job->piece.raw_lines.size == 0) {
        swap_text(&job->piece, text);
    }
}

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
    return value < least ? least : value > most ? most : value;
}

static void make_idle(text_pipeline *pipeline, piece_job *job)
{
    tpk_piece_reset(&job->piece);
    job->next = pipeline->idle;
    pipeline->idle = job;
    pipeline->idle_count++;
}

text_pipeline *tpk_pipeline_create(unsigned threads, uint64_t memory, text_supplier supply,
                                   void *context)
{
    text_pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (pipeline == NULL) {
        return NULL;
    }
    threads = (unsigned)clamp(threads, 1, clamp(memory / MEMORY_PER_THREAD, 1, MOST_THREADS));
    pipeline->supply = supply;
    pipeline->context = context;
    pipeline->depth = threads > 1 ? JOBS_PER_THREAD * threads : 1;
    pipeline->table_size = clamp(memory / 8 / threads, LEAST_TABLE_SIZE, ALL_TABLES_SIZE / threads);
    const size_t job_count = threads > 1 ? clamp(memory / MEMORY_PER_JOB, 8, MOST_JOBS) : 1;
    pipeline->pool = tpk_pool_create(threads, pipeline->depth, run_job);
    pipeline->jobs = calloc(job_count, sizeof *pipeline->jobs);
    if (pipeline->pool == NULL || pipeline->jobs == NULL) {
        tpk_pipeline_destroy(pipeline);
        return NULL;
    }
    for (; pipeline->job_count < job_count; pipeline->job_count++) {
        pipeline->jobs[pipeline->job_count].pipeline = pipeline;
        make_idle(pipeline, &pipeline->jobs[pipeline->job_count]);
    }
    return pipeline;
}

static text_stream *create_stream(text_splitter *splitter)
{
    text_stream *stream = calloc(1, sizeof *stream);
    if (stream == NULL) {
        tpk_splitter_free(splitter);
        return NULL;
    }
    stream->splitter = *splitter;
    pthread_mutex_init(&stream->lock, NULL);
    return stream;
}

static text_stream *append_stream(text_pipeline *pipeline)
{
    if (pipeline->supplied_all) {
        return NULL;
    }
    text_splitter splitter = {0};
    const tpk_status status = pipeline->supply(pipeline->context, &splitter);
    text_stream *stream = status == TPK_OK ? create_stream(&splitter) : NULL;
    if (stream == NULL) {
        pipeline->supplied_all = true;
        return NULL;
    }
    *(pipeline->first != NULL ? &pipeline->last->next : &pipeline->first) = stream;
    pipeline->last = stream;
    return stream;
}

/* Texts that are slow to read run side by side, one job each. The first text can always get a job.
 */
static text_stream *choose_stream(text_pipeline *pipeline)
{
    const bool may_look_ahead = pipeline->idle_count > pipeline->job_count / 4;
    text_stream *earliest = pipeline->first;
    while (earliest != NULL && earliest->ended) {
        earliest = earliest->next;
    }
    if (pipeline->first != NULL && earliest != pipeline->first && !may_look_ahead) {
        return NULL;
    }
    if (earliest != NULL && (earliest->running == 0 || earliest->cheap)) {
        return earliest;
    }
    for (text_stream *stream = earliest; may_look_ahead && stream != NULL; stream = stream->next) {
        if (!stream->ended && stream->running == 0 && !stream->cheap) {
            return stream;
        }
    }
    text_stream *stream =
        may_look_ahead || pipeline->first == NULL ? append_stream(pipeline) : NULL;
    return stream == NULL && earliest != NULL && earliest->started ? earliest : stream;
}

static void submit_jobs(text_pipeline *pipeline)
{
    while (pipeline->idle != NULL && tpk_pool_pending(pipeline->pool) < pipeline->depth) {
        text_stream *stream = choose_stream(pipeline);
        if (stream == NULL) {
            return;
        }
        piece_job *job = pipeline->idle;
        pipeline->idle = job->next;
        pipeline->idle_count--;
        job->stream = stream;
        stream->running++;
        tpk_pool_submit(pipeline->pool, job);
    }
}

static bool collect_job(text_pipeline *pipeline)
{
    piece_job *job = tpk_pool_collect(pipeline->pool);
    if (job == NULL) {
        return false;
    }
    text_stream *stream = job->stream;
    stream->running--;
    stream->started = true;
    stream->ended |= job->past_end || job->piece.ends_text;
    if (job->past_end) {
        make_idle(pipeline, job);
        return true;
    }
    stream->cheap = job->cheap;
    piece_job **place = &stream->ready;
    while (*place != NULL && (*place)->number < job->number) {
        place = &(*place)->next;
    }
    job->next = *place;
    *place = job;
    return true;
}

static void take_back(text_pipeline *pipeline)
{
    if (pipeline->lent != NULL) {
        make_idle(pipeline, pipeline->lent);
        pipeline->lent = NULL;
    }
}

static bool is_ready(const text_stream *stream)
{
    return stream != NULL && stream->ready != NULL && stream->ready->number == stream->pieces_taken;
}

text_piece *tpk_pipeline_next(text_pipeline *pipeline)
{
    take_back(pipeline);
    for (submit_jobs(pipeline); !is_ready(pipeline->first); submit_jobs(pipeline)) {
        if (!collect_job(pipeline)) {
            return NULL;
        }
    }
    text_stream *stream = pipeline->first;
    piece_job *job = stream->ready;
    stream->ready = job->next;
    stream->pieces_taken++;
    pipeline->lent = job;
    pipeline->stored_read += job->stored_size;
    pipeline->text_read += job->text_size;
    return job->piece.shapes != NULL ? &job->piece : NULL;
}

static void free_first(text_pipeline *pipeline)
{
    text_stream *stream = pipeline->first;
    pipeline->first = stream->next;
    tpk_splitter_free(&stream->splitter);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

void tpk_pipeline_drop_first(text_pipeline *pipeline)
{
    take_back(pipeline);
    text_stream *stream = pipeline->first;
    while (stream->running > 0) {
        collect_job(pipeline);
    }
    while (stream->ready != NULL) {
        piece_job *job = stream->ready;
        stream->ready = job->next;
        make_idle(pipeline, job);
    }
    free_first(pipeline);
}

bool tpk_pipeline_put_first(text_pipeline *pipeline, text_splitter *splitter)
{
    take_back(pipeline);
    text_stream *stream = create_stream(splitter);
    if (stream == NULL) {
        return false;
    }
    stream->next = pipeline->first;
    pipeline->last = pipeline->first != NULL ? pipeline->last : stream;
    pipeline->first = stream;
    return true;
}

void tpk_pipeline_progress(const text_pipeline *pipeline, uint64_t *stored, uint64_t *text)
{
    *stored = pipeline->stored_read;
    *text = pipeline->text_read;
}

void tpk_pipeline_destroy(text_pipeline *pipeline)
{
    if (pipeline == NULL) {
        return;
    }
    tpk_pool_destroy(pipeline->pool);
    while (pipeline->first != NULL) {
        free_first(pipeline);
    }
    for (size_t i = 0; i < pipeline->job_count; i++) {
        tpk_piece_free(&pipeline->jobs[i].piece);
    }
    for (size_t i = 0; i < MOST_THREADS; i++) {
        tpk_shapes_release(pipeline->tables[i]);
        tpk_buffer_free(&pipeline->texts[i]);
    }
    free(pipeline->jobs);
    free(pipeline);
}
