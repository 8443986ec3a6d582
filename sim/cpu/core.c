#include "cpu/core.h"

#include <stdlib.h>

#include "cpu/request_flags.h"
#include "memory/bits.h"
#include "util/bits.h"

static bool is_before(struct cpu_ready_node first, struct cpu_ready_node second)
{
    return ((unsigned __int128)first.due << 64 | first.sequence) <
           ((unsigned __int128)second.due << 64 | second.sequence);
}

TPK_INLINE void push_ready(struct cpu_core *core, struct cpu_ready_node entry)
{
    uint32_t at = core->ready_count++;
    for (; at > 0 && is_before(entry, core->ready[(at - 1) / 2]); at = (at - 1) / 2) {
        core->ready[at] = core->ready[(at - 1) / 2];
    }
    core->ready[at] = entry;
    core->counters.most_ready =
        max64(core->counters.most_ready, core->ready_count + (core->executing != NULL));
}

TPK_INLINE struct cpu_node *pop_ready(struct cpu_core *core)
{
    struct cpu_ready_node *heap = core->ready;
    struct cpu_node *first = heap[0].node;
    const struct cpu_ready_node moved = heap[--core->ready_count];
    uint32_t at = 0;
    for (uint32_t child = 1; child < core->ready_count; at = child, child = 2 * at + 1) {
        /* Past the end lies `moved` itself, which stops the descent if it is chosen. */
        child += is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], moved)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return first;
}

static bool has_room_for(const struct cpu_core *core, const struct cpu_node *node)
{
    const uint64_t oldest = min64(core->graph.oldest_in_flight, node->rob_number);
    return (node->rob_number - oldest < core->config.rob_size) &
           (core->free_entries[node->type] > 0);
}

TPK_INLINE void issue(struct cpu_core *core, struct cpu_node *node)
{
    cpu_graph_occupy(&core->graph, node);
    core->free_entries[node->type]--;
    push_ready(core, (struct cpu_ready_node){core->edge + node->delay, node->sequence, node});
}

TPK_INLINE void issue_or_stall(struct cpu_core *core, struct cpu_node *node)
{
    if (has_room_for(core, node)) {
        issue(core, node);
        return;
    }
    node->next_stalled = NULL;
    *(core->first_stalled == NULL ? &core->first_stalled : &core->last_stalled->next_stalled) =
        node;
    core->last_stalled = node;
}

static bool can_issue_stalled(const struct cpu_core *core)
{
    return core->first_stalled != NULL && has_room_for(core, core->first_stalled);
}

static bool check_record(struct cpu_core *core, const tpk_node *record, uint64_t delay)
{
    struct cpu_trace *trace = &core->trace;
    const bool has_address = (record->present & TPK_NODE_HAS_PHYSICAL_ADDRESS) != 0;
    if (record->type < TPK_NODE_LOAD || record->type > TPK_NODE_COMPUTE) {
        cpu_trace_fail(trace, TPK_ERROR_INPUT,
                       "sequence number %" PRIu64 " is not a LOAD, STORE or COMP",
                       record->sequence);
    } else if (record->sequence <= core->highest_sequence &&
               *cpu_graph_find(&core->graph, record->sequence) != NULL) {
        cpu_trace_fail(trace, TPK_ERROR_INPUT, "sequence number %" PRIu64 " is used twice",
                       record->sequence);
    } else if (!has_address & (record->type != TPK_NODE_COMPUTE)) {
        cpu_trace_fail(trace, TPK_ERROR_INPUT,
                       "the %s with sequence number %" PRIu64 " has no physical address",
                       tpk_node_type_name(record->type), record->sequence);
    } else if (delay > CPU_LAST_TICK) {
        cpu_trace_fail(trace, TPK_ERROR_UNSUPPORTED,
                       "a delay of %" PRIu64 " ticks is past the limit of 2^62",
                       record->compute_delay);
    }
    return !trace->ended;
}

static uint64_t scaled_delay(const struct cpu_core *core, uint64_t delay)
{
    if (TPK_LIKELY(!core->scales_delays)) {
        return delay;
    }
    const double scaled = (double)delay * core->delay_scale;
    return scaled > (double)CPU_LAST_TICK ? CPU_NEVER : (uint64_t)scaled;
}

static void read_window(struct cpu_core *core)
{
    struct cpu_trace *trace = &core->trace;
    for (uint32_t left = trace->ended ? 0 : core->window; left > 0; left--) {
        const size_t index = cpu_trace_next(trace);
        if (trace->ended) {
            return;
        }
        const tpk_node *record = &trace->batch.node[index];
        const uint64_t delay = scaled_delay(core, record->compute_delay);
        if (!check_record(core, record, delay)) {
            return;
        }
        core->highest_sequence = max64(core->highest_sequence, record->sequence);
        core->last_rob_number += 1 + (uint64_t)record->weight;
        struct cpu_node *node = cpu_graph_add(&core->graph, record, core->last_rob_number);
        if (node == NULL) {
            cpu_trace_fail(trace, TPK_ERROR_MEMORY, "too many dependencies in one window");
            return;
        }
        node->delay = delay;
        node->address = record->physical_address;
        node->pc = record->pc;
        node->size = record->size;
        node->flags = record->flags;
        node->weight = record->weight;
        if (node->waiting_parents == 0) {
            issue_or_stall(core, node);
        }
    }
}

