#include "common/values.h"

#include "util/buffer.h"
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

/* Passes blanks and then the character, if that is next. */
static bool take(const char **at, char wanted)
{
    *at += strspn(*at, " \t");
    const bool found = **at == wanted;
    *at += found && wanted != '\0';
    return found;
}

/* "0x" makes it hex whatever the base; a leading zero never makes it octal. */
static bool take_number(const char **at, int base, uint64_t *value)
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

static const char *append(const cli_option *option, const void *item, size_t size)
{
    tpk_buffer *list = option->target;
    tpk_put_bytes(list, item, size);
    return list->failed ? "a list that fits in memory" : NULL;
}

const char *cli_flag(const cli_option *option, const char *value)
{
    (void)value;
    *(bool *)option->target = true;
    return NULL;
}

const char *cli_text(const cli_option *option, const char *value)
{
    *(const char **)option->target = value;
    return *value != '\0' ? NULL : "a value";
}

const char *cli_texts(const cli_option *option, const char *value)
{
    return *value != '\0' ? append(option, &value, sizeof value) : "a value";
}

const char *cli_number(const cli_option *option, const char *value)
{
    return take_number(&value, 10, option->target) && take(&value, '\0') ? NULL : "a whole number";
}

const char *cli_positive(const cli_option *option, const char *value)
{
    const bool valid = cli_number(option, value) == NULL && *(uint64_t *)option->target > 0;
    return valid ? NULL : "a whole number above 0";
}

const char *cli_size(const cli_option *option, const char *value)
{
    static const char units[] = "KMGT";
    char *end = NULL;
    double size = strtod(value, &end);
    end += strspn(end, " ");
    const char *unit = *end != '\0' ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit != NULL) {
        size *= (double)(UINT64_C(1) << (10 * (unit - units + 1)));
        end += tolower((unsigned char)end[1]) == 'i' ? 2 : 1;
    }
    end += tolower((unsigned char)*end) == 'b';
    if (*end != '\0' || !(size >= 1 && size < 0x1p63)) {
        return "a size such as 512M or 2G";
    }
    *(uint64_t *)option->target = (uint64_t)size;
    return NULL;
}

const char *cli_choice(const cli_option *option, const char *value)
{
    int place = 0;
    for (const char *choice = option->argument; *choice != '\0'; place++) {
        const size_t size = strcspn(choice, "|");
        if (size == strlen(value) && strncasecmp(choice, value, size) == 0) {
            *(int *)option->target = place;
            return NULL;
        }
        choice += size + (choice[size] == '|');
    }
    return option->argument;
}

static bool take_range(const char **at, int base, tpk_id_range *range)
{
    if (!take_number(at, base, &range->first)) {
        return false;
    }
    range->last = range->first;
    if (take(at, '+')) {
        uint64_t length = 0;
        return take_number(at, base, &length) && length > 0 &&
               !__builtin_add_overflow(range->first, length - 1, &range->last);
    }
    if (take(at, '-')) {
        range->last = UINT64_MAX;
        return take(at, '\0') || **at == ',' ||
               (take_number(at, base, &range->last) && range->last >= range->first);
    }
    return true;
}

static bool take_ranges(const cli_option *option, const char *at, int base)
{
    do {
        tpk_id_range range;
        if (!take_range(&at, base, &range) || append(option, &range, sizeof range) != NULL) {
            return false;
        }
    } while (take(&at, ','));
    return *at == '\0';
}

const char *cli_ids(const cli_option *option, const char *value)
{
    return take_ranges(option, value, 10) ? NULL : "ids or rising ranges, such as 3 or 2-5,9";
}

const char *cli_ranges(const cli_option *option, const char *value)
{
    return take_ranges(option, value, 16)
               ? NULL
               : "hex values or rising ranges, such as 0x70, 0x100-0x1ff or 0x100+0x80";
}

const char *cli_block(const cli_option *option, const char *value)
{
    const char *expected = "a block's X,Y,Z, such as 3,0,0";
    uint64_t parts[3] = {0};
    size_t count = 0;
    const bool bracketed = take(&value, '(');
    do {
        if (count == 3 || !take_number(&value, 10, &parts[count]) || parts[count++] > UINT32_MAX) {
            return expected;
        }
    } while (take(&value, ','));
    if (take(&value, ')') != bracketed || !take(&value, '\0')) {
        return expected;
    }
    const tpk_dim3 id = {(uint32_t)parts[0], (uint32_t)parts[1], (uint32_t)parts[2]};
    return append(option, &id, sizeof id);
}
