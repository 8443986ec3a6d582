/* Plays the traces' accesses through the caches. A step is one record of a trace. */
#include <inttypes.h>

#include "functional/system.h"
#include "memory/bits.h"

enum { PROGRAM_ADDRESS_BITS = 48 };

static tpk_status enter_thread(struct functional_system *system, uint64_t thread, tpk_error *error)
{
    uint64_t order = tpk_map_get(&system->cores_by_thread, thread);
    if (order == 0) {
        order = system->cores_by_thread.count + 1;
        if (!tpk_map_put(&system->cores_by_thread, thread, order)) {
            return tpk_fail_memory(error);
        }
    }
    system->thread = thread;
    return functional_enter_core(system, (order - 1) % system->core_count, error);
}

TPK_INLINE bool is_current(const struct functional_system *system, uint64_t thread)
{
    return thread == system->thread && system->cores_by_thread.count > 0;
}

TPK_INLINE tpk_status follow_thread(struct functional_system *system, uint64_t thread,
                                    tpk_error *error)
{
    return system->has_threads && !is_current(system, thread) ? enter_thread(system, thread, error)
                                                              : TPK_OK;
}

/* Counts an access that needs no more than that. Else `counts` is ready for the caches' own. */
TPK_INLINE bool repeats(struct functional_system *system, struct functional_cache *cache,
                        struct functional_request request, struct pc_counts *counts)
{
    const bool is_fetch = request.type == TPK_REQUEST_FETCH;
    counts->executions += is_fetch;
    if (TPK_LIKELY(functional_repeat(cache, request))) {
        counts->accesses[cache->level] +=
            request.type == TPK_REQUEST_LOAD || request.type == TPK_REQUEST_STORE;
        return true;
    }
    system->origin.counted = is_fetch ? pc_table_discards(&system->pcs) : counts;
    return false;
}

static tpk_request_type type_of(uint32_t flags)
{
    return flags & TPK_MEMORY_FETCH       ? TPK_REQUEST_FETCH
           : flags & TPK_MEMORY_PREFETCH  ? TPK_REQUEST_PREFETCH
           : flags & TPK_MEMORY_WRITEBACK ? TPK_REQUEST_WRITEBACK
           : flags & TPK_MEMORY_READ      ? TPK_REQUEST_LOAD
                                          : TPK_REQUEST_STORE;
}

/* Plays the listed accesses of the records before `end`. */
static tpk_status play_accesses(struct functional_system *system, struct functional_feed *feed,
                                size_t end, tpk_error *error)
{
    struct functional_origin *origin = &system->origin;
    const uint32_t pc_flag = origin->run->wants_pcs ? TPK_MEMORY_HAS_PC : 0;
    const tpk_memory_access *access = feed->next;
    for (; access != feed->end && access->record < end; access++) {
        TPK_TRY(follow_thread(system, access->requestor, error));
        const uint32_t flags = access->flags;
        const bool is_fetch = (flags & TPK_MEMORY_FETCH) != 0;
        const struct functional_core *core = &system->cores[origin->core];
        struct functional_cache *cache = is_fetch ? core->fetch_side : core->data_side;
        const struct functional_request request = {
            access->address + feed->address_offset, (uint32_t)max64(access->size, 1),
            (uint8_t)type_of(flags), (flags & TPK_MEMORY_READ) != 0,
            !is_fetch && (flags & TPK_MEMORY_WRITE) != 0};
        struct pc_counts *counts = pc_table_find(&system->pcs, (flags & pc_flag) != 0, access->pc);
        if ((flags & TPK_MEMORY_SHARED) == 0 && !repeats(system, cache, request, counts)) {
            origin->pc = access->pc;
            origin->step = system->steps + access->record - feed->played;
            origin->tick = origin->run->wants_accesses ? functional_feed_time(feed, access) : 0;
            functional_look_up(cache, request);
        }
    }
    feed->next = access;
    return TPK_OK;
}

