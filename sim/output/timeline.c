#include "output/timeline.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum {
    MAX_SPANS = 1 << 16, /* of kernels, and of blocks */
    MAX_STREAMS = 256,   /* the last track takes all others */
    LANES = 64,
    /* Chrome's processes: these two, then the SMs. */
    COUNTERS_PROCESS = 1,
    STREAMS_PROCESS,
    FIRST_SM_PROCESS,
    FIRST_THREAD = 100000,
};

struct span {
    uint64_t start, end, kernel;
    uint64_t count; /* above 1, the rest is of the first */
    size_t name;
    uint32_t track;
    tpk_dim3 block;
    bool is_estimated;
};

static int by_track(const void *left_item, const void *right_item)
{
    const struct span *left = left_item, *right = right_item;
    const uint64_t keys[][2] = {
        {left->track, right->track}, {left->start, right->start}, {left->end, right->end}};
    for (size_t i = 0; i < TPK_COUNT_OF(keys); i++) {
        if (keys[i][0] != keys[i][1]) {
            return keys[i][0] < keys[i][1] ? -1 : 1;
        }
    }
    return TPK_COMPARE(left->kernel, right->kernel);
}

static void merge(struct sim_spans *spans)
{
    struct span *items = TPK_ITEMS(struct span, spans->items);
    const size_t count = TPK_ITEM_COUNT(struct span, spans->items);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        struct span *last = &items[kept - 1];
        if (last->track == items[i].track &&
            last->start >> spans->grain_bits == items[i].start >> spans->grain_bits) {
            last->end = items[i].end > last->end ? items[i].end : last->end;
            last->count += items[i].count;
            last->is_estimated |= items[i].is_estimated;
        } else {
            items[kept++] = items[i];
        }
    }
    spans->items.size = kept * sizeof *items;
}

static void add_span(struct sim_spans *spans, const struct span *span)
{
    tpk_put_bytes(&spans->items, span, sizeof *span);
    if (TPK_ITEM_COUNT(struct span, spans->items) % MAX_SPANS != 0 || spans->items.failed) {
        return;
    }
    tpk_sort(spans->items, sizeof(struct span), by_track);
    for (merge(spans);
         TPK_ITEM_COUNT(struct span, spans->items) > MAX_SPANS * 3 / 4 && spans->grain_bits < 63;) {
        spans->grain_bits++;
        merge(spans);
    }
}

void sim_timeline_add_kernel(struct sim_timeline *timeline, const struct stats_kernel *kernel,
                             bool is_estimated)
{
    uint64_t track = tpk_map_get(&timeline->stream_tracks, kernel->stream);
    if (track == 0 && timeline->stream_tracks.count < MAX_STREAMS) {
        track = timeline->stream_tracks.count + 1;
        tpk_put_bytes(&timeline->streams, &kernel->stream, sizeof kernel->stream);
        timeline->failed |= !tpk_map_put(&timeline->stream_tracks, kernel->stream, track);
    }
    add_span(&timeline->kernels,
             &(struct span){kernel->start, kernel->end, kernel->id, 1, kernel->name,
                            track != 0 ? (uint32_t)track - 1 : MAX_STREAMS,
                            .is_estimated = is_estimated});
}

void sim_timeline_add_block(struct sim_timeline *timeline, const struct sim_block *block,
                            uint64_t kernel, size_t name)
{
    uint32_t track = block->sm * LANES;
    while (track % LANES < LANES - 1 && tpk_map_get(&timeline->lane_ends, track) > block->start) {
        track++;
    }
    timeline->failed |= !tpk_map_put(&timeline->lane_ends, track, block->end > 0 ? block->end : 1);
    add_span(&timeline->blocks,
             &(struct span){block->start, block->end, kernel, 1, name, track, .block = block->id});
}

struct writer {
    tpk_emitter out;
    const struct stats_results *results;
    double hertz;
};

/* Times are microseconds. They are rounded to nanoseconds first, which viewers keep, so that spans
 * which touch do not overlap there. */
static double nanoseconds(const struct writer *writer, uint64_t cycle)
{
    return round((double)cycle * 1e9 / writer->hertz);
}

/* Leaves its `args` open. */
static void begin_event(struct writer *writer, const char *phase, const char *name,
                        uint32_t process, uint32_t thread, uint64_t start, uint64_t end)
{
    tpk_emitter *out = &writer->out;
    tpk_emit_break(out);
    tpk_emit_open(out, '{');
    stats_emit_properties(out, (tpk_property[]){{"ph", phase}, {"name", name}}, 2);
    tpk_emit_double_as(out, "pid", process);
    tpk_emit_double_as(out, "tid", thread);
    tpk_emit_double_as(out, "ts", nanoseconds(writer, start) / 1000);
    if (*phase == 'X') {
        tpk_emit_double_as(out, "dur",
                           (nanoseconds(writer, end) - nanoseconds(writer, start)) / 1000);
    }
    tpk_emit_open_as(out, "args", '{');
}

static void end_event(struct writer *writer)
{
    tpk_emit_close(&writer->out, '}');
    tpk_emit_close(&writer->out, '}');
}

