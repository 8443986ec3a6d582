/* From a warp's scheduler through the operand collectors to the units.
 *
 * An issued instruction waits in its pipe's issue register for one of the scheduler's collectors,
 * and holds that until its operands are read and the latch in front of its unit is free. So a busy
 * unit takes the collectors one by one, and then holds up the other pipes too. */
#include "gpu/sm/internal.h"

#include "util/slab.h"

enum { QUEUE_BITS = 4, PREFETCH_DISTANCE = 3, USUAL_SCHEDULERS = 4 };
_Static_assert(GPU_MAX_SCHEDULERS <= 32 / QUEUE_BITS, "a pipe's queue is one word");

/* The fine time, from `earliest` on, at which a collector is free. The lowest goes to `*number`. */
TPK_INLINE uint64_t find_collector(const gpu_sm *sm, const gpu_scheduler_state *scheduler,
                                   uint64_t earliest, unsigned *number)
{
    const uint64_t first = max64(scheduler->collector_free_at[0], earliest);
    const uint64_t second = max64(scheduler->collector_free_at[1], earliest);
    uint64_t time = min64(first, second);
    *number = second < first;
    for (unsigned i = 2; TPK_UNLIKELY(i < sm->context->collectors); i++) {
        const uint64_t other = max64(scheduler->collector_free_at[i], earliest);
        *number = other < time ? i : *number;
        time = min64(time, other);
    }
    return time;
}

/* Each bank gives one operand a step, but none in the first step of a cycle that writes it. Returns
 * the fine time of the step after the last read. */
TPK_INLINE uint64_t read_operands(const gpu_sm_context *context, gpu_scheduler_state *scheduler,
                                  unsigned slot, const gpu_op *op, uint64_t collected_at)
{
    const uint16_t *banks = context->register_banks[slot];
    const uint64_t step = context->read_period;
    const uint64_t first = collected_at + step;
    uint64_t done = first;
    for (size_t i = 0; i < op->read_count; i++) {
        const size_t bank = banks[op->read_banks[i]];
        uint64_t time = max64(first, scheduler->bank_free_at[bank]);
        const uint32_t write = scheduler->writes[gpu_cycle_of(time) % GPU_WRITE_HISTORY];
        time += step << (write == (uint32_t)(time + bank));
        scheduler->bank_free_at[bank] = time;
        done = max64(done, time);
    }
    return done;
}

/* Sets the end of an instruction that enters its unit at `start`, and returns that cycle. */
TPK_INLINE uint64_t book_result(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned slot,
                                const gpu_op *op, uint64_t start)
{
    const uint64_t end = start + (uint64_t)(int64_t)op->latency;
    uint32_t *write = &scheduler->writes[end % GPU_WRITE_HISTORY];
    const uint32_t entry =
        (uint32_t)gpu_fine(end) + sm->context->register_banks[slot][op->result_bank];
    *write = op->result_count != 0 ? entry : *write;
    gpu_end_at(sm, slot, op, end);
    return end;
}

/* As in Accel-Sim, a latch prefers a scheduler's first collector, however long the second has
 * waited. So the second's instruction takes the new turn, `start`. Returns its old one. */
TPK_INLINE uint64_t overtake(gpu_sm *sm, gpu_scheduler_state *scheduler, const gpu_op *op,
                             uint64_t start)
{
    gpu_collected *passed = &scheduler->collected[1];
    gpu_port *port = &scheduler->ports[op->pipe];
    gpu_warp *warp = &sm->warps[passed->number];
    const uint64_t turn = passed->time;
    passed->time = start + op->interval - passed->op->interval;
    scheduler->collector_free_at[0] = scheduler->collector_free_at[1];
    scheduler->collector_free_at[1] = gpu_fine(turn);
    port->latch_free_at = gpu_fine(passed->time);
    book_result(sm, scheduler, passed->number, passed->op, passed->time);
    const bool may_wait = warp->since >= turn + (uint64_t)(int64_t)passed->op->latency;
    if (may_wait & (warp->hold == GPU_HOLD_NONE)) {
        const uint64_t latest = gpu_latest_register(sm, passed->number, warp->op);
        gpu_charge_register(sm->context->tally, warp,
                            latest & all_if(latest >> GPU_STAMP_BITS != GPU_UNKNOWN_CYCLE));
    }
    return turn;
}

/* Takes an arithmetic instruction from its collector to its end, and returns that cycle. */
TPK_INLINE uint64_t execute(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned collector,
                            unsigned slot, const gpu_op *op, uint64_t read_at)
{
    const unsigned pipe = op->pipe;
    gpu_port *port = &scheduler->ports[pipe];
    const uint64_t latched = max64(read_at, port->latch_free_at);
    uint64_t start = max64(gpu_cycle_of(latched) + 1, port->unit_free_at);
    scheduler->collector_free_at[collector] = latched;
    port->latch_free_at = gpu_fine(start);
    port->unit_free_at = start + op->interval;
    if ((collector | (scheduler->collected[1].pipe ^ pipe) |
         (scheduler->collector_free_at[1] < read_at)) == 0) {
        start = overtake(sm, scheduler, op, start);
    }
    scheduler->collected[collector] = (gpu_collected){op, start, pipe, slot};
    return book_result(sm, scheduler, slot, op, start);
}

