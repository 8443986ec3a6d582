#include "formats/proto/frames.h"

#include "formats/proto/messages.h"
#include "io/temp.h"
#include "util/error.h"
#include <inttypes.h>
#include <unistd.h>

enum { READ_SIZE = 128 << 10, LOOK_AHEAD_MEMORY = 4 << 20 };

tpk_frames tpk_frames_start(tpk_input *input, const char *temp_dir)
{
    return (tpk_frames){.input = input, .temp_dir = temp_dir, .spool = -1};
}

void tpk_frames_free(tpk_frames *frames)
{
    if (frames->spool >= 0) {
        close(frames->spool);
    }
    tpk_buffer_free(&frames->window);
}

static tpk_status append_to_spool(tpk_frames *frames, const uint8_t *data, size_t size,
                                  tpk_error *error)
{
    while (size > 0) {
        const ssize_t written =
            pwrite(frames->spool, data, size, (off_t)(frames->spool_end - frames->spool_start));
        if (written < 0) {
            return tpk_fail_system(error, "temporary file", "write");
        }
        frames->spool_end += (uint64_t)written;
        data += written;
        size -= (size_t)written;
    }
    return TPK_OK;
}

static bool mark_has_left_window(const tpk_frames *frames)
{
    return frames->is_marked && frames->mark.offset < frames->window_offset;
}

/* Drops what is no longer needed from the window, or what the spool can hold instead. */
static tpk_status slide_window(tpk_frames *frames, tpk_error *error)
{
    tpk_buffer *window = &frames->window;
    const uint64_t end = frames->window_offset + window->size;
    uint64_t start = frames->next.offset;
    if (frames->is_marked && !mark_has_left_window(frames)) {
        if (end - frames->mark.offset < LOOK_AHEAD_MEMORY) {
            start = frames->mark.offset;
        } else if (end > frames->spool_end) {
            if (frames->spool < 0) {
                TPK_TRY(tpk_temp_open(frames->temp_dir, &frames->spool, error));
            }
            frames->spool_start = frames->spool_end = frames->window_offset;
            TPK_TRY(append_to_spool(frames, window->data, window->size, error));
        }
    }
    if (start > frames->window_offset) {
        window->size = (size_t)(end - start);
        memmove(window->data, window->data + (start - frames->window_offset), window->size);
        frames->window_offset = start;
    }
    return TPK_OK;
}

static tpk_status read_more(tpk_frames *frames, size_t *size, tpk_error *error)
{
    TPK_TRY(slide_window(frames, error));
    uint8_t *room = tpk_buffer_reserve(&frames->window, READ_SIZE);
    if (room == NULL) {
        return tpk_fail_memory(error);
    }
    const uint64_t end = frames->window_offset + frames->window.size;
    if (end < frames->spool_end) {
        const uint64_t left = frames->spool_end - end;
        const ssize_t got = pread(frames->spool, room, left < READ_SIZE ? left : READ_SIZE,
                                  (off_t)(end - frames->spool_start));
        if (got <= 0) {
            return tpk_fail_system(error, "temporary file", "read");
        }
        *size = (size_t)got;
    } else {
        TPK_TRY(tpk_input_read(frames->input, room, READ_SIZE, size, error));
        if (mark_has_left_window(frames)) {
            TPK_TRY(append_to_spool(frames, room, *size, error));
        }
    }
    frames->window.size += *size;
    return TPK_OK;
}

tpk_status tpk_frames_load(tpk_frames *frames, tpk_bytes *message, tpk_error *error)
{
    while (!tpk_frames_peek(frames, message)) {
        size_t size = 0;
        TPK_TRY(read_more(frames, &size, error));
        const size_t used = (size_t)(frames->next.offset - frames->window_offset);
        const size_t left = frames->window.size - used;
        if (left == 0) {
            return TPK_END;
        }
        tpk_span span = tpk_span_of(frames->window.data + used, left);
        tpk_get_bounded(&span, TPK_PROTO_MAX_MESSAGE_SIZE);
        const bool is_too_long = span.failed && left >= TPK_MAX_VARINT_SIZE;
        if (is_too_long || size == 0) {
            return tpk_fail(
                error, TPK_ERROR_INPUT, "%s: record %" PRIu64 " at byte %" PRIu64 ": %s",
                tpk_input_name(frames->input), frames->next.index + 1, frames->next.offset,
                is_too_long ? "its length is past the limit of 16 MiB"
                            : "the stream is cut short inside it");
        }
    }
    return TPK_OK;
}

void tpk_frames_mark(tpk_frames *frames)
{
    frames->mark = frames->next;
    frames->is_marked = true;
}

void tpk_frames_rewind(tpk_frames *frames)
{
    if (mark_has_left_window(frames)) {
        frames->window_offset = frames->mark.offset;
        frames->window.size = 0;
    }
    frames->next = frames->mark;
    frames->is_marked = false;
}
