/* Writing the plain stream. */
#include "formats/proto/proto.h"

#include "formats/proto/instructions.h"
#include "util/error.h"
#include <stdlib.h>

enum { WRITE_SIZE = 128 << 10 };

typedef struct proto_sink {
    tpk_sink base;
    tpk_output *output;
    tpk_buffer pending;
    tpk_proto_ops ops;
} proto_sink;

static void encode_body(proto_sink *sink, tpk_record record)
{
    const tpk_wire_message *message = &tpk_proto_messages[record.type];
    tpk_buffer *out = &sink->pending;
    if (record.type == TPK_RECORD_GPU_INST) {
        tpk_proto_encode_inst(&sink->ops, record.gpu_inst, out);
    } else if (record.type == TPK_RECORD_KERNEL) {
        const uint32_t present = TPK_PROTO_HAS_ID | TPK_PROTO_HAS_GRID | TPK_PROTO_HAS_BLOCK;
        tpk_wire_encode(message, &(tpk_proto_kernel){*record.kernel, present}, out);
    } else if (record.type == TPK_RECORD_BLOCK) {
        const uint32_t present = record.block->has_cluster ? TPK_PROTO_HAS_CLUSTER : 0;
        tpk_wire_encode(message, &(tpk_proto_block){*record.block, present}, out);
    } else if (record.type == TPK_RECORD_WARP) {
        tpk_wire_encode(message, &(tpk_proto_warp){*record.warp, TPK_PROTO_HAS_COUNT}, out);
    } else {
        tpk_wire_encode(message, record.data, out);
    }
}

static tpk_status drain(proto_sink *sink, tpk_error *error)
{
    const size_t size = sink->pending.size;
    sink->pending.size = 0;
    return size > 0 ? tpk_output_write(sink->output, sink->pending.data, size, error) : TPK_OK;
}

static tpk_status write_records(tpk_sink *base, const tpk_record *records, size_t count,
                                tpk_error *error)
{
    proto_sink *sink = (proto_sink *)base;
    tpk_buffer *out = &sink->pending;
    const size_t size = tpk_record_size(records->type);
    for (size_t i = 0; i < count; i++) {
        const size_t frame = tpk_wire_begin(out);
        tpk_wire_put_key(out, records->type, PB_WT_STRING);
        const size_t body = tpk_wire_begin(out);
        encode_body(sink, (tpk_record){records->type, {(const uint8_t *)records->data + i * size}});
        tpk_wire_end(out, body);
        if (out->size - frame > TPK_PROTO_MAX_MESSAGE_SIZE) {
            return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                            "a %s is past the plain stream's limit of 16 MiB",
                            tpk_record_name(records->type));
        }
        tpk_wire_end(out, frame);
        if (out->failed) {
            return tpk_fail_memory(error);
        }
        if (out->size >= WRITE_SIZE) {
            TPK_TRY(drain(sink, error));
            tpk_proto_ops_trim(&sink->ops);
        }
    }
    return TPK_OK;
}

static tpk_status finish(tpk_sink *base, tpk_error *error)
{
    proto_sink *sink = (proto_sink *)base;
    TPK_TRY(drain(sink, error));
    return tpk_output_commit(sink->output, error);
}

static uint64_t written_size(const tpk_sink *base)
{
    return tpk_output_size(((const proto_sink *)base)->output);
}

static void close_sink(tpk_sink *base)
{
    proto_sink *sink = (proto_sink *)base;
    tpk_output_close(sink->output);
    tpk_buffer_free(&sink->pending);
    tpk_proto_ops_free(&sink->ops);
    free(sink);
}

tpk_status tpk_proto_open_sink(const char *path, const tpk_write_options *options, tpk_sink **sink,
                               tpk_error *error)
{
    static const tpk_sink_calls calls = {write_records, finish, written_size, close_sink};
    proto_sink *opened = calloc(1, sizeof *opened);
    if (opened == NULL) {
        return tpk_fail_memory(error);
    }
    opened->base.calls = &calls;
    const tpk_output_options output_options = {.force = options->force,
                                               .compress = options->compress};
    const tpk_status status = tpk_output_open(path, &output_options, &opened->output, error);
    if (status != TPK_OK) {
        free(opened);
        return status;
    }
    *sink = &opened->base;
    return TPK_OK;
}
