/* The memory unit, which all schedulers share. It takes one instruction at a time in order of
 * issue, and passes its sectors to L1's banks or straight to the crossbar. */
#include "gpu/sm/internal.h"

TPK_INLINE gpu_access *access_at(const gpu_memory_unit *unit, uint32_t position)
{
    return gpu_ring_at(&unit->accesses, position, sizeof(gpu_access));
}

static void end_bulk_load(gpu_sm *sm, unsigned slot, unsigned mbarrier, uint64_t cycle)
{
    const unsigned block = sm->warps[slot].block;
    gpu_block_waits *waits = &sm->block_waits[block];
    waits->copies_ended[mbarrier]++;
    waits->copies_at[mbarrier] = max64(waits->copies_at[mbarrier], cycle);
    for (uint64_t warps = sm->blocks[block].running; warps != 0; warps &= warps - 1) {
        if (sm->warps[first_of(warps)].hold == GPU_HOLD_MBARRIER) {
            gpu_warp_reconsider(sm, first_of(warps), cycle);
        }
    }
}

TPK_INLINE void end_instruction(gpu_sm *sm, unsigned slot, const gpu_op *op, unsigned group,
                                uint64_t cycle)
{
    const tpk_op_class *op_class = &op->op_class;
    gpu_warp_waits *waits = &sm->warp_waits[slot];
    if (TPK_UNLIKELY(op_class->access == TPK_ACCESS_ATOMIC)) {
        waits->atomic_at = cycle - 1; /* as the reply is taken, before it is written */
    } else if (TPK_UNLIKELY(op_class->flags & TPK_CLASS_ASYNC_COPY)) {
        waits->open_copies[group]--;
        waits->copies_at[group] = max64(waits->copies_at[group], cycle);
    } else if (TPK_UNLIKELY(op_class->flags & TPK_CLASS_BULK_COPY) &&
               op_class->access == TPK_ACCESS_LOAD) {
        end_bulk_load(sm, slot, group, cycle);
    }
    gpu_warp *warp = &sm->warps[slot];
    gpu_write_results(sm, slot, op, cycle);
    warp->busy_until = max64(warp->busy_until, cycle);
    warp->open--;
    waits->open_results -= op->result_count != 0;
    if (warp->hold == GPU_HOLD_REGISTER ? warp->awaited == op->stamp
                                        : warp->hold != GPU_HOLD_NONE) {
        gpu_warp_reconsider(sm, slot, cycle);
    }
}

void gpu_memory_unit_finish(gpu_sm *sm, uint32_t number)
{
    const gpu_request request = *gpu_request_at(sm, number);
    gpu_pool_return(&sm->memory_unit.requests, number, sizeof request);
    sm->context->memory->in_flight--;
    if (request.op->op_class.access == TPK_ACCESS_LOAD) {
        stats_sample(&sm->context->tally->counters.load_latency,
                     request.done_at - request.issued_at);
    }
    end_instruction(sm, request.slot, request.op, request.group, request.done_at);
}

/* A collector or the pipe has come free at a time that is now known. */
TPK_INLINE void unpark(gpu_sm *sm)
{
    if (sm->parked != 0) {
        sm->ready |= sm->parked;
        sm->parked = 0;
        for (unsigned pipe = 0; pipe < GPU_PIPES; pipe++) {
            sm->collected_at[pipe] &= ~GPU_NEVER;
        }
    }
}

/* The instruction leaves its collector for the latch in front of the unit. */
TPK_INLINE void latch(gpu_scheduler_state *scheduler, gpu_access *access)
{
    access->ready_at = max64(access->ready_at, scheduler->ports[GPU_PIPE_MEMORY].latch_free_at);
    scheduler->collector_free_at[access->collector] = access->ready_at;
}

