/* L1: lookups at the end of each bank's pipeline, MSHRs, the miss queue, and replies. A lookup that
 * finds no room holds up its own bank, and lower banks go first. */
#include "gpu/memory/lookup.h"
#include "gpu/sm/internal.h"

enum {
    REPLY_CYCLES = 2, /* through the ejection buffer and the response queue */
    USUAL_BANKS = 4,
    PREFETCH_DISTANCE = 6,
};

/* The code is compiled once for any L1, and again for one that is plain. */
typedef struct l1_use {
    gpu_sm *sm;
    const gpu_memory *memory;
    bool plain;
} l1_use;

TPK_INLINE gpu_cache_use cache_of(l1_use use)
{
    return (gpu_cache_use){&use.memory->l1, &use.sm->l1.cache, use.plain, false};
}

void gpu_l1_invalidate(gpu_l1 *l1)
{
    l1->cache.dirty_lines = 0;
    if (l1->cache.fetches == 0) {
        cache_tags_clear(&l1->cache.tags, l1->cache.tags.ways);
    }
    for (uint32_t index = 1; index <= l1->cache.tags.used; index++) {
        l1->cache.tags.lines[index].valid = l1->cache.tags.lines[index].dirty = 0;
    }
}

TPK_INLINE uint64_t next_reply(const gpu_l1 *l1)
{
    return max64(gpu_cycle_from(gpu_first_time(l1->inbox)) + REPLY_CYCLES,
                 gpu_cycle_of(l1->reply_at));
}

TPK_INLINE void answer(gpu_sm *sm, uint16_t number, uint64_t cycle)
{
    gpu_request *request = gpu_request_at(sm, number);
    request->done_at = max64(request->done_at, cycle);
    if (--request->remaining == 0) {
        gpu_memory_unit_finish(sm, number);
    }
}

/* Sectors from below share one port to the registers. */
TPK_INLINE void deliver(l1_use use, uint16_t request, uint64_t cycle)
{
    gpu_l1 *l1 = &use.sm->l1;
    l1->writeback_at =
        max64(l1->writeback_at, gpu_fine(cycle + 1)) + use.memory->l1_shape.writeback_period;
    answer(use.sm, request, gpu_cycle_from(l1->writeback_at));
}

/* The first cycle in which the miss queue has room. */
TPK_INLINE uint64_t queue_room_at(l1_use use)
{
    const uint64_t places = use.memory->l1_shape.miss_queue_slack;
    return gpu_outbox_is_full(use.sm) ? GPU_NEVER >> GPU_L1_BANK_BITS
                                      : max64(gpu_cycle_of(use.sm->l1.sent_at), places) - places;
}

TPK_INLINE gpu_packet *send(l1_use use, const gpu_packet *packet, uint64_t cycle)
{
    gpu_l1 *l1 = &use.sm->l1;
    l1->sent_at = max64(l1->sent_at, gpu_fine(cycle)) + use.memory->l1_shape.port_period;
    return gpu_send(use.sm, packet, l1->sent_at);
}

static void send_each(l1_use use, gpu_packet packet, unsigned sectors, uint64_t cycle)
{
    for (; sectors != 0; sectors &= sectors - 1) {
        packet.address = gpu_sector_near(packet.address, first_of(sectors));
        send(use, &packet, cycle);
    }
}

/* `cause` is the packet that needed the way. */
TPK_INLINE void write_back(l1_use use, const gpu_packet *cause, gpu_lookup lookup, uint64_t cycle)
{
    if (!use.plain && lookup.evicted != 0) {
        const gpu_packet packet = {.address = lookup.evicted_address,
                                   .detail = UINT32_MAX,
                                   .op = GPU_NO_OP,
                                   .kind = GPU_PACKET_WRITE | GPU_PACKET_UNAWAITED,
                                   .from = cause->from};
        send_each(use, packet, lookup.evicted, cycle);
    }
}

