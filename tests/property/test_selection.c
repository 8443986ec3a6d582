/* However a trace is narrowed or stepped through, the result is the full read, filtered. */
#include "invent.h"
#include "support/describe.h"
#include "support/testing.h"
#include <stdlib.h>
#include <unistd.h>

enum { SEEDS = 8, SELECTIONS = 10, CUTS = 16 };

/* A .tpk skips and seeks; the plain stream does neither. */
static const char *const formats[] = {"tpk", "proto"};

/* One record of the full trace, with the kernel, block and warp that it lies in. */
typedef struct entry {
    tpk_record_type type;
    size_t parent; /* the entry of the enclosing record */
    uint64_t kernel_id;
    tpk_dim3 block_id;
    uint32_t warp_id;
    size_t text_start, text_end;
    bool kept;
} entry;

typedef struct trace {
    tpk_buffer entries, text;
    size_t count;
} trace;

static void write_record(void *writer, const tpk_record *record)
{
    tpk_error error;
    assert_ok(tpk_writer_write(writer, record, &error), &error);
}

static void write_trace(const char *format, uint64_t seed)
{
    tpk_error error;
    tpk_writer *writer = NULL;
    const tpk_write_options options = {.format = format, .force = true};
    assert_ok(tpk_writer_open("trace", &options, &writer, &error), &error);
    invention made = {.random = {seed}, .emit = write_record, .context = writer};
    invent_trace(&made, TPK_RECORD_GPU_INST);
    assert_ok(tpk_writer_finish(writer, &error), &error);
    tpk_writer_close(writer);
}

static tpk_reader *open_trace(const tpk_read_options *options)
{
    tpk_error error;
    tpk_reader *reader = NULL;
    assert_ok(tpk_reader_open("trace", options, &reader, &error), &error);
    return reader;
}

static bool step(tpk_reader *reader, tpk_record *record)
{
    tpk_error error;
    const tpk_status status = tpk_reader_next(reader, record, &error);
    if (status != TPK_OK && status != TPK_END) {
        ck_abort_msg("%s", error.message);
    }
    return status == TPK_OK;
}

static trace read_entries(const tpk_read_options *options, uint32_t layout_marks)
{
    trace all = {0};
    entry now = {0};
    size_t latest[TPK_RECORD_GPU_INST + 1] = {0};
    tpk_reader *reader = open_trace(options);
    for (tpk_record record; step(reader, &record); all.count++) {
        tpk_kernel kernel;
        if (record.type == TPK_RECORD_KERNEL) {
            kernel = *record.kernel;
            kernel.layout |= layout_marks;
            record.kernel = &kernel;
            now.kernel_id = kernel.id;
        }
        now.block_id = record.type == TPK_RECORD_BLOCK ? record.block->id : now.block_id;
        now.warp_id = record.type == TPK_RECORD_WARP ? record.warp->id : now.warp_id;
        now.type = record.type;
        now.parent = latest[record.type - 1];
        latest[record.type] = all.count;
        now.text_start = all.text.size;
        describe_record(&all.text, &record);
        now.text_end = all.text.size;
        tpk_put_bytes(&all.entries, &now, sizeof now);
    }
    tpk_reader_close(reader);
    return all;
}

static void free_trace(trace *all)
{
    tpk_buffer_free(&all->entries);
    tpk_buffer_free(&all->text);
}

static bool is_selected(const entry *item, const tpk_selection *wanted)
{
    const tpk_id_range *ids = wanted->kernel_ids;
    const bool in_kernel = item->type >= TPK_RECORD_KERNEL &&
                           (wanted->kernel_id_count == 0 ||
                            (item->kernel_id >= ids->first && item->kernel_id <= ids->last));
    const bool in_block = wanted->block_count == 0 ||
                          (item->type >= TPK_RECORD_BLOCK &&
                           memcmp(&item->block_id, wanted->blocks, sizeof item->block_id) == 0);
    const bool in_warp =
        !wanted->has_warp || (item->type >= TPK_RECORD_WARP && item->warp_id == wanted->warp);
    return in_kernel && in_block && in_warp;
}

