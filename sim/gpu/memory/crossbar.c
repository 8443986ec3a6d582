#include "gpu/memory/crossbar.h"

#include "gpu/config/config.h"
#include "util/bits.h"

enum { NO_INPUT = UINT16_MAX, WORD = 64, MAX_WORDS = GPU_MAX_SLICES / WORD, FRACTION_BITS = 40 };
_Static_assert(GPU_MAX_SMS <= GPU_MAX_SLICES && MAX_WORDS <= 16, "the size of a set of ports");

/* Its ticks are the crossbar's own cycles, counted from `start`. One past the last means "later".
 */
typedef struct window {
    uint64_t start, length; /* fine */
    uint64_t ticks_per_fine;
    uint32_t input_words, output_words;
    uint64_t *wanted, *closed; /* sets of outputs */
    uint16_t *first_input;     /* that starts to ask, for each tick */
} window;

static uint32_t words_for(uint32_t members)
{
    return (members + WORD - 1) / WORD;
}

void gpu_crossbar_init(gpu_crossbar *crossbar, gpu_heap *heap, const gpu_crossbar_shape *shape)
{
    *crossbar = (gpu_crossbar){.shape = *shape, .heap = heap};
    crossbar->inputs = gpu_heap_take(heap, shape->inputs, sizeof *crossbar->inputs);
    crossbar->outputs = gpu_heap_take(heap, shape->outputs, sizeof *crossbar->outputs);
    crossbar->asking =
        gpu_heap_take(heap, (size_t)shape->outputs * words_for(shape->inputs), sizeof(uint64_t));
    crossbar->reopening = gpu_heap_take(
        heap, (size_t)(GPU_MAX_WINDOW + 1) * words_for(shape->outputs), sizeof(uint64_t));
    for (uint32_t i = 0; i < shape->inputs && !heap->failed; i++) {
        crossbar->inputs[i].queue = gpu_ring_make(heap, sizeof(gpu_packet));
    }
    for (uint32_t i = 0; i < shape->outputs && !heap->failed; i++) {
        crossbar->outputs[i].queue = gpu_ring_make(heap, sizeof(gpu_packet));
        crossbar->outputs[i].turn = (uint16_t)(shape->inputs - 1);
    }
}

/* The first tick at or after a time that is past the window's start. */
TPK_INLINE uint32_t tick_from(const window *span, uint64_t time)
{
    return (uint32_t)(min64(time - span->start - 1, span->length - 1) * span->ticks_per_fine >>
                      FRACTION_BITS) +
           1;
}

TPK_INLINE void book(const window *span, gpu_crossbar_input *input, uint32_t number, uint32_t tick)
{
    input->next = span->first_input[tick];
    span->first_input[tick] = (uint16_t)number;
}

/* Asking twice does no harm, so each window can begin with every input asking afresh. */
TPK_INLINE void ask(const gpu_crossbar *crossbar, const window *span, uint32_t number)
{
    gpu_crossbar_input *input = &crossbar->inputs[number];
    const uint32_t output = gpu_packet_at(&input->queue, input->queue.head)->to;
    crossbar->asking[output * span->input_words + number / WORD] |= bit(number % WORD);
    crossbar->outputs[output].asking_words |= (uint16_t)bit(number / WORD);
    span->wanted[output / WORD] |= bit(output % WORD);
}

/* Closes an output whose buffer has been full, unless a packet has left it by `time`. */
TPK_INLINE void check_room(const gpu_crossbar *crossbar, const window *span, uint32_t number,
                           uint64_t time)
{
    const gpu_crossbar_output *output = &crossbar->outputs[number];
    const uint32_t oldest = output->queue.tail - crossbar->shape.buffer;
    const uint64_t room_at =
        (int32_t)(output->departed - oldest) > 0
            ? gpu_packet_at(&output->queue, oldest)->time - crossbar->shape.departure_delay
            : GPU_NEVER;
    if (room_at > time) {
        span->closed[number / WORD] |= bit(number % WORD);
        crossbar->reopening[tick_from(span, room_at) * span->output_words + number / WORD] |=
            bit(number % WORD);
    }
}

