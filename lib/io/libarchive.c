#include "io/libarchive.h"

#include "util/error.h"
#include <dlfcn.h>
#include <string.h>

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
#define ROW(name) {"archive_" #name, offsetof(tpk_libarchive, name)},
    TPK_ARCHIVE_FUNCTIONS(ROW)
#undef ROW
};

tpk_status tpk_libarchive_load(tpk_libarchive *library, const char *name, tpk_error *error)
{
    void *handle = dlopen("libarchive.so.13", RTLD_LAZY | RTLD_NODELETE);
    bool found = handle != NULL;
    for (size_t i = 0; found && i < TPK_COUNT_OF(functions); i++) {
        void *function = dlsym(handle, functions[i].name);
        memcpy((char *)library + functions[i].offset, &function, sizeof function);
        found = function != NULL;
    }
    if (!found) {
        tpk_set_error(error, TPK_ERROR_UNSUPPORTED, "%s: this needs libarchive: %s", name,
                      dlerror());
    }
    if (handle != NULL) {
        dlclose(handle);
    }
    return found ? TPK_OK : TPK_ERROR_UNSUPPORTED;
}

const char *tpk_libarchive_cause(const tpk_libarchive *library, struct archive *archive)
{
    const char *cause = library->error_string(archive);
    return cause != NULL ? cause : "no cause given";
}
