#include "io/temp.h"

#include "util/error.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* For file systems without O_TMPFILE, such as NFS. */
static int create_and_unlink(const char *folder)
{
    char *path = NULL;
    if (asprintf(&path, "%s/.tpk-XXXXXX", folder) < 0) {
        return -1;
    }
    const int descriptor = mkostemp(path, O_CLOEXEC);
    const int cause = errno;
    if (descriptor >= 0) {
        unlink(path);
    }
    free(path);
    errno = cause;
    return descriptor;
}

tpk_status tpk_temp_open(const char *folder, int *descriptor, tpk_error *error)
{
    if (folder == NULL) {
        folder = getenv("TMPDIR");
    }
    if (folder == NULL || *folder == '\0') {
        folder = "/tmp";
    }
    *descriptor = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (*descriptor < 0) {
        *descriptor = create_and_unlink(folder);
    }
    return *descriptor >= 0 ? TPK_OK : tpk_fail_system(error, folder, "create a temporary file");
}
