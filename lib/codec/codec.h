/* The .tpk codec's entry points, beside its row in the format table. */
#ifndef TPK_CODEC_CODEC_H
#define TPK_CODEC_CODEC_H

#include "io/format.h"

/* The first bytes of every .tpk. */
#define TPK_MAGIC "\x89TPK"
enum { TPK_MAGIC_SIZE = 4 };

/* A .tpk sink on an output that stays the caller's, who flushes it after finishing the sink.
 *
 * Finishing in the middle of a warp is allowed, for salvage: reading the file then yields all the
 * instructions that were written, and an error in place of the missing ones. */
TPK_MUST_USE tpk_status tpk_packed_sink_open(tpk_output *output, const tpk_write_options *options,
                                             tpk_sink **sink, tpk_error *error);

/* The same on a file of its own, which finishing commits. */
TPK_MUST_USE tpk_status tpk_packed_sink_open_path(const char *path,
                                                  const tpk_write_options *options, tpk_sink **sink,
                                                  tpk_error *error);

#endif
