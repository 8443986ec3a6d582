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
    CHOICE_COUNT = 4,  /* codes below this are ranks among a context's choices */
    CODE_UNIT = 4,     /* a new unit follows, then the number */
    CODE_UNSCALED = 5, /* the number that follows is in ones */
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
    /* The rest is the encoder's. With a window of 0, the unit stays 1. */
    uint32_t window, seen;
    uint64_t divisor; /* of all the multiples seen in this window */
    uint32_t strain;  /* from recent values that were no multiple */
} tpk_scale;

void tpk_put_number(tpk_buffer *channel, tpk_scale *scale, uint64_t value);

/* Chooses without a branch, where the condition is as good as random. */
TPK_INLINE uint64_t tpk_select(bool condition, uint64_t if_true, uint64_t if_false)
{
    return if_false ^ ((if_true ^ if_false) & (0 - (uint64_t)condition));
}

/* The bytes that follow a positive or negative code. */
TPK_INLINE uint64_t tpk_get_multiple(tpk_span *channel, unsigned code)
{
    tpk_span *lows = &channel[CHANNEL_LOWS];
    const unsigned lower_bytes = code % 8;
    if (TPK_UNLIKELY(tpk_span_left(lows) < lower_bytes)) {
        lows->failed = true;
        return 0;
    }
    uint64_t magnitude = (uint64_t)tpk_get_byte(&channel[CHANNEL_TOPS]) << (8 * lower_bytes);
    if (TPK_LIKELY(lows->at != NULL)) {
        magnitude |= tpk_load64(lows->at) & ((UINT64_C(1) << (8 * lower_bytes)) - 1);
        lows->at += lower_bytes;
    }
    const uint64_t sign = 0 - (uint64_t)(code / CODE_NEGATIVE);
    return (magnitude ^ sign) - sign;
}

/* The rest of a number whose code is below CODE_POSITIVE. */
uint64_t tpk_get_rescaled_number(tpk_span *channel, tpk_scale *scale, unsigned code);

/* The rest of a number whose code is not small. */
TPK_INLINE uint64_t tpk_get_long_number(tpk_span *channel, tpk_scale *scale, unsigned code)
{
    return TPK_LIKELY(code >= CODE_POSITIVE) ? tpk_get_multiple(channel, code) * scale->unit
                                             : tpk_get_rescaled_number(channel, scale, code);
}

TPK_INLINE uint64_t tpk_finish_number(tpk_span *channel, tpk_scale *scale, unsigned code)
{
    return code >= CODE_SMALL ? ((uint64_t)code - CODE_ZERO) * scale->unit
                              : tpk_get_long_number(channel, scale, code);
}

/* Where the value first is among the choices, or CHOICE_COUNT. */
TPK_INLINE unsigned tpk_rank_of(const tpk_choices *choices, uint64_t value)
{
    unsigned matches = 1U << CHOICE_COUNT;
    for (unsigned rank = 0; rank < CHOICE_COUNT; rank++) {
        matches |= (unsigned)(choices->values[rank] == value) << rank;
    }
    return (unsigned)__builtin_ctz(matches);
}

/* Moves a value to the second place, unless its rank is 0. Only a second miss in a row unseats the
 * prediction, so that leaving a loop costs one miss and not two. */
TPK_INLINE void tpk_promote(tpk_choices *choices, unsigned rank, uint64_t value, bool missed_before)
{
    uint64_t *values = choices->values;
    const size_t place = rank > 0 && !missed_before;
    values[3] = values[3 - (rank > 2)];
    values[2] = values[2 - (rank > 1)];
    values[1] = values[1 - (rank > 0)];
    values[place] = value;
}

/* A rank if the value has one, else the number. */
void tpk_put_choice(tpk_buffer *channel, tpk_scale *scale, tpk_choices *choices, bool missed_before,
                    uint64_t value);

TPK_INLINE uint64_t tpk_get_choice(tpk_span *channel, tpk_scale *scale, tpk_choices *choices,
                                   bool missed_before)
{
    const unsigned code = tpk_get_byte(&channel[CHANNEL_CODES]);
    uint64_t value = tpk_select(code < CHOICE_COUNT, choices->values[code % CHOICE_COUNT],
                                ((uint64_t)code - CODE_ZERO) * scale->unit);
    if (code - CHOICE_COUNT < CODE_SMALL - CHOICE_COUNT) {
        value = tpk_get_long_number(channel, scale, code);
    }
    tpk_promote(choices, code, value, missed_before);
    return value;
}

TPK_INLINE uint64_t tpk_magnitude(uint64_t value)
{
    return value < 0 - value ? value : 0 - value;
}

#endif