static void look_up_event(struct functional_system *system, struct functional_cache *cache,
                          struct functional_request request, uint64_t pc, size_t place)
{
    system->origin.pc = pc;
    system->origin.step = system->steps + place;
    functional_look_up(cache, request);
}

TPK_INLINE void play_event_access(struct functional_system *system,
                                  const struct functional_core *core, const tpk_event *event,
                                  const tpk_event_access *access, struct pc_counts *counts,
                                  size_t place)
{
    static const struct functional_request requests[TPK_EVENT_OPERATIONS] = {
        [TPK_EVENT_READ] = {.type = TPK_REQUEST_LOAD, .reads = true},
        [TPK_EVENT_WRITE] = {.type = TPK_REQUEST_STORE, .writes = true},
        [TPK_EVENT_MODIFY] = {.type = TPK_REQUEST_LOAD, .reads = true, .writes = true},
        [TPK_EVENT_FETCH] = {.type = TPK_REQUEST_FETCH, .reads = true},
        [TPK_EVENT_PREFETCH] = {.type = TPK_REQUEST_PREFETCH, .reads = true},
        [TPK_EVENT_WRITEBACK] = {.type = TPK_REQUEST_WRITEBACK, .writes = true}};
    const uint32_t operation = access->operation;
    const uint32_t size = access->size + (access->size == 0);
    if (TPK_LIKELY(operation <= TPK_EVENT_MODIFY &&
                   functional_repeat(
                       core->data_side,
                       (struct functional_request){access->address, size,
                                                   operation == TPK_EVENT_WRITE ? TPK_REQUEST_STORE
                                                                                : TPK_REQUEST_LOAD,
                                                   .writes = operation != TPK_EVENT_READ}))) {
        counts->accesses[core->data_side->level]++;
    } else if (operation != TPK_EVENT_FLUSH) {
        struct functional_request request = requests[operation];
        const bool is_fetch = operation == TPK_EVENT_FETCH;
        request.address = access->address;
        request.size = size;
        counts->executions += is_fetch;
        system->origin.counted = is_fetch ? pc_table_discards(&system->pcs) : counts;
        look_up_event(system, is_fetch ? core->fetch_side : core->data_side, request, event->pc,
                      place);
    }
}

/* Plays one core's events, up to another thread's, and returns the place after them. To list their
 * accesses first would take a third of the time. */
TPK_INLINE size_t play_turn(struct functional_system *system, const tpk_event *events, size_t first,
                            size_t end, bool is_detailed)
{
    const struct sim_run *run = system->origin.run;
    const uint32_t pc_flag = run->wants_pcs ? TPK_EVENT_HAS_PC : 0;
    const struct functional_core core = system->cores[system->origin.core];
    size_t place = first;
    for (const tpk_event *event = events + first; place < end; event++, place++) {
        if (is_detailed && system->has_threads && event->thread != system->thread) {
            break;
        }
        if (event->kind == TPK_EVENT_INSTRUCTION) {
            const struct functional_request request = {
                event->pc, event->length + (event->length == 0U), TPK_REQUEST_FETCH, .reads = true};
            if (is_detailed && run->wants_executions) {
                pc_table_find(&system->pcs, (event->present & pc_flag) != 0, event->pc)
                    ->executions++;
            }
            if (!functional_repeat(core.fetch_side, request)) {
                system->origin.counted = pc_table_discards(&system->pcs);
                look_up_event(system, core.fetch_side, request, event->pc, place);
            }
        }
        for (unsigned i = 0; i < event->access_count; i++) {
            play_event_access(
                system, &core, event, &event->accesses[i],
                pc_table_find(&system->pcs, (event->present & pc_flag) != 0, event->pc), place);
        }
    }
    return place;
}

