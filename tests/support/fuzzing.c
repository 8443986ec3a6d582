#include "fuzzing.h"

#include "describe.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A few valid bytes can stand for billions of records. */
enum { MAX_RECORDS = 20000 };

fuzz_file fuzz_file_open(const uint8_t *data, size_t size)
{
    fuzz_file file = {.descriptor = memfd_create("fuzz", 0), .folder = "/tmp/tpk-fuzz-XXXXXX"};
    snprintf(file.output, sizeof file.output, "/proc/self/fd/%d", file.descriptor);
    const bool has_folder = mkdtemp(file.folder) != NULL;
    snprintf(file.path, sizeof file.path, "%s/input", file.folder);
    if (file.descriptor < 0 || write(file.descriptor, data, size) != (ssize_t)size || !has_folder ||
        symlink(file.output, file.path) != 0) {
        perror("cannot make a file in memory");
        abort();
    }
    return file;
}

void fuzz_file_close(fuzz_file *file)
{
    unlink(file->path);
    rmdir(file->folder);
    close(file->descriptor);
}

void fuzz_read_with(const tpk_read_options *options, const uint8_t *data, size_t size)
{
    fuzz_file file = fuzz_file_open(data, size);
    tpk_buffer text = {0};
    tpk_error error = {0};
    tpk_reader *reader = NULL;
    tpk_status status = tpk_reader_open(file.path, options, &reader, &error);
    for (int count = 0; status == TPK_OK && count < MAX_RECORDS; count++) {
        tpk_record record;
        status = tpk_reader_next(reader, &record, &error);
        if (status == TPK_OK) {
            text.size = 0;
            describe_record(&text, &record);
        }
        if (status == TPK_OK && record.type == TPK_RECORD_GPU_INST) {
            uint64_t addresses[TPK_WARP_SIZE];
            tpk_gpu_addresses(record.gpu_inst, addresses);
        }
    }
    if (status != TPK_OK && status != TPK_END && (error.status != status || !error.message[0])) {
        fprintf(stderr, "status %d came without its message\n", (int)status);
        abort();
    }
    tpk_reader_close(reader);
    tpk_buffer_free(&text);
    fuzz_file_close(&file);
}

void fuzz_read(const char *format, const uint8_t *data, size_t size)
{
    fuzz_read_with(&(tpk_read_options){.format = format, .keep_dropped = true}, data, size);
}
