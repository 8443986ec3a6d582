/* One sector's request or reply, and the queues that carry them. */
#ifndef SIM_GPU_PACKET_H
#define SIM_GPU_PACKET_H

#include <string.h>

#include "gpu/clock.h"

/* The low two bits are a gpu_access_type. */
enum gpu_packet_kind {
    GPU_PACKET_WRITE = 1 << 0,
    GPU_PACKET_LOCAL = 1 << 1,
    GPU_PACKET_TYPE = GPU_PACKET_WRITE | GPU_PACKET_LOCAL,
    GPU_PACKET_SKIPS_L1 = 1 << 2,
    GPU_PACKET_ATOMIC = 1 << 3,
};

typedef struct gpu_packet {
    uint64_t time; /* fine; from when the next stage can take it */
    uint64_t address;
    uint32_t detail;  /* the bytes of a write or an atomic; the L1 line that a read will fill */
    uint32_t op;      /* index of the instruction that caused it */
    uint16_t request; /* the SM's record of that execution */
    uint8_t warp;
    uint8_t kind;
    uint16_t from, to; /* an SM and a slice, or a slice and an SM */
} gpu_packet;

/* Packets lie in one run from `head` to `tail`. There is room while `tail` is below `limit`. */
typedef struct gpu_queue {
    gpu_packet *head, *tail, *limit;
    gpu_packet *base;
} gpu_queue;

/* The storage for a queue whose limit is never more than `depth` past its head. */
static inline size_t gpu_queue_capacity(size_t depth)
{
    return 2 * depth + 1;
}

static inline size_t gpu_queue_size(const gpu_queue *queue)
{
    return (size_t)(queue->tail - queue->head);
}

static inline bool gpu_queue_is_full(const gpu_queue *queue)
{
    return queue->tail >= queue->limit;
}

/* Begins a window in which the queue may hold `depth` packets. Going back to the start of the
 * storage whenever that is cheap keeps a short queue in few cache lines. */
static inline void gpu_queue_open(gpu_queue *queue, size_t depth)
{
    const size_t size = gpu_queue_size(queue);
    if ((size_t)(queue->head - queue->base) > size) {
        memcpy(queue->base, queue->head, size * sizeof *queue->head);
        queue->head = queue->base;
        queue->tail = queue->base + size;
    }
    queue->limit = queue->head + depth;
}

#endif
