/* Inputs, outputs and temporary files. */
#include "io/temp.h"
#include "support/random.h"
#include "support/testing.h"
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CONTENT_SIZE = 300000 };

static const char *const methods[] = {NULL, "gzip", "xz"};
static uint8_t content[CONTENT_SIZE];
static uint8_t seen[4 * CONTENT_SIZE];
static tpk_error error;

/* Each test works in a folder of its own. */
static void enter_folder(void)
{
    char name[] = "folderXXXXXX";
    ck_assert(mkdtemp(name) != NULL && chdir(name) == 0);
    rng random = {1};
    for (size_t i = 0; i < CONTENT_SIZE; i++) {
        content[i] = (uint8_t)('a' + random_below(&random, 16));
    }
}

static void leave_folder(void)
{
    ck_assert_int_eq(chdir(".."), 0);
}

static size_t count_files(void)
{
    size_t count = 0;
    DIR *folder = opendir(".");
    while (folder != NULL && readdir(folder) != NULL) {
        count++;
    }
    ck_assert(folder != NULL && closedir(folder) == 0);
    return count - 2;
}

static tpk_output *start_file(const char *path, tpk_output_options options, size_t size)
{
    tpk_output *output = NULL;
    assert_ok(tpk_output_open(path, &options, &output, &error), &error);
    for (size_t done = 0, piece = 1; done < size; done += piece, piece *= 3) {
        piece = piece < size - done ? piece : size - done;
        assert_ok(tpk_output_write(output, content + done, piece, &error), &error);
    }
    return output;
}

static void commit(tpk_output *output)
{
    assert_ok(tpk_output_commit(output, &error), &error);
    tpk_output_close(output);
}

static tpk_status read_all(const char *path, size_t *size)
{
    tpk_input *input = NULL;
    *size = 0;
    tpk_status status = tpk_input_open(path, &input, &error);
    for (size_t piece = 7, got = piece; status == TPK_OK && got == piece; *size += got) {
        piece *= 2;
        status = tpk_input_read(input, seen + *size, piece, &got, &error);
    }
    tpk_input_close(input);
    return status;
}

static void assert_text(const char *path, const char *expected)
{
    char *text = read_file(path, NULL);
    ck_assert_str_eq(text, expected);
    free(text);
}

START_TEST(what_is_written_is_read_back)
{
    static const size_t sizes[] = {0, 1, TPK_PEEK_SIZE, TPK_PEEK_SIZE + 1, CONTENT_SIZE};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        commit(start_file("file", (tpk_output_options){true, methods[_i]}, sizes[i]));
        size_t size = 0;
        assert_ok(read_all("file", &size), &error);
        ck_assert_uint_eq(size, sizes[i]);
        ck_assert(memcmp(seen, content, size) == 0);
    }
}
END_TEST

START_TEST(a_cut_or_changed_compressed_file_is_an_error)
{
    commit(start_file("file", (tpk_output_options){.compress = methods[_i]}, CONTENT_SIZE));
    size_t stored = 0;
    size_t size = 0;
    char *bytes = read_file("file", &stored);
    const size_t places[] = {12, 100, stored / 2, stored - 9, stored - 6, stored - 1};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        write_file("bad", bytes, places[i]);
        ck_assert_int_eq(read_all("bad", &size), TPK_ERROR_INPUT);
        assert_contains(error.message, "bad: the file is truncated");
        ck_assert(memcmp(seen, content, size) == 0);
        ck_assert(places[i] < stored / 2 || size > 0);
        bytes[places[i]] ^= 1;
        write_file("bad", bytes, stored);
        ck_assert_msg(read_all("bad", &size) == TPK_ERROR_INPUT, "byte %zu of %zu", places[i],
                      stored);
        bytes[places[i]] ^= 1;
    }
    free(bytes);
}
END_TEST

START_TEST(a_file_appears_only_when_committed)
{
    tpk_output *output = start_file("file", (tpk_output_options){0}, CONTENT_SIZE);
    assert_ok(tpk_output_flush(output, &error), &error);
    ck_assert_int_ne(access("file", F_OK), 0);
    tpk_output_close(output);
    ck_assert_uint_eq(count_files(), 0);
}
END_TEST

START_TEST(a_name_taken_meanwhile_is_not_replaced)
{
    tpk_output *output = start_file("file", (tpk_output_options){0}, 5);
    write_text("file", "theirs");
    ck_assert_int_eq(tpk_output_commit(output, &error), TPK_ERROR_IO);
    assert_contains(error.message, "already exists");
    tpk_output_close(output);
    assert_text("file", "theirs");
    ck_assert_uint_eq(count_files(), 1);
}
END_TEST

START_TEST(force_replaces_a_link_and_keeps_the_mode)
{
    write_text("target", "theirs");
    ck_assert(chmod("target", 0600) == 0 && symlink("target", "link") == 0);
    commit(start_file("link", (tpk_output_options){.force = true}, 5));
    assert_text("target", "theirs");
    struct stat about;
    ck_assert(lstat("link", &about) == 0 && about.st_mode == (S_IFREG | 0600));
}
END_TEST

START_TEST(more_files_than_descriptors_commit_together)
{
    enum { FILES = 200 };
    tpk_output *outputs[FILES];
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, limit.rlim_max}), 0);
    for (int i = 0; i < FILES; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "%d", i);
        outputs[i] = start_file(name, (tpk_output_options){0}, 3);
        assert_ok(tpk_output_flush(outputs[i], &error), &error);
    }
    for (int i = 0; i < FILES; i++) {
        commit(outputs[i]);
    }
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
    ck_assert_uint_eq(count_files(), FILES);
}
END_TEST

START_TEST(a_failed_write_is_never_committed)
{
    tpk_output *output = NULL;
    const tpk_output_options options = {.compress = methods[_i]};
    assert_ok(tpk_output_open("/dev/full", &options, &output, &error), &error);
    tpk_status status = tpk_output_write(output, content, CONTENT_SIZE, &error);
    status = status == TPK_OK ? tpk_output_flush(output, &error) : status;
    ck_assert_int_eq(status, TPK_ERROR_IO);
    assert_contains(error.message, "/dev/full: cannot write");
    ck_assert_int_eq(tpk_output_commit(output, &error), TPK_ERROR_IO);
    tpk_output_close(output);
}
END_TEST

START_TEST(a_temporary_file_has_no_name)
{
    int descriptor = -1;
    assert_ok(tpk_temp_open(".", &descriptor, &error), &error);
    ck_assert_uint_eq(count_files(), 0);
    close(descriptor);
    ck_assert_int_eq(tpk_temp_open("absent", &descriptor, &error), TPK_ERROR_IO);
    assert_contains(error.message, "absent");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("files");
    TCase *tests = add_case(suite, "files");
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_loop_test(tests, what_is_written_is_read_back, 0, 3);
    tcase_add_loop_test(tests, a_cut_or_changed_compressed_file_is_an_error, 1, 3);
    tcase_add_test(tests, a_file_appears_only_when_committed);
    tcase_add_test(tests, a_name_taken_meanwhile_is_not_replaced);
    tcase_add_test(tests, force_replaces_a_link_and_keeps_the_mode);
    tcase_add_test(tests, more_files_than_descriptors_commit_together);
    tcase_add_loop_test(tests, a_failed_write_is_never_committed, 0, 3);
    tcase_add_test(tests, a_temporary_file_has_no_name);
    return suite;
}
