/* From a warp's scheduler through the operand collectors to the units.
 *
 * An issued instruction waits in its pipe's issue register for one of the scheduler's collectors,
 * and holds that until its operands are read and the latch in front of its unit is free. So a busy
 * unit takes the collectors one by one, and then holds up the other pipes too. */
#include "gpu/sm/internal.h"

#include "util/slab.h"

enum { QUEUE_BITS = 4, ROUND_BITS = 32, PREFETCH_DISTANCE = 3 };
_Static_assert(GPU_MAX_SCHEDULERS <= 32 / QUEUE_BITS, "a pipe's queue is one word");

/* The fine time, from `earliest` on, at which a collector is free. The lowest goes to `*number`. */
TPK_INLINE uint64_t find_collector(gpu_sm_shape shape, const gpu_scheduler_state *scheduler,
                                   uint64_t earliest, size_t *number)
{
    uint64_t time = max64(scheduler->collector_free_at[0], earliest);
    *number = 0;
    for (size_t i = 1; i < shape.collectors; i++) {
        const uint64_t other = max64(scheduler->collector_free_at[i], earliest);
        *number ^= (*number ^ i) & all_if(other < time);
        time = min64(time, other);
    }
    return time;
}

TPK_INLINE size_t bank_of(const gpu_sm *sm, gpu_sm_shape shape, unsigned slot, unsigned bank)
{
    return shape.banks_are_power_of_two ? (bank + slot) & (sm->register_banks - 1)
                                        : (bank + slot) % sm->register_banks;
}

/* Each bank gives one operand a step, but none in the first step of a cycle that writes it. Returns
 * the fine time of the step after the last read. */
TPK_INLINE uint64_t read_operands(const gpu_sm *sm, gpu_sm_shape shape,
                                  gpu_scheduler_state *scheduler, unsigned slot, const gpu_op *op,
                                  uint64_t collected_at)
{
    const uint64_t step = shape.read_period;
    const uint64_t first = collected_at + step;
    uint64_t done = first;
    for (size_t i = 0; i < op->read_count; i++) {
        const size_t bank = bank_of(sm, shape, slot, op->read_banks[i]);
        uint64_t time = max64(first, scheduler->bank_free_at[bank]);
        const uint32_t write = scheduler->writes[0][gpu_cycle_of(time) % GPU_WRITE_HISTORY];
        time += step << (write == (uint32_t)(time + bank));
        scheduler->bank_free_at[bank] = time;
        done = max64(done, time);
    }
    return done;
}

/* Sets the end of an instruction that enters its unit at `start`, and returns that cycle. */
TPK_INLINE uint64_t book_result(gpu_sm *sm, gpu_sm_shape shape, gpu_scheduler_state *scheduler,
                                unsigned slot, const gpu_op *op, uint64_t start)
{
    const uint64_t end = start + (uint64_t)(int64_t)op->latency;
    scheduler->writes[op->result_count == 0][end % GPU_WRITE_HISTORY] =
        (uint32_t)(gpu_fine(end) + bank_of(sm, shape, slot, op->result_bank));
    gpu_end_at(sm, slot, op, end);
    return end;
}

/* As in Accel-Sim, a latch prefers a scheduler's first collector, however long the second has
 * waited. So the second's instruction goes after `op`, which takes the turn that this returns. */
TPK_INLINE uint64_t overtake(gpu_sm *sm, gpu_sm_shape shape, gpu_scheduler_state *scheduler,
                             const gpu_op *op)
{
    const gpu_op *passed = scheduler->held_ops[1];
    const unsigned slot = scheduler->held_slots[1];
    gpu_warp *warp = &sm->warps[slot];
    const uint64_t turn = scheduler->held_starts[1];
    const uint64_t start = scheduler->unit_free_at[op->pipe] - passed->interval;
    scheduler->held_starts[1] = start;
    scheduler->collector_free_at[0] = scheduler->collector_free_at[1];
    scheduler->collector_free_at[1] = gpu_fine(turn);
    scheduler->latch_free_at[op->pipe] = gpu_fine(start);
    book_result(sm, shape, scheduler, slot, passed, start);
    const bool may_wait = warp->since >= turn + (uint64_t)(int64_t)passed->latency;
    if (may_wait & (warp->hold == GPU_HOLD_NONE)) {
        const uint64_t latest = gpu_latest_register(sm, slot, warp->op);
        gpu_charge_register(sm, shape.counts_pcs, warp,
                            latest & all_if(latest >> GPU_STAMP_BITS != GPU_UNKNOWN_CYCLE));
    }
    return turn;
}

