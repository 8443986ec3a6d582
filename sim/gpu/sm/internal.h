/* What the parts of an SM call in each other. */
#ifndef SIM_GPU_SM_INTERNAL_H
#define SIM_GPU_SM_INTERNAL_H

#include "gpu/sm/sm.h"

/* warp.c: where instructions come from, and what holds a warp back. */
void gpu_warp_start(gpu_sm *sm, unsigned slot, uint64_t cycle);
/* One of the block's `unfinished` is done by `cycle`. */
void gpu_block_finish_part(gpu_sm *sm, unsigned number, uint64_t cycle);
/* The slow way to the warp's next instruction; warp->inst has been advanced. False at its end. */
bool gpu_warp_load(gpu_sm_context *context, gpu_warp *warp);
/* gpu_warp_advance() for a special op that does not use the memory unit. */
bool gpu_warp_pass(gpu_sm *sm, unsigned slot);
/* Goes on from an op that has just issued, if it was special or the last. */
void gpu_warp_synchronize(gpu_sm *sm, unsigned slot, const gpu_op *op, bool more, uint64_t now);
/* Ends the warp's hold if it can; an instruction that ends at `cycle` may be the reason. */
void gpu_warp_reconsider(gpu_sm *sm, unsigned slot, uint64_t cycle);
enum gpu_warp_state gpu_hold_state(const gpu_warp *warp);

/* memory_unit.c */
/* Queues the warp's instruction and moves on to its next. False if it has none. */
bool gpu_memory_unit_issue(gpu_sm *sm, unsigned slot, uint64_t now);
/* The oldest memory instruction without a collector has got one. */
void gpu_memory_unit_collect(gpu_sm *sm, unsigned collector, uint64_t operands_at);
void gpu_memory_unit_run(gpu_sm *sm);
void gpu_memory_unit_finish(gpu_sm *sm, uint16_t number);

/* l1.c. A lookup comes the L1 latency after the memory unit asks, so L1 can run that far ahead. */
void gpu_l1_run(gpu_sm *sm, uint64_t end, uint64_t window_end);
uint64_t gpu_l1_next_event(const gpu_sm *sm);
void gpu_l1_invalidate(gpu_l1 *l1);

/* A reply crosses the ejection buffer and the response queue. */
enum { GPU_REPLY_CYCLES = 2 };

TPK_INLINE unsigned gpu_mbarrier_of(uint64_t address)
{
    return address / sizeof(uint64_t) % GPU_MBARRIERS;
}

TPK_INLINE uint64_t *gpu_register(const gpu_sm *sm, unsigned slot, unsigned row)
{
    return &sm->scoreboard[row * sm->context->warp_slots + slot];
}

TPK_INLINE void gpu_write_results(const gpu_sm *sm, unsigned slot, const gpu_op *op, uint64_t cycle)
{
    const uint64_t entry = cycle << GPU_STAMP_BITS | op->stamp;
    *gpu_register(sm, slot, op->result) = entry;
    for (unsigned i = 1; TPK_UNLIKELY(i < op->result_count); i++) {
        *gpu_register(sm, slot, op->rows[i]) = entry;
    }
}

/* For an instruction whose end is not known when it issues. */
TPK_INLINE void gpu_open_instruction(const gpu_sm *sm, unsigned slot, const gpu_op *op)
{
    gpu_write_results(sm, slot, op, GPU_UNKNOWN_CYCLE);
    sm->warps[slot].open++;
    sm->warps[slot].open_results += op->result_count != 0;
}

TPK_INLINE void gpu_close_instruction(gpu_sm *sm, unsigned slot, const gpu_op *op, uint64_t cycle)
{
    gpu_warp *warp = &sm->warps[slot];
    gpu_write_results(sm, slot, op, cycle);
    warp->busy_until = max64(warp->busy_until, cycle);
    warp->open--;
    warp->open_results -= op->result_count != 0;
    if (warp->hold == GPU_HOLD_REGISTER ? warp->awaited == op->stamp
                                        : warp->hold != GPU_HOLD_NONE) {
        gpu_warp_reconsider(sm, slot, cycle);
    }
}

