/* Sends the packets of a trace: at their ticks, as gem5's TrafficGen does, or as the fetch side of
 * its TraceCPU, where a refused packet delays all later ones. */
#ifndef SIM_CPU_PLAYER_H
#define SIM_CPU_PLAYER_H

#include "cpu/config.h"
#include "cpu/trace.h"

enum { CPU_KNOWN_COMMANDS = 128 };

struct cpu_player_options {
    bool is_fetch_side;
    uint64_t tick_frequency; /* of the trace */
    uint64_t line_bytes;
    tpk_gem5_version version;
    bool is_elastic;         /* a packet that has to wait delays all later ones */
    uint32_t max_unanswered; /* 0 for no limit of the user's */
};

/* The pairs are for reads, then for writes. */
struct cpu_player_counters {
    uint64_t packets, skipped, out_of_order, split;
    struct cpu_send_counters sends;
    uint64_t retries, retry_ticks;
    uint64_t responses[2], bytes[2], latency[2];
    uint64_t events, last_tick;
};

struct cpu_player {
    struct cpu_trace trace;
    struct cpu_player_options options;
    uint8_t commands[CPU_KNOWN_COMMANDS]; /* a cpu_command for each of gem5's numbers */
    struct cpu_event event;
    struct cpu_port ports[CPU_SIDES]; /* without a peer for fetches, they use the other */
    struct cpu_origin origins[CPU_SIDES];

    /* The record in hand. It is sent a line at a time. */
    uint64_t address, pc;
    uint32_t flags;
    uint8_t command;
    enum cpu_side side;
    struct cpu_packet *request; /* that has had to wait; or NULL */
    bool waits_for_response;    /* before it may be sent */
    bool ignores_responses;     /* so that its cache need not send any */
    uint64_t bytes_left;
    uint64_t recorded_tick;
    uint64_t due;
    uint64_t refused_at;

    uint32_t unanswered;
    struct cpu_player_counters counters;
};

/* The caller connects the ports. The player must not move. */
void cpu_player_init(struct cpu_player *player, const struct cpu_origin origins[CPU_SIDES]);

/* Reads the first packet, and gives its tick; or CPU_NEVER if there is none. */
uint64_t cpu_player_open(struct cpu_player *player, struct cpu_trace trace,
                         const struct cpu_player_options *options);

/* Starts with `offset` taken from each tick. */
void cpu_player_start(struct cpu_player *player, uint64_t offset);

#endif
