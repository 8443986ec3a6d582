/* The memory unit, which all schedulers share. It takes one instruction at a time, the oldest of
 * those in the schedulers' latches, and passes its sectors to L1's banks or to the crossbar. */
#include "gpu/sm/internal.h"

static bool is_copy(const gpu_op *op)
{
    return (op->op_class.flags & (TPK_CLASS_ASYNC_COPY | TPK_CLASS_BULK_COPY)) != 0;
}

static bool is_bulk(const gpu_op *op)
{
    return (op->op_class.flags & TPK_CLASS_BULK_COPY) != 0;
}

/* The rank of the block whose shared memory a generic access names; GPU_MAX_CLUSTER if none. Their
 * windows follow each other from the kernel's shared base. */
static unsigned rank_of(const gpu_block *block, const gpu_op *op, const tpk_gpu_inst *inst)
{
    const tpk_kernel *kernel = &block->launch->kernel;
    if (block->cluster == NULL || op->op_class.space != TPK_SPACE_GENERIC || inst->mask == 0 ||
        (inst->op->flags & TPK_OP_MEMORY) == 0 || kernel->shared_base == 0 ||
        tpk_resolve_space(TPK_SPACE_GENERIC, inst, kernel) == TPK_SPACE_LOCAL) {
        return GPU_MAX_CLUSTER;
    }
    const uint64_t rank = (inst->base - kernel->shared_base) >> GPU_RANK_SHIFT;
    return rank < block->cluster->size ? (unsigned)rank : GPU_MAX_CLUSTER;
}

/* A shared access that skips L1 is one to another block's memory. */
static gpu_begun_access begin_cluster_access(gpu_sm *sm, unsigned slot, unsigned turn,
                                             bool is_remote)
{
    gpu_pool *accesses = &sm->memory_unit.accesses;
    gpu_warp *warp = &sm->warps[slot];
    if (!gpu_pool_has_room(sm->context->memory->heap, accesses, sizeof(gpu_access))) {
        return (gpu_begun_access){0};
    }
    const uint32_t number = gpu_pool_take(accesses, sizeof(gpu_access));
    *gpu_access_at(sm, number) =
        (gpu_access){.count = tpk_shared_cycles(warp->inst, sm->context->config->sm.shared_banks),
                     .op = warp->op,
                     .issued_at = sm->now,
                     .slot = (uint16_t)slot,
                     .turn = (uint8_t)turn,
                     .kind = is_remote ? GPU_PACKET_SKIPS_L1 : 0,
                     .shared = true};
    sm->warp_waits[slot].atomic_at = GPU_NEVER;
    return (gpu_begun_access){number, gpu_warp_advance(sm->context, warp)};
}

gpu_begun_access gpu_begin_special_access(gpu_sm *sm, unsigned slot, unsigned turn)
{
    const gpu_warp *warp = &sm->warps[slot];
    const gpu_block *block = &sm->blocks[warp->block];
    const unsigned rank = rank_of(block, warp->op, warp->inst);
    if (rank != GPU_MAX_CLUSTER) {
        return begin_cluster_access(sm, slot, turn, rank != block->rank);
    }
    if (!is_bulk(warp->op)) {
        return gpu_begin_access(sm, slot, turn);
    }
    gpu_warp_waits *waits = &sm->warp_waits[slot];
    uint8_t group = 0;
    if (warp->op->op_class.access == TPK_ACCESS_STORE) {
        group = waits->committed % GPU_COPY_GROUPS;
        waits->open_copies[group]++;
    } else if ((warp->inst->op->flags & TPK_OP_TMA) != 0 && warp->inst->mask != 0) {
        group = gpu_begin_bulk_load(sm, slot, &warp->inst->extra->tma);
    }
    const gpu_begun_access begun = gpu_begin_access(sm, slot, turn);
    if (begun.number != 0) {
        gpu_access_at(sm, begun.number)->group = group;
    }
    return begun;
}

/* `group` is a group of the warp's copies, or for a bulk load the number of its signal. */
static void end_copy(gpu_sm *sm, unsigned slot, const gpu_op *op, unsigned group, uint64_t cycle)
{
    gpu_warp_waits *waits = &sm->warp_waits[slot];
    if (is_bulk(op) && op->op_class.access != TPK_ACCESS_STORE) {
        if (group != 0) {
            gpu_end_bulk_load(sm, slot, group, cycle + sm->context->config->sm.tma_latency);
        }
        return;
    }
    waits->copies_at[group] = max64(waits->copies_at[group], cycle);
    if (--waits->open_copies[group] == 0 && waits->copies_mbarrier[group] != 0) {
        gpu_end_copy_group(sm, slot, group);
    }
}

TPK_INLINE void end_instruction(gpu_sm *sm, unsigned slot, const gpu_op *op, unsigned group,
                                uint64_t cycle)
{
    const tpk_op_class *op_class = &op->op_class;
    if (TPK_UNLIKELY(op_class->access == TPK_ACCESS_ATOMIC)) {
        sm->warp_waits[slot].atomic_at =
            cycle - 1; /* as the reply is taken, before it is written */
    } else if (TPK_UNLIKELY(is_copy(op))) {
        end_copy(sm, slot, op, group, cycle);
    }
    gpu_end_at(sm, slot, op, cycle);
    gpu_close_instruction(sm, sm->context->shape.counts_pcs, slot, op, cycle);
}

