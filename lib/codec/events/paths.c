/* Codes which site comes next, where that is not steady. */
#include "codec/events/state.h"

/* Symbols below SUCCESSORS are places in a site's list. */
enum {
    NEXT_RETURN = SUCCESSORS, /* what followed the innermost call last time */
    NEXT_FARTHER,             /* a place beyond the list follows */
    NEXT_THREAD,              /* a thread follows, then the successor on its path */
    NEXT_RESUME,              /* the successor of the site before the asides */
    /* The others give a pc. */
    NEXT_STEP,       /* a little after this one */
    NEXT_AFTER_CALL, /* a little after the innermost call */
    NEXT_JUMP,
    NEXT_VALUE,   /* the last value, which named a branch's target */
    NEXT_ENCODED, /* the target in its encoding */
    NEXT_NO_PC,
    NEXT_UNKNOWN = SYMBOL_COUNT - 1 /* only as the last symbol of a new site */
};

enum { FIRST_PATIENCE = 4, MOST_DETOURS = 2 };

static tpk_site *caller_of(const tpk_path *path)
{
    return path->callers[path->depth % STACK_DEPTH];
}

/* The successors that a site has beyond its list, by their place. */
static uint16_t *farther(tpk_event_coder *coder, const tpk_site *from, unsigned place)
{
    return &coder->farther_sites[(uint16_t)((tpk_key((uint64_t)from->number, 0) >> 16) + place)];
}

/* The encoder's index of those. */
static uint8_t *place_of(tpk_event_coder *coder, const tpk_site *from, const tpk_event *event)
{
    return &coder->farther_places[tpk_key((uint64_t)from->number << 16 | event->code,
                                          event->pc ^ event->layout) >>
                                  16];
}

/* A guess at a direct branch's target, as AArch64 or else x86 would have it. */
static uint64_t encoded_target(const tpk_site *site)
{
    const size_t size = site->event.encoding.size;
    const uint32_t word = tpk_load32(site->encoding + (size > 4 ? size - 4 : 0));
    if (size == 4) {
        const bool is_long = (word >> 26 & 31) == 5;
        const int32_t offset = is_long                   ? (int32_t)(word << 6) >> 6
                               : (word >> 25 & 63) == 27 ? (int32_t)(word << 13) >> 18
                                                         : (int32_t)(word << 8) >> 13;
        return site->event.pc + 4 * (uint64_t)offset;
    }
    return site->event.pc + size + (uint64_t)(size > 4 ? (int32_t)word : (int8_t)(word >> 8));
}

/* The cheapest way to say that `event` comes after the path's site. */
static unsigned choose_symbol(tpk_event_coder *coder, const tpk_event *event)
{
    const tpk_site *from = coder->path->site;
    const tpk_site *caller = caller_of(coder->path);
    const bool is_aside = event->kind >= TPK_EVENT_MARKER && event->pc == 0;
    if (event->thread != coder->thread) {
        return NEXT_THREAD;
    }
    if ((from->traits & SITE_IS_ASIDE) != 0 && !is_aside) {
        return NEXT_RESUME;
    }
    const bool returns = (from->traits & SITE_RETURNS) != 0;
    if (returns && caller->after_return != 0 &&
        tpk_site_fits(coder, &coder->sites[caller->after_return], event)) {
        return NEXT_RETURN;
    }
    const bool is_step = event->pc - from->event.pc < SYMBOL_COUNT;
    const bool ends_call = event->pc != 0 && event->pc - caller->event.pc < SYMBOL_COUNT;
    if (returns && ends_call) {
        return NEXT_AFTER_CALL;
    }
    for (unsigned i = 0; i < SUCCESSORS && from->successors[i] != 0; i++) {
        if (tpk_site_fits(coder, &coder->sites[from->successors[i]], event)) {
            return i;
        }
    }
    if (from->successor_count > SUCCESSORS &&
        tpk_site_fits(coder, &coder->sites[*farther(coder, from, *place_of(coder, from, event))],
                      event)) {
        return NEXT_FARTHER;
    }
    if (event->pc == 0 || is_step) {
        return event->pc == 0 ? NEXT_NO_PC : NEXT_STEP;
    }
    if (from->event.encoding.size > 0 && event->pc == encoded_target(from)) {
        return NEXT_ENCODED;
    }
    const bool may_return = from->branch == TPK_BRANCH_NONE || from->branch == TPK_BRANCH_RETURN;
    return ends_call && may_return     ? NEXT_AFTER_CALL
           : event->pc == coder->value ? NEXT_VALUE
                                       : NEXT_JUMP;
}

