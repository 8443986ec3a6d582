#include "codec/threads/extra.h"

enum { KIND_END, KIND_TEXT, KIND_DECIMAL, KIND_HEX, KIND_NEAR_DECIMAL, KIND_NEAR_HEX };
enum { MAX_DECIMAL_DIGITS = 19, MAX_HEX_DIGITS = 16, CLEARLY_NEARER = 256 };

static size_t number_column(size_t cell)
{
    return EXTRA_NUMBERS + cell % (EXTRA_COLUMN_COUNT - EXTRA_NUMBERS);
}

/* A cell starts with its comma. It is a number only if that prints back the same. */
static unsigned parse_cell(tpk_bytes cell, uint64_t *number)
{
    const bool is_hex = cell.size > 3 && memcmp(cell.data, ",0x", 3) == 0;
    const size_t first = is_hex ? 3 : 1;
    const size_t digits = cell.size - first;
    if (cell.data[0] != ',' || digits == 0 ||
        digits > (is_hex ? MAX_HEX_DIGITS : MAX_DECIMAL_DIGITS) ||
        (digits > 1 && cell.data[first] == '0')) {
        return KIND_TEXT;
    }
    *number = 0;
    for (size_t i = first; i < cell.size; i++) {
        const unsigned decimal = cell.data[i] - (unsigned)'0';
        const unsigned letter = cell.data[i] - (unsigned)'a';
        if ((decimal > 9) & (!is_hex | (letter > 5))) {
            return KIND_TEXT;
        }
        *number = *number * (is_hex ? 16 : 10) + (decimal <= 9 ? decimal : 10 + letter);
    }
    return is_hex ? KIND_HEX : KIND_DECIMAL;
}

void tpk_encode_extra(uint64_t numbers[EXTRA_SLOTS], uint64_t address, tpk_bytes extra,
                      tpk_buffer columns[EXTRA_COLUMN_COUNT])
{
    for (size_t index = 0; extra.size > 0; index++) {
        const uint8_t *comma = memchr(extra.data + 1, ',', extra.size - 1);
        const tpk_bytes cell = {extra.data,
                                comma != NULL ? (size_t)(comma - extra.data) : extra.size};
        extra = (tpk_bytes){extra.data + cell.size, extra.size - cell.size};
        uint64_t number = 0;
        unsigned kind = parse_cell(cell, &number);
        if (kind == KIND_TEXT) {
            tpk_put_counted(&columns[EXTRA_TEXT], cell.data, cell.size);
        } else {
            uint64_t *last = &numbers[index % EXTRA_SLOTS];
            const bool is_near =
                tpk_zigzag(number - address) < tpk_zigzag(number - *last) / CLEARLY_NEARER;
            tpk_put_signed(&columns[number_column(index)], number - (is_near ? address : *last));
            kind += is_near ? KIND_NEAR_DECIMAL - KIND_DECIMAL : 0;
            *last = number;
        }
        tpk_put_byte(&columns[EXTRA_KINDS], kind);
    }
    tpk_put_byte(&columns[EXTRA_KINDS], KIND_END);
}

static size_t print_number(uint8_t *text, uint64_t number, bool is_hex)
{
    char *at = (char *)text;
    memcpy(at, ",0x", sizeof ",0x");
    return (
        size_t)((is_hex ? tpk_print_hex(at + 3, number, 1) : tpk_print_decimal(at + 1, number)) -
                at);
}

size_t tpk_decode_extra(uint64_t numbers[EXTRA_SLOTS], uint64_t address,
                        tpk_span columns[EXTRA_COLUMN_COUNT], uint8_t *text)
{
    size_t size = 0;
    unsigned kind = 0;
    for (size_t index = 0; (kind = tpk_get_byte(&columns[EXTRA_KINDS])) != KIND_END; index++) {
        if (kind == KIND_TEXT) {
            tpk_span *source = &columns[EXTRA_TEXT];
            const tpk_bytes cell =
                tpk_get_bytes(source, tpk_get_bounded(source, TPK_MAX_EXTRA_COLUMNS_SIZE - size));
            if (cell.size > 0) {
                memcpy(text + size, cell.data, cell.size);
            }
            size += cell.size;
        } else {
            uint64_t *last = &numbers[index % EXTRA_SLOTS];
            *last = (kind >= KIND_NEAR_DECIMAL ? address : *last) +
                    tpk_get_signed(&columns[number_column(index)]);
            size += print_number(text + size, *last, kind == KIND_HEX || kind == KIND_NEAR_HEX);
        }
        if (kind > KIND_NEAR_HEX || size > TPK_MAX_EXTRA_COLUMNS_SIZE) {
            columns[EXTRA_KINDS].failed = true;
            return 0;
        }
    }
    return size;
}
