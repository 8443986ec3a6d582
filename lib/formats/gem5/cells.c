/* Cuts a line into cells. */
#include "formats/gem5/line.h"
#include "util/bits.h"

char tpk_gem5_find_separator(tpk_gem5_line line)
{
    const char *colon = memchr(line.at, ':', (size_t)(line.end - line.at));
    const char *end = colon != NULL ? colon : line.end;
    for (const char *separator = ";|,\t"; *separator != '\0'; separator++) {
        const char *found = memchr(line.at, *separator, (size_t)(end - line.at));
        if (found != NULL && memchr(found + 1, *separator, (size_t)(end - found - 1)) != NULL) {
            return *separator;
        }
    }
    return memchr(line.at, ',', (size_t)(end - line.at)) != NULL ? ',' : ' ';
}

TPK_INLINE unsigned digit_of(char letter, unsigned base)
{
    const unsigned decimal = (unsigned char)letter - (unsigned)'0';
    const unsigned hex = ((unsigned char)letter | 0x20U) - 'a';
    return decimal < 10 || base == 10 ? decimal : hex < 6 ? hex + 10 : UINT8_MAX;
}

TPK_INLINE bool take_digits(const char **next, const char *end, unsigned base, uint64_t *value)
{
    const char *at = *next;
    uint64_t sum = 0;
    bool overflow = false;
    for (unsigned digit = 0; at < end && (digit = digit_of(*at, base)) < base; at++) {
        if (TPK_UNLIKELY(sum >= UINT64_MAX / base)) {
            overflow |= sum > UINT64_MAX / base || digit > UINT64_MAX % base;
        }
        sum = sum * base + digit;
    }
    const bool any = at > *next;
    *next = at;
    *value = sum;
    return any && !overflow;
}

TPK_INLINE bool take_number(const char **at, const char *end, uint64_t *value)
{
    if (end - *at > 2 && ((*at)[1] | 0x20) == 'x' && (*at)[0] == '0') {
        *at += 2;
        return take_digits(at, end, 16, value);
    }
    return take_digits(at, end, 10, value);
}

bool tpk_gem5_take_number(tpk_gem5_line *line, uint64_t *value)
{
    return take_number(&line->at, line->end, value);
}

static bool is_padding(char letter)
{
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '"';
}

static bool take_padded_cell(tpk_gem5_line *line, tpk_gem5_cell *cell)
{
    const char *start = line->at;
    while (start < line->end && *start == ' ') {
        start++;
    }
    const char *end = start;
    for (; end < line->end && *end != ':' && (line->quoted || *end != line->separator); end++) {
        line->quoted ^= *end == '"';
    }
    const bool separated = end < line->end && *end != ':';
    line->at = end + separated;
    while (start < end && is_padding(*start)) {
        start++;
    }
    while (start < end && is_padding(end[-1])) {
        end--;
    }
    cell->text = start;
    cell->size = (int)(end - start);
    cell->is_number = take_number(&start, end, &cell->value);
    /* A whole number that went through a double is exact below 2^53. */
    const bool exact_double =
        end - start == 2 && memcmp(start, ".0", 2) == 0 && cell->value >> 53 == 0;
    cell->is_number &= start == end || exact_double;
    return separated || cell->size > 0;
}

TPK_INLINE bool take_cell(tpk_gem5_line *line, tpk_gem5_cell *cell)
{
    const char *at = line->at;
    if (at == line->end || *at == ':') {
        return false;
    }
    cell->is_number = take_digits(&at, line->end, 10, &cell->value);
    const bool last = at == line->end || *at == ':';
    if (!last && (*at != line->separator || line->quoted || (*at == ' ' && !cell->is_number))) {
        return take_padded_cell(line, cell);
    }
    cell->text = line->at;
    cell->size = (int)(at - line->at);
    line->at = at + !last;
    return true;
}

bool tpk_gem5_take_cell(tpk_gem5_line *line, tpk_gem5_cell *cell)
{
    return take_cell(line, cell);
}

void tpk_gem5_take_cells(tpk_gem5_line *line, tpk_gem5_cells *cells)
{
    unsigned count = 0;
    while (count < TPK_GEM5_MAX_CELLS && take_cell(line, &cells->cells[count])) {
        count++;
    }
    tpk_gem5_cell surplus;
    while (take_cell(line, &surplus)) {
        if (surplus.size > 0) {
            cells->cells[TPK_GEM5_MAX_CELLS - 1] = surplus;
        }
    }
    while (count > 0 && cells->cells[count - 1].size == 0) {
        count--;
    }
    cells->count = count;
    cells->first_word = 0;
    while (cells->first_word < count && cells->cells[cells->first_word].is_number) {
        cells->first_word++;
    }
}

bool tpk_gem5_cell_is(const tpk_gem5_cell *cell, const char *word)
{
    int same = 0;
    while (same < cell->size && word[same] != '\0' && (cell->text[same] | 0x20) == word[same]) {
        same++;
    }
    return same == cell->size && word[same] == '\0';
}
