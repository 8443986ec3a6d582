/* What a memory instruction touches: its sectors, or its cycles in shared memory. */
#include "gpu/sm/internal.h"

enum {
    LOCAL_MEMORY_BASE = 0x1f880000, /* where Accel-Sim puts it */
    WORD_SIZE = 4,
    MEMO_BITS = 7,
};

/* Bank conflicts depend only on the lanes' offsets and the first one's place in its word. Kernels
 * repeat a few such patterns, and to compare one is far cheaper than to count. */
struct gpu_conflict_memo {
    uint32_t key; /* the number of lanes, then that place */
    uint32_t cycles;
    uint64_t offsets[TPK_WARP_SIZE];
};

void gpu_prepare_accesses(gpu_sm_context *context)
{
    gpu_heap *heap = context->memory->heap;
    context->conflict_memos = gpu_heap_take(heap, bit(MEMO_BITS), sizeof *context->conflict_memos);
    context->sectors = gpu_heap_reserve(heap, GPU_MAX_BULK_SECTORS, sizeof *context->sectors);
}

TPK_INLINE uint32_t recall_cycles(const gpu_sm_context *context, const tpk_gpu_inst *inst)
{
    const uint64_t *offsets = inst->offsets;
    const size_t count = tpk_count_lanes(inst->mask);
    const uint32_t key = (uint32_t)(count * WORD_SIZE + inst->base % WORD_SIZE);
    const uint64_t sample = offsets[count > 1] ^ offsets[count / 4] << 12 ^
                            offsets[count / 2] << 24 ^ offsets[count - 1] << 36 ^ key;
    struct gpu_conflict_memo *memo =
        &context->conflict_memos[sample * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MEMO_BITS)];
    if (memo->key != key || memcmp(memo->offsets, offsets, count * sizeof *offsets) != 0) {
        memo->key = key;
        memo->cycles = tpk_shared_cycles(inst, context->config->sm.shared_banks);
        memcpy(memo->offsets, offsets, count * sizeof *offsets);
    }
    return memo->cycles;
}

TPK_INLINE uint32_t shared_cycles(const gpu_sm_context *context, const gpu_op *op,
                                  const tpk_gpu_inst *inst)
{
    if (inst->mask == 0 || (inst->op->flags & TPK_OP_MEMORY) == 0) {
        return 1;
    }
    uint32_t cycles = inst->offsets != NULL
                          ? recall_cycles(context, inst)
                          : tpk_shared_cycles(inst, context->config->sm.shared_banks);
    uint32_t conflicts = cycles - 1;
    if (context->config->l1.tags_per_cycle != 0) {
        /* A wide access needs a cycle for each word of its lanes, or half that if they share. */
        const uint32_t words = (op->op_class.width + WORD_SIZE - 1) / WORD_SIZE;
        conflicts = cycles - (uint32_t)min64(cycles, words);
        cycles = (uint32_t)max64(cycles, words / 2);
    }
    const uint32_t index = gpu_stamp_index(op->stamp);
    GPU_COUNT(context->tally, context->ops, index, shared_cycles, cycles);
    GPU_COUNT(context->tally, context->ops, index, shared_bank_conflicts, conflicts);
    gpu_count_pc(context->tally, index, SIM_PC_BANK_CONFLICTS, conflicts);
    return cycles;
}

static tpk_local_layout local_layout(const gpu_sm *sm, unsigned slot, bool generic)
{
    const gpu_sm_context *context = sm->context;
    const gpu_config *config = context->config;
    const uint64_t per_block = gpu_launch_of(sm, slot)->warps;
    uint64_t warp = per_block * (sm->number + config->sms * (slot / per_block)) + slot % per_block;
    uint64_t warps = (uint64_t)context->warp_slots * config->sms;
    if (!config->sm.local_memory_map) {
        warp = (uint64_t)config->sm.threads / TPK_WARP_SIZE * sm->number + slot;
        warps = (uint64_t)config->sm.threads / TPK_WARP_SIZE * config->sms;
    }
    return (tpk_local_layout){.base = LOCAL_MEMORY_BASE + warp * TPK_WARP_SIZE * WORD_SIZE,
                              .word_stride = warps * TPK_WARP_SIZE * WORD_SIZE,
                              .window = generic ? gpu_launch_of(sm, slot)->kernel.local_base : 0};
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
        for (uint64_t sector = first; sector <= last && count < GPU_MAX_BULK_SECTORS; sector++) {
            if (count == 0 || sectors[count - 1].address != sector * TPK_SECTOR_SIZE) {
                sectors[count++] = (tpk_sector){sector * TPK_SECTOR_SIZE, UINT32_MAX};
            }
        }
    }
    return count;
}

