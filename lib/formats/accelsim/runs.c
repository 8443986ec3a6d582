#include "formats/accelsim/runs.h"

#include "formats/accelsim/piece.h"
#include "util/text.h"
#include <stdlib.h>

#define NO_KEY UINT64_MAX

enum { COPY_SIZE = 16 << 10 };

typedef struct run_cursor {
    stash_reader segments, text;
    run_segment segment; /* the next one; NO_KEY at the end */
    uint64_t owed;       /* text of the segments taken that has not been read */
} run_cursor;

/* A heap of cursors: the lowest key first, and the older run among equals. */
typedef struct run_merge {
    run_cursor *cursors;
    run_cursor **heap;
    size_t count;
} run_merge;

typedef struct merge_feed {
    text_feed feed;
    run_merge merge;
    bool started;
    const run_store *store;
    const tpk_kernel *kernel;
    const tpk_map *arrivals;
    uint64_t key; /* the next one to print; 0 in its slot between blocks */
    tpk_buffer heading;
    size_t heading_used;
    run_cursor **debtors; /* whose text follows the heading */
    size_t debtor_count, next_debtor;
} merge_feed;

static bool comes_before(const run_cursor *left, const run_cursor *right)
{
    return left->segment.key < right->segment.key ||
           (left->segment.key == right->segment.key && left < right);
}

static void sift_down(run_merge *merge, size_t at)
{
    run_cursor **heap = merge->heap;
    run_cursor *moved = heap[at];
    for (size_t child = 2 * at + 1; child < merge->count; child = 2 * at + 1) {
        child += child + 1 < merge->count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], moved)) {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = moved;
}

static tpk_status read_segment(run_cursor *cursor, tpk_error *error)
{
    size_t size = 0;
    TPK_TRY(tpk_stash_read(&cursor->segments, &cursor->segment, sizeof(run_segment), &size, error));
    cursor->segment.key = size == sizeof(run_segment) ? cursor->segment.key : NO_KEY;
    return TPK_OK;
}

static tpk_status start_merge(run_merge *merge, const run_store *store, size_t first,
                              tpk_error *error)
{
    const size_t count = store->runs.size / sizeof(sorted_run) - first;
    merge->cursors = calloc(count, sizeof *merge->cursors);
    merge->heap = calloc(count, sizeof(run_cursor *));
    if (merge->cursors == NULL || merge->heap == NULL) {
        return tpk_fail_memory(error);
    }
    merge->count = count;
    for (size_t i = 0; i < count; i++) {
        const sorted_run *run = (const sorted_run *)store->runs.data + first + i;
        merge->cursors[i].segments =
            (stash_reader){.stash = &store->segments, .left = run->segments};
        merge->cursors[i].text = (stash_reader){.stash = &store->text, .left = run->text};
        merge->heap[i] = &merge->cursors[i];
        TPK_TRY(read_segment(&merge->cursors[i], error));
    }
    for (size_t i = count / 2; i-- > 0;) {
        sift_down(merge, i);
    }
    return TPK_OK;
}

static uint64_t next_key(const run_merge *merge)
{
    return merge->heap[0]->segment.key;
}

static tpk_status take_segment(run_merge *merge, run_segment *segment, run_cursor **cursor,
                               tpk_error *error)
{
    *cursor = merge->heap[0];
    *segment = (*cursor)->segment;
    (*cursor)->owed += segment->size;
    TPK_TRY(read_segment(*cursor, error));
    sift_down(merge, 0);
    return TPK_OK;
}

/* Reads as much of the owed text as fits. */
static tpk_status read_owed(run_cursor *cursor, void *data, size_t capacity, size_t *size,
                            tpk_error *error)
{
    const size_t wanted = cursor->owed < capacity ? (size_t)cursor->owed : capacity;
    TPK_TRY(tpk_stash_read(&cursor->text, data, wanted, size, error));
    cursor->owed -= *size;
    return *size == wanted ? TPK_OK : tpk_fail(error, TPK_ERROR_IO, "a temporary file is damaged");
}

