/* The first message of a trace, as a stream record. What the stream has no member for becomes a
 * property: "requestor ID" for each name, "version" unless it is 0, and "has_mem" if it is false.
 */
#include "formats/gem5/message.h"
#include "gem5.pb.h"
#include "io/format.h"
#include "util/error.h"
#include <inttypes.h>
#include <pb_decode.h>
#include <pb_encode.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUESTOR "requestor "
#define DEFAULT_NAME "Converted ASCII trace"

typedef struct header_reading {
    tpk_arena *memory;
    const char *text; /* the last one read */
    tpk_buffer properties;
} header_reading;

static bool take_text(pb_istream_t *stream, const pb_field_t *field, void **argument)
{
    (void)field;
    header_reading *reading = *argument;
    reading->text = tpk_arena_text(reading->memory, stream->state, stream->bytes_left);
    return reading->text != NULL && pb_read(stream, NULL, stream->bytes_left);
}

static const char *numbered(header_reading *reading, const char *prefix, uint64_t number)
{
    char text[32];
    const int size = snprintf(text, sizeof text, "%s%" PRIu32, prefix, (uint32_t)number);
    return tpk_arena_text(reading->memory, text, (size_t)size);
}

static void add_property(header_reading *reading, const char *key, const char *value)
{
    tpk_put_bytes(&reading->properties, &(tpk_property){key, value}, sizeof(tpk_property));
    reading->properties.failed |= key == NULL || value == NULL;
}

static bool take_requestor(pb_istream_t *stream, const pb_field_t *field, void **argument)
{
    (void)field;
    header_reading *reading = *argument;
    header_reading name = {.memory = reading->memory, .text = ""};
    tpk_gem5_PacketHeader_Requestor message = {.value = {.funcs.decode = take_text, .arg = &name}};
    if (!pb_decode(stream, tpk_gem5_PacketHeader_Requestor_fields, &message)) {
        return false;
    }
    add_property(reading, numbered(reading, REQUESTOR, message.key), name.text);
    return true;
}

/* All three kinds start alike. A packet header's field 4 is read apart, so that it may be of
 * another type in a fork. */
static bool run_nanopb(tpk_bytes body, bool packets, header_reading *reading,
                       tpk_gem5_CpuHeader *header)
{
    tpk_span span = tpk_span_of(body.data, body.size);
    tpk_gem5_field field;
    tpk_gem5_PacketHeader names = {.id_strings = {.funcs.decode = take_requestor, .arg = reading}};
    bool good = true;
    while (good && tpk_gem5_next_field(&span, &field)) {
        pb_istream_t stream = pb_istream_from_buffer(field.whole.data, field.whole.size);
        if (field.key != TPK_BYTES_KEY(tpk_gem5_PacketHeader_id_strings_tag)) {
            good = pb_decode_ex(&stream, tpk_gem5_CpuHeader_fields, header, PB_DECODE_NOINIT);
        } else if (packets) {
            good = pb_decode(&stream, tpk_gem5_PacketHeader_fields, &names);
        }
    }
    return good && !span.failed;
}

static const char *missing_field(const tpk_gem5_CpuHeader *header, const tpk_stream *stream)
{
    if (stream->name == NULL) {
        return "obj_id";
    }
    if (!header->has_tick_freq) {
        return "tick_freq";
    }
    if (stream->holds == TPK_RECORD_CPU_INST && !header->has_ver) {
        return "ver";
    }
    if (stream->holds != TPK_RECORD_PACKET && !header->has_detail) {
        return stream->holds == TPK_RECORD_NODE ? "window_size" : "has_mem";
    }
    return NULL;
}

static tpk_status read_members(tpk_bytes body, header_reading *reading, tpk_stream *stream,
                               tpk_error *error)
{
    tpk_gem5_CpuHeader header = {.obj_id = {.funcs.decode = take_text, .arg = reading}};
    if (!run_nanopb(body, stream->holds == TPK_RECORD_PACKET, reading, &header)) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the header is damaged: it is not valid protobuf");
    }
    stream->name = reading->text;
    const char *missing = missing_field(&header, stream);
    if (missing != NULL) {
        return tpk_fail(error, TPK_ERROR_INPUT, "header: the required field %s is missing",
                        missing);
    }
    stream->tick_frequency = header.tick_freq;
    stream->window_size = stream->holds == TPK_RECORD_NODE ? (uint32_t)header.detail : 0;
    if (header.ver != 0) {
        add_property(reading, "version", numbered(reading, "", header.ver));
    }
    if (stream->holds == TPK_RECORD_CPU_INST && header.detail == 0) {
        add_property(reading, "has_mem", "false");
    }
    const tpk_buffer *properties = &reading->properties;
    stream->property_count = properties->size / sizeof(tpk_property);
    if (properties->size > 0) {
        stream->properties =
            (const void *)tpk_arena_text(reading->memory, properties->data, properties->size);
    }
    return properties->failed || (properties->size > 0 && stream->properties == NULL)
               ? tpk_fail_memory(error)
               : TPK_OK;
}

