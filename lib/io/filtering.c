/* The stage that applies a selection's filters. A warp must announce its length, so a cursor reads
 * each warp twice: to count, and to yield. */
#include "io/stages.h"

#include "util/buffer.h"

typedef struct filtering_source {
    tpk_stage stage;
    tpk_filter *filter;
    tpk_source *cursor;
    bool is_in_warp, matched;
    tpk_record_type holds;
    tpk_warp warp;
    tpk_buffer kept;
} filtering_source;

/* Narrows a batch to copies of the records that pass. */
static tpk_status narrow(filtering_source *self, tpk_record *records, size_t *count,
                         tpk_error *error)
{
    const bool *passes = NULL;
    if (tpk_filter_judge(self->filter, records, *count, &passes, error) != TPK_OK) {
        tpk_prefix_error(error, "%s", self->stage.setup->name);
        return error->status;
    }
    if (memchr(passes, false, *count) == NULL) {
        return TPK_OK;
    }
    const size_t size = tpk_record_size(records->type);
    self->kept.size = 0;
    for (size_t i = 0; i < *count; i++) {
        tpk_put_bytes(&self->kept, (const char *)records->data + i * size, passes[i] ? size : 0);
    }
    records->data = self->kept.data;
    *count = self->kept.size / size;
    return self->kept.failed ? tpk_fail_memory(error) : TPK_OK;
}

static tpk_status enter_warp(filtering_source *self, tpk_record *record, tpk_error *error)
{
    tpk_source *inner = self->stage.inner;
    self->warp = (tpk_warp){.id = record->warp->id};
    record->warp = &self->warp;
    TPK_TRY(inner->calls->open_warp(inner, &self->cursor, error));
    tpk_record insts;
    size_t count = 0;
    tpk_status status = TPK_OK;
    while ((status = self->cursor->calls->next(self->cursor, &insts, &count, error)) == TPK_OK) {
        TPK_TRY(tpk_check_cancel(&self->stage.setup->options->hooks, error));
        TPK_TRY(narrow(self, &insts, &count, error));
        self->is_in_warp |= count > 0;
        for (size_t i = 0; i < count; i++) {
            const bool is_dropped = (insts.gpu_inst[i].op->flags & TPK_OP_DROPPED) != 0;
            (*(is_dropped ? &self->warp.dropped_count : &self->warp.instruction_count))++;
        }
    }
    if (status != TPK_END) {
        return status;
    }
    self->matched |= self->is_in_warp;
    return self->is_in_warp ? inner->calls->open_warp(inner, &self->cursor, error) : TPK_OK;
}

static tpk_status end_filtering(filtering_source *self, tpk_error *error)
{
    const tpk_read_options *options = self->stage.setup->options;
    if (!self->matched && !options->selection.may_be_empty) {
        return tpk_stage_fail_empty(&self->stage, self->holds, error);
    }
    if (!self->matched) {
        tpk_note_lack(&options->hooks, TPK_LACK_SELECTION, "no record passes the filter");
    }
    return TPK_END;
}

static tpk_status pull(filtering_source *self, tpk_record *records, size_t *count, tpk_error *error)
{
    if (self->is_in_warp) {
        const tpk_status status = self->cursor->calls->next(self->cursor, records, count, error);
        if (status != TPK_END) {
            return status;
        }
        self->is_in_warp = false;
    }
    const tpk_status status = tpk_stage_pull(&self->stage, records, count, error);
    return status == TPK_END ? end_filtering(self, error) : status;
}

static tpk_status next(tpk_source *source, tpk_record *records, size_t *count, tpk_error *error)
{
    filtering_source *self = (filtering_source *)source;
    do {
        TPK_TRY(pull(self, records, count, error));
        TPK_TRY(narrow(self, records, count, error));
    } while (*count == 0);
    self->matched |= records->type > TPK_RECORD_STREAM;
    if (records->type == TPK_RECORD_STREAM) {
        self->holds = records->stream->holds;
    }
    return records->type == TPK_RECORD_WARP ? enter_warp(self, records, error) : TPK_OK;
}

/* What is passed over unseen may have held a match. */
static void skip(tpk_source *source, tpk_record_type contents_of)
{
    filtering_source *self = (filtering_source *)source;
    self->is_in_warp = false;
    self->matched |= contents_of != TPK_RECORD_WARP;
    tpk_stage_skip(source, contents_of);
}

static void close_source(tpk_source *source)
{
    filtering_source *self = (filtering_source *)source;
    if (self->cursor != NULL) {
        self->cursor->calls->close(self->cursor);
    }
    tpk_filter_free(self->filter);
    tpk_buffer_free(&self->kept);
    tpk_stage_close(source);
}

tpk_status tpk_stage_filter(tpk_source **source, const tpk_stage_setup *setup, tpk_error *error)
{
    static const tpk_source_calls calls = {
        .next = next, .info = tpk_stage_info, .close = close_source, .skip = skip};
    filtering_source *self = tpk_stage_create(source, sizeof *self, &calls, setup);
    if (self == NULL) {
        return tpk_fail_memory(error);
    }
    self->holds = TPK_RECORD_GPU_INST;
    return tpk_filter_create(&setup->options->selection, setup->gem5_version, &self->filter, error);
}
