/* L1: lookups at the end of each bank's pipeline, MSHRs, the miss queue, and replies. It writes
 * through. A lookup that finds no room holds up its own bank, and lower banks go first. */
#include "gpu/sm/internal.h"

enum { BANK_BITS = 5 };
_Static_assert(GPU_MAX_L1_BANKS <= 1 << BANK_BITS, "a time and a bank share a word");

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
    const gpu_queue *inbox = l1->inbox;
    return inbox->head == inbox->tail ? GPU_NEVER
                                      : gpu_cycle_from(inbox->head->time) + GPU_REPLY_CYCLES;
}

TPK_INLINE void answer(gpu_sm *sm, uint16_t number, uint64_t cycle)
{
    gpu_request *request = &sm->memory_unit.requests[number];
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

TPK_INLINE void fill(gpu_sm *sm, const gpu_packet *reply, uint64_t cycle)
{
    gpu_l1 *l1 = &sm->l1;
    struct cache_line *line = &l1->tags.lines[reply->detail];
    const unsigned sector = gpu_sector_of(reply->address);
    const uint16_t newest = (uint16_t)line->detail[sector];
    gpu_end_fetch(line, sector);
    l1->fetches--;
    write_back(sm, reply->request, cycle);
    if (newest != 0) {
        const uint16_t oldest = l1->merged[newest].next;
        l1->merged[newest].next = l1->free_merged;
        const uint16_t end = l1->free_merged;
        l1->free_merged = oldest;
        for (uint16_t at = oldest; at != end; at = l1->merged[at].next) {
            write_back(sm, l1->merged[at].request, cycle);
        }
    }
}

TPK_INLINE void take_reply(gpu_sm *sm, uint64_t cycle)
{
    const gpu_packet *reply = sm->l1.inbox->head++;
    sm->context->memory->in_flight--;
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
    return cache_tags_install(&l1->tags, set, victim, address >> GPU_LINE_BITS);
}

/* The first cycle in which the miss queue has room for a read, which needs two places. */
TPK_INLINE uint64_t queue_room_at(const gpu_sm *sm)
{
    const uint64_t places = max64(sm->context->config->l1.cache.miss_queue, 2) - 2;
    return gpu_queue_is_full(sm->l1.outbox) ? GPU_NEVER : max64(sm->l1.sent_at, places) - places;
}

TPK_INLINE gpu_packet packet_of(const gpu_sm *sm, const gpu_lookup *lookup, uint32_t detail)
{
    const gpu_request *request = &sm->memory_unit.requests[lookup->request];
    return (gpu_packet){.address = lookup->address,
                        .detail = detail,
                        .op = request->op_index,
                        .request = lookup->request,
                        .warp = request->slot,
                        .kind = lookup->kind,
                        .from = sm->number};
}

TPK_INLINE void send(gpu_sm *sm, const gpu_lookup *lookup, uint32_t detail, uint64_t cycle)
{
    sm->l1.sent_at = max64(sm->l1.sent_at, cycle) + 1;
    gpu_send(sm, packet_of(sm, lookup, detail), sm->l1.sent_at);
}

/* In this and the next, `index` is 0 on a line miss, and is set to the line that was used. */
TPK_INLINE unsigned look_up_write(gpu_sm *sm, const gpu_lookup *lookup, uint32_t *index,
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
            kept ? gpu_write_sector(line, sector, lookup->bytes) : gpu_drop_sector(line, sector);
        l1->dirty_lines += line->dirty != 0;
    }
    sm->context->tally->counters.l1_writes_through++;
    send(sm, lookup, lookup->bytes, cycle);
    return outcome;
}

TPK_INLINE bool merge(gpu_sm *sm, struct cache_line *line, unsigned sector, uint16_t request)
{
    gpu_l1 *l1 = &sm->l1;
    uint16_t number = l1->free_merged;
    if (line->readers[sector] >= sm->context->l1.mshr_merges ||
        (number == 0 && l1->used_merged == GPU_MAX_MERGED_READS)) {
        return false;
    }
    if (number != 0) {
        l1->free_merged = l1->merged[number].next;
    } else {
        number = ++l1->used_merged;
    }
    /* Entry 0 stands in for the newest of an empty list. */
    gpu_merged_read *newest = &l1->merged[line->detail[sector]];
    l1->merged[0].next = number;
    l1->merged[number] = (gpu_merged_read){request, newest->next};
    newest->next = number;
    line->detail[sector] = number;
    line->readers[sector]++;
    return true;
}

