/* Events on one time line, and the ports between the parts of a CPU system. All times are ticks of
 * a picosecond. As in gem5, of the events of one tick the one scheduled last happens first. */
#ifndef SIM_CPU_ENGINE_H
#define SIM_CPU_ENGINE_H

#include <setjmp.h>

#include "cpu/clock.h"
#include "cpu/packet.h"
#include "memory/bits.h"
#include "memory/pcs.h"
#include "sim.h"
#include "util/arena.h"

#define CPU_NEVER UINT64_MAX
#define CPU_TICKS_PER_SECOND TPK_DEFAULT_TICK_FREQUENCY
/* About 53 days. No latency added to a time up to this can overflow. */
#define CPU_LAST_TICK (UINT64_C(1) << 62)

struct cpu_call {
    void (*function)(void *owner);
    void *owner;
};

static inline void cpu_call(const struct cpu_call *call)
{
    call->function(call->owner);
}

struct cpu_event {
    uint64_t tick;  /* CPU_NEVER unless it is scheduled */
    uint64_t order; /* counts up as events are scheduled */
    struct cpu_event *next;
    struct cpu_call handler;
    bool is_upkeep; /* it goes on in an idle system, as a refresh does */
};

/* Each part owns a few events, so a sorted list is the fastest queue. */
struct cpu_engine {
    uint64_t now;
    uint64_t checkpoint; /* the tick at which the run wants control */
    struct cpu_event *first;
    uint64_t last_order;    /* that was given out */
    uint64_t reached_order; /* the least among the events that have happened in this tick */
    struct cpu_event last;  /* never due */
    struct cpu_clock clock; /* of the first core */
    unsigned busy_sources;  /* traces that are not done */
    tpk_status status;      /* the run ends when this is not TPK_OK */
    tpk_error *error;
    struct sim_run *run;
    uint32_t requestors; /* their count */

    tpk_arena memory; /* of packets and of the parts' arrays */
    bool lacks_memory;
    struct cpu_packet *free_packets;
    jmp_buf escape;

    bool is_watched; /* so caches call cpu_watch_lookup */
    struct pc_table pcs;
};

void cpu_engine_init(struct cpu_engine *engine, struct sim_run *run, uint64_t cycle_ticks);
void cpu_engine_free(struct cpu_engine *engine);

/* Handles events until a failure or a request to stop, or until the traces are done and
 * `has_work`, which may be NULL, says no. */
void cpu_engine_run(struct cpu_engine *engine, bool (*has_work)(const void *), const void *context);

/* Whether an event other than upkeep is scheduled. */
bool cpu_engine_is_busy(const struct cpu_engine *engine);

/* Ends the run from within an event. The engine's error must be set. */
_Noreturn void cpu_abandon(struct cpu_engine *engine, tpk_status status);

/* Ends the run at an address that no memory serves. */
_Noreturn void cpu_refuse_address(struct cpu_engine *engine, uint64_t address);

/* Zeroed memory that lasts as long as the engine; or NULL, and it sets `lacks_memory`. */
void *cpu_allocate(struct cpu_engine *engine, size_t count, size_t size);

static inline struct cpu_event cpu_event_of(void (*handle)(void *owner), void *owner)
{
    return (struct cpu_event){.tick = CPU_NEVER, .handler = {handle, owner}};
}

static inline bool cpu_is_scheduled(const struct cpu_event *event)
{
    return event->tick != CPU_NEVER;
}

void cpu_cancel(struct cpu_engine *engine, struct cpu_event *event);

/* Makes the event happen at `tick`, unless it is due by then already. */
static inline void cpu_schedule(struct cpu_engine *engine, struct cpu_event *event, uint64_t tick)
{
    if (tick >= event->tick) {
        return;
    }
    if (cpu_is_scheduled(event)) {
        cpu_cancel(engine, event);
    }
    struct cpu_event **place = &engine->first;
    while ((*place)->tick < tick) {
        place = &(*place)->next;
    }
    event->tick = tick;
    event->order = ++engine->last_order;
    event->next = *place;
    *place = event;
}

/* The place of an event that mostly has nothing to do, and so is scheduled only when it has. */
struct cpu_moment {
    uint64_t tick, order;
};

/* `tick` is in the future. */
static inline struct cpu_moment cpu_reserve(struct cpu_engine *engine, uint64_t tick)
{
    return (struct cpu_moment){tick, ++engine->last_order};
}

static inline bool cpu_has_passed(const struct cpu_engine *engine, struct cpu_moment moment)
{
    return engine->now > moment.tick ||
           (engine->now == moment.tick && engine->reached_order <= moment.order);
}

/* The event is not scheduled, and the moment has not passed. */
void cpu_schedule_reserved(struct cpu_engine *engine, struct cpu_event *event,
                           struct cpu_moment moment);

/* Moves on to `tick` if an event scheduled for then would be the next to happen. A handler can then
 * do that event's work at once. */
static inline bool cpu_skip_to(struct cpu_engine *engine, uint64_t tick)
{
    if ((tick > engine->first->tick) | (tick >= engine->checkpoint) | (engine->status != TPK_OK)) {
        return false;
    }
    engine->reached_order = tick > engine->now ? ++engine->last_order : engine->reached_order;
    engine->now = tick;
    return true;
}

