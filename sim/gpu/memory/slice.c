/* One slice of L2: its lookups, MSHRs and replies. All times are fine. */
#include "gpu/memory/gate.h"
#include "gpu/memory/lookup.h"
#include "gpu/memory/slice_queues.h"

static bool make_storage(gpu_memory *memory, gpu_slice *slice)
{
    const gpu_l2_config *config = &memory->config->l2;
    if (slice->twin != NULL) {
        slice->from_twin = gpu_ring_make(memory->heap, sizeof(gpu_packet));
    }
    if (memory->l2.prefetches) {
        slice->prefetches = gpu_ring_make(memory->heap, sizeof(gpu_packet));
    }
    if (config->coalesces) {
        slice->recent_reads =
            gpu_heap_take(memory->heap, config->coalescer_entries, sizeof *slice->recent_reads);
    }
    return gpu_cache_init(&slice->cache, &memory->l2, slice->number, config->cache.ways) &&
           !memory->heap->failed;
}

bool gpu_slice_prepare(gpu_memory *memory, gpu_slice *slice)
{
    return slice->cache.tags.memory != NULL ||
           (make_storage(memory, slice) &&
            (slice->twin == NULL || make_storage(memory, slice->twin)));
}

TPK_INLINE gpu_lookup look_up_write(slice_use use, const gpu_packet *request, uint32_t index,
                                    uint64_t time)
{
    gpu_slice *slice = use.slice;
    const unsigned sector = (unsigned)bit(gpu_sector_of(request->address));
    slice->cache.tags.lines[index].copied &= ~sector;
    const gpu_lookup lookup = gpu_cache_write(cache_of(use), request, index, gpu_cycle_of(time));
    if (lookup.outcome >= GPU_OUTCOMES) {
        return lookup;
    }
    /* DRAM acknowledges a write that passes, unless it may keep it queued for ever. */
    const bool awaits_dram = lookup.passes_write && use.memory->dram_timing.write_high == 0;
    if (lookup.passes_write) {
        send_to_dram(use, request,
                     (gpu_transfer){.time = time,
                                    .address = request->address,
                                    .waiter = awaits_dram ? add_waiter(slice, request, false) : 0,
                                    .write = true,
                                    .sectors = (uint8_t)sector});
    }
    if (!awaits_dram && !lookup.waits) {
        reply(use, request, time, false);
    }
    if ((lookup.waits || lookup.fetch != 0) &&
        gpu_pool_has_room(use.memory->heap, &slice->waiters, sizeof(gpu_waiter))) {
        await_fill(use, request, lookup, time);
    }
    /* As in Accel-Sim, the victim holds the data port after a write's miss but not a read's. */
    const uint64_t sectors = lookup.outcome == GPU_HIT ? 1 : gpu_count_sectors(lookup.evicted);
    slice->lookup_at = max64(slice->lookup_at, time + sectors * use.memory->hit_period);
    return lookup;
}

/* Whether the coalescer joins a hit to a read of its sector that is still on its way back. */
TPK_INLINE bool coalesces(slice_use use, const gpu_packet *request, uint64_t time)
{
    const gpu_l2_config *config = &use.memory->config->l2;
    if ((use.plain && !use.has_network) || use.slice->recent_reads == NULL ||
        (request->kind & (GPU_PACKET_ATOMIC | GPU_PACKET_FORWARDED)) != 0) {
        return false;
    }
    gpu_recent_read *recent =
        &use.slice->recent_reads[gpu_scramble(request->address) * config->coalescer_entries >> 32];
    if (recent->address == request->address && request->time < recent->until &&
        recent->readers++ < config->coalescer_merges) {
        return true;
    }
    *recent = (gpu_recent_read){request->address, time + gpu_fine(config->rop_latency), 1};
    return false;
}

