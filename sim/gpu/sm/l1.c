/* L1: lookups at the end of each bank's pipeline, MSHRs, the miss queue, and replies. It writes
 * through. A lookup that finds no room holds up its own bank, and lower banks go first. */
#include "gpu/sm/internal.h"

enum {
    REPLY_CYCLES = 2, /* through the ejection buffer and the response queue */
    USUAL_BANKS = 4,
    PREFETCH_DISTANCE = 6,
};

/* Besides a gpu_outcome, a lookup can end in one of these. */
enum { LACKS_QUEUE = GPU_OUTCOMES, LACKS_MSHR, LACKS_FILL };

void gpu_l1_invalidate(gpu_l1 *l1)
{
    l1->dirty_lines = 0;
    if (l1->fetches == 0) {
        cache_tags_clear(&l1->tags, l1->tags.ways);
    }
    for (uint32_t index = 1; index <= l1->tags.used; index++) {
        l1->tags.lines[index].valid = l1->tags.lines[index].dirty = 0;
    }
}

TPK_INLINE uint64_t next_reply(const gpu_l1 *l1)
{
    return max64(gpu_cycle_from(gpu_first_time(l1->inbox)) + REPLY_CYCLES, l1->reply_at);
}

TPK_INLINE void answer(gpu_sm *sm, uint16_t number, uint64_t cycle)
{
    gpu_request *request = gpu_request_at(sm, number);
    request->done_at = max64(request->done_at, cycle);
    if (--request->remaining == 0) {
        gpu_memory_unit_finish(sm, number);
    }
}

/* Sectors from below reach the registers one a cycle. */
TPK_INLINE void write_back(gpu_sm *sm, uint16_t request, uint64_t cycle)
{
    sm->l1.writeback_at = max64(sm->l1.writeback_at, cycle + 1) + 1;
    answer(sm, request, sm->l1.writeback_at);
}

TPK_INLINE gpu_merged_read *merged_at(const gpu_l1 *l1, uint32_t number)
{
    return (gpu_merged_read *)l1->merged.items + number;
}

TPK_INLINE void fill(gpu_sm *sm, const gpu_packet *reply, uint64_t cycle)
{
    gpu_l1 *l1 = &sm->l1;
    struct cache_line *line = &l1->tags.lines[reply->detail];
    const unsigned sector = gpu_sector_of(reply->address);
    uint32_t number = line->detail[sector];
    gpu_end_fetch(&l1->tags, reply->detail, sector);
    l1->fetches--;
    if (l1->lack_fill != 0 &&
        (line->pending == 0 || line->readers[sector] >= sm->context->l1.mshr_merges)) {
        l1->lack_queue |= l1->lack_fill;
        l1->lack_fill = 0;
    }
    write_back(sm, reply->request, cycle);
    while (number != 0) {
        const gpu_merged_read read = *merged_at(l1, number);
        gpu_pool_return(&l1->merged, number, sizeof read);
        write_back(sm, read.request, cycle);
        number = read.older;
    }
}

TPK_INLINE void take_reply(gpu_sm *sm, uint64_t cycle)
{
    gpu_l1 *l1 = &sm->l1;
    const gpu_packet *reply = gpu_packet_at(l1->inbox, l1->inbox->head++);
    const gpu_packet *later = gpu_packet_at(l1->inbox, l1->inbox->head + PREFETCH_DISTANCE);
    __builtin_prefetch(&l1->tags.lines[min64(later->detail, l1->tags.used)].valid);
    __builtin_prefetch(gpu_request_at(sm, later->request));
    l1->reply_at = cycle + 1;
    if (reply->kind & GPU_PACKET_WRITE) {
        answer(sm, reply->request, cycle);
    } else if (reply->kind & GPU_PACKET_SKIPS_L1) {
        write_back(sm, reply->request, cycle);
    } else {
        fill(sm, reply, cycle);
    }
}

