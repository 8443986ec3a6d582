#include "stats/registry.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stats/equation.h"
#include "util/arena.h"
#include "util/array.h"
#include "util/digits.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/map.h"

struct stats_registry {
    tpk_buffer entries;
    size_t width;
    const char *group;
    tpk_map by_path; /* from a hash of the path to the index plus 1 */
    tpk_arena memory;
    char failure[2 * STATS_NAME_SIZE];
};

struct stats_registry *stats_create(void)
{
    struct stats_registry *registry = calloc(1, sizeof *registry);
    if (registry) {
        registry->group = "";
    }
    return registry;
}

void stats_destroy(struct stats_registry *registry)
{
    if (!registry) {
        return;
    }
    TPK_EACH (struct stats_entry, entry, registry->entries) {
        free(entry->equation);
    }
    tpk_buffer_free(&registry->entries);
    tpk_map_free(&registry->by_path);
    tpk_arena_free(&registry->memory);
    free(registry);
}

void *stats_allocate(struct stats_registry *registry, size_t size)
{
    void *piece = tpk_arena_take(&registry->memory, size);
    if (!piece && !*registry->failure) {
        (void)snprintf(registry->failure, sizeof registry->failure, "out of memory");
    }
    return piece ? memset(piece, 0, size) : NULL;
}

