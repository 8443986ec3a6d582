#include "formats/accelsim/list.h"

#include "formats/accelsim/header.h"
#include "formats/accelsim/names.h"
#include "formats/accelsim/scan.h"
#include "formats/window.h"
#include "util/error.h"
#include <inttypes.h>
#include <strings.h>

enum { READ_SIZE = 64 << 10 };

static const char copy_word[] = "MemcpyHtoD";

bool tpk_is_copy_line(const char *line)
{
    return strncasecmp(line, "Memcpy", strlen("Memcpy")) == 0;
}

static bool is_copy(const char *line)
{
    return strncasecmp(line, copy_word, strlen(copy_word)) == 0 &&
           !is_letter(line[strlen(copy_word)]);
}

/* Where a comment, or the line, ends its text. */
static const char *end_of_text(const char *line)
{
    const char *at = line;
    while (*at != '\0' && *at != '\n' &&
           !(starts_comment(at) && (at == line || is_blank(at[-1])))) {
        at++;
    }
    return trim_end(line, at);
}

/* The line without the quotes, commas and comment that a script or a spreadsheet gives it. */
static tpk_bytes bare_text(const char *line)
{
    const char *end = end_of_text(line);
    while (end > line && (end[-1] == ',' || end[-1] == ';')) {
        end = trim_end(line, end - 1);
    }
    const bool quoted = end - line > 1 && (*line == '"' || *line == '\'') && end[-1] == *line;
    return (tpk_bytes){(const uint8_t *)line + quoted, (size_t)(end - line) - 2 * (size_t)quoted};
}

/* Whatever mentions a kernel's file counts as naming one, so that a slip cannot pass in silence. */
static bool is_kernel(tpk_bytes text)
{
    const char *start = (const char *)text.data;
    if (text.size == 0 || tpk_is_copy_line(start)) {
        return false;
    }
    for (const char *dot = start; (dot = memchr(dot, '.', text.size - (size_t)(dot - start)));) {
        if (strncasecmp(++dot, "trace", strlen("trace")) == 0 || strncmp(dot, "tpk", 3) == 0) {
            return true;
        }
    }
    return tpk_starts_with(start, "kernel");
}

bool tpk_list_line_is_special(const char *line)
{
    const tpk_bytes text = bare_text(skip_blanks(line));
    return is_copy((const char *)text.data) || is_kernel(text);
}

bool tpk_list_recognize(tpk_bytes head)
{
    line_sample line;
    for (head = tpk_skip_mark(head); tpk_sample_line(&head, &line);) {
        const tpk_bytes text = bare_text(skip_blanks(line.text));
        if (text.size > 0) {
            char *start = line.text + ((const char *)text.data - line.text);
            start[text.size] = '\0';
            return tpk_is_copy_line(start) || tpk_is_kernel_name(start) ||
                   tpk_is_packed_name(start);
        }
    }
    return false;
}

/* Returns what follows the size; or NULL. */
static const char *scan_copy(const char *line, list_entry *entry)
{
    const char *at = tpk_scan_text(line + strlen(copy_word), " ,");
    at = at != NULL ? scan_hex_digits(starts_hex(at) ? at + 2 : at, &entry->address) : NULL;
    at = tpk_scan_text(at, " ,");
    at = at != NULL ? scan_digits(at, &entry->size) : NULL;
    return at != NULL && (*at == '\0' || *at == ',' || is_blank(*at)) ? at : NULL;
}

/* `line` ends in a zero byte, and may be changed. */
static tpk_status add_line(command_list *list, char *line, tpk_error *error)
{
    list_entry entry = {.type = TPK_RECORD_COMMAND, .line = list->line_count + 1};
    const tpk_bytes bare = bare_text(line);
    const char *text = line;
    if (tpk_list_line_is_special(line) && !is_copy(line)) {
        text = (const char *)bare.data;
        line[text - line + (ptrdiff_t)bare.size] = '\0';
    }
    if (is_copy(text)) {
        entry.type = TPK_RECORD_COPY;
        text = scan_copy(text, &entry);
        if (text == NULL) {
            return tpk_fail(error, TPK_ERROR_INPUT,
                            "expected MemcpyHtoD,0x<address>,<bytes>, found \"%.80s\"", line);
        }
    } else if (is_kernel(bare)) {
        entry.type = TPK_RECORD_KERNEL;
        list->kernel_count++;
    } else if (bare.size > 0 && !tpk_is_copy_line(line) && list->unknown_count++ == 0) {
        list->first_unknown = entry.line;
    }
    if (list_length(list) == MAX_COMMANDS) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED, "more than the limit of %d commands",
                        MAX_COMMANDS);
    }
    entry.text = *text != '\0' ? tpk_arena_text(&list->strings, text, strlen(text)) : NULL;
    if (*text != '\0' && entry.text == NULL) {
        return tpk_fail_memory(error);
    }
    tpk_put_bytes(&list->entries, &entry, sizeof entry);
    return list->entries.failed ? tpk_fail_memory(error) : TPK_OK;
}

