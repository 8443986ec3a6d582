#include "formats/accelsim/grouper.h"

#include "formats/accelsim/runs.h"
#include "util/array.h"
#include "util/pool.h"
#include "util/text.h"
#include <inttypes.h>
#include <stdlib.h>

enum {
    SMALLEST_RUN = 256 << 10,
    LARGEST_RUN = 64 << 20,
    MEMORY_PER_MERGED_RUN = 4 * STASH_BLOCK_SIZE,
    FEWEST_MERGED = 8,
    SMALLEST_CHUNK = 256,
    LARGEST_CHUNK = 8 << 10,
    COPY_STEP = 64,
    LINES_AT_ONCE = 32,
    RUN_LEVEL = 1,
    MOST_MBARRIERS = 1 << 20
};

typedef struct text_chunk {
    struct text_chunk *next;
    uint32_t size; /* set when the next is added */
    char text[];
} text_chunk;

typedef struct wait_tally {
    struct wait_tally *next;
    uint32_t mbarrier, count;
} wait_tally;

/* The lines of one warp, or a block's cluster lines, since the last run. */
typedef struct line_bucket {
    char *at;
    size_t room;
    run_segment segment;
    text_chunk *first, *last;
    wait_tally *waits;
} line_bucket;

/* The lines of one run. */
typedef struct bucket_set {
    tpk_buffer buckets;
    tpk_map numbers; /* of the buckets by key, from 1 */
    tpk_arena arena;
    size_t used; /* by the buckets and all that they hold */
    run_store *store;
    tpk_status status; /* of writing them there */
    tpk_error error;
} bucket_set;

struct raw_grouper {
    const kernel_header *header;
    uint64_t warps_per_block;
    size_t run_size;
    bucket_set sets[2];
    bucket_set *open;
    tpk_pool *writer; /* with threads, writes one set while the other fills; else NULL */
    tpk_map arrivals;
    run_store store;
};

static void write_set(void *job, unsigned worker);

raw_grouper *tpk_grouper_create(uint64_t memory, const tpk_read_options *options)
{
    raw_grouper *grouper = calloc(1, sizeof *grouper);
    if (grouper == NULL) {
        return NULL;
    }
    grouper->sets[0].store = grouper->sets[1].store = &grouper->store;
    grouper->open = grouper->sets;
    grouper->writer = options->threads > 1 ? tpk_pool_create(2, 1, write_set) : NULL;
    /* The rest is for the other set, for the first run, for merging, and for those who take the
     * records. */
    const uint64_t share = memory / 8;
    grouper->run_size = share < SMALLEST_RUN  ? SMALLEST_RUN
                        : share > LARGEST_RUN ? LARGEST_RUN
                                              : share;
    const size_t merged = grouper->run_size / MEMORY_PER_MERGED_RUN;
    const byte_stash stash = {.temp_dir = options->temp_dir, .level = RUN_LEVEL};
    grouper->store = (run_store){.segments = stash,
                                 .text = stash,
                                 .most_merged = merged > FEWEST_MERGED ? merged : FEWEST_MERGED,
                                 .hooks = &options->hooks};
    return grouper;
}

static void empty_set(bucket_set *set)
{
    set->buckets.size = set->used = 0;
    tpk_map_clear(&set->numbers);
    tpk_arena_reset(&set->arena);
}

tpk_status tpk_grouper_start(raw_grouper *grouper, const kernel_header *header, tpk_error *error)
{
    grouper->header = header;
    grouper->warps_per_block = tpk_warps_per_block(&header->kernel);
    if (grouper->warps_per_block > MAX_WARPS_PER_BLOCK) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "the header's block dim is past the limit of %d warps in a block",
                        MAX_WARPS_PER_BLOCK);
    }
    tpk_map_clear(&grouper->arrivals);
    tpk_runs_clear(&grouper->store);
    grouper->store.text.memory_limit = grouper->store.segments.memory_limit = 0;
    return TPK_OK;
}

static int compare_buckets(const void *left, const void *right)
{
    const uint64_t a = ((const line_bucket *)left)->segment.key;
    const uint64_t b = ((const line_bucket *)right)->segment.key;
    return TPK_COMPARE(a, b);
}