/* Counts the warp's cycles up to `cycle` as spent in `state` because of the op with `stamp`. */
TPK_INLINE void gpu_charge(gpu_tally *tally, gpu_warp *warp, uint64_t cycle,
                           enum gpu_warp_state state, uint64_t stamp)
{
    const uint64_t until = max64(cycle, warp->since);
    tally->counters.warp_cycles[state] += until - warp->since;
    gpu_count_pc(tally, gpu_stamp_index(stamp), SIM_PC_WARP_CYCLES, until - warp->since);
    warp->since = until;
}

TPK_INLINE void gpu_wake(gpu_sm *sm, unsigned slot, uint64_t cycle)
{
    if (TPK_LIKELY(cycle - sm->now < GPU_WHEEL)) {
        sm->wheel[cycle % GPU_WHEEL] |= bit(slot);
        sm->alarms |= bit(cycle % GPU_WHEEL);
    } else {
        sm->distant |= bit(slot);
        sm->distant_at = min64(sm->distant_at, max64(cycle, sm->now));
    }
}

/* Makes the warp ready once its next instruction's registers are, and no sooner than `earliest`. */
TPK_INLINE void gpu_await_registers(gpu_sm *sm, unsigned slot, uint64_t earliest)
{
    gpu_warp *warp = &sm->warps[slot];
    const gpu_op *op = warp->op;
    uint64_t latest = 0;
    for (unsigned i = 0; i < GPU_PADDED_ROWS; i++) {
        latest = max64(latest, *gpu_register(sm, slot, op->rows[i]));
    }
    for (unsigned i = GPU_PADDED_ROWS; TPK_UNLIKELY(i < op->row_count); i++) {
        latest = max64(latest, *gpu_register(sm, slot, op->rows[i]));
    }
    const uint64_t cycle = latest >> GPU_STAMP_BITS;
    if (cycle == GPU_UNKNOWN_CYCLE) {
        warp->hold = GPU_HOLD_REGISTER;
        warp->awaited = latest & (bit(GPU_STAMP_BITS) - 1);
        return;
    }
    /* An entry that is not in the future costs nothing, but its stamp may be of an older table. */
    gpu_charge(sm->context->tally, warp, cycle, GPU_WARP_DEPENDENCY + (latest & 1),
               cycle > warp->since ? latest : op->stamp);
    gpu_wake(sm, slot, max64(warp->since, earliest));
}

_Static_assert(GPU_WARP_MEMORY_DATA == GPU_WARP_DEPENDENCY + 1, "a stamp's low bit chooses");

/* Notes which pipe the warp's new next instruction needs. */
TPK_INLINE void gpu_want_pipe(gpu_sm *sm, unsigned slot)
{
    const unsigned pipe = sm->warps[slot].op->pipe;
    sm->wants[pipe] |= bit(slot);
    sm->blocked |= sm->closed[pipe] & bit(slot);
}

/* The front end fills a few warps' buffers each cycle. Gives the first cycle of issue. */
TPK_INLINE uint64_t gpu_fetch(gpu_sm *sm, bool needed, uint64_t now)
{
    const uint64_t done = max64(sm->fetch_at, gpu_fine(now)) + sm->context->fetch_period;
    sm->fetch_at = needed ? done : sm->fetch_at;
    return (gpu_cycle_of(done) + 1) & all_if(needed);
}

/* After an issue: the buffer is filled again when both its instructions are gone. */
TPK_INLINE uint64_t gpu_take_from_buffer(gpu_sm *sm, gpu_warp *warp, uint64_t now)
{
    warp->buffer_half_used ^= true;
    return gpu_fetch(sm, !warp->buffer_half_used, now);
}

/* Moves the warp on to its next instruction. False if it has none. */
TPK_INLINE bool gpu_warp_advance(gpu_sm_context *context, gpu_warp *warp)
{
    gpu_op *guess = warp->op->successor;
    if (TPK_LIKELY(++warp->inst != warp->batch_end && warp->inst->op->id == guess->id)) {
        warp->op = guess;
        return true;
    }
    return gpu_warp_load(context, warp);
}

TPK_INLINE void gpu_send(gpu_sm *sm, gpu_packet packet, uint64_t cycle)
{
    gpu_memory *memory = sm->context->memory;
    packet.time = gpu_fine(cycle) + memory->crossbar_period;
    packet.from = sm->number;
    packet.to = (uint16_t)gpu_slice_of(&memory->map, packet.address);
    *sm->l1.outbox->tail++ = packet;
    memory->in_flight++;
}

#endif
