/* Writing an application as a folder that Accel-Sim runs, or as one stream of text. */
#ifndef TPK_ACCELSIM_SINK_H
#define TPK_ACCELSIM_SINK_H

#include "io/format.h"

tpk_status tpk_accelsim_open_sink(const char *path, const tpk_write_options *options,
                                  tpk_sink **sink, tpk_error *error);
tpk_status tpk_tracez_open_sink(const char *path, const tpk_write_options *options, tpk_sink **sink,
                                tpk_error *error);
tpk_status tpk_accelsim_open_text_sink(tpk_output *output, const tpk_write_options *options,
                                       tpk_sink **sink, tpk_error *error);

#endif
