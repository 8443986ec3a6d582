/* The name and format of an output that the user has not spelled out. */
#ifndef CMD_CONVERT_OUTPUT_NAME_H
#define CMD_CONVERT_OUTPUT_NAME_H

#include <tracepack/record.h>

/* The format that an output's extension stands for, or NULL. */
const char *format_of_name(const char *output);

/* A name in the current folder, for the caller to free; NULL if out of memory. `first` is the type
 * of the trace's first record. */
char *default_output_name(const char *input, const char *format, tpk_record_type first);

#endif
