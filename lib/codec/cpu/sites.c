/* The dictionary of sites. */
#include "codec/cpu/coder.h"
#include "util/bits.h"
#include "util/hash.h"
#include <stdlib.h>
#include <sys/mman.h>

enum { FIRST_WINDOW = 4 };

/* Clearing a huge page costs about as much as the faults of a sixteenth of it. */
enum { FIRST_SITE_BYTES = TPK_HUGE_PAGE / 16 };

/* The first sites lie just below the boundary where huge pages start, so a short trace uses none.
 */
static bool allocate_sites(tpk_cpu_coder *coder, size_t site_size)
{
    const size_t huge_bytes = (MAX_SITES * site_size / TPK_HUGE_PAGE + 1) * TPK_HUGE_PAGE;
    coder->site_memory = aligned_alloc(TPK_HUGE_PAGE, TPK_HUGE_PAGE + huge_bytes);
    if (coder->site_memory == NULL) {
        return false;
    }
    (void)madvise(coder->site_memory + TPK_HUGE_PAGE, huge_bytes, MADV_HUGEPAGE);
    coder->sites = coder->site_memory + TPK_HUGE_PAGE - FIRST_SITE_BYTES;
    return true;
}

void tpk_cpu_forget_sites(tpk_cpu_coder *coder)
{
    tpk_site *start = memset(coder->sites, 0, coder->site_size);
    start->missed_next = NEVER_VISITED;
    for (size_t i = 0; i < GROUP_COUNT; i++) {
        coder->groups[i].site = start;
    }
    if (coder->index != NULL && coder->site_count > 0) {
        memset(coder->index->sites, 0, sizeof coder->index->sites);
    }
    coder->site_count = 1;
}

bool tpk_cpu_coder_start(tpk_cpu_coder *coder, size_t site_size, bool encoding)
{
    if (coder->site_count > 0) {
        return true;
    }
    tpk_cpu_coder_release(coder);
    coder->index = encoding ? calloc(1, sizeof *coder->index) : NULL;
    if (!allocate_sites(coder, site_size) || (encoding && coder->index == NULL)) {
        return false;
    }
    coder->site_size = site_size;
    coder->group = coder->groups;
    for (size_t i = 0; i < CHANNEL_LIMIT; i++) {
        coder->scales[i].unit = 1;
    }
    coder->scales[CHANNEL_TIMES].window = FIRST_WINDOW;
    coder->scales[CHANNEL_OFFSETS].window = FIRST_WINDOW;
    coder->scales[CHANNEL_PCS].window = FIRST_WINDOW;
    coder->scales[CHANNEL_PAGES].window = FIRST_WINDOW;
    tpk_cpu_forget_sites(coder);
    return true;
}

void tpk_cpu_coder_flush(void *state, tpk_buffer *columns)
{
    const tpk_cpu_coder *coder = state;
    if (coder->run > 0) {
        tpk_put_varint(&columns[COLUMN_RUNS], coder->run);
    }
}

void tpk_cpu_coder_release(void *state)
{
    tpk_cpu_coder *coder = state;
    free(coder->site_memory);
    free(coder->index);
}

/* Its key starts as a copy of its predecessor's, whose choice of 0, "a new site", it becomes. */
static tpk_site *add_site(tpk_cpu_coder *coder)
{
    tpk_site *last = coder->group->site;
    last->next.values[last->next.values[0] != 0] = coder->site_count;
    tpk_site *site = memset(tpk_site_at(coder, coder->site_count++), 0, coder->site_size);
    site->key = last->key;
    site->address = coder->group->address;
    site->missed = NEVER_VISITED;
    site->missed_next = NEVER_VISITED;
    coder->predecessor_pc = last->key.words[KEY_PC];
    return site;
}

tpk_site *tpk_put_new_site(tpk_cpu_coder *coder, tpk_buffer *columns, const tpk_site_key *key)
{
    tpk_site *site = add_site(coder);
    const uint64_t *old = site->key.words;
    tpk_buffer *fields = &columns[COLUMN_FIELDS];
    tpk_put_number(TPK_CHANNEL(columns, CHANNEL_PCS), &coder->scales[CHANNEL_PCS],
                   key->words[KEY_PC] - old[KEY_PC]);
    unsigned changed = 0;
    for (unsigned i = KEY_ID; i < KEY_WORDS; i++) {
        changed |= (unsigned)(key->words[i] != old[i]) << i;
    }
    tpk_put_byte(fields, changed);
    for (; changed != 0; changed &= changed - 1) {
        const int i = __builtin_ctz(changed);
        tpk_put_varint(fields, i == KEY_ID ? tpk_zigzag(key->words[i] - old[i]) : key->words[i]);
    }
    site->key = *key;
    return site;
}

tpk_site *tpk_get_new_site(tpk_cpu_coder *coder, tpk_span *columns)
{
    tpk_site *site = add_site(coder);
    uint64_t *words = site->key.words;
    tpk_span *pcs = TPK_CHANNEL(columns, CHANNEL_PCS);
    tpk_span *fields = &columns[COLUMN_FIELDS];
    words[KEY_PC] +=
        tpk_finish_number(pcs, &coder->scales[CHANNEL_PCS], tpk_get_byte(&pcs[CHANNEL_CODES]));
    for (unsigned changed = tpk_get_byte(fields); changed != 0; changed &= changed - 1) {
        const int i = __builtin_ctz(changed);
        words[i] = i == KEY_ID ? words[i] + tpk_get_signed(fields) : tpk_get_varint(fields);
    }
    return site;
}

uint64_t tpk_look_up_site(tpk_cpu_coder *coder, const tpk_site_key *key)
{
    tpk_site_entry *table = coder->index->sites;
    const uint64_t hash = tpk_hash(key, sizeof *key, 0);
    const uint16_t tag = (uint16_t)(hash >> 16);
    uint16_t slot = (uint16_t)hash;
    for (; table[slot].number != 0; slot++) {
        if (table[slot].tag == tag &&
            tpk_site_has_key(tpk_site_at(coder, table[slot].number), key)) {
            return table[slot].number;
        }
    }
    table[slot] = (tpk_site_entry){(uint16_t)coder->site_count, tag};
    return 0;
}
