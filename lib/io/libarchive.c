#include "io/libarchive.h"

#include "util/dynamic.h"
#include "util/error.h"

static const tpk_symbol functions[] = {
#define ROW(name) {"archive_" #name, offsetof(tpk_libarchive, name)},
    TPK_ARCHIVE_FUNCTIONS(ROW)
#undef ROW
};

tpk_status tpk_libarchive_load(tpk_libarchive *library, const char *name, tpk_error *error)
{
    return tpk_load_symbols("libarchive.so.13", functions, TPK_COUNT_OF(functions), library, name,
                            error);
}

const char *tpk_libarchive_cause(const tpk_libarchive *library, struct archive *archive)
{
    const char *cause = library->error_string(archive);
    return cause != NULL ? cause : "no cause given";
}
