/* Evaluates a view's figures. */
#include "stats/view.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "stats/equation.h"
#include "util/affixes.h"

static const char *const roles[STATS_CACHE_ROLES] = {"l1i", "l1d", "l2", "l3"};

/* By the last part of an object's name, in gem5's usual spellings: dcache, l1d-cache-0, l2cache. */
static bool has_role(const char *path, size_t size, const char *role)
{
    static const char *const others[] = {"icache", "dcache"};
    const char *dot = memrchr(path, '.', size);
    const char *name = dot != NULL ? dot + 1 : path;
    size -= (size_t)(name - path);
    const bool is_bus = memmem(name, size, "bus", 3) != NULL;
    for (size_t i = 0; i < STATS_CACHE_ROLES; i++) {
        const char *other = i < 2 ? others[i] : roles[i];
        if (!is_bus && (memmem(name, size, roles[i], strlen(roles[i])) != NULL ||
                        memmem(name, size, other, strlen(other)) != NULL)) {
            return tpk_starts_with(role, roles[i]);
        }
    }
    return false;
}

/* Adds the statistics of one term. False if they are too many. */
static bool add_parts(struct stats_parts *parts, const struct stats_registry *registry,
                      const char *term, size_t size, const char *own_role)
{
    const char *colon = memchr(term, ':', size);
    const char *name = colon != NULL ? colon + 1 : term;
    const char *role = *term == '@' ? own_role : term;
    size -= (size_t)(name - term);
    for (size_t i = 0; i < stats_count(registry); i++) {
        const struct stats_entry *entry = stats_at(registry, i);
        const size_t length = strlen(entry->path);
        if (length < size || memcmp(entry->path + length - size, name, size) != 0) {
            continue;
        }
        const size_t start = length - size;
        if (colon == NULL ? start == 0
                          : start > 0 && entry->path[start - 1] == '.' &&
                                (*role == 'a' || has_role(entry->path, start - 1, role))) {
            if (parts->count == STATS_MAX_PARTS) {
                return false;
            }
            parts->entries[parts->count++] = entry;
        }
    }
    return true;
}

/* A figure that the registry cannot give has no parts. */
static struct stats_figure bind_figure(struct stats_parts *parts,
                                       const struct stats_registry *registry, const char *text,
                                       const char *role)
{
    const uint16_t first = (uint16_t)parts->count;
    size_t divisor = SIZE_MAX;
    for (size_t size = 0; text != NULL && *text != '\0'; text += size + (text[size] == ' ')) {
        size = strcspn(text, " ");
        divisor = *text == '/' ? parts->count : divisor;
        if (size > 1 && !add_parts(parts, registry, text, size, role)) {
            divisor = first;
            break;
        }
    }
    if (divisor == first || divisor == parts->count) {
        parts->count = first;
    }
    const uint16_t end = (uint16_t)parts->count;
    return (struct stats_figure){first, divisor < end ? (uint16_t)divisor : end, end};
}

static double evaluate(const struct stats_parts *parts, struct stats_figure figure,
                       const double *snapshot)
{
    double sums[2] = {0};
    for (size_t i = figure.first; i < figure.end; i++) {
        sums[i >= figure.divisor] += stats_total(parts->entries[i], snapshot);
    }
    return figure.first == figure.end     ? NAN
           : figure.divisor == figure.end ? sums[0]
           : sums[1] != 0                 ? sums[0] / sums[1]
                                          : NAN;
}

static double value_of(const struct stats_registry *registry, const char *text, const char *role,
                       const double *snapshot)
{
    struct stats_parts parts;
    parts.count = 0;
    return evaluate(&parts, bind_figure(&parts, registry, text, role), snapshot);
}

void stats_summarizer_init(struct stats_summarizer *summarizer,
                           const struct stats_registry *registry)
{
    const struct stats_view *view = stats_view_of(registry);
    summarizer->registry = registry;
    summarizer->view = view;
    summarizer->parts.count = 0;
    size_t count = 0;
    for (; view->metrics[count].label != NULL; count++) {
        const struct stats_metric *metric = &view->metrics[count];
        summarizer->figures[count] = bind_figure(&summarizer->parts, registry, metric->figure, "");
        summarizer->needs[count] = bind_figure(&summarizer->parts, registry, metric->needs, "");
    }
    const struct stats_entry *stalls =
        view->stall_path != NULL ? stats_find(registry, view->stall_path) : NULL;
    summarizer->stalls = stalls != NULL && stalls->size <= STATS_MAX_STALLS ? stalls : NULL;
    summarizer->stall_count = summarizer->stalls != NULL ? stalls->size : 0;
    summarizer->metric_count = count;
    summarizer->width = count + summarizer->stall_count;
}