/* An instruction on its way from a scheduler. */
typedef struct issued {
    gpu_scheduler_state *scheduler;
    const gpu_op *op;
    size_t pipe;
    unsigned slot;
} issued;

/* Takes an arithmetic instruction from its collector to its end, and returns that cycle. */
TPK_INLINE uint64_t execute(gpu_sm *sm, gpu_sm_shape shape, issued inst, size_t collector,
                            uint64_t read_at)
{
    gpu_scheduler_state *scheduler = inst.scheduler;
    const uint64_t latched = max64(read_at, scheduler->latch_free_at[inst.pipe]);
    uint64_t start = max64(gpu_cycle_of(latched) + 1, scheduler->unit_free_at[inst.pipe]);
    scheduler->collector_free_at[collector] = latched;
    scheduler->latch_free_at[inst.pipe] = gpu_fine(start);
    scheduler->unit_free_at[inst.pipe] = start + inst.op->interval;
    if ((collector | (scheduler->held_pipes[1] ^ inst.pipe) |
         (scheduler->collector_free_at[1] < read_at)) == 0) {
        start = overtake(sm, shape, scheduler, inst.op);
    }
    const size_t entry = collector == 1;
    scheduler->held_ops[entry] = inst.op;
    scheduler->held_pipes[entry] = (uint32_t)inst.pipe;
    scheduler->held_slots[entry] = inst.slot;
    scheduler->held_starts[entry] = start;
    return book_result(sm, shape, scheduler, inst.slot, inst.op, start);
}

TPK_INLINE void collect_access(gpu_sm *sm, gpu_scheduler_state *scheduler, size_t collector,
                               uint64_t read_at)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    scheduler->held_pipes[collector == 1] = GPU_PIPE_MEMORY;
    scheduler->accesses[collector] = scheduler->issued_access;
    if (unit->ready_at[scheduler->number] != GPU_NEVER) {
        scheduler->access_read_at[collector] = read_at;
        scheduler->collector_free_at[collector] = GPU_NEVER;
        scheduler->memory_waiters |= (uint32_t)bit(collector);
        return;
    }
    gpu_latch_access(sm, scheduler, collector, read_at);
    const uint64_t start_at = max64(gpu_cycle_of(read_at) + 1, unit->cycle);
    unit->start_at = min64(unit->start_at, start_at | all_if(unit->access != 0));
}

TPK_INLINE void close_pipe(gpu_sm *sm, issued inst, uint64_t collect_at)
{
    gpu_scheduler_state *scheduler = inst.scheduler;
    const size_t pipe = inst.pipe;
    scheduler->issued[pipe] = inst.op;
    scheduler->issued_slots[pipe] = inst.slot;
    scheduler->closed_pipes |= (uint32_t)bit(pipe);
    sm->closed[pipe] |= scheduler->warps;
    sm->blocked |= sm->wants[pipe] & scheduler->warps;
    sm->collect_at = min64(sm->collect_at, collect_at | all_if(sm->queue_bits[pipe] != 0));
    sm->queues[pipe] |= scheduler->number << sm->queue_bits[pipe];
    sm->queue_bits[pipe] += QUEUE_BITS;
    sm->waiting_pipes |= (uint32_t)bit(pipe);
}

TPK_INLINE void open_pipe(gpu_sm *sm, gpu_scheduler_state *scheduler, size_t pipe, uint64_t now)
{
    scheduler->closed_pipes ^= (uint32_t)bit(pipe);
    scheduler->opened_at[pipe] = now;
    sm->closed[pipe] ^= scheduler->warps;
    sm->blocked &= ~(sm->wants[pipe] & scheduler->warps);
    sm->queues[pipe] >>= QUEUE_BITS;
    sm->queue_bits[pipe] -= QUEUE_BITS;
    sm->waiting_pipes ^= (uint32_t)(sm->queue_bits[pipe] == 0) << pipe;
}

/* Gives the collectors that are free at one step to the instructions that wait. As in Accel-Sim,
 * only the oldest in each pipe of the whole SM may take one, so it holds up the other schedulers.
 * Returns the next fine time at which one may be taken. */
