/* Records as text, with every field and all that they point to. Two records mean the same if and
 * only if their descriptions are equal. */
#ifndef TESTS_SUPPORT_DESCRIBE_H
#define TESTS_SUPPORT_DESCRIBE_H

#include "util/buffer.h"
#include <tracepack.h>

/* Appends one line. */
void describe_record(tpk_buffer *text, const tpk_record *record);

/* Appends a line for each record of a trace, up to any error. `options` may be NULL. */
tpk_status describe_trace(tpk_buffer *text, const char *path, const tpk_read_options *options,
                          tpk_error *error);

/* Whether two descriptions are equal. If not, the error quotes the first lines that differ. */
bool same_descriptions(const tpk_buffer *expected, const tpk_buffer *actual, tpk_error *error);

#endif
