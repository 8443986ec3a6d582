#include "stats/report/report.h"

#include "stats/number.h"
#include "util/emit.h"

/* These bound the page's size. */
enum {
    MAX_INSTRUCTIONS = 500,
    MAX_PROFILES = 200, /* kernel names with shares of peak */
    MAX_LISTED = 20000, /* instructions in all listings */
    MAX_COUNTER_VALUES = 1000000
};

/* The build makes these from the files in this folder. */
extern const char stats_report_style[], stats_report_script[];

/* Six digits are more than the page shows, and keep it small. */
static void put_value(tpk_emitter *out, double value)
{
    if (isfinite(value) && !stats_is_whole(value)) {
        tpk_put_format(tpk_emit_raw(out), "%.6g", value);
    } else {
        tpk_emit_double(out, value);
    }
}

static void put_values(tpk_emitter *out, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        put_value(out, values[i]);
    }
}

static void put_summary(tpk_emitter *out, const struct stats_summarizer *summarizer,
                        const double *snapshot)
{
    double summary[STATS_MAX_SUMMARY];
    stats_summarize(summarizer, snapshot, summary);
    put_values(out, summary, summarizer->width);
}

/* As text, since JavaScript's numbers do not have 64 bits. */
static void put_id(tpk_emitter *out, uint64_t id)
{
    tpk_buffer *text = tpk_emit_raw(out);
    tpk_put_byte(text, '"');
    tpk_put_decimal(text, id);
    tpk_put_byte(text, '"');
}

static void add_value(tpk_emitter *out, const char *key, double value)
{
    tpk_emit_key(out, key);
    put_value(out, value);
}

static void add_texts(tpk_emitter *out, const char *key, const char *const *texts, size_t count)
{
    tpk_emit_open_as(out, key, '[');
    for (size_t i = 0; i < count; i++) {
        tpk_emit_text(out, texts[i]);
    }
    tpk_emit_close(out, ']');
}

/* Opens an object, with its first member. */
static void open_labelled(tpk_emitter *out, const char *label)
{
    tpk_emit_open(out, '{');
    tpk_emit_text_as(out, "label", label);
}

static void add_values(tpk_emitter *out, const char *key, const double *values, size_t count)
{
    tpk_emit_open_as(out, key, '[');
    put_values(out, values, count);
    tpk_emit_close(out, ']');
}

static void add_origin(tpk_emitter *out, const struct stats_origin *origin)
{
    stats_origin_emit(origin, out);
    add_texts(out, "marks", TPK_ITEMS(const char *, origin->marks),
              TPK_ITEM_COUNT(const char *, origin->marks));
}

/* Leaves the object open. */
static void open_metric(tpk_emitter *out, const struct stats_metric *metric)
{
    static const char *const styles[] = {
        [STATS_STYLE_COUNT] = "count",         [STATS_STYLE_DECIMAL] = "decimal",
        [STATS_STYLE_PERCENT] = "percent",     [STATS_STYLE_SECONDS] = "seconds",
        [STATS_STYLE_BANDWIDTH] = "bandwidth",
    };
    open_labelled(out, metric->label);
    tpk_emit_text_as(out, "style", styles[metric->style]);
}

static void add_view(tpk_emitter *out, const struct stats_summarizer *summarizer)
{
    tpk_emit_open_as(out, "metrics", '[');
    for (size_t i = 0; i < summarizer->metric_count; i++) {
        const struct stats_metric *metric = &summarizer->view->metrics[i];
        open_metric(out, metric);
        add_value(out, "headline", metric->headline);
        tpk_emit_text_as(out, "chart", metric->chart);
        tpk_emit_text_as(out, "description", stats_metric_description(summarizer, i));
        tpk_emit_close(out, '}');
    }
    tpk_emit_close(out, ']');
    tpk_emit_open_as(out, "stalls", '[');
    for (size_t i = 0; i < summarizer->stall_count; i++) {
        const char *const *meanings = summarizer->stalls->spec.subdescs;
        char label[STATS_NAME_SIZE];
        stats_spell_out(summarizer->stalls->spec.subnames[i], label);
        open_labelled(out, label);
        tpk_emit_text_as(out, "description", meanings != NULL ? meanings[i] : "");
        tpk_emit_close(out, '}');
    }
    tpk_emit_close(out, ']');
    tpk_emit_text_as(out, "stallUnit", summarizer->view->stall_unit);
}

