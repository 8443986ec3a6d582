/* One DRAM channel, from its slices' miss queues through the fixed delay to the controller. */
#include "gpu/memory/memory.h"

enum { UNLIMITED_QUEUE = 1024, SECTOR_BYTES = 1 << GPU_SECTOR_BITS };

/* The low bits of a request's token are its set of sectors. Above them a write-back has its
 * address, and a request that is awaited has the line to fill, its first waiter and its slice
 * within the channel. */
enum {
    TOKEN_IS_AWAITED = 1 << CACHE_SECTORS,
    TOKEN_LINE = CACHE_SECTORS + 1,
    TOKEN_WAITER = TOKEN_LINE + 32,
    TOKEN_SLICE = TOKEN_WAITER + 16
};

static uint32_t difference_or_zero(uint32_t minuend, uint32_t subtrahend)
{
    return minuend > subtrahend ? minuend - subtrahend : 0;
}

/* The DRAM cycles for which a burst holds the data bus. */
static uint32_t burst_cycles(const gpu_dram_config *dram)
{
    return (dram->burst_length + dram->data_command_ratio - 1) / dram->data_command_ratio;
}

static struct dram_timing timing_of(const gpu_dram_config *dram)
{
    const gpu_dram_timing *given = &dram->timing;
    const uint32_t burst = burst_cycles(dram);
    const bool turns = !dram->no_turnaround;
    return (struct dram_timing){
        .banks = given->banks,
        .bank_groups = given->bank_groups,
        .group_from_low_bits = dram->group_from_low_bits,
        .dual_bus = dram->dual_bus,
        .row_hits_first = dram->row_hits_first,
        .column_to_column = (uint32_t)max64(given->ccd, burst), /* bursts cannot overlap */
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
        .write_high = dram->separate_writes ? dram->write_queue.high : 0,
        .write_low = dram->write_queue.low,
    };
}

void gpu_channel_configure(gpu_memory *memory)
{
    const gpu_dram_config *dram = &memory->config->dram;
    const gpu_clocks *clocks = &memory->config->clocks;
    const uint32_t burst_bytes = dram->burst_length * dram->bus_bytes * dram->chips;
    /* Refresh is spread evenly, as a slower clock. */
    memory->dram_clock =
        gpu_clock_of(clocks->dram_mhz / clocks->core_mhz * (1 - dram->refresh_permille / 1e3));
    for (unsigned sectors = 0; sectors < sizeof memory->bursts; sectors++) {
        memory->bursts[sectors] =
            (uint8_t)((gpu_count_sectors(sectors) * SECTOR_BYTES + burst_bytes - 1) / burst_bytes);
    }
    memory->dram_timing = timing_of(dram);
    memory->dram_queue = dram->queue != 0 ? dram->queue : UNLIMITED_QUEUE;
    const uint32_t return_queue = dram->return_queue != 0 ? dram->return_queue : UNLIMITED_QUEUE;
    memory->credits = memory->dram_queue + (uint32_t)max64(return_queue, dram->timing.banks) + 1 +
                      (dram->separate_writes ? dram->write_queue.size : 0);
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
    const uint64_t ready =
        gpu_cycle_from_tick(&memory->dram_clock, entry) + memory->config->dram.latency;
    channel->arriving = &channel->slices[chosen];
    channel->arrival = gpu_tick_after(&memory->dram_clock, gpu_fine(ready - 1)) + 1;
    channel->turn = chosen + 1;
    channel->entry_at = entry + 1;
    channel->next_credit =
        channel->next_credit + 1 == memory->credits ? 0 : channel->next_credit + 1;
}

TPK_INLINE const gpu_transfer *next_arrival(const gpu_channel *channel)
{
    return gpu_transfer_at(&channel->arriving->misses, channel->arriving->misses.head);
}

