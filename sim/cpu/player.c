#include "cpu/player.h"

#include <string.h>

#include "cpu/request_flags.h"

enum {
    NOT_SENT = UINT8_MAX,
    MAX_PACKET_BYTES = 1 << 16,
    /* Bounds memory when a trace asks for more than its caches can answer. */
    MAX_UNANSWERED = 4096,
};

static uint8_t command_for(uint32_t number, tpk_gem5_version version)
{
    switch (tpk_packet_command_kind(number, version)) {
    case TPK_PACKET_KIND_READ:
        return CPU_READ;
    case TPK_PACKET_KIND_WRITE:
        return CPU_WRITE;
    case TPK_PACKET_KIND_WRITEBACK:
        return strcmp(tpk_packet_command_name(number, version), "WritebackClean") == 0
                   ? CPU_WRITEBACK_CLEAN
                   : CPU_WRITEBACK_DIRTY;
    default:
        return NOT_SENT;
    }
}

static uint64_t tick_of(const struct cpu_player *player, const tpk_packet *packet)
{
    const uint64_t frequency = player->options.tick_frequency;
    if (frequency == CPU_TICKS_PER_SECOND) {
        return packet->tick;
    }
    const unsigned __int128 tick =
        (unsigned __int128)packet->tick * CPU_TICKS_PER_SECOND / frequency;
    return tick > CPU_NEVER ? CPU_NEVER : (uint64_t)tick;
}

/* Gives NOT_SENT for a packet to skip, and after a failure. */
static uint8_t check_packet(struct cpu_player *player, const tpk_packet *packet)
{
    const uint8_t command =
        packet->command < CPU_KNOWN_COMMANDS ? player->commands[packet->command] : NOT_SENT;
    if ((packet->present & TPK_PACKET_UNKNOWN_COMMAND) != 0) {
        cpu_trace_fail(&player->trace, TPK_ERROR_INPUT,
                       "the command u does not say whether to read or to write; choose with "
                       "--map-u r, --map-u w or a command's name");
    } else if (command == NOT_SENT) {
        player->counters.skipped++;
    } else if (player->options.is_fetch_side && command != CPU_READ) {
        cpu_trace_fail(&player->trace, TPK_ERROR_INPUT, "a fetch trace cannot hold a write");
    } else if (packet->size > MAX_PACKET_BYTES) {
        cpu_trace_fail(&player->trace, TPK_ERROR_UNSUPPORTED,
                       "the size is %" PRIu32 " bytes, and replay takes at most %d", packet->size,
                       MAX_PACKET_BYTES);
    } else if (tick_of(player, packet) > CPU_LAST_TICK) {
        cpu_trace_fail(&player->trace, TPK_ERROR_UNSUPPORTED,
                       "tick %" PRIu64 " is past the limit of 2^62 picoseconds", packet->tick);
    } else {
        return command;
    }
    return NOT_SENT;
}

static uint64_t room_in_line(const struct cpu_player *player)
{
    return player->options.line_bytes - (player->address & (player->options.line_bytes - 1));
}

static void hold(struct cpu_player *player, const tpk_packet *packet, uint8_t command)
{
    const bool is_fetch = player->options.is_fetch_side ||
                          ((packet->flags & TPK_REQUEST_INSTRUCTION_FETCH) && command == CPU_READ);
    player->address = packet->address;
    player->pc = packet->pc;
    player->flags = packet->flags;
    player->command = command;
    player->side = is_fetch ? CPU_SIDE_FETCH : CPU_SIDE_DATA;
    player->bytes_left = max64(packet->size, 1);
    player->counters.split += room_in_line(player) < player->bytes_left;

    const uint64_t tick = tick_of(player, packet);
    player->counters.out_of_order += tick < player->recorded_tick;
    const uint64_t wait = max64(tick, player->recorded_tick) - player->recorded_tick;
    player->recorded_tick += wait;
    player->due = (player->options.is_fetch_side ? player->trace.engine->now : player->due) + wait;
}

static void read_packet(struct cpu_player *player)
{
    while (!player->trace.ended) {
        const size_t index = cpu_trace_next(&player->trace);
        if (player->trace.ended) {
            return;
        }
        const tpk_packet *packet = &player->trace.batch.packet[index];
        const uint8_t command = check_packet(player, packet);
        if (command != NOT_SENT) {
            hold(player, packet, command);
            return;
        }
    }
}

