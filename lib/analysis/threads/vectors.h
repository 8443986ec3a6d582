/* Each thread as a sparse vector of lines, and the distance between two. */
#ifndef TPK_ANALYSIS_THREADS_VECTORS_H
#define TPK_ANALYSIS_THREADS_VECTORS_H

#include "threads/table.h"
#include <tracepack/analysis.h>

__extension__ typedef unsigned __int128 tpk_sum;

enum { TPK_FEATURE_GROUP = 8, TPK_MAX_FEATURES = 256 };

/* A matrix by rows. All that is not stored is 0. Zeroed, it may be freed. */
typedef struct tpk_vectors {
    size_t count, column_count;
    size_t *starts;    /* count + 1 of them */
    uint32_t *columns; /* ascending in each row; NULL if they are 0, 1, 2 ... */
    uint64_t *values;  /* NULL if they are all 1 */
    tpk_sum *totals;   /* of each row; NULL without values */
} tpk_vectors;

/* These return false if out of memory; the result must be freed either way. */
TPK_MUST_USE bool tpk_vectors_align(tpk_vectors *vectors, const tpk_thread_table *table,
                                    unsigned line_shift, tpk_alignment alignment);
/* `matrix` has columns, in any order. The result has no totals. */
TPK_MUST_USE bool tpk_vectors_transpose(tpk_vectors *result, const tpk_vectors *matrix);
/* With room for the starts and columns of `size` entries, and for their values if asked. */
TPK_MUST_USE bool tpk_vectors_allocate(tpk_vectors *vectors, size_t count, size_t size,
                                       bool with_values);

static inline size_t tpk_vector_size(const tpk_vectors *vectors, size_t row)
{
    return vectors->starts[row + 1] - vectors->starts[row];
}

/* The sum of absolute differences. */
tpk_sum tpk_vectors_distance(const tpk_vectors *vectors, size_t left, size_t right);

/* Dense rows of *width values, a multiple of TPK_FEATURE_GROUP, for the caller to free; or NULL.
 * Columns past the width wrap round and add up, so no distance grows and memory stays linear. */
uint64_t *tpk_vectors_features(const tpk_vectors *vectors, size_t *width);

void tpk_vectors_free(tpk_vectors *vectors);

#endif
