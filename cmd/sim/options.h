/* The command line of tpk-sim. */
#ifndef CMD_SIM_OPTIONS_H
#define CMD_SIM_OPTIONS_H

#include "common/cli.h"
#include "job.h"

enum { FORMAT_PRETTY, FORMAT_ACCELSIM, FORMAT_UNSET };

typedef struct sim_options {
    cli app; /* first, since the hooks get its address */
    cli_command command;
    struct sim_job job; /* without its callbacks */
    int format;
    uint64_t top;
    bool print_config, print_counters;
    bool data_takes_screen; /* a file goes to standard output, in place of the tables */

    tpk_buffer settings, sweeps, files, closing;
    tpk_arena names;
} sim_options;

/* Exits after --help, --version or bad usage. */
void sim_parse_options(sim_options *options, int argc, char **argv);

/* Refuses outputs that would replace an input or each other. */
tpk_status sim_check_outputs(sim_options *options, tpk_error *error);

void sim_free_options(sim_options *options);

#endif