TPK_INLINE void close_pipe(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned pipe,
                           uint64_t collect_at)
{
    scheduler->closed_pipes |= (uint32_t)bit(pipe);
    sm->closed[pipe] |= scheduler->warps;
    sm->blocked |= sm->wants[pipe] & scheduler->warps;
    sm->collect_at = min64(sm->collect_at, collect_at | all_if(sm->queues[pipe].bits != 0));
    sm->queues[pipe].schedulers |= scheduler->number << sm->queues[pipe].bits;
    sm->queues[pipe].bits += QUEUE_BITS;
    sm->waiting_pipes |= (uint32_t)bit(pipe);
}

TPK_INLINE void open_pipe(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned pipe, uint64_t now)
{
    scheduler->closed_pipes ^= (uint32_t)bit(pipe);
    scheduler->ports[pipe].opened_at = now;
    sm->closed[pipe] ^= scheduler->warps;
    sm->blocked &= ~(sm->wants[pipe] & scheduler->warps);
    sm->queues[pipe].schedulers >>= QUEUE_BITS;
    sm->queues[pipe].bits -= QUEUE_BITS;
    sm->waiting_pipes ^= (uint32_t)(sm->queues[pipe].bits == 0) << pipe;
}

TPK_INLINE void collect_access(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned collector,
                               uint64_t read_at)
{
    scheduler->collected[collector] =
        (gpu_collected){.time = read_at,
                        .pipe = GPU_PIPE_MEMORY,
                        .number = scheduler->ports[GPU_PIPE_MEMORY].access};
    gpu_memory_unit_collect(sm, scheduler, collector);
}

/* Gives the collectors that are free at one step to the instructions that wait. As in Accel-Sim,
 * only the oldest in each pipe of the whole SM may take one, so it holds up the other schedulers.
 * Returns the next fine time at which one may be taken. */
TPK_INLINE uint64_t collect_step(gpu_sm *sm, uint64_t time)
{
    uint64_t next = GPU_NEVER;
    for (uint32_t pipes = sm->waiting_pipes, again = 0; pipes != 0;) {
        const unsigned pipe = first_of(pipes);
        gpu_scheduler_state *scheduler =
            &sm->schedulers[sm->queues[pipe].schedulers % bit(QUEUE_BITS)];
        unsigned collector = 0;
        const uint64_t free_at = find_collector(sm, scheduler, time, &collector);
        if (free_at > time) {
            next = min64(next, free_at);
        } else {
            const gpu_op *op = scheduler->ports[pipe].issued;
            const unsigned slot = scheduler->ports[pipe].slot;
            const uint64_t read_at = read_operands(sm->context, scheduler, slot, op, time);
            open_pipe(sm, scheduler, pipe, gpu_cycle_of(time));
            again |= sm->waiting_pipes & (uint32_t)bit(pipe);
            sm->queues[pipe].collected_at = time;
            if (pipe == GPU_PIPE_MEMORY) {
                collect_access(sm, scheduler, collector, read_at);
            } else {
                gpu_close_instruction(sm, slot, op,
                                      execute(sm, scheduler, collector, slot, op, read_at));
            }
        }
        pipes &= pipes - 1;
        const uint32_t next_round = again & (uint32_t)all_if(pipes == 0);
        pipes |= next_round;
        again ^= next_round;
    }
    return next;
}

TPK_INLINE void collect_waiting(gpu_sm *sm, uint64_t now)
{
    uint64_t time = gpu_fine(now);
    do {
        time = collect_step(sm, time);
    } while (time < gpu_fine(now + 1));
    sm->collect_at = gpu_cycle_of(time);
}

/* Gives the instruction a collector for the next cycle, if nothing can come before it. */
TPK_INLINE void dispatch(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned slot,
                         const gpu_op *op, uint64_t now)
{
    const unsigned pipe = op->pipe;
    unsigned collector = 0;
    const uint64_t time = find_collector(
        sm, scheduler, max64(gpu_fine(now + 1), sm->queues[pipe].collected_at), &collector);
    const uint64_t waits = (gpu_cycle_of(time) - (now + 1)) | scheduler->closed_pipes |
                           scheduler->memory_waiters | sm->queues[pipe].bits;
    if (waits != 0) {
        scheduler->ports[pipe].issued = op;
        scheduler->ports[pipe].slot = slot;
        gpu_open_instruction(sm, slot, op);
        close_pipe(sm, scheduler, pipe, gpu_cycle_of(time));
        return;
    }
    const uint64_t read_at = read_operands(sm->context, scheduler, slot, op, time);
    sm->queues[pipe].collected_at = time;
    if (pipe == GPU_PIPE_MEMORY) {
        gpu_open_instruction(sm, slot, op);
        collect_access(sm, scheduler, collector, read_at);
    } else {
        execute(sm, scheduler, collector, slot, op, read_at);
    }
}

