/* Writes a per-thread trace as one CSV file, and a GPU trace as one for each kernel. */
#include "formats/events.h"
#include "formats/memcsv/memcsv.h"
#include "threads/lanes.h"
#include "util/affixes.h"
#include "util/array.h"
#include "util/text.h"
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ROW_ROOM = 8 * TPK_DIGITS_ROOM, WRITE_SIZE = 1 << 16 };

typedef struct csv_sink {
    tpk_sink base;
    const tpk_write_options *options;
    char *path;         /* NULL if the output is the caller's */
    tpk_buffer outputs; /* of our own, as pointers */
    tpk_output *output; /* the current one */
    bool is_folder, made_folder, has_kernel;
    tpk_map files_of_kernel;
    tpk_lanes lanes;
    tpk_buffer text;
} csv_sink;

static tpk_status open_file(csv_sink *sink, const char *path, tpk_error *error)
{
    if (tpk_buffer_reserve(&sink->outputs, sizeof sink->output) == NULL) {
        return tpk_fail_memory(error);
    }
    const tpk_output_options options = {.force = sink->options->force,
                                        .compress = tpk_compression_for(path, sink->options)};
    TPK_TRY(tpk_output_open(path, &options, &sink->output, error));
    tpk_put_bytes(&sink->outputs, &sink->output, sizeof sink->output);
    return TPK_OK;
}

static tpk_status write_text(csv_sink *sink, tpk_error *error)
{
    const size_t size = sink->text.size;
    sink->text.size = 0;
    return size > 0 ? tpk_output_write(sink->output, sink->text.data, size, error) : TPK_OK;
}

/* Any other name may still be a per-thread trace's file: the first record settles that. */
static bool names_a_file(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0) {
        return true;
    }
    if (stat(path, &status) == 0) {
        return !S_ISDIR(status.st_mode);
    }
    return strcasestr(tpk_base_name(path), ".csv") != NULL;
}

static tpk_status open_kernel_file(csv_sink *sink, uint64_t id, tpk_error *error)
{
    if (sink->is_folder) {
        TPK_TRY(write_text(sink, error));
        TPK_TRY(tpk_output_flush(sink->output, error));
    } else {
        sink->is_folder = true;
        sink->made_folder = mkdir(sink->path, 0777) == 0;
        if (!sink->made_folder && errno != EEXIST) {
            return tpk_fail_system(error, sink->path, "create the folder");
        }
    }
    const uint64_t copy = tpk_map_get(&sink->files_of_kernel, id) + 1;
    const char *compress = sink->options->compress;
    tpk_buffer path = {0};
    tpk_put_format(&path, "%s/kernel-%" PRIu64, sink->path, id);
    if (copy > 1) {
        tpk_put_format(&path, "-%" PRIu64, copy);
    }
    tpk_put_format(&path, ".csv%s", compress == NULL ? "" : compress[0] == 'x' ? ".xz" : ".gz");
    const tpk_status status = path.failed || !tpk_map_put(&sink->files_of_kernel, id, copy)
                                  ? tpk_fail_memory(error)
                                  : open_file(sink, (const char *)path.data, error);
    tpk_buffer_free(&path);
    return status;
}

static tpk_status begin_kernel(csv_sink *sink, const tpk_kernel *kernel, tpk_error *error)
{
    if (sink->is_folder || sink->output == NULL) {
        TPK_TRY(open_kernel_file(sink, kernel->id, error));
    } else if (sink->has_kernel) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "a CSV file holds one kernel, and kernel %" PRIu64 " is the second; choose "
                        "one with --kernel, or name a folder to get a file for each",
                        kernel->id);
    }
    sink->has_kernel = true;
    return TPK_OK;
}

static tpk_status begin_stream(csv_sink *sink, const tpk_stream *stream, tpk_error *error)
{
    if (stream->holds != TPK_RECORD_THREAD_ACCESS) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "the per-thread CSV holds GPU and per-thread traces, not %ss; "
                        "tpk-dump --format csv prints any trace as a table",
                        tpk_record_name(stream->holds));
    }
    return sink->output == NULL ? open_file(sink, sink->path, error) : TPK_OK;
}

/* Other writers supply this text too, and it must not spill into the pc or into another row. */
static bool stays_in_its_row(tpk_bytes extra)
{
    bool quoted = false;
    for (size_t i = 0; i < extra.size; i++) {
        quoted ^= extra.data[i] == '"';
        if (!quoted && (extra.data[i] == '\n' || extra.data[i] == '\r')) {
            return false;
        }
    }
    return extra.data[0] == ',' && !quoted;
}

static char *print_row(char *at, const tpk_thread_access *access)
{
    memcpy(at, access->is_write ? "w,0x" : "r,0x", 4);
    at = tpk_print_hex(at + 4, access->address, 1);
    const uint64_t numbers[] = {access->size, access->thread_id, access->block_id, access->warp_id,
                                access->local_id};
    for (size_t i = 0; i < TPK_COUNT_OF(numbers); i++) {
        *at = ',';
        at = tpk_print_decimal(at + 1, numbers[i]);
    }
    memcpy(at, ",0x", 4);
    return tpk_print_hex(at + 3, access->pc, 1);
}

