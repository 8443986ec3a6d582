/* From a warp's scheduler through the operand collectors to the units.
 *
 * An issued instruction waits in its pipe's issue register for one of the scheduler's collectors,
 * and holds that until its operands are read and the latch in front of its unit is free. So a busy
 * unit takes the collectors one by one, and then holds up the other pipes too. */
#include "gpu/sm/internal.h"

enum { PREFETCH_DISTANCE = 3 };

/* An instruction's use of its collector and its unit. */
typedef struct passage {
    unsigned collector;
    uint64_t collected_at; /* fine */
    uint64_t *unit_free_at;
    uint64_t interval;
    int32_t latency;
} passage;

TPK_INLINE void end_at(gpu_sm *sm, unsigned slot, const gpu_op *op, uint64_t cycle)
{
    gpu_write_results(sm, slot, op, cycle);
    sm->warps[slot].busy_until = max64(sm->warps[slot].busy_until, cycle);
}

/* As in Accel-Sim, a latch prefers a scheduler's first collector, however long the second has
 * waited. So the second's instruction gives up its turn and takes the new one, which is `start`. */
TPK_INLINE uint64_t overtake(gpu_sm *sm, gpu_scheduler_state *scheduler, uint64_t start)
{
    gpu_collected *passed = &scheduler->collected[1];
    gpu_warp *warp = &sm->warps[passed->slot];
    const uint64_t turn = passed->start;
    const uint64_t latched = scheduler->collector_free_at[1];
    scheduler->collector_free_at[1] = scheduler->collector_free_at[0];
    scheduler->collector_free_at[0] = latched;
    passed->start = start;
    end_at(sm, passed->slot, passed->op, start + (uint64_t)(int64_t)passed->latency);
    if (warp->hold == GPU_HOLD_NONE) {
        const uint64_t latest = gpu_latest_register(sm, passed->slot, warp->op);
        gpu_charge_register(sm->context->tally, warp,
                            latest & all_if(latest >> GPU_STAMP_BITS != GPU_UNKNOWN_CYCLE));
    }
    return turn;
}

TPK_INLINE void execute(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned slot, const gpu_op *op,
                        const passage *way, uint64_t now)
{
    gpu_port *port = &scheduler->ports[op->pipe];
    const uint64_t read_at = gpu_collect(sm, scheduler, slot, op, way->collected_at, now);
    const uint64_t latched = max64(read_at, port->latch_free_at);
    uint64_t start = max64(gpu_cycle_of(latched) + 1, *way->unit_free_at);
    scheduler->collector_free_at[way->collector] = latched;
    port->latch_free_at = gpu_fine(start);
    *way->unit_free_at = start + way->interval;
    if ((way->collector == 0) & (scheduler->collected[1].pipe == op->pipe) &
        (scheduler->collector_free_at[1] >= read_at)) {
        start = overtake(sm, scheduler, start);
    }
    scheduler->collected[way->collector] =
        (gpu_collected){op, start, way->latency, (uint16_t)slot, op->pipe};
    end_at(sm, slot, op, start + (uint64_t)(int64_t)way->latency);
}

