/* The table of options, and the values that they have been given. Private to the configuration. */
#ifndef SIM_CPU_OPTIONS_H
#define SIM_CPU_OPTIONS_H

#include "cpu/config.h"
#include "util/arena.h"
#include "util/buffer.h"
#include "util/error.h"

enum cpu_value_kind {
    CPU_VALUE_COUNT,
    CPU_VALUE_POWER_OF_TWO,
    CPU_VALUE_SIZE,
    CPU_VALUE_TIME,
    CPU_VALUE_CLOCK, /* or the name of the option whose clock it shares */
    CPU_VALUE_FLAG,
    CPU_VALUE_CHOICE, /* among the words of the option's argument */
    CPU_VALUE_MEMORY_TYPE,
    CPU_VALUE_RATIO,
    CPU_VALUE_BANDWIDTH,
    CPU_VALUE_PATH,
};

/* An option is an index into this and cpu_long_options. */
struct cpu_option {
    enum cpu_value_kind kind;
    size_t offset; /* of its field in cpu_config */
    const char *initial;
    uint64_t minimum, maximum;
};

extern const struct cpu_option cpu_options[];
extern const size_t cpu_option_count;

/* Ignores letter case, - and _. Gives cpu_option_count if there is no such option. */
size_t cpu_option_find(const char *name);

/* An option's value with a type of memory. */
const char *cpu_option_default(size_t option, enum cpu_memory_type type);

/* Stores the value in its field. The error says what the text must be, and does not name it. */
tpk_status cpu_option_parse(size_t index, const char *text, struct cpu_config *config,
                            tpk_error *error);

struct cpu_value {
    const char *text;
    const char *source; /* FILE:LINE, or words that say where else it came from */
    bool from_user;     /* on the command line */
};

struct cpu_settings {
    tpk_arena strings;
    tpk_buffer notes; /* strings, one after another; `failed` stands for any lack of memory */
    tpk_buffer machine;
    bool has_file; /* a config.ini */
    struct cpu_value values[];
};

/* Both strings are copied. */
void cpu_settings_put(struct cpu_settings *settings, size_t option, const char *text,
                      const char *source);
void cpu_settings_note(struct cpu_settings *settings, const char *format, ...) TPK_PRINTF(2, 3);

/* Takes the values of the first CPU in a config.ini, and of the memory system behind it. */
tpk_status cpu_settings_import(struct cpu_settings *settings, const char *path, tpk_error *error);

#endif
