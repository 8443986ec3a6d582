/* What Check tests share. A test program defines test_suite(); main() comes with this library. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include <check.h>
#include <tracepack.h>

/* The program's tests. They start in an empty current folder, which is removed afterwards. */
Suite *test_suite(void);

/* Adds a case with a time limit that allows for sanitizers and a busy machine. */
TCase *add_case(Suite *suite, const char *name);

/* Fails, with the library's message, unless the call gives TPK_OK. */
#define assert_ok(call, error)                               \
    do {                                                     \
        if ((call) != TPK_OK) {                              \
            ck_abort_msg("%s: %s", #call, (error)->message); \
        }                                                    \
    } while (0)

#define assert_contains(text, part) \
    ck_assert_msg(strstr(text, part) != NULL, "\"%s\" is not in \"%s\"", part, text)

void write_file(const char *path, const void *data, size_t size);
void write_text(const char *path, const char *text);

/* The whole file with a zero byte after it, for the caller to free. `size` may be NULL. */
char *read_file(const char *path, size_t *size);

#endif
