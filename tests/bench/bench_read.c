/* Reads every record and lane address of a GPU trace, and prints the number of instructions and
 * their sum. With a number of cursors, that many warps advance in turn, as in a simulator. */
#include "util/error.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracepack.h>

typedef struct totals {
    uint64_t instructions, sum;
} totals;

static inline void visit(const tpk_gpu_inst *inst, totals *total)
{
    total->instructions++;
    total->sum += inst->op->pc + inst->mask;
    if (inst->op->flags & TPK_OP_MEMORY) {
        uint64_t addresses[TPK_WARP_SIZE];
        uint64_t sum = 0;
        for (unsigned k = 0, count = tpk_gpu_addresses(inst, addresses); k < count; k++) {
            sum += addresses[k];
        }
        total->sum += sum;
    }
}

static tpk_status read_in_order(tpk_reader *reader, totals *total, tpk_error *error)
{
    for (;;) {
        tpk_record records;
        size_t count = 0;
        TPK_TRY(tpk_reader_next_batch(reader, &records, &count, error));
        for (size_t i = 0; records.type == TPK_RECORD_GPU_INST && i < count; i++) {
            visit(&records.gpu_inst[i], total);
        }
    }
}

static tpk_status open_next_warp(tpk_reader *reader, tpk_reader **cursor, tpk_error *error)
{
    tpk_record record = {0};
    while (record.type != TPK_RECORD_WARP) {
        TPK_TRY(tpk_reader_next(reader, &record, error));
    }
    return tpk_reader_open_warp(reader, cursor, error);
}

/* One instruction of the cursor's warp or, after its last, of the next warp of the trace. */
static tpk_status take_turn(tpk_reader *reader, tpk_reader **cursor, totals *total,
                            tpk_error *error)
{
    tpk_record record;
    tpk_status status = *cursor != NULL ? tpk_reader_next(*cursor, &record, error) : TPK_END;
    while (status == TPK_END) {
        TPK_TRY(open_next_warp(reader, cursor, error));
        status = tpk_reader_next(*cursor, &record, error);
    }
    if (status == TPK_OK) {
        visit(record.gpu_inst, total);
    }
    return status;
}

static tpk_status read_in_turn(tpk_reader *reader, size_t count, totals *total, tpk_error *error)
{
    tpk_reader **cursors = calloc(count, sizeof *cursors);
    tpk_status status = cursors != NULL ? TPK_END : tpk_fail_memory(error);
    for (size_t i = 0; count > 0 && status <= TPK_END; i = i + 1 < count ? i + 1 : 0) {
        status = take_turn(reader, &cursors[i], total, error);
        if (status == TPK_END) {
            tpk_reader_close(cursors[i]);
            cursors[i] = cursors[--count];
        }
    }
    while (cursors != NULL && count > 0) {
        tpk_reader_close(cursors[--count]);
    }
    free(cursors);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fputs("usage: bench_read TRACE [CURSORS]\n", stderr);
        return 2;
    }
    const size_t cursors = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    tpk_reader *reader = NULL;
    tpk_error error;
    totals total = {0};
    const tpk_read_options options = {.seekable = cursors > 0};
    tpk_status status = tpk_reader_open(argv[1], &options, &reader, &error);
    if (status == TPK_OK) {
        status = cursors > 0 ? read_in_turn(reader, cursors, &total, &error)
                             : read_in_order(reader, &total, &error);
    }
    tpk_reader_close(reader);
    if (status != TPK_END) {
        fprintf(stderr, "bench_read: %s\n", error.message);
        return 1;
    }
    printf("{\"instructions\": %" PRIu64 ", \"sum\": \"%016" PRIx64 "\"}\n", total.instructions,
           total.sum);
    return 0;
}
