/* The syntax of gpgpusim.config and trace.config: "-name value" pairs, # comments, and double
 * quotes around a value that has spaces or line ends in it. */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "config_text.h"
#include "settings_internal.h"
#include "util/error.h"

#define SPACES " \t\n\v\f"

enum { MAX_NAME_BYTES = 128 };

typedef struct scanner {
    const char *at;
    size_t line;
} scanner;

/* As in Accel-Sim, a comment starts even between quotes. */
static void blank_comments(char *text)
{
    for (char *mark = strchr(text, '#'); mark != NULL; mark = strchr(mark, '#')) {
        memset(mark, ' ', strcspn(mark, "\n"));
    }
}

static void advance(scanner *scan, size_t length)
{
    for (const char *end = scan->at + length; scan->at < end; scan->at++) {
        scan->line += *scan->at == '\n';
    }
}

static bool starts_name(const char *text)
{
    return text[0] == '-' && isalpha((unsigned char)text[1 + (text[1] == '-')]);
}

/* A list may have spaces after its commas and colons. */
static size_t unquoted_length(const char *text)
{
    size_t length = strcspn(text, SPACES);
    while (strchr(",:", text[length - 1]) != NULL) {
        size_t next = length + strspn(text + length, SPACES);
        if (text[next] == '\0' || starts_name(text + next)) {
            break;
        }
        length = next + strcspn(text + next, SPACES);
    }
    return length;
}

/* Gives a string to free, or NULL if no value follows. */
static tpk_status scan_value(scanner *scan, const char *name, char **value, tpk_error *error)
{
    advance(scan, strspn(scan->at, SPACES "="));
    if (*scan->at == '\0' || starts_name(scan->at)) {
        return TPK_OK;
    }
    const size_t quotes = *scan->at == '"';
    const char *start = scan->at + quotes;
    const size_t length = quotes ? strcspn(start, "\"") : unquoted_length(start);
    if (quotes && start[length] == '\0') {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s has no closing quote", name);
    }
    advance(scan, length + 2 * quotes);
    *value = strndup(start, length);
    return *value != NULL ? TPK_OK : tpk_fail_memory(error);
}

static tpk_status scan_option(gpu_settings *settings, scanner *scan, const char *place,
                              tpk_error *error)
{
    char name[MAX_NAME_BYTES];
    const size_t length = strcspn(scan->at + 1, SPACES "=") + 1;
    (void)snprintf(name, sizeof name, "%.*s", (int)length, scan->at);
    if (!starts_name(name)) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "found '%s' where an -option or a # comment should start", name);
    }
    advance(scan, length);
    char *value = NULL;
    TPK_TRY(scan_value(scan, name, &value, error));
    tpk_status status = gpu_settings_assign(settings, name, value, place, error);
    free(value);
    return status;
}

static void remember_file(gpu_settings *settings, const char *path)
{
    const size_t used = strlen(settings->files);
    (void)snprintf(settings->files + used, sizeof settings->files - used, "%s%s",
                   used > 0 ? ", " : "", path);
}

tpk_status gpu_settings_parse(gpu_settings *settings, const char *path, tpk_bytes bytes,
                              tpk_error *error)
{
    char *text = NULL;
    TPK_TRY(sim_decode_config_text(path, bytes, &text, error));
    remember_file(settings, path);
    blank_comments(text);
    scanner scan = {text, 1};
    advance(&scan, strspn(scan.at, SPACES));
    /* A failed copy must not pass for a configuration. A file of comments may be meant. */
    tpk_status status =
        bytes.size > 0 ? TPK_OK : tpk_fail(error, TPK_ERROR_INPUT, "%s: the file is empty", path);
    while (status == TPK_OK && *scan.at != '\0') {
        char place[PATH_MAX];
        (void)snprintf(place, sizeof place, "%s:%zu", path, scan.line);
        status = scan_option(settings, &scan, place, error);
        if (status != TPK_OK) {
            tpk_prefix_error(error, "%s", place);
        }
        advance(&scan, strspn(scan.at, SPACES));
    }
    free(text);
    return status;
}
