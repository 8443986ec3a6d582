/* Rounding to a clock's edges. Every event does it, so it multiplies instead of dividing. */
#ifndef SIM_CPU_CLOCK_H
#define SIM_CPU_CLOCK_H

#include <stdint.h>

#include "util/bits.h"

struct cpu_clock {
    uint64_t period;
    uint64_t inverse;     /* 2^64 / period, rounded up */
    uint64_t exact_below; /* the times for which that rounding cannot show */
};

static inline struct cpu_clock cpu_clock_of(uint64_t period)
{
    return (struct cpu_clock){period, UINT64_MAX / period + 1,
                              period > 1 ? UINT64_MAX / period : 0};
}

/* The whole periods in `time`. */
static inline uint64_t cpu_clock_periods(const struct cpu_clock *clock, uint64_t time)
{
    return TPK_LIKELY(time < clock->exact_below)
               ? (uint64_t)((unsigned __int128)time * clock->inverse >> 64)
               : time / clock->period;
}

/* The number of the first edge at or after `time`. */
static inline uint64_t cpu_clock_cycle(const struct cpu_clock *clock, uint64_t time)
{
    return cpu_clock_periods(clock, time + clock->period - 1);
}

/* The time of the edge that comes `cycles` after that one. */
static inline uint64_t cpu_clock_edge(const struct cpu_clock *clock, uint64_t time, uint64_t cycles)
{
    return (cpu_clock_cycle(clock, time) + cycles) * clock->period;
}

#endif
