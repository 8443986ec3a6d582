#include "gpu/memory/crossbar.h"

#include "util/bits.h"

enum { NO_INPUT = UINT16_MAX };

struct gpu_crossbar_input {
    uint64_t front_at; /* fine; when the first packet may ask for its output */
    uint16_t next;     /* that asks in the same cycle */
    bool blocked;
};

/* The inputs that ask in each cycle of the window. The last list takes those that ask later. */
typedef struct calendar {
    uint64_t start; /* fine */
    uint64_t cycles;
    uint16_t first[GPU_MAX_WINDOW + 1];
} calendar;

static gpu_queue *make_queues(gpu_heap *heap, uint32_t count, size_t depth)
{
    gpu_queue *queues = gpu_heap_take(heap, count, sizeof *queues);
    for (uint32_t i = 0; i < count && !heap->failed; i++) {
        gpu_packet *base = gpu_heap_take(heap, gpu_queue_capacity(depth), sizeof *base);
        queues[i] = (gpu_queue){base, base, base == NULL ? NULL : base + depth, base};
    }
    return queues;
}

void gpu_crossbar_init(gpu_crossbar *crossbar, gpu_heap *heap, uint32_t period, uint32_t inputs,
                       size_t input_depth, uint32_t outputs, size_t output_depth)
{
    *crossbar = (gpu_crossbar){.input_count = inputs, .period = period};
    crossbar->output_free_at = gpu_heap_take(heap, outputs, sizeof *crossbar->output_free_at);
    crossbar->states = gpu_heap_take(heap, inputs, sizeof *crossbar->states);
    crossbar->blocked = gpu_heap_take(heap, inputs, sizeof *crossbar->blocked);
    crossbar->inputs = make_queues(heap, inputs, input_depth);
    crossbar->outputs = make_queues(heap, outputs, output_depth);
}

TPK_INLINE void book(calendar *asks, struct gpu_crossbar_input *state, uint32_t input,
                     uint64_t time)
{
    uint16_t *first = &asks->first[min64(gpu_cycle_of(time - asks->start), asks->cycles)];
    state->next = *first;
    *first = (uint16_t)input;
}

TPK_INLINE void book_front(gpu_crossbar *crossbar, calendar *asks, uint32_t input)
{
    struct gpu_crossbar_input *state = &crossbar->states[input];
    state->front_at =
        max64(max64(state->front_at, asks->start), crossbar->inputs[input].head->time);
    book(asks, state, input, state->front_at);
}

/* The lists are last in, first out, so the input that has been blocked longest goes in last. */
TPK_INLINE bool book_all(gpu_crossbar *crossbar, calendar *asks)
{
    bool any = false;
    for (uint32_t input = 0; input < crossbar->input_count; input++) {
        if (crossbar->inputs[input].head != crossbar->inputs[input].tail) {
            any = true;
            if (!crossbar->states[input].blocked) {
                book_front(crossbar, asks, input);
            }
        }
    }
    while (crossbar->blocked_count > 0) {
        const uint32_t input = crossbar->blocked[--crossbar->blocked_count];
        crossbar->states[input].blocked = false;
        book_front(crossbar, asks, input);
    }
    return any;
}

TPK_INLINE void transfer(gpu_crossbar *crossbar, calendar *asks, uint32_t input)
{
    struct gpu_crossbar_input *state = &crossbar->states[input];
    gpu_queue *source = &crossbar->inputs[input];
    const gpu_packet *packet = source->head;
    const uint32_t output = packet->to;
    gpu_queue *sink = &crossbar->outputs[output];
    if (TPK_UNLIKELY(gpu_queue_is_full(sink))) {
        state->blocked = true;
        crossbar->blocked[crossbar->blocked_count++] = (uint16_t)input;
        return;
    }
    const uint64_t time = max64(state->front_at, crossbar->output_free_at[output]);
    crossbar->output_free_at[output] = time + crossbar->period;
    gpu_packet *copy = sink->tail++;
    *copy = *packet;
    copy->time = time;

    /* Accel-Sim serves its outputs in ascending order, so a packet for a later one can follow in
     * the same cycle. A queue's storage has a spare packet, which makes this read safe. */
    const gpu_packet *next = ++source->head;
    const uint64_t empty = all_if(next == source->tail);
    const uint64_t behind = time + (crossbar->period & all_if(next->to <= output));
    state->front_at = max64(behind, next->time & ~empty);
    book(asks, state, input, state->front_at | empty);
}

TPK_CLONED static void run_crossbar(gpu_crossbar *shared, uint64_t start, uint64_t end)
{
    gpu_crossbar crossbar = *shared;
    calendar asks;
    asks.start = gpu_fine(start);
    asks.cycles = end - start;
    memset(asks.first, 0xff, sizeof asks.first);
    if (book_all(&crossbar, &asks)) {
        for (uint64_t cycle = 0; cycle < asks.cycles; cycle++) {
            for (uint32_t input; (input = asks.first[cycle]) != NO_INPUT;) {
                asks.first[cycle] = crossbar.states[input].next;
                transfer(&crossbar, &asks, input);
            }
        }
    }
    shared->blocked_count = crossbar.blocked_count;
}

void gpu_crossbar_run(gpu_crossbar *crossbar, uint64_t start, uint64_t end)
{
    run_crossbar(crossbar, start, end);
}
