#include "functional/cache.h"

#include <stdlib.h>

#include "memory/bits.h"

enum { MOST_NEWEST = 1 << 10 };

bool functional_cache_init(struct functional_cache *cache, struct policy_instance *replacement,
                           struct policy_instance *prefetcher, bool finds_optimum)
{
    const struct functional_cache_config *config = &cache->config;
    const uint32_t sets = (uint32_t)(config->size / config->line_bytes / config->ways);
    cache->newest_mask = (sets & (sets - 1)) == 0 ? min64(sets, MOST_NEWEST) - 1 : 0;
    cache->newest = calloc(cache->newest_mask + 1, sizeof *cache->newest);
    if (cache->newest == NULL || !cache_tags_init(&cache->tags, sets, config->ways) ||
        (finds_optimum && !optimum_init(&cache->optimum, sets, config->ways))) {
        return false;
    }
    cache_tags_attach(&cache->tags, replacement);
    cache_prefetcher_attach(&cache->prefetcher, prefetcher);
    if (cache->prefetcher.policy != NULL) {
        policy_set_geometry(prefetcher, sets, config->ways);
    }
    cache->line_bits = first_of(config->line_bytes);
    cache->newest_bits = cache->line_bits + (cache->line_bits == 0);
    cache->is_plain = cache->tags.policy == NULL && cache->prefetcher.policy == NULL &&
                      !finds_optimum && config->write_policy == FUNCTIONAL_WRITE_BACK;
    cache->is_plain =
        cache->is_plain && cache->line_bits > 0 && !cache->origin->run->wants_accesses;
    return true;
}

void functional_cache_free(struct functional_cache *cache)
{
    free(cache->newest);
    cache_tags_free(&cache->tags);
    optimum_free(&cache->optimum);
}

void functional_settle(struct functional_cache *cache)
{
    cache->counters.prefetches_issued = cache->prefetcher.issued;
    cache->counters.prefetches_useful = cache->prefetcher.useful;
    cache->counters.prefetches_unused = cache->tags.unused_prefetches;
}

void functional_reset(struct functional_cache *cache)
{
    cache->counters = (struct functional_counters){0};
    cache->prefetcher.issued = cache->prefetcher.useful = cache->tags.unused_prefetches = 0;
}

static bool is_demand(struct functional_request request)
{
    return request.type != TPK_REQUEST_PREFETCH && request.type != TPK_REQUEST_WRITEBACK;
}

TPK_INLINE uint32_t set_of(const struct functional_cache *cache, uint64_t tag)
{
    const uint32_t sets = cache->tags.set_count;
    return (uint32_t)(TPK_LIKELY((sets & (sets - 1)) == 0) ? tag & (sets - 1) : tag % sets);
}

TPK_INLINE tpk_cache_request for_policy(const struct functional_cache *cache,
                                        struct functional_request request, uint32_t set)
{
    const struct functional_origin *origin = cache->origin;
    return (tpk_cache_request){
        request.address, origin->pc, origin->step, origin->core, request.type, set, 0};
}

static void log_request(const struct functional_cache *cache, struct functional_request request,
                        const char *outcome)
{
    static const enum sim_cause causes[FUNCTIONAL_TYPES] = {
        [TPK_REQUEST_LOAD] = SIM_CAUSE_DEMAND,
        [TPK_REQUEST_STORE] = SIM_CAUSE_DEMAND,
        [TPK_REQUEST_FETCH] = SIM_CAUSE_FETCH,
        [TPK_REQUEST_PREFETCH] = SIM_CAUSE_PREFETCH,
        [TPK_REQUEST_WRITEBACK] = SIM_CAUSE_WRITEBACK};
    const struct functional_origin *origin = cache->origin;
    if (origin->run->wants_accesses && !origin->is_warming) {
        sim_log_access(origin->run, &(struct sim_access){.cycle = origin->step,
                                                         .tick = origin->tick,
                                                         .pc = origin->pc,
                                                         .address = request.address,
                                                         .size = request.size,
                                                         .cause = causes[request.type],
                                                         .level = cache->level,
                                                         .unit = cache->unit,
                                                         .sm = origin->core,
                                                         .warp = SIM_NO_WARP,
                                                         .write = request.writes,
                                                         .outcome = outcome});
    }
}

static void send_below(struct functional_cache *cache, struct functional_request request)
{
    cache->counters.bytes_read += request.reads ? request.size : 0;
    cache->counters.bytes_written += request.writes ? request.size : 0;
    functional_look_up(cache->below, request);
}