/* What is selected, all that encloses it, and the copies and commands before any of that. */
static tpk_buffer filter_entries(trace *all, const tpk_selection *wanted)
{
    entry *entries = (entry *)all->entries.data;
    bool any_later = false;
    for (size_t i = all->count; i-- > 0;) {
        entry *item = &entries[i];
        item->kept |= item->type < TPK_RECORD_KERNEL ? any_later : is_selected(item, wanted);
        any_later |= item->kept;
        if (item->kept && item->type > TPK_RECORD_KERNEL) {
            entries[item->parent].kept = true;
        }
    }
    tpk_buffer text = {0};
    for (const entry *item = entries; item < entries + all->count; item++) {
        if (item->kept) {
            tpk_put_bytes(&text, all->text.data + item->text_start,
                          item->text_end - item->text_start);
        }
    }
    return text;
}

static void assert_same(tpk_buffer *expected, tpk_buffer *actual)
{
    tpk_error error;
    ck_assert_msg(same_descriptions(expected, actual, &error), "%s", error.message);
    tpk_buffer_free(expected);
    tpk_buffer_free(actual);
}

static void try_selection(rng *random, const entry *sample)
{
    const tpk_id_range ids = {sample->kernel_id - one_in(random, 2), sample->kernel_id};
    const uint32_t conditions = 1 + random_below(random, 7);
    tpk_read_options options = {.keep_dropped = one_in(random, 2)};
    const tpk_selection wanted = {.kernel_ids = &ids,
                                  .kernel_id_count = (conditions & 1) != 0,
                                  .blocks = &sample->block_id,
                                  .block_count = (conditions & 2) != 0,
                                  .has_warp = (conditions & 4) != 0,
                                  .warp = sample->warp_id};
    trace all = read_entries(&options, (wanted.block_count > 0 ? TPK_LAYOUT_SOME_BLOCKS : 0) |
                                           (wanted.has_warp ? TPK_LAYOUT_SOME_WARPS : 0));
    tpk_buffer expected = filter_entries(&all, &wanted);
    options.selection = wanted;
    options.seekable = one_in(random, 3);
    tpk_buffer actual = {0};
    tpk_error error;
    const tpk_status status = describe_trace(&actual, "trace", &options, &error);
    ck_assert_int_eq(status, expected.size > 0 ? TPK_OK : TPK_ERROR_INPUT);
    assert_same(&expected, &actual);
    free_trace(&all);
}

START_TEST(a_selection_is_the_filtered_full_read)
{
    rng random = {(uint64_t)_i};
    write_trace(formats[_i % 2], (uint64_t)_i / 2);
    trace all = read_entries(NULL, 0);
    for (int i = 0; i < SELECTIONS && all.count > 0; i++) {
        try_selection(&random,
                      (const entry *)all.entries.data + random_below(&random, (uint32_t)all.count));
    }
    free_trace(&all);
}
END_TEST

START_TEST(cursors_and_clones_give_the_same_records)
{
    write_trace(formats[_i % 2], (uint64_t)_i / 2);
    const tpk_read_options options = {
        .seekable = true, .repeatable = true, .keep_dropped = _i % 3 == 0};
    trace all = read_entries(&options, 0);
    tpk_error error;
    tpk_reader *original = open_trace(&options);
    tpk_reader *reader = NULL;
    tpk_reader *cursor = NULL;
    assert_ok(tpk_reader_clone(original, &reader, &error), &error);
    tpk_buffer actual = {0};
    for (tpk_record record; step(reader, &record);) {
        ck_assert_int_ne(record.type, TPK_RECORD_GPU_INST);
        describe_record(&actual, &record);
        if (record.type == TPK_RECORD_WARP) {
            assert_ok(tpk_reader_open_warp(reader, &cursor, &error), &error);
            while (step(cursor, &record)) {
                describe_record(&actual, &record);
            }
        }
    }
    tpk_reader_close(cursor);
    tpk_reader_close(reader);
    tpk_reader_close(original);
    assert_same(&all.text, &actual);
    free_trace(&all);
}
END_TEST

