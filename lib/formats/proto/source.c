/* Reading the plain stream, and filling in what a tracer may leave out. */
#include "formats/proto/proto.h"

#include "formats/proto/frames.h"
#include "formats/proto/instructions.h"
#include "io/order.h"
#include "util/error.h"
#include <inttypes.h>
#include <stdlib.h>

enum { BATCH_BYTES = 16 << 10 };

/* One Record message. */
typedef struct entry {
    tpk_bytes frame, body;
    tpk_record_type type;
} entry;

typedef struct proto_source {
    tpk_source base;
    tpk_frames frames;
    const tpk_hooks *hooks;
    tpk_order order;
    tpk_proto_ops ops;
    bool has_started;
    tpk_arena heading_arena; /* of the kernel or the stream */
    tpk_arena batch_arena;
    tpk_proto_kernel kernel;
    tpk_proto_block block;
    tpk_proto_warp warp;
    tpk_stream stream;
    uint64_t batch[BATCH_BYTES / sizeof(uint64_t)];
} proto_source;

static bool is_record_field(uint64_t number, unsigned wire_type)
{
    return number >= TPK_RECORD_COPY && number <= TPK_RECORD_THREAD_ACCESS &&
           wire_type == PB_WT_STRING;
}

TPK_INLINE tpk_status open_entry(entry *found, tpk_error *error)
{
    tpk_span span = tpk_span_of(found->frame.data, found->frame.size);
    unsigned kinds = 0;
    uint64_t other = 0;
    for (tpk_wire_item item; tpk_wire_next(&span, &item);) {
        if (is_record_field(item.number, item.type)) {
            found->type = (tpk_record_type)item.number;
            found->body = item.bytes;
            kinds++;
        } else {
            other = item.number;
        }
    }
    if (span.failed) {
        return tpk_fail(error, TPK_ERROR_INPUT, "malformed protobuf message");
    }
    if (kinds == 0 && other != 0) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED, "unknown kind of record (field %" PRIu64 ")",
                        other);
    }
    return kinds == 1 ? TPK_OK
                      : tpk_fail(error, TPK_ERROR_INPUT,
                                 "a Record must have one of its kinds set, and this has %u", kinds);
}

static tpk_status locate(const proto_source *source, tpk_frame_place place, tpk_status status,
                         tpk_error *error)
{
    if (status != TPK_OK) {
        tpk_prefix_error(error, "%s: record %" PRIu64 " at byte %" PRIu64,
                         tpk_input_name(source->frames.input), place.index + 1, place.offset);
    }
    return status;
}

static tpk_status load_entry(proto_source *source, entry *found, tpk_error *error)
{
    TPK_TRY(tpk_frames_load(&source->frames, &found->frame, error));
    return locate(source, source->frames.next, open_entry(found, error), error);
}

static tpk_status check_parents(const tpk_node *node, const uint64_t *parents, uint32_t count,
                                tpk_error *error)
{
    for (uint32_t i = 0; i < count; i++) {
        if (parents[i] >= node->sequence) {
            return tpk_fail(error, TPK_ERROR_INPUT,
                            "node %" PRIu64 " depends on %" PRIu64 ", which is not an earlier one",
                            node->sequence, parents[i]);
        }
    }
    return TPK_OK;
}

static tpk_status check_columns(tpk_bytes columns, tpk_error *error)
{
    if (columns.size > TPK_MAX_EXTRA_COLUMNS_SIZE || (columns.size > 0 && columns.data[0] != ',')) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "extra_columns must start with a comma and have at most %d bytes",
                        TPK_MAX_EXTRA_COLUMNS_SIZE);
    }
    return TPK_OK;
}

/* Any record that lasts one step only. */
static tpk_status decode_item(proto_source *source, const entry *found, void *item, size_t size,
                              tpk_error *error)
{
    if (found->type == TPK_RECORD_GPU_INST) {
        return tpk_proto_decode_inst(&source->ops, found->body, &source->batch_arena, item, error);
    }
    memset(item, 0, size);
    TPK_TRY(tpk_wire_decode(&tpk_proto_messages[found->type], found->body, item,
                            &source->batch_arena, error));
    const tpk_record record = {found->type, {item}};
    switch (found->type) {
    case TPK_RECORD_COMMAND:
        return record.command->text != NULL
                   ? TPK_OK
                   : tpk_fail(error, TPK_ERROR_INPUT, "the command's text is missing");
    case TPK_RECORD_NODE:
        TPK_TRY(check_parents(item, record.node->order_parents, record.node->order_count, error));
        return check_parents(item, record.node->register_parents, record.node->register_count,
                             error);
    case TPK_RECORD_THREAD_ACCESS:
        return check_columns(record.thread_access->extra_columns, error);
    default:
        return TPK_OK;
    }
}

