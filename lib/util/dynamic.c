#include "util/dynamic.h"

#include "util/error.h"
#include <dlfcn.h>
#include <string.h>

tpk_status tpk_load_symbols(const char *library, const tpk_symbol *symbols, size_t count,
                            void *pointers, const char *name, tpk_error *error)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NODELETE);
    bool found = handle != NULL;
    for (size_t i = 0; found && i < count; i++) {
        void *address = dlsym(handle, symbols[i].name);
        memcpy((char *)pointers + symbols[i].offset, &address, sizeof address);
        found = address != NULL;
    }
    if (!found) {
        tpk_set_error(error, TPK_ERROR_UNSUPPORTED, "%s: this needs %s: %s", name, library,
                      dlerror());
    }
    if (handle != NULL) {
        dlclose(handle);
    }
    return found ? TPK_OK : TPK_ERROR_UNSUPPORTED;
}