struct cpu_packet *cpu_make_packet(struct cpu_engine *engine);

/* Its fields are not set. Only events may call this, since it can end the run. */
static inline struct cpu_packet *cpu_take_packet(struct cpu_engine *engine)
{
    struct cpu_packet *packet = engine->free_packets;
    if (packet == NULL) {
        return cpu_make_packet(engine);
    }
    engine->free_packets = packet->next;
    return packet;
}

static inline struct cpu_packet *cpu_new_packet(struct cpu_engine *engine, enum cpu_command command,
                                                uint64_t address, uint64_t size,
                                                struct cpu_origin origin)
{
    struct cpu_packet *packet = cpu_take_packet(engine);
    cpu_set_command(packet, command);
    packet->address = address;
    packet->size = (uint16_t)size;
    packet->origin = origin;
    packet->pc = packet->header_delay = packet->payload_delay = packet->snoop_delay = 0;
    packet->offset = packet->flags = 0;
    packet->is_from_mshr = false;
    return packet;
}

static inline struct cpu_packet *cpu_copy_packet(struct cpu_engine *engine,
                                                 const struct cpu_packet *packet)
{
    struct cpu_packet *copy = cpu_take_packet(engine);
    *copy = *packet;
    return copy;
}

static inline void cpu_drop_packet(struct cpu_engine *engine, struct cpu_packet *packet)
{
    packet->next = engine->free_packets;
    engine->free_packets = packet;
}

/* One end of a link. The upper end sends requests and takes responses; the lower end does the
 * reverse. Whoever refuses a packet calls the sender's `retry` when it may take one. */
struct cpu_port {
    bool (*accept)(void *owner, struct cpu_packet *packet);
    void *owner;
    struct cpu_call retry;
    struct cpu_port *peer;
    const char *name; /* for statistics */

    /* An upper end that has caches behind it. The snoop stays the caller's, and gets flags. */
    void (*snoop)(void *owner, struct cpu_packet *snoop);
    struct cpu_call retry_snoop_response;
    /* A lower end. */
    bool (*accept_snoop_response)(void *owner, struct cpu_packet *response);
};

static inline bool cpu_send(const struct cpu_port *from, struct cpu_packet *packet)
{
    return from->peer->accept(from->peer->owner, packet);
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

enum cpu_queue_kind {
    CPU_QUEUE_BY_TIME,
    CPU_QUEUE_BY_ADDRESS,         /* as well: no packet passes another with its address */
    CPU_QUEUE_OF_SNOOP_RESPONSES, /* likewise */
};

/* Sends responses when they are ready, at most one in a tick. */
struct cpu_queue {
    struct cpu_engine *engine;
    const struct cpu_port *from;
    enum cpu_queue_kind kind;
    struct cpu_event event;
    struct cpu_list packets;
    bool was_refused;
};

/* Sets the port's call for a retry. */
void cpu_queue_init(struct cpu_queue *queue, struct cpu_engine *engine, struct cpu_port *from,
                    enum cpu_queue_kind kind);

static inline void cpu_queue_push(struct cpu_queue *queue, struct cpu_packet *packet, uint64_t tick)
{
    struct cpu_packet *previous = queue->packets.last;
    while (previous != NULL && previous->tick > tick &&
           (queue->kind == CPU_QUEUE_BY_TIME || previous->address != packet->address)) {
        previous = previous->previous;
    }
    packet->tick = tick;
    cpu_list_insert(&queue->packets, previous, packet);
    if (previous == NULL && !queue->was_refused) {
        cpu_schedule(queue->engine, &queue->event, max64(tick, queue->engine->now + 1));
    }
}

/* Also clears the delays, which `tick` has paid. */
static inline void cpu_respond(struct cpu_queue *queue, struct cpu_packet *packet, uint64_t tick)
{
    packet->header_delay = packet->payload_delay = 0;
    cpu_queue_push(queue, packet, tick);
}

/* A count whose mean over time is wanted. */
struct cpu_gauge {
    uint64_t value;
    unsigned __int128 offset; /* what value * now exceeds the integral by */
};

static inline void cpu_gauge_set(struct cpu_gauge *gauge, uint64_t value, uint64_t now)
{
    gauge->offset += (unsigned __int128)((__int128)(int64_t)(value - gauge->value) * (int64_t)now);
    gauge->value = value;
}

/* The value summed over each nanosecond so far. Over ticks, the sum would overflow in minutes. */
static inline uint64_t cpu_gauge_integral(const struct cpu_gauge *gauge, uint64_t now)
{
    const unsigned __int128 end = (unsigned __int128)gauge->value * now;
    return (uint64_t)((end - gauge->offset + 500) / 1000);
}

/* For --log-accesses. Call it only if the run wants them. */
void cpu_log_access(const struct cpu_engine *engine, enum sim_level level, uint32_t unit,
                    const struct cpu_packet *request, const char *outcome);

/* Counts a cache's lookup by its pc, and logs it, as far as the run wants those. */
void cpu_watch_lookup(struct cpu_engine *engine, enum sim_level level, uint32_t unit,
                      const struct cpu_packet *request, const char *outcome);

#endif