/* Returns 0 if no line of the set can be replaced. */
TPK_INLINE uint32_t allocate(gpu_sm *sm, uint64_t address)
{
    gpu_l1 *l1 = &sm->l1;
    const uint32_t set = gpu_set_of(&sm->context->l1.sets, address);
    uint32_t victim = 0;
    if (!cache_tags_has_room(&l1->tags, set)) {
        victim = cache_tags_victim(&l1->tags, set, l1->dirty_lines < l1->dirty_quota);
        if (victim == 0 && l1->fetches == 0) {
            /* No fill will come to free a line. Accel-Sim would wait for ever. */
            victim = cache_tags_victim(&l1->tags, set, false);
        }
        if (victim == 0) {
            return 0;
        }
        l1->dirty_lines -= l1->tags.lines[victim].dirty != 0;
    }
    return gpu_cache_install(sm->context->memory->heap, &l1->tags, set, victim, address);
}

/* The first cycle in which the miss queue has room. */
TPK_INLINE uint64_t queue_room_at(const gpu_sm *sm)
{
    const uint64_t places = sm->context->miss_queue_slack;
    return gpu_outbox_is_full(sm) ? GPU_NEVER >> GPU_L1_BANK_BITS
                                  : max64(sm->l1.sent_at, places) - places;
}

TPK_INLINE gpu_packet *send(gpu_sm *sm, const gpu_packet *lookup, uint64_t cycle)
{
    sm->l1.sent_at = max64(sm->l1.sent_at, cycle) + 1;
    return gpu_send(sm, lookup, sm->l1.sent_at);
}

/* In this and the next, `index` is 0 on a line miss, and is set to the line that was used. */
TPK_INLINE unsigned look_up_write(gpu_sm *sm, const gpu_packet *lookup, uint32_t *index,
                                  uint64_t cycle)
{
    gpu_l1 *l1 = &sm->l1;
    if (cycle < queue_room_at(sm)) {
        return LACKS_QUEUE;
    }
    const bool kept =
        gpu_write_is_kept(&sm->context->l1, &l1->tags, *index, lookup->address, lookup->kind);
    if (kept && *index == 0 && (*index = allocate(sm, lookup->address)) == 0) {
        return LACKS_FILL;
    }
    enum gpu_outcome outcome = GPU_MISS;
    if (*index != 0) {
        struct cache_line *line = &l1->tags.lines[*index];
        const unsigned sector = gpu_sector_of(lookup->address);
        l1->dirty_lines -= line->dirty != 0;
        outcome =
            kept ? gpu_write_sector(line, sector, lookup->detail) : gpu_drop_sector(line, sector);
        l1->dirty_lines += line->dirty != 0;
    }
    send(sm, lookup, cycle);
    return outcome;
}

TPK_INLINE bool merge(gpu_sm *sm, struct cache_line *line, unsigned sector, uint16_t request)
{
    gpu_l1 *l1 = &sm->l1;
    if (line->readers[sector] >= sm->context->l1.mshr_merges ||
        !gpu_pool_has_room(sm->context->memory->heap, &l1->merged, sizeof(gpu_merged_read))) {
        return false;
    }
    const uint32_t number = gpu_pool_take(&l1->merged, sizeof(gpu_merged_read));
    *merged_at(l1, number) = (gpu_merged_read){request, (uint16_t)line->detail[sector]};
    line->detail[sector] = number;
    line->readers[sector]++;
    return true;
}

TPK_INLINE unsigned look_up_read(gpu_sm *sm, const gpu_packet *lookup, uint32_t *index,
                                 uint64_t cycle)
{
    gpu_l1 *l1 = &sm->l1;
    const unsigned sector = gpu_sector_of(lookup->address);
    struct cache_line *line = &l1->tags.lines[*index];
    if (line->valid >> sector & 1) {
        answer(sm, lookup->request, cycle);
        return GPU_HIT;
    }
    if (cycle < queue_room_at(sm)) {
        return LACKS_QUEUE;
    }
    if (line->pending >> sector & 1) {
        return merge(sm, line, sector, lookup->request) ? GPU_PENDING_HIT : LACKS_FILL;
    }
    if (l1->fetches >= sm->context->l1.mshr_entries) {
        return LACKS_MSHR;
    }
    if (*index == 0 && (*index = allocate(sm, lookup->address)) == 0) {
        return LACKS_FILL;
    }
    line = &l1->tags.lines[*index];
    const enum gpu_outcome outcome = gpu_miss_outcome(line);
    gpu_begin_fetch(line, sector);
    l1->fetches++;
    send(sm, lookup, cycle)->detail = *index;
    return outcome;
}

