/* The loops over events. */
#include "codec/events/state.h"
#include "records/kinds.h"
#include "util/error.h"

/* The coder is large, and lies in huge pages: its faults would cost more than a short trace. */
typedef struct chunk {
    tpk_arena memory;
    tpk_event_coder *coder;
    bool best;
} chunk;

static void read_run(tpk_event_coder *coder)
{
    coder->run = tpk_get_bounded(&coder->in[COLUMN_RUNS], UINT32_MAX) + 1;
}

void tpk_code_surprise(tpk_event_coder *coder, tpk_habit *habit)
{
    if (coder->out != NULL) {
        tpk_put_varint(&coder->out[COLUMN_RUNS], coder->run);
        coder->run = 0;
    } else {
        read_run(coder);
    }
    tpk_break_habit(habit);
}

/* NULL if out of memory. */
static tpk_event_coder *coder_of(chunk *self, tpk_buffer *out, tpk_span *in)
{
    tpk_event_coder *coder =
        self->coder != NULL ? NULL
                            : tpk_arena_take_lines(&self->memory, sizeof *coder, TPK_PAGES_DENSE);
    if (coder != NULL) {
        coder->path = coder->paths;
        coder->out = coder->symbols.out = out;
        coder->in = coder->symbols.in = in;
        tpk_forget_sites(coder);
        self->coder = tpk_symbols_start(&coder->symbols, self->best, &self->memory) ? coder : NULL;
        if (in != NULL) {
            read_run(coder);
        }
    }
    return self->coder;
}

TPK_INLINE bool is_full(const tpk_event_coder *coder)
{
    return coder->site_count == MAX_SITES || coder->slot_count > MAX_SLOTS - MOST_SITE_SLOTS;
}

/* Four slots are listed whether the site has them or not, which spares a loop. */
TPK_INLINE void list_slots(uint16_t *visits, const tpk_site *site)
{
    const uint64_t ones = 0x0001000100010001U;
    const uint64_t four = site->first_slot * ones + 0x0003000200010000U;
    tpk_store64(visits, four);
    if (TPK_UNLIKELY(site->event.access_count > 4)) {
        tpk_store64(visits + 4, four + 4 * ones);
    }
}

/* Few events have a value or move the time. Each of those comes after the addresses so far. */
static uint64_t code_extras(tpk_event_coder *coder, const tpk_site *site, const tpk_event *given)
{
    unsigned slot = site->first_slot + site->event.access_count;
    tpk_code_addresses(coder);
    if (site->traits & SITE_HAS_VALUE) {
        coder->value = tpk_code_extra(coder, slot++, given->value);
    }
    if (site->traits & SITE_MOVES_TIME) {
        coder->time += tpk_code_extra(coder, slot, given->time - coder->time);
    }
    return site->traits & SITE_HAS_VALUE ? coder->value : 0;
}

static void end_batch(tpk_event_coder *coder)
{
    tpk_code_addresses(coder);
    coder->batched = coder->coded = coder->visited = 0;
}

TPK_INLINE size_t queue_addresses(tpk_event_coder *coder, size_t visited, const tpk_site *site,
                                  const tpk_event *event)
{
    list_slots(&coder->visits[visited], site);
#pragma GCC unroll 1
    for (unsigned i = 0; i < event->access_count; i++) {
        coder->accesses[visited++].address = event->accesses[i].address;
    }
    return visited;
}

/* Takes events for as long as they flow from the path's site, and returns their number. */
TPK_INLINE size_t put_flow(tpk_event_coder *coder, const tpk_event *events, size_t most)
{
    size_t number = coder->path->site->number;
    size_t visited = coder->visited;
    const tpk_event *event = events;
    for (const tpk_event *end = events + most; event < end; event++) {
        const size_t next = coder->flows[number];
        const tpk_site *site = &coder->sites[next];
        if (next == 0 ||
            ((event->thread ^ coder->thread) | (event->time ^ coder->time) | event->text.size) !=
                0 ||
            !tpk_fields_fit(coder, site, event)) {
            break;
        }
        if (event->access_count > 0) {
            visited = queue_addresses(coder, visited, site, event);
        }
        number = next;
    }
    coder->path->site = &coder->sites[number];
    coder->visited = visited;
    coder->run += (size_t)(event - events);
    return (size_t)(event - events);
}

TPK_INLINE tpk_status put_event(tpk_event_coder *coder, const tpk_event *event, tpk_error *error)
{
    TPK_TRY(tpk_kind_event.check(event, error));
    const tpk_site *site = tpk_code_successor(coder, event);
    coder->visited = queue_addresses(coder, coder->visited, site, event);
    if (TPK_UNLIKELY(site->traits & SITE_EXTRAS)) {
        code_extras(coder, site, event);
        if (site->traits & SITE_HAS_TEXT) {
            tpk_put_event_text(coder, event->text);
        }
    }
    return TPK_OK;
}

