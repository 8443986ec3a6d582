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

/* access.c: what a memory instruction touches. */
/* Fills in the access from its warp's instruction, appends its sectors to the memory unit's, and
 * moves the warp on. False if it has no more instructions. */
bool gpu_describe_access(gpu_sm *sm, gpu_access *access);
struct gpu_conflict_memo *gpu_make_conflict_memos(gpu_heap *heap);
/* For how long a shared access holds the memory unit. Counts its bank conflicts. */
uint32_t gpu_shared_cycles(gpu_sm_context *context, const gpu_op *op, const tpk_gpu_inst *inst);

/* memory_unit.c */
/* Queues the warp's instruction and moves on to its next. False if it has none. */
bool gpu_memory_unit_issue(gpu_sm *sm, unsigned slot, uint64_t now);
void gpu_memory_unit_run(gpu_sm *sm);
void gpu_memory_unit_finish(gpu_sm *sm, uint32_t number);

/* l1.c. A lookup comes the L1 latency after the memory unit asks, so L1 can run that far ahead. */
void gpu_l1_run(gpu_sm *sm, uint64_t end);
void gpu_l1_invalidate(gpu_l1 *l1);

enum { GPU_L1_BANK_BITS = 5 };
_Static_assert(GPU_MAX_L1_BANKS <= 1 << GPU_L1_BANK_BITS, "a cycle and a bank share a word");

/* Orders lookups: within a cycle, lower banks go first. */
TPK_INLINE uint64_t gpu_bank_key(uint64_t cycle, unsigned bank)
{
    return cycle << GPU_L1_BANK_BITS | bank;
}

TPK_INLINE gpu_request *gpu_request_at(const gpu_sm *sm, uint32_t number)
{
    return (gpu_request *)sm->memory_unit.requests.items + number;
}

