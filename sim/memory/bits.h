/* Sets of up to 64 members in one word, and arithmetic on times without branches. */
#ifndef SIM_MEMORY_BITS_H
#define SIM_MEMORY_BITS_H

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t min64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t bit(unsigned position)
{
    return UINT64_C(1) << position;
}

/* Every bit or none. */
static inline uint64_t all_if(bool condition)
{
    return -(uint64_t)condition;
}

static inline uint64_t rotate_right(uint64_t word, unsigned count)
{
    return word >> (count % 64) | word << (-count % 64);
}

/* `set` is not empty. */
static inline unsigned first_of(uint64_t set)
{
    return (unsigned)__builtin_ctzll(set);
}

/* The first member at or after `start`, going round. `set` is not empty. */
static inline unsigned first_from(uint64_t set, unsigned start)
{
    return (first_of(rotate_right(set, start)) + start) % 64;
}

/* `alarms` has a bit for each time modulo 64. Gives the first from `now` on, or UINT64_MAX. */
static inline uint64_t next_alarm(uint64_t alarms, uint64_t now)
{
    return (now + first_of(rotate_right(alarms, (unsigned)now) | bit(63))) | all_if(alarms == 0);
}

#endif
