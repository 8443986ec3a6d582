#include "cpu/main_memory.h"

#include <stdlib.h>
#include <string.h>

#include "memory/bits.h"
#include "util/error.h"

enum { LEAST_CHANNEL_STRIPE = 128 };

static void log_access(const struct cpu_channel *channel, const struct cpu_packet *request,
                       const char *outcome)
{
    const struct cpu_main_memory *memory = channel->memory;
    if (memory->engine->run->wants_accesses) {
        cpu_log_access(memory->engine, SIM_LEVEL_DRAM, (uint32_t)(channel - memory->channels),
                       request, outcome);
    }
}

static void respond(struct cpu_main_memory *memory, const struct cpu_packet *request, uint64_t tick)
{
    if (!cpu_is_writeback(request->command)) {
        cpu_queue_push(&memory->responses, request,
                       tick + request->header_delay + request->payload_delay);
    }
}

/* A channel's clock stands still during a refresh, which starts at each multiple of the interval.
 * These three go between its cycles and ticks. */
static uint64_t refreshes_before(const struct cpu_main_memory *memory, uint64_t cycle)
{
    const uint64_t pause = memory->refresh_cycles;
    return cpu_clock_periods(&memory->working_interval, max64(cycle, pause) - pause);
}

static uint64_t tick_of(const struct cpu_main_memory *memory, uint64_t cycle)
{
    return (cycle + refreshes_before(memory, cycle) * memory->refresh_cycles) *
           memory->config.dram.clock;
}

static uint64_t cycle_at(const struct cpu_main_memory *memory, uint64_t tick)
{
    const uint64_t elapsed = cpu_clock_cycle(&memory->clock, tick);
    const uint64_t refreshes = cpu_clock_periods(&memory->refresh_interval, elapsed);
    const uint64_t paused = refreshes * memory->refresh_cycles;
    const uint64_t resumed = refreshes * memory->refresh_interval.period + memory->refresh_cycles;
    return refreshes == 0 ? elapsed : max64(elapsed, resumed) - paused;
}

static void step_by(struct cpu_channel *channel, uint64_t cycle)
{
    if (cycle < channel->due_cycle) {
        channel->due_cycle = cycle;
        cpu_schedule(channel->memory->engine, &channel->event, tick_of(channel->memory, cycle));
    }
}

static uint8_t bursts_of(const struct cpu_main_memory *memory, const struct cpu_packet *request)
{
    const uint64_t last = request->address + request->size - 1;
    return (uint8_t)((last >> memory->burst_bit) - (request->address >> memory->burst_bit) + 1);
}

static void enqueue(struct cpu_channel *channel, const struct cpu_packet *request, uint32_t token)
{
    struct cpu_main_memory *memory = channel->memory;
    const uint64_t stripe = request->address >> memory->channel_bit;
    const uint64_t address = stripe >> first_of(memory->config.channels) << memory->channel_bit |
                             (request->address & (bit(memory->channel_bit) - 1));
    const struct dram_request decoded = {
        .token = token,
        .row = (uint32_t)(address >> memory->row_bit),
        .bank = (uint8_t)(address >> memory->bank_bit & (channel->dram.timing.banks - 1)),
        .bursts = bursts_of(memory, request),
        .write = !cpu_is_read(request->command),
    };
    if (!dram_enqueue(&channel->dram, decoded)) {
        memory->engine->status = tpk_fail_memory(memory->engine->error);
    }
    step_by(channel, max64(cycle_at(memory, memory->engine->now), channel->next_cycle));
}

/* Writes go to the DRAM in batches, so that its bus seldom turns round. */
static void start_draining(struct cpu_channel *channel)
{
    const struct cpu_dram_config *config = &channel->memory->config.dram;
    const uint64_t percent =
        channel->read_count > 0 ? config->write_high_percent : config->write_low_percent;
    const uint64_t threshold =
        min64(config->write_buffers * percent / 100, config->write_buffers - 1);
    if (channel->draining == 0 && channel->write_count > threshold) {
        channel->draining = (uint32_t)min64(channel->write_count, config->writes_per_switch);
        for (uint32_t i = 0; i < channel->draining; i++) {
            enqueue(channel, &channel->writes[i], i);
        }
    }
}

static uint16_t *writes_near(struct cpu_channel *channel, const struct cpu_packet *request)
{
    const uint64_t burst = request->address >> channel->memory->burst_bit;
    return &channel
                ->writes_by_hash[(burst * UINT64_C(0x9e3779b97f4a7c15) >> 53) % CPU_WRITE_HASHES];
}

static void finish_write(struct cpu_channel *channel)
{
    if (++channel->drained < channel->draining) {
        return;
    }
    for (uint32_t i = 0; i < channel->drained; i++) {
        --*writes_near(channel, &channel->writes[i]);
    }
    channel->write_count -= channel->drained;
    memmove(channel->writes, channel->writes + channel->drained,
            channel->write_count * sizeof *channel->writes);
    channel->draining = channel->drained = 0;
}

