/* HDF5 in gem5's layout: a group for each component, and a dataset for each statistic with a row
 * for each dump. */
#include "stats/writer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "stats/hdf5/store.h"

/* Rows wait until there are this many, since each write to a dataset has a high fixed cost. */
enum { BATCH_ROWS = 250 };

struct column {
    struct hdf5_dataset dataset;
    const struct stats_entry *entry; /* NULL for a label */
    tpk_buffer waiting;
};

struct state {
    struct hdf5_store store;
    struct column *columns; /* the labels, then the statistics */
    size_t column_count;
    size_t waiting_rows;
    tpk_arena waiting_text;
};

static tpk_status open_file(struct stats_file *file, tpk_error *error)
{
    const char *slash = strrchr(file->path, '/');
    tpk_buffer pattern = {0};
    if (file->temp_dir != NULL) {
        tpk_put_format(&pattern, "%s/", file->temp_dir);
    } else if (slash != NULL) {
        tpk_put_bytes(&pattern, file->path, (size_t)(slash + 1 - file->path));
    }
    tpk_put_format(&pattern, ".tpk-XXXXXX");
    struct state *state = pattern.failed ? NULL : calloc(1, sizeof *state);
    file->state = state;
    const tpk_status status =
        state == NULL
            ? tpk_fail_memory(error)
            : hdf5_open(&state->store, file->path, (char *)pattern.data, file->chunking, error);
    tpk_buffer_free(&pattern);
    return status;
}

static void create_label(struct stats_file *file, const struct stats_label *label,
                         struct column *column)
{
    struct hdf5_store *store = &((struct state *)file->state)->store;
    char path[STATS_VALUE_NAME_SIZE];
    (void)snprintf(path, sizeof path, "%s/%s", file->layout.row, label->name);
    /* A stream's id needs all 64 bits. */
    const bool is_wide = strcmp(label->name, "stream") == 0;
    column->dataset.type = label->is_text ? HDF5_STRING : is_wide ? HDF5_UNSIGNED : HDF5_DOUBLE;
    column->dataset.rank = 1;
    hdf5_create(store, path, &column->dataset);
    if (file->descriptions) {
        hdf5_set_text(store, column->dataset.id, "description", label->description);
    }
}

/* A dot that starts a name is part of it: system.cpu..dside is system/cpu/.dside. */
static void name_dataset(const struct stats_entry *entry, char path[STATS_NAME_SIZE])
{
    (void)snprintf(path, STATS_NAME_SIZE, "%s", entry->path);
    for (size_t i = 1; i <= strlen(entry->group); i++) {
        if (path[i] == '.' && path[i - 1] != '/') {
            path[i] = '/';
        }
    }
}

static void name_buckets(struct hdf5_store *store, const struct column *column)
{
    enum { COUNT = STATS_FIRST_BUCKET + STATS_BUCKETS + 1 };
    char names[COUNT][STATS_NAME_SIZE];
    const char *pointers[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        stats_row_name(column->entry, i, names[i]);
        pointers[i] = names[i];
    }
    hdf5_set_texts(store, column->dataset.id, "subnames", pointers, COUNT);
}

static void create_statistic(struct stats_file *file, struct column *column)
{
    struct hdf5_store *store = &((struct state *)file->state)->store;
    const struct stats_spec *spec = &column->entry->spec;
    char path[STATS_NAME_SIZE];
    name_dataset(column->entry, path);
    column->dataset = (struct hdf5_dataset){
        .rank = spec->kind == STATS_SCALAR || spec->is_plain ? 1
                : spec->kind == STATS_VECTOR_2D              ? 3
                                                             : 2,
        .shape = {0, spec->length, spec->columns},
    };
    hdf5_create(store, path, &column->dataset);

    const hid_t id = column->dataset.id;
    if (file->descriptions) {
        hdf5_set_text(store, id, "description", spec->description);
    }
    hdf5_set_text(store, id, "unit", spec->unit);
    if (spec->kind == STATS_FORMULA) {
        hdf5_set_text(store, id, "equation", spec->equation);
    } else if (spec->kind == STATS_DISTRIBUTION) {
        name_buckets(store, column);
    }
    hdf5_set_texts(store, id, "subnames", spec->subnames, spec->length);
    hdf5_set_texts(store, id, "y_subnames", spec->y_subnames, spec->columns);
    hdf5_set_texts(store, id, "subdescs", spec->subdescs, spec->length);
}

