#include "dump/dump.h"

static bool comes_in_batches(tpk_record_type type)
{
    return type == TPK_RECORD_GPU_INST || type > TPK_RECORD_STREAM;
}

/* Shows a batch in runs that the filter accepts or rejects, until `*wanted` is used up. */
static tpk_status visit_runs(dump_job *job, const dump_visitor *visitor, void *context,
                             tpk_record records, size_t count, uint64_t *wanted, tpk_error *error)
{
    const size_t size = tpk_record_size(records.type);
    for (bool accepted = true; count > 0 && *wanted > 0; accepted = !accepted) {
        size_t length = filter_run(&job->filter, records, count, accepted);
        if (accepted && length > 0) {
            length = length < *wanted ? length : (size_t)*wanted;
            *wanted -= length;
            TPK_TRY(visitor->take(context, &records, length, error));
        } else if (length > 0 && visitor->pass != NULL) {
            TPK_TRY(visitor->pass(context, &records, length, error));
        }
        records.data = (const char *)records.data + length * size;
        count -= length;
    }
    return TPK_OK;
}

tpk_status dump_walk(dump_job *job, const dump_visitor *visitor, void *context, tpk_error *error)
{
    uint64_t wanted = job->head;
    for (;;) {
        tpk_record records;
        size_t count = 0;
        const tpk_status status = tpk_reader_next_batch(job->reader, &records, &count, error);
        if (status == TPK_END && job->filter.is_active && wanted == job->head) {
            cli_notice(&job->app, "%s: no record passes the filter", job->app.operands[0]);
        }
        if (status != TPK_OK) {
            return status == TPK_END ? TPK_OK : status;
        }
        if (!comes_in_batches(records.type)) {
            TPK_TRY(visitor->enter(context, &records, error));
        } else if (!job->filter.is_active && count < wanted) {
            wanted -= count;
            TPK_TRY(visitor->take(context, &records, count, error));
        } else {
            TPK_TRY(visit_runs(job, visitor, context, records, count, &wanted, error));
            if (wanted == 0) {
                return TPK_OK;
            }
        }
    }
}