static void add_flow(tpk_emitter *out, const struct stats_results *results)
{
    const struct stats_view *view = results->summarizer.view;
    const struct stats_registry *registry = results->summarizer.registry;
    tpk_emit_open_as(out, "levels", '[');
    for (const char *const *level = view->levels; *level != NULL; level++) {
        tpk_emit_word(out, *level);
    }
    tpk_emit_close(out, ']');
    tpk_emit_open_as(out, "links", '[');
    for (const struct stats_link *link = view->links; link->term.label != NULL; link++) {
        open_labelled(out, link->term.label);
        add_value(out, "value", stats_term_value(registry, &link->term, results->total));
        add_value(out, "from", link->from);
        add_value(out, "to", link->to);
        add_value(out, "colour", link->colour);
        tpk_emit_close(out, '}');
    }
    tpk_emit_close(out, ']');
    tpk_emit_open_as(out, "sums", '[');
    for (const struct stats_sum *sum = view->sums; sum->terms[0].label != NULL; sum++) {
        struct stats_amount amounts[STATS_MAX_TERMS];
        const size_t count = stats_explain(registry, sum, results->total, amounts);
        if (count == 0) {
            continue;
        }
        tpk_emit_open(out, '[');
        for (size_t i = 0; i < count; i++) {
            open_labelled(out, amounts[i].label);
            tpk_emit_double_as(out, "value", amounts[i].value);
            tpk_emit_close(out, '}');
        }
        tpk_emit_close(out, ']');
    }
    tpk_emit_close(out, ']');
}

static void add_levels(tpk_emitter *out, const struct stats_results *results)
{
    const struct stats_metric *columns = results->summarizer.view->by_level;
    struct stats_level_table levels;
    stats_summarize_levels(&results->summarizer, results->total, &levels);
    size_t width = 0;
    tpk_emit_open_as(out, "cacheColumns", '[');
    for (; columns != NULL && columns[width].label != NULL; width++) {
        open_metric(out, &columns[width]);
        tpk_emit_close(out, '}');
    }
    tpk_emit_close(out, ']');
    tpk_emit_open_as(out, "caches", '[');
    for (size_t i = 0; i < levels.count; i++) {
        open_labelled(out, levels.names[i]);
        add_values(out, "values", levels.values[i], width);
        tpk_emit_close(out, '}');
    }
    tpk_emit_close(out, ']');
}

static void add_work(tpk_emitter *out, const struct stats_work *work,
                     const struct stats_meters *meters)
{
    add_value(out, "launches", work->launches);
    add_value(out, "cycles", work->cycles);
    add_value(out, "launchCycles", work->launch_cycles);
    add_value(out, "dramBytes", work->dram_bytes);
    add_values(out, "busy", work->busy, meters->resource_count);
    add_values(out, "operations", work->operations, TPK_PRECISION_COUNT);
}

static void put_instruction(tpk_emitter *out, const struct stats_instruction *row,
                            size_t stall_count)
{
    tpk_emit_open(out, '[');
    tpk_emit_number(out, row->name);
    tpk_emit_hex(out, row->pc, 4);
    tpk_emit_text(out, row->opcode);
    tpk_emit_text(out, row->operands);
    tpk_emit_number(out, row->source_line);
    for (size_t k = 0; k < SIM_PC_COUNTERS + stall_count; k++) {
        tpk_emit_number(out,
                        k < SIM_PC_COUNTERS ? row->counters[k] : row->stalls[k - SIM_PC_COUNTERS]);
    }
    tpk_emit_close(out, ']');
}

/* Returns how many of `room` instructions are left. */
static size_t add_listing(tpk_emitter *out, const struct stats_results *results, size_t name,
                          size_t room)
{
    tpk_buffer listing = {0};
    stats_results_list(results, name, &listing);
    const size_t count = listing.size / sizeof(void *);
    add_value(out, "instructionCount", (double)count);
    tpk_emit_open_as(out, "listing", '[');
    for (size_t i = 0; i < count && room > 0; i++, room--) {
        put_instruction(out, TPK_ITEMS(const struct stats_instruction *, listing)[i],
                        results->summarizer.stall_count);
    }
    tpk_emit_close(out, ']');
    out->text->failed |= listing.failed;
    tpk_buffer_free(&listing);
    return room;
}