TPK_INLINE gpu_merged_read *merged_at(const gpu_l1 *l1, uint32_t number)
{
    return (gpu_merged_read *)l1->merged.items + number;
}

TPK_INLINE void fill(l1_use use, const gpu_packet *reply, uint64_t cycle)
{
    gpu_l1 *l1 = &use.sm->l1;
    const bool awaited = use.plain || (reply->kind & GPU_PACKET_UNAWAITED) == 0;
    if (!awaited && reply->request != l1->epoch) {
        return;
    }
    struct cache_line *line = gpu_pending_line(cache_of(use), reply->detail);
    const unsigned atom = gpu_atom_of(cache_of(use), reply->address);
    if (!use.plain && use.memory->l1.whole_lines) {
        /* No copy from the host reaches L1, so this field can list the sectors that have come. */
        line->copied |= bit(gpu_sector_of(reply->address));
        if (line->copied != atom) {
            return;
        }
        line->copied = 0;
    }
    uint32_t number = line->detail[first_of(atom)];
    if (l1->lack_fill != 0 &&
        (line->pending == atom || line->readers[first_of(atom)] >= use.memory->l1.mshr_merges)) {
        l1->lack_queue |= l1->lack_fill;
        l1->lack_fill = 0;
    }
    const gpu_lookup filled = gpu_cache_fill(cache_of(use), reply, reply->detail, false, cycle);
    if (awaited) {
        deliver(use, reply->request, cycle);
    }
    while (number != 0) {
        const gpu_merged_read read = *merged_at(l1, number);
        gpu_pool_return(&l1->merged, number, sizeof read);
        deliver(use, read.request, cycle);
        number = read.older;
    }
    write_back(use, reply, filled, cycle);
}

TPK_INLINE void take_reply(l1_use use, uint64_t cycle)
{
    gpu_sm *sm = use.sm;
    gpu_l1 *l1 = &sm->l1;
    const gpu_packet *reply = gpu_packet_at(l1->inbox, l1->inbox->head++);
    const gpu_packet *later = gpu_packet_at(l1->inbox, l1->inbox->head + PREFETCH_DISTANCE);
    __builtin_prefetch(&l1->cache.tags.lines[min64(later->detail, l1->cache.tags.used)].valid);
    __builtin_prefetch(gpu_request_at(sm, later->request));
    l1->reply_at = max64(l1->reply_at, gpu_fine(cycle)) + use.memory->l1_shape.port_period;
    l1->unanswered--;
    if (reply->kind & GPU_PACKET_WRITE) {
        if (use.plain || (reply->kind & GPU_PACKET_UNAWAITED) == 0) {
            answer(sm, reply->request, cycle);
        }
    } else if (reply->kind & GPU_PACKET_SKIPS_L1) {
        deliver(use, reply->request, cycle);
    } else {
        fill(use, reply, cycle);
    }
}

/* Sends for the atom, or lists the request among those that wait for it. */
TPK_INLINE void await_fill(l1_use use, const gpu_packet *request, gpu_lookup lookup, uint64_t cycle)
{
    gpu_l1 *l1 = &use.sm->l1;
    if (lookup.fetch == 0) {
        const unsigned first = first_of(gpu_atom_of(cache_of(use), request->address));
        uint32_t *newest = &gpu_pending_line(cache_of(use), lookup.line)->detail[first];
        const uint32_t number = gpu_pool_take(&l1->merged, sizeof(gpu_merged_read));
        *merged_at(l1, number) = (gpu_merged_read){request->request, (uint16_t)*newest};
        *newest = number;
    } else if (use.plain) {
        send(use, request, cycle)->detail = lookup.line;
    } else {
        gpu_packet packet = *request;
        packet.detail = lookup.line;
        packet.kind &= ~GPU_PACKET_WRITE;
        packet.kind |= (lookup.line == 0 ? GPU_PACKET_SKIPS_L1 : 0) |
                       (lookup.waits ? 0 : GPU_PACKET_UNAWAITED);
        if (packet.kind & GPU_PACKET_UNAWAITED) {
            /* It can outlast its kernel, and so the table of ops. */
            packet.request = l1->epoch;
            packet.op = GPU_NO_OP;
        }
        send_each(use, packet, lookup.fetch, cycle);
    }
}

