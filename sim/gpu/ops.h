/* What the model needs to know of each static instruction (an op), worked out once for the run. */
#ifndef SIM_GPU_OPS_H
#define SIM_GPU_OPS_H

#include <tracepack/coalesce.h>

#include "gpu/config/config.h"
#include "gpu/counters.h"
#include "gpu/memory_tally.h"
#include "util/arena.h"
#include "util/map.h"

/* The scoreboard has a row for each register, with an entry for each warp slot. The first two rows
 * pad an op's lists, so that those can be used unexamined. */
enum {
    GPU_ROW_UNWRITTEN,
    GPU_ROW_UNREAD,
    GPU_ROW_PREDICATE, /* stands for all of them, as traces list none */
    GPU_ROW_R255,
    GPU_ROW_R0,
    GPU_ROW_UR0 = GPU_ROW_R0 + 255,
    GPU_UNIFORM_REGISTERS = 63,
    GPU_ROWS = GPU_ROW_UR0 + GPU_UNIFORM_REGISTERS
};

enum {
    GPU_PADDED_ROWS = 4,
    GPU_MAX_REGISTER_BANKS = 16, /* of one scheduler */
    GPU_OPEN_RESULT = 1 << 22,
    GPU_STAMP_BITS = 22,
    GPU_MAX_OPS = 1 << (GPU_STAMP_BITS - 1), /* in the table at once */
    /* A table is emptied only while no kernel runs, so with this many spent ops the next waits. */
    GPU_CROWDED_OPS = GPU_MAX_OPS / 4,
    GPU_MAX_OPCODES = 1 << 14,
};

/* What an opcode does to Hopper's means of synchronization. */
enum gpu_role {
    GPU_ROLE_NONE,
    GPU_ROLE_MBARRIER_INIT,
    GPU_ROLE_MBARRIER_ARRIVE,
    GPU_ROLE_MBARRIER_WAIT,
    GPU_ROLE_COPIES_ARRIVE, /* on an mbarrier, once the warp's LDGSTS copies have their data */
    GPU_ROLE_CLUSTER_ARRIVE,
    GPU_ROLE_CLUSTER_WAIT,
    GPU_ROLE_GMMA,
    GPU_ROLE_GMMA_WAIT,
    GPU_ROLE_BULK_COPY,
};

/* One for each distinct opcode. */
typedef struct gpu_opcode {
    const char *name;
    tpk_op_class op_class;
    tpk_operations operations;
    gpu_timing timing;
    enum gpu_role role;
    char arrival[2]; /* the 1 and the 0 of .A1T0 */
    bool reaches_cluster;
    uint16_t number;
    uint8_t result_registers; /* that one destination stands for */
    bool sets_predicate;
    bool steers; /* it may change the warp's pc, and waits for a predicate to decide */
} gpu_opcode;

/* What an issue needs comes first. */
typedef struct gpu_op {
    uint64_t id;
    struct gpu_op *successor; /* that last followed it in this kernel; NULL if it has not run */
    /* The stamp names the op in a scoreboard entry, so that a wait can be blamed on it: its index
     * in the table times two, plus one if it uses the memory unit. */
    uint32_t stamp;
    uint32_t interval;
    uint32_t open;   /* what it adds to its warp's `open` */
    int32_t latency; /* from entering its unit (leaving it, if shared) until the result is ready */
    uint16_t result; /* the first entry of the row that it writes, or of GPU_ROW_UNREAD */
    uint16_t entries[GPU_PADDED_ROWS]; /* the same of its first rows */
    uint16_t opcode_number;
    uint8_t pipe;
    uint8_t result_count, row_count, read_count;
    bool special; /* needs more after its issue than its next instruction's registers */
    bool steers;
    uint8_t result_bank; /* these two are register banks of warp 0 */
    uint8_t read_banks[TPK_MAX_REGISTERS];

    /* Sets of rows, modulo 64, from which a warp scheduler learns who waits for a global load. */
    uint64_t source_rows, loads_rows, keeps_rows;

    uint8_t place; /* of its kernel among those that run */
    bool commits_gmmas;
    uint16_t results[TPK_MAX_REGISTERS];  /* the rows that it writes */
    uint16_t rows[TPK_MAX_REGISTERS + 1]; /* those that it waits for */
    uint32_t pending_groups;              /* of asynchronous work that it lets stay in flight */
    tpk_op_class op_class;
    uint64_t pc;
    const gpu_opcode *opcode;
    const char *operands; /* only if counts by instruction are wanted */
    uint32_t source_line;
} gpu_op;

