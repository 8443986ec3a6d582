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
    uint64_t scale = 1;
    for (unsigned i = 0; i < decimals; i++) {
        scale *= 10;
    }
    const uint64_t scaled = (uint64_t)llrint(value * (double)scale);
    tpk_put_decimal(text, scaled / scale);
    if (decimals > 0) {
        /* The leading one keeps the zeros, and then gives way to the point. */
        const size_t point = text->size;
        tpk_put_decimal(text, scale + scaled % scale);
        if (!text->failed) {
            text->data[point] = '.';
        }
    }
}
