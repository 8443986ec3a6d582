#include "formats/gem5/source.h"
#include "util/affixes.h"
#include "util/error.h"
#include <inttypes.h>
#include <stdlib.h>

enum { READ_SIZE = 1 << 16 };

tpk_status tpk_gem5_source_refill(tpk_gem5_source *source, tpk_error *error)
{
    tpk_buffer *window = &source->window;
    if (source->input_end.status == TPK_OK) {
        window->size = window->data != NULL ? (size_t)(source->end - source->at) : 0;
        if (window->size > 0) {
            memmove(window->data, source->at, window->size);
        }
        uint8_t *room = tpk_buffer_reserve(window, READ_SIZE + TPK_GEM5_WINDOW_SLACK);
        if (room == NULL) {
            return tpk_fail_memory(error);
        }
        size_t size = 0;
        const tpk_status status =
            tpk_input_read(source->input, room, READ_SIZE, &size, &source->input_end);
        source->input_end.status = status == TPK_OK && size < READ_SIZE ? TPK_END : status;
        memset(room + size, 0, TPK_GEM5_WINDOW_SLACK);
        source->at = window->data;
        source->end = room + size;
        source->expanded_bytes += size;
        if (size > 0) {
            return TPK_OK;
        }
    }
    if (source->input_end.status == TPK_END) {
        return TPK_END;
    }
    /* The place is added later, and belongs between the name and the cause. */
    const char *cause = source->input_end.message;
    const char *name = tpk_input_name(source->input);
    if (tpk_starts_with(cause, name) && strncmp(cause + strlen(name), ": ", 2) == 0) {
        cause += strlen(name) + 2;
    }
    return tpk_fail(error, source->input_end.status, "%s", cause);
}

static void add_place(const tpk_gem5_source *source, tpk_error *error)
{
    if (source->place > 0) {
        tpk_prefix_error(error, "%s %" PRIu64, source->parser->unit, source->place);
    }
    tpk_prefix_error(error, "%s", tpk_input_name(source->input));
}

static tpk_status fill_batch(tpk_gem5_source *source, tpk_error *error)
{
    tpk_gem5_batch *batch = &source->batch;
    while (batch->count < TPK_GEM5_BATCH_SIZE &&
           batch->listed + batch->kept <= TPK_GEM5_BATCH_LOAD) {
        TPK_TRY(source->parser->read_record(source, error));
        if (source->stream.holds == TPK_RECORD_NODE) {
            TPK_TRY(tpk_gem5_parents_check(&source->parents, &batch->nodes[batch->count], error));
        }
        batch->count++;
    }
    return TPK_OK;
}

/* An error waits until the good records before it have been yielded. */
static tpk_status next_records(tpk_source *base, tpk_record *records, size_t *count,
                               tpk_error *error)
{
    tpk_gem5_source *source = (tpk_gem5_source *)base;
    if (!source->stream_yielded) {
        source->stream_yielded = true;
        *records = (tpk_record){.type = TPK_RECORD_STREAM, .stream = &source->stream};
        *count = 1;
        return TPK_OK;
    }
    tpk_gem5_batch_clear(&source->batch);
    if (source->stop.status == TPK_OK) {
        source->stop.status = fill_batch(source, &source->stop);
    }
    *records = (tpk_record){.type = source->stream.holds, .packet = source->batch.packets};
    *count = source->batch.count;
    if (*count > 0) {
        return TPK_OK;
    }
    if (source->stop.status != TPK_END) {
        *error = source->stop;
        add_place(source, error);
    }
    return source->stop.status;
}

static void describe_input(const tpk_source *base, tpk_input_info *info)
{
    const tpk_gem5_source *source = (const tpk_gem5_source *)base;
    info->bytes_read = tpk_input_stored_position(source->input);
    info->total_bytes = tpk_input_stored_size(source->input);
    info->expanded_bytes = source->expanded_bytes;
}

static void close_source(tpk_source *base)
{
    tpk_gem5_source *source = (tpk_gem5_source *)base;
    tpk_buffer_free(&source->window);
    tpk_arena_free(&source->header_memory);
    tpk_arena_free(&source->batch.arena);
    free(source);
}

static tpk_status read_header(tpk_gem5_source *source, tpk_error *error)
{
    if (tpk_input_kind_of(source->input) != TPK_INPUT_BYTES) {
        return tpk_fail(error, TPK_ERROR_INPUT, "a gem5 trace is a file, not a folder or archive");
    }
    const tpk_status status = tpk_gem5_source_refill(source, error);
    if (status != TPK_OK) {
        return status == TPK_END ? tpk_fail(error, TPK_ERROR_INPUT, "the file is empty") : status;
    }
    return source->parser->read_header(source, error);
}

tpk_status tpk_gem5_source_open(const tpk_gem5_parser *parser, tpk_record_type holds,
                                tpk_input *input, const tpk_read_options *options,
                                tpk_source **opened, tpk_error *error)
{
    static const tpk_source_calls calls = {
        .next = next_records, .info = describe_input, .close = close_source};
    tpk_gem5_settings settings;
    TPK_TRY(tpk_gem5_settings_parse(options->settings, options->setting_count, &settings, error));
    tpk_gem5_source *source = calloc(1, parser->source_size);
    if (source == NULL) {
        return tpk_fail_memory(error);
    }
    source->base.calls = &calls;
    source->parser = parser;
    source->hooks = &options->hooks;
    source->named_columns = settings.columns;
    source->input = input;
    source->stream.holds = holds;
    const tpk_status status = read_header(source, error);
    if (status != TPK_OK) {
        add_place(source, error);
        close_source(&source->base);
        return status;
    }
    *opened = &source->base;
    return TPK_OK;
}