TPK_INLINE unsigned look_up_read(gpu_sm *sm, const gpu_lookup *lookup, uint32_t *index,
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
    send(sm, lookup, *index, cycle);
    return outcome;
}

TPK_INLINE void count(gpu_sm *sm, const gpu_lookup *lookup, enum gpu_outcome outcome,
                      uint64_t retries, uint64_t cycle)
{
    gpu_tally *tally = sm->context->tally;
    struct gpu_unit_counters *unit = &tally->counters.sms[sm->number];
    const uint32_t op = sm->memory_unit.requests[lookup->request].op_index;
    gpu_count_lookup(tally, SIM_LEVEL_L1, unit, op, lookup->kind, outcome);
    gpu_count_retries(&tally->counters.l1, unit, lookup->kind, retries);
    if (TPK_UNLIKELY(tally->logs)) {
        const gpu_packet packet = packet_of(sm, lookup, 0);
        gpu_log(tally, cycle, SIM_LEVEL_L1, sm->number, &packet, gpu_outcome_name(outcome));
    }
}

/* `fill_at` is the earliest that a line or a merge place can come free. */
TPK_INLINE void look_up(gpu_sm *sm, gpu_l1_bank *bank, uint64_t cycle, uint64_t fill_at)
{
    gpu_lookup *lookup = &bank->ring[bank->head];
    uint32_t index = cache_tags_find(&sm->l1.tags, lookup->address >> GPU_LINE_BITS);
    const unsigned outcome = lookup->kind & GPU_PACKET_WRITE
                                 ? look_up_write(sm, lookup, &index, cycle)
                                 : look_up_read(sm, lookup, &index, cycle);
    if (outcome >= GPU_OUTCOMES) {
        bank->need = outcome == LACKS_MSHR ? GPU_NEEDS_MSHR : GPU_NEEDS_QUEUE;
        bank->due_at = outcome == LACKS_FILL ? fill_at : cycle + 1;
        return;
    }
    if (index != 0 && sm->context->l1.least_recent) {
        cache_tags_touch(&sm->l1.tags, index);
    }
    count(sm, lookup, outcome, cycle - max64(lookup->cycle, bank->free_at), cycle);
    lookup->cycle = cycle;
    bank->free_at = cycle + 1;
    bank->need = GPU_NEEDS_NOTHING;
    bank->head = bank->head + 1 == sm->context->l1_latency ? 0 : bank->head + 1;
    bank->due_at = --bank->count == 0 ? GPU_NEVER : max64(bank->ring[bank->head].cycle, cycle + 1);
}

/* The cycle of the next lookup, then its bank. */
TPK_INLINE uint64_t next_lookup(const gpu_sm *sm, uint64_t now)
{
    const gpu_l1 *l1 = &sm->l1;
    const uint64_t latest = GPU_NEVER >> BANK_BITS;
    const uint64_t room_at = max64(min64(queue_room_at(sm), latest), now);
    const uint64_t met_at[GPU_NEEDS] = {
        [GPU_NEEDS_NOTHING] = now,
        [GPU_NEEDS_QUEUE] = room_at,
        [GPU_NEEDS_MSHR] = l1->fetches < sm->context->l1.mshr_entries ? room_at : latest,
    };
    uint64_t first = UINT64_MAX;
    for (uint32_t number = 0; number < sm->context->config->l1.banks; number++) {
        const gpu_l1_bank *bank = &l1->banks[number];
        first = min64(first,
                      max64(min64(bank->due_at, latest), met_at[bank->need]) << BANK_BITS | number);
    }
    return first;
}

uint64_t gpu_l1_next_event(const gpu_sm *sm)
{
    return min64(next_reply(&sm->l1), next_lookup(sm, 0) >> BANK_BITS);
}

TPK_CLONED static void run_l1(gpu_sm *sm, uint64_t end, uint64_t window_end)
{
    for (uint64_t now = sm->now;;) {
        const uint64_t lookup = next_lookup(sm, now);
        const uint64_t reply_at = max64(next_reply(&sm->l1), now);
        now = min64(lookup >> BANK_BITS, reply_at);
        if (now >= end) {
            return;
        }
        if (reply_at == now) {
            take_reply(sm, now);
        } else {
            look_up(sm, &sm->l1.banks[lookup % bit(BANK_BITS)], now, min64(reply_at, window_end));
        }
    }
}

void gpu_l1_run(gpu_sm *sm, uint64_t end, uint64_t window_end)
{
    run_l1(sm, end, window_end);
}