TPK_INLINE uint64_t collect_step(gpu_sm *sm, gpu_sm_shape shape, uint64_t time)
{
    uint64_t next = GPU_NEVER;
    /* The pipes go in rounds, each of which has its own bits of the word. */
    for (uint64_t turns = sm->waiting_pipes; turns != 0;) {
        turns >>= first_of(turns) & ROUND_BITS;
        const size_t pipe = first_of(turns);
        gpu_scheduler_state *scheduler = &sm->schedulers[sm->queues[pipe] % bit(QUEUE_BITS)];
        size_t collector = 0;
        const uint64_t free_at = find_collector(shape, scheduler, time, &collector);
        turns &= turns - 1;
        if (free_at > time) {
            next = min64(next, free_at);
            continue;
        }
        const issued inst = {scheduler, scheduler->issued[pipe], pipe,
                             scheduler->issued_slots[pipe]};
        open_pipe(sm, scheduler, pipe, gpu_cycle_of(time));
        turns |= (sm->waiting_pipes & bit(pipe)) << ROUND_BITS;
        sm->collected_at[pipe] = time;
        const uint64_t read_at = read_operands(sm, shape, scheduler, inst.slot, inst.op, time);
        if (pipe == GPU_PIPE_MEMORY) {
            collect_access(sm, scheduler, collector, read_at);
        } else {
            gpu_close_instruction(sm, shape.counts_pcs, inst.slot, inst.op,
                                  execute(sm, shape, inst, collector, read_at));
        }
    }
    return next;
}

TPK_INLINE void collect_waiting(gpu_sm *sm, gpu_sm_shape shape, uint64_t now)
{
    uint64_t time = gpu_fine(now);
    do {
        time = collect_step(sm, shape, time);
    } while (time < gpu_fine(now + 1));
    sm->collect_at = gpu_cycle_of(time);
}

/* Gives the instruction a collector for the next cycle, if nothing can come before it. */
TPK_INLINE void dispatch(gpu_sm *sm, gpu_sm_shape shape, issued inst, uint64_t now)
{
    gpu_scheduler_state *scheduler = inst.scheduler;
    size_t collector = 0;
    const uint64_t time = find_collector(
        shape, scheduler, max64(gpu_fine(now + 1), sm->collected_at[inst.pipe]), &collector);
    const uint64_t waits = (gpu_cycle_of(time) - (now + 1)) | scheduler->closed_pipes |
                           scheduler->memory_waiters | sm->queue_bits[inst.pipe];
    if (waits != 0) {
        gpu_open_instruction(sm, inst.slot, inst.op);
        close_pipe(sm, inst, gpu_cycle_of(time));
        return;
    }
    const uint64_t read_at = read_operands(sm, shape, scheduler, inst.slot, inst.op, time);
    sm->collected_at[inst.pipe] = time;
    if (inst.pipe == GPU_PIPE_MEMORY) {
        gpu_open_instruction(sm, inst.slot, inst.op);
        collect_access(sm, scheduler, collector, read_at);
    } else {
        execute(sm, shape, inst, collector, read_at);
    }
}

/* Counts the cycles since the warp's registers were ready, and the cycle of issue. */
TPK_INLINE void count_issue(gpu_sm *sm, gpu_sm_shape shape, issued inst, uint64_t now)
{
    gpu_warp *warp = &sm->warps[inst.slot];
    const uint32_t stamp = inst.op->stamp;
    const uint64_t opened_at = max64(inst.scheduler->opened_at[inst.pipe], warp->since);
    sm->warp_cycles[GPU_WARP_UNIT_BUSY +
                    (stamp & 1) * (GPU_WARP_MEMORY_UNIT - GPU_WARP_UNIT_BUSY)] +=
        opened_at - warp->since;
    sm->warp_cycles[GPU_WARP_NOT_SELECTED] += now - opened_at;
    sm->warp_cycles[GPU_WARP_ISSUED]++;
    sm->thread_instructions += tpk_count_lanes(warp->inst->mask);
    if (shape.counts_pcs) {
        uint64_t *counters = sm->context->tally->pcs[gpu_stamp_index(stamp)];
        counters[SIM_PC_EXECUTIONS]++;
        counters[SIM_PC_WARP_CYCLES] += now + 1 - warp->since;
    }
    warp->since = now + 1;
}

/* True if other warps may have become ready in this same cycle. */
TPK_INLINE bool issue(gpu_sm *sm, gpu_sm_shape shape, gpu_scheduler_state *scheduler, unsigned slot,
                      unsigned turn, uint64_t now)
{
    gpu_warp *warp = &sm->warps[slot];
    const issued inst = {scheduler, warp->op, warp->op->pipe, slot};
    scheduler->next_warp = slot + 1;
    sm->wants[inst.pipe] ^= bit(slot);
    sm->unfetched |= sm->half_used & bit(slot);
    sm->half_used ^= bit(slot);
    count_issue(sm, shape, inst, now);
    __builtin_prefetch((const char *)warp->inst + PREFETCH_DISTANCE * sizeof *warp->inst);
    bool more = false;
    if (inst.pipe == GPU_PIPE_MEMORY) {
        const gpu_begun_access begun = gpu_begin_access(sm, slot, turn);
        if (TPK_UNLIKELY(begun.number == 0)) {
            return false;
        }
        scheduler->issued_access = begun.number;
        more = begun.has_more;
    } else {
        more = TPK_UNLIKELY(inst.op->special) ? gpu_warp_pass(sm, slot)
                                              : gpu_warp_advance(sm->context, warp);
    }
    dispatch(sm, shape, inst, now);
    if (TPK_LIKELY(more > inst.op->special)) {
        gpu_want_pipe(sm, slot);
        gpu_await_registers(sm, shape.counts_pcs, slot, now);
        return false;
    }
    gpu_warp_synchronize(sm, slot, inst.op, more, now);
    return true;
}

