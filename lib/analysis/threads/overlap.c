/* Nearest threads by the lines that they do not share.
 *
 * A query walks the list of threads of each of its lines. Lines whose lists are too long for that,
 * such as those of a small table, are *popular*: each thread has a bit for them instead. */
#include "analysis/threads/search.h"
#include "util/array.h"
#include "util/bits.h"
#include "util/map.h"
#include <stdlib.h>

enum { POPULAR_ONE_IN = 12, WORD_BITS = 64, RUN_SIZE = 64 };

typedef struct overlap {
    tpk_search base;
    tpk_vectors lines_of_thread;
    tpk_vectors threads_of_line; /* once they are ordered, as places */
    size_t longest_list;         /* of a line that is not popular */
    size_t word_count;           /* of each thread's bits */
    uint32_t *order, *place_of;  /* threads by their size, then by index */
    uint32_t *sizes;             /* by place: the lines that are not popular */
    uint64_t *bits;              /* by word, then by place */
    size_t first_remaining;      /* a place */
    uint32_t *scratch; /* for each worker: the lines shared with each place, and which have any */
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

static bool is_popular(const overlap *index, size_t line)
{
    return tpk_vector_size(&index->threads_of_line, line) > index->longest_list;
}

/* Bits make each query look at every thread, so they must spare more steps than that takes. */
static void choose_popular_lines(overlap *index)
{
    const size_t count = index->lines_of_thread.count;
    size_t popular_count = 0;
    tpk_sum steps = 0;
    index->longest_list = count / POPULAR_ONE_IN;
    for (size_t line = 0; line < index->threads_of_line.count; line++) {
        if (is_popular(index, line)) {
            const tpk_sum size = tpk_vector_size(&index->threads_of_line, line);
            popular_count++;
            steps += size * size;
        }
    }
    index->word_count = (popular_count + WORD_BITS - 1) / WORD_BITS;
    if (2 * steps < (tpk_sum)count * count * index->word_count) {
        index->word_count = 0;
        index->longest_list = count;
    }
}

static int compare_sizes(const void *left_item, const void *right_item, void *context)
{
    const uint32_t *sizes = context;
    const uint32_t left = *(const uint32_t *)left_item;
    const uint32_t right = *(const uint32_t *)right_item;
    if (sizes[left] != sizes[right]) {
        return sizes[left] < sizes[right] ? -1 : 1;
    }
    return TPK_COMPARE(left, right);
}

static void order_by_size(overlap *index)
{
    const tpk_vectors *own = &index->lines_of_thread;
    uint32_t *size_of_thread = index->place_of;
    for (uint32_t thread = 0; thread < own->count; thread++) {
        index->order[thread] = thread;
        for (size_t i = own->starts[thread]; i < own->starts[thread + 1]; i++) {
            size_of_thread[thread] += !is_popular(index, own->columns[i]);
        }
    }
    qsort_r(index->order, own->count, sizeof *index->order, compare_sizes, size_of_thread);
    for (uint32_t place = 0; place < own->count; place++) {
        index->sizes[place] = size_of_thread[index->order[place]];
        index->place_of[index->order[place]] = place;
    }
    const tpk_vectors *lists = &index->threads_of_line;
    for (size_t i = 0; i < lists->starts[lists->count]; i++) {
        lists->columns[i] = index->place_of[lists->columns[i]];
    }
}

static void set_bits(overlap *index)
{
    const tpk_vectors *lists = &index->threads_of_line;
    for (size_t line = 0, bit = 0; line < lists->count; line++) {
        if (is_popular(index, line)) {
            uint64_t *words = index->bits + bit / WORD_BITS * lists->column_count;
            for (size_t i = lists->starts[line]; i < lists->starts[line + 1]; i++) {
                words[lists->columns[i]] |= UINT64_C(1) << bit % WORD_BITS;
            }
            bit++;
        }
    }
}

static size_t count_shared(const overlap *index, uint32_t thread, uint32_t *shared,
                           uint32_t *sharers)
{
    const tpk_vectors *own = &index->lines_of_thread;
    const tpk_vectors *lists = &index->threads_of_line;
    size_t count = 0;
    for (size_t i = own->starts[thread]; i < own->starts[thread + 1]; i++) {
        if (is_popular(index, own->columns[i])) {
            continue;
        }
        const uint32_t *end = lists->columns + lists->starts[own->columns[i] + 1];
        for (const uint32_t *at = lists->columns + lists->starts[own->columns[i]]; at < end; at++) {
            const uint32_t other = *at;
            sharers[count] = other;
            count += shared[other]++ == 0;
        }
    }
    return count;
}

/* From the thread at one place to those at `count` others, as if they shared only popular lines. */
TPK_INLINE void measure_run(const overlap *index, size_t own, size_t first, size_t count,
                            uint32_t *restrict distances)
{
    for (size_t i = 0; i < count; i++) {
        distances[i] = index->sizes[own] + index->sizes[first + i];
    }
    for (size_t word = 0; word < index->word_count; word++) {
        const uint64_t *words = index->bits + word * index->lines_of_thread.count;
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            distances[i] += (uint32_t)__builtin_popcountll(words[own] ^ words[first + i]);
        }
    }
}

