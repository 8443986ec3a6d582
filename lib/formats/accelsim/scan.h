/* Reading fields from lines. The text must end in a line feed, with TEXT_SLACK zero bytes after it.
 * A scan_ call returns where the next field or the line feed is, or NULL if the text does not fit.
 */
#ifndef TPK_ACCELSIM_SCAN_H
#define TPK_ACCELSIM_SCAN_H

#include "util/affixes.h"
#include "util/bits.h"
#include <tracepack/gpu.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { TEXT_SLACK = 256 };

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* A bit for each of 16 bytes that are equal. */
TPK_INLINE uint64_t equal_bytes(const char *left, const char *right)
{
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)left),
                                                      _mm_loadu_si128((const __m128i *)right)));
#else
    uint64_t bits = 0;
    for (unsigned i = 0; i < 16; i += 8) {
        const uint64_t differences = tpk_load64(left + i) ^ tpk_load64(right + i);
        const uint64_t nonzero = ((differences & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | differences;
        bits |= ((~nonzero & EACH_BYTE(0x80)) * 0x0002040810204081U >> 56) << i;
    }
    return bits;
#endif
}

TPK_INLINE uint64_t equal_bytes64(const char *left, const char *right)
{
    return equal_bytes(left, right) | equal_bytes(left + 16, right + 16) << 16 |
           equal_bytes(left + 32, right + 32) << 32 | equal_bytes(left + 48, right + 48) << 48;
}

TPK_INLINE bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

TPK_INLINE bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

TPK_INLINE bool is_letter(char c)
{
    return (unsigned char)((c | 0x20) - 'a') < 26;
}

TPK_INLINE bool starts_hex(const char *at)
{
    return at[0] == '0' && (at[1] | 0x20) == 'x';
}

TPK_INLINE const char *skip_blanks(const char *at)
{
    while (is_blank(*at)) {
        at++;
    }
    return at;
}

TPK_INLINE const char *end_of_field(const char *at)
{
    while (!is_blank(*at) && *at != '\n') {
        at++;
    }
    return at;
}

TPK_INLINE const char *next_field(const char *at)
{
    return skip_blanks(end_of_field(at));
}

TPK_INLINE const char *next_line(const char *at, const char *end)
{
    return (const char *)memchr(at, '\n', (size_t)(end - at)) + 1;
}

/* The start of the line that ends at `end`, after its line feed. */
TPK_INLINE const char *last_line(const char *start, const char *end)
{
    const char *line_feed = memrchr(start, '\n', (size_t)(end - 1 - start));
    return line_feed != NULL ? line_feed + 1 : start;
}

TPK_INLINE const char *trim_end(const char *start, const char *end)
{
    while (end > start && is_blank(end[-1])) {
        end--;
    }
    return end;
}

/* Requires a field to end here. `at` may be NULL. */
TPK_INLINE const char *scan_gap(const char *at)
{
    if (TPK_UNLIKELY(at == NULL)) {
        return NULL;
    }
    if (TPK_LIKELY(at[0] == ' ' && at[1] > ' ')) {
        return at + 1;
    }
    return is_blank(*at) || *at == '\n' ? skip_blanks(at) : NULL;
}

/* The digits calls stop right after the last digit. */
const char *tpk_scan_long_digits(const char *at, uint64_t *value);

/* Of eight characters, each less '0': the top bit of each byte that is no digit, exact up to and
 * including the first; and the value of the first `count`, which is 1 to 8. */
TPK_INLINE uint64_t other_than_digits(uint64_t digits)
{
    return ((digits + EACH_BYTE(0x76)) | digits) & EACH_BYTE(0x80);
}

TPK_INLINE uint64_t decimal_value(uint64_t digits, unsigned count)
{
    digits <<= 64 - 8 * count;
    digits = (digits * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ffU;
    digits = (digits * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffffU;
    return digits * (1 + (UINT64_C(10000) << 32)) >> 32;
}

TPK_INLINE const char *scan_digits(const char *at, uint64_t *value)
{
    const uint64_t digits = tpk_load64(at) ^ EACH_BYTE('0');
    const uint64_t others = other_than_digits(digits);
    if (TPK_UNLIKELY(others == 0 || (others & 0x80) != 0)) {
        return tpk_scan_long_digits(at, value);
    }
    const unsigned count = (unsigned)__builtin_ctzll(others) / 8;
    *value = decimal_value(digits, count);
    return at + count;
}

/* The top bit of each byte that is no hex digit; exact up to and including the first. */
TPK_INLINE uint64_t other_than_hex(uint64_t text)
{
    const uint64_t lower = text | EACH_BYTE(0x20);
    const uint64_t digits = (text + EACH_BYTE(0x80 - '0')) & ~(text + EACH_BYTE(0x7f - '9'));
    const uint64_t letters = (lower + EACH_BYTE(0x80 - 'a')) & ~(lower + EACH_BYTE(0x7f - 'f'));
    return (~(digits | letters) | text) & EACH_BYTE(0x80);
}

/* Eight characters as hex. One that is no digit spoils only its own place. */
TPK_INLINE uint32_t hex_value(uint64_t text)
{
    uint64_t value = __builtin_bswap64(text);
    value = ((value & EACH_BYTE(0x0f)) + 9 * ((value >> 6) & EACH_BYTE(1))) & EACH_BYTE(0x0f);
    value = (value | (value >> 4)) & 0x00ff00ff00ff00ffU;
    value = (value | (value >> 8)) & 0x0000ffff0000ffffU;
    return (uint32_t)(value | (value >> 16));
}

/* At most 16 digits. */
TPK_INLINE const char *scan_hex_digits(const char *at, uint64_t *value)
{
    const uint64_t first = tpk_load64(at);
    const uint64_t first_others = other_than_hex(first);
    if (first_others != 0) {
        const unsigned count = (unsigned)__builtin_ctzll(first_others) / 8;
        *value = (uint64_t)hex_value(first) >> (32 - 4 * count);
        return count > 0 ? at + count : NULL;
    }
    const uint64_t second = tpk_load64(at + 8);
    const uint64_t others = other_than_hex(second);
    const unsigned count = others != 0 ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    *value = ((uint64_t)hex_value(first) << 32 | hex_value(second)) >> (32 - 4 * count);
    return at + 8 + count;
}

TPK_INLINE const char *scan_number(const char *at, uint64_t limit, uint64_t *value)
{
    at = scan_gap(scan_digits(at, value));
    return at != NULL && *value <= limit ? at : NULL;
}

TPK_INLINE const char *scan_number32(const char *at, uint32_t *value)
{
    uint64_t wide = 0;
    at = scan_number(at, UINT32_MAX, &wide);
    *value = (uint32_t)wide;
    return at;
}

TPK_INLINE const char *scan_signed(const char *at, int64_t *value)
{
    const uint64_t negative = *at == '-';
    uint64_t size = 0;
    at = scan_number(at + negative, INT64_MAX + negative, &size);
    *value = (int64_t)((size ^ (0 - negative)) + negative);
    return at;
}

/* For a field that may as well be a fork's own text, which has to print as it came. */
TPK_INLINE const char *scan_unpadded(const char *at, int64_t *value)
{
    const bool padded = *at == '-' ? at[1] == '0' : *at == '0' && is_digit(at[1]);
    return padded ? NULL : scan_signed(at, value);
}

/* With or without "0x". */
TPK_INLINE const char *scan_hex(const char *at, uint64_t *value)
{
    return scan_gap(scan_hex_digits(starts_hex(at) ? at + 2 : at, value));
}

/* Passes over `text`, in any letter case, and the blanks after it. A space in it stands for any
 * number of blanks. `at` may be NULL. */
const char *tpk_scan_text(const char *at, const char *text);

/* "x,y,z", with or without brackets. */
const char *tpk_scan_dim3(const char *at, tpk_dim3 *value);

/* Whether a comment starts here: with #, // or a semicolon. */
TPK_INLINE bool starts_comment(const char *at)
{
    return *at == '#' || *at == ';' || (at[0] == '/' && at[1] == '/');
}

/* The start of a line of untrusted bytes, made fit for the calls above. */
typedef struct line_sample {
    char text[1024 + TEXT_SLACK];
} line_sample;

/* Takes the next line from *rest; false if there is none. */
bool tpk_sample_line(tpk_bytes *rest, line_sample *line);

#endif
