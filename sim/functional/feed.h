/* One trace, as the accesses of a batch of records at a time. */
#ifndef SIM_FUNCTIONAL_FEED_H
#define SIM_FUNCTIONAL_FEED_H

#include <tracepack/accesses.h>

#include "sim.h"

/* Where a trace has no time, an instruction or else a record takes this many picoseconds. */
enum { FUNCTIONAL_CYCLE = 1000 };

struct functional_feed {
    struct sim_run *run;
    tpk_reader *reader;
    tpk_access_lister *lister;
    tpk_record records;
    const tpk_memory_access *next, *end;
    const tpk_kernel *kernel; /* the latest; or NULL */
    size_t played, count;     /* records of the batch */
    uint64_t progress;        /* instructions played, or records in a trace without them */
    uint64_t tick;            /* of the next access, if the trace has time */
    double tick_length;       /* in picoseconds; 0 if it has none */
    uint64_t address_offset;  /* keeps separate programs apart in a shared cache */
    bool is_at_kernel;        /* the batch is `kernel` */
    bool is_unlisted;         /* its events are played as they are, and `next` is not used */
    bool has_instructions;
    bool has_ended;
};

/* Whether a trace says which thread made each access. NULL stands for a GPU trace. */
bool functional_has_threads(const tpk_stream *stream);

/* In picoseconds. Without time in the trace, that of the next record to be played. */
static inline uint64_t functional_feed_time(const struct functional_feed *feed,
                                            const tpk_memory_access *access)
{
    if (feed->tick_length == 0 || !(access->flags & TPK_MEMORY_HAS_TIME)) {
        return feed->progress * FUNCTIONAL_CYCLE;
    }
    const long double time = (long double)access->time * feed->tick_length;
    return time < (long double)UINT64_MAX ? (uint64_t)time : UINT64_MAX;
}

/* Close it even after a failure. */
tpk_status functional_feed_open(struct functional_feed *feed, struct sim_run *run, size_t core,
                                tpk_error *error);
void functional_feed_close(struct functional_feed *feed);

/* Takes the next batch, or sets `has_ended`. Blocks, warps and the like give an empty batch. */
tpk_status functional_feed_refill(struct functional_feed *feed, tpk_error *error);

/* How many instructions the next `count` records stand for. */
uint64_t functional_feed_instructions(const struct functional_feed *feed, size_t count);

/* The feed that is furthest behind: in time if all have times, else in progress. NULL at the end.
 */
struct functional_feed *functional_feed_next(struct functional_feed *feeds, size_t count);

#endif
