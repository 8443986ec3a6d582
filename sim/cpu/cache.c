/* The requests that a cache takes from above. */
#include "cpu/cache_internal.h"

void cpu_cache_block(struct cpu_cache *cache, enum cpu_block_cause cause)
{
    if (cache->blocked == 0) {
        cache->counters.blocked_causes[cause]++;
        cache->blocked_since = cpu_clock_cycle(&cache->clock, cache->engine->now);
        if (cpu_is_scheduled(&cache->retry_event)) {
            cpu_cancel(cache->engine, &cache->retry_event);
        }
    }
    cache->blocked |= 1U << cause;
}

void cpu_cache_unblock(struct cpu_cache *cache, enum cpu_block_cause cause)
{
    if (cache->blocked == 1U << cause) {
        cache->counters.blocked_cycles[cause] +=
            cpu_clock_cycle(&cache->clock, cache->engine->now) - cache->blocked_since;
        if (cache->owes_retry) {
            cpu_schedule(cache->engine, &cache->retry_event, cache->engine->now + 1);
        }
    }
    cache->blocked &= ~(1U << cause);
}

static void call_for_retry(void *owner)
{
    struct cpu_cache *cache = owner;
    cache->owes_retry = false;
    cpu_call(&cache->above.peer->retry);
}

TPK_INLINE void log_access(const struct cpu_cache *cache, const struct cpu_packet *request,
                           const char *outcome)
{
    if (TPK_UNLIKELY(cache->engine->is_watched)) {
        cpu_watch_lookup(cache->engine, cache->level, cache->part->unit, request, outcome);
    }
}

/* What a request found. */
struct lookup {
    struct cache_line *line; /* or NULL */
    uint64_t cycles;
    bool is_done;
};

TPK_INLINE uint64_t tag_cycles(const struct cpu_cache *cache, const struct cpu_packet *request)
{
    const uint64_t delay = request->header_delay;
    return (delay != 0 ? cpu_clock_cycle(&cache->clock, delay) : 0) + cache->config.tag_latency;
}

TPK_INLINE uint64_t read_cycles(const struct cpu_cache *cache, const struct cpu_packet *request,
                                const struct cache_line *line, uint64_t for_tags)
{
    const uint64_t cycles = for_tags + cache->data_cycles;
    const uint64_t arrival = cache->engine->now + request->header_delay;
    if (TPK_LIKELY(cpu_line_ready_at(line) <= arrival)) {
        return cycles;
    }
    /* gem5 adds the whole wait for a line that is being filled, if it outlasts the access. */
    const uint64_t wait = cpu_clock_cycle(&cache->clock, cpu_line_ready_at(line) - arrival);
    return cycles + (wait > cycles ? wait : 0);
}

/* Returns false if it must go on down. */
__attribute__((noinline)) static bool
take_eviction(struct cpu_cache *cache, struct cpu_packet *request, struct cache_line **line)
{
    struct cpu_packet *own = cpu_cache_find_eviction(cache, request->address);
    if (own != NULL && cpu_is_clean_eviction(request)) {
        own->flags &= (uint16_t)~CPU_STILL_CACHED;
        return true;
    }
    if (own != NULL) {
        cpu_cache_cancel_write(cache, own);
    }
    if (request->command == CPU_CLEAN_EVICT) {
        return *line != NULL;
    }
    if (request->command == CPU_WRITEBACK_CLEAN && cpu_cache_find_mshr(cache, request->address)) {
        return true;
    }
    if (*line == NULL) {
        if ((*line = cpu_cache_allocate(cache, request)) == NULL) {
            cpu_cache_count(cache, request, CPU_MISSES, 1);
            log_access(cache, request, "miss");
            return false;
        }
        (*line)->valid |= CPU_LINE_READABLE;
    }
    (*line)->dirty |= request->command == CPU_WRITEBACK_DIRTY;
    (*line)->valid |= cpu_has(request, CPU_HAS_SHARERS) ? 0 : CPU_LINE_WRITABLE;
    cpu_line_set_ready_at(
        *line, cpu_cache_after(cache, cache->config.data_latency) + request->header_delay +
                   max64(cache->config.tag_latency * cache->clock.period, request->payload_delay));
    /* It brings its own data, so gem5 counts a hit either way. */
    cpu_cache_count(cache, request, CPU_HITS, 1);
    log_access(cache, request, "hit");
    return true;
}