TPK_CLONED static tpk_status play_events(struct functional_system *system, const tpk_event *events,
                                         size_t count, tpk_error *error)
{
    const bool is_detailed = system->has_threads || system->origin.run->wants_executions;
    for (size_t place = 0; place < count;) {
        if (events[place].kind != TPK_EVENT_INSTRUCTION && events[place].access_count == 0) {
            place++; /* a thread gets a core only once it uses one */
            continue;
        }
        TPK_TRY(follow_thread(system, events[place].thread, error));
        place = is_detailed ? play_turn(system, events, place, count, true)
                            : play_turn(system, events, place, count, false);
    }
    return TPK_OK;
}

/* Plays the next `count` records of a feed's batch. */
static tpk_status play(struct functional_system *system, struct functional_feed *feed, size_t count,
                       tpk_error *error)
{
    if (!system->has_threads) {
        TPK_TRY(functional_enter_core(system, (size_t)(feed - system->feeds), error));
    }
    TPK_TRY(feed->is_unlisted
                ? play_events(system, feed->records.event + feed->played, count, error)
                : play_accesses(system, feed, feed->played + count, error));
    const uint64_t instructions = functional_feed_instructions(feed, count);
    feed->progress += feed->has_instructions ? instructions : count;
    feed->played += count;
    system->steps += count;
    system->instructions += instructions;
    return TPK_OK;
}

static void end_warmup(struct functional_system *system)
{
    for (struct functional_level *level = system->levels;
         level < system->levels + FUNCTIONAL_LEVELS; level++) {
        for (size_t unit = 0; unit < level->count; unit++) {
            functional_reset(&level->caches[unit]);
            memset(level->replacement.members[unit].self.counters, 0,
                   sizeof(uint64_t[TPK_MAX_COUNTERS]));
            memset(level->prefetcher.members[unit].self.counters, 0,
                   sizeof(uint64_t[TPK_MAX_COUNTERS]));
        }
    }
    functional_reset(&system->memory);
    pc_table_clear(&system->pcs);
    system->steps = system->instructions = 0;
    system->origin.is_warming = false;
}

/* Hands in the counts of the kernel, or of a CPU's whole run. False means stop. */
static bool end_part(struct sim_run *run)
{
    struct functional_system *system = run->model;
    pc_table_hand_in(&system->pcs, run);
    functional_sum(system);
    const bool was_in_kernel = system->is_in_kernel;
    system->is_in_kernel = false;
    return !was_in_kernel || sim_end_kernel(run);
}

static tpk_status check_health(const struct functional_system *system, tpk_error *error)
{
    bool lacks_memory = system->pcs.counts.failed;
    for (const struct functional_level *level = system->levels;
         level < system->levels + FUNCTIONAL_LEVELS; level++) {
        TPK_TRY(policy_group_check(&level->replacement, error));
        TPK_TRY(policy_group_check(&level->prefetcher, error));
        for (size_t unit = 0; system->config.finds_optimum && unit < level->count; unit++) {
            lacks_memory = lacks_memory || level->caches[unit].optimum.failed;
        }
    }
    return lacks_memory ? tpk_fail_memory(error) : TPK_OK;
}

/* Gives the feed whose turn it is, with records to play; or NULL at the end, or when told to stop.
 */
static tpk_status take_turn(struct sim_run *run, struct functional_feed **turn, tpk_error *error)
{
    struct functional_system *system = run->model;
    struct functional_feed *feed = NULL;
    while ((feed = functional_feed_next(system->feeds, system->feed_count)) != NULL &&
           feed->played == feed->count) {
        TPK_TRY(check_health(system, error));
        TPK_TRY(functional_feed_refill(feed, error));
        if (feed->is_at_kernel && system->is_in_kernel && !end_part(run)) {
            feed = NULL;
            break;
        }
    }
    *turn = feed;
    return TPK_OK;
}

/* How many records a feed can play without passing `progress`. */
static size_t records_within(const struct functional_feed *feed, size_t most, uint64_t progress)
{
    const uint64_t room = progress - min64(progress, feed->progress);
    if (!feed->has_instructions) {
        return min64(most, room);
    }
    return functional_feed_instructions(feed, most) <= room
               ? most
               : functional_feed_instructions(feed, 1) <= room;
}

