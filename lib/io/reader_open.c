/* Putting a reader together from a source and stages. */
#include "io/reader_state.h"

#include "io/selector.h"
#include "io/temp.h"
#include <stdlib.h>

static tpk_reader *create(const tpk_read_options *options)
{
    tpk_reader *reader = calloc(1, sizeof *reader);
    reader_origin *origin = calloc(1, sizeof *origin);
    if (reader == NULL || origin == NULL) {
        free(reader);
        free(origin);
        return NULL;
    }
    if (options != NULL) {
        origin->options = *options;
    }
    origin->setup.options = &origin->options;
    origin->options.threads += origin->options.threads == 0;
    if (origin->options.hooks.lacks == NULL) {
        origin->options.hooks.lacks = &origin->lacks;
    }
    origin->packed_descriptor = -1;
    reader->origin = origin;
    return reader;
}

/* Makes the source seekable, and also repeatable if that is asked for. */
static tpk_status spool(tpk_reader *reader, bool repeatable, int *descriptor, tpk_error *error)
{
    tpk_read_options options = reader->origin->options;
    options.seekable = true;
    options.repeatable = repeatable;
    reader->origin->unselected = NULL;
    TPK_TRY(tpk_stage_spool(&reader->source, &options, descriptor, error));
    reader->reports &= *descriptor < 0;
    return TPK_OK;
}

static tpk_status add_selection(tpk_reader *reader, tpk_error *error)
{
    reader_origin *origin = reader->origin;
    const tpk_read_options *options = &origin->options;
    const tpk_selection *selection = &options->selection;
    tpk_source **source = &reader->source;
    int descriptor = -1;
    origin->only = selection->only;
    if (!tpk_selects_everything(selection)) {
        tpk_add_lack(&options->hooks, TPK_LACK_SELECTION, "only a selection:%s",
                     tpk_describe_selection(selection).text);
    }
    if (tpk_selects_parts(selection)) {
        TPK_TRY(tpk_stage_select(source, &origin->setup, error));
    }
    if (selection->skip > 0 || selection->count > 0 || selection->ticks.count > 0) {
        TPK_TRY(tpk_stage_slice(source, &origin->setup, error));
        TPK_TRY(tpk_stage_prune(source, &origin->setup, error));
    }
    reader->reports = !options->salvage;
    if (options->salvage) {
        origin->packed_descriptor = -1;
        origin->unselected = NULL;
        TPK_TRY(tpk_stage_salvage(source, options, error));
    }
    if (tpk_selection_has_filters(selection)) {
        TPK_TRY(tpk_source_can_seek(*source) ? TPK_OK : spool(reader, false, &descriptor, error));
        TPK_TRY(tpk_stage_filter(source, &origin->setup, error));
    }
    if ((options->seekable && !tpk_source_can_seek(*source)) ||
        (options->repeatable && origin->packed_descriptor < 0)) {
        descriptor = -1;
        TPK_TRY(spool(reader, options->repeatable && origin->packed_descriptor < 0, &descriptor,
                      error));
        origin->is_spooled = descriptor >= 0;
        origin->packed_descriptor = descriptor >= 0 ? descriptor : origin->packed_descriptor;
    }
    return TPK_OK;
}

static tpk_status add_stages(tpk_reader *reader, tpk_error *error)
{
    reader_origin *origin = reader->origin;
    const tpk_read_options *options = &origin->options;
    const char *version = tpk_setting(options->settings, options->setting_count, "gem5-version");
    TPK_TRY(tpk_gem5_version_parse(version, &origin->setup.gem5_version, error));
    if (origin->formats.adjust != NULL) {
        TPK_TRY(origin->formats.adjust(&reader->source, options, error));
    }
    origin->unselected = reader->source;
    origin->opening_lack_count = origin->lacks.count;
    return add_selection(reader, error);
}

tpk_status tpk_reader_restart(tpk_reader *reader, const tpk_selection *selection, tpk_error *error)
{
    reader_origin *origin = reader->origin;
    tpk_source *source = origin->unselected;
    if (reader->is_cursor || reader->state > TPK_END || source == NULL ||
        source->calls->restart == NULL) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED, "%s cannot be restarted", origin->setup.name);
    }
    const tpk_selection before = origin->options.selection;
    origin->options.selection = *selection;
    const tpk_status status = source->calls->restart(source, error);
    if (status != TPK_OK) {
        origin->options.selection = before;
        return status == TPK_ERROR_UNSUPPORTED ? status : stop(reader, status);
    }
    if (reader->source != source) {
        tpk_stage *lowest = (tpk_stage *)reader->source;
        while (lowest->inner != source) {
            lowest = (tpk_stage *)lowest->inner;
        }
        lowest->inner = NULL;
        reader->source->calls->close(reader->source);
    }
    *reader = (tpk_reader){.source = source, .origin = origin};
    tpk_lack_list_cut(&origin->lacks, origin->opening_lack_count);
    return stop(reader, add_selection(reader, error));
}

