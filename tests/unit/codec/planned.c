#include "planned.h"

#include "support/random.h"

typedef struct planned_inst {
    tpk_gpu_op op;
    tpk_gpu_inst inst;
    uint64_t addresses[TPK_WARP_SIZE], offsets[TPK_WARP_SIZE];
} planned_inst;

static void plan_inst(const place *at, planned_inst *made)
{
    const plan *trace = at->plan;
    const uint32_t number = at->inst % trace->code_size;
    const uint64_t warp = (at->kernel * trace->blocks + at->block) * trace->warps + at->warp;
    rng random = {scramble(warp << 32 | at->inst)};
    const bool gathers = trace->gather_period > 0 && number % trace->gather_period == 0;
    const bool memory = gathers || number % 3 == 1;
    made->op = (tpk_gpu_op){.pc = 16 * number + at->kernel % 2,
                            .opcode = memory ? "LDG.E" : "FFMA",
                            .flags = memory ? TPK_OP_MEMORY : 0,
                            .width = memory ? 4 : 0};
    const bool diverges = gathers && one_in(&random, 4);
    made->inst = (tpk_gpu_inst){.op = &made->op,
                                .mask = diverges ? (uint32_t)random_bits(&random) : UINT32_MAX};
    for (unsigned k = 0; memory && k < TPK_WARP_SIZE; k++) {
        made->addresses[k] = gathers ? random_bits(&random) >> 8 : (warp + at->inst) * 128 + k * 4;
    }
    if (memory) {
        tpk_gpu_set_addresses(&made->inst, made->addresses, made->offsets);
    }
}

/* Check's own assertions each send a message, which is too slow for every record. */
static void put(tpk_writer *writer, tpk_record_type type, const void *data)
{
    tpk_error error;
    assert_ok(tpk_writer_write(writer, &(tpk_record){.type = type, .data = data}, &error), &error);
}

static void write_block(tpk_writer *writer, place at)
{
    put(writer, TPK_RECORD_BLOCK, &(tpk_block){.id = {at.block, 0, 0}});
    for (at.warp = 0; at.warp < at.plan->warps; at.warp++) {
        put(writer, TPK_RECORD_WARP, &(tpk_warp){at.warp, at.plan->length, 0});
        for (at.inst = 0; at.inst < at.plan->length; at.inst++) {
            planned_inst made;
            plan_inst(&at, &made);
            put(writer, TPK_RECORD_GPU_INST, &made.inst);
        }
    }
}

void write_planned(const plan *trace, const char *path, const tpk_write_options *options)
{
    tpk_writer *writer = NULL;
    tpk_error error;
    assert_ok(tpk_writer_open(path, options, &writer, &error), &error);
    for (place at = {.plan = trace, .kernel = 1}; at.kernel <= trace->kernels; at.kernel++) {
        put(writer, TPK_RECORD_COPY, &(tpk_copy){.address = at.kernel << 20, .size = 4096});
        put(writer, TPK_RECORD_KERNEL,
            &(tpk_kernel){.name = "planned",
                          .id = at.kernel,
                          .grid = {trace->blocks, 1, 1},
                          .block = {TPK_WARP_SIZE * trace->warps, 1, 1}});
        for (at.block = 0; at.block < trace->blocks; at.block++) {
            write_block(writer, at);
        }
    }
    assert_ok(tpk_writer_finish(writer, &error), &error);
    tpk_writer_close(writer);
}

bool follows_plan(place *at, const tpk_record *record)
{
    if (record->type != TPK_RECORD_GPU_INST) {
        at->kernel = record->type == TPK_RECORD_KERNEL ? record->kernel->id : at->kernel;
        at->block = record->type == TPK_RECORD_BLOCK ? record->block->id.x : at->block;
        at->warp = record->type == TPK_RECORD_WARP ? record->warp->id : at->warp;
        at->inst = 0;
        return true;
    }
    planned_inst made;
    plan_inst(at, &made);
    at->inst++;
    uint64_t addresses[TPK_WARP_SIZE];
    const unsigned count = tpk_gpu_addresses(record->gpu_inst, addresses);
    return record->gpu_inst->op->id == tpk_gpu_op_id(&made.op) &&
           record->gpu_inst->mask == made.inst.mask &&
           memcmp(addresses, made.addresses, count * sizeof *addresses) == 0;
}

tpk_status read_planned(const plan *trace, const char *path, const tpk_read_options *options,
                        uint64_t *instructions, tpk_error *error)
{
    tpk_reader *reader = NULL;
    tpk_record record;
    place at = {.plan = trace};
    *instructions = 0;
    tpk_status status = tpk_reader_open_packed(path, options, &reader, error);
    while (status == TPK_OK && (status = tpk_reader_next(reader, &record, error)) == TPK_OK) {
        if (!follows_plan(&at, &record)) {
            ck_abort_msg("wrong instruction %u of block %u, warp %u", at.inst, at.block, at.warp);
        }
        *instructions += record.type == TPK_RECORD_GPU_INST;
    }
    tpk_reader_close(reader);
    return status;
}
