/* The dictionary of sites. */
#include "codec/events/state.h"
#include "records/kinds.h"
#include "util/hash.h"

/* Symbols below SITE_TWIN are places among the sites at a pc, the newest first. */
enum { SITE_TWIN = 13 /* the first of those, but the other way */, SITE_FARTHER, SITE_NEW };

enum { LONGEST_CHAIN = 128 };

enum {
    WORD_KIND,
    WORD_PRESENT,
    WORD_TRAITS,
    WORD_BRANCH,
    WORD_TAKEN,
    WORD_CODE,
    WORD_LAYOUT,
    WORD_DESTINATIONS,
    WORD_SOURCES,
    WORD_ENCODED, /* 0 for none, 1 if as long as the instruction, else 1 + its size */
    WORD_ACCESSES /* then the size and operation of each */
};

void tpk_forget_sites(tpk_event_coder *coder)
{
    tpk_site *none = coder->sites;
    *none = (tpk_site){.event.kind = TPK_EVENT_KINDS /* so that no event fits it */,
                       .habit = {.wait = 1, .patience = 1}};
    for (tpk_path *path = coder->paths; path < coder->paths + THREADS; path++) {
        path->site = path->held = none;
        for (unsigned i = 0; i < STACK_DEPTH; i++) {
            path->callers[i] = none;
        }
    }
    if (coder->site_count > 0) {
        memset(coder->newest_at, 0, sizeof coder->newest_at);
        memset(coder->farther_sites, 0, sizeof coder->farther_sites);
    }
    coder->flows[0] = 0;
    coder->site_count = 1;
    coder->slot_count = 0;
}

static void describe(const tpk_event_coder *coder, const tpk_event *event, tpk_form *form)
{
    const size_t encoded = event->encoding.size;
    *form = (tpk_form){{
        [WORD_KIND] = event->kind,
        [WORD_PRESENT] = event->present,
        [WORD_TRAITS] = (event->time != coder->time ? SITE_MOVES_TIME : 0) |
                        (event->text.size > 0 ? SITE_HAS_TEXT : 0),
        [WORD_BRANCH] = event->branch,
        [WORD_TAKEN] = event->taken,
        [WORD_CODE] = event->code,
        [WORD_LAYOUT] = event->layout,
        [WORD_DESTINATIONS] = event->destination_count,
        [WORD_SOURCES] = event->source_count,
        [WORD_ENCODED] = encoded == 0               ? 0
                         : encoded == event->length ? 1
                                                    : 1 + encoded,
        [WORD_ACCESSES] = event->access_count,
    }};
    for (unsigned i = 0; i < event->access_count; i++) {
        form->words[WORD_ACCESSES + 1 + 2 * i] = event->accesses[i].size;
        form->words[WORD_ACCESSES + 2 + 2 * i] = event->accesses[i].operation;
    }
}

/* A new form is coded by the words in which it differs from the last site's. */
static unsigned code_form(tpk_event_coder *coder, const tpk_site *from, uint64_t pc, uint32_t step,
                          const tpk_event *event)
{
    const tpk_site *before = tpk_site_before(from);
    tpk_form form = {0};
    unsigned number = 0;
    uint32_t key = 0;
    if (event != NULL) {
        describe(coder, event, &form);
        key = (uint32_t)tpk_hash(&form, sizeof form, 0) | 1;
        while (number < FORMS && (coder->form_keys[number] != key ||
                                  memcmp(&coder->forms[number], &form, sizeof form) != 0)) {
            number++;
        }
    }
    number = tpk_code_byte(
        &coder->symbols, TOPIC_FORM,
        MORE_WHEN_MIXING(
            &coder->symbols,
            (tpk_key(from->likeness, step),
             tpk_key(from->form, (step == 0) + 2 * (step == SYMBOL_COUNT)), step == 0),
            tpk_key(from->likeness, before->likeness), from->likeness,
            tpk_key(from->form, before->form << 8 | step),
            tpk_key(from->destinations[0], from->destinations[1]),
            tpk_key(from->likeness, tpk_key(before->likeness, tpk_site_before(before)->likeness)),
            tpk_key(from->form, pc >> 9), tpk_key(from->form, step)),
        number);
    if (number < FORMS) {
        return number;
    }
    const uint64_t *old = coder->forms[from->form].words;
    uint64_t *words = form.words;
    for (unsigned i = 0; i < FORM_WORDS &&
                         (i <= WORD_ACCESSES || (i - WORD_ACCESSES - 1) / 2 < words[WORD_ACCESSES]);
         i++) {
        enum { SAME = SYMBOL_COUNT - 2, LARGE };
        const unsigned symbol = tpk_code_symbol(&coder->symbols, TOPIC_FORM_WORD, CONTEXTS(i, 0),
                                                words[i] == old[i] ? SAME
                                                : words[i] < SAME  ? (unsigned)words[i]
                                                                   : LARGE);
        words[i] = symbol == SAME ? old[i]
                   : symbol == LARGE
                       ? tpk_code_lone_number(&coder->symbols, CONTEXTS(tpk_key(i, 3)), words[i])
                       : symbol;
    }
    number = (unsigned)(coder->form_count++ % FORMS);
    coder->forms[number] = form;
    coder->form_keys[number] = key;
    return number;
}

