/* What the three gem5 models share. docs/format-cpu.md specifies it.
 *
 * A record is a visit to a site: an entry of a dictionary that holds the fields that seldom change
 * at one pc. A site predicts the next site, and every other field of its own records. A run of
 * visits that go as predicted costs its length. Any other visit costs a byte that says which
 * predictions missed, and a choice for each miss. */
#ifndef TPK_CODEC_CPU_CODER_H
#define TPK_CODEC_CPU_CODER_H

#include "codec/cpu/numbers.h"
#include "util/error.h"

enum { COLUMN_RUNS, COLUMN_MISSES, COLUMN_BYTES, COLUMN_FIELDS, COLUMN_FIRST_CHANNEL };

typedef enum tpk_channel {
    CHANNEL_SITES,
    CHANNEL_PCS,
    CHANNEL_TIMES,
    CHANNEL_BASES,
    CHANNEL_OFFSETS,
    CHANNEL_GROUPS,
    CHANNEL_PAGES = CHANNEL_GROUPS, /* nodes have no groups, and alone have the rest */
    CHANNEL_STEPS,
    CHANNEL_COUNTS,
    CHANNEL_PARENTS,
    CHANNEL_LIMIT
} tpk_channel;

#define TPK_CHANNEL(columns, channel) \
    (&(columns)[COLUMN_FIRST_CHANNEL + CHANNEL_COLUMNS * (channel)])

/* All columns are opaque, as only zstd has an entropy stage. */
#define TPK_CHANNEL_SPECS(name)               \
    {name, true}, {name ", top bytes", true}, \
    {                                         \
        name ", low bytes", true              \
    }
#define TPK_SHARED_COLUMN_SPECS(times)                                                       \
    {"predicted runs", true}, {"misses", true}, {"uninterpreted bytes", true},               \
        {"new fields", true}, TPK_CHANNEL_SPECS("successors"), TPK_CHANNEL_SPECS("new pcs"), \
        TPK_CHANNEL_SPECS(times), TPK_CHANNEL_SPECS("address bases"),                        \
        TPK_CHANNEL_SPECS("address offsets")

enum {
    MISS_SITE = 1 << 0,
    MISS_TIME = 1 << 1,
    MISS_BASE = 1 << 2,
    MISS_OFFSET = 1 << 3,
    MISS_GROUP = 1 << 4,
    NEVER_VISITED = 0x1ff /* counts as having missed everything */
};

enum { KEY_PC, KEY_ID, KEY_SHAPE, KEY_WORDS = 8 };

/* Bits of a key's shape. The record's `present` comes above them. */
enum { SHAPE_UNKNOWN = 1 << 0, SHAPE_LAYOUT = 1 << 1, SHAPE_PRESENT_SHIFT = 2 };

enum {
    MAX_SITES = 1 << 15,
    GROUP_COUNT = 256,
    HISTORY_LENGTH = 1 << 16,
    SEARCHED_ACCESSES = 16,
    CALL_LIMIT = 15 << 20,
    DECODED_RECORDS = 128,  /* in one call: they and their sites should stay in the nearest cache */
    DECODED_LISTS = 1 << 14 /* a call also ends once its lists have this many entries */
};

typedef struct tpk_site_key {
    uint64_t words[KEY_WORDS];
} tpk_site_key;

/* A model may follow it with members of its own. */
typedef struct tpk_site {
    tpk_site_key key;
    tpk_choices next, time, base, offset;
    uint64_t address, stride; /* of the last visit; only the encoder knows the stride */
    uint16_t missed;          /* by the last visit */
    uint16_t missed_next;     /* by the visit that followed it in its group */
    int16_t futility;         /* of the encoder's searches for a base */
} tpk_site;

/* The records of one requestor or processor, which follow each other whatever comes between. */
typedef struct tpk_site_group {
    tpk_choices next;
    tpk_site *site;
    uint64_t address;
} tpk_site_group;

