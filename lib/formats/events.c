#include "formats/events.h"

#include <stdlib.h>

enum { WINDOW_SIZE = 1 << 17, WRITE_SIZE = 1 << 17 };

static void describe_input(const tpk_source *base, tpk_input_info *info)
{
    tpk_window_describe(&((const tpk_event_source *)base)->window, info);
}

static void close_source(tpk_source *base)
{
    tpk_window_close(&((tpk_event_source *)base)->window);
    free(base);
}

tpk_status tpk_event_source_open(size_t size, tpk_input *input, const tpk_read_options *options,
                                 tpk_source **source, tpk_error *error)
{
    static const tpk_source_calls calls = {
        .next = tpk_event_source_next, .info = describe_input, .close = close_source};
    tpk_event_source *opened = calloc(1, size);
    if (opened == NULL) {
        return tpk_fail_memory(error);
    }
    const tpk_status status = tpk_window_open(&opened->window, input, WINDOW_SIZE, error);
    if (status != TPK_OK) {
        free(opened);
        return status;
    }
    opened->base.calls = &calls;
    opened->hooks = &options->hooks;
    *source = &opened->base;
    return TPK_OK;
}

void tpk_event_source_describe(tpk_event_source *source, const char *format, bool has_instructions)
{
    static const tpk_property instructions = {TPK_HAS_INSTRUCTIONS, "yes"};
    source->stream = (tpk_stream){.holds = TPK_RECORD_EVENT,
                                  .name = format,
                                  .properties = &instructions,
                                  .property_count = has_instructions};
}

tpk_status tpk_event_source_next(tpk_source *base, tpk_record *records, size_t *count,
                                 tpk_error *error)
{
    tpk_event_source *source = (tpk_event_source *)base;
    if (!source->announced) {
        source->announced = true;
        *records = (tpk_record){.type = TPK_RECORD_STREAM, .stream = &source->stream};
        *count = 1;
        return TPK_OK;
    }
    for (source->count = 0; source->count == 0 && source->stop.status == TPK_OK;) {
        source->stop.status = source->fill(source, &source->stop);
    }
    *records = (tpk_record){.type = TPK_RECORD_EVENT, .event = source->events};
    *count = source->count;
    if (*count == 0 && source->stop.status != TPK_END) {
        *error = source->stop;
    }
    return *count > 0 ? TPK_OK : source->stop.status;
}

const char *tpk_compression_for(const char *path, const tpk_write_options *options)
{
    const char *extension = strrchr(path, '.');
    if (options->compress != NULL || extension == NULL) {
        return options->compress;
    }
    return strcmp(extension, ".gz") == 0 ? "gzip" : strcmp(extension, ".xz") == 0 ? "xz" : NULL;
}

tpk_status tpk_file_sink_open(tpk_file_sink *sink, const char *path,
                              const tpk_write_options *options, tpk_error *error)
{
    const tpk_output_options output = {.force = options->force,
                                       .compress = tpk_compression_for(path, options)};
    sink->owns_output = true;
    return tpk_output_open(path, &output, &sink->output, error);
}

static tpk_status write_pending(tpk_file_sink *sink, size_t least, tpk_error *error)
{
    const size_t size = sink->pending.size;
    if (sink->pending.failed) {
        return tpk_fail_memory(error);
    }
    if (size < least) {
        return TPK_OK;
    }
    sink->pending.size = 0;
    return tpk_output_write(sink->output, sink->pending.data, size, error);
}

tpk_status tpk_file_sink_drain(tpk_file_sink *sink, tpk_error *error)
{
    return write_pending(sink, WRITE_SIZE, error);
}

tpk_status tpk_file_sink_finish(tpk_file_sink *sink, tpk_error *error)
{
    TPK_TRY(write_pending(sink, 1, error));
    return sink->owns_output ? tpk_output_commit(sink->output, error) : TPK_OK;
}

uint64_t tpk_file_sink_size(const tpk_sink *base)
{
    const tpk_file_sink *sink = (const tpk_file_sink *)base;
    return tpk_output_size(sink->output) + sink->pending.size;
}

void tpk_file_sink_release(tpk_file_sink *sink)
{
    if (sink->owns_output) {
        tpk_output_close(sink->output);
    }
    tpk_buffer_free(&sink->pending);
}
