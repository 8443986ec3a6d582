#include "formats/accelsim/tracez.h"

#include "formats/accelsim/header.h"
#include "util/text.h"
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum { WINDOW_SIZE = 64 << 10, LARGEST_DICTIONARY = 16 << 20 };

/* A part of the file that is read in order, through a buffer. */
typedef struct file_window {
    uint64_t at, end;
    uint64_t buffer_start;
    size_t buffer_size;
    uint8_t buffer[WINDOW_SIZE];
} file_window;

typedef struct tracez_feed {
    text_feed feed;
    text_feed *bytes;
    const char *temp_dir;
    int descriptor;
    bool owns_descriptor;
    ZSTD_DCtx *decoder;
    tpk_buffer heading;
    size_t heading_used;
    uint32_t blocks_left, warp_count, next_warp, chunks_left;
    bool in_block, in_frame;
    uint32_t frame_left; /* packed bytes */
    char last_byte;      /* of the frame's text */
    file_window index, records;
} tracez_feed;

bool tpk_tracez_recognize(tpk_bytes head)
{
    const uint8_t *zero = head.size > 0 ? memchr(head.data, '\0', head.size) : NULL;
    if (zero == NULL || zero == head.data || zero[-1] != '\n') {
        return false;
    }
    const uint8_t *last_line = zero - 1;
    while (last_line > head.data && *last_line == '\n') {
        last_line--;
    }
    while (last_line > head.data && last_line[-1] != '\n') {
        last_line--;
    }
    return (*last_line == '-' ||
            (*last_line == '#' && last_line[1] != 'B' && last_line[1] != 'E')) &&
           tpk_header_recognize(head);
}

static tpk_status fail_at(const tracez_feed *file, uint64_t offset, const char *cause,
                          tpk_error *error)
{
    return tpk_fail(error, TPK_ERROR_INPUT,
                    "%s: offset %" PRIu64 ": the .tracez is damaged or truncated: %s",
                    file->feed.name, offset, cause);
}

/* At least one of the next bytes, without taking them. */
static tpk_status peek(tracez_feed *file, file_window *window, tpk_bytes *bytes, tpk_error *error)
{
    if (window->at >= window->end) {
        return fail_at(file, window->end,
                       window == &file->index ? "the index ends early" : "a part runs past its end",
                       error);
    }
    if (window->at - window->buffer_start >= window->buffer_size) {
        const uint64_t left = window->end - window->at;
        window->buffer_start = window->at;
        window->buffer_size = left < WINDOW_SIZE ? (size_t)left : WINDOW_SIZE;
        if (!tpk_read_at(file->descriptor, window->buffer, window->buffer_size, window->at)) {
            return tpk_fail_system(error, file->feed.name, "read");
        }
    }
    const size_t used = (size_t)(window->at - window->buffer_start);
    *bytes = (tpk_bytes){window->buffer + used, window->buffer_size - used};
    return TPK_OK;
}

static tpk_status take(tracez_feed *file, file_window *window, void *data, size_t size,
                       tpk_error *error)
{
    for (size_t done = 0; done < size;) {
        tpk_bytes bytes = {0};
        TPK_TRY(peek(file, window, &bytes, error));
        const size_t part = bytes.size < size - done ? bytes.size : size - done;
        memcpy((char *)data + done, bytes.data, part);
        window->at += part;
        done += part;
    }
    return TPK_OK;
}

static tpk_status find_index(tracez_feed *file, tpk_error *error)
{
    struct stat status;
    uint64_t offset = 0;
    if (fstat(file->descriptor, &status) != 0 ||
        !tpk_read_at(file->descriptor, &offset, sizeof offset,
                     (uint64_t)status.st_size - sizeof offset)) {
        return tpk_fail_system(error, file->feed.name, "read");
    }
    const uint64_t trailer = (uint64_t)status.st_size - sizeof offset;
    if (offset >= trailer) {
        return fail_at(file, trailer, "its last bytes do not lead to an index", error);
    }
    file->index.at = file->records.end = offset;
    file->index.end = trailer;
    return take(file, &file->index, &file->blocks_left, sizeof file->blocks_left, error);
}

