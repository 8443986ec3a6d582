/* Reads gem5's binary traces: a magic number, a header, then records, each after its length. */
#include "formats/gem5/message.h"
#include "formats/gem5/source.h"
#include "gem5.pb.h"
#include "util/bits.h"
#include "util/error.h"

#define VARINT_KEY(field) TPK_WIRE_KEY(tpk_gem5_##field##_tag, PB_WT_VARINT)

typedef struct binary_source {
    tpk_gem5_source common;
    tpk_gem5_message kind;
    bool kind_guessed;
} binary_source;

/* Which of the one-byte keys a message has, and the last varint under each. */
typedef struct key_set {
    bool has[128];
    uint64_t values[128];
} key_set;

static key_set keys_of(tpk_bytes counted)
{
    const tpk_bytes body = tpk_gem5_body(counted);
    tpk_span span = tpk_span_of(body.data, body.size);
    tpk_wire_item field;
    key_set keys = {0};
    while (tpk_wire_next(&span, &field)) {
        const uint64_t key = TPK_WIRE_KEY(field.number, field.type);
        if (key < TPK_COUNT_OF(keys.has)) {
            keys.has[key] = true;
            keys.values[key] = field.value;
        }
    }
    return keys;
}

static bool starts_with_header(tpk_bytes counted)
{
    const tpk_bytes body = tpk_gem5_body(counted);
    return body.size > 0 &&
           body.data[0] == TPK_WIRE_KEY(tpk_gem5_CpuHeader_obj_id_tag, PB_WT_STRING) &&
           keys_of(counted).has[VARINT_KEY(CpuHeader_tick_freq)];
}

/* Also claims a header behind another magic number, so that the error can say what is wrong; but
 * not text under a title that starts like the magic number. */
bool tpk_gem5_looks_binary(tpk_bytes head)
{
    const size_t size = head.size < TPK_GEM5_MAGIC_SIZE ? head.size : TPK_GEM5_MAGIC_SIZE;
    return size > 0 &&
           (starts_with_header((tpk_bytes){head.data + size, head.size - size}) ||
            (memcmp(head.data, TPK_GEM5_MAGIC, size) == 0 && !tpk_gem5_looks_like_text(head)));
}

/* Brings a whole message, with its length, to the start of the window. */
static tpk_status peek_message(tpk_gem5_source *source, tpk_bytes *counted, tpk_error *error)
{
    for (;;) {
        const size_t left = (size_t)(source->end - source->at);
        tpk_span span = tpk_span_of(source->at, left);
        const uint64_t size = tpk_get_varint(&span);
        if (span.failed ? left >= TPK_MAX_VARINT_SIZE : size > TPK_GEM5_MAX_RECORD_SIZE) {
            return tpk_fail(error, TPK_ERROR_INPUT,
                            "the length of the message is damaged, or past the limit of 1 MiB");
        }
        if (!span.failed && size <= tpk_span_left(&span)) {
            *counted = (tpk_bytes){source->at, (size_t)(span.at - source->at) + size};
            return TPK_OK;
        }
        const tpk_status status = tpk_gem5_source_refill(source, error);
        if (status == TPK_END && left > 0) {
            return tpk_fail(error, TPK_ERROR_INPUT, "the file is truncated inside this message");
        }
        TPK_TRY(status);
    }
}

/* `first` is empty if there is no record. */
static tpk_record_type guess_kind(const key_set *header, const key_set *first)
{
    const bool typed = first->has[VARINT_KEY(Node_type)]; /* or a packet's command */
    if (!typed && (first->has[TPK_WIRE_KEY(tpk_gem5_Inst_inst_tag, PB_WT_32BIT)] ||
                   first->has[TPK_WIRE_KEY(tpk_gem5_Inst_tick_tag, PB_WT_64BIT)])) {
        return TPK_RECORD_CPU_INST;
    }
    if (!header->has[VARINT_KEY(CpuHeader_detail)]) {
        /* A header may lack its window size: a delay with no address is no packet. */
        const bool computes = first->values[VARINT_KEY(Node_type)] == TPK_NODE_COMPUTE &&
                              first->has[VARINT_KEY(Node_comp_delay)] &&
                              !first->has[VARINT_KEY(Node_p_addr)];
        return computes ? TPK_RECORD_NODE : TPK_RECORD_PACKET;
    }
    /* A window size is more than 1, and only an instruction trace must give its version. */
    const bool like_has_mem = header->values[VARINT_KEY(CpuHeader_detail)] <= 1;
    return !typed && like_has_mem && header->has[VARINT_KEY(CpuHeader_ver)] ? TPK_RECORD_CPU_INST
                                                                            : TPK_RECORD_NODE;
}

/* Two booleans and a delay. Where that is also a valid load at address 0
 * or 1 in the current layout, the current layout wins. */
static bool has_first_layout(const key_set *first)
{
    const uint64_t load = first->values[VARINT_KEY(FirstNode_load)];
    return first->has[VARINT_KEY(FirstNode_store)] &&
           first->has[VARINT_KEY(FirstNode_comp_delay)] && load <= 1 &&
           first->values[VARINT_KEY(FirstNode_store)] <= 1 &&
           (load == 0 || !first->has[VARINT_KEY(Node_comp_delay)]);
}

