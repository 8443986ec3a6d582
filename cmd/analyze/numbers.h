/* Exact text for 128-bit sums and their averages. */
#ifndef CMD_ANALYZE_NUMBERS_H
#define CMD_ANALYZE_NUMBERS_H

#include <tracepack/analysis.h>

/* A text by value, to be used as wide_text(n).text within one statement. */
typedef struct number_text {
    char text[80];
} number_text;

/* Every sum is far below 2^127, so all are taken as signed. */
number_text wide_text(tpk_wide value);
double wide_value(tpk_wide value);

/* As Python prints the quotient, but with every whole digit where a double would lose some. */
number_text average_text(tpk_wide sum, uint64_t count);

/* Rounded to 12 places, which is far quicker to print. `whole` is not 0. */
number_text ratio_text(uint64_t part, uint64_t whole);

#endif
