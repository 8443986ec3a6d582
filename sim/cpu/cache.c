#include "cpu/cache.h"

#include <stdlib.h>
#include <string.h>

#include "memory/bits.h"

/* No line has these tags. */
#define FREE_MSHR UINT64_MAX
#define UNCACHEABLE_MSHR (UINT64_MAX - 1)

static void count(struct cpu_cache *cache, const struct cpu_packet *request,
                  enum cpu_cache_counter counter, uint64_t amount)
{
    cache->counters.by_command[request->command][counter][request->side] += amount;
}

static void log_access(const struct cpu_cache *cache, const struct cpu_packet *request,
                       const char *outcome)
{
    if (cache->engine->run->wants_accesses) {
        cpu_log_access(cache->engine, cache->level, 0, request, outcome);
    }
}

/* The time `cycles` after the next clock edge. */
static uint64_t after(const struct cpu_cache *cache, uint64_t cycles)
{
    return cpu_clock_edge(&cache->clock, cache->engine->now, cycles);
}

static void block(struct cpu_cache *cache, enum cpu_block_cause cause)
{
    if (cache->blocked == 0) {
        cache->counters.blocked_causes[cause]++;
        cache->blocked_since = cpu_clock_cycle(&cache->clock, cache->engine->now);
    }
    cache->blocked |= 1U << cause;
}

static void unblock(struct cpu_cache *cache, enum cpu_block_cause cause)
{
    if (cache->blocked == 1U << cause) {
        cache->counters.blocked_cycles[cause] +=
            cpu_clock_cycle(&cache->clock, cache->engine->now) - cache->blocked_since;
        cpu_wake(cache->engine, &cache->waiters, cache->engine->now + 1);
    }
    cache->blocked &= ~(1U << cause);
}

static void write_back(struct cpu_cache *cache, const struct cache_line *line, uint64_t pc)
{
    const struct cpu_packet writeback = {
        .address = line->tag << cache->line_bits,
        .pc = pc,
        .reply_to = &cache->mem_side,
        .size = (uint16_t)bit(cache->line_bits),
        .command = line->dirty ? CPU_WRITEBACK_DIRTY : CPU_WRITEBACK_CLEAN,
        .side = cache->level == SIM_LEVEL_L1I ? CPU_SIDE_FETCH : CPU_SIDE_DATA,
    };
    cache->counters.writebacks++;
    cpu_queue_push(&cache->requests, &writeback, after(cache, cache->config.tag_latency));
    if (++cache->busy_write_buffers == cache->config.write_buffers) {
        block(cache, CPU_NO_WRITE_BUFFERS);
    }
}

/* Finds the request's line, or makes room for it. */
static struct cache_line *allocate(struct cpu_cache *cache, const struct cpu_packet *request)
{
    struct cache_tags *tags = &cache->tags;
    const uint64_t tag = request->address >> cache->line_bits;
    const uint32_t present = cache_tags_find(tags, tag);
    if (present != 0) {
        return &tags->lines[present];
    }
    const uint32_t set = (uint32_t)tag & (tags->set_count - 1);
    uint32_t victim = 0;
    if (cache_tags_has_room(tags, set)) {
        cache->counters.lines_in_use++;
    } else {
        victim = cache_tags_victim(tags, set, false);
        cache->counters.replacements++;
        if (tags->lines[victim].dirty || cache->config.writeback_clean) {
            write_back(cache, &tags->lines[victim], request->pc);
        }
    }
    return &tags->lines[cache_tags_install(tags, set, victim, tag)];
}

/* `line` is NULL for an uncacheable request. */
static void respond(struct cpu_cache *cache, const struct cpu_packet *request,
                    struct cache_line *line, uint64_t tick)
{
    struct cpu_packet *response = cpu_queue_push(&cache->responses, request, tick);
    response->header_delay = response->payload_delay = 0;
    if (line != NULL) {
        /* The duty to write a line back moves up with it. */
        const bool hands_over =
            request->command == CPU_READ_SHARED || request->command == CPU_READ_EXCLUSIVE;
        response->dirty = hands_over & line->dirty;
        line->dirty = (line->dirty & !hands_over) | (request->command == CPU_WRITE);
    }
}

