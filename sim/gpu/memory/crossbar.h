/* A crossbar with a queue at each input. Each output takes one packet a cycle, first come first
 * served, and a packet that waits for its output holds up those behind it. */
#ifndef SIM_GPU_MEMORY_CROSSBAR_H
#define SIM_GPU_MEMORY_CROSSBAR_H

#include "gpu/heap.h"
#include "gpu/packet.h"

typedef struct gpu_crossbar {
    gpu_queue *inputs, *outputs;
    uint32_t input_count;
    uint32_t period; /* fine */
    uint64_t *output_free_at;
    struct gpu_crossbar_input *states;
    uint16_t *blocked; /* inputs that found their output full, longest waiting first */
    uint32_t blocked_count;
} gpu_crossbar;

/* The queues get storage for the given depths. Check heap->failed afterwards. */
void gpu_crossbar_init(gpu_crossbar *crossbar, gpu_heap *heap, uint32_t period, uint32_t inputs,
                       size_t input_depth, uint32_t outputs, size_t output_depth);

/* Moves the packets that reach the front of an input in a window, and stamps each with the time at
 * which it crosses. An input whose output is full waits for the next window. */
void gpu_crossbar_run(gpu_crossbar *crossbar, uint64_t start, uint64_t end);

#endif
