/* Stands in for libFuzzer in ordinary builds: gives a target each file of a folder. */
#include "support/fuzzing.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool replay(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 ? fopen(path, "rb") : NULL;
    if (file == NULL) {
        return false;
    }
    const size_t size = (size_t)status.st_size;
    uint8_t *data = malloc(size > 0 ? size : 1);
    const bool is_read = data != NULL && fread(data, 1, size, file) == size;
    fclose(file);
    if (is_read) {
        fprintf(stderr, "%s\n", path);
        LLVMFuzzerTestOneInput(data, size);
    }
    free(data);
    return is_read;
}

int main(int argc, char **argv)
{
    glob_t seeds;
    if (argc != 2 || chdir(argv[1]) != 0 || glob("*", 0, NULL, &seeds) != 0) {
        fprintf(stderr, "usage: %s FOLDER, which must hold seeds\n", argv[0]);
        return EXIT_FAILURE;
    }
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        if (!replay(seeds.gl_pathv[i])) {
            perror(seeds.gl_pathv[i]);
            status = EXIT_FAILURE;
        }
    }
    globfree(&seeds);
    return status;
}