static unsigned greedy_then_oldest(const gpu_sm *sm, uint64_t warps, unsigned last)
{
    if (warps >> last % GPU_MAX_WARPS_PER_SM & 1) {
        return last % GPU_MAX_WARPS_PER_SM;
    }
    unsigned oldest = first_of(warps);
    while ((warps &= warps - 1) != 0) {
        const unsigned slot = first_of(warps);
        oldest = sm->warps[slot].age < sm->warps[oldest].age ? slot : oldest;
    }
    return oldest;
}

TPK_INLINE uint64_t can_issue(const gpu_sm *sm)
{
    return sm->ready & ~(sm->blocked | sm->unfetched | sm->undecoded);
}

TPK_INLINE void wake_warps(gpu_sm *sm, uint64_t now)
{
    sm->ready |= sm->wheel[now % GPU_WHEEL];
    sm->wheel[now % GPU_WHEEL] = 0;
    sm->alarms &= ~bit(now % GPU_WHEEL);
}

/* The schedulers that have one of the warps, counting from `first`. */
TPK_INLINE uint64_t turns_of(uint64_t warps, unsigned schedulers, unsigned first)
{
    for (unsigned shift = schedulers; shift < GPU_MAX_WARPS_PER_SM; shift *= 2) {
        warps |= warps >> shift;
    }
    const uint64_t all = bit(schedulers) - 1;
    warps &= all;
    return (warps | warps << schedulers) >> first & all;
}

/* The schedulers take turns to go first. */
TPK_INLINE void schedule(gpu_sm *sm, gpu_sm_shape shape, uint64_t now)
{
    const unsigned schedulers = shape.schedulers;
    const unsigned first = (uint32_t)(now - sm->first_turn_at) % schedulers;
    uint64_t warps = can_issue(sm);
    for (uint64_t turns = turns_of(warps, schedulers, first); turns != 0;) {
        const unsigned turn = first_of(turns);
        gpu_scheduler_state *scheduler = &sm->schedulers[(first + turn) % schedulers];
        const uint64_t own = warps & scheduler->warps;
        const unsigned slot = shape.round_robin
                                  ? first_from(own, scheduler->next_warp)
                                  : greedy_then_oldest(sm, own, scheduler->next_warp - 1);
        sm->ready ^= bit(slot);
        if (TPK_UNLIKELY(sm->warps[slot].since > now)) {
            gpu_wake(sm, slot, sm->warps[slot].since, now);
            warps ^= bit(slot);
            turns ^= (uint64_t)(own == bit(slot)) << turn;
        } else if (TPK_UNLIKELY(issue(sm, shape, scheduler, slot, turn, now))) {
            wake_warps(sm, now);
            warps = can_issue(sm);
            turns = turns_of(warps, schedulers, first) & (UINT64_MAX - 1) << turn;
        } else {
            turns &= turns - 1;
        }
    }
}

/* The front end fills a few warps' buffers each cycle, in turn. The last takes a cycle longer. */
TPK_INLINE void fetch(gpu_sm *sm, unsigned width)
{
    uint64_t warps = rotate_right(sm->unfetched, sm->next_fetch);
    uint64_t left = 0;
    sm->undecoded = 0;
    if (TPK_UNLIKELY((unsigned)__builtin_popcountll(warps) >= width)) {
        left = warps;
        for (unsigned i = 0; i < width; i++) {
            sm->undecoded = bit((first_of(left) + sm->next_fetch) % GPU_MAX_WARPS_PER_SM);
            left &= left - 1;
        }
        warps ^= left;
    }
    sm->unfetched = rotate_right(left, -sm->next_fetch);
    sm->next_fetch += tpk_bit_width(warps);
}

