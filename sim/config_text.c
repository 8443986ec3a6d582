#include "config_text.h"

#include <ctype.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/affixes.h"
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
        status = tpk_fail(error, TPK_ERROR_INPUT, "%s: such a file may have at most %zu MiB", path,
                          limit >> 20);
    }
    (void)fclose(file);
    return status;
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
        while (i < TPK_COUNT_OF(replacements) && !tpk_starts_with(from, replacements[i][0])) {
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
    const bool is_wide = bytes.size >= 2 && bytes.data[0] >= 0xfe && bytes.data[1] >= 0xfe;
    iconv_t converter = iconv_open("UTF-8//IGNORE", is_wide ? "UTF-16" : "UTF-8");
    if ((intptr_t)converter == -1) {
        return tpk_fail_system(error, path, "decode");
    }
    size_t room = 2 * bytes.size;
    char *decoded = calloc(room + 1, 1), *from = (char *)bytes.data, *to = decoded;
    if (decoded != NULL && bytes.size > 0) {
        (void)iconv(converter, &from, &bytes.size, &to, &room);
    }
    iconv_close(converter);
    if (decoded == NULL) {
        return tpk_fail_memory(error);
    }
    if (bytes.size > 0 || decoded + strlen(decoded) != to) {
        free(decoded);
        return tpk_fail(error, TPK_ERROR_INPUT, "%s: it is not UTF-8 or UTF-16 text", path);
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