TPK_INLINE void look_up(gpu_sm *sm, unsigned number, uint64_t cycle)
{
    gpu_l1 *l1 = &sm->l1;
    gpu_l1_bank *bank = &l1->banks[number];
    gpu_packet *lookup = gpu_packet_at(&bank->lookups, bank->lookups.head);
    uint32_t index = cache_tags_find(&l1->tags, lookup->address >> GPU_LINE_BITS);
    const unsigned outcome = lookup->kind & GPU_PACKET_WRITE
                                 ? look_up_write(sm, lookup, &index, cycle)
                                 : look_up_read(sm, lookup, &index, cycle);
    const uint32_t member = (uint32_t)bit(number);
    l1->lack_queue &= ~member;
    l1->lack_mshr &= ~member;
    if (outcome >= GPU_OUTCOMES) {
        l1->lack_queue |= outcome == LACKS_QUEUE ? member : 0;
        l1->lack_mshr |= outcome == LACKS_MSHR ? member : 0;
        l1->lack_fill |= outcome == LACKS_FILL ? member : 0;
        l1->due[number] = GPU_NEVER;
        return;
    }
    if (index != 0 && sm->context->l1.least_recent) {
        cache_tags_touch(&l1->tags, index);
    }
    gpu_count_lookup(sm->context->tally, SIM_LEVEL_L1, &l1->counters, sm->number, lookup, outcome,
                     cycle);
    l1->counters.reservation_fails[lookup->kind & GPU_PACKET_TYPE] +=
        cycle - max64(lookup->time, bank->free_at);
    lookup->time = cycle;
    bank->free_at = cycle + 1;
    const gpu_packet *next = gpu_packet_at(&bank->lookups, ++bank->lookups.head);
    l1->due[number] = gpu_ring_size(&bank->lookups) == 0
                          ? GPU_NEVER
                          : gpu_bank_key(max64(next->time, cycle + 1), number);
}

/* As a gpu_bank_key(). */
TPK_INLINE uint64_t next_lookup(const gpu_sm *sm, uint64_t now)
{
    const gpu_l1 *l1 = &sm->l1;
    uint64_t first = min64(min64(l1->due[0], l1->due[1]), min64(l1->due[2], l1->due[3]));
    for (uint32_t number = USUAL_BANKS; TPK_UNLIKELY(number < sm->context->l1_banks); number++) {
        first = min64(first, l1->due[number]);
    }
    const uint32_t retrying =
        l1->lack_queue | (l1->fetches < sm->context->l1.mshr_entries ? l1->lack_mshr : 0);
    if (retrying != 0) {
        first = min64(first, gpu_bank_key(max64(queue_room_at(sm), now), first_of(retrying)));
    }
    return first;
}

TPK_CLONED static void run_l1(gpu_sm *sm, uint64_t end)
{
    gpu_l1 *l1 = &sm->l1;
    const bool answers_itself = l1->inbox == l1->outbox;
    uint64_t now = sm->now;
    uint64_t reply_at = max64(next_reply(l1), now);
    for (;;) {
        const uint64_t lookup = next_lookup(sm, now);
        const uint64_t lookup_at = lookup >> GPU_L1_BANK_BITS;
        now = min64(lookup_at, reply_at);
        if (now >= end) {
            l1->event_at = now;
            return;
        }
        if (reply_at != now) {
            look_up(sm, lookup % bit(GPU_L1_BANK_BITS), now);
            reply_at = TPK_UNLIKELY(answers_itself) ? max64(next_reply(l1), now) : reply_at;
            continue;
        }
        /* A reply can end a wait for room, and otherwise leaves the next lookup as it is. */
        const bool waits = (l1->lack_queue | l1->lack_mshr | l1->lack_fill) != 0;
        const uint64_t last = waits ? now : min64(lookup_at, end - 1);
        do {
            take_reply(sm, reply_at);
            reply_at = next_reply(l1);
        } while (reply_at <= last);
    }
}

void gpu_l1_run(gpu_sm *sm, uint64_t end)
{
    run_l1(sm, end);
}
