/* The files that a job writes. They are opened before the run, so that a bad name costs no time. */
#ifndef SIM_OUTPUTS_H
#define SIM_OUTPUTS_H

#include <tracepack/output.h>

#include "job.h"
#include "stats/file.h"

/* Zeroed, it is closed. */
struct sim_outputs {
    const struct sim_job *job;
    struct stats_file **files; /* one for each of the job's */
    tpk_output *report;
    tpk_output *access_log;
};

/* Close the outputs even after a failure. */
tpk_status sim_outputs_open(struct sim_outputs *outputs, const struct sim_job *job,
                            tpk_error *error);

/* These two serve every file that has such rows. */
tpk_status sim_outputs_begin(struct sim_outputs *outputs, enum sim_rows rows,
                             const struct stats_layout *layout, tpk_error *error);
tpk_status sim_outputs_add_row(struct sim_outputs *outputs, enum sim_rows rows,
                               const struct stats_cell *cells, const double *snapshot,
                               tpk_error *error);

/* Completes every output, with `page` as the report. One that fails does not stop the others. */
tpk_status sim_outputs_commit(struct sim_outputs *outputs, const tpk_buffer *page,
                              tpk_error *error);

void sim_outputs_close(struct sim_outputs *outputs);

bool sim_outputs_have(const struct sim_outputs *outputs, enum sim_rows rows);

#endif
