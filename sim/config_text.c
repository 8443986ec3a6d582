#include "config_text.h"

#include <ctype.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/error.h"

tpk_status sim_read_config_file(const char *path, size_t limit, tpk_buffer *bytes, tpk_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        return tpk_fail_system(error, path, "open");
    }
    uint8_t block[BUFSIZ];
    size_t size = sizeof block;
    while (size == sizeof block && bytes->size <= limit && !bytes->failed) {
        size = fread(block, 1, sizeof block, file);
        tpk_put_bytes(bytes, block, size);
    }
    tpk_status status = TPK_OK;
    if (ferror(file)) {
        status = tpk_fail_system(error, path, "read");
    } else if (bytes->failed) {
        status = tpk_fail_memory(error);
    } else if (bytes->size > limit) {
        status = tpk_fail(error, TPK_ERROR_INPUT,
                          "%s: a configuration file may have at most %zu MiB", path, limit >> 20);
    }
    (void)fclose(file);
    return status;
}

/* Gives the size in UTF-8, or SIZE_MAX. `text` has room for twice the bytes. */
static size_t from_utf16(tpk_bytes bytes, char *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        return SIZE_MAX;
    }
    char *from = (char *)bytes.data;
    char *to = text;
    size_t room = 2 * bytes.size;
    size_t result = iconv(converter, &from, &bytes.size, &to, &room);
    iconv_close(converter);
    return result == SIZE_MAX ? SIZE_MAX : (size_t)(to - text);
}

/* Also undoes what word processors and web pages do to pasted options. */
static void normalize(char *text)
{
    static const char *const replacements[][2] = {
        {"\r\n", "\n"},  {"\r", "\n"},    {"\x1a", ""},    {"\ufeff", ""},   {"\u200b", ""},
        {"\u00a0", " "}, {"\u2013", "-"}, {"\u2212", "-"}, {"\u201c", "\""}, {"\u201d", "\""},
    };
    char *to = text;
    for (const char *from = text; *from != '\0';) {
        size_t i = isprint((unsigned char)*from) ? TPK_COUNT_OF(replacements) : 0;
        while (i < TPK_COUNT_OF(replacements) &&
               strncmp(from, replacements[i][0], strlen(replacements[i][0])) != 0) {
            i++;
        }
        if (i == TPK_COUNT_OF(replacements)) {
            *to++ = *from++;
        } else {
            from += strlen(replacements[i][0]);
            to = mempcpy(to, replacements[i][1], strlen(replacements[i][1]));
        }
    }
    *to = '\0';
}

tpk_status sim_decode_config_text(const char *path, tpk_bytes bytes, char **text, tpk_error *error)
{
    char *decoded = calloc(2 * bytes.size + 1, 1);
    if (decoded == NULL) {
        return tpk_fail_memory(error);
    }
    size_t size = bytes.size;
    if (size >= 2 &&
        (memcmp(bytes.data, "\xff\xfe", 2) == 0 || memcmp(bytes.data, "\xfe\xff", 2) == 0)) {
        size = from_utf16(bytes, decoded);
    } else if (size > 0) {
        memcpy(decoded, bytes.data, size);
    }
    if (strlen(decoded) != size) {
        free(decoded);
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: not a configuration file: it is not UTF-8 or UTF-16 text", path);
    }
    normalize(decoded);
    *text = decoded;
    return TPK_OK;
}

enum { LONGEST_NAME = 80 };

static size_t least(size_t first, size_t second)
{
    return first < second ? first : second;
}

static size_t edit_distance(const char *first, const char *second)
{
    size_t row[LONGEST_NAME + 1];
    const size_t length = strnlen(second, LONGEST_NAME);
    for (size_t j = 0; j <= length; j++) {
        row[j] = j;
    }
    for (size_t i = 0; first[i] != '\0' && i < LONGEST_NAME; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)first[i]) !=
                                          tolower((unsigned char)second[j - 1]));
            diagonal = row[j];
            row[j] = least(replaced, least(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void sim_suggestion_offer(sim_suggestion *suggestion, const char *candidate)
{
    const size_t length = strlen(suggestion->wanted);
    size_t distance = edit_distance(suggestion->wanted, candidate);
    /* A part of a name, such as l1_latency, is close however much is missing. */
    bool is_part = length > 3 && strcasestr(candidate, suggestion->wanted) != NULL;
    if ((is_part || distance <= 1 + length / 4) &&
        (suggestion->best == NULL || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
