/* Time in the GPU model. The SMs count whole core cycles. What runs on another clock, or in steps
 * within a cycle, uses fine time: 256ths of a core cycle. */
#ifndef SIM_GPU_CLOCK_H
#define SIM_GPU_CLOCK_H

#include "memory/bits.h"

enum { GPU_FINE_BITS = 8, GPU_FINE_CYCLE = 1 << GPU_FINE_BITS };

/* Later than any time, whole or fine, with room to add a delay. */
#define GPU_NEVER (UINT64_C(1) << 62)

/* The parts of the GPU take turns to simulate a window of at most this many cycles. */
enum { GPU_MAX_WINDOW = 256 };

static inline uint64_t gpu_fine(uint64_t cycle)
{
    return cycle << GPU_FINE_BITS;
}

static inline uint64_t gpu_cycle_of(uint64_t fine)
{
    return fine >> GPU_FINE_BITS;
}

/* The first cycle that begins at or after a fine time. */
static inline uint64_t gpu_cycle_from(uint64_t fine)
{
    return gpu_cycle_of(fine + GPU_FINE_CYCLE - 1);
}

/* In fine time, of something that happens `rate` times a core cycle. */
static inline uint32_t gpu_period(double rate)
{
    const double period = GPU_FINE_CYCLE / rate + 0.5;
    return period < 1 ? 1 : period > UINT32_MAX ? UINT32_MAX : (uint32_t)period;
}

#endif
