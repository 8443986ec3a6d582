/* Writes a drmemtrace back: a folder with a file for each thread, or one such file. A slice gets
 * the headers and footers that it lacks. */
#include "formats/drmemtrace/drmemtrace.h"
#include "formats/drmemtrace/zip.h"
#include "util/bits.h"
#include "util/hash.h"
#include "util/text.h"
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITE_SIZE = 1 << 15, LONGEST_NAME = 200, ID_SIZE = 4 };

typedef struct thread_output {
    tpk_zip zip;
    tpk_buffer entries, used_encodings;
    uint64_t thread;
    uint16_t last_type;
    bool is_sealed;
} thread_output;

typedef struct dr_sink {
    tpk_sink base;
    const tpk_write_options *options;
    char *path;
    bool is_folder, made_folder, has_one_file;
    uint64_t version, file_type, process;
    tpk_buffer outputs; /* pointers */
    tpk_map number_of_thread, names;
    thread_output *current;
    tpk_dr_encodings encodings;
} dr_sink;

static size_t output_count(const dr_sink *sink)
{
    return sink->outputs.size / sizeof(thread_output *);
}

static thread_output *output_at(const dr_sink *sink, size_t index)
{
    return ((thread_output **)sink->outputs.data)[index];
}

TPK_INLINE void put_entry(thread_output *output, unsigned type, unsigned size, uint64_t value)
{
    const tpk_dr_entry entry = {(uint16_t)type, (uint16_t)size, value};
    tpk_put_bytes(&output->entries, &entry, sizeof entry);
    output->last_type = entry.type;
}

static tpk_status write_entries(thread_output *output, tpk_error *error)
{
    const tpk_bytes bytes = {output->entries.data, output->entries.size};
    output->entries.size = 0;
    if (output->entries.failed || output->used_encodings.failed) {
        return tpk_fail_memory(error);
    }
    return bytes.size > 0 ? tpk_zip_write(&output->zip, bytes, error) : TPK_OK;
}

static tpk_status seal_output(thread_output *output, tpk_error *error)
{
    if (output->last_type != DR_FOOTER) {
        if (output->last_type != DR_THREAD_EXIT) {
            put_entry(output, DR_THREAD_EXIT, ID_SIZE, output->thread);
        }
        put_entry(output, DR_FOOTER, 0, 0);
    }
    output->is_sealed = true;
    TPK_TRY(write_entries(output, error));
    tpk_buffer_free(&output->entries);
    tpk_buffer_free(&output->used_encodings);
    return tpk_zip_seal(&output->zip, error);
}

static bool has_file_ending(const char *name)
{
    const char *ending = strrchr(name, '.');
    return ending != NULL && (strcmp(ending, ".zip") == 0 || strcmp(ending, ".gz") == 0 ||
                              strcmp(ending, ".trace") == 0);
}

/* A name from a trace is used only if it is plainly that of a thread's file, and still free. */
static void put_file_name(dr_sink *sink, const tpk_event *first, tpk_buffer *path)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-";
    char name[LONGEST_NAME + 1] = "";
    if (first->code == TPK_CODE_DR_ENTRY + DR_HEADER && first->text.size - 1 < LONGEST_NAME) {
        memcpy(name, first->text.data, first->text.size);
    }
    if (has_file_ending(name) && name[0] != '.' && name[strspn(name, allowed)] == '\0' &&
        tpk_dr_names_a_thread(name) &&
        tpk_map_get(&sink->names, tpk_hash(name, strlen(name), 0)) == 0) {
        tpk_put_format(path, "%s/%s", sink->path, name);
    } else {
        tpk_put_format(path, "%s/drmemtrace.slice.%" PRIu64 ".%04zu.trace.zip", sink->path,
                       first->thread, output_count(sink));
    }
    const char *chosen = path->failed ? "" : strrchr((const char *)path->data, '/') + 1;
    path->failed |= !tpk_map_put(&sink->names, tpk_hash(chosen, strlen(chosen), 0), 1);
}

static tpk_status open_file(dr_sink *sink, thread_output *output, const tpk_event *first,
                            tpk_error *error)
{
    if (!sink->is_folder) {
        return output_count(sink) == 1
                   ? tpk_zip_open(&output->zip, sink->path, sink->options->force, error)
                   : tpk_fail(error, TPK_ERROR_USAGE,
                              "a drmemtrace file holds one thread; choose one with --thread, or "
                              "name a folder");
    }
    if (output_count(sink) == 1 && !(sink->made_folder = mkdir(sink->path, 0777) == 0) &&
        errno != EEXIST) {
        return tpk_fail_system(error, sink->path, "create the folder");
    }
    tpk_buffer path = {0};
    put_file_name(sink, first, &path);
    const tpk_status status = path.failed ? tpk_fail_memory(error)
                                          : tpk_zip_open(&output->zip, (const char *)path.data,
                                                         sink->options->force, error);
    tpk_buffer_free(&path);
    return status;
}

