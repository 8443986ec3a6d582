#include "formats/accelsim/kernel_writer.h"

#include "formats/accelsim/header.h"
#include "formats/accelsim/print.h"
#include "formats/accelsim/tracez.h"
#include "util/text.h"
#include <stdlib.h>
#include <zdict.h>
#include <zstd.h>

enum {
    LINES_PER_CHUNK = 2048,
    LARGEST_CHUNK = 64 << 20,
    LEVEL = 3,
    DICTIONARY_SIZE = 64 << 10,
    SAMPLED_SIZE = 256 << 10,
    SAMPLE_SIZE = 4 << 10,
    WAITING_IN_MEMORY = 16 << 20
};

/* A warp's record starts with its number of chunks, and the file with a dictionary made from the
 * first ones, so chunks wait as text, each after its size. */
typedef struct tracez_writer {
    kernel_writer writer;
    byte_target target;
    uint64_t offset;
    tpk_buffer header;
    bool header_waits;
    uint32_t layout;

    line_printer printer;
    tpk_buffer chunk;
    uint32_t chunk_lines;
    uint64_t open_replays;
    byte_stash waiting;
    tpk_buffer samples;

    /* The index of the waiting blocks, without offsets. */
    tpk_buffer entries;
    size_t block_entry, warp_entry; /* where the current ones start */
    uint32_t block_count;
    byte_stash index;

    ZSTD_CCtx *compressor;
    tpk_buffer packed;
} tracez_writer;

static tpk_status put(tracez_writer *out, const void *data, size_t size, tpk_error *error)
{
    out->offset += size;
    return out->target.put(out->target.context, data, size, error);
}

static tpk_status fail_unfit(const char *what, tpk_error *error)
{
    return tpk_fail(error, TPK_ERROR_UNSUPPORTED, "a .tracez cannot hold %s; use --to accelsim",
                    what);
}

/* Entries are packed, so their counts may lie anywhere. */
static uint32_t add_to_count(tracez_writer *out, size_t place, uint32_t more)
{
    const uint32_t sum = tpk_load32(out->entries.data + place) + more;
    memcpy(out->entries.data + place, &sum, sizeof sum);
    return sum;
}

/* Earlier text predicts later text better than what zstd's trainer picks, and takes no time. */
static size_t make_dictionary(const tpk_buffer *samples, uint8_t *dictionary)
{
    size_t sizes[SAMPLED_SIZE / SAMPLE_SIZE];
    const size_t count = samples->size / SAMPLE_SIZE;
    for (size_t i = 0; i < count; i++) {
        sizes[i] = SAMPLE_SIZE;
    }
    const size_t size =
        count < TPK_COUNT_OF(sizes) / 8
            ? 0
            : ZDICT_finalizeDictionary(dictionary, DICTIONARY_SIZE, samples->data,
                                       samples->size / 8, samples->data, sizes, (unsigned)count,
                                       (ZDICT_params_t){.compressionLevel = LEVEL});
    return ZDICT_isError(size) ? 0 : size;
}

static tpk_status put_header(tracez_writer *out, tpk_error *error)
{
    tpk_put_byte(&out->header, '\0');
    uint8_t *room = tpk_buffer_reserve(&out->header, sizeof(tracez_parameters) + DICTIONARY_SIZE);
    if (room == NULL || out->header.failed || out->samples.failed) {
        return tpk_fail_memory(error);
    }
    uint8_t *dictionary = room + sizeof(tracez_parameters);
    const size_t size = make_dictionary(&out->samples, dictionary);
    memcpy(room, &(tracez_parameters){(uint32_t)size, LINES_PER_CHUNK}, sizeof(tracez_parameters));
    if (ZSTD_isError(ZSTD_CCtx_loadDictionary(out->compressor, dictionary, size))) {
        return tpk_fail_memory(error);
    }
    return put(out, out->header.data, (size_t)(dictionary + size - out->header.data), error);
}

static tpk_status put_chunk(tracez_writer *out, stash_reader *waiting, tpk_error *error)
{
    uint32_t size = 0;
    size_t got = 0;
    TPK_TRY(tpk_stash_read(waiting, &size, sizeof size, &got, error));
    const size_t bound = ZSTD_compressBound(size);
    uint8_t *text = tpk_buffer_reserve(&out->chunk, size);
    uint8_t *frame = tpk_buffer_reserve(&out->packed, sizeof size + bound);
    if (text == NULL || frame == NULL) {
        return tpk_fail_memory(error);
    }
    TPK_TRY(tpk_stash_read(waiting, text, size, &got, error));
    const size_t packed = ZSTD_compress2(out->compressor, frame + sizeof size, bound, text, got);
    if (ZSTD_isError(packed)) {
        return tpk_fail_memory(error);
    }
    memcpy(frame, &(uint32_t){(uint32_t)packed}, sizeof size);
    return put(out, frame, sizeof size + packed, error);
}

