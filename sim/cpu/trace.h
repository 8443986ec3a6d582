/* One record after another from a reader, with its number for messages. */
#ifndef SIM_CPU_TRACE_H
#define SIM_CPU_TRACE_H

#include <inttypes.h>

#include "cpu/engine.h"
#include "util/error.h"

struct cpu_trace {
    struct cpu_engine *engine;
    tpk_reader *reader;
    const char *name;
    tpk_record batch;
    size_t batch_size;
    size_t taken;     /* of the batch */
    uint64_t records; /* taken so far */
    bool ended;
};

/* Takes a record, and gives its index in `batch`. At the end, or after a failure that it has put in
 * the engine, it sets `ended` instead. */
static inline size_t cpu_trace_next(struct cpu_trace *trace)
{
    if (trace->taken == trace->batch_size) {
        const tpk_status status = tpk_reader_next_batch(trace->reader, &trace->batch,
                                                        &trace->batch_size, trace->engine->error);
        trace->taken = 0;
        if (status != TPK_OK) {
            trace->engine->status = status == TPK_END ? trace->engine->status : status;
            trace->ended = true;
            return 0;
        }
    }
    trace->records++;
    return trace->taken++;
}

/* Fails the run with a message about the record taken last. */
#define cpu_trace_fail(trace, failure, ...)                                            \
    ((trace)->ended = true,                                                            \
     (trace)->engine->status = tpk_fail((trace)->engine->error, failure, __VA_ARGS__), \
     tpk_prefix_error((trace)->engine->error, "%s: record %" PRIu64, (trace)->name,    \
                      (trace)->records))

#endif