/* An outcome is the symbol to expect in some context. Above it is a 1, and then a bit for each of
 * the last three times, set if another came. It is 0 in a new context. */
TPK_INLINE void learn_outcome(uint8_t *outcome, unsigned symbol)
{
    static const uint8_t records[2][16] = {
        {1, 2, 4, 6, 8, 10, 12, 14, 8, 10, 12, 14, 8, 10, 12, 14},
        {1, 3, 5, 7, 9, 11, 13, 15, 9, 11, 13, 15, 9, 11, 13, 15}};
    *outcome = (uint8_t)(records[(*outcome & 15) != symbol][*outcome >> 4] << 4 | symbol);
}

static uint64_t announced_target(const tpk_event_coder *coder, const tpk_site *from)
{
    return (from->traits & SITE_HAS_VALUE) != 0 && from->event.kind == TPK_EVENT_INSTRUCTION
               ? coder->value
               : 0;
}

/* A bit says whether the symbol is the expected one. Mostly that is all. */
TPK_INLINE unsigned code_expected(tpk_event_coder *coder, bool encoding, tpk_site *from,
                                  unsigned context, unsigned expected, bool resumed,
                                  unsigned symbol)
{
    const bool missed =
        tpk_code_bit(&coder->symbols, encoding, &coder->path_chances[context], symbol != expected);
    from->misses = (uint8_t)(from->misses << 1 | missed);
    if (!missed) {
        return expected;
    }
    const unsigned count = from->successor_count < 7 ? from->successor_count : 7;
    const uint32_t kind = expected | count << 4 | resumed << 7 | (from->traits & SITE_RETURNS) << 8;
    return tpk_code_symbol(&coder->symbols, TOPIC_SUCCESSOR,
                           CONTEXTS(tpk_key(kind, count > 2 ? from->number : from->branch), kind),
                           symbol);
}

/* A site with several successors expects what came the last time after the same decisions. */
TPK_INLINE unsigned code_fork(tpk_event_coder *coder, bool encoding, tpk_site *from, bool resumed,
                              unsigned symbol)
{
    tpk_path *path = coder->path;
    const uint64_t short_history = announced_target(coder, from) + (path->outcomes & 0xfff);
    const uint64_t long_history = (uint32_t)path->outcomes;
    uint8_t *recent =
        &coder->outcomes[(short_history + ((uint64_t)from->number << 32)) * 0x9e3779b97f4a7c15U >>
                         (64 - OUTCOME_BITS)];
    uint8_t *distant =
        &coder->outcomes[(long_history + ((uint64_t)from->number << 32)) * 0xd6e8feb86659fd93U >>
                         (64 - OUTCOME_BITS)];
    const unsigned expected = (*distant != 0  ? *distant
                               : *recent != 0 ? *recent
                                              : from->last_symbol) &
                              15;
    const unsigned context =
        (*distant & 0xf0) << 5 | (*recent & 0xf0) << 1 | ((*recent & 15) == expected) << 4 |
        (from->last_symbol == expected) << 3 | tpk_is_habit_due(&from->habit) << 2 |
        ((from->misses & 15) != 0) << 1 | (from->misses != 0);
    symbol = code_expected(coder, encoding, from, context, expected, resumed, symbol);
    learn_outcome(recent, symbol);
    learn_outcome(distant, symbol);
    path->outcomes = path->outcomes << 2 | ((symbol + from->number) & 3);
    return symbol;
}

