#include "formats/drmemtrace/drmemtrace.h"

uint64_t tpk_dr_number_encoding(tpk_dr_encodings *known, uint64_t pc, tpk_bytes given)
{
    const uint64_t number = tpk_map_get(&known->numbers, pc);
    tpk_dr_encoding *old = number != 0 ? (tpk_dr_encoding *)known->list.data + (number - 1) : NULL;
    if (given.size == 0 || (old != NULL && old->size == given.size &&
                            memcmp(old->bytes, given.data, given.size) == 0)) {
        return number;
    }
    if (old != NULL) {
        old->is_latest = false;
    }
    tpk_dr_encoding encoding = {.pc = pc, .size = (uint8_t)given.size, .is_latest = true};
    memcpy(encoding.bytes, given.data, given.size);
    tpk_put_bytes(&known->list, &encoding, sizeof encoding);
    const uint64_t added = known->list.size / sizeof encoding;
    known->list.failed = known->list.failed || !tpk_map_put(&known->numbers, pc, added);
    return known->list.failed ? 0 : added;
}

bool tpk_dr_is_first_use(tpk_buffer *used, uint64_t number)
{
    while (used->size <= number / 8 && !used->failed) {
        tpk_put_byte(used, 0);
    }
    if (used->failed || (used->data[number / 8] >> number % 8 & 1) != 0) {
        return used->failed;
    }
    used->data[number / 8] |= (uint8_t)(1 << number % 8);
    return true;
}

void tpk_dr_encodings_free(tpk_dr_encodings *known)
{
    tpk_map_free(&known->numbers);
    tpk_buffer_free(&known->list);
}