static tpk_status write_bucket(run_store *store, line_bucket *bucket, tpk_error *error)
{
    TPK_TRY(tpk_stash_write(&store->segments, &bucket->segment, sizeof(run_segment), error));
    for (const wait_tally *wait = bucket->waits; wait != NULL; wait = wait->next) {
        const run_segment segment = {
            .key = bucket->segment.key, .wait_count = wait->count, .mbarrier = wait->mbarrier};
        TPK_TRY(tpk_stash_write(&store->segments, &segment, sizeof segment, error));
    }
    bucket->last->size = (uint32_t)(bucket->at - bucket->last->text);
    for (const text_chunk *chunk = bucket->first; chunk != NULL; chunk = chunk->next) {
        TPK_TRY(tpk_stash_write(&store->text, chunk->text, chunk->size, error));
    }
    return TPK_OK;
}

static void write_set(void *job, unsigned worker)
{
    (void)worker;
    bucket_set *set = job;
    line_bucket *buckets = (line_bucket *)set->buckets.data;
    const size_t count = set->buckets.size / sizeof *buckets;
    tpk_sort(set->buckets, sizeof *buckets, compare_buckets);
    set->status = TPK_OK;
    for (size_t i = 0; i < count && set->status == TPK_OK; i++) {
        set->status = write_bucket(set->store, &buckets[i], &set->error);
    }
    empty_set(set);
}

static tpk_status close_run(const bucket_set *written, tpk_error *error)
{
    if (written->status != TPK_OK) {
        *error = written->error;
        return written->status;
    }
    return tpk_runs_close_run(written->store, error);
}

static tpk_status wait_for_writer(raw_grouper *grouper, tpk_error *error)
{
    const bucket_set *written = grouper->writer != NULL ? tpk_pool_collect(grouper->writer) : NULL;
    return written != NULL ? close_run(written, error) : TPK_OK;
}

static tpk_status write_run(raw_grouper *grouper, bool is_last, tpk_error *error)
{
    bucket_set *set = grouper->open;
    TPK_TRY(wait_for_writer(grouper, error));
    if (is_last && grouper->store.runs.size == 0) {
        grouper->store.text.memory_limit = grouper->store.segments.memory_limit = SIZE_MAX;
    }
    if (is_last || grouper->writer == NULL) {
        write_set(set, 0);
        return close_run(set, error);
    }
    tpk_pool_submit(grouper->writer, set);
    grouper->open = &grouper->sets[set == grouper->sets];
    return TPK_OK;
}

/* Chunks grow with the bucket, so that neither short warps nor long ones waste much. */
static bool add_chunk(bucket_set *set, line_bucket *bucket, size_t needed)
{
    size_t room = bucket->segment.size / 2;
    room = room < SMALLEST_CHUNK ? SMALLEST_CHUNK : room > LARGEST_CHUNK ? LARGEST_CHUNK : room;
    room = room > needed ? room : needed;
    text_chunk *chunk = tpk_arena_take(&set->arena, sizeof *chunk + room);
    if (chunk == NULL) {
        return false;
    }
    chunk->next = NULL;
    if (bucket->last != NULL) {
        bucket->last->size = (uint32_t)(bucket->at - bucket->last->text);
    }
    *(bucket->last != NULL ? &bucket->last->next : &bucket->first) = chunk;
    bucket->last = chunk;
    bucket->at = chunk->text;
    bucket->room = room;
    set->used += sizeof *chunk + room;
    return true;
}

/* COPY_STEP bytes must be readable at `text`. */
TPK_INLINE bool append(bucket_set *set, line_bucket *bucket, const char *text, size_t size)
{
    if (size > bucket->room && !add_chunk(set, bucket, size)) {
        return false;
    }
    if (size <= COPY_STEP && bucket->room >= COPY_STEP) {
        memcpy(bucket->at, text, COPY_STEP);
    } else {
        memcpy(bucket->at, text, size);
    }
    bucket->at += size;
    bucket->room -= size;
    bucket->segment.size += (uint32_t)size;
    return true;
}

static line_bucket *bucket_at(const bucket_set *set, uint64_t number)
{
    return (line_bucket *)set->buckets.data + number - 1;
}

