#include "util/digits.h"

/* Applies X to the digits of each number from 0000 to 9999. */
#define UNITS(X, ...)                                                                              \
    X(__VA_ARGS__, 0), X(__VA_ARGS__, 1), X(__VA_ARGS__, 2), X(__VA_ARGS__, 3), X(__VA_ARGS__, 4), \
        X(__VA_ARGS__, 5), X(__VA_ARGS__, 6), X(__VA_ARGS__, 7), X(__VA_ARGS__, 8),                \
        X(__VA_ARGS__, 9)
#define TENS(X, a, b)                                                                              \
    UNITS(X, a, b, 0), UNITS(X, a, b, 1), UNITS(X, a, b, 2), UNITS(X, a, b, 3), UNITS(X, a, b, 4), \
        UNITS(X, a, b, 5), UNITS(X, a, b, 6), UNITS(X, a, b, 7), UNITS(X, a, b, 8),                \
        UNITS(X, a, b, 9)
#define HUNDREDS(X, a)                                                                        \
    TENS(X, a, 0), TENS(X, a, 1), TENS(X, a, 2), TENS(X, a, 3), TENS(X, a, 4), TENS(X, a, 5), \
        TENS(X, a, 6), TENS(X, a, 7), TENS(X, a, 8), TENS(X, a, 9)
#define THOUSANDS(X)                                                                \
    HUNDREDS(X, 0), HUNDREDS(X, 1), HUNDREDS(X, 2), HUNDREDS(X, 3), HUNDREDS(X, 4), \
        HUNDREDS(X, 5), HUNDREDS(X, 6), HUNDREDS(X, 7), HUNDREDS(X, 8), HUNDREDS(X, 9)

#define TEXT(a, b, c, d) (0x30303030U | (a) | (b) << 8 | (c) << 16 | (d) << 24)
#define LENGTH(a, b, c, d) (1 + ((a) > 0) + ((a) + (b) > 0) + ((a) + (b) + (c) > 0))

const uint32_t tpk_group_texts[TPK_GROUPS] = {THOUSANDS(TEXT)};
const uint8_t tpk_group_lengths[TPK_GROUPS] = {THOUSANDS(LENGTH)};
