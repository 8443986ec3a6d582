/* What a slice of L2 sends to the SMs, to its twin and to DRAM, and its lists of waiters. */
#ifndef SIM_GPU_MEMORY_SLICE_QUEUES_H
#define SIM_GPU_MEMORY_SLICE_QUEUES_H

#include "gpu/memory/memory.h"

/* The code is compiled once for any slice, and again for each usual value of the flags. */
typedef struct slice_use {
    gpu_memory *memory;
    gpu_slice *slice;
    bool plain; /* see gpu_cache_level */
    bool has_network;
} slice_use;

TPK_INLINE gpu_cache_use cache_of(slice_use use)
{
    return (gpu_cache_use){&use.memory->l2, &use.slice->cache, use.plain, true};
}

TPK_INLINE gpu_packet *send_to_twin(slice_use use, const gpu_packet *request, uint64_t time)
{
    gpu_slice *twin = &use.memory->slices[use.slice->number ^ bit(use.memory->map.slice_bits)];
    gpu_packet *packet = gpu_push_packet(use.memory->heap, &twin->from_twin);
    *packet = *request;
    packet->time = time + use.memory->link_delay;
    packet->kind ^= GPU_PACKET_FORWARDED;
    return packet;
}

/* A reply that is `shared` with an earlier one takes no turn at the slice's port. */
TPK_INLINE void reply(slice_use use, const gpu_packet *request, uint64_t time, bool shared)
{
    const gpu_memory *memory = use.memory;
    gpu_slice *slice = use.slice;
    if (use.has_network && (request->kind & GPU_PACKET_FORWARDED)) {
        send_to_twin(use, request, time);
        return;
    }
    if (!use.plain && (request->kind & GPU_PACKET_SILENT)) {
        return;
    }
    time = max64(time + memory->l2_period, slice->reply_at);
    slice->reply_at = shared ? time : time + memory->crossbar_period;
    gpu_packet *packet =
        gpu_push_packet(memory->heap, slice->replies + (use.has_network ? request->from : 0));
    *packet = *request;
    packet->time = time + memory->router_delay;
    packet->to = use.has_network ? slice->number : memory->ports[request->from];
    /* A write is acknowledged as if its home were near. */
    if (use.has_network && (request->kind & GPU_PACKET_ATOMIC) &&
        gpu_is_far(memory, slice->number, request->from)) {
        packet->time += memory->link_delay;
    }
}

/* In Accel-Sim the MSHRs give out one reply a cycle, from the cycle after a fill, so that replies
 * to hits come between them. This gives out those up to `time`. */
TPK_INLINE void release_ready(slice_use use, uint64_t time)
{
    gpu_slice *slice = use.slice;
    while (!use.has_network && slice->first_ready != 0 && slice->ready_at <= time) {
        const uint32_t number = slice->first_ready;
        const gpu_waiter *waiter = gpu_waiter_at(slice, number);
        reply(use, &waiter->request, slice->ready_at, false);
        slice->ready_at += use.memory->l2_period;
        slice->first_ready = waiter->next;
        gpu_pool_return(&slice->waiters, number, sizeof *waiter);
    }
}

TPK_INLINE uint16_t add_waiter(gpu_slice *slice, const gpu_packet *request, bool is_silent)
{
    const uint32_t number = gpu_pool_take(&slice->waiters, sizeof(gpu_waiter));
    gpu_waiter *waiter = gpu_waiter_at(slice, number);
    __builtin_prefetch(gpu_waiter_at(slice, slice->waiters.free));
    waiter->request = *request;
    if (is_silent) {
        /* It can outlast its kernel, and so the table of ops. */
        waiter->request.kind |= GPU_PACKET_SILENT;
        waiter->request.op = GPU_NO_OP;
    }
    waiter->next = 0;
    return (uint16_t)number;
}

TPK_INLINE void send_to_dram(slice_use use, const gpu_packet *request, gpu_transfer transfer)
{
    const gpu_memory *memory = use.memory;
    gpu_slice *slice = use.slice;
    GPU_COUNT_REQUEST(slice->tally, request, dram.sectors[transfer.write],
                      gpu_count_sectors(transfer.sectors));
    GPU_COUNT_REQUEST(slice->tally, request, dram.bursts[transfer.write],
                      memory->bursts[transfer.sectors]);
    transfer.time = gpu_tick_after(&memory->dram_clock, transfer.time + memory->l2_period);
    *(gpu_transfer *)gpu_ring_push(memory->heap, &slice->misses, sizeof transfer) = transfer;
    slice->miss_room -= slice->miss_room != 0;
}

TPK_INLINE void write_back(slice_use use, const gpu_packet *request, gpu_lookup lookup,
                           uint64_t time)
{
    if (lookup.evicted != 0) {
        send_to_dram(use, request,
                     (gpu_transfer){.time = time,
                                    .address = lookup.evicted_address,
                                    .write = true,
                                    .sectors = (uint8_t)lookup.evicted});
    }
}

/* Whether this slice only keeps a copy of the request's line, and so fetches it from its twin. */
TPK_INLINE bool is_away_from_home(slice_use use, const gpu_packet *request)
{
    return use.has_network && request->to != use.slice->number;
}

/* Lists the request among those that wait for its atom, and sends for the atom if it is the first.
 */
TPK_INLINE void await_fill(slice_use use, const gpu_packet *request, gpu_lookup lookup,
                           uint64_t time)
{
    gpu_slice *slice = use.slice;
    const uint16_t waiter = add_waiter(slice, request, !lookup.waits);
    if (use.plain || lookup.line != 0) {
        const unsigned first = first_of(gpu_atom_of(cache_of(use), request->address));
        uint32_t *last = &gpu_pending_line(cache_of(use), lookup.line)->detail[first];
        gpu_waiter_at(slice, *last)->next = waiter; /* waiter 0 is spare */
        *last = waiter;
    }
    if (lookup.fetch != 0 && is_away_from_home(use, request)) {
        gpu_packet *packet = send_to_twin(use, request, time);
        packet->detail = lookup.line;
        packet->request = waiter;
    } else if (lookup.fetch != 0) {
        send_to_dram(use, request,
                     (gpu_transfer){.time = time,
                                    .address = request->address,
                                    .line = lookup.line,
                                    .waiter = waiter,
                                    .sectors = (uint8_t)lookup.fetch});
    }
}

#endif
