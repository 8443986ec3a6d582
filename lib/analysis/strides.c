#include "analysis/strides.h"

#include "util/bits.h"

/* Keeps memory from growing with the length of an irregular trace. */
enum { MOST_DISTINCT_STRIDES = 1024 };

static size_t count_above(const tpk_map *counts, uint64_t limit)
{
    size_t found = 0;
    for (size_t i = 0; i < counts->capacity; i++) {
        found += counts->entries[i].value > limit;
    }
    return found;
}

/* Forgets the rarer half of the strides, or more. */
static bool forget_rare(tpk_map *counts)
{
    uint64_t limit = 1;
    while (count_above(counts, limit) > MOST_DISTINCT_STRIDES / 2) {
        limit *= 2;
    }
    tpk_map_entry kept[MOST_DISTINCT_STRIDES / 2 + 1];
    size_t count = 0;
    for (size_t i = 0; i < counts->capacity; i++) {
        kept[count] = counts->entries[i];
        count += counts->entries[i].value > limit;
    }
    tpk_map_clear(counts);
    bool fits = true;
    for (size_t i = 0; i < count && fits; i++) {
        fits = tpk_map_put(counts, kept[i].key, kept[i].value);
    }
    return fits;
}

bool tpk_strides_add(tpk_stride_counter *counter, int64_t bytes)
{
    tpk_stride *best = &counter->best;
    best->total++;
    if (best->count == 0 || bytes == best->bytes) {
        best->bytes = bytes;
        best->count++;
        return true;
    }
    /* The map holds the other strides; its entry for the best one is stale. */
    const uint64_t count = tpk_map_get(&counter->counts, (uint64_t)bytes) + 1;
    if (count == 1 && counter->counts.count >= MOST_DISTINCT_STRIDES &&
        !forget_rare(&counter->counts)) {
        return false;
    }
    if (count <= best->count) {
        return tpk_map_put(&counter->counts, (uint64_t)bytes, count);
    }
    const tpk_stride former = *best;
    best->bytes = bytes;
    best->count = count;
    return tpk_map_put(&counter->counts, (uint64_t)former.bytes, former.count);
}

bool tpk_lane_stride(const tpk_gpu_inst *inst, int64_t *bytes)
{
    if (inst->offsets == NULL && tpk_lanes_are_a_run(inst->mask)) {
        *bytes = inst->stride;
        return true;
    }
    uint64_t addresses[TPK_WARP_SIZE];
    tpk_gpu_addresses(inst, addresses);
    const unsigned first = tpk_first_lane(inst->mask);
    uint32_t mask = inst->mask & (inst->mask - 1);
    *bytes = (int64_t)(addresses[1] - addresses[0]) / (int64_t)(tpk_first_lane(mask) - first);
    for (unsigned k = 1; mask != 0; k++, mask &= mask - 1) {
        if (addresses[k] != addresses[0] + (uint64_t)*bytes * (tpk_first_lane(mask) - first)) {
            return false;
        }
    }
    return true;
}
