/* What the four commands share: options, messages, progress, signals and exit codes.
 *
 *     cli app;
 *     cli_start(&app, &command, argc, argv);
 *     ... tpk_reader_open(app.operands[0], &app.read, &reader, &error) ...
 *     return cli_finish(&app, status, &error);
 */
#ifndef CMD_COMMON_CLI_H
#define CMD_COMMON_CLI_H

#include "common/values.h"
#include "util/buffer.h"
#include "util/error.h"
#include <tracepack.h>

enum { CLI_EXIT_FAILURE = 1, CLI_EXIT_USAGE = 2, CLI_MAX_OPERANDS = 2, CLI_MAX_SETTINGS = 16 };

enum {
    CLI_KERNELS,
    CLI_BLOCKS,
    CLI_BLOCK_PLACES,
    CLI_TICKS,
    CLI_THREADS,
    CLI_PCS,
    CLI_ADDRESSES,
    CLI_LISTS
};

typedef struct cli cli;

typedef struct cli_command {
    const char *name;
    const char *usage;   /* what follows the name, such as "INPUT [OPTIONS]" */
    const char *about;   /* lines for --help, before the options; each ends in a newline */
    const char *closing; /* the same after them; or NULL */
    const char *operands[CLI_MAX_OPERANDS]; /* their names; all are required, the input last */
    bool many_inputs;                       /* the last operand may be repeated */
    bool input_is_optional;                 /* the command looks at operand_count itself */
    const cli_option *options;              /* ends with a zeroed row */
    /* Optional. Is offered, in order, each word that starts with '-' and is none of the options,
     * such as "-config" or "--l2cache". Returns how many words it took. `words`
     * ends with NULL. */
    int (*take_other)(cli *app, void *context, char **words);
    void *context;
} cli_command;

struct cli {
    const cli_command *command;
    const char **operands; /* ends with NULL */
    size_t operand_count;
    /* From the shared options: --from, the selection, -j, --salvage, --memory, --tmp-dir and the
     * formats' settings. Its hooks print notices, show progress and see signals. */
    tpk_read_options read;
    bool colour; /* for standard output */
    bool quiet;
    /* The rest is private. */
    tpk_buffer lists[CLI_LISTS], temp_dir;
    tpk_property settings[CLI_MAX_SETTINGS];
    double started, progress_due;
    double pass_started; /* an archive is read, and then its members */
    uint64_t progress_done;
    bool progress_shown;
};

/* Parses the command line. Exits after --help, --version or bad usage. */
void cli_start(cli *app, const cli_command *command, int argc, char **argv);

/* Prints the error unless `status` is TPK_OK or TPK_END, frees the options, and gives the exit
 * code. After a caught signal it ends the process by that signal, as a shell expects. */
int cli_finish(cli *app, tpk_status status, const tpk_error *error);

/* Prints the complaint and a pointer to --help, and exits. */
_Noreturn void cli_usage_error(const cli *app, const char *format, ...) TPK_PRINTF(2, 3);

/* One line on standard error after the command's name, safe for a terminal; none under --quiet. */
void cli_notice(cli *app, const char *format, ...) TPK_PRINTF(2, 3);

/* From now on Ctrl-C, SIGTERM and SIGHUP set the hooks' cancel flag, and do not end the process
 * unless repeated a second later. For a command with something to remove or report first. */
void cli_catch_signals(void);

/* A line that the next one, or any other output, erases. It is due only on a terminal. */
bool cli_progress_is_due(const cli *app);
void cli_show_progress(cli *app, const char *format, ...) TPK_PRINTF(2, 3);

/* Turns progress off for good, for a command that streams its output to the same terminal. Call it
 * before opening the input. */
void cli_disable_progress(cli *app);

/* Whether the user has chosen a part of the trace. */
bool cli_has_selection(const cli *app);

/* Seconds since cli_start(). */
double cli_elapsed(const cli *app);

/* Writes the text to standard output and empties it. A failed buffer is an error. */
TPK_MUST_USE tpk_status cli_print(cli *app, tpk_buffer *text, tpk_error *error);

/* Refuses an output that would replace the input, or a part of the application that it names. */
TPK_MUST_USE tpk_status cli_check_output(const char *input, const char *output, tpk_error *error);

/* Unless --tmp-dir was given, puts temporary files in the folder that `output` will be in. */
void cli_default_temp_dir(cli *app, const char *output);

#endif