/* Takes the input whose turn it is off the output's set, and returns its number. */
TPK_INLINE uint32_t grant(const gpu_crossbar *crossbar, const window *span, uint32_t number)
{
    gpu_crossbar_output *output = &crossbar->outputs[number];
    uint64_t *asking = &crossbar->asking[number * span->input_words];
    const uint32_t own_word = output->turn / WORD;
    const uint64_t later = asking[own_word] & (UINT64_MAX - 1) << output->turn % WORD;
    const uint32_t other_word = first_from(output->asking_words, own_word + 1);
    const uint64_t wraps = all_if(later == 0);
    const uint32_t word = own_word ^ ((own_word ^ other_word) & (uint32_t)wraps);
    const unsigned place = first_of(later | (asking[other_word] & wraps));
    asking[word] ^= bit(place);
    output->asking_words ^= (uint16_t)((asking[word] == 0) << word);
    span->wanted[number / WORD] ^= (uint64_t)(output->asking_words == 0) << number % WORD;
    output->turn = (uint16_t)(word * WORD + place);
    return output->turn;
}

TPK_INLINE void transfer(const gpu_crossbar *crossbar, const window *span, uint32_t number,
                         uint64_t time)
{
    const uint32_t from = grant(crossbar, span, number);
    gpu_crossbar_input *input = &crossbar->inputs[from];
    gpu_ring *sink = &crossbar->outputs[number].queue;
    gpu_packet *copy = gpu_push_packet(crossbar->heap, sink);
    *copy = *gpu_packet_at(&input->queue, input->queue.head++);
    copy->time = time;
    if (gpu_ring_size(sink) >= crossbar->shape.buffer) {
        check_room(crossbar, span, number, time);
    }
    __builtin_prefetch(gpu_packet_at(&input->queue, input->queue.head + 2));
    const uint64_t next = gpu_first_time(&input->queue);
    if (next <= time) {
        ask(crossbar, span, from);
    } else {
        book(span, input, from, tick_from(span, next));
    }
}

/* As in Accel-Sim the outputs go in ascending order, so an input can send again to a later one. */
TPK_INLINE void run_tick(const gpu_crossbar *crossbar, const window *span, uint32_t tick)
{
    const uint64_t time = span->start + (uint64_t)tick * crossbar->shape.period;
    for (uint32_t input = span->first_input[tick]; input != NO_INPUT;) {
        ask(crossbar, span, input);
        input = crossbar->inputs[input].next;
    }
    uint64_t *reopening = &crossbar->reopening[tick * span->output_words];
    for (uint32_t word = 0; word < span->output_words; word++) {
        uint64_t open = ~(span->closed[word] &= ~reopening[word]);
        reopening[word] = 0;
        for (uint64_t due; (due = span->wanted[word] & open) != 0;) {
            open &= ~(due ^ (due - 1));
            transfer(crossbar, span, word * WORD + first_of(due), time);
        }
    }
}

/* False if no input has a packet. */
TPK_INLINE bool begin_window(const gpu_crossbar *crossbar, const window *span)
{
    bool any = false;
    for (uint32_t number = 0; number < crossbar->shape.inputs; number++) {
        gpu_crossbar_input *input = &crossbar->inputs[number];
        if (gpu_ring_size(&input->queue) != 0) {
            const uint64_t time = gpu_first_time(&input->queue);
            book(span, input, number, time <= span->start ? 0 : tick_from(span, time));
            any = true;
        }
    }
    for (uint32_t number = 0; any && number < crossbar->shape.outputs; number++) {
        if (gpu_ring_size(&crossbar->outputs[number].queue) >= crossbar->shape.buffer) {
            check_room(crossbar, span, number, span->start);
        }
    }
    return any;
}

TPK_CLONED static void run_crossbar(const gpu_crossbar *shared, uint64_t start, uint64_t end)
{
    const gpu_crossbar crossbar = *shared;
    const uint64_t period = crossbar.shape.period;
    const uint64_t first = (start + period - 1) / period;
    const uint32_t ticks = (uint32_t)((end + period - 1) / period - first);
    uint64_t wanted[MAX_WORDS] = {0};
    uint64_t closed[MAX_WORDS] = {0};
    uint16_t first_input[GPU_MAX_WINDOW + 1];
    memset(first_input, 0xff, sizeof first_input);
    const window span = {.start = first * period,
                         .length = ticks * period,
                         .ticks_per_fine = bit(FRACTION_BITS) / period + 1,
                         .input_words = words_for(crossbar.shape.inputs),
                         .output_words = words_for(crossbar.shape.outputs),
                         .wanted = wanted,
                         .closed = closed,
                         .first_input = first_input};
    if (ticks == 0 || !begin_window(&crossbar, &span)) {
        return;
    }
    for (uint32_t tick = 0; tick < ticks; tick++) {
        run_tick(&crossbar, &span, tick);
    }
    memset(&crossbar.reopening[ticks * span.output_words], 0, span.output_words * sizeof(uint64_t));
}

void gpu_crossbar_run(gpu_crossbar *crossbar, uint64_t start, uint64_t end)
{
    run_crossbar(crossbar, start, end);
}
