#include "stats/report/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "stats/json.h"
#include "stats/number.h"

enum { MAX_INSTRUCTIONS = 500, SIGNIFICANT_DIGITS = 6 };

/* The build makes these from the files in this folder. */
extern const char stats_report_style[], stats_report_script[];

static json_t *number(double value)
{
    return stats_is_whole(value) ? json_integer((json_int_t)value)
           : isfinite(value)     ? json_real(value)
                                 : json_null();
}

static json_t *with_numbers(json_t *array, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(array, number(values[i]));
    }
    return array;
}

static json_t *with_summary(json_t *array, const struct stats_summarizer *summarizer,
                            const double *snapshot)
{
    double summary[STATS_MAX_SUMMARY];
    stats_summarize(summarizer, snapshot, summary);
    return with_numbers(array, summary, summarizer->width);
}

/* As text, since JavaScript's numbers do not have 64 bits. */
static json_t *identifier(uint64_t id)
{
    return json_sprintf("%" PRIu64, id);
}

static json_t *describe_view(const struct stats_origin *origin,
                             const struct stats_summarizer *summarizer)
{
    static const char *const styles[] = {
        [STATS_STYLE_COUNT] = "count",         [STATS_STYLE_DECIMAL] = "decimal",
        [STATS_STYLE_PERCENT] = "percent",     [STATS_STYLE_SECONDS] = "seconds",
        [STATS_STYLE_BANDWIDTH] = "bandwidth",
    };
    json_t *metrics = json_array(), *stalls = json_array();
    for (size_t i = 0; i < summarizer->metric_count; i++) {
        const struct stats_metric *metric = &summarizer->view->metrics[i];
        const struct stats_entry *entry = summarizer->metrics[i];
        json_array_append_new(metrics,
                              json_pack("{sssssbss?ss*}", "label", metric->label, "style",
                                        styles[metric->style], "headline", metric->headline,
                                        "chart", metric->chart, "description",
                                        entry != NULL ? entry->spec.description : NULL));
    }
    for (size_t i = 0; i < summarizer->stall_count; i++) {
        const char *const *meanings = summarizer->stalls->spec.subdescs;
        char label[STATS_NAME_SIZE];
        stats_stall_label(summarizer, i, label);
        json_array_append_new(stalls, json_pack("{ssss}", "label", label, "description",
                                                meanings != NULL ? meanings[i] : ""));
    }
    json_t *data = stats_json_origin(origin);
    json_object_update_new(data, json_pack("{sososs?}", "metrics", metrics, "stalls", stalls,
                                           "stallUnit", summarizer->view->stall_unit));
    return data;
}

static json_t *describe_flow(const struct stats_results *results)
{
    const struct stats_view *view = results->summarizer.view;
    const struct stats_registry *registry = results->summarizer.registry;
    json_t *levels = json_array(), *links = json_array(), *sums = json_array();
    for (const char *const *level = view->levels; *level != NULL; level++) {
        json_array_append_new(levels, json_string(*level));
    }
    for (const struct stats_link *link = view->links; link->term.label != NULL; link++) {
        const double value = stats_term_value(registry, &link->term, results->total);
        json_array_append_new(links, json_pack("{sssosisisi}", "label", link->term.label, "value",
                                               number(value), "from", link->from, "to", link->to,
                                               "colour", link->colour));
    }
    for (const struct stats_sum *sum = view->sums; sum->terms[0].label != NULL; sum++) {
        struct stats_amount amounts[STATS_MAX_TERMS];
        const size_t count = stats_explain(registry, sum, results->total, amounts);
        json_t *terms = count > 0 ? json_array() : NULL;
        for (size_t i = 0; i < count; i++) {
            const json_int_t value = (json_int_t)amounts[i].value;
            json_array_append_new(terms,
                                  json_pack("{sssI}", "label", amounts[i].label, "value", value));
        }
        json_array_append_new(sums, terms);
    }
    return json_pack("{sososo}", "levels", levels, "links", links, "sums", sums);
}

static json_t *describe_kernels(const struct stats_results *results)
{
    const struct stats_summarizer *summarizer = &results->summarizer;
    json_t *names = json_array(), *labels = json_array();
    json_t *kernels = json_array(), *streams = json_array();
    for (size_t i = 0; i < STATS_ITEM_COUNT(struct stats_name, results->names); i++) {
        const struct stats_name *name = stats_results_name(results, i);
        json_array_append_new(names, json_string(name->full));
        json_array_append_new(labels, json_string(name->label));
    }
    for (size_t i = 0; i < STATS_ITEM_COUNT(struct stats_kernel, results->kernels); i++) {
        const struct stats_kernel *kernel = &STATS_ITEMS(struct stats_kernel, results->kernels)[i];
        json_t *row = json_pack("[oIoII]", identifier(kernel->id), (json_int_t)kernel->name,
                                identifier(kernel->stream), (json_int_t)kernel->start,
                                (json_int_t)kernel->end);
        json_array_append_new(kernels, with_numbers(row, kernel->summary, summarizer->width));
    }
    for (size_t i = 0; i < STATS_ITEM_COUNT(struct stats_stream, results->streams); i++) {
        const struct stats_stream *stream = &STATS_ITEMS(struct stats_stream, results->streams)[i];
        json_array_append_new(streams,
                              json_pack("{soso}", "stream", identifier(stream->id), "values",
                                        with_summary(json_array(), summarizer, stream->snapshot)));
    }
    return json_pack("{sosososo}", "names", names, "labels", labels, "kernels", kernels, "streams",
                     streams);
}