TPK_INLINE struct lookup look_up(struct cpu_cache *cache, struct cpu_packet *request)
{
    const uint32_t index = cache_tags_find(&cache->tags, request->address >> cache->line_bits);
    struct lookup found = {index != 0 ? &cache->tags.lines[index] : NULL,
                           tag_cycles(cache, request), false};
    if (TPK_UNLIKELY(cpu_has(request, CPU_UNCACHEABLE))) {
        if (found.line != NULL) {
            cpu_cache_evict(cache, found.line, request->pc);
        }
        return (struct lookup){NULL, cache->config.tag_latency, false};
    }
    cache->counters.lookups++;
    if (index != 0) {
        cache->counters.matches++;
        cache_tags_hit(&cache->tags, index,
                       TPK_UNLIKELY(cache->tags.policy != NULL) ? cpu_cache_describe(cache, request)
                                                                : (tpk_cache_request){0});
    }
    if (cpu_does(request, CPU_EVICTS)) {
        struct cache_line *line = found.line;
        found.is_done = take_eviction(cache, request, &line);
        found.line = line;
        return found;
    }
    found.is_done = cpu_line_is(
        found.line, cpu_does(request, CPU_NEEDS_WRITABLE) ? CPU_LINE_WRITABLE : CPU_LINE_READABLE);
    cpu_cache_count(cache, request, found.is_done ? CPU_HITS : CPU_MISSES, 1);
    if (index != 0 && (cpu_does(request, CPU_READS) || !found.is_done)) {
        found.cycles = read_cycles(cache, request, found.line, found.cycles);
    }
    if (found.is_done) {
        log_access(cache, request, "hit");
        found.line->dirty |= cpu_does(request, CPU_WRITES);
        if (cpu_does(request, CPU_FROM_CACHE)) {
            cpu_cache_apply(cache, request, found.line, NULL);
            cpu_cache_keep_exclusive(cache, found.line, request->traits);
        }
    } else if (index == 0 && request->command == CPU_STORE_CONDITIONAL) {
        /* Its reservation has gone with the line, so it fails at once. */
        log_access(cache, request, "miss");
        found.is_done = true;
    }
    return found;
}

static void pass_uncacheable(struct cpu_cache *cache, struct cpu_packet *request, uint64_t send_at)
{
    cpu_cache_count(cache, request, CPU_MSHR_UNCACHEABLE, 1);
    log_access(cache, request, "bypass");
    if (cpu_does(request, CPU_WRITES)) {
        cpu_cache_buffer_write(cache, request, send_at);
    } else {
        cpu_cache_open_mshr(cache, request, send_at);
        cpu_cache_plan_send(cache, send_at);
    }
}

/* Answers it, and gives a copy to fetch its line with. */
static struct cpu_packet *answer_software_prefetch(struct cpu_cache *cache,
                                                   struct cpu_packet *request, uint64_t tick)
{
    struct cpu_packet *copy = cpu_copy_packet(cache->engine, request);
    copy->pc = 0;
    cpu_respond(&cache->responses, request, tick);
    return copy;
}

