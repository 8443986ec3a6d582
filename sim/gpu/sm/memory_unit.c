/* The memory unit, which all schedulers share. It takes one instruction at a time in order of
 * issue, and passes its sectors to L1's banks or straight to the crossbar. */
#include "gpu/sm/internal.h"

#include "util/error.h"

enum {
    LOCAL_MEMORY_BASE = 0x1f880000, /* where Accel-Sim puts it */
    WORD_SIZE = 4,
    /* Of the overhead between dependent instructions, these pass before a shared load's latency. */
    CYCLES_BEFORE_SHARED = 4,
    MAX_BULK_SECTORS = 1 << 15, /* of one TMA copy: four times the largest shared memory */
};

static tpk_local_layout local_layout(const gpu_sm *sm, unsigned slot, bool generic)
{
    const gpu_sm_context *context = sm->context;
    const gpu_config *config = context->config;
    const uint64_t per_block = context->warps_per_block;
    uint64_t warp = per_block * (sm->number + config->sms * (slot / per_block)) + slot % per_block;
    uint64_t warps = (uint64_t)context->warp_slots * config->sms;
    if (!config->sm.local_memory_map) {
        warp = (uint64_t)config->sm.threads / TPK_WARP_SIZE * sm->number + slot;
        warps = (uint64_t)config->sm.threads / TPK_WARP_SIZE * config->sms;
    }
    return (tpk_local_layout){.base = LOCAL_MEMORY_BASE + warp * TPK_WARP_SIZE * WORD_SIZE,
                              .word_stride = warps * TPK_WARP_SIZE * WORD_SIZE,
                              .window = generic ? context->kernel->local_base : 0};
}

/* Every sector that a transfer touches, once if neighbouring transfers share it. */
static uint32_t list_bulk_sectors(const tpk_gpu_inst *inst, tpk_sector *sectors)
{
    const tpk_tma *tma = &inst->extra->tma;
    const uint64_t width = inst->op->width;
    uint32_t count = 0;
    for (uint32_t i = 0; i < tma->address_count && width != 0; i++) {
        const uint64_t first = tma->addresses[i] / TPK_SECTOR_SIZE;
        const uint64_t last =
            first + (tma->addresses[i] % TPK_SECTOR_SIZE + width - 1) / TPK_SECTOR_SIZE;
        for (uint64_t sector = first; sector <= last && count < MAX_BULK_SECTORS; sector++) {
            if (count == 0 || sectors[count - 1].address != sector * TPK_SECTOR_SIZE) {
                sectors[count++] = (tpk_sector){sector * TPK_SECTOR_SIZE, UINT32_MAX};
            }
        }
    }
    return count;
}

/* Room after the sectors that wait; NULL if memory runs out. */
TPK_INLINE tpk_sector *reserve_sectors(gpu_sm *sm, size_t count)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    const size_t waiting = unit->sectors.size - unit->next_sector;
    if (unit->next_sector > waiting) {
        memcpy(unit->sectors.data, unit->sectors.data + unit->next_sector, waiting);
        unit->sectors.size = waiting;
        unit->next_sector = 0;
    }
    tpk_sector *sectors = (void *)tpk_buffer_reserve(&unit->sectors, count * sizeof *sectors);
    sm->context->memory->out_of_memory |= sectors == NULL;
    return sectors;
}

static void describe_bulk_copy(gpu_sm *sm, gpu_access *access, const tpk_gpu_inst *inst)
{
    tpk_sector *sectors = reserve_sectors(sm, MAX_BULK_SECTORS);
    access->kind |= GPU_PACKET_SKIPS_L1;
    if (sectors != NULL && (inst->op->flags & TPK_OP_TMA) != 0) {
        access->count = list_bulk_sectors(inst, sectors);
        access->group = (uint8_t)gpu_mbarrier_of(inst->extra->tma.mbarrier);
        sm->context->tally->counters.tma_sectors += access->count;
    }
    if ((access->kind & GPU_PACKET_WRITE) == 0) {
        sm->block_waits[sm->warps[access->slot].block].copies_begun[access->group]++;
    }
}

