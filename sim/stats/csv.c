/* CSV: a header, then a line for each row. Every line also says where it comes from, so that files
 * can be joined. */
#include "stats/writer.h"

static tpk_status begin(struct stats_file *file, tpk_error *error)
{
    (void)error;
    tpk_buffer *header = &file->text, *row = &file->template.text;
    for (size_t i = 0; i < file->layout.label_count; i++) {
        tpk_put_csv_text(header, file->layout.labels[i].name);
        tpk_put_byte(header, ',');
    }
    for (const struct stats_entry *entry = NULL; (entry = stats_file_next(file, entry)) != NULL;) {
        for (size_t i = 0; i < entry->size; i++) {
            char name[STATS_VALUE_NAME_SIZE];
            stats_value_name(entry, i, name);
            tpk_put_csv_text(header, name);
            tpk_put_byte(header, ',');
            stats_template_add_hole(&file->template, entry->offset + i);
            tpk_put_byte(row, ',');
        }
    }
    tpk_property facts[STATS_FACTS];
    stats_origin_facts(file->layout.origin, facts);
    for (size_t i = 0; i < STATS_FACTS; i++) {
        const char end = i + 1 < STATS_FACTS ? ',' : '\n';
        tpk_put_text(header, facts[i].key);
        tpk_put_byte(header, end);
        tpk_put_csv_text(row, facts[i].value);
        tpk_put_byte(row, end);
    }
    return TPK_OK;
}

static tpk_status add_row(struct stats_file *file, const struct stats_cell *cells,
                          const double *snapshot, tpk_error *error)
{
    (void)error;
    for (size_t i = 0; i < file->layout.label_count; i++) {
        if (!cells[i].absent && file->layout.labels[i].is_text) {
            tpk_put_csv_text(&file->text, cells[i].text);
        } else if (!cells[i].absent) {
            tpk_put_decimal(&file->text, cells[i].number);
        }
        tpk_put_byte(&file->text, ',');
    }
    stats_template_fill(&file->template, snapshot, "", &file->text);
    return TPK_OK;
}

const struct stats_writer stats_csv_writer = {.begin = begin, .add_row = add_row};
