#include "run/trace.h"

#include "util/error.h"
#include "util/properties.h"

/* Gives a copy or a command storage that outlasts the reader's next step. */
static bool keep(tpk_arena *arena, tpk_record *record)
{
    if (record->type == TPK_RECORD_COPY) {
        tpk_copy *copy = tpk_arena_take(arena, sizeof *copy);
        if (copy != NULL) {
            *copy = (tpk_copy){.address = record->copy->address, .size = record->copy->size};
            record->copy = copy;
        }
        return copy != NULL;
    }
    const char *text = record->command->text;
    tpk_command *command = tpk_arena_take(arena, sizeof *command);
    if (command != NULL) {
        command->text = tpk_arena_text(arena, text, strlen(text));
        record->command = command;
    }
    return command != NULL && command->text != NULL;
}

tpk_status sim_trace_start(struct sim_trace *trace, bool forms_warps, const tpk_hooks *hooks,
                           tpk_error *error)
{
    tpk_record record = {0};
    while (record.type != TPK_RECORD_KERNEL) {
        const tpk_status status = tpk_reader_next(trace->reader, &record, error);
        if (status != TPK_OK) {
            trace->ended = true;
            return status == TPK_END ? TPK_OK : status;
        }
        if (record.type == TPK_RECORD_STREAM) {
            if (!forms_warps || record.stream->holds != TPK_RECORD_THREAD_ACCESS) {
                trace->stream = record.stream;
                return TPK_OK;
            }
            TPK_TRY(tpk_reader_group_threads(trace->source, hooks, &trace->reader, error));
            continue;
        }
        const bool kept = record.type == TPK_RECORD_KERNEL || keep(&trace->arena, &record);
        tpk_put_bytes(&trace->ahead, &record, sizeof record);
        if (!kept || trace->ahead.failed) {
            return tpk_fail_memory(error);
        }
    }
    trace->first_kernel = record.kernel;
    return TPK_OK;
}

tpk_status sim_trace_next(struct sim_trace *trace, tpk_record *record, tpk_error *error)
{
    if (trace->yielded < trace->ahead.size) {
        memcpy(record, trace->ahead.data + trace->yielded, sizeof *record);
        trace->yielded += sizeof *record;
        return TPK_OK;
    }
    return trace->ended ? TPK_END : tpk_reader_next(trace->reader, record, error);
}

bool sim_stream_has_time(const tpk_stream *stream)
{
    const char *time = tpk_setting(stream->properties, stream->property_count, "time");
    return (time == NULL || strcmp(time, "none") != 0) &&
           (stream->holds == TPK_RECORD_NODE || stream->holds == TPK_RECORD_PACKET);
}

double sim_trace_progress(const struct sim_trace *trace)
{
    tpk_input_info info;
    tpk_reader_info(trace->reader, &info);
    return info.total_bytes > 0 ? (double)info.bytes_read / (double)info.total_bytes : 0;
}

void sim_trace_close(struct sim_trace *trace)
{
    tpk_reader_close(trace->reader != trace->source ? trace->reader : NULL);
    tpk_reader_close(trace->is_owned ? trace->source : NULL);
    tpk_buffer_free(&trace->ahead);
    tpk_arena_free(&trace->arena);
}
