/* The column models of gem5's records, at the edges that invented traces do not reach. */
#include "codec/cpu/coder.h"
#include "support/describe.h"
#include "support/random.h"
#include "support/testing.h"
#include "util/error.h"
#include <stdlib.h>

typedef struct chunk {
    const tpk_model *model;
    tpk_record_type type;
    void *state;
    tpk_buffer columns[TPK_MAX_COLUMNS];
    tpk_buffer description;
    size_t count;
} chunk;

static chunk start_chunk(const tpk_model *model, tpk_record_type type)
{
    return (chunk){.model = model, .type = type, .state = calloc(1, model->state_size)};
}

static void add(chunk *packed, const void *record)
{
    tpk_error error;
    assert_ok(packed->model->encode(packed->state, record, 1, packed->columns, &error), &error);
    describe_record(&packed->description, &(tpk_record){packed->type, {record}});
    packed->count++;
}

static void free_chunk(chunk *packed)
{
    packed->model->release(packed->state);
    free(packed->state);
    tpk_buffer_free(&packed->description);
    for (size_t i = 0; i < TPK_MAX_COLUMNS; i++) {
        tpk_buffer_free(&packed->columns[i]);
    }
}

/* False if the model refuses the columns or leaves some unread. */
static bool decode(chunk *packed, tpk_buffer *description)
{
    tpk_span spans[TPK_MAX_COLUMNS];
    packed->model->flush(packed->state, packed->columns);
    for (size_t i = 0; i < TPK_MAX_COLUMNS; i++) {
        tpk_buffer_reserve(&packed->columns[i], TPK_SPAN_SLACK);
        spans[i] = tpk_span_of(packed->columns[i].data, packed->columns[i].size);
    }
    void *state = calloc(1, packed->model->state_size);
    size_t left = packed->count;
    for (size_t count = 1; left > 0 && count > 0; left -= count) {
        const void *records = NULL;
        count = packed->model->decode(state, spans, left, &records);
        for (size_t i = 0; i < count; i++) {
            const char *record = (const char *)records + i * tpk_record_size(packed->type);
            describe_record(description, &(tpk_record){packed->type, {record}});
        }
    }
    packed->model->release(state);
    free(state);
    for (size_t i = 0; i < TPK_MAX_COLUMNS; i++) {
        left += spans[i].failed + tpk_span_left(&spans[i]);
    }
    return left == 0;
}

static void assert_comes_back_and_free(chunk *packed)
{
    tpk_buffer actual = {0};
    tpk_error error = {0};
    ck_assert(decode(packed, &actual));
    ck_assert_msg(same_descriptions(&packed->description, &actual, &error), "%s", error.message);
    tpk_buffer_free(&actual);
    free_chunk(packed);
}

START_TEST(numbers_of_every_length_and_unit_come_back)
{
    static const uint64_t units[] = {1, 500, 64, 1, UINT64_C(1) << 62, 3};
    tpk_buffer channel[CHANNEL_COLUMNS] = {0};
    tpk_buffer expected = {0};
    tpk_scale scale = {.unit = 1, .window = 2};
    rng random = {1};
    for (unsigned i = 0; i < 6000; i++) {
        const uint64_t factor = random_bits(&random) >> (i % 64) >> (i / 1000 == 1 ? 10 : 0);
        const uint64_t value = (i % 3 == 0 ? 0 - factor : factor) * units[i / 1000];
        tpk_put_number(channel, &scale, value);
        tpk_put_varint(&expected, value);
    }
    tpk_span spans[CHANNEL_COLUMNS];
    for (size_t i = 0; i < CHANNEL_COLUMNS; i++) {
        tpk_buffer_reserve(&channel[i], TPK_SPAN_SLACK);
        spans[i] = tpk_span_of(channel[i].data, channel[i].size);
    }
    scale = (tpk_scale){.unit = 1};
    for (tpk_span values = tpk_span_of(expected.data, expected.size); values.at < values.end;) {
        ck_assert_uint_eq(tpk_finish_number(spans, &scale, tpk_get_byte(spans)),
                          tpk_get_varint(&values));
    }
    for (size_t i = 0; i < CHANNEL_COLUMNS; i++) {
        tpk_buffer_free(&channel[i]);
    }
    tpk_buffer_free(&expected);
}
END_TEST

START_TEST(each_requestor_has_its_own_stride)
{
    chunk packed = start_chunk(&tpk_model_packet, TPK_RECORD_PACKET);
    uint64_t addresses[] = {1 << 20, 1 << 24, 1 << 30};
    rng random = {1};
    for (uint64_t i = 0; i < 3000; i++) {
        const uint64_t id = random_below(&random, 3);
        addresses[id] += 64 << id;
        add(&packed,
            &(tpk_packet){.id = id, .address = addresses[id], .present = TPK_PACKET_HAS_ID});
    }
    ck_assert_uint_lt(TPK_CHANNEL(packed.columns, CHANNEL_OFFSETS)->size, 30);
    assert_comes_back_and_free(&packed);
}
END_TEST