static void add_profiles(tpk_emitter *out, const struct stats_results *results)
{
    const struct stats_meters *meters = &results->meters;
    struct stats_work total = {0};
    stats_work_add(&total, meters, results->total);
    tpk_emit_open_as(out, "work", '{');
    add_work(out, &total, meters);
    add_value(out, "clock", results->total[meters->clock]);
    add_value(out, "peakBandwidth", results->total[meters->peak_bandwidth]);
    add_values(out, "peakOperations", results->total + meters->peak_operations,
               TPK_PRECISION_COUNT);
    add_texts(out, "precisions", tpk_precision_names, TPK_PRECISION_COUNT);
    tpk_emit_open_as(out, "resources", '[');
    for (size_t i = 0; i < meters->resource_count; i++) {
        tpk_emit_text(out, meters->resources[i].label);
    }
    tpk_emit_close(out, ']');
    tpk_emit_close(out, '}');

    size_t room = MAX_LISTED;
    const struct stats_name *name = NULL;
    tpk_emit_open_as(out, "profiles", '[');
    for (size_t i = 0; i < MAX_PROFILES && (name = stats_results_ranked(results, i)) != NULL; i++) {
        const struct stats_work *work = &name->work;
        char verdict[STATS_VERDICT_SIZE];
        stats_judge(work, meters, verdict);
        tpk_emit_open(out, '{');
        add_value(out, "name", (double)name->place);
        add_work(out, work, meters);
        add_value(out, "occupancy", stats_occupancy(work));
        add_value(out, "mostOccupancy", work->most_occupancy);
        tpk_emit_text_as(out, "limit", work->limit);
        tpk_emit_text_as(out, "verdict", verdict);
        room = room > 0 ? add_listing(out, results, name->place, room) : 0;
        tpk_emit_close(out, '}');
    }
    tpk_emit_close(out, ']');
}

static void add_kernels(tpk_emitter *out, const struct stats_results *results)
{
    const struct stats_summarizer *summarizer = &results->summarizer;
    for (int is_full = 0; is_full < 2; is_full++) {
        tpk_emit_open_as(out, is_full ? "names" : "labels", '[');
        TPK_EACH (const struct stats_name, name, results->names) {
            tpk_emit_text(out, is_full ? name->full : name->label);
        }
        tpk_emit_close(out, ']');
    }
    tpk_emit_open_as(out, "kernels", '[');
    TPK_EACH (const struct stats_kernel, kernel, results->kernels) {
        tpk_emit_open(out, '[');
        put_id(out, kernel->id);
        tpk_emit_number(out, kernel->name);
        put_id(out, kernel->stream);
        tpk_emit_number(out, kernel->start);
        tpk_emit_number(out, kernel->end);
        /* As one string, which the page parses only if it shows that kernel. */
        tpk_put_byte(tpk_emit_raw(out), '"');
        put_values(&(tpk_emitter){.text = out->text, .is_json = true}, kernel->summary,
                   summarizer->width);
        tpk_put_byte(out->text, '"');
        tpk_emit_close(out, ']');
    }
    tpk_emit_close(out, ']');
    tpk_emit_open_as(out, "streams", '[');
    TPK_EACH (const struct stats_stream, stream, results->streams) {
        tpk_emit_open(out, '[');
        put_id(out, stream->id);
        put_summary(out, summarizer, stream->snapshot);
        tpk_emit_close(out, ']');
    }
    tpk_emit_close(out, ']');
}

/* What happened between each sample and the next. */
static void add_samples(tpk_emitter *out, const struct stats_results *results)
{
    tpk_id_range cycles;
    double summary[STATS_MAX_SUMMARY];
    tpk_emit_open_as(out, "samples", '[');
    for (size_t i = 0;
         stats_results_period(results, i, &cycles, summary) && cycles.first < results->cycles;
         i++) {
        tpk_emit_open(out, '[');
        tpk_emit_number(out, cycles.first);
        tpk_emit_number(out, cycles.last);
        put_values(out, summary, results->summarizer.width);
        tpk_emit_close(out, ']');
    }
    tpk_emit_close(out, ']');
}

static void add_instructions(tpk_emitter *out, const struct stats_results *results)
{
    const size_t count = TPK_ITEM_COUNT(struct stats_instruction, results->instructions);
    add_value(out, "instructionCount", (double)count);
    tpk_emit_open_as(out, "pcColumns", '[');
    for (size_t i = 0; i < SIM_PC_COUNTERS; i++) {
        open_labelled(out, stats_pc_counters[i].label);
        tpk_emit_text_as(out, "name", stats_pc_counters[i].name);
        tpk_emit_text_as(out, "description", stats_pc_counters[i].description);
        tpk_emit_close(out, '}');
    }
    tpk_emit_close(out, ']');
    tpk_emit_open_as(out, "instructions", '[');
    for (size_t i = 0; i < count && i < MAX_INSTRUCTIONS; i++) {
        put_instruction(out, &TPK_ITEMS(struct stats_instruction, results->instructions)[i],
                        results->summarizer.stall_count);
    }
    tpk_emit_close(out, ']');
}

