/* Prints the records: pretty, as JSON or as CSV. */
#include "dump/dump.h"

#include "dump/gpu_rows.h"
#include "dump/stream_rows.h"

enum { FLUSH_SIZE = 1 << 16, HEADING_LEVELS = 3 };

typedef struct printer {
    dump_job *job;
    row_printer row;
    gpu_rows gpu;
    bool started;
    /* Under a filter, the kernel, block and warp wait until something in them is shown. */
    tpk_record waiting[HEADING_LEVELS];
    uint64_t index; /* in the warp */
    tpk_thread_counter *threads;
} printer;

static tpk_status flush_if_full(printer *self, tpk_error *error)
{
    tpk_buffer *text = &self->row.text;
    return text->size >= FLUSH_SIZE || text->failed ? cli_print(&self->job->app, text, error)
                                                    : TPK_OK;
}

static tpk_status enter_stream(printer *self, const tpk_stream *stream, tpk_error *error)
{
    dump_job *job = self->job;
    const bool is_packets = stream->holds == TPK_RECORD_PACKET;
    const bool is_assumed = job->gem5_version == TPK_GEM5_DEFAULT;
    const bool matters = is_packets || (stream->holds == TPK_RECORD_CPU_INST && !is_assumed);
    const char *release = matters ? tpk_gem5_version_name(job->gem5_version) : NULL;
    if (is_packets && is_assumed) {
        cli_notice(&job->app, "assuming the command numbers of gem5 %s; --gem5-version chooses",
                   release);
    }
    stream_put_heading(&self->row, stream, release);
    return stream->holds == TPK_RECORD_THREAD_ACCESS
               ? tpk_thread_counter_create(&self->threads, error)
               : TPK_OK;
}

static tpk_status enter(void *context, const tpk_record *record, tpk_error *error)
{
    printer *self = context;
    const bool is_first = !self->started;
    self->started = true;
    self->index = 0;
    if (record->type == TPK_RECORD_STREAM) {
        return enter_stream(self, record->stream, error);
    }
    if (is_first && self->row.notation == ROW_CSV) {
        row_put_names(&self->row, &self->gpu.kind);
    }
    if (!self->job->filter.is_active) {
        gpu_put_heading(&self->gpu, record);
    } else if (record->type >= TPK_RECORD_KERNEL) {
        self->waiting[record->type - TPK_RECORD_KERNEL] = *record;
    }
    return flush_if_full(self, error);
}

static tpk_status put_record(printer *self, const tpk_record *records, size_t i, tpk_error *error)
{
    uint64_t position = 0;
    switch (records->type) {
    case TPK_RECORD_GPU_INST:
        gpu_put_inst(&self->gpu, &records->gpu_inst[i], self->index++);
        break;
    case TPK_RECORD_PACKET:
        stream_put_packet(&self->row, &records->packet[i], self->job->gem5_version);
        break;
    case TPK_RECORD_NODE:
        stream_put_node(&self->row, &records->node[i]);
        break;
    case TPK_RECORD_CPU_INST:
        stream_put_cpu_inst(&self->row, &records->cpu_inst[i], self->job->gem5_version);
        break;
    default:
        TPK_TRY(tpk_thread_counter_next(self->threads, records->thread_access[i].thread_id,
                                        &position, error));
        stream_put_thread_access(&self->row, &records->thread_access[i], position);
    }
    return flush_if_full(self, error);
}

static tpk_status take(void *context, const tpk_record *records, size_t count, tpk_error *error)
{
    printer *self = context;
    for (size_t level = 0; level < HEADING_LEVELS; level++) {
        if (self->waiting[level].data != NULL) {
            gpu_put_heading(&self->gpu, &self->waiting[level]);
            self->waiting[level].data = NULL;
        }
    }
    for (size_t i = 0; i < count; i++) {
        TPK_TRY(put_record(self, records, i, error));
    }
    return TPK_OK;
}

/* Records that are not shown still have their place in a warp or thread. */
static tpk_status pass(void *context, const tpk_record *records, size_t count, tpk_error *error)
{
    printer *self = context;
    self->index += count;
    for (size_t i = 0; records->type == TPK_RECORD_THREAD_ACCESS && i < count; i++) {
        uint64_t position = 0;
        TPK_TRY(tpk_thread_counter_next(self->threads, records->thread_access[i].thread_id,
                                        &position, error));
    }
    return TPK_OK;
}

tpk_status dump_records(dump_job *job, tpk_error *error)
{
    printer self = {.job = job, .row = {.notation = job->notation, .colour = job->app.colour}};
    gpu_rows_start(&self.gpu, &self.row, job->lanes);
    tpk_status status = dump_walk(job, &(dump_visitor){enter, take, pass}, &self, error);
    /* What came before any damage is shown too. */
    tpk_error ignored;
    const tpk_status printed =
        cli_print(&job->app, &self.row.text, status == TPK_OK ? error : &ignored);
    status = status == TPK_OK ? printed : status;
    tpk_thread_counter_free(self.threads);
    gpu_rows_free(&self.gpu);
    tpk_buffer_free(&self.row.text);
    return status;
}
