/* Cuts a stream of like records into chunks, through the model of their type. */
#include "codec/fields.h"
#include "codec/trace.h"
#include "util/error.h"
#include <stdlib.h>

enum { RECORDS_PER_CALL = 256, RECORDS_PER_CHUNK = 1 << 19 };

typedef struct stream_sink {
    tpk_sink base;
    tpk_file_writer *file;
    const tpk_model *model;
    bool best;
    void *state;       /* NULL between chunks */
    tpk_extent extent; /* of the open chunk */
    tpk_buffer columns[TPK_MAX_COLUMNS];
} stream_sink;

static tpk_status write_header(stream_sink *self, const tpk_stream *stream, tpk_error *error)
{
    tpk_buffer *column = &self->columns[0];
    tpk_put_optional_string(column, stream->name);
    tpk_put_varint(column, stream->tick_frequency);
    tpk_put_varint(column, stream->window_size);
    tpk_put_properties(column, stream->properties, stream->property_count);
    tpk_put_counted(column, stream->source_header.data, stream->source_header.size);
    if (column->size > TPK_MAX_TEXT_SIZE || stream->property_count > TPK_MAX_PROPERTIES) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "the stream's header has over %d MiB of text or %d properties",
                        TPK_MAX_TEXT_SIZE >> 20, TPK_MAX_PROPERTIES);
    }
    const tpk_draft draft = {.kind = TPK_FRAME_STREAM, .columns = {&tpk_stream_column, 1}};
    tpk_file_writer_draft(self->file, &draft, column);
    return TPK_OK;
}

static void release_state(stream_sink *self)
{
    if (self->state != NULL && self->model->release != NULL) {
        self->model->release(self->state);
    }
    free(self->state);
    self->state = NULL;
}

static tpk_status close_chunk(tpk_sink *sink, tpk_error *error)
{
    stream_sink *self = (stream_sink *)sink;
    const tpk_model *model = self->model;
    if (self->state != NULL) {
        if (model->flush != NULL) {
            model->flush(self->state, self->columns);
        }
        const tpk_draft draft = {.kind = TPK_FRAME_CHUNK,
                                 .count = (uint32_t)self->extent.records,
                                 .columns = {model->columns, model->column_count},
                                 .extent = self->extent};
        tpk_file_writer_draft(self->file, &draft, self->columns);
        release_state(self);
        self->extent = tpk_empty_extent();
    }
    return tpk_file_writer_close_group(self->file, error);
}

/* Chunks end only at multiples of RECORDS_PER_CALL, however the caller batches the records. */
static tpk_status write_records(tpk_sink *sink, const tpk_record *records, size_t count,
                                tpk_error *error)
{
    stream_sink *self = (stream_sink *)sink;
    if (records->type == TPK_RECORD_STREAM) {
        return write_header(self, records->stream, error);
    }
    const tpk_model *model = self->model;
    const size_t record_size = tpk_record_size(records->type);
    for (const uint8_t *next = records->data; count > 0;) {
        if (self->state == NULL) {
            self->state = calloc(1, model->state_size);
        }
        if (self->state == NULL) {
            return tpk_fail_memory(error);
        }
        if (self->best && self->extent.records == 0 && model->choose_best != NULL) {
            model->choose_best(self->state);
        }
        const size_t room = RECORDS_PER_CALL - self->extent.records % RECORDS_PER_CALL;
        const size_t taken = count < room ? count : room;
        TPK_TRY(model->encode(self->state, next, taken, self->columns, error));
        tpk_extend(&self->extent, &(tpk_record){records->type, {next}}, taken);
        next += taken * record_size;
        count -= taken;
        if (taken == room &&
            (self->extent.records ==
                 (model->chunk_records != 0 ? model->chunk_records : RECORDS_PER_CHUNK) ||
             (model->is_due != NULL && model->is_due(self->state, self->extent.records)) ||
             tpk_total_size(self->columns, model->column_count) > TPK_GROUP_SIZE)) {
            TPK_TRY(close_chunk(sink, error));
        }
    }
    return TPK_OK;
}

static void close_sink(tpk_sink *sink)
{
    stream_sink *self = (stream_sink *)sink;
    release_state(self);
    tpk_free_buffers(self->columns, TPK_MAX_COLUMNS);
    free(self);
}

tpk_sink *tpk_stream_sink_create(tpk_file_writer *file, const tpk_model *model, bool best)
{
    static const tpk_sink_calls calls = {
        .write = write_records, .finish = close_chunk, .close = close_sink};
    stream_sink *self = malloc(sizeof *self);
    if (self == NULL) {
        return NULL;
    }
    *self = (stream_sink){
        .base = {&calls}, .file = file, .model = model, .best = best, .extent = tpk_empty_extent()};
    return &self->base;
}