START_TEST(parents_are_predicted_across_gaps)
{
    chunk packed = start_chunk(&tpk_model_node, TPK_RECORD_NODE);
    rng random = {1};
    uint64_t parents[2] = {1, 1};
    for (uint64_t i = 0, sequence = 2; i < 3000; i++) {
        add(&packed, &(tpk_node){.sequence = sequence,
                                 .type = TPK_NODE_COMPUTE,
                                 .register_parents = parents,
                                 .register_count = 2});
        parents[1] = sequence;
        sequence += 1 + random_below(&random, 50);
    }
    ck_assert_uint_lt(TPK_CHANNEL(packed.columns, CHANNEL_PARENTS)->size, 12);
    assert_comes_back_and_free(&packed);
}
END_TEST

START_TEST(parents_may_be_any_distance_away)
{
    chunk packed = start_chunk(&tpk_model_node, TPK_RECORD_NODE);
    const uint64_t parents[] = {0, 1, 4095, 4096, 4097, 4098, UINT64_C(1) << 63, UINT64_MAX - 3};
    for (uint64_t sequence = UINT64_MAX - 2; sequence != 0; sequence++) {
        add(&packed, &(tpk_node){.sequence = sequence,
                                 .order_parents = parents,
                                 .order_count = TPK_COUNT_OF(parents)});
    }
    assert_comes_back_and_free(&packed);
}
END_TEST

START_TEST(the_longest_lists_come_back)
{
    static uint64_t parents[TPK_MAX_LIST_LENGTH];
    static tpk_cpu_access accesses[TPK_MAX_LIST_LENGTH];
    chunk nodes = start_chunk(&tpk_model_node, TPK_RECORD_NODE);
    chunk insts = start_chunk(&tpk_model_cpu_inst, TPK_RECORD_CPU_INST);
    for (uint32_t i = 0; i < TPK_MAX_LIST_LENGTH; i++) {
        parents[i] = i;
        accesses[i] = (tpk_cpu_access){.address = 8 * i, .size = i};
    }
    const uint32_t counts[] = {DECODED_LISTS / 2, TPK_MAX_LIST_LENGTH, 1};
    for (uint64_t i = 0; i < TPK_COUNT_OF(counts); i++) {
        add(&nodes, &(tpk_node){.sequence = 100000 + i,
                                .order_parents = parents,
                                .order_count = counts[i],
                                .register_parents = parents,
                                .register_count = counts[i]});
        add(&insts, &(tpk_cpu_inst){.accesses = accesses,
                                    .access_count = counts[i],
                                    .present = TPK_INST_HAS_BYTES,
                                    .bytes = {(const uint8_t *)"0123456789abcdefgh", 15 + i}});
    }
    assert_comes_back_and_free(&nodes);
    assert_comes_back_and_free(&insts);
}
END_TEST

START_TEST(a_full_dictionary_starts_again)
{
    chunk packed = start_chunk(&tpk_model_packet, TPK_RECORD_PACKET);
    rng random = {1};
    for (uint64_t i = 0; i < 3 * MAX_SITES; i++) {
        const uint64_t pc = random_below(&random, 2 * MAX_SITES);
        add(&packed, &(tpk_packet){.pc = pc,
                                   .id = pc % 3,
                                   .address = pc * 8 + i,
                                   .present = TPK_PACKET_HAS_PC | TPK_PACKET_HAS_ID});
    }
    assert_comes_back_and_free(&packed);
}
END_TEST

START_TEST(a_later_parent_is_neither_written_nor_read)
{
    chunk packed = start_chunk(&tpk_model_node, TPK_RECORD_NODE);
    const uint64_t parent = 7;
    tpk_node node = {.sequence = 10, .order_parents = &parent, .order_count = 1};
    add(&packed, &node);
    uint8_t *link = TPK_CHANNEL(packed.columns, CHANNEL_PARENTS)->data;
    ck_assert_uint_eq(*link, CODE_ZERO - 3);
    uint8_t *gap = TPK_CHANNEL(packed.columns, CHANNEL_STEPS)->data;
    *link = CODE_ZERO + 1;
    *gap = CODE_ZERO - 1;
    tpk_buffer ignored = {0};
    ck_assert(!decode(&packed, &ignored));
    tpk_error error;
    node.sequence = parent;
    ck_assert_int_eq(tpk_model_node.encode(packed.state, &node, 1, packed.columns, &error),
                     TPK_ERROR_INPUT);
    assert_contains(error.message, "7 cannot depend on 7");
    free_chunk(&packed);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("gem5 models");
    TCase *cases = add_case(suite, "models");
    tcase_add_test(cases, numbers_of_every_length_and_unit_come_back);
    tcase_add_test(cases, each_requestor_has_its_own_stride);
    tcase_add_test(cases, parents_are_predicted_across_gaps);
    tcase_add_test(cases, parents_may_be_any_distance_away);
    tcase_add_test(cases, the_longest_lists_come_back);
    tcase_add_test(cases, a_full_dictionary_starts_again);
    tcase_add_test(cases, a_later_parent_is_neither_written_nor_read);
    return suite;
}