/* A thread of 0 names the process. */
static void add_name(struct writer *writer, uint32_t process, uint32_t thread, const char *word,
                     const uint64_t *number)
{
    char name[STATS_NAME_SIZE];
    (void)snprintf(name, sizeof name, number != NULL ? "%s %" PRIu64 : "%s", word,
                   number != NULL ? *number : 0);
    begin_event(writer, "M", thread == 0 ? "process_name" : "thread_name", process, thread, 0, 0);
    tpk_emit_text_as(&writer->out, "name", name);
    end_event(writer);
}

static void add_event(struct writer *writer, const struct span *span, bool is_block,
                      uint32_t process, uint32_t thread)
{
    char text[STATS_NAME_SIZE];
    (void)snprintf(text, sizeof text, "%" PRIu64 " %s", span->count,
                   is_block ? "blocks" : "kernels");
    begin_event(writer, "X",
                span->count > 1 ? text : stats_results_name(writer->results, span->name)->label,
                process, thread, span->start, span->end);
    tpk_emit_double_as(&writer->out, span->count > 1 ? "firstKernel" : "kernel",
                       (double)span->kernel);
    tpk_emit_double_as(&writer->out, "cycles", (double)(span->end - span->start));
    if (is_block && span->count == 1) {
        (void)snprintf(text, sizeof text, "%" PRIu32 ",%" PRIu32 ",%" PRIu32, span->block.x,
                       span->block.y, span->block.z);
        tpk_emit_text_as(&writer->out, "block", text);
    }
    if (span->is_estimated) {
        tpk_emit_double_as(&writer->out, "estimated", 1);
    }
    end_event(writer);
}

static void add_spans(struct writer *writer, struct sim_timeline *timeline, bool are_blocks)
{
    struct sim_spans *spans = are_blocks ? &timeline->blocks : &timeline->kernels;
    const struct span *items = TPK_ITEMS(struct span, spans->items);
    if (spans->items.size == 0) {
        return;
    }
    tpk_sort(spans->items, sizeof(struct span), by_track);
    if (spans->grain_bits > 0) {
        merge(spans);
    }
    for (size_t i = 0; i < TPK_ITEM_COUNT(struct span, spans->items); i++) {
        const uint32_t track = items[i].track;
        const uint64_t sm = track / LANES, lane = are_blocks ? track % LANES : track;
        const uint32_t process = are_blocks ? FIRST_SM_PROCESS + (uint32_t)sm : STREAMS_PROCESS;
        if (i == 0 || (are_blocks && items[i - 1].track / LANES != sm)) {
            add_name(writer, process, 0, are_blocks ? "SM" : "Streams", are_blocks ? &sm : NULL);
        }
        /* Perfetto takes a thread's number to be unique over all processes. */
        const uint32_t thread = FIRST_THREAD + track + (are_blocks ? 2 * MAX_STREAMS : 0);
        if (i == 0 || items[i - 1].track != track) {
            const bool is_known = track < TPK_ITEM_COUNT(uint64_t, timeline->streams);
            add_name(writer, process, thread,
                     are_blocks ? "Slot"
                     : is_known ? "Stream"
                                : "Other streams",
                     are_blocks ? &lane
                     : is_known ? &TPK_ITEMS(uint64_t, timeline->streams)[track]
                                : NULL);
        }
        add_event(writer, &items[i], are_blocks, process, thread);
    }
}

static void add_counters(struct writer *writer)
{
    const struct stats_results *results = writer->results;
    const struct stats_summarizer *summarizer = &results->summarizer;
    tpk_id_range cycles;
    double summary[STATS_MAX_SUMMARY];
    add_name(writer, COUNTERS_PROCESS, 0, "Counters", NULL);
    for (size_t i = 0;
         results->sample_count > 0 && stats_results_period(results, i, &cycles, summary); i++) {
        for (size_t k = 0; k < summarizer->metric_count && cycles.last > cycles.first; k++) {
            const struct stats_metric *metric = &summarizer->view->metrics[k];
            if (metric->chart != NULL) {
                begin_event(writer, "C", metric->label, COUNTERS_PROCESS, 0, cycles.first, 0);
                tpk_emit_double_as(&writer->out, "value", isfinite(summary[k]) ? summary[k] : 0);
                end_event(writer);
            }
        }
    }
}

void sim_timeline_put(struct sim_timeline *timeline, const struct stats_results *results,
                      double hertz, tpk_buffer *text)
{
    struct writer writer = {{text, .is_json = true}, results, hertz};
    tpk_emitter *out = &writer.out;
    text->failed |= timeline->failed || timeline->streams.failed ||
                    timeline->kernels.items.failed || timeline->blocks.items.failed;
    tpk_emit_open(out, '{');
    tpk_emit_open_as(out, "traceEvents", '[');
    add_counters(&writer);
    add_spans(&writer, timeline, false);
    add_spans(&writer, timeline, true);
    tpk_emit_close(out, ']');
    tpk_emit_text_as(out, "displayTimeUnit", "ns");
    tpk_emit_open_as(out, "otherData", '{');
    stats_origin_emit(results->origin, out);
    tpk_put_text(text, "}}\n");
    text->failed |= results->origin->failed;
}

void sim_timeline_free(struct sim_timeline *timeline)
{
    tpk_buffer_free(&timeline->kernels.items);
    tpk_buffer_free(&timeline->blocks.items);
    tpk_buffer_free(&timeline->streams);
    tpk_map_free(&timeline->stream_tracks);
    tpk_map_free(&timeline->lane_ends);
}
