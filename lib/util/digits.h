/* Printing numbers several times faster than printf. Each call returns the end of what it printed,
 * and may overwrite up to TPK_DIGITS_ROOM bytes from `at`. */
#ifndef TPK_UTIL_DIGITS_H
#define TPK_UTIL_DIGITS_H

#include "util/bits.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { TPK_DIGITS_ROOM = 24 };

/* The eight decimal digits of a value below 10^8, one in each byte, the first in the lowest. */
static inline uint64_t tpk_decimal_digits(uint64_t value)
{
    const uint64_t fours = (value / 10000) | ((value % 10000) << 32);
    const uint64_t high_twos = ((fours * 10486) >> 20) & 0x0000007f0000007fU;
    const uint64_t twos = ((fours - 100 * high_twos) << 16) + high_twos;
    const uint64_t tens = ((twos * 103) >> 10) & 0x000f000f000f000fU;
    return tens + ((twos - 10 * tens) << 8);
}

static inline char *tpk_print_short_decimal(char *at, uint64_t value)
{
    const uint64_t digits = tpk_decimal_digits(value);
    const unsigned zeros = (unsigned)__builtin_ctzll(digits | (UINT64_C(1) << 56)) / 8;
    tpk_store64(at, (digits >> (8 * zeros)) | 0x3030303030303030U);
    return at + 8 - zeros;
}

static inline char *tpk_print_decimal(char *at, uint64_t value)
{
    const uint64_t eight = 100000000;
    if (value < eight) {
        return tpk_print_short_decimal(at, value);
    }
    if (value < eight * eight) {
        at = tpk_print_short_decimal(at, value / eight);
    } else {
        at = tpk_print_short_decimal(at, value / (eight * eight));
        tpk_store64(at, tpk_decimal_digits(value / eight % eight) | 0x3030303030303030U);
        at += 8;
    }
    tpk_store64(at, tpk_decimal_digits(value % eight) | 0x3030303030303030U);
    return at + 8;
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