/* Gives the oldest access without a collector one, unless none is in sight. */
TPK_INLINE bool collect(gpu_sm *sm)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    gpu_access *access = access_at(unit, unit->collected);
    gpu_scheduler_state *scheduler = gpu_scheduler_of(sm, access->slot);
    unsigned collector = 0;
    const uint64_t time = gpu_find_collector(sm, scheduler, GPU_PIPE_MEMORY,
                                             max64(access->issued_at + 1, sm->now), &collector);
    if (time >= GPU_NEVER) {
        return false;
    }
    access->collector = (uint16_t)collector;
    access->ready_at = gpu_collect(sm, scheduler, access->slot, access->op, time, sm->now);
    scheduler->collected[collector].pipe = GPU_PIPES;
    scheduler->uncollected = 0;
    if (scheduler->unstarted++ == 0) {
        latch(scheduler, access);
    } else {
        scheduler->collector_free_at[collector] = GPU_NEVER;
        access_at(unit, scheduler->last_access)->next = unit->collected;
    }
    scheduler->last_access = unit->collected++;
    return true;
}

TPK_INLINE void enter(gpu_sm *sm, const gpu_access *access)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    gpu_scheduler_state *scheduler = gpu_scheduler_of(sm, access->slot);
    unit->cycle = max64(max64(unit->cycle, sm->now), gpu_cycle_of(access->ready_at) + 1);
    scheduler->ports[GPU_PIPE_MEMORY].latch_free_at = gpu_fine(unit->cycle);
    unit->used_banks = 0;
    if (--scheduler->unstarted != 0) {
        latch(scheduler, access_at(unit, access->next));
    }
    unpark(sm);
}

/* These two return how many sectors they could pass on. The first passes one a cycle. */
TPK_INLINE uint32_t pass_to_crossbar(gpu_sm *sm, gpu_packet *packet, const tpk_sector *sectors,
                                     uint32_t count)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    uint32_t passed = 0;
    for (; passed < count && !gpu_outbox_is_full(sm); passed++) {
        packet->address = sectors[passed].address;
        packet->detail = sectors[passed].bytes;
        gpu_send(sm, packet, unit->cycle + passed);
    }
    unit->cycle += passed - (passed == count);
    sm->context->tally->counters.l1_skipped += passed;
    if (sm->context->config->perfect_memory) {
        sm->l1.event_at = 0;
    }
    return passed;
}

/* In order, and in each cycle one to a bank, as long as its pipeline has room. */
TPK_INLINE uint32_t pass_to_banks(gpu_sm *sm, const gpu_packet *packet, const tpk_sector *sectors,
                                  uint32_t count)
{
    const gpu_sm_context *context = sm->context;
    gpu_memory_unit *unit = &sm->memory_unit;
    gpu_l1 *l1 = &sm->l1;
    const uint32_t latency = context->l1_latency;
    const uint32_t shift = context->l1_bank_shift;
    const uint32_t last_bank = context->config->l1.banks - 1;
    const uint32_t all_banks = (uint32_t)(bit(last_bank + 1) - 1);
    uint64_t cycle = unit->cycle;
    uint64_t conflicts = 0;
    uint32_t used = unit->used_banks;
    uint32_t passed = 0;
    for (; passed < count; passed++) {
        const unsigned number = (sectors[passed].address >> shift) & last_bank;
        gpu_ring *lookups = &l1->banks[number].lookups;
        const uint32_t waiting = gpu_ring_size(lookups);
        if (waiting == latency) {
            break;
        }
        const uint64_t room_at = gpu_packet_at(lookups, lookups->tail - latency)->time;
        const uint64_t passed_at = max64(cycle + (used >> number & 1), room_at);
        conflicts += passed_at - cycle - (used == all_banks);
        used = (used & (uint32_t)all_if(passed_at == cycle)) | (uint32_t)bit(number);
        cycle = passed_at;
        gpu_packet *lookup = gpu_packet_at(lookups, lookups->tail++);
        *lookup = *packet;
        lookup->time = cycle + latency;
        lookup->address = sectors[passed].address;
        lookup->detail = sectors[passed].bytes;
        const uint64_t key =
            gpu_bank_key(max64(cycle + latency, l1->banks[number].free_at), number);
        l1->due[number] = min64(l1->due[number], key | all_if(waiting != 0));
    }
    l1->event_at = min64(l1->event_at, (unit->cycle + latency) | all_if(passed == 0));
    unit->cycle = cycle;
    unit->used_banks = used;
    context->tally->counters.l1_bank_conflicts += conflicts;
    return passed;
}

