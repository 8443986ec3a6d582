/* Running one warp of an invented program. */
#include "generator.h"

#include "util/bits.h"
#include "util/error.h"

enum { ROW_ELEMENTS = 1024, BATCH_SIZE = 256 };

static uint64_t number_of(const warp *runner)
{
    return (uint64_t)runner->block * runner->launch->warps_per_block + runner->id;
}

warp start_warp(const launch *call, uint32_t block, uint32_t id)
{
    warp runner = {.launch = call, .block = block, .id = id, .mask = UINT32_MAX};
    runner.branches.state = scramble(call->seed + number_of(&runner));
    return runner;
}

/* Half of the lanes on average, but neighbouring threads often agree. */
static uint32_t some_lanes(warp *runner)
{
    const uint64_t bits = random_bits(&runner->branches);
    const uint32_t scattered = (uint32_t)(bits >> 32);
    const uint32_t choices[8] = {0,
                                 UINT32_MAX,
                                 UINT32_MAX >> (bits >> 3 & 31),
                                 scattered,
                                 scattered,
                                 scattered & (uint32_t)bits,
                                 scattered,
                                 scattered | (uint32_t)bits};
    return runner->mask & choices[bits & 7];
}

/* Moves the warp on, and returns the lanes that execute the step. A branch is executed by the lanes
 * that take it. */
static uint32_t follow(warp *runner, const step *current)
{
    const uint32_t before = runner->mask;
    runner->next_step++;
    switch (current->control) {
    case STEP_NO_LANE:
        return 0;
    case STEP_SOME_LANES:
        return some_lanes(runner);
    case STEP_DIVERGE:
        runner->mask = some_lanes(runner);
        runner->next_step = runner->mask == 0 ? current->target : runner->next_step;
        return before & ~runner->mask;
    case STEP_WHILE:
        runner->mask &= (uint32_t)random_bits(&runner->branches);
        runner->next_step = runner->mask != 0 ? current->target : runner->next_step;
        runner->inner_trip++;
        return runner->mask;
    case STEP_SAVE_MASK:
        runner->saved_masks[runner->depth++] = before;
        return before;
    case STEP_RESTORE_MASK:
        runner->mask = runner->saved_masks[--runner->depth];
        return runner->mask;
    case STEP_REPEAT:
        runner->inner_trip = 0;
        if (++runner->trip >= runner->launch->program->trips) {
            return 0;
        }
        runner->next_step = current->target;
        return before;
    default:
        return before;
    }
}

/* `first` is the element that the warp's first lane would take in a plain stream. */
static uint64_t element_of(const warp *runner, const step *current, uint64_t first, unsigned lane)
{
    switch (current->access) {
    case ACCESS_STREAM:
        return first + lane;
    case ACCESS_TILE:
        return (first / ROW_ELEMENTS * 2 + lane / 16) * ROW_ELEMENTS + first % ROW_ELEMENTS / 2 +
               lane % 16;
    case ACCESS_COLUMN:
        return (number_of(runner) * TPK_WARP_SIZE + lane) * ROW_ELEMENTS + runner->trip;
    case ACCESS_BROADCAST:
        return 4 * (uint64_t)runner->trip + current->offset;
    case ACCESS_SHARED:
        return current->offset == 0 ? runner->id : runner->id * 32 + lane + current->offset * 256;
    case ACCESS_EDGES:
        return 4 * (first + lane) + scramble(first + lane) % 4 + runner->inner_trip;
    default: {
        /* Real graphs have locality: most neighbours are near. */
        const uint64_t bits = scramble(runner->gather + lane);
        const uint64_t index = bits % 4 == 0 ? bits >> 8 : first + (bits >> 56);
        return index & ((UINT64_C(1) << runner->launch->program->index_bits) - 1);
    }
    }
}

static void set_addresses(warp *runner, const step *current, tpk_gpu_inst *inst, uint64_t *offsets)
{
    const launch *call = runner->launch;
    const uint64_t warps = (uint64_t)call->kernel.grid.x * call->warps_per_block;
    const uint64_t first = (runner->trip * warps + number_of(runner)) * TPK_WARP_SIZE;
    const uint64_t base = current->access == ACCESS_SHARED ? 0 : call->arrays[current->array];
    if (current->access == ACCESS_GATHER) {
        runner->gather = scramble(runner->branches.state + runner->gather);
    }
    uint64_t addresses[TPK_WARP_SIZE];
    unsigned count = 0;
    for (uint32_t left = inst->mask; left != 0; left &= left - 1) {
        addresses[count++] =
            base + current->op.width * element_of(runner, current, first, tpk_first_lane(left));
    }
    tpk_gpu_set_addresses(inst, addresses, offsets);
}

const step *step_warp(warp *runner, tpk_gpu_inst *inst, uint64_t offsets[TPK_WARP_SIZE])
{
    const program *code = runner->launch->program;
    if (runner->next_step == code->step_count) {
        return NULL;
    }
    const step *current = &code->steps[runner->next_step];
    *inst = (tpk_gpu_inst){.op = &current->op, .mask = follow(runner, current)};
    if (offsets != NULL && (current->op.flags & TPK_OP_MEMORY)) {
        set_addresses(runner, current, inst, offsets);
    }
    return current;
}

uint64_t count_instructions(warp runner)
{
    uint64_t count = 0;
    for (tpk_gpu_inst inst; step_warp(&runner, &inst, NULL) != NULL;) {
        count++;
    }
    return count;
}

static tpk_status write_warp(warp runner, tpk_writer *writer, tpk_error *error)
{
    const tpk_warp heading = {.id = runner.id, .instruction_count = count_instructions(runner)};
    TPK_TRY(tpk_writer_write(writer, &(tpk_record){TPK_RECORD_WARP, {&heading}}, error));
    tpk_gpu_inst insts[BATCH_SIZE];
    uint64_t offsets[BATCH_SIZE][TPK_WARP_SIZE];
    for (uint64_t left = heading.instruction_count; left > 0;) {
        const size_t count = left < BATCH_SIZE ? left : BATCH_SIZE;
        for (size_t i = 0; i < count; i++) {
            step_warp(&runner, &insts[i], offsets[i]);
        }
        const tpk_record batch = {TPK_RECORD_GPU_INST, {insts}};
        TPK_TRY(tpk_writer_write_batch(writer, &batch, count, error));
        left -= count;
    }
    return TPK_OK;
}

tpk_status write_launch(const launch *call, tpk_writer *writer, tpk_error *error)
{
    TPK_TRY(tpk_writer_write(writer, &(tpk_record){TPK_RECORD_KERNEL, {&call->kernel}}, error));
    for (tpk_block block = {0}; block.id.x < call->kernel.grid.x; block.id.x++) {
        TPK_TRY(tpk_writer_write(writer, &(tpk_record){TPK_RECORD_BLOCK, {&block}}, error));
        for (uint32_t id = 0; id < call->warps_per_block; id++) {
            TPK_TRY(write_warp(start_warp(call, block.id.x, id), writer, error));
        }
    }
    return TPK_OK;
}
