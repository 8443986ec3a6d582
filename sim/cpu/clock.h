/* Rounding to a clock's edges. Every event does it, so it multiplies instead of dividing. */
#ifndef SIM_CPU_CLOCK_H
#define SIM_CPU_CLOCK_H

#include <stdint.h>

struct cpu_clock {
    uint64_t period;
    uint64_t inverse;
};

static inline struct cpu_clock cpu_clock_of(uint64_t period)
{
    return (struct cpu_clock){period, UINT64_MAX / period};
}

/* The whole periods in `time`. */
static inline uint64_t cpu_clock_periods(const struct cpu_clock *clock, uint64_t time)
{
    const uint64_t at_most_one_short = (uint64_t)((unsigned __int128)time * clock->inverse >> 64);
    return at_most_one_short + (time - at_most_one_short * clock->period >= clock->period);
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
