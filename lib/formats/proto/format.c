#include "io/format.h"

const tpk_format tpk_format_proto = {.name = "proto"};