/* Works out what the instruction touches. Its sectors go after the end of the unit's buffer. */
TPK_INLINE void describe(gpu_sm *sm, gpu_access *access, const tpk_gpu_inst *inst, uint64_t *nulls)
{
    const gpu_sm_context *context = sm->context;
    const tpk_op_class *op_class = &access->op->opcode->op_class;
    const tpk_space space = tpk_resolve_space(op_class->space, inst, context->kernel);
    access->kind = (op_class->access == TPK_ACCESS_STORE ? GPU_PACKET_WRITE : 0) |
                   (op_class->access == TPK_ACCESS_ATOMIC ? GPU_PACKET_ATOMIC : 0);
    access->shared = space == TPK_SPACE_SHARED || op_class->space == TPK_SPACE_SHARED;
    access->count = access->shared;
    if (space == TPK_SPACE_SHARED) {
        access->count = tpk_shared_cycles(inst, context->config->sm.shared_banks);
        return;
    }
    tpk_sector *sectors = space == TPK_SPACE_NONE ? NULL : reserve_sectors(sm, TPK_MAX_SECTORS);
    if (sectors == NULL) {
        return;
    }
    bool skips = !context->l1.enabled;
    if (space == TPK_SPACE_GLOBAL) {
        skips |= (op_class->flags & TPK_CLASS_SKIPS_L1) != 0 || context->config->l1.skip_global;
        access->count = tpk_coalesce(inst, op_class, sectors, nulls);
    } else {
        const tpk_local_layout layout =
            local_layout(sm, access->slot, op_class->space == TPK_SPACE_GENERIC);
        access->kind |= GPU_PACKET_LOCAL;
        access->count = tpk_coalesce_local(inst, op_class, &layout, sectors);
    }
    access->kind |= skips ? GPU_PACKET_SKIPS_L1 : 0;
}

/* Shared addresses are offsets, or lie in the kernel's window. */
static bool could_be_shared(const tpk_gpu_inst *inst, const tpk_kernel *kernel)
{
    return (inst->op->flags & TPK_OP_MEMORY) == 0 || inst->base <= UINT32_MAX ||
           (inst->base >= kernel->shared_base && inst->base < kernel->local_base);
}

/* Some traces have two lines for an LDGSTS, of which the second has the global addresses. */
static bool describe_async_copy(gpu_sm *sm, gpu_access *access, uint64_t *nulls)
{
    gpu_warp *warp = &sm->warps[access->slot];
    gpu_warp_waits *waits = &sm->warp_waits[access->slot];
    const uint32_t mask = warp->inst->mask;
    const bool may_be_half = could_be_shared(warp->inst, sm->context->kernel);
    access->group = waits->committed % GPU_COPY_GROUPS;
    waits->open_copies[access->group]++;
    describe(sm, access, warp->inst, nulls);
    if (!gpu_warp_advance(sm->context, warp)) {
        return false;
    }
    if (!may_be_half || warp->op->pc != access->op->pc || warp->op->opcode != access->op->opcode ||
        warp->inst->mask != mask) {
        return true;
    }
    *nulls = 0;
    describe(sm, access, warp->inst, nulls);
    return gpu_warp_advance(sm->context, warp);
}

bool gpu_memory_unit_issue(gpu_sm *sm, unsigned slot, uint64_t now)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    gpu_tally *tally = sm->context->tally;
    gpu_warp *warp = &sm->warps[slot];
    const gpu_op *op = warp->op;
    const tpk_op_class *op_class = &op->opcode->op_class;
    if (unit->head == unit->tail) {
        unit->head = unit->collected = unit->tail = 0;
    }
    gpu_access *access = &unit->accesses[unit->tail++];
    *access = (gpu_access){.op = op, .issued_at = now, .slot = (uint8_t)slot};
    gpu_open_instruction(sm, slot, op);
    if (TPK_UNLIKELY(op_class->access == TPK_ACCESS_ATOMIC)) {
        sm->warp_waits[slot].atomic_at = GPU_NEVER;
    }

    uint64_t nulls = 0;
    bool more = false;
    if (TPK_UNLIKELY(op_class->flags & TPK_CLASS_ASYNC_COPY)) {
        more = describe_async_copy(sm, access, &nulls);
    } else {
        if (TPK_UNLIKELY(op_class->flags & TPK_CLASS_BULK_COPY)) {
            access->kind = op_class->access == TPK_ACCESS_STORE ? GPU_PACKET_WRITE : 0;
            describe_bulk_copy(sm, access, warp->inst);
        } else {
            describe(sm, access, warp->inst, &nulls);
        }
        more = gpu_warp_advance(sm->context, warp);
    }
    unit->sectors.size += access->shared ? 0 : access->count * sizeof(tpk_sector);
    if (TPK_UNLIKELY(nulls != 0)) {
        tally->first_null_pc = tally->null_lanes == 0 ? op->pc : tally->first_null_pc;
        tally->null_lanes += nulls;
    }
    return more;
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
    const tpk_op_class *op_class = &op->opcode->op_class;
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
    gpu_close_instruction(sm, slot, op, cycle);
}

