#include "codec/cpu/numbers.h"

enum { LONGEST_WINDOW = 64, OUTLIER_STRAIN = 12, BREAKING_STRAIN = 30 };

static uint64_t common_divisor(uint64_t larger, uint64_t smaller)
{
    while (smaller > 1) {
        const uint64_t rest = larger % smaller;
        larger = smaller;
        smaller = rest;
    }
    return smaller == 1 ? 1 : larger;
}

static void set_unit(tpk_buffer *channel, tpk_scale *scale, uint64_t unit)
{
    *scale = (tpk_scale){.unit = unit, .window = scale->window};
    tpk_put_byte(&channel[CHANNEL_CODES], CODE_UNIT);
    tpk_put_varint(&channel[CHANNEL_CODES], unit);
}

/* The unit shrinks for frequent outliers, but not for a rare one. */
static uint64_t scale_outlier(tpk_buffer *channel, tpk_scale *scale, uint64_t magnitude)
{
    scale->strain += OUTLIER_STRAIN;
    if (scale->strain <= BREAKING_STRAIN) {
        tpk_put_byte(&channel[CHANNEL_CODES], CODE_UNSCALED);
        return magnitude;
    }
    set_unit(channel, scale, common_divisor(magnitude, scale->unit));
    return magnitude / scale->unit;
}

/* The unit grows when a whole window of values allows it. */
static uint64_t scale_down(tpk_buffer *channel, tpk_scale *scale, uint64_t magnitude)
{
    const uint64_t multiple = scale->unit > 1 ? magnitude / scale->unit : magnitude;
    if (multiple * scale->unit != magnitude) {
        return scale_outlier(channel, scale, magnitude);
    }
    const uint64_t divisor = common_divisor(multiple, scale->divisor);
    scale->strain -= scale->strain > 0;
    scale->divisor = divisor;
    if (++scale->seen < scale->window) {
        return multiple;
    }
    scale->window *= scale->window < LONGEST_WINDOW ? 2 : 1;
    scale->seen = 0;
    scale->divisor = 0;
    if (divisor > 1) {
        set_unit(channel, scale, scale->unit * divisor);
    }
    return multiple / divisor;
}

void tpk_put_number(tpk_buffer *channel, tpk_scale *scale, uint64_t value)
{
    const bool negative = value >> 63;
    uint64_t magnitude = tpk_magnitude(value);
    if (scale->window > 0 && magnitude > 0) {
        magnitude = scale_down(channel, scale, magnitude);
    }
    const uint64_t small_code = CODE_ZERO + tpk_select(negative, 0 - magnitude, magnitude);
    if (small_code - CODE_SMALL <= UINT8_MAX - CODE_SMALL) {
        tpk_put_byte(&channel[CHANNEL_CODES], (unsigned)small_code);
        return;
    }
    const unsigned lower_bytes = (tpk_bit_width(magnitude) - 1) / 8;
    tpk_put_byte(&channel[CHANNEL_CODES],
                 CODE_POSITIVE + (CODE_NEGATIVE - CODE_POSITIVE) * negative + lower_bytes);
    tpk_put_byte(&channel[CHANNEL_TOPS], (unsigned)(magnitude >> (8 * lower_bytes)));
    uint8_t *room = tpk_buffer_reserve(&channel[CHANNEL_LOWS], sizeof magnitude);
    if (room != NULL) {
        tpk_store64(room, magnitude);
        channel[CHANNEL_LOWS].size += lower_bytes;
    }
}

uint64_t tpk_get_rescaled_number(tpk_span *channel, tpk_scale *scale, unsigned code)
{
    tpk_span *codes = &channel[CHANNEL_CODES];
    const uint64_t unit = code == CODE_UNIT ? (scale->unit = tpk_get_varint(codes)) : 1;
    const unsigned next = tpk_get_byte(codes);
    if ((code != CODE_UNIT && code != CODE_UNSCALED) || next < CODE_POSITIVE) {
        codes->failed = true;
        return 0;
    }
    return (next >= CODE_SMALL ? (uint64_t)next - CODE_ZERO : tpk_get_multiple(channel, next)) *
           unit;
}

void tpk_put_choice(tpk_buffer *channel, tpk_scale *scale, tpk_choices *choices, bool missed_before,
                    uint64_t value)
{
    const unsigned rank = tpk_rank_of(choices, value);
    if (rank < CHOICE_COUNT) {
        tpk_put_byte(&channel[CHANNEL_CODES], rank);
    } else {
        tpk_put_number(channel, scale, value);
    }
    tpk_promote(choices, rank, value, missed_before);
}