/* False if the access must wait for room. */
TPK_INLINE bool pass_sectors(gpu_sm *sm, gpu_access *access)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    const tpk_sector *sectors = (const tpk_sector *)(unit->sectors.data + unit->next_sector);
    gpu_packet packet = {.op = gpu_stamp_index(access->op->stamp),
                         .request = (uint16_t)unit->request,
                         .warp = (uint8_t)access->slot,
                         .kind = (uint8_t)access->kind,
                         .from = sm->number};
    unit->cycle = max64(unit->cycle, sm->now);
    const uint32_t passed = access->kind & GPU_PACKET_SKIPS_L1
                                ? pass_to_crossbar(sm, &packet, sectors, access->count)
                                : pass_to_banks(sm, &packet, sectors, access->count);
    unit->next_sector += passed * sizeof *sectors;
    access->count -= passed;
    return access->count == 0;
}

/* Takes the first access as far as it can go. True if it has left the unit. */
TPK_INLINE bool serve(gpu_sm *sm, gpu_access *access)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    gpu_memory *memory = sm->context->memory;
    if (access->shared || access->count == 0) {
        enter(sm, access);
        unit->cycle += max64(access->count, 1);
        end_instruction(sm, access->slot, access->op, access->group,
                        unit->cycle + (access->shared ? (uint64_t)access->op->latency : 0));
        return true;
    }
    if (unit->request == 0) {
        if (!gpu_pool_has_room(memory->heap, &unit->requests, sizeof(gpu_request))) {
            return false;
        }
        enter(sm, access);
        unit->cycle++;
        unit->request = gpu_pool_take(&unit->requests, sizeof(gpu_request));
        *gpu_request_at(sm, unit->request) = (gpu_request){.remaining = access->count,
                                                           .slot = access->slot,
                                                           .group = access->group,
                                                           .op = access->op,
                                                           .issued_at = access->issued_at};
        memory->in_flight++;
    }
    if (!pass_sectors(sm, access)) {
        return false;
    }
    unit->request = 0;
    return true;
}

TPK_CLONED static void run_unit(gpu_sm *sm)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    gpu_ring *accesses = &unit->accesses;
    for (bool served = true;;) {
        while (unit->collected != accesses->tail && collect(sm)) {
        }
        if (!served || accesses->head == unit->collected) {
            return;
        }
        served = serve(sm, access_at(unit, accesses->head));
        accesses->head += served;
    }
}

void gpu_memory_unit_run(gpu_sm *sm)
{
    run_unit(sm);
}

bool gpu_memory_unit_issue(gpu_sm *sm, unsigned slot, uint64_t now)
{
    gpu_warp *warp = &sm->warps[slot];
    gpu_warp_waits *waits = &sm->warp_waits[slot];
    const gpu_op *op = warp->op;
    gpu_access *access =
        gpu_ring_push(sm->context->memory->heap, &sm->memory_unit.accesses, sizeof *access);
    *access = (gpu_access){.op = op, .issued_at = now, .slot = (uint16_t)slot};
    gpu_write_results(sm, slot, op, GPU_UNKNOWN_CYCLE);
    warp->open++;
    waits->open_results += op->result_count != 0;
    if (TPK_UNLIKELY(op->op_class.access == TPK_ACCESS_ATOMIC)) {
        waits->atomic_at = GPU_NEVER;
    }
    gpu_scheduler_of(sm, slot)->uncollected = 1;
    const bool more = gpu_describe_access(sm, access);
    run_unit(sm);
    return more;
}