TPK_INLINE unsigned code_choice(tpk_event_coder *coder, bool encoding, tpk_site *from, bool resumed,
                                unsigned symbol)
{
    const bool returns = (from->traits & SITE_RETURNS) != 0;
    if (from->successor_count >= 2 && !returns) {
        return code_fork(coder, encoding, from, resumed, symbol);
    }
    if (from->successor_count == 0 && !returns) {
        const uint32_t kind = from->last_symbol | resumed << 4;
        return tpk_code_symbol(&coder->symbols, TOPIC_FIRST_SUCCESSOR,
                               CONTEXTS(tpk_key(kind, from->likeness),
                                        tpk_key(kind, from->branch << 8 | from->span), kind),
                               symbol);
    }
    const unsigned expected = !returns                                    ? 0
                              : caller_of(coder->path)->after_return != 0 ? NEXT_RETURN
                                                                          : NEXT_AFTER_CALL;
    const unsigned context = 1 << 13 | expected << 9 | from->branch << 6 |
                             (from->habit.wait & 7) << 3 | tpk_is_habit_due(&from->habit) << 2 |
                             (from->misses & 3);
    return code_expected(coder, encoding, from, context, expected, resumed, symbol);
}

/* A thread is its place among the recent ones, which is also that of its path; or else is new. */
static void code_thread(tpk_event_coder *coder, const tpk_event *event)
{
    const unsigned current = (unsigned)(coder->path - coder->paths);
    unsigned place = 0;
    while (event != NULL && place < THREADS && coder->recent_threads[place] != event->thread) {
        place++;
    }
    place = tpk_code_byte(&coder->symbols, TOPIC_BASE, CONTEXTS(tpk_key(current, 1), 1), place);
    if (place >= THREADS) {
        const uint64_t step = event != NULL ? event->thread - coder->thread : 0;
        const uint64_t thread =
            coder->thread + tpk_code_lone_number(&coder->symbols, CONTEXTS(1), step);
        place = thread % THREADS;
        coder->recent_threads[place] = thread;
    }
    coder->has_threads = true;
    coder->thread = coder->recent_threads[place];
    coder->path = &coder->paths[place];
}

/* Formats that name no branches show a call as a store after which the program jumps. */
static bool may_call(const tpk_event_coder *coder, const tpk_site *from)
{
    const bool stores =
        from->event.access_count > 0 && coder->slots[from->first_slot].operation == TPK_EVENT_WRITE;
    return from->branch == TPK_BRANCH_CALL || from->branch == TPK_BRANCH_INDIRECT_CALL ||
           (from->branch == TPK_BRANCH_NONE && from->span > 0 && stores);
}

static uint64_t code_distance(tpk_event_coder *coder, const tpk_site *from, uint64_t origin,
                              uint64_t pc)
{
    const uint32_t kind = tpk_key(from->branch << 8 | from->span, 2);
    return origin + tpk_code_lone_number(
                        &coder->symbols,
                        MORE_WHEN_MIXING(&coder->symbols, (tpk_key(from->form, kind), 2),
                                         tpk_key(from->form, origin & 15),
                                         tpk_key(from->form, tpk_site_before(from)->likeness)),
                        pc - origin);
}

/* A function is its place among those called before; or else is new, and mostly aligned. */
static uint64_t code_callee(tpk_event_coder *coder, const tpk_site *from, uint64_t pc)
{
    unsigned place = 0;
    while (coder->out != NULL && place < CALLEES && coder->callees[place] != pc) {
        place++;
    }
    place = tpk_code_byte(&coder->symbols, TOPIC_FARTHER,
                          MORE_WHEN_MIXING(&coder->symbols, (0), tpk_key(from->event.pc >> 10, 0)),
                          place);
    if (place >= CALLEES) {
        place = (unsigned)(coder->callee_count++ % CALLEES);
        coder->callees[place] = code_distance(coder, from, from->event.pc & ~UINT64_C(15), pc);
    }
    return coder->callees[place];
}

