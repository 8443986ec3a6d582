/* Everything beyond L1: both crossbars, the L2 slices and the DRAM channels.
 *
 * A request waits the ROP latency before L2 sees it, so in a window no longer than that, this part
 * and the SMs can each simulate the whole window in turn. Likewise a miss waits the DRAM latency,
 * so a channel and its slices take turns in steps no longer than that.
 *
 * An L2 in two halves has the even channels and SMs in one, and the odd ones in the other. An
 * address's home is the slice at its own channel, and the slice at the same place in the other half
 * is its twin. A read goes to whichever is in the SM's half, and a twin that misses keeps a copy of
 * what it gets from the home. Writes and atomics go to the home. A group is the channels that are
 * simulated together: one, or the two of such a pair. */
#ifndef SIM_GPU_MEMORY_MEMORY_H
#define SIM_GPU_MEMORY_MEMORY_H

#include "gpu/memory/cache.h"
#include "gpu/memory/crossbar.h"
#include "gpu/memory/network.h"
#include "gpu/memory_tally.h"
#include "memory/dram.h"

enum {
    GPU_GATE_SPANS = 8,
    GPU_MAX_LANES = 64,
    GPU_LANE_STRIPE = 2, /* neighbouring SMs of one lane, whose queues share a cache line */
    GPU_MAX_BULK_SECTORS = 1 << 15, /* of one TMA copy: four times the largest shared memory */
};

/* When a slice's input queue was too long for it to take more from the crossbar. */
typedef struct gpu_gate {
    uint64_t window; /* its first cycle */
    uint32_t count, passed;
    struct {
        uint64_t from, to;
    } closed[GPU_GATE_SPANS];
} gpu_gate;

/* A read or a write on its way to DRAM, or a read on its way back. */
typedef struct gpu_transfer {
    uint64_t time; /* a DRAM cycle on the way there, and fine on the way back */
    uint64_t address;
    uint32_t line;   /* of the slice, that a read fills */
    uint16_t waiter; /* the first; 0 for a write-back */
    bool write;
    uint8_t sectors; /* a bit for each, within the 128 bytes around the address */
} gpu_transfer;

/* A request that waits for a fill. */
typedef union gpu_waiter {
    gpu_packet request; /* but for its time */
    uint32_t next;      /* that waits for the same sector; 0 if none */
} gpu_waiter;

/* A read that the coalescer lets others of its sector join. */
typedef struct gpu_recent_read {
    uint64_t address, until;
    uint32_t readers;
} gpu_recent_read;

typedef struct gpu_slice {
    gpu_crossbar_output *requests; /* those that have departed are in the ROP delay, or past it */
    gpu_ring *replies;             /* the crossbar's input, or its lane's boxes in the network */
    uint64_t admit_at;             /* these four are fine times */
    uint64_t lookup_at, fill_at, reply_at;
    gpu_ring misses, fills; /* of gpu_transfer */
    gpu_ring from_twin;     /* reads that it forwards, and its answers to those from here */
    gpu_pool waiters;
    uint32_t first_ready, last_ready; /* a list of the waiters that have their data; or 0 */
    uint64_t ready_at;                /* fine: when the first of them gets its reply */
    uint32_t miss_room;               /* for this step */
    uint32_t expected;                /* lookups, going by the last step */
    uint16_t number, channel, lane;
    gpu_tally *tally; /* its lane's */
    struct gpu_slice *twin;
    gpu_recent_read *recent_reads; /* NULL without a coalescer */
    gpu_cache cache;               /* made when first needed */
    gpu_ring prefetches;           /* that other slices' prefetchers want */
    gpu_gate gate;
} gpu_slice;

/* Its times are in DRAM cycles. */
typedef struct gpu_channel {
    gpu_slice *slices;
    uint32_t outstanding; /* from the slices' miss queues to the controller's last command */
    uint32_t turn;
    gpu_slice *arriving; /* whose first miss reaches the controller next; or NULL */
    uint64_t arrival, arrived_at, entry_at;
    uint64_t *credit_at; /* a ring of the times at which credits came back */
    uint32_t next_credit, next_return;
    uint16_t number;
    gpu_tally *tally;         /* its lane's */
    struct dram_channel dram; /* made when first needed */
} gpu_channel;

