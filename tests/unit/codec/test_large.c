/* Traces that pass each of the codec's bounds, read in every way. */
#include "planned.h"
#include "util/error.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const plan plans[] = {
    {2, 2, 1, 13000, 50, 1},      /* a warp is larger than a group */
    {2, 40, 4, 240, 40, 2},       /* many warps with tails in each of several chunks */
    {1, 2, 1, 140000, 135000, 0}, /* the dictionary starts again within a warp */
    {3, 1, 2, 100000, 100000, 0}, /* ... and between kernels */
    {2, 3000, 32, 2, 2, 0},       /* more warps than a chunk takes */
    {2, 3, 4, 30000, 9000, 0},    /* tails that repeat */
    {300, 1, 1, 0, 1, 0},
};

static uint64_t warp_count(const plan *trace)
{
    return (uint64_t)trace->kernels * trace->blocks * trace->warps;
}

static void expect_instructions(const plan *trace, const char *path,
                                const tpk_read_options *options, uint64_t expected)
{
    tpk_error error = {0};
    uint64_t count = 0;
    ck_assert_msg(read_planned(trace, path, options, &count, &error) == TPK_END, "%s",
                  error.message);
    ck_assert_uint_eq(count, expected);
}

/* Serves a file through a pipe, whose path it gives. */
static pid_t start_pipe(const char *from, char path[32], int *descriptor)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execlp("cat", "cat", from, (char *)NULL);
        _exit(1);
    }
    close(ends[1]);
    *descriptor = ends[0];
    snprintf(path, 32, "/dev/fd/%d", ends[0]);
    return child;
}

static void expect_from_file_and_pipe(const plan *trace, tpk_selection selection, uint64_t warps)
{
    const tpk_read_options options = {.selection = selection};
    expect_instructions(trace, "trace.tpk", &options, warps * trace->length);
    char path[32];
    int descriptor = -1;
    const pid_t child = start_pipe("trace.tpk", path, &descriptor);
    expect_instructions(trace, path, &options, warps * trace->length);
    close(descriptor);
    waitpid(child, NULL, 0);
}

static void check_selections(const plan *trace)
{
    const tpk_id_range last_kernel = {trace->kernels, trace->kernels};
    const tpk_dim3 blocks[] = {{trace->blocks - 1, 0, 0}, {trace->blocks / 3, 0, 0}};
    const size_t block_count = trace->blocks > 1 ? 2 : 1;
    expect_from_file_and_pipe(trace, (tpk_selection){0}, warp_count(trace));
    expect_from_file_and_pipe(trace, (tpk_selection){&last_kernel, 1, .blocks = blocks, 1},
                              trace->warps);
    expect_from_file_and_pipe(trace, (tpk_selection){.blocks = blocks, .block_count = block_count},
                              warp_count(trace) / trace->blocks * block_count);
    expect_from_file_and_pipe(trace, (tpk_selection){.has_warp = true, .warp = trace->warps - 1},
                              warp_count(trace) / trace->warps);
}

typedef struct resident {
    tpk_reader *cursor;
    place at;
} resident;

/* Hands the next warp to the cursor, if there is one. */
static bool launch(tpk_reader *reader, place *at, resident *slot)
{
    tpk_error error;
    tpk_record record = {0};
    while (record.type != TPK_RECORD_WARP) {
        const tpk_status status = tpk_reader_next(reader, &record, &error);
        if (status == TPK_END) {
            return false;
        }
        assert_ok(status, &error);
        follows_plan(at, &record);
    }
    slot->at = *at;
    assert_ok(tpk_reader_open_warp(reader, &slot->cursor, &error), &error);
    return true;
}

static void check_cursors(const plan *trace, bool salvage)
{
    enum { RESIDENTS = 5 };
    resident slots[RESIDENTS] = {0};
    tpk_reader *reader = NULL;
    tpk_error error;
    const tpk_read_options options = {.seekable = true, .salvage = salvage};
    assert_ok(tpk_reader_open("trace.tpk", &options, &reader, &error), &error);
    place at = {.plan = trace};
    uint64_t count = 0;
    for (size_t turn = 0, idle = 0; idle < RESIDENTS; turn++) {
        resident *slot = &slots[turn % RESIDENTS];
        tpk_record record;
        const tpk_status status =
            slot->cursor != NULL ? tpk_reader_next(slot->cursor, &record, &error) : TPK_END;
        if (status == TPK_END) {
            idle = launch(reader, &at, slot) ? 0 : idle + 1;
            continue;
        }
        assert_ok(status, &error);
        if (!follows_plan(&slot->at, &record)) {
            ck_abort_msg("a cursor gave a wrong instruction %u", slot->at.inst);
        }
        count++;
        idle = 0;
    }
    ck_assert_uint_eq(count, warp_count(trace) * trace->length);
    for (size_t i = 0; i < RESIDENTS; i++) {
        tpk_reader_close(slots[i].cursor);
    }
    tpk_reader_close(reader);
}

static void check_threads_change_nothing(const plan *trace)
{
    write_planned(trace, "threads.tpk", &(tpk_write_options){.threads = 3, .force = true});
    size_t sizes[2];
    char *alone = read_file("trace.tpk", &sizes[0]);
    char *threaded = read_file("threads.tpk", &sizes[1]);
    ck_assert(sizes[0] == sizes[1] && memcmp(alone, threaded, sizes[0]) == 0);
    free(alone);
    free(threaded);
}

START_TEST(every_way_of_reading_agrees)
{
    const plan *trace = &plans[_i];
    write_planned(trace, "trace.tpk", &(tpk_write_options){.force = true});
    check_selections(trace);
    check_cursors(trace, false);
    check_cursors(trace, true);
    check_threads_change_nothing(trace);
}
END_TEST

/* The index leads past the damage, which shows that the rest is not read. */
START_TEST(a_warp_is_read_without_the_others)
{
    const plan trace = {1, 4, 1, 13000, 50, 1};
    write_planned(&trace, "far.tpk", NULL);
    size_t size = 0;
    char *bytes = read_file("far.tpk", &size);
    memset(bytes + size / 4, 0, size / 3);
    write_file("far.tpk", bytes, size);
    free(bytes);
    const tpk_dim3 last = {3, 0, 0};
    expect_instructions(&trace, "far.tpk",
                        &(tpk_read_options){.selection = {.blocks = &last, .block_count = 1}},
                        trace.length);
    tpk_error error;
    uint64_t count = 0;
    ck_assert_int_eq(read_planned(&trace, "far.tpk", NULL, &count, &error), TPK_ERROR_INPUT);
    assert_contains(error.message, "far.tpk: damaged at byte ");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("large traces");
    TCase *tests = add_case(suite, "bounds");
    tcase_add_loop_test(tests, every_way_of_reading_agrees, 0, TPK_COUNT_OF(plans));
    tcase_add_test(tests, a_warp_is_read_without_the_others);
    return suite;
}