static tpk_site *add_site(tpk_event_coder *coder, uint64_t pc, uint16_t *newest)
{
    tpk_site *site = &coder->sites[coder->site_count];
    *site = (tpk_site){.event.pc = pc,
                       .first_slot = (uint16_t)coder->slot_count,
                       .number = (uint16_t)coder->site_count,
                       .habit = {.wait = 1, .patience = 1},
                       .last_symbol = SYMBOL_COUNT - 1,
                       .older = *newest};
    coder->flows[site->number] = 0;
    *newest = (uint16_t)coder->site_count++;
    return site;
}

static unsigned at_most(uint64_t value, unsigned limit)
{
    return value < limit ? (unsigned)value : limit;
}

/* The words may come from a damaged file, so each is kept within its field's limit. */
static void take_form(tpk_site *site, tpk_slot *slots, const uint64_t *words)
{
    tpk_event *event = &site->event;
    event->kind = (uint8_t)at_most(words[WORD_KIND], TPK_EVENT_KINDS - 1);
    event->present = (uint32_t)words[WORD_PRESENT];
    event->branch = (uint8_t)at_most(words[WORD_BRANCH], TPK_BRANCH_KINDS - 1);
    event->taken = words[WORD_TAKEN] != 0;
    event->code = (uint16_t)words[WORD_CODE];
    event->layout = words[WORD_LAYOUT];
    event->destination_count = (uint8_t)at_most(words[WORD_DESTINATIONS], TPK_MAX_EVENT_REGISTERS);
    event->source_count = (uint8_t)at_most(words[WORD_SOURCES], TPK_MAX_EVENT_REGISTERS);
    event->access_count = (uint8_t)at_most(words[WORD_ACCESSES], TPK_MAX_EVENT_ACCESSES);
    site->traits =
        (uint8_t)((words[WORD_TRAITS] & (SITE_MOVES_TIME | SITE_HAS_TEXT)) |
                  (event->present & TPK_EVENT_HAS_VALUE ? SITE_HAS_VALUE : 0) |
                  (event->kind >= TPK_EVENT_MARKER && event->pc == 0 ? SITE_IS_ASIDE : 0));
    for (unsigned i = 0; i < event->access_count; i++) {
        slots[i].size = (uint32_t)words[WORD_ACCESSES + 1 + 2 * i];
        slots[i].operation = at_most(words[WORD_ACCESSES + 2 + 2 * i], TPK_EVENT_OPERATIONS - 1);
    }
}