/* Counts the cycles since the warp's registers were ready, and the cycle of issue. */
TPK_INLINE void count_issue(gpu_tally *tally, gpu_warp *warp, const gpu_port *port, uint64_t now)
{
    struct gpu_counters *counters = &tally->counters;
    const uint32_t stamp = warp->op->stamp;
    const uint64_t opened_at = max64(port->opened_at, warp->since);
    counters->warp_cycles[stamp & 1 ? GPU_WARP_MEMORY_UNIT : GPU_WARP_UNIT_BUSY] +=
        opened_at - warp->since;
    counters->warp_cycles[GPU_WARP_NOT_SELECTED] += now - opened_at;
    counters->warp_instructions++;
    counters->thread_instructions += tpk_count_lanes(warp->inst->mask);
    if (tally->pcs != NULL) {
        tally->pcs[gpu_stamp_index(stamp)][SIM_PC_EXECUTIONS]++;
        tally->pcs[gpu_stamp_index(stamp)][SIM_PC_WARP_CYCLES] += now + 1 - warp->since;
    }
    warp->since = now + 1;
}

/* True if other warps may have become ready in this same cycle. */
TPK_INLINE bool issue(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned slot, unsigned turn,
                      uint64_t now)
{
    gpu_warp *warp = &sm->warps[slot];
    const gpu_op *op = warp->op;
    scheduler->next_warp = slot + 1;
    sm->wants[op->pipe] ^= bit(slot);
    sm->unfetched |= sm->half_used & bit(slot);
    sm->half_used ^= bit(slot);
    count_issue(sm->context->tally, warp, &scheduler->ports[op->pipe], now);
    __builtin_prefetch((const char *)warp->inst + PREFETCH_DISTANCE * sizeof *warp->inst);
    bool more = false;
    if (op->pipe == GPU_PIPE_MEMORY) {
        scheduler->ports[GPU_PIPE_MEMORY].access = gpu_begin_access(sm, slot, turn, &more);
        if (TPK_UNLIKELY(scheduler->ports[GPU_PIPE_MEMORY].access == 0)) {
            return false;
        }
    } else {
        more = TPK_UNLIKELY(op->special) ? gpu_warp_pass(sm, slot)
                                         : gpu_warp_advance(sm->context, warp);
    }
    dispatch(sm, scheduler, slot, op, now);
    if (TPK_LIKELY(more && !op->special)) {
        gpu_want_pipe(sm, slot);
        gpu_await_registers(sm, slot, now);
        return false;
    }
    gpu_warp_synchronize(sm, slot, op, more, now);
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
TPK_INLINE void schedule(gpu_sm *sm, unsigned schedulers, uint64_t now)
{
    const bool round_robin = sm->context->config->sm.scheduler == GPU_SCHEDULER_LRR;
    const unsigned first = (uint32_t)(now - sm->first_turn_at) % schedulers;
    uint64_t warps = can_issue(sm);
    for (uint64_t turns = turns_of(warps, schedulers, first); turns != 0;) {
        const unsigned turn = first_of(turns);
        gpu_scheduler_state *scheduler = &sm->schedulers[(first + turn) % schedulers];
        const uint64_t own = warps & scheduler->warps;
        const unsigned slot = TPK_LIKELY(round_robin)
                                  ? first_from(own, scheduler->next_warp)
                                  : greedy_then_oldest(sm, own, scheduler->next_warp - 1);
        sm->ready ^= bit(slot);
        if (TPK_UNLIKELY(sm->warps[slot].since > now)) {
            gpu_wake(sm, slot, sm->warps[slot].since, now);
            warps ^= bit(slot);
            turns ^= (uint64_t)(own == bit(slot)) << turn;
        } else if (TPK_UNLIKELY(issue(sm, scheduler, slot, turn, now))) {
            wake_warps(sm, now);
            warps = can_issue(sm);
            turns = turns_of(warps, schedulers, first) & (UINT64_MAX - 1) << turn;
        } else {
            turns &= turns - 1;
        }
    }
}

/* The front end fills a few warps' buffers each cycle, in turn. The last takes a cycle longer. */
TPK_INLINE void fetch(gpu_sm *sm)
{
    const unsigned width = sm->context->config->sm.fetch_width;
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

TPK_INLINE void run_core(gpu_sm *sm, unsigned schedulers, uint64_t end)
{
    for (uint64_t now = sm->now; (now = next_event(sm, now)) < stop_at(sm, end); now++) {
        sm->now = now;
        if (sm->memory_unit.start_at <= now) {
            gpu_memory_unit_start(sm);
        }
        if (sm->collect_at <= now) {
            collect_waiting(sm, now);
        }
        wake_warps(sm, now);
        schedule(sm, schedulers, now);
        fetch(sm);
    }
    sm->now = stop_at(sm, end);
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
    const unsigned schedulers = sm->context->config->sm.schedulers;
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
        if (schedulers == USUAL_SCHEDULERS) {
            run_core(sm, USUAL_SCHEDULERS, l1->simulated_until);
        } else {
            run_core(sm, schedulers, l1->simulated_until);
        }
    }
}

void gpu_sm_run(gpu_sm *sm, uint64_t end)
{
    run_sm(sm, end);
}
