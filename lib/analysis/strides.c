#include "analysis/strides.h"

#include "util/bits.h"

/* So that memory does not grow with the length of an irregular trace, the counts of all but
 * the best start again at this many. */
enum { MOST_DISTINCT_STRIDES = 1024 };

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
    if (count == 1 && counter->counts.count >= MOST_DISTINCT_STRIDES) {
        tpk_map_clear(&counter->counts);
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
