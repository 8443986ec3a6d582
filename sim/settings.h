/* The options of a model: a table that describes them, and the values that one run gives them.
 *
 * Values are text until sim_settings_apply() parses them all into the model's configuration. A
 * later value replaces an earlier one, so a model puts its preset first, then files, then the
 * user's own settings. */
#ifndef SIM_SETTINGS_H
#define SIM_SETTINGS_H

#include "util/arena.h"
#include "util/buffer.h"
#include "util/error.h"
#include "util/map.h"

enum { SIM_REASON_SIZE = 400, SIM_CITATION_SIZE = 600 };

enum sim_verdict {
    SIM_VALUE_EXACT,
    SIM_VALUE_APPROXIMATED, /* the model runs something close, which the reason names */
    SIM_VALUE_BAD
};

struct sim_option;

/* Stores `text` in `field`. Unless the verdict is exact, it fills `reason` with words that can
 * follow the option and its value: "must be 0 or 1". */
typedef enum sim_verdict sim_value_parser(const struct sim_option *option, const char *text,
                                          void *field, char *reason);

enum sim_option_role {
    SIM_OPTION_MODELLED,
    SIM_OPTION_LEFT_OUT, /* moves the result of the simulator that it comes from, but not ours */
    SIM_OPTION_INERT     /* moves neither: power, logging */
};

/* The `offset` and `size` of a row. */
#define SIM_FIELD(type, member) offsetof(type, member), sizeof(((type *)0)->member)

struct sim_option {
    const char *name;    /* without dashes */
    const char *initial; /* NULL: unless the option is set, its field is left alone */
    sim_value_parser *parse;
    size_t offset, size; /* of its field in the configuration; size 0 only checks the value */
    uint64_t minimum, maximum;
    /* Set if the command takes it as --name: "SIZE", choices such as "lru|fifo", or "" for a flag
     * that stands alone. */
    const char *argument;
    const char *help; /* NULL leaves it out of --help */
    enum sim_option_role role;
    const char *gate; /* another option that must be changed for this one to matter */
};

struct sim_option_table {
    const struct sim_option *options;
    size_t count;
    const char *title;               /* of its part of --help */
    const char *default_source;      /* "gem5's default" */
    const char *const (*aliases)[2]; /* a former name and today's; ends with NULL; or NULL */
};

/* Ignores letter case, - and _. */
bool sim_is_same_name(const char *first, const char *second);

/* Likewise. NULL if there is no such option. */
const struct sim_option *sim_option_find(const struct sim_option_table *table, const char *name);

/* Parses into the option's field of `config`. */
enum sim_verdict sim_option_apply(const struct sim_option *option, const char *text, void *config,
                                  char reason[SIM_REASON_SIZE]);

enum sim_origin { SIM_FROM_DEFAULT, SIM_FROM_PRESET, SIM_FROM_FILE, SIM_FROM_USER };

struct sim_value {
    const char *text;
    const char *source; /* FILE:LINE, a preset's name, "command line" */
    enum sim_origin origin;
    bool was_in_file; /* even if it has been replaced since */
};

struct sim_run;

/* A run has them as run->options, at the table's initial values. */
struct sim_settings {
    const struct sim_option_table *table;
    struct sim_run *run;      /* takes the notices; or NULL */
    struct sim_value *values; /* one for each option */
    tpk_map places;           /* of the options, by a hash of their names */
    tpk_buffer unknown;       /* the unknown names so far, as a list for people */
    size_t unknown_count;
    bool unknown_is_users; /* one of them is not from a file */
    tpk_arena strings;
    bool failed; /* memory ran out */
};

/* Free the settings even after a failure. */
tpk_status sim_settings_init(struct sim_settings *settings, const struct sim_option_table *table,
                             struct sim_run *run, tpk_error *error);
void sim_settings_free(struct sim_settings *settings);

/* As sim_option_find(), but quick in a long table. */
const struct sim_option *sim_settings_find(const struct sim_settings *settings, const char *name);

/* The value of an option that the table has. */
const struct sim_value *sim_settings_get(const struct sim_settings *settings, const char *name);

/* Sets a value without checking it. Both strings are copied. */
void sim_settings_put(struct sim_settings *settings, const struct sim_option *option,
                      const char *text, enum sim_origin origin, const char *source);

/* Checks and sets a value by name, from a file's `place` (FILE:LINE) or, for NULL, from the user.
 * An unknown name is only remembered, so that sim_settings_apply() can list them all. The error
 * does not name the place. */
tpk_status sim_settings_assign(struct sim_settings *settings, const char *name, const char *text,
                               const char *place, tpk_error *error);

/* Assigns each of the run's own settings. */
tpk_status sim_settings_take_given(struct sim_settings *settings, tpk_error *error);

/* Refuses the unknown names, or with --ignore-unknown-options gives a notice. Then parses every
 * value into `config`, with a notice for each one that is approximated. */
tpk_status sim_settings_apply(struct sim_settings *settings, void *config, tpk_error *error);

/* "-name value (where it was set)" */
const char *sim_settings_cite(const struct sim_settings *settings, const char *name,
                              char citation[SIM_CITATION_SIZE]);

/* Fails with the option's citation, and then the words of `format`. */
tpk_status sim_settings_refuse(const struct sim_settings *settings, const char *name,
                               tpk_error *error, const char *format, ...) TPK_PRINTF(4, 5);

/* Says that an option's value is not what runs: the citation, then `remark` ("has no effect: there
 * is no L2"). A sweep over that option refuses the point. */
void sim_settings_disregard(const struct sim_settings *settings, const char *name,
                            const char *remark);

/* For parsers: fills `reason` and gives the verdict. */
enum sim_verdict sim_judge(enum sim_verdict verdict, char *reason, const char *format, ...)
    TPK_PRINTF(3, 4);

/* Reads a decimal number, or a hexadecimal one after 0x. Leading zeros are padding. */
bool sim_read_number(const char *text, uint64_t *number);

/* These store an unsigned number, a bool or an enum, of the field's size. Sizes, times and rates
 * are spelt as in gem5, and all but flags and choices lie within the option's bounds. */
sim_value_parser sim_parse_flag,             /* 0, 1, false or true */
    sim_parse_count, sim_parse_power_of_two, /* or 0, if the minimum is 0 */
    sim_parse_choice,    /* its place among the words of the option's argument */
    sim_parse_size,      /* 32KiB, in bytes */
    sim_parse_time,      /* 13.75ns, in picoseconds */
    sim_parse_clock,     /* 2GHz or 500ps, as a period in picoseconds */
    sim_parse_bandwidth; /* 12.8GiB/s, in whole picoseconds a byte */

sim_value_parser sim_parse_ratio, /* a double from 0.001 to 1000 */
    sim_parse_text;               /* a const char *, which lasts as long as the settings */

#endif