static uint64_t code_pc(tpk_event_coder *coder, const tpk_site *from, unsigned symbol, uint64_t pc)
{
    if (symbol == NEXT_STEP || symbol == NEXT_AFTER_CALL) {
        const tpk_site *origin = symbol == NEXT_STEP ? from : caller_of(coder->path);
        const uint32_t shape = symbol << 16 | origin->span << 8 | origin->event.kind;
        return origin->event.pc +
               tpk_code_symbol(
                   &coder->symbols, TOPIC_STEP,
                   MORE_WHEN_MIXING(
                       &coder->symbols,
                       (tpk_key(origin->likeness, shape), tpk_key(origin->form, shape), shape),
                       tpk_key(origin->form, origin->destinations[0]),
                       tpk_key(origin->form, origin->sources[0]),
                       tpk_key(origin->form, origin->sources[1]),
                       tpk_key(origin->likeness, origin->event.pc >> 9),
                       tpk_key(origin->likeness, tpk_site_before(origin)->likeness)),
                   (unsigned)(pc - origin->event.pc));
    }
    if (symbol == NEXT_JUMP) {
        return may_call(coder, from) ? code_callee(coder, from, pc)
                                     : code_distance(coder, from, from->event.pc, pc);
    }
    return symbol == NEXT_VALUE ? coder->value : symbol == NEXT_ENCODED ? encoded_target(from) : 0;
}

static void learn_linkage(const tpk_event_coder *coder, tpk_site *from, unsigned symbol)
{
    const bool jumps = symbol >= NEXT_JUMP && symbol <= NEXT_ENCODED;
    if (symbol == NEXT_AFTER_CALL || (jumps && from->branch == TPK_BRANCH_RETURN)) {
        from->traits |= SITE_RETURNS;
    } else if (jumps && may_call(coder, from)) {
        from->traits |= SITE_CALLS;
    }
}

/* Codes a site that is not in the list, and adds it. Returns its place there. */
static unsigned code_new_successor(tpk_event_coder *coder, tpk_site *from, unsigned symbol,
                                   const tpk_event *event, tpk_site **next)
{
    const uint64_t pc = code_pc(coder, from, symbol, event != NULL ? event->pc : 0);
    *next = tpk_code_site_at(coder, from, pc, event);
    learn_linkage(coder, from, symbol);
    if (symbol == NEXT_AFTER_CALL) {
        return NEXT_RETURN;
    }
    if (from->successor_count == 0) {
        const bool names_branches = from->event.source_count + from->event.destination_count > 0 ||
                                    from->event.encoding.size > 0;
        const bool is_sure = symbol == NEXT_STEP && names_branches &&
                             from->branch == TPK_BRANCH_NONE &&
                             (*next)->branch != TPK_BRANCH_CONDITIONAL;
        from->habit.patience = is_sure ? 0 : FIRST_PATIENCE;
    }
    const unsigned place = from->successor_count;
    from->successor_count = (uint8_t)(place < UINT8_MAX ? place + 1 : SUCCESSORS + 1);
    *(place < SUCCESSORS ? &from->successors[place] : farther(coder, from, place)) =
        (*next)->number;
    if (place >= SUCCESSORS && event != NULL) {
        *place_of(coder, from, event) = (uint8_t)place;
    }
    from->last_symbol = NEXT_UNKNOWN;
    return place < SUCCESSORS ? place : NEXT_FARTHER;
}

