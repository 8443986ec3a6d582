/* Cutting an input into length-delimited messages, with a way to look ahead any distance. */
#ifndef TPK_FORMATS_PROTO_FRAMES_H
#define TPK_FORMATS_PROTO_FRAMES_H

#include "io/input.h"
#include "util/buffer.h"
#include "util/span.h"

/* A place between two messages. */
typedef struct tpk_frame_place {
    uint64_t offset, index;
} tpk_frame_place;

typedef struct tpk_frames {
    tpk_input *input;
    const char *temp_dir;
    tpk_frame_place next, mark;
    bool is_marked;
    tpk_buffer window; /* the bytes from window_offset on */
    uint64_t window_offset;
    /* A look ahead that outgrows the window keeps the bytes from spool_start to spool_end here. */
    int spool;
    uint64_t spool_start, spool_end;
} tpk_frames;

tpk_frames tpk_frames_start(tpk_input *input, const char *temp_dir);
void tpk_frames_free(tpk_frames *frames);

/* The next message, if it is all in memory. It stays there until tpk_frames_load() is called. */
static inline bool tpk_frames_peek(const tpk_frames *frames, tpk_bytes *message)
{
    const size_t used = (size_t)(frames->next.offset - frames->window_offset);
    if (used == frames->window.size) {
        return false;
    }
    tpk_span span = tpk_span_of(frames->window.data + used, frames->window.size - used);
    *message = tpk_get_counted(&span);
    return !span.failed;
}

/* The next message, read if need be; or TPK_END. */
TPK_MUST_USE tpk_status tpk_frames_load(tpk_frames *frames, tpk_bytes *message, tpk_error *error);

/* Moves past the next message. */
static inline void tpk_frames_take(tpk_frames *frames, tpk_bytes message)
{
    const size_t end = (size_t)(message.data + message.size - frames->window.data);
    frames->next = (tpk_frame_place){frames->window_offset + end, frames->next.index + 1};
}

void tpk_frames_mark(tpk_frames *frames);
void tpk_frames_rewind(tpk_frames *frames);

#endif