const char *stats_keep(struct stats_registry *registry, const char *format, ...)
{
    char text[STATS_VALUE_NAME_SIZE];
    TPK_FORMAT_ARGUMENTS(text, sizeof text, format);
    char *copy = stats_allocate(registry, strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : "";
}

void stats_group(struct stats_registry *registry, const char *group)
{
    registry->group = stats_keep(registry, "%s", group);
}

/* Gives every kind rows, columns and a stride, so that one loop serves them all. */
static void complete_shape(struct stats_spec *spec)
{
    if (spec->kind == STATS_DISTRIBUTION) {
        spec->length = STATS_FIRST_BUCKET + STATS_BUCKETS + 1;
    } else if (spec->kind == STATS_SCALAR || (spec->kind == STATS_FORMULA && spec->length == 0)) {
        spec->length = 1;
    }
    if (spec->kind != STATS_VECTOR_2D) {
        spec->columns = 1;
    }
    if (spec->stride == 0) {
        spec->stride = spec->columns * sizeof *spec->counters;
    }
    if (spec->kind == STATS_SCALAR && !spec->counters) {
        spec->level = true;
    }
}

/* Returns what went wrong, or NULL. */
static const char *add_entry(struct stats_registry *registry, const struct stats_spec *spec,
                             const char *path)
{
    if (stats_find(registry, path)) {
        return "the name is taken";
    }
    struct stats_entry entry = {.spec = *spec, .group = registry->group, .offset = registry->width};
    complete_shape(&entry.spec);
    entry.size = entry.spec.length * entry.spec.columns;
    if (spec->kind == STATS_FORMULA) {
        entry.equation = stats_equation_compile(registry, registry->group, spec->equation);
        if (!entry.equation) {
            return "its equation is wrong";
        }
    }
    const size_t length = strlen(path);
    entry.path = tpk_arena_text(&registry->memory, path, length);
    if (!entry.path || !tpk_buffer_reserve(&registry->entries, sizeof entry) ||
        !tpk_map_put(&registry->by_path, tpk_hash(path, length, 0), stats_count(registry) + 1)) {
        free(entry.equation);
        return "out of memory";
    }
    entry.spec.name = entry.path + length - strlen(spec->name);
    tpk_put_bytes(&registry->entries, &entry, sizeof entry);
    registry->width += entry.size;
    return NULL;
}

void stats_add(struct stats_registry *registry, const struct stats_spec *spec)
{
    char path[STATS_NAME_SIZE];
    const int length = snprintf(path, sizeof path, "%s%s%s", registry->group,
                                *registry->group ? "." : "", spec->name);
    const char *failure =
        length < STATS_NAME_SIZE ? add_entry(registry, spec, path) : "the name is too long";
    if (failure && !*registry->failure) {
        (void)snprintf(registry->failure, sizeof registry->failure, "statistic %s: %s", path,
                       failure);
    }
}

void stats_scalar(struct stats_registry *registry, const char *name, const uint64_t *counter,
                  const char *unit, const char *description)
{
    struct stats_spec spec = {STATS_SCALAR, name, unit, description, .counters = counter};
    stats_add(registry, &spec);
}

void stats_constant(struct stats_registry *registry, const char *name, double value,
                    const char *unit, const char *description)
{
    struct stats_spec spec = {STATS_SCALAR, name, unit, description, .constant = value};
    stats_add(registry, &spec);
}

void stats_formula(struct stats_registry *registry, const char *name, const char *equation,
                   const char *unit, const char *description)
{
    struct stats_spec spec = {STATS_FORMULA, name, unit, description, .equation = equation};
    stats_add(registry, &spec);
}

const char *stats_failure(const struct stats_registry *registry)
{
    return *registry->failure ? registry->failure : NULL;
}

size_t stats_count(const struct stats_registry *registry)
{
    return TPK_ITEM_COUNT(struct stats_entry, registry->entries);
}

const struct stats_entry *stats_at(const struct stats_registry *registry, size_t index)
{
    return &TPK_ITEMS(struct stats_entry, registry->entries)[index];
}

const struct stats_entry *stats_find(const struct stats_registry *registry, const char *path)
{
    const uint64_t place = tpk_map_get(&registry->by_path, tpk_hash(path, strlen(path), 0));
    const struct stats_entry *entry = place != 0 ? stats_at(registry, place - 1) : NULL;
    return entry && strcmp(entry->path, path) == 0 ? entry : NULL;
}

size_t stats_width(const struct stats_registry *registry)
{
    return registry->width;
}

static void copy_distribution(const struct stats_distribution *distribution, double *values)
{
    values[STATS_SAMPLES] = 0;
    values[STATS_SUM] = (double)distribution->sum;
    values[STATS_SQUARES] = distribution->squares;
    for (size_t i = 0; i <= STATS_BUCKETS; i++) {
        values[STATS_FIRST_BUCKET + i] = (double)distribution->buckets[i];
        values[STATS_SAMPLES] += (double)distribution->buckets[i];
    }
}

static void copy_counters(const struct stats_spec *spec, double *values)
{
    const size_t size = spec->length * spec->columns;
    const size_t run =
        spec->stride == spec->columns * sizeof *spec->counters ? size : spec->columns;
    const uint64_t *row = spec->counters;
    for (size_t done = 0; done < size; done += run, row += spec->stride / sizeof *row) {
        for (size_t i = 0; i < run; i++) {
            values[done + i] = (double)row[i];
        }
    }
}

/* Works out the values that follow from others. */
static void derive(const struct stats_entry *entry, double *snapshot)
{
    double *values = snapshot + entry->offset;
    if (entry->spec.kind == STATS_FORMULA) {
        for (size_t i = 0; i < entry->size; i++) {
            values[i] = stats_equation_element(entry->equation, snapshot, i, entry->size);
        }
    } else if (entry->spec.kind == STATS_DISTRIBUTION) {
        double samples = values[STATS_SAMPLES];
        values[STATS_MEAN] = samples > 0 ? values[STATS_SUM] / samples : NAN;
        double spread = values[STATS_SQUARES] - values[STATS_SUM] * values[STATS_MEAN];
        values[STATS_STDEV] = samples > 1 ? sqrt(spread > 0 ? spread / (samples - 1) : 0) : NAN;
    }
}

void stats_snapshot(const struct stats_registry *registry, double *snapshot)
{
    TPK_EACH (const struct stats_entry, entry, registry->entries) {
        if (entry->spec.distribution) {
            copy_distribution(entry->spec.distribution, snapshot + entry->offset);
        } else if (entry->spec.counters) {
            copy_counters(&entry->spec, snapshot + entry->offset);
        } else if (entry->spec.kind == STATS_SCALAR) {
            snapshot[entry->offset] = entry->spec.constant;
        }
        derive(entry, snapshot);
    }
}

double stats_total(const struct stats_entry *entry, const double *snapshot)
{
    if (entry->spec.kind == STATS_FORMULA && entry->size > 1) {
        return stats_equation_element(entry->equation, snapshot, 0, 1);
    }
    double total = 0;
    for (size_t i = 0; i < entry->size; i++) {
        total += snapshot[entry->offset + i];
    }
    return total;
}

void stats_complete(const struct stats_registry *registry, double *snapshot, const double *latest)
{
    TPK_EACH (const struct stats_entry, entry, registry->entries) {
        if (entry->spec.level) {
            memcpy(snapshot + entry->offset, latest + entry->offset, entry->size * sizeof *latest);
        }
        derive(entry, snapshot);
    }
}

void stats_subtract(const struct stats_registry *registry, double *difference, const double *before,
                    const double *after)
{
    for (size_t i = 0; i < registry->width; i++) {
        difference[i] = after[i] - before[i];
    }
    stats_complete(registry, difference, after);
}

void stats_accumulate(const struct stats_registry *registry, double *sum, const double *difference)
{
    for (size_t i = 0; i < registry->width; i++) {
        sum[i] += difference[i];
    }
    stats_complete(registry, sum, difference);
}

void stats_interpolate(const struct stats_registry *registry, double *snapshot,
                       const double *before, const double *after, uint64_t part, uint64_t whole)
{
    memcpy(snapshot, part < whole ? before : after, registry->width * sizeof *snapshot);
    for (size_t i = 0; part < whole && i < stats_count(registry); i++) {
        const struct stats_entry *entry = stats_at(registry, i);
        const size_t end = entry->spec.counters != NULL ? entry->offset + entry->size : 0;
        for (size_t at = entry->offset; at < end; at++) {
            snapshot[at] +=
                (double)(int64_t)((after[at] - before[at]) * (double)part / (double)whole);
        }
        derive(entry, snapshot);
    }
}

bool stats_is_single(const struct stats_entry *entry)
{
    return entry->spec.kind == STATS_SCALAR ||
           (entry->spec.kind == STATS_FORMULA && entry->size == 1);
}

bool stats_is_per_unit(const struct stats_entry *entry)
{
    return (entry->spec.kind == STATS_VECTOR || entry->spec.kind == STATS_VECTOR_2D) &&
           !entry->spec.subnames;
}

const char *stats_kind_name(enum stats_kind kind)
{
    static const char *const names[] = {
        [STATS_SCALAR] = "scalar",        [STATS_VECTOR] = "vector",
        [STATS_VECTOR_2D] = "2-D vector", [STATS_DISTRIBUTION] = "distribution",
        [STATS_FORMULA] = "formula",
    };
    return names[kind];
}

static void name_distribution_value(const struct stats_distribution *distribution, size_t index,
                                    char name[STATS_NAME_SIZE])
{
    static const char *const moments[STATS_FIRST_BUCKET] = {"samples", "mean", "stdev", "sum",
                                                            "squares"};
    if (index < STATS_FIRST_BUCKET || index == STATS_FIRST_BUCKET + STATS_BUCKETS) {
        (void)snprintf(name, STATS_NAME_SIZE, "%s",
                       index < STATS_FIRST_BUCKET ? moments[index] : "overflows");
        return;
    }
    size_t low = (index - STATS_FIRST_BUCKET) << distribution->shift;
    size_t high = low + ((size_t)1 << distribution->shift) - 1;
    if (low == high) {
        (void)snprintf(name, STATS_NAME_SIZE, "%zu", low);
    } else {
        (void)snprintf(name, STATS_NAME_SIZE, "%zu-%zu", low, high);
    }
}

static void name_element(const char *const *names, size_t index, char name[STATS_NAME_SIZE])
{
    *(names ? (char *)mempcpy(name, names[index], strnlen(names[index], STATS_NAME_SIZE - 1))
            : tpk_print_decimal(name, index)) = '\0';
}

void stats_row_name(const struct stats_entry *entry, size_t row, char name[STATS_NAME_SIZE])
{
    if (entry->spec.distribution) {
        name_distribution_value(entry->spec.distribution, row, name);
    } else {
        name_element(entry->spec.subnames, row, name);
    }
}

void stats_value_name(const struct stats_entry *entry, size_t index,
                      char name[STATS_VALUE_NAME_SIZE])
{
    char *at = stpcpy(name, entry->path);
    if (!stats_is_single(entry)) {
        const bool has_columns = entry->spec.kind == STATS_VECTOR_2D;
        at = stpcpy(at, has_columns ? "_" : "::");
        stats_row_name(entry, index / entry->spec.columns, at);
        if (has_columns) {
            name_element(entry->spec.y_subnames, index % entry->spec.columns,
                         stpcpy(at + strlen(at), "::"));
        }
    }
}
