/* Decimal numbers from tables of four-digit groups. A line of gem5's text is little else, and this
 * takes a third of the time of tpk_print_decimal(), for tables that are filled once. Like that,
 * each call may overwrite TPK_DIGITS_ROOM bytes. */
#ifndef TPK_FORMATS_GEM5_DECIMAL_H
#define TPK_FORMATS_GEM5_DECIMAL_H

#include "util/digits.h"
#include <stdbool.h>

enum { TPK_GROUP_DIGITS = 4, TPK_FOUR_DIGITS = 10000, TPK_EIGHT_DIGITS = 100000000 };

/* The first group of a number: no leading zeros, and a comma in front. */
typedef struct tpk_leading_group {
    char text[7];
    uint8_t size;
} tpk_leading_group;

typedef struct tpk_digit_table {
    tpk_leading_group leading[TPK_FOUR_DIGITS];
    char groups[TPK_FOUR_DIGITS][TPK_GROUP_DIGITS];
} tpk_digit_table;

static inline void tpk_digit_table_fill(tpk_digit_table *table)
{
    for (uint32_t value = 0; value < TPK_FOUR_DIGITS; value++) {
        const uint32_t group = (uint32_t)(tpk_decimal_digits(value) >> 32) | 0x30303030U;
        const unsigned zeros = (value < 1000) + (value < 100) + (value < 10);
        memcpy(table->groups[value], &group, sizeof group);
        tpk_store64(&table->leading[value], ',' | (uint64_t)(group >> 8 * zeros) << 8);
        table->leading[value].size = (uint8_t)(1 + TPK_GROUP_DIGITS - zeros);
    }
}

TPK_INLINE char *tpk_put_leading_group(char *at, const tpk_digit_table *table, bool comma,
                                       uint64_t value)
{
    const tpk_leading_group *leading = &table->leading[value];
    const size_t size = leading->size;
    if (comma) {
        memcpy(at, leading, sizeof *leading);
    } else {
        memcpy(at, leading->text + 1, TPK_GROUP_DIGITS);
    }
    return at + size - !comma;
}

/* Puts the last group of a value below 2^32. */
TPK_INLINE char *tpk_put_group(char *at, const tpk_digit_table *table, uint32_t value)
{
    memcpy(at, table->groups[value % TPK_FOUR_DIGITS], TPK_GROUP_DIGITS);
    return at + TPK_GROUP_DIGITS;
}

TPK_INLINE char *tpk_put_short_number(char *at, const tpk_digit_table *table, bool comma,
                                      uint32_t value)
{
    if (value < TPK_FOUR_DIGITS) {
        return tpk_put_leading_group(at, table, comma, value);
    }
    return tpk_put_group(tpk_put_leading_group(at, table, comma, value / TPK_FOUR_DIGITS), table,
                         value);
}

/* Like tpk_print_decimal(), with a comma in front if asked. */
TPK_INLINE char *tpk_put_number_text(char *at, const tpk_digit_table *table, bool comma,
                                     uint64_t value)
{
    if (value < TPK_EIGHT_DIGITS) {
        return tpk_put_short_number(at, table, comma, (uint32_t)value);
    }
    const uint64_t high = value / TPK_EIGHT_DIGITS;
    if (TPK_UNLIKELY(high >= TPK_EIGHT_DIGITS)) {
        *at = ',';
        return tpk_print_decimal(at + comma, value);
    }
    const uint32_t low = value % TPK_EIGHT_DIGITS;
    at = tpk_put_short_number(at, table, comma, (uint32_t)high);
    memcpy(at, table->groups[low / TPK_FOUR_DIGITS], TPK_GROUP_DIGITS);
    return tpk_put_group(at + TPK_GROUP_DIGITS, table, low);
}

/* The same for a value that is usually below 10,000. */
TPK_INLINE char *tpk_put_small_text(char *at, const tpk_digit_table *table, bool comma,
                                    uint64_t value)
{
    return TPK_LIKELY(value < TPK_FOUR_DIGITS) ? tpk_put_leading_group(at, table, comma, value)
                                               : tpk_put_number_text(at, table, comma, value);
}

#endif