static tpk_status put_warps(tracez_writer *out, stash_reader *waiting, tpk_error *error)
{
    for (uint8_t *at = out->entries.data; at < out->entries.data + out->entries.size;) {
        const uint32_t warp_count = tpk_load32(at + offsetof(tracez_block, warp_count));
        at += sizeof(tracez_block);
        for (uint32_t i = 0; i < warp_count; i++) {
            const uint32_t chunks = tpk_load32(at + offsetof(tracez_counts, chunks));
            tpk_store64(at + offsetof(tracez_warp, offset), out->offset);
            TPK_TRY(put(out, at, sizeof(tracez_counts), error));
            for (uint32_t k = 0; k < chunks; k++) {
                TPK_TRY(put_chunk(out, waiting, error));
            }
            at += sizeof(tracez_warp) + chunks * sizeof(uint32_t);
        }
    }
    return TPK_OK;
}

static tpk_status put_waiting_blocks(tracez_writer *out, tpk_error *error)
{
    if (out->offset == 0) {
        TPK_TRY(put_header(out, error));
    }
    if (out->entries.size == 0) {
        return TPK_OK;
    }
    stash_reader waiting = {.stash = &out->waiting};
    TPK_TRY(tpk_stash_mark(&out->waiting, &waiting.left.end, error));
    const tpk_status status = put_warps(out, &waiting, error);
    tpk_stash_reader_free(&waiting);
    tpk_stash_clear(&out->waiting);
    const size_t size = out->entries.size;
    out->entries.size = 0;
    return status == TPK_OK ? tpk_stash_write(&out->index, out->entries.data, size, error) : status;
}

static tpk_status end_chunk(tracez_writer *out, tpk_error *error)
{
    if (out->chunk_lines == 0) {
        return TPK_OK;
    }
    tpk_put_bytes(&out->entries, &out->chunk_lines, sizeof out->chunk_lines);
    if (out->chunk.failed || out->entries.failed) {
        return tpk_fail_memory(error);
    }
    add_to_count(out, out->warp_entry + offsetof(tracez_counts, lines), out->chunk_lines);
    add_to_count(out, out->warp_entry + offsetof(tracez_counts, chunks), 1);
    const uint32_t size = (uint32_t)out->chunk.size - 1;
    const size_t wanted = SAMPLED_SIZE - out->samples.size;
    tpk_put_bytes(&out->samples, out->chunk.data, size < wanted ? size : wanted);
    out->chunk.size = out->chunk_lines = 0;
    TPK_TRY(tpk_stash_write(&out->waiting, &size, sizeof size, error));
    return tpk_stash_write(&out->waiting, out->chunk.data, size, error);
}

static tpk_status add_inst(tracez_writer *out, const tpk_gpu_inst *inst, tpk_error *error)
{
    const tpk_gpu_op *op = inst->op;
    if (op->flags & TPK_OP_DROPPED) {
        return TPK_OK;
    }
    tpk_print_lines(&out->printer, &out->chunk, inst, 1, 1);
    out->chunk_lines++;
    if (op->flags & TPK_OP_REPLAY_MARKER) {
        const bool opens = strcmp(op->opcode, "REPLAY_START") == 0;
        out->open_replays += opens ? 1 : -(uint64_t)(out->open_replays > 0);
    }
    if (out->open_replays > 0) {
        return out->chunk.size < LARGEST_CHUNK
                   ? TPK_OK
                   : fail_unfit("a replay region of over 64 MiB", error);
    }
    const bool full = out->chunk_lines >= LINES_PER_CHUNK || out->chunk.size >= LARGEST_CHUNK / 4;
    return full ? end_chunk(out, error) : TPK_OK;
}

