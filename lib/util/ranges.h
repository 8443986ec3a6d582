/* Numbers, choices and lists of ranges, as users type them. */
#ifndef TPK_UTIL_RANGES_H
#define TPK_UTIL_RANGES_H

#include "util/buffer.h"

/* Passes blanks and then the character, if that is next. */
bool tpk_take_character(const char **at, char wanted);

/* Passes blanks and a number. "0x" makes it hex in any base; a leading zero never makes it octal.
 */
bool tpk_take_number(const char **at, int base, uint64_t *value);

/* The place of `text`, in any case, among choices such as "json|csv"; or -1. */
int tpk_place_among(const char *choices, const char *text);

/* Appends a tpk_id_range for each part of a text such as "2-5,9,20+4,100-". False if the text is
 * malformed, a range falls, or memory runs out. */
TPK_MUST_USE bool tpk_parse_ranges(const char *text, int base, tpk_buffer *ranges);

/* The reverse, in base 10 or 16. */
void tpk_put_ranges(tpk_buffer *text, const tpk_id_range *ranges, size_t count, int base);

static inline bool tpk_ranges_hold(const tpk_id_range *ranges, size_t count, uint64_t value)
{
    for (size_t i = 0; i < count; i++) {
        if (value >= ranges[i].first && value <= ranges[i].last) {
            return true;
        }
    }
    return false;
}

#endif
