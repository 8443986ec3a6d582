/* The options that gem5's formats take by name. */
#ifndef TPK_FORMATS_GEM5_SETTINGS_H
#define TPK_FORMATS_GEM5_SETTINGS_H

#include <tracepack/record.h>

/* Instruction types below this have a name in gem5's text. */
enum { TPK_GEM5_SCRIPT_TYPES = 34 };

/* The columns of gem5's text, as bits of a set. */
enum tpk_gem5_column {
    TPK_COLUMN_ADDRESS = 1 << 0,
    TPK_COLUMN_SIZE = 1 << 1,
    TPK_COLUMN_FLAGS = 1 << 2,
    TPK_COLUMN_PC = 1 << 3,
    TPK_COLUMN_WEIGHT = 1 << 4,
    TPK_COLUMN_REQUIRED = 1 << 5 /* any column that every line has */
};

typedef struct tpk_gem5_settings {
    uint64_t tick_frequency; /* 0 if not given, like the next two */
    uint32_t window_size;
    unsigned columns; /* tpk_gem5_column bits */
    bool maps_unknown;
    uint32_t unknown_command; /* what `u` stands for */
} tpk_gem5_settings;

extern const char *const tpk_gem5_setting_names[];

TPK_MUST_USE tpk_status tpk_gem5_settings_parse(const tpk_property *given, size_t count,
                                                tpk_gem5_settings *settings, tpk_error *error);

typedef enum tpk_gem5_naming {
    TPK_NAMES_UNKNOWN,   /* some word is not a column's name */
    TPK_NAMES_MISPLACED, /* no form of gem5's has them in this order */
    TPK_NAMES_GOOD
} tpk_gem5_naming;

/* Reads a list of column names, from an option or from a heading line. */
tpk_gem5_naming tpk_gem5_columns_parse(const char *text, size_t size, unsigned *columns);

#endif
