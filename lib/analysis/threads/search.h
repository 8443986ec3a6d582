/* Exact nearest threads, under either metric. */
#ifndef TPK_ANALYSIS_THREADS_SEARCH_H
#define TPK_ANALYSIS_THREADS_SEARCH_H

#include "analysis/threads/vectors.h"

static inline tpk_wide tpk_wide_of(tpk_sum sum)
{
    return (tpk_wide){(uint64_t)sum, (uint64_t)(sum >> 64)};
}

static inline tpk_sum tpk_sum_of(tpk_wide wide)
{
    return (tpk_sum)wide.high << 64 | wide.low;
}

/* The best candidates so far, by distance and then by index. */
typedef struct tpk_nearest {
    tpk_neighbour *items;
    size_t count, capacity;
    tpk_sum worst; /* with the next: what a candidate must beat */
    size_t worst_thread;
} tpk_nearest;

/* `capacity` is not 0. */
static inline tpk_nearest tpk_nearest_start(tpk_neighbour *items, size_t capacity)
{
    return (tpk_nearest){.items = items, .capacity = capacity, .worst = ~(tpk_sum)0};
}

static inline bool tpk_nearest_admits(const tpk_nearest *nearest, tpk_sum distance, size_t thread)
{
    return distance < nearest->worst ||
           (distance == nearest->worst && thread < nearest->worst_thread);
}

/* Of a candidate that is admitted. */
void tpk_nearest_insert(tpk_nearest *nearest, tpk_sum distance, size_t thread);

/* An index's state starts with this. */
typedef struct tpk_search {
    const struct tpk_search_calls *calls;
    const tpk_vectors *vectors; /* between which its distances hold */
    const uint32_t *order;      /* all threads, in an order that is quick to ask about */
    bool *removed;
} tpk_search;

typedef struct tpk_search_calls {
    /* Fills each thread's `nearest` with other threads that are not removed. Calls with different
     * workers may run at the same time. */
    void (*find)(const tpk_search *search, const uint32_t *threads, size_t count, unsigned worker,
                 tpk_nearest *nearest);
    void (*remove)(tpk_search *search, uint32_t thread);
    void (*free)(tpk_search *search);
} tpk_search_calls;

/* By the sum of differences. `vectors` must outlive it. Both need a thread or more, and give NULL
 * if out of memory. */
tpk_search *tpk_tree_search(const tpk_vectors *vectors, unsigned workers);

/* By the lines that two threads do not share. */
tpk_search *tpk_overlap_search(const tpk_thread_table *table, unsigned line_shift,
                               unsigned workers);

/* Stores `each` neighbours for every thread. */
TPK_MUST_USE tpk_status tpk_search_all(const tpk_search *search,
                                       const tpk_analysis_options *options,
                                       tpk_neighbour *neighbours, size_t each, tpk_error *error);

#endif
