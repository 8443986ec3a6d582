#include "formats/accelsim/gaps.h"

#include "formats/accelsim/dialect.h"
#include "records/lacks.h"
#include "util/array.h"
#include "util/text.h"
#include <inttypes.h>

enum { KERNELS_NAMED = 4, MOST_RANGES = 1 << 16, RANGES_NAMED = 6 };

static const struct {
    const char *text; /* follows a count */
    tpk_lack_kind lack;
    bool is_layout; /* only of the text, so that no result lacks anything */
} kinds[GAP_KINDS] = {
    [GAP_BLOCKS] = {"blocks are absent", TPK_LACK_ABSENT, false},
    [GAP_WARPS] = {"warps are absent from their blocks", TPK_LACK_ABSENT, false},
    [GAP_EXITS] = {"warps end without EXIT, as if the trace was cut", TPK_LACK_ABSENT, false},
    [GAP_SPACES] = {"generic accesses have a guessed address space, since the header has no shmem "
                    "base_addr: global, or shared if the address is below 16 MiB",
                    TPK_LACK_GUESS, false},
    [GAP_COMMENTS] = {"comments after the header are not kept", TPK_LACK_LOSS, true},
    [GAP_IDS] = {"runs of lines start with other ids than their warp's, which are not kept",
                 TPK_LACK_LOSS, true},
};

void tpk_gaps_start_kernel(trace_gaps *gaps)
{
    memset(gaps->counts, 0, sizeof gaps->counts);
    gaps->block_count = gaps->warp_count = gaps->block_ranges.size = 0;
}

void tpk_gaps_add_block(trace_gaps *gaps, tpk_dim3 id, tpk_dim3 grid)
{
    const uint64_t number = tpk_block_number(id, grid);
    tpk_buffer *ranges = &gaps->block_ranges;
    const size_t count = ranges->size / sizeof(tpk_id_range);
    tpk_id_range *last = count > 0 ? (tpk_id_range *)ranges->data + count - 1 : NULL;
    gaps->block_count++;
    if (last != NULL && last->last + 1 == number) {
        last->last = number;
    } else if (number != UINT64_MAX && count < MOST_RANGES) {
        tpk_put_bytes(ranges, &(tpk_id_range){number, number}, sizeof(tpk_id_range));
    }
}

static int compare_ranges(const void *left, const void *right)
{
    const uint64_t a = ((const tpk_id_range *)left)->first;
    const uint64_t b = ((const tpk_id_range *)right)->first;
    return TPK_COMPARE(a, b);
}

static void put_block(tpk_buffer *text, uint64_t number, tpk_dim3 grid)
{
    const tpk_dim3 id = tpk_block_at(number, grid);
    tpk_put_format(text, "(%" PRIu32 ",%" PRIu32 ",%" PRIu32 ")", id.x, id.y, id.z);
}

static void put_absent_blocks(tpk_buffer *text, trace_gaps *gaps, tpk_dim3 grid)
{
    tpk_id_range *ranges = (tpk_id_range *)gaps->block_ranges.data;
    const size_t count = gaps->block_ranges.size / sizeof *ranges;
    tpk_sort(gaps->block_ranges, sizeof *ranges, compare_ranges);
    uint64_t first = 0;
    unsigned named = 0;
    for (size_t i = 0; i <= count && named <= RANGES_NAMED; i++) {
        const uint64_t end = i < count ? ranges[i].first : tpk_dim3_volume(grid);
        if (first < end && named++ == RANGES_NAMED) {
            tpk_put_text(text, " ...");
        } else if (first < end) {
            tpk_put_text(text, named > 1 ? ", " : "");
            put_block(text, first, grid);
            if (end - 1 > first) {
                tpk_put_text(text, " to ");
                put_block(text, end - 1, grid);
            }
        }
        first = i < count && ranges[i].last >= first ? ranges[i].last + 1 : first;
    }
}

/* Frees the text. */
static void report(gap_kind kind, tpk_buffer *text, const tpk_hooks *hooks)
{
    tpk_put_byte(text, '\0');
    const char *message = text->failed ? kinds[kind].text : (const char *)text->data;
    if (kinds[kind].is_layout) {
        tpk_notify(hooks, "%s", message);
    } else {
        tpk_note_lack(hooks, kinds[kind].lack, "%s", message);
    }
    tpk_buffer_free(text);
}

void tpk_gaps_end_kernel(trace_gaps *gaps, const tpk_kernel *kernel, const tpk_hooks *hooks)
{
    const uint64_t grid = tpk_dim3_volume(kernel->grid);
    gaps->counts[GAP_BLOCKS] = gaps->block_count < grid ? grid - gaps->block_count : 0;
    const uint64_t per_block = tpk_warps_per_block(kernel);
    const uint64_t warps = per_block <= MAX_WARPS_PER_BLOCK ? gaps->block_count * per_block : 0;
    gaps->counts[GAP_WARPS] = gaps->warp_count < warps ? warps - gaps->warp_count : 0;
    for (gap_kind kind = 0; kind < GAP_KINDS; kind++) {
        gaps->totals[kind] += gaps->counts[kind];
        if (gaps->counts[kind] == 0 || ++gaps->kernels[kind] > KERNELS_NAMED) {
            continue;
        }
        tpk_buffer text = {0};
        tpk_put_format(&text, "kernel %" PRIu64 ": %" PRIu64, kernel->id, gaps->counts[kind]);
        if (kind == GAP_BLOCKS || kind == GAP_EXITS) {
            tpk_put_format(&text, " of %" PRIu64, kind == GAP_BLOCKS ? grid : gaps->warp_count);
        }
        tpk_put_format(&text, " %s", kinds[kind].text);
        if (kind == GAP_BLOCKS) {
            tpk_put_text(&text, ": ");
            put_absent_blocks(&text, gaps, kernel->grid);
        }
        report(kind, &text, hooks);
    }
}

void tpk_gaps_end_trace(const trace_gaps *gaps, const tpk_hooks *hooks)
{
    for (gap_kind kind = 0; kind < GAP_KINDS; kind++) {
        if (gaps->kernels[kind] > KERNELS_NAMED) {
            tpk_buffer text = {0};
            tpk_put_format(&text, "%" PRIu64 " kernels in all: %" PRIu64 " %s", gaps->kernels[kind],
                           gaps->totals[kind], kinds[kind].text);
            report(kind, &text, hooks);
        }
    }
}

void tpk_gaps_free(trace_gaps *gaps)
{
    tpk_buffer_free(&gaps->block_ranges);
}