typedef struct tpk_cpu_coder {
    uint8_t *site_memory, *sites;
    size_t site_size, site_count;
    tpk_site_group *group;   /* of the last visit */
    unsigned last_misses;    /* of the last visit */
    uint64_t predecessor_pc; /* of the site that the newest one followed */
    uint64_t run; /* visits without a miss: so far, or for the decoder 1 + those to come */
    uint64_t tick;
    uint32_t access_count;
    tpk_scale scales[CHANNEL_LIMIT];
    tpk_site_group groups[GROUP_COUNT];
    uint64_t history[HISTORY_LENGTH]; /* the last addresses */
    struct tpk_cpu_index *index;      /* the encoder's */
} tpk_cpu_coder;

typedef struct tpk_site_entry {
    uint16_t number, tag;
} tpk_site_entry;

/* Hash tables that find what the decoder is simply told. */
typedef struct tpk_cpu_index {
    tpk_site_entry sites[2 * MAX_SITES];
    uint16_t accesses[HISTORY_LENGTH];  /* places in the history */
    uint32_t recent[SEARCHED_ACCESSES]; /* the end of the history, folded for vector compares */
} tpk_cpu_index;

/* One visit, in either direction. The encoder collects `misses`, and the decoder is given them. */
typedef struct tpk_visit {
    tpk_cpu_coder *coder;
    tpk_buffer *out;
    tpk_span *in;
    tpk_site *site;
    unsigned misses;
} tpk_visit;

/* Readies a zeroed coder, and does nothing on later calls. False if out of memory. */
TPK_MUST_USE bool tpk_cpu_coder_start(tpk_cpu_coder *coder, size_t site_size, bool encoding);

/* Both are for a model's state that starts with a coder. */
void tpk_cpu_coder_flush(void *state, tpk_buffer *columns);
void tpk_cpu_coder_release(void *state);

/* Empties the dictionary. */
void tpk_cpu_forget_sites(tpk_cpu_coder *coder);

/* Adds `size` to the bytes that one call has stored, and refuses more than a call may. */
TPK_MUST_USE TPK_INLINE tpk_status tpk_cpu_charge(size_t *stored, size_t size, tpk_error *error)
{
    *stored += size;
    if (*stored > CALL_LIMIT) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "a batch of records has more than 15 MiB of lists and unknown fields");
    }
    return TPK_OK;
}

/* The site's number; or 0, after entering it in the index as the next one to be added. */
uint64_t tpk_look_up_site(tpk_cpu_coder *coder, const tpk_site_key *key);

/* Defines the site that follows the group's last one. */
tpk_site *tpk_put_new_site(tpk_cpu_coder *coder, tpk_buffer *columns, const tpk_site_key *key);

/* Reads that definition. */
tpk_site *tpk_get_new_site(tpk_cpu_coder *coder, tpk_span *columns);

void tpk_put_address(tpk_visit *visit, uint64_t address);

TPK_INLINE tpk_site *tpk_site_at(const tpk_cpu_coder *coder, uint64_t number)
{
    return (tpk_site *)(coder->sites + number * coder->site_size);
}

/* Codes a value if the first choice is wrong, and then sets the `miss` bit. `missed` holds the bits
 * of the last time that the choices were used. */
TPK_INLINE void tpk_put_predicted(tpk_visit *visit, tpk_channel channel, unsigned miss,
                                  tpk_choices *choices, unsigned missed, uint64_t value)
{
    if (value != choices->values[0]) {
        visit->misses |= miss;
        tpk_put_choice(TPK_CHANNEL(visit->out, channel), &visit->coder->scales[channel], choices,
                       (missed & miss) != 0, value);
    }
}

TPK_INLINE uint64_t tpk_get_predicted(const tpk_visit *visit, tpk_channel channel, unsigned miss,
                                      tpk_choices *choices, unsigned missed)
{
    if ((visit->misses & miss) == 0) {
        return choices->values[0];
    }
    return tpk_get_choice(TPK_CHANNEL(visit->in, channel), &visit->coder->scales[channel], choices,
                          (missed & miss) != 0);
}

