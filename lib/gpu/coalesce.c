/* From lane addresses to sectors and bank conflicts. */
#include "util/bits.h"
#include <tracepack/coalesce.h>

enum { WORD_SIZE = 4, SECTOR_MASK = TPK_SECTOR_SIZE - 1 };

TPK_INLINE uint64_t sector_of(uint64_t address)
{
    return address & ~(uint64_t)SECTOR_MASK;
}

/* The high half holds the bytes that spill into the next sector. */
TPK_INLINE uint64_t bytes_of(uint64_t address, unsigned width)
{
    return ((UINT64_C(1) << width) - 1) << (address & SECTOR_MASK);
}

/* Counts each address's place, which takes no branch and vectorises. */
TPK_INLINE void sort_by_rank(const uint64_t *addresses, unsigned count, uint64_t *sorted)
{
    uint8_t equals[TPK_MAX_SECTORS];
    memset(equals, 0, count > TPK_WARP_SIZE ? sizeof equals : TPK_WARP_SIZE);
    for (unsigned i = 0; i < count; i++) {
        uint64_t rank = 0;
        for (unsigned group = 0; group < count; group += TPK_WARP_SIZE) {
            for (size_t j = 0; j < TPK_WARP_SIZE; j++) {
                rank += (addresses + group)[j] < addresses[i];
            }
        }
        sorted[rank + equals[rank]++] = addresses[i];
    }
}

TPK_INLINE bool is_sorted(const uint64_t *addresses, unsigned count)
{
    unsigned descents = 0;
    for (unsigned i = 1; i < count; i++) {
        descents += addresses[i] < addresses[i - 1];
    }
    return descents == 0;
}

TPK_INLINE unsigned merge_lanes(const uint64_t *sorted, unsigned count, unsigned width,
                                tpk_sector *sectors)
{
    unsigned used = 0;
    uint64_t current = 1;
    uint32_t bytes = 0;
    for (unsigned i = count; i-- > 0;) {
        const uint64_t sector = sector_of(sorted[i]);
        const uint64_t touched = bytes_of(sorted[i], width);
        if (TPK_UNLIKELY(touched >> TPK_SECTOR_SIZE)) {
            const uint64_t above = sector + TPK_SECTOR_SIZE;
            if (current != sector && current != above) {
                sectors[used++] = (tpk_sector){current = above, 0};
            }
            /* An earlier lane of this sector starts higher, so it has spilt too. */
            sectors[used - 1 - (current == sector)].bytes |= (uint32_t)(touched >> TPK_SECTOR_SIZE);
        }
        used += sector != current;
        bytes = (sector == current ? bytes : 0) | (uint32_t)touched;
        sectors[used - 1] = (tpk_sector){current = sector, bytes};
    }
    return used;
}

TPK_INLINE unsigned separate_overlaps(const uint64_t *sorted, unsigned count, unsigned width,
                                      tpk_sector *sectors)
{
    unsigned used = 0;
    unsigned first = 0; /* of the accesses to the current sector */
    for (unsigned i = count; i-- > 0;) {
        const uint64_t sector = sector_of(sorted[i]);
        const uint32_t bytes = (uint32_t)bytes_of(sorted[i], width);
        sectors[used] = (tpk_sector){sector, 0};
        first = sectors[first].address == sector ? first : used;
        unsigned at = first;
        while ((sectors[at].bytes & bytes) != 0) {
            at++;
        }
        sectors[at].bytes |= bytes;
        used += at == used;
    }
    return used;
}

/* `addresses` has room up to the next multiple of TPK_WARP_SIZE. Without `null_lanes`, 0 is an
 * address like any other. */
TPK_CLONED static unsigned coalesce_list(uint64_t *addresses, unsigned count, unsigned width,
                                         bool atomic, tpk_sector *sectors, uint64_t *null_lanes)
{
    uint64_t ranked[TPK_MAX_SECTORS];
    const uint64_t *sorted = addresses;
    if (!is_sorted(addresses, count)) {
        for (unsigned i = count; i % TPK_WARP_SIZE != 0; i++) {
            addresses[i] = UINT64_MAX;
        }
        sort_by_rank(addresses, count, ranked);
        sorted = ranked;
    }
    for (; null_lanes != NULL && count > 0 && *sorted == 0; sorted++, count--) {
        ++*null_lanes;
    }
    return atomic ? separate_overlaps(sorted, count, width, sectors)
                  : merge_lanes(sorted, count, width, sectors);
}

/* The bytes from `first` to `last`, without a look at the lanes. */
static unsigned coalesce_span(uint64_t first, uint64_t last, tpk_sector *sectors)
{
    const unsigned count = (unsigned)((sector_of(last) - sector_of(first)) / TPK_SECTOR_SIZE) + 1;
    for (unsigned i = 0; i < count; i++) {
        sectors[i] = (tpk_sector){sector_of(last) - (uint64_t)i * TPK_SECTOR_SIZE, UINT32_MAX};
    }
    sectors[0].bytes &= UINT32_MAX >> (SECTOR_MASK - (last & SECTOR_MASK));
    sectors[count - 1].bytes &= UINT32_MAX << (first & SECTOR_MASK);
    return count;
}

