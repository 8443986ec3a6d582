/* A source over several readers. GPU traces are opened one at a time. Streams are opened together,
 * since the one header must name the requestors of all. */
#include <tracepack/join.h>

#include "io/join_header.h"
#include "io/reader_internal.h"
#include <stdlib.h>
#include <sys/stat.h>
#include <tracepack/fields.h>

enum { BATCH_SIZE = 1024 };

typedef struct join_input {
    const char *path;
    tpk_reader *reader; /* NULL before it is opened and after its end */
    tpk_record rest;    /* of its batch */
    size_t left;
    uint64_t time;                               /* of its next record */
    bool has_given, has_times, has_instructions; /* so far */
    tpk_map renumbered;
} join_input;

typedef struct joined_source {
    tpk_source base;
    const tpk_hooks *hooks;   /* of the whole, whose reader may outlast this source */
    tpk_read_options options; /* of the inputs */
    tpk_join_order order;
    tpk_input_info ended; /* the sums of the inputs that have */
    tpk_buffer unread_files;
    tpk_arena names;
    bool started;

    tpk_joined_header header;
    const tpk_record_kind *kind;
    const tpk_field *time, *requestor, *thread;
    uint64_t last_time;
    tpk_buffer batch;

    size_t current, count;
    join_input inputs[];
} joined_source;

static tpk_status end_input(joined_source *self, join_input *input, tpk_error *error)
{
    tpk_input_info info;
    tpk_reader_info(input->reader, &info);
    self->ended.bytes_read += info.bytes_read;
    self->ended.expanded_bytes += info.expanded_bytes;
    self->ended.is_cut_short |= info.is_cut_short;
    for (size_t i = 0; i < info.lack_count; i++) {
        tpk_add_lack(self->hooks, info.lacks[i].kind, "%s", info.lacks[i].text);
    }
    if (self->order == TPK_JOIN_BY_TIME && input->has_given && !input->has_times) {
        tpk_note_lack(self->hooks, TPK_LACK_GUESS,
                      "an input without times was merged as if each %s took one tick",
                      input->has_instructions ? "instruction" : "record");
    }
    for (size_t i = 0; i < info.unread_file_count; i++) {
        const char *name = info.unread_files[i];
        name = tpk_arena_text(&self->names, name, strlen(name));
        self->unread_files.failed |= name == NULL;
        tpk_put_bytes(&self->unread_files, &name, name != NULL ? sizeof name : 0);
    }
    tpk_reader_close(input->reader);
    input->reader = NULL;
    return self->unread_files.failed ? tpk_fail_memory(error) : TPK_OK;
}

/* Leaves `left` at 0 at the input's end. */
static tpk_status read_batch(joined_source *self, join_input *input, tpk_error *error)
{
    const tpk_status status =
        tpk_reader_next_batch(input->reader, &input->rest, &input->left, error);
    input->left = status == TPK_OK ? input->left : 0;
    return status == TPK_END ? end_input(self, input, error) : status;
}

static tpk_status open_input(joined_source *self, join_input *input, tpk_error *error)
{
    TPK_TRY(tpk_reader_open(input->path, &self->options, &input->reader, error));
    return read_batch(self, input, error);
}

static bool is_stream(const join_input *input)
{
    return input->left > 0 && input->rest.type == TPK_RECORD_STREAM;
}

static tpk_status fail_mixed(const join_input *input, tpk_error *error)
{
    return tpk_fail(error, TPK_ERROR_USAGE, "%s: a GPU trace can be joined only to GPU traces",
                    input->path);
}

static tpk_status next_of_gpu(joined_source *self, tpk_record *records, size_t *count,
                              tpk_error *error)
{
    for (;;) {
        join_input *input = &self->inputs[self->current];
        if (input->left == 0 && input->reader != NULL) {
            TPK_TRY(read_batch(self, input, error));
        }
        if (input->left > 0) {
            *records = input->rest;
            *count = input->left;
            input->left = 0;
            return records->type != TPK_RECORD_STREAM ? TPK_OK : fail_mixed(input, error);
        }
        if (self->current + 1 == self->count) {
            return TPK_END;
        }
        TPK_TRY(open_input(self, &self->inputs[++self->current], error));
    }
}

