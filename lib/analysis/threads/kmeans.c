/* k-means over the threads' features. Sums keep one order on every processor, so a seed gives the
 * same clusters everywhere. */
#include "analysis/threads/regroup.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/hash.h"
#include <math.h>
#include <stdlib.h>

enum { MAX_STEPS = 50 };

typedef struct clustering {
    size_t count, width, centre_count;
    double *points, *centres, *sums; /* rows of `width`; `sums` is for the next centres */
    double *point_totals, *centre_totals;
    double *distances;             /* squared, from each point to its centre */
    uint32_t *sizes, *all, *moved; /* the last two list centres */
    size_t moved_count;
    bool *has_moved;
    tpk_thread_row *rows;
} clustering;

TPK_INLINE double squared_distance(const double *left, const double *right, size_t width)
{
    double sums[TPK_FEATURE_GROUP] = {0};
    for (size_t group = 0; group < width; group += TPK_FEATURE_GROUP) {
        for (size_t i = 0; i < TPK_FEATURE_GROUP; i++) {
            const double difference = left[group + i] - right[group + i];
            sums[i] += difference * difference;
        }
    }
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
           ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

static double total_of(const double *row, size_t width)
{
    double total = 0;
    for (size_t k = 0; k < width; k++) {
        total += row[k];
    }
    return total;
}

/* Moves a point to any listed centre that is nearer than its own. */
TPK_INLINE void try_centres(clustering *state, size_t point, const uint32_t *centres, size_t count)
{
    const size_t width = state->width;
    double best = state->distances[point];
    for (size_t i = 0; i < count; i++) {
        /* The totals alone give a lower bound. */
        const double apart = state->point_totals[point] - state->centre_totals[centres[i]];
        if (apart * apart < best * (double)width) {
            const double distance = squared_distance(state->points + point * width,
                                                     state->centres + centres[i] * width, width);
            if (distance < best) {
                best = state->distances[point] = distance;
                state->rows[point].cluster = centres[i];
            }
        }
    }
}

/* Returns the sum of the squared distances afterwards. */
TPK_CLONED static double add_centre(clustering *state, size_t point)
{
    const uint32_t centre = (uint32_t)state->centre_count++;
    memcpy(state->centres + centre * state->width, state->points + point * state->width,
           state->width * sizeof(double));
    state->centre_totals[centre] = state->point_totals[point];
    state->all[centre] = centre;
    double sum = 0;
    for (size_t i = 0; i < state->count; i++) {
        try_centres(state, i, &centre, 1);
        sum += state->distances[i];
    }
    return sum;
}

/* From 0 up to 1. */
static double draw(uint64_t seed, uint64_t number)
{
    return ldexp((double)(tpk_hash(&number, sizeof number, seed) >> 11), -53);
}

static tpk_status seed_centres(clustering *state, size_t wanted, const tpk_threads_options *options,
                               tpk_error *error)
{
    double sum = add_centre(state, (size_t)(draw(options->seed, 0) * (double)state->count));
    while (state->centre_count < wanted && sum > 0) {
        TPK_TRY(tpk_check_cancel(&options->common.hooks, error));
        const double target = draw(options->seed, state->centre_count) * sum;
        size_t point = 0;
        double passed = state->distances[0];
        while (passed <= target && point + 1 < state->count) {
            passed += state->distances[++point];
        }
        sum = add_centre(state, point);
    }
    return TPK_OK;
}

static void move_centres(clustering *state)
{
    const size_t width = state->width;
    memset(state->sums, 0, state->centre_count * width * sizeof *state->sums);
    memset(state->sizes, 0, state->centre_count * sizeof *state->sizes);
    for (size_t point = 0; point < state->count; point++) {
        const uint32_t centre = state->rows[point].cluster;
        state->sizes[centre]++;
        for (size_t k = 0; k < width; k++) {
            state->sums[centre * width + k] += state->points[point * width + k];
        }
    }
    state->moved_count = 0;
    for (uint32_t centre = 0; centre < state->centre_count; centre++) {
        double *place = state->centres + centre * width;
        bool moved = false;
        for (size_t k = 0; k < width && state->sizes[centre] > 0; k++) {
            const double mean = state->sums[centre * width + k] / state->sizes[centre];
            moved |= mean != place[k];
            place[k] = mean;
        }
        state->centre_totals[centre] = total_of(place, width);
        state->has_moved[centre] = moved;
        state->moved[state->moved_count] = centre;
        state->moved_count += moved;
    }
}

/* A point whose centre came no farther need only look at the centres that moved. */
TPK_CLONED static void reassign(clustering *state)
{
    for (size_t point = 0; point < state->count; point++) {
        const uint32_t own = state->rows[point].cluster;
        const double before = state->distances[point];
        if (state->has_moved[own]) {
            state->distances[point] =
                squared_distance(state->points + point * state->width,
                                 state->centres + own * state->width, state->width);
        }
        if (state->distances[point] > before) {
            try_centres(state, point, state->all, state->centre_count);
        } else {
            try_centres(state, point, state->moved, state->moved_count);
        }
    }
}

static int compare_centres(const void *left_item, const void *right_item, void *context)
{
    const double *totals = context;
    const uint32_t left = *(const uint32_t *)left_item;
    const uint32_t right = *(const uint32_t *)right_item;
    if (totals[left] != totals[right]) {
        return totals[left] < totals[right] ? -1 : 1;
    }
    return (left > right) - (left < right);
}

/* Returns the number of clusters that are not empty. */
static size_t renumber(clustering *state)
{
    uint32_t *number_of = state->moved;
    uint32_t count = 0;
    qsort_r(state->all, state->centre_count, sizeof *state->all, compare_centres,
            state->centre_totals);
    for (size_t i = 0; i < state->centre_count; i++) {
        number_of[state->all[i]] = count;
        count += state->sizes[state->all[i]] > 0;
    }
    for (size_t point = 0; point < state->count; point++) {
        state->rows[point].cluster = number_of[state->rows[point].cluster];
    }
    return count;
}

/* Features count from the least of each, which leaves a double its full precision for the rest. */
static void load_points(clustering *state, const uint64_t *features)
{
    const size_t width = state->width;
    uint64_t least[TPK_MAX_FEATURES];
    memset(least, 0xff, sizeof least);
    for (size_t point = 0; point < state->count; point++) {
        for (size_t k = 0; k < width; k++) {
            least[k] =
                features[point * width + k] < least[k] ? features[point * width + k] : least[k];
        }
    }
    for (size_t point = 0; point < state->count; point++) {
        for (size_t k = 0; k < width; k++) {
            state->points[point * width + k] = (double)(features[point * width + k] - least[k]);
        }
        state->point_totals[point] = total_of(state->points + point * width, width);
        state->distances[point] = INFINITY;
    }
}

static tpk_status run(clustering *state, const tpk_threads_options *options, size_t *cluster_count,
                      tpk_error *error)
{
    TPK_TRY(seed_centres(state, *cluster_count, options, error));
    move_centres(state);
    for (unsigned step = 0; step < MAX_STEPS && state->moved_count > 0; step++) {
        TPK_TRY(tpk_check_cancel(&options->common.hooks, error));
        reassign(state);
        move_centres(state);
    }
    *cluster_count = renumber(state);
    return TPK_OK;
}

tpk_status tpk_cluster_threads(const tpk_vectors *vectors, const tpk_threads_options *options,
                               tpk_thread_row *rows, size_t *cluster_count, tpk_error *error)
{
    clustering state = {.count = vectors->count, .rows = rows};
    uint64_t *features = tpk_vectors_features(vectors, &state.width);
    const size_t most = *cluster_count;
    state.points = calloc((state.count + 2 * most) * (state.width + 2), sizeof *state.points);
    state.sizes = calloc(3 * most, sizeof *state.sizes);
    state.has_moved = calloc(most, sizeof *state.has_moved);
    tpk_status status = TPK_OK;
    if (features == NULL || state.points == NULL || state.sizes == NULL ||
        state.has_moved == NULL) {
        status = tpk_fail_memory(error);
    } else {
        state.centres = state.points + state.count * state.width;
        state.sums = state.centres + most * state.width;
        state.point_totals = state.sums + most * state.width;
        state.distances = state.point_totals + state.count;
        state.centre_totals = state.distances + state.count;
        state.all = state.sizes + most;
        state.moved = state.all + most;
        load_points(&state, features);
        status = run(&state, options, cluster_count, error);
    }
    free(features);
    free(state.points);
    free(state.sizes);
    free(state.has_moved);
    return status;
}