static tpk_status take_magic(tpk_gem5_source *source, tpk_error *error)
{
    const uint8_t *magic = source->at;
    if (source->end - magic < TPK_GEM5_MAGIC_SIZE) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the file is truncated inside its magic number");
    }
    if (memcmp(magic, TPK_GEM5_MAGIC, TPK_GEM5_MAGIC_SIZE) != 0) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "wrong magic number: a gem5 trace starts with 67 65 6d 35 (\"gem5\"), and "
                        "this file with %02x %02x %02x %02x",
                        magic[0], magic[1], magic[2], magic[3]);
    }
    source->at += TPK_GEM5_MAGIC_SIZE;
    return TPK_OK;
}

static tpk_status take_header(tpk_gem5_source *source, tpk_bytes *header, tpk_error *error)
{
    tpk_status status = peek_message(source, header, error);
    if (status == TPK_END) {
        status = tpk_fail(error, TPK_ERROR_INPUT, "the file is truncated before this message");
    }
    if (status != TPK_OK) {
        tpk_prefix_error(error, "header");
        return status;
    }
    source->at += header->size;
    return tpk_gem5_keep(&source->batch, header) ? TPK_OK : tpk_fail_memory(error);
}

static tpk_status read_header(tpk_gem5_source *common, tpk_error *error)
{
    binary_source *source = (binary_source *)common;
    tpk_bytes header = {0};
    tpk_bytes first = {0};
    TPK_TRY(take_magic(common, error));
    TPK_TRY(take_header(common, &header, error));
    /* A fault in the first record comes up again when it is read. */
    if (peek_message(common, &first, error) == TPK_ERROR_MEMORY) {
        return TPK_ERROR_MEMORY;
    }
    const key_set header_keys = keys_of(header);
    const key_set first_keys = keys_of(first);
    source->kind_guessed = common->stream.holds == 0;
    if (source->kind_guessed) {
        common->stream.holds = guess_kind(&header_keys, &first_keys);
    }
    if (common->stream.holds == TPK_RECORD_NODE) {
        source->kind = has_first_layout(&first_keys) ? TPK_MESSAGE_FIRST_NODE : TPK_MESSAGE_NODE;
    } else {
        source->kind =
            common->stream.holds == TPK_RECORD_PACKET ? TPK_MESSAGE_PACKET : TPK_MESSAGE_INST;
    }
    return tpk_gem5_header_decode(header, &common->header_memory, &common->stream, error);
}

/* Notes how the message of the batch's next record differs from the canonical one. */
static tpk_status keep_layout(binary_source *source, tpk_bytes counted, tpk_error *error)
{
    tpk_gem5_batch *batch = &source->common.batch;
    const tpk_record_type type = source->common.stream.holds;
    tpk_buffer canonical = {0};
    tpk_buffer steps = {0};
    tpk_gem5_encode(type, (char *)batch->packets + batch->count * tpk_record_size(type),
                    &canonical);
    if (!tpk_gem5_same(tpk_gem5_content(&canonical), counted)) {
        tpk_gem5_layout_describe(tpk_gem5_content(&canonical), counted, &steps);
    }
    tpk_bytes *layout = tpk_gem5_next_bytes(batch, source->kind, true);
    *layout = tpk_gem5_content(&steps);
    const bool kept = !canonical.failed && !steps.failed && tpk_gem5_keep(batch, layout);
    tpk_buffer_free(&canonical);
    tpk_buffer_free(&steps);
    return kept ? TPK_OK : tpk_fail_memory(error);
}

static void name_the_guess(tpk_record_type holds, tpk_error *error)
{
    const tpk_error cause = *error;
    tpk_set_error(error, cause.status,
                  "%s (read as a %s; if it is not one, give --from gem5-packet, gem5-elastic or "
                  "gem5-inst)",
                  cause.message, tpk_record_name(holds));
}

/* For a message that is long, or not wholly in the window. */
static tpk_status find_record(tpk_gem5_source *source, tpk_bytes *counted, tpk_error *error)
{
    const tpk_status status = peek_message(source, counted, error);
    if (source->end - source->at >= TPK_GEM5_MAGIC_SIZE &&
        memcmp(source->at, TPK_GEM5_MAGIC, TPK_GEM5_MAGIC_SIZE) == 0) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "a second gem5 trace starts here. " TPK_JOINED_ADVICE);
    }
    return status;
}

static tpk_status read_record(tpk_gem5_source *common, tpk_error *error)
{
    binary_source *source = (binary_source *)common;
    tpk_bytes body = {common->at + 1, *common->at};
    tpk_bytes counted = {common->at, 1 + body.size};
    common->place++;
    /* A length that may be the first byte of a magic number takes the long way too. */
    if (TPK_UNLIKELY(body.size >= (size_t)TPK_GEM5_MAGIC[0] ||
                     counted.size > (size_t)(common->end - common->at))) {
        TPK_TRY(find_record(common, &counted, error));
        body = tpk_gem5_body(counted);
    }
    common->at += counted.size;
    bool is_unusual = false;
    const tpk_status status =
        tpk_gem5_decode(source->kind, body, &common->batch, &is_unusual, error);
    if (status == TPK_ERROR_INPUT && common->place == 1 && source->kind_guessed) {
        name_the_guess(common->stream.holds, error);
    }
    is_unusual |=
        counted.size > body.size + 1 && counted.size > body.size + tpk_varint_size(body.size);
    return status == TPK_OK && is_unusual ? keep_layout(source, counted, error) : status;
}

const tpk_gem5_parser tpk_gem5_binary_parser = {.source_size = sizeof(binary_source),
                                                .unit = "record",
                                                .read_header = read_header,
                                                .read_record = read_record};