TPK_INLINE void tpk_enter_site(tpk_visit *visit)
{
    tpk_site_group *group = visit->coder->group;
    group->site->missed_next = (uint16_t)visit->misses;
    group->site = visit->site;
    visit->coder->last_misses = visit->misses;
}

/* Word by word: a wider load of a key that has just been stored would stall. */
TPK_INLINE bool tpk_site_has_key(const tpk_site *site, const tpk_site_key *key)
{
    const uint64_t *words = site->key.words;
    if (words[KEY_PC] != key->words[KEY_PC]) {
        return false;
    }
    uint64_t difference = 0;
    for (unsigned i = KEY_PC + 1; i < KEY_WORDS; i++) {
        difference |= words[i] ^ key->words[i];
    }
    return difference == 0;
}

/* Starts a visit to the site with this key, which is defined first if it is new. */
TPK_INLINE tpk_visit tpk_put_visit(tpk_cpu_coder *coder, tpk_buffer *columns,
                                   const tpk_site_key *key)
{
    tpk_visit visit = {.coder = coder, .out = columns};
    if (TPK_UNLIKELY(coder->site_count == MAX_SITES)) {
        tpk_cpu_forget_sites(coder);
    }
    const uint64_t group = key->words[KEY_ID] < GROUP_COUNT ? key->words[KEY_ID] : 0;
    tpk_put_predicted(&visit, CHANNEL_GROUPS, MISS_GROUP, &coder->group->next, coder->last_misses,
                      group);
    coder->group = &coder->groups[group];
    tpk_site *last = coder->group->site;
    uint64_t number = last->next.values[0];
    if (number == 0 || !tpk_site_has_key(tpk_site_at(coder, number), key)) {
        number = tpk_look_up_site(coder, key);
    }
    tpk_put_predicted(&visit, CHANNEL_SITES, MISS_SITE, &last->next, last->missed_next, number);
    visit.site = number != 0 ? tpk_site_at(coder, number) : tpk_put_new_site(coder, columns, key);
    tpk_enter_site(&visit);
    return visit;
}

TPK_INLINE unsigned tpk_get_misses(tpk_cpu_coder *coder, tpk_span *columns)
{
    if (coder->run == 0) {
        coder->run = tpk_get_varint(&columns[COLUMN_RUNS]) + 1;
    }
    return --coder->run > 0 ? 0 : tpk_get_byte(&columns[COLUMN_MISSES]);
}

/* A model decodes a visit without misses, the usual one, in code of its own: it passes a literal 0,
 * and the compiler drops every path that reads a column. */
TPK_INLINE tpk_visit tpk_get_visit(tpk_cpu_coder *coder, tpk_span *columns, unsigned misses,
                                   bool grouped)
{
    tpk_visit visit = {.coder = coder, .in = columns, .misses = misses};
    if (TPK_UNLIKELY(coder->site_count == MAX_SITES)) {
        tpk_cpu_forget_sites(coder);
    }
    if (grouped) {
        const uint64_t group = tpk_get_predicted(&visit, CHANNEL_GROUPS, MISS_GROUP,
                                                 &coder->group->next, coder->last_misses);
        coder->group = &coder->groups[group % GROUP_COUNT];
    }
    tpk_site *last = coder->group->site;
    const uint64_t number =
        tpk_get_predicted(&visit, CHANNEL_SITES, MISS_SITE, &last->next, last->missed_next);
    if (TPK_LIKELY(number - 1 < coder->site_count - 1)) {
        visit.site = tpk_site_at(coder, number);
    } else {
        columns[COLUMN_MISSES].failed |= number != 0;
        visit.site = tpk_get_new_site(coder, columns);
    }
    tpk_enter_site(&visit);
    return visit;
}

