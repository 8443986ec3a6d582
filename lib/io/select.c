/* The stage that selects kernels, blocks and warps. A kernel or block is held back until something
 * in it is selected, and copies and commands until a kernel is. */
#include "io/stages.h"

#include "io/selector.h"
#include "util/arena.h"
#include "util/ranges.h"
#include "util/text.h"

typedef struct selecting_source {
    tpk_stage stage;
    tpk_selector selector;
    tpk_record_type depth; /* the innermost record that the selection has a condition on */
    uint32_t marks;        /* for a kernel's layout */
    bool matched;
    tpk_kernel kernel; /* the latest, marked as a slice */
    tpk_buffer held;   /* of tpk_record: copies and commands, then a kernel, block and warp */
    size_t held_given; /* bytes of it already yielded */
    bool releasing;
    tpk_arena copies;                  /* what the held copies and commands point to */
    const tpk_thread_access *accesses; /* the rest of a batch that is being yielded in runs */
    size_t access_count;
    bool found[]; /* for each range of kernel ids, then for each block */
} selecting_source;

static const void *clone_command(tpk_arena *arena, const tpk_record *record)
{
    const bool is_copy = record->type == TPK_RECORD_COPY;
    const char *text = is_copy ? record->copy->trailing_text : record->command->text;
    const char *own_text = text != NULL ? tpk_arena_text(arena, text, strlen(text)) : NULL;
    void *clone = tpk_arena_take(arena, tpk_record_size(record->type));
    if (clone == NULL || (text != NULL && own_text == NULL)) {
        return NULL;
    }
    if (is_copy) {
        *(tpk_copy *)clone = *record->copy;
        ((tpk_copy *)clone)->trailing_text = own_text;
    } else {
        *(tpk_command *)clone = (tpk_command){own_text};
    }
    return clone;
}

/* Forgets the held kernel or block that a record of this type leaves. */
static void leave(selecting_source *self, tpk_record_type type)
{
    const tpk_record_type level = type > TPK_RECORD_KERNEL ? type : TPK_RECORD_KERNEL;
    const tpk_record *held = (const tpk_record *)self->held.data;
    size_t count = self->held.size / sizeof *held;
    while (count > 0 && held[count - 1].type >= level) {
        count--;
    }
    self->held.size = count * sizeof *held;
}

static uint64_t place_of(tpk_dim3 block, tpk_dim3 grid)
{
    return block.x + grid.x * (block.y + (uint64_t)grid.y * block.z);
}

static bool has_place(const tpk_selection *selection, uint64_t place)
{
    const tpk_ranges places = selection->block_places;
    return places.count == 0 || tpk_ranges_hold(places.items, places.count, place);
}

static bool accepts(selecting_source *self, const tpk_record *record)
{
    const tpk_selection *selection = &self->selector.selection;
    switch (record->type) {
    case TPK_RECORD_KERNEL:
        return tpk_selects_kernel(&self->selector, record->kernel);
    case TPK_RECORD_BLOCK:
        return tpk_selects_block(selection, record->block->id) &&
               has_place(selection, place_of(record->block->id, self->kernel.grid));
    case TPK_RECORD_WARP:
        return !selection->has_warp || record->warp->id == selection->warp;
    default:
        return !selection->without_commands;
    }
}

static void forget_held(selecting_source *self)
{
    self->held.size = self->held_given = 0;
    self->releasing = false;
    tpk_arena_reset(&self->copies);
}

static void select_skip(tpk_source *source, tpk_record_type contents_of)
{
    selecting_source *self = (selecting_source *)source;
    if (self->releasing) { /* the inner source is past that record already */
        self->stage.skipped = contents_of;
        forget_held(self);
    } else {
        tpk_stage_skip(source, contents_of);
    }
}

static tpk_status check_stream(selecting_source *self, const tpk_stream *stream, tpk_error *error)
{
    const tpk_selection *selection = &self->selector.selection;
    const bool has_blocks = stream->holds == TPK_RECORD_THREAD_ACCESS;
    self->matched = !tpk_selects_parts(selection);
    if (self->matched ||
        (has_blocks && selection->kernel_id_count == 0 && selection->kernel_name == NULL)) {
        return TPK_OK;
    }
    return tpk_fail(error, TPK_ERROR_USAGE, "%s: a trace of %s records has no %s to select",
                    self->stage.setup->name, tpk_record_name(stream->holds),
                    has_blocks ? "kernels" : "kernels, blocks or warps");
}