static struct cpu_packet *next_request(struct cpu_player *player)
{
    const uint64_t size = min64(player->bytes_left, room_in_line(player));
    struct cpu_packet *request =
        cpu_new_packet(player->trace.engine, player->command, player->address, size,
                       player->origins[player->side]);
    request->pc = player->pc;
    request->offset = (uint16_t)(player->address & (player->options.line_bytes - 1));
    request->token = player->trace.engine->now;
    request->flags =
        cpu_flags_of(player->flags, request) | (player->side == CPU_SIDE_FETCH ? CPU_FETCH : 0);
    if (player->ignores_responses && !cpu_has(request, CPU_UNCACHEABLE)) {
        request->flags |= CPU_UNHEEDED;
    }
    player->address += size;
    player->bytes_left -= size;
    return request;
}

static bool try_to_send(struct cpu_player *player)
{
    struct cpu_player_counters *counters = &player->counters;
    const uint64_t now = player->trace.engine->now;
    const bool is_retry = player->request != NULL;
    if (!is_retry) {
        player->request = next_request(player);
        player->refused_at = now;
    }
    const bool is_answered =
        !cpu_does(player->request, CPU_EVICTS) && !cpu_has(player->request, CPU_UNHEEDED);
    const struct cpu_port *port = &player->ports[player->side];
    player->waits_for_response = player->unanswered >= player->options.max_unanswered;
    const bool sent =
        !player->waits_for_response &&
        cpu_send(port->peer != NULL ? port : &player->ports[CPU_SIDE_DATA], player->request);
    cpu_count_send(&counters->sends, is_retry, sent);
    if (sent) {
        player->request = NULL;
        player->unanswered += is_answered;
        counters->retry_ticks += now - player->refused_at;
        player->due += player->options.is_elastic ? now - player->refused_at : 0;
    }
    return sent;
}

static void play(void *owner)
{
    struct cpu_player *player = owner;
    struct cpu_engine *engine = player->trace.engine;
    if (!try_to_send(player)) {
        return;
    }
    if (player->bytes_left == 0) {
        player->counters.packets++;
        read_packet(player);
    }
    if (player->trace.ended) {
        player->counters.last_tick = engine->now;
        engine->busy_sources--;
    } else {
        player->counters.events++;
        cpu_schedule(engine, &player->event, max64(player->due, engine->now));
    }
}

/* A TrafficGen sends at once, and a TraceCPU in an event of its own. */
static void retry(void *owner)
{
    struct cpu_player *player = owner;
    player->counters.retries++;
    if (player->options.is_fetch_side) {
        cpu_schedule(player->trace.engine, &player->event, player->trace.engine->now);
    } else {
        play(player);
    }
}

static bool take_response(void *owner, struct cpu_packet *response)
{
    struct cpu_player *player = owner;
    struct cpu_engine *engine = player->trace.engine;
    const bool write = cpu_does(response, CPU_WRITES);
    player->counters.responses[write]++;
    player->counters.bytes[write] += response->size;
    player->counters.latency[write] += engine->now - response->token;
    player->unanswered--;
    cpu_drop_packet(engine, response);
    if (player->waits_for_response) {
        play(player);
    }
    return true;
}

void cpu_player_init(struct cpu_player *player, const struct cpu_origin origins[CPU_SIDES])
{
    const struct cpu_port port = {take_response, player, .retry = {retry, player}};
    *player = (struct cpu_player){.event = cpu_event_of(play, player),
                                  .ports = {port, port},
                                  .origins = {origins[0], origins[1]}};
}

uint64_t cpu_player_open(struct cpu_player *player, struct cpu_trace trace,
                         const struct cpu_player_options *options)
{
    player->trace = trace;
    player->options = *options;
    if (options->max_unanswered == 0) {
        player->options.max_unanswered = MAX_UNANSWERED;
    }
    for (uint32_t number = 0; number < CPU_KNOWN_COMMANDS; number++) {
        player->commands[number] = command_for(number, options->version);
    }
    read_packet(player);
    return player->trace.ended ? CPU_NEVER : player->due;
}

void cpu_player_start(struct cpu_player *player, uint64_t offset)
{
    if (!player->trace.ended) {
        player->due -= offset;
        player->trace.engine->busy_sources++;
        cpu_schedule(player->trace.engine, &player->event, player->due);
    }
}
