/* The per-thread CSV: `rw,baseaddr,size,gtid,tgid,wid,ltid,pc`, one access in each row. */
#ifndef TPK_FORMATS_MEMCSV_H
#define TPK_FORMATS_MEMCSV_H

#include "io/format.h"

bool tpk_memcsv_recognize(const tpk_input *input);
tpk_status tpk_memcsv_open_source(tpk_input *input, const tpk_read_options *options,
                                  tpk_source **source, tpk_error *error);
tpk_status tpk_memcsv_open_sink(const char *path, const tpk_write_options *options, tpk_sink **sink,
                                tpk_error *error);
tpk_status tpk_memcsv_open_text_sink(tpk_output *output, const tpk_write_options *options,
                                     tpk_sink **sink, tpk_error *error);

#endif
