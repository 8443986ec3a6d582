/* The records of a GPU trace: copies and kernels, and in each kernel blocks, warps and
 * instructions. */
#ifndef TRACEPACK_GPU_H
#define TRACEPACK_GPU_H

#include <tracepack/base.h>

TPK_BEGIN_DECLS

enum {
    TPK_WARP_SIZE = 32,
    TPK_MAX_REGISTERS = 16,     /* destinations and sources of one instruction together */
    TPK_MAX_OPCODE_SIZE = 255,  /* bytes */
    TPK_MAX_TRANSFERS = 1 << 16 /* addresses of one TMA instruction */
};

typedef struct tpk_dim3 {
    uint32_t x, y, z;
} tpk_dim3;

/* A copy from the host to the device. */
typedef struct tpk_copy {
    uint64_t address;
    uint64_t size;
    const char *trailing_text; /* what a fork wrote after the size, separator included; or NULL */
} tpk_copy;

/* Any other line of the command list, kept as text. */
typedef struct tpk_command {
    const char *text;
} tpk_command;

/* Bits of a kernel's `layout` that a selection sets: blocks or warps may have been left out. */
enum { TPK_LAYOUT_SOME_BLOCKS = 1 << 29, TPK_LAYOUT_SOME_WARPS = 1 << 30 };

/* A kernel launch. Its blocks follow it. */
typedef struct tpk_kernel {
    const char *name;
    const char *file_name; /* the source's name for its trace; or NULL */
    uint64_t id;
    uint64_t stream_id;
    tpk_dim3 grid;
    tpk_dim3 block;
    uint32_t shared_bytes; /* per block */
    uint32_t registers;    /* per thread */
    uint32_t sm_version;   /* 70, 80, 90 ... */
    uint32_t layout;       /* the source format's own bits, for printing its text again */
    uint64_t shared_base;  /* of the generic window onto shared memory; 0 if unknown */
    uint64_t local_base;
    /* The source's header lines in order, unknown ones included. */
    const tpk_property *properties;
    size_t property_count;
} tpk_kernel;

/* A thread block. Its warps follow it. */
typedef struct tpk_block {
    tpk_dim3 id;
    bool has_cluster;
    tpk_dim3 cluster_id;
    tpk_dim3 id_in_cluster;
    uint32_t rank_in_cluster;
} tpk_block;

/* A warp. Its instructions follow it. */
typedef struct tpk_warp {
    uint32_t id;                /* within the block */
    uint64_t instruction_count; /* without the dropped ones */
    uint64_t dropped_count;     /* instructions flagged TPK_OP_DROPPED that follow as well */
} tpk_warp;

typedef enum tpk_register_kind {
    TPK_REGISTER_GENERAL,          /* R */
    TPK_REGISTER_UNIFORM,          /* UR */
    TPK_REGISTER_PREDICATE,        /* P */
    TPK_REGISTER_UNIFORM_PREDICATE /* UP */
} tpk_register_kind;

typedef struct tpk_register {
    uint8_t kind; /* a tpk_register_kind */
    uint8_t number;
} tpk_register;

enum tpk_op_flag {
    TPK_OP_MEMORY = 1 << 0,           /* executions carry lane addresses */
    TPK_OP_DROPPED = 1 << 1,          /* a raw line that Accel-Sim's post-processor leaves out */
    TPK_OP_SOURCE_LINE = 1 << 2,      /* source_line is set */
    TPK_OP_LISTED_ADDRESSES = 1 << 3, /* the source listed whole addresses, not deltas */
    TPK_OP_PADDED_BASE = 1 << 4,      /* the source wrote the base with 16 digits */
    TPK_OP_GMMA = 1 << 5,             /* has a commit-group flag, ... */
    TPK_OP_COMMITS_GROUP = 1 << 6,    /* ... which is set */
    TPK_OP_REPLAY_MARKER = 1 << 7,    /* no instruction: the start or end of a spin loop */
    TPK_OP_NO_VALUES = 1 << 8,        /* the source says that no register values were sampled */
    /* With any of the next four, executions have an `extra`. */
    TPK_OP_CORE = 1 << 9,
    TPK_OP_VALUES = 1 << 10,
    TPK_OP_TMA = 1 << 11, /* never together with TPK_OP_MEMORY */
    TPK_OP_TRAILING_TEXT = 1 << 12,
    TPK_OP_EXTRA = TPK_OP_CORE | TPK_OP_VALUES | TPK_OP_TMA | TPK_OP_TRAILING_TEXT
    /* Bits 16 and up are the source format's own. */
};

