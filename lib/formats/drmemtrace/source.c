/* Reads a drmemtrace. Threads take turns by their timestamps, as in DynamoRIO's serial analysis,
 * and a thread's file is open only from its first turn to its last. */
#include "formats/drmemtrace/drmemtrace.h"
#include "formats/drmemtrace/zip.h"
#include "util/text.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BUFFERED_ENTRIES = 2048,
    HEADER_ENTRIES = 32,
    CORE_SHARDED = 0x10000,
    TICKS_A_SECOND = 1000000
};

typedef struct open_file {
    tpk_input *input;
    bool owns_input, ended;
    tpk_unzip unzip;
    tpk_error failure; /* it waits until the entries before it are taken */
    uint64_t taken;    /* entries before the buffer */
    size_t next, size; /* in the buffer: an entry, and bytes */
    uint16_t last_type;
    tpk_dr_entry entries[BUFFERED_ENTRIES];
} open_file;

typedef struct thread_file {
    tpk_dr_thread thread;
    uint64_t turn; /* the time of its next entry */
    bool done;
    const char *name;
    open_file *file;
} thread_file;

typedef struct dr_source {
    tpk_event_source common;
    tpk_input *input;
    tpk_dr_folder folder;
    thread_file *threads;
    size_t thread_count;
    uint64_t total_bytes, closed_bytes, expanded_bytes;
    uint64_t version, file_type, process;
    thread_file *current;
    uint64_t rival_turn; /* the earliest of the other threads */
    tpk_dr_encodings encodings;
    tpk_property properties[7];
    char numbers[3][24], side_files[200];
} dr_source;

static size_t entries_left(const open_file *file)
{
    return file->size / sizeof(tpk_dr_entry) - file->next;
}

static void refill(dr_source *source, open_file *file)
{
    uint8_t *bytes = (uint8_t *)file->entries;
    file->size -= file->next * sizeof(tpk_dr_entry);
    memmove(bytes, file->entries + file->next, file->size);
    file->taken += file->next;
    file->next = 0;
    size_t added = 0;
    file->failure.status =
        tpk_unzip_read(&file->unzip, bytes + file->size, sizeof file->entries - file->size, &added,
                       &file->failure);
    file->size += added;
    file->ended = file->size < sizeof file->entries || file->failure.status != TPK_OK;
    source->expanded_bytes += added;
}

static void close_file(thread_file *thread)
{
    if (thread->file != NULL) {
        tpk_unzip_close(&thread->file->unzip);
        tpk_input_close(thread->file->owns_input ? thread->file->input : NULL);
        free(thread->file);
        thread->file = NULL;
    }
    tpk_buffer_free(&thread->thread.used_encodings);
}

static tpk_status open_thread(dr_source *source, thread_file *thread, tpk_error *error)
{
    open_file *file = thread->file = calloc(1, sizeof *file);
    char *path = NULL;
    if (file == NULL || (source->folder.path != NULL &&
                         asprintf(&path, "%s/%s", source->folder.path, thread->name) < 0)) {
        return tpk_fail_memory(error);
    }
    file->input = source->input;
    file->owns_input = path != NULL;
    const tpk_status status =
        path != NULL ? tpk_input_open_with(path, source->common.hooks, &file->input, error)
                     : TPK_OK;
    free(path);
    TPK_TRY(status);
    TPK_TRY(tpk_unzip_open(&file->unzip, file->input, error));
    refill(source, file);
    const tpk_dr_entry first = file->entries[0];
    if (entries_left(file) == 0 && file->failure.status != TPK_OK) {
        *error = file->failure;
        return error->status;
    }
    if (entries_left(file) == 0 || first.type != DR_HEADER || first.value >> 8 != 0) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: this is not a processed 64-bit drmemtrace that is plain, zipped or "
                        "gzipped: entry 1 is not its header",
                        tpk_input_name(file->input));
    }
    return TPK_OK;
}

/* Finds the thread's id and first time. A file of a core, which many threads ran on, is known by
 * its place instead. */
static void survey_header(dr_source *source, thread_file *thread)
{
    const open_file *file = thread->file;
    source->version = file->entries[0].value;
    for (size_t i = entries_left(file) < HEADER_ENTRIES ? entries_left(file) : HEADER_ENTRIES;
         i-- > 0;) {
        const tpk_dr_entry entry = file->entries[i];
        const int marker = entry.type == DR_MARKER ? entry.size : -1;
        thread->thread.blank.thread =
            entry.type == DR_THREAD ? entry.value : thread->thread.blank.thread;
        thread->turn = marker == DR_TIMESTAMP ? entry.value : thread->turn;
        source->process = entry.type == DR_PID ? entry.value : source->process;
        source->file_type = marker == DR_FILE_TYPE ? entry.value : source->file_type;
    }
    thread->thread.blank.time = thread->turn;
    thread->thread.blank.present = TPK_EVENT_HAS_TIME | TPK_EVENT_HAS_THREAD;
    thread->thread.follows_switches = source->thread_count == 1;
    if ((source->file_type & CORE_SHARDED) != 0 && source->thread_count > 1) {
        thread->thread.blank.thread = (uint64_t)(thread - source->threads);
    }
}