static void hit(struct cpu_cache *cache, const struct cpu_packet *request, uint32_t index)
{
    const struct cpu_cache_config *config = &cache->config;
    count(cache, request, CPU_HITS, 1);
    log_access(cache, request, "hit");
    if (config->replacement == CPU_REPLACE_LRU) {
        cache_tags_touch(&cache->tags, index);
    }
    if (cpu_is_writeback(request->command)) {
        cache->tags.lines[index].dirty |= request->command == CPU_WRITEBACK_DIRTY;
        return;
    }
    const uint64_t read_cycles = config->sequential_access
                                     ? config->tag_latency + config->data_latency
                                     : max64(config->tag_latency, config->data_latency);
    const uint64_t cycles = request->command == CPU_WRITE ? config->tag_latency : read_cycles;
    respond(cache, request, &cache->tags.lines[index],
            after(cache, cycles + cpu_clock_cycle(&cache->clock, request->header_delay)));
}

/* Gives the number of MSHRs if none has the tag. */
static uint32_t find_mshr(const struct cpu_cache *cache, uint64_t tag)
{
    uint32_t mshr = 0;
    while (mshr < cache->config.mshrs && cache->mshr_tags[mshr] != tag) {
        mshr++;
    }
    return mshr;
}

static struct cpu_packet *targets_of(const struct cpu_cache *cache, uint64_t mshr)
{
    return &cache->targets[mshr * cache->config.targets_per_mshr];
}

static void add_target(struct cpu_cache *cache, uint32_t mshr, const struct cpu_packet *request)
{
    struct cpu_packet *target = &targets_of(cache, mshr)[cache->target_counts[mshr]++];
    *target = *request;
    target->tick = cache->engine->now;
    if (cache->target_counts[mshr] == cache->config.targets_per_mshr) {
        cache->full_mshr = mshr;
        block(cache, CPU_NO_TARGETS);
    }
}

static enum cpu_command command_to_fetch(const struct cpu_cache *cache,
                                         const struct cpu_packet *request)
{
    if (request->command == CPU_WRITE) {
        return request->size == bit(cache->line_bits) ? CPU_INVALIDATE : CPU_READ_EXCLUSIVE;
    }
    if (request->command == CPU_READ_EXCLUSIVE) {
        return CPU_READ_EXCLUSIVE;
    }
    return cache->level == SIM_LEVEL_L1I ? CPU_READ_CLEAN : CPU_READ_SHARED;
}

static void forward(struct cpu_cache *cache, const struct cpu_packet *request, uint64_t tag)
{
    const uint32_t mshr = find_mshr(cache, FREE_MSHR);
    cache->mshr_tags[mshr] = tag;
    if (++cache->busy_mshrs == cache->config.mshrs) {
        block(cache, CPU_NO_MSHRS);
    }
    add_target(cache, mshr, request);

    struct cpu_packet *fetch = cpu_queue_push(
        &cache->requests, request, after(cache, cache->config.tag_latency) + request->header_delay);
    fetch->token = mshr;
    fetch->reply_to = &cache->mem_side;
    fetch->header_delay = fetch->payload_delay = 0;
    if (!request->uncacheable) {
        fetch->address = tag << cache->line_bits;
        fetch->size = (uint16_t)bit(cache->line_bits);
        fetch->command = command_to_fetch(cache, request);
    }
}

static void miss(struct cpu_cache *cache, const struct cpu_packet *request, uint64_t tag)
{
    count(cache, request, CPU_MISSES, 1);
    const uint32_t mshr = find_mshr(cache, tag);
    if (mshr < cache->config.mshrs) {
        count(cache, request, CPU_MSHR_HITS, 1);
        log_access(cache, request, "pending_hit");
        add_target(cache, mshr, request);
    } else {
        count(cache, request, CPU_MSHR_MISSES, 1);
        log_access(cache, request, "miss");
        forward(cache, request, tag);
    }
}

static bool take_request(void *owner, const struct cpu_packet *request)
{
    struct cpu_cache *cache = owner;
    if (cache->blocked != 0) {
        return cpu_refuse(&cache->waiters, request);
    }
    if (request->uncacheable) {
        cache->counters.uncacheable[request->side]++;
        log_access(cache, request, "bypass");
        forward(cache, request, UNCACHEABLE_MSHR);
        return true;
    }
    const uint64_t tag = request->address >> cache->line_bits;
    const uint32_t index = cache_tags_find(&cache->tags, tag);
    if (index != 0) {
        hit(cache, request, index);
    } else if (cpu_is_writeback(request->command)) {
        /* It brings its own data, so gem5 counts a hit. */
        hit(cache, request, (uint32_t)(allocate(cache, request) - cache->tags.lines));
    } else {
        miss(cache, request, tag);
    }
    return true;
}