unsigned tpk_coalesce(const tpk_gpu_inst *inst, const tpk_op_class *op_class,
                      tpk_sector sectors[TPK_MAX_SECTORS], uint64_t *null_lanes)
{
    if ((inst->op->flags & TPK_OP_MEMORY) == 0 || inst->mask == 0) {
        return 0;
    }
    const unsigned width = op_class->width;
    const bool atomic = op_class->access == TPK_ACCESS_ATOMIC;
    if (inst->offsets == NULL && (uint32_t)inst->stride <= width && inst->base != 0 && !atomic) {
        const uint64_t last =
            inst->base + (uint64_t)inst->stride * (tpk_count_lanes(inst->mask) - 1) + width - 1;
        if (last >= inst->base) {
            return coalesce_span(inst->base, last, sectors);
        }
    }
    uint64_t addresses[TPK_WARP_SIZE];
    const unsigned count = tpk_gpu_addresses(inst, addresses);
    const bool keeps_null = (op_class->flags & TPK_CLASS_KEEPS_NULL) != 0;
    return coalesce_list(addresses, count, width, atomic, sectors, keeps_null ? NULL : null_lanes);
}

unsigned tpk_coalesce_local(const tpk_gpu_inst *inst, const tpk_op_class *op_class,
                            const tpk_local_layout *layout, tpk_sector sectors[TPK_MAX_SECTORS])
{
    uint64_t offsets[TPK_WARP_SIZE];
    uint64_t addresses[TPK_MAX_SECTORS];
    const unsigned lanes = tpk_gpu_addresses(inst, offsets);
    const unsigned width = op_class->width < WORD_SIZE ? op_class->width : WORD_SIZE;
    unsigned count = 0;
    for (unsigned word = 0; word < op_class->width / width; word++) {
        uint32_t mask = inst->mask;
        for (unsigned k = 0; k < lanes; k++, mask &= mask - 1) {
            const uint64_t offset = offsets[k] - layout->window;
            const uint64_t in_word = offset % WORD_SIZE;
            addresses[count++] = layout->base + (offset / WORD_SIZE + word) * layout->word_stride +
                                 (uint64_t)WORD_SIZE * tpk_first_lane(mask) +
                                 (in_word + width <= WORD_SIZE ? in_word : WORD_SIZE - width);
        }
    }
    return coalesce_list(addresses, count, width, false, sectors, NULL);
}

/* Each lane is compared with the one `distance` before it, all lanes at once. Shared memory is far
 * smaller than the 16 GiB that these word numbers reach. */
TPK_CLONED static unsigned count_conflicts(const tpk_gpu_inst *inst, unsigned banks)
{
    enum { LANES = TPK_WARP_SIZE, NO_BANK = UINT8_MAX };
    uint64_t addresses[LANES];
    const unsigned count = tpk_gpu_addresses(inst, addresses);
    if (count == 0) {
        return 1;
    }
    /* Copies of the first word stand before the lanes, and in for inactive ones. */
    const uint32_t first = (uint32_t)(addresses[0] / WORD_SIZE);
    uint32_t padded_words[2 * LANES];
    uint32_t *words = padded_words + LANES;
    for (unsigned k = 0; k < 2 * LANES; k++) {
        padded_words[k] = first;
    }
    for (unsigned k = 0; k < count; k++) {
        words[k] = (uint32_t)(addresses[k] / WORD_SIZE);
    }
    uint32_t repeats[LANES] = {0};
    for (int distance = 1; distance < LANES; distance++) {
        for (int k = 0; k < LANES; k++) {
            repeats[k] |= 0U - (words[k] == words[k - distance]);
        }
    }
    repeats[0] = 0;
    for (unsigned k = 0; TPK_UNLIKELY((banks & (banks - 1)) != 0) && k < LANES; k++) {
        words[k] %= banks;
    }
    const uint32_t bank_bits = (1U << tpk_bit_width(banks - 1)) - 1;
    uint8_t own[LANES];
    uint8_t padded_banks[2 * LANES];
    memset(padded_banks, NO_BANK, LANES);
    for (unsigned k = 0; k < LANES; k++) {
        own[k] = (uint8_t)(words[k] & bank_bits);
        padded_banks[LANES + k] = (uint8_t)(own[k] | repeats[k]);
    }
    uint8_t depths[LANES] = {0};
    for (int distance = 0; distance < LANES; distance++) {
        for (int k = 0; k < LANES; k++) {
            depths[k] += own[k] == padded_banks[LANES + k - distance];
        }
    }
    uint8_t deepest = 1;
    for (unsigned k = 0; k < LANES; k++) {
        deepest = depths[k] > deepest ? depths[k] : deepest;
    }
    return deepest;
}

unsigned tpk_shared_cycles(const tpk_gpu_inst *inst, unsigned banks)
{
    if (inst->offsets != NULL || inst->stride % WORD_SIZE != 0 || (banks & (banks - 1)) != 0 ||
        inst->mask == 0) {
        return count_conflicts(inst, banks);
    }
    if (inst->stride == 0) {
        return 1;
    }
    /* The lanes go round banks / gcd(stride, banks) of the banks. */
    const int shift =
        __builtin_ctz(banks) - __builtin_ctz((uint32_t)inst->stride / WORD_SIZE | banks);
    return ((tpk_count_lanes(inst->mask) - 1) >> shift) + 1;
}