void stats_summarize(const struct stats_summarizer *summarizer, const double *snapshot,
                     double *summary)
{
    for (size_t i = 0; i < summarizer->metric_count; i++) {
        const bool applies = summarizer->view->metrics[i].needs == NULL ||
                             evaluate(&summarizer->parts, summarizer->needs[i], snapshot) > 0;
        *summary++ = applies ? evaluate(&summarizer->parts, summarizer->figures[i], snapshot) : NAN;
    }
    for (size_t i = 0; i < summarizer->stall_count; i++) {
        *summary++ = snapshot[summarizer->stalls->offset + i];
    }
}

const char *stats_metric_description(const struct stats_summarizer *summarizer, size_t index)
{
    const struct stats_metric *metric = &summarizer->view->metrics[index];
    const struct stats_figure figure = summarizer->figures[index];
    return metric->description != NULL ? metric->description
           : figure.first < figure.end ? summarizer->parts.entries[figure.first]->spec.description
                                       : metric->label;
}

double stats_cost(const struct stats_summarizer *summarizer, const double *summary)
{
    for (size_t i = summarizer->metric_count; i-- > 0;) {
        if (summarizer->view->metrics[i].is_cost && !isnan(summary[i])) {
            return summary[i];
        }
    }
    return NAN;
}

void stats_spell_out(const char *name, char label[STATS_NAME_SIZE])
{
    size_t length = 0;
    for (; *name && length + 2 < STATS_NAME_SIZE; name++) {
        if (isupper((unsigned char)*name)) {
            label[length++] = ' ';
        }
        label[length++] = (char)tolower((unsigned char)*name);
    }
    label[length] = '\0';
}

void stats_summarize_levels(const struct stats_summarizer *summarizer, const double *snapshot,
                            struct stats_level_table *table)
{
    static const char *const names[STATS_CACHE_ROLES] = {"L1I", "L1D", "L2", "L3"};
    const struct stats_metric *columns = summarizer->view->by_level;
    table->count = 0;
    for (size_t level = 0; columns != NULL && level < STATS_CACHE_ROLES; level++) {
        double *values = table->values[table->count];
        for (size_t i = 0; columns[i].label != NULL; i++) {
            const char *needs = columns[i].needs;
            values[i] =
                needs == NULL || value_of(summarizer->registry, needs, roles[level], snapshot) > 0
                    ? value_of(summarizer->registry, columns[i].figure, roles[level], snapshot)
                    : NAN;
        }
        table->names[table->count] = names[level];
        table->count += values[0] > 0;
    }
}

double stats_term_value(const struct stats_registry *registry, const struct stats_term *term,
                        const double *snapshot)
{
    if (strchr(term->equation, ':') != NULL) {
        return fmax(0, value_of(registry, term->equation, "", snapshot));
    }
    struct stats_equation *equation = stats_equation_compile(registry, "", term->equation);
    double value = equation ? stats_equation_element(equation, snapshot, 0, 1) : NAN;
    free(equation);
    return value;
}

size_t stats_explain(const struct stats_registry *registry, const struct stats_sum *sum,
                     const double *snapshot, struct stats_amount amounts[STATS_MAX_TERMS])
{
    size_t count = 0;
    double unexplained = 0;
    for (const struct stats_term *term = sum->terms; term->label; term++) {
        double value = stats_term_value(registry, term, snapshot);
        unexplained += count == 0 ? value : -value;
        amounts[count++] = (struct stats_amount){term->label, value};
    }
    if (unexplained != 0) {
        amounts[count++] = (struct stats_amount){
            unexplained < 0 ? "still on their way" : "from other cache policies", unexplained};
    }
    return count > 0 && amounts[0].value > 0 ? count : 0;
}