/* Some neighbouring groups, with all that they change. A single lane uses the first SMs' tally. */
typedef struct gpu_memory_lane {
    _Alignas(TPK_CACHE_LINE) gpu_tally tally;
    tpk_buffer notes[GPU_MAX_LANES];
} gpu_memory_lane;

/* The rates of every L1. */
typedef struct gpu_l1_shape {
    uint32_t latency, banks, bank_shift;
    uint32_t pipeline;         /* the lookups that a bank's pipeline holds */
    uint32_t miss_queue_slack; /* in cycles: its places less the two that a read needs */
    uint32_t lookup_period, port_period, writeback_period; /* fine, of a sector */
    int64_t send_delay; /* fine, from the miss queue into the crossbar */
    uint32_t credits;   /* packets that may be unanswered */
    uint32_t ways;      /* for the current kernel */
    bool has_network;
} gpu_l1_shape;

typedef struct gpu_memory {
    const gpu_config *config;
    gpu_tally *tally;
    gpu_heap *heap;
    gpu_crossbar requests, replies;
    gpu_network to_slices, to_sms; /* in place of the crossbars, whose queues they fill */
    gpu_network prefetches;        /* between slices */
    bool has_network;
    bool *awake; /* for each group: it had work in the last window */
    uint32_t lane_count, sm_lane_count;
    gpu_memory_lane *lanes;                /* made with the second */
    gpu_tally *tallies[2 * GPU_MAX_LANES]; /* those of the SMs' lanes, then of any others */
    uint32_t tally_count;
    uint32_t group_size;   /* in channels */
    uint32_t step;         /* cycles */
    uint32_t link_delay;   /* fine, from one half to the other; 0 if L2 is whole */
    uint32_t router_delay; /* fine, before a packet can cross */
    uint32_t hit_period;   /* fine, of a sector through a slice's data port or fill port */
    gpu_slice *slices;
    gpu_channel *channels;
    uint32_t window;          /* the longest, in cycles */
    uint64_t simulated_until; /* cycle */
    uint64_t window_start, window_end;

    uint32_t l2_period, crossbar_period; /* fine */
    gpu_clock dram_clock;
    bool has_ended; /* the run has, and what is still queued is only being logged */
    uint32_t sm_outbox_depth, reply_depth, gate_depth, credits, dram_queue;
    uint8_t bursts[1 << CACHE_SECTORS]; /* that move each set of sectors */
    struct dram_timing dram_timing;
    bool row_hits_first; /* else a channel has one queue */
    struct policy_group dram_schedulers;
    bool running_places[GPU_MAX_KERNELS]; /* for gpu_memory_swap_counters() */
    gpu_l1_shape l1_shape;
    gpu_cache_level l1, l2;
    gpu_address_map map;
    const struct gpu_ops *ops[GPU_MAX_SMS]; /* the table of each SM */
    uint8_t sm_lanes[GPU_MAX_SMS];
    uint16_t ports[GPU_MAX_SMS]; /* of the crossbar, at which each SM gets its replies */
} gpu_memory;

/* `memory` is zeroed. Check heap->failed afterwards. */
void gpu_memory_init(gpu_memory *memory, gpu_heap *heap, const gpu_config *config,
                     gpu_tally *tally);
void gpu_memory_free(gpu_memory *memory);

/* Starts the policies of the caches and of DRAM, before the counters are registered. */
tpk_status gpu_memory_start_policies(gpu_memory *memory, const struct policy_registry *registry,
                                     tpk_error *error);
/* Fails if one of them has given an impossible answer. */
tpk_status gpu_memory_check_policies(const gpu_memory *memory, tpk_error *error);

/* Between kernels, shares out the SMs among lanes with these tallies, the first of which is the one
 * given at the start, and the groups among at most `lanes` others. False if memory runs out. */
