/* The lines of --log-accesses, which are CSV. */
#ifndef SIM_ACCESS_LOG_H
#define SIM_ACCESS_LOG_H

#include <tracepack/output.h>

#include "sim.h"

tpk_status sim_access_log_begin(tpk_output *log, tpk_error *error);

/* `kernel` is its id, or NULL outside a kernel. */
tpk_status sim_access_log_add(tpk_output *log, const struct sim_access *access,
                              const uint64_t *kernel, tpk_error *error);

#endif
