#include "formats/memcsv/memcsv.h"

const tpk_format tpk_format_csv = {.name = "csv",
                                   .recognize = tpk_memcsv_recognize,
                                   .open_source = tpk_memcsv_open_source,
                                   .open_sink = tpk_memcsv_open_sink,
                                   .open_text_sink = tpk_memcsv_open_text_sink};
