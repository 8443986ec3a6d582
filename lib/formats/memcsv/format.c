#include "io/format.h"

const tpk_format tpk_format_csv = {.name = "csv"};
