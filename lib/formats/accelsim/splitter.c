#include "formats/accelsim/splitter.h"

#include "formats/window.h"
#include "util/error.h"
#include <stdlib.h>

/* Text and instructions of this much stay in the processor's cache. */
enum { PIECE_SIZE = 256 << 10 };

static void close_feed(text_splitter *splitter)
{
    if (splitter->feed != NULL) {
        splitter->feed->close(splitter->feed);
        splitter->feed = NULL;
    }
}

static tpk_status read_more(text_splitter *splitter, tpk_buffer *text, size_t wanted,
                            tpk_error *error)
{
    uint8_t *room = tpk_buffer_reserve(text, wanted + 1 + TEXT_SLACK);
    if (room == NULL) {
        return tpk_fail_memory(error);
    }
    text_feed *feed = splitter->feed;
    if (feed == NULL || wanted == 0) {
        return TPK_OK;
    }
    size_t size = 0;
    const tpk_status status = feed->read(feed, room, wanted, &size, error);
    text->size += size;
    splitter->text_read += size;
    splitter->stored_read = feed->stored_read;
    splitter->cheap = feed->cheap;
    splitter->is_packed = feed->is_packed;
    if (status != TPK_OK || size < wanted) {
        close_feed(splitter);
    }
    if (status != TPK_OK) {
        splitter->failure = malloc(sizeof *error);
        if (splitter->failure == NULL) {
            return status;
        }
        *splitter->failure = *error;
    }
    return TPK_OK;
}

static const char *start_of(const text_piece *piece)
{
    return (const char *)tpk_skip_mark((tpk_bytes){piece->text.data, piece->text.size}).data;
}

/* The end of the last whole line. At the end of the input, that is given its line feed. */
static const char *end_of_lines(const text_splitter *splitter, text_piece *piece)
{
    tpk_buffer *text = &piece->text;
    const char *start = start_of(piece);
    const char *end = (const char *)text->data + text->size;
    if (splitter->feed == NULL && splitter->failure == NULL && end > start && end[-1] != '\n') {
        text->data[text->size++] = '\n';
        piece->unterminated = true;
        return end + 1;
    }
    const char *line_feed = memrchr(start, '\n', (size_t)(end - start));
    return line_feed != NULL ? line_feed + 1 : start;
}

static tpk_status fail_here(text_piece *piece, tpk_status status)
{
    piece->error_lacks_place = true;
    return status;
}

/* Reads until there is a whole line after any header, and finds where the whole lines end. */
static tpk_status read_lines(text_splitter *splitter, text_piece *piece, const char **body,
                             const char **end)
{
    tpk_buffer *text = &piece->text;
    tpk_error *error = &piece->error;
    tpk_put_bytes(text, splitter->carry.data, splitter->carry.size);
    splitter->carry.size = 0;
    for (size_t wanted = text->size < PIECE_SIZE ? PIECE_SIZE - text->size : 0;;
         wanted = PIECE_SIZE) {
        TPK_TRY(read_more(splitter, text, wanted, error));
        if (splitter->is_packed) {
            return TPK_OK;
        }
        *end = end_of_lines(splitter, piece);
        memset(text->data + text->size, 0, TEXT_SLACK);
        *body =
            splitter->in_body ? (const char *)text->data : tpk_header_end(start_of(piece), *end);
        const char *limit = (const char *)text->data + text->size;
        const size_t first_size = (size_t)((*body < *end ? next_line(*body, *end) : limit) - *body);
        if (*body - (const char *)text->data > MAX_HEADER_SIZE) {
            return fail_here(piece, tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                                             "the header is longer than the limit of 1 MiB"));
        }
        if (first_size > MAX_LINE_SIZE) {
            return fail_here(piece, tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                                             "the line is longer than the limit of 2 MiB"));
        }
        if (*body < *end || splitter->feed == NULL) {
            return TPK_OK;
        }
    }
}

/* The first line that starts with `key`. Few lines have the letter at key[rare], so this takes next
 * to no time. */
static const char *find_line(const char *start, const char *end, const char *key, size_t rare)
{
    for (const char *at = start; (at = memchr(at, key[rare], (size_t)(end - at))) != NULL; at++) {
        const char *line = at - (at - start >= (ptrdiff_t)rare ? rare : 0);
        if ((line == start || line[-1] == '\n') && memcmp(line, key, strlen(key)) == 0) {
            return line;
        }
    }
    return NULL;
}