static void free_merge(run_merge *merge)
{
    for (size_t i = 0; i < merge->count; i++) {
        tpk_stash_reader_free(&merge->cursors[i].segments);
        tpk_stash_reader_free(&merge->cursors[i].text);
    }
    free(merge->cursors);
    free(merge->heap);
}

static tpk_status copy_runs(run_store *store, run_merge *merge, tpk_error *error)
{
    while (next_key(merge) != NO_KEY) {
        run_segment segment;
        run_cursor *cursor = NULL;
        TPK_TRY(tpk_check_cancel(store->hooks, error));
        TPK_TRY(take_segment(merge, &segment, &cursor, error));
        TPK_TRY(tpk_stash_write(&store->segments, &segment, sizeof segment, error));
        while (cursor->owed > 0) {
            char text[COPY_SIZE];
            size_t size = 0;
            TPK_TRY(read_owed(cursor, text, sizeof text, &size, error));
            TPK_TRY(tpk_stash_write(&store->text, text, size, error));
        }
    }
    return TPK_OK;
}

/* The new run replaces those from `first` on. */
static tpk_status add_run(run_store *store, size_t first, unsigned merges, tpk_error *error)
{
    const size_t count = store->runs.size / sizeof(sorted_run);
    sorted_run run = {.merges = merges};
    if (count > 0) {
        const sorted_run *last = (const sorted_run *)store->runs.data + count - 1;
        run.segments.start = last->segments.end;
        run.text.start = last->text.end;
    }
    TPK_TRY(tpk_stash_mark(&store->segments, &run.segments.end, error));
    TPK_TRY(tpk_stash_mark(&store->text, &run.text.end, error));
    store->runs.size = first * sizeof run;
    tpk_put_bytes(&store->runs, &run, sizeof run);
    return store->runs.failed ? tpk_fail_memory(error) : TPK_OK;
}

tpk_status tpk_runs_close_run(run_store *store, tpk_error *error)
{
    TPK_TRY(add_run(store, store->runs.size / sizeof(sorted_run), 0, error));
    for (;;) {
        const sorted_run *runs = (const sorted_run *)store->runs.data;
        const size_t count = store->runs.size / sizeof *runs;
        const size_t first = count - store->most_merged;
        if (count < store->most_merged || runs[first].merges != runs[count - 1].merges) {
            return TPK_OK;
        }
        run_merge merge = {0};
        tpk_status status = start_merge(&merge, store, first, error);
        status = status == TPK_OK ? copy_runs(store, &merge, error) : status;
        free_merge(&merge);
        TPK_TRY(status);
        TPK_TRY(add_run(store, first, runs[first].merges + 1, error));
    }
}

static uint64_t slot_of(uint64_t key)
{
    return key & ((1 << SLOT_BITS) - 1);
}

/* Each run that saw the block has a copy of its cluster lines. Only the first is printed. */
static tpk_status head_block(merge_feed *text, tpk_error *error)
{
    tpk_buffer *heading = &text->heading;
    text->key = next_key(&text->merge) >> SLOT_BITS << SLOT_BITS;
    tpk_put_block_start(heading, tpk_block_at(text->key >> SLOT_BITS, text->kernel->grid));
    for (bool first = true; next_key(&text->merge) == text->key; first = false) {
        run_segment segment;
        run_cursor *cursor = NULL;
        size_t size = 0;
        TPK_TRY(take_segment(&text->merge, &segment, &cursor, error));
        uint8_t *room = tpk_buffer_reserve(heading, segment.size);
        if (room == NULL) {
            return tpk_fail_memory(error);
        }
        TPK_TRY(read_owed(cursor, room, segment.size, &size, error));
        heading->size += first ? size : 0;
    }
    text->key++;
    return TPK_OK;
}