static tpk_status open_streams(joined_source *self, tpk_error *error)
{
    for (join_input *input = self->inputs; input < self->inputs + self->count; input++) {
        if (input > self->inputs) {
            TPK_TRY(open_input(self, input, error));
        }
        if (!is_stream(input)) {
            return fail_mixed(input, error);
        }
        if (tpk_joined_header_add(&self->header, input->rest.stream, &input->renumbered, error) !=
            TPK_OK) {
            tpk_prefix_error(error, "%s", input->path);
            return error->status;
        }
        input->left = 0;
    }
    self->kind = tpk_record_kind_of(self->header.stream.holds);
    self->time = tpk_field_with_role(&self->kind->table, TPK_ROLE_TIME);
    self->thread = tpk_field_with_role(&self->kind->table, TPK_ROLE_THREAD);
    self->requestor = tpk_field_with_role(&self->kind->table, TPK_ROLE_REQUESTOR);
    return tpk_buffer_reserve(&self->batch, BATCH_SIZE * self->kind->size) != NULL
               ? TPK_OK
               : tpk_fail_memory(error);
}

/* A record without a time has that of the one before it. Until an input shows a time, its
 * instructions are counted instead, or else its records. */
static void look_ahead(const joined_source *self, join_input *input)
{
    if (input->left == 0 || self->time == NULL) {
        return;
    }
    if (tpk_field_is_present(&self->kind->table, self->time, input->rest.data)) {
        input->time = tpk_field_number(self->time, input->rest.data);
        input->has_times = true;
    } else if (!input->has_times && self->order == TPK_JOIN_BY_TIME) {
        const uint64_t instructions = tpk_count_instructions(&input->rest, 1);
        input->has_instructions |= instructions > 0;
        input->time += input->has_instructions ? instructions : 1;
    }
}

/* NULL at the end. */
static join_input *choose_input(joined_source *self)
{
    join_input *chosen = NULL;
    for (join_input *input = &self->inputs[self->current]; input < self->inputs + self->count;
         input++) {
        if (input->left > 0 && (chosen == NULL || input->time < chosen->time)) {
            chosen = input;
        }
        if (self->order == TPK_JOIN_IN_ORDER) {
            break;
        }
    }
    return chosen;
}

static void set_number(const tpk_field_table *table, const tpk_field *field, uint8_t *record,
                       uint64_t value)
{
    const uint64_t flags =
        tpk_load_number(record + table->flags_offset, table->flags_size) | field->presence;
    memcpy(record + table->flags_offset, &flags, table->flags_size);
    memcpy(record + field->offset, &value, field->size);
}

/* Keeps the inputs' requestors and threads apart. */
static void mark_origin(const joined_source *self, const join_input *input, uint8_t *record)
{
    const tpk_field_table *table = &self->kind->table;
    if (input->renumbered.count > 0 && self->requestor != NULL &&
        tpk_field_is_present(table, self->requestor, record)) {
        const uint64_t id =
            tpk_map_get(&input->renumbered, tpk_field_number(self->requestor, record));
        if (id > 0) {
            set_number(table, self->requestor, record, id - 1);
        }
    }
    if (self->order == TPK_JOIN_BY_TIME && self->thread != NULL &&
        !tpk_field_is_present(table, self->thread, record)) {
        set_number(table, self->thread, record, (uint64_t)(input - self->inputs));
    }
}

static void take_record(joined_source *self, join_input *input, uint8_t *record)
{
    mark_origin(self, input, memcpy(record, input->rest.data, self->kind->size));
    if (!input->has_given && input->has_times && input->time < self->last_time) {
        tpk_notify(&self->options.hooks,
                   "%s: time goes back where this input starts; --merge interleaves inputs by time",
                   input->path);
    }
    input->has_given = true;
    self->last_time = input->time;
    input->rest.data = (const uint8_t *)input->rest.data + self->kind->size;
    input->left--;
    look_ahead(self, input);
}

static tpk_status refill(joined_source *self, tpk_error *error)
{
    for (size_t i = self->current; i < self->count; i++) {
        join_input *input = &self->inputs[i];
        if (input->left == 0 && input->reader != NULL) {
            TPK_TRY(read_batch(self, input, error));
            look_ahead(self, input);
        }
        self->current += i == self->current && input->left == 0;
        if (input->left > 0 && self->order == TPK_JOIN_IN_ORDER) {
            break;
        }
    }
    return TPK_OK;
}