/* What happened between each sample and the next. */
static json_t *describe_samples(const struct stats_results *results)
{
    const struct stats_registry *registry = results->summarizer.registry;
    const size_t width = stats_width(registry);
    double *zeros = calloc(2 * width, sizeof *zeros);
    if (zeros == NULL) {
        return NULL;
    }
    json_t *samples = json_array();
    double *difference = zeros + width;
    const double *before = zeros;
    uint64_t start = 0;
    for (size_t i = 0; i <= results->sample_count && start < results->cycles; i++) {
        const bool is_last = i == results->sample_count;
        const uint64_t end = is_last ? results->cycles : results->samples[i].cycle;
        const double *after = is_last ? results->total : results->samples[i].snapshot;
        stats_subtract(registry, difference, before, after);
        json_t *row = json_pack("[II]", (json_int_t)start, (json_int_t)end);
        json_array_append_new(samples, with_summary(row, &results->summarizer, difference));
        before = after;
        start = end;
    }
    free(zeros);
    return samples;
}

static json_t *describe_instructions(const struct stats_results *results)
{
    const size_t count = STATS_ITEM_COUNT(struct stats_instruction, results->instructions);
    json_t *columns = json_array(), *rows = json_array();
    for (size_t i = 0; i < SIM_PC_COUNTERS; i++) {
        json_array_append_new(columns, json_pack("{ssss}", "label", stats_pc_counters[i].label,
                                                 "description", stats_pc_counters[i].description));
    }
    for (size_t i = 0; i < count && i < MAX_INSTRUCTIONS; i++) {
        const struct stats_instruction *row =
            &STATS_ITEMS(struct stats_instruction, results->instructions)[i];
        json_t *values = json_array();
        for (size_t k = 0; k < SIM_PC_COUNTERS; k++) {
            json_array_append_new(values, number((double)row->counters[k]));
        }
        json_array_append_new(rows, json_pack("{sIsossso}", "name", (json_int_t)row->name, "pc",
                                              json_sprintf("0x%04" PRIx64, row->pc), "opcode",
                                              row->opcode, "values", values));
    }
    return json_pack("{sososIsi}", "columns", columns, "rows", rows, "count", (json_int_t)count,
                     "cost", SIM_PC_WARP_CYCLES);
}

/* With every '<' escaped, no name can end the script element that holds the data. */
static void put_data(json_t *data, tpk_buffer *page)
{
    tpk_buffer text = {0};
    stats_put_json(&text, data, JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    page->failed |= text.failed;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '<') {
            tpk_put_text(page, "\\u003c");
        } else {
            tpk_put_byte(page, text.data[i]);
        }
    }
    tpk_buffer_free(&text);
}

static void put_page(json_t *data, tpk_buffer *page)
{
    tpk_put_format(page,
                   "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                   "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                   "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                   "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
                   "<title>Tracepack report</title>\n<style>\n%s</style>\n</head>\n<body>\n"
                   "<noscript>This report needs JavaScript.</noscript>\n"
                   "<svg id=\"svg\" hidden></svg>\n<script id=\"data\" type=\"application/json\">",
                   stats_report_style);
    put_data(data, page);
    tpk_put_format(page,
                   "</script>\n<script type=\"text/javascript\">\n%s</script>\n</body>\n</html>\n",
                   stats_report_script);
}

void stats_report_run(const struct stats_results *results, tpk_buffer *page)
{
    json_t *data = describe_view(results->origin, &results->summarizer);
    json_t *rest = json_pack(
        "{sososo}", "total", with_summary(json_array(), &results->summarizer, results->total),
        "samples", describe_samples(results), "instructions", describe_instructions(results));
    page->failed |= json_object_update_new(data, rest) != 0;
    page->failed |= json_object_update_new(data, describe_flow(results)) != 0;
    page->failed |= json_object_update_new(data, describe_kernels(results)) != 0;
    put_page(data, page);
}

void stats_report_sweep(const struct stats_sweep *sweep, tpk_buffer *page)
{
    json_t *points = json_array();
    for (size_t i = 0; i < sweep->point_count; i++) {
        const struct stats_point *point = &sweep->points[i];
        json_array_append_new(
            points, json_pack("{sIsoss?so}", "number", (json_int_t)point->number, "settings",
                              stats_json_strings(point->values, sweep->option_count), "error",
                              point->error, "values",
                              with_numbers(json_array(), point->summary, sweep->summarizer.width)));
    }
    json_t *data = describe_view(sweep->origin, &sweep->summarizer);
    json_t *rest = json_pack("{soso}", "points", points, "swept",
                             stats_json_strings(sweep->options, sweep->option_count));
    page->failed |= json_object_update_new(data, rest) != 0;
    put_page(data, page);
}
