/* From a warp's scheduler through the operand collectors to the units.
 *
 * An issued instruction waits in its pipe's issue register for one of the scheduler's collectors,
 * and holds that until its operands are read and the latch in front of its unit is free. So a busy
 * unit takes the collectors one by one, and then holds up the other pipes too. */
#include "gpu/sm/internal.h"

enum { QUEUE_BITS = 4 };
_Static_assert(GPU_MAX_SCHEDULERS *QUEUE_BITS <= 64, "a pipe's queue is one word");

TPK_INLINE unsigned first_free_collector(const gpu_sm *sm, const gpu_scheduler_state *scheduler)
{
    const uint64_t *free_at = scheduler->collector_free_at;
    unsigned best = free_at[1] < free_at[0];
    for (unsigned i = 2; TPK_UNLIKELY(i < sm->context->collectors); i++) {
        best = free_at[i] < free_at[best] ? i : best;
    }
    return best;
}

/* Each bank gives one operand a step, but none in the first step of a cycle that writes it. Returns
 * the fine time of the step after the last read. */
TPK_INLINE uint64_t read_operands(const gpu_sm_context *context, gpu_scheduler_state *scheduler,
                                  unsigned slot, const gpu_op *op, uint64_t collected_at)
{
    const uint64_t step = context->read_period;
    const uint64_t first = collected_at + step;
    uint64_t done = first;
    for (unsigned i = 0; i < op->read_count; i++) {
        const unsigned bank = context->register_banks[op->reads[i] + slot];
        uint64_t time = max64(first, scheduler->bank_free_at[bank]);
        const uint32_t write = scheduler->writes[gpu_cycle_of(time) % GPU_WRITE_HISTORY];
        time += step + (step & all_if(write == (uint32_t)(time + bank)));
        scheduler->bank_free_at[bank] = time;
        done = max64(done, time);
    }
    return done;
}

/* Takes an arithmetic instruction from its collector to its end, and returns that cycle. */
TPK_INLINE uint64_t execute(const gpu_sm_context *context, gpu_scheduler_state *scheduler,
                            unsigned collector, unsigned slot, const gpu_op *op, uint64_t time)
{
    gpu_port *port = &scheduler->ports[op->pipe];
    const uint64_t latched =
        max64(read_operands(context, scheduler, slot, op, time), port->latch_free_at);
    const uint64_t start = max64(gpu_cycle_of(latched) + 1, port->unit_free_at);
    scheduler->collector_free_at[collector] = latched;
    port->latch_free_at = gpu_fine(start);
    port->unit_free_at = start + op->interval;
    const uint64_t end = max64(start + (uint64_t)(int64_t)op->latency, gpu_cycle_of(time));
    uint32_t *write = &scheduler->writes[end % GPU_WRITE_HISTORY];
    const uint32_t entry =
        (uint32_t)gpu_fine(end) + context->register_banks[op->result_register + slot];
    *write = op->result_count != 0 ? entry : *write;
    return end;
}

TPK_INLINE void close_pipe(gpu_sm *sm, unsigned slot, const gpu_op *op, uint64_t now)
{
    const unsigned number = sm->warps[slot].scheduler;
    const unsigned pipe = op->pipe;
    gpu_scheduler_state *scheduler = &sm->schedulers[number];
    scheduler->issued[pipe].op = op;
    scheduler->issued[pipe].slot = (uint8_t)slot;
    scheduler->closed_pipes |= bit(pipe);
    sm->closed[pipe] |= scheduler->warps;
    sm->blocked |= sm->wants[pipe] & scheduler->warps;
    if (sm->queues[pipe].bits == 0) {
        const uint64_t free_at = scheduler->collector_free_at[first_free_collector(sm, scheduler)];
        sm->collect_at = min64(sm->collect_at, max64(gpu_cycle_of(free_at), now + 1));
    }
    sm->queues[pipe].schedulers |= (uint64_t)number << sm->queues[pipe].bits;
    sm->queues[pipe].bits += QUEUE_BITS;
    sm->waiting_pipes |= bit(pipe);
}

