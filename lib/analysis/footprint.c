#include "analysis/footprint.h"

enum { WORD_SHIFT = 6, WORD_BITS = 1 << WORD_SHIFT };

static unsigned bit_shift_of(unsigned line_shift)
{
    return line_shift < TPK_SECTOR_SHIFT ? line_shift : TPK_SECTOR_SHIFT;
}

static bool set_bits(tpk_map *words, uint64_t index, uint64_t bits)
{
    const uint64_t known = tpk_map_get(words, index);
    return (known | bits) == known || tpk_map_put(words, index, known | bits);
}

bool tpk_touch_sectors(tpk_touched *set, unsigned line_shift, const tpk_sector *sectors,
                       unsigned count)
{
    const unsigned shift = bit_shift_of(line_shift);
    uint64_t bits = 0;
    for (unsigned i = 0; i < count; i++) {
        const uint64_t bit = sectors[i].address >> shift;
        const uint64_t lines =
            shift < TPK_SECTOR_SHIFT ? tpk_lines_in_sector(sectors[i].bytes, shift) : 1;
        bits |= lines << bit % WORD_BITS;
        if (i + 1 == count || sectors[i + 1].address >> shift >> WORD_SHIFT != bit >> WORD_SHIFT) {
            if (!set_bits(&set->words, bit >> WORD_SHIFT, bits)) {
                return false;
            }
            bits = 0;
        }
    }
    return true;
}

bool tpk_touch_range(tpk_touched *set, unsigned line_shift, uint64_t first, uint64_t last)
{
    const uint64_t first_bit = first >> bit_shift_of(line_shift);
    const uint64_t last_bit = last >> bit_shift_of(line_shift);
    uint64_t bits = UINT64_MAX << first_bit % WORD_BITS;
    for (uint64_t index = first_bit >> WORD_SHIFT; index < last_bit >> WORD_SHIFT; index++) {
        if (!set_bits(&set->words, index, bits)) {
            return false;
        }
        bits = UINT64_MAX;
    }
    bits &= UINT64_MAX >> (WORD_BITS - 1 - last_bit % WORD_BITS);
    return set_bits(&set->words, last_bit >> WORD_SHIFT, bits);
}

bool tpk_touch_all(tpk_touched *set, const tpk_touched *other)
{
    /* In table order the keys would crowd one end of a table that is still small. */
    const size_t step = (size_t)((double)other->words.capacity * 0.618) | 1;
    for (size_t i = 0; i < other->words.capacity; i++) {
        const tpk_map_entry *entry = &other->words.entries[i * step & (other->words.capacity - 1)];
        if (entry->value != 0 && !set_bits(&set->words, entry->key, entry->value)) {
            return false;
        }
    }
    return true;
}

/* The aligned groups of 1 << shift bits that are not empty. */
static bool count_groups(const tpk_map *words, unsigned shift, uint64_t *count)
{
    uint64_t group_starts = 1;
    for (unsigned width = shift; width < WORD_SHIFT; width++) {
        group_starts |= group_starts << (1U << width);
    }
    tpk_map groups = {0};
    bool fits = true;
    for (size_t i = 0; i < words->capacity && fits; i++) {
        uint64_t bits = words->entries[i].value;
        if (bits != 0 && shift > WORD_SHIFT) {
            fits = tpk_map_put(&groups, words->entries[i].key >> (shift - WORD_SHIFT), 1);
        } else if (bits != 0) {
            for (unsigned width = 0; width < shift; width++) {
                bits |= bits >> (1U << width);
            }
            *count += (uint64_t)__builtin_popcountll(bits & group_starts);
        }
    }
    *count += groups.count;
    tpk_map_free(&groups);
    return fits;
}

tpk_status tpk_measure_touched(const tpk_touched *set, unsigned line_shift,
                               tpk_footprint *footprint, tpk_error *error)
{
    const unsigned shift = bit_shift_of(line_shift);
    *footprint = (tpk_footprint){0};
    return count_groups(&set->words, TPK_SECTOR_SHIFT - shift, &footprint->sectors) &&
                   count_groups(&set->words, line_shift - shift, &footprint->lines)
               ? TPK_OK
               : tpk_fail_memory(error);
}