enum edges { ALL_EDGES, EDGES_THAT_END_ON_SENDING, OTHER_EDGES };

TPK_INLINE void release_children(struct cpu_core *core, const struct cpu_node *parent,
                                 enum edges which)
{
    for (const struct cpu_edge *edge = parent->edges; edge != NULL; edge = edge->next) {
        struct cpu_node *child = edge->child;
        if ((which == ALL_EDGES || edge->ends_on_sending == (which == EDGES_THAT_END_ON_SENDING)) &&
            --child->waiting_parents == 0) {
            issue_or_stall(core, child);
        }
    }
}

static void retire(struct cpu_core *core, struct cpu_node *node)
{
    core->counters.last_rob_number = node->rob_number;
    core->counters.operations += 1 + (uint64_t)node->weight;
    cpu_graph_remove(&core->graph, node);
}

static enum cpu_command command_of(const struct cpu_node *node)
{
    const bool is_load = node->type == TPK_NODE_LOAD;
    if ((node->flags & GEM5_EXCLUSIVE_MONITOR) != 0) {
        return is_load ? CPU_LOAD_LOCKED : CPU_STORE_CONDITIONAL;
    }
    if (is_load && (node->flags & (GEM5_PREFETCH | GEM5_PREFETCH_EXCLUSIVE)) != 0) {
        return node->flags & GEM5_PREFETCH_EXCLUSIVE ? CPU_SOFT_PREFETCH_EXCLUSIVE
                                                     : CPU_SOFT_PREFETCH;
    }
    if (!is_load && (node->flags & GEM5_SWAP_OR_ATOMIC) != 0) {
        return CPU_SWAP;
    }
    if ((node->flags & GEM5_LOCKED) != 0) {
        return is_load ? CPU_LOCKED_READ : CPU_LOCKED_WRITE;
    }
    return is_load ? CPU_READ : CPU_WRITE;
}

static struct cpu_packet *request_for(struct cpu_core *core, const struct cpu_node *node)
{
    const uint64_t offset = node->address & (core->line_bytes - 1);
    const uint64_t room = core->line_bytes - offset;
    struct cpu_packet *request =
        cpu_new_packet(core->trace.engine, node->type == TPK_NODE_LOAD ? CPU_READ : CPU_WRITE,
                       node->address, min64(max64(node->size, 1), room), core->origin);
    request->pc = node->pc;
    request->offset = (uint16_t)offset;
    request->token = (uint64_t)(node - core->graph.nodes);
    if (TPK_UNLIKELY(node->flags > TPK_REQUEST_ARCHITECTURE_BITS)) {
        cpu_set_command(request, command_of(node));
        request->flags = cpu_flags_of(node->flags, request);
    }
    core->counters.split += node->size > room;
    return request;
}

static bool send(struct cpu_core *core, const struct cpu_node *node, bool is_retry)
{
    core->request = is_retry ? core->request : request_for(core, node);
    const bool sent = cpu_send(&core->port, core->request);
    cpu_count_send(&core->counters.sends, is_retry, sent);
    return sent;
}

/* Returns false if the cache refuses the node's request. */
TPK_INLINE bool execute(struct cpu_core *core, struct cpu_node *node, bool is_retry)
{
    const bool sends =
        (node->type != TPK_NODE_COMPUTE) & ((node->flags & TPK_REQUEST_STRICT_ORDER) == 0);
    if (sends) {
        if (!send(core, node, is_retry)) {
            return false;
        }
        if (node->type == TPK_NODE_LOAD) {
            node->is_sent = true;
            release_children(core, node, EDGES_THAT_END_ON_SENDING);
            return true;
        }
    } else if (TPK_UNLIKELY(node->type != TPK_NODE_COMPUTE)) {
        core->counters.strictly_ordered_loads += node->type == TPK_NODE_LOAD;
        core->counters.strictly_ordered_stores += node->type == TPK_NODE_STORE;
    }
    release_children(core, node, ALL_EDGES);
    core->free_entries[node->type] += !sends;
    cpu_graph_vacate(&core->graph, node);
    retire(core, node);
    return true;
}

static void schedule(struct cpu_core *core, uint64_t tick)
{
    core->counters.events += core->event.tick == CPU_NEVER;
    cpu_schedule(core->trace.engine, &core->event, tick);
}

static void check_window(struct cpu_core *core)
{
    core->wants_window = core->graph.size < core->window && !core->trace.ended;
}