/* With every '<' escaped, no name can end the script element that holds the data. */
static void put_page(tpk_buffer *data, tpk_buffer *page)
{
    tpk_put_format(page,
                   "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                   "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                   "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                   "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
                   "<title>Tracepack report</title>\n<style>\n%s</style>\n</head>\n<body>\n"
                   "<noscript>This report needs JavaScript.</noscript>\n"
                   "<svg id=\"svg\" hidden></svg>\n<script id=\"data\" type=\"application/json\">{",
                   stats_report_style);
    for (size_t i = 0; i < data->size; i++) {
        data->data[i] == '<' ? tpk_put_text(page, "\\u003c") : tpk_put_byte(page, data->data[i]);
    }
    tpk_put_format(page,
                   "}</script>\n<script type=\"text/javascript\">\n%s</script>\n</body>\n</html>\n",
                   stats_report_script);
    page->failed |= data->failed;
    tpk_buffer_free(data);
}

void stats_report_run(const struct stats_results *results, tpk_buffer *page)
{
    tpk_buffer data = {0};
    tpk_emitter out = {.text = &data, .is_json = true};
    add_origin(&out, results->origin);
    add_view(&out, &results->summarizer);
    tpk_emit_open_as(&out, "total", '[');
    put_summary(&out, &results->summarizer, results->total);
    tpk_emit_close(&out, ']');
    add_samples(&out, results);
    add_instructions(&out, results);
    add_flow(&out, results);
    add_levels(&out, results);
    add_kernels(&out, results);
    if (results->meters.is_gpu) {
        add_profiles(&out, results);
    }
    data.failed |= results->origin->failed;
    put_page(&data, page);
}

static void put_counter(tpk_emitter *out, const struct stats_sweep *sweep,
                        const struct stats_entry *entry, size_t index)
{
    char name[STATS_VALUE_NAME_SIZE];
    if (index < entry->size) {
        stats_value_name(entry, index, name);
    }
    open_labelled(out, index < entry->size ? name : entry->path);
    tpk_emit_text_as(out, "unit", entry->spec.unit);
    tpk_emit_text_as(out, "description", entry->spec.description);
    tpk_emit_open_as(out, "values", '[');
    for (size_t i = 0; i < sweep->point_count; i++) {
        const double *snapshot = sweep->points[i].snapshot;
        put_value(out, snapshot == NULL      ? NAN
                       : index < entry->size ? snapshot[entry->offset + index]
                                             : stats_total(entry, snapshot));
    }
    tpk_emit_close(out, ']');
    tpk_emit_close(out, '}');
}

/* Each counter's value at each point: of a vector its sum too, and of a distribution the mean. */
static void add_counters(tpk_emitter *out, const struct stats_sweep *sweep)
{
    const struct stats_registry *registry = sweep->summarizer.registry;
    const bool fits = sweep->point_count * stats_count(registry) <= MAX_COUNTER_VALUES / 2;
    tpk_emit_open_as(out, "counters", '[');
    for (size_t i = 0; fits && i < stats_count(registry); i++) {
        const struct stats_entry *entry = stats_at(registry, i);
        if (entry->spec.kind == STATS_DISTRIBUTION) {
            put_counter(out, sweep, entry, STATS_MEAN);
            continue;
        }
        put_counter(out, sweep, entry, SIZE_MAX);
        for (size_t k = 0; entry->size > 1 && !stats_is_per_unit(entry) && k < entry->size; k++) {
            put_counter(out, sweep, entry, k);
        }
    }
    tpk_emit_close(out, ']');
}

void stats_report_sweep(const struct stats_sweep *sweep, tpk_buffer *page)
{
    tpk_buffer data = {0};
    tpk_emitter out = {.text = &data, .is_json = true};
    add_origin(&out, sweep->origin);
    add_view(&out, &sweep->summarizer);
    add_texts(&out, "swept", sweep->options, sweep->option_count);
    tpk_emit_text_as(&out, "baseline", sweep->baseline);
    add_counters(&out, sweep);
    tpk_emit_open_as(&out, "points", '[');
    for (size_t i = 0; i < sweep->point_count; i++) {
        const struct stats_point *point = &sweep->points[i];
        tpk_emit_open(&out, '{');
        add_value(&out, "number", (double)point->number);
        add_texts(&out, "settings", point->values, sweep->option_count);
        tpk_emit_text_as(&out, "error", point->error);
        tpk_emit_text_as(&out, "trace", point->trace);
        tpk_emit_text_as(&out, "variant", point->variant);
        add_value(&out, "partial", point->is_partial);
        add_value(&out, "cost", stats_cost(&sweep->summarizer, point->summary));
        add_values(&out, "values", point->summary, sweep->summarizer.width);
        tpk_emit_close(&out, '}');
    }
    tpk_emit_close(&out, ']');
    put_page(&data, page);
}