static tpk_status add_output(dr_sink *sink, const tpk_event *first, tpk_error *error)
{
    thread_output *output = tpk_buffer_reserve(&sink->outputs, sizeof output) != NULL
                                ? calloc(1, sizeof *output)
                                : NULL;
    if (output == NULL) {
        return tpk_fail_memory(error);
    }
    tpk_put_bytes(&sink->outputs, &output, sizeof output);
    sink->current = output;
    output->thread = first->thread;
    if (!tpk_map_put(&sink->number_of_thread, first->thread, output_count(sink))) {
        return tpk_fail_memory(error);
    }
    if (first->code != TPK_CODE_DR_ENTRY + DR_HEADER) {
        put_entry(output, DR_HEADER, 0, sink->version);
        put_entry(output, DR_MARKER, DR_VERSION, sink->version);
        put_entry(output, DR_MARKER, DR_FILE_TYPE, sink->file_type);
        put_entry(output, DR_THREAD, ID_SIZE, first->thread);
        put_entry(output, DR_PID, ID_SIZE, sink->process);
        put_entry(output, DR_MARKER, DR_LINE_SIZE, 64);
        put_entry(output, DR_MARKER, DR_PAGE_SIZE, 4096);
        put_entry(output, DR_MARKER, DR_TIMESTAMP, first->time);
        put_entry(output, DR_MARKER, DR_CPU, UINT64_MAX);
    }
    return open_file(sink, output, first, error);
}

/* A file is sealed when another thread follows its footer, so that only live threads keep one open.
 */
static tpk_status switch_output(dr_sink *sink, const tpk_event *event, tpk_error *error)
{
    if (sink->current != NULL && sink->current->last_type == DR_FOOTER) {
        TPK_TRY(seal_output(sink->current, error));
    }
    const uint64_t number = tpk_map_get(&sink->number_of_thread, event->thread);
    sink->current = number != 0 ? output_at(sink, number - 1) : NULL;
    return sink->current == NULL || sink->current->is_sealed ? add_output(sink, event, error)
                                                             : TPK_OK;
}

static void put_instruction(dr_sink *sink, thread_output *output, const tpk_event *event)
{
    const tpk_bytes encoding = event->encoding;
    const uint64_t number = encoding.size - 1 < TPK_MAX_EVENT_ENCODING
                                ? tpk_dr_number_encoding(&sink->encodings, event->pc, encoding)
                                : 0;
    if (number != 0 && (tpk_dr_is_first_use(&output->used_encodings, number)
                            ? event->layout != DR_ENCODING_OMITTED
                            : event->layout == DR_ENCODING_REPEATED)) {
        const uint8_t *bytes = tpk_dr_encoding_at(&sink->encodings, number)->bytes;
        for (unsigned at = 0; at < encoding.size; at += 8) {
            put_entry(output, DR_ENCODING,
                      encoding.size - at < 8 ? (unsigned)encoding.size - at : 8,
                      tpk_load64(bytes + at));
        }
    }
    if (event->present & TPK_EVENT_HAS_VALUE) {
        put_entry(output, DR_MARKER, DR_BRANCH_TARGET, event->value);
    }
    const unsigned type = event->code - (unsigned)TPK_CODE_DR_ENTRY;
    const bool has_way = type == DR_CONDITIONAL && (event->present & TPK_EVENT_HAS_TAKEN) != 0;
    put_entry(output, has_way ? DR_UNTAKEN - (unsigned)event->taken : type, event->length,
              event->pc);
}

static tpk_status put_event(dr_sink *sink, thread_output *output, const tpk_event *event,
                            tpk_error *error)
{
    const unsigned type = event->code - (unsigned)TPK_CODE_DR_ENTRY;
    const unsigned marker = event->code - (unsigned)TPK_CODE_DR_MARKER;
    if (marker < DR_MARKERS) {
        put_entry(output, DR_MARKER, marker, marker == DR_TIMESTAMP ? event->time : event->value);
    } else if (event->kind == TPK_EVENT_INSTRUCTION) {
        put_instruction(sink, output, event);
    } else if (event->access_count > 0) {
        put_entry(output, type, event->accesses->size, event->accesses->address);
    } else {
        put_entry(output, type, event->length,
                  event->present & TPK_EVENT_HAS_VALUE ? event->value : event->pc);
    }
    if (marker == DR_CHUNK_FOOTER) {
        output->used_encodings.size = 0;
        TPK_TRY(write_entries(output, error));
        return tpk_zip_end_member(&output->zip, error);
    }
    return output->entries.size >= WRITE_SIZE ? write_entries(output, error) : TPK_OK;
}

static tpk_status refuse_trace(tpk_error *error)
{
    return tpk_fail(error, TPK_ERROR_USAGE,
                    "only what was read from a drmemtrace can be written as one");
}

static uint64_t number_in(const tpk_stream *stream, const char *key)
{
    const char *text = tpk_setting(stream->properties, stream->property_count, key);
    return text != NULL ? strtoull(text, NULL, 10) : 0;
}

