/* k-means over the threads' features. Sums keep one order on every processor, so a seed gives the
 * same clusters everywhere.
 *
 * The difference of two rows' totals bounds their distance, so points and centres are kept in the
 * order of their totals, and each looks only at a window of the others. */
#include "analysis/threads/regroup.h"
#include "util/array.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/hash.h"
#include <math.h>
#include <stdlib.h>

enum { MAX_STEPS = 50, BAND_SIZE = 128 };

/* Sums up the distances of BAND_SIZE neighbouring points, so that seeding can skip them all. */
typedef struct band {
    double sum, greatest;
} band;

typedef struct clustering {
    size_t count, width, centre_count;
    double *points, *centres, *sums; /* rows of `width`; `sums` is for the next centres */
    double *point_totals, *centre_totals;
    double *distances;             /* squared, from each point to its centre */
    uint32_t *threads, *clusters;  /* of each point */
    uint32_t *sizes, *all, *moved; /* the last two list centres */
    size_t moved_count;
    bool *has_moved;
    band *bands;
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

TPK_INLINE bool is_too_far(const clustering *state, double totals_apart, double distance)
{
    return totals_apart * totals_apart >= distance * (double)state->width;
}

/* Moves the point to the centre if that is nearer than its own. False if the totals rule it out. */
TPK_INLINE bool try_centre(clustering *state, size_t point, uint32_t centre)
{
    const size_t width = state->width;
    if (is_too_far(state, state->point_totals[point] - state->centre_totals[centre],
                   state->distances[point])) {
        return false;
    }
    const double distance =
        squared_distance(state->points + point * width, state->centres + centre * width, width);
    if (distance < state->distances[point]) {
        state->distances[point] = distance;
        state->clusters[point] = centre;
    }
    return true;
}

/* Returns the sum of the squared distances afterwards. */
TPK_CLONED static double add_centre(clustering *state, size_t point)
{
    const uint32_t centre = (uint32_t)state->centre_count++;
    const double total = state->centre_totals[centre] = state->point_totals[point];
    memcpy(state->centres + centre * state->width, state->points + point * state->width,
           state->width * sizeof(double));
    state->all[centre] = centre;
    double sum = 0;
    for (size_t first = 0; first < state->count; first += BAND_SIZE) {
        band *part = &state->bands[first / BAND_SIZE];
        const size_t end = first + BAND_SIZE < state->count ? first + BAND_SIZE : state->count;
        const size_t nearest = point < first ? first : point < end ? point : end - 1;
        if (centre == 0 ||
            !is_too_far(state, state->point_totals[nearest] - total, part->greatest)) {
            band fresh = {0};
            for (size_t i = first; i < end; i++) {
                try_centre(state, i, centre);
                fresh.sum += state->distances[i];
                fresh.greatest =
                    state->distances[i] > fresh.greatest ? state->distances[i] : fresh.greatest;
            }
            *part = fresh;
        }
        sum += part->sum;
    }
    return sum;
}

/* The point at which the running sum of distances passes `target`. */
static size_t point_at(const clustering *state, double target)
{
    size_t point = 0;
    for (const band *part = state->bands; part->sum <= target && point + BAND_SIZE < state->count;
         part++, point += BAND_SIZE) {
        target -= part->sum;
    }
    for (; state->distances[point] <= target && point + 1 < state->count; point++) {
        target -= state->distances[point];
    }
    return point;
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
        sum = add_centre(state, point_at(state, draw(options->seed, state->centre_count) * sum));
    }
    return TPK_OK;
}

static int compare_totals(const void *left_item, const void *right_item, void *context)
{
    const double *totals = context;
    const uint32_t left = *(const uint32_t *)left_item;
    const uint32_t right = *(const uint32_t *)right_item;
    if (totals[left] != totals[right]) {
        return totals[left] < totals[right] ? -1 : 1;
    }
    return TPK_COMPARE(left, right);
}

static void move_centres(clustering *state)
{
    const size_t width = state->width;
    memset(state->sums, 0, state->centre_count * width * sizeof *state->sums);
    memset(state->sizes, 0, state->centre_count * sizeof *state->sizes);
    for (size_t point = 0; point < state->count; point++) {
        const uint32_t centre = state->clusters[point];
        state->sizes[centre]++;
        for (size_t k = 0; k < width; k++) {
            state->sums[centre * width + k] += state->points[point * width + k];
        }
    }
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
    }
    qsort_r(state->all, state->centre_count, sizeof *state->all, compare_totals,
            state->centre_totals);
    state->moved_count = 0;
    for (size_t i = 0; i < state->centre_count; i++) {
        state->moved[state->moved_count] = state->all[i];
        state->moved_count += state->has_moved[state->all[i]];
    }
}

