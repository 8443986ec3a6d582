#include "stats/sheet.h"

#include <csv.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "config_text.h"
#include "stats/number.h"
#include "stats/registry.h"
#include "util/affixes.h"
#include "util/hash.h"

enum { MAX_FILE_SIZE = 1 << 30, MAX_VALUES = 1 << 27, MAX_ROWS = 1 << 22, MAX_DEPTH = 16 };

static const char *const row_words[] = {"dump", "kernel", "stream", "instruction", "line", "point"};

static bool is_full(const struct stats_sheet *sheet)
{
    return sheet->value_count > MAX_VALUES;
}

static struct stats_sheet_row *row_at(struct stats_sheet *sheet, size_t row)
{
    sheet->value_count = row < MAX_ROWS ? sheet->value_count : MAX_VALUES + 1;
    while (TPK_ITEM_COUNT(struct stats_sheet_row, sheet->rows) <= row && !is_full(sheet) &&
           !sheet->rows.failed) {
        tpk_put_bytes(&sheet->rows, &(struct stats_sheet_row){0}, sizeof(struct stats_sheet_row));
    }
    sheet->strings.failed |= sheet->rows.failed;
    return sheet->rows.failed || is_full(sheet)
               ? NULL
               : &TPK_ITEMS(struct stats_sheet_row, sheet->rows)[row];
}

static const char *label_in(const char *name)
{
    for (size_t i = 0; i < TPK_COUNT_OF(row_words); i++) {
        const size_t size = strlen(row_words[i]);
        if (strncmp(name, row_words[i], size) == 0 && name[size] == '.') {
            return name + size + 1;
        }
    }
    return NULL;
}

void stats_sheet_tag(struct stats_sheet *sheet, size_t row, const char *name, const char *text)
{
    static const char *const tags[STATS_TAGS] = {"point", "kernel",        "stream",   "kernelName",
                                                 "pc",    "line",          "reason",   "variant",
                                                 "trace", "configuration", "settings", "notices"};
    name = label_in(name) != NULL ? label_in(name) : name;
    struct stats_sheet_row *to = row_at(sheet, row);
    for (size_t i = 0; to != NULL && text != NULL && *text != '\0' && i < STATS_TAGS; i++) {
        if (strcmp(name, tags[i]) == 0) {
            const char *before = row > 0 ? to[-1].tags[i] : NULL;
            to->tags[i] = before != NULL && strcmp(before, text) == 0
                              ? before
                              : stats_origin_keep(&sheet->strings, text);
        }
    }
}

/* gem5's text gives a vector's sum, and some formulas, a name that ends in ::total. */
static size_t plain_length(const char *name)
{
    const size_t size = strlen(name), ending = strlen("::total");
    return size > ending && strcmp(name + size - ending, "::total") == 0 ? size - ending : size;
}

size_t stats_sheet_find(const struct stats_sheet *sheet, const char *name)
{
    return (size_t)tpk_map_get(&sheet->columns, tpk_hash(name, plain_length(name), 0)) - 1;
}

double stats_sheet_value(const struct stats_sheet_row *row, size_t column)
{
    return column < TPK_ITEM_COUNT(double, row->values) ? TPK_ITEMS(double, row->values)[column]
                                                        : NAN;
}

void stats_sheet_set(struct stats_sheet *sheet, size_t row, const char *name, double value)
{
    struct stats_sheet_row *to = row_at(sheet, row);
    if (to == NULL || !isfinite(value) || tpk_starts_with(name, "host")) {
        return;
    }
    if (label_in(name) != NULL) {
        char text[STATS_NAME_SIZE];
        (void)snprintf(text, sizeof text, "%.0f", value);
        stats_sheet_tag(sheet, row, name, text);
        return;
    }
    size_t column = stats_sheet_find(sheet, name);
    if (column == SIZE_MAX) {
        /* The copy has no control characters, and it is the name that the other sheet asks for. */
        name = stats_origin_keep(&sheet->strings, name);
        column = stats_sheet_find(sheet, name);
    }
    if (column == SIZE_MAX) {
        column = sheet->columns.count;
        tpk_put_bytes(&sheet->names, &name, sizeof name);
        sheet->strings.failed |=
            sheet->names.failed ||
            !tpk_map_put(&sheet->columns, tpk_hash(name, plain_length(name), 0), column + 1);
    }
    for (; TPK_ITEM_COUNT(double, to->values) <= column && !to->values.failed;
         sheet->value_count++) {
        tpk_put_bytes(&to->values, &(double){NAN}, sizeof value);
    }
    sheet->strings.failed |= to->values.failed;
    if (!to->values.failed) {
        TPK_ITEMS(double, to->values)[column] = value;
    }
}