static void describe_bulk_copy(gpu_sm *sm, gpu_access *access, const tpk_gpu_inst *inst)
{
    access->kind = GPU_PACKET_SKIPS_L1 |
                   (access->op->op_class.access == TPK_ACCESS_STORE ? GPU_PACKET_WRITE : 0);
    /* A copy from shared memory to shared memory does not reach L2. */
    if ((inst->op->flags & TPK_OP_TMA) != 0 && strstr(inst->op->opcode, ".S.S") == NULL) {
        access->count = list_bulk_sectors(inst, sm->context->sectors);
        GPU_COUNT(sm->context->tally, sm->context->ops, gpu_stamp_index(access->op->stamp),
                  tma_sectors, access->count);
    }
}

/* The most words that the sectors have in one of L1's 32 banks. */
TPK_INLINE uint32_t deepest_bank(const tpk_sector *sectors, uint32_t count)
{
    uint64_t depths[CACHE_SECTORS] = {0}; /* a byte for each bank */
    for (uint32_t i = 0; i < count; i++) {
        uint32_t words = sectors[i].bytes | sectors[i].bytes >> 2;
        words = (words | words >> 1) & UINT32_C(0x11111111);
        depths[gpu_sector_of(sectors[i].address)] +=
            (words | (uint64_t)words << 28) & UINT64_C(0x0101010101010101);
    }
    uint8_t banks[sizeof depths];
    memcpy(banks, depths, sizeof banks);
    uint8_t deepest = 1;
    for (size_t i = 0; i < sizeof banks; i++) {
        deepest = banks[i] > deepest ? banks[i] : deepest;
    }
    return deepest;
}

/* A real L1 is held for as long as the slowest of its tags, its banks and its data path needs. */
TPK_INLINE void set_pace(const gpu_sm_context *context, gpu_access *access, uint32_t mask)
{
    const gpu_l1_config *l1 = &context->config->l1;
    const tpk_sector *sectors = context->sectors;
    uint32_t lines = 1;
    for (uint32_t i = 1; i < access->count; i++) {
        lines += (sectors[i].address ^ sectors[i - 1].address) >> GPU_LINE_BITS != 0;
    }
    const uint32_t bytes = tpk_count_lanes(mask) * access->op->op_class.width;
    const uint64_t least = max64((lines + l1->tags_per_cycle - 1) / l1->tags_per_cycle,
                                 (bytes + l1->data_bytes - 1) / l1->data_bytes);
    const uint64_t cycles = lines == 1 ? least : max64(least, deepest_bank(sectors, access->count));
    const uint32_t index = gpu_stamp_index(access->op->stamp);
    GPU_COUNT(context->tally, context->ops, index, l1_cycles, cycles);
    GPU_COUNT(context->tally, context->ops, index, l1_bank_conflicts, cycles - least);
    access->pace = (uint16_t)(gpu_fine(cycles) / access->count);
}

/* Works out what the instruction touches. Its sectors go to the context's. */
TPK_INLINE void describe(gpu_sm *sm, gpu_access *access, const tpk_gpu_inst *inst, uint64_t *nulls)
{
    const gpu_sm_context *context = sm->context;
    const tpk_op_class *op_class = &access->op->op_class;
    const tpk_space space =
        op_class->space == TPK_SPACE_SHARED
            ? TPK_SPACE_SHARED
            : tpk_resolve_space(op_class->space, inst, &gpu_launch_of(sm, access->slot)->kernel);
    access->kind = (op_class->access == TPK_ACCESS_STORE ? GPU_PACKET_WRITE : 0) |
                   (op_class->access == TPK_ACCESS_ATOMIC ? GPU_PACKET_ATOMIC : 0);
    access->shared = space == TPK_SPACE_SHARED;
    access->count = 0;
    if (access->shared) {
        access->count = shared_cycles(context, access->op, inst);
        return;
    }
    tpk_sector *sectors = context->sectors;
    if (space == TPK_SPACE_NONE) {
        return;
    }
    bool skips = !context->memory->l1.enabled;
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
    if (context->config->l1.tags_per_cycle != 0 && !skips && access->count != 0) {
        set_pace(context, access, inst->mask);
    }
}

