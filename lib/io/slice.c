/* The stage that applies a selection's skip and count. It also passes over the stretches of a
 * stream that lie outside the selection's ticks, where the source knows them. */
#include "io/stages.h"

#include "records/kinds.h"
#include <inttypes.h>

typedef struct slicing_source {
    tpk_stage stage;
    uint64_t first, end; /* the units that are wanted: instructions, or else records */
    uint64_t position;   /* units read so far */
    bool matched, ended;
    /* NULL if every record is a unit. */
    uint64_t (*count_instructions)(const void *records, size_t count);
    tpk_record_type holds;
    tpk_warp warp;
    uint64_t warp_end; /* the position after its last wanted instruction */
    bool cuts_warp;    /* and so leaves out its dropped lines */
    tpk_buffer kept;
} slicing_source;

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
    return value < least ? least : value > most ? most : value;
}

/* False if none of the warp is wanted. */
static bool enter_warp(slicing_source *self, tpk_record *record)
{
    const uint64_t length = record->warp->instruction_count;
    const uint64_t start = self->position;
    const uint64_t from = clamp(start, self->first, self->end);
    self->warp_end = clamp(start + length, self->first, self->end);
    if (self->warp_end == from && (length > 0 || start != from)) {
        self->position += length;
        tpk_stage_skip(&self->stage.base, TPK_RECORD_WARP);
        return false;
    }
    self->cuts_warp = self->warp_end - from < length;
    self->warp = *record->warp;
    if (self->cuts_warp) {
        self->warp = (tpk_warp){.id = self->warp.id, .instruction_count = self->warp_end - from};
    } else {
        self->position += length;
    }
    record->warp = &self->warp;
    self->matched = true;
    return true;
}

static tpk_status cut_instructions(slicing_source *self, tpk_record *records, size_t *count,
                                   tpk_error *error)
{
    tpk_gpu_inst *kept = (void *)tpk_buffer_reserve(&self->kept, *count * sizeof *kept);
    if (kept == NULL) {
        return tpk_fail_memory(error);
    }
    size_t kept_count = 0;
    for (size_t i = 0; i < *count && self->position < self->warp_end; i++) {
        if ((records->gpu_inst[i].op->flags & TPK_OP_DROPPED) == 0) {
            kept[kept_count] = records->gpu_inst[i];
            kept_count += self->position++ >= self->first;
        }
    }
    self->cuts_warp = self->position < self->warp_end;
    self->stage.skipped = self->cuts_warp ? 0 : TPK_RECORD_WARP;
    records->gpu_inst = kept;
    *count = kept_count;
    return TPK_OK;
}

/* Moves past the records before unit number `unit`, and returns how many they are. A record that
 * stands for several instructions is the last of them; one that stands for none goes with the one
 * before. */
static size_t pass_before(slicing_source *self, uint64_t unit, tpk_record records, size_t count)
{
    const uint64_t room = unit - self->position;
    if (self->count_instructions == NULL) {
        self->position += clamp(room, 0, count);
        return (size_t)clamp(room, 0, count);
    }
    const uint64_t all = self->count_instructions(records.data, count);
    size_t passed = all <= room ? count : 0;
    self->position += all <= room ? all : 0;
    for (; passed < count; passed++) {
        const uint64_t units = self->count_instructions(tpk_record_at(&records, passed).data, 1);
        if (units > unit - self->position) {
            break;
        }
        self->position += units;
    }
    return passed;
}

static void cut_records(slicing_source *self, tpk_record *records, size_t *count)
{
    if (self->first > 0 && self->position <= self->first) {
        const size_t passed = pass_before(self, self->first, *records, *count);
        *records = tpk_record_at(records, passed);
        *count -= passed;
    }
    const size_t kept = pass_before(self, self->end, *records, *count);
    self->ended =
        kept < *count || (self->count_instructions == NULL && self->position == self->end);
    self->matched |= kept > 0;
    *count = kept;
}

static bool has_wanted_ticks(const tpk_selection *selection, tpk_id_range times)
{
    for (size_t i = 0; i < selection->ticks.count; i++) {
        const tpk_id_range wanted = selection->ticks.items[i];
        if (wanted.first <= times.last && wanted.last >= times.first) {
            return true;
        }
    }
    return selection->ticks.count == 0;
}