static tpk_status load_dictionary(tracez_feed *file, tpk_error *error)
{
    file_window *records = &file->records;
    tracez_parameters parameters;
    TPK_TRY(take(file, records, &parameters, sizeof parameters, error));
    const uint64_t start = records->at;
    const size_t size = parameters.dictionary_size;
    if (size > LARGEST_DICTIONARY || size > records->end - start) {
        return fail_at(file, start, "the dictionary is too large", error);
    }
    void *dictionary = malloc(size + 1);
    tpk_status status =
        dictionary != NULL ? take(file, records, dictionary, size, error) : tpk_fail_memory(error);
    if (status == TPK_OK &&
        ZSTD_isError(ZSTD_DCtx_loadDictionary(file->decoder, dictionary, size))) {
        status = fail_at(file, start, "the dictionary is not valid", error);
    }
    free(dictionary);
    return status;
}

static tpk_status start(tracez_feed *file, tpk_error *error)
{
    file->decoder = ZSTD_createDCtx();
    if (file->decoder == NULL) {
        return tpk_fail_memory(error);
    }
    if (file->descriptor < 0) {
        file->owns_descriptor = true;
        TPK_TRY(tpk_feed_to_file(file->bytes, file->temp_dir, &file->descriptor, error));
        file->feed.stored_read = file->bytes->stored_read;
    }
    TPK_TRY(find_index(file, error));
    tpk_bytes head = {0};
    TPK_TRY(peek(file, &file->records, &head, error));
    const uint8_t *zero = memchr(head.data, '\0', head.size);
    if (zero == NULL) {
        return fail_at(file, file->records.end, "the index starts inside the header", error);
    }
    tpk_put_bytes(&file->heading, head.data, (size_t)(zero - head.data));
    file->records.at = (uint64_t)(zero + 1 - head.data);
    return load_dictionary(file, error);
}

static tpk_status start_block(tracez_feed *file, tpk_error *error)
{
    tracez_block entry;
    TPK_TRY(take(file, &file->index, &entry, sizeof entry, error));
    const tpk_block block = {entry.id, true, entry.cluster_id, entry.id_in_cluster, entry.rank};
    tpk_put_block_start(&file->heading, block.id);
    tpk_put_cluster(&file->heading, &block);
    file->blocks_left--;
    file->warp_count = entry.warp_count;
    file->next_warp = 0;
    file->in_block = true;
    return TPK_OK;
}

/* The format has no checksum, so a warp's counts are checked against those in the index. */
static tpk_status start_warp(tracez_feed *file, tpk_error *error)
{
    const uint64_t place = file->index.at;
    tracez_warp entry;
    tracez_counts counts;
    TPK_TRY(take(file, &file->index, &entry, sizeof entry, error));
    if (entry.offset != file->records.at) {
        return fail_at(file, place, "the index does not lead to the next warp", error);
    }
    TPK_TRY(take(file, &file->records, &counts, sizeof counts, error));
    uint64_t lines = 0;
    for (uint32_t i = 0; i < entry.counts.chunks; i++) {
        uint32_t chunk_lines = 0;
        TPK_TRY(take(file, &file->index, &chunk_lines, sizeof chunk_lines, error));
        lines += chunk_lines;
    }
    if (counts.lines != entry.counts.lines || counts.chunks != entry.counts.chunks ||
        lines != counts.lines) {
        return fail_at(file, place, "a warp's counts differ from those in the index", error);
    }
    tpk_put_number_line(&file->heading, "\nwarp = ", file->next_warp++);
    tpk_put_number_line(&file->heading, "insts = ", counts.lines);
    file->chunks_left = counts.chunks;
    return TPK_OK;
}

