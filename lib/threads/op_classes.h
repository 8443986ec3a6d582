/* Numbers the static instructions of a GPU trace, and classifies each once. Zeroed, it is empty. */
#ifndef TPK_THREADS_OP_CLASSES_H
#define TPK_THREADS_OP_CLASSES_H

#include "util/buffer.h"
#include "util/map.h"
#include <tracepack/coalesce.h>

typedef struct tpk_op_entry {
    tpk_op_class op_class;
    size_t tag; /* the caller's; 0 at first */
} tpk_op_entry;

typedef struct tpk_op_classes {
    uint32_t sm_version;
    tpk_map number_of_id; /* from 1 */
    tpk_buffer entries;
} tpk_op_classes;

/* Call before each kernel's instructions. May forget the ops of earlier kernels. */
void tpk_op_classes_begin(tpk_op_classes *classes, const tpk_kernel *kernel);

tpk_op_entry *tpk_op_classes_add(tpk_op_classes *classes, const tpk_gpu_op *op);

/* Lasts until the next look-up. NULL if out of memory. */
static inline tpk_op_entry *tpk_op_classes_find(tpk_op_classes *classes, const tpk_gpu_op *op)
{
    const uint64_t number = tpk_map_get(&classes->number_of_id, op->id);
    return number != 0 ? (tpk_op_entry *)classes->entries.data + (number - 1)
                       : tpk_op_classes_add(classes, op);
}

/* Whether this is the line that some traces have for the shared half of an LDGSTS. Such a line
 * makes no access. */
bool tpk_is_shared_half(const tpk_op_class *op_class, const tpk_gpu_inst *inst,
                        const tpk_kernel *kernel);

/* Where an execution's accesses go: global, local, shared or nowhere. */
static inline tpk_space tpk_space_of(const tpk_op_class *op_class, const tpk_gpu_inst *inst,
                                     const tpk_kernel *kernel)
{
    return tpk_is_shared_half(op_class, inst, kernel)
               ? TPK_SPACE_NONE
               : tpk_resolve_space(op_class->space, inst, kernel);
}

void tpk_op_classes_free(tpk_op_classes *classes);

#endif
