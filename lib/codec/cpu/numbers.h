/* How the gem5 models store a number that they failed to predict. docs/format-cpu.md specifies it.
 *
 * A channel is three columns, for codes, top bytes and lower bytes. Each has statistics of its own
 * for the compressor's entropy stage, and whole bytes keep repeats visible to its match finder. */
#ifndef TPK_CODEC_CPU_NUMBERS_H
#define TPK_CODEC_CPU_NUMBERS_H

#include "codec/model.h"
#include "util/bits.h"

enum { CHANNEL_CODES, CHANNEL_TOPS, CHANNEL_LOWS, CHANNEL_COLUMNS };

enum {
    CHOICE_COUNT = 4, /* codes below this are ranks among a context's choices */
    CODE_UNIT = 4,
    CODE_POSITIVE = 8, /* plus the number of lower bytes */
    CODE_NEGATIVE = 16,
    CODE_SMALL = 24, /* from here on, the value is the code less CODE_ZERO */
    CODE_ZERO = 72
};

/* The values that were recently right in one context. The first is the prediction. */
typedef struct tpk_choices {
    uint64_t values[CHOICE_COUNT];
} tpk_choices;

/* Values are stored in multiples of a unit, such as a clock period or a cache line. */
typedef struct tpk_scale {
    uint64_t unit;
    /* For the encoder: the greatest common divisor of the values in a window, of which it has
     * `seen` so far. With a window of 0 the unit stays 1. */
    uint64_t divisor;
    uint32_t window, seen;
} tpk_scale;

void tpk_put_number(tpk_buffer *channel, tpk_scale *scale, uint64_t value);

/* The rest of a number whose code is neither a rank nor small. */
uint64_t tpk_get_long_number(tpk_span *channel, tpk_scale *scale, unsigned code);

TPK_INLINE uint64_t tpk_finish_number(tpk_span *channel, tpk_scale *scale, unsigned code)
{
    return code >= CODE_SMALL ? ((uint64_t)code - CODE_ZERO) * scale->unit
                              : tpk_get_long_number(channel, scale, code);
}

/* Where the value is among the choices, or CHOICE_COUNT. */
TPK_INLINE unsigned tpk_rank_of(const tpk_choices *choices, uint64_t value)
{
    unsigned rank = 0;
    while (rank < CHOICE_COUNT && choices->values[rank] != value) {
        rank++;
    }
    return rank;
}

/* Moves a value of rank 1 or more to the second place. Only a second miss in a row unseats the
 * prediction, so that leaving a loop costs one miss and not two. */
TPK_INLINE void tpk_promote(tpk_choices *choices, unsigned rank, uint64_t value, bool missed_before)
{
    uint64_t *values = choices->values;
    values[3] = rank > 2 ? values[2] : values[3];
    values[2] = rank > 1 ? values[1] : values[2];
    values[1] = missed_before ? values[0] : value;
    values[0] = missed_before ? value : values[0];
}

/* A rank if the value has one, else the number. */
void tpk_put_choice(tpk_buffer *channel, tpk_scale *scale, tpk_choices *choices, bool missed_before,
                    uint64_t value);

TPK_INLINE uint64_t tpk_get_choice(tpk_span *channel, tpk_scale *scale, tpk_choices *choices,
                                   bool missed_before)
{
    const unsigned code = tpk_get_byte(&channel[CHANNEL_CODES]);
    const uint64_t value =
        code < CHOICE_COUNT ? choices->values[code] : tpk_finish_number(channel, scale, code);
    if (code > 0) {
        tpk_promote(choices, code, value, missed_before);
    }
    return value;
}

TPK_INLINE uint64_t tpk_magnitude(uint64_t value)
{
    return value >> 63 ? 0 - value : value;
}

#endif
