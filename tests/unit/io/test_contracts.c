/* What the reader and writer promise to callers who misuse or cancel them. */
#include "support/testing.h"
#include "util/error.h"
#include <unistd.h>

static const tpk_gpu_op op = {.opcode = "EXIT"};
static const tpk_gpu_op dropped_op = {.opcode = "LDGSTS", .flags = TPK_OP_DROPPED};
static const tpk_gpu_op crowded_op = {.opcode = "X", .destination_count = 9, .source_count = 9};
static const tpk_kernel kernel = {.name = "k", .id = 4, .grid = {1, 1, 1}, .block = {32, 1, 1}};
static tpk_error error;

/* A letter for each record: the first of its name, or 'd' for a dropped instruction, 'x' for one
 * with too many registers, and '.' for the end. Every warp announces two instructions. */
static tpk_status write_letters(const char *letters)
{
    static const char known[] = "ckbwidxspn";
    const tpk_record records[] = {
        {.type = TPK_RECORD_COPY, .data = &(tpk_copy){.size = 8}},
        {.type = TPK_RECORD_KERNEL, .data = &kernel},
        {.type = TPK_RECORD_BLOCK, .data = &(tpk_block){.id = {0, 0, 0}}},
        {.type = TPK_RECORD_WARP, .data = &(tpk_warp){.instruction_count = 2}},
        {.type = TPK_RECORD_GPU_INST, .data = &(tpk_gpu_inst){.op = &op}},
        {.type = TPK_RECORD_GPU_INST, .data = &(tpk_gpu_inst){.op = &dropped_op}},
        {.type = TPK_RECORD_GPU_INST, .data = &(tpk_gpu_inst){.op = &crowded_op}},
        {.type = TPK_RECORD_STREAM, .data = &(tpk_stream){.holds = TPK_RECORD_PACKET}},
        {.type = TPK_RECORD_PACKET, .data = &(tpk_packet){.size = 8}},
        {.type = TPK_RECORD_NODE, .data = &(tpk_node){.size = 8}}};
    tpk_writer *writer = NULL;
    unlink("out.tpk");
    tpk_status status = tpk_writer_open("out.tpk", NULL, &writer, &error);
    for (; status == TPK_OK && *letters != '\0'; letters++) {
        status = *letters == '.'
                     ? tpk_writer_finish(writer, &error)
                     : tpk_writer_write(writer, &records[strchr(known, *letters) - known], &error);
    }
    tpk_writer_close(writer);
    return status;
}

static const struct {
    const char *letters, *message;
} misuses[] = {
    {"b", "cannot start with a block"},
    {"kw", "a warp cannot follow a kernel"},
    {"kbi", "a GPU instruction cannot follow a block"},
    {"kbwiicw", "a warp cannot follow a copy"},
    {"kbwiw", "warp 0 of block 0,0,0 in kernel 4 has 1 of its 2 instructions"},
    {"kbwi.", "has 1 of its 2 instructions"},
    {"kbwiii", "more than its 2 instructions"},
    {"kbwid", "dropped instructions"},
    {"kbwx", "at most 16 registers"},
    {"p", "cannot start with a memory packet"},
    {"spn", "cannot hold a dependency node"},
    {"spk", "cannot hold a kernel"},
    {"ks", "cannot follow a kernel"},
};

START_TEST(records_out_of_order_are_refused)
{
    ck_assert_int_eq(write_letters(misuses[_i].letters), TPK_ERROR_USAGE);
    assert_contains(error.message, misuses[_i].message);
    ck_assert_int_ne(access("out.tpk", F_OK), 0);
}
END_TEST

START_TEST(steps_and_batches_mix_and_the_end_repeats)
{
    assert_ok(write_letters("kbwii."), &error);
    tpk_reader *reader = NULL;
    tpk_reader *cursor = NULL;
    tpk_record record;
    size_t count = 0;
    assert_ok(tpk_reader_open_packed("out.tpk", NULL, &reader, &error), &error);
    for (int i = 0; i < 4; i++) {
        assert_ok(tpk_reader_next(reader, &record, &error), &error);
    }
    ck_assert_int_eq(tpk_reader_open_warp(reader, &cursor, &error), TPK_ERROR_USAGE);
    assert_ok(tpk_reader_next_batch(reader, &record, &count, &error), &error);
    ck_assert(record.type == TPK_RECORD_GPU_INST && count == 1);
    ck_assert_int_eq(tpk_reader_next(reader, &record, &error), TPK_END);
    ck_assert_int_eq(tpk_reader_next(reader, &record, &error), TPK_END);
    tpk_reader_close(reader);
}
END_TEST

START_TEST(the_cancel_flag_stops_a_reader)
{
    assert_ok(write_letters("kbwii."), &error);
    volatile sig_atomic_t cancel = 0;
    tpk_reader *reader = NULL;
    tpk_record record;
    const tpk_read_options options = {.hooks = {.cancel = &cancel}};
    assert_ok(tpk_reader_open("out.tpk", &options, &reader, &error), &error);
    cancel = 1;
    ck_assert_int_eq(tpk_reader_next(reader, &record, &error), TPK_ERROR_CANCELLED);
    tpk_reader_close(reader);
}
END_TEST

START_TEST(unknown_settings_and_formats_are_named)
{
    assert_ok(write_letters("sp."), &error);
    const tpk_property setting = {"colums", "tick"};
    tpk_reader *reader = NULL;
    tpk_writer *writer = NULL;
    const tpk_read_options read = {.settings = &setting, .setting_count = 1};
    ck_assert_int_eq(tpk_reader_open("out.tpk", &read, &reader, &error), TPK_ERROR_USAGE);
    assert_contains(error.message, "'colums'");
    const tpk_write_options write = {.format = "xml"};
    ck_assert_int_eq(tpk_writer_open("x", &write, &writer, &error), TPK_ERROR_USAGE);
    assert_contains(error.message, "'xml'; use one of tpk");
    ck_assert(reader == NULL && writer == NULL);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("contracts");
    TCase *tests = add_case(suite, "contracts");
    tcase_add_loop_test(tests, records_out_of_order_are_refused, 0, TPK_COUNT_OF(misuses));
    tcase_add_test(tests, steps_and_batches_mix_and_the_end_repeats);
    tcase_add_test(tests, the_cancel_flag_stops_a_reader);
    tcase_add_test(tests, unknown_settings_and_formats_are_named);
    return suite;
}