static tpk_status head_warp(merge_feed *text, tpk_error *error)
{
    uint64_t lines = 0;
    uint64_t halves = 0;
    uint64_t waits = 0;
    while (next_key(&text->merge) == text->key) {
        run_segment segment;
        run_cursor *cursor = NULL;
        TPK_TRY(take_segment(&text->merge, &segment, &cursor, error));
        lines += segment.line_count;
        halves += segment.pair_halves;
        waits += tpk_waits_in_vain(text->arrivals, segment.mbarrier) ? segment.wait_count : 0;
        if (text->debtor_count == 0 || text->debtors[text->debtor_count - 1] != cursor) {
            text->debtors[text->debtor_count++] = cursor;
        }
    }
    const uint64_t dropped = (halves + 1) / 2 + waits;
    tpk_put_number_line(&text->heading, "warp = ", slot_of(text->key++) - 1);
    if (dropped > 0) {
        tpk_put_number_line(&text->heading, "skipped = ", dropped);
    }
    tpk_put_number_line(&text->heading, "insts = ", lines - dropped);
    return TPK_OK;
}

/* Leaves the heading empty at the end. */
static tpk_status head_next(merge_feed *text, tpk_error *error)
{
    text->heading.size = text->heading_used = text->debtor_count = text->next_debtor = 0;
    if (slot_of(text->key) > tpk_warps_per_block(text->kernel)) {
        tpk_put_text(&text->heading, "#END_TB\n");
        text->key = 0;
    } else if (slot_of(text->key) > 0) {
        TPK_TRY(head_warp(text, error));
    } else if (next_key(&text->merge) != NO_KEY) {
        TPK_TRY(head_block(text, error));
    }
    return text->heading.failed ? tpk_fail_memory(error) : TPK_OK;
}

static tpk_status start_feed(merge_feed *text, tpk_error *error)
{
    text->started = true;
    TPK_TRY(start_merge(&text->merge, text->store, 0, error));
    text->debtors = calloc(text->merge.count, sizeof(run_cursor *));
    return text->debtors != NULL ? TPK_OK : tpk_fail_memory(error);
}

static tpk_status read_merged(text_feed *feed, void *data, size_t capacity, size_t *size,
                              tpk_error *error)
{
    merge_feed *text = (merge_feed *)feed;
    *size = 0;
    if (!text->started) {
        TPK_TRY(start_feed(text, error));
    }
    while (*size < capacity) {
        char *at = (char *)data + *size;
        size_t part = 0;
        if (text->heading_used < text->heading.size) {
            part = tpk_take_bytes(&text->heading, &text->heading_used, at, capacity - *size);
        } else if (text->next_debtor < text->debtor_count) {
            run_cursor *cursor = text->debtors[text->next_debtor];
            TPK_TRY(read_owed(cursor, at, capacity - *size, &part, error));
            text->next_debtor += cursor->owed == 0;
        } else {
            TPK_TRY(head_next(text, error));
            if (text->heading.size == 0) {
                break;
            }
        }
        *size += part;
    }
    return TPK_OK;
}

static void close_merged(text_feed *feed)
{
    merge_feed *text = (merge_feed *)feed;
    free_merge(&text->merge);
    tpk_buffer_free(&text->heading);
    free(text->debtors);
    free(text);
}

text_feed *tpk_runs_merge(const run_store *store, const tpk_kernel *kernel, const tpk_map *arrivals)
{
    merge_feed *text = malloc(sizeof *text);
    if (text == NULL) {
        return NULL;
    }
    *text = (merge_feed){.feed = {.read = read_merged, .close = close_merged, .cheap = true},
                         .store = store,
                         .kernel = kernel,
                         .arrivals = arrivals};
    return &text->feed;
}

void tpk_runs_clear(run_store *store)
{
    tpk_stash_clear(&store->segments);
    tpk_stash_clear(&store->text);
    store->runs.size = 0;
}

void tpk_runs_free(run_store *store)
{
    tpk_stash_free(&store->segments);
    tpk_stash_free(&store->text);
    tpk_buffer_free(&store->runs);
}
