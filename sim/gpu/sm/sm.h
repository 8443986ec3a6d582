/* One SM: its warps and schedulers, operand collectors, units, memory unit and L1.
 *
 * Nothing ticks. Each register, unit, collector and port has the time at which it is next ready or
 * free, and an instruction's whole way is worked out as early as it can be. A warp that waits for a
 * known cycle lies on the wheel, a ring of sets of warps with one place for each coming cycle.
 *
 * While an SM runs, it changes only itself and its context. Blocks come and go between runs. */
#ifndef SIM_GPU_SM_SM_H
#define SIM_GPU_SM_SM_H

#include "gpu/counters.h"
#include "gpu/pages.h"
#include "gpu/sm/access.h"
#include "gpu/sm/l1.h"
#include "gpu/sm/sync.h"
#include "policy/group.h"

enum {
    GPU_WHEEL = 64,
    GPU_USUAL_SCHEDULERS = 4,
    GPU_WRITE_HISTORY = 16,
};

/* A scoreboard entry is the cycle at which the register is ready, then its writer's stamp. */
#define GPU_UNKNOWN_CYCLE (UINT64_MAX >> GPU_STAMP_BITS)

/* What keeps a warp from its scheduler for a time that is not yet known. */
enum gpu_hold {
    GPU_HOLD_NONE,
    GPU_HOLD_REGISTER,
    GPU_HOLD_BARRIER,
    GPU_HOLD_FENCE,
    GPU_HOLD_ATOMIC,
    GPU_HOLD_COPIES,
    GPU_HOLD_MBARRIER,
    GPU_HOLD_DRAIN, /* it has no more instructions */
};

typedef struct gpu_warp {
    const tpk_gpu_inst *inst, *batch_end;
    gpu_op *op;          /* of `inst`, which issues next */
    uint64_t since;      /* its cycles before this one have been counted */
    uint64_t busy_until; /* the last known end of any of its instructions */
    uint32_t awaited;    /* stamp of the op to blame for the hold */
    uint32_t open; /* instructions whose end is not yet known; GPU_OPEN_RESULT more if they write */
    uint16_t hold;
    uint16_t block;
    tpk_reader *cursor, *reader; /* the second is the one that it came from */
} gpu_warp;

/* A kernel that has begun, as the SMs see it. */
typedef struct gpu_launch {
    tpk_kernel kernel;                       /* only its numbers */
    uint64_t number;                         /* from sim_begin_kernel() */
    uint32_t place;                          /* among the kernels that run */
    uint32_t warps, registers, shared_bytes; /* that a block takes */
    uint32_t most_blocks;                    /* of any kernel, on an SM that takes one of these */
    uint64_t blocks, ended_blocks;
    uint64_t end; /* the cycle after its last block so far has ended */
} gpu_launch;

typedef struct gpu_block {
    gpu_launch *launch;
    uint64_t slots;
    uint64_t unread; /* warps whose first instructions are still to be read */
    uint32_t registers, shared_bytes;
    tpk_dim3 id;
    uint64_t started_at, done_at;
    uint64_t free_at; /* from the end of this cycle, another block can have its resources */
    uint64_t running; /* warps with instructions left */
    uint64_t waiting; /* at any barrier */
    uint64_t polling; /* an mbarrier */
    uint64_t
        cluster_parities; /* of the phase of the cluster's barrier that each warp awaits next */
    gpu_cluster *cluster; /* or NULL */
    uint32_t rank;
    uint32_t mbarrier_count;
    uint32_t in_flight; /* copies that will signal an mbarrier */
    uint32_t unfinished;
    bool uses_names; /* whether `arrived` in its gpu_block_waits is in use */
} gpu_block;

