#include "cpu/player.h"

#include <string.h>

#include "memory/bits.h"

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
    const bool is_unknown = (packet->present & TPK_PACKET_UNKNOWN_COMMAND) != 0;
    const uint32_t number = is_unknown ? player->options.unknown_command : packet->command;
    const uint8_t command = number < CPU_KNOWN_COMMANDS ? player->commands[number] : NOT_SENT;
    if (is_unknown && !player->options.maps_unknown) {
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

static void cut_at_line_end(struct cpu_player *player)
{
    const uint64_t line_bytes = player->options.line_bytes;
    const uint64_t room = line_bytes - (player->request.address & (line_bytes - 1));
    player->request.size = (uint16_t)min64(player->bytes_left, room);
}

static void hold(struct cpu_player *player, const tpk_packet *packet, uint8_t command)
{
    const bool is_fetch = player->options.is_fetch_side ||
                          ((packet->flags & TPK_REQUEST_INSTRUCTION_FETCH) && command == CPU_READ);
    player->request = (struct cpu_packet){
        .address = packet->address,
        .pc = packet->pc,
        .reply_to = &player->port,
        .command = command,
        .side = is_fetch ? CPU_SIDE_FETCH : CPU_SIDE_DATA,
        .uncacheable = (packet->flags & TPK_REQUEST_UNCACHEABLE) && !cpu_is_writeback(command),
    };
    player->bytes_left = max64(packet->size, 1);
    cut_at_line_end(player);
    player->counters.split += player->request.size < player->bytes_left;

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

static bool try_to_send(struct cpu_player *player)
{
    struct cpu_player_counters *counters = &player->counters;
    const uint64_t now = player->trace.engine->now;
    const bool is_first_try = player->refused_at == CPU_NEVER;
    player->request.token = now;
    const bool sent = player->unanswered < MAX_UNANSWERED &&
                      cpu_send(player->options.ports[player->request.side], &player->request);
    cpu_count_send(&counters->sends, !is_first_try, sent);
    if (is_first_try) {
        player->refused_at = sent ? CPU_NEVER : now;
    } else if (sent) {
        counters->retry_ticks += now - player->refused_at;
        player->refused_at = CPU_NEVER;
    }
    player->unanswered += sent && !cpu_is_writeback(player->request.command);
    return sent;
}

static void play(void *owner)
{
    struct cpu_player *player = owner;
    struct cpu_engine *engine = player->trace.engine;
    if (!try_to_send(player)) {
        return;
    }
    player->bytes_left -= player->request.size;
    if (player->bytes_left > 0) {
        player->request.address += player->request.size;
        cut_at_line_end(player);
    } else {
        player->counters.packets++;
        read_packet(player);
    }
    if (player->trace.ended) {
        player->counters.last_tick = engine->now;
        /* A packet trace on its own runs until the memory system is idle. */
        engine->busy_sources -= player->options.is_fetch_side;
    } else {
        player->counters.events++;
        cpu_schedule(engine, &player->event, max64(player->due, engine->now));
    }
}

static bool take_response(void *owner, const struct cpu_packet *response)
{
    struct cpu_player *player = owner;
    struct cpu_engine *engine = player->trace.engine;
    const bool write = response->command == CPU_WRITE;
    player->counters.responses[write]++;
    player->counters.bytes[write] += response->size;
    player->counters.latency[write] += engine->now - response->token;
    if (player->unanswered-- == MAX_UNANSWERED && player->refused_at != CPU_NEVER) {
        cpu_schedule(engine, &player->event, engine->now);
    }
    return true;
}

uint64_t cpu_player_open(struct cpu_player *player, struct cpu_trace trace,
                         const struct cpu_player_options *options)
{
    *player = (struct cpu_player){
        .trace = trace,
        .options = *options,
        .event = cpu_event_of(play, player),
        .port = {take_response, player, &player->event},
        .refused_at = CPU_NEVER,
    };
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