TPK_INLINE gpu_lookup look_up_read(slice_use use, const gpu_packet *request, uint32_t index,
                                   uint64_t time)
{
    gpu_slice *slice = use.slice;
    if (gpu_cache_read_hits(cache_of(use), request, index, gpu_cycle_of(time))) {
        const bool shared = coalesces(use, request, time);
        const unsigned copied = slice->cache.tags.lines[index].copied;
        GPU_COUNT_REQUEST(slice->tally, request, l2_own.copy_hits,
                          copied >> gpu_sector_of(request->address) & 1);
        if (shared) {
            GPU_COUNT_REQUEST(slice->tally, request, l2_own.coalesced, 1);
        }
        slice->lookup_at = shared ? time : time + use.memory->hit_period;
        reply(use, request, time, shared);
        return (gpu_lookup){.outcome = GPU_HIT};
    }
    gpu_lookup lookup = gpu_cache_await(cache_of(use), request, index, gpu_cycle_of(time));
    if (use.has_network && lookup.outcome >= GPU_OUTCOMES &&
        (request->kind & GPU_PACKET_FORWARDED)) {
        /* If each half could wait for the other's fills, neither might go on. So it passes by. */
        lookup = (gpu_lookup){.outcome = GPU_MISS,
                              .fetch = (unsigned)bit(gpu_sector_of(request->address)),
                              .waits = true};
        send_to_dram(use, request,
                     (gpu_transfer){.time = time,
                                    .address = request->address,
                                    .waiter = add_waiter(slice, request, false),
                                    .sectors = (uint8_t)lookup.fetch});
    } else if (lookup.outcome < GPU_OUTCOMES) {
        await_fill(use, request, lookup, time);
    }
    return lookup;
}

/* Fetches as much of a line as there is room for, unless the slice has it. */
static void prefetch_line(slice_use use, gpu_packet request, uint64_t time)
{
    const gpu_cache_level *level = &use.memory->l2;
    gpu_slice *slice = use.slice;
    request.to = (uint16_t)gpu_slice_of(&use.memory->map, request.address);
    unsigned left = gpu_cache_lacks(level, &slice->cache, &request.address)
                        ? gpu_line_sectors(level, request.address)
                        : 0;
    while (left != 0 && slice->miss_room != 0 &&
           gpu_pool_has_room(use.memory->heap, &slice->waiters, sizeof(gpu_waiter))) {
        request.address = gpu_sector_near(request.address, first_of(left));
        const gpu_lookup lookup =
            gpu_cache_await(cache_of(use), &request, gpu_cache_find(cache_of(use), request.address),
                            gpu_cycle_of(time));
        if (lookup.fetch == 0) {
            return;
        }
        await_fill(use, &request, lookup, time);
        write_back(use, &request, lookup, time);
        left &= ~lookup.fetch;
    }
}

/* An address of another slice gets there as the next window begins. */
static void ask_prefetcher(slice_use use, const gpu_packet *demand, unsigned outcome, uint64_t time)
{
    gpu_memory *memory = use.memory;
    uint64_t addresses[TPK_MAX_PREFETCHES];
    const size_t count = gpu_cache_predict(&memory->l2, &use.slice->cache, demand, outcome,
                                           gpu_cycle_of(time), addresses);
    gpu_packet request = *demand;
    request.time = time;
    request.op = GPU_NO_OP;
    request.kind = GPU_PACKET_PREFETCH | GPU_PACKET_UNAWAITED | GPU_PACKET_SILENT;
    request.to = use.slice->number;
    for (size_t i = 0; i < count; i++) {
        request.address = addresses[i] >> GPU_SECTOR_BITS << GPU_SECTOR_BITS;
        const uint32_t slice =
            gpu_near_slice(memory, gpu_slice_of(&memory->map, request.address), request.from);
        if (slice == use.slice->number) {
            prefetch_line(use, request, time);
        } else {
            *gpu_push_packet(memory->heap, gpu_network_boxes(&memory->prefetches, use.slice->lane) +
                                               slice) = request;
        }
    }
}

/* False if the request must wait for a fill. One that is forwarded is counted at its home. */
TPK_INLINE bool look_up(slice_use use, const gpu_packet *request, uint64_t time)
{
    gpu_memory *memory = use.memory;
    gpu_slice *slice = use.slice;
    const uint32_t index = gpu_cache_find(cache_of(use), request->address);
    slice->lookup_at = time + memory->l2_period;
    if (!gpu_pool_has_room(memory->heap, &slice->waiters, sizeof(gpu_waiter))) {
        return false;
    }
    const gpu_lookup lookup = request->kind & GPU_PACKET_WRITE
                                  ? look_up_write(use, request, index, time)
                                  : look_up_read(use, request, index, time);
    if (lookup.outcome >= GPU_OUTCOMES) {
        return false;
    }
    write_back(use, request, lookup, time);
    if (use.has_network && slice->twin != NULL &&
        (request->kind & (GPU_PACKET_WRITE | GPU_PACKET_ATOMIC))) {
        gpu_slice_forget(memory, slice->twin, request->address,
                         (unsigned)bit(gpu_sector_of(request->address)));
    }
    const bool is_counted =
        use.plain || (memory->l2.enabled && (request->kind & GPU_PACKET_SILENT) == 0);
    if (is_counted && (lookup.fetch == 0 || !is_away_from_home(use, request))) {
        gpu_count_lookup(slice->tally, SIM_LEVEL_L2, &slice->cache.counters, slice->number, request,
                         lookup.outcome, gpu_cycle_of(time));
        if (use.has_network) {
            GPU_COUNT_REQUEST(slice->tally, request, l2_own.far,
                              gpu_is_far(memory, slice->number, request->from));
        }
    }
    if (!use.plain && memory->l2.prefetches && (request->kind & GPU_PACKET_FORWARDED) == 0) {
        ask_prefetcher(use, request, lookup.outcome, time);
    }
    return true;
}

