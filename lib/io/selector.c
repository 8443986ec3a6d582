#include "io/selector.h"

#include "util/error.h"

tpk_status tpk_selector_init(tpk_selector *selector, const tpk_selection *selection,
                             tpk_error *error)
{
    selector->selection = *selection;
    const char *pattern = selection->kernel_name;
    const int result =
        pattern != NULL ? regcomp(&selector->name_pattern, pattern, REG_EXTENDED | REG_NOSUB) : 0;
    if (result == 0) {
        return TPK_OK;
    }
    char cause[128];
    regerror(result, &selector->name_pattern, cause, sizeof cause);
    selector->selection.kernel_name = NULL;
    return tpk_fail(error, TPK_ERROR_USAGE, "the kernel name '%s' is no regular expression: %s",
                    pattern, cause);
}

void tpk_selector_free(tpk_selector *selector)
{
    if (selector->selection.kernel_name != NULL) {
        regfree(&selector->name_pattern);
    }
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

bool tpk_selects_kernel(const tpk_selector *selector, const tpk_kernel *kernel)
{
    return tpk_selects_kernel_id(&selector->selection, kernel->id) &&
           (selector->selection.kernel_name == NULL ||
            regexec(&selector->name_pattern, kernel->name, 0, NULL, 0) == 0);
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
