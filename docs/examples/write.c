/* Writes the trace of a kernel in which each of 4 blocks of one warp loads 32 floats. */
#include <stdio.h>
#include <tracepack.h>

enum { BLOCKS = 4 };

static const tpk_gpu_op load_op = {.pc = 0x00,
                                   .opcode = "LDG.E",
                                   .flags = TPK_OP_MEMORY,
                                   .width = 4,
                                   .destination_count = 1,
                                   .source_count = 1,
                                   .registers = {{.number = 4}, {.number = 2}}};
static const tpk_gpu_op exit_op = {.pc = 0x10, .opcode = "EXIT"};

static tpk_status write_block(tpk_writer *writer, uint32_t x, tpk_error *error)
{
    uint64_t addresses[TPK_WARP_SIZE], offsets[TPK_WARP_SIZE];
    for (uint64_t lane = 0; lane < TPK_WARP_SIZE; lane++) {
        addresses[lane] = 0x7f0000000000 + 4 * (x * TPK_WARP_SIZE + lane);
    }
    tpk_gpu_inst load = {.op = &load_op, .mask = 0xffffffff};
    tpk_gpu_set_addresses(&load, addresses, offsets);

    const tpk_record records[] = {
        {.type = TPK_RECORD_BLOCK, .block = &(tpk_block){.id = {x, 0, 0}}},
        {.type = TPK_RECORD_WARP, .warp = &(tpk_warp){.id = 0, .instruction_count = 2}},
        {.type = TPK_RECORD_GPU_INST, .gpu_inst = &load},
        {.type = TPK_RECORD_GPU_INST,
         .gpu_inst = &(tpk_gpu_inst){.op = &exit_op, .mask = 0xffffffff}}};
    tpk_status status = TPK_OK;
    for (size_t i = 0; status == TPK_OK && i < sizeof records / sizeof *records; i++) {
        status = tpk_writer_write(writer, &records[i], error);
    }
    return status;
}

int main(int argc, char **argv)
{
    const tpk_kernel kernel = {.name = "load_floats",
                               .id = 1,
                               .grid = {BLOCKS, 1, 1},
                               .block = {TPK_WARP_SIZE, 1, 1},
                               .registers = 8,
                               .sm_version = 70};
    tpk_writer *writer = NULL;
    tpk_error error;
    tpk_status status = tpk_writer_open(argc > 1 ? argv[1] : "example.tpk", NULL, &writer, &error);
    if (status == TPK_OK) {
        const tpk_record record = {.type = TPK_RECORD_KERNEL, .kernel = &kernel};
        status = tpk_writer_write(writer, &record, &error);
    }
    for (uint32_t x = 0; status == TPK_OK && x < BLOCKS; x++) {
        status = write_block(writer, x, &error);
    }
    if (status == TPK_OK) {
        status = tpk_writer_finish(writer, &error);
    }
    tpk_writer_close(writer);
    if (status != TPK_OK) {
        fprintf(stderr, "%s\n", error.message);
    }
    return status != TPK_OK;
}
