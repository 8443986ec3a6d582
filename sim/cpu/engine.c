#include "cpu/engine.h"

#include <inttypes.h>
#include <string.h>

#include "util/error.h"

#define COMMAND_INFO(id, number, response_number, traits) [id] = {number, response_number, traits},
const struct cpu_command_info cpu_commands[CPU_COMMANDS] = {CPU_COMMAND_LIST(COMMAND_INFO)};

void cpu_engine_init(struct cpu_engine *engine, struct sim_run *run, uint64_t cycle_ticks)
{
    *engine = (struct cpu_engine){.first = &engine->last,
                                  .last.tick = CPU_NEVER,
                                  .clock = cpu_clock_of(cycle_ticks),
                                  .run = run,
                                  .is_watched = run->wants_accesses || run->wants_executions};
    pc_table_clear(&engine->pcs);
    engine->lacks_memory = engine->pcs.counts.failed;
}

void cpu_engine_free(struct cpu_engine *engine)
{
    tpk_arena_free(&engine->memory);
    pc_table_free(&engine->pcs);
}

void *cpu_allocate(struct cpu_engine *engine, size_t count, size_t size)
{
    enum { ALIGNMENT = _Alignof(max_align_t) };
    uint8_t *piece = tpk_arena_take(&engine->memory, count * size + ALIGNMENT);
    engine->lacks_memory |= piece == NULL;
    return piece != NULL ? memset(piece + (-(uintptr_t)piece % ALIGNMENT), 0, count * size) : NULL;
}

void cpu_abandon(struct cpu_engine *engine, tpk_status status)
{
    engine->status = status;
    longjmp(engine->escape, 1);
}

void cpu_refuse_address(struct cpu_engine *engine, uint64_t address)
{
    cpu_abandon(engine, tpk_fail(engine->error, TPK_ERROR_INPUT,
                                 "address 0x%" PRIx64 " lies in no range= of the config.ini's "
                                 "memories; --mem-channels N puts every address on N channels",
                                 address));
}

struct cpu_packet *cpu_make_packet(struct cpu_engine *engine)
{
    struct cpu_packet *packet = cpu_allocate(engine, 1, sizeof *packet);
    if (packet == NULL) {
        cpu_abandon(engine, tpk_fail_memory(engine->error));
    }
    return packet;
}

void cpu_cancel(struct cpu_engine *engine, struct cpu_event *event)
{
    struct cpu_event **place = &engine->first;
    while (*place != event) {
        place = &(*place)->next;
    }
    *place = event->next;
    event->tick = CPU_NEVER;
}

void cpu_schedule_reserved(struct cpu_engine *engine, struct cpu_event *event,
                           struct cpu_moment moment)
{
    struct cpu_event **place = &engine->first;
    while ((*place)->tick < moment.tick ||
           ((*place)->tick == moment.tick && (*place)->order > moment.order)) {
        place = &(*place)->next;
    }
    event->tick = moment.tick;
    event->order = moment.order;
    event->next = *place;
    *place = event;
}

bool cpu_engine_is_busy(const struct cpu_engine *engine)
{
    const struct cpu_event *event = engine->first;
    while (event->is_upkeep) {
        event = event->next;
    }
    return event != &engine->last;
}

static void plan_checkpoint(struct cpu_engine *engine)
{
    if (__builtin_mul_overflow(engine->run->next_checkpoint, engine->clock.period,
                               &engine->checkpoint)) {
        engine->checkpoint = CPU_NEVER;
    }
}

/* Returns false if the run is to stop. */
static bool pass_checkpoint(struct cpu_engine *engine)
{
    if (engine->first == &engine->last) {
        engine->status = tpk_fail(engine->error, TPK_ERROR_UNSUPPORTED,
                                  "the memory system has come to a halt at tick %" PRIu64
                                  " with requests unanswered",
                                  engine->now);
        return false;
    }
    const bool goes_on =
        sim_checkpoint(engine->run, cpu_clock_periods(&engine->clock, engine->first->tick));
    plan_checkpoint(engine);
    return goes_on;
}

