#include "stats/hdf5/library.h"

#include "util/dynamic.h"
#include "util/error.h"

#define SYMBOL(name) {#name, offsetof(struct hdf5_library, name)},

static const tpk_symbol symbols[] = {HDF5_FUNCTIONS(SYMBOL) HDF5_IDENTIFIERS(SYMBOL)};

tpk_status hdf5_load(struct hdf5_library *library, const char *name, tpk_error *error)
{
    TPK_TRY(
        tpk_load_symbols(SIM_HDF5_SONAME, symbols, TPK_COUNT_OF(symbols), library, name, error));
    /* Its exit handler crashes on a file that it could not close, as on a full disk. */
    library->H5dont_atexit();
    library->H5open();
    library->H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return TPK_OK;
}