typedef struct gpu_scheduler_state {
    uint64_t warps;
    uint32_t last;           /* the slot that issued last, or TPK_NO_CHOICE */
    uint32_t busy_pipes;     /* with direct issue, those whose unit may not be free */
    uint32_t closed_pipes;   /* whose issue register holds an instruction */
    uint32_t memory_waiters; /* collectors that wait for the memory unit's latch */
    uint32_t number;
    uint32_t issued_access; /* the last */

    /* The last instruction to take the second collector, which a later one can overtake. Entry 0
     * is never read: instructions in other collectors are written there, to spare a branch. */
    uint32_t held_pipes[2], held_slots[2];
    const gpu_op *held_ops[2];
    uint64_t held_starts[2]; /* the cycle in which it enters its unit */

    uint64_t collector_free_at[GPU_MAX_COLLECTORS]; /* fine */
    uint64_t bank_free_at[GPU_MAX_REGISTER_BANKS];  /* fine */
    /* The memory instruction in each collector, or with direct issue in each place of the queue,
     * and the fine time at which it has its operands. */
    uint32_t accesses[GPU_MAX_COLLECTORS];
    uint64_t access_read_at[GPU_MAX_COLLECTORS];
    /* The write to a register bank in each recent cycle, as its fine time plus the bank. An op with
     * no result writes to the second row, which is never read, and so needs no branch. */
    uint32_t writes[2][GPU_WRITE_HISTORY];

    /* For each pipe. */
    const gpu_op *issued[GPU_PIPES]; /* and waiting for a collector, which closes the pipe */
    uint32_t issued_slots[GPU_PIPES];
    uint64_t opened_at[GPU_PIPES];     /* when an instruction last stopped waiting */
    uint64_t latch_free_at[GPU_PIPES]; /* fine; the register between the collectors and the unit */
    uint64_t unit_free_at[GPU_PIPES];

    uint32_t refusals; /* cycles in a row in which the policy chose no warp */
} gpu_scheduler_state;

typedef struct gpu_memory_unit {
    uint64_t start_at; /* when it next takes an instruction; GPU_NEVER if that is not known */
    uint64_t cycle;    /* in which the last sector was passed on, or the unit was left */
    uint64_t entered_at;
    uint64_t open_at;     /* the least interval after the last instruction entered */
    uint32_t access;      /* that is in the unit and waits for room; else 0 */
    uint32_t request;     /* of that access; 0 until it has one */
    uint32_t next_sector; /* in its chunk */
    uint32_t used_banks;  /* of L1, in `cycle` */
    gpu_pool accesses, chunks, requests;

    /* Each scheduler's latch. */
    uint64_t ready_at[GPU_MAX_SCHEDULERS]; /* the first cycle to enter; GPU_NEVER if it is empty */
    uint64_t ages[GPU_MAX_SCHEDULERS];     /* lower for an earlier issue; ends in the scheduler */
    uint32_t latched[GPU_MAX_SCHEDULERS];  /* the access */
} gpu_memory_unit;

/* What the inner loop of an SM depends on. It is compiled once more for each usual set of values.
 */
typedef struct gpu_sm_shape {
    uint32_t schedulers;
    uint32_t collectors;  /* of each scheduler; 0 with direct issue */
    uint32_t read_period; /* fine: between two reads of a register bank */
    uint32_t fetch_width;
    bool banks_are_power_of_two;
    bool dual_issue;
    bool asks_policy; /* else it inlines lrr, or with direct issue greedy-then-youngest */
    bool counts_pcs;
} gpu_sm_shape;

typedef struct gpu_opcode_tally {
    uint64_t executions, lanes;
} gpu_opcode_tally;

/* Stores that no warp waits for. */
typedef struct gpu_posted {
    uint64_t count; /* not yet answered */
    uint64_t end;   /* the cycle after the latest answer */
} gpu_posted;

struct gpu_sm;