/* Shared addresses are offsets, or lie in the kernel's window. */
static bool could_be_shared(const tpk_gpu_inst *inst, const tpk_kernel *kernel)
{
    return (inst->op->flags & TPK_OP_MEMORY) == 0 || inst->base <= UINT32_MAX ||
           tpk_is_shared_address(inst->base, kernel);
}

/* Some traces have two lines for an LDGSTS, of which the second has the global addresses. */
static bool describe_async_copy(gpu_sm *sm, gpu_access *access, uint64_t *nulls)
{
    gpu_warp *warp = &sm->warps[access->slot];
    gpu_warp_waits *waits = &sm->warp_waits[access->slot];
    const uint32_t mask = warp->inst->mask;
    const bool may_be_half = could_be_shared(warp->inst, &gpu_launch_of(sm, access->slot)->kernel);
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

/* The unit takes accesses out of order, so each keeps its sectors in chunks of its own. */
TPK_INLINE void keep_sectors(gpu_sm *sm, gpu_access *access)
{
    gpu_heap *heap = sm->context->memory->heap;
    gpu_pool *chunks = &sm->memory_unit.chunks;
    for (size_t end = access->count; end > 0;) {
        if (!gpu_pool_has_room(heap, chunks, sizeof(gpu_sector_chunk))) {
            heap->failed = true;
            access->count = 0;
            return;
        }
        const size_t first = (end - 1) / GPU_CHUNK_SECTORS * GPU_CHUNK_SECTORS;
        const uint32_t number = gpu_pool_take(chunks, sizeof(gpu_sector_chunk));
        gpu_sector_chunk *chunk = gpu_chunk_at(sm, number);
        memcpy(chunk->sectors, sm->context->sectors + first, (end - first) * sizeof(tpk_sector));
        chunk->next = access->chunk;
        access->chunk = number;
        end = first;
    }
}

TPK_INLINE bool describe_and_advance(gpu_sm *sm, gpu_access *access)
{
    gpu_tally *tally = sm->context->tally;
    gpu_warp *warp = &sm->warps[access->slot];
    const tpk_op_class *op_class = &access->op->op_class;
    uint64_t nulls = 0;
    bool more = false;
    if (TPK_UNLIKELY(op_class->flags & TPK_CLASS_ASYNC_COPY)) {
        more = describe_async_copy(sm, access, &nulls);
    } else {
        if (TPK_UNLIKELY(op_class->flags & TPK_CLASS_BULK_COPY)) {
            describe_bulk_copy(sm, access, warp->inst);
        } else {
            describe(sm, access, warp->inst, &nulls);
        }
        more = gpu_warp_advance(sm->context, warp);
    }
    if (TPK_UNLIKELY(nulls != 0)) {
        gpu_count_null_lanes(tally, nulls, access->op->pc);
    }
    return more;
}

TPK_CLONED static gpu_begun_access begin_access(gpu_sm *sm, unsigned slot, unsigned turn)
{
    gpu_pool *accesses = &sm->memory_unit.accesses;
    const gpu_op *op = sm->warps[slot].op;
    if (!gpu_pool_has_room(sm->context->memory->heap, accesses, sizeof(gpu_access))) {
        return (gpu_begun_access){0};
    }
    const uint32_t number = gpu_pool_take(accesses, sizeof(gpu_access));
    gpu_access *access = gpu_access_at(sm, number);
    *access =
        (gpu_access){.op = op, .issued_at = sm->now, .slot = (uint16_t)slot, .turn = (uint8_t)turn};
    if (TPK_UNLIKELY(op->op_class.access == TPK_ACCESS_ATOMIC)) {
        sm->warp_waits[slot].atomic_at = GPU_NEVER;
    }
    const bool more = describe_and_advance(sm, access);
    if (!access->shared) {
        keep_sectors(sm, access);
    }
    return (gpu_begun_access){number, more};
}

gpu_begun_access gpu_begin_access(gpu_sm *sm, unsigned slot, unsigned turn)
{
    return begin_access(sm, slot, turn);
}
