#include "analysis/threads/search.h"

#include "util/error.h"
#include "util/pool.h"
#include <stdlib.h>

enum { QUERIES_PER_JOB = 256, JOBS_PER_WORKER = 4 };

void tpk_nearest_insert(tpk_nearest *nearest, tpk_sum distance, size_t thread)
{
    tpk_neighbour *items = nearest->items;
    nearest->count += nearest->count < nearest->capacity;
    size_t at = nearest->count - 1;
    for (; at > 0; at--) {
        const tpk_sum before = tpk_sum_of(items[at - 1].distance);
        if (before < distance || (before == distance && items[at - 1].thread < thread)) {
            break;
        }
        items[at] = items[at - 1];
    }
    items[at] = (tpk_neighbour){tpk_wide_of(distance), thread};
    if (nearest->count == nearest->capacity) {
        nearest->worst = tpk_sum_of(items[nearest->count - 1].distance);
        nearest->worst_thread = items[nearest->count - 1].thread;
    }
}

typedef struct query_job {
    const tpk_search *search;
    tpk_neighbour *neighbours;
    size_t each, first;
} query_job;

static void run_queries(void *item, unsigned worker)
{
    const query_job *job = item;
    const tpk_search *search = job->search;
    const uint32_t *threads = search->order + job->first;
    const size_t left = search->vectors->count - job->first;
    const size_t count = left < QUERIES_PER_JOB ? left : QUERIES_PER_JOB;
    tpk_nearest nearest[QUERIES_PER_JOB];
    for (size_t i = 0; i < count; i++) {
        nearest[i] = tpk_nearest_start(job->neighbours + threads[i] * job->each, job->each);
    }
    search->calls->find(search, threads, count, worker, nearest);
}

tpk_status tpk_search_all(const tpk_search *search, const tpk_analysis_options *options,
                          tpk_neighbour *neighbours, size_t each, tpk_error *error)
{
    const size_t depth = (size_t)JOBS_PER_WORKER * options->threads;
    query_job *jobs = calloc(depth, sizeof *jobs);
    tpk_pool *pool = jobs != NULL ? tpk_pool_create(options->threads, depth, run_queries) : NULL;
    tpk_status status = pool != NULL ? TPK_OK : tpk_fail_memory(error);
    size_t first = 0;
    while (status == TPK_OK && (first < search->vectors->count || tpk_pool_pending(pool) > 0)) {
        if (first < search->vectors->count && tpk_pool_pending(pool) < depth) {
            query_job *job = &jobs[first / QUERIES_PER_JOB % depth];
            *job = (query_job){search, neighbours, each, first};
            tpk_pool_submit(pool, job);
            first += QUERIES_PER_JOB;
        } else {
            tpk_pool_collect(pool);
            status = tpk_check_cancel(&options->hooks, error);
        }
    }
    tpk_pool_destroy(pool);
    free(jobs);
    return status;
}