TPK_INLINE bool is_posted(const gpu_sm *sm, const gpu_op *op)
{
    return sm->context->config->sm.posted_stores && op->op_class.access == TPK_ACCESS_STORE &&
           !is_copy(op);
}

TPK_INLINE void end_posted(gpu_posted *posted, uint64_t cycle)
{
    posted->count--;
    posted->end = max64(posted->end, cycle + 1);
}

TPK_CLONED static void finish_request(gpu_sm *sm, uint32_t number)
{
    gpu_request request = *gpu_request_at(sm, number);
    gpu_pool_return(&sm->memory_unit.requests, number, sizeof request);
    if (is_posted(sm, request.op)) {
        end_posted(&sm->posted, request.done_at);
        end_posted(&sm->context->posted[request.op->place], request.done_at);
        return;
    }
    __builtin_prefetch(sm->warps[request.slot].inst);
    if (request.op->op_class.access == TPK_ACCESS_LOAD) {
        request.done_at += is_copy(request.op) ? 0 : request.group;
        const uint64_t latency = request.done_at - request.issued_at;
        stats_sample(&sm->context->counters.load_latency, latency);
        if (TPK_UNLIKELY(sm->context->shares != NULL)) {
            stats_sample(&sm->context->shares[request.op->place].load_latency, latency);
        }
    }
    end_instruction(sm, request.slot, request.op, request.group, request.done_at);
}

void gpu_memory_unit_finish(gpu_sm *sm, uint32_t number)
{
    finish_request(sm, number);
}

/* The latch goes to the first collector that is ready, however long another has waited. With direct
 * issue, it goes to the oldest of the queue. */
TPK_INLINE void refill_latch(gpu_sm *sm, gpu_scheduler_state *scheduler)
{
    if (scheduler->memory_waiters == 0) {
        return;
    }
    const bool is_direct = sm->context->shape.collectors == 0;
    const uint64_t earliest = is_direct ? 0 : gpu_fine(sm->now);
    uint64_t best = UINT64_MAX;
    for (uint32_t waiters = scheduler->memory_waiters; waiters != 0; waiters &= waiters - 1) {
        const uint64_t time = max64(scheduler->access_read_at[first_of(waiters)], earliest);
        best = min64(best, time * GPU_MAX_COLLECTORS + first_of(waiters));
    }
    const uint64_t time = max64(best / GPU_MAX_COLLECTORS, gpu_fine(sm->now));
    scheduler->memory_waiters ^= (uint32_t)bit(best % GPU_MAX_COLLECTORS);
    gpu_latch_access(sm, scheduler, best % GPU_MAX_COLLECTORS, time);
    if (!is_direct) {
        sm->collect_at = min64(sm->collect_at, gpu_cycle_of(time));
    } else if (sm->closed[GPU_PIPE_MEMORY] & scheduler->warps) {
        sm->closed[GPU_PIPE_MEMORY] ^= scheduler->warps;
        sm->blocked &= ~scheduler->warps;
        scheduler->opened_at[GPU_PIPE_MEMORY] = sm->now;
    }
}

TPK_INLINE uint64_t age_if_ready(const gpu_sm *sm, size_t scheduler)
{
    return sm->memory_unit.ages[scheduler] | all_if(sm->memory_unit.ready_at[scheduler] > sm->now);
}

/* Returns the number of its access. */
TPK_INLINE uint32_t take_oldest(gpu_sm *sm)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    uint64_t best = min64(min64(age_if_ready(sm, 0), age_if_ready(sm, 1)),
                          min64(age_if_ready(sm, 2), age_if_ready(sm, 3)));
    for (size_t i = GPU_USUAL_SCHEDULERS; TPK_UNLIKELY(i < sm->context->shape.schedulers); i++) {
        best = min64(best, age_if_ready(sm, i));
    }
    const size_t number = best % GPU_MAX_SCHEDULERS;
    const uint32_t access = unit->latched[number];
    unit->ready_at[number] = GPU_NEVER;
    refill_latch(sm, &sm->schedulers[number]);
    return access;
}

TPK_INLINE void leave(gpu_sm *sm)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    const uint64_t *ready_at = unit->ready_at;
    uint64_t first = min64(min64(ready_at[0], ready_at[1]), min64(ready_at[2], ready_at[3]));
    for (size_t i = GPU_USUAL_SCHEDULERS; TPK_UNLIKELY(i < sm->context->shape.schedulers); i++) {
        first = min64(first, ready_at[i]);
    }
    unit->start_at = max64(first, max64(unit->cycle, unit->open_at));
}

