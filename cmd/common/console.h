/* The part of cli.h that its option parser needs from the terminal's side. */
#ifndef CMD_COMMON_CONSOLE_H
#define CMD_COMMON_CONSOLE_H

#include "common/cli.h"

/* Starts the clock, and sets the hooks. */
void cli_open_console(cli *app);

/* Whether the descriptor is a terminal that understands escape sequences. */
bool cli_is_terminal(int descriptor);

#endif