/* Holds or rejects a record other than an instruction. */
static tpk_status consider(selecting_source *self, tpk_record record, tpk_error *error)
{
    leave(self, record.type);
    if (!accepts(self, &record)) {
        if (record.type >= TPK_RECORD_KERNEL) {
            select_skip(&self->stage.base, record.type);
        }
        return TPK_OK;
    }
    if (record.type < TPK_RECORD_KERNEL) {
        record.data = clone_command(&self->copies, &record);
    } else if (record.type == TPK_RECORD_KERNEL) {
        self->kernel = *record.kernel;
        self->kernel.layout |= self->marks;
        record.kernel = &self->kernel;
    }
    tpk_put_bytes(&self->held, &record, sizeof record);
    self->releasing = record.type >= self->depth;
    self->matched |= self->releasing;
    return record.data == NULL || self->held.failed ? tpk_fail_memory(error) : TPK_OK;
}

static void release_one(selecting_source *self, tpk_record *record)
{
    memcpy(record, self->held.data + self->held_given, sizeof *record);
    self->held_given += sizeof *record;
    if (self->held_given == self->held.size) { /* this last one is no copy or command */
        forget_held(self);
    }
}

/* Notes which of the wanted kernel ids and blocks a record answers. */
static void tick_off(selecting_source *self, const tpk_record *record)
{
    const tpk_selection *selection = &self->selector.selection;
    if (record->type == TPK_RECORD_KERNEL) {
        const tpk_selection near = tpk_ranges_near(&self->selector, record->kernel->id);
        for (size_t i = 0; i < near.kernel_id_count; i++) {
            const tpk_selection one = {.kernel_ids = &near.kernel_ids[i], .kernel_id_count = 1};
            self->found[one.kernel_ids - selection->kernel_ids] |=
                tpk_selects_kernel_id(&one, record->kernel->id);
        }
    }
    for (size_t i = 0; record->type == TPK_RECORD_BLOCK && i < selection->block_count; i++) {
        const tpk_selection one = {.blocks = &selection->blocks[i], .block_count = 1};
        self->found[selection->kernel_id_count + i] |= tpk_selects_block(&one, record->block->id);
    }
}

static bool take_access(selecting_source *self, const tpk_thread_access *access)
{
    const tpk_selection *selection = &self->selector.selection;
    const tpk_block block = {.id = {(uint32_t)access->block_id, 0, 0}};
    if ((selection->has_warp && access->warp_id != selection->warp) ||
        (selection->block_count > 0 && access->block_id > UINT32_MAX) ||
        !tpk_selects_block(selection, block.id) || !has_place(selection, access->block_id)) {
        return false;
    }
    tick_off(self, &(tpk_record){.type = TPK_RECORD_BLOCK, .block = &block});
    self->matched = true;
    return true;
}

/* Yields the next run of selected accesses in the current batch, if it has one. */
static bool take_accesses(selecting_source *self, tpk_record *records, size_t *count)
{
    for (; self->access_count > 0; self->accesses++, self->access_count--) {
        size_t length = 0;
        while (length < self->access_count && take_access(self, &self->accesses[length])) {
            length++;
        }
        if (length > 0) {
            *records =
                (tpk_record){.type = TPK_RECORD_THREAD_ACCESS, .thread_access = self->accesses};
            *count = length;
            self->accesses += length;
            self->access_count -= length;
            return true;
        }
    }
    return false;
}

