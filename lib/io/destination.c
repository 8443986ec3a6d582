#include "io/destination.h"

#include "util/affixes.h"
#include "util/pipe.h"
#include "util/text.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A file without a name can be given one only through here. */
#define DESCRIPTOR_FOLDER "/proc/self/fd/"

/* These are links that may lead to a regular file, which the shell has opened for us. */
static bool names_a_descriptor(const char *path)
{
    return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
           tpk_starts_with(path, "/dev/fd/") || tpk_starts_with(path, DESCRIPTOR_FOLDER);
}

/* A path in the folder of `path`, or NULL. */
static char *sibling_path(const char *path, const char *name)
{
    const int folder_size = (int)(tpk_base_name(path) - path);
    char *sibling = NULL;
    return asprintf(&sibling, "%.*s%s", folder_size, path, name) < 0 ? NULL : sibling;
}

/* The process, the handle and the time together tell it from any other. */
static char *new_hidden_path(const tpk_destination *destination)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char name[64];
    (void)snprintf(name, sizeof name, ".tpk-%x-%" PRIx32 "-%lx.part", (unsigned)getpid(),
                   (uint32_t)(uintptr_t)destination, (unsigned long)now.tv_nsec);
    return sibling_path(destination->name, name);
}

/* A file without a name vanishes even if the process is killed. Not every file system has them. */
static tpk_status create_file(tpk_destination *destination, tpk_error *error)
{
    char *folder = sibling_path(destination->name, ".");
    if (folder != NULL && access(DESCRIPTOR_FOLDER, F_OK) == 0) {
        destination->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    }
    free(folder);
    if (destination->descriptor >= 0) {
        return TPK_OK;
    }
    char *path = new_hidden_path(destination);
    if (path == NULL) {
        return tpk_fail_memory(error);
    }
    destination->descriptor = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (destination->descriptor < 0) {
        tpk_set_system_error(error, destination->name, "create");
        free(path);
        return TPK_ERROR_IO;
    }
    destination->hidden_path = path;
    return TPK_OK;
}

static tpk_status fail_exists(const char *path, tpk_error *error)
{
    return tpk_fail(error, TPK_ERROR_IO, "%s already exists; use -f (force) to replace it", path);
}

tpk_status tpk_destination_borrow(tpk_destination *destination, int descriptor, const char *name,
                                  tpk_error *error)
{
    *destination =
        (tpk_destination){.name = strdup(name), .descriptor = descriptor, .in_place = true};
    tpk_widen_pipe(descriptor);
    return destination->name != NULL ? TPK_OK : tpk_fail_memory(error);
}

tpk_status tpk_destination_open(tpk_destination *destination, const char *path, bool force,
                                tpk_error *error)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        TPK_TRY(tpk_destination_borrow(destination, STDOUT_FILENO, "standard output", error));
        destination->is_terminal = !force && isatty(STDOUT_FILENO);
        return TPK_OK;
    }
    *destination = (tpk_destination){
        .name = strdup(path), .descriptor = -1, .owns_descriptor = true, .force = force};
    if (destination->name == NULL) {
        return tpk_fail_memory(error);
    }
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (!exists && (errno != ENOENT || *path == '\0' || path[strlen(path) - 1] == '/')) {
        return tpk_fail_system(error, path, "create");
    }
    if (exists && (!S_ISREG(old.st_mode) || names_a_descriptor(path))) {
        destination->in_place = true;
        destination->descriptor = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
        if (destination->descriptor < 0) {
            return tpk_fail_system(error, path, "write");
        }
        destination->is_terminal = !force && isatty(destination->descriptor);
        tpk_widen_pipe(destination->descriptor);
        return TPK_OK;
    }
    struct stat dangling_link;
    if (!force && (exists || lstat(path, &dangling_link) == 0)) {
        return fail_exists(path, error);
    }
    TPK_TRY(create_file(destination, error));
    if (exists) {
        (void)fchmod(destination->descriptor, old.st_mode & 0666); /* private stays private */
    }
    return TPK_OK;
}

bool tpk_write_all(int descriptor, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t put = write(descriptor, (const char *)data + done, size - done);
        if (put < 0 && errno != EINTR) {
            return false;
        }
        done += put > 0 ? (size_t)put : 0;
    }
    return true;
}

tpk_status tpk_destination_write(tpk_destination *destination, const void *data, size_t size,
                                 tpk_error *error)
{
    char *safe = NULL;
    if (destination->is_terminal && size > 0) {
        safe = malloc(size);
        if (safe == NULL) {
            return tpk_fail_memory(error);
        }
        tpk_make_lines_printable(memcpy(safe, data, size), size);
    }
    const tpk_status status =
        tpk_write_all(destination->descriptor, safe != NULL ? safe : data, size)
            ? TPK_OK
            : tpk_fail_system(error, destination->name, "write");
    destination->size += size;
    free(safe);
    return status;
}

static tpk_status link_hidden_path(tpk_destination *destination, tpk_error *error)
{
    char *path = new_hidden_path(destination);
    if (path == NULL) {
        return tpk_fail_memory(error);
    }
    char unnamed[sizeof DESCRIPTOR_FOLDER + 16];
    (void)snprintf(unnamed, sizeof unnamed, DESCRIPTOR_FOLDER "%d", destination->descriptor);
    if (linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW) != 0) {
        tpk_set_system_error(error, destination->name, "create");
        free(path);
        return TPK_ERROR_IO;
    }
    destination->hidden_path = path;
    return TPK_OK;
}

tpk_status tpk_destination_seal(tpk_destination *destination, tpk_error *error)
{
    if (!destination->owns_descriptor) {
        return TPK_OK;
    }
    if (!destination->in_place && destination->hidden_path == NULL) {
        TPK_TRY(link_hidden_path(destination, error));
    }
    destination->owns_descriptor = false;
    /* A network file system may report a full disk only here. */
    if (close(destination->descriptor) != 0) {
        return tpk_fail_system(error, destination->name, "write");
    }
    return TPK_OK;
}

static int rename_unless_taken(const char *from, const char *to)
{
    const int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
    if (result == 0 || errno == EEXIST) {
        return result;
    }
    struct stat taken; /* NFS lacks the flag */
    if (lstat(to, &taken) == 0) {
        errno = EEXIST;
        return -1;
    }
    return rename(from, to);
}

tpk_status tpk_destination_commit(tpk_destination *destination, tpk_error *error)
{
    const char *from = destination->hidden_path;
    const char *to = destination->name;
    if (from == NULL) {
        return TPK_OK;
    }
    if ((destination->force ? rename(from, to) : rename_unless_taken(from, to)) != 0) {
        return errno == EEXIST ? fail_exists(to, error) : tpk_fail_system(error, to, "create");
    }
    free(destination->hidden_path);
    destination->hidden_path = NULL;
    return TPK_OK;
}

void tpk_destination_close(tpk_destination *destination)
{
    if (destination->owns_descriptor && destination->descriptor >= 0) {
        close(destination->descriptor);
    }
    if (destination->hidden_path != NULL) {
        unlink(destination->hidden_path);
    }
    free(destination->hidden_path);
    free(destination->name);
}