/* Returns its number; or 0. */
static uint64_t add_bucket(bucket_set *set, uint64_t key)
{
    line_bucket *bucket = tpk_buffer_extend(&set->buckets, sizeof *bucket);
    const uint64_t number = set->buckets.size / sizeof *bucket;
    if (bucket == NULL || !tpk_map_put(&set->numbers, key, number)) {
        return 0;
    }
    *bucket = (line_bucket){.segment.key = key};
    set->used += 2 * sizeof *bucket + 4 * sizeof(tpk_map_entry);
    return number;
}

static bool keep_cluster(bucket_set *set, uint64_t key, const char *line)
{
    uint32_t ids[WARP_ID_COUNT + CLUSTER_ID_COUNT];
    for (size_t i = 0; i < TPK_COUNT_OF(ids); i++) {
        line = scan_number32(line, &ids[i]);
    }
    const uint32_t *id = ids + WARP_ID_COUNT;
    const tpk_block block = {.cluster_id = {id[0], id[1], id[2]},
                             .id_in_cluster = {id[3], id[4], id[5]},
                             .rank_in_cluster = id[6]};
    tpk_buffer text = {0};
    tpk_put_cluster(&text, &block);
    const uint64_t number = tpk_buffer_reserve(&text, COPY_STEP) != NULL ? add_bucket(set, key) : 0;
    const bool kept =
        number > 0 && append(set, bucket_at(set, number), (const char *)text.data, text.size);
    tpk_buffer_free(&text);
    return kept;
}

/* The number of the bucket for a line; or 0. */
TPK_INLINE uint64_t bucket_for(const raw_grouper *grouper, uint64_t key, const char *line)
{
    bucket_set *set = grouper->open;
    const uint64_t number = tpk_map_get(&set->numbers, key);
    if (TPK_LIKELY(number > 0)) {
        return number;
    }
    const uint64_t block_key = key >> SLOT_BITS << SLOT_BITS;
    if (grouper->header->grammar.hopper && tpk_map_get(&set->numbers, block_key) == 0 &&
        !keep_cluster(set, block_key, line)) {
        return 0;
    }
    return add_bucket(set, key);
}

static bool note_role(raw_grouper *grouper, line_bucket *bucket, const raw_line *line)
{
    if (line->role == ROLE_ARRIVAL) {
        return tpk_map_put(&grouper->arrivals, line->mbarrier, 1);
    }
    if (line->role == ROLE_PAIR_HALF) {
        bucket->segment.pair_halves++;
        return true;
    }
    if (bucket->waits == NULL || bucket->waits->mbarrier != line->mbarrier) {
        wait_tally *wait = tpk_arena_take(&grouper->open->arena, sizeof *wait);
        if (wait == NULL) {
            return false;
        }
        *wait = (wait_tally){.next = bucket->waits, .mbarrier = line->mbarrier};
        bucket->waits = wait;
        grouper->open->used += sizeof *wait;
    }
    bucket->waits->count++;
    return true;
}

static tpk_status refuse_line(const raw_grouper *grouper, const raw_line *line, tpk_error *error)
{
    const tpk_dim3 id = line->block;
    const tpk_dim3 grid = grouper->header->kernel.grid;
    if (id.x >= grid.x || id.y >= grid.y || id.z >= grid.z) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "block %u,%u,%u lies outside the grid of (%u,%u,%u)", id.x, id.y, id.z,
                        grid.x, grid.y, grid.z);
    }
    if (line->warp >= grouper->warps_per_block) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "there is no warp %u in a block of %" PRIu64 " warps", line->warp,
                        grouper->warps_per_block);
    }
    return tpk_fail(error, TPK_ERROR_UNSUPPORTED, "past the limit of %s in a raw kernel",
                    grouper->arrivals.count > MOST_MBARRIERS ? "2^20 mbarriers" : "2^52 blocks");
}