static void open_slots(tpk_event_coder *coder, tpk_site *site)
{
    const uint8_t patience = coder->symbols.mixes ? 8 : 2;
    const unsigned accesses = site->event.access_count;
    const unsigned count =
        accesses + ((site->traits & SITE_HAS_VALUE) != 0) + ((site->traits & SITE_MOVES_TIME) != 0);
    for (unsigned i = 0; i < count; i++) {
        tpk_slot *slot = &coder->slots[site->first_slot + i];
        const tpk_rule own = {.known = KNOWN_SLOTS + site->first_slot + i};
        coder->known[own.known] = 0;
        *slot = (tpk_slot){.rule = own,
                           .other_rule = own,
                           .modes = 0xff,
                           .base_register = site->sources[0],
                           .has_pc = site->event.pc != 0,
                           .is_data = i == 1 && accesses == 1 && site->event.pc != 0,
                           .strides_key = tpk_key(site->likeness, i),
                           .size = i < accesses ? slot->size : 0,
                           .operation = i < accesses ? slot->operation : TPK_EVENT_OPERATIONS,
                           .habit = {.wait = patience, .patience = patience}};
    }
    coder->slot_count += count;
    site->event.destinations = site->destinations;
    site->event.sources = site->sources;
    site->event.encoding.data = site->encoding;
}

/* Each register is predicted from the site so far, and from the registers of the site before. */
static void code_registers(tpk_event_coder *coder, const tpk_site *from, tpk_site *site,
                           const tpk_event *event)
{
    const unsigned destinations = site->event.destination_count;
    const tpk_site *before = tpk_site_before(from);
    for (unsigned i = 0, last = 0; i < destinations + site->event.source_count; i++) {
        const bool is_source = i >= destinations;
        uint8_t *place = is_source ? &site->sources[i - destinations] : &site->destinations[i];
        const unsigned role = i - is_source * destinations + 4 * is_source;
        const unsigned given = event == NULL ? 0
                               : is_source   ? event->sources[i - destinations]
                                             : event->destinations[i];
        *place = (uint8_t)tpk_code_byte(
            &coder->symbols, TOPIC_REGISTER,
            MORE_WHEN_MIXING(&coder->symbols,
                             (tpk_key(site->likeness, from->likeness), site->likeness, role),
                             tpk_key(role, last), tpk_key(role, from->destinations[0]),
                             tpk_key(role << 8 | site->form, site->destinations[0]),
                             tpk_key(site->likeness, from->destinations[0]),
                             tpk_key(site->likeness, before->likeness),
                             tpk_key(role, before->destinations[0] << 8 | last),
                             tpk_key(site->likeness, from->sources[0]),
                             tpk_key(site->likeness, site->event.pc >> 9),
                             tpk_key(site->likeness, tpk_key(from->likeness, before->likeness))),
            given);
        site->likeness = tpk_key(site->likeness, last = *place);
    }
}

/* An instruction of a fixed length has its opcode in its last byte, and any other in its first. */
static void code_encoding(tpk_event_coder *coder, const tpk_site *from, tpk_site *site,
                          const tpk_event *event)
{
    const size_t size = site->event.encoding.size;
    const bool backward =
        size == 4 && site->event.pc % 4 == 0 && from->event.pc % 4 == 0 && from->span % 4 == 0;
    uint32_t so_far = site->likeness;
    for (size_t i = 0, last = 0; i < size; i++) {
        const size_t at = backward ? size - 1 - i : i;
        const uint32_t place = (uint32_t)(i << 1 | backward);
        last = tpk_code_byte(
            &coder->symbols, TOPIC_ENCODING,
            CONTEXTS(tpk_key(so_far, from->encoding[at]), so_far, tpk_key(place, last), place),
            event != NULL ? event->encoding.data[at] : 0);
        site->encoding[at] = (uint8_t)last;
        so_far = tpk_key(so_far, last);
        site->likeness = i == 0 ? so_far : site->likeness;
    }
}

