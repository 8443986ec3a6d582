/* An SM's cycle: its schedulers and its front end, and the loop that skips to the next event. */
#include <inttypes.h>

#include "gpu/sm/direct.h"
#include "policy/warp/rules.h"
#include "util/slab.h"

enum { PREFETCH_DISTANCE = 3, MAX_REFUSALS = 1 << 16 };

/* Counts the cycles since the warp's registers were ready, and the cycle of issue. */
TPK_INLINE void count_issue(gpu_sm *sm, gpu_sm_shape shape, issued inst, uint64_t now)
{
    gpu_warp *warp = &sm->warps[inst.slot];
    const uint32_t stamp = inst.op->stamp;
    const uint64_t lanes = tpk_count_lanes(warp->inst->mask);
    const enum gpu_warp_state busy = stamp & 1 ? GPU_WARP_MEMORY_UNIT : GPU_WARP_UNIT_BUSY;
    if (shape.collectors == 0 && TPK_UNLIKELY(warp->since < sm->warm_at) &&
        inst.pipe == GPU_PIPE_EXCHANGE) {
        gpu_charge(sm, shape.counts_pcs, warp, sm->warm_at, GPU_WARP_COLD_START, stamp);
    }
    const uint64_t opened_at = max64(inst.scheduler->opened_at[inst.pipe], warp->since);
    gpu_opcode_tally *opcode = &sm->context->opcodes[inst.op->opcode_number];
    opcode->executions++;
    opcode->lanes += lanes;
    if (shape.counts_pcs) {
        sm->context->tally->pcs[gpu_stamp_index(stamp)][SIM_PC_EXECUTIONS]++;
        gpu_op_tally_of(sm->context->ops, stamp)->lanes += lanes;
    }
    if (shape.dual_issue && warp->since > now) {
        return; /* the second of a pair */
    }
    sm->warp_cycles[busy] += opened_at - warp->since;
    sm->warp_cycles[GPU_WARP_NOT_SELECTED] += now - opened_at;
    sm->warp_cycles[GPU_WARP_ISSUED]++;
    if (shape.counts_pcs) {
        uint64_t *cycles = gpu_op_tally_of(sm->context->ops, stamp)->warp_cycles;
        cycles[busy] += opened_at - warp->since;
        cycles[GPU_WARP_NOT_SELECTED] += now - opened_at;
        cycles[GPU_WARP_ISSUED]++;
    }
    warp->since = now + 1;
}

/* Keeps what only a policy is told of a warp that has just issued. */
TPK_INLINE void note_issue(gpu_sm *sm, unsigned slot, const gpu_op *op, uint64_t now)
{
    const gpu_op *next = sm->warps[slot].op;
    uint64_t *loaded = &sm->loaded_rows[slot];
    *loaded = (*loaded & op->keeps_rows) | op->loads_rows;
    const bool loads = (*loaded & next->source_rows) != 0;
    sm->loading = (sm->loading & ~bit(slot)) | (uint64_t)loads << slot;
    sm->statuses[slot].pc = next->pc;
    sm->statuses[slot].last_issue = now;
}

/* Whether the warp's next instruction can issue in the same cycle as `first`. */
TPK_INLINE bool can_pair(const gpu_sm *sm, gpu_sm_shape shape, issued first, uint64_t now)
{
    const gpu_op *next = sm->warps[first.slot].op;
    const bool is_at_hand =
        shape.collectors != 0
            ? (sm->half_used & bit(first.slot)) != 0
            : !first.op->steers && first.scheduler->unit_free_at[next->pipe] <= now;
    return is_at_hand && next->pipe != first.pipe && (sm->blocked & bit(first.slot)) == 0 &&
           gpu_latest_register(sm, first.slot, next) >> GPU_STAMP_BITS <= now;
}

enum issue_outcome {
    ISSUED,
    ISSUED_FIRST_OF_PAIR,
    ISSUED_AND_SYNCHRONIZED, /* so other warps may have become ready in this same cycle */
};