/* Warps have no numbers but their places, so gaps are filled with empty ones. */
static tpk_status start_warp(tracez_writer *out, const tpk_warp *warp, tpk_error *error)
{
    TPK_TRY(end_chunk(out, error));
    const size_t count_place = out->block_entry + offsetof(tracez_block, warp_count);
    if (warp->id < add_to_count(out, count_place, 0) || warp->id >= MAX_WARPS_PER_BLOCK) {
        return fail_unfit("a block whose warps are not numbered upwards from 0", error);
    }
    if (warp->instruction_count > UINT32_MAX) {
        return fail_unfit("a warp of 2^32 instructions", error);
    }
    do {
        out->warp_entry = out->entries.size;
        tpk_put_bytes(&out->entries, &(tracez_warp){0}, sizeof(tracez_warp));
    } while (add_to_count(out, count_place, 1) <= warp->id);
    tracez_block block;
    memcpy(&block, out->entries.data + out->block_entry, sizeof block);
    tpk_printer_start_warp(&out->printer, out->layout, block.id, warp->id);
    out->open_replays = 0;
    return out->entries.failed ? tpk_fail_memory(error) : TPK_OK;
}

static tpk_status start_block(tracez_writer *out, const tpk_block *block, tpk_error *error)
{
    TPK_TRY(end_chunk(out, error));
    if (out->block_count++ == UINT32_MAX) {
        return fail_unfit("2^32 blocks", error);
    }
    if (!out->header_waits &&
        (out->samples.size == SAMPLED_SIZE || out->entries.size >= SAMPLED_SIZE)) {
        TPK_TRY(put_waiting_blocks(out, error));
    }
    tracez_block entry = {.id = block->id};
    if (block->has_cluster) {
        entry = (tracez_block){block->id, block->cluster_id, block->id_in_cluster,
                               block->rank_in_cluster, 0};
    }
    out->block_entry = out->entries.size;
    tpk_put_bytes(&out->entries, &entry, sizeof entry);
    return out->entries.failed ? tpk_fail_memory(error) : TPK_OK;
}

static void start(kernel_writer *writer, const tpk_kernel *kernel, bool header_waits)
{
    tracez_writer *out = (tracez_writer *)writer;
    out->layout = kernel->layout;
    out->header_waits = header_waits;
    out->offset = out->block_count = 0;
    out->header.size = out->samples.size = 0;
    tpk_header_print(&out->header, kernel, false);
}

static tpk_status write_records(kernel_writer *writer, const tpk_record *records, size_t count,
                                tpk_error *error)
{
    tracez_writer *out = (tracez_writer *)writer;
    for (size_t i = 0; i < count; i++) {
        TPK_TRY(records->type == TPK_RECORD_BLOCK  ? start_block(out, &records->block[i], error)
                : records->type == TPK_RECORD_WARP ? start_warp(out, &records->warp[i], error)
                                                   : add_inst(out, &records->gpu_inst[i], error));
    }
    return TPK_OK;
}

static tpk_status end(kernel_writer *writer, tpk_dim3 grid, tpk_error *error)
{
    tracez_writer *out = (tracez_writer *)writer;
    TPK_TRY(end_chunk(out, error));
    if (out->header_waits) {
        tpk_header_set_grid(&out->header, grid);
    }
    TPK_TRY(put_waiting_blocks(out, error));
    const uint64_t index_offset = out->offset;
    TPK_TRY(put(out, &out->block_count, sizeof out->block_count, error));
    TPK_TRY(tpk_stash_drain(&out->index, out->target, error));
    return put(out, &index_offset, sizeof index_offset, error);
}

static void close_writer(kernel_writer *writer)
{
    tracez_writer *out = (tracez_writer *)writer;
    tpk_buffer *buffers[] = {&out->header, &out->chunk, &out->samples, &out->entries, &out->packed};
    for (size_t i = 0; i < TPK_COUNT_OF(buffers); i++) {
        tpk_buffer_free(buffers[i]);
    }
    tpk_printer_free(&out->printer);
    tpk_stash_free(&out->waiting);
    tpk_stash_free(&out->index);
    ZSTD_freeCCtx(out->compressor);
    free(out);
}

kernel_writer *tpk_tracez_writer_create(byte_target target, const char *temp_dir)
{
    tracez_writer *out = malloc(sizeof *out);
    if (out == NULL) {
        return NULL;
    }
    const byte_stash stash = {.temp_dir = temp_dir, .memory_limit = WAITING_IN_MEMORY, .level = 1};
    *out = (tracez_writer){.writer = {start, write_records, end, close_writer},
                           .target = target,
                           .waiting = stash,
                           .index = stash,
                           .compressor = ZSTD_createCCtx()};
    if (out->compressor == NULL) {
        close_writer(&out->writer);
        return NULL;
    }
    ZSTD_CCtx_setParameter(out->compressor, ZSTD_c_compressionLevel, LEVEL);
    return &out->writer;
}