static uint64_t hash_object(const char *name)
{
    const char *dot = memrchr(name, '.', strcspn(name, ":"));
    return tpk_hash(name, dot != NULL ? (size_t)(dot - name) : 0, 0);
}

void stats_sheet_restore_zeros(struct stats_sheet *sheet, const struct stats_sheet *other)
{
    const size_t rows = TPK_ITEM_COUNT(struct stats_sheet_row, sheet->rows);
    const struct stats_sheet_row *others = TPK_ITEMS(struct stats_sheet_row, other->rows);
    const struct stats_sheet_row *last =
        &others[TPK_ITEM_COUNT(struct stats_sheet_row, other->rows) - 1];
    if (!sheet->is_text || !other->is_text ||
        (others->tags[STATS_TAG_TRACE] == NULL) !=
            (TPK_ITEMS(struct stats_sheet_row, sheet->rows)->tags[STATS_TAG_TRACE] == NULL)) {
        return;
    }
    tpk_map objects = {0};
    for (size_t i = 0; i < sheet->columns.count; i++) {
        sheet->strings.failed |=
            !tpk_map_put(&objects, hash_object(TPK_ITEMS(const char *, sheet->names)[i]), 1);
    }
    for (size_t i = 0; i < other->columns.count; i++) {
        const char *name = TPK_ITEMS(const char *, other->names)[i];
        const bool is_hidden = strchr(name, '.') != NULL &&
                               stats_is_whole(stats_sheet_value(last, i)) &&
                               stats_sheet_find(sheet, name) == SIZE_MAX &&
                               tpk_map_get(&objects, hash_object(name)) != 0;
        for (size_t row = 0; is_hidden && row < rows; row++) {
            stats_sheet_set(sheet, row, name, 0);
        }
    }
    tpk_map_free(&objects);
}

/* "trace: app; configuration: v100; reason: end (Count)" */
static void read_comment(struct stats_sheet *sheet, size_t row, char *comment)
{
    char *unit = strrchr(comment, '('), *notices = strstr(comment, "; notices: ");
    if (unit != NULL && unit > comment) {
        unit[-1] = '\0';
    }
    if (notices != NULL) {
        *notices = '\0';
        stats_sheet_tag(sheet, row, "notices", notices + strlen("; notices: "));
    }
    for (char *text; (text = strsep(&comment, ";")) != NULL;) {
        text += strspn(text, " #");
        const char *name = strsep(&text, ":");
        stats_sheet_tag(sheet, row, name, text != NULL ? text + (*text == ' ') : NULL);
    }
}

static tpk_status read_text(struct stats_sheet *sheet, char *text, tpk_error *error)
{
    size_t dumps = 0, number = 0;
    bool is_inside = false;
    sheet->is_text = true;
    for (char *line; (line = strsep(&text, "\n")) != NULL;) {
        number++;
        if (tpk_starts_with(line, "-----")) {
            is_inside = strstr(line, "Begin Simulation") != NULL;
            dumps += is_inside;
            continue;
        }
        char *rest = NULL, *end = NULL;
        const char *name = is_inside ? strtok_r(line, " \t", &rest) : NULL;
        const char *word = name != NULL ? strtok_r(NULL, " \t", &rest) : NULL;
        /* gem5 prints some vectors on one line, between bars, and their totals below. */
        if (name == NULL || *name == '#' || (word != NULL && *word == '|')) {
            continue;
        }
        const double value = word != NULL ? strtod(word, &end) : NAN;
        if (word == NULL || end == word) {
            return tpk_fail(error, TPK_ERROR_INPUT, "line %zu: %.80s has no value", number, name);
        }
        stats_sheet_set(sheet, dumps - 1, name, value);
        if (label_in(name) != NULL && strcmp(label_in(name), "index") == 0) {
            read_comment(sheet, dumps - 1, rest);
        }
    }
    return is_inside ? tpk_fail(error, TPK_ERROR_INPUT, "it ends within dump %zu", dumps) : TPK_OK;
}

