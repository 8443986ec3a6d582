/* Where outputs and temporary files may go. */
#include "common/cli.h"

#include "util/text.h"
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct path_text {
    char text[PATH_MAX];
} path_text;

static path_text folder_of(const char *path)
{
    path_text copy;
    path_text folder;
    (void)snprintf(copy.text, sizeof copy.text, "%s", path);
    (void)snprintf(folder.text, sizeof folder.text, "%s", dirname(copy.text));
    return folder;
}

static bool is_same_file(const char *path, const struct stat *other)
{
    struct stat about;
    return stat(path, &about) == 0 && about.st_dev == other->st_dev &&
           about.st_ino == other->st_ino;
}

/* A list or a kernel, going by Accel-Sim's names. */
static bool is_trace_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    return strstr(name, ".tpk") == NULL &&
           (strstr(name, "kernelslist") != NULL || strstr(name, ".trace") != NULL);
}

tpk_status cli_check_output(const char *input, const char *output, tpk_error *error)
{
    struct stat source;
    struct stat target;
    const bool from_stream = strcmp(input, "-") == 0;
    if ((from_stream ? fstat(STDIN_FILENO, &source) : stat(input, &source)) != 0 ||
        (strcmp(output, "-") == 0 ? fstat(STDOUT_FILENO, &target) : stat(output, &target)) != 0 ||
        !(S_ISREG(target.st_mode) || S_ISDIR(target.st_mode))) {
        return TPK_OK;
    }
    bool clashes = source.st_dev == target.st_dev && source.st_ino == target.st_ino;
    if (!clashes && !from_stream && (S_ISDIR(source.st_mode) || is_trace_name(input))) {
        const path_text parent = folder_of(input);
        const path_text output_parent = folder_of(output);
        const char *home = S_ISDIR(source.st_mode) ? input : parent.text;
        struct stat folder;
        clashes = stat(home, &folder) == 0 &&
                  (is_same_file(output, &folder) ||
                   (is_trace_name(output) && is_same_file(output_parent.text, &folder)));
    }
    if (clashes) {
        return tpk_fail(error, TPK_ERROR_IO,
                        "%s: writing here would replace the input, or part of it; choose another "
                        "output",
                        strcmp(output, "-") == 0 ? "standard output" : output);
    }
    return TPK_OK;
}

void cli_default_temp_dir(cli *app, const char *output)
{
    struct stat about;
    const bool exists = stat(output, &about) == 0;
    const bool is_folder = exists && S_ISDIR(about.st_mode);
    if (app->read.temp_dir != NULL || strcmp(output, "-") == 0 ||
        strncmp(output, "/dev/fd/", 8) == 0 || strcmp(output, "/dev/stdout") == 0 ||
        (exists && !is_folder && !S_ISREG(about.st_mode))) {
        return;
    }
    const path_text parent = folder_of(output);
    const char *folder = is_folder ? output : parent.text;
    if (access(folder, W_OK) == 0) {
        tpk_put_bytes(&app->temp_dir, folder, strlen(folder) + 1);
        app->read.temp_dir = (const char *)app->temp_dir.data;
    }
}