TPK_INLINE enum issue_outcome issue(gpu_sm *sm, gpu_sm_shape shape, gpu_scheduler_state *scheduler,
                                    unsigned slot, unsigned turn, uint64_t now)
{
    gpu_warp *warp = &sm->warps[slot];
    const issued inst = {scheduler, warp->op, warp->op->pipe, slot};
    const bool may_pair = shape.dual_issue && warp->since <= now;
    scheduler->last = slot;
    sm->wants[inst.pipe] ^= bit(slot);
    if (shape.collectors != 0) {
        sm->unfetched |= sm->half_used & bit(slot);
        sm->half_used ^= bit(slot);
    }
    count_issue(sm, shape, inst, now);
    __builtin_prefetch((const char *)warp->inst + PREFETCH_DISTANCE * sizeof *warp->inst);
    bool more = false;
    if (inst.pipe == GPU_PIPE_MEMORY) {
        const gpu_begun_access begun = TPK_UNLIKELY(inst.op->special | sm->has_clusters)
                                           ? gpu_begin_special_access(sm, slot, turn)
                                           : gpu_begin_access(sm, slot, turn);
        if (TPK_UNLIKELY(begun.number == 0)) {
            return ISSUED;
        }
        scheduler->issued_access = begun.number;
        more = begun.has_more;
    } else {
        more = TPK_UNLIKELY(inst.op->special) ? gpu_warp_pass(sm, slot)
                                              : gpu_warp_advance(sm->context, warp);
    }
    if (shape.collectors != 0) {
        dispatch(sm, shape, inst, now);
    } else {
        dispatch_directly(sm, inst, now);
    }
    if (shape.asks_policy) {
        note_issue(sm, slot, inst.op, now);
    }
    if (TPK_UNLIKELY(!more || inst.op->special)) {
        gpu_warp_synchronize(sm, slot, inst.op, more, now);
        return ISSUED_AND_SYNCHRONIZED;
    }
    gpu_want_pipe(sm, slot);
    if (may_pair && can_pair(sm, shape, inst, now)) {
        return ISSUED_FIRST_OF_PAIR;
    }
    if (shape.collectors == 0 && inst.op->steers) {
        follow_branch(sm, shape, inst, now);
    }
    gpu_await_registers(sm, shape.counts_pcs, slot, now);
    return ISSUED;
}

/* A policy may wait for a load or for another warp, but not for nothing. */
static unsigned accept_refusal(gpu_sm *sm, gpu_scheduler_state *scheduler, uint64_t warps)
{
    if (++scheduler->refusals < MAX_REFUSALS) {
        return TPK_NO_CHOICE;
    }
    scheduler->refusals = 0;
    for (unsigned slot = 0; slot < sm->context->warp_slots; slot++) {
        if (sm->warps[slot].open != 0 || sm->warps[slot].since + MAX_REFUSALS / 2 > sm->now) {
            return TPK_NO_CHOICE;
        }
    }
    policy_fault(&sm->policies[scheduler->number],
                 "chose no warp for %d cycles, with nothing to wait for", MAX_REFUSALS);
    return first_of(warps);
}

/* One of `warps`, the scheduler's that are ready, or TPK_NO_CHOICE. */
TPK_INLINE unsigned choose(gpu_sm *sm, gpu_sm_shape shape, gpu_scheduler_state *scheduler,
                           uint64_t warps, uint64_t now)
{
    const uint64_t resident = sm->running & scheduler->warps;
    const tpk_warp_pool pool = {
        .cycle = now,
        .slots = scheduler->warps,
        .resident = resident,
        .ready = warps,
        .at_barrier = resident & sm->held,
        .awaiting_memory = resident & sm->loading & ~sm->ready,
        .last = scheduler->last,
        .warps = sm->statuses,
    };
    if (!shape.asks_policy) {
        return shape.collectors != 0 ? warp_choose_lrr(NULL, &pool)
                                     : warp_choose_greedy_youngest(NULL, &pool);
    }
    struct policy_instance *instance = &sm->policies[scheduler->number];
    const uint32_t slot = instance->policy->warp_scheduler.choose(&instance->self, &pool);
    if (TPK_LIKELY(slot < GPU_MAX_WARPS_PER_SM && (warps & bit(slot)) != 0)) {
        scheduler->refusals = 0;
        return slot;
    }
    if (slot == TPK_NO_CHOICE) {
        return accept_refusal(sm, scheduler, warps);
    }
    policy_fault(instance, "chose slot %" PRIu32 ", which holds no ready warp of its own", slot);
    return first_of(warps);
}

TPK_INLINE uint64_t can_issue(const gpu_sm *sm, gpu_sm_shape shape)
{
    return sm->ready & ~(sm->blocked | (shape.collectors != 0 ? sm->unfetched | sm->undecoded : 0));
}