/* Gives CPU_NEVER if only a response can bring more work. */
TPK_INLINE uint64_t plan_next_event(struct cpu_core *core)
{
    struct cpu_engine *engine = core->trace.engine;
    check_window(core);
    if (core->ready_count > 0) {
        return core->ready[0].due;
    }
    if (can_issue_stalled(core)) {
        return core->edge + core->config.clock;
    }
    if (core->graph.size == 0 && core->wants_window) {
        /* gem5 would stop here for good, with the rest of the trace unread. */
        return engine->now;
    }
    if (core->graph.size == 0 &&
        core->free_entries[TPK_NODE_STORE] == core->config.store_buffer_size) {
        core->counters.last_tick = engine->now;
        core->has_finished = true;
        engine->busy_sources--;
    }
    return CPU_NEVER;
}

/* Gives the tick of the next event, or CPU_NEVER. */
TPK_INLINE uint64_t work(struct cpu_core *core)
{
    const uint64_t now = core->trace.engine->now;
    if (now > CPU_LAST_TICK) {
        cpu_trace_fail(&core->trace, TPK_ERROR_UNSUPPORTED,
                       "the delays up to here add up to more than the limit of 2^62 ticks");
        return CPU_NEVER;
    }
    core->edge = cpu_clock_edge(&core->clock, now, 0);
    if (core->wants_window) {
        core->wants_window = false;
        read_window(core);
    }
    while (can_issue_stalled(core)) {
        struct cpu_node *node = core->first_stalled;
        core->first_stalled = node->next_stalled;
        issue(core, node);
    }
    for (bool is_retry = core->executing != NULL;
         is_retry || (core->ready_count > 0 && core->ready[0].due <= now); is_retry = false) {
        if (!is_retry) {
            core->executing = pop_ready(core);
        }
        if (!execute(core, core->executing, is_retry)) {
            return CPU_NEVER;
        }
    }
    core->executing = NULL;
    return plan_next_event(core);
}

/* Goes straight on to the core's next event for as long as no other event comes before it. */
static void handle_event(void *owner)
{
    struct cpu_core *core = owner;
    for (uint64_t tick = 0; (tick = work(core)) != CPU_NEVER; core->counters.events++) {
        if (!cpu_skip_to(core->trace.engine, tick)) {
            schedule(core, tick);
            return;
        }
    }
}

static void retry(void *owner)
{
    struct cpu_core *core = owner;
    cpu_schedule(core->trace.engine, &core->event, core->trace.engine->now);
}

static bool take_response(void *owner, struct cpu_packet *response)
{
    struct cpu_core *core = owner;
    core->edge = cpu_clock_edge(&core->clock, core->trace.engine->now, 0);
    if (cpu_does(response, CPU_WRITES)) {
        core->free_entries[TPK_NODE_STORE]++;
    } else {
        struct cpu_node *load = &core->graph.nodes[response->token];
        core->free_entries[TPK_NODE_LOAD]++;
        cpu_graph_vacate(&core->graph, load);
        release_children(core, load, OTHER_EDGES);
        retire(core, load);
    }
    cpu_drop_packet(core->trace.engine, response);
    check_window(core);
    if (core->executing == NULL) {
        const uint64_t due = core->ready_count > 0 ? core->ready[0].due : 0;
        schedule(core, max64(due, core->edge + core->config.clock));
    }
    return true;
}

void cpu_core_init(struct cpu_core *core, const struct cpu_core_config *config, uint64_t line_bytes,
                   struct cpu_origin origin)
{
    *core = (struct cpu_core){
        .config = *config,
        .clock = cpu_clock_of(config->clock),
        .delay_scale = 1 / config->frequency_multiplier,
        .scales_delays = config->frequency_multiplier != 1,
        .line_bytes = line_bytes,
        .origin = origin,
        .event = cpu_event_of(handle_event, core),
        .port = {take_response, core, .retry = {retry, core}},
        .free_entries = {[TPK_NODE_LOAD] = config->load_buffer_size,
                         [TPK_NODE_STORE] = config->store_buffer_size,
                         [TPK_NODE_COMPUTE] = UINT64_MAX},
    };
}

uint64_t cpu_core_open(struct cpu_core *core, struct cpu_trace trace, uint32_t window)
{
    core->trace = trace;
    core->window = window;
    core->ready = calloc(2 * (size_t)window, sizeof *core->ready);
    if (core->ready == NULL || !cpu_graph_init(&core->graph, 2 * window)) {
        trace.engine->status = tpk_fail_memory(trace.engine->error);
        return CPU_NEVER;
    }
    read_window(core);
    read_window(core);
    return core->ready_count > 0 ? core->ready[0].due : CPU_NEVER;
}

void cpu_core_start(struct cpu_core *core, uint64_t offset)
{
    if (core->ready_count == 0) {
        return;
    }
    for (uint32_t i = 0; i < core->ready_count; i++) {
        core->ready[i].due -= offset;
    }
    core->trace.engine->busy_sources++;
    cpu_schedule(core->trace.engine, &core->event, core->ready[0].due);
}

void cpu_core_free(struct cpu_core *core)
{
    cpu_graph_free(&core->graph);
    free(core->ready);
}
