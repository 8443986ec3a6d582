#include "output/table.h"

#include <math.h>

#include "util/error.h"

static void add_name(struct sim_table *table, tpk_buffer *names, const char *name)
{
    const char *copy = tpk_arena_text(&table->strings, name, strlen(name));
    tpk_put_bytes(names, &copy, sizeof copy);
    names->failed |= copy == NULL;
}

tpk_status sim_table_begin(struct sim_table *table, const struct stats_layout *layout,
                           tpk_error *error)
{
    for (size_t i = 0; i < layout->label_count; i++) {
        add_name(table, &table->label_names, layout->labels[i].name);
    }
    for (size_t i = 0; i < stats_count(layout->registry); i++) {
        const struct stats_entry *entry = stats_at(layout->registry, i);
        const size_t size = layout->without_units && stats_is_per_unit(entry) ? 0 : entry->size;
        for (size_t k = 0; k < size; k++) {
            char name[STATS_VALUE_NAME_SIZE];
            stats_value_name(entry, k, name);
            add_name(table, &table->counter_names, name);
            tpk_put_bytes(&table->offsets, &(size_t){entry->offset + k}, sizeof(size_t));
        }
    }
    if (table->label_names.failed || table->counter_names.failed || table->offsets.failed) {
        return tpk_fail_memory(error);
    }
    table->view = (tpk_sim_table){
        .label_count = layout->label_count,
        .counter_count = TPK_ITEM_COUNT(size_t, table->offsets),
        .label_names = TPK_ITEMS(const char *, table->label_names),
        .counter_names = TPK_ITEMS(const char *, table->counter_names),
    };
    return TPK_OK;
}

tpk_status sim_table_add_row(struct sim_table *table, const tpk_sim_cell *cells,
                             const double *snapshot, tpk_error *error)
{
    tpk_sim_table *view = &table->view;
    for (size_t i = 0; i < view->label_count; i++) {
        tpk_sim_cell cell = cells[i].absent ? (tpk_sim_cell){.absent = true} : cells[i];
        if (cell.text != NULL) {
            cell.text = tpk_arena_text(&table->strings, cell.text, strlen(cell.text));
            table->labels.failed |= cell.text == NULL;
        }
        tpk_put_bytes(&table->labels, &cell, sizeof cell);
    }
    double *row = tpk_buffer_extend(&table->counters, view->counter_count * sizeof *row);
    view->labels = TPK_ITEMS(tpk_sim_cell, table->labels);
    view->counters = TPK_ITEMS(double, table->counters);
    if (row == NULL || table->labels.failed) {
        return tpk_fail_memory(error);
    }
    for (size_t i = 0; i < view->counter_count; i++) {
        row[i] = snapshot[TPK_ITEMS(size_t, table->offsets)[i]];
    }
    view->row_count++;
    return TPK_OK;
}

void sim_table_free(struct sim_table *table)
{
    tpk_buffer_free(&table->label_names);
    tpk_buffer_free(&table->counter_names);
    tpk_buffer_free(&table->labels);
    tpk_buffer_free(&table->counters);
    tpk_buffer_free(&table->offsets);
    tpk_arena_free(&table->strings);
    *table = (struct sim_table){0};
}

tpk_sim_cell tpk_sim_label(const tpk_sim_table *table, size_t row, const char *name)
{
    for (size_t i = 0; row < table->row_count && i < table->label_count; i++) {
        if (strcmp(table->label_names[i], name) == 0) {
            return table->labels[row * table->label_count + i];
        }
    }
    return (tpk_sim_cell){.absent = true};
}

double tpk_sim_counter(const tpk_sim_table *table, size_t row, const char *name)
{
    for (size_t i = 0; row < table->row_count && i < table->counter_count; i++) {
        if (strcmp(table->counter_names[i], name) == 0) {
            return table->counters[row * table->counter_count + i];
        }
    }
    return NAN;
}