/* Returns how many of the lines are sound. */
static size_t find_keys(const raw_grouper *grouper, const raw_line *lines, size_t count,
                        uint64_t *keys)
{
    const tpk_map *numbers = &grouper->open->numbers;
    for (size_t i = 0; i < count; i++) {
        const uint64_t block = tpk_block_number(lines[i].block, grouper->header->kernel.grid);
        if (TPK_UNLIKELY(block >> (63 - SLOT_BITS) != 0 ||
                         lines[i].warp >= grouper->warps_per_block ||
                         grouper->arrivals.count > MOST_MBARRIERS)) {
            return i;
        }
        keys[i] = (block << SLOT_BITS) + lines[i].warp + 1;
        if (numbers->capacity > 0) {
            __builtin_prefetch(&numbers->entries[tpk_map_home(numbers, keys[i])]);
        }
    }
    return count;
}

/* With thousands of warps, each step misses the cache. Taking it for many lines at once lets the
 * misses overlap. False if out of memory. */
static bool add_lines(raw_grouper *grouper, const char *text, const raw_line *lines, size_t count,
                      const uint64_t *keys)
{
    bucket_set *set = grouper->open;
    uint64_t numbers[LINES_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        numbers[i] = bucket_for(grouper, keys[i], text + lines[i].start);
        if (numbers[i] == 0) {
            return false;
        }
        __builtin_prefetch(bucket_at(set, numbers[i]));
        __builtin_prefetch(&bucket_at(set, numbers[i])->segment.line_count);
    }
    for (size_t i = 0; i < count; i++) {
        const line_bucket *bucket = bucket_at(set, numbers[i]);
        if (bucket->room >= COPY_STEP) {
            __builtin_prefetch(bucket->at, 1);
            __builtin_prefetch(bucket->at + COPY_STEP - 1, 1);
        }
    }
    const bool keeps_ids = grouper->header->grammar.keeps_ids;
    for (size_t i = 0; i < count; i++) {
        const raw_line *line = &lines[i];
        line_bucket *bucket = bucket_at(set, numbers[i]);
        const uint32_t start = keeps_ids ? line->start : line->body;
        if (!append(set, bucket, text + start, line->end - start) ||
            (line->role != ROLE_NONE && !note_role(grouper, bucket, line))) {
            return false;
        }
        bucket->segment.line_count++;
    }
    return true;
}

tpk_status tpk_grouper_add(raw_grouper *grouper, const text_piece *piece, uint32_t *bad_line,
                           tpk_error *error)
{
    const raw_line *lines = (const raw_line *)piece->raw_lines.data;
    for (size_t left = piece->raw_lines.size / sizeof *lines; left > 0;) {
        uint64_t keys[LINES_AT_ONCE];
        const size_t count = left < LINES_AT_ONCE ? left : LINES_AT_ONCE;
        const size_t sound = find_keys(grouper, lines, count, keys);
        if (!add_lines(grouper, (const char *)piece->text.data, lines, sound, keys)) {
            return tpk_fail_memory(error);
        }
        if (sound < count) {
            *bad_line = lines[sound].line;
            return refuse_line(grouper, &lines[sound], error);
        }
        lines += count;
        left -= count;
    }
    return grouper->open->used >= grouper->run_size ? write_run(grouper, false, error) : TPK_OK;
}

tpk_status tpk_grouper_finish(raw_grouper *grouper, text_feed **feed, line_grammar *grammar,
                              tpk_error *error)
{
    TPK_TRY(write_run(grouper, true, error));
    *grammar = grouper->header->grammar;
    grammar->raw = false;
    grammar->regrouped = true;
    grammar->id_count = grammar->keeps_ids ? WARP_ID_COUNT : 0;
    *feed = tpk_runs_merge(&grouper->store, &grouper->header->kernel, &grouper->arrivals);
    return *feed != NULL ? TPK_OK : tpk_fail_memory(error);
}

const tpk_map *tpk_grouper_arrivals(const raw_grouper *grouper)
{
    return &grouper->arrivals;
}

void tpk_grouper_destroy(raw_grouper *grouper)
{
    if (grouper == NULL) {
        return;
    }
    tpk_pool_destroy(grouper->writer);
    for (size_t i = 0; i < TPK_COUNT_OF(grouper->sets); i++) {
        tpk_buffer_free(&grouper->sets[i].buckets);
        tpk_map_free(&grouper->sets[i].numbers);
        tpk_arena_free(&grouper->sets[i].arena);
    }
    tpk_map_free(&grouper->arrivals);
    tpk_runs_free(&grouper->store);
    free(grouper);
}
