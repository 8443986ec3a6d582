/* Printing a launch as Accel-Sim's tracer and post-processor do. */
#include "generator.h"

#include "util/digits.h"
#include "util/error.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { LINE_ROOM = 1024, PAGE_BYTES = 1 << 16, LONGEST_TURN = 8 };

/* Text on its way to the output, which has room for another line. */
typedef struct page {
    tpk_output *output;
    char *end;
    char text[PAGE_BYTES + LINE_ROOM];
} page;

static tpk_status drain(page *out, size_t least, tpk_error *error)
{
    const size_t size = (size_t)(out->end - out->text);
    if (size < least) {
        return TPK_OK;
    }
    out->end = out->text;
    return tpk_output_write(out->output, out->text, size, error);
}

static char *print_registers(char *at, const tpk_register *registers, unsigned count)
{
    at += sprintf(at, " %u", count);
    for (unsigned i = 0; i < count; i++) {
        at += sprintf(at, " R%u", registers[i].number);
    }
    return at;
}

void render_steps(program *code)
{
    for (step *each = code->steps; each < code->steps + code->step_count; each++) {
        const tpk_gpu_op *op = &each->op;
        sprintf(each->parts[0].text, "%04" PRIx64 " ", op->pc);
        char *at = print_registers(each->parts[1].text, op->registers, op->destination_count);
        at += sprintf(at, " %s", op->opcode);
        at = print_registers(at, op->registers + op->destination_count, op->source_count);
        sprintf(at, " %u", op->width);
        sprintf(each->parts[2].text, " %" PRId64 " \n", op->immediates[0]);
        for (unsigned i = 0; i < 3; i++) {
            each->parts[i].size = strlen(each->parts[i].text);
        }
    }
}

static char *print_part(char *at, const step *current, unsigned part)
{
    memcpy(at, current->parts[part].text, sizeof current->parts[part].text);
    return at + current->parts[part].size;
}

static char *print_addresses(char *at, const tpk_gpu_inst *inst)
{
    at = tpk_print_hex(stpcpy(at, inst->offsets == NULL ? " 1 0x" : " 2 0x"), inst->base, 1);
    if (inst->offsets == NULL) {
        *at++ = ' ';
        return tpk_print_signed(at, inst->stride);
    }
    for (unsigned k = 1; k < inst->offset_count; k++) {
        *at++ = ' ';
        at = tpk_print_signed(at, (int64_t)(inst->offsets[k] - inst->offsets[k - 1]));
    }
    return at;
}

/* Executes an instruction and returns the end of its line, or NULL at the warp's end. */
static char *print_next(char *at, warp *runner)
{
    tpk_gpu_inst inst;
    uint64_t offsets[TPK_WARP_SIZE];
    const step *current = step_warp(runner, &inst, offsets);
    if (current == NULL) {
        return NULL;
    }
    at = print_part(tpk_print_hex8(print_part(at, current, 0), inst.mask), current, 1);
    if (current->op.flags & TPK_OP_MEMORY) {
        at = print_addresses(at, &inst);
    }
    return print_part(at, current, 2);
}

uint64_t text_size_of_block(const launch *call, uint32_t block)
{
    uint64_t size = 0;
    char line[LINE_ROOM];
    for (uint32_t id = 0; id < call->warps_per_block; id++) {
        warp runner = start_warp(call, block, id);
        for (const char *end = NULL; (end = print_next(line, &runner)) != NULL;) {
            size += (uint64_t)(end - line);
        }
    }
    return size;
}

static void start_page(page *out, tpk_output *output, const tpk_kernel *kernel)
{
    out->output = output;
    out->end = out->text;
    out->end +=
        sprintf(out->end,
                "-kernel name = %s\n-kernel id = %" PRIu64 "\n-grid dim = (%u,1,1)\n"
                "-block dim = (%u,1,1)\n-shmem = %u\n-nregs = %u\n-binary version = %u\n"
                "-cuda stream id = 0\n-shmem base_addr = 0x%016" PRIx64 "\n"
                "-local mem base_addr = 0x%016" PRIx64 "\n-nvbit version = 1.7\n"
                "-accelsim tracer version = 5\n-enable lineinfo = 0\n\n"
                "#traces format = [line_num] PC mask dest_num [reg_dests] opcode src_num "
                "[reg_srcs] mem_width [adrrescompress?] [mem_addresses] immediate\n\n",
                kernel->name, kernel->id, kernel->grid.x, kernel->block.x, kernel->shared_bytes,
                kernel->registers, kernel->sm_version, kernel->shared_base, kernel->local_base);
}

static tpk_status print_warp(page *out, warp runner, tpk_error *error)
{
    out->end += sprintf(out->end, "\nwarp = %u\ninsts = %" PRIu64 "\n", runner.id,
                        count_instructions(runner));
    for (char *end = out->end; end != NULL; end = print_next(out->end, &runner)) {
        out->end = end;
        TPK_TRY(drain(out, PAGE_BYTES, error));
    }
    return TPK_OK;
}

tpk_status print_grouped(const launch *call, tpk_output *output, tpk_error *error)
{
    page out;
    start_page(&out, output, &call->kernel);
    *out.end++ = '\n';
    for (uint32_t block = 0; block < call->kernel.grid.x; block++) {
        out.end += sprintf(out.end, "\n#BEGIN_TB\n\nthread block = %u,0,0\n", block);
        for (uint32_t id = 0; id < call->warps_per_block; id++) {
            TPK_TRY(print_warp(&out, start_warp(call, block, id), error));
        }
        out.end = stpcpy(out.end, "\n#END_TB\n");
    }
    return drain(&out, 0, error);
}

/* Prints a raw line, unless the warp has ended. */
static bool print_raw_line(page *out, warp *runner)
{
    char *at = stpcpy(tpk_print_decimal(out->end, runner->block), " 0 0 ");
    at = tpk_print_decimal(at, runner->id);
    *at++ = ' ';
    at = print_next(at, runner);
    out->end = at != NULL ? at : out->end;
    return at != NULL;
}

static tpk_status interleave(page *out, const launch *call, warp *slots, size_t slot_count,
                             tpk_error *error)
{
    const unsigned per_block = call->warps_per_block;
    const uint64_t total = (uint64_t)call->kernel.grid.x * per_block;
    rng turns = {call->seed};
    uint64_t started = 0;
    for (size_t running = 0; running > 0 || started < total;) {
        for (; running < slot_count && started < total; started++) {
            slots[running++] =
                start_warp(call, (uint32_t)(started / per_block), started % per_block);
        }
        warp *runner = &slots[random_below(&turns, (uint32_t)running)];
        for (unsigned left = 1 + random_below(&turns, LONGEST_TURN); left > 0; left--) {
            if (!print_raw_line(out, runner)) {
                *runner = slots[--running];
                break;
            }
            TPK_TRY(drain(out, PAGE_BYTES, error));
        }
    }
    return drain(out, 0, error);
}

tpk_status print_raw(const launch *call, size_t resident, tpk_output *output, tpk_error *error)
{
    warp *slots = calloc(resident, sizeof *slots);
    if (slots == NULL) {
        return tpk_fail_memory(error);
    }
    page out;
    start_page(&out, output, &call->kernel);
    const tpk_status status = interleave(&out, call, slots, resident, error);
    free(slots);
    return status;
}
