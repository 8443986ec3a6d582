/* The fast decoder and the encoder of gem5's messages agree with nanopb, and any valid spelling of
 * a message is written back as it was read. */
#include "formats/gem5/message.h"
#include "invent.h"
#include "support/describe.h"
#include "support/testing.h"
#include "util/error.h"
#include <stdlib.h>

enum { SEEDS = 12, MUTANTS = 4, SLACK = 32, MOST_FIELDS = 64 };

static const tpk_record_type kinds[] = {TPK_RECORD_PACKET, TPK_RECORD_NODE, TPK_RECORD_CPU_INST};
static const tpk_gem5_message messages[] = {TPK_MESSAGE_PACKET, TPK_MESSAGE_NODE, TPK_MESSAGE_INST};

static tpk_gem5_batch batch;

typedef struct trial {
    rng random;
    int kind;
    size_t fast_mutants, slow_mutants, refused_mutants;
    tpk_buffer file;
} trial;

/* Takes the record that was just decoded out of the batch, as text. */
static tpk_buffer take_description(int kind)
{
    tpk_buffer text = {0};
    describe_record(&text, &(tpk_record){kinds[kind], {batch.packets}});
    tpk_gem5_batch_clear(&batch);
    return text;
}

static void assert_same_and_free(tpk_buffer expected, tpk_buffer actual)
{
    tpk_error error;
    if (!same_descriptions(&expected, &actual, &error)) {
        ck_abort_msg("%s", error.message);
    }
    tpk_buffer_free(&expected);
    tpk_buffer_free(&actual);
}

static void compare_on_mutant(trial *run, tpk_bytes body)
{
    tpk_error error;
    const tpk_gem5_message message = messages[run->kind];
    if (!tpk_gem5_decode_canonical(message, body, &batch)) {
        const bool valid = tpk_gem5_decode(message, body, &batch, &error) == TPK_OK;
        run->slow_mutants += valid;
        run->refused_mutants += !valid;
        tpk_gem5_batch_clear(&batch);
        return;
    }
    tpk_buffer again = {0};
    tpk_gem5_encode(kinds[run->kind], batch.packets, &again);
    if (!tpk_gem5_same(tpk_gem5_body(tpk_gem5_content(&again)), body)) {
        ck_abort_msg("the fast decoder took a message that is not canonical");
    }
    tpk_buffer_free(&again);
    const tpk_buffer fast = take_description(run->kind);
    assert_ok(tpk_gem5_decode(message, body, &batch, &error), &error);
    assert_same_and_free(take_description(run->kind), fast);
    run->fast_mutants++;
}

static void compare_decoders(void *context, const tpk_record *record)
{
    trial *run = context;
    if (record->type == TPK_RECORD_STREAM) {
        return;
    }
    tpk_error error;
    tpk_buffer counted = {0};
    tpk_buffer expected = {0};
    tpk_gem5_encode(record->type, record->data, &counted);
    memset(tpk_buffer_reserve(&counted, SLACK), 0x88, SLACK);
    tpk_bytes body = tpk_gem5_body(tpk_gem5_content(&counted));
    describe_record(&expected, record);
    assert_ok(tpk_gem5_decode(messages[run->kind], body, &batch, &error), &error);
    assert_same_and_free(expected, take_description(run->kind));
    const size_t fast_before = run->fast_mutants;
    compare_on_mutant(run, body);
    if (run->fast_mutants-- == fast_before && body.size <= TPK_MAX_LIST_LENGTH) {
        ck_abort_msg("the fast decoder refused a canonical message");
    }
    for (int i = 0; i < MUTANTS; i++) {
        const size_t place = counted.size - 1 - random_below(&run->random, (uint32_t)body.size);
        counted.data[place] ^= (uint8_t)(1U << random_below(&run->random, 8));
        compare_on_mutant(run, (tpk_bytes){body.data, body.size - one_in(&run->random, 8)});
    }
    tpk_buffer_free(&counted);
}

START_TEST(the_fast_paths_agree_with_nanopb)
{
    trial run = {.kind = _i};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        invent_trace(&(invention){{seed}, false, compare_decoders, &run}, kinds[_i]);
    }
    ck_assert(run.fast_mutants > 100 && run.slow_mutants > 10 && run.refused_mutants > 100);
    tpk_arena_free(&batch.arena);
}
END_TEST