static tpk_status check_properties(const tpk_property *properties, size_t count, tpk_error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (properties[i].key == NULL) {
            return tpk_fail(error, TPK_ERROR_INPUT, "property %zu has no key", i + 1);
        }
    }
    return TPK_OK;
}

static tpk_status decode_kernel(proto_source *source, tpk_bytes body, tpk_error *error)
{
    tpk_proto_kernel *kernel = &source->kernel;
    const uint64_t id = kernel->record.id + 1;
    *kernel =
        (tpk_proto_kernel){.record = {.name = "", .id = id, .grid = {1, 1, 1}, .block = {1, 1, 1}}};
    tpk_arena_reset(&source->heading_arena);
    TPK_TRY(tpk_wire_decode(&tpk_proto_messages[TPK_RECORD_KERNEL], body, kernel,
                            &source->heading_arena, error));
    if (!(kernel->present & TPK_PROTO_HAS_GRID) || !(kernel->present & TPK_PROTO_HAS_BLOCK)) {
        return tpk_fail(error, TPK_ERROR_INPUT, "a kernel needs its grid and its block");
    }
    return check_properties(kernel->record.properties, kernel->record.property_count, error);
}

static tpk_status decode_record(proto_source *source, const entry *found, tpk_record *record,
                                tpk_error *error)
{
    const tpk_wire_message *message = &tpk_proto_messages[found->type];
    tpk_arena *arena = &source->heading_arena;
    record->type = found->type;
    switch (found->type) {
    case TPK_RECORD_KERNEL:
        record->kernel = &source->kernel.record;
        return decode_kernel(source, found->body, error);
    case TPK_RECORD_BLOCK:
        record->block = &source->block.record;
        source->block = (tpk_proto_block){0};
        TPK_TRY(tpk_wire_decode(message, found->body, &source->block, arena, error));
        source->block.record.has_cluster = source->block.present != 0;
        return TPK_OK;
    case TPK_RECORD_WARP:
        record->warp = &source->warp.record;
        source->warp = (tpk_proto_warp){0};
        return tpk_wire_decode(message, found->body, &source->warp, arena, error);
    case TPK_RECORD_STREAM:
        record->stream = &source->stream;
        TPK_TRY(tpk_wire_decode(message, found->body, &source->stream, arena, error));
        return check_properties(source->stream.properties, source->stream.property_count, error);
    default:
        record->data = source->batch;
        return decode_item(source, found, source->batch, tpk_record_size(found->type), error);
    }
}

static tpk_status count_instructions(proto_source *source, tpk_warp *warp, tpk_error *error)
{
    tpk_frames_mark(&source->frames);
    warp->dropped_count = 0;
    entry found;
    tpk_status status = TPK_OK;
    while ((status = load_entry(source, &found, error)) == TPK_OK &&
           found.type == TPK_RECORD_GPU_INST) {
        TPK_TRY(tpk_check_cancel(source->hooks, error));
        (*(tpk_proto_is_dropped(found.body) ? &warp->dropped_count : &warp->instruction_count))++;
        tpk_frames_take(&source->frames, found.frame);
    }
    tpk_frames_rewind(&source->frames);
    return status == TPK_END ? TPK_OK : status;
}

/* Takes from the records that follow what a warp or a stream does not say. */
static tpk_status complete(proto_source *source, tpk_record_type type, tpk_error *error)
{
    if (type == TPK_RECORD_WARP && source->warp.present == 0) {
        return count_instructions(source, &source->warp.record, error);
    }
    if (type == TPK_RECORD_STREAM && source->stream.holds == 0) {
        entry next = {.type = TPK_RECORD_PACKET};
        const tpk_status status = load_entry(source, &next, error);
        source->stream.holds = next.type;
        return status == TPK_END ? TPK_OK : status;
    }
    return TPK_OK;
}

