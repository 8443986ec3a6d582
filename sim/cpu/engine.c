#include "cpu/engine.h"

#include <stdlib.h>

#include "memory/bits.h"
#include "util/error.h"

enum { FIRST_QUEUE_CAPACITY = 16 };

void cpu_engine_init(struct cpu_engine *engine, struct sim_run *run, uint64_t cycle_ticks)
{
    *engine = (struct cpu_engine){.first = &engine->last,
                                  .last.tick = CPU_NEVER,
                                  .clock = cpu_clock_of(cycle_ticks),
                                  .run = run};
}

static void plan_checkpoint(struct cpu_engine *engine)
{
    if (__builtin_mul_overflow(engine->run->next_checkpoint, engine->clock.period,
                               &engine->checkpoint)) {
        engine->checkpoint = CPU_NEVER;
    }
}

void cpu_engine_run(struct cpu_engine *engine)
{
    plan_checkpoint(engine);
    while (engine->status == TPK_OK && engine->busy_sources > 0) {
        struct cpu_event *event = engine->first;
        if (event->tick >= engine->checkpoint) {
            if (event == &engine->last ||
                !sim_checkpoint(engine->run, cpu_clock_periods(&engine->clock, event->tick))) {
                return;
            }
            plan_checkpoint(engine);
        }
        engine->first = event->next;
        engine->now = event->tick;
        event->tick = CPU_NEVER;
        event->handle(event->owner);
    }
}

bool cpu_refuse(struct cpu_waiters *waiters, const struct cpu_packet *request)
{
    waiters->retries[waiters->count++] = request->reply_to->retry;
    return false;
}

void cpu_wake(struct cpu_engine *engine, struct cpu_waiters *waiters, uint64_t tick)
{
    /* The one that is scheduled last, and so goes first, has waited longest. */
    while (waiters->count > 0) {
        cpu_schedule(engine, waiters->retries[--waiters->count], tick);
    }
}

static struct cpu_packet *packet_at(const struct cpu_queue *queue, uint32_t place)
{
    return &queue->packets[(queue->first + place) & (queue->capacity - 1)];
}

static void send_first(void *owner)
{
    struct cpu_queue *queue = owner;
    const struct cpu_packet *packet = packet_at(queue, 0);
    queue->refused = !cpu_send(queue->to != NULL ? queue->to : packet->reply_to, packet);
    if (queue->refused) {
        return;
    }
    queue->first++;
    if (--queue->count > 0) {
        cpu_schedule(queue->engine, &queue->event,
                     max64(packet_at(queue, 0)->tick, queue->engine->now + 1));
    }
}

void cpu_queue_init(struct cpu_queue *queue, struct cpu_engine *engine, const struct cpu_port *to)
{
    *queue =
        (struct cpu_queue){.engine = engine, .to = to, .event = cpu_event_of(send_first, queue)};
}

void cpu_queue_free(struct cpu_queue *queue)
{
    free(queue->packets);
}

static bool grow(struct cpu_queue *queue)
{
    const uint32_t capacity = queue->capacity > 0 ? 2 * queue->capacity : FIRST_QUEUE_CAPACITY;
    struct cpu_packet *packets = malloc(capacity * sizeof *packets);
    if (packets == NULL) {
        queue->engine->status = tpk_fail_memory(queue->engine->error);
        return false;
    }
    for (uint32_t place = 0; place < queue->count; place++) {
        packets[place] = *packet_at(queue, place);
    }
    free(queue->packets);
    queue->packets = packets;
    queue->capacity = capacity;
    queue->first = 0;
    return true;
}

struct cpu_packet *cpu_queue_push(struct cpu_queue *queue, const struct cpu_packet *packet,
                                  uint64_t tick)
{
    if (queue->count == queue->capacity && !grow(queue)) {
        return &queue->lost;
    }
    uint32_t place = queue->count++;
    for (; place > 0 && packet_at(queue, place - 1)->tick > tick; place--) {
        *packet_at(queue, place) = *packet_at(queue, place - 1);
    }
    struct cpu_packet *copy = packet_at(queue, place);
    *copy = *packet;
    copy->tick = tick;
    if (place == 0 && !queue->refused) {
        cpu_schedule(queue->engine, &queue->event, max64(tick, queue->engine->now + 1));
    }
    return copy;
}

void cpu_log_access(const struct cpu_engine *engine, enum sim_level level, uint32_t unit,
                    const struct cpu_packet *request, const char *outcome)
{
    const struct sim_access access = {
        .cycle = cpu_clock_periods(&engine->clock, engine->now),
        .pc = request->pc,
        .address = request->address,
        .level = level,
        .unit = unit,
        .warp = SIM_NO_WARP,
        .write = !cpu_is_read(request->command),
        .outcome = outcome,
    };
    sim_log_access(engine->run, &access);
}