/* Lengthens the varint that ends the buffer. */
static void pad_varint(tpk_buffer *out)
{
    ck_assert_ptr_nonnull(out->data);
    out->data[out->size - 1] |= 0x80;
    tpk_put_byte(out, 0);
}

/* Rotates the fields, and repeats, pads or adds some. */
static void respell(rng *random, tpk_bytes body, tpk_buffer *out)
{
    static const char strangers[][5] = {"\x0d\1\2\3\4", "\x0a\3abc", "\xf8\x01\xff\xff\x01"};
    tpk_gem5_field fields[MOST_FIELDS];
    tpk_span span = tpk_span_of(body.data, body.size);
    uint32_t count = 0;
    while (count < MOST_FIELDS && tpk_gem5_next_field(&span, &fields[count])) {
        count++;
    }
    const uint32_t first = one_in(random, 2) ? random_below(random, count) : 0;
    for (uint32_t i = 0; i < count; i++) {
        const tpk_gem5_field *field = &fields[(first + i) % count];
        for (int copies = 1 + one_in(random, 16); copies > 0; copies--) {
            tpk_put_bytes(out, field->whole.data, field->whole.size);
        }
        if ((field->key & 7) == PB_WT_VARINT && field->whole.size < 9 && one_in(random, 16)) {
            pad_varint(out);
        }
        if (one_in(random, 16)) {
            tpk_put_bytes(out, RANDOM_ITEM(random, strangers), sizeof strangers[0]);
        }
    }
    tpk_put_bytes(out, span.at, tpk_span_left(&span));
}

static void add_respelled(void *context, const tpk_record *record)
{
    trial *run = context;
    if (record->type == TPK_RECORD_STREAM) {
        tpk_put_bytes(&run->file, TPK_GEM5_MAGIC, TPK_GEM5_MAGIC_SIZE);
        tpk_gem5_header_encode(record->stream, &run->file);
        return;
    }
    tpk_buffer canonical = {0};
    tpk_buffer body = {0};
    tpk_gem5_encode(record->type, record->data, &canonical);
    respell(&run->random, tpk_gem5_body(tpk_gem5_content(&canonical)), &body);
    tpk_put_varint(&run->file, body.size);
    if (one_in(&run->random, 16)) {
        pad_varint(&run->file);
    }
    tpk_put_bytes(&run->file, body.data, body.size);
    tpk_buffer_free(&canonical);
    tpk_buffer_free(&body);
}

static void convert(const char *input, const char *output, const char *format)
{
    tpk_error error;
    tpk_reader *reader = NULL;
    tpk_writer *writer = NULL;
    tpk_record records;
    size_t count = 0;
    tpk_status status = TPK_OK;
    const tpk_write_options options = {.format = format, .force = true};
    assert_ok(tpk_reader_open(input, NULL, &reader, &error), &error);
    assert_ok(tpk_writer_open(output, &options, &writer, &error), &error);
    while ((status = tpk_reader_next_batch(reader, &records, &count, &error)) == TPK_OK) {
        assert_ok(tpk_writer_write_batch(writer, &records, count, &error), &error);
    }
    ck_assert_msg(status == TPK_END, "%s", error.message);
    assert_ok(tpk_writer_finish(writer, &error), &error);
    tpk_writer_close(writer);
    tpk_reader_close(reader);
}

START_TEST(any_spelling_comes_back)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        trial run = {.random = {seed}};
        invent_trace(&(invention){{seed}, false, add_respelled, &run}, kinds[_i]);
        write_file("source", run.file.data, run.file.size);
        convert("source", "packed", "tpk");
        convert("packed", "copy", "gem5");
        tpk_bytes copy = {0};
        copy.data = (uint8_t *)read_file("copy", &copy.size);
        ck_assert_msg(tpk_gem5_same(copy, tpk_gem5_content(&run.file)), "seed %d", (int)seed);
        free((void *)copy.data);
        tpk_buffer_free(&run.file);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("gem5 messages");
    TCase *cases = add_case(suite, "messages");
    tcase_add_loop_test(cases, the_fast_paths_agree_with_nanopb, 0, TPK_COUNT_OF(kinds));
    tcase_add_loop_test(cases, any_spelling_comes_back, 0, TPK_COUNT_OF(kinds));
    return suite;
}
