/* The name and format of an output that the user has not spelled out. */
#ifndef CMD_CONVERT_OUTPUT_NAME_H
#define CMD_CONVERT_OUTPUT_NAME_H

#include <tracepack/record.h>

/* The format that an output's extension stands for, or NULL. */
const char *format_of_name(const char *output);

/* Whether the format is always written as a file, and never as a folder. */
bool is_one_file(const char *format);

/* A path in `folder`, or for NULL in the current one, for the caller to free; NULL if out of
 * memory. `first` is the type of the trace's first record. */
char *default_output_path(const char *folder, const char *input, const char *format,
                          tpk_record_type first);

#endif
