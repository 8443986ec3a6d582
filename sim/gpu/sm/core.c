/* An SM's cycle: its schedulers and its front end, and the loop that skips to the next event. */
#include "gpu/sm/collectors.h"

#include "util/slab.h"

enum { PREFETCH_DISTANCE = 3 };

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
