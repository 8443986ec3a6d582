/* gem5's binary traces. Whatever is read to its end must be written back byte for byte. */
#include "formats/gem5/message.h"
#include "support/fuzzing.h"
#include "util/error.h"
#include <stdlib.h>
#include <unistd.h>

static tpk_status copy_records(tpk_reader *reader, tpk_writer *writer, tpk_error *error)
{
    tpk_record records;
    size_t count = 0;
    tpk_status status = TPK_OK;
    while ((status = tpk_reader_next_batch(reader, &records, &count, error)) == TPK_OK) {
        if (tpk_writer_write_batch(writer, &records, count, error) != TPK_OK) {
            abort();
        }
    }
    return status == TPK_END ? tpk_writer_finish(writer, error) : status;
}

static void expect_content(const fuzz_file *file, const uint8_t *data, size_t size)
{
    uint8_t *content = malloc(size + 1);
    if (pread(file->descriptor, content, size + 1, 0) != (ssize_t)size ||
        memcmp(content, data, size) != 0) {
        abort();
    }
    free(content);
}

static void write_back(const uint8_t *data, size_t size)
{
    fuzz_file source = fuzz_file_open(data, size);
    fuzz_file copy = fuzz_file_open(data, 0);
    tpk_error error;
    tpk_reader *reader = NULL;
    tpk_writer *writer = NULL;
    const tpk_write_options options = {.format = "gem5", .force = true};
    if (tpk_reader_open(source.path, &(tpk_read_options){.format = "gem5"}, &reader, &error) ==
        TPK_OK) {
        if (tpk_writer_open(copy.output, &options, &writer, &error) != TPK_OK) {
            abort();
        }
        if (copy_records(reader, writer, &error) == TPK_OK) {
            expect_content(&copy, data, size);
        }
    }
    tpk_writer_close(writer);
    tpk_reader_close(reader);
    fuzz_file_close(&copy);
    fuzz_file_close(&source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const kinds[] = {"gem5-packet", "gem5-elastic", "gem5-inst"};
    fuzz_read("gem5", data, size);
    fuzz_read(kinds[size % TPK_COUNT_OF(kinds)], data, size);
    if (size >= TPK_GEM5_MAGIC_SIZE && memcmp(data, TPK_GEM5_MAGIC, TPK_GEM5_MAGIC_SIZE) == 0) {
        write_back(data, size);
    }
    return 0;
}
