#include "common/values.h"

#include "util/ranges.h"
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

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

const char *cli_number(const cli_option *option, const char *value)
{
    return tpk_take_number(&value, 10, option->target) && tpk_take_character(&value, '\0')
               ? NULL
               : "a whole number";
}

const char *cli_positive(const cli_option *option, const char *value)
{
    const bool valid = cli_number(option, value) == NULL && *(uint64_t *)option->target > 0;
    return valid ? NULL : "a whole number above 0";
}

const char *cli_amount(const cli_option *option, const char *value)
{
    static const char units[] = "KMGBT";
    static const double scales[] = {1e3, 1e6, 1e9, 1e9, 1e12};
    if (cli_number(option, value) == NULL) {
        return NULL;
    }
    char *end = NULL;
    double amount = strtod(value, &end);
    const char *unit =
        end > value && *end != '\0' ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit != NULL) {
        amount *= scales[unit - units];
        end++;
    }
    if (end == value || *end != '\0' || !(amount >= 0 && amount < 0x1p53) ||
        fabs(amount - round(amount)) > 1e-3) {
        return "a whole number, such as 1500, 50M or 1e9";
    }
    *(uint64_t *)option->target = (uint64_t)round(amount);
    return NULL;
}

const char *cli_positive_amount(const cli_option *option, const char *value)
{
    const bool valid = cli_amount(option, value) == NULL && *(uint64_t *)option->target > 0;
    return valid ? NULL : "a whole number above 0, such as 1500, 50M or 1e9";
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
    *(int *)option->target = tpk_place_among(option->argument, value);
    return *(int *)option->target >= 0 ? NULL : option->argument;
}

const char *cli_ids(const cli_option *option, const char *value)
{
    return tpk_parse_ranges(value, 10, option->target) ? NULL
                                                       : "ids or rising ranges, such as 3 or 2-5,9";
}

const char *cli_ranges(const cli_option *option, const char *value)
{
    return tpk_parse_ranges(value, 16, option->target)
               ? NULL
               : "hex values or rising ranges, such as 0x70, 0x100-0x1ff or 0x100+0x80";
}

const char *cli_block(const cli_option *option, const char *value)
{
    const char *expected = "a block's X,Y,Z, such as 3,0,0";
    uint64_t parts[3] = {0};
    size_t count = 0;
    const bool bracketed = tpk_take_character(&value, '(');
    do {
        if (count == 3 || !tpk_take_number(&value, 10, &parts[count]) ||
            parts[count++] > UINT32_MAX) {
            return expected;
        }
    } while (tpk_take_character(&value, ','));
    if (tpk_take_character(&value, ')') != bracketed || !tpk_take_character(&value, '\0')) {
        return expected;
    }
    const tpk_dim3 id = {(uint32_t)parts[0], (uint32_t)parts[1], (uint32_t)parts[2]};
    tpk_buffer *list = option->target;
    tpk_put_bytes(list, &id, sizeof id);
    return list->failed ? "a list that fits in memory" : NULL;
}
