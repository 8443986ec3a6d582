/* Sources that wrap another source, from which a reader is put together. Each call replaces *source
 * with one that owns it. After a failure too, the caller closes *source. */
#ifndef TPK_IO_STAGES_H
#define TPK_IO_STAGES_H

#include "io/format.h"

/* Yields only what the options' selection accepts. `name` is the input's, for messages. */
TPK_MUST_USE tpk_status tpk_stage_select(tpk_source **source, const char *name,
                                         const tpk_read_options *options, tpk_error *error);

/* Applies the settings "tick-frequency", "window-size" and "map-u", if any is given. */
TPK_MUST_USE tpk_status tpk_stage_adjust_gem5(tpk_source **source, const tpk_read_options *options,
                                              tpk_error *error);

/* Copies all records to a temporary .tpk, and yields them from there; `*descriptor` is that file's,
 * and stays the source's. A trace without warps is left as it is, unless it must be repeatable. */
TPK_MUST_USE tpk_status tpk_stage_spool(tpk_source **source, const tpk_read_options *options,
                                        int *descriptor, tpk_error *error);

/* The same up to any damage, where it then ends cleanly. The result cannot seek. */
TPK_MUST_USE tpk_status tpk_stage_salvage(tpk_source **source, const tpk_read_options *options,
                                          tpk_error *error);

/* Calls the progress hook, which must be set, at every so many steps. */
static inline void tpk_source_report(const tpk_source *source, const tpk_hooks *hooks,
                                     unsigned *steps)
{
    if (++*steps % 128 == 0) {
        tpk_input_info info = {0};
        source->calls->info(source, &info);
        hooks->progress(hooks->context, info.bytes_read, info.total_bytes);
    }
}

static inline bool tpk_source_can_seek(const tpk_source *source)
{
    return source->calls->can_seek != NULL && source->calls->can_seek(source);
}

#endif
