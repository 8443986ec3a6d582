/* The generator's options, and the application that they describe. */
#include "generator.h"

#include "util/error.h"
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char usage[] =
    "usage: generate -o OUTPUT [OPTION]...\n"
    "Writes a synthetic GPU application. Equal options give equal output.\n\n"
    "  -o OUTPUT     a folder for text, else a file; - is standard output (of text, one kernel)\n"
    "  --to FORMAT   grouped (default) or raw Accel-Sim text, or a format of the library's writer\n"
    "  --shape NAME  regular, irregular, or mixed (default): programs of each kind in turn\n"
    "  --kernels N   launches (1)\n"
    "  --programs N  distinct programs, launched in turn (8)\n"
    "  --blocks N    blocks in a launch (16)\n"
    "  --size N      in place of --blocks: about this many bytes of grouped text in all\n"
    "  --warps N     warps in a block, up to 32 (8)\n"
    "  --length N    about this many instructions in a warp (200)\n"
    "  --resident N  warps that interleave in raw text (8448)\n"
    "  --sm N        the SM version (80)\n"
    "  --seed N      (1)\n\n"
    "A number may end in K, M or G, for powers of 1000.\n";

enum { KERNELS, PROGRAMS, BLOCKS, SIZE, WARPS, LENGTH, RESIDENT, SM, SEED, NUMBER_COUNT };
enum { COPY_INTERVAL = 16 };

typedef struct job {
    const char *path, *format, *shape;
    uint64_t numbers[NUMBER_COUNT];
    program *programs;
    tpk_write_options write_options;
    tpk_writer *writer; /* NULL for text */
    tpk_output *list;   /* NULL unless text goes to a folder */
} job;

static bool parse_number(const char *text, uint64_t *value)
{
    char *end = NULL;
    *value = strtoull(text, &end, 10);
    const char *const suffixes = "KMG";
    const char *suffix = *end != '\0' ? strchr(suffixes, *end) : NULL;
    for (const char *power = suffixes; suffix != NULL && power <= suffix; power++) {
        *value *= 1000;
    }
    return end != text && end[suffix != NULL] == '\0';
}

static bool parse_options(job *task, int argc, char **argv)
{
    static const struct option options[] = {{"kernels", 1, NULL, KERNELS},
                                            {"programs", 1, NULL, PROGRAMS},
                                            {"blocks", 1, NULL, BLOCKS},
                                            {"size", 1, NULL, SIZE},
                                            {"warps", 1, NULL, WARPS},
                                            {"length", 1, NULL, LENGTH},
                                            {"resident", 1, NULL, RESIDENT},
                                            {"sm", 1, NULL, SM},
                                            {"seed", 1, NULL, SEED},
                                            {"to", 1, NULL, 't'},
                                            {"shape", 1, NULL, 's'},
                                            {"help", 0, NULL, 'h'},
                                            {NULL, 0, NULL, 0}};
    for (int code = 0; (code = getopt_long(argc, argv, "o:", options, NULL)) != -1;) {
        if (code == 'o') {
            task->path = optarg;
        } else if (code == 't') {
            task->format = optarg;
        } else if (code == 's') {
            task->shape = optarg;
        } else if (code >= NUMBER_COUNT || !parse_number(optarg, &task->numbers[code]) ||
                   (task->numbers[code] == 0 && code != SEED)) {
            return false;
        }
    }
    const bool is_shape = strcmp(task->shape, "regular") == 0 ||
                          strcmp(task->shape, "irregular") == 0 ||
                          strcmp(task->shape, "mixed") == 0;
    return optind == argc && task->path != NULL && is_shape && task->numbers[WARPS] <= 32;
}

static launch plan_launch(const job *task, const program *code, uint64_t index)
{
    const uint64_t *numbers = task->numbers;
    launch call = {.program = code,
                   .warps_per_block = (unsigned)numbers[WARPS],
                   .seed = scramble(scramble(numbers[SEED]) + index),
                   .kernel = {.name = code->name,
                              .id = index + 1,
                              .grid = {(uint32_t)numbers[BLOCKS], 1, 1},
                              .block = {(uint32_t)numbers[WARPS] * TPK_WARP_SIZE, 1, 1},
                              .shared_bytes = code->shared_bytes,
                              .registers = code->registers,
                              .sm_version = (uint32_t)numbers[SM],
                              .shared_base = 0x7f4000000000,
                              .local_base = 0x7f3ffe000000}};
    /* Launches pass a few buffers to one another. */
    rng buffers = {call.seed};
    for (unsigned i = 0; i < ARRAY_COUNT; i++) {
        const uint64_t buffer = 4 * i + random_below(&buffers, 4);
        call.arrays[i] = 0x7f2000000000 + buffer * 0x40200000;
    }
    if (numbers[SIZE] > 0) {
        const uint64_t block_size = text_size_of_block(&call, 0);
        call.kernel.grid.x = (uint32_t)(1 + numbers[SIZE] / numbers[KERNELS] / (block_size + 1));
    }
    return call;
}

