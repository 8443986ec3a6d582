/* An SM's storage, and its life from one block and kernel to the next. */
#include "gpu/sm/internal.h"

#include <inttypes.h>

#include "policy/warp/rules.h"
#include "util/error.h"

void gpu_sm_context_init(gpu_sm_context *context, gpu_memory *memory, gpu_ops *ops,
                         const tpk_policy *scheduler)
{
    const gpu_config *config = memory->config;
    const gpu_sm_config *sm = &config->sm;
    const uint64_t collectors =
        min64(max64(sm->operand_collectors / sm->schedulers, 1), GPU_MAX_COLLECTORS);
    context->config = config;
    context->tally = ops->tally;
    context->memory = memory;
    context->ops = ops;
    context->shape = (gpu_sm_shape){
        .schedulers = sm->schedulers,
        .collectors = sm->direct_issue ? 0 : (uint32_t)collectors,
        .read_period = gpu_period(sm->register_port_throughput),
        .fetch_width = sm->fetch_width,
        .banks_are_power_of_two = (ops->register_banks & (ops->register_banks - 1)) == 0,
        .dual_issue = sm->issue_width > 1,
        .asks_policy = scheduler != (sm->direct_issue ? &warp_greedy_youngest : &warp_lrr),
        .counts_pcs = ops->counts_pcs,
    };
    gpu_sm_choose_core(context);
    gpu_l1_configure(context);
    gpu_prepare_accesses(context);
}

void gpu_sm_init(gpu_sm *sm, gpu_sm_context *context, uint16_t number,
                 struct policy_instance *policies)
{
    sm->context = context;
    sm->number = number;
    sm->collect_at = sm->rouse_at = sm->counted_until = sm->memory_unit.start_at = GPU_NEVER;
    sm->next_fetch = 1;
    sm->register_banks = context->ops->register_banks;
    sm->policies = policies;
    gpu_l1_connect(sm);
}

void gpu_sm_free(gpu_sm *sm)
{
    for (size_t slot = 0; sm->blocks != NULL && slot < GPU_MAX_WARPS_PER_SM; slot++) {
        tpk_reader_close(sm->warps[slot].cursor);
    }
    tpk_buffer_free(&sm->mail);
    tpk_buffer_free(&sm->walks);
}

static void connect_schedulers(gpu_sm *sm)
{
    const gpu_sm_context *context = sm->context;
    for (unsigned slot = 0; slot < context->config->sm.threads / TPK_WARP_SIZE; slot++) {
        sm->schedulers[slot % context->shape.schedulers].warps |= bit(slot);
    }
    for (unsigned number = 0; number < GPU_MAX_SCHEDULERS; number++) {
        sm->schedulers[number].number = number;
        sm->schedulers[number].last = TPK_NO_CHOICE;
        sm->memory_unit.ready_at[number] = GPU_NEVER;
        sm->schedulers[number].held_pipes[1] = GPU_PIPES;
        for (unsigned absent = context->shape.collectors; absent < GPU_MAX_COLLECTORS; absent++) {
            sm->schedulers[number].collector_free_at[absent] = UINT64_MAX;
        }
    }
}

/* Many runs use few SMs, so each gets its storage with its first block. */
static bool allocate(gpu_sm *sm)
{
    gpu_heap *heap = sm->context->memory->heap;
    const gpu_sm_config *config = &sm->context->config->sm;
    sm->blocks = gpu_heap_take(heap, config->blocks, sizeof *sm->blocks);
    sm->statuses = gpu_heap_take(heap, GPU_MAX_WARPS_PER_SM, sizeof *sm->statuses);
    sm->tma.accesses = (gpu_ring){.slots = gpu_heap_reserve(heap, GPU_TMA_QUEUE, sizeof(uint32_t)),
                                  .mask = GPU_TMA_QUEUE - 1};
    sm->loaded_rows = gpu_heap_take(heap, GPU_MAX_WARPS_PER_SM, sizeof *sm->loaded_rows);
    sm->warp_waits = gpu_heap_reserve(heap, GPU_MAX_WARPS_PER_SM, sizeof *sm->warp_waits);
    sm->block_waits = gpu_heap_reserve(heap, config->blocks, sizeof *sm->block_waits);
    sm->scoreboard =
        gpu_heap_reserve(heap, (size_t)GPU_ROWS * GPU_MAX_WARPS_PER_SM, sizeof *sm->scoreboard);
    if (!gpu_l1_allocate(&sm->l1, sm->context)) {
        return false;
    }
    connect_schedulers(sm);
    return true;
}

void gpu_sm_offer(gpu_sm *sm, uint64_t cycle)
{
    if (sm->counted_until == GPU_NEVER) {
        sm->vacant_at = cycle;
        sm->now = sm->l1.simulated_until = cycle + 1;
    }
    sm->vacant_at = min64(sm->vacant_at, cycle);
}

const gpu_block *gpu_sm_take_ended(gpu_sm *sm)
{
    if (sm->unreported == 0) {
        return NULL;
    }
    const gpu_block *block = &sm->blocks[first_of(sm->unreported)];
    sm->unreported &= sm->unreported - 1;
    return block;
}