static void finish(struct cpu_channel *channel, const struct dram_completion *done, uint64_t cycle)
{
    struct cpu_main_memory *memory = channel->memory;
    const struct cpu_dram_config *config = &memory->config.dram;
    const struct dram_request *served = &done->request;
    const struct cpu_packet *request =
        &(served->write ? channel->writes : channel->reads)[served->token];
    memory->counters.dram_bursts[served->write] += served->bursts;
    memory->counters.row_hits[served->write] += served->bursts - !served->row_hit;
    log_access(channel, request, served->row_hit ? "row_hit" : "row_miss");
    if (served->write) {
        finish_write(channel);
    } else {
        const uint64_t tick = memory->engine->now + (done->time - cycle) * config->clock;
        memory->counters.read_latency += (tick - request->tick) * served->bursts;
        respond(memory, request, tick + config->frontend_latency + config->backend_latency);
        channel->free_reads[--channel->read_count] = (uint32_t)served->token;
    }
    start_draining(channel);
    cpu_wake(memory->engine, &channel->waiters, memory->engine->now);
}

static void step(void *owner)
{
    struct cpu_channel *channel = owner;
    struct cpu_main_memory *memory = channel->memory;
    uint64_t cycle = channel->due_cycle;
    channel->due_cycle = DRAM_NEVER;
    for (bool is_due = true; is_due;) {
        const uint64_t refreshes = refreshes_before(memory, cycle);
        if (refreshes != channel->refreshes) {
            channel->refreshes = refreshes;
            dram_close_idle_rows(&channel->dram);
        }
        channel->next_cycle = cycle + 1;
        struct dram_completion done;
        const bool has_finished = dram_step(&channel->dram, cycle, &done);
        if (has_finished) {
            finish(channel, &done, cycle);
        }
        cycle = dram_next_step(&channel->dram);
        is_due = !has_finished && cycle != DRAM_NEVER &&
                 cpu_skip_to(memory->engine, tick_of(memory, cycle));
    }
    step_by(channel, cycle);
}

/* Whether a queued write takes the request in, or has all the data that it wants. */
static bool meets_queued_write(const struct cpu_channel *channel, const struct cpu_packet *request)
{
    for (uint32_t i = 0; i < channel->write_count; i++) {
        const struct cpu_packet *write = &channel->writes[i];
        if ((write->address ^ request->address) >> channel->memory->burst_bit != 0) {
            continue;
        }
        const bool covers = request->address >= write->address &&
                            request->address - write->address + request->size <= write->size;
        if (cpu_is_read(request->command) ? covers : i >= channel->draining) {
            return true;
        }
    }
    return false;
}

static bool take_dram_request(struct cpu_channel *channel, const struct cpu_packet *request)
{
    struct cpu_main_memory *memory = channel->memory;
    const struct cpu_dram_config *config = &memory->config.dram;
    const uint64_t now = memory->engine->now;
    const bool write = !cpu_is_read(request->command);
    if (write ? channel->write_count == config->write_buffers
              : channel->read_count == config->read_buffers) {
        return cpu_refuse(&channel->waiters, request);
    }
    memory->counters.bursts[write] += bursts_of(memory, request);
    if (*writes_near(channel, request) > 0 && meets_queued_write(channel, request)) {
        memory->counters.saved_bursts[write] += bursts_of(memory, request);
        log_access(channel, request, "write_queue_hit");
        respond(memory, request, now + config->frontend_latency);
    } else if (write) {
        channel->writes[channel->write_count++] = *request;
        ++*writes_near(channel, request);
        respond(memory, request, now + config->frontend_latency);
        start_draining(channel);
    } else {
        const uint32_t slot = channel->free_reads[channel->read_count++];
        channel->reads[slot] = *request;
        channel->reads[slot].tick = now;
        enqueue(channel, request, slot);
    }
    return true;
}

static bool take_simple_request(struct cpu_channel *channel, const struct cpu_packet *request)
{
    struct cpu_main_memory *memory = channel->memory;
    const uint64_t now = memory->engine->now;
    if (now < channel->simple_free_at) {
        cpu_schedule(memory->engine, request->reply_to->retry, channel->simple_free_at);
        return false;
    }
    channel->simple_free_at = now + request->size * memory->config.simple_ticks_per_byte;
    log_access(channel, request, "access");
    respond(memory, request, now + memory->config.simple_latency);
    return true;
}

