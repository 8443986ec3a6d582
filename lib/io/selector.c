#include "io/selector.h"

#include "util/hash.h"
#include <string.h>

tpk_status tpk_selector_init(tpk_selector *selector, const tpk_selection *selection,
                             tpk_error *error)
{
    selector->selection = *selection;
    selector->ids_ascend = true;
    for (size_t i = 1; i < selection->kernel_id_count; i++) {
        const tpk_id_range *range = &selection->kernel_ids[i];
        selector->ids_ascend &= range[-1].first < range->first && range[-1].last < range->first;
    }
    return selection->kernel_name != NULL
               ? tpk_pattern_compile(&selector->name_pattern, selection->kernel_name, 0,
                                     "the kernel name", error)
               : TPK_OK;
}

void tpk_selector_free(tpk_selector *selector)
{
    tpk_pattern_free(&selector->name_pattern);
}

tpk_selection tpk_ranges_near(const tpk_selector *selector, uint64_t id)
{
    const tpk_id_range *ranges = selector->selection.kernel_ids;
    size_t count = selector->selection.kernel_id_count;
    while (selector->ids_ascend && count > 1) {
        const size_t half = count / 2;
        const bool is_above = id >= ranges[half].first;
        ranges += is_above ? half : 0;
        count = is_above ? count - half : half;
    }
    return (tpk_selection){.kernel_ids = ranges, .kernel_id_count = count};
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
    const tpk_selection near = tpk_ranges_near(selector, kernel->id);
    return tpk_selects_kernel_id(&near, kernel->id) &&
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
