#include "codec/codec.h"
#include "util/error.h"

const tpk_format tpk_format_packed = {.name = "tpk"};

tpk_status tpk_packed_sink_open(tpk_output *output, const tpk_write_options *options,
                                tpk_sink **sink, tpk_error *error)
{
    (void)output;
    (void)options;
    (void)sink;
    return tpk_fail(error, TPK_ERROR_UNSUPPORTED, "the codec is not built yet");
}