TPK_CLONED static tpk_status encode(void *state, const void *records, size_t count,
                                    tpk_buffer *columns, tpk_error *error)
{
    tpk_event_coder *coder = coder_of(state, columns, NULL);
    if (coder == NULL) {
        return tpk_fail_memory(error);
    }
    for (const tpk_event *events = records; count > 0;) {
        const size_t most = count < BATCH - coder->batched ? count : BATCH - coder->batched;
        size_t taken = put_flow(coder, events, most);
        TPK_TRY(taken < most ? put_event(coder, &events[taken++], error) : TPK_OK);
        events += taken;
        count -= taken;
        coder->batched += taken;
        if (TPK_UNLIKELY(coder->batched == BATCH || is_full(coder))) {
            end_batch(coder);
            if (is_full(coder)) {
                tpk_forget_sites(coder);
            }
        }
    }
    return TPK_OK;
}

static void flush(void *state, tpk_buffer *columns)
{
    tpk_event_coder *coder = ((chunk *)state)->coder;
    if (coder == NULL) {
        return;
    }
    end_batch(coder);
    tpk_put_varint(&columns[COLUMN_RUNS], coder->run);
    tpk_symbols_finish(&coder->symbols);
}

/* Makes an event but for its addresses, and those of the sites that flow from it, up to `end`.
 * Returns the place after them. */
TPK_INLINE tpk_event *make_events(tpk_event_coder *coder, tpk_site *site, tpk_event *event,
                                  const tpk_event *end)
{
    typedef uint64_t quad __attribute__((vector_size(32), aligned(8), may_alias));
    _Static_assert(offsetof(tpk_event, text) == 3 * sizeof(quad) &&
                       offsetof(tpk_event, time) == 8 && offsetof(tpk_event, thread) == 16,
                   "an event is copied in three parts");
    const quad stamp = {0, coder->time, coder->thread, 0};
    const tpk_event *first = event;
    size_t visited = coder->visited;
    for (size_t next = site->number;; site = &coder->sites[next]) {
        const unsigned count = site->event.access_count;
        const quad *own = (const quad *)&site->event;
        ((quad *)event)[0] = own[0] | stamp;
        ((quad *)event)[1] = own[1];
        ((quad *)event)[2] = own[2];
        event->accesses = &coder->accesses[visited];
        list_slots(&coder->visits[visited], site);
        visited += count;
        if (++event == end || (next = coder->flows[next]) == 0) {
            break;
        }
    }
    coder->visited = visited;
    coder->run -= (size_t)(event - first) - 1;
    coder->path->site = site;
    return event;
}

TPK_CLONED static size_t decode(void *state, tpk_span *columns, size_t remaining,
                                const void **records)
{
    tpk_event_coder *coder = coder_of(state, NULL, columns);
    if (coder == NULL) {
        return 0;
    }
    /* Events point into their sites, so those are forgotten only between batches. */
    if (is_full(coder)) {
        tpk_forget_sites(coder);
    }
    for (; coder->texts_end > 0; coder->texts_end--) {
        coder->events[coder->texts_end - 1].text.size = 0;
    }
    tpk_event *event = coder->events;
    const tpk_event *end = event + (remaining < BATCH ? remaining : BATCH);
    while (event < end && !is_full(coder)) {
        tpk_site *site = tpk_code_successor(coder, NULL);
        const bool has_extras = (site->traits & SITE_EXTRAS) != 0;
        const size_t room = has_extras || is_full(coder) ? 1 : (size_t)(end - event);
        event = make_events(coder, site, event, event + (coder->run < room ? coder->run : room));
        if (TPK_UNLIKELY(has_extras)) {
            tpk_event *made = event - 1;
            made->value = code_extras(coder, site, made);
            made->time = coder->time;
            if (site->traits & SITE_HAS_TEXT) {
                coder->texts_end = (size_t)(event - coder->events);
                made->text = tpk_get_event_text(coder, coder->texts_end - 1);
            }
        }
    }
    end_batch(coder);
    *records = coder->events;
    return (size_t)(event - coder->events);
}

static void choose_best(void *state)
{
    ((chunk *)state)->best = true;
}

/* A seek decodes up to one chunk, so a chunk ends at what takes about 15 ms. Threads get longer
 * ones, as each would be learnt again. */
static bool is_due(const void *state, size_t count)
{
    enum { MOST_WORK = 2700000, MOST_WORK_WITH_THREADS = 6000000 };
    enum { WORK_OF_A_TURN = 2, WORK_OF_A_SYMBOL = 7 };
    const tpk_event_coder *coder = ((const chunk *)state)->coder;
    const uint64_t work =
        count + WORK_OF_A_TURN * coder->coasted + WORK_OF_A_SYMBOL * coder->symbols.count;
    return !coder->symbols.mixes &&
           work >= (coder->has_threads ? MOST_WORK_WITH_THREADS : MOST_WORK);
}

static void release(void *state)
{
    tpk_arena_free(&((chunk *)state)->memory);
}

static const tpk_column_spec specs[] = {
    {"coded decisions", false}, {"steady runs", true}, {"text", true}};

const tpk_model tpk_model_event = {.feature = "event-sites",
                                   .columns = specs,
                                   .column_count = TPK_COUNT_OF(specs),
                                   .state_size = sizeof(chunk),
                                   .chunk_records = 1 << 24,
                                   .choose_best = choose_best,
                                   .is_due = is_due,
                                   .encode = encode,
                                   .flush = flush,
                                   .decode = decode,
                                   .release = release};
