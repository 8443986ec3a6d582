/* One DRAM channel, from its slices' miss queues through the fixed delay to the controller. */
#include "gpu/memory/memory.h"

enum { UNLIMITED_QUEUE = 1024, SECTOR_BYTES = 1 << GPU_SECTOR_BITS };

/* A request's token: the slice within its channel, the sector, the waiter and the line. */
enum { TOKEN_WAITER = 32, TOKEN_SECTOR = 48, TOKEN_SLICE = 50 };

static uint32_t difference_or_zero(uint32_t minuend, uint32_t subtrahend)
{
    return minuend > subtrahend ? minuend - subtrahend : 0;
}

static struct dram_timing timing_of(const gpu_dram_config *dram)
{
    const gpu_dram_timing *given = &dram->timing;
    const uint32_t burst = dram->burst_length / dram->data_command_ratio;
    const bool turns = !dram->no_turnaround;
    return (struct dram_timing){
        .banks = given->banks,
        .bank_groups = given->bank_groups,
        .group_from_low_bits = dram->group_from_low_bits,
        .dual_bus = dram->dual_bus,
        .row_hits_first = dram->row_hits_first,
        .column_to_column = given->ccd,
        .column_to_column_in_group = given->ccdl,
        .activate_to_activate = given->rrd,
        .row_cycle = given->rc,
        .activate_to_read = given->rcd,
        .activate_to_write = difference_or_zero(given->rcd, given->wl + 1),
        .activate_to_precharge = given->ras,
        .precharge_to_activate = given->rp,
        .read_to_write = turns ? difference_or_zero(given->cl + burst + 2, given->wl) : 0,
        .write_to_read = turns ? given->wl + burst + given->cdlr : 0,
        .read_to_precharge = burst,
        .read_to_precharge_in_group = given->rtpl,
        .write_to_precharge = given->wl + burst + given->wr,
        .read_latency = given->cl + 1, /* and a cycle in the return queue */
        .write_latency = given->wl,
    };
}

void gpu_channel_configure(gpu_memory *memory)
{
    const gpu_dram_config *dram = &memory->config->dram;
    const gpu_clocks *clocks = &memory->config->clocks;
    const double fine_period = GPU_FINE_CYCLE * clocks->core_mhz / clocks->dram_mhz;
    const uint64_t burst_bytes = (uint64_t)dram->burst_length * dram->bus_bytes * dram->chips;
    memory->fine_per_dram_cycle = (uint64_t)(fine_period * (double)bit(GPU_CLOCK_FRACTION_BITS));
    memory->dram_cycles_per_fine =
        (uint64_t)((double)bit(GPU_CLOCK_FRACTION_BITS) / fine_period) + 1;
    memory->bursts_per_sector = (uint32_t)((SECTOR_BYTES + burst_bytes - 1) / burst_bytes);
    memory->dram_timing = timing_of(dram);
    memory->dram_queue = dram->queue != 0 ? dram->queue : UNLIMITED_QUEUE;
    const uint32_t return_queue = dram->return_queue != 0 ? dram->return_queue : UNLIMITED_QUEUE;
    memory->credits = memory->dram_queue + (uint32_t)max64(return_queue, dram->timing.banks) + 1;
}

/* The first core cycle that begins with or after a DRAM cycle. */
TPK_INLINE uint64_t core_cycle_from(const gpu_memory *memory, uint64_t dram_cycle)
{
    return gpu_cycle_from(gpu_convert_time(dram_cycle, memory->fine_per_dram_cycle));
}

/* One miss a cycle enters the fixed delay, from each slice in turn, if a credit is free. All that
 * this depends on lies a whole delay back, so it is settled only when the controller needs it. */
TPK_INLINE void choose_arrival(const gpu_memory *memory, gpu_channel *channel)
{
    const uint32_t last = (uint32_t)bit(memory->map.slice_bits) - 1;
    const uint64_t earliest = max64(channel->entry_at, channel->credit_at[channel->next_credit]);
    uint64_t best = UINT64_MAX; /* the entry time, then the place in turn */
    for (uint32_t place = 0; place <= last; place++) {
        const gpu_ring *misses = &channel->slices[(channel->turn + place) & last].misses;
        const uint64_t time = gpu_transfer_at(misses, misses->head)->time;
        best = min64(best, (max64(time, earliest) * GPU_MAX_SLICES + place) |
                               all_if(misses->head == misses->tail));
    }
    if (best == UINT64_MAX) {
        channel->arriving = NULL;
        channel->arrival = GPU_NEVER;
        return;
    }
    const uint64_t entry = best / GPU_MAX_SLICES;
    const uint32_t chosen = (channel->turn + best % GPU_MAX_SLICES) & last;
    const uint64_t ready = core_cycle_from(memory, entry) + memory->config->dram.latency;
    channel->arriving = &channel->slices[chosen];
    channel->arrival = gpu_dram_cycle_after(memory, gpu_fine(ready - 1)) + 1;
    channel->turn = chosen + 1;
    channel->entry_at = entry + 1;
    channel->next_credit =
        channel->next_credit + 1 == memory->credits ? 0 : channel->next_credit + 1;
}