/* What all SMs share. */
typedef struct gpu_sm_context {
    const gpu_config *config;
    gpu_tally *tally;
    gpu_memory *memory;
    gpu_ops *ops;
    const gpu_pages *pages;
    tpk_status status; /* the first failure, after which the window only runs out */
    tpk_error *error;

    gpu_sm_shape shape;
    void (*run_core)(struct gpu_sm *sm, uint64_t end); /* the inner loop for that shape */
    uint32_t l1_latency;
    struct gpu_conflict_memo *conflict_memos;
    tpk_sector *sectors; /* room for those of one instruction */

    uint32_t warp_slots; /* that an SM uses for the kernels that run */

    struct gpu_core_counters counters;
    /* Each kernel's part of the counters, by its place. NULL unless kernels overlap. */
    struct gpu_core_counters *shares;
    uint64_t forced_waits, blind_waits; /* on mbarriers; a blind one is of an unknown phase */
    gpu_posted posted[GPU_MAX_KERNELS]; /* by the kernel's place */
    gpu_opcode_tally opcodes[GPU_MAX_OPCODES]; /* by number */
} gpu_sm_context;

typedef struct gpu_sm {
    gpu_sm_context *context;
    uint64_t now;       /* the first cycle not yet simulated */
    uint64_t vacant_at; /* a cycle at whose end it may have room for a block; or GPU_NEVER */

    /* Sets of warp slots. */
    uint64_t ready;             /* for their next instruction, but for the next three sets */
    uint64_t blocked;           /* whose next instruction's pipe is closed */
    uint64_t unfetched;         /* whose instruction buffer is empty */
    uint64_t undecoded;         /* whose buffer will be filled in the next cycle */
    uint64_t half_used;         /* whose buffer has one of its two instructions left */
    uint64_t sleeping;          /* due too late for the wheel */
    uint64_t held;              /* at a barrier or fence, or waiting for an atomic or copies */
    uint64_t loading;           /* for a policy: whose next instruction reads one of loaded_rows */
    uint64_t running;           /* with instructions left */
    uint64_t wants[GPU_PIPES];  /* whose next instruction needs the pipe */
    uint64_t closed[GPU_PIPES]; /* of the schedulers whose pipe is closed */

    uint64_t alarms;        /* a bit for each place on the wheel that is not empty */
    uint64_t rouse_at;      /* when the first that is sleeping is due */
    uint64_t collect_at;    /* the next cycle in which a collector may be taken */
    uint64_t warm_at;       /* the end of its cold start */
    uint64_t *scoreboard;   /* a row for each register, with an entry for each slot */
    uint64_t first_turn_at; /* a cycle in which scheduler 0 went first */
    uint32_t next_fetch;    /* the slot to look at first */
    uint32_t waiting_pipes; /* with an instruction that waits for a collector */
    uint16_t number;
    bool has_clusters;
    uint32_t barrier, barrier_warps; /* of the BAR that is issuing; 0 warps means the whole block */
    uint32_t register_banks;         /* of each scheduler */

    /* Each pipe's queue for collectors. */
    uint64_t collected_at[GPU_PIPES]; /* fine; when the last left the queue */
    uint32_t queues[GPU_PIPES];       /* four bits for each scheduler, the oldest lowest */
    uint32_t queue_bits[GPU_PIPES];

    /* Counted here first, where they take no pointer to reach. */
    uint64_t warp_cycles[GPU_WARP_STATES];

    gpu_memory_unit memory_unit;
    gpu_l1 l1;
    gpu_tma tma;
    tpk_buffer walks; /* of gpu_walk, begun in this window */
    tpk_buffer mail;  /* of gpu_signal, for other SMs */

    /* Sets of block numbers: those that hold resources, those of them that have ended, and those
     * whose end gpu_sm_take_ended() has yet to give. */
    uint64_t occupied, ended, unreported;
    uint64_t used_slots;
    uint64_t used_registers, used_shared_bytes;
    uint64_t launched_at;   /* the last block */
    uint64_t warp_start_at; /* the earliest for the next warp */
    uint64_t done_at;       /* the latest end of a block */
    uint64_t counted_until; /* its warp slots' cycles; GPU_NEVER while it is idle */
    gpu_launch *owner;      /* of its latest block */
    gpu_posted posted;
    uint64_t next_age;
    unsigned latest_block;
    uint32_t booked_count; /* of the blocks that gpu_sm_book_block() has put off */
    uint8_t booked[GPU_MAX_BLOCKS_PER_SM];
    bool is_cold; /* no block has started since it was idle */

    struct policy_instance *policies; /* one for each scheduler */
    gpu_block *blocks;
    uint64_t
        *loaded_rows; /* for a policy, by slot: the set of rows last written by a global load */
    tpk_warp_status *statuses; /* only `age` is kept unless a policy is asked */
    gpu_warp_waits *warp_waits;
    gpu_block_waits *block_waits;
    uint64_t wheel[GPU_WHEEL];
    _Alignas(64) gpu_warp warps[GPU_MAX_WARPS_PER_SM];
    gpu_scheduler_state schedulers[GPU_MAX_SCHEDULERS];
} gpu_sm;