static tpk_status decode_members(tpk_bytes header, tpk_arena *memory, tpk_stream *stream,
                                 tpk_error *error)
{
    header_reading reading = {.memory = memory};
    const tpk_status status = read_members(tpk_gem5_body(header), &reading, stream, error);
    tpk_buffer_free(&reading.properties);
    return status;
}

static bool put_text(pb_ostream_t *stream, const pb_field_t *field, void *const *argument)
{
    const char *text = *argument;
    return pb_encode_tag_for_field(stream, field) &&
           pb_encode_string(stream, (const pb_byte_t *)text, strlen(text));
}

static bool put_requestors(pb_ostream_t *out, const pb_field_t *field, void *const *argument)
{
    const tpk_stream *stream = *argument;
    for (size_t i = 0; i < stream->property_count; i++) {
        const tpk_property *property = &stream->properties[i];
        if (strncmp(property->key, REQUESTOR, strlen(REQUESTOR)) != 0 || property->value == NULL) {
            continue;
        }
        const tpk_gem5_PacketHeader_Requestor message = {
            .has_key = true,
            .key = strtoull(property->key + strlen(REQUESTOR), NULL, 10),
            .value = {.funcs.encode = put_text, .arg = (void *)property->value}};
        if (!pb_encode_tag_for_field(out, field) ||
            !pb_encode_submessage(out, tpk_gem5_PacketHeader_Requestor_fields, &message)) {
            return false;
        }
    }
    return true;
}

static void put_message(tpk_buffer *out, const pb_msgdesc_t *fields, const void *message)
{
    size_t size = 0;
    out->failed |= !pb_get_encoded_size(&size, fields, message);
    tpk_put_varint(out, size);
    uint8_t *room = tpk_buffer_extend(out, size);
    if (room != NULL) {
        pb_ostream_t stream = pb_ostream_from_buffer(room, size);
        out->failed |= !pb_encode(&stream, fields, message);
    }
}

static void encode_members(const tpk_stream *stream, tpk_buffer *out)
{
    const char *version = tpk_setting(stream->properties, stream->property_count, "version");
    tpk_gem5_CpuHeader header = {
        .obj_id = {.funcs.encode = put_text,
                   .arg = (void *)(stream->name != NULL ? stream->name : DEFAULT_NAME)},
        .has_ver = version != NULL || stream->holds == TPK_RECORD_CPU_INST,
        .ver = version != NULL ? strtoull(version, NULL, 10) : 0,
        .has_tick_freq = true,
        .tick_freq =
            stream->tick_frequency != 0 ? stream->tick_frequency : TPK_DEFAULT_TICK_FREQUENCY,
        .has_detail = true,
        .detail = stream->window_size != 0 ? stream->window_size : TPK_DEFAULT_WINDOW_SIZE};
    if (stream->holds == TPK_RECORD_CPU_INST) {
        header.detail = tpk_setting(stream->properties, stream->property_count, "has_mem") == NULL;
    }
    if (stream->holds != TPK_RECORD_PACKET) {
        put_message(out, tpk_gem5_CpuHeader_fields, &header);
        return;
    }
    const tpk_gem5_PacketHeader packets = {
        .obj_id = header.obj_id,
        .has_ver = header.has_ver,
        .ver = header.ver,
        .has_tick_freq = true,
        .tick_freq = header.tick_freq,
        .id_strings = {.funcs.encode = put_requestors, .arg = (void *)stream}};
    put_message(out, tpk_gem5_PacketHeader_fields, &packets);
}

static bool encodes_to(const tpk_stream *stream, tpk_bytes header)
{
    tpk_buffer encoded = {0};
    encode_members(stream, &encoded);
    const bool same = !encoded.failed && tpk_gem5_same(tpk_gem5_content(&encoded), header);
    tpk_buffer_free(&encoded);
    return same;
}

tpk_status tpk_gem5_header_decode(tpk_bytes header, tpk_arena *memory, tpk_stream *stream,
                                  tpk_error *error)
{
    TPK_TRY(decode_members(header, memory, stream, error));
    if (encodes_to(stream, header)) {
        return TPK_OK;
    }
    const char *copy = tpk_arena_text(memory, header.data, header.size);
    stream->source_header = (tpk_bytes){(const uint8_t *)copy, header.size};
    return copy != NULL ? TPK_OK : tpk_fail_memory(error);
}

void tpk_gem5_header_encode(const tpk_stream *stream, tpk_buffer *out)
{
    const size_t start = out->size;
    encode_members(stream, out);
    const tpk_bytes source = stream->source_header;
    const tpk_bytes body = tpk_gem5_body(source);
    if (out->failed || body.size == 0 || body.data + body.size != source.data + source.size) {
        return;
    }
    tpk_arena memory = {0};
    tpk_stream original = {.holds = stream->holds};
    tpk_error ignored;
    if (decode_members(source, &memory, &original, &ignored) == TPK_OK &&
        original.tick_frequency == stream->tick_frequency &&
        original.window_size == stream->window_size &&
        encodes_to(&original, (tpk_bytes){out->data + start, out->size - start})) {
        out->size = start;
        tpk_put_bytes(out, source.data, source.size);
    }
    tpk_arena_free(&memory);
}
