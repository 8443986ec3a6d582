/* Reads values as gem5 spells them: 32KiB, 13.75ns, 2GHz, 12.8GiB/s, and 500t for ticks. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "cpu/options.h"

/* A number with this unit comes to number * factor, or for a rate to factor / number. */
struct unit {
    const char *name;
    double factor;
    bool is_rate;
};

#define BYTES(prefix, factor)                             \
    {prefix, factor, false}, {prefix "B", factor, false}, \
    {                                                     \
        prefix "iB", factor, false                        \
    }
#define BYTE_RATE(prefix, bytes)            \
    {prefix "B/s", 1e12 / (bytes), true},   \
    {                                       \
        prefix "iB/s", 1e12 / (bytes), true \
    }

static const struct unit plain[] = {{"", 1, false}, {0}};
/* As in gem5, kB and MB are powers of two. */
static const struct unit sizes[] = {{"", 1, false},     {"B", 1, false},    BYTES("K", 0x1p10),
                                    BYTES("M", 0x1p20), BYTES("G", 0x1p30), {0}};
static const struct unit times[] = {{"t", 1, false},    {"ps", 1, false},   {"ns", 1e3, false},
                                    {"us", 1e6, false}, {"ms", 1e9, false}, {0}};
static const struct unit clocks[] = {{"t", 1, false},    {"ps", 1, false},   {"ns", 1e3, false},
                                     {"GHz", 1e3, true}, {"MHz", 1e6, true}, {0}};
static const struct unit bandwidths[] = {
    {"t/B", 1, false}, BYTE_RATE("M", 0x1p20), BYTE_RATE("G", 0x1p30), {0}};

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

static bool store_whole(const struct cpu_option *option, double value, uint64_t *field)
{
    if (!(value >= (double)option->minimum && value <= (double)option->maximum)) {
        return false;
    }
    *field = (uint64_t)value;
    return (double)*field == value;
}

/* Stores the place of `text` among words with | between them. */
static bool store_choice(const char *choices, const char *text, uint64_t *field)
{
    for (*field = 0; *choices != '\0'; ++*field) {
        const size_t length = strcspn(choices, "|");
        if (strlen(text) == length && strncasecmp(choices, text, length) == 0) {
            return true;
        }
        choices += length + (choices[length] != '\0');
    }
    return false;
}

static bool store(size_t index, const char *text, void *field)
{
    const struct cpu_option *option = &cpu_options[index];
    uint64_t *whole = field;
    double *real = field;
    switch (option->kind) {
    case CPU_VALUE_COUNT:
        return store_whole(option, read_quantity(text, plain), whole);
    case CPU_VALUE_POWER_OF_TWO:
        return store_whole(option, read_quantity(text, plain), whole) &&
               (*whole & (*whole - 1)) == 0;
    case CPU_VALUE_SIZE:
        return store_whole(option, read_quantity(text, sizes), whole);
    case CPU_VALUE_TIME:
        return store_whole(option, strcmp(text, "0") == 0 ? 0 : round(read_quantity(text, times)),
                           whole);
    case CPU_VALUE_CLOCK:
        return store_whole(option, round(read_quantity(text, clocks)), whole);
    case CPU_VALUE_FLAG:
        return store_choice("0|1", text, whole) || store_choice("false|true", text, whole);
    case CPU_VALUE_CHOICE:
        return store_choice(cpu_long_options[index].argument, text, whole);
    case CPU_VALUE_MEMORY_TYPE:
        return store_choice("DDR3_1600_8x8|DDR4_2400_8x8|SimpleMemory|custom", text, whole);
    case CPU_VALUE_RATIO:
        *real = read_quantity(text, plain);
        return *real >= 0.001 && *real <= 1000;
    case CPU_VALUE_BANDWIDTH:
        /* gem5 rounds to whole ticks a byte. */
        return store_whole(option, round(read_quantity(text, bandwidths)), whole);
    default:
        *(const char **)field = text;
        return true;
    }
}

tpk_status cpu_option_parse(size_t index, const char *text, struct cpu_config *config,
                            tpk_error *error)
{
    static const char *const forms[] = {
        [CPU_VALUE_COUNT] = "a whole number",
        [CPU_VALUE_POWER_OF_TWO] = "a power of two",
        [CPU_VALUE_SIZE] = "a size such as 32KiB, in bytes",
        [CPU_VALUE_TIME] = "a time such as 13.75ns, up to 1ms",
        [CPU_VALUE_CLOCK] = "a frequency such as 2GHz or a period such as 500ps, from 1MHz up",
        [CPU_VALUE_FLAG] = "0 or 1",
        [CPU_VALUE_MEMORY_TYPE] =
            "DDR3_1600_8x8, DDR4_2400_8x8 or SimpleMemory; --gem5-config takes any other",
        [CPU_VALUE_RATIO] = "a number from 0.001 to 1000",
        [CPU_VALUE_BANDWIDTH] = "a rate such as 12.8GiB/s, from 1MiB/s up",
    };
    const struct cpu_option *option = &cpu_options[index];
    if (store(index, text, (char *)config + option->offset)) {
        return TPK_OK;
    }
    if (option->kind <= CPU_VALUE_SIZE) {
        return tpk_fail(error, TPK_ERROR_USAGE, "must be %s from %" PRIu64 " to %" PRIu64,
                        forms[option->kind], option->minimum, option->maximum);
    }
    return tpk_fail(error, TPK_ERROR_USAGE, "must be %s",
                    option->kind == CPU_VALUE_CHOICE ? cpu_long_options[index].argument
                                                     : forms[option->kind]);
}