static tpk_status survey_threads(dr_source *source, tpk_error *error)
{
    tpk_map ids = {0};
    tpk_status status = TPK_OK;
    for (size_t i = 0; i < source->thread_count && status == TPK_OK; i++) {
        thread_file *thread = &source->threads[i];
        const char *slash = strrchr(tpk_input_name(source->input), '/');
        thread->name = source->folder.path != NULL ? source->folder.names[i]
                       : slash != NULL             ? slash + 1
                                                   : tpk_input_name(source->input);
        status = open_thread(source, thread, error);
        if (status == TPK_OK) {
            survey_header(source, thread);
            source->total_bytes += tpk_input_stored_size(thread->file->input);
            /* The system may give an id again, once its thread has ended. */
            while (tpk_map_get(&ids, thread->thread.blank.thread) != 0) {
                thread->thread.blank.thread += UINT64_C(1) << 32;
            }
            status =
                tpk_map_put(&ids, thread->thread.blank.thread, 1) ? TPK_OK : tpk_fail_memory(error);
        }
        if (source->thread_count > 1) {
            close_file(thread);
            source->expanded_bytes = 0;
        }
    }
    tpk_map_free(&ids);
    return status;
}

static tpk_status choose_thread(dr_source *source, tpk_error *error)
{
    thread_file *first = NULL;
    source->rival_turn = UINT64_MAX;
    for (thread_file *other = source->threads; other < source->threads + source->thread_count;
         other++) {
        if (!other->done && (first == NULL || other->turn < first->turn)) {
            source->rival_turn = first != NULL ? first->turn : UINT64_MAX;
            first = other;
        } else if (!other->done && other->turn < source->rival_turn) {
            source->rival_turn = other->turn;
        }
    }
    source->current = first;
    return first == NULL         ? TPK_END
           : first->file == NULL ? open_thread(source, first, error)
                                 : TPK_OK;
}

static tpk_status refuse_entry(const open_file *file, const char *cause, tpk_error *error)
{
    return tpk_fail(error, TPK_ERROR_INPUT, "%s: entry %" PRIu64 ": %s",
                    tpk_input_name(file->input), file->taken + file->next + 1, cause);
}

static tpk_status end_thread(dr_source *source, thread_file *thread, tpk_error *error)
{
    const open_file *file = thread->file;
    if (file->failure.status != TPK_OK) {
        *error = file->failure;
        return error->status;
    }
    if (file->size % sizeof(tpk_dr_entry) != 0 || file->last_type != DR_FOOTER) {
        return refuse_entry(file, "the file is truncated: it does not end with a footer", error);
    }
    source->closed_bytes += tpk_input_stored_size(file->input);
    close_file(thread);
    thread->done = true;
    source->current = NULL;
    return TPK_OK;
}

static tpk_status fill(tpk_event_source *common, tpk_error *error)
{
    dr_source *source = (dr_source *)common;
    TPK_TRY(source->current == NULL ? choose_thread(source, error) : TPK_OK);
    thread_file *thread = source->current;
    open_file *file = thread->file;
    if (entries_left(file) < DR_EVENT_ENTRIES && !file->ended) {
        refill(source, file);
    }
    if (entries_left(file) == 0) {
        return end_thread(source, thread, error);
    }
    const tpk_dr_entry *first = &file->entries[file->next];
    if (tpk_dr_ends_turn(first, source->rival_turn)) {
        thread->turn = first->value;
        source->current = NULL;
        return TPK_OK;
    }
    if (tpk_buffer_reserve(&source->encodings.list, TPK_EVENT_BATCH * sizeof(tpk_dr_encoding)) ==
        NULL) {
        return tpk_fail_memory(error);
    }
    const size_t taken =
        tpk_dr_take_events(&source->encodings, &thread->thread, first, entries_left(file),
                           file->ended, source->rival_turn, common);
    if (taken == 0) {
        return refuse_entry(file,
                            first->type == DR_BUNDLE
                                ? "bundles, which only online traces have, are not read"
                                : "its type is unknown",
                            error);
    }
    if (file->taken + file->next == 0) {
        common->events->text = (tpk_bytes){(const uint8_t *)thread->name, strlen(thread->name)};
    }
    file->last_type = first[taken - 1].type;
    file->next += taken;
    return source->encodings.list.failed || thread->thread.used_encodings.failed
               ? tpk_fail_memory(error)
               : TPK_OK;
}