TPK_INLINE uint64_t next_event(const gpu_sm *sm, uint64_t from)
{
    if (((sm->ready & ~sm->blocked) | sm->unfetched | sm->undecoded) != 0) {
        return from;
    }
    const uint64_t pipeline_at = max64(from, min64(sm->collect_at, sm->memory_unit.start_at));
    return min64(next_alarm(sm->alarms, from), pipeline_at);
}

TPK_INLINE uint64_t stop_at(const gpu_sm *sm, uint64_t end)
{
    return min64(end, sm->vacant_at + 1);
}

TPK_INLINE void run_core(gpu_sm *sm, gpu_sm_shape shape, uint64_t end)
{
    for (uint64_t now = sm->now; (now = next_event(sm, now)) < stop_at(sm, end); now++) {
        sm->now = now;
        if (sm->memory_unit.start_at <= now) {
            gpu_memory_unit_start(sm);
        }
        if (sm->collect_at <= now) {
            collect_waiting(sm, shape, now);
        }
        wake_warps(sm, now);
        schedule(sm, shape, now);
        fetch(sm, shape.fetch_width);
    }
    sm->now = stop_at(sm, end);
}

/* That of every shipped configuration. */
TPK_INLINE gpu_sm_shape usual_shape(bool counts_pcs)
{
    return (gpu_sm_shape){.schedulers = GPU_USUAL_SCHEDULERS,
                          .collectors = 2,
                          .read_period = GPU_FINE_CYCLE / 2,
                          .fetch_width = 4,
                          .round_robin = true,
                          .banks_are_power_of_two = true,
                          .counts_pcs = counts_pcs};
}

TPK_INLINE bool is_usual(const gpu_sm_shape *shape)
{
    const gpu_sm_shape usual = usual_shape(false);
    return shape->schedulers == usual.schedulers && shape->collectors == usual.collectors &&
           shape->read_period == usual.read_period && shape->fetch_width == usual.fetch_width &&
           shape->round_robin && shape->banks_are_power_of_two;
}

TPK_CLONED static void run_usual_core(gpu_sm *sm, uint64_t end)
{
    run_core(sm, usual_shape(false), end);
}

TPK_CLONED static void run_usual_core_by_pc(gpu_sm *sm, uint64_t end)
{
    run_core(sm, usual_shape(true), end);
}

TPK_CLONED static void run_any_core(gpu_sm *sm, uint64_t end)
{
    run_core(sm, sm->context->shape, end);
}

TPK_INLINE void run_memory_unit(gpu_sm *sm)
{
    if (sm->memory_unit.access != 0) {
        gpu_memory_unit_resume(sm);
    }
}

/* The SM has left the host's caches since its last window. Its misses there should overlap. */
TPK_INLINE void prefetch(const gpu_sm *sm)
{
    if ((sm->ready | sm->alarms | gpu_ring_size(sm->l1.inbox)) == 0) {
        return;
    }
    for (unsigned slot = 0; slot < sm->context->warp_slots; slot++) {
        const gpu_warp *warp = &sm->warps[slot];
        const char *next = warp->hold == GPU_HOLD_NONE ? (const char *)warp->inst : NULL;
        tpk_prefetch(next != NULL ? next : (const char *)sm,
                     PREFETCH_DISTANCE * sizeof *warp->inst);
    }
}

TPK_CLONED static void run_sm(gpu_sm *sm, uint64_t end)
{
    gpu_l1 *l1 = &sm->l1;
    const gpu_sm_shape *shape = &sm->context->shape;
    const bool usual = is_usual(shape);
    prefetch(sm);
    /* The crossbar may have brought replies, and made room. */
    run_memory_unit(sm);
    if ((gpu_ring_size(l1->inbox) | l1->lack_queue | l1->lack_mshr) != 0) {
        l1->event_at = 0;
    }
    while (sm->now < stop_at(sm, end)) {
        if (sm->now >= l1->simulated_until) {
            const uint64_t event = max64(sm->now, min64(next_event(sm, sm->now), l1->event_at));
            sm->now = min64(event, stop_at(sm, end));
            if (sm->now == stop_at(sm, end)) {
                return;
            }
            l1->simulated_until = min64(sm->now + sm->context->l1_latency, end);
            if (l1->event_at < l1->simulated_until) {
                gpu_l1_run(sm, l1->simulated_until);
                run_memory_unit(sm);
            }
        }
        if (!usual) {
            run_any_core(sm, l1->simulated_until);
        } else if (shape->counts_pcs) {
            run_usual_core_by_pc(sm, l1->simulated_until);
        } else {
            run_usual_core(sm, l1->simulated_until);
        }
    }
}

void gpu_sm_run(gpu_sm *sm, uint64_t end)
{
    run_sm(sm, end);
    gpu_sm_hand_in(sm);
}
