/* Filling in errors and notices. */
#ifndef TPK_UTIL_ERROR_H
#define TPK_UTIL_ERROR_H

#include <stdarg.h>
#include <stdio.h>
#include <tracepack/base.h>

#define TPK_PRINTF(format_index, first_index) \
    __attribute__((format(printf, format_index, first_index)))

/* Returns from the calling function unless the call gives TPK_OK. */
#define TPK_TRY(call)                  \
    do {                               \
        const tpk_status tried = call; \
        if (tried != TPK_OK) {         \
            return tried;              \
        }                              \
    } while (0)

/* Within a function whose parameters end in `format, ...`: prints them into `text`, cut to fit. */
#define TPK_FORMAT_ARGUMENTS(text, size, format)        \
    do {                                                \
        va_list arguments;                              \
        va_start(arguments, format);                    \
        (void)vsnprintf(text, size, format, arguments); \
        va_end(arguments);                              \
    } while (0)

/* The arguments of "%.*s%s" that show the start of some text, and "..." if there is more. */
enum { TPK_LONGEST_QUOTE = 60 };
#define TPK_QUOTE(text, size)                                                             \
    (int)((size) < TPK_LONGEST_QUOTE ? (size) : TPK_LONGEST_QUOTE), (const char *)(text), \
        (size) > TPK_LONGEST_QUOTE ? "..." : ""

#define TPK_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Control characters in the message, line ends and tabs aside, become '?', so that quoted input
 * cannot steer a terminal. */
__attribute__((cold)) void tpk_set_error(tpk_error *error, tpk_status status, const char *format,
                                         ...) TPK_PRINTF(3, 4);

/* Sets the error and gives its status. A macro, so that analysers see the value. */
#define tpk_fail(error, status, ...) (tpk_set_error(error, status, __VA_ARGS__), (status))

#define tpk_fail_memory(error) tpk_fail(error, TPK_ERROR_MEMORY, "out of memory")

/* "NAME: cannot ACTION: " and the text of errno. */
__attribute__((cold)) void tpk_set_system_error(tpk_error *error, const char *name,
                                                const char *action);
#define tpk_fail_system(error, name, action) \
    (tpk_set_system_error(error, name, action), TPK_ERROR_IO)

/* Puts a place, and ": ", before the error's message. */
void tpk_prefix_error(tpk_error *error, const char *format, ...) TPK_PRINTF(2, 3);

void tpk_notify(const tpk_hooks *hooks, const char *format, ...) TPK_PRINTF(2, 3);

static inline tpk_status tpk_check_cancel(const tpk_hooks *hooks, tpk_error *error)
{
    if (hooks->cancel != NULL && *hooks->cancel != 0) {
        return tpk_fail(error, TPK_ERROR_CANCELLED, "interrupted");
    }
    return TPK_OK;
}

#endif
