/* Printing numbers several times faster than printf. Each call returns the end of what it printed,
 * and may overwrite up to TPK_DIGITS_ROOM bytes from `at`. */
#ifndef TPK_UTIL_DIGITS_H
#define TPK_UTIL_DIGITS_H

#include "util/bits.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { TPK_DIGITS_ROOM = 24, TPK_GROUPS = 10000 };

/* A group is four decimal digits. These give its characters, with leading zeros, and how many of
 * them are left without those. */
extern const uint32_t tpk_group_texts[TPK_GROUPS] __attribute__((visibility("hidden")));
extern const uint8_t tpk_group_lengths[TPK_GROUPS] __attribute__((visibility("hidden")));

TPK_INLINE char *tpk_print_group(char *at, uint64_t group)
{
    memcpy(at, &tpk_group_texts[group], 4);
    return at + 4;
}

TPK_INLINE char *tpk_print_first_group(char *at, uint64_t group)
{
    const size_t length = tpk_group_lengths[group];
    memcpy(at, (const char *)tpk_group_texts + 4 * (group + 1) - length, 4);
    return at + length;
}

/* For a value of one group or two. */
TPK_INLINE char *tpk_print_short_decimal(char *at, uint64_t value)
{
    if (value < TPK_GROUPS) {
        return tpk_print_first_group(at, value);
    }
    const uint32_t high = (uint32_t)value / TPK_GROUPS;
    return tpk_print_group(tpk_print_first_group(at, high), (uint32_t)value - high * TPK_GROUPS);
}

TPK_INLINE char *tpk_print_two_groups(char *at, uint32_t value)
{
    return tpk_print_group(tpk_print_group(at, value / TPK_GROUPS), value % TPK_GROUPS);
}

TPK_INLINE char *tpk_print_decimal(char *at, uint64_t value)
{
    const uint64_t eight_digits = (uint64_t)TPK_GROUPS * TPK_GROUPS;
    if (value < eight_digits) {
        return tpk_print_short_decimal(at, value);
    }
    const uint64_t high = value / eight_digits;
    if (TPK_LIKELY(high < eight_digits)) {
        at = tpk_print_short_decimal(at, high);
    } else {
        at = tpk_print_first_group(at, high / eight_digits);
        at = tpk_print_two_groups(at, (uint32_t)(high % eight_digits));
    }
    return tpk_print_two_groups(at, (uint32_t)(value - high * eight_digits));
}

static inline char *tpk_print_signed(char *at, int64_t value)
{
    *at = '-';
    return tpk_print_decimal(at + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* Exactly eight lower-case hex digits. */
static inline char *tpk_print_hex8(char *at, uint32_t value)
{
    uint64_t nibbles = value;
    nibbles = (nibbles | (nibbles << 16)) & 0x0000ffff0000ffffU;
    nibbles = (nibbles | (nibbles << 8)) & 0x00ff00ff00ff00ffU;
    nibbles = (nibbles | (nibbles << 4)) & 0x0f0f0f0f0f0f0f0fU;
    const uint64_t letters = ((nibbles + 0x0606060606060606U) >> 4) & 0x0101010101010101U;
    tpk_store64(at, __builtin_bswap64(nibbles + 0x3030303030303030U + 39 * letters));
    return at + 8;
}

/* Lower-case hex without "0x", padded with zeros to `least` digits (1 to 16). */
static inline char *tpk_print_hex(char *at, uint64_t value, unsigned least)
{
    const unsigned needed = (tpk_bit_width(value) + 3) / 4;
    const unsigned count = needed > least ? needed : least;
    value <<= 4 * (16 - count);
#ifdef __SSE2__
    const __m128i bytes = _mm_set_epi64x(0, (int64_t)__builtin_bswap64(value));
    const __m128i nibbles =
        _mm_and_si128(_mm_unpacklo_epi8(_mm_srli_epi64(bytes, 4), bytes), _mm_set1_epi8(0x0f));
    const __m128i letters =
        _mm_and_si128(_mm_cmpgt_epi8(nibbles, _mm_set1_epi8(9)), _mm_set1_epi8('a' - '0' - 10));
    _mm_storeu_si128((__m128i *)at,
                     _mm_add_epi8(_mm_add_epi8(nibbles, _mm_set1_epi8('0')), letters));
#else
    tpk_print_hex8(tpk_print_hex8(at, (uint32_t)(value >> 32)), (uint32_t)value);
#endif
    return at + count;
}

#endif
