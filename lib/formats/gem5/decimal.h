/* Decimal numbers from a table of four-digit groups. A line of gem5's text is little else, and this
 * takes half the time of tpk_print_decimal(), for a table that is filled once. */
#ifndef TPK_FORMATS_GEM5_DECIMAL_H
#define TPK_FORMATS_GEM5_DECIMAL_H

#include "util/digits.h"

enum { TPK_FOUR_DIGITS = 10000, TPK_EIGHT_DIGITS = 100000000 };

#define TPK_ZERO_CHARACTERS UINT64_C(0x3030303030303030)

/* One digit in each byte, the first in the lowest. */
typedef struct tpk_digit_table {
    uint32_t groups[TPK_FOUR_DIGITS];
} tpk_digit_table;

static inline void tpk_digit_table_fill(tpk_digit_table *table)
{
    for (uint32_t value = 0; value < TPK_FOUR_DIGITS; value++) {
        table->groups[value] = (uint32_t)(tpk_decimal_digits(value) >> 32);
    }
}

TPK_INLINE uint64_t tpk_eight_digits(const tpk_digit_table *table, uint32_t value)
{
    return table->groups[value / TPK_FOUR_DIGITS] | (uint64_t)table->groups[value % TPK_FOUR_DIGITS]
                                                        << 32;
}

/* Prints `count` digits without their leading zeros, but for the last. */
TPK_INLINE char *tpk_put_leading_digits(char *at, uint64_t digits, unsigned count)
{
    const unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 8 * (count - 1)) & ~7U;
    tpk_store64(at, digits >> zeros | TPK_ZERO_CHARACTERS);
    return at + (count - zeros / 8);
}

/* Like tpk_print_decimal(). */
TPK_INLINE char *tpk_put_number_text(char *at, const tpk_digit_table *table, uint64_t value)
{
    if (TPK_LIKELY(value < TPK_EIGHT_DIGITS)) {
        return tpk_put_leading_digits(at, tpk_eight_digits(table, (uint32_t)value), 8);
    }
    const uint64_t high = value / TPK_EIGHT_DIGITS;
    if (TPK_UNLIKELY(high >= TPK_EIGHT_DIGITS)) {
        return tpk_print_decimal(at, value);
    }
    at = tpk_put_leading_digits(at, tpk_eight_digits(table, (uint32_t)high), 8);
    tpk_store64(at, tpk_eight_digits(table, value % TPK_EIGHT_DIGITS) | TPK_ZERO_CHARACTERS);
    return at + 8;
}

/* The same for a value that is usually below 10,000. */
TPK_INLINE char *tpk_put_small_text(char *at, const tpk_digit_table *table, uint64_t value)
{
    return TPK_LIKELY(value < TPK_FOUR_DIGITS) ? tpk_put_leading_digits(at, table->groups[value], 4)
                                               : tpk_put_number_text(at, table, value);
}

#endif
