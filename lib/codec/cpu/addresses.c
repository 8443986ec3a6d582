/* The encoder's search for the base from which an address is cheapest. The format leaves it free.
 */
#include "codec/cpu/coder.h"

enum { SEARCHED_ACCESSES = 16 };

/* Estimates, in bits. */
enum { RANK_COST = 2, NUMBER_COST = 3, NEAR_BASE_COST = 5 };

typedef struct candidate {
    uint64_t base;
    unsigned cost;
} candidate;

TPK_INLINE void consider(const tpk_visit *visit, uint64_t address, uint64_t base, unsigned cost,
                         candidate *best)
{
    const uint64_t offset = address - tpk_base_address(visit, base);
    const uint64_t *known = visit->site->offset.values;
    const unsigned unit_bits = tpk_bit_width(visit->coder->scales[CHANNEL_OFFSETS].unit) - 1;
    const bool ranked = (offset == known[1]) | (offset == known[2]) | (offset == known[3]);
    const unsigned number_cost = NUMBER_COST + tpk_bit_width(tpk_magnitude(offset) >> unit_bits);
    cost += offset == known[0] ? 0 : ranked ? RANK_COST : number_cost;
    best->base = cost < best->cost ? base : best->base;
    best->cost = cost < best->cost ? cost : best->cost;
}

/* The recent access that is nearest to where the site's usual offset would start from. */
TPK_INLINE uint64_t nearest_base(const tpk_visit *visit, uint64_t address)
{
    const tpk_cpu_coder *coder = visit->coder;
    const uint64_t usual = address - visit->site->offset.values[0];
    uint64_t best = UINT64_MAX;
    for (uint32_t back = 0; back < SEARCHED_ACCESSES; back++) {
        const uint64_t other = coder->history[(coder->access_count - 1 - back) % HISTORY_LENGTH];
        const uint64_t distance = other == usual ? 0 : tpk_magnitude(address - other) + 1;
        const uint64_t score = distance * SEARCHED_ACCESSES + back;
        best = score < best ? score : best;
    }
    return BASE_PREVIOUS + best % SEARCHED_ACCESSES;
}

TPK_CLONED static uint64_t choose_base(const tpk_visit *visit, uint64_t address, uint16_t last_seen)
{
    const tpk_site *site = visit->site;
    const tpk_cpu_coder *coder = visit->coder;
    /* A stride that comes twice is worth learning, whatever it costs now. */
    if (address - site->address == site->stride) {
        return BASE_SITE;
    }
    candidate best = {.cost = UINT32_MAX};
    consider(visit, address, site->base.values[0], 0, &best);
    consider(visit, address, BASE_SITE, RANK_COST, &best);
    consider(visit, address, BASE_GROUP, RANK_COST, &best);
    consider(visit, address, site->base.values[1], RANK_COST + 1, &best);
    if (best.cost > NEAR_BASE_COST) {
        consider(visit, address, nearest_base(visit, address), NEAR_BASE_COST, &best);
        if (coder->history[last_seen] == address) {
            const uint16_t back = (uint16_t)(coder->access_count - 1 - last_seen);
            consider(visit, address, BASE_PREVIOUS + back, NUMBER_COST + tpk_bit_width(back),
                     &best);
        }
    }
    return best.base;
}

void tpk_put_address(tpk_visit *visit, uint64_t address)
{
    tpk_site *site = visit->site;
    tpk_cpu_coder *coder = visit->coder;
    uint16_t *last_seen = &coder->index->accesses[address * 0x9e3779b97f4a7c15U >> 48];
    if (address != tpk_base_address(visit, site->base.values[0]) + site->offset.values[0]) {
        const uint64_t base = choose_base(visit, address, *last_seen);
        tpk_put_predicted(visit, CHANNEL_BASES, MISS_BASE, &site->base, site->missed, base);
        tpk_put_predicted(visit, CHANNEL_OFFSETS, MISS_OFFSET, &site->offset, site->missed,
                          address - tpk_base_address(visit, base));
    }
    *last_seen = (uint16_t)coder->access_count;
    site->stride = address - site->address;
    tpk_note_address(visit, address);
}