static tpk_status write_accesses(csv_sink *sink, const tpk_thread_access *accesses, size_t count,
                                 tpk_error *error)
{
    for (size_t i = 0; i < count; i++) {
        const tpk_bytes extra = accesses[i].extra_columns;
        char *row = (char *)tpk_buffer_reserve(&sink->text, ROW_ROOM + extra.size);
        if (row == NULL) {
            return tpk_fail_memory(error);
        }
        char *at = print_row(row, &accesses[i]);
        if (extra.size > 0) {
            if (!stays_in_its_row(extra)) {
                return tpk_fail(error, TPK_ERROR_INPUT,
                                "thread %" PRIu64 " has extra columns that are not CSV with a "
                                "comma before each",
                                accesses[i].thread_id);
            }
            at = mempcpy(at, extra.data, extra.size);
        }
        *at++ = '\n';
        sink->text.size += (size_t)(at - row);
        if (sink->text.size >= WRITE_SIZE) {
            TPK_TRY(write_text(sink, error));
        }
    }
    return TPK_OK;
}

static tpk_status write_instructions(csv_sink *sink, const tpk_gpu_inst *insts, size_t count,
                                     tpk_error *error)
{
    for (size_t i = 0; i < count; i++) {
        tpk_thread_access accesses[TPK_WARP_SIZE];
        size_t lane_count = 0;
        TPK_TRY(tpk_lanes_expand(&sink->lanes, &insts[i], accesses, &lane_count, error));
        TPK_TRY(write_accesses(sink, accesses, lane_count, error));
    }
    return TPK_OK;
}

static tpk_status sink_write(tpk_sink *base, const tpk_record *records, size_t count,
                             tpk_error *error)
{
    csv_sink *sink = (csv_sink *)base;
    tpk_lanes_enter(&sink->lanes, records);
    switch (records->type) {
    case TPK_RECORD_STREAM:
        return begin_stream(sink, records->stream, error);
    case TPK_RECORD_KERNEL:
        return begin_kernel(sink, records->kernel, error);
    case TPK_RECORD_THREAD_ACCESS:
        return write_accesses(sink, records->thread_access, count, error);
    case TPK_RECORD_GPU_INST:
        return write_instructions(sink, records->gpu_inst, count, error);
    default:
        return TPK_OK;
    }
}

static tpk_status sink_finish(tpk_sink *base, tpk_error *error)
{
    csv_sink *sink = (csv_sink *)base;
    if (sink->output == NULL) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the trace has no kernel to write as CSV");
    }
    TPK_TRY(write_text(sink, error));
    if (sink->path != NULL) {
        TPK_TRY(tpk_output_flush(sink->output, error));
    }
    TPK_EACH (tpk_output *, output, sink->outputs) {
        TPK_TRY(tpk_output_commit(*output, error));
    }
    sink->made_folder = false;
    if (sink->lanes.bulk_copy_count > 0) {
        tpk_notify(&sink->options->hooks,
                   "%" PRIu64 " TMA instructions have no lanes, and so no rows in the CSV",
                   sink->lanes.bulk_copy_count);
    }
    return TPK_OK;
}

static uint64_t sink_size(const tpk_sink *base)
{
    const csv_sink *sink = (const csv_sink *)base;
    uint64_t size = 0;
    TPK_EACH (tpk_output *, output, sink->outputs) {
        size += tpk_output_size(*output);
    }
    return size;
}

static void sink_close(tpk_sink *base)
{
    csv_sink *sink = (csv_sink *)base;
    TPK_EACH (tpk_output *, output, sink->outputs) {
        tpk_output_close(*output);
    }
    if (sink->made_folder) {
        rmdir(sink->path);
    }
    tpk_buffer_free(&sink->outputs);
    tpk_buffer_free(&sink->text);
    tpk_map_free(&sink->files_of_kernel);
    tpk_lanes_free(&sink->lanes);
    free(sink->path);
    free(sink);
}

tpk_status tpk_memcsv_open_text_sink(tpk_output *output, const tpk_write_options *options,
                                     tpk_sink **sink, tpk_error *error)
{
    static const tpk_sink_calls calls = {sink_write, sink_finish, sink_size, sink_close};
    csv_sink *opened = malloc(sizeof *opened);
    if (opened == NULL) {
        return tpk_fail_memory(error);
    }
    *opened = (csv_sink){.base = {&calls}, .options = options, .output = output};
    *sink = &opened->base;
    return TPK_OK;
}

tpk_status tpk_memcsv_open_sink(const char *path, const tpk_write_options *options, tpk_sink **sink,
                                tpk_error *error)
{
    TPK_TRY(tpk_memcsv_open_text_sink(NULL, options, sink, error));
    csv_sink *opened = (csv_sink *)*sink;
    opened->path = strdup(path);
    tpk_status status = opened->path != NULL ? TPK_OK : tpk_fail_memory(error);
    if (status == TPK_OK && names_a_file(path)) {
        status = open_file(opened, path, error);
    }
    if (status != TPK_OK) {
        sink_close(*sink);
        *sink = NULL;
    }
    return status;
}