/* Where a copy or the next kernel's header starts; or NULL. */
static const char *find_kernel_end(const text_splitter *splitter, const text_piece *piece,
                                   const char *body, const char *end)
{
    static const char key[] = "-kernel name";
    const char *name = find_line(splitter->in_body ? body : start_of(piece), end, key, 1);
    name = name != NULL && name < body ? find_line(next_line(name, end), end, key, 1) : name;
    const char *limit = name != NULL ? name : end;
    const char *copy = limit > body ? find_line(body, limit, "Memcpy", 5) : NULL;
    if (copy != NULL) {
        return copy;
    }
    while (limit > body) { /* a fork's keys can come before the name */
        const char *line = last_line(body, limit);
        if (*line != '-') {
            break;
        }
        limit = line;
    }
    return limit < end ? limit : NULL;
}

static tpk_status read_header(text_splitter *splitter, text_piece *piece, const char *body,
                              const char *end)
{
    tpk_error *error = &piece->error;
    const char *start = start_of(piece);
    if (body == end && splitter->failure != NULL) {
        *error = *splitter->failure;
        return error->status;
    }
    if (start == end) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s: the file is empty", splitter->name);
    }
    const tpk_status status =
        tpk_header_parse(start, body, end, &piece->header, &piece->line_count, error);
    if (status != TPK_OK) {
        return fail_here(piece, status);
    }
    piece->line_count = piece->header->line_count;
    splitter->grammar = piece->header->grammar;
    return TPK_OK;
}

static tpk_status split_list(text_splitter *splitter, text_piece *piece)
{
    tpk_buffer *text = &piece->text;
    const tpk_status status = tpk_list_take_lines(&piece->commands, text, &piece->error);
    piece->line_count = piece->commands.line_count;
    piece->is_list = true;
    if (status != TPK_OK && status != TPK_END) {
        return fail_here(piece, status);
    }
    splitter->in_list = status == TPK_OK;
    piece->ends_text = splitter->in_list && splitter->feed == NULL;
    tpk_put_bytes(&splitter->carry, text->data,
                  text->size - (piece->unterminated && text->size > 0));
    text->size = 0;
    return splitter->carry.failed ? tpk_fail_memory(&piece->error) : TPK_OK;
}

static tpk_status split(text_splitter *splitter, text_piece *piece)
{
    const char *body = NULL;
    const char *end = NULL;
    TPK_TRY(read_lines(splitter, piece, &body, &end));
    tpk_buffer *text = &piece->text;
    if (splitter->is_packed) {
        text->size = splitter->stored_read = splitter->text_read = 0;
        piece->is_packed = piece->ends_text = true;
        return TPK_OK;
    }
    if (splitter->in_list) {
        return split_list(splitter, piece);
    }
    const char *data = (const char *)text->data;
    const char *next_kernel =
        splitter->many_kernels ? find_kernel_end(splitter, piece, body, end) : NULL;
    if (next_kernel != NULL) {
        splitter->in_list = tpk_is_copy_line(next_kernel);
        text->size -= piece->unterminated;
        piece->unterminated = false;
        end = next_kernel;
        body = body < end ? body : end;
    }
    tpk_put_bytes(&splitter->carry, end, (size_t)(data + text->size - end));
    if (splitter->carry.failed) {
        return tpk_fail_memory(&piece->error);
    }
    text->size = (size_t)(end - data);
    memset(text->data + text->size, 0, TEXT_SLACK);
    if (!splitter->in_body) {
        TPK_TRY(read_header(splitter, piece, body, end));
    }
    piece->body = (size_t)(body - data);
    piece->grammar = splitter->grammar;
    splitter->in_body = next_kernel == NULL;
    piece->ends_text = splitter->feed == NULL && next_kernel == NULL;
    piece->ends_kernel = piece->ends_text || next_kernel != NULL;
    return TPK_OK;
}

void tpk_splitter_next(text_splitter *splitter, text_piece *piece)
{
    piece->status = split(splitter, piece);
    if (piece->status != TPK_OK) {
        piece->text.size = 0;
        piece->ends_text = true;
    } else if (piece->ends_text && splitter->failure != NULL) {
        piece->error = *splitter->failure;
        piece->status = piece->error.status;
    }
    splitter->ended = piece->ends_text;
}

void tpk_splitter_free(text_splitter *splitter)
{
    close_feed(splitter);
    tpk_buffer_free(&splitter->carry);
    free(splitter->failure);
}
