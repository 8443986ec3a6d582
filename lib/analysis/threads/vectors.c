#include "analysis/threads/vectors.h"

#include "util/bits.h"
#include "util/map.h"
#include <stdlib.h>

/* How much longer one row must be for searching it to beat walking it. */
enum { SEARCH_RATIO = 16 };

bool tpk_vectors_allocate(tpk_vectors *vectors, size_t count, size_t size, bool with_values)
{
    *vectors = (tpk_vectors){.count = count,
                             .starts = calloc(count + 2, sizeof *vectors->starts),
                             .columns = malloc((size + 1) * sizeof *vectors->columns),
                             .values = with_values ? malloc((size + 1) * sizeof(uint64_t)) : NULL};
    return vectors->starts != NULL && vectors->columns != NULL &&
           (!with_values || vectors->values != NULL);
}

bool tpk_vectors_transpose(tpk_vectors *result, const tpk_vectors *matrix)
{
    const size_t size = matrix->starts[matrix->count];
    if (!tpk_vectors_allocate(result, matrix->column_count, size, matrix->values != NULL)) {
        return false;
    }
    result->column_count = matrix->count;
    /* Each start is first built one place late, where it serves as its row's cursor. */
    for (size_t i = 0; i < size; i++) {
        result->starts[matrix->columns[i] + 2]++;
    }
    for (size_t row = 0; row < result->count; row++) {
        result->starts[row + 2] += result->starts[row + 1];
    }
    for (size_t row = 0; row < matrix->count; row++) {
        for (size_t i = matrix->starts[row]; i < matrix->starts[row + 1]; i++) {
            const size_t place = result->starts[matrix->columns[i] + 1]++;
            result->columns[place] = (uint32_t)row;
            if (matrix->values != NULL) {
                result->values[place] = matrix->values[i];
            }
        }
    }
    return true;
}

typedef struct pc_counter {
    uint32_t leader;       /* the first site with this site's pc; only leaders count */
    uint32_t thread, seen; /* the last thread at the pc, and how often it has been there */
    uint32_t most, first_column;
} pc_counter;

static pc_counter *make_counters(const tpk_thread_table *table)
{
    pc_counter *counters = calloc(table->site_count + 1, sizeof *counters);
    tpk_map leader_of_pc = {0};
    for (size_t i = 0; i < table->site_count && counters != NULL; i++) {
        const uint64_t known = tpk_map_get(&leader_of_pc, table->sites[i].pc);
        counters[i].leader = (uint32_t)(known != 0 ? known - 1 : i);
        if (known == 0 && !tpk_map_put(&leader_of_pc, table->sites[i].pc, i + 1)) {
            free(counters);
            counters = NULL;
        }
    }
    tpk_map_free(&leader_of_pc);
    return counters;
}

/* Gives a column to each occurrence of each pc. */
static bool number_by_pc(tpk_vectors *vectors, const tpk_thread_table *table)
{
    pc_counter *counters = make_counters(table);
    if (counters == NULL) {
        return false;
    }
    for (uint32_t thread = 0; thread < vectors->count; thread++) {
        for (size_t i = vectors->starts[thread]; i < vectors->starts[thread + 1]; i++) {
            pc_counter *counter = &counters[counters[table->site_of[i]].leader];
            vectors->columns[i] = counter->thread == thread ? counter->seen : 0;
            counter->thread = thread;
            counter->seen = vectors->columns[i] + 1;
            counter->most = counter->seen > counter->most ? counter->seen : counter->most;
        }
    }
    for (size_t i = 0; i < table->site_count; i++) {
        counters[i].first_column = (uint32_t)vectors->column_count;
        vectors->column_count += counters[i].most;
    }
    for (size_t i = 0; i < table->access_count; i++) {
        vectors->columns[i] += counters[counters[table->site_of[i]].leader].first_column;
    }
    free(counters);
    return true;
}

/* Transposing twice sorts each row, in linear time. */
static bool sort_rows(tpk_vectors *vectors)
{
    tpk_vectors by_column = {0};
    bool sorted = tpk_vectors_transpose(&by_column, vectors);
    tpk_vectors_free(vectors);
    sorted = sorted && tpk_vectors_transpose(vectors, &by_column);
    tpk_vectors_free(&by_column);
    return sorted;
}