void gpu_memory_unit_finish(gpu_sm *sm, uint16_t number)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    gpu_request *request = &unit->requests[number];
    request->next_free = unit->free_request;
    unit->free_request = number;
    if (request->op->opcode->op_class.access == TPK_ACCESS_LOAD) {
        stats_sample(&sm->context->tally->counters.load_latency,
                     request->done_at - request->issued_at);
    }
    end_instruction(sm, request->slot, request->op, request->group, request->done_at);
}

/* The instruction leaves its collector for the latch in front of the unit. */
TPK_INLINE void latch(gpu_scheduler_state *scheduler, gpu_access *access)
{
    access->ready_at = max64(access->ready_at, scheduler->ports[GPU_PIPE_MEMORY].latch_free_at);
    scheduler->collector_free_at[access->collector] = access->ready_at;
}

TPK_INLINE void enter(gpu_sm *sm, const gpu_access *access)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    gpu_scheduler_state *scheduler = &sm->schedulers[sm->warps[access->slot].scheduler];
    unit->cycle = max64(unit->cycle, gpu_cycle_of(access->ready_at) + 1);
    scheduler->ports[GPU_PIPE_MEMORY].latch_free_at = gpu_fine(unit->cycle);
    unit->cycle++;
    unit->used_banks = 0;
    if (--scheduler->unstarted != 0) {
        gpu_access *next = &unit->accesses[access->next];
        latch(scheduler, next);
        sm->collect_at = min64(sm->collect_at, gpu_cycle_of(next->ready_at));
    }
}

TPK_INLINE void run_without_sectors(gpu_sm *sm, const gpu_access *access)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    uint64_t end = unit->cycle;
    if (access->shared) {
        const gpu_sm_config *config = &sm->context->config->sm;
        gpu_tally *tally = sm->context->tally;
        const uint32_t conflicts = access->count - 1;
        tally->counters.shared_bank_conflicts += conflicts;
        gpu_count_pc(tally, gpu_stamp_index(access->op->stamp), SIM_PC_BANK_CONFLICTS, conflicts);
        unit->cycle += conflicts;
        const uint64_t latency =
            max64(config->shared_latency + config->dependent_issue_overhead, CYCLES_BEFORE_SHARED) -
            CYCLES_BEFORE_SHARED;
        end = unit->cycle + (access->kind & GPU_PACKET_WRITE ? 0 : latency);
    }
    end_instruction(sm, access->slot, access->op, access->group, end);
}

TPK_INLINE void begin_request(gpu_memory_unit *unit, const gpu_access *access)
{
    if (unit->free_request != 0) {
        unit->request = unit->free_request;
        unit->free_request = unit->requests[unit->request].next_free;
    } else {
        unit->request = ++unit->used_requests;
    }
    unit->requests[unit->request] = (gpu_request){.op = access->op,
                                                  .issued_at = access->issued_at,
                                                  .remaining = access->count,
                                                  .op_index = gpu_stamp_index(access->op->stamp),
                                                  .slot = access->slot,
                                                  .group = access->group};
}

