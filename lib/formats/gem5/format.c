#include "io/format.h"

const tpk_format tpk_format_gem5 = {.name = "gem5"};
const tpk_format tpk_format_gem5_text = {.name = "gem5-text"};
