/* The encoder's search for the base from which an address is cheapest. The format leaves it free.
 */
#include "codec/cpu/coder.h"

/* Estimates, in bits. */
enum { RANK_COST = 2, NUMBER_COST = 2, NEAR_BASE_COST = 5 };

/* A search costs a site one bit of patience, and earns what it saves beyond luck. Once out of
 * patience, as with uniformly random addresses, the site searches only now and then. */
enum { PATIENCE = 32, LUCK = 5, SEARCH_INTERVAL = 17 };

/* A candidate is its cost above its base, so that the least is the cheapest. `order` breaks ties.
 */
enum { ORDER_SHIFT = 20, COST_SHIFT = 24 };

typedef struct search {
    uint64_t address;
    const uint64_t *known; /* the site's offsets */
    unsigned unit_bits;
    uint32_t best;
} search;

TPK_INLINE void consider(search *state, unsigned order, uint64_t base, uint64_t from, unsigned cost)
{
    const uint64_t offset = state->address - from;
    const uint64_t *known = state->known;
    const bool ranked = (offset == known[1]) | (offset == known[2]) | (offset == known[3]);
    const unsigned number_cost =
        NUMBER_COST + tpk_bit_width(tpk_magnitude(offset) >> state->unit_bits | 1);
    cost += (offset != known[0]) * (unsigned)tpk_select(ranked, RANK_COST, number_cost);
    const uint32_t candidate = cost << COST_SHIFT | order << ORDER_SHIFT | (uint32_t)base;
    state->best = candidate < state->best ? candidate : state->best;
}

/* Half the width for twice the lanes. Addresses that are near each other stay as near. */
TPK_INLINE uint32_t fold(uint64_t address)
{
    return (uint32_t)address + (uint32_t)(address >> 32) * 0x9e3779b1U;
}

/* How far back the access is that the site's usual offset would start from, or else the nearest. */
TPK_INLINE uint16_t nearest_access(const tpk_visit *visit, uint64_t address)
{
    const tpk_cpu_coder *coder = visit->coder;
    const uint32_t farthest = UINT32_MAX / SEARCHED_ACCESSES - 1;
    const uint32_t wanted = fold(address);
    const uint32_t usual = fold(address - visit->site->offset.values[0]);
    const uint32_t newest = coder->access_count - 1;
    uint32_t best = UINT32_MAX;
#pragma GCC unroll 1
    for (uint32_t i = 0; i < SEARCHED_ACCESSES; i++) {
        const uint32_t other = coder->index->recent[i];
        const uint32_t apart = wanted - other < other - wanted ? wanted - other : other - wanted;
        const uint32_t distance = other == usual ? 0 : (apart < farthest ? apart : farthest) + 1;
        const uint32_t score = distance * SEARCHED_ACCESSES + (newest - i) % SEARCHED_ACCESSES;
        best = score < best ? score : best;
    }
    return best % SEARCHED_ACCESSES;
}

TPK_CLONED static uint64_t search_base(const tpk_visit *visit, uint64_t address, uint16_t last_seen)
{
    tpk_site *site = visit->site;
    const tpk_cpu_coder *coder = visit->coder;
    const uint64_t *bases = site->base.values;
    search state = {address, site->offset.values,
                    tpk_bit_width(coder->scales[CHANNEL_OFFSETS].unit) - 1, UINT32_MAX};
    consider(&state, 0, bases[0], tpk_base_address(visit, bases[0]), 0);
    const int usual_cost = (int)(state.best >> COST_SHIFT);
    consider(&state, 1, BASE_SITE, site->address, RANK_COST);
    consider(&state, 2, BASE_GROUP, coder->group->address, RANK_COST);
    consider(&state, 3, bases[1], tpk_base_address(visit, bases[1]), RANK_COST + 1);
    if (state.best >> COST_SHIFT > NEAR_BASE_COST) {
        const uint16_t near = nearest_access(visit, address);
        consider(&state, 4, BASE_PREVIOUS + near, tpk_earlier_address(coder, near), NEAR_BASE_COST);
        if (coder->history[last_seen] == address) {
            const uint16_t back = (uint16_t)(coder->access_count - 1 - last_seen);
            consider(&state, 5, BASE_PREVIOUS + back, address, NUMBER_COST + tpk_bit_width(back));
        }
    }
    const int saved = usual_cost - (int)(state.best >> COST_SHIFT) - LUCK;
    const int futility = site->futility + 1 - (saved > 0 ? 2 * saved : 0);
    site->futility = (int16_t)(futility > PATIENCE    ? PATIENCE
                               : futility < -PATIENCE ? -PATIENCE
                                                      : futility);
    return state.best % (1U << ORDER_SHIFT);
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
    coder->index->recent[coder->access_count % SEARCHED_ACCESSES] = fold(address);
    site->stride = address - site->address;
    tpk_note_address(visit, address);
}