/* Answers the waiters from `first` on. `line` is 0 if their atom bypasses the cache. */
TPK_INLINE void fill(slice_use use, uint32_t first, uint32_t line, uint64_t time)
{
    gpu_slice *slice = use.slice;
    const gpu_packet cause = gpu_waiter_at(slice, first)->request;
    unsigned kinds = 0;
    if (!use.has_network) {
        slice->ready_at = slice->first_ready != 0 ? slice->ready_at : time + use.memory->l2_period;
        *(slice->first_ready != 0 ? &gpu_waiter_at(slice, slice->last_ready)->next
                                  : &slice->first_ready) = first;
    }
    for (uint32_t number = first, next; number != 0; number = next) {
        const gpu_waiter *waiter = gpu_waiter_at(slice, number);
        kinds |= waiter->request.kind;
        next = waiter->next;
        slice->last_ready = number;
        if (use.has_network) {
            reply(use, &waiter->request, time,
                  slice->recent_reads != NULL && number != first &&
                      (kinds & GPU_PACKET_ATOMIC) == 0);
            gpu_pool_return(&slice->waiters, number, sizeof *waiter);
        }
    }
    if (line != 0) {
        write_back(use, &cause,
                   gpu_cache_fill(cache_of(use), &cause, line, (kinds & GPU_PACKET_ATOMIC) != 0,
                                  gpu_cycle_of(time)),
                   time);
    }
}

/* The link's reads go before the slice's own, and delay them. False if it must wait for a fill. */
TPK_INLINE bool take_from_twin(slice_use use, uint64_t time)
{
    gpu_slice *slice = use.slice;
    const gpu_packet *packet = gpu_packet_at(&slice->from_twin, slice->from_twin.head);
    const uint64_t busy_until = slice->lookup_at;
    if ((packet->kind & GPU_PACKET_FORWARDED) == 0) {
        fill(use, packet->request, packet->detail, time);
    } else if (look_up(use, packet, time)) {
        slice->lookup_at += max64(busy_until, time) - time;
    } else {
        return false;
    }
    slice->from_twin.head++;
    return true;
}

/* A slice has left the host's caches since its last window. Its misses there should overlap. */
TPK_INLINE void prefetch_state(slice_use use)
{
    const gpu_slice *slice = use.slice;
    const struct cache_tags *tags = &slice->cache.tags;
    const gpu_ring fills = slice->fills;
    for (uint32_t position = fills.head; position != fills.tail; position++) {
        const gpu_transfer *transfer = gpu_transfer_at(&fills, position);
        __builtin_prefetch(gpu_waiter_at(slice, transfer->waiter));
        __builtin_prefetch(&gpu_pending_line(cache_of(use), transfer->line)->valid);
    }
    const gpu_ring from_twin = slice->from_twin;
    for (uint32_t at = from_twin.head; use.has_network && at != from_twin.tail; at++) {
        const gpu_packet *packet = gpu_packet_at(&from_twin, at);
        if (packet->kind & GPU_PACKET_FORWARDED) {
            __builtin_prefetch(
                &tags->lines[*cache_tags_bucket(tags, gpu_tag_of(cache_of(use), packet->address))]);
        } else {
            __builtin_prefetch(gpu_waiter_at(slice, packet->request));
            __builtin_prefetch(&gpu_pending_line(cache_of(use), packet->detail)->valid);
        }
    }
    const gpu_ring queue = slice->requests->queue;
    const uint32_t count = (uint32_t)min64(gpu_ring_size(&queue), slice->expected + 4);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t tag =
            gpu_tag_of(cache_of(use), gpu_packet_at(&queue, queue.head + i)->address);
        __builtin_prefetch(&tags->lines[*cache_tags_bucket(tags, tag)]);
        if (use.has_network && slice->twin != NULL) {
            __builtin_prefetch(cache_tags_bucket(&slice->twin->cache.tags, tag));
        }
    }
    /* A slice that is full and has been missing will want its victims too. */
    uint64_t last_tag = 0;
    for (uint32_t i = 0; i < count && tags->used == tags->set_count * tags->ways; i++) {
        const uint64_t address = gpu_packet_at(&queue, queue.head + i)->address;
        if (gpu_tag_of(cache_of(use), address) != last_tag) {
            last_tag = gpu_tag_of(cache_of(use), address);
            const uint32_t set =
                gpu_set_of(&use.memory->l2.sets, gpu_slice_address(&use.memory->map, address));
            __builtin_prefetch(
                cache_tags_bucket(tags, tags->lines[tags->sets[set].oldest[CACHE_ORDINARY]].tag));
        }
    }
}