static tpk_status write_records(tpk_sink *base, const tpk_record *records, size_t count,
                                tpk_error *error)
{
    dr_sink *sink = (dr_sink *)base;
    if (records->type == TPK_RECORD_STREAM && records->stream->holds == TPK_RECORD_EVENT) {
        const tpk_stream *stream = records->stream;
        sink->version = number_in(stream, DR_VERSION_KEY);
        sink->file_type = number_in(stream, DR_FILE_TYPE_KEY);
        sink->process = number_in(stream, DR_PROCESS_KEY);
        const char *side_files =
            tpk_setting(stream->properties, stream->property_count, DR_SIDE_FILES_KEY);
        if (side_files != NULL && sink->is_folder) {
            tpk_note_lack(
                &sink->options->hooks, TPK_LACK_LOSS,
                "only the threads' files are written; copy these from the original folder: %s",
                side_files);
        }
        sink->has_one_file =
            tpk_setting(stream->properties, stream->property_count, DR_ONE_FILE_KEY) != NULL;
        return TPK_OK;
    }
    for (size_t i = 0; i < count; i++) {
        const tpk_event *event = records->type == TPK_RECORD_EVENT ? &records->event[i] : NULL;
        if (event == NULL || event->code < TPK_CODE_DR_ENTRY || event->code >= TPK_CODE_LINE) {
            return refuse_trace(error);
        }
        const bool starts_file =
            event->code == TPK_CODE_DR_ENTRY + DR_HEADER && event->text.size > 0;
        if (sink->current == NULL || starts_file ||
            (event->thread != sink->current->thread && !sink->has_one_file)) {
            TPK_TRY(switch_output(sink, event, error));
        }
        TPK_TRY(put_event(sink, sink->current, event, error));
    }
    return sink->encodings.list.failed ? tpk_fail_memory(error) : TPK_OK;
}

/* Another trace's threads would be read as part of this one. */
static tpk_status check_folder(const dr_sink *sink, tpk_error *error)
{
    tpk_dr_folder folder;
    tpk_status status = tpk_dr_list_folder(sink->path, &folder)
                            ? TPK_OK
                            : tpk_fail_system(error, sink->path, "read the folder");
    for (size_t i = 0; i < folder.thread_count && status == TPK_OK; i++) {
        if (tpk_map_get(&sink->names, tpk_hash(folder.names[i], strlen(folder.names[i]), 0)) == 0 ||
            strcmp(folder.path, sink->path) != 0) {
            status = tpk_fail(error, TPK_ERROR_IO,
                              "%s/%s is of another trace; remove it, or name another folder",
                              folder.path, folder.names[i]);
        }
    }
    tpk_dr_folder_free(&folder);
    return status;
}

static tpk_status finish(tpk_sink *base, tpk_error *error)
{
    dr_sink *sink = (dr_sink *)base;
    if (output_count(sink) == 0) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the trace has no thread to write");
    }
    for (size_t i = 0; i < output_count(sink); i++) {
        TPK_TRY(output_at(sink, i)->is_sealed ? TPK_OK : seal_output(output_at(sink, i), error));
    }
    TPK_TRY(sink->is_folder ? check_folder(sink, error) : TPK_OK);
    for (size_t i = 0; i < output_count(sink); i++) {
        TPK_TRY(tpk_destination_commit(&output_at(sink, i)->zip.destination, error));
    }
    sink->made_folder = false;
    return TPK_OK;
}

static uint64_t size_of(const tpk_sink *base)
{
    const dr_sink *sink = (const dr_sink *)base;
    uint64_t size = 0;
    for (size_t i = 0; i < output_count(sink); i++) {
        size += output_at(sink, i)->zip.destination.size;
    }
    return size;
}

static void close_sink(tpk_sink *base)
{
    dr_sink *sink = (dr_sink *)base;
    for (size_t i = 0; i < output_count(sink); i++) {
        thread_output *output = output_at(sink, i);
        tpk_zip_close(&output->zip);
        tpk_buffer_free(&output->entries);
        tpk_buffer_free(&output->used_encodings);
        free(output);
    }
    if (sink->made_folder) {
        rmdir(sink->path);
    }
    tpk_buffer_free(&sink->outputs);
    tpk_map_free(&sink->number_of_thread);
    tpk_map_free(&sink->names);
    tpk_dr_encodings_free(&sink->encodings);
    free(sink->path);
    free(sink);
}

tpk_status tpk_dr_open_sink(const char *path, const tpk_write_options *options, tpk_sink **sink,
                            tpk_error *error)
{
    static const tpk_sink_calls calls = {
        .write = write_records, .finish = finish, .size = size_of, .close = close_sink};
    dr_sink *opened = malloc(sizeof *opened);
    char *copy = strdup(path);
    if (opened == NULL || copy == NULL) {
        free(opened);
        free(copy);
        return tpk_fail_memory(error);
    }
    struct stat about;
    const bool is_file =
        strcmp(path, "-") == 0 ||
        (stat(path, &about) == 0 ? !S_ISDIR(about.st_mode) : has_file_ending(path));
    *opened = (dr_sink){.base = {&calls}, .options = options, .path = copy, .is_folder = !is_file};
    *sink = &opened->base;
    return TPK_OK;
}
