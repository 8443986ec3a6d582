/* What the readers of GPU and CPU configuration files share. */
#ifndef SIM_CONFIG_TEXT_H
#define SIM_CONFIG_TEXT_H

#include <tracepack/base.h>

#include "util/buffer.h"

/* Appends the bytes of a file or pipe, and refuses more than `limit`. The caller frees `bytes`. */
tpk_status sim_read_config_file(const char *path, size_t limit, tpk_buffer *bytes,
                                tpk_error *error);

/* Gives a file's bytes as a string that the caller frees: UTF-8 without byte order marks, with \n
 * ending each line. */
tpk_status sim_decode_config_text(const char *path, tpk_bytes bytes, char **text, tpk_error *error);

/* Finds the name that a misspelt one most likely meant. Start with only `wanted` set. */
typedef struct sim_suggestion {
    const char *wanted;
    const char *best; /* NULL if nothing is close */
    size_t distance;
} sim_suggestion;

void sim_suggestion_offer(sim_suggestion *suggestion, const char *candidate);

#endif