bool tpk_vectors_align(tpk_vectors *vectors, const tpk_thread_table *table, unsigned line_shift,
                       tpk_alignment alignment)
{
    if (!tpk_vectors_allocate(vectors, table->thread_count, table->access_count, true)) {
        return false;
    }
    for (size_t thread = 0; thread < table->thread_count; thread++) {
        vectors->starts[thread + 1] = vectors->starts[thread] + table->threads[thread].count;
    }
    for (size_t i = 0; i < table->access_count; i++) {
        vectors->values[i] = table->addresses[i] >> line_shift;
    }
    if (alignment == TPK_ALIGN_POSITION) {
        vectors->column_count = table->longest;
    } else if (!number_by_pc(vectors, table) || !sort_rows(vectors)) {
        return false;
    }
    if (alignment == TPK_ALIGN_POSITION ||
        vectors->count * vectors->column_count == table->access_count) {
        free(vectors->columns);
        vectors->columns = NULL;
    }
    vectors->totals = calloc(vectors->count + 1, sizeof *vectors->totals);
    for (size_t thread = 0; thread < vectors->count && vectors->totals != NULL; thread++) {
        for (size_t i = vectors->starts[thread]; i < vectors->starts[thread + 1]; i++) {
            vectors->totals[thread] += vectors->values[i];
        }
    }
    return vectors->totals != NULL;
}

/* In halves, which cannot overflow and so vectorise. */
TPK_CLONED static tpk_sum sum_least(const uint64_t *left, const uint64_t *right, size_t count)
{
    uint64_t low = 0;
    uint64_t high = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t least = left[i] < right[i] ? left[i] : right[i];
        low += (uint32_t)least;
        high += least >> 32;
    }
    return ((tpk_sum)high << 32) + low;
}

/* The first place from `at` whose column is not below `column`. */
static size_t search_column(const uint32_t *columns, size_t at, size_t end, uint32_t column)
{
    while (at < end) {
        const size_t middle = at + (end - at) / 2;
        if (columns[middle] < column) {
            at = middle + 1;
        } else {
            end = middle;
        }
    }
    return at;
}

static tpk_sum sum_least_sparse(const tpk_vectors *vectors, size_t shorter, size_t longer)
{
    const uint32_t *columns = vectors->columns;
    const uint64_t *values = vectors->values;
    const bool search =
        tpk_vector_size(vectors, longer) > SEARCH_RATIO * tpk_vector_size(vectors, shorter);
    size_t i = vectors->starts[shorter];
    size_t j = vectors->starts[longer];
    const size_t end = vectors->starts[longer + 1];
    tpk_sum sum = 0;
    while (i < vectors->starts[shorter + 1] && j < end) {
        if (search && columns[j] < columns[i]) {
            j = search_column(columns, j, end, columns[i]);
            continue;
        }
        const uint32_t left = columns[i];
        const uint32_t right = columns[j];
        const uint64_t least = values == NULL ? 1 : values[i] < values[j] ? values[i] : values[j];
        sum += left == right ? least : 0;
        i += left <= right;
        j += right <= left;
    }
    return sum;
}

/* |a - b| = a + b - 2 min(a, b), so only the columns that both rows have need a look. */
tpk_sum tpk_vectors_distance(const tpk_vectors *vectors, size_t left, size_t right)
{
    const size_t shorter =
        tpk_vector_size(vectors, left) < tpk_vector_size(vectors, right) ? left : right;
    const size_t longer = left + right - shorter;
    const tpk_sum shared = vectors->columns != NULL
                               ? sum_least_sparse(vectors, shorter, longer)
                               : sum_least(vectors->values + vectors->starts[left],
                                           vectors->values + vectors->starts[right],
                                           tpk_vector_size(vectors, shorter));
    const tpk_sum both = vectors->totals != NULL
                             ? vectors->totals[left] + vectors->totals[right]
                             : tpk_vector_size(vectors, left) + tpk_vector_size(vectors, right);
    return both - 2 * shared;
}

uint64_t *tpk_vectors_features(const tpk_vectors *vectors, size_t *width)
{
    const size_t affordable = 3 * vectors->starts[vectors->count] / vectors->count;
    size_t wanted = vectors->column_count < affordable ? vectors->column_count : affordable;
    wanted = wanted < TPK_MAX_FEATURES ? wanted : TPK_MAX_FEATURES;
    *width = (wanted + TPK_FEATURE_GROUP - 1) / TPK_FEATURE_GROUP * TPK_FEATURE_GROUP;
    uint64_t *features = calloc(vectors->count * *width, sizeof *features);
    for (size_t row = 0; row < vectors->count && features != NULL; row++) {
        const size_t start = vectors->starts[row];
        for (size_t i = start; i < vectors->starts[row + 1]; i++) {
            const size_t column = vectors->columns != NULL ? vectors->columns[i] : i - start;
            uint64_t *feature =
                &features[row * *width + (column < *width ? column : column % *width)];
            if (__builtin_add_overflow(*feature, vectors->values[i], feature)) {
                *feature = UINT64_MAX;
            }
        }
    }
    return features;
}

void tpk_vectors_free(tpk_vectors *vectors)
{
    free(vectors->starts);
    free(vectors->columns);
    free(vectors->values);
    free(vectors->totals);
    *vectors = (tpk_vectors){0};
}
