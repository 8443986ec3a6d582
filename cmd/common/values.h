/* Options, and the values that users type for them. */
#ifndef CMD_COMMON_VALUES_H
#define CMD_COMMON_VALUES_H

#include <tracepack/reader.h>

typedef struct cli_option cli_option;

/* Stores a value in the option's target. Returns NULL, or what was expected: "a whole number". */
typedef const char *cli_parser(const cli_option *option, const char *value);

struct cli_option {
    const char *name;     /* without the dashes */
    char letter;          /* or 0 */
    const char *argument; /* its name in --help; NULL for an option without one */
    cli_parser *parse;
    void *target;
    const char *help; /* a newline starts another line; NULL hides the option */
};

/* Each is named for what it reads, and says what its target is. */
cli_parser cli_flag;     /* bool */
cli_parser cli_text;     /* const char * */
cli_parser cli_number;   /* uint64_t */
cli_parser cli_positive; /* uint64_t, not 0 */
cli_parser cli_amount;   /* uint64_t, from "1500", "1.5k", "50M" or "1e9" */
cli_parser cli_positive_amount;
cli_parser cli_size;   /* uint64_t, from "512M", "1.5GiB" or bytes */
cli_parser cli_choice; /* int: the place of the value in an argument such as "json|csv" */
cli_parser cli_ids;    /* tpk_buffer of tpk_id_range, from "2-5,9" or "7-" */
cli_parser cli_ranges; /* the same from hex, such as "0x100-0x1ff" or "7f00+80" */
cli_parser cli_block;  /* tpk_buffer of tpk_dim3, from "1,0,0", "(1,0)" or "1" */

#endif