static bool is_skipped(const entry *entries, size_t index)
{
    for (; entries[index].type > TPK_RECORD_KERNEL; index = entries[index].parent) {
        if (!entries[entries[index].parent].kept) {
            return true;
        }
    }
    return false;
}

START_TEST(skipping_leaves_out_just_the_contents)
{
    rng random = {(uint64_t)_i};
    write_trace(formats[_i % 2], (uint64_t)_i / 2);
    trace all = read_entries(NULL, 0);
    entry *entries = (entry *)all.entries.data;
    tpk_buffer expected = {0};
    tpk_buffer actual = {0};
    tpk_reader *reader = open_trace(NULL);
    tpk_record record;
    for (size_t i = 0; i < all.count; i++) {
        if (is_skipped(entries, i)) {
            continue;
        }
        tpk_put_bytes(&expected, all.text.data + entries[i].text_start,
                      entries[i].text_end - entries[i].text_start);
        ck_assert(step(reader, &record));
        describe_record(&actual, &record);
        entries[i].kept = record.type == TPK_RECORD_BLOCK || !one_in(&random, 3);
        if (!entries[i].kept) { /* each does nothing after another record */
            tpk_reader_skip_kernel(reader);
            tpk_reader_skip_warp(reader);
        }
    }
    ck_assert(!step(reader, &record));
    tpk_reader_close(reader);
    assert_same(&expected, &actual);
    free_trace(&all);
}
END_TEST

/* Counts instructions up to the end or an error, and checks that every warp is as announced. */
static uint64_t count_instructions(const tpk_read_options *options, tpk_status *status)
{
    tpk_error error;
    tpk_reader *reader = NULL;
    uint64_t count = 0;
    uint64_t announced = 0;
    tpk_record record;
    *status = tpk_reader_open("trace", options, &reader, &error);
    while (*status == TPK_OK && (*status = tpk_reader_next(reader, &record, &error)) == TPK_OK) {
        announced += record.type == TPK_RECORD_WARP ? record.warp->instruction_count : 0;
        count += record.type == TPK_RECORD_GPU_INST;
    }
    ck_assert(*status != TPK_END || announced == count);
    tpk_reader_close(reader);
    return count;
}

START_TEST(salvage_keeps_every_instruction_before_a_cut)
{
    rng random = {(uint64_t)_i};
    write_trace("proto", (uint64_t)_i);
    size_t size = 0;
    free(read_file("trace", &size));
    for (int i = 0; i < CUTS && size > 0; i++) {
        size -= random_below(&random, (uint32_t)size / 8 + 1);
        ck_assert_int_eq(truncate("trace", (off_t)size), 0);
        tpk_status status = TPK_OK;
        const uint64_t readable = count_instructions(NULL, &status);
        const tpk_read_options options = {.salvage = true, .seekable = i % 2 == 0};
        ck_assert_uint_eq(count_instructions(&options, &status), readable);
        ck_assert(status == TPK_END || readable == 0);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("selection");
    TCase *tests = add_case(suite, "selection");
    tcase_add_loop_test(tests, a_selection_is_the_filtered_full_read, 0, 2 * SEEDS);
    tcase_add_loop_test(tests, cursors_and_clones_give_the_same_records, 0, 2 * SEEDS);
    tcase_add_loop_test(tests, skipping_leaves_out_just_the_contents, 0, 2 * SEEDS);
    tcase_add_loop_test(tests, salvage_keeps_every_instruction_before_a_cut, 0, SEEDS);
    return suite;
}