TPK_INLINE struct dram_request take_arrival(const gpu_memory *memory, gpu_channel *channel)
{
    const gpu_transfer *transfer = next_arrival(channel);
    const uint64_t address = gpu_channel_address(&memory->map, transfer->address);
    const uint64_t read_token = (uint64_t)(channel->arriving - channel->slices) << TOKEN_SLICE |
                                (uint64_t)transfer->waiter << TOKEN_WAITER |
                                (uint64_t)transfer->line << TOKEN_LINE | TOKEN_IS_AWAITED;
    channel->arriving->misses.head++;
    return (struct dram_request){
        .token = (transfer->waiter != 0 ? read_token : transfer->address) | transfer->sectors,
        .row = gpu_row_of(&memory->map, address),
        .bank = gpu_bank_of(&memory->map, address),
        .bursts = memory->bursts[transfer->sectors],
        .write = transfer->write,
    };
}

/* Of a request that is awaited. */
static const gpu_packet *cause_of(const gpu_channel *channel, const struct dram_request *request)
{
    const gpu_slice *slice = &channel->slices[request->token >> TOKEN_SLICE];
    return &gpu_waiter_at(slice, (uint16_t)(request->token >> TOKEN_WAITER))->request;
}

/* A row for each sector. All but the first find the row open. */
static void log_request(const gpu_memory *memory, const gpu_channel *channel,
                        const struct dram_request *request, uint64_t tick)
{
    gpu_packet packet = {.address = request->token, .op = GPU_NO_OP, .kind = GPU_PACKET_WRITE};
    if (request->token & TOKEN_IS_AWAITED) {
        packet = *cause_of(channel, request);
        packet.kind &= request->write ? UINT8_MAX : ~GPU_PACKET_WRITE;
    }
    const char *outcome = request->row_hit ? "row_hit" : "row_miss";
    for (unsigned left = request->token % bit(CACHE_SECTORS); left != 0; left &= left - 1) {
        packet.address = gpu_sector_near(packet.address, first_of(left));
        gpu_log(channel->tally, gpu_cycle_from_tick(&memory->dram_clock, tick), SIM_LEVEL_DRAM,
                channel->number, packet, memory->has_ended ? "queued" : outcome);
        outcome = "row_hit";
    }
}

TPK_INLINE void complete(gpu_memory *memory, gpu_channel *channel,
                         const struct dram_completion *done, uint64_t now)
{
    const struct dram_request *request = &done->request;
    const uint8_t sectors = request->token % bit(CACHE_SECTORS);
    channel->outstanding--;
    channel->credit_at[channel->next_return] = done->time;
    channel->next_return =
        channel->next_return + 1 == memory->credits ? 0 : channel->next_return + 1;
    if (TPK_UNLIKELY(channel->tally->logs)) {
        log_request(memory, channel, request, now);
        if (memory->has_ended) {
            return;
        }
    }
    const bool is_awaited = (request->token & TOKEN_IS_AWAITED) != 0;
    static const gpu_packet no_cause = {.op = GPU_NO_OP};
    const gpu_packet *cause = is_awaited && TPK_UNLIKELY(channel->tally->shares != NULL)
                                  ? cause_of(channel, request)
                                  : &no_cause;
    GPU_COUNT_REQUEST(channel->tally, cause, dram.transfers, gpu_count_sectors(sectors));
    GPU_COUNT_REQUEST(channel->tally, cause, dram.row_hits,
                      gpu_count_sectors(sectors) - !request->row_hit);
    if (!is_awaited) {
        return;
    }
    gpu_ring *fills = &channel->slices[request->token >> TOKEN_SLICE].fills;
    gpu_transfer *fill = gpu_ring_push(memory->heap, fills, sizeof *fill);
    *fill = (gpu_transfer){
        .time = gpu_fine(gpu_cycle_from_tick(&memory->dram_clock, done->time)),
        .line = (uint32_t)(request->token >> TOKEN_LINE),
        .waiter = (uint16_t)(request->token >> TOKEN_WAITER),
        .sectors = sectors,
    };
}

