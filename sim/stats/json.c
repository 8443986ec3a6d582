/* JSON: one object, with a line for each row. */
#include "stats/writer.h"

/* The elements of one axis are an object's members if they have names, else an array's. */
static void add_columns(tpk_emitter *out, const struct stats_spec *spec, const double *values)
{
    tpk_emit_open(out, spec->y_subnames != NULL ? '{' : '[');
    for (size_t column = 0; column < spec->columns; column++) {
        if (spec->y_subnames != NULL) {
            tpk_emit_key(out, spec->y_subnames[column]);
        }
        tpk_emit_double(out, values[column]);
    }
    tpk_emit_close(out, spec->y_subnames != NULL ? '}' : ']');
}

static void add_statistic(tpk_emitter *out, const struct stats_entry *entry, const double *values)
{
    const struct stats_spec *spec = &entry->spec;
    tpk_emit_text_key(out, entry->path);
    if (stats_is_single(entry)) {
        tpk_emit_double(out, *values);
        return;
    }
    const bool named = !stats_is_per_unit(entry);
    tpk_emit_open(out, named ? '{' : '[');
    for (size_t row = 0; row < spec->length; row++, values += spec->columns) {
        char name[STATS_NAME_SIZE];
        if (named) {
            stats_row_name(entry, row, name);
            tpk_emit_text_key(out, name);
        }
        if (spec->kind == STATS_VECTOR_2D) {
            add_columns(out, spec, values);
        } else {
            tpk_emit_double(out, *values);
        }
    }
    tpk_emit_close(out, named ? '}' : ']');
}

static tpk_status begin(struct stats_file *file, tpk_error *error)
{
    (void)error;
    tpk_put_format(&file->text, "{\"%ss\":[", file->layout.row);
    return TPK_OK;
}

static tpk_status add_row(struct stats_file *file, const tpk_sim_cell *cells,
                          const double *snapshot, tpk_error *error)
{
    (void)error;
    tpk_emitter out = {&file->text, true, .follows_value = file->rows > 0};
    tpk_emit_break(&out);
    tpk_emit_open(&out, '{');
    stats_file_emit_labels(file, cells, &out);
    tpk_emit_open_as(&out, "stats", '{');
    for (const struct stats_entry *entry = NULL; (entry = stats_file_next(file, entry)) != NULL;) {
        add_statistic(&out, entry, snapshot + entry->offset);
    }
    tpk_put_text(&file->text, "}}");
    return TPK_OK;
}

static tpk_status end(struct stats_file *file, tpk_error *error)
{
    (void)error;
    tpk_emitter out = {&file->text, .is_json = true};
    tpk_put_text(&file->text, "\n],\n");
    stats_origin_emit(file->layout.origin, &out);
    tpk_emit_break(&out);
    tpk_emit_open_as(&out, "statistics", '{');
    for (const struct stats_entry *entry = NULL; (entry = stats_file_next(file, entry)) != NULL;) {
        const struct stats_spec *spec = &entry->spec;
        const tpk_property facts[] = {{"kind", stats_kind_name(spec->kind)},
                                      {"unit", spec->unit},
                                      {"description", spec->description},
                                      {"equation", spec->equation}};
        tpk_emit_break(&out);
        tpk_emit_text_key(&out, entry->path);
        tpk_emit_open(&out, '{');
        stats_emit_properties(&out, facts, TPK_COUNT_OF(facts) - (spec->equation == NULL));
        tpk_emit_close(&out, '}');
    }
    tpk_put_text(&file->text, "\n}}\n");
    return TPK_OK;
}

const struct stats_writer stats_json_writer = {.begin = begin, .add_row = add_row, .end = end};