/* Returns a gpu_outcome, or what it lacks. */
TPK_INLINE unsigned access_cache(l1_use use, const gpu_packet *request, uint64_t cycle)
{
    gpu_sm *sm = use.sm;
    const bool writes = (request->kind & GPU_PACKET_WRITE) != 0;
    const uint32_t index = gpu_cache_find(cache_of(use), request->address);
    if (!writes && gpu_cache_read_hits(cache_of(use), request, index, cycle)) {
        answer(sm, request->request, cycle);
        return GPU_HIT;
    }
    if (cycle < queue_room_at(use)) {
        return GPU_LACKS_QUEUE;
    }
    if (!gpu_pool_has_room(use.memory->heap, &sm->l1.merged, sizeof(gpu_merged_read))) {
        return GPU_LACKS_FILL;
    }
    const gpu_lookup lookup = writes ? gpu_cache_write(cache_of(use), request, index, cycle)
                                     : gpu_cache_await(cache_of(use), request, index, cycle);
    if (lookup.outcome >= GPU_OUTCOMES) {
        return lookup.outcome;
    }
    if (lookup.passes_write) {
        GPU_COUNT(sm->context->tally, sm->context->ops, request->op, l1_writes_through, 1);
        send(use, request, cycle);
    } else if (!lookup.waits) {
        answer(sm, request->request, cycle);
    }
    if (lookup.waits || lookup.fetch != 0) {
        await_fill(use, request, lookup, cycle);
    }
    write_back(use, request, lookup, cycle);
    return lookup.outcome;
}

/* A line is dropped if the miss queue is full, and cut short if the MSHRs are. */
static void ask_prefetcher(l1_use use, const gpu_packet *demand, unsigned outcome, uint64_t cycle)
{
    const gpu_cache_level *level = &use.memory->l1;
    gpu_cache *cache = &use.sm->l1.cache;
    uint64_t addresses[TPK_MAX_PREFETCHES];
    const size_t count = gpu_cache_predict(level, cache, demand, outcome, cycle, addresses);
    gpu_packet request = *demand;
    request.kind = (demand->kind & GPU_PACKET_LOCAL) | GPU_PACKET_PREFETCH | GPU_PACKET_UNAWAITED;
    for (size_t i = 0; i < count && cycle >= queue_room_at(use); i++) {
        unsigned left = gpu_cache_lacks(level, cache, &addresses[i])
                            ? gpu_line_sectors(level, addresses[i])
                            : 0;
        while (left != 0) {
            request.address = gpu_sector_near(addresses[i], first_of(left));
            const gpu_lookup lookup = gpu_cache_await(
                cache_of(use), &request, gpu_cache_find(cache_of(use), request.address), cycle);
            if (lookup.fetch == 0) {
                break;
            }
            await_fill(use, &request, lookup, cycle);
            write_back(use, &request, lookup, cycle);
            left &= ~lookup.fetch;
        }
    }
}