/* Frees what is free by the end of `cycle`. Returns the next cycle that is known to free more. */
static uint64_t free_blocks(gpu_sm *sm, uint64_t cycle)
{
    uint64_t next = GPU_NEVER;
    for (uint64_t ended = sm->ended; ended != 0; ended &= ended - 1) {
        const gpu_block *block = &sm->blocks[first_of(ended)];
        if (block->free_at > cycle) {
            next = min64(next, block->free_at);
            continue;
        }
        sm->occupied ^= bit(first_of(ended));
        sm->ended ^= bit(first_of(ended));
        sm->used_slots ^= block->slots;
        sm->used_registers -= block->registers;
        sm->used_shared_bytes -= block->shared_bytes;
    }
    return next;
}

/* The slots that the block would get; 0 if it does not fit. They start at a multiple of its size.
 */
static uint64_t find_slots(const gpu_sm *sm, const gpu_launch *launch)
{
    const gpu_sm_config *config = &sm->context->config->sm;
    if (sm->occupied != 0 &&
        ((unsigned)__builtin_popcountll(sm->occupied) >= launch->most_blocks ||
         sm->used_registers + launch->registers > config->registers ||
         sm->used_shared_bytes + launch->shared_bytes > config->shared_bytes)) {
        return 0;
    }
    for (unsigned first = 0; first + launch->warps <= sm->context->warp_slots;
         first += launch->warps) {
        const uint64_t slots = UINT64_MAX >> (GPU_MAX_WARPS_PER_SM - launch->warps) << first;
        if ((sm->used_slots & slots) == 0) {
            return slots;
        }
    }
    return 0;
}

bool gpu_sm_has_room(gpu_sm *sm, const gpu_launch *launch)
{
    const uint64_t next = free_blocks(sm, sm->vacant_at);
    if (find_slots(sm, launch) != 0) {
        return true;
    }
    sm->vacant_at = next;
    return false;
}

static tpk_status open_cursor(gpu_sm *sm, unsigned slot, tpk_reader *reader, tpk_error *error)
{
    gpu_warp *warp = &sm->warps[slot];
    if (warp->reader != reader) {
        tpk_reader_close(warp->cursor);
        warp->cursor = NULL;
        warp->reader = reader;
    }
    return tpk_reader_open_warp(reader, &warp->cursor, error);
}

static tpk_status place_warps(gpu_sm *sm, unsigned number, tpk_reader *reader, tpk_record *record,
                              tpk_error *error)
{
    gpu_block *block = &sm->blocks[number];
    const gpu_launch *launch = block->launch;
    uint64_t seen = 0;
    tpk_status status = TPK_OK;
    while ((status = tpk_reader_next(reader, record, error)) == TPK_OK &&
           record->type == TPK_RECORD_WARP) {
        const uint32_t id = record->warp->id;
        if (id >= launch->warps || (seen & bit(id)) != 0) {
            return tpk_fail(error, TPK_ERROR_INPUT,
                            "kernel %" PRIu64 ": a block of %" PRIu32 " warps has %s warp %" PRIu32,
                            launch->kernel.id, launch->warps,
                            id >= launch->warps ? "a" : "a second", id);
        }
        seen |= bit(id);
        const unsigned slot = first_of(block->slots) + id;
        TPK_TRY(open_cursor(sm, slot, reader, error));
        sm->warps[slot].block = (uint16_t)number;
        sm->statuses[slot] = (tpk_warp_status){.age = sm->next_age++, .block = launch->blocks - 1};
        block->unread |= bit(slot);
    }
    return status;
}

/* When kernels overlap, an SM's cycles go to the kernel of its latest block. */
static void count_slot_cycles(gpu_sm *sm, uint64_t until)
{
    if (sm->counted_until < until) {
        const uint64_t cycles =
            (until - sm->counted_until) * (sm->context->config->sm.threads / TPK_WARP_SIZE);
        sm->context->counters.warp_slot_cycles += cycles;
        if (sm->context->shares != NULL) {
            sm->context->shares[sm->owner->place].warp_slot_cycles += cycles;
        }
        sm->counted_until = until;
    }
}

tpk_status gpu_sm_place_block(gpu_sm *sm, gpu_launch *launch, tpk_reader *reader,
                              tpk_record *record, tpk_error *error)
{
    if (sm->blocks == NULL && !allocate(sm)) {
        return tpk_fail_memory(error);
    }
    const uint64_t cycle = sm->vacant_at;
    if (sm->counted_until == GPU_NEVER) {
        gpu_l1_prepare(&sm->l1, sm->context);
        sm->is_cold = true;
        sm->first_turn_at = sm->now;
        sm->counted_until = sm->now;
    } else if (sm->owner != launch) {
        count_slot_cycles(sm, cycle + 1);
    }
    const unsigned number = first_of(~sm->occupied);
    gpu_block *block = &sm->blocks[number];
    /* The launch itself is one unfinished part, so that a block with no instructions ends too. */
    *block = (gpu_block){.launch = launch,
                         .slots = find_slots(sm, launch),
                         .id = record->block->id,
                         .registers = launch->registers,
                         .shared_bytes = launch->shared_bytes,
                         .unfinished = 1};
    sm->occupied |= bit(number);
    sm->used_slots |= block->slots;
    sm->used_registers += block->registers;
    sm->used_shared_bytes += block->shared_bytes;
    sm->owner = launch;
    sm->launched_at = cycle;
    sm->vacant_at = cycle + 1;
    launch->blocks++;
    sm->latest_block = number;
    return place_warps(sm, number, reader, record, error);
}

