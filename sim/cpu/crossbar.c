#include "cpu/crossbar.h"

#include "memory/bits.h"

static uint64_t transfer_time(const struct cpu_crossbar *crossbar, uint64_t bytes)
{
    return cpu_clock_cycle(&crossbar->flits, bytes) * crossbar->clock.period;
}

static void respond(struct cpu_crossbar_input *input, const struct cpu_packet *packet,
                    uint64_t ready_at)
{
    const struct cpu_crossbar *crossbar = input->crossbar;
    const struct cpu_crossbar_config *config = &crossbar->config;
    const uint64_t start = max64(cpu_clock_edge(&crossbar->clock, ready_at, 0), input->free_at);
    struct cpu_packet *response =
        cpu_queue_push(&input->responses, packet, start + config->response_latency * config->clock);
    response->header_delay = 0;
    response->payload_delay = transfer_time(crossbar, cpu_is_read(packet->command) * packet->size);
    input->free_at = start + config->header_latency * config->clock + response->payload_delay;
}

static bool take_response(void *owner, const struct cpu_packet *response)
{
    struct cpu_crossbar_input *input = owner;
    respond(input, response, input->crossbar->engine->now);
    return true;
}

static bool take_request(void *owner, const struct cpu_packet *packet)
{
    struct cpu_crossbar_input *input = owner;
    struct cpu_crossbar *crossbar = input->crossbar;
    const struct cpu_crossbar_config *config = &crossbar->config;
    const uint64_t now = crossbar->engine->now;
    if (now < crossbar->free_at) {
        cpu_schedule(crossbar->engine, packet->reply_to->retry, crossbar->free_at);
        return false;
    }
    input->responses.to = packet->reply_to;
    input->mem_side.retry = packet->reply_to->retry;

    const uint64_t edge = cpu_clock_edge(&crossbar->clock, now, 0);
    const uint64_t cycles =
        config->frontend_latency + config->forward_latency + config->lookup_latency;
    const bool has_data = packet->command == CPU_WRITE || cpu_is_writeback(packet->command);
    struct cpu_packet request = *packet;
    request.reply_to = &input->mem_side;
    request.header_delay = edge - now + cycles * config->clock;
    request.payload_delay = transfer_time(crossbar, has_data * packet->size);

    if (packet->command == CPU_INVALIDATE) {
        respond(input, packet, now + request.header_delay);
    } else if ((packet->command != CPU_WRITEBACK_CLEAN || !crossbar->drops_clean_writebacks) &&
               !cpu_send(crossbar->below, &request)) {
        return false;
    }
    crossbar->free_at = edge + config->header_latency * config->clock + request.payload_delay;
    return true;
}

void cpu_crossbar_init(struct cpu_crossbar *crossbar, struct cpu_engine *engine,
                       const struct cpu_crossbar_config *config, const struct cpu_port *below,
                       bool drops_clean_writebacks)
{
    *crossbar = (struct cpu_crossbar){.engine = engine,
                                      .config = *config,
                                      .clock = cpu_clock_of(config->clock),
                                      .flits = cpu_clock_of(config->width),
                                      .below = below,
                                      .drops_clean_writebacks = drops_clean_writebacks};
    for (size_t side = 0; side < CPU_SIDES; side++) {
        struct cpu_crossbar_input *input = &crossbar->inputs[side];
        input->crossbar = crossbar;
        input->cpu_side = (struct cpu_port){take_request, input, NULL};
        input->mem_side = (struct cpu_port){take_response, input, NULL};
        cpu_queue_init(&input->responses, engine, NULL);
    }
}

void cpu_crossbar_free(struct cpu_crossbar *crossbar)
{
    for (size_t side = 0; side < CPU_SIDES; side++) {
        cpu_queue_free(&crossbar->inputs[side].responses);
    }
}