TPK_INLINE bool begin_request(gpu_sm *sm, const gpu_access *access)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    gpu_memory *memory = sm->context->memory;
    if (!gpu_pool_has_room(memory->heap, &unit->requests, sizeof(gpu_request))) {
        return false;
    }
    unit->request = gpu_pool_take(&unit->requests, sizeof(gpu_request));
    *gpu_request_at(sm, unit->request) = (gpu_request){.remaining = access->count,
                                                       .slot = access->slot,
                                                       .group = access->group,
                                                       .op = access->op,
                                                       .issued_at = access->issued_at};
    if (is_posted(sm, access->op)) {
        sm->posted.count++;
        sm->context->posted[access->op->place].count++;
        end_instruction(sm, access->slot, access->op, 0, unit->cycle);
    }
    return true;
}

/* Passes on what sectors it can. True if that was all of them, and the access is gone. */
TPK_INLINE bool pass_on(gpu_sm *sm, uint32_t number)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    gpu_access *access = gpu_access_at(sm, number);
    const uint32_t count = access->count;
    if ((unit->request == 0 && !begin_request(sm, access)) || !gpu_pass_sectors(sm, access)) {
        return false;
    }
    /* Only a copy has a group, so other loads keep their delay there. */
    if (!is_copy(access->op) && (access->kind & GPU_PACKET_SKIPS_L1) == 0) {
        const uint64_t passes = min64(unit->cycle - unit->entered_at, count);
        gpu_request_at(sm, unit->request)->group =
            (uint16_t)((passes - 1) * sm->context->config->sm.return_delay);
    }
    gpu_pool_return(&unit->accesses, number, sizeof *access);
    unit->request = 0;
    return true;
}

static void exchange_with_tma(gpu_memory_unit *unit, gpu_tma *tma)
{
    const gpu_tma own = *tma;
    tma->cycle = unit->cycle;
    tma->request = unit->request;
    tma->next_sector = unit->next_sector;
    unit->cycle = own.cycle;
    unit->request = own.request;
    unit->next_sector = own.next_sector;
}

/* The TMA sends its sectors as the memory unit does, so it borrows that unit's fields meanwhile. */
static void run_tma(gpu_sm *sm)
{
    gpu_ring *queue = &sm->tma.accesses;
    sm->tma.cycle = max64(sm->tma.cycle, sm->now);
    exchange_with_tma(&sm->memory_unit, &sm->tma);
    while (gpu_ring_size(queue) != 0 &&
           pass_on(sm, *(uint32_t *)gpu_ring_at(queue, queue->head, sizeof(uint32_t)))) {
        queue->head++;
        sm->memory_unit.cycle++;
    }
    exchange_with_tma(&sm->memory_unit, &sm->tma);
}

static bool hand_to_tma(gpu_sm *sm, uint32_t number)
{
    gpu_ring *queue = &sm->tma.accesses;
    if (gpu_ring_size(queue) == GPU_TMA_QUEUE) {
        return false;
    }
    *(uint32_t *)gpu_ring_at(queue, queue->tail++, sizeof number) = number;
    run_tma(sm);
    return true;
}

TPK_CLONED static void resume_access(gpu_sm *sm)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    unit->cycle = max64(unit->cycle, sm->now);
    if (TPK_UNLIKELY(is_bulk(gpu_access_at(sm, unit->access)->op)) ? hand_to_tma(sm, unit->access)
                                                                   : pass_on(sm, unit->access)) {
        leave(sm);
        unit->access = unit->used_banks = 0;
    }
}

void gpu_memory_unit_resume(gpu_sm *sm)
{
    if (TPK_UNLIKELY(gpu_ring_size(&sm->tma.accesses) != 0)) {
        run_tma(sm);
    }
    if (sm->memory_unit.access != 0) {
        resume_access(sm);
    }
}

/* From the end of a shared access's cycles in the unit. */
TPK_INLINE uint64_t shared_latency(const gpu_sm *sm, const gpu_access *access)
{
    enum { CYCLES_IN_UNIT = 4 };
    const uint64_t delay = access->op->result_count != 0 ? sm->context->config->sm.return_delay : 0;
    const uint64_t latency = (uint64_t)access->op->latency + (max64(access->count, 1) - 1) * delay;
    if (TPK_UNLIKELY(sm->has_clusters) && (access->kind & GPU_PACKET_SKIPS_L1) != 0) {
        return max64(latency + CYCLES_IN_UNIT, sm->context->config->sm.cluster_latency) -
               CYCLES_IN_UNIT;
    }
    return latency;
}

TPK_CLONED static void start_access(gpu_sm *sm)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    const uint32_t number = take_oldest(sm);
    const gpu_access *access = gpu_access_at(sm, number);
    unit->entered_at = sm->now;
    unit->open_at = sm->now + access->op->interval;
    if (access->shared || access->count == 0) {
        unit->cycle = sm->now + max64(access->count, 1);
        end_instruction(sm, access->slot, access->op, access->group,
                        unit->cycle + (access->shared ? shared_latency(sm, access) : 0));
        gpu_pool_return(&unit->accesses, number, sizeof *access);
        leave(sm);
    } else {
        unit->cycle = sm->now + 1;
        unit->start_at = GPU_NEVER;
        unit->access = number;
        resume_access(sm);
    }
}

void gpu_memory_unit_start(gpu_sm *sm)
{
    start_access(sm);
}
