#include "util/ranges.h"

#include "util/text.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

bool tpk_take_character(const char **at, char wanted)
{
    *at += strspn(*at, " \t");
    const bool found = **at == wanted;
    *at += found && wanted != '\0';
    return found;
}

bool tpk_take_number(const char **at, int base, uint64_t *value)
{
    *at += strspn(*at, " \t");
    if (!isxdigit((unsigned char)**at)) {
        return false;
    }
    const char *start = *at;
    char *end = NULL;
    errno = 0;
    *value = strtoull(start, &end, strncasecmp(start, "0x", 2) == 0 ? 16 : base);
    *at = end;
    return errno == 0 && end != start;
}

int tpk_place_among(const char *choices, const char *text)
{
    for (int place = 0; *choices != '\0'; place++) {
        const size_t length = strcspn(choices, "|");
        if (strlen(text) == length && strncasecmp(choices, text, length) == 0) {
            return place;
        }
        choices += length + (choices[length] != '\0');
    }
    return -1;
}

static bool take_range(const char **at, int base, tpk_id_range *range)
{
    if (!tpk_take_number(at, base, &range->first)) {
        return false;
    }
    range->last = range->first;
    if (tpk_take_character(at, '+')) {
        uint64_t length = 0;
        return tpk_take_number(at, base, &length) && length > 0 &&
               !__builtin_add_overflow(range->first, length - 1, &range->last);
    }
    if (tpk_take_character(at, '-')) {
        range->last = UINT64_MAX;
        return tpk_take_character(at, '\0') || **at == ',' ||
               (tpk_take_number(at, base, &range->last) && range->last >= range->first);
    }
    return true;
}

bool tpk_parse_ranges(const char *text, int base, tpk_buffer *ranges)
{
    do {
        tpk_id_range range;
        if (!take_range(&text, base, &range)) {
            return false;
        }
        tpk_put_bytes(ranges, &range, sizeof range);
    } while (tpk_take_character(&text, ','));
    return *text == '\0' && !ranges->failed;
}

void tpk_put_ranges(tpk_buffer *text, const tpk_id_range *ranges, size_t count, int base)
{
    for (const tpk_id_range *range = ranges; range < ranges + count; range++) {
        tpk_put_text(text, range > ranges ? "," : "");
        tpk_put_format(text, base == 16 ? "0x%" PRIx64 : "%" PRIu64, range->first);
        tpk_put_text(text, range->last > range->first ? "-" : "");
        if (range->last > range->first && range->last < UINT64_MAX) {
            tpk_put_format(text, base == 16 ? "0x%" PRIx64 : "%" PRIu64, range->last);
        }
    }
}
