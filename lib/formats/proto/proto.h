/* The plain stream of schema/records.proto, as a row of the format table needs it. */
#ifndef TPK_FORMATS_PROTO_PROTO_H
#define TPK_FORMATS_PROTO_PROTO_H

#include "io/format.h"

bool tpk_proto_recognize(const tpk_input *input);
tpk_status tpk_proto_open_source(tpk_input *input, const tpk_read_options *options,
                                 tpk_source **source, tpk_error *error);
tpk_status tpk_proto_open_sink(const char *path, const tpk_write_options *options, tpk_sink **sink,
                               tpk_error *error);

#endif