static void rouse_sleepers(gpu_sm *sm, uint64_t now)
{
    uint64_t sleepers = sm->sleeping;
    sm->sleeping = 0;
    sm->rouse_at = GPU_NEVER;
    for (; sleepers != 0; sleepers &= sleepers - 1) {
        gpu_wake(sm, first_of(sleepers), now);
    }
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
    uint64_t warps = can_issue(sm, shape);
    for (uint64_t turns = turns_of(warps, schedulers, first); turns != 0;) {
        const unsigned turn = first_of(turns);
        gpu_scheduler_state *scheduler = &sm->schedulers[(first + turn) % schedulers];
        uint64_t own = warps & scheduler->warps;
        turns &= turns - 1;
        if (shape.collectors == 0 && (own = drop_for_busy_units(sm, scheduler, own, now)) == 0) {
            continue;
        }
        const unsigned slot = choose(sm, shape, scheduler, own, now);
        if (shape.asks_policy && slot == TPK_NO_CHOICE) {
            continue;
        }
        sm->ready ^= bit(slot);
        enum issue_outcome outcome = ISSUED;
        do {
            outcome = issue(sm, shape, scheduler, slot, turn, now);
        } while (shape.dual_issue && outcome == ISSUED_FIRST_OF_PAIR);
        if (TPK_UNLIKELY(outcome == ISSUED_AND_SYNCHRONIZED)) {
            wake_warps(sm, now);
            warps = can_issue(sm, shape);
            turns = turns_of(warps, schedulers, first) & (UINT64_MAX - 1) << turn;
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
    const uint64_t pipeline_at =
        max64(from, min64(min64(sm->collect_at, sm->rouse_at), sm->memory_unit.start_at));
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
        if (shape.collectors != 0 && sm->collect_at <= now) {
            collect_waiting(sm, shape, now);
        }
        if (TPK_UNLIKELY(sm->rouse_at <= now)) {
            rouse_sleepers(sm, now);
        }
        wake_warps(sm, now);
        schedule(sm, shape, now);
        if (shape.collectors != 0) {
            fetch(sm, shape.fetch_width);
        }
    }
    sm->now = stop_at(sm, end);
}

/* The shapes of Accel-Sim's presets and of the real GPUs. */
TPK_INLINE gpu_sm_shape usual_shape(uint32_t collectors, bool asks_policy, bool counts_pcs)
{
    return (gpu_sm_shape){.schedulers = GPU_USUAL_SCHEDULERS,
                          .collectors = collectors,
                          .read_period = GPU_FINE_CYCLE / 2,
                          .fetch_width = 4,
                          .banks_are_power_of_two = true,
                          .asks_policy = asks_policy,
                          .counts_pcs = counts_pcs};
}

enum { USUAL_COLLECTORS = 2 };

TPK_CLONED static void run_accelsim_core(gpu_sm *sm, uint64_t end)
{
    run_core(sm, usual_shape(USUAL_COLLECTORS, false, false), end);
}

TPK_CLONED static void run_watched_accelsim_core(gpu_sm *sm, uint64_t end)
{
    const gpu_sm_shape *shape = &sm->context->shape;
    run_core(sm, usual_shape(USUAL_COLLECTORS, shape->asks_policy, shape->counts_pcs), end);
}

TPK_CLONED static void run_real_core(gpu_sm *sm, uint64_t end)
{
    run_core(sm, usual_shape(0, false, false), end);
}

TPK_CLONED static void run_watched_real_core(gpu_sm *sm, uint64_t end)
{
    const gpu_sm_shape *shape = &sm->context->shape;
    run_core(sm, usual_shape(0, shape->asks_policy, shape->counts_pcs), end);
}

TPK_CLONED static void run_any_core(gpu_sm *sm, uint64_t end)
{
    run_core(sm, sm->context->shape, end);
}

void gpu_sm_choose_core(gpu_sm_context *context)
{
    const gpu_sm_shape *shape = &context->shape;
    const gpu_sm_shape usual = usual_shape(USUAL_COLLECTORS, false, false);
    const bool is_watched = shape->asks_policy || shape->counts_pcs;
    context->run_core = run_any_core;
    if (shape->schedulers != usual.schedulers || shape->dual_issue) {
        return;
    }
    if (shape->collectors == 0) {
        context->run_core = is_watched ? run_watched_real_core : run_real_core;
    } else if (shape->collectors == usual.collectors && shape->read_period == usual.read_period &&
               shape->fetch_width == usual.fetch_width && shape->banks_are_power_of_two) {
        context->run_core = is_watched ? run_watched_accelsim_core : run_accelsim_core;
    }
}

TPK_INLINE void run_memory_unit(gpu_sm *sm)
{
    if ((sm->memory_unit.access | gpu_ring_size(&sm->tma.accesses)) != 0) {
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
        sm->context->run_core(sm, l1->simulated_until);
    }
}

void gpu_sm_run(gpu_sm *sm, uint64_t end)
{
    run_sm(sm, end);
}