/* A slice that lacks part of what was asked for must not pass for complete. */
static tpk_status end_selection(selecting_source *self, tpk_error *error)
{
    if (!self->matched) {
        return tpk_stage_fail_empty(&self->stage, self->depth, error);
    }
    const tpk_selection *selection = &self->selector.selection;
    const size_t id_count = selection->kernel_id_count;
    tpk_buffer text = {0};
    for (size_t i = 0; i < id_count + selection->block_count; i++) {
        if (self->found[i]) {
            continue;
        }
        self->found[i] = true; /* the end may be reached again */
        tpk_put_text(&text, text.size > 0 ? "," : "");
        tpk_put_text(&text,
                     tpk_describe_selection(
                         i < id_count ? &(tpk_selection){.kernel_ids = &selection->kernel_ids[i],
                                                         .kernel_id_count = 1}
                                      : &(tpk_selection){.blocks = &selection->blocks[i - id_count],
                                                         .block_count = 1})
                         .text);
    }
    if (text.size > 0) {
        tpk_note_lack(&self->stage.setup->options->hooks, TPK_LACK_SELECTION,
                      "the selection finds nothing of%.*s", (int)text.size,
                      (const char *)text.data);
    }
    tpk_buffer_free(&text);
    return TPK_END;
}

static tpk_status select_next(tpk_source *source, tpk_record *records, size_t *count,
                              tpk_error *error)
{
    selecting_source *self = (selecting_source *)source;
    while (!self->releasing) {
        if (take_accesses(self, records, count)) {
            return TPK_OK;
        }
        const tpk_status status = tpk_stage_pull(&self->stage, records, count, error);
        if (status != TPK_OK) {
            return status == TPK_END ? end_selection(self, error) : status;
        }
        if (records->type == TPK_RECORD_GPU_INST ||
            (records->type > TPK_RECORD_STREAM && !tpk_selects_parts(&self->selector.selection))) {
            return TPK_OK;
        }
        if (records->type == TPK_RECORD_STREAM) {
            return check_stream(self, records->stream, error);
        }
        if (records->type == TPK_RECORD_THREAD_ACCESS) {
            self->accesses = records->thread_access;
            self->access_count = *count;
        } else {
            TPK_TRY(consider(self, *records, error));
        }
    }
    release_one(self, records);
    tick_off(self, records);
    *count = 1;
    return TPK_OK;
}

static void select_close(tpk_source *source)
{
    selecting_source *self = (selecting_source *)source;
    tpk_selector_free(&self->selector);
    tpk_buffer_free(&self->held);
    tpk_arena_free(&self->copies);
    tpk_stage_close(source);
}

/* `depth` and `marks` are as in a selecting_source. */
static tpk_status start(tpk_source **source, const tpk_stage_setup *setup,
                        const tpk_selection *selection, tpk_record_type depth, uint32_t marks,
                        tpk_error *error)
{
    static const tpk_source_calls calls = {.next = select_next,
                                           .info = tpk_stage_info,
                                           .close = select_close,
                                           .skip = select_skip,
                                           .open_warp = tpk_stage_open_warp,
                                           .can_seek = tpk_stage_can_seek};
    selecting_source *self = tpk_stage_create(
        source, sizeof *self + selection->kernel_id_count + selection->block_count, &calls, setup);
    if (self == NULL) {
        return tpk_fail_memory(error);
    }
    self->depth = depth;
    self->marks = marks;
    return tpk_selector_init(&self->selector, selection, error);
}

tpk_status tpk_stage_select(tpk_source **source, const tpk_stage_setup *setup, tpk_error *error)
{
    const tpk_selection *selection = &setup->options->selection;
    const bool has_blocks = selection->block_count > 0 || selection->block_places.count > 0;
    return start(source, setup, selection,
                 selection->has_warp ? TPK_RECORD_WARP
                 : has_blocks        ? TPK_RECORD_BLOCK
                                     : TPK_RECORD_KERNEL,
                 (has_blocks ? TPK_LAYOUT_SOME_BLOCKS : 0U) |
                     (selection->has_warp ? TPK_LAYOUT_SOME_WARPS : 0U),
                 error);
}

tpk_status tpk_stage_prune(tpk_source **source, const tpk_stage_setup *setup, tpk_error *error)
{
    return start(source, setup, &(tpk_selection){0}, TPK_RECORD_WARP,
                 TPK_LAYOUT_SOME_BLOCKS | TPK_LAYOUT_SOME_WARPS, error);
}
