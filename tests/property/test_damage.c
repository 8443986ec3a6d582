/* Every truncation and single-bit flip of a .tpk is reported with its place, and the records before
 * the report are right. */
#include "invent.h"
#include "support/describe.h"
#include "support/fuzzing.h"
#include "support/testing.h"
#include "util/error.h"
#include <stdlib.h>

enum { SMALLEST_FILE = 250, LARGEST_FILE = 900 };

static const tpk_record_type kinds[] = {TPK_RECORD_GPU_INST, TPK_RECORD_PACKET, TPK_RECORD_NODE,
                                        TPK_RECORD_CPU_INST, TPK_RECORD_THREAD_ACCESS};

static void write_record(void *writer, const tpk_record *record)
{
    tpk_error error;
    assert_ok(tpk_writer_write(writer, record, &error), &error);
}

/* The first invented trace whose file is small, but not trivial. */
static uint8_t *small_file(tpk_record_type kind, size_t *size)
{
    for (uint64_t seed = 0;; seed++) {
        tpk_writer *writer = NULL;
        tpk_error error;
        assert_ok(
            tpk_writer_open("whole.tpk", &(tpk_write_options){.force = true}, &writer, &error),
            &error);
        invent_trace(&(invention){{scramble(seed)}, false, write_record, writer}, kind);
        assert_ok(tpk_writer_finish(writer, &error), &error);
        const uint64_t written = tpk_writer_size(writer);
        tpk_writer_close(writer);
        if (written >= SMALLEST_FILE && written <= LARGEST_FILE) {
            return (uint8_t *)read_file("whole.tpk", size);
        }
    }
}

static void expect_report(const uint8_t *bytes, size_t size, const tpk_buffer *whole, size_t place)
{
    fuzz_file file = fuzz_file_open(bytes, size);
    tpk_buffer text = {0};
    tpk_error error = {0};
    const tpk_status status =
        describe_trace(&text, file.path, &(tpk_read_options){.format = "tpk"}, &error);
    const bool is_prefix = text.size == 0 || (text.size <= whole->size &&
                                              memcmp(text.data, whole->data, text.size) == 0);
    const bool has_place = size == 0 || strstr(error.message, " byte ") != NULL;
    if (status != TPK_ERROR_INPUT || !is_prefix || !has_place) {
        ck_abort_msg("at %zu of %zu bytes: status %d, \"%s\"", place, size, status, error.message);
    }
    tpk_buffer_free(&text);
    fuzz_file_close(&file);
}

START_TEST(all_damage_is_reported)
{
    size_t size = 0;
    uint8_t *bytes = small_file(kinds[_i], &size);
    tpk_buffer whole = {0};
    tpk_error error;
    (void)describe_trace(&whole, "whole.tpk", NULL, &error);
    ck_assert_uint_gt(whole.size, 0);
    for (size_t at = 0; at < size; at++) {
        expect_report(bytes, at, &whole, at);
        for (unsigned bit = 0; bit < 8; bit++) {
            bytes[at] ^= 1U << bit;
            expect_report(bytes, size, &whole, at);
            bytes[at] ^= 1U << bit;
        }
    }
    expect_report(bytes, size + 1, &whole, size);
    tpk_buffer_free(&whole);
    free(bytes);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("damage");
    tcase_add_loop_test(add_case(suite, "small files"), all_damage_is_reported, 0,
                        TPK_COUNT_OF(kinds));
    return suite;
}