/* sm.c. `context` and `sm` are zeroed. `policies` are the SM's instances, one for each scheduler.
 */
void gpu_sm_context_init(gpu_sm_context *context, gpu_memory *memory, gpu_ops *ops,
                         const tpk_policy *scheduler);
void gpu_sm_init(gpu_sm *sm, gpu_sm_context *context, uint16_t number,
                 struct policy_instance *policies);
void gpu_sm_free(gpu_sm *sm);
/* Makes the SM stop at the end of `cycle`, the first of a window, to be offered a block. */
void gpu_sm_offer(gpu_sm *sm, uint64_t cycle);
/* Whether a block fits at the end of cycle sm->vacant_at. If not, that moves on to the next chance.
 * Ended blocks must have been taken. */
bool gpu_sm_has_room(gpu_sm *sm, const gpu_launch *launch);
/* Places the block in `record`, which fits, as sm->latest_block. It returns with `record` the one
 * that follows the block. */
tpk_status gpu_sm_place_block(gpu_sm *sm, gpu_launch *launch, tpk_reader *reader,
                              tpk_record *record, tpk_error *error);
/* Lets the warps of a placed block start, from `cycle` on. */
void gpu_sm_start_block(gpu_sm *sm, unsigned number, uint64_t cycle);
/* The same for the latest block, but it leaves the work to the next gpu_sm_start_booked(). */
void gpu_sm_book_block(gpu_sm *sm, uint64_t cycle);
void gpu_sm_start_booked(gpu_sm *sm);
/* Gives each block once when its end has become known, and then NULL. */
const gpu_block *gpu_sm_take_ended(gpu_sm *sm);
/* The cycle after its last block or store ended; GPU_NEVER while one is running. */
uint64_t gpu_sm_idle_from(const gpu_sm *sm);
/* Counts the cycles before `cycle` that are certain. With `final`, the run stops there. */
void gpu_sm_settle(gpu_sm *sm, uint64_t cycle, bool final);
/* For an SM whose blocks have all ended. It starts afresh with its next. */
void gpu_sm_retire(gpu_sm *sm);

/* mbarrier.c and warp.c, for clusters. */
void gpu_take_signal(gpu_sm *sm, unsigned block, gpu_signal signal);
void gpu_force_polls(gpu_sm *sm, unsigned block);

/* Whether only another block could end the wait of any of its warps. */
static inline bool gpu_block_is_stuck(const gpu_block *block)
{
    return (block->waiting | block->polling) == block->running && block->in_flight == 0;
}

/* core.c. Simulates the cycles before `end`, but stops after cycle sm->vacant_at. */
void gpu_sm_run(gpu_sm *sm, uint64_t end);
void gpu_sm_choose_core(gpu_sm_context *context);

static inline gpu_launch *gpu_launch_of(const gpu_sm *sm, unsigned slot)
{
    return sm->blocks[sm->warps[slot].block].launch;
}

#endif