/* What the SMs count of one op, beside its gpu_pc_counters. */
typedef struct gpu_op_tally {
    uint64_t warp_cycles[GPU_WARP_STATES];
    uint64_t lanes;
} gpu_op_tally;

/* The ops of a running kernel. Kernels that overlap have different places, and share no op. */
typedef struct gpu_code {
    gpu_op before_first; /* its successor is a warp's first op */
    tpk_buffer used;     /* of gpu_op * */
    uint32_t sm_version;
} gpu_code;

typedef struct gpu_ops {
    const gpu_sm_config *config;
    gpu_tally *tally;
    bool counts_pcs;
    uint32_t register_banks; /* of one scheduler */
    uint32_t warp_slots;     /* the length of a row of the scoreboard */
    uint32_t places, running;
    gpu_code *codes; /* by place */
    tpk_map by_id, opcodes_by_hash;
    tpk_buffer all;     /* of gpu_op * */
    tpk_buffer opcodes; /* of gpu_opcode * */
    tpk_buffer pc_counters, op_tallies;
    tpk_arena op_storage, opcode_storage;
} gpu_ops;

/* `ops` is zeroed, and so are `codes`, one for each place. */
void gpu_ops_init(gpu_ops *ops, const gpu_sm_config *config, gpu_tally *tally, gpu_code *codes,
                  uint32_t places, bool counts_pcs);
void gpu_ops_free(gpu_ops *ops);

/* Adds the keys of the kernel's ops, which are the same in every lane. False if memory runs out. */
bool gpu_ops_list_keys(const gpu_ops *ops, unsigned place, tpk_map *keys);

/* Kernels that overlap must have the same `warp_slots`. */
void gpu_ops_begin_kernel(gpu_ops *ops, unsigned place, uint32_t sm_version, uint32_t warp_slots);
/* Adds what the kernel's ops have counted to `totals`. Only for a table that counts by instruction.
 */
void gpu_ops_add_up(const gpu_ops *ops, unsigned place, struct gpu_core_counters *totals);
/* Hands the run the kernel's counts by instruction, if it wants them, summed over the tables of
 * `count` lanes. False if memory runs out. */
bool gpu_ops_end_kernel(gpu_ops *const *tables, size_t count, unsigned place, struct sim_run *run);

/* Finds or adds the op, and makes it the successor of `previous`. */
tpk_status gpu_ops_follow(gpu_ops *ops, gpu_op *previous, const tpk_gpu_op *source,
                          tpk_error *error);

/* Adds executions of one opcode to the counters of instructions, pipes and operations. */
void gpu_count_opcode(struct gpu_core_counters *counters, const gpu_opcode *opcode,
                      uint64_t executions, uint64_t lanes);

/* opcode.c. Fills in all but the opcode's number. It keeps source->opcode as the name. */
gpu_opcode gpu_describe_opcode(const gpu_sm_config *config, const tpk_gpu_op *source,
                               uint32_t sm_version);
/* The operations that all SMs could do in a cycle, by precision. */
void gpu_peak_operations(const gpu_config *config, uint32_t sm_version,
                         uint64_t peaks[TPK_PRECISION_COUNT]);
/* The opcode's timing, as one op's operands change it. */
gpu_timing gpu_time_op(const gpu_opcode *opcode, const tpk_gpu_op *source);

static inline uint32_t gpu_stamp_index(uint64_t stamp)
{
    return (uint32_t)(stamp & (bit(GPU_STAMP_BITS) - 1)) / 2;
}

static inline const gpu_op *gpu_op_at(const gpu_ops *ops, uint32_t index)
{
    return ((gpu_op *const *)ops->all.data)[index];
}

static inline gpu_op_tally *gpu_op_tally_of(const gpu_ops *ops, uint64_t stamp)
{
    return (gpu_op_tally *)ops->op_tallies.data + gpu_stamp_index(stamp);
}

static inline size_t gpu_opcode_count(const gpu_ops *ops)
{
    return ops->opcodes.size / sizeof(gpu_opcode *);
}

static inline const gpu_opcode *gpu_opcode_at(const gpu_ops *ops, size_t number)
{
    return ((gpu_opcode *const *)ops->opcodes.data)[number];
}

#endif
