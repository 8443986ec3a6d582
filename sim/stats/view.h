/* What people see first of a model's statistics: the tables and the report share these choices. */
#ifndef SIM_STATS_VIEW_H
#define SIM_STATS_VIEW_H

#include <tracepack/base.h>

#include "stats/registry.h"

enum stats_style {
    STATS_STYLE_COUNT,
    STATS_STYLE_DECIMAL,
    STATS_STYLE_PERCENT,
    STATS_STYLE_SECONDS,
    STATS_STYLE_BANDWIDTH,
};

/* Each list here ends with a NULL label. */

struct stats_metric {
    const char *label;
    const char *path;
    enum stats_style style;
    bool headline;     /* else it is a counter of the memory system */
    const char *chart; /* the title of the chart that shows it over time, or NULL */
    const char *brief; /* for a narrow column; NULL if the label will do */
};

struct stats_term {
    const char *label;
    const char *equation;
};

enum { STATS_MAX_TERMS = 6, STATS_MAX_METRICS = 20, STATS_MAX_STALLS = 16 };

/* The first term is the sum of the others. */
struct stats_sum {
    struct stats_term terms[STATS_MAX_TERMS];
};

/* Requests that go from one level to another, or that end at a level if `to` equals `from`. */
struct stats_link {
    struct stats_term term;
    int from;
    int to;
    int colour;
};

struct stats_view {
    const struct stats_metric *metrics;
    const char *stall_path; /* NULL if the model does not count stalls */
    const char *stall_unit;
    const struct stats_sum *sums;
    const char *const *levels;
    const struct stats_link *links;
};

/* A view bound to one registry. A summary is its metrics followed by its stall reasons. */
struct stats_summarizer {
    const struct stats_registry *registry;
    const struct stats_view *view;
    const struct stats_entry *metrics[STATS_MAX_METRICS];
    size_t metric_count;
    const struct stats_entry *stalls; /* or NULL */
    size_t stall_count;
    size_t width; /* of a summary */
};

enum { STATS_MAX_SUMMARY = STATS_MAX_METRICS + STATS_MAX_STALLS };

void stats_summarizer_init(struct stats_summarizer *summarizer,
                           const struct stats_registry *registry);
void stats_summarize(const struct stats_summarizer *summarizer, const double *snapshot,
                     double *summary);

/* A stall reason in words: "not selected" for notSelected. */
void stats_stall_label(const struct stats_summarizer *summarizer, size_t index,
                       char label[STATS_NAME_SIZE]);

double stats_term_value(const struct stats_registry *registry, const struct stats_term *term,
                        const double *snapshot);

struct stats_amount {
    const char *label;
    double value;
};

/* Evaluates a sum, adding a last term for whatever the others leave unexplained.
 * Returns the number of amounts, or 0 if the sum is zero. */
size_t stats_explain(const struct stats_registry *registry, const struct stats_sum *sum,
                     const double *snapshot, struct stats_amount amounts[STATS_MAX_TERMS]);

#endif