/* First come, first served is one queue, whose head waits until its bank is free. */
TPK_INLINE bool takes_arrival(const gpu_memory *memory, const gpu_channel *channel)
{
    const struct dram_channel *dram = &channel->dram;
    const gpu_dram_config *config = &memory->config->dram;
    if ((memory->row_hits_first && dram->timing.write_high == 0) || channel->arriving == NULL) {
        return dram->queued < memory->dram_queue;
    }
    if (memory->row_hits_first) {
        return next_arrival(channel)->write
                   ? dram->queued_writes < config->write_queue.size
                   : dram->queued - dram->queued_writes < memory->dram_queue;
    }
    const uint64_t address = gpu_channel_address(&memory->map, next_arrival(channel)->address);
    return ((dram->serving | dram->has_queue) & bit(gpu_bank_of(&memory->map, address))) == 0;
}

TPK_CLONED static void run_controller(gpu_memory *memory, gpu_channel *channel, uint64_t end)
{
    struct dram_channel *dram = &channel->dram;
    for (uint64_t now = max64(dram->last_step, channel->arrived_at);;) {
        const uint64_t arrival =
            takes_arrival(memory, channel) ? max64(channel->arrival, now + 1) : GPU_NEVER;
        now = min64(arrival, dram_next_step(dram));
        if (now >= end) {
            return;
        }
        if (arrival == now) {
            dram->arriving_at = now;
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

/* With no banks, a request waits only for the data bus. `arrived_at` is when that is free. */
static void run_without_controller(gpu_memory *memory, gpu_channel *channel, uint64_t end)
{
    for (uint64_t now; (now = max64(channel->arrival, channel->arrived_at)) < end;) {
        const struct dram_completion done = {take_arrival(memory, channel), now - 1};
        channel->arrived_at =
            now + (uint64_t)done.request.bursts * burst_cycles(&memory->config->dram);
        complete(memory, channel, &done, now);
        choose_arrival(memory, channel);
    }
}

bool gpu_channel_is_busy(const gpu_channel *channel)
{
    const struct dram_channel *dram = &channel->dram;
    return channel->outstanding >
           (dram->timing.write_high != 0 && !dram->writing ? dram->queued_writes : 0);
}

void gpu_channel_drain(gpu_memory *memory, gpu_channel *channel)
{
    struct dram_channel *dram = &channel->dram;
    for (uint64_t more = 1; channel->outstanding != 0 && !memory->heap->failed; more *= 2) {
        if (!gpu_channel_is_busy(channel)) {
            dram->timing.write_low = 1;
            dram_change_turn(dram);
        }
        gpu_channel_run(memory, channel, gpu_fine(memory->simulated_until + more));
    }
}

/* False if memory runs out. */
static bool prepare(gpu_memory *memory, gpu_channel *channel)
{
    if (channel->dram.banks == NULL) {
        if (!dram_init(&channel->dram, &memory->dram_timing)) {
            memory->heap->failed = true;
        } else if (memory->dram_schedulers.count != 0) {
            dram_attach_scheduler(&channel->dram,
                                  &memory->dram_schedulers.members[channel->number]);
        }
    }
    return !memory->heap->failed;
}

void gpu_channel_open_row(gpu_memory *memory, gpu_channel *channel, uint64_t address)
{
    const uint64_t within = gpu_channel_address(&memory->map, address);
    if (prepare(memory, channel)) {
        struct dram_bank *bank = &channel->dram.banks[gpu_bank_of(&memory->map, within)];
        bank->open = true;
        bank->open_row = gpu_row_of(&memory->map, within);
    }
}

void gpu_channel_run(gpu_memory *memory, gpu_channel *channel, uint64_t end)
{
    if (!prepare(memory, channel)) {
        return;
    }
    if (channel->arriving == NULL) {
        choose_arrival(memory, channel);
    }
    const uint64_t end_tick = gpu_tick_after(&memory->dram_clock, end - 1);
    if (memory->config->dram.simple) {
        run_without_controller(memory, channel, end_tick);
    } else {
        run_controller(memory, channel, end_tick);
    }
}