TPK_INLINE void open_pipe(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned pipe, uint64_t now)
{
    scheduler->closed_pipes &= ~bit(pipe);
    scheduler->ports[pipe].opened_at = now;
    sm->closed[pipe] &= ~scheduler->warps;
    sm->blocked &= ~(sm->wants[pipe] & scheduler->warps);
    sm->queues[pipe].schedulers >>= QUEUE_BITS;
    sm->queues[pipe].bits -= QUEUE_BITS;
    sm->waiting_pipes &= ~((uint32_t)(sm->queues[pipe].bits == 0) << pipe);
}

/* Gives the collectors that are free in this cycle to the instructions that wait. As in Accel-Sim,
 * only the oldest in each pipe of the whole SM may take one, so it holds up the other schedulers.
 */
TPK_INLINE void collect_waiting(gpu_sm *sm, uint64_t now)
{
    sm->collect_at = GPU_NEVER;
    for (uint32_t pipes = sm->waiting_pipes; pipes != 0;) {
        uint32_t again = 0;
        for (; pipes != 0; pipes &= pipes - 1) {
            const unsigned pipe = first_of(pipes);
            gpu_scheduler_state *scheduler =
                &sm->schedulers[sm->queues[pipe].schedulers % bit(QUEUE_BITS)];
            const unsigned collector = first_free_collector(sm, scheduler);
            const uint64_t time = max64(scheduler->collector_free_at[collector], gpu_fine(now));
            if (gpu_cycle_of(time) > now) {
                sm->collect_at = min64(sm->collect_at, gpu_cycle_of(time));
                continue;
            }
            const gpu_op *op = scheduler->issued[pipe].op;
            const unsigned slot = scheduler->issued[pipe].slot;
            open_pipe(sm, scheduler, pipe, now);
            again |= sm->waiting_pipes & bit(pipe);
            if (pipe == GPU_PIPE_MEMORY) {
                gpu_memory_unit_collect(sm, collector,
                                        read_operands(sm->context, scheduler, slot, op, time));
            } else {
                gpu_close_instruction(sm, slot, op,
                                      execute(sm->context, scheduler, collector, slot, op, time));
            }
        }
        pipes = again;
    }
}

/* Counts the cycles since the warp's registers were ready, and the cycle of issue. */
TPK_INLINE void count_issue(gpu_tally *tally, gpu_warp *warp, const gpu_port *port, uint64_t now)
{
    struct gpu_counters *counters = &tally->counters;
    const uint32_t stamp = warp->op->stamp;
    const uint64_t opened = max64(port->opened_at, warp->since);
    counters->warp_cycles[stamp & 1 ? GPU_WARP_MEMORY_UNIT : GPU_WARP_UNIT_BUSY] +=
        opened - warp->since;
    counters->warp_cycles[GPU_WARP_NOT_SELECTED] += now - opened;
    counters->warp_instructions++;
    counters->thread_instructions += tpk_count_lanes(warp->inst->mask);
    if (tally->pcs != NULL) {
        tally->pcs[gpu_stamp_index(stamp)][SIM_PC_EXECUTIONS]++;
        tally->pcs[gpu_stamp_index(stamp)][SIM_PC_WARP_CYCLES] += now + 1 - warp->since;
    }
    warp->since = now + 1;
}

/* Gives the instruction a collector for the next cycle, if nothing can come before it. */
TPK_INLINE void dispatch(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned slot,
                         const gpu_op *op, uint64_t now)
{
    const unsigned collector = first_free_collector(sm, scheduler);
    const uint64_t time = max64(scheduler->collector_free_at[collector], gpu_fine(now + 1));
    const bool waits =
        (gpu_cycle_of(time) - (now + 1)) | scheduler->closed_pipes | sm->queues[op->pipe].bits;
    if (op->pipe == GPU_PIPE_MEMORY) {
        if (waits) {
            close_pipe(sm, slot, op, now);
        } else {
            gpu_memory_unit_collect(sm, collector,
                                    read_operands(sm->context, scheduler, slot, op, time));
        }
    } else if (waits) {
        gpu_open_instruction(sm, slot, op);
        close_pipe(sm, slot, op, now);
    } else {
        const uint64_t end = execute(sm->context, scheduler, collector, slot, op, time);
        gpu_write_results(sm, slot, op, end);
        sm->warps[slot].busy_until = max64(sm->warps[slot].busy_until, end);
    }
}

