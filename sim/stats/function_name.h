#ifndef SIM_STATS_FUNCTION_NAME_H
#define SIM_STATS_FUNCTION_NAME_H

#include <tracepack/base.h>

/* The function's own name within a C++ name, mangled or not: no namespaces and no arguments. */
tpk_bytes stats_function_name(const char *name);

#endif