/* A kernel's first reads of its parameters miss the SM's constant cache. */
static void warm_up(gpu_sm *sm, uint64_t cycle)
{
    for (unsigned number = 0; number < sm->context->shape.schedulers; number++) {
        gpu_scheduler_state *scheduler = &sm->schedulers[number];
        scheduler->unit_free_at[GPU_PIPE_EXCHANGE] = cycle;
        scheduler->opened_at[GPU_PIPE_EXCHANGE] = sm->context->shape.collectors == 0 ? cycle : 0;
        scheduler->busy_pipes |= (uint32_t)bit(GPU_PIPE_EXCHANGE);
    }
    sm->warm_at = cycle;
    sm->is_cold = false;
}

void gpu_sm_start_block(gpu_sm *sm, unsigned number, uint64_t cycle)
{
    const gpu_launch_config *config = &sm->context->config->launch;
    gpu_block *block = &sm->blocks[number];
    for (; block->unread != 0; block->unread &= block->unread - 1) {
        gpu_warp_place(sm, first_of(block->unread));
    }
    if (sm->is_cold) {
        sm->counted_until = max64(sm->counted_until, cycle);
        warm_up(sm, cycle + config->cold_start);
    }
    block->started_at = sm->warp_start_at = max64(sm->warp_start_at, cycle);
    for (uint64_t warps = block->running; warps != 0; warps &= warps - 1) {
        gpu_warp_start(sm, first_of(warps), sm->warp_start_at);
        sm->warp_start_at += config->warp_interval;
    }
    gpu_block_finish_part(sm, number, block->started_at);
}

void gpu_sm_book_block(gpu_sm *sm, uint64_t cycle)
{
    sm->blocks[sm->latest_block].started_at = cycle;
    sm->booked[sm->booked_count++] = (uint8_t)sm->latest_block;
}

void gpu_sm_start_booked(gpu_sm *sm)
{
    for (uint32_t i = 0; i < sm->booked_count; i++) {
        gpu_sm_start_block(sm, sm->booked[i], sm->blocks[sm->booked[i]].started_at);
    }
    sm->booked_count = 0;
}

uint64_t gpu_sm_idle_from(const gpu_sm *sm)
{
    if (sm->counted_until == GPU_NEVER) {
        return 0;
    }
    return sm->occupied != sm->ended || sm->posted.count != 0
               ? GPU_NEVER
               : max64(sm->done_at + 1, sm->posted.end);
}

void gpu_sm_retire(gpu_sm *sm)
{
    gpu_sm_settle(sm, gpu_sm_idle_from(sm), true);
    free_blocks(sm, GPU_NEVER);
    sm->counted_until = GPU_NEVER;
    sm->has_clusters = false;
}

/* When a run is cut short, the waits that have begun are counted up to its end. */
static void settle_warp(gpu_sm *sm, unsigned slot, uint64_t cycle, bool final)
{
    const bool counts_pcs = sm->context->shape.counts_pcs;
    gpu_warp *warp = &sm->warps[slot];
    if (warp->hold != GPU_HOLD_NONE) {
        gpu_charge(sm, counts_pcs, warp, cycle, gpu_hold_state(warp), warp->awaited);
    } else if (final && (sm->running & bit(slot)) != 0) {
        const enum gpu_warp_state busy =
            warp->op->stamp & 1 ? GPU_WARP_MEMORY_UNIT : GPU_WARP_UNIT_BUSY;
        gpu_charge(sm, counts_pcs, warp, cycle,
                   sm->blocked & bit(slot) ? busy : GPU_WARP_NOT_SELECTED, warp->op->stamp);
    }
}

void gpu_sm_settle(gpu_sm *sm, uint64_t cycle, bool final)
{
    if (sm->counted_until == GPU_NEVER) {
        return;
    }
    const uint64_t idle_from = sm->occupied != sm->ended ? GPU_NEVER : sm->done_at + 1;
    gpu_l1_hand_in(sm);
    count_slot_cycles(sm, min64(cycle, idle_from));
    for (unsigned slot = 0; idle_from == GPU_NEVER && slot < sm->context->warp_slots; slot++) {
        settle_warp(sm, slot, cycle, final);
    }
    for (unsigned state = 0; state < GPU_WARP_STATES; state++) {
        sm->context->counters.warp_cycles[state] += sm->warp_cycles[state];
        sm->warp_cycles[state] = 0;
    }
}
