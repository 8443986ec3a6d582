/* The extra columns of a per-thread access, cell by cell. Most hold counters, cycles or addresses.
 */
#ifndef TPK_CODEC_THREADS_EXTRA_H
#define TPK_CODEC_THREADS_EXTRA_H

#include "codec/model.h"
#include "util/digits.h"

enum { EXTRA_KINDS, EXTRA_TEXT, EXTRA_NUMBERS, EXTRA_COLUMN_COUNT = EXTRA_NUMBERS + 4 };

enum {
    EXTRA_SLOTS = 16, /* cells whose last number is kept */
    EXTRA_ROOM = TPK_MAX_EXTRA_COLUMNS_SIZE + 2 * TPK_DIGITS_ROOM
};

void tpk_encode_extra(uint64_t numbers[EXTRA_SLOTS], uint64_t address, tpk_bytes extra,
                      tpk_buffer columns[EXTRA_COLUMN_COUNT]);

/* `text` has EXTRA_ROOM bytes. Returns how many it filled. */
size_t tpk_decode_extra(uint64_t numbers[EXTRA_SLOTS], uint64_t address,
                        tpk_span columns[EXTRA_COLUMN_COUNT], uint8_t *text);

#endif
