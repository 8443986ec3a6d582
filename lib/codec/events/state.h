/* The model of events. docs/format-events.md describes it.
 *
 * An event is a visit to a site, which holds all that does not change from one visit to the next.
 * A site predicts its successor, and has a slot that predicts each of its addresses and values.
 * A decision that keeps going the same way is steady, and is only counted: a run says how many pass
 * before one goes otherwise. Any other takes a bit if it goes as expected, and else a symbol.
 *
 * Sites are coded a batch at a time, and then their addresses, so that each loop is short and has
 * few branches of its own. */
#ifndef TPK_CODEC_EVENTS_STATE_H
#define TPK_CODEC_EVENTS_STATE_H

#include "codec/events/habit.h"
#include "codec/events/symbols.h"
#include "codec/model.h"
#include "util/digits.h"
#include "util/error.h"

enum { COLUMN_SYMBOLS, COLUMN_RUNS, COLUMN_TEXT };

enum {
    MAX_SITES = 1 << 16,
    MAX_SLOTS = 1 << 16,
    MOST_SITE_SLOTS = TPK_MAX_EVENT_ACCESSES + 2,
    SUCCESSORS = 5,
    FORMS = 255,
    CALLEES = 255,
    THREADS = 64,
    STACK_DEPTH = 64,
    REGION_BITS = 8,
    HISTORY_LENGTH = 1 << 16,
    GUESS_BITS = 16,
    OUTCOME_BITS = 16,
    COUNTERS = 64,
    LONGEST_LABEL = 40,
    BATCH = 128
};

/* Places among the coder's `known` values. */
enum {
    KNOWN_ZERO,
    KNOWN_REGIONS,                                      /* the last address in each */
    KNOWN_HISTORY = KNOWN_REGIONS + (1 << REGION_BITS), /* a ring of the last addresses */
    KNOWN_SLOTS = KNOWN_HISTORY + HISTORY_LENGTH,       /* the last value of each */
    KNOWN_COUNT = KNOWN_SLOTS + MAX_SLOTS
};

/* A value is an offset from a known one. */
typedef struct tpk_rule {
    uint64_t offset;
    uint32_t known;
    uint16_t back, mask; /* in the history: how many accesses ago, and all ones; else 0 */
} tpk_rule;

typedef struct tpk_slot {
    tpk_rule rule;
    uint32_t size, operation; /* of an access */
    tpk_habit habit;
    uint16_t modes;  /* the last four */
    uint8_t visits;  /* up to 3 */
    uint8_t by_rule; /* the encoder's count of the visits in a row that fit the rule */
    uint8_t region; /* of its last coded address; working it out each time would hold up the next */
    uint8_t base_register; /* its site's first source, which often gives the address */
    bool has_pc, is_data;  /* its site has one; it is the value at its site's one address */
    uint16_t place;        /* in the history, of its last coded visit */
    uint32_t strides_key;  /* before its first visit, a key that it shares with its like */
    tpk_rule other_rule;
    uint64_t stride, earlier;
    tpk_unit_memory units[4]; /* for each mode with a number */
} tpk_slot;

enum tpk_site_trait {
    SITE_MOVES_TIME = 1 << 0,
    SITE_HAS_VALUE = 1 << 1,
    SITE_HAS_TEXT = 1 << 2,
    SITE_IS_ASIDE = 1 << 3, /* a marker or note, after which the path goes on where it was */
    SITE_CALLS = 1 << 4,
    SITE_RETURNS = 1 << 5,
    SITE_EXTRAS = SITE_MOVES_TIME | SITE_HAS_VALUE | SITE_HAS_TEXT
};

typedef struct tpk_site {
    _Alignas(TPK_CACHE_LINE) tpk_event event;
    uint16_t usual;              /* its last successor */
    uint16_t first_slot, number; /* its slots are of its accesses, then of its value and its time */
    uint8_t traits;
    tpk_habit habit;
    uint8_t form;
    uint8_t span, branch; /* of the instruction that it belongs to */
    uint8_t last_symbol, successor_count;
    uint8_t misses; /* a bit for each of its last successors that was not the expected one */
    uint16_t successors[SUCCESSORS];
    uint16_t after_return; /* the site that followed when its call returned */
    uint16_t older;        /* the next site in its chain of the index */
    uint32_t likeness;     /* a key that it shares with sites that differ only in their pc */
    uint8_t destinations[TPK_MAX_EVENT_REGISTERS], sources[TPK_MAX_EVENT_REGISTERS];
    uint8_t encoding[TPK_MAX_EVENT_ENCODING];
} tpk_site;

