/* An input, read far enough to choose its model and its GPU. */
#ifndef SIM_TRACE_H
#define SIM_TRACE_H

#include "sim.h"
#include "util/arena.h"
#include "util/buffer.h"

/* Zeroed, it is closed. */
struct sim_trace {
    tpk_reader *reader;
    const tpk_stream *stream; /* of a CPU trace, else NULL */
    uint32_t sm_version;

    tpk_buffer ahead; /* the records up to the first kernel */
    size_t yielded;
    bool ended; /* nothing follows them */
    tpk_arena arena;
};

/* Takes over a reader that has not been stepped. Close the trace even after a failure. */
tpk_status sim_trace_start(struct sim_trace *trace, tpk_reader *reader, const tpk_hooks *hooks,
                           tpk_error *error);

tpk_status sim_trace_next(struct sim_trace *trace, tpk_record *record, tpk_error *error);

const struct sim_model *sim_trace_model(const struct sim_trace *trace);

/* The share of the input that has been read; 0 if unknown. */
double sim_trace_progress(const struct sim_trace *trace);

void sim_trace_close(struct sim_trace *trace);

#endif