bool gpu_memory_set_lanes(gpu_memory *memory, gpu_tally *const *sm_tallies, uint32_t sm_lanes,
                          uint32_t lanes);

static inline uint32_t gpu_lane_of(const gpu_memory *memory, uint32_t sm)
{
    return memory->sm_lanes[sm];
}

/* The steps of a window, in order. The second is for each of the memory's lanes, and the fourth for
 * each of the SMs' before those run. Different lanes may take a step at once. */
void gpu_memory_begin_window(gpu_memory *memory, uint64_t start, uint64_t end);
bool gpu_memory_run_lane(gpu_memory *memory, uint32_t lane);
bool gpu_memory_end_answers(gpu_memory *memory);
void gpu_memory_deliver(gpu_memory *memory, uint32_t sm_lane);
bool gpu_memory_collect(gpu_memory *memory, uint64_t start, uint64_t end);

/* At the end of the run, logs the requests that DRAM has not served. */
void gpu_memory_finish(gpu_memory *memory);

/* untimed.c: what changes L2 between kernels, in no time and with no counting. */
void gpu_memory_copy(gpu_memory *memory, uint64_t address, uint64_t size);
void gpu_memory_flush(gpu_memory *memory);
/* Leaves L2 and DRAM's rows as this request from an SM would. */
void gpu_memory_warm(gpu_memory *memory, const gpu_packet *request);

/* memory_warm.c: does that for the global accesses of the kernel in `record`, whose reader is the
 * run's. Its blocks go to the SMs in turn. It returns what the last step gave, with `record` the
 * one that follows the kernel. */
tpk_status gpu_warm_kernel(gpu_memory *memory, struct sim_run *run, tpk_record *record,
                           uint32_t *next_sm, tpk_error *error);

/* Drops a twin's copy of sectors that have been written at their home. */
void gpu_slice_forget(gpu_memory *memory, gpu_slice *slice, uint64_t address, unsigned sectors);

/* What memory.c calls. The ends of steps are fine times. */
bool gpu_slice_prepare(gpu_memory *memory, gpu_slice *slice);
void gpu_slice_run(gpu_memory *memory, gpu_slice *slice, uint64_t start, uint64_t end);
void gpu_channel_configure(gpu_memory *memory);
void gpu_channel_run(gpu_memory *memory, gpu_channel *channel, uint64_t end);
/* Leaves the address's row open, as a request would, but in no time. */
void gpu_channel_open_row(gpu_memory *memory, gpu_channel *channel, uint64_t address);
/* Whether it has requests, other than writes that wait for more of their kind. */
bool gpu_channel_is_busy(const gpu_channel *channel);
/* Serves all that it has, however long that takes. */
void gpu_channel_drain(gpu_memory *memory, gpu_channel *channel);

/* Of one of the memory's lanes; or the count of groups, for the lane after the last. */
static inline uint32_t gpu_first_group(const gpu_memory *memory, uint32_t lane)
{
    return lane * (memory->map.channels / memory->group_size) / memory->lane_count;
}

/* Whether a slice is in the other half of L2 from an SM. */
TPK_INLINE bool gpu_is_far(const gpu_memory *memory, uint32_t slice, uint32_t sm)
{
    return ((slice >> memory->map.slice_bits ^ sm) & (memory->group_size - 1)) != 0;
}

/* The slice that an SM reads from, for an address with that home. */
TPK_INLINE uint32_t gpu_near_slice(const gpu_memory *memory, uint32_t home, uint32_t sm)
{
    return home ^ (uint32_t)gpu_is_far(memory, home, sm) << memory->map.slice_bits;
}

static inline gpu_transfer *gpu_transfer_at(const gpu_ring *ring, uint32_t position)
{
    return gpu_ring_at(ring, position, sizeof(gpu_transfer));
}

static inline gpu_waiter *gpu_waiter_at(const gpu_slice *slice, uint32_t number)
{
    return (gpu_waiter *)slice->waiters.items + number;
}

#endif
