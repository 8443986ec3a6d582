/* The `name = value` lines that Accel-Sim prints after each kernel. */
#ifndef SIM_STATS_ACCELSIM_H
#define SIM_STATS_ACCELSIM_H

#include "stats/results.h"

struct stats_accelsim;

/* `registry` is the GPU model's. Returns NULL if memory runs out. Release it with free(). */
struct stats_accelsim *stats_accelsim_create(const struct stats_registry *registry);

void stats_accelsim_begin(const struct stats_origin *origin, tpk_buffer *text);

/* `own` holds the kernel's share of the running totals. */
void stats_accelsim_kernel(struct stats_accelsim *printer, const struct stats_kernel *kernel,
                           const char *name, const double *own, const double *totals,
                           tpk_buffer *text);

void stats_accelsim_end(const struct stats_origin *origin, bool interrupted, tpk_buffer *text);

#endif
