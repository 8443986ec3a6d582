#include "functional/feed.h"

#include <tracepack/fields.h>

#include "util/properties.h"

static bool has_property(const tpk_stream *stream, const char *key)
{
    return tpk_setting(stream->properties, stream->property_count, key) != NULL;
}

bool functional_has_threads(const tpk_stream *stream)
{
    return stream != NULL && (stream->holds == TPK_RECORD_EVENT
                                  ? has_property(stream, TPK_HAS_THREADS)
                                  : tpk_field_with_role(&tpk_record_kind_of(stream->holds)->table,
                                                        TPK_ROLE_THREAD) != NULL);
}

/* 0 if the accesses have no time of their own. Timestamps among instructions are too far apart. */
static double picoseconds_of_a_tick(const tpk_stream *stream)
{
    if (stream == NULL || has_property(stream, TPK_HAS_INSTRUCTIONS) ||
        (stream->holds == TPK_RECORD_PACKET && !sim_stream_has_time(stream))) {
        return 0;
    }
    if (stream->tick_frequency != 0) {
        return 1e12 / (double)stream->tick_frequency;
    }
    return stream->holds == TPK_RECORD_EVENT ? FUNCTIONAL_CYCLE : 1;
}

tpk_status functional_feed_open(struct functional_feed *feed, struct sim_run *run, size_t core,
                                tpk_error *error)
{
    const bool is_gpu = run->stream == NULL;
    *feed = (struct functional_feed){.run = run, .reader = run->cores[core].reader};
    feed->tick_length = picoseconds_of_a_tick(run->cores[core].stream);
    tpk_input_info info;
    tpk_reader_info(feed->reader, &info);
    feed->is_unlisted = !is_gpu && run->core_count == 1 && run->stream->holds == TPK_RECORD_EVENT &&
                        info.only == TPK_ONLY_ANY && !run->wants_accesses;
    const tpk_access_options options = {
        .gem5_version = info.gem5_version, .only = info.only, .with_fetches = !is_gpu};
    return tpk_access_lister_create(&options, &feed->lister, error);
}

void functional_feed_close(struct functional_feed *feed)
{
    tpk_access_lister_free(feed->lister);
}

tpk_status functional_feed_refill(struct functional_feed *feed, tpk_error *error)
{
    tpk_record records;
    size_t count = 1;
    /* The run has read ahead to a GPU trace's first kernel. */
    const tpk_status status = feed->run->stream == NULL && feed->kernel == NULL
                                  ? sim_next_record(feed->run, &records, error)
                                  : tpk_reader_next_batch(feed->reader, &records, &count, error);
    feed->played = feed->count = 0;
    feed->is_at_kernel = false;
    if (status != TPK_OK) {
        feed->has_ended = true;
        return status == TPK_END ? TPK_OK : status;
    }
    size_t access_count = 0;
    TPK_TRY(tpk_list_accesses(feed->lister, &records, feed->is_unlisted ? 0 : count, &feed->next,
                              &access_count, error));
    feed->end = access_count > 0 ? feed->next + access_count : feed->next;
    if (feed->run->stream != NULL || tpk_record_kind_of(records.type)->is_instruction) {
        feed->records = records;
        feed->count = count;
        feed->has_instructions =
            feed->has_instructions || functional_feed_instructions(feed, count) > 0;
    } else if (records.type == TPK_RECORD_KERNEL) {
        feed->kernel = records.kernel;
        feed->is_at_kernel = true;
    }
    return TPK_OK;
}

uint64_t functional_feed_instructions(const struct functional_feed *feed, size_t count)
{
    const tpk_record rest = tpk_record_at(&feed->records, feed->played);
    return tpk_count_instructions(&rest, count);
}

static bool is_behind(const struct functional_feed *feed, const struct functional_feed *other)
{
    if (feed->tick != other->tick && feed->tick != 0 && other->tick != 0) {
        return feed->tick < other->tick;
    }
    return feed->progress < other->progress;
}

struct functional_feed *functional_feed_next(struct functional_feed *feeds, size_t count)
{
    struct functional_feed *chosen = NULL;
    for (struct functional_feed *feed = feeds; feed < feeds + count; feed++) {
        if (feed->next != feed->end && feed->tick_length != 0) {
            feed->tick = functional_feed_time(feed, feed->next);
        }
        if (!feed->has_ended && (chosen == NULL || is_behind(feed, chosen))) {
            chosen = feed;
        }
    }
    return chosen;
}
