/* Where outputs and temporary files may go. */
#include "common/cli.h"

#include "util/affixes.h"
#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LIST_START_SIZE = 1 << 16 };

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
static bool is_trace_name(const char *name)
{
    if (strstr(name, ".tpk") != NULL) {
        return tpk_starts_with(name, "kernel-");
    }
    return strstr(name, "kernelslist") != NULL || strstr(name, ".trace") != NULL;
}

/* Whether the text names a file of the kind that an export writes. Raw traces have other names, so
 * that they can be grouped into their own folder. */
static bool names_grouped_file(const char *text)
{
    return strstr(text, ".traceg") != NULL || strstr(text, ".tracez") != NULL ||
           strcmp(text, "kernelslist.g") == 0;
}

static bool folder_has_grouped_file(const char *path)
{
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return false;
    }
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder)) != NULL;) {
        found = is_trace_name(entry->d_name) && names_grouped_file(entry->d_name);
    }
    closedir(folder);
    return found;
}

/* The start of a text file, in case it is a kernel list; empty for a binary one. */
static void read_list_start(const char *path, char text[LIST_START_SIZE])
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t size = descriptor >= 0 ? read(descriptor, text, LIST_START_SIZE - 1) : 0;
    text[size > 0 && memchr(text, '\0', (size_t)size) == NULL ? size : 0] = '\0';
    if (descriptor >= 0) {
        close(descriptor);
    }
}

/* `name` is a file in the input's folder, or NULL for whatever an export writes there. */
static bool belongs_to_input(const char *name, const char *input, bool input_is_folder)
{
    if (input_is_folder) {
        return name != NULL ? is_trace_name(name) : folder_has_grouped_file(input);
    }
    char list[LIST_START_SIZE];
    read_list_start(input, list);
    if (name != NULL) {
        return is_trace_name(name) &&
               (strstr(name, ".tpk") != NULL ? strstr(list, name) : strstr(list, ".trace")) != NULL;
    }
    return names_grouped_file(list) ||
           (is_trace_name(tpk_base_name(input)) && names_grouped_file(tpk_base_name(input)));
}

static bool harms_input(const char *input, const char *output)
{
    struct stat source;
    struct stat target;
    const bool from_stream = strcmp(input, "-") == 0;
    if ((from_stream ? fstat(STDIN_FILENO, &source) : stat(input, &source)) != 0 ||
        (strcmp(output, "-") == 0 ? fstat(STDOUT_FILENO, &target) : stat(output, &target)) != 0) {
        return false;
    }
    if (S_ISREG(target.st_mode) && source.st_dev == target.st_dev &&
        source.st_ino == target.st_ino) {
        return true;
    }
    const bool from_folder = S_ISDIR(source.st_mode);
    const bool to_folder = S_ISDIR(target.st_mode);
    if (from_stream || !(from_folder || S_ISREG(source.st_mode)) || strcmp(output, "-") == 0) {
        return false;
    }
    const path_text input_parent = folder_of(input);
    const path_text output_parent = folder_of(output);
    struct stat home;
    return stat(from_folder ? input : input_parent.text, &home) == 0 &&
           is_same_file(to_folder ? output : output_parent.text, &home) &&
           belongs_to_input(to_folder ? NULL : tpk_base_name(output), input, from_folder);
}

tpk_status cli_check_output(const char *input, const char *output, tpk_error *error)
{
    if (harms_input(input, output)) {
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