static void miss(struct cpu_cache *cache, struct cpu_packet *request, struct lookup found,
                 struct cpu_mshr *mshr, uint64_t send_at)
{
    if (cpu_does(request, CPU_EVICTS)) {
        if (mshr != NULL && request->command == CPU_CLEAN_EVICT) {
            cpu_drop_packet(cache->engine, request);
        } else {
            cpu_cache_count(cache, request, CPU_MSHR_MISSES, 1);
            cpu_cache_buffer_write(cache, request, send_at);
        }
        return;
    }
    log_access(cache, request, mshr != NULL ? "pending_hit" : "miss");
    if (cpu_does(request, CPU_SOFTWARE_PREFETCH)) {
        request = answer_software_prefetch(cache, request, cpu_cache_after(cache, found.cycles));
        if (mshr != NULL) {
            cpu_drop_packet(cache->engine, request);
            return;
        }
    }
    if (mshr != NULL) {
        cpu_cache_count(cache, request, CPU_MSHR_HITS, 1);
        request->arrived_at = cache->engine->now;
        cpu_mshr_add(mshr, request, send_at, cache->arrivals++);
        if (mshr->target_count >= cache->config.targets_per_mshr) {
            cache->full_mshr = mshr;
            cpu_cache_block(cache, CPU_NO_TARGETS);
        }
        return;
    }
    cpu_cache_count(cache, request, CPU_MSHR_MISSES, 1);
    cache->prefetcher.counters.demand_misses += cpu_does(request, CPU_IS_DEMAND);
    if (found.line != NULL) {
        found.line->valid &= (uint8_t)~CPU_LINE_READABLE;
    }
    cpu_cache_open_mshr(cache, request, send_at);
    cpu_cache_plan_send(cache, send_at);
}

TPK_INLINE void finish_hit(struct cpu_cache *cache, struct cpu_packet *request, struct lookup found)
{
    if (cache->prefetcher.policy != NULL) {
        cpu_prefetcher_observe(cache, request, found.line, false, false);
        if (found.line != NULL) {
            found.line->prefetched = false;
        }
    }
    if (cpu_does(request, CPU_EVICTS) || cpu_has(request, CPU_UNHEEDED)) {
        cpu_drop_packet(cache->engine, request);
    } else {
        cpu_respond(&cache->responses, request, cpu_cache_after(cache, found.cycles));
    }
}

__attribute__((noinline)) static void start_miss(struct cpu_cache *cache,
                                                 struct cpu_packet *request, struct lookup found)
{
    const uint64_t send_at =
        cpu_cache_after(cache, cache->config.tag_latency) + request->header_delay;
    request->header_delay = request->payload_delay = 0;
    if (cpu_has(request, CPU_UNCACHEABLE)) {
        pass_uncacheable(cache, request, send_at);
        return;
    }
    struct cpu_mshr *mshr = cpu_cache_find_mshr(cache, request->address);
    if (cache->prefetcher.policy != NULL) {
        cpu_prefetcher_observe(cache, request, found.line, true,
                               mshr != NULL && mshr->target_count == 1 &&
                                   mshr->targets.first->command == CPU_PREFETCH);
    }
    miss(cache, request, found, mshr, send_at);
}

/* A packet trace may write back a line that this cache does not own. Taken as it is, it would give
 * the line two owners, each of which may wait for the other. So it must get the line as any access
 * does. */
static void claim_for_writeback(const struct cpu_cache *cache, struct cpu_packet *request)
{
    if (request->origin.requestor != CPU_WRITEBACK_REQUESTOR &&
        !cpu_has(request, CPU_UNCACHEABLE) &&
        !cpu_line_is(cpu_cache_find(cache, request->address), CPU_LINE_WRITABLE)) {
        cpu_set_command(request, request->command == CPU_WRITEBACK_DIRTY ? CPU_WRITE : CPU_READ);
        request->flags |= CPU_UNHEEDED;
    }
}

static bool take_request(void *owner, struct cpu_packet *request)
{
    struct cpu_cache *cache = owner;
    if (TPK_UNLIKELY(cpu_has(request, CPU_EXPRESS))) {
        /* A cache above answers it. It goes on only to invalidate other caches' copies. */
        request->header_delay = request->payload_delay = 0;
        return cpu_send(&cache->below, request);
    }
    if (cache->blocked != 0 || cache->owes_retry) {
        cache->owes_retry = true;
        return false;
    }
    if (cache->has_rivals && cpu_does(request, CPU_EVICTS)) {
        claim_for_writeback(cache, request);
    }
    if (request->size == cache->line_bytes && request->command == CPU_WRITE) {
        cpu_set_command(request, CPU_WRITE_LINE);
    }
    const struct lookup found = look_up(cache, request);
    if (cache->eviction != NULL) {
        cpu_cache_send_eviction(cache,
                                cpu_cache_after(cache, found.cycles + cache->config.tag_latency));
    }
    if (found.is_done) {
        finish_hit(cache, request, found);
    } else {
        start_miss(cache, request, found);
    }
    cpu_cache_plan_prefetch(cache);
    return true;
}