/* Adds the records of the same type that are in memory. A bad one is left for the next step. */
static void fill_batch(proto_source *source, tpk_record_type type, size_t *count, tpk_error *error)
{
    const size_t size = tpk_record_size(type);
    uint8_t *item = (uint8_t *)source->batch + size;
    entry found;
    while ((*count + 1) * size <= BATCH_BYTES && tpk_frames_peek(&source->frames, &found.frame) &&
           open_entry(&found, error) == TPK_OK && found.type == type &&
           decode_item(source, &found, item, size, error) == TPK_OK &&
           tpk_order_step(&source->order, &(tpk_record){type, {item}}, 1, error) == TPK_OK) {
        tpk_frames_take(&source->frames, found.frame);
        item += size;
        (*count)++;
    }
}

static tpk_status next_records(tpk_source *base, tpk_record *records, size_t *count,
                               tpk_error *error)
{
    proto_source *source = (proto_source *)base;
    tpk_arena_reset(&source->batch_arena);
    tpk_proto_ops_trim(&source->ops);
    const tpk_frame_place place = source->frames.next;
    entry found;
    const tpk_status status = load_entry(source, &found, error);
    if (status == TPK_END) {
        TPK_TRY(locate(source, place, tpk_order_end(&source->order, error), error));
    }
    TPK_TRY(status);
    if (!source->has_started && found.type > TPK_RECORD_STREAM) {
        *records = (tpk_record){TPK_RECORD_STREAM, {&source->stream}};
    } else {
        TPK_TRY(locate(source, place, decode_record(source, &found, records, error), error));
        tpk_frames_take(&source->frames, found.frame);
    }
    source->has_started = true;
    TPK_TRY(complete(source, records->type, error));
    TPK_TRY(locate(source, place, tpk_order_step(&source->order, records, 1, error), error));
    *count = 1;
    if (records->type == TPK_RECORD_GPU_INST || records->type > TPK_RECORD_STREAM) {
        tpk_error later;
        fill_batch(source, records->type, count, &later);
    }
    return TPK_OK;
}

static void describe_input(const tpk_source *base, tpk_input_info *info)
{
    const tpk_frames *frames = &((const proto_source *)base)->frames;
    info->bytes_read = tpk_input_stored_position(frames->input);
    info->total_bytes = tpk_input_stored_size(frames->input);
    info->expanded_bytes = frames->window_offset + frames->window.size;
}

static void close_source(tpk_source *base)
{
    proto_source *source = (proto_source *)base;
    tpk_frames_free(&source->frames);
    tpk_proto_ops_free(&source->ops);
    tpk_arena_free(&source->heading_arena);
    tpk_arena_free(&source->batch_arena);
    free(source);
}

/* There is no magic number, but a first message that is exactly one of a Record's fields is as
 * good. */
bool tpk_proto_recognize(const tpk_input *input)
{
    if (tpk_input_kind_of(input) != TPK_INPUT_BYTES) {
        return false;
    }
    const tpk_bytes head = tpk_input_head(input);
    tpk_span span = tpk_span_of(head.data, head.size);
    const uint64_t size = tpk_get_bounded(&span, TPK_PROTO_MAX_MESSAGE_SIZE);
    const unsigned key = tpk_get_byte(&span);
    const uint64_t body_size = tpk_get_bounded(&span, size);
    if (span.failed || !is_record_field(key >> 3, key & 7) ||
        size != 1 + tpk_varint_size(body_size) + body_size) {
        return false;
    }
    if (body_size <= tpk_span_left(&span)) {
        span.end = span.at + body_size;
        for (tpk_wire_item item; tpk_wire_next(&span, &item);) {
        }
    }
    return !span.failed;
}

tpk_status tpk_proto_open_source(tpk_input *input, const tpk_read_options *options,
                                 tpk_source **source, tpk_error *error)
{
    static const tpk_source_calls calls = {
        .next = next_records, .info = describe_input, .close = close_source};
    if (tpk_input_kind_of(input) != TPK_INPUT_BYTES) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: a plain stream is one file, not a folder or an archive",
                        tpk_input_name(input));
    }
    proto_source *opened = calloc(1, sizeof *opened);
    if (opened == NULL) {
        return tpk_fail_memory(error);
    }
    opened->base.calls = &calls;
    opened->frames = tpk_frames_start(input, options->temp_dir);
    opened->hooks = &options->hooks;
    *source = &opened->base;
    return TPK_OK;
}
