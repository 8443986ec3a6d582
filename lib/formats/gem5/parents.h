/* Checks that no node of an elastic trace depends on a later one. */
#ifndef TPK_FORMATS_GEM5_PARENTS_H
#define TPK_FORMATS_GEM5_PARENTS_H

#include <tracepack/cpu.h>

enum { TPK_GEM5_PARENT_REACH = 1024 };

/* A parent may be missing from a trace, but must not turn up after its child. Both tables go by the
 * low bits of a sequence number, so they know the recent ones only. Zeroed, it has seen nothing. */
typedef struct tpk_gem5_parents {
    uint64_t seen[TPK_GEM5_PARENT_REACH];
    struct {
        uint64_t parent, child; /* `child` is 0 in a free entry */
    } missing[TPK_GEM5_PARENT_REACH];
} tpk_gem5_parents;

/* Takes the trace's next node. */
TPK_MUST_USE tpk_status tpk_gem5_parents_check(tpk_gem5_parents *parents, const tpk_node *node,
                                               tpk_error *error);

#endif
