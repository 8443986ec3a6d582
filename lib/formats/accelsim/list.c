#include "formats/accelsim/list.h"

#include "formats/accelsim/dialect.h"
#include "formats/accelsim/names.h"
#include "formats/accelsim/scan.h"
#include "util/error.h"
#include <inttypes.h>
#include <strings.h>

enum { READ_SIZE = 64 << 10, LONGEST_FIRST_LINE = 4096 };

static const char copy_word[] = "MemcpyHtoD";

static bool is_copy(const char *line)
{
    return strncasecmp(line, copy_word, strlen(copy_word)) == 0 &&
           !is_letter(line[strlen(copy_word)]);
}

static bool is_kernel(const char *line)
{
    return *line != '#' &&
           (strncmp(line, "kernel", strlen("kernel")) == 0 ||
            (strncmp(line, "Memcpy", strlen("Memcpy")) != 0 && tpk_is_kernel_name(line)));
}

bool tpk_list_line_is_special(const char *line)
{
    return is_copy(skip_blanks(line)) || is_kernel(skip_blanks(line));
}

bool tpk_list_recognize(tpk_bytes head)
{
    head = tpk_skip_mark(head);
    const char *at = (const char *)head.data;
    for (const char *end = at + head.size; at < end;) {
        const char *line_feed = memchr(at, '\n', (size_t)(end - at));
        const size_t size = (size_t)(trim_end(at, line_feed != NULL ? line_feed : end) - at);
        char text[LONGEST_FIRST_LINE];
        if (size >= sizeof text) {
            return false;
        }
        *(char *)mempcpy(text, at, size) = '\0';
        const char *line = skip_blanks(text);
        if (size > 0 && *line != '#') {
            return strncasecmp(line, "Memcpy", strlen("Memcpy")) == 0 || tpk_is_kernel_name(line);
        }
        at = line_feed != NULL ? line_feed + 1 : end;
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

static tpk_status add_line(command_list *list, const char *line, uint32_t number, tpk_error *error)
{
    list_entry entry = {.type = is_kernel(line) ? TPK_RECORD_KERNEL : TPK_RECORD_COMMAND,
                        .line = number};
    const char *text = line;
    if (is_copy(line)) {
        entry.type = TPK_RECORD_COPY;
        text = scan_copy(line, &entry);
        if (text == NULL) {
            return tpk_fail(error, TPK_ERROR_INPUT,
                            "expected MemcpyHtoD,0x<address>,<bytes>, found \"%.80s\"", line);
        }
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

static tpk_status take_line(command_list *list, char *line, const char *line_feed, uint32_t number,
                            tpk_error *error)
{
    const size_t size = (size_t)(trim_end(line, line_feed) - line);
    line[size] = '\0';
    if (strcspn(line, "\r") < size) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "a list must be text with lines that end in LF or CR LF");
    }
    return size > 0 ? add_line(list, skip_blanks(line), number, error) : TPK_OK;
}

/* Takes the whole lines out of the text. */
static tpk_status take_lines(command_list *list, tpk_buffer *text, const char *name,
                             uint32_t *line_count, tpk_error *error)
{
    char *at = (char *)text->data;
    char *end = at + text->size;
    at +=
        *line_count == 0 ? text->size - tpk_skip_mark((tpk_bytes){text->data, text->size}).size : 0;
    for (char *line_feed = NULL; (line_feed = memchr(at, '\n', (size_t)(end - at))) != NULL;
         at = line_feed + 1) {
        if (take_line(list, at, line_feed, ++*line_count, error) != TPK_OK) {
            tpk_prefix_error(error, "%s: line %" PRIu32, name, *line_count);
            return error->status;
        }
    }
    text->size = (size_t)(end - at);
    memmove(text->data, at, text->size);
    if (text->size > MAX_LINE_SIZE) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "%s: line %" PRIu32 ": the line is longer than the limit of 2 MiB", name,
                        *line_count + 1);
    }
    return TPK_OK;
}

static tpk_status read_lines(command_list *list, text_feed *feed, tpk_buffer *text,
                             tpk_error *error)
{
    uint32_t line_count = 0;
    tpk_status status = TPK_OK;
    for (size_t size = READ_SIZE; size == READ_SIZE && status == TPK_OK;) {
        uint8_t *room = tpk_buffer_reserve(text, READ_SIZE + 1 + TEXT_SLACK);
        if (room == NULL) {
            return tpk_fail_memory(error);
        }
        status = feed->read(feed, room, READ_SIZE, &size, error);
        memset(room + size, 0, 1 + TEXT_SLACK);
        room[size] = '\n';
        text->size += size + (size < READ_SIZE && status == TPK_OK);
        list->text_size += size;
        list->stored_size = feed->stored_read;
        TPK_TRY(take_lines(list, text, feed->name, &line_count, error));
    }
    return status;
}

tpk_status tpk_list_read(command_list *list, text_feed *feed, tpk_error *error)
{
    if (feed == NULL) {
        return tpk_fail_memory(error);
    }
    tpk_buffer text = {0};
    const tpk_status status = read_lines(list, feed, &text, error);

    tpk_buffer_free(&text);
    feed->close(feed);
    return status;
}

void tpk_list_free(command_list *list)
{
    tpk_buffer_free(&list->entries);
    tpk_arena_free(&list->strings);
}
