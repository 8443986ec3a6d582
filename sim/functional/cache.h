/* A cache without timing: a request is done, at every level that it reaches, before the next. */
#ifndef SIM_FUNCTIONAL_CACHE_H
#define SIM_FUNCTIONAL_CACHE_H

#include "functional/optimum.h"
#include "memory/pcs.h"
#include "memory/prefetcher.h"
#include "sim.h"

enum { FUNCTIONAL_TYPES = TPK_REQUEST_WRITEBACK + 1 };

enum functional_write_policy { FUNCTIONAL_WRITE_BACK, FUNCTIONAL_WRITE_THROUGH };

struct functional_cache_config {
    uint64_t size; /* 0 leaves the cache out */
    uint32_t ways;
    uint32_t line_bytes;
    const char *replacement, *prefetcher;
    enum functional_write_policy write_policy;
    bool write_allocate;
};

/* Nothing but counters, so that they can be summed as an array. */
struct functional_counters {
    uint64_t accesses[FUNCTIONAL_TYPES], misses[FUNCTIONAL_TYPES];
    uint64_t extra_accesses, extra_misses; /* past the first, of demands that span lines */
    uint64_t writebacks, bypasses;
    uint64_t bytes_read, bytes_written;                               /* at the next level */
    uint64_t prefetches_issued, prefetches_useful, prefetches_unused; /* see functional_settle() */
    uint64_t optimal_misses[OPTIMUM_RULES];
};

/* What all the requests that stem from one access of the trace have in common. */
struct functional_origin {
    struct sim_run *run;
    uint64_t pc, step, tick;
    struct pc_counts *counted; /* takes the counts of the access */
    uint32_t core;
    bool is_warming; /* so nothing is logged */
};

struct functional_request {
    uint64_t address;
    uint32_t size;
    uint8_t type;       /* a tpk_request_type; a line fetched for a store keeps that type */
    bool reads, writes; /* an atomic or a modify does both */
};

/* The line that a set was last asked for, as 1 + its tag; or 0. A hit on it changes nothing, but
 * for a write to a clean line. So it is given for writing only once it is dirty. */
struct functional_newest {
    uint64_t for_writing[2];
};

struct functional_cache {
    struct functional_newest *newest; /* all 0 unless the cache is plain */
    uint64_t newest_mask;             /* 0 if one entry serves all sets */
    uint32_t newest_bits;             /* as `line_bits`, but never 0, so that 1 + a tag is not */
    uint32_t line_bits;
    bool is_plain; /* no policy, prefetcher, optimum or log needs to see a hit */
    struct functional_counters counters;
    struct cache_tags tags;
    struct cache_prefetcher prefetcher;
    struct optimum optimum;
    struct functional_cache_config config;
    struct functional_origin *origin;
    struct functional_cache *below; /* NULL for the memory, which has no tags */
    enum sim_level level;
    uint32_t unit;
};

/* Call this with `config`, `origin`, `below`, `level` and `unit` set. False if memory runs out. */
bool functional_cache_init(struct functional_cache *cache, struct policy_instance *replacement,
                           struct policy_instance *prefetcher, bool finds_optimum);

/* A zeroed cache is allowed. */
void functional_cache_free(struct functional_cache *cache);

void functional_look_up(struct functional_cache *cache, struct functional_request request);

/* Most accesses are to the newest lines of their sets. Counts such a one, or returns false. */
TPK_INLINE bool functional_repeat(struct functional_cache *cache, struct functional_request request)
{
    const uint64_t first = request.address >> cache->newest_bits;
    const uint64_t last = (request.address + request.size - 1) >> cache->newest_bits;
    if (TPK_UNLIKELY(cache->newest[first & cache->newest_mask].for_writing[request.writes] !=
                     first + 1)) {
        return false;
    }
    if (TPK_UNLIKELY(last != first)) {
        if (cache->newest[(first + 1) & cache->newest_mask].for_writing[request.writes] !=
                last + 1 ||
            last != first + 1) {
            return false;
        }
        cache->counters.accesses[request.type]++;
        cache->counters.extra_accesses +=
            request.type != TPK_REQUEST_PREFETCH && request.type != TPK_REQUEST_WRITEBACK;
    }
    cache->counters.accesses[request.type]++;
    return true;
}

/* Brings `counters` up to date, or sets them to zero. */
void functional_settle(struct functional_cache *cache);
void functional_reset(struct functional_cache *cache);

#endif
