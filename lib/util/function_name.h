#ifndef TPK_UTIL_FUNCTION_NAME_H
#define TPK_UTIL_FUNCTION_NAME_H

#include <tracepack/base.h>

/* The function's own name within a C++ name, mangled or not: no namespaces and no arguments. */
tpk_bytes tpk_function_name(const char *name);

#endif
