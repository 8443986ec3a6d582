/* Temporary files without a name, so that nothing is left however the process ends. */
#ifndef TPK_IO_TEMP_H
#define TPK_IO_TEMP_H

#include "io/input.h"
#include <tracepack/output.h>

/* Creates an unlinked file, open for reading and writing, in `folder` (NULL: $TMPDIR, else /tmp).
 */
TPK_MUST_USE tpk_status tpk_temp_open(const char *folder, int *descriptor, tpk_error *error);

/* An output that appends to, and an input that reads from the start of, a descriptor that stays the
 * caller's. `name` is for messages. */
TPK_MUST_USE tpk_status tpk_output_from_descriptor(int descriptor, const char *name,
                                                   tpk_output **output, tpk_error *error);
TPK_MUST_USE tpk_status tpk_input_from_descriptor(int descriptor, const char *name,
                                                  tpk_input **input, tpk_error *error);

#endif