/* The copies point into their inputs' batches, so the first of those to run out ends this one. */
static tpk_status next_of_streams(joined_source *self, tpk_record *records, size_t *count,
                                  tpk_error *error)
{
    TPK_TRY(refill(self, error));
    *records = (tpk_record){.type = self->header.stream.holds, .data = self->batch.data};
    *count = 0;
    for (join_input *input = NULL; *count < BATCH_SIZE && (input = choose_input(self)) != NULL;) {
        take_record(self, input, self->batch.data + (*count)++ * self->kind->size);
        if (input->left == 0) {
            break;
        }
    }
    return *count > 0 ? TPK_OK : TPK_END;
}

static tpk_status start(joined_source *self, tpk_error *error)
{
    self->started = true;
    TPK_TRY(open_input(self, self->inputs, error));
    if (is_stream(self->inputs)) {
        TPK_TRY(open_streams(self, error));
    }
    if (self->order == TPK_JOIN_BY_TIME && self->time == NULL) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "%s: this trace has no times to merge by; without --merge, inputs are "
                        "joined in order",
                        self->inputs->path);
    }
    return TPK_OK;
}

static tpk_status next(tpk_source *source, tpk_record *records, size_t *count, tpk_error *error)
{
    joined_source *self = (joined_source *)source;
    if (self->kind != NULL) {
        return next_of_streams(self, records, count, error);
    }
    if (!self->started) {
        TPK_TRY(start(self, error));
    }
    if (self->kind == NULL) {
        return next_of_gpu(self, records, count, error);
    }
    *records = (tpk_record){.type = TPK_RECORD_STREAM, .stream = &self->header.stream};
    *count = 1;
    return TPK_OK;
}

static void info(const tpk_source *source, tpk_input_info *sum)
{
    const joined_source *self = (const joined_source *)source;
    *sum = self->ended;
    sum->unread_files = (const char *const *)self->unread_files.data;
    sum->unread_file_count = self->unread_files.size / sizeof(char *);
    const size_t end = self->order == TPK_JOIN_BY_TIME ? self->count : self->current + 1;
    for (size_t i = self->current; i < end && i < self->count; i++) {
        tpk_input_info part = {0};
        if (self->inputs[i].reader != NULL) {
            tpk_reader_info(self->inputs[i].reader, &part);
        }
        sum->bytes_read += part.bytes_read;
        sum->expanded_bytes += part.expanded_bytes;
    }
}

static void close_source(tpk_source *source)
{
    joined_source *self = (joined_source *)source;
    for (size_t i = 0; i < self->count; i++) {
        tpk_reader_close(self->inputs[i].reader);
        tpk_map_free(&self->inputs[i].renumbered);
    }
    tpk_joined_header_free(&self->header);
    tpk_buffer_free(&self->unread_files);
    tpk_buffer_free(&self->batch);
    tpk_arena_free(&self->names);
    free(self);
}

/* 0 unless all are files. */
static uint64_t total_size(const char *const *paths, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        struct stat about;
        if (stat(paths[i], &about) != 0 || !S_ISREG(about.st_mode)) {
            return 0;
        }
        total += (uint64_t)about.st_size;
    }
    return total;
}

tpk_status tpk_reader_open_all(const char *const *paths, size_t count, tpk_join_order order,
                               const tpk_read_options *options, tpk_reader **reader,
                               tpk_error *error)
{
    static const tpk_source_calls calls = {.next = next, .info = info, .close = close_source};
    *reader = NULL;
    if (count <= 1) {
        return count == 1 ? tpk_reader_open(paths[0], options, reader, error)
                          : tpk_fail(error, TPK_ERROR_USAGE, "there is no input");
    }
    joined_source *self = calloc(1, sizeof *self + count * sizeof(join_input));
    if (self == NULL) {
        return tpk_fail_memory(error);
    }
    tpk_read_options outer = options != NULL ? *options : (tpk_read_options){0};
    *self = (joined_source){.base.calls = &calls, .options = outer, .order = order, .count = count};
    self->ended.total_bytes = total_size(paths, count);
    self->options.selection = (tpk_selection){0};
    self->options.keep_dropped = true;
    self->options.seekable = self->options.repeatable = outer.salvage = false;
    self->options.hooks.progress = NULL;
    for (size_t i = 0; i < count; i++) {
        self->inputs[i].path = paths[i];
    }
    return tpk_reader_from_source(&self->base, "joined inputs", &outer, &self->hooks, reader,
                                  error);
}