enum { FORM_WORDS = 11 + 2 * TPK_MAX_EVENT_ACCESSES };

/* The fields that many sites share. */
typedef struct tpk_form {
    uint64_t words[FORM_WORDS];
} tpk_form;

/* Where one thread is in the program. */
typedef struct tpk_path {
    tpk_site *site;
    tpk_site *held;    /* during asides, the site before them */
    uint64_t outcomes; /* two bits for each of the last decisions */
    unsigned depth;
    tpk_site *callers[STACK_DEPTH];
} tpk_path;

typedef struct tpk_event_coder {
    uint64_t run;     /* steady decisions: so far, or for the decoder 1 + those to come */
    uint64_t coasted; /* turns so far */
    uint64_t time, thread;
    tpk_path *path;
    size_t site_count, slot_count, form_count, callee_count;
    uint32_t access_count;
    uint16_t modes;        /* the last four, of any slots */
    uint8_t last_register; /* of the last slot that had a mode coded */
    /* Without pcs: how many accesses ago the program seems to have been at the same place, and a
     * bit for each of the last accesses that bore that out. */
    uint16_t period, echoes;
    bool has_threads;
    uint64_t value; /* the last */
    tpk_buffer *out;
    tpk_span *in;
    size_t batched;        /* the encoder's count of the batch's events */
    size_t texts_end;      /* the decoded events from here on have no text */
    size_t coded, visited; /* places in `visits` and `accesses`; those between them wait */
    _Alignas(TPK_CACHE_LINE) tpk_event events[BATCH];
    tpk_event_access accesses[BATCH * TPK_MAX_EVENT_ACCESSES];
    uint16_t visits[BATCH * TPK_MAX_EVENT_ACCESSES]; /* the slot of each access */
    char texts[BATCH][LONGEST_LABEL + TPK_DIGITS_ROOM];
    uint64_t callees[CALLEES];
    uint64_t counters[COUNTERS];
    tpk_path paths[THREADS];
    uint64_t recent_threads[THREADS];
    uint32_t form_keys[FORMS];
    tpk_form forms[FORMS];
    /* Where each site steadily leads, if nothing else need be done on the way; else 0. Apart from
     * the sites, this stays in the nearest cache. */
    uint16_t flows[MAX_SITES];
    uint16_t newest_at[MAX_SITES]; /* by a hash of the pc */
    uint16_t farther_sites[1 << 16];
    uint8_t farther_places[1 << 16];
    uint8_t outcomes[1 << OUTCOME_BITS];
    tpk_chance path_chances[1 << 14], rule_chances[1 << 14];
    /* Without pcs: places in the history, by the last one or two addresses. */
    uint16_t seen_at[2][HISTORY_LENGTH];
    uint64_t guesses[1 << GUESS_BITS];
    tpk_symbols symbols;
    uint64_t known[KNOWN_COUNT];
    tpk_site sites[MAX_SITES]; /* the first stands for none */
    tpk_slot slots[MAX_SLOTS];
} tpk_event_coder;

/* The site that was defined before this one, and so mostly ran before it. */
TPK_INLINE const tpk_site *tpk_site_before(const tpk_site *site)
{
    return site - (site->number > 0);
}

/* A counted decision has gone the same way. */
TPK_INLINE void tpk_pass_counted(tpk_event_coder *coder, bool encoding, tpk_habit *habit)
{
    const bool coasts = habit->coast > 0;
    coder->run += encoding ? 1 : -1;
    coder->coasted += coasts;
    habit->streak += coasts;
    habit->coast -= coasts;
}

/* A counted decision has gone otherwise. The run ends, and the decision is coded. */
void tpk_code_surprise(tpk_event_coder *coder, tpk_habit *habit);

