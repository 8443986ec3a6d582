#include "util/error.h"

#include <errno.h>
#include <string.h>

static void replace_controls(char *message)
{
    for (unsigned char *at = (unsigned char *)message; *at != '\0'; at++) {
        const bool is_c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        if (is_c1_control) {
            at[0] = at[1] = '?';
        } else if ((*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f) {
            *at = '?';
        }
    }
}

void tpk_set_error(tpk_error *error, tpk_status status, const char *format, ...)
{
    TPK_FORMAT_ARGUMENTS(error->message, TPK_MESSAGE_SIZE, format);
    replace_controls(error->message);
    error->status = status;
}

void tpk_set_system_error(tpk_error *error, const char *name, const char *action)
{
    char cause[128];
    tpk_set_error(error, TPK_ERROR_IO, "%s: cannot %s: %s", name, action,
                  strerror_r(errno, cause, sizeof cause));
}

void tpk_prefix_error(tpk_error *error, const char *format, ...)
{
    char place[TPK_MESSAGE_SIZE];
    TPK_FORMAT_ARGUMENTS(place, TPK_MESSAGE_SIZE, format);
    const tpk_error cause = *error;
    tpk_set_error(error, cause.status, "%s: %s", place, cause.message);
}

void tpk_notify(const tpk_hooks *hooks, const char *format, ...)
{
    if (hooks->notice == NULL) {
        return;
    }
    char message[TPK_MESSAGE_SIZE];
    TPK_FORMAT_ARGUMENTS(message, TPK_MESSAGE_SIZE, format);
    replace_controls(message);
    hooks->notice(hooks->context, message);
}
