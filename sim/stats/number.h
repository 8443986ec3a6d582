/* Values as text. */
#ifndef SIM_STATS_NUMBER_H
#define SIM_STATS_NUMBER_H

#include "util/text.h"

/* Whether a value is a count, which tpk_print_decimal() can print. */
static inline bool stats_is_whole(double value)
{
    return value >= 0 && value < 0x1p63 && value == (double)(int64_t)value;
}

/* With digits enough to read back the same double. `missing` stands for what is not a number. */
void stats_put_exact(tpk_buffer *text, double value, const char *missing);

/* Without an exponent. The value must be at least 0, and below 10^12. */
void stats_put_fixed(tpk_buffer *text, double value, unsigned decimals);

#endif
