#include "formats/window.h"

#include "records/lacks.h"
#include <inttypes.h>
#include <stdlib.h>

static void end_at(tpk_window *window, size_t size)
{
    memset(window->data + size, 0, TPK_WINDOW_SLACK);
    window->data[size] = '\n';
    window->end = window->data + size;
}

void tpk_window_slide(tpk_window *window)
{
    const size_t kept = tpk_window_left(window);
    memmove(window->data, window->at, kept);
    size_t added = 0;
    window->failure.status = tpk_input_read(window->input, window->data + kept,
                                            window->capacity - kept, &added, &window->failure);
    window->expanded_bytes += added;
    window->ended = kept + added < window->capacity;
    window->at = window->data;
    end_at(window, kept + added);
}

void tpk_window_slide_lines(tpk_window *window)
{
    tpk_window_slide(window);
    size_t size = tpk_window_left(window);
    while (window->failure.status != TPK_OK && size > 0 && window->data[size - 1] != '\n' &&
           window->data[size - 1] != '\r') {
        size--;
    }
    end_at(window, size);
}

tpk_status tpk_window_open(tpk_window *window, tpk_input *input, size_t capacity, tpk_error *error)
{
    if (tpk_input_kind_of(input) != TPK_INPUT_BYTES) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: a trace of this format is one file, not a folder or archive",
                        tpk_input_name(input));
    }
    if (tpk_input_head(input).size == 0) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s is empty", tpk_input_name(input));
    }
    *window = (tpk_window){
        .input = input, .capacity = capacity, .data = malloc(capacity + TPK_WINDOW_SLACK)};
    window->at = window->end = window->data;
    return window->data != NULL ? TPK_OK : tpk_fail_memory(error);
}

tpk_status tpk_window_end(const tpk_window *window, tpk_error *error)
{
    if (window->failure.status == TPK_OK) {
        return TPK_END;
    }
    *error = window->failure;
    return error->status;
}

size_t tpk_line_size(tpk_bytes text)
{
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] == '\n' || text.data[at] == '\r') {
            const bool crlf =
                text.data[at] == '\r' && at + 1 < text.size && text.data[at + 1] == '\n';
            return at + 1 + crlf;
        }
    }
    return 0;
}

tpk_bytes tpk_skip_mark(tpk_bytes text)
{
    const bool marked = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0;
    return marked ? (tpk_bytes){text.data + 3, text.size - 3} : text;
}

void tpk_note_unended_line(const tpk_hooks *hooks, uint64_t line)
{
    tpk_note_lack(hooks, TPK_LACK_GUESS,
                  "line %" PRIu64 " has no line end; if the file was cut there, its last number "
                  "is wrong",
                  line);
}

void tpk_note_title(const tpk_hooks *hooks, const tpk_input *input, uint64_t line, uint64_t *count)
{
    if (++*count <= 2) {
        tpk_notify(hooks, "%s: line %" PRIu64 " was skipped as a title%s", tpk_input_name(input),
                   line, *count == 2 ? ", and so is any more text before the first record" : "");
    }
}

void tpk_window_describe(const tpk_window *window, tpk_input_info *info)
{
    info->bytes_read = tpk_input_stored_position(window->input);
    info->total_bytes = tpk_input_stored_size(window->input);
    info->expanded_bytes = window->expanded_bytes;
}

void tpk_window_close(tpk_window *window)
{
    free(window->data);
    window->data = NULL;
}