static tpk_status take_line(command_list *list, char *line, const char *line_feed, tpk_error *error)
{
    line += skip_blanks(line) - line;
    if (tpk_is_trace_line(line)) {
        return TPK_END;
    }
    const size_t size = (size_t)(trim_end(line, line_feed) - line);
    line[size] = '\0';
    if (strcspn(line, "\r") < size) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "a list must be text with lines that end in LF or CR LF");
    }
    return size > 0 ? add_line(list, line, error) : TPK_OK;
}

tpk_status tpk_list_take_lines(command_list *list, tpk_buffer *text, tpk_error *error)
{
    char *at = (char *)text->data;
    char *end = at + text->size;
    tpk_status status = TPK_OK;
    while (status == TPK_OK) {
        at = end - tpk_skip_mark((tpk_bytes){(const uint8_t *)at, (size_t)(end - at)}).size;
        char *line_feed = memchr(at, '\n', (size_t)(end - at));
        if ((line_feed != NULL ? line_feed : end) - at > MAX_LIST_LINE_SIZE) {
            return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                            "the line is longer than the limit of 64 KiB for a list");
        }
        if (line_feed == NULL) {
            break;
        }
        status = take_line(list, at, line_feed, error);
        at = status == TPK_OK ? line_feed + 1 : at;
        list->line_count += status == TPK_OK;
    }
    text->size = (size_t)(end - at);
    memmove(text->data, at, text->size);
    return status;
}

/* Sets *read to the status of the feed, whose failures have their place already. */
static tpk_status read_lines(command_list *list, text_feed *feed, tpk_buffer *text,
                             tpk_status *read, tpk_error *error)
{
    for (size_t size = READ_SIZE; size == READ_SIZE && *read == TPK_OK;) {
        uint8_t *room = tpk_buffer_reserve(text, READ_SIZE + 1 + TEXT_SLACK);
        if (room == NULL) {
            return tpk_fail_memory(error);
        }
        *read = feed->read(feed, room, READ_SIZE, &size, error);
        memset(room + size, 0, 1 + TEXT_SLACK);
        text->size += size;
        list->text_size += size;
        list->stored_size = feed->stored_read;
        TPK_TRY(tpk_list_take_lines(list, text, error));
        if (list->text_size > MAX_LIST_SIZE) {
            return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                            "the list is longer than the limit of 256 MiB");
        }
    }
    tpk_put_byte(text, '\n');
    return *read == TPK_OK ? tpk_list_take_lines(list, text, error) : TPK_OK;
}

tpk_status tpk_list_read(command_list *list, text_feed *feed, tpk_buffer *rest, tpk_error *error)
{
    if (feed == NULL) {
        return tpk_fail_memory(error);
    }
    tpk_buffer text = {0};
    tpk_status read = TPK_OK;
    tpk_status status = read_lines(list, feed, &text, &read, error);
    if (status == TPK_END && rest != NULL && list->kernel_count == 0) {
        *rest = text;
        text = (tpk_buffer){0};
        status = read = TPK_OK; /* an input repeats its failure */
    } else if (status == TPK_END) {
        status = tpk_fail(error, TPK_ERROR_INPUT,
                          "this line belongs to a kernel's text, which cannot be part of a list "
                          "of kernel files");
    }
    if (status != TPK_OK) {
        tpk_prefix_error(error, "%s: line %" PRIu32, feed->name, list->line_count + 1);
    }
    tpk_buffer_free(&text);
    feed->close(feed);
    return status != TPK_OK ? status : read;
}

void tpk_list_free(command_list *list)
{
    tpk_buffer_free(&list->entries);
    tpk_arena_free(&list->strings);
    *list = (command_list){0};
}