static enum sim_level level_of(enum cpu_role role)
{
    if (role == CPU_L1I || role == CPU_L1D) {
        return role == CPU_L1I ? SIM_LEVEL_L1I : SIM_LEVEL_L1;
    }
    return role == CPU_L2 ? SIM_LEVEL_L2 : SIM_LEVEL_L3;
}

static tpk_status start_policies(struct cpu_cache *cache, tpk_error *error)
{
    const uint32_t line_bytes = (uint32_t)cache->line_bytes;
    TPK_TRY(
        policy_group_start(&cache->replacement, &cache->config.replacement, 1, line_bytes, error));
    TPK_TRY(policy_group_start(&cache->prefetch_policy, &cache->config.prefetcher, 1, line_bytes,
                               error));
    cache->replacement.members->self.number = cache->part->unit;
    cache->prefetch_policy.members->self.number = cache->part->unit;
    cache_tags_attach(&cache->tags, cache->replacement.members);
    if (cpu_cache_prefetches(&cache->config)) {
        cache->prefetcher.policy = cache->prefetch_policy.members;
        policy_set_geometry(cache->prefetcher.policy, cache->tags.set_count, cache->tags.ways);
    }
    TPK_TRY(policy_group_check(&cache->replacement, error));
    return policy_group_check(&cache->prefetch_policy, error);
}

tpk_status cpu_cache_init(struct cpu_cache *cache, struct cpu_engine *engine,
                          const struct cpu_part *part, uint64_t line_bytes, uint16_t requestor,
                          tpk_error *error)
{
    const struct cpu_cache_config *config = &part->cache;
    const size_t rows = (size_t)CPU_COMMANDS * CPU_CACHE_COUNTERS;
    *cache = (struct cpu_cache){
        .engine = engine,
        .part = part,
        .config = *config,
        .clock = cpu_clock_of(config->clock),
        .level = level_of(part->role),
        .data_cycles = config->sequential_access
                           ? config->data_latency
                           : max64(config->data_latency, config->tag_latency) - config->tag_latency,
        .line_bytes = line_bytes,
        .line_bits = first_of(line_bytes),
        .prefetcher.requestor = requestor,
        .above = {take_request, cache, .accept_snoop_response = cpu_cache_take_snoop_response},
        .below = {cpu_cache_take_response,
                  cache,
                  {cpu_cache_resend, cache},
                  .snoop = cpu_cache_take_snoop},
        .send_event = cpu_event_of(cpu_cache_send, cache),
        .retry_event = cpu_event_of(call_for_retry, cache),
        .busy_mshrs = cpu_allocate(engine, config->mshrs, sizeof *cache->busy_mshrs),
        .busy_lines = cpu_allocate(engine, config->mshrs, sizeof *cache->busy_lines),
        .free_mshrs = cpu_allocate(engine, config->mshrs, sizeof *cache->free_mshrs),
        .counters.by_command = cpu_allocate(engine, rows * engine->requestors, sizeof(uint64_t)),
        .counters.lines = cpu_allocate(engine, engine->requestors, sizeof(struct cpu_gauge)),
    };
    if (engine->lacks_memory ||
        !cache_tags_init(&cache->tags, (uint32_t)(config->size / line_bytes / config->ways),
                         (uint32_t)config->ways)) {
        return tpk_fail_memory(error);
    }
    for (uint64_t i = 1; i < config->mshrs; i++) {
        cache->free_mshrs[i - 1].next = &cache->free_mshrs[i];
    }
    cpu_queue_init(&cache->responses, engine, &cache->above, CPU_QUEUE_BY_ADDRESS);
    cpu_queue_init(&cache->snoop_responses, engine, &cache->below, CPU_QUEUE_OF_SNOOP_RESPONSES);
    return start_policies(cache, error);
}

void cpu_cache_free(struct cpu_cache *cache)
{
    cache_tags_free(&cache->tags);
    policy_group_free(&cache->replacement);
    policy_group_free(&cache->prefetch_policy);
}