/* Of the input that has just been opened. */
static tpk_status open_source(tpk_reader *reader, tpk_error *error)
{
    reader_origin *origin = reader->origin;
    const tpk_format *format = NULL;
    tpk_source *source = NULL;
    origin->setup.name = origin->lacks.name = tpk_input_name(origin->input);
    TPK_TRY(origin->formats.choose(origin->input, &origin->options, &format, error));
    origin->format = format->name;
    if (format == &tpk_format_packed) {
        origin->packed_descriptor = tpk_input_descriptor(origin->input);
    }
    TPK_TRY(format->open_source(origin->input, &origin->options, &source, error));
    reader->source = source;
    return add_stages(reader, error);
}

static tpk_status close_on_failure(tpk_status status, tpk_reader **reader)
{
    if (status != TPK_OK) {
        tpk_reader_close(*reader);
        *reader = NULL;
    }
    return status;
}

tpk_status tpk_reader_open_among(tpk_format_set formats, const char *path,
                                 const tpk_read_options *options, tpk_reader **reader,
                                 tpk_error *error)
{
    *reader = create(options);
    if (*reader == NULL) {
        return tpk_fail_memory(error);
    }
    reader_origin *origin = (*reader)->origin;
    origin->formats = formats;
    TPK_TRY(close_on_failure(
        tpk_input_open_with(path, &origin->options.hooks, &origin->input, error), reader));
    return close_on_failure(open_source(*reader, error), reader);
}

tpk_status tpk_reader_from_source(tpk_source *source, const char *format,
                                  const tpk_read_options *options, const tpk_hooks **hooks,
                                  tpk_reader **reader, tpk_error *error)
{
    *reader = create(options);
    if (*reader == NULL) {
        source->calls->close(source);
        return tpk_fail_memory(error);
    }
    *hooks = &(*reader)->origin->options.hooks;
    (*reader)->source = source;
    (*reader)->origin->setup.name = (*reader)->origin->format = format;
    return close_on_failure(add_stages(*reader, error), reader);
}

static tpk_status choose_packed(const tpk_input *input, const tpk_read_options *options,
                                const tpk_format **format, tpk_error *error)
{
    (void)options;
    *format = &tpk_format_packed;
    if (!tpk_format_packed.recognize(input)) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s: not a .tpk file", tpk_input_name(input));
    }
    return TPK_OK;
}

tpk_status tpk_reader_open_packed(const char *path, const tpk_read_options *options,
                                  tpk_reader **reader, tpk_error *error)
{
    for (size_t i = 0; options != NULL && i < options->setting_count; i++) {
        if (strcmp(options->settings[i].key, "gem5-version") != 0) {
            *reader = NULL;
            return tpk_fail(error, TPK_ERROR_USAGE, "the setting '%s' needs tpk_reader_open()",
                            options->settings[i].key);
        }
    }
    return tpk_reader_open_among((tpk_format_set){choose_packed, NULL}, path, options, reader,
                                 error);
}

tpk_status tpk_reader_clone(const tpk_reader *reader, tpk_reader **clone, tpk_error *error)
{
    const reader_origin *from = reader->origin;
    *clone = NULL;
    if (from->packed_descriptor < 0) {
        return tpk_fail(error, TPK_ERROR_USAGE, "this reader is not repeatable");
    }
    *clone = create(&from->options);
    if (*clone == NULL) {
        return tpk_fail_memory(error);
    }
    reader_origin *origin = (*clone)->origin;
    origin->formats = (tpk_format_set){choose_packed, from->formats.adjust};
    origin->options.salvage = false;
    if (from->is_spooled) {
        origin->options.selection = (tpk_selection){0};
    }
    origin->options.hooks =
        (tpk_hooks){.cancel = from->options.hooks.cancel, .lacks = &origin->lacks};
    TPK_TRY(close_on_failure(
        tpk_input_from_descriptor(from->packed_descriptor, from->setup.name, &origin->input, error),
        clone));
    const tpk_status status = open_source(*clone, error);
    origin->only = from->only;
    return close_on_failure(status, clone);
}
