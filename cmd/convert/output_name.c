#include "convert/output_name.h"

#include "util/error.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A format's first row gives its default name, and an extension's first row its format. */
static const struct {
    const char *format;
    const char *ending;
} endings[] = {
    {"tpk", ".tpk"},     {"accelsim", "-accelsim"}, {"tracez", "-tracez"},
    {"gem5", ".trc.gz"}, {"gem5", ".trc"},          {"gem5-text", ".txt"},
    {"csv", ".csv"},     {"proto", ".pb"},          {"text", ".txt"},
};

static bool ends_with(const char *text, const char *ending)
{
    const size_t size = strlen(text);
    return size > strlen(ending) && strcasecmp(text + size - strlen(ending), ending) == 0;
}

const char *format_of_name(const char *output)
{
    for (size_t i = 0; i < TPK_COUNT_OF(endings); i++) {
        if (endings[i].ending[0] == '.' && ends_with(output, endings[i].ending)) {
            return endings[i].format;
        }
    }
    return NULL;
}

static const char *ending_of(const char *format, tpk_record_type first)
{
    if (strcasecmp(format, "csv") == 0 && first != TPK_RECORD_STREAM) {
        return "-csv"; /* a folder, with a file for each kernel */
    }
    for (size_t i = 0; i < TPK_COUNT_OF(endings); i++) {
        if (strcasecmp(endings[i].format, format) == 0) {
            return endings[i].ending;
        }
    }
    return ".out"; /* the writer will refuse the format */
}

bool is_one_file(const char *format)
{
    return ending_of(format, TPK_RECORD_KERNEL)[0] == '.';
}

/* The last part of the path, also of "traces/" and "..". */
static char *base_name(const char *input)
{
    char *path = strdup(input);
    for (size_t size = strlen(input); path != NULL && size > 1 && path[size - 1] == '/';) {
        path[--size] = '\0';
    }
    if (path != NULL && (strcmp(basename(path), ".") == 0 || strcmp(basename(path), "..") == 0)) {
        free(path);
        path = realpath(input, NULL);
    }
    char *name = path != NULL ? strdup(basename(path)) : NULL;
    free(path);
    return name;
}

char *default_output_path(const char *folder, const char *input, const char *format,
                          tpk_record_type first)
{
    char *stem = base_name(input);
    if (stem == NULL) {
        return NULL;
    }
    if (strcasecmp(format, "tpk") != 0 && ends_with(stem, ".tpk")) {
        stem[strlen(stem) - strlen(".tpk")] = '\0';
    }
    const char *ending = ending_of(format, first);
    const bool needs_slash = folder != NULL && folder[strlen(folder) - 1] != '/';
    char *name = NULL;
    const int size =
        asprintf(&name, "%s%s%s%s", folder != NULL ? folder : "", needs_slash ? "/" : "", stem,
                 ends_with(stem, ending) && strcasecmp(format, "tpk") != 0 ? "" : ending);
    free(stem);
    return size >= 0 ? name : NULL;
}
