/* gem5's stats.txt. Every line of a dump is a name and a number, so text goes in a comment. */
#include <math.h>
#include <stdio.h>

#include "stats/writer.h"

enum { NAME_WIDTH = 40, VALUE_WIDTH = 12, SHARE_WIDTH = 10, DECIMALS = 6, MAX_DECIMALS = 18 };

static void put_name(struct stats_file *file, const char *name)
{
    const size_t length = strlen(name);
    tpk_put_bytes(&file->text, name, length);
    tpk_put_spaces(&file->text,
                   1 + (file->spaces && length < NAME_WIDTH ? NAME_WIDTH - length : 0));
}

static void put_comment(struct stats_file *file, const char *description, const char *unit)
{
    if (file->descriptions) {
        const char *const pieces[] = {" # ", description, " (", unit, ")"};
        for (size_t i = 0; i < sizeof pieces / sizeof *pieces; i++) {
            tpk_put_text(&file->text, pieces[i]);
        }
    }
    tpk_put_byte(&file->text, '\n');
}

static void put_no_shares(struct stats_file *file)
{
    tpk_put_spaces(&file->text, file->spaces ? 2 * (SHARE_WIDTH + 1) : 0);
}

static void put_whole(struct stats_file *file, uint64_t value)
{
    char digits[2 * TPK_DIGITS_ROOM];
    const size_t count = (size_t)(tpk_print_decimal(digits, value) - digits);
    tpk_put_spaces(&file->text, file->spaces && count < VALUE_WIDTH ? VALUE_WIDTH - count : 0);
    tpk_put_bytes(&file->text, digits, count);
}

/* Six decimals would turn a short run's seconds into 0, so small values get more. */
static void put_value(struct stats_file *file, double value)
{
    if (stats_is_whole(value)) {
        put_whole(file, (uint64_t)value);
        return;
    }
    int decimals = DECIMALS;
    for (double rest = fabs(value); rest < 0.1 && decimals < MAX_DECIMALS; decimals++) {
        rest *= 10;
    }
    tpk_put_format(&file->text, "%*.*f", file->spaces ? VALUE_WIDTH : 0, decimals,
                   isnan(value) ? NAN : value);
}

/* `part` and `so_far` are a bucket's share of its distribution, and that with the buckets before;
 * or NaN. */
static void put_line(struct stats_file *file, const struct stats_spec *spec, const char *name,
                     const char *description, double value, double part, double so_far)
{
    if (spec->hides_zeros && (value == 0 || isnan(value))) {
        return;
    }
    const int width = file->spaces ? SHARE_WIDTH - 1 : 0;
    put_name(file, name);
    put_value(file, value);
    if (isnan(part)) {
        put_no_shares(file);
    } else {
        tpk_put_format(&file->text, " %*.2f%% %*.2f%%", width, part, width, so_far);
    }
    put_comment(file, description, spec->unit);
}

static void put_entry(struct stats_file *file, const struct stats_entry *entry,
                      const double *snapshot)
{
    const struct stats_spec *spec = &entry->spec;
    const double *values = snapshot + entry->offset;
    const bool is_distribution = spec->kind == STATS_DISTRIBUTION;
    const double samples =
        is_distribution && values[STATS_SAMPLES] > 0 ? values[STATS_SAMPLES] : NAN;
    char name[STATS_VALUE_NAME_SIZE + sizeof "total"];
    double so_far = 0, row_total = 0;
    for (size_t i = 0; i < entry->size; i++) {
        const double share = i >= STATS_FIRST_BUCKET ? values[i] : NAN;
        so_far += isnan(share) ? 0 : share;
        row_total = values[i] + (i % spec->columns > 0 ? row_total : 0);
        stats_value_name(entry, i, name);
        put_line(file, spec, name,
                 spec->subdescs != NULL ? spec->subdescs[i / spec->columns] : spec->description,
                 values[i], 100 * share / samples, 100 * so_far / samples);
        if (spec->hides_zeros && spec->columns > 1 && (i + 1) % spec->columns == 0) {
            memcpy(strrchr(name, ':') + 1, "total", sizeof "total");
            put_line(file, spec, name, spec->description, row_total, NAN, NAN);
        }
    }
    if (!stats_is_single(entry) && !spec->no_total &&
        (spec->kind != STATS_VECTOR_2D || spec->hides_zeros)) {
        (void)snprintf(name, sizeof name, "%s::total", entry->path);
        put_line(file, spec, name, spec->description,
                 is_distribution ? so_far : stats_total(entry, snapshot), NAN, NAN);
    }
}

static void put_label(struct stats_file *file, const char *label, uint64_t value)
{
    char name[STATS_NAME_SIZE];
    (void)snprintf(name, sizeof name, "%s.%s", file->layout.row, label);
    put_name(file, name);
    put_whole(file, value);
    put_no_shares(file);
}

static void put_labels(struct stats_file *file, const tpk_sim_cell *cells)
{
    const struct stats_label *labels = file->layout.labels;
    tpk_property facts[STATS_FACTS];
    stats_origin_facts(file->layout.origin, facts);
    put_label(file, "index", file->rows);
    const char *before = " #";
    for (size_t i = 0; i < STATS_FACTS; i++) {
        if (!stats_file_has_label(file, facts[i].key)) {
            tpk_put_format(&file->text, "%s %s: %s", before, facts[i].key, facts[i].value);
            before = ";";
        }
    }
    for (size_t i = 0; i < file->layout.label_count; i++) {
        if (labels[i].is_text && !cells[i].absent) {
            tpk_put_format(&file->text, "; %s: %s", labels[i].name, cells[i].text);
        }
    }
    tpk_put_text(&file->text, " (Count)\n");
    for (size_t i = 0; i < file->layout.label_count; i++) {
        if (!labels[i].is_text && !cells[i].absent) {
            put_label(file, labels[i].name, cells[i].number);
            put_comment(file, labels[i].description, "Unspecified");
        }
    }
}

static tpk_status add_row(struct stats_file *file, const tpk_sim_cell *cells,
                          const double *snapshot, tpk_error *error)
{
    (void)error;
    tpk_put_text(&file->text, "\n---------- Begin Simulation Statistics ----------\n");
    put_labels(file, cells);
    for (const struct stats_entry *entry = NULL; (entry = stats_file_next(file, entry)) != NULL;) {
        put_entry(file, entry, snapshot);
    }
    tpk_put_text(&file->text, "\n---------- End Simulation Statistics   ----------\n");
    return TPK_OK;
}

const struct stats_writer stats_text_writer = {.add_row = add_row};
