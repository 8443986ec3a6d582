/* The terminal's tables of a sweep or a suite. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "stats/report/page.h"
#include "stats/report/tables.h"
#include "util/hash.h"

enum { VARIANTS_IN_TABLE = 8 };

static uint64_t hash_values(const struct stats_sweep *sweep, const struct stats_point *point)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < sweep->option_count; i++) {
        hash = tpk_hash(point->values[i], strlen(point->values[i]), hash);
    }
    return hash;
}

/* A trace's variants at one set of swept values, which stand together. */
struct row {
    const struct stats_point *points;
    size_t count;
};

static struct row row_at(const struct stats_sweep *sweep, size_t first)
{
    struct row row = {&sweep->points[first], 1};
    const size_t number = (row.points->number - 1) / sweep->variant_count;
    while (first + row.count < sweep->point_count &&
           (row.points[row.count].number - 1) / sweep->variant_count == number) {
        row.count++;
    }
    return row;
}

static size_t variant_of(const struct stats_sweep *sweep, const struct stats_point *point)
{
    return (point->number - 1) % sweep->variant_count;
}

/* NaN unless both it and its baseline ran to the end. */
static double gain_of(const struct stats_sweep *sweep, struct row row, size_t variant)
{
    const size_t place = variant - variant_of(sweep, row.points);
    if (variant_of(sweep, row.points) != 0 || place >= row.count || row.points->is_partial ||
        row.points[place].is_partial) {
        return NAN;
    }
    const double base = stats_cost(&sweep->summarizer, row.points->summary);
    const double own = stats_cost(&sweep->summarizer, row.points[place].summary);
    return base > 0 && own > 0 ? base / own : NAN;
}

static void add_gain(page *self, double gain)
{
    isfinite(gain) ? cli_table_add(&self->table, "%.3f", gain) : cli_table_add(&self->table, "-");
}

static void add_labels(page *self, const struct stats_sweep *sweep, const char *first,
                       const struct stats_point *point)
{
    cli_table_add(&self->table, "%s", first);
    for (size_t i = 0; i < sweep->option_count; i++) {
        cli_table_add(&self->table, "%s", point->values[i]);
    }
}

/* The logarithms of the gains at one set of swept values. */
struct mean {
    const struct stats_point *point;
    double sums[VARIANTS_IN_TABLE];
    size_t count;
};

static struct mean *find_mean(tpk_buffer *means, tpk_map *places, uint64_t key,
                              const struct stats_point *point)
{
    if (tpk_map_get(places, key) == 0) {
        tpk_put_bytes(means, &(struct mean){.point = point}, sizeof(struct mean));
        means->failed = means->failed || !tpk_map_put(places, key, means->size);
    }
    return means->failed ? NULL : (struct mean *)(means->data + tpk_map_get(places, key)) - 1;
}

