/* Accel-Sim's text: a kernel, grouped or raw, which is also printed again; or else a list. */
#include "formats/accelsim/header.h"
#include "formats/accelsim/list.h"
#include "support/fuzzing.h"
#include "util/error.h"

static tpk_status print_as_text(const char *from, const char *to, tpk_error *error)
{
    tpk_reader *reader = NULL;
    tpk_writer *writer = NULL;
    TPK_TRY(tpk_reader_open(from, &(tpk_read_options){.format = "accelsim"}, &reader, error));
    tpk_status status =
        tpk_writer_open(to, &(tpk_write_options){.format = "text", .force = true}, &writer, error);
    while (status == TPK_OK) {
        tpk_record records;
        size_t count = 0;
        status = tpk_reader_next_batch(reader, &records, &count, error);
        status = status == TPK_OK ? tpk_writer_write_batch(writer, &records, count, error) : status;
    }
    tpk_writer_close(writer);
    tpk_reader_close(reader);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_file source = fuzz_file_open(data, size);
    tpk_error error;
    if (tpk_header_recognize((tpk_bytes){data, size})) {
        fuzz_file printed = fuzz_file_open(data, 0);
        fuzz_read("accelsim", data, size);
        (void)print_as_text(source.path, printed.output, &error);
        fuzz_file_close(&printed);
    } else {
        /* The reader would go on to open whatever files the list names. */
        command_list list = {0};
        (void)tpk_list_recognize((tpk_bytes){data, size});
        const tpk_status status =
            tpk_list_read(&list, tpk_feed_from_path(source.path, NULL), NULL, &error);
        (void)status;
        tpk_list_free(&list);
    }
    fuzz_file_close(&source);
    return 0;
}
