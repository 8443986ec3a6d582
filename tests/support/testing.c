#include "testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

TCase *add_case(Suite *suite, const char *name)
{
    TCase *test_case = tcase_create(name);
    tcase_set_timeout(test_case, 300);
    suite_add_tcase(suite, test_case);
    return test_case;
}

void write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file != NULL, "cannot create %s", path);
    ck_assert(size == 0 || fwrite(data, size, 1, file) == 1);
    ck_assert_int_eq(fclose(file), 0);
}

void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file != NULL, "cannot open %s", path);
    struct stat status;
    ck_assert_int_eq(fstat(fileno(file), &status), 0);
    const size_t length = (size_t)status.st_size;
    char *data = calloc(length + 1, 1);
    ck_assert_ptr_nonnull(data);
    ck_assert_uint_eq(fread(data, 1, length, file), length);
    ck_assert_int_eq(fclose(file), 0);
    if (size != NULL) {
        *size = length;
    }
    return data;
}
