/* Seeded random numbers (SplitMix64), the same on every machine. Any value is a valid state.
 *
 * C leaves the order of operands and initialisers open, so draw once per statement. */
#ifndef TESTS_SUPPORT_RANDOM_H
#define TESTS_SUPPORT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct rng {
    uint64_t state;
} rng;

static inline uint64_t scramble(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

static inline uint64_t random_bits(rng *random)
{
    random->state += 0x9e3779b97f4a7c15U;
    return scramble(random->state);
}

static inline uint32_t random_below(rng *random, uint32_t limit)
{
    return (uint32_t)(((random_bits(random) >> 32) * limit) >> 32);
}

static inline bool one_in(rng *random, uint32_t odds)
{
    return random_below(random, odds) == 0;
}

#define RANDOM_ITEM(random, array) \
    ((array)[random_below(random, (uint32_t)(sizeof(array) / sizeof((array)[0])))])

#endif