static tpk_status open_in_folder(const job *task, const char *name, tpk_output **output,
                                 tpk_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", task->path, name);
    const tpk_output_options options = {.force = true};
    return tpk_output_open(strcmp(task->path, "-") == 0 ? "-" : path, &options, output, error);
}

static tpk_status print_launch(const job *task, const launch *call, tpk_error *error)
{
    const bool is_raw = strcmp(task->format, "raw") == 0;
    char name[64];
    const int size = snprintf(name, sizeof name, "kernel-%" PRIu64 ".trace%s", call->kernel.id,
                              is_raw ? "" : "g");
    tpk_output *output = NULL;
    TPK_TRY(open_in_folder(task, name, &output, error));
    tpk_status status = is_raw ? print_raw(call, task->numbers[RESIDENT], output, error)
                               : print_grouped(call, output, error);
    if (status == TPK_OK) {
        status = tpk_output_commit(output, error);
    }
    tpk_output_close(output);
    name[size] = '\n';
    return status != TPK_OK || task->list == NULL
               ? status
               : tpk_output_write(task->list, name, (size_t)size + 1, error);
}

static tpk_status write_copy(const job *task, const tpk_copy *copy, tpk_error *error)
{
    if (task->writer != NULL) {
        return tpk_writer_write(task->writer, &(tpk_record){TPK_RECORD_COPY, {copy}}, error);
    }
    char line[64];
    const int size = snprintf(line, sizeof line, "MemcpyHtoD,0x%016" PRIx64 ",%" PRIu64 "\n",
                              copy->address, copy->size);
    return task->list != NULL ? tpk_output_write(task->list, line, (size_t)size, error) : TPK_OK;
}

static tpk_status open_outputs(job *task, tpk_error *error)
{
    const bool is_raw = strcmp(task->format, "raw") == 0;
    if (!is_raw && strcmp(task->format, "grouped") != 0) {
        task->write_options = (tpk_write_options){.format = task->format, .force = true};
        return tpk_writer_open(task->path, &task->write_options, &task->writer, error);
    }
    if (strcmp(task->path, "-") == 0) {
        return task->numbers[KERNELS] == 1
                   ? TPK_OK
                   : tpk_fail(error, TPK_ERROR_USAGE, "text on standard output holds one kernel");
    }
    if (mkdir(task->path, 0777) != 0 && errno != EEXIST) {
        return tpk_fail_system(error, task->path, "create");
    }
    return open_in_folder(task, is_raw ? "kernelslist" : "kernelslist.g", &task->list, error);
}

static tpk_status generate(job *task, tpk_error *error)
{
    task->programs = calloc(task->numbers[PROGRAMS], sizeof(program));
    if (task->programs == NULL) {
        return tpk_fail_memory(error);
    }
    TPK_TRY(open_outputs(task, error));
    for (uint64_t i = 0, turn = 0; i < task->numbers[KERNELS]; i++) {
        if (i < task->numbers[PROGRAMS]) {
            const bool irregular = task->shape[0] == 'i' || (task->shape[0] == 'm' && i % 2 == 1);
            invent_program(&task->programs[i], scramble(task->numbers[SEED]) + scramble(i),
                           irregular, task->numbers[LENGTH]);
        }
        const launch call = plan_launch(task, &task->programs[turn], i);
        turn = turn + 1 < task->numbers[PROGRAMS] ? turn + 1 : 0;
        if (i % COPY_INTERVAL == 0) {
            const uint64_t size = UINT64_C(4) * call.kernel.grid.x * call.kernel.block.x;
            TPK_TRY(write_copy(task, &(tpk_copy){.address = call.arrays[0], .size = size}, error));
        }
        TPK_TRY(task->writer != NULL ? write_launch(&call, task->writer, error)
                                     : print_launch(task, &call, error));
    }
    if (task->writer != NULL) {
        return tpk_writer_finish(task->writer, error);
    }
    return task->list != NULL ? tpk_output_commit(task->list, error) : TPK_OK;
}

int main(int argc, char **argv)
{
    job task = {.format = "grouped",
                .shape = "mixed",
                .numbers = {[KERNELS] = 1,
                            [PROGRAMS] = 8,
                            [BLOCKS] = 16,
                            [WARPS] = 8,
                            [LENGTH] = 200,
                            [RESIDENT] = 8448,
                            [SM] = 80,
                            [SEED] = 1}};
    if (!parse_options(&task, argc, argv)) {
        fputs(usage, stderr);
        return 2;
    }
    tpk_error error;
    const tpk_status status = generate(&task, &error);
    if (status != TPK_OK) {
        fprintf(stderr, "generate: %s\n", error.message);
    }
    tpk_writer_close(task.writer);
    tpk_output_close(task.list);
    free(task.programs);
    return status == TPK_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