TPK_INLINE void look_up(l1_use use, unsigned number, uint64_t cycle)
{
    gpu_sm *sm = use.sm;
    gpu_l1 *l1 = &sm->l1;
    gpu_l1_bank *bank = &l1->banks[number];
    gpu_packet *lookup = gpu_packet_at(&bank->lookups, bank->lookups.head);
    const unsigned outcome = access_cache(use, lookup, cycle);
    const uint32_t member = (uint32_t)bit(number);
    l1->lack_queue &= ~member;
    l1->lack_mshr &= ~member;
    if (outcome >= GPU_OUTCOMES) {
        l1->lack_queue |= outcome == GPU_LACKS_QUEUE ? member : 0;
        l1->lack_mshr |= outcome == GPU_LACKS_MSHR ? member : 0;
        l1->lack_fill |= outcome == GPU_LACKS_FILL ? member : 0;
        l1->due[number] = GPU_NEVER;
        return;
    }
    gpu_count_lookup(sm->context->tally, SIM_LEVEL_L1, &l1->cache.counters, sm->number, lookup,
                     outcome, cycle);
    gpu_count_wait(sm->context->tally, SIM_LEVEL_L1, &l1->cache.counters, sm->number, lookup,
                   cycle - max64(lookup->time, gpu_cycle_of(bank->free_at)));
    if (!use.plain && use.memory->l1.prefetches) {
        ask_prefetcher(use, lookup, outcome, cycle);
    }
    lookup->time = cycle;
    bank->free_at = max64(bank->free_at, gpu_fine(cycle)) + use.memory->l1_shape.lookup_period;
    const gpu_packet *next = gpu_packet_at(&bank->lookups, ++bank->lookups.head);
    __builtin_prefetch(
        &l1->cache.tags.lines[*cache_tags_bucket(&l1->cache.tags, next->address >> GPU_LINE_BITS)]);
    l1->due[number] = gpu_ring_size(&bank->lookups) == 0
                          ? GPU_NEVER
                          : gpu_bank_key(max64(next->time, gpu_cycle_of(bank->free_at)), number);
}

/* As a gpu_bank_key(). */
TPK_INLINE uint64_t next_lookup(l1_use use, uint64_t now)
{
    const gpu_l1 *l1 = &use.sm->l1;
    uint64_t first = min64(min64(l1->due[0], l1->due[1]), min64(l1->due[2], l1->due[3]));
    for (uint32_t number = USUAL_BANKS; TPK_UNLIKELY(number < use.memory->l1_shape.banks);
         number++) {
        first = min64(first, l1->due[number]);
    }
    const uint32_t retrying =
        l1->lack_queue | (l1->cache.fetches < use.memory->l1.mshr_entries ? l1->lack_mshr : 0);
    if (retrying != 0) {
        first = min64(first, gpu_bank_key(max64(queue_room_at(use), now), first_of(retrying)));
    }
    return first;
}

TPK_INLINE void run_l1(l1_use use, uint64_t end)
{
    gpu_sm *sm = use.sm;
    gpu_l1 *l1 = &sm->l1;
    const bool answers_itself = l1->inbox == l1->outbox;
    uint64_t now = sm->now;
    uint64_t reply_at = max64(next_reply(l1), now);
    for (;;) {
        const uint64_t lookup = next_lookup(use, now);
        const uint64_t lookup_at = lookup >> GPU_L1_BANK_BITS;
        now = min64(lookup_at, reply_at);
        if (now >= end) {
            l1->event_at = now;
            return;
        }
        if (reply_at != now) {
            look_up(use, lookup % bit(GPU_L1_BANK_BITS), now);
            reply_at = TPK_UNLIKELY(answers_itself) ? max64(next_reply(l1), now) : reply_at;
            continue;
        }
        /* A reply can end a wait for room, and otherwise leaves the next lookup as it is. */
        const bool waits = (l1->lack_queue | l1->lack_mshr | l1->lack_fill) != 0;
        const uint64_t last = waits ? now : min64(lookup_at, end - 1);
        do {
            take_reply(use, reply_at);
            reply_at = next_reply(l1);
        } while (reply_at <= last);
    }
}

TPK_CLONED static void run_plain_l1(gpu_sm *sm, uint64_t end)
{
    run_l1((l1_use){sm, sm->context->memory, true}, end);
}

void gpu_l1_run(gpu_sm *sm, uint64_t end)
{
    if (sm->context->memory->l1.plain) {
        run_plain_l1(sm, end);
    } else {
        run_l1((l1_use){sm, sm->context->memory, false}, end);
    }
}
