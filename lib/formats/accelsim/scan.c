#include "formats/accelsim/scan.h"

const char *tpk_scan_long_digits(const char *at, uint64_t *value)
{
    *value = 0;
    if (!is_digit(*at)) {
        return NULL;
    }
    uint64_t sum = 0;
    for (; is_digit(*at); at++) {
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *at - '0', &sum)) {
            return NULL;
        }
    }
    *value = sum;
    return at;
}

const char *tpk_scan_text(const char *at, const char *text)
{
    if (at == NULL) {
        return NULL;
    }
    for (; *text != '\0'; text++) {
        if (*text == ' ') {
            at = skip_blanks(at);
        } else if (*at == *text || (is_letter(*text) && (*at ^ 0x20) == *text)) {
            at++;
        } else {
            return NULL;
        }
    }
    return skip_blanks(at);
}

const char *tpk_scan_dim3(const char *at, tpk_dim3 *value)
{
    const bool bracket = *at == '(';
    uint64_t parts[3] = {0};
    at = skip_blanks(at + bracket);
    for (unsigned i = 0; i < 3; i++) {
        at = tpk_scan_text(scan_digits(at, &parts[i]), i < 2 ? " ," : bracket ? " )" : "");
        if (at == NULL || parts[i] > UINT32_MAX) {
            return NULL;
        }
    }
    *value = (tpk_dim3){(uint32_t)parts[0], (uint32_t)parts[1], (uint32_t)parts[2]};
    return at;
}

bool tpk_sample_line(tpk_bytes *rest, line_sample *line)
{
    if (rest->size == 0) {
        return false;
    }
    const uint8_t *line_feed = memchr(rest->data, '\n', rest->size);
    const size_t size = line_feed != NULL ? (size_t)(line_feed + 1 - rest->data) : rest->size;
    const size_t room = sizeof line->text - TEXT_SLACK - 1;
    char *end = mempcpy(line->text, rest->data, size < room ? size : room);
    *end = '\n';
    memset(end + 1, 0, TEXT_SLACK);
    *rest = (tpk_bytes){rest->data + size, rest->size - size};
    return true;
}