static void describe_input(const tpk_source *base, tpk_input_info *info)
{
    const dr_source *source = (const dr_source *)base;
    const thread_file *current = source->current;
    info->bytes_read = source->closed_bytes +
                       (current != NULL && current->file != NULL && current->file->input != NULL
                            ? tpk_input_stored_position(current->file->input)
                            : 0);
    info->total_bytes = source->total_bytes;
    info->expanded_bytes = source->expanded_bytes;
    if (source->folder.names != NULL) {
        info->unread_files =
            (const char *const *)source->folder.names + source->folder.thread_count;
        info->unread_file_count = source->folder.count - source->folder.thread_count;
    }
}

static void close_source(tpk_source *base)
{
    dr_source *source = (dr_source *)base;
    for (size_t i = 0; source->threads != NULL && i < source->thread_count; i++) {
        close_file(&source->threads[i]);
    }
    free(source->threads);
    tpk_dr_folder_free(&source->folder);
    tpk_dr_encodings_free(&source->encodings);
    free(source);
}

static void describe_stream(dr_source *source)
{
    static const char *const keys[] = {DR_VERSION_KEY, DR_FILE_TYPE_KEY, DR_PROCESS_KEY};
    const uint64_t values[] = {source->version, source->file_type, source->process};
    tpk_stream *stream = &source->common.stream;
    tpk_event_source_describe(&source->common, tpk_format_drmemtrace.name, true);
    source->properties[0] = stream->properties[0];
    source->properties[stream->property_count++] = (tpk_property){TPK_HAS_THREADS, "yes"};
    for (size_t i = 0; i < TPK_COUNT_OF(keys); i++) {
        (void)snprintf(source->numbers[i], sizeof source->numbers[i], "%" PRIu64, values[i]);
        source->properties[stream->property_count++] = (tpk_property){keys[i], source->numbers[i]};
    }
    source->properties[stream->property_count] = (tpk_property){DR_ONE_FILE_KEY, "yes"};
    stream->property_count += source->thread_count == 1;
    const tpk_dr_folder *folder = &source->folder;
    for (size_t i = folder->thread_count, size = 0;
         i < folder->count && size < sizeof source->side_files; i++) {
        size += (size_t)snprintf(source->side_files + size, sizeof source->side_files - size,
                                 "%s%s", size > 0 ? ", " : "", folder->names[i]);
    }
    tpk_make_printable(source->side_files, strlen(source->side_files));
    source->properties[stream->property_count] =
        (tpk_property){DR_SIDE_FILES_KEY, source->side_files};
    stream->property_count += folder->count > folder->thread_count;
    stream->properties = source->properties;
    stream->tick_frequency = TICKS_A_SECOND;
}

static tpk_status find_threads(dr_source *source, tpk_error *error)
{
    const char *name = tpk_input_name(source->input);
    const tpk_input_kind kind = tpk_input_kind_of(source->input);
    if (kind == TPK_INPUT_FOLDER && !tpk_dr_list_folder(name, &source->folder)) {
        return tpk_fail_system(error, name, "read the folder");
    }
    source->thread_count = kind == TPK_INPUT_BYTES ? 1 : source->folder.thread_count;
    if (source->thread_count == 0) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: this is not a folder with files named *.trace, *.trace.zip or "
                        "*.trace.gz; DynamoRIO's drraw2trace makes those of a raw recording",
                        name);
    }
    source->threads = calloc(source->thread_count, sizeof *source->threads);
    return source->threads != NULL ? survey_threads(source, error) : tpk_fail_memory(error);
}

static tpk_status open_source(tpk_input *input, const tpk_read_options *options,
                              tpk_source **source, tpk_error *error)
{
    static const tpk_source_calls calls = {
        .next = tpk_event_source_next, .info = describe_input, .close = close_source};
    dr_source *opened = calloc(1, sizeof *opened);
    if (opened == NULL) {
        return tpk_fail_memory(error);
    }
    opened->common.base.calls = &calls;
    opened->common.fill = fill;
    opened->common.hooks = &options->hooks;
    opened->input = input;
    const tpk_status status = find_threads(opened, error);
    if (status != TPK_OK) {
        close_source(&opened->common.base);
        return status;
    }
    describe_stream(opened);
    *source = &opened->common.base;
    return TPK_OK;
}

const tpk_format tpk_format_drmemtrace = {.name = "drmemtrace",
                                          .folder_ending = "-drmemtrace",
                                          .recognize = tpk_dr_recognize,
                                          .open_source = open_source,
                                          .open_sink = tpk_dr_open_sink};
