/* The rows of a GPU trace. */
#ifndef CMD_DUMP_GPU_ROWS_H
#define CMD_DUMP_GPU_ROWS_H

#include "dump/row.h"
#include "util/map.h"
#include <tracepack/record.h>

enum { GPU_MAX_COLUMNS = 32 };

typedef struct gpu_rows {
    row_printer *row;
    bool lanes;
    row_column columns[GPU_MAX_COLUMNS];
    row_kind kind; /* of an instruction; it depends on the notation and the GPU */
    row_column *opcode_column;
    bool needs_names;
    uint64_t kernel_id;
    tpk_dim3 block_id;
    uint32_t warp_id;
    tpk_buffer place;  /* a piece: the cells that name the warp */
    tpk_buffer ops;    /* pieces: the cells of each static instruction */
    tpk_map op_places; /* by op id, 1 + where its piece starts */
} gpu_rows;

void gpu_rows_start(gpu_rows *gpu, row_printer *row, bool lanes);

/* A copy, command, kernel, block or warp. CSV has no rows for them. */
void gpu_put_heading(gpu_rows *gpu, const tpk_record *record);

/* `index` is its place in the warp. */
void gpu_put_inst(gpu_rows *gpu, const tpk_gpu_inst *inst, uint64_t index);

void gpu_rows_free(gpu_rows *gpu);

#endif