struct csv_reading {
    struct stats_sheet *sheet;
    tpk_buffer headings;
    size_t first_counter, column, rows; /* `rows` counts the heading too */
    size_t ragged_row, bad_row;
};

static void take_cell(void *data, size_t size, void *context)
{
    struct csv_reading *reading = context;
    const size_t column = reading->column++;
    const char *text = size > 0 ? data : "";
    if (reading->rows == 0) {
        const char *copy = stats_origin_keep(&reading->sheet->strings, text);
        tpk_put_bytes(&reading->headings, &copy, sizeof copy);
        if (reading->first_counter == SIZE_MAX &&
            (tpk_starts_with(text, "sim") || strcmp(text, "executions") == 0)) {
            reading->first_counter = column;
        }
    } else if (column < TPK_ITEM_COUNT(const char *, reading->headings) && size > 0) {
        const char *name = TPK_ITEMS(const char *, reading->headings)[column];
        const bool is_fact = column < reading->first_counter || strcmp(name, "trace") == 0 ||
                             strcmp(name, "configuration") == 0 || strcmp(name, "settings") == 0 ||
                             strcmp(name, "version") == 0;
        char *end = NULL;
        if (is_fact) {
            stats_sheet_tag(reading->sheet, reading->rows - 1, name, text);
        } else {
            stats_sheet_set(reading->sheet, reading->rows - 1, name, strtod(text, &end));
            reading->bad_row =
                reading->bad_row == 0 && *end != '\0' ? reading->rows + 1 : reading->bad_row;
        }
    }
}

static void end_row(int ending, void *context)
{
    (void)ending;
    struct csv_reading *reading = context;
    reading->rows++;
    if (reading->column != TPK_ITEM_COUNT(const char *, reading->headings) &&
        reading->ragged_row == 0) {
        reading->ragged_row = reading->rows;
    }
    reading->column = 0;
}

static tpk_status read_csv(struct stats_sheet *sheet, const char *text, tpk_error *error)
{
    struct csv_reading reading = {sheet, .first_counter = SIZE_MAX};
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    sheet->strings.failed |=
        csv_parse(&parser, text, strlen(text), take_cell, end_row, &reading) != strlen(text);
    csv_fini(&parser, take_cell, end_row, &reading);
    csv_free(&parser);
    sheet->strings.failed |= reading.headings.failed;
    tpk_buffer_free(&reading.headings);
    if (reading.first_counter == SIZE_MAX) {
        return tpk_fail(
            error, TPK_ERROR_INPUT,
            "not a statistics file: gem5's text, HDF5, JSON, or CSV whose first line is "
            "tpk-sim's heading, with commas");
    }
    return reading.ragged_row > 0
               ? tpk_fail(error, TPK_ERROR_INPUT, "row %zu has not as many cells as the heading",
                          reading.ragged_row)
           : reading.bad_row > 0
               ? tpk_fail(error, TPK_ERROR_INPUT, "row %zu has a counter that is not a number",
                          reading.bad_row)
               : TPK_OK;
}

/* Names values as gem5's text does: path, path::row and path_row::column. In gem5's own JSON,
 * groups are nested objects, and a statistic is an object with a `value`. */
static void read_json_value(struct stats_sheet *sheet, size_t row, const char *name, json_t *value,
                            bool is_group, unsigned depth)
{
    if (json_object_get(value, "value") != NULL && json_object_get(value, "type") != NULL) {
        value = json_object_get(value, "value");
        is_group = false;
    }
    if (json_is_number(value) && *name != '\0') {
        stats_sheet_set(sheet, row, name, json_number_value(value));
    }
    void *member = json_object_iter(value);
    for (size_t i = 0; depth < MAX_DEPTH && (member != NULL || i < json_array_size(value)); i++) {
        json_t *item = member != NULL ? json_object_iter_value(member) : json_array_get(value, i);
        const bool is_leaf = !json_is_array(item) &&
                             (!json_is_object(item) || json_object_get(item, "type") != NULL);
        char own[STATS_NAME_SIZE], whole[2 * STATS_VALUE_NAME_SIZE];
        (void)snprintf(own, sizeof own, "%zu", i);
        (void)snprintf(whole, sizeof whole, "%.400s%s%.200s", name,
                       *name == '\0' || (is_group && member == NULL) ? ""
                       : is_group                                    ? "."
                       : is_leaf                                     ? "::"
                                                                     : "_",
                       member != NULL                            ? json_object_iter_key(member)
                       : is_group && json_array_size(value) == 1 ? ""
                                                                 : own);
        read_json_value(sheet, row, whole, item, is_group, depth + 1);
        member = json_object_iter_next(value, member);
    }
}

