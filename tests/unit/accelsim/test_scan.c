/* The word-at-a-time scanners, against the C library. */
#include "formats/accelsim/scan.h"
#include "support/random.h"
#include "support/testing.h"
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

enum { ROUNDS = 20000, LONGEST = 23 };

/* Digits, and then any bytes. */
static void invent_field(char text[LONGEST + TEXT_SLACK], const char *digits, rng *random)
{
    memset(text, 0, LONGEST + TEXT_SLACK);
    const size_t size = random_below(random, LONGEST - 1);
    for (size_t i = 0; i < size; i++) {
        text[i] = digits[random_below(random, strlen(digits))];
    }
    text[size] = (char)random_below(random, 256);
    text[size + 1] = (char)random_below(random, 256);
}

START_TEST(decimal_digits)
{
    rng random = {1};
    for (int round = 0; round < ROUNDS; round++) {
        char text[LONGEST + TEXT_SLACK];
        invent_field(text, "00123456789", &random);
        errno = 0;
        char *end = NULL;
        const uint64_t expected = strtoull(text, &end, 10);
        const bool valid = isdigit((unsigned char)*text) && errno == 0;
        uint64_t value = 0;
        const char *after = scan_digits(text, &value);
        if (after != (valid ? end : NULL) || (valid && value != expected)) {
            ck_abort_msg("misread \"%s\"", text);
        }
    }
}

START_TEST(hex_digits)
{
    static const char digits[] = "0123456789abcdefABCDEF";
    rng random = {2};
    for (int round = 0; round < ROUNDS; round++) {
        char text[LONGEST + TEXT_SLACK];
        invent_field(text, digits, &random);
        uint64_t value = 0;
        const char *after = scan_hex_digits(text, &value);
        const size_t size = strspn(text, digits) < 16 ? strspn(text, digits) : 16;
        text[size] = '\0';
        if (after != (size > 0 ? text + size : NULL) || value != strtoull(text, NULL, 16)) {
            ck_abort_msg("misread \"%s\"", text);
        }
    }
}

START_TEST(signed_limits)
{
    static const struct {
        char text[TEXT_SLACK];
        bool valid;
        int64_t value;
    } cases[] = {{"9223372036854775807\n", true, INT64_MAX},
                 {"-9223372036854775808 \n", true, INT64_MIN},
                 {"9223372036854775808\n", false, 0},
                 {"-9223372036854775809\n", false, 0},
                 {"-\n", false, 0},
                 {"12x\n", false, 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        int64_t value = 0;
        ck_assert_int_eq(scan_signed(cases[i].text, &value) != NULL, cases[i].valid);
        ck_assert(!cases[i].valid || value == cases[i].value);
    }
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("accelsim scanners");
    TCase *tests = add_case(suite, "scan");
    tcase_add_test(tests, decimal_digits);
    tcase_add_test(tests, hex_digits);
    tcase_add_test(tests, signed_limits);
    return suite;
}
