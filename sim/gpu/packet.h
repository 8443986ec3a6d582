/* One sector's request or reply, and the queues that carry them. */
#ifndef SIM_GPU_PACKET_H
#define SIM_GPU_PACKET_H

#include <string.h>

#include "gpu/clock.h"
#include "gpu/heap.h"

/* The low two bits are a gpu_access_type. */
enum gpu_packet_kind {
    GPU_PACKET_WRITE = 1 << 0,
    GPU_PACKET_LOCAL = 1 << 1,
    GPU_PACKET_TYPE = GPU_PACKET_WRITE | GPU_PACKET_LOCAL,
    GPU_PACKET_SKIPS_L1 = 1 << 2,
    GPU_PACKET_ATOMIC = 1 << 3,
    GPU_PACKET_UNAWAITED = 1 << 4, /* a cache's own, for which no instruction waits */
    GPU_PACKET_PREFETCH = 1 << 5,
    GPU_PACKET_SILENT = 1 << 6,    /* L2's own, which is not counted and gets no reply */
    GPU_PACKET_FORWARDED = 1 << 7, /* by one half of L2 to the other */
};

#define GPU_NO_OP UINT32_MAX

typedef struct gpu_packet {
    uint64_t time; /* fine; from when the next stage can take it */
    uint64_t address;
    uint32_t detail;  /* the bytes of a write or an atomic; the L1 line that a read will fill */
    uint32_t op;      /* index of the instruction that caused it, or GPU_NO_OP */
    uint16_t request; /* the SM's record of that execution */
    uint8_t warp;
    uint8_t kind;
    uint16_t from, to; /* the SM that asked, and the slice or port that it is for */
} gpu_packet;

static inline gpu_packet *gpu_packet_at(const gpu_ring *queue, uint32_t position)
{
    return gpu_ring_at(queue, position, sizeof(gpu_packet));
}

static inline gpu_packet *gpu_push_packet(gpu_heap *heap, gpu_ring *queue)
{
    /* There are more queues than the processor can follow by itself, and another core may have
     * read this one last. Compilers leave out x86's prefetch for writing, which is always safe. */
    gpu_packet *packet = gpu_ring_push(heap, queue, sizeof *packet);
    const gpu_packet *later = gpu_packet_at(queue, queue->tail + 7);
#ifdef __x86_64__
    __asm__("prefetchw (%0)" : : "r"(later));
#else
    __builtin_prefetch(later, 1);
#endif
    return packet;
}

/* Of the first packet; at least GPU_NEVER if there is none. */
static inline uint64_t gpu_first_time(const gpu_ring *queue)
{
    return gpu_packet_at(queue, queue->head)->time |
           (GPU_NEVER & all_if(queue->head == queue->tail));
}

#endif
