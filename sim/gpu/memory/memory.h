/* Everything beyond L1: both crossbars, the L2 slices and the DRAM channels.
 *
 * A request waits the ROP latency before L2 sees it, and a miss waits the DRAM latency before the
 * controller does. So in a window no longer than either, nothing that one part does reaches the
 * next, and DRAM, L2 and the SMs can each simulate the whole window in turn. */
#ifndef SIM_GPU_MEMORY_MEMORY_H
#define SIM_GPU_MEMORY_MEMORY_H

#include "gpu/memory/cache.h"
#include "gpu/memory/crossbar.h"
#include "gpu/tally.h"
#include "memory/dram.h"

enum { GPU_GATE_SPANS = 8 };

/* When a slice's input queue was too long for it to take more from the crossbar. */
typedef struct gpu_gate {
    uint32_t count, passed;
    struct {
        uint64_t from, to;
    } closed[GPU_GATE_SPANS];
} gpu_gate;

/* A read or a write on its way to DRAM, or a read on its way back. */
typedef struct gpu_transfer {
    uint64_t time; /* fine */
    uint64_t address;
    uint32_t line;   /* of the slice, that a read fills */
    uint16_t waiter; /* 0 for a write */
    uint16_t sectors;
} gpu_transfer;

typedef struct gpu_transfer_ring {
    gpu_transfer *slots;
    uint32_t head, tail;
} gpu_transfer_ring;

typedef struct gpu_slice {
    gpu_queue *requests, *replies;
    size_t admitted;   /* the first so many requests have left the crossbar's buffer */
    uint64_t admit_at; /* these four are fine times */
    uint64_t lookup_at, reply_at, stalled_at;
    gpu_transfer_ring misses, fills;
    uint32_t miss_room;  /* for this window */
    uint32_t fetches;    /* MSHR entries in use */
    gpu_packet *waiters; /* numbered from 1; the `time` of each is the number of the next */
    uint32_t free_waiter, used_waiters;
    uint16_t number;
    struct cache_tags tags; /* made when first needed */
    gpu_gate gate;
} gpu_slice;

/* Its times are in DRAM cycles. */
typedef struct gpu_channel {
    gpu_slice *slices;
    uint32_t outstanding; /* from the slices' miss queues to the controller's last command */
    uint32_t turn;
    gpu_slice *arriving; /* whose first miss reaches the controller next; or NULL */
    uint64_t arrival, entry_at;
    uint64_t *credit_at; /* a ring of the times at which credits came back */
    uint32_t next_credit, next_return;
    uint16_t number;
    struct dram_channel dram; /* made when first needed */
} gpu_channel;

typedef struct gpu_memory {
    const gpu_config *config;
    gpu_tally *tally;
    gpu_crossbar requests, replies;
    gpu_slice *slices;
    gpu_channel *channels;
    uint32_t window;          /* the longest, in cycles */
    uint64_t simulated_until; /* cycle */
    uint64_t in_flight;       /* packets and transfers; kept by the SMs as well */
    bool out_of_memory;

    uint32_t l2_period, crossbar_period;                /* fine */
    uint64_t fine_per_dram_cycle, dram_cycles_per_fine; /* 32 bits of fraction */
    uint32_t sm_outbox_depth, sm_inbox_depth, request_depth, reply_depth;
    uint32_t gate_depth, max_waiters, ring_mask, credits, dram_queue;
    uint32_t bursts_per_sector;
    struct dram_timing dram_timing;
    gpu_cache_policy l2;
    gpu_address_map map;
} gpu_memory;

/* `memory` is zeroed. Check heap->failed afterwards. */
void gpu_memory_init(gpu_memory *memory, gpu_heap *heap, const gpu_config *config,
                     gpu_tally *tally);
void gpu_memory_free(gpu_memory *memory);

/* The two halves of a window. Between them the SMs take their replies and make their requests. */
void gpu_memory_answer(gpu_memory *memory, uint64_t start, uint64_t end);
void gpu_memory_collect(gpu_memory *memory, uint64_t start, uint64_t end);

/* These two are for the time between kernels, when no read is in flight. */
void gpu_memory_copy(gpu_memory *memory, uint64_t address, uint64_t size);
void gpu_memory_flush(gpu_memory *memory);

/* What memory.c calls. The ends of windows are fine times. */
bool gpu_slice_prepare(gpu_memory *memory, gpu_slice *slice);
void gpu_slice_run(gpu_memory *memory, gpu_slice *slice, uint64_t start, uint64_t end);
void gpu_slice_copy(gpu_memory *memory, gpu_slice *slice, uint64_t address, uint8_t sectors);
void gpu_channel_configure(gpu_memory *memory);
void gpu_channel_run(gpu_memory *memory, gpu_channel *channel, uint64_t end);

static inline gpu_transfer *gpu_ring_at(const gpu_memory *memory, const gpu_transfer_ring *ring,
                                        uint32_t position)
{
    return &ring->slots[position & memory->ring_mask];
}

static inline uint32_t gpu_ring_size(const gpu_transfer_ring *ring)
{
    return ring->tail - ring->head;
}

#endif
