/* Nearest threads by the lines that they do not share, through the list of threads of each line. */
#include "analysis/threads/search.h"
#include "util/map.h"
#include <stdlib.h>

typedef struct overlap {
    tpk_search base;
    tpk_vectors lines_of_thread, threads_of_line;
    uint32_t *by_size;      /* threads by their number of lines, then by index */
    size_t first_remaining; /* in by_size */
    uint32_t *scratch; /* for each worker: the lines shared with each thread, and who has any */
} overlap;

static bool list_lines(tpk_vectors *lists, const tpk_thread_table *table, unsigned line_shift)
{
    if (!tpk_vectors_allocate(lists, table->thread_count, table->access_count, false)) {
        return false;
    }
    tpk_map known = {0}; /* by line: one more than its last thread, above its column */
    size_t size = 0;
    bool fits = true;
    for (uint64_t thread = 0; thread < table->thread_count; thread++) {
        for (size_t i = 0; i < table->threads[thread].count && fits; i++) {
            const uint64_t line = table->addresses[table->threads[thread].first + i] >> line_shift;
            const uint64_t entry = tpk_map_get(&known, line);
            if (entry >> 32 != thread + 1) {
                lists->columns[size] = (uint32_t)(entry != 0 ? entry : known.count);
                fits = tpk_map_put(&known, line, (thread + 1) << 32 | lists->columns[size++]);
            }
        }
        lists->starts[thread + 1] = size;
    }
    lists->column_count = known.count;
    tpk_map_free(&known);
    return fits;
}

/* A line that most threads touch is listed under the others instead. That changes no distance, and
 * spares a walk over all threads for each table that they all read. */
static bool flip_common_lines(tpk_vectors *flipped, const tpk_vectors *lines)
{
    const size_t thread_count = lines->column_count;
    if (!tpk_vectors_allocate(flipped, lines->count, lines->starts[lines->count], false)) {
        return false;
    }
    flipped->column_count = thread_count;
    size_t size = 0;
    for (size_t line = 0; line < lines->count; line++) {
        const uint32_t *member = lines->columns + lines->starts[line];
        const uint32_t *end = lines->columns + lines->starts[line + 1];
        if (2 * tpk_vector_size(lines, line) <= thread_count) {
            while (member < end) {
                flipped->columns[size++] = *member++;
            }
        } else {
            for (uint32_t thread = 0; thread < thread_count; thread++) {
                if (member < end && *member == thread) {
                    member++;
                } else {
                    flipped->columns[size++] = thread;
                }
            }
        }
        flipped->starts[line + 1] = size;
    }
    return true;
}

static int compare_sizes(const void *left_item, const void *right_item, void *vectors)
{
    const uint32_t left = *(const uint32_t *)left_item;
    const uint32_t right = *(const uint32_t *)right_item;
    const size_t left_size = tpk_vector_size(vectors, left);
    const size_t right_size = tpk_vector_size(vectors, right);
    if (left_size != right_size) {
        return left_size < right_size ? -1 : 1;
    }
    return (left > right) - (left < right);
}

static size_t count_shared(const overlap *index, uint32_t thread, uint32_t *shared,
                           uint32_t *sharers)
{
    const tpk_vectors *own = &index->lines_of_thread;
    const tpk_vectors *lists = &index->threads_of_line;
    size_t count = 0;
    for (size_t i = own->starts[thread]; i < own->starts[thread + 1]; i++) {
        const uint32_t *end = lists->columns + lists->starts[own->columns[i] + 1];
        for (const uint32_t *at = lists->columns + lists->starts[own->columns[i]]; at < end; at++) {
            const uint32_t other = *at;
            sharers[count] = other;
            count += shared[other]++ == 0;
        }
    }
    return count;
}

static void find(const tpk_search *search, uint32_t thread, unsigned worker, tpk_nearest *nearest)
{
    const overlap *index = (const overlap *)search;
    const tpk_vectors *vectors = search->vectors;
    uint32_t *shared = index->scratch + worker * (2 * vectors->count + 1);
    uint32_t *sharers = shared + vectors->count;
    const size_t sharer_count = count_shared(index, thread, shared, sharers);
    const size_t own_size = tpk_vector_size(vectors, thread);
    /* Of the threads that share nothing, the smallest are nearest. */
    for (size_t i = index->first_remaining; i < vectors->count; i++) {
        const uint32_t other = index->by_size[i];
        const size_t distance = own_size + tpk_vector_size(vectors, other);
        if (!tpk_nearest_admits(nearest, distance, other)) {
            break;
        }
        if (shared[other] == 0 && other != thread && !search->removed[other]) {
            tpk_nearest_insert(nearest, distance, other);
        }
    }
    for (size_t i = 0; i < sharer_count; i++) {
        const uint32_t other = sharers[i];
        const size_t distance =
            own_size + tpk_vector_size(vectors, other) - 2 * (size_t)shared[other];
        shared[other] = 0;
        if (tpk_nearest_admits(nearest, distance, other) && other != thread &&
            !search->removed[other]) {
            tpk_nearest_insert(nearest, distance, other);
        }
    }
}

static void remove_thread(tpk_search *search, uint32_t thread)
{
    overlap *index = (overlap *)search;
    search->removed[thread] = true;
    while (index->first_remaining < search->vectors->count &&
           search->removed[index->by_size[index->first_remaining]]) {
        index->first_remaining++;
    }
}

static void free_overlap(tpk_search *search)
{
    overlap *index = (overlap *)search;
    tpk_vectors_free(&index->lines_of_thread);
    tpk_vectors_free(&index->threads_of_line);
    free(search->removed);
    free(index->by_size);
    free(index->scratch);
    free(index);
}

static bool fill(overlap *index, const tpk_thread_table *table, unsigned line_shift,
                 unsigned workers)
{
    const size_t count = table->thread_count;
    tpk_vectors by_thread = {0};
    tpk_vectors by_line = {0};
    const bool listed = list_lines(&by_thread, table, line_shift) &&
                        tpk_vectors_transpose(&by_line, &by_thread) &&
                        flip_common_lines(&index->threads_of_line, &by_line) &&
                        tpk_vectors_transpose(&index->lines_of_thread, &index->threads_of_line);
    tpk_vectors_free(&by_thread);
    tpk_vectors_free(&by_line);
    index->base.order = index->by_size = malloc(count * sizeof *index->by_size);
    index->base.removed = calloc(count, sizeof *index->base.removed);
    index->scratch = calloc(workers * (2 * count + 1), sizeof *index->scratch);
    if (!listed || index->by_size == NULL || index->base.removed == NULL ||
        index->scratch == NULL) {
        return false;
    }
    for (uint32_t thread = 0; thread < count; thread++) {
        index->by_size[thread] = thread;
    }
    qsort_r(index->by_size, count, sizeof *index->by_size, compare_sizes, &index->lines_of_thread);
    return true;
}

tpk_search *tpk_overlap_search(const tpk_thread_table *table, unsigned line_shift, unsigned workers)
{
    static const tpk_search_calls calls = {find, remove_thread, free_overlap};
    overlap *index = calloc(1, sizeof *index);
    if (index == NULL) {
        return NULL;
    }
    index->base = (tpk_search){.calls = &calls, .vectors = &index->lines_of_thread};
    if (!fill(index, table, line_shift, workers)) {
        free_overlap(&index->base);
        return NULL;
    }
    return &index->base;
}
