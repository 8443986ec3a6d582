/* A window that slides over the bytes of one file, for the sources that parse them in place. */
#ifndef TPK_FORMATS_WINDOW_H
#define TPK_FORMATS_WINDOW_H

#include "io/format.h"

/* Readable bytes after a window's end: a line feed, then zeros. */
enum { TPK_WINDOW_SLACK = 32 };

typedef struct tpk_window {
    tpk_input *input;
    uint8_t *data;
    size_t capacity;
    const uint8_t *at, *end; /* what has not been taken */
    uint64_t expanded_bytes; /* of the input, up to `end` */
    bool ended;              /* the window holds all that is left */
    tpk_error failure;       /* of the input; it waits until the bytes before it are taken */
} tpk_window;

/* Readies an empty window. A folder, an archive and an empty file are refused. The
 * input stays the caller's. */
TPK_MUST_USE tpk_status tpk_window_open(tpk_window *window, tpk_input *input, size_t capacity,
                                        tpk_error *error);

/* Moves what has not been taken to the start, and reads on. */
void tpk_window_slide(tpk_window *window);

/* The same, but a line that a failure of the input cuts short is dropped. */
void tpk_window_slide_lines(tpk_window *window);

static inline size_t tpk_window_left(const tpk_window *window)
{
    return window->at < window->end ? (size_t)(window->end - window->at) : 0;
}

/* Whether it is sure to hold the next `size` bytes, if there are that many. */
static inline bool tpk_window_holds(const tpk_window *window, size_t size)
{
    return window->ended || tpk_window_left(window) >= size;
}

/* Where `at` is in the input. */
static inline uint64_t tpk_window_offset(const tpk_window *window)
{
    return window->expanded_bytes - tpk_window_left(window);
}

/* Once all is taken: TPK_END, or the input's failure. */
TPK_MUST_USE tpk_status tpk_window_end(const tpk_window *window, tpk_error *error);

/* The size of the first line with its CR, LF or CRLF; 0 if it has none. */
size_t tpk_line_size(tpk_bytes text);

/* The text after its byte order mark, if it has one. */
tpk_bytes tpk_skip_mark(tpk_bytes text);

/* Says that the last line has no line end, which is all that shows a cut in a text. */
void tpk_note_unended_line(const tpk_hooks *hooks, uint64_t line);

/* Says that a line was skipped as a title. `count` is of those so far; only two get a notice. */
void tpk_note_title(const tpk_hooks *hooks, const tpk_input *input, uint64_t line, uint64_t *count);

void tpk_window_describe(const tpk_window *window, tpk_input_info *info);
void tpk_window_close(tpk_window *window);

#endif