TPK_INLINE void serve(slice_use use, uint64_t start, uint64_t end)
{
    const gpu_memory *memory = use.memory;
    gpu_slice *slice = use.slice;
    const uint64_t reply_queue =
        (uint64_t)memory->config->l2.to_crossbar_queue * memory->crossbar_period;
    const uint64_t long_wait = (uint64_t)memory->gate_depth * memory->l2_period;
    const uint32_t admitted = slice->requests->departed;
    gpu_ring requests = slice->requests->queue;
    gpu_ring fills = slice->fills;
    bool hears_twin = use.has_network && slice->twin != NULL;
    while (use.has_network || gpu_ring_size(slice->replies) < memory->reply_depth) {
        const gpu_packet *request = gpu_packet_at(&requests, requests.head);
        const gpu_transfer *transfer = gpu_transfer_at(&fills, fills.head);
        const uint64_t fill_at =
            fills.head != fills.tail ? max64(transfer->time, slice->fill_at) : GPU_NEVER;
        const uint64_t twin_at = hears_twin ? gpu_first_time(&slice->from_twin) : GPU_NEVER;
        const uint64_t event_at = use.has_network ? min64(fill_at, twin_at) : fill_at;
        uint64_t time = max64(slice->lookup_at, max64(slice->reply_at, reply_queue) - reply_queue);
        time = requests.head != admitted && slice->miss_room != 0 ? max64(time, request->time)
                                                                  : GPU_NEVER;
        if (min64(time, event_at) >= end) {
            break;
        }
        release_ready(use, min64(time, event_at));
        if (use.has_network && twin_at < fill_at && twin_at <= time) {
            hears_twin = take_from_twin(use, max64(twin_at, start));
        } else if (fill_at <= time) {
            fill(use, transfer->waiter, transfer->line, max64(fill_at, start));
            slice->fill_at = fill_at + (uint64_t)memory->hit_period *
                                           (use.plain ? 1 : gpu_count_sectors(transfer->sectors));
            fills.head++;
        } else if (look_up(use, request, time)) {
            if (!use.has_network && time - request->time >= long_wait) {
                gpu_check_backlog(memory, slice, requests.head, time + memory->l2_period);
            }
            requests.head++;
        } else {
            slice->lookup_at = min64(event_at, end);
            gpu_count_wait(slice->tally, SIM_LEVEL_L2, &slice->cache.counters, slice->number,
                           request, (slice->lookup_at - time) / memory->l2_period);
        }
    }
    release_ready(use, end - 1);
    if (!use.has_network) {
        gpu_check_backlog(memory, slice, requests.head, end);
    }
    slice->expected = requests.head - slice->requests->queue.head;
    slice->requests->queue.head = requests.head;
    slice->fills.head = fills.head;
}

TPK_INLINE void run_slice(slice_use use, uint64_t start, uint64_t end)
{
    gpu_slice *slice = use.slice;
    if (!use.has_network) {
        gpu_begin_gate_window(use.memory, slice);
    }
    slice->lookup_at = max64(slice->lookup_at, start);
    while (!use.plain && gpu_ring_size(&slice->prefetches) != 0) {
        prefetch_line(use, *gpu_packet_at(&slice->prefetches, slice->prefetches.head++), start);
    }
    prefetch_state(use);
    serve(use, start, end);
    if (!use.has_network) {
        gpu_admit(use.memory, slice, end);
    }
}

TPK_CLONED static void run_plain_slice(gpu_memory *memory, gpu_slice *slice, uint64_t start,
                                       uint64_t end)
{
    if (memory->has_network) {
        run_slice((slice_use){memory, slice, true, true}, start, end);
    } else {
        run_slice((slice_use){memory, slice, true, false}, start, end);
    }
}

void gpu_slice_run(gpu_memory *memory, gpu_slice *slice, uint64_t start, uint64_t end)
{
    if (memory->l2.plain && (memory->has_network || slice->recent_reads == NULL)) {
        run_plain_slice(memory, slice, start, end);
    } else {
        run_slice((slice_use){memory, slice, false, memory->has_network}, start, end);
    }
}
