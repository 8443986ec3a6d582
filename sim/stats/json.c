/* JSON: one object, with a line for each row. */
#include "stats/json.h"

#include "stats/writer.h"

static int append(const char *data, size_t size, void *text)
{
    tpk_put_bytes(text, data, size);
    return 0;
}

void stats_put_json(tpk_buffer *text, json_t *value, size_t flags)
{
    text->failed |= json_dump_callback(value, append, text, flags | JSON_ENCODE_ANY) != 0;
    json_decref(value);
}

json_t *stats_json_strings(const char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(array, json_string(texts[i]));
    }
    return array;
}

json_t *stats_json_origin(const struct stats_origin *origin)
{
    json_t *object = json_object(), *options = json_object();
    tpk_property facts[STATS_FACTS];
    stats_origin_facts(origin, facts);
    for (size_t i = 0; i < STATS_FACTS; i++) {
        json_object_set_new(object, facts[i].key, json_string(facts[i].value));
    }
    for (size_t i = 0; i < STATS_ITEM_COUNT(tpk_property, origin->options); i++) {
        const tpk_property *option = &STATS_ITEMS(tpk_property, origin->options)[i];
        json_object_set_new(options, option->key, json_string(option->value));
    }
    json_object_update_new(
        object, json_pack("{ss?soso}", "partial", origin->partial, "notices",
                          stats_json_strings(STATS_ITEMS(const char *, origin->notices),
                                             STATS_ITEM_COUNT(const char *, origin->notices)),
                          "options", options));
    return object;
}

static void put_key(tpk_buffer *text, const char *key)
{
    stats_put_json(text, json_string(key), 0);
    tpk_put_byte(text, ':');
}

/* The elements of one axis are an object's members if they have names, else an array's. */
static void open_element(tpk_buffer *text, size_t index, const char *name)
{
    tpk_put_byte(text, index > 0 ? ',' : name != NULL ? '{' : '[');
    if (name != NULL) {
        put_key(text, name);
    }
}

static void add_columns(struct stats_template *template, const struct stats_entry *entry,
                        size_t row)
{
    const char *const *names = entry->spec.y_subnames;
    for (size_t column = 0; column < entry->spec.columns; column++) {
        open_element(&template->text, column, names != NULL ? names[column] : NULL);
        stats_template_add_hole(template, entry->offset + row * entry->spec.columns + column);
    }
    tpk_put_byte(&template->text, names != NULL ? '}' : ']');
}

static void add_statistic(struct stats_template *template, const struct stats_entry *entry)
{
    put_key(&template->text, entry->path);
    if (entry->spec.kind == STATS_SCALAR || entry->spec.kind == STATS_FORMULA) {
        stats_template_add_hole(template, entry->offset);
        return;
    }
    const bool named = !stats_is_per_unit(entry);
    for (size_t row = 0; row < entry->spec.length; row++) {
        char name[STATS_NAME_SIZE];
        stats_row_name(entry, row, name);
        open_element(&template->text, row, named ? name : NULL);
        if (entry->spec.kind == STATS_VECTOR_2D) {
            add_columns(template, entry, row);
        } else {
            stats_template_add_hole(template, entry->offset + row);
        }
    }
    tpk_put_byte(&template->text, named ? '}' : ']');
}

static tpk_status begin(struct stats_file *file, tpk_error *error)
{
    (void)error;
    size_t count = 0;
    put_key(&file->template.text, "stats");
    for (const struct stats_entry *entry = NULL; (entry = stats_file_next(file, entry)) != NULL;) {
        tpk_put_byte(&file->template.text, count++ > 0 ? ',' : '{');
        add_statistic(&file->template, entry);
    }
    tpk_put_text(&file->template.text, "}}");
    tpk_put_format(&file->text, "{\n \"%ss\": [", file->layout.row);
    return TPK_OK;
}

static tpk_status add_row(struct stats_file *file, const struct stats_cell *cells,
                          const double *snapshot, tpk_error *error)
{
    (void)error;
    tpk_put_text(&file->text, file->rows > 0 ? ",\n  {" : "\n  {");
    for (size_t i = 0; i < file->layout.label_count; i++) {
        put_key(&file->text, file->layout.labels[i].name);
        if (cells[i].absent) {
            tpk_put_text(&file->text, "null");
        } else if (file->layout.labels[i].is_text) {
            stats_put_json(&file->text, json_string(cells[i].text), 0);
        } else {
            tpk_put_decimal(&file->text, cells[i].number);
        }
        tpk_put_byte(&file->text, ',');
    }
    stats_template_fill(&file->template, snapshot, "null", &file->text);
    return TPK_OK;
}

static tpk_status end(struct stats_file *file, tpk_error *error)
{
    (void)error;
    json_t *rest = stats_json_origin(file->layout.origin), *meanings = json_object();
    for (const struct stats_entry *entry = NULL; (entry = stats_file_next(file, entry)) != NULL;) {
        const struct stats_spec *spec = &entry->spec;
        json_object_set_new(meanings, entry->path,
                            json_pack("{ssssssss*}", "kind", stats_kind_name(spec->kind), "unit",
                                      spec->unit, "description", spec->description, "equation",
                                      spec->equation));
    }
    json_object_set_new(rest, "statistics", meanings);
    tpk_put_text(&file->text, "\n ],");
    stats_put_json(&file->text, rest, JSON_INDENT(1) | JSON_EMBED);
    tpk_put_text(&file->text, "}\n");
    return TPK_OK;
}

const struct stats_writer stats_json_writer = {.begin = begin, .add_row = add_row, .end = end};