static void read_json_labels(struct stats_sheet *sheet, size_t row, json_t *object)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        char number[STATS_NAME_SIZE];
        (void)snprintf(number, sizeof number, "%.0f", json_number_value(value));
        stats_sheet_tag(sheet, row, key, json_is_number(value) ? number : json_string_value(value));
    }
}

static tpk_status read_json(struct stats_sheet *sheet, const char *text, tpk_error *error)
{
    json_error_t failure;
    json_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL, &failure), *rows = NULL;
    if (root == NULL) {
        return tpk_fail(error, TPK_ERROR_INPUT, "line %d: %s", failure.line, failure.text);
    }
    for (size_t i = 0; i < TPK_COUNT_OF(row_words) && rows == NULL; i++) {
        char key[STATS_NAME_SIZE];
        (void)snprintf(key, sizeof key, "%ss", row_words[i]);
        rows = json_object_get(root, key);
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        read_json_labels(sheet, i, root);
        read_json_labels(sheet, i, json_array_get(rows, i));
        read_json_value(sheet, i, "", json_object_get(json_array_get(rows, i), "stats"), false, 0);
    }
    if (rows == NULL) {
        read_json_value(sheet, 0, "", root, true, 0);
    }
    json_decref(root);
    return TPK_OK;
}

static tpk_status read_bytes(struct stats_sheet *sheet, const char *path, tpk_buffer *bytes,
                             tpk_error *error)
{
    static const char hdf5_magic[] = "\x89HDF\r\n\x1a\n";
    TPK_TRY(sim_read_config_file(path, MAX_FILE_SIZE, bytes, error));
    if (bytes->size >= strlen(hdf5_magic) &&
        memcmp(bytes->data, hdf5_magic, strlen(hdf5_magic)) == 0) {
        tpk_buffer_free(bytes);
        return stats_sheet_read_hdf5(sheet, path, error);
    }
    char *text = NULL;
    TPK_TRY(sim_decode_config_text(path, (tpk_bytes){bytes->data, bytes->size}, &text, error));
    tpk_buffer_free(bytes);
    const tpk_status status = text[strspn(text, " \t\n")] == '{' ? read_json(sheet, text, error)
                              : strstr(text, "- Begin Simulation Statistics -") != NULL
                                  ? read_text(sheet, text, error)
                                  : read_csv(sheet, text, error);
    free(text);
    if (status != TPK_OK) {
        tpk_prefix_error(error, "%s", path);
    }
    return status;
}

tpk_status stats_sheet_read(struct stats_sheet *sheet, const char *path, tpk_error *error)
{
    tpk_buffer bytes = {0};
    const tpk_status status = read_bytes(sheet, path, &bytes, error);
    tpk_buffer_free(&bytes);
    TPK_TRY(status);
    if (is_full(sheet)) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "%s: a comparison takes at most %d rows and %d values", path, MAX_ROWS,
                        MAX_VALUES);
    }
    return sheet->strings.failed ? tpk_fail_memory(error)
           : sheet->names.size == 0
               ? tpk_fail(error, TPK_ERROR_INPUT, "%s: it has no statistics", path)
               : TPK_OK;
}

void stats_sheet_free(struct stats_sheet *sheet)
{
    TPK_EACH (struct stats_sheet_row, row, sheet->rows) {
        tpk_buffer_free(&row->values);
    }
    tpk_buffer_free(&sheet->rows);
    tpk_buffer_free(&sheet->names);
    tpk_map_free(&sheet->columns);
    stats_origin_free(&sheet->strings);
}