static tpk_site *code_farther(tpk_event_coder *coder, const tpk_site *from, const tpk_event *event)
{
    tpk_path *path = coder->path;
    const uint32_t number = from->number;
    const uint32_t called = tpk_key(number, caller_of(path)->number);
    const unsigned place = tpk_code_byte(
        &coder->symbols, TOPIC_FARTHER,
        CONTEXTS(tpk_key(called, announced_target(coder, from) + (path->outcomes & 0xffff)), called,
                 number),
        event != NULL ? *place_of(coder, from, event) : 0);
    path->outcomes = path->outcomes << 4 ^ place;
    return &coder->sites[*farther(coder, from, place)];
}

TPK_INLINE void learn_choice(tpk_event_coder *coder, tpk_site *from, unsigned symbol,
                             tpk_site *next)
{
    tpk_keep_habit(&from->habit, symbol == from->last_symbol);
    from->usual = next->number;
    if (TPK_UNLIKELY(symbol >= SUCCESSORS || (next->traits & SITE_HAS_TEXT) != 0)) {
        from->habit.wait = from->habit.patience + 1;
        from->habit.coast = 0;
    }
    const unsigned duties = (from->traits & (SITE_CALLS | SITE_RETURNS)) |
                            (next->traits & (SITE_IS_ASIDE | SITE_EXTRAS));
    coder->flows[from->number] = (from->habit.wait | duties) == 0 ? next->number : 0;
    from->last_symbol = (uint8_t)symbol;
}

/* The symbols that are no place in the list. Returns the site, or the first if another symbol
 * follows. */
static tpk_site *code_detour(tpk_event_coder *coder, tpk_site *from, unsigned *symbol,
                             const tpk_event *event)
{
    tpk_site *next = coder->sites;
    if (*symbol == NEXT_RETURN) {
        next += caller_of(coder->path)->after_return;
    } else if (*symbol == NEXT_FARTHER) {
        next = code_farther(coder, from, event);
    } else if (*symbol == NEXT_THREAD) {
        code_thread(coder, event);
    } else if (*symbol == NEXT_RESUME) {
        coder->path->site = coder->path->held;
    } else {
        *symbol = code_new_successor(coder, from, *symbol, event, &next);
    }
    return next;
}

TPK_INLINE tpk_site *move_to(tpk_path *path, tpk_site *next)
{
    tpk_site *from = path->site;
    if (next->traits & SITE_IS_ASIDE) {
        path->held = from->traits & SITE_IS_ASIDE ? path->held : from;
    } else if (from->traits & SITE_CALLS) {
        path->callers[++path->depth % STACK_DEPTH] = from;
    } else if (from->traits & SITE_RETURNS) {
        path->callers[path->depth-- % STACK_DEPTH]->after_return = next->number;
    }
    return path->site = next;
}

TPK_INLINE tpk_site *code_successor(tpk_event_coder *coder, const tpk_event *event)
{
    tpk_site *from = coder->path->site;
    if (tpk_is_habit_counted(&from->habit)) {
        if (event != NULL ? event->thread == coder->thread &&
                                tpk_site_fits(coder, &coder->sites[from->usual], event)
                          : coder->run > 1) {
            tpk_pass_counted(coder, event != NULL, &from->habit);
            return move_to(coder->path, &coder->sites[from->usual]);
        }
        tpk_code_surprise(coder, &from->habit);
    }
    bool resumed = false;
    for (unsigned detours = 0; detours <= MOST_DETOURS; detours++, from = coder->path->site) {
        unsigned symbol = code_choice(coder, event != NULL, from, resumed,
                                      event != NULL ? choose_symbol(coder, event) : 0);
        resumed = symbol == NEXT_RESUME;
        tpk_site *next = symbol < SUCCESSORS ? &coder->sites[from->successors[symbol]]
                                             : code_detour(coder, from, &symbol, event);
        learn_choice(coder, from, symbol, next);
        if (TPK_LIKELY(next != coder->sites)) {
            return move_to(coder->path, next);
        }
    }
    coder->in->failed = true;
    return coder->sites;
}

tpk_site *tpk_code_successor(tpk_event_coder *coder, const tpk_event *event)
{
    return event != NULL ? code_successor(coder, event) : code_successor(coder, NULL);
}
