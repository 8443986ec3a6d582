#include "io/format.h"

const tpk_format tpk_format_accelsim = {.name = "accelsim"};
const tpk_format tpk_format_tracez = {.name = "tracez"};
