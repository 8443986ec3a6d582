/* The HTML report: one page that holds its data, its style and its scripts. */
#ifndef SIM_STATS_REPORT_REPORT_H
#define SIM_STATS_REPORT_REPORT_H

#include "stats/results.h"

void stats_report_run(const struct stats_results *results, tpk_buffer *page);
void stats_report_sweep(const struct stats_sweep *sweep, tpk_buffer *page);

#endif
