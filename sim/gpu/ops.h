/* What the model needs to know of each static instruction, worked out once for the whole run. */
#ifndef SIM_GPU_OPS_H
#define SIM_GPU_OPS_H

#include <tracepack/coalesce.h>

#include "gpu/config/config.h"
#include "gpu/tally.h"
#include "util/arena.h"
#include "util/map.h"

/* The ways from a scheduler to its units, in the order in which they get operand collectors. */
enum gpu_pipe {
    GPU_PIPE_SP,
    GPU_PIPE_SFU,
    GPU_PIPE_MEMORY,
    GPU_PIPE_DP,
    GPU_PIPE_INT,
    GPU_PIPE_BRANCH,
    GPU_PIPE_TEXTURE,
    GPU_PIPE_TENSOR,
    GPU_PIPE_UNIFORM,
    GPU_PIPE_GMMA,
    GPU_PIPES
};

/* Rows of the scoreboard. The first two pad an op's lists, so that they can be used unexamined. */
enum { GPU_ROW_UNWRITTEN, GPU_ROW_UNREAD, GPU_ROW_R255, GPU_ROW_R0, GPU_ROWS = GPU_ROW_R0 + 255 };

enum {
    GPU_PADDED_ROWS = 4,
    GPU_MAX_REGISTER_BANKS = 16, /* of one scheduler */
    GPU_OPEN_RESULT = 1 << 22,
    GPU_STAMP_BITS = 22,
    GPU_MAX_OPS = 1 << (GPU_STAMP_BITS - 1) /* in one kernel */
};

/* One for each distinct opcode. */
typedef struct gpu_opcode {
    const char *name;
    tpk_op_class op_class;
    uint64_t executions; /* counted only if it is unknown or Hopper's */
} gpu_opcode;

/* What an issue needs comes first. */
typedef struct gpu_op {
    uint64_t id;
    struct gpu_op *successor; /* that last followed it in this kernel; NULL if it has not run */
    uint32_t stamp;           /* its index times two, plus one if it uses the memory unit */
    uint32_t interval;
    uint32_t open;   /* what it adds to its warp's `open` */
    int32_t latency; /* from entering its unit (leaving it, if shared) until the result is ready */
    uint16_t result; /* the first entry of the row that it writes, or of GPU_ROW_UNREAD */
    uint16_t entries[GPU_PADDED_ROWS]; /* the same of its first rows */
    uint8_t pipe;
    uint8_t result_count, row_count, read_count;
    bool special;        /* needs more after its issue than its next instruction's registers */
    uint8_t result_bank; /* these two are register banks of warp 0 */
    uint8_t read_banks[TPK_MAX_REGISTERS];

    uint8_t barrier;
    uint16_t barrier_warps;           /* that its barrier waits for; 0 means the whole block */
    uint16_t rows[TPK_MAX_REGISTERS]; /* results, then sources */
    uint32_t pending_groups;          /* of asynchronous copies that it lets stay in flight */
    tpk_op_class op_class;
    uint64_t pc;
    gpu_opcode *opcode;
} gpu_op;

typedef struct gpu_ops {
    const gpu_sm_config *config;
    gpu_tally *tally;
    bool wants_pcs;
    uint32_t register_banks; /* of one scheduler */
    uint32_t sm_version, warp_slots;
    gpu_op before_first; /* its successor is a warp's first op */
    tpk_map by_id, opcodes_by_hash;
    tpk_buffer all, in_kernel; /* of gpu_op * */
    tpk_buffer opcodes;        /* of gpu_opcode * */
    tpk_buffer pc_counters;
    tpk_arena op_storage, opcode_storage;
} gpu_ops;

/* `ops` is zeroed. */
void gpu_ops_init(gpu_ops *ops, const gpu_sm_config *config, gpu_tally *tally, bool wants_pcs);
void gpu_ops_free(gpu_ops *ops);

void gpu_ops_begin_kernel(gpu_ops *ops, uint32_t sm_version, uint32_t warp_slots);
/* Hands the run the kernel's counts by instruction, if it wants them. */
void gpu_ops_end_kernel(gpu_ops *ops, struct sim_run *run);

/* Finds or adds the op, and makes it the successor of `previous`. */
tpk_status gpu_ops_follow(gpu_ops *ops, gpu_op *previous, const tpk_gpu_op *source,
                          tpk_error *error);

static inline uint32_t gpu_stamp_index(uint64_t stamp)
{
    return (uint32_t)(stamp & (bit(GPU_STAMP_BITS) - 1)) / 2;
}

static inline const gpu_op *gpu_op_at(const gpu_ops *ops, uint32_t index)
{
    return ((gpu_op *const *)ops->all.data)[index];
}

#endif
