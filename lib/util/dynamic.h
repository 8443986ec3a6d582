/* Loading a shared library only when it is needed. */
#ifndef TPK_UTIL_DYNAMIC_H
#define TPK_UTIL_DYNAMIC_H

#include <tracepack/base.h>

typedef struct tpk_symbol {
    const char *name;
    size_t offset; /* of its pointer in the caller's structure */
} tpk_symbol;

/* Fills `pointers` with the symbols' addresses. The library stays loaded. `name` is the file that
 * needs it, for the message. */
TPK_MUST_USE tpk_status tpk_load_symbols(const char *library, const tpk_symbol *symbols,
                                         size_t count, void *pointers, const char *name,
                                         tpk_error *error);

#endif