static tpk_status begin(struct stats_file *file, tpk_error *error)
{
    struct state *state = file->state;
    const struct stats_layout *layout = &file->layout;
    state->columns =
        calloc(layout->label_count + stats_count(layout->registry), sizeof *state->columns);
    if (state->columns == NULL) {
        return tpk_fail_memory(error);
    }
    for (size_t i = 0; i < layout->label_count; i++) {
        create_label(file, &layout->labels[i], &state->columns[state->column_count++]);
    }
    for (const struct stats_entry *entry = NULL; (entry = stats_file_next(file, entry)) != NULL;) {
        state->columns[state->column_count].entry = entry;
        create_statistic(file, &state->columns[state->column_count++]);
    }
    return hdf5_check(&state->store, error);
}

static tpk_status write_waiting(struct state *state, tpk_error *error)
{
    for (size_t i = 0; i < state->column_count && state->waiting_rows > 0; i++) {
        struct column *column = &state->columns[i];
        if (column->waiting.failed) {
            return tpk_fail_memory(error);
        }
        hdf5_append(&state->store, &column->dataset, column->waiting.data, state->waiting_rows);
        column->waiting.size = 0;
    }
    state->waiting_rows = 0;
    tpk_arena_reset(&state->waiting_text);
    return hdf5_check(&state->store, error);
}

static void add_cell(struct state *state, struct column *column, const tpk_sim_cell *cell)
{
    if (column->dataset.type == HDF5_STRING) {
        const char *text =
            cell->absent ? ""
                         : tpk_arena_text(&state->waiting_text, cell->text, strlen(cell->text));
        column->waiting.failed |= text == NULL;
        tpk_put_bytes(&column->waiting, &text, sizeof text);
    } else if (column->dataset.type == HDF5_UNSIGNED) {
        const uint64_t number = cell->absent ? 0 : cell->number;
        tpk_put_bytes(&column->waiting, &number, sizeof number);
    } else {
        const double number = cell->absent ? NAN : (double)cell->number;
        tpk_put_bytes(&column->waiting, &number, sizeof number);
    }
}

static tpk_status add_row(struct stats_file *file, const tpk_sim_cell *cells,
                          const double *snapshot, tpk_error *error)
{
    struct state *state = file->state;
    for (size_t i = 0; i < state->column_count; i++) {
        struct column *column = &state->columns[i];
        if (column->entry == NULL) {
            add_cell(state, column, &cells[i]);
        } else {
            tpk_put_bytes(&column->waiting, snapshot + column->entry->offset,
                          column->entry->size * sizeof *snapshot);
        }
    }
    const bool is_full =
        ++state->waiting_rows >= BATCH_ROWS && state->waiting_rows % file->chunking == 0;
    return is_full ? write_waiting(state, error) : TPK_OK;
}

static void set_options(struct state *state, const struct stats_origin *origin)
{
    tpk_buffer lines = {0};
    for (size_t i = 0; i < TPK_ITEM_COUNT(tpk_property, origin->options); i++) {
        const tpk_property *option = &TPK_ITEMS(tpk_property, origin->options)[i];
        tpk_put_format(&lines, "%s=%s\n", option->key, option->value);
    }
    const char *text = lines.failed ? NULL : (const char *)lines.data;
    state->store.failed |= lines.failed;
    hdf5_set_texts(&state->store, state->store.file, "options", &text, text != NULL);
    tpk_buffer_free(&lines);
}

static tpk_status end(struct stats_file *file, tpk_error *error)
{
    struct state *state = file->state;
    struct hdf5_store *store = &state->store;
    const struct stats_origin *origin = file->layout.origin;
    TPK_TRY(write_waiting(state, error));
    for (size_t i = 0; i < state->column_count; i++) {
        hdf5_release(store, &state->columns[i].dataset);
    }
    tpk_property facts[STATS_FACTS];
    stats_origin_facts(origin, facts);
    for (size_t i = 0; i < STATS_FACTS; i++) {
        hdf5_set_texts(store, store->file, facts[i].key, &facts[i].value, 1);
    }
    set_options(state, origin);
    hdf5_set_texts(store, store->file, "partial", &origin->partial, origin->partial != NULL);
    hdf5_set_texts(store, store->file, "notices", TPK_ITEMS(const char *, origin->notices),
                   TPK_ITEM_COUNT(const char *, origin->notices));
    return hdf5_finish(store, file->output, error);
}

static void close_file(struct stats_file *file)
{
    struct state *state = file->state;
    for (size_t i = 0; i < state->column_count; i++) {
        hdf5_release(&state->store, &state->columns[i].dataset);
        tpk_buffer_free(&state->columns[i].waiting);
    }
    hdf5_close(&state->store);
    tpk_arena_free(&state->waiting_text);
    free(state->columns);
    free(state);
}

const struct stats_writer stats_hdf5_writer = {open_file, begin, add_row, end, close_file};