/* Brings the request's line in, if `may_stay` and the policy agree. Returns its index, or 0. */
static uint32_t miss(struct functional_cache *cache, struct functional_request request,
                     bool may_stay)
{
    const uint32_t line_bytes = cache->config.line_bytes;
    const uint64_t tag = request.address >> cache->line_bits;
    const tpk_cache_request shown = for_policy(cache, request, set_of(cache, tag));
    const uint32_t victim = may_stay ? cache_tags_choose(&cache->tags, false, shown) : CACHE_BYPASS;
    if (request.reads || (victim != CACHE_BYPASS && request.size < line_bytes)) {
        /* The rest of a longer line, under a write-back, is nobody's demand. */
        const uint8_t type =
            request.type == TPK_REQUEST_WRITEBACK ? TPK_REQUEST_PREFETCH : request.type;
        send_below(cache, (struct functional_request){tag << cache->line_bits, line_bytes, type,
                                                      .reads = true});
    }
    if (victim == CACHE_BYPASS) {
        cache->counters.bypasses += may_stay;
        return 0;
    }
    if (victim != CACHE_VACANT && cache->tags.lines[victim].dirty) {
        cache->counters.writebacks++;
        send_below(cache,
                   (struct functional_request){cache->tags.lines[victim].tag << cache->line_bits,
                                               line_bytes, TPK_REQUEST_WRITEBACK, .writes = true});
    }
    return cache_tags_fill(&cache->tags, victim, tag, shown);
}

static void prefetch(struct functional_cache *cache, struct functional_request demand,
                     uint32_t index, bool is_miss)
{
    struct cache_prefetcher *prefetcher = &cache->prefetcher;
    tpk_cache_request shown = for_policy(cache, demand, 0);
    uint64_t addresses[TPK_MAX_PREFETCHES];
    const size_t count =
        cache_prefetcher_access(prefetcher, &cache->tags.lines[index], is_miss, &shown, addresses);
    if (is_miss && index != 0) {
        cache_prefetcher_fill(prefetcher, &shown);
    }
    for (size_t at = 0; at < count; at++) {
        const struct functional_request request = {addresses[at], 1, TPK_REQUEST_PREFETCH,
                                                   .reads = true};
        if (cache_tags_find(&cache->tags, request.address >> cache->line_bits) == 0 &&
            (index = miss(cache, request, true)) != 0) {
            cache_prefetcher_issue(prefetcher, &cache->tags, index);
            shown = for_policy(cache, request, 0);
            cache_prefetcher_fill(prefetcher, &shown);
        }
    }
}

/* Shows a lookup to all that only watch. */
static void observe(struct functional_cache *cache, struct functional_request request, bool is_miss)
{
    const uint64_t tag = request.address >> cache->line_bits;
    log_request(cache, request, is_miss ? "miss" : "hit");
    if (cache->optimum.sets != NULL) {
        optimum_use(&cache->optimum, set_of(cache, tag), tag,
                    is_demand(request) ? cache->counters.optimal_misses : NULL);
    }
}

/* The request lies within one line. Returns whether it missed. */
TPK_INLINE bool look_up_line(struct functional_cache *cache, struct functional_request request)
{
    const uint64_t tag = request.address >> cache->line_bits;
    uint32_t index = cache_tags_find(&cache->tags, tag);
    const bool is_miss = index == 0;
    cache->counters.accesses[request.type]++;
    if (TPK_UNLIKELY(!cache->is_plain)) {
        observe(cache, request, is_miss);
    }
    if (is_miss) {
        cache->counters.misses[request.type]++;
        index = miss(cache, request, request.reads || cache->config.write_allocate);
    } else {
        cache_tags_hit(&cache->tags, index, for_policy(cache, request, 0));
    }
    if (TPK_LIKELY(index != 0 && cache->config.write_policy == FUNCTIONAL_WRITE_BACK)) {
        cache->tags.lines[index].dirty |= request.writes;
    } else if (request.writes) {
        const uint8_t type = request.reads ? TPK_REQUEST_STORE : request.type;
        send_below(cache, (struct functional_request){request.address, request.size, type,
                                                      .writes = true});
    }
    if (TPK_LIKELY(cache->is_plain)) {
        cache->newest[tag & cache->newest_mask] = (struct functional_newest){
            {index != 0 ? tag + 1 : 0, cache->tags.lines[index].dirty ? tag + 1 : 0}};
    } else if (cache->prefetcher.policy != NULL && is_demand(request)) {
        prefetch(cache, request, index, is_miss);
    } else if (request.type == TPK_REQUEST_PREFETCH && cache->tags.lines[index].prefetched) {
        cache->tags.lines[index].prefetched = false;
        cache->prefetcher.useful++;
    }
    return is_miss;
}

static void reach_memory(struct functional_cache *memory, struct functional_request request)
{
    memory->counters.accesses[request.writes ? TPK_REQUEST_STORE : TPK_REQUEST_LOAD]++;
    *(request.writes ? &memory->counters.bytes_written : &memory->counters.bytes_read) +=
        request.size;
    log_request(memory, request, "served");
}

void functional_look_up(struct functional_cache *cache, struct functional_request request)
{
    if (cache->below == NULL) {
        reach_memory(cache, request);
        return;
    }
    const uint32_t line_bytes = cache->config.line_bytes;
    uint64_t lines = 0;
    uint64_t misses = 0;
    for (uint32_t left = request.size; left > 0; left -= request.size) {
        request.size = (uint32_t)min64(left, line_bytes - (request.address & (line_bytes - 1)));
        misses += look_up_line(cache, request);
        request.address += request.size;
        lines++;
    }
    if (is_demand(request)) {
        cache->counters.extra_accesses += lines - 1;
        cache->counters.extra_misses += misses - (misses > 0);
        cache->origin->counted->accesses[cache->level]++;
        cache->origin->counted->misses[cache->level] += misses > 0;
    }
}
