/* Events on one time line, and the packets that the parts of a CPU system send each other.
 * All times are ticks of a picosecond. */
#ifndef SIM_CPU_ENGINE_H
#define SIM_CPU_ENGINE_H

#include "cpu/clock.h"
#include "sim.h"

#define CPU_NEVER UINT64_MAX
#define CPU_TICKS_PER_SECOND TPK_DEFAULT_TICK_FREQUENCY
/* About 53 days. No latency added to a time up to this can overflow. */
#define CPU_LAST_TICK (UINT64_C(1) << 62)

struct cpu_event {
    uint64_t tick; /* CPU_NEVER unless it is scheduled */
    struct cpu_event *next;
    void (*handle)(void *owner);
    void *owner;
};

/* Each part owns an event or two, so a sorted list is the fastest queue. */
struct cpu_engine {
    uint64_t now;
    uint64_t checkpoint; /* the tick at which the run wants control */
    struct cpu_event *first;
    struct cpu_event last;  /* never due */
    struct cpu_clock clock; /* of the CPU */
    unsigned busy_sources;  /* the run ends when this falls to 0, or no event is left */
    tpk_status status;      /* or when this is not TPK_OK */
    tpk_error *error;
    struct sim_run *run;
};

void cpu_engine_init(struct cpu_engine *engine, struct sim_run *run, uint64_t cycle_ticks);

/* Handles events to the end of the run, a failure or a request to stop. */
void cpu_engine_run(struct cpu_engine *engine);

static inline struct cpu_event cpu_event_of(void (*handle)(void *owner), void *owner)
{
    return (struct cpu_event){.tick = CPU_NEVER, .handle = handle, .owner = owner};
}

/* Makes the event happen at `tick`, unless it is due by then already. As in gem5, it goes before
 * the others of that tick. */
static inline void cpu_schedule(struct cpu_engine *engine, struct cpu_event *event, uint64_t tick)
{
    if (tick >= event->tick) {
        return;
    }
    struct cpu_event **place = &engine->first;
    while ((*place)->tick < tick) {
        place = &(*place)->next;
    }
    if (event->tick != CPU_NEVER) {
        struct cpu_event **old_place = place;
        while (*old_place != event) {
            old_place = &(*old_place)->next;
        }
        *old_place = event->next;
    }
    event->tick = tick;
    event->next = *place;
    *place = event;
}

/* Moves on to `tick` if an event scheduled for then would be the next to happen. A handler can then
 * do that event's work at once. */
static inline bool cpu_skip_to(struct cpu_engine *engine, uint64_t tick)
{
    const bool is_next =
        (tick <= engine->first->tick) & (tick < engine->checkpoint) & (engine->status == TPK_OK);
    engine->now = is_next ? tick : engine->now;
    return is_next;
}

enum cpu_command {
    CPU_READ,
    CPU_WRITE,
    CPU_READ_CLEAN, /* these three fetch a line for a cache */
    CPU_READ_SHARED,
    CPU_READ_EXCLUSIVE,
    CPU_WRITEBACK_DIRTY, /* these two get no response */
    CPU_WRITEBACK_CLEAN,
    CPU_INVALIDATE, /* claims a line that is about to be written whole */
};

static inline bool cpu_is_writeback(enum cpu_command command)
{
    return command == CPU_WRITEBACK_DIRTY || command == CPU_WRITEBACK_CLEAN;
}

static inline bool cpu_is_read(enum cpu_command command)
{
    return command <= CPU_READ_EXCLUSIVE && command != CPU_WRITE;
}

enum cpu_side { CPU_SIDE_FETCH, CPU_SIDE_DATA, CPU_SIDES };

/* A request within one cache line, and later its response. */
struct cpu_packet {
    uint64_t tick; /* when it may leave its queue */
    uint64_t address;
    uint64_t pc;
    uint64_t token; /* the sender's own */
    struct cpu_port *reply_to;
    /* What a crossbar adds and the receiver pays: until the first byte, and from there to the last.
     */
    uint64_t header_delay;
    uint64_t payload_delay;
    uint16_t size;
    uint8_t command;
    uint8_t side;
    bool uncacheable;
    bool dirty; /* a response that hands over a modified line */
};

struct cpu_port {
    /* Only a request can be refused. The receiver then schedules packet->reply_to->retry. */
    bool (*accept)(void *owner, const struct cpu_packet *packet);
    void *owner;
    struct cpu_event *retry;
};

static inline bool cpu_send(const struct cpu_port *port, const struct cpu_packet *packet)
{
    return port->accept(port->owner, packet);
}

struct cpu_send_counters {
    uint64_t attempts; /* first ones: accepted + refused */
    uint64_t accepted, refused;
    uint64_t retried; /* and accepted then */
};

static inline void cpu_count_send(struct cpu_send_counters *counters, bool is_retry, bool sent)
{
    if (is_retry) {
        counters->retried += sent;
    } else {
        counters->attempts++;
        counters->accepted += sent;
        counters->refused += !sent;
    }
}

/* The senders that were refused. A receiver has at most one for each side. */
struct cpu_waiters {
    struct cpu_event *retries[CPU_SIDES];
    unsigned count;
};

/* Always false, for an `accept` to return. */
bool cpu_refuse(struct cpu_waiters *waiters, const struct cpu_packet *request);
void cpu_wake(struct cpu_engine *engine, struct cpu_waiters *waiters, uint64_t tick);

/* Sends packets in the order of their ticks, at most one in a tick. */
struct cpu_queue {
    struct cpu_engine *engine;
    const struct cpu_port *to; /* NULL: each packet's reply_to */
    struct cpu_event event;
    struct cpu_packet *packets; /* a ring */
    uint32_t capacity;          /* 0 or a power of two */
    uint32_t first;
    uint32_t count;
    bool refused;
    struct cpu_packet lost; /* stands for one that there was no memory for */
};

void cpu_queue_init(struct cpu_queue *queue, struct cpu_engine *engine, const struct cpu_port *to);
void cpu_queue_free(struct cpu_queue *queue);

/* Adds a copy of the packet, and gives it for the caller to change. If memory runs out, the run
 * fails. */
struct cpu_packet *cpu_queue_push(struct cpu_queue *queue, const struct cpu_packet *packet,
                                  uint64_t tick);

/* For --log-accesses. Call it only if the run wants them. */
void cpu_log_access(const struct cpu_engine *engine, enum sim_level level, uint32_t unit,
                    const struct cpu_packet *request, const char *outcome);

#endif