/* Prepares a heading or a frame, or returns TPK_END. */
static tpk_status advance(tracez_feed *file, tpk_error *error)
{
    file->heading.size = file->heading_used = 0;
    if (file->chunks_left > 0) {
        file->chunks_left--;
        file->in_frame = true;
        file->last_byte = '\n';
        return take(file, &file->records, &file->frame_left, sizeof file->frame_left, error);
    }
    if (file->in_block && file->next_warp < file->warp_count) {
        return start_warp(file, error);
    }
    if (file->in_block) {
        tpk_put_text(&file->heading, "\n#END_TB\n");
        file->in_block = false;
        return TPK_OK;
    }
    if (file->blocks_left > 0) {
        return start_block(file, error);
    }
    if (file->index.at != file->index.end || file->records.at != file->records.end) {
        return fail_at(file, file->index.at, "the index does not cover the whole file", error);
    }
    return TPK_END;
}

static tpk_status decode(tracez_feed *file, ZSTD_outBuffer *out, tpk_error *error)
{
    tpk_bytes bytes = {0};
    if (file->frame_left > 0) {
        TPK_TRY(peek(file, &file->records, &bytes, error));
    }
    ZSTD_inBuffer in = {bytes.data, bytes.size < file->frame_left ? bytes.size : file->frame_left,
                        0};
    const size_t before = out->pos;
    const size_t more = ZSTD_decompressStream(file->decoder, out, &in);
    if (ZSTD_isError(more)) {
        out->pos = before;
        return fail_at(file, file->records.at, ZSTD_getErrorName(more), error);
    }
    file->records.at += in.pos;
    file->frame_left -= (uint32_t)in.pos;
    file->last_byte = out->pos > before ? ((char *)out->dst)[out->pos - 1] : file->last_byte;
    if (more == 0 ? file->frame_left > 0 : in.pos == 0 && out->pos == before) {
        return fail_at(file, file->records.at, "a frame is not of its stated size", error);
    }
    file->in_frame = more != 0;
    if (!file->in_frame && file->last_byte != '\n') {
        tpk_put_byte(&file->heading, '\n');
    }
    return TPK_OK;
}

static tpk_status read_text(text_feed *feed, void *data, size_t capacity, size_t *size,
                            tpk_error *error)
{
    tracez_feed *file = (tracez_feed *)feed;
    ZSTD_outBuffer out = {data, capacity, 0};
    tpk_status status = file->decoder == NULL ? start(file, error) : TPK_OK;
    while (status == TPK_OK && out.pos < capacity) {
        if (file->heading.failed) {
            status = tpk_fail_memory(error);
        } else if (file->heading_used < file->heading.size) {
            out.pos += tpk_take_bytes(&file->heading, &file->heading_used, (char *)data + out.pos,
                                      capacity - out.pos);
        } else {
            status = file->in_frame ? decode(file, &out, error) : advance(file, error);
        }
    }
    *size = out.pos;
    if (!file->owns_descriptor) {
        feed->stored_read =
            status == TPK_END ? file->index.end + sizeof(uint64_t) : file->records.at;
    }
    return status == TPK_END ? TPK_OK : status;
}

static void close_text(text_feed *feed)
{
    tracez_feed *file = (tracez_feed *)feed;
    file->bytes->close(file->bytes);
    if (file->owns_descriptor && file->descriptor >= 0) {
        close(file->descriptor);
    }
    ZSTD_freeDCtx(file->decoder);
    tpk_buffer_free(&file->heading);
    free(file);
}

text_feed *tpk_feed_from_tracez(text_feed *bytes, int descriptor, const char *temp_dir)
{
    tracez_feed *file = bytes != NULL ? calloc(1, sizeof *file) : NULL;
    if (file == NULL) {
        if (bytes != NULL) {
            bytes->close(bytes);
        }
        return NULL;
    }
    file->feed = (text_feed){.read = read_text, .close = close_text, .name = bytes->name};
    file->bytes = bytes;
    file->descriptor = descriptor;
    file->temp_dir = temp_dir;
    return &file->feed;
}