/* Apart from setjmp, which would keep its variables out of registers. */
__attribute__((noinline)) static void
handle_events(struct cpu_engine *engine, bool (*has_work)(const void *), const void *context)
{
    while (engine->status == TPK_OK &&
           (engine->busy_sources > 0 || (has_work != NULL && has_work(context)))) {
        struct cpu_event *event = engine->first;
        if (event->tick >= engine->checkpoint && !pass_checkpoint(engine)) {
            return;
        }
        engine->first = event->next;
        engine->reached_order =
            min64(event->order, engine->reached_order | all_if(event->tick != engine->now));
        engine->now = event->tick;
        event->tick = CPU_NEVER;
        cpu_call(&event->handler);
    }
}

void cpu_engine_run(struct cpu_engine *engine, bool (*has_work)(const void *), const void *context)
{
    plan_checkpoint(engine);
    if (setjmp(engine->escape) == 0) {
        handle_events(engine, has_work, context);
    }
}

static void send_first(void *owner)
{
    struct cpu_queue *queue = owner;
    const struct cpu_port *to = queue->from->peer;
    struct cpu_packet *packet = cpu_list_remove(&queue->packets, queue->packets.first);
    queue->was_refused = false;
    if (!(queue->kind == CPU_QUEUE_OF_SNOOP_RESPONSES ? to->accept_snoop_response
                                                      : to->accept)(to->owner, packet)) {
        queue->was_refused = true;
        cpu_list_insert(&queue->packets, NULL, packet);
    } else if (queue->packets.first != NULL) {
        cpu_schedule(queue->engine, &queue->event,
                     max64(queue->packets.first->tick, queue->engine->now + 1));
    }
}

void cpu_queue_init(struct cpu_queue *queue, struct cpu_engine *engine, struct cpu_port *from,
                    enum cpu_queue_kind kind)
{
    *queue = (struct cpu_queue){
        .engine = engine, .from = from, .kind = kind, .event = cpu_event_of(send_first, queue)};
    *(kind == CPU_QUEUE_OF_SNOOP_RESPONSES ? &from->retry_snoop_response : &from->retry) =
        queue->event.handler;
}

static enum sim_cause cause_of(const struct cpu_packet *request)
{
    if (cpu_does(request, CPU_EVICTS)) {
        return cpu_does(request, CPU_WRITES) ? SIM_CAUSE_WRITEBACK : SIM_CAUSE_CLEAN_EVICTION;
    }
    if (cpu_has(request, CPU_SPECULATIVE)) {
        return SIM_CAUSE_PREFETCH;
    }
    return cpu_has(request, CPU_FETCH) ? SIM_CAUSE_FETCH : SIM_CAUSE_DEMAND;
}

void cpu_log_access(const struct cpu_engine *engine, enum sim_level level, uint32_t unit,
                    const struct cpu_packet *request, const char *outcome)
{
    const struct sim_access access = {
        .cycle = cpu_clock_periods(&engine->clock, engine->now),
        .tick = engine->now,
        .pc = request->pc,
        .address = request->address,
        .size = request->size,
        .level = level,
        .unit = unit,
        .warp = SIM_NO_WARP,
        .sm = request->origin.core,
        .cause = cause_of(request),
        .write = cpu_does(request, CPU_WRITES) || !cpu_does(request, CPU_READS),
        .outcome = outcome,
    };
    sim_log_access(engine->run, &access);
}

void cpu_watch_lookup(struct cpu_engine *engine, enum sim_level level, uint32_t unit,
                      const struct cpu_packet *request, const char *outcome)
{
    if (engine->run->wants_executions && request->pc != 0 &&
        cause_of(request) == SIM_CAUSE_DEMAND) {
        struct pc_counts *counts = pc_table_find(&engine->pcs, true, request->pc);
        counts->accesses[level]++;
        counts->misses[level] += strcmp(outcome, "miss") == 0;
    }
    if (engine->run->wants_accesses) {
        cpu_log_access(engine, level, unit, request, outcome);
    }
}