static bool take_request(void *owner, const struct cpu_packet *request)
{
    struct cpu_main_memory *memory = owner;
    struct cpu_channel *channel =
        &memory->channels[request->address >> memory->channel_bit & (memory->config.channels - 1)];
    const bool taken = memory->config.type == CPU_MEMORY_SIMPLE
                           ? take_simple_request(channel, request)
                           : take_dram_request(channel, request);
    const bool write = !cpu_is_read(request->command);
    memory->counters.retries[write] += !taken;
    memory->counters.requests[write] += taken;
    memory->counters.bytes[write] += taken ? request->size : 0;
    return taken;
}

static struct dram_timing timing_of(const struct cpu_dram_config *config,
                                    const struct cpu_clock *clock)
{
#define CYCLES(ticks) (uint32_t) cpu_clock_cycle(clock, ticks)
    return (struct dram_timing){
        .banks = (uint32_t)(config->ranks * config->banks_per_rank),
        .bank_groups = (uint32_t)max64(config->bank_groups, 1),
        .group_from_low_bits = true,
        .dual_bus = true,
        .row_hits_first = config->scheduler == CPU_SCHEDULE_FRFCFS,
        .column_to_column = CYCLES(config->burst),
        .column_to_column_in_group = config->bank_groups > 0 ? CYCLES(config->ccd_l) : 0,
        .activate_to_activate = CYCLES(config->rrd),
        .row_cycle = CYCLES(config->ras + config->rp),
        .activate_to_read = CYCLES(config->rcd),
        .activate_to_write = CYCLES(config->rcd),
        .activate_to_precharge = CYCLES(config->ras),
        .precharge_to_activate = CYCLES(config->rp),
        .read_to_write = CYCLES(config->burst + config->rtw),
        .write_to_read = CYCLES(config->cl + config->burst + config->wtr),
        .read_to_precharge = CYCLES(config->rtp),
        .write_to_precharge = CYCLES(config->cl + config->burst + config->wr),
        .read_latency = CYCLES(config->cl + config->burst),
        .write_latency = CYCLES(config->cl + config->burst),
    };
#undef CYCLES
}

static bool init_channel(struct cpu_channel *channel, struct cpu_main_memory *memory)
{
    const struct cpu_dram_config *config = &memory->config.dram;
    *channel = (struct cpu_channel){
        .memory = memory,
        .event = cpu_event_of(step, channel),
        .due_cycle = DRAM_NEVER,
        .reads = malloc(config->read_buffers * sizeof *channel->reads),
        .free_reads = malloc(config->read_buffers * sizeof *channel->free_reads),
        .writes = malloc(config->write_buffers * sizeof *channel->writes),
    };
    if (channel->reads == NULL || channel->free_reads == NULL || channel->writes == NULL) {
        return false;
    }
    for (uint32_t slot = 0; slot < config->read_buffers; slot++) {
        channel->free_reads[slot] = slot;
    }
    const struct dram_timing timing = timing_of(config, &memory->clock);
    return dram_init(&channel->dram, &timing);
}

bool cpu_main_memory_init(struct cpu_main_memory *memory, struct cpu_engine *engine,
                          const struct cpu_config *config)
{
    const struct cpu_dram_config *dram = &config->memory.dram;
    const unsigned burst_bit = first_of(cpu_dram_burst_bytes(dram));
    const unsigned row_end = first_of(cpu_dram_row_bytes(dram));
    *memory = (struct cpu_main_memory){
        .engine = engine,
        .config = config->memory,
        .port = {take_request, memory},
        .channels = calloc(config->memory.channels, sizeof *memory->channels),
        .channel_bit = dram->mapping == CPU_MAP_RORABACHCO
                           ? row_end
                           : first_of(max64(config->line_bytes, LEAST_CHANNEL_STRIPE)),
        .burst_bit = burst_bit,
        .bank_bit = dram->mapping == CPU_MAP_ROCORABACH ? burst_bit : row_end,
        .row_bit = row_end + first_of(dram->ranks * dram->banks_per_rank),
        .clock = cpu_clock_of(dram->clock),
        .refresh_interval = cpu_clock_of(dram->refi / dram->clock),
    };
    memory->refresh_cycles = cpu_clock_cycle(&memory->clock, dram->rfc);
    memory->working_interval =
        cpu_clock_of(memory->refresh_interval.period - memory->refresh_cycles);
    cpu_queue_init(&memory->responses, engine, NULL);
    bool made = memory->channels != NULL;
    for (uint64_t i = 0; made && i < config->memory.channels; i++) {
        made = init_channel(&memory->channels[i], memory);
    }
    return made;
}

void cpu_main_memory_free(struct cpu_main_memory *memory)
{
    for (uint64_t i = 0; memory->channels != NULL && i < memory->config.channels; i++) {
        struct cpu_channel *channel = &memory->channels[i];
        dram_free(&channel->dram);
        free(channel->reads);
        free(channel->free_reads);
        free(channel->writes);
    }
    free(memory->channels);
    cpu_queue_free(&memory->responses);
}
