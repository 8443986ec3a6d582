#include "support/written_back.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* False if the input is refused, or turns out to be in a sibling format. */
static bool convert(const char *input, const char *from, const char *output, const char *to,
                    uint64_t *stored)
{
    tpk_error error;
    tpk_reader *reader = NULL;
    tpk_writer *writer = NULL;
    tpk_status status =
        tpk_reader_open(input, &(tpk_read_options){.format = from}, &reader, &error);
    if (status == TPK_OK) {
        status = tpk_writer_open(output, &(tpk_write_options){.format = to, .force = true}, &writer,
                                 &error);
    }
    while (status == TPK_OK) {
        tpk_record records;
        size_t count = 0;
        status = tpk_reader_next_batch(reader, &records, &count, &error);
        if (status == TPK_OK && records.type == TPK_RECORD_STREAM &&
            strcmp(records.stream->name, strcmp(to, "tpk") == 0 ? from : to) != 0) {
            break;
        }
        if (status == TPK_OK && tpk_writer_write_batch(writer, &records, count, &error) != TPK_OK) {
            abort();
        }
    }
    if (status == TPK_END) {
        tpk_input_info info;
        tpk_reader_info(reader, &info);
        *stored = info.expanded_bytes;
        if (tpk_writer_finish(writer, &error) != TPK_OK) {
            abort();
        }
    }
    tpk_writer_close(writer);
    tpk_reader_close(reader);
    return status == TPK_END;
}

void fuzz_written_back(const char *format, const uint8_t *data, size_t size)
{
    fuzz_read(NULL, data, size);
    fuzz_file given = fuzz_file_open(data, size);
    fuzz_file packed = fuzz_file_open(data, 0);
    fuzz_file back = fuzz_file_open(data, 0);
    /* A .tpk takes long to set up, so only some inputs go through one. */
    const bool packs = size % 29 == 0;
    uint64_t expanded = 0;
    if (convert(given.path, format, packs ? packed.output : back.output, packs ? "tpk" : format,
                &expanded) &&
        expanded == size) {
        uint8_t *bytes = malloc(size + 1);
        if ((packs && !convert(packed.path, "tpk", back.output, format, &expanded)) ||
            pread(back.descriptor, bytes, size + 1, 0) != (ssize_t)size ||
            memcmp(bytes, data, size) != 0) {
            abort();
        }
        free(bytes);
    }
    fuzz_file_close(&given);
    fuzz_file_close(&packed);
    fuzz_file_close(&back);
}
