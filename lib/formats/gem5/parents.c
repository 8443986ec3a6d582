#include "formats/gem5/parents.h"
#include "util/bits.h"
#include "util/error.h"
#include <inttypes.h>

TPK_INLINE tpk_status check_list(tpk_gem5_parents *parents, uint64_t child, const uint64_t *list,
                                 uint32_t count, tpk_error *error)
{
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t parent = list[i];
        const size_t slot = parent % TPK_GEM5_PARENT_REACH;
        if (parent == child) {
            return tpk_fail(error, TPK_ERROR_INPUT, "sequence number %" PRIu64 " depends on itself",
                            child);
        }
        if (parent > child) {
            return tpk_fail(error, TPK_ERROR_INPUT,
                            "sequence number %" PRIu64 " depends on %" PRIu64 ", a later record",
                            child, parent);
        }
        if (parents->seen[slot] < parent) {
            parents->missing[slot].parent = parent;
            parents->missing[slot].child = child;
        }
    }
    return TPK_OK;
}

tpk_status tpk_gem5_parents_check(tpk_gem5_parents *parents, const tpk_node *node, tpk_error *error)
{
    const uint64_t sequence = node->sequence;
    const size_t slot = sequence % TPK_GEM5_PARENT_REACH;
    if (parents->missing[slot].parent == sequence && parents->missing[slot].child != 0) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "sequence number %" PRIu64 " depends on %" PRIu64
                        ", which is this later record",
                        parents->missing[slot].child, sequence);
    }
    TPK_TRY(check_list(parents, sequence, node->order_parents, node->order_count, error));
    TPK_TRY(check_list(parents, sequence, node->register_parents, node->register_count, error));
    if (parents->seen[slot] < sequence) {
        parents->seen[slot] = sequence;
    }
    return TPK_OK;
}