/* Tries the listed centres outward from the point's total. *above is the first that is not below
 * it, and carries over from one point to the next. */
TPK_INLINE void try_centres(clustering *state, size_t point, const uint32_t *centres, size_t count,
                            size_t *above)
{
    while (*above < count && state->centre_totals[centres[*above]] < state->point_totals[point]) {
        ++*above;
    }
    for (size_t i = *above; i < count && try_centre(state, point, centres[i]);) {
        i++;
    }
    for (size_t i = *above; i > 0 && try_centre(state, point, centres[i - 1]);) {
        i--;
    }
}

/* A point whose centre came no farther need only look at the centres that moved. */
TPK_CLONED static void reassign(clustering *state)
{
    size_t above_in_all = 0;
    size_t above_in_moved = 0;
    for (size_t point = 0; point < state->count; point++) {
        const uint32_t own = state->clusters[point];
        const double before = state->distances[point];
        if (state->has_moved[own]) {
            state->distances[point] =
                squared_distance(state->points + point * state->width,
                                 state->centres + own * state->width, state->width);
        }
        if (state->distances[point] > before) {
            try_centres(state, point, state->all, state->centre_count, &above_in_all);
        } else {
            try_centres(state, point, state->moved, state->moved_count, &above_in_moved);
        }
    }
}

/* Returns the number of clusters that are not empty. */
static size_t renumber(clustering *state, tpk_thread_row *rows)
{
    uint32_t *number_of = state->moved;
    uint32_t count = 0;
    for (size_t i = 0; i < state->centre_count; i++) {
        number_of[state->all[i]] = count;
        count += state->sizes[state->all[i]] > 0;
    }
    for (size_t point = 0; point < state->count; point++) {
        rows[state->threads[point]].cluster = number_of[state->clusters[point]];
    }
    return count;
}

/* Features count from the least of each, which leaves a double its full precision for the rest. */
static void load_point(double *row, const uint64_t *features, const uint64_t *least, size_t width)
{
    for (size_t k = 0; k < width; k++) {
        row[k] = (double)(features[k] - least[k]);
    }
}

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
    double *total_of_thread = state->distances;
    for (uint32_t thread = 0; thread < state->count; thread++) {
        load_point(state->points, features + thread * width, least, width);
        total_of_thread[thread] = total_of(state->points, width);
        state->threads[thread] = thread;
    }
    qsort_r(state->threads, state->count, sizeof *state->threads, compare_totals, total_of_thread);
    for (size_t point = 0; point < state->count; point++) {
        double *row = state->points + point * width;
        load_point(row, features + state->threads[point] * width, least, width);
        state->point_totals[point] = total_of(row, width);
        state->distances[point] = INFINITY;
    }
}

static tpk_status run(clustering *state, const tpk_threads_options *options, size_t wanted,
                      tpk_error *error)
{
    TPK_TRY(seed_centres(state, wanted, options, error));
    move_centres(state);
    for (unsigned step = 0; step < MAX_STEPS && state->moved_count > 0; step++) {
        TPK_TRY(tpk_check_cancel(&options->common.hooks, error));
        reassign(state);
        move_centres(state);
    }
    return TPK_OK;
}

tpk_status tpk_cluster_threads(const tpk_vectors *vectors, const tpk_threads_options *options,
                               tpk_thread_row *rows, size_t *cluster_count, tpk_error *error)
{
    clustering state = {.count = vectors->count};
    uint64_t *features = tpk_vectors_features(vectors, &state.width);
    const size_t most = *cluster_count;
    state.points = calloc((state.count + 2 * most) * (state.width + 2), sizeof *state.points);
    state.sizes = calloc(3 * most + 2 * state.count, sizeof *state.sizes);
    state.has_moved = calloc(most, sizeof *state.has_moved);
    state.bands = calloc(state.count / BAND_SIZE + 1, sizeof *state.bands);
    tpk_status status = TPK_OK;
    if (features == NULL || state.points == NULL || state.sizes == NULL ||
        state.has_moved == NULL || state.bands == NULL) {
        status = tpk_fail_memory(error);
    } else {
        state.centres = state.points + state.count * state.width;
        state.sums = state.centres + most * state.width;
        state.point_totals = state.sums + most * state.width;
        state.distances = state.point_totals + state.count;
        state.centre_totals = state.distances + state.count;
        state.all = state.sizes + most;
        state.moved = state.all + most;
        state.threads = state.moved + most;
        state.clusters = state.threads + state.count;
        load_points(&state, features);
        status = run(&state, options, most, error);
        *cluster_count = renumber(&state, rows);
    }
    free(features);
    free(state.points);
    free(state.sizes);
    free(state.has_moved);
    free(state.bands);
    return status;
}