TPK_INLINE gpu_scheduler_state *gpu_scheduler_of(const gpu_sm *sm, unsigned slot)
{
    return &sm->schedulers[sm->context->scheduler_of[slot]];
}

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
    (sm->scoreboard + slot)[op->result] = entry;
    for (unsigned i = 1; TPK_UNLIKELY(i < op->result_count); i++) {
        *gpu_register(sm, slot, op->rows[i]) = entry;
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

/* The place on the wheel for a cycle from `now` on. What lies too far ahead comes up early. */
TPK_INLINE unsigned gpu_wheel_place(uint64_t cycle, uint64_t now)
{
    return min64(cycle, now + GPU_WHEEL - 1) % GPU_WHEEL;
}

TPK_INLINE void gpu_wake(gpu_sm *sm, unsigned slot, uint64_t cycle, uint64_t now)
{
    const unsigned place = gpu_wheel_place(cycle, now);
    sm->wheel[place].waking |= bit(slot);
    sm->alarms |= bit(place);
}

/* The scoreboard entry of the op's register that is ready last. */
TPK_INLINE uint64_t gpu_latest_register(const gpu_sm *sm, unsigned slot, const gpu_op *op)
{
    const uint64_t *entries = sm->scoreboard + slot;
    uint64_t latest = max64(max64(entries[op->entries[0]], entries[op->entries[1]]),
                            max64(entries[op->entries[2]], entries[op->entries[3]]));
    for (unsigned i = GPU_PADDED_ROWS; TPK_UNLIKELY(i < op->row_count); i++) {
        latest = max64(latest, *gpu_register(sm, slot, op->rows[i]));
    }
    return latest;
}

_Static_assert(GPU_WARP_MEMORY_DATA == GPU_WARP_DEPENDENCY + 1, "a stamp's low bit chooses");

/* Counts the warp's wait for the register that has this scoreboard entry. */
TPK_INLINE void gpu_charge_register(gpu_tally *tally, gpu_warp *warp, uint64_t entry)
{
    /* An entry that is not in the future costs nothing, but its stamp may be of an older table. */
    const uint64_t cycle = entry >> GPU_STAMP_BITS;
    gpu_charge(tally, warp, cycle, GPU_WARP_DEPENDENCY + (entry & 1),
               entry & all_if(cycle > warp->since));
}

/* Wakes the warp once its next instruction's registers are ready and its pipe is open. */
TPK_INLINE void gpu_await_registers(gpu_sm *sm, const gpu_scheduler_state *scheduler, unsigned slot,
                                    uint64_t now)
{
    gpu_warp *warp = &sm->warps[slot];
    const gpu_op *op = warp->op;
    const uint64_t latest = gpu_latest_register(sm, slot, op);
    sm->wants[op->pipe] |= bit(slot);
    if (latest >> GPU_STAMP_BITS == GPU_UNKNOWN_CYCLE) {
        warp->hold = GPU_HOLD_REGISTER;
        warp->awaited = latest & (bit(GPU_STAMP_BITS) - 1);
        return;
    }
    gpu_charge_register(sm->context->tally, warp, latest);
    gpu_wake(sm, slot, max64(warp->since, scheduler->ports[op->pipe].open_at), now);
}

/* When the next instruction of a pipe gets a collector, which is put in `*collector`. It is a fine
 * time, and GPU_NEVER or more if that depends on the memory unit's next moves. */
TPK_INLINE uint64_t gpu_find_collector(const gpu_sm *sm, const gpu_scheduler_state *scheduler,
                                       unsigned pipe, uint64_t cycle, unsigned *collector)
{
    const uint64_t earliest = max64(gpu_fine(cycle), sm->collected_at[pipe]);
    const uint64_t first = max64(scheduler->collector_free_at[0], earliest);
    const uint64_t second = max64(scheduler->collector_free_at[1], earliest);
    uint64_t time = min64(first, second);
    *collector = second < first;
    for (unsigned i = 2; TPK_UNLIKELY(i < sm->context->collectors); i++) {
        const uint64_t other = max64(scheduler->collector_free_at[i], earliest);
        *collector = other < time ? i : *collector;
        time = min64(time, other);
    }
    return time;
}

/* The op takes a collector at a fine time, and until then closes its pipe to its scheduler. Each
 * bank gives one operand a step. Returns the time of the step after the last read. */
TPK_INLINE uint64_t gpu_collect(gpu_sm *sm, gpu_scheduler_state *scheduler, unsigned slot,
                                const gpu_op *op, uint64_t time, uint64_t now)
{
    const uint64_t cycle = gpu_cycle_of(time);
    const uint64_t blocked = sm->wants[op->pipe] & scheduler->warps & all_if(cycle > now + 1);
    const unsigned place = gpu_wheel_place(cycle, now);
    sm->collected_at[op->pipe] = time;
    scheduler->ports[op->pipe].open_at = cycle;
    sm->blocked |= blocked;
    sm->wheel[place].unblocked |= blocked;
    sm->alarms |= (uint64_t)(blocked != 0) << place;

    const uint16_t *banks = sm->context->register_banks[slot];
    const uint64_t first = time + sm->context->ops.read_period;
    uint64_t done = first;
    scheduler->bank_free_at[GPU_MAX_REGISTER_BANKS] = 0;
    for (unsigned i = 0; i < GPU_TRACKED_BANKS; i++) {
        uint64_t *free_at = &scheduler->bank_free_at[banks[op->reads[i].bank]];
        *free_at = max64(*free_at, first) + op->reads[i].time;
        done = max64(done, *free_at);
    }
    return done;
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

TPK_INLINE bool gpu_outbox_is_full(const gpu_sm *sm)
{
    return gpu_ring_size(sm->l1.outbox) >= sm->context->memory->sm_outbox_depth;
}

TPK_INLINE gpu_packet *gpu_send(gpu_sm *sm, const gpu_packet *request, uint64_t cycle)
{
    gpu_memory *memory = sm->context->memory;
    gpu_packet *packet = gpu_push_packet(memory->heap, sm->l1.outbox);
    *packet = *request;
    packet->time = gpu_fine(cycle) + memory->crossbar_period;
    packet->to = (uint16_t)gpu_slice_of(&memory->map, request->address);
    return packet;
}

#endif
