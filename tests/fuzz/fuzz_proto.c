/* The plain stream. Its fields reach the writers unchanged, so they get what the reader accepts. */
#include "support/fuzzing.h"
#include "util/error.h"

static void convert(const char *path, const char *format)
{
    tpk_error error;
    tpk_reader *reader = NULL;
    tpk_writer *writer = NULL;
    const tpk_read_options options = {.format = "proto", .keep_dropped = true};
    tpk_status status = tpk_reader_open(path, &options, &reader, &error);
    if (status == TPK_OK) {
        status = tpk_writer_open("/dev/null", &(tpk_write_options){.format = format, .force = true},
                                 &writer, &error);
    }
    while (status == TPK_OK) {
        tpk_record records;
        size_t count = 0;
        status = tpk_reader_next_batch(reader, &records, &count, &error);
        if (status == TPK_OK) {
            status = tpk_writer_write_batch(writer, &records, count, &error);
        } else if (status == TPK_END && tpk_writer_finish(writer, &error) != TPK_OK) {
            break;
        }
    }
    tpk_writer_close(writer);
    tpk_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const formats[] = {"proto", "tpk", "text", "gem5", "csv"};
    fuzz_read("proto", data, size);
    fuzz_file file = fuzz_file_open(data, size);
    convert(file.path, formats[size % TPK_COUNT_OF(formats)]);
    fuzz_file_close(&file);
    return 0;
}
