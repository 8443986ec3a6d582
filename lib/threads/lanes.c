#include "threads/lanes.h"

#include "util/bits.h"
#include "util/error.h"

void tpk_lanes_enter(tpk_lanes *lanes, const tpk_record *record)
{
    if (record->type == TPK_RECORD_KERNEL) {
        lanes->kernel = *record->kernel;
        tpk_op_classes_begin(&lanes->classes, &lanes->kernel);
    } else if (record->type == TPK_RECORD_BLOCK) {
        const tpk_dim3 grid = lanes->kernel.grid;
        const tpk_dim3 id = record->block->id;
        lanes->block_id = ((uint64_t)id.z * grid.y + id.y) * grid.x + id.x;
    } else if (record->type == TPK_RECORD_WARP) {
        lanes->warp_id = record->warp->id;
    }
}

tpk_status tpk_lanes_expand(tpk_lanes *lanes, const tpk_gpu_inst *inst,
                            tpk_thread_access accesses[TPK_WARP_SIZE], size_t *count,
                            tpk_error *error)
{
    *count = 0;
    lanes->bulk_copy_count += (inst->op->flags & TPK_OP_TMA) != 0;
    if ((inst->op->flags & (TPK_OP_MEMORY | TPK_OP_DROPPED)) != TPK_OP_MEMORY) {
        return TPK_OK;
    }
    const tpk_op_entry *entry = tpk_op_classes_find(&lanes->classes, inst->op);
    if (entry == NULL) {
        return tpk_fail_memory(error);
    }
    if (tpk_space_of(&entry->op_class, inst, &lanes->kernel) != TPK_SPACE_GLOBAL) {
        return TPK_OK;
    }
    const tpk_dim3 block = lanes->kernel.block;
    const uint64_t first_thread = lanes->block_id * block.x * block.y * block.z;
    uint64_t addresses[TPK_WARP_SIZE];
    *count = tpk_gpu_addresses(inst, addresses);
    uint32_t mask = inst->mask;
    for (size_t k = 0; k < *count; k++, mask &= mask - 1) {
        const uint64_t local_id = lanes->warp_id * TPK_WARP_SIZE + tpk_first_lane(mask);
        accesses[k] = (tpk_thread_access){.address = addresses[k],
                                          .pc = inst->op->pc,
                                          .thread_id = first_thread + local_id,
                                          .block_id = lanes->block_id,
                                          .warp_id = lanes->warp_id,
                                          .local_id = local_id,
                                          .size = entry->op_class.width,
                                          .is_write = entry->op_class.access != TPK_ACCESS_LOAD};
    }
    return TPK_OK;
}

void tpk_lanes_free(tpk_lanes *lanes)
{
    tpk_op_classes_free(&lanes->classes);
}
