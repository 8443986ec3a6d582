/* What fuzz targets share. */
#ifndef TESTS_SUPPORT_FUZZING_H
#define TESTS_SUPPORT_FUZZING_H

#include <tracepack.h>

/* Each target defines this, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file in memory. */
typedef struct fuzz_file {
    int descriptor;
    char folder[32];
    char path[48]; /* to read it; alone in its folder, as a kernel list opens the names beside it */
    char output[32]; /* to write it in place */
} fuzz_file;

fuzz_file fuzz_file_open(const uint8_t *data, size_t size);
void fuzz_file_close(fuzz_file *file);

/* Reads the bytes through the public reader, and looks at every field of every record. Aborts if an
 * error comes without a message. */
void fuzz_read_with(const tpk_read_options *options, const uint8_t *data, size_t size);

/* The same in a given format, dropped instructions included. */
void fuzz_read(const char *format, const uint8_t *data, size_t size);

#endif
