/* Any generated trace comes back from each format that can hold it. TRACEPACK_SEEDS sets how many
 * are tried. */
#include "invent.h"
#include "support/describe.h"
#include "support/testing.h"
#include "util/error.h"
#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_SEEDS = 24 };

typedef struct route {
    const char *format;
    tpk_record_type kind;
    bool best, fits_text;
    bool adds_spelling; /* its reader notes how the file was written */
} route;

#define EVERY_KIND(...)                                                                     \
    {.kind = TPK_RECORD_GPU_INST, __VA_ARGS__}, {.kind = TPK_RECORD_PACKET, __VA_ARGS__},   \
        {.kind = TPK_RECORD_NODE, __VA_ARGS__}, {.kind = TPK_RECORD_CPU_INST, __VA_ARGS__}, \
    {                                                                                       \
        .kind = TPK_RECORD_THREAD_ACCESS, __VA_ARGS__                                       \
    }

static const route routes[] = {
    EVERY_KIND(.format = "tpk"),
    EVERY_KIND(.format = "tpk", .best = true),
    EVERY_KIND(.format = "proto"),
    {"tpk", TPK_RECORD_GPU_INST, .fits_text = true},
    {"accelsim", TPK_RECORD_GPU_INST, .fits_text = true, .adds_spelling = true},
    {"tracez", TPK_RECORD_GPU_INST, .fits_text = true, .adds_spelling = true},
    {"gem5", TPK_RECORD_PACKET, .adds_spelling = true},
    {"gem5", TPK_RECORD_NODE, .adds_spelling = true},
    {"gem5", TPK_RECORD_CPU_INST, .adds_spelling = true},
    {"gem5-text", TPK_RECORD_PACKET, .fits_text = true, .adds_spelling = true},
    {"gem5-text", TPK_RECORD_NODE, .fits_text = true, .adds_spelling = true},
    {"csv", TPK_RECORD_THREAD_ACCESS, .fits_text = true, .adds_spelling = true},
};

typedef struct trial {
    const route *route;
    tpk_writer *writer;
    tpk_buffer expected, actual;
} trial;

static void describe_meaning(const route *way, tpk_buffer *text, tpk_record record)
{
    tpk_kernel kernel;
    tpk_block block;
    tpk_stream stream;
    if (way->adds_spelling && record.type == TPK_RECORD_KERNEL) {
        kernel = *record.kernel;
        kernel.file_name = NULL;
        kernel.layout = 0;
        kernel.property_count = 0;
        record.kernel = &kernel;
    } else if (way->adds_spelling && record.type == TPK_RECORD_BLOCK) {
        /* A .tracez gives every block a cluster, of zeros if it had none. */
        block = *record.block;
        block.has_cluster = true;
        record.block = &block;
    } else if (way->adds_spelling && record.type == TPK_RECORD_STREAM) {
        stream = *record.stream;
        stream.property_count = 0;
        stream.source_header.size = 0;
        record.stream = &stream;
    }
    describe_record(text, &record);
}

static void write_record(void *context, const tpk_record *record)
{
    trial *run = context;
    tpk_error error;
    assert_ok(tpk_writer_write(run->writer, record, &error), &error);
    describe_meaning(run->route, &run->expected, *record);
}

static tpk_status read_back(trial *run, const char *path, tpk_error *error)
{
    tpk_reader *reader = NULL;
    tpk_record record;
    tpk_status status =
        tpk_reader_open(path, &(tpk_read_options){.keep_dropped = true}, &reader, error);
    while (status == TPK_OK && (status = tpk_reader_next(reader, &record, error)) == TPK_OK) {
        describe_meaning(run->route, &run->actual, record);
    }
    tpk_reader_close(reader);
    return status;
}

static void try_seed(int route_index, unsigned seed)
{
    const route *way = &routes[route_index];
    char path[64];
    snprintf(path, sizeof path, "%d-%u", route_index, seed);
    trial run = {.route = way};
    tpk_error error;
    const tpk_write_options options = {.format = way->format, .best = way->best};
    assert_ok(tpk_writer_open(path, &options, &run.writer, &error), &error);
    const uint64_t state = scramble((uint64_t)route_index << 32 | seed);
    invent_trace(&(invention){{state}, way->fits_text, write_record, &run}, way->kind);
    assert_ok(tpk_writer_finish(run.writer, &error), &error);
    tpk_writer_close(run.writer);

    const bool is_same = read_back(&run, path, &error) == TPK_END &&
                         same_descriptions(&run.expected, &run.actual, &error);
    ck_assert_msg(is_same, "%s through %s, seed %u: %s", tpk_record_name(way->kind), way->format,
                  seed, error.message);
    tpk_buffer_free(&run.expected);
    tpk_buffer_free(&run.actual);
}

START_TEST(a_trace_comes_back)
{
    const char *seeds = getenv("TRACEPACK_SEEDS");
    const unsigned long count = seeds != NULL ? strtoul(seeds, NULL, 10) : DEFAULT_SEEDS;
    for (unsigned seed = 0; seed < count; seed++) {
        try_seed(_i, seed);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("round trip");
    tcase_add_loop_test(add_case(suite, "formats"), a_trace_comes_back, 0, TPK_COUNT_OF(routes));
    return suite;
}