TPK_INLINE void tpk_end_put(const tpk_visit *visit)
{
    tpk_cpu_coder *coder = visit->coder;
    if (visit->misses != 0) {
        tpk_put_varint(&visit->out[COLUMN_RUNS], coder->run);
        tpk_put_byte(&visit->out[COLUMN_MISSES], visit->misses);
    }
    coder->run = visit->misses != 0 ? 0 : coder->run + 1;
    visit->site->missed = (uint16_t)visit->misses;
}

TPK_INLINE void tpk_end_get(const tpk_visit *visit)
{
    visit->site->missed = (uint16_t)visit->misses;
}

TPK_INLINE void tpk_put_time(tpk_visit *visit, uint64_t time)
{
    tpk_put_predicted(visit, CHANNEL_TIMES, MISS_TIME, &visit->site->time, visit->site->missed,
                      time);
}

TPK_INLINE uint64_t tpk_get_time(const tpk_visit *visit)
{
    return tpk_get_predicted(visit, CHANNEL_TIMES, MISS_TIME, &visit->site->time,
                             visit->site->missed);
}

/* An address is an offset from a base: the site's last address, the group's, or one further back.
 */
enum { BASE_SITE, BASE_GROUP, BASE_PREVIOUS };

TPK_INLINE uint64_t tpk_earlier_address(const tpk_cpu_coder *coder, uint64_t back)
{
    return coder->history[(coder->access_count - 1 - back) % HISTORY_LENGTH];
}

TPK_INLINE uint64_t tpk_base_address(const tpk_visit *visit, uint64_t base)
{
    const tpk_cpu_coder *coder = visit->coder;
    const uint64_t earlier = tpk_earlier_address(coder, base - BASE_PREVIOUS);
    return tpk_select(base >= BASE_PREVIOUS, earlier,
                      tpk_select(base == BASE_SITE, visit->site->address, coder->group->address));
}

TPK_INLINE void tpk_note_address(const tpk_visit *visit, uint64_t address)
{
    tpk_cpu_coder *coder = visit->coder;
    visit->site->address = address;
    coder->group->address = address;
    coder->history[coder->access_count++ % HISTORY_LENGTH] = address;
}

TPK_INLINE uint64_t tpk_get_address(const tpk_visit *visit)
{
    tpk_site *site = visit->site;
    const uint64_t base =
        tpk_get_predicted(visit, CHANNEL_BASES, MISS_BASE, &site->base, site->missed);
    const uint64_t address =
        (visit->misses == 0 && base == BASE_SITE ? site->address : tpk_base_address(visit, base)) +
        tpk_get_predicted(visit, CHANNEL_OFFSETS, MISS_OFFSET, &site->offset, site->missed);
    tpk_note_address(visit, address);
    return address;
}

TPK_INLINE uint64_t tpk_shape_of(uint32_t present, tpk_bytes unknown, tpk_bytes layout)
{
    return (uint64_t)present << SHAPE_PRESENT_SHIFT | (unknown.size > 0 ? SHAPE_UNKNOWN : 0) |
           (layout.size > 0 ? SHAPE_LAYOUT : 0);
}

/* A string that the site's shape announces, unless it is empty. */
TPK_INLINE void tpk_put_string(const tpk_visit *visit, tpk_bytes bytes)
{
    if (bytes.size > 0) {
        tpk_put_counted(&visit->out[COLUMN_BYTES], bytes.data, bytes.size);
    }
}

TPK_INLINE void tpk_get_strings(const tpk_visit *visit, tpk_bytes *unknown, tpk_bytes *layout)
{
    const uint64_t shape = visit->site->key.words[KEY_SHAPE];
    *unknown = *layout = (tpk_bytes){0};
    if (TPK_UNLIKELY(shape & (SHAPE_UNKNOWN | SHAPE_LAYOUT))) {
        *unknown = shape & SHAPE_UNKNOWN ? tpk_get_counted(&visit->in[COLUMN_BYTES]) : *unknown;
        *layout = shape & SHAPE_LAYOUT ? tpk_get_counted(&visit->in[COLUMN_BYTES]) : *layout;
    }
}

#endif