static void define_site(tpk_event_coder *coder, const tpk_site *from, tpk_site *site,
                        const tpk_event *event)
{
    const uint64_t distance = site->event.pc - from->event.pc;
    const uint32_t step = at_most(distance, SYMBOL_COUNT);
    site->form = (uint8_t)code_form(coder, from, site->event.pc, step, event);
    const uint64_t *words = coder->forms[site->form].words;
    take_form(site, &coder->slots[site->first_slot], words);
    const tpk_contexts contexts =
        CONTEXTS(tpk_key(site->form, from->likeness), tpk_key(site->form, 4));
    const unsigned given = event != NULL ? event->length : 0;
    unsigned length =
        tpk_code_symbol(&coder->symbols, TOPIC_LENGTH, contexts, at_most(given, SYMBOL_COUNT - 1));
    if (length == SYMBOL_COUNT - 1) {
        length = (uint16_t)tpk_code_lone_number(&coder->symbols, contexts, given);
    }
    site->event.length = (uint16_t)length;
    site->event.encoding.size = at_most(words[WORD_ENCODED] == 1  ? length
                                        : words[WORD_ENCODED] > 1 ? words[WORD_ENCODED] - 1
                                                                  : 0,
                                        TPK_MAX_EVENT_ENCODING);
    const bool continues = distance == 0 && site->event.kind == TPK_EVENT_ACCESS;
    site->span = continues ? from->span : (uint8_t)length;
    site->branch = continues ? from->branch : site->event.branch;
    site->likeness = tpk_key(site->form, site->span);
    code_registers(coder, from, site, event);
    code_encoding(coder, from, site, event);
}

static void copy_twin(tpk_slot *slots, const tpk_site *twin, tpk_site *site)
{
    site->event = twin->event;
    site->event.taken = !twin->event.taken;
    site->traits = twin->traits & ~(SITE_CALLS | SITE_RETURNS);
    site->form = twin->form;
    site->span = twin->span;
    site->branch = twin->branch;
    site->likeness = tpk_key(twin->likeness, 0);
    memcpy(site->destinations, twin->destinations, sizeof site->destinations);
    memcpy(site->sources, twin->sources, sizeof site->sources);
    memcpy(site->encoding, twin->encoding, sizeof site->encoding);
    memcpy(&slots[site->first_slot], &slots[twin->first_slot],
           twin->event.access_count * sizeof *slots);
}

/* The place of the event's site among those at its pc; else `count`, or one more for a twin. */
static unsigned find_site(const tpk_event_coder *coder, tpk_site *const *known, unsigned count,
                          const tpk_event *event)
{
    unsigned place = 0;
    while (place < count && !tpk_site_fits(coder, known[place], event)) {
        place++;
    }
    if (place < count) {
        return place;
    }
    tpk_event other_way = *event;
    other_way.taken = !event->taken;
    return count + tpk_site_fits(coder, known[0], &other_way);
}

tpk_site *tpk_code_site_at(tpk_event_coder *coder, const tpk_site *from, uint64_t pc,
                           const tpk_event *event)
{
    uint16_t *newest = &coder->newest_at[tpk_key(pc, 0) >> 16];
    tpk_site *known[LONGEST_CHAIN];
    unsigned count = 0;
    for (unsigned number = *newest, steps = 0; number != 0 && steps < LONGEST_CHAIN; steps++) {
        known[count] = &coder->sites[number];
        number = known[count]->older;
        count += known[count]->event.pc == pc;
    }
    unsigned symbol = SITE_NEW;
    const unsigned place = event != NULL && count > 0 ? find_site(coder, known, count, event) : 0;
    for (unsigned passed = 0; passed < count; passed += SITE_TWIN) {
        const uint32_t situation = count << 8 | (pc == from->event.pc) << 7 |
                                   (from->successor_count > 0) << 6 | known[0]->branch << 2 |
                                   known[0]->event.kind;
        symbol = place >= count               ? (place > count ? SITE_TWIN : SITE_NEW)
                 : place - passed < SITE_TWIN ? place - passed
                                              : SITE_FARTHER;
        symbol = tpk_code_symbol(
            &coder->symbols, TOPIC_KNOWN_SITE,
            CONTEXTS(tpk_key(situation, from->branch << 8 | passed), situation & 0xff), symbol);
        if (symbol < SITE_TWIN && passed + symbol < count) {
            return known[passed + symbol];
        }
        if (symbol != SITE_FARTHER) {
            break;
        }
    }
    tpk_site *site = add_site(coder, pc, newest);
    if (symbol == SITE_TWIN) {
        copy_twin(coder->slots, known[0], site);
    } else {
        define_site(coder, from, site, event);
    }
    open_slots(coder, site);
    return site;
}
