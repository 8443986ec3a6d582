#include "io/selector.h"

#include "util/hash.h"
#include "util/ranges.h"
#include "util/text.h"
#include <stdio.h>

bool tpk_selects_parts(const tpk_selection *selection)
{
    return selection->kernel_id_count > 0 || selection->kernel_name != NULL ||
           selection->block_count > 0 || selection->block_places.count > 0 || selection->has_warp;
}

bool tpk_selects_everything(const tpk_selection *selection)
{
    return !tpk_selects_parts(selection) && selection->skip == 0 && selection->count == 0 &&
           !tpk_selection_has_filters(selection);
}

static void put_ranges(tpk_buffer *text, const char *name, tpk_ranges ranges, int base)
{
    if (ranges.count > 0) {
        tpk_put_format(text, " %s ", name);
        tpk_put_ranges(text, ranges.items, ranges.count, base);
    }
}

static void put_quoted(tpk_buffer *text, const char *name, const char *value)
{
    if (value != NULL) {
        tpk_put_format(text, " %s '%s'", name, value);
    }
}

static void put_number(tpk_buffer *text, const char *name, bool is_given, uint64_t value)
{
    put_ranges(text, name, (tpk_ranges){&(tpk_id_range){value, value}, is_given}, 10);
}

tpk_selection_text tpk_describe_selection(const tpk_selection *selection)
{
    static const char *const only[] = {"", " only inst", " only data", " only reads",
                                       " only writes"};
    tpk_buffer text = {0};
    put_ranges(&text, "kernel", (tpk_ranges){selection->kernel_ids, selection->kernel_id_count},
               10);
    put_quoted(&text, "kernel name", selection->kernel_name);
    for (size_t i = 0; i < selection->block_count; i++) {
        const tpk_dim3 id = selection->blocks[i];
        tpk_put_format(&text, " block %u,%u,%u", id.x, id.y, id.z);
    }
    put_ranges(&text, "block", selection->block_places, 10);
    put_number(&text, "warp", selection->has_warp, selection->warp);
    put_number(&text, "skip", selection->skip > 0, selection->skip);
    put_number(&text, "count", selection->count > 0, selection->count);
    put_ranges(&text, "ticks", selection->ticks, 10);
    put_ranges(&text, "thread", selection->threads, 10);
    put_quoted(&text, "requestor", selection->requestor);
    put_ranges(&text, "pc", selection->pcs, 16);
    put_ranges(&text, "addr", selection->addresses, 16);
    put_quoted(&text, "opcode", selection->opcode);
    tpk_put_text(&text, only[selection->only % TPK_COUNT_OF(only)]);
    tpk_selection_text described;
    (void)snprintf(described.text, sizeof described.text, "%.*s", (int)text.size,
                   text.size > 0 ? (const char *)text.data : "");
    tpk_buffer_free(&text);
    return described;
}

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
    return selection->kernel_id_count == 0 ||
           tpk_ranges_hold(selection->kernel_ids, selection->kernel_id_count, id);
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
