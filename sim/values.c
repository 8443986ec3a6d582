/* Parsers for the values that all models have. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "settings.h"
#include "util/ranges.h"

/* A number with this unit comes to number * factor, or for a rate to factor / number. */
struct unit {
    const char *name;
    double factor;
    bool is_rate;
};

/* clang-format off */
#define BYTES(prefix, n) {prefix, n, false}, {prefix "B", n, false}, {prefix "iB", n, false}
#define BYTE_RATE(prefix, n) {prefix "B/s", 1e12 / (n), true}, {prefix "iB/s", 1e12 / (n), true}
/* clang-format on */

static const struct unit plain[] = {{"", 1, false}, {0}};
/* As in gem5, kB and MB are powers of two, and t is a tick of one picosecond. */
static const struct unit sizes[] = {{"", 1, false},     {"B", 1, false},    BYTES("K", 0x1p10),
                                    BYTES("M", 0x1p20), BYTES("G", 0x1p30), {0}};
static const struct unit times[] = {{"t", 1, false},    {"ps", 1, false},   {"ns", 1e3, false},
                                    {"us", 1e6, false}, {"ms", 1e9, false}, {0}};
static const struct unit clocks[] = {{"t", 1, false},    {"ps", 1, false},   {"ns", 1e3, false},
                                     {"GHz", 1e3, true}, {"MHz", 1e6, true}, {0}};
static const struct unit bandwidths[] = {
    {"t/B", 1, false}, BYTE_RATE("M", 0x1p20), BYTE_RATE("G", 0x1p30), {0}};

enum sim_verdict sim_judge(enum sim_verdict verdict, char *reason, const char *format, ...)
{
    TPK_FORMAT_ARGUMENTS(reason, SIM_REASON_SIZE, format);
    return verdict;
}

bool sim_read_number(const char *text, uint64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)text[0]) && *end == '\0' && errno == 0;
}

/* NAN if the text is not a number and one of the units. */
static double read_quantity(const char *text, const struct unit *units)
{
    char *end = NULL;
    const double number = strtod(text, &end);
    end += strspn(end, " ");
    for (; units->name != NULL && (isdigit((unsigned char)*text) || *text == '.'); units++) {
        if (strcasecmp(end, units->name) == 0) {
            return units->is_rate ? units->factor / number : number * units->factor;
        }
    }
    return NAN;
}

static enum sim_verdict store(const struct sim_option *option, uint64_t value, void *field)
{
    if (option->size == sizeof(uint64_t)) {
        *(uint64_t *)field = value;
    } else if (option->size == sizeof(uint32_t)) {
        *(uint32_t *)field = (uint32_t)value;
    } else if (option->size == sizeof(uint16_t)) {
        *(uint16_t *)field = (uint16_t)value;
    } else {
        *(uint8_t *)field = (uint8_t)value;
    }
    return SIM_VALUE_EXACT;
}

enum sim_verdict sim_parse_choice(const struct sim_option *option, const char *text, void *field,
                                  char *reason)
{
    const int place = tpk_place_among(option->argument, text);
    return place >= 0 ? store(option, (uint64_t)place, field)
                      : sim_judge(SIM_VALUE_BAD, reason, "must be %s", option->argument);
}

enum sim_verdict sim_parse_flag(const struct sim_option *option, const char *text, void *field,
                                char *reason)
{
    uint64_t number = 0;
    if (!sim_read_number(text, &number)) {
        number = (uint64_t)tpk_place_among("false|true", text);
    }
    return number <= 1 ? store(option, number, field)
                       : sim_judge(SIM_VALUE_BAD, reason, "must be 0 or 1");
}

static bool read_count(const struct sim_option *option, const char *text, uint64_t *number)
{
    return sim_read_number(text, number) && *number >= option->minimum &&
           *number <= option->maximum;
}

static enum sim_verdict refuse(const struct sim_option *option, const char *form, const char *unit,
                               char *reason)
{
    return sim_judge(SIM_VALUE_BAD, reason, "must be %s from %" PRIu64 " to %" PRIu64 "%s", form,
                     option->minimum, option->maximum, unit);
}

enum sim_verdict sim_parse_count(const struct sim_option *option, const char *text, void *field,
                                 char *reason)
{
    uint64_t number = 0;
    return read_count(option, text, &number) ? store(option, number, field)
                                             : refuse(option, "a whole number", "", reason);
}

enum sim_verdict sim_parse_power_of_two(const struct sim_option *option, const char *text,
                                        void *field, char *reason)
{
    uint64_t number = 0;
    return read_count(option, text, &number) && (number & (number - 1)) == 0
               ? store(option, number, field)
               : refuse(option, "a power of two", "", reason);
}

static bool fits(const struct sim_option *option, double value)
{
    return value >= (double)option->minimum && value <= (double)option->maximum && value < 0x1p64 &&
           value == floor(value);
}

enum sim_verdict sim_parse_size(const struct sim_option *option, const char *text, void *field,
                                char *reason)
{
    const double bytes = read_quantity(text, sizes);
    return fits(option, bytes) ? store(option, (uint64_t)bytes, field)
                               : refuse(option, "a size such as 32KiB, in bytes", "", reason);
}

enum sim_verdict sim_parse_time(const struct sim_option *option, const char *text, void *field,
                                char *reason)
{
    const double ticks = strcmp(text, "0") == 0 ? 0 : round(read_quantity(text, times));
    return fits(option, ticks) ? store(option, (uint64_t)ticks, field)
                               : refuse(option, "a time such as 13.75ns,", " ps", reason);
}

enum sim_verdict sim_parse_clock(const struct sim_option *option, const char *text, void *field,
                                 char *reason)
{
    const double ticks = round(read_quantity(text, clocks));
    return fits(option, ticks)
               ? store(option, (uint64_t)ticks, field)
               : refuse(option, "a frequency such as 2GHz or a period such as 500ps, with a period",
                        " ps", reason);
}

enum sim_verdict sim_parse_bandwidth(const struct sim_option *option, const char *text, void *field,
                                     char *reason)
{
    const double ticks = round(read_quantity(text, bandwidths));
    return fits(option, ticks)
               ? store(option, (uint64_t)ticks, field)
               : refuse(option, "a rate such as 12.8GiB/s,", " ps for a byte", reason);
}

enum sim_verdict sim_parse_ratio(const struct sim_option *option, const char *text, void *field,
                                 char *reason)
{
    (void)option;
    const double ratio = *(double *)field = read_quantity(text, plain);
    return ratio >= 0.001 && ratio <= 1000
               ? SIM_VALUE_EXACT
               : sim_judge(SIM_VALUE_BAD, reason, "must be a number from 0.001 to 1000");
}

enum sim_verdict sim_parse_text(const struct sim_option *option, const char *text, void *field,
                                char *reason) /* NOLINT(readability-non-const-parameter) */
{
    (void)option;
    (void)reason;
    *(const char **)field = text;
    return SIM_VALUE_EXACT;
}
