#include "stats/number.h"

#include <math.h>
#include <stdlib.h>

void stats_put_exact(tpk_buffer *text, double value, const char *missing)
{
    if (stats_is_whole(value)) {
        tpk_put_decimal(text, (uint64_t)value);
    } else if (!isfinite(value)) {
        tpk_put_text(text, missing);
    } else {
        const size_t start = text->size;
        tpk_put_format(text, "%.15g", value);
        if (!text->failed && strtod((const char *)text->data + start, NULL) != value) {
            text->size = start;
            tpk_put_format(text, "%.17g", value);
        }
    }
}

void stats_put_fixed(tpk_buffer *text, double value, unsigned decimals)
{
    char digits[STATS_FIXED_ROOM];
    tpk_put_bytes(text, digits, (size_t)(stats_print_fixed(digits, value, decimals) - digits));
}