TPK_INLINE struct dram_request take_arrival(const gpu_memory *memory, gpu_channel *channel)
{
    gpu_ring *misses = &channel->arriving->misses;
    const gpu_transfer *transfer = gpu_transfer_at(misses, misses->head++);
    const uint64_t address = gpu_channel_address(&memory->map, transfer->address);
    const uint64_t read_token = (uint64_t)(channel->arriving - channel->slices) << TOKEN_SLICE |
                                (uint64_t)gpu_sector_of(transfer->address) << TOKEN_SECTOR |
                                (uint64_t)transfer->waiter << TOKEN_WAITER | transfer->line;
    return (struct dram_request){
        .token = transfer->waiter != 0 ? read_token : transfer->address,
        .row = gpu_row_of(&memory->map, address),
        .bank =
            (uint8_t)(gpu_extract(&memory->map.bank, address) & (memory->dram_timing.banks - 1)),
        .bursts = (uint8_t)(transfer->sectors * memory->bursts_per_sector),
        .write = transfer->waiter == 0,
    };
}

static void log_command(const gpu_memory *memory, const gpu_channel *channel,
                        const struct dram_request *request, uint64_t cycle)
{
    gpu_packet packet = {.address = request->token, .op = GPU_NO_OP, .kind = GPU_PACKET_WRITE};
    if (!request->write) {
        const gpu_slice *slice = &channel->slices[request->token >> TOKEN_SLICE];
        packet = gpu_waiter_at(slice, (uint16_t)(request->token >> TOKEN_WAITER))->request;
    }
    gpu_log(memory->tally, core_cycle_from(memory, cycle), SIM_LEVEL_DRAM, channel->number, packet,
            request->row_hit ? "row_hit" : "row_miss");
}

TPK_INLINE void complete(gpu_memory *memory, gpu_channel *channel,
                         const struct dram_completion *done, uint64_t now)
{
    const struct dram_request *request = &done->request;
    channel->outstanding--;
    channel->credit_at[channel->next_return] = done->time;
    channel->next_return =
        channel->next_return + 1 == memory->credits ? 0 : channel->next_return + 1;
    if (TPK_UNLIKELY(memory->tally->logs)) {
        log_command(memory, channel, request, now);
    }
    /* In sectors, like the writes: all but the first find the row open. */
    const uint32_t sectors = request->write ? request->bursts / memory->bursts_per_sector : 1;
    memory->tally->counters.dram_transfers += sectors;
    memory->tally->counters.dram_row_hits += sectors - !request->row_hit;
    if (request->write) {
        memory->in_flight--;
        return;
    }
    gpu_ring *fills = &channel->slices[request->token >> TOKEN_SLICE].fills;
    gpu_transfer *fill = gpu_ring_push(memory->heap, fills, sizeof *fill);
    *fill = (gpu_transfer){
        .time = gpu_fine(core_cycle_from(memory, done->time)) + memory->l2_period,
        .address = (request->token >> TOKEN_SECTOR) % CACHE_SECTORS << GPU_SECTOR_BITS,
        .line = (uint32_t)request->token,
        .waiter = (uint16_t)(request->token >> TOKEN_WAITER),
    };
}

TPK_CLONED static void run_controller(gpu_memory *memory, gpu_channel *channel, uint64_t end)
{
    struct dram_channel *dram = &channel->dram;
    for (uint64_t now = max64(dram->last_step, channel->arrived_at);;) {
        const uint64_t arrival =
            dram->queued < memory->dram_queue ? max64(channel->arrival, now + 1) : GPU_NEVER;
        now = min64(arrival, dram->column_at);
        if (now >= end) {
            return;
        }
        if (arrival == now) {
            if (!dram_enqueue(dram, take_arrival(memory, channel))) {
                memory->heap->failed = true;
            }
            channel->arrived_at = now;
            choose_arrival(memory, channel);
        }
        struct dram_completion done;
        if ((dram->column_at == now || dram_has_request_to_begin(dram)) &&
            dram_step(dram, now, &done)) {
            complete(memory, channel, &done, now);
        }
    }
}

static void run_without_controller(gpu_memory *memory, gpu_channel *channel, uint64_t end)
{
    while (channel->arrival < end) {
        const struct dram_completion done = {take_arrival(memory, channel), channel->arrival - 1};
        complete(memory, channel, &done, channel->arrival);
        choose_arrival(memory, channel);
    }
}

void gpu_channel_run(gpu_memory *memory, gpu_channel *channel, uint64_t end)
{
    if (channel->dram.banks == NULL && !dram_init(&channel->dram, &memory->dram_timing)) {
        memory->heap->failed = true;
        return;
    }
    if (channel->arriving == NULL) {
        choose_arrival(memory, channel);
    }
    if (memory->config->dram.simple) {
        run_without_controller(memory, channel, gpu_dram_cycle_after(memory, end - 1));
    } else {
        run_controller(memory, channel, gpu_dram_cycle_after(memory, end - 1));
    }
}