/* Counts the cycles since the warp's registers were ready, and the cycle of issue. */
TPK_INLINE void count_issue(gpu_tally *tally, gpu_warp *warp, uint64_t opened_at, uint64_t now)
{
    struct gpu_counters *counters = &tally->counters;
    const uint32_t stamp = warp->op->stamp;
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

static void park(gpu_sm *sm, uint64_t warps)
{
    sm->parked |= sm->ready & warps;
    sm->ready &= ~warps;
}

/* False if the warp turns out not to be ready, which takes it off the set of those that are. */
TPK_INLINE bool issue(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned slot, uint64_t now)
{
    gpu_warp *warp = &sm->warps[slot];
    const gpu_op *op = warp->op;
    const unsigned pipe = op->pipe;
    gpu_port *port = &scheduler->ports[pipe];
    const uint64_t opened_at = max64(port->open_at, warp->since);
    if (TPK_UNLIKELY(opened_at > now)) {
        sm->ready &= ~bit(slot);
        gpu_wake(sm, slot, opened_at, now);
        return false;
    }
    passage way = {
        .unit_free_at = &port->unit_free_at, .interval = op->interval, .latency = op->latency};
    way.collected_at = gpu_find_collector(sm, scheduler, pipe, now + 1, &way.collector);
    bool is_certain = true;
    if (pipe == GPU_PIPE_MEMORY) {
        if (scheduler->uncollected != 0) {
            park(sm, sm->wants[pipe] & scheduler->warps);
            return false;
        }
        is_certain = op->plain_shared && gpu_ring_size(&sm->memory_unit.accesses) == 0;
        if (is_certain) {
            way.unit_free_at = &sm->memory_unit.cycle;
            way.interval = gpu_shared_cycles(sm->context, op, warp->inst);
            way.latency += (int32_t)way.interval;
        }
    } else if (TPK_UNLIKELY(way.collected_at >= GPU_NEVER)) {
        sm->collected_at[pipe] |= GPU_NEVER;
        park(sm, sm->wants[pipe]);
        return false;
    }

    scheduler->next_warp = slot + 1;
    sm->ready &= ~bit(slot);
    sm->wants[pipe] &= ~bit(slot);
    count_issue(sm->context->tally, warp, opened_at, now);
    __builtin_prefetch((const char *)warp->inst + PREFETCH_DISTANCE * sizeof *warp->inst);
    bool more = false;
    if (TPK_LIKELY(is_certain)) {
        execute(sm, scheduler, slot, op, &way, now);
        more = TPK_UNLIKELY(op->special) ? gpu_warp_pass(sm, slot)
                                         : gpu_warp_advance(sm->context, warp);
    } else {
        more = gpu_memory_unit_issue(sm, slot, now);
    }
    if (TPK_LIKELY(more && !op->special)) {
        gpu_await_registers(sm, scheduler, slot, now);
    } else {
        gpu_warp_synchronize(sm, slot, op, more, now);
    }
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

TPK_INLINE void schedule(gpu_sm *sm, uint64_t now)
{
    const bool round_robin = sm->context->config->sm.scheduler == GPU_SCHEDULER_LRR;
    for (uint64_t warps = sm->ready & ~sm->blocked; warps != 0;) {
        gpu_scheduler_state *scheduler = gpu_scheduler_of(sm, first_from(warps, (unsigned)now));
        const uint64_t own = warps & scheduler->warps;
        const unsigned slot = TPK_LIKELY(round_robin)
                                  ? first_from(own, scheduler->next_warp)
                                  : greedy_then_oldest(sm, own, scheduler->next_warp - 1);
        if (TPK_LIKELY(issue(sm, scheduler, slot, now))) {
            warps ^= own;
        } else {
            warps &= sm->ready;
        }
    }
}

TPK_INLINE uint64_t next_event(const gpu_sm *sm, uint64_t from)
{
    return (sm->ready & ~sm->blocked) != 0 ? from : next_alarm(sm->alarms, from);
}

TPK_INLINE uint64_t stop_at(const gpu_sm *sm, uint64_t end)
{
    return min64(end, sm->vacant_at + 1);
}

TPK_INLINE void run_core(gpu_sm *sm, uint64_t end)
{
    for (uint64_t now = sm->now; (now = next_event(sm, now)) < stop_at(sm, end); now++) {
        const unsigned place = now % GPU_WHEEL;
        sm->now = now;
        sm->ready |= sm->wheel[place].waking;
        sm->blocked &= ~sm->wheel[place].unblocked;
        sm->wheel[place].waking = sm->wheel[place].unblocked = 0;
        sm->alarms &= ~bit(place);
        schedule(sm, now);
    }
    sm->now = stop_at(sm, end);
}

TPK_INLINE void run_memory_unit(gpu_sm *sm)
{
    if (gpu_ring_size(&sm->memory_unit.accesses) != 0) {
        gpu_memory_unit_run(sm);
    }
}

TPK_CLONED static void run_sm(gpu_sm *sm, uint64_t end)
{
    gpu_l1 *l1 = &sm->l1;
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
        run_core(sm, l1->simulated_until);
    }
}

void gpu_sm_run(gpu_sm *sm, uint64_t end)
{
    run_sm(sm, end);
}