TPK_INLINE void issue(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned slot, uint64_t now)
{
    gpu_warp *warp = &sm->warps[slot];
    const gpu_op *op = warp->op;
    scheduler->next_warp = slot + 1;
    sm->ready &= ~bit(slot);
    sm->wants[op->pipe] &= ~bit(slot);
    count_issue(sm->context->tally, warp, &scheduler->ports[op->pipe], now);
    if (TPK_UNLIKELY(op->special)) {
        const bool more = op->pipe == GPU_PIPE_MEMORY ? gpu_memory_unit_issue(sm, slot, now)
                                                      : gpu_warp_pass(sm, slot);
        dispatch(sm, scheduler, slot, op, now);
        gpu_warp_synchronize(sm, slot, op, more, now);
        return;
    }
    dispatch(sm, scheduler, slot, op, now);
    if (TPK_LIKELY(gpu_warp_advance(sm->context, warp))) {
        gpu_want_pipe(sm, slot);
        gpu_await_registers(sm, slot, gpu_take_from_buffer(sm, warp, now));
    } else {
        gpu_warp_synchronize(sm, slot, op, false, now);
    }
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

TPK_INLINE void schedule(gpu_sm *sm, uint64_t now)
{
    const bool round_robin = sm->context->config->sm.scheduler == GPU_SCHEDULER_LRR;
    for (uint64_t warps = sm->ready & ~sm->blocked; warps != 0;) {
        gpu_scheduler_state *scheduler =
            &sm->schedulers[sm->warps[first_from(warps, (unsigned)now)].scheduler];
        const uint64_t own = warps & scheduler->warps;
        warps ^= own;
        issue(sm, scheduler,
              round_robin ? first_from(own, scheduler->next_warp)
                          : greedy_then_oldest(sm, own, scheduler->next_warp - 1),
              now);
    }
}

static void wake_distant(gpu_sm *sm)
{
    uint64_t warps = sm->distant;
    sm->distant = 0;
    sm->distant_at = GPU_NEVER;
    for (; warps != 0; warps &= warps - 1) {
        const unsigned slot = first_of(warps);
        gpu_wake(sm, slot, max64(sm->warps[slot].since, sm->now));
    }
}

TPK_INLINE uint64_t next_event(const gpu_sm *sm, uint64_t from)
{
    const uint64_t alarm = next_alarm(sm->alarms, from) & all_if((sm->ready & ~sm->blocked) == 0);
    return max64(from, min64(alarm, min64(sm->collect_at, sm->distant_at)));
}

TPK_INLINE uint64_t stop_at(const gpu_sm *sm, uint64_t end)
{
    return min64(end, sm->vacant_at + 1);
}

TPK_INLINE void run_core(gpu_sm *sm, uint64_t end)
{
    for (uint64_t now = sm->now; (now = next_event(sm, now)) < stop_at(sm, end); now++) {
        sm->now = now;
        if (TPK_UNLIKELY(sm->distant_at <= now)) {
            wake_distant(sm);
        }
        if (sm->collect_at <= now) {
            collect_waiting(sm, now);
        }
        sm->ready |= sm->wheel[now % GPU_WHEEL];
        sm->wheel[now % GPU_WHEEL] = 0;
        sm->alarms &= ~bit(now % GPU_WHEEL);
        schedule(sm, now);
    }
    sm->now = stop_at(sm, end);
}

TPK_CLONED static void run_sm(gpu_sm *sm, uint64_t end)
{
    if (sm->memory_unit.head != sm->memory_unit.collected) {
        gpu_memory_unit_run(sm); /* the crossbar may have made room */
    }
    while (sm->now < stop_at(sm, end)) {
        if (sm->now >= sm->l1.simulated_until) {
            const uint64_t l1_event = gpu_l1_next_event(sm);
            sm->now =
                min64(max64(sm->now, min64(next_event(sm, sm->now), l1_event)), stop_at(sm, end));
            if (sm->now == stop_at(sm, end)) {
                return;
            }
            sm->l1.simulated_until = min64(sm->now + sm->context->l1_latency, end);
            if (l1_event < sm->l1.simulated_until) {
                gpu_l1_run(sm, sm->l1.simulated_until, end);
                gpu_memory_unit_run(sm);
            }
        }
        run_core(sm, sm->l1.simulated_until);
    }
}

void gpu_sm_run(gpu_sm *sm, uint64_t end)
{
    run_sm(sm, end);
}