static void pass_extents(slicing_source *self)
{
    tpk_source *inner = self->stage.inner;
    const tpk_selection *selection = &self->stage.setup->options->selection;
    tpk_extent extent;
    while (!self->ended && inner->calls->peek != NULL && inner->calls->peek(inner, &extent)) {
        const uint64_t units =
            self->count_instructions != NULL ? extent.instructions : extent.records;
        const bool is_before = self->position <= self->first && self->first > 0 &&
                               units <= self->first - self->position;
        /* A count of 0 promises nothing, so that chunk is read. */
        if (units == 0 || (!is_before && has_wanted_ticks(selection, extent.times))) {
            return;
        }
        inner->calls->skip(inner, TPK_RECORD_STREAM);
        self->matched |= !is_before; /* the filter will say so if nothing has those ticks */
        self->ended = units > self->end - self->position;
        self->position += units;
    }
}

static void enter_stream(slicing_source *self, const tpk_stream *stream)
{
    self->holds = stream->holds;
    const tpk_kind *kind = tpk_kind_of_type(stream->holds);
    if (kind != NULL &&
        (stream->holds != TPK_RECORD_EVENT ||
         tpk_setting(stream->properties, stream->property_count, TPK_HAS_INSTRUCTIONS) != NULL ||
         tpk_setting(stream->properties, stream->property_count, TPK_HAS_BUBBLES) != NULL)) {
        self->count_instructions = kind->count_instructions;
    }
}

static tpk_status end_slice(slicing_source *self, tpk_error *error)
{
    const tpk_stage_setup *setup = self->stage.setup;
    const bool has_instructions =
        self->count_instructions != NULL || tpk_record_kind_of(self->holds)->is_instruction;
    const char *units = has_instructions ? "instructions" : "records";
    if (!self->matched && self->ended && self->count_instructions != NULL) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: the selected instructions are all bubbles or weights, which have no "
                        "records; give a larger --count",
                        setup->name);
    }
    if (!self->matched && self->first > 0) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: skipping %" PRIu64 " %s leaves nothing, as there are %" PRIu64,
                        setup->name, self->first, units, self->position);
    }
    if (!self->ended && self->position < self->end && setup->options->selection.count > 0) {
        tpk_note_lack(&setup->options->hooks, TPK_LACK_SELECTION,
                      "the selection finds only %" PRIu64 " of its %" PRIu64 " %s",
                      self->position - self->first, setup->options->selection.count, units);
    }
    return TPK_END;
}

static tpk_status next(tpk_source *source, tpk_record *records, size_t *count, tpk_error *error)
{
    slicing_source *self = (slicing_source *)source;
    for (*count = 0; *count == 0;) {
        pass_extents(self);
        const tpk_status status =
            self->ended ? TPK_END : tpk_stage_pull(&self->stage, records, count, error);
        if (status != TPK_OK) {
            return status == TPK_END ? end_slice(self, error) : status;
        }
        if (records->type > TPK_RECORD_STREAM) {
            cut_records(self, records, count);
        } else if (records->type == TPK_RECORD_STREAM) {
            enter_stream(self, records->stream);
        } else if (records->type == TPK_RECORD_GPU_INST && self->cuts_warp) {
            TPK_TRY(cut_instructions(self, records, count, error));
            self->ended = self->position == self->end;
        } else if (records->type != TPK_RECORD_GPU_INST) {
            self->ended = self->position >= self->end;
            *count =
                !self->ended && (records->type != TPK_RECORD_WARP || enter_warp(self, records));
        }
    }
    return TPK_OK;
}

/* The warps of a kernel or block must still be counted, so the pruning stage passes over those. */
static void skip(tpk_source *source, tpk_record_type contents_of)
{
    slicing_source *self = (slicing_source *)source;
    if (contents_of == TPK_RECORD_WARP) {
        self->position = self->cuts_warp ? self->warp_end : self->position;
        self->cuts_warp = false;
        tpk_stage_skip(source, contents_of);
    }
}

static void close_source(tpk_source *source)
{
    tpk_buffer_free(&((slicing_source *)source)->kept);
    tpk_stage_close(source);
}

tpk_status tpk_stage_slice(tpk_source **source, const tpk_stage_setup *setup, tpk_error *error)
{
    static const tpk_source_calls calls = {
        .next = next, .info = tpk_stage_info, .close = close_source, .skip = skip};
    slicing_source *self = tpk_stage_create(source, sizeof *self, &calls, setup);
    if (self == NULL) {
        return tpk_fail_memory(error);
    }
    const tpk_selection *selection = &setup->options->selection;
    self->holds = TPK_RECORD_GPU_INST;
    self->first = selection->skip;
    if (selection->count == 0 ||
        __builtin_add_overflow(self->first, selection->count, &self->end)) {
        self->end = UINT64_MAX;
    }
    tpk_source *inner = self->stage.inner;
    if (self->first > 0 && inner->calls->pass != NULL) {
        self->position = inner->calls->pass(inner, self->first);
    }
    return TPK_OK;
}
