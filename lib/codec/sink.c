/* Writing a .tpk: the first record says which kind of trace it is. */
#include "codec/codec.h"
#include "codec/trace.h"
#include "util/error.h"
#include <stdlib.h>

typedef struct packed_sink {
    tpk_sink base;
    tpk_output *output;
    bool owns_output, best;
    tpk_file_writer *file;
    tpk_sink *trace;
} packed_sink;

static tpk_status begin_trace(packed_sink *self, const tpk_record *first, tpk_error *error)
{
    const tpk_model *model = NULL;
    if (first != NULL && first->type == TPK_RECORD_STREAM) {
        model = tpk_model_of(first->stream->holds);
        if (model == NULL) {
            return tpk_fail(error, TPK_ERROR_USAGE, "a stream cannot hold records of type %s",
                            tpk_record_name(first->stream->holds));
        }
    }
    self->trace = model != NULL ? tpk_stream_sink_create(self->file, model, self->best)
                                : tpk_gpu_sink_create(self->file);
    if (self->trace == NULL) {
        return tpk_fail_memory(error);
    }
    return tpk_file_writer_begin(self->file, model != NULL ? model->feature : TPK_GPU_FEATURE,
                                 error);
}

static tpk_status write_records(tpk_sink *sink, const tpk_record *records, size_t count,
                                tpk_error *error)
{
    packed_sink *self = (packed_sink *)sink;
    if (self->trace == NULL) {
        TPK_TRY(begin_trace(self, records, error));
    }
    return self->trace->calls->write(self->trace, records, count, error);
}

static tpk_status finish(tpk_sink *sink, tpk_error *error)
{
    packed_sink *self = (packed_sink *)sink;
    if (self->trace == NULL) {
        TPK_TRY(begin_trace(self, NULL, error));
    }
    TPK_TRY(self->trace->calls->finish(self->trace, error));
    TPK_TRY(tpk_file_writer_end(self->file, error));
    return self->owns_output ? tpk_output_commit(self->output, error) : TPK_OK;
}

static uint64_t size_of(const tpk_sink *sink)
{
    return tpk_output_size(((const packed_sink *)sink)->output);
}

static void close_sink(tpk_sink *sink)
{
    packed_sink *self = (packed_sink *)sink;
    if (self->trace != NULL) {
        self->trace->calls->close(self->trace);
    }
    tpk_file_writer_free(self->file);
    if (self->owns_output) {
        tpk_output_close(self->output);
    }
    free(self);
}

tpk_status tpk_packed_sink_open(tpk_output *output, const tpk_write_options *options,
                                tpk_sink **sink, tpk_error *error)
{
    static const tpk_sink_calls calls = {
        .write = write_records, .finish = finish, .size = size_of, .close = close_sink};
    packed_sink *self = malloc(sizeof *self);
    tpk_file_writer *file = tpk_file_writer_create(output, options);
    if (self == NULL || file == NULL) {
        free(self);
        tpk_file_writer_free(file);
        return tpk_fail_memory(error);
    }
    *self = (packed_sink){.base = {&calls}, .output = output, .best = options->best, .file = file};
    *sink = &self->base;
    return TPK_OK;
}

tpk_status tpk_packed_sink_open_path(const char *path, const tpk_write_options *options,
                                     tpk_sink **sink, tpk_error *error)
{
    tpk_output *output = NULL;
    TPK_TRY(tpk_output_open(path, &(tpk_output_options){.force = options->force}, &output, error));
    const tpk_status status = tpk_packed_sink_open(output, options, sink, error);
    if (status != TPK_OK) {
        tpk_output_close(output);
        return status;
    }
    ((packed_sink *)*sink)->owns_output = true;
    return TPK_OK;
}