/* Ends as the first trace is about to pass --warmup. */
static tpk_status warm_up(struct sim_run *run, tpk_error *error)
{
    struct functional_system *system = run->model;
    for (;;) {
        struct functional_feed *feed = NULL;
        TPK_TRY(take_turn(run, &feed, error));
        if (feed == NULL) {
            return tpk_fail(error, TPK_ERROR_USAGE, "%s ends within --warmup %" PRIu64,
                            run->trace_name, run->warmup);
        }
        const size_t most = system->feed_count > 1 ? 1 : feed->count - feed->played;
        const size_t count = records_within(feed, most, run->warmup);
        if (count == 0) {
            return TPK_OK;
        }
        TPK_TRY(play(system, feed, count, error));
    }
}

static tpk_status play_to_the_end(struct sim_run *run, tpk_error *error)
{
    struct functional_system *system = run->model;
    for (;;) {
        struct functional_feed *feed = NULL;
        TPK_TRY(take_turn(run, &feed, error));
        if (feed == NULL ||
            (system->steps >= run->next_checkpoint && !sim_checkpoint(run, system->steps))) {
            return check_health(system, error);
        }
        if (feed->kernel != NULL && !system->is_in_kernel) {
            sim_begin_kernel(run, feed->kernel->id, feed->kernel->name, feed->kernel->stream_id);
            system->is_in_kernel = true;
        }
        const uint64_t to_checkpoint =
            max64(run->next_checkpoint, system->steps + 1) - system->steps;
        /* Cores take turns, and a log has each record's own time. */
        const uint64_t most = system->feed_count > 1 || run->wants_accesses ? 1 : to_checkpoint;
        TPK_TRY(play(system, feed, min64(most, feed->count - feed->played), error));
    }
}

static tpk_status open_feeds(struct sim_run *run, tpk_error *error)
{
    struct functional_system *system = run->model;
    while (system->feed_count < run->core_count) {
        const size_t core = system->feed_count++;
        TPK_TRY(functional_feed_open(&system->feeds[core], run, core, error));
        system->feeds[core].address_offset =
            system->config.shares_addresses ? 0 : (uint64_t)core << PROGRAM_ADDRESS_BITS;
    }
    return TPK_OK;
}

/* A result of no accesses would look like a perfect cache. */
static tpk_status report_gaps(struct sim_run *run, tpk_error *error)
{
    const struct functional_system *system = run->model;
    uint64_t unknown = 0;
    for (size_t core = 0; core < system->feed_count; core++) {
        unknown += tpk_access_lister_unknown_count(system->feeds[core].lister);
    }
    if (unknown > 0 && unknown >= system->steps) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: every packet has the command u; say what it stands for with --map-u",
                        run->trace_name);
    }
    if (unknown > 0) {
        sim_notice(run, "%" PRIu64 " packets with the command u are left out; see --map-u",
                   unknown);
    }
    if (system->cores_by_thread.count > system->core_count) {
        sim_notice(run, "the %zu threads share the caches of %zu cores; see --thread-cores",
                   system->cores_by_thread.count, system->core_count);
    }
    return TPK_OK;
}

tpk_status functional_simulate(struct sim_run *run, tpk_error *error)
{
    struct functional_system *system = run->model;
    if (run->stream == NULL) {
        sim_notice(run, "without timing, each warp's lanes pass through one set of caches in turn");
    }
    pc_table_clear(&system->pcs);
    TPK_TRY(open_feeds(run, error));
    if (run->warmup > 0) {
        system->origin.is_warming = true;
        TPK_TRY(warm_up(run, error));
        end_warmup(system);
    }
    const tpk_status status = play_to_the_end(run, error);
    end_part(run);
    return status == TPK_OK ? report_gaps(run, error) : status;
}
