/* The reader's stage that applies the tick frequency, window size and meaning of `u` that the user
 * gave, whichever format the trace comes in. */
#include "formats/gem5/settings.h"
#include "io/stages.h"
#include "util/buffer.h"
#include "util/error.h"

typedef struct adjusted_source {
    tpk_stage stage;
    tpk_gem5_settings settings;
    tpk_stream stream;
    tpk_buffer packets;
} adjusted_source;

static const tpk_stream *adjust_stream(adjusted_source *source, const tpk_stream *stream)
{
    source->stream = *stream;
    if (source->settings.tick_frequency != 0 && stream->holds != TPK_RECORD_THREAD_ACCESS) {
        source->stream.tick_frequency = source->settings.tick_frequency;
    }
    if (source->settings.window_size != 0 && stream->holds == TPK_RECORD_NODE) {
        source->stream.window_size = source->settings.window_size;
    }
    return &source->stream;
}

/* NULL if out of memory. */
static const tpk_packet *map_commands(adjusted_source *source, const tpk_packet *given,
                                      size_t count)
{
    source->packets.size = 0;
    tpk_packet *packets = tpk_buffer_extend(&source->packets, count * sizeof *packets);
    for (size_t i = 0; packets != NULL && i < count; i++) {
        packets[i] = given[i];
        if (given[i].present & TPK_PACKET_UNKNOWN_COMMAND) {
            packets[i].present &= ~(uint32_t)TPK_PACKET_UNKNOWN_COMMAND;
            packets[i].command = source->settings.unknown_command;
        }
    }
    return packets;
}

static tpk_status next_records(tpk_source *base, tpk_record *records, size_t *count,
                               tpk_error *error)
{
    adjusted_source *source = (adjusted_source *)base;
    TPK_TRY(source->stage.inner->calls->next(source->stage.inner, records, count, error));
    if (records->type == TPK_RECORD_STREAM) {
        records->stream = adjust_stream(source, records->stream);
    } else if (records->type == TPK_RECORD_PACKET && source->settings.maps_unknown) {
        records->packet = map_commands(source, records->packet, *count);
    }
    return records->data != NULL ? TPK_OK : tpk_fail_memory(error);
}

static void close_source(tpk_source *base)
{
    tpk_buffer_free(&((adjusted_source *)base)->packets);
    tpk_stage_close(base);
}

tpk_status tpk_stage_adjust_gem5(tpk_source **source, const tpk_read_options *options,
                                 tpk_error *error)
{
    static const tpk_source_calls calls = {
        .next = next_records, .info = tpk_stage_info, .close = close_source};
    tpk_gem5_settings settings;
    TPK_TRY(tpk_gem5_settings_parse(options->settings, options->setting_count, &settings, error));
    if (settings.tick_frequency == 0 && settings.window_size == 0 && !settings.maps_unknown) {
        return TPK_OK;
    }
    adjusted_source *adjusted = tpk_stage_create(source, sizeof *adjusted, &calls, NULL);
    if (adjusted == NULL) {
        return tpk_fail_memory(error);
    }
    adjusted->settings = settings;
    return TPK_OK;
}