static void serve_targets(struct cpu_cache *cache, const struct cpu_packet *fill)
{
    const struct cpu_packet *targets = targets_of(cache, fill->token);
    const uint64_t first_word = after(cache, cache->config.response_latency);
    if (fill->uncacheable) {
        respond(cache, targets, NULL, first_word + fill->payload_delay);
        return;
    }
    count(cache, targets, CPU_MSHR_MISS_LATENCY, cache->engine->now - targets->tick);
    struct cache_line *line = allocate(cache, fill);
    line->dirty |= fill->dirty;
    for (uint32_t i = 0; i < cache->target_counts[fill->token]; i++) {
        /* The word that missed comes first; the others wait for the whole line. */
        const uint64_t tick =
            first_word + (targets[i].address != targets->address ? fill->payload_delay : 0);
        count(cache, &targets[i], CPU_MISS_LATENCY, tick - targets[i].tick);
        respond(cache, &targets[i], line, tick);
    }
}

static bool take_response(void *owner, const struct cpu_packet *response)
{
    struct cpu_cache *cache = owner;
    if (response->token == cache->full_mshr) {
        unblock(cache, CPU_NO_TARGETS);
    }
    unblock(cache, CPU_NO_MSHRS);
    serve_targets(cache, response);
    cache->mshr_tags[response->token] = FREE_MSHR;
    cache->target_counts[response->token] = 0;
    cache->busy_mshrs--;
    return true;
}

static bool send_below(void *owner, const struct cpu_packet *request)
{
    struct cpu_cache *cache = owner;
    if (!cpu_send(cache->below, request)) {
        return false;
    }
    if (cpu_is_writeback(request->command) &&
        --cache->busy_write_buffers < cache->config.write_buffers) {
        unblock(cache, CPU_NO_WRITE_BUFFERS);
    }
    return true;
}

bool cpu_cache_init(struct cpu_cache *cache, struct cpu_engine *engine,
                    const struct cpu_config *config, enum cpu_cache_id id,
                    const struct cpu_port *below)
{
    static const enum sim_level levels[CPU_CACHES] = {SIM_LEVEL_L1I, SIM_LEVEL_L1, SIM_LEVEL_L2};
    const struct cpu_cache_config *own = &config->caches[id];
    *cache = (struct cpu_cache){
        .engine = engine,
        .config = *own,
        .clock = cpu_clock_of(own->clock),
        .level = levels[id],
        .line_bits = first_of(config->line_bytes),
        .cpu_side = {take_request, cache},
        .mem_side = {take_response, cache, &cache->requests.event},
        .sender = {send_below, cache},
        .below = below,
        .mshr_tags = malloc(own->mshrs * sizeof *cache->mshr_tags),
        .target_counts = calloc(own->mshrs, sizeof *cache->target_counts),
        .targets = malloc(own->mshrs * own->targets_per_mshr * sizeof *cache->targets),
    };
    cpu_queue_init(&cache->requests, engine, &cache->sender);
    cpu_queue_init(&cache->responses, engine, NULL);
    if (cache->mshr_tags == NULL || cache->target_counts == NULL || cache->targets == NULL) {
        return false;
    }
    for (uint64_t mshr = 0; mshr < own->mshrs; mshr++) {
        cache->mshr_tags[mshr] = FREE_MSHR;
    }
    return cache_tags_init(&cache->tags, (uint32_t)(own->size / config->line_bytes / own->ways),
                           (uint32_t)own->ways);
}

void cpu_cache_free(struct cpu_cache *cache)
{
    cache_tags_free(&cache->tags);
    cpu_queue_free(&cache->requests);
    cpu_queue_free(&cache->responses);
    free(cache->mshr_tags);
    free(cache->target_counts);
    free(cache->targets);
}

void cpu_cache_settle(struct cpu_cache *cache)
{
    struct cpu_cache_counters *counters = &cache->counters;
    memset(counters->demand, 0, sizeof counters->demand);
    for (enum cpu_command command = 0; command < CPU_INVALIDATE; command++) {
        uint64_t(*own)[CPU_SIDES] = counters->by_command[command];
        for (size_t side = 0; side < CPU_SIDES; side++) {
            own[CPU_ACCESSES][side] = own[CPU_HITS][side] + own[CPU_MISSES][side];
            for (size_t i = 0; i < CPU_CACHE_COUNTERS && !cpu_is_writeback(command); i++) {
                counters->demand[i][side] += own[i][side];
            }
        }
    }
}