/* One a cycle. This and the next return how many sectors they could pass on. */
TPK_INLINE uint32_t pass_to_crossbar(gpu_sm *sm, const gpu_access *access,
                                     const tpk_sector *sectors)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    uint32_t count = 0;
    for (; count < access->count && !gpu_queue_is_full(sm->l1.outbox); count++) {
        gpu_send(sm,
                 (gpu_packet){.address = sectors[count].address,
                              .detail = sectors[count].bytes,
                              .op = gpu_stamp_index(access->op->stamp),
                              .request = unit->request,
                              .warp = access->slot,
                              .kind = access->kind},
                 unit->cycle + count);
    }
    unit->cycle += count - (count == access->count);
    sm->context->tally->counters.l1_skipped += count;
    return count;
}

/* In order, and in each cycle one to a bank, as long as its pipeline has room. */
TPK_INLINE uint32_t pass_to_banks(gpu_sm *sm, const gpu_access *access, const tpk_sector *sectors)
{
    const gpu_sm_context *context = sm->context;
    gpu_memory_unit *unit = &sm->memory_unit;
    const uint32_t latency = context->l1_latency;
    const uint32_t last_bank = context->config->l1.banks - 1;
    const uint32_t all_banks = (uint32_t)(bit(last_bank + 1) - 1);
    uint64_t cycle = unit->cycle;
    uint64_t conflicts = 0;
    uint32_t used = unit->used_banks;
    uint32_t count = 0;
    for (; count < access->count; count++) {
        const unsigned number = (sectors[count].address >> context->l1_bank_shift) & last_bank;
        gpu_l1_bank *bank = &sm->l1.banks[number];
        if (bank->count == latency) {
            break;
        }
        gpu_lookup *lookup = &bank->ring[bank->tail];
        const uint64_t passed_at = max64(cycle + (used >> number & 1), lookup->cycle);
        conflicts += passed_at - cycle - (used == all_banks);
        used = (used & (uint32_t)all_if(passed_at == cycle)) | (uint32_t)bit(number);
        cycle = passed_at;
        *lookup = (gpu_lookup){cycle + latency, sectors[count].address, sectors[count].bytes,
                               unit->request, access->kind};
        bank->tail = bank->tail + 1 == latency ? 0 : bank->tail + 1;
        bank->due_at =
            min64(bank->due_at, max64(cycle + latency, bank->free_at) | all_if(bank->count != 0));
        bank->count++;
    }
    unit->cycle = cycle;
    unit->used_banks = used;
    context->tally->counters.l1_bank_conflicts += conflicts;
    return count;
}

TPK_INLINE void run(gpu_sm *sm)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    for (; unit->head != unit->collected; unit->head++) {
        gpu_access *access = &unit->accesses[unit->head];
        if (!unit->started) {
            if (TPK_UNLIKELY(unit->used_requests == GPU_MAX_REQUESTS && unit->free_request == 0)) {
                return;
            }
            unit->cycle = max64(unit->cycle, sm->now);
            enter(sm, access);
            if (access->shared || access->count == 0) {
                run_without_sectors(sm, access);
                continue;
            }
            begin_request(unit, access);
        }
        const tpk_sector *sectors = (const tpk_sector *)(unit->sectors.data + unit->next_sector);
        unit->cycle = max64(unit->cycle, sm->now);
        const uint32_t passed = access->kind & GPU_PACKET_SKIPS_L1
                                    ? pass_to_crossbar(sm, access, sectors)
                                    : pass_to_banks(sm, access, sectors);
        unit->next_sector += passed * sizeof *sectors;
        access->count -= passed;
        unit->started = access->count != 0;
        if (unit->started) {
            return;
        }
    }
}

TPK_CLONED static void run_unit(gpu_sm *sm)
{
    run(sm);
}

void gpu_memory_unit_run(gpu_sm *sm)
{
    run_unit(sm);
}

void gpu_memory_unit_collect(gpu_sm *sm, unsigned collector, uint64_t operands_at)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    const uint8_t position = unit->collected++;
    gpu_access *access = &unit->accesses[position];
    gpu_scheduler_state *scheduler = &sm->schedulers[sm->warps[access->slot].scheduler];
    access->collector = (uint8_t)collector;
    access->ready_at = operands_at;
    if (scheduler->unstarted++ == 0) {
        latch(scheduler, access);
    } else {
        scheduler->collector_free_at[collector] = GPU_NEVER;
        unit->accesses[scheduler->last_access].next = position;
    }
    scheduler->last_access = position;
    if (position == unit->head) {
        run_unit(sm);
    }
}