/* A static instruction: all that stays the same from one execution to the next. */
typedef struct tpk_gpu_op {
    /* A hash of the other fields, never 0: equal ops have equal ids, in any trace. Cache what you
     * derive from an op under it. */
    uint64_t id;
    uint64_t pc;
    const char *opcode;
    uint32_t flags; /* tpk_op_flag bits */
    uint32_t width; /* bytes per lane, or per TMA transfer, as the source states them */
    uint32_t source_line;
    uint8_t destination_count;
    uint8_t source_count;
    uint8_t immediate_count; /* 0 to 2 */
    int64_t immediates[2];
    tpk_register registers[TPK_MAX_REGISTERS]; /* destinations, then sources */
} tpk_gpu_op;

/* A bulk copy by the tensor memory accelerator. */
typedef struct tpk_tma {
    uint32_t mbarrier;
    bool multicast;
    uint32_t multicast_mask;
    uint64_t total_bytes;
    uint64_t out_of_bounds_bytes;
    uint32_t transfer_count; /* as stated, which can exceed address_count */
    uint32_t address_count;
    const uint64_t *addresses; /* the global side */
} tpk_tma;

/* One register's value before the instruction: one for all lanes, or one for each. */
typedef struct tpk_register_values {
    uint32_t count; /* 1 or TPK_WARP_SIZE */
    const uint64_t *values;
} tpk_register_values;

/* What few traces record of an execution. The op's flags say which parts are set. */
typedef struct tpk_gpu_extra {
    uint32_t sm_id, warp_slot;         /* TPK_OP_CORE */
    const tpk_register_values *values; /* TPK_OP_VALUES: one for each of the op's registers */
    tpk_tma tma;                       /* TPK_OP_TMA */
    tpk_bytes trailing_text;           /* TPK_OP_TRAILING_TEXT: the unknown end of the line */
} tpk_gpu_extra;

/* One execution of an op by a warp. The address fields are set only with TPK_OP_MEMORY. Counting
 * active lanes from the lowest, the k-th has the address base + k * stride if `offsets` is NULL,
 * and base + offsets[k] otherwise. tpk_gpu_addresses() works this out. */
typedef struct tpk_gpu_inst {
    const tpk_gpu_op *op;
    uint32_t mask; /* bit i: lane i is active */
    union {
        int32_t stride;
        /* At least the number of active lanes and at most TPK_WARP_SIZE: tracers before November
         * 2020 wrote surplus addresses. */
        uint32_t offset_count;
    };
    uint64_t base;
    const uint64_t *offsets; /* offsets[0] is 0; sums wrap at 64 bits */
    const tpk_gpu_extra *extra;
} tpk_gpu_inst;

/* "R", "UR", "P" or "UP", for a tpk_register_kind. */
TPK_API const char *tpk_register_prefix(unsigned kind);

/* The value that belongs in op->id. */
TPK_API uint64_t tpk_gpu_op_id(const tpk_gpu_op *op);

/* Stores the address of each active lane, lowest first, and returns their number: 0 for an
 * instruction without TPK_OP_MEMORY. Entries past that number may be overwritten. */
TPK_API unsigned tpk_gpu_addresses(const tpk_gpu_inst *inst, uint64_t addresses[TPK_WARP_SIZE]);

/* The reverse: sets the address fields from inst->mask and one address for each active lane, in the
 * form that Accel-Sim's tracer would choose. `inst` may point into `offsets` afterwards. */
TPK_API void tpk_gpu_set_addresses(tpk_gpu_inst *inst, const uint64_t *addresses,
                                   uint64_t offsets[TPK_WARP_SIZE]);

TPK_END_DECLS

#endif