TPK_INLINE void offer(const overlap *index, uint32_t thread, size_t place, uint32_t distance,
                      tpk_nearest *nearest)
{
    const uint32_t other = index->order[place];
    if (tpk_nearest_admits(nearest, distance, other) && other != thread &&
        !index->base.removed[other]) {
        tpk_nearest_insert(nearest, distance, other);
    }
}

/* Of the threads that share no listed line, the sizes alone give a bound that only grows. */
TPK_INLINE void offer_strangers(const overlap *index, uint32_t thread, const uint32_t *shared,
                                tpk_nearest *nearest)
{
    const size_t total = index->lines_of_thread.count;
    const size_t own = index->place_of[thread];
    for (size_t first = index->first_remaining;
         first < total &&
         tpk_nearest_admits(nearest, index->sizes[own] + index->sizes[first], index->order[first]);
         first += RUN_SIZE) {
        const size_t count = total - first < RUN_SIZE ? total - first : RUN_SIZE;
        uint32_t distances[RUN_SIZE];
        uint32_t least = UINT32_MAX;
        measure_run(index, own, first, count, distances);
        for (size_t i = 0; i < count; i++) {
            least = distances[i] < least ? distances[i] : least;
        }
        for (size_t i = 0; i < count && least <= nearest->worst; i++) {
            if (shared[first + i] == 0) {
                offer(index, thread, first + i, distances[i], nearest);
            }
        }
    }
}

TPK_CLONED static void find_one(const overlap *index, uint32_t thread, uint32_t *shared,
                                tpk_nearest *nearest)
{
    uint32_t *sharers = shared + index->lines_of_thread.count;
    const size_t sharer_count = count_shared(index, thread, shared, sharers);
    const size_t own = index->place_of[thread];
    const uint32_t own_size = index->sizes[own];
    for (size_t i = 0; i < sharer_count; i++) {
        const uint32_t place = sharers[i];
        if (own_size + index->sizes[place] - 2 * shared[place] <= nearest->worst) {
            uint32_t distance = 0;
            measure_run(index, own, place, 1, &distance);
            offer(index, thread, place, distance - 2 * shared[place], nearest);
        }
    }
    offer_strangers(index, thread, shared, nearest);
    for (size_t i = 0; i < sharer_count; i++) {
        shared[sharers[i]] = 0;
    }
}

static void find(const tpk_search *search, const uint32_t *threads, size_t count, unsigned worker,
                 tpk_nearest *nearest)
{
    const overlap *index = (const overlap *)search;
    for (size_t i = 0; i < count; i++) {
        find_one(index, threads[i], index->scratch + worker * (2 * search->vectors->count + 1),
                 &nearest[i]);
    }
}

static void remove_thread(tpk_search *search, uint32_t thread)
{
    overlap *index = (overlap *)search;
    search->removed[thread] = true;
    while (index->first_remaining < search->vectors->count &&
           search->removed[index->order[index->first_remaining]]) {
        index->first_remaining++;
    }
}

static void free_overlap(tpk_search *search)
{
    overlap *index = (overlap *)search;
    tpk_vectors_free(&index->lines_of_thread);
    tpk_vectors_free(&index->threads_of_line);
    free(search->removed);
    free(index->order);
    free(index->bits);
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
    if (!listed) {
        return false;
    }
    choose_popular_lines(index);
    index->base.order = index->order = calloc(3 * count, sizeof *index->order);
    index->base.removed = calloc(count, sizeof *index->base.removed);
    index->bits = calloc(index->word_count * count + 1, sizeof *index->bits);
    index->scratch = calloc(workers * (2 * count + 1), sizeof *index->scratch);
    if (index->order == NULL || index->base.removed == NULL || index->bits == NULL ||
        index->scratch == NULL) {
        return false;
    }
    index->place_of = index->order + count;
    index->sizes = index->place_of + count;
    order_by_size(index);
    set_bits(index);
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
