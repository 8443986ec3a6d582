/* The encoder's search for the base from which an address is cheapest. The format leaves it free.
 */
#include "codec/cpu/coder.h"

/* Estimates, in bits. */
enum { RANK_COST = 2, NUMBER_COST = 2, NEAR_BASE_COST = 5 };

/* A search costs a site one bit of patience, and earns what it saves beyond luck. Once out of
 * patience, as with uniformly random addresses, the site searches only now and then. */
enum { PATIENCE = 32, LUCK = 5, SEARCH_INTERVAL = 17 };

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
    const unsigned number_cost =
        NUMBER_COST + tpk_bit_width(tpk_magnitude(offset) >> unit_bits | 1);
    cost += (offset != known[0]) * (unsigned)tpk_select(ranked, RANK_COST, number_cost);
    best->base = tpk_select(cost < best->cost, base, best->base);
    best->cost = cost < best->cost ? cost : best->cost;
}

/* The recent access that is nearest to where the site's usual offset would start from. */
TPK_INLINE uint64_t nearest_base(const tpk_visit *visit, uint64_t address)
{
    const tpk_cpu_coder *coder = visit->coder;
    const uint64_t usual = address - visit->site->offset.values[0];
    uint64_t best = UINT64_MAX;
    const uint64_t newest = coder->access_count - 1;
#pragma GCC unroll 1
    for (uint64_t i = 0; i < SEARCHED_ACCESSES; i++) {
        const uint64_t other = coder->index->recent[i];
        const uint64_t distance =
            other == usual ? 0 : (address > other ? address - other : other - address) + 1;
        const uint64_t score = distance * SEARCHED_ACCESSES + (newest - i) % SEARCHED_ACCESSES;
        best = score < best ? score : best;
    }
    return BASE_PREVIOUS + best % SEARCHED_ACCESSES;
}

TPK_CLONED static uint64_t search_base(const tpk_visit *visit, uint64_t address, uint16_t last_seen)
{
    tpk_site *site = visit->site;
    const tpk_cpu_coder *coder = visit->coder;
    candidate best = {.cost = UINT32_MAX};
    consider(visit, address, site->base.values[0], 0, &best);
    const int usual_cost = (int)best.cost;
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
    const int saved = usual_cost - (int)best.cost - LUCK;
    const int futility = site->futility + 1 - (saved > 0 ? 2 * saved : 0);
    site->futility = (int16_t)(futility > PATIENCE    ? PATIENCE
                               : futility < -PATIENCE ? -PATIENCE
                                                      : futility);
    return best.base;
}

TPK_INLINE uint64_t choose_base(const tpk_visit *visit, uint64_t address, const uint16_t *last_seen)
{
    const tpk_site *site = visit->site;
    /* A stride that comes twice is worth learning, whatever it costs now. */
    if (address - site->address == site->stride) {
        return BASE_SITE;
    }
    if (site->futility == PATIENCE && visit->coder->access_count % SEARCH_INTERVAL != 0) {
        return site->base.values[0];
    }
    return search_base(visit, address, *last_seen);
}

void tpk_put_address(tpk_visit *visit, uint64_t address)
{
    tpk_site *site = visit->site;
    tpk_cpu_coder *coder = visit->coder;
    uint16_t *last_seen = &coder->index->accesses[address * 0x9e3779b97f4a7c15U >> 48];
    if (address != tpk_base_address(visit, site->base.values[0]) + site->offset.values[0]) {
        const uint64_t base = choose_base(visit, address, last_seen);
        tpk_put_predicted(visit, CHANNEL_BASES, MISS_BASE, &site->base, site->missed, base);
        tpk_put_predicted(visit, CHANNEL_OFFSETS, MISS_OFFSET, &site->offset, site->missed,
                          address - tpk_base_address(visit, base));
    }
    *last_seen = (uint16_t)coder->access_count;
    coder->index->recent[coder->access_count % SEARCHED_ACCESSES] = address;
    site->stride = address - site->address;
    tpk_note_address(visit, address);
}