/* For 1 to 4 bytes, without a loop: their number is hard to predict. */
TPK_INLINE unsigned tpk_few_differ(const uint8_t *own, const uint8_t *given, size_t count)
{
    const size_t last = count - 1;
    const size_t half = last / 2;
    return (own[0] ^ given[0]) | (own[half] ^ given[half]) |
           (own[last - half] ^ given[last - half]) | (own[last] ^ given[last]);
}

/* Whether the site's registers and encoding are the event's, which has as many. */
TPK_INLINE bool tpk_bytes_fit(const tpk_site *site, const tpk_event *event)
{
    const size_t size = event->encoding.size;
    const uint8_t *given = event->encoding.data;
    unsigned difference = 0;
    if (event->destination_count > 0) {
        difference |=
            tpk_few_differ(site->destinations, event->destinations, event->destination_count);
    }
    if (event->source_count > 0) {
        difference |= tpk_few_differ(site->sources, event->sources, event->source_count);
    }
    if (size - 4 <= 4) {
        return (difference | (tpk_load32(site->encoding) ^ tpk_load32(given)) |
                (tpk_load32(site->encoding + size - 4) ^ tpk_load32(given + size - 4))) == 0;
    }
    return difference == 0 &&
           (size == 0 || (size < 4 ? tpk_few_differ(site->encoding, given, size) == 0
                                   : memcmp(site->encoding, given, size) == 0));
}

/* Whether an event is a visit to this site, but for the site's traits. */
TPK_INLINE bool tpk_fields_fit(const tpk_event_coder *coder, const tpk_site *site,
                               const tpk_event *event)
{
    _Static_assert(offsetof(tpk_event, source_count) - offsetof(tpk_event, present) == 13,
                   "the small fields are compared as two words");
    const tpk_event *own = &site->event;
    const char *own_small = (const char *)own + offsetof(tpk_event, present);
    const char *small = (const char *)event + offsetof(tpk_event, present);
    if (TPK_UNLIKELY(((own->pc ^ event->pc) | (own->layout ^ event->layout) |
                      (own->encoding.size ^ event->encoding.size) |
                      (tpk_load64(own_small) ^ tpk_load64(small)) |
                      (tpk_load64(own_small + 6) ^ tpk_load64(small + 6))) != 0)) {
        return false;
    }
#pragma GCC unroll 1
    for (unsigned i = 0; i < event->access_count; i++) {
        if (TPK_UNLIKELY(memcmp(&coder->slots[site->first_slot + i].size, &event->accesses[i].size,
                                2 * sizeof(uint32_t)) != 0)) {
            return false;
        }
    }
    return (event->encoding.size | event->destination_count | event->source_count) == 0 ||
           tpk_bytes_fit(site, event);
}

TPK_INLINE bool tpk_site_fits(const tpk_event_coder *coder, const tpk_site *site,
                              const tpk_event *event)
{
    const unsigned traits = (event->time != coder->time ? SITE_MOVES_TIME : 0) |
                            (event->text.size > 0 ? SITE_HAS_TEXT : 0);
    return tpk_fields_fit(coder, site, event) &&
           (site->traits & (SITE_MOVES_TIME | SITE_HAS_TEXT)) == traits;
}

/* Empties the dictionary of sites. */
void tpk_forget_sites(tpk_event_coder *coder);

/* Codes which site at this pc follows `from`, and defines it if it is new. As below, `event` is
 * NULL when decoding. */
tpk_site *tpk_code_site_at(tpk_event_coder *coder, const tpk_site *from, uint64_t pc,
                           const tpk_event *event);

/* Codes the thread and site of the next event, and moves the path there. */
tpk_site *tpk_code_successor(tpk_event_coder *coder, const tpk_event *event);

/* Codes the addresses that wait, from or into `accesses`. */
void tpk_code_addresses(tpk_event_coder *coder);

/* Codes a value or a step in time. */
uint64_t tpk_code_extra(tpk_event_coder *coder, unsigned slot, uint64_t value);

void tpk_put_event_text(tpk_event_coder *coder, tpk_bytes text);

/* `place` is the event's in its batch. */
tpk_bytes tpk_get_event_text(tpk_event_coder *coder, size_t place);

#endif
