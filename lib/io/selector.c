#include "io/selector.h"

#include "util/hash.h"
#include <string.h>

tpk_status tpk_selector_init(tpk_selector *selector, const tpk_selection *selection,
                             tpk_error *error)
{
    selector->selection = *selection;
    return selection->kernel_name != NULL
               ? tpk_pattern_compile(&selector->name_pattern, selection->kernel_name, 0,
                                     "the kernel name", error)
               : TPK_OK;
}

void tpk_selector_free(tpk_selector *selector)
{
    tpk_pattern_free(&selector->name_pattern);
}

bool tpk_selects_kernel_id(const tpk_selection *selection, uint64_t id)
{
    for (size_t i = 0; i < selection->kernel_id_count; i++) {
        if (id >= selection->kernel_ids[i].first && id <= selection->kernel_ids[i].last) {
            return true;
        }
    }
    return selection->kernel_id_count == 0;
}

bool tpk_selects_kernel(tpk_selector *selector, const tpk_kernel *kernel)
{
    return tpk_selects_kernel_id(&selector->selection, kernel->id) &&
           (selector->selection.kernel_name == NULL ||
            tpk_pattern_matches(&selector->name_pattern,
                                tpk_hash(kernel->name, strlen(kernel->name), 0), kernel->name));
}

bool tpk_selects_block(const tpk_selection *selection, tpk_dim3 id)
{
    for (size_t i = 0; i < selection->block_count; i++) {
        const tpk_dim3 wanted = selection->blocks[i];
        if (wanted.x == id.x && wanted.y == id.y && wanted.z == id.z) {
            return true;
        }
    }
    return selection->block_count == 0;
}