/* Of the variants from `first` up to `end`. A trace counts in the means if all variants ran. */
static void put_gains(page *self, const struct stats_sweep *sweep, size_t first, size_t end,
                      const char *const *names)
{
    tpk_buffer means = {0};
    tpk_map places = {0};
    size_t left_out = 0;
    page_add_column(self, 'l', "Trace");
    for (size_t i = 0; i < sweep->option_count; i++) {
        page_add_column(self, 'l', sweep->options[i]);
    }
    for (size_t variant = first; variant < end; variant++) {
        page_add_column(self, 'r', names[variant] != NULL ? names[variant] : "");
    }
    struct row row;
    for (size_t at = 0; at < sweep->point_count; at += row.count) {
        row = row_at(sweep, at);
        bool is_whole = true;
        for (size_t variant = 0; variant < sweep->variant_count; variant++) {
            is_whole &= isfinite(gain_of(sweep, row, variant)) != 0;
        }
        struct mean *mean = find_mean(&means, &places, hash_values(sweep, row.points), row.points);
        add_labels(self, sweep, row.points->trace, row.points);
        for (size_t variant = first; variant < end; variant++) {
            add_gain(self, gain_of(sweep, row, variant));
            if (is_whole && mean != NULL) {
                mean->sums[variant - first] += log(gain_of(sweep, row, variant));
                mean->count += variant == first;
            }
        }
        left_out += !is_whole;
    }
    for (size_t i = 0; sweep->trace_count > 1 && i < TPK_ITEM_COUNT(struct mean, means); i++) {
        const struct mean *mean = &TPK_ITEMS(struct mean, means)[i];
        add_labels(self, sweep, "Geometric mean", mean->point);
        for (size_t k = 0; k < end - first; k++) {
            add_gain(self, mean->count > 0 ? exp(mean->sums[k] / (double)mean->count) : NAN);
        }
    }
    char title[2 * STATS_NAME_SIZE];
    (void)snprintf(title, sizeof title,
                   stats_find(sweep->summarizer.registry, "simSeconds") != NULL
                       ? "Speed-up over %.100s"
                       : "Misses in the last level: those of %.100s over each variant's",
                   sweep->baseline);
    page_end_table(self, title);
    if (left_out > 0 && sweep->trace_count > 1) {
        page_put_remark(self, "The mean leaves out each row that lacks a figure: %zu.", left_out);
    }
    self->text->failed |= means.failed;
    tpk_buffer_free(&means);
    tpk_map_free(&places);
}

static void put_all_gains(page *self, const struct stats_sweep *sweep)
{
    const char **names = calloc(sweep->variant_count, sizeof *names);
    self->text->failed |= names == NULL;
    for (size_t i = 0; names != NULL && i < sweep->point_count; i++) {
        names[variant_of(sweep, &sweep->points[i])] = sweep->points[i].variant;
    }
    for (size_t first = 0; names != NULL && first < sweep->variant_count;
         first += VARIANTS_IN_TABLE) {
        const size_t end = first + VARIANTS_IN_TABLE;
        put_gains(self, sweep, first, end < sweep->variant_count ? end : sweep->variant_count,
                  names);
    }
    free(names);
}

void put_sweep_table(tpk_buffer *text, bool colour, const struct stats_sweep *sweep)
{
    page self = {.text = text, .colour = colour, .summarizer = &sweep->summarizer};
    page_put_heading(&self, sweep->origin);
    for (size_t row = 0; row < sweep->point_count; row++) {
        page_show_metrics(&self, sweep->points[row].summary);
    }
    page_add_columns(&self, sweep->trace_count > 1 ? "r:Point|l:Trace" : "r:Point");
    for (size_t i = 0; i < sweep->option_count; i++) {
        page_add_column(&self, 'l', sweep->options[i]);
    }
    if (sweep->baseline != NULL) {
        page_add_column(&self, 'l', "Variant");
    }
    page_add_part_columns(&self, PAGE_TIMING);
    page_add_column(&self, 'l', "");
    for (size_t row = 0; row < sweep->point_count; row++) {
        const struct stats_point *point = &sweep->points[row];
        if (sweep->trace_count > 1) {
            cli_table_add(&self.table, "%zu", point->number);
        }
        char number[TPK_DIGITS_ROOM];
        *tpk_print_decimal(number, point->number) = '\0';
        add_labels(&self, sweep, sweep->trace_count > 1 ? point->trace : number, point);
        if (sweep->baseline != NULL) {
            cli_table_add(&self.table, "%s", point->variant);
        }
        page_add_part(&self, PAGE_TIMING, point->summary);
        const char *stopped = point->error != NULL ? "interrupted" : "partial";
        const char *ended = point->error != NULL ? "failed" : "";
        cli_table_add(&self.table, "%s", point->is_partial ? stopped : ended);
    }
    page_end_table(&self, NULL);
    if (sweep->baseline != NULL && sweep->variant_count > 1) {
        put_all_gains(&self, sweep);
    }
    page_put_partial(&self, sweep->origin);
}
