/* Codes addresses, values and steps in time. */
#include "codec/events/state.h"

enum {
    MODE_RULE,
    MODE_OTHER_RULE, /* the one before */
    /* The next three look up what came last time after the same... */
    MODE_AFTER_STRIDES, /* two strides of this slot */
    MODE_AFTER_ACCESS,  /* last address of any slot */
    MODE_AFTER_OWN,     /* last value of this slot */
    MODE_EARLIER,       /* the value before the last */
    MODE_RETURN_ADDRESS,
    /* Without a pc, the access that came one period ago stands in for the last visit. */
    MODE_ECHO,
    MODE_ECHO_STRIDE, /* as far from it as it was from its own */
    MODE_ECHO_STEP,   /* as far from the last access as it was */
    /* The rest set the rule. */
    MODE_SAME,
    MODE_AS_BEFORE, /* which earlier access follows: the offset from it is that of the last visit */
    MODE_FROM_OWN,  /* this and the others are followed by the offset */
    MODE_FROM_REGION,
    MODE_FROM_BACK,
    MODE_FROM_ZERO
};

enum { TABLES = MODE_EARLIER - MODE_AFTER_STRIDES, TRUSTED_RULE = 8 };

TPK_INLINE uint64_t apply(const tpk_event_coder *coder, const tpk_rule *rule, uint32_t access_count)
{
    return coder->known[rule->known + ((access_count - rule->back) & rule->mask)] + rule->offset;
}

TPK_INLINE uint64_t access_at(const tpk_event_coder *coder, uint32_t place)
{
    return coder->known[KNOWN_HISTORY + place % HISTORY_LENGTH];
}

TPK_INLINE unsigned region_of(uint64_t address)
{
    return (unsigned)((address >> 16) * 0x9e3779b97f4a7c15U >> (64 - REGION_BITS));
}

TPK_INLINE uint64_t *guess_after(tpk_event_coder *coder, uint64_t key)
{
    return &coder->guesses[key * 0x9e3779b97f4a7c15U >> (64 - GUESS_BITS)];
}

/* What the last visit's offset was from the access `back` before it. */
TPK_INLINE uint64_t offset_before(const tpk_event_coder *coder, const tpk_slot *slot, uint64_t last,
                                  unsigned back)
{
    return last - access_at(coder, slot->place - back);
}

TPK_INLINE bool has_echoes(const tpk_slot *slot)
{
    return !slot->has_pc && slot->operation != TPK_EVENT_OPERATIONS;
}

/* A mode, and what follows it. The encoder is free to choose any that gives the value. */
typedef struct choice {
    unsigned mode, place;
} choice;

/* Keeps the cheaper choice, with its cost above it. */
TPK_INLINE unsigned consider(unsigned best, const tpk_slot *slot, choice other, unsigned cost,
                             uint64_t offset)
{
    cost += tpk_number_cost(offset) + (other.mode != (slot->modes & 15U));
    const unsigned packed = cost << 16 | other.mode << 8 | other.place;
    return packed < best ? packed : best;
}

TPK_INLINE choice choose_rule(const tpk_event_coder *coder, const tpk_slot *slot, uint64_t last,
                              uint64_t value)
{
    const bool is_address = slot->operation != TPK_EVENT_OPERATIONS;
    unsigned best =
        consider(UINT32_MAX, slot, (choice){MODE_FROM_OWN, 0}, is_address ? 0 : 4, value - last);
    best = consider(best, slot, (choice){MODE_FROM_ZERO, 0}, 0, value);
    if (is_address) {
        const unsigned region = region_of(value);
        best = consider(best, slot, (choice){MODE_FROM_REGION, region}, 5,
                        value - coder->known[KNOWN_REGIONS + region]);
        const unsigned searched = coder->symbols.mixes ? SYMBOL_COUNT - 1 : slot->has_pc ? 8 : 3;
        for (unsigned back = 1; back <= searched; back++) {
            const uint64_t offset = value - access_at(coder, coder->access_count - back);
            if (offset == offset_before(coder, slot, last, back) && slot->visits > 0) {
                return (choice){MODE_AS_BEFORE, back};
            }
            best = consider(best, slot, (choice){MODE_FROM_BACK, back},
                            back == slot->rule.back ? 0 : 1 + back, offset);
        }
    }
    return (choice){best >> 8 & 15, best & 255};
}

/* Staying with a mode is cheapest, but only the rule can become steady. */
TPK_INLINE choice choose_mode(const tpk_event_coder *coder, tpk_slot *slot, const uint64_t *guesses,
                              uint64_t value)
{
    unsigned fitting = 0;
    for (unsigned mode = 0; mode < MODE_AS_BEFORE; mode++) {
        fitting |= (unsigned)(guesses[mode] == value) << mode;
    }
    const unsigned last = slot->modes & 15;
    slot->by_rule = fitting & 1 << MODE_RULE ? slot->by_rule + (slot->by_rule < TRUSTED_RULE) : 0;
    if (fitting == 0 || (slot->visits == 0 && slot->operation != TPK_EVENT_OPERATIONS)) {
        return choose_rule(coder, slot, guesses[MODE_SAME], value);
    }
    const bool trusts_rule = (slot->by_rule == TRUSTED_RULE) |
                             ((slot->by_rule > 0) & (slot->habit.usual_streak >= TRUSTED_RULE));
    const bool stays = !trusts_rule & (last - MODE_AFTER_STRIDES < MODE_SAME - MODE_AFTER_STRIDES) &
                       fitting >> last;
    if (has_echoes(slot) && !trusts_rule && (fitting >> MODE_ECHO & 7) != 0) {
        return (choice){MODE_ECHO + (unsigned)__builtin_ctz(fitting >> MODE_ECHO), 0};
    }
    const unsigned first = fitting & (1 << MODE_RULE | 1 << MODE_OTHER_RULE | 1 << MODE_SAME);
    return (choice){stays ? last : (unsigned)__builtin_ctz(first != 0 ? first : fitting), 0};
}

TPK_INLINE void set_rule(tpk_slot *slot, tpk_rule rule)
{
    slot->other_rule = slot->rule;
    slot->rule = rule;
}

TPK_INLINE uint64_t code_rule(tpk_event_coder *coder, unsigned number, uint32_t identity,
                              uint32_t hint, choice chosen, uint64_t value)
{
    tpk_slot *slot = &coder->slots[number];
    const uint32_t kind = chosen.mode << 8 | slot->operation << 1 | (slot->visits == 0);
    const uint32_t own = tpk_key(identity, kind);
    const uint64_t previous = access_at(coder, coder->access_count - 1);
    const tpk_contexts contexts = MORE_WHEN_MIXING(
        &coder->symbols, (own + (slot->has_pc ? hint : 0), own, kind), tpk_key(own, previous >> 16),
        tpk_key(own, slot->region), tpk_key(kind, slot->rule.known + slot->rule.back),
        tpk_key(kind, coder->modes & 0xff), tpk_key(kind, slot->base_register),
        tpk_key(slot->base_register, coder->last_register << 4 | chosen.mode));
    tpk_rule rule = {.known = chosen.mode == MODE_FROM_ZERO ? KNOWN_ZERO : KNOWN_SLOTS + number};
    if (chosen.mode == MODE_FROM_REGION) {
        rule.known =
            KNOWN_REGIONS + tpk_code_byte(&coder->symbols, TOPIC_BASE, contexts, chosen.place);
    } else if (chosen.mode == MODE_FROM_BACK || chosen.mode == MODE_AS_BEFORE) {
        rule = (tpk_rule){.known = KNOWN_HISTORY, .mask = HISTORY_LENGTH - 1};
        rule.back = (uint16_t)tpk_code_symbol(&coder->symbols, TOPIC_BASE, contexts, chosen.place);
    }
    const uint64_t origin = apply(coder, &rule, coder->access_count);
    if (chosen.mode == MODE_AS_BEFORE) {
        rule.offset = offset_before(coder, slot, coder->known[KNOWN_SLOTS + number], rule.back);
    } else if (chosen.mode != MODE_SAME) {
        rule.offset = tpk_code_number(
            &coder->symbols,
            MORE_WHEN_MIXING(&coder->symbols, (own, kind), tpk_key(kind, rule.known + rule.back),
                             tpk_key(own, slot->rule.offset), tpk_key(chosen.mode, origin & 0xff),
                             tpk_key(kind, origin), tpk_key(identity, origin & 7),
                             tpk_key(kind, slot->base_register)),
            &slot->units[chosen.mode % 4], value - origin);
    }
    set_rule(slot, rule);
    return origin + rule.offset;
}

TPK_INLINE void learn_mode(tpk_event_coder *coder, tpk_slot *slot, unsigned mode)
{
    const bool by_rule = mode == MODE_RULE;
    coder->modes = (uint16_t)(coder->modes << 4 | mode);
    slot->place = (uint16_t)coder->access_count;
    slot->modes = (uint16_t)(slot->modes << 4 | mode);
    slot->visits += slot->visits < 3;
    tpk_keep_habit(&slot->habit, by_rule);
}

/* Returns a context: where the echo lies, and which guesses agree with it. */
TPK_INLINE unsigned guess_echoes(const tpk_event_coder *coder, uint64_t previous, uint64_t *guesses)
{
    const uint32_t place = coder->access_count - coder->period;
    const uint64_t echo = guesses[MODE_ECHO] = access_at(coder, place);
    guesses[MODE_ECHO_STRIDE] = 2 * echo - access_at(coder, place - coder->period);
    guesses[MODE_ECHO_STEP] = previous + echo - access_at(coder, place - 1);
    return region_of(echo) << 3 | (echo == guesses[MODE_ECHO_STEP]) << 2 |
           (echo == guesses[MODE_AFTER_ACCESS]) << 1 | (echo == guesses[MODE_ECHO_STRIDE]);
}

/* The period outlasts a lone miss. Then it becomes the distance to where these addresses last came.
 */
TPK_INLINE void follow_echo(tpk_event_coder *coder, const uint64_t *guesses, uint64_t previous,
                            uint64_t value)
{
    enum { LONE_MISS = 6 };
    uint16_t *one = &coder->seen_at[0][tpk_key(0, value) >> 16];
    uint16_t *two = &coder->seen_at[1][tpk_key(previous, value) >> 16];
    const bool echoed = (value == guesses[MODE_ECHO]) | (value == guesses[MODE_ECHO_STRIDE]) |
                        (value == guesses[MODE_ECHO_STEP]);
    coder->echoes = (coder->echoes << 1 | echoed) & 7;
    if (!echoed && coder->echoes != LONE_MISS && access_at(coder, *two) == value &&
        access_at(coder, *two - 1U) == previous) {
        coder->period = (uint16_t)(coder->access_count - *two);
    } else if (coder->echoes % 4 == 0 && access_at(coder, *one) == value) {
        coder->period = (uint16_t)(coder->access_count - *one);
    }
    *one = *two = (uint16_t)coder->access_count;
}

/* `identity` is the slot's key; at its first visit, that of its like. `hint` tells more of where
 * the program is. */
TPK_INLINE unsigned code_mode(tpk_event_coder *coder, const tpk_slot *slot, uint32_t identity,
                              uint32_t hint, unsigned agreement, unsigned mode)
{
    const uint32_t mood =
        (slot->modes & (slot->has_pc ? 0xfff : 0xff)) << 1 | tpk_is_habit_due(&slot->habit);
    const uint32_t kind = agreement << 20 | (mood & (slot->has_pc ? 511 : 31)) << 8 |
                          slot->visits << 4 | slot->operation;
    return tpk_code_symbol(
        &coder->symbols, slot->visits > 0 ? TOPIC_MODE : TOPIC_FIRST_MODE,
        MORE_WHEN_MIXING(
            &coder->symbols, (identity * 0x2003 + hint + mood, kind), identity,
            tpk_key(identity,
                    tpk_key(coder->modes, access_at(coder, coder->access_count - 1) >> 16)),
            tpk_key(identity, coder->modes & 0xff), tpk_key(identity, slot->modes),
            tpk_key(coder->modes, mood & 31),
            tpk_key(slot->base_register << 8 | coder->last_register, mood & 31)),
        mode);
}

TPK_INLINE void learn_value(tpk_event_coder *coder, unsigned number, unsigned mode, uint64_t last,
                            uint64_t stride)
{
    tpk_slot *slot = &coder->slots[number];
    if (mode == MODE_OTHER_RULE) {
        set_rule(slot, slot->other_rule);
    } else if ((stride == slot->stride) & (stride != slot->rule.offset) & (mode != MODE_RULE)) {
        set_rule(slot, (tpk_rule){.offset = stride, .known = KNOWN_SLOTS + number});
    }
    coder->last_register = slot->base_register;
    slot->earlier = stride != 0 ? last : slot->earlier;
    slot->strides_key = tpk_key(slot->stride, stride);
    slot->stride = stride;
    learn_mode(coder, slot, mode);
}

TPK_INLINE uint64_t code_by_mode(tpk_event_coder *coder, bool encoding, unsigned number,
                                 uint64_t expected, uint64_t value)
{
    tpk_slot *slot = &coder->slots[number];
    const uint64_t previous = access_at(coder, coder->access_count - 1);
    const uint64_t last = coder->known[KNOWN_SLOTS + number];
    const uint64_t salt = (uint64_t)number << 40;
    /* The data of an access is what any access last had at its address. */
    uint64_t *entries[TABLES] = {guess_after(coder, salt + slot->strides_key),
                                 guess_after(coder, previous + (slot->is_data ? 0 : 3 * salt)),
                                 guess_after(coder, last - salt)};
    const tpk_site *caller = coder->path->callers[coder->path->depth % STACK_DEPTH];
    uint64_t guesses[MODE_AS_BEFORE] = {[MODE_RULE] = expected,
                                        [MODE_OTHER_RULE] =
                                            apply(coder, &slot->other_rule, coder->access_count),
                                        [MODE_AFTER_STRIDES] = last + *entries[0],
                                        [MODE_AFTER_ACCESS] = *entries[1],
                                        [MODE_AFTER_OWN] = *entries[2],
                                        [MODE_EARLIER] = slot->earlier,
                                        [MODE_RETURN_ADDRESS] = caller->event.pc + caller->span,
                                        [MODE_SAME] = last};
    const unsigned echo = has_echoes(slot) ? guess_echoes(coder, previous, guesses) : 0;
    const uint32_t identity = slot->visits > 0 ? number : slot->strides_key;
    const uint32_t hint = !slot->has_pc      ? tpk_key(coder->modes, echo)
                          : slot->visits > 0 ? 0
                                             : tpk_key(previous >> 16, 1);
    choice chosen = encoding ? choose_mode(coder, slot, guesses, value) : (choice){0};
    chosen.mode = code_mode(coder, slot, identity, hint, echo & 7, chosen.mode);
    if (chosen.mode >= MODE_SAME) {
        value = code_rule(coder, number, identity, hint, chosen, value);
    } else if (!encoding) {
        value = guesses[chosen.mode];
    }
    if (has_echoes(slot)) {
        follow_echo(coder, guesses, previous, value);
    }
    *entries[0] = value - last;
    *entries[1] = *entries[2] = value;
    learn_value(coder, number, chosen.mode, last, value - last);
    return value;
}

TPK_CLONED static uint64_t encode_by_mode(tpk_event_coder *coder, unsigned number,
                                          uint64_t expected, uint64_t value)
{
    return code_by_mode(coder, true, number, expected, value);
}

TPK_CLONED static uint64_t decode_by_mode(tpk_event_coder *coder, unsigned number,
                                          uint64_t expected)
{
    return code_by_mode(coder, false, number, expected, 0);
}

/* A slot that has just kept its rule takes only a bit to keep it again. */
TPK_INLINE uint64_t code_unsteady(tpk_event_coder *coder, bool encoding, unsigned number,
                                  uint64_t expected, uint64_t value)
{
    tpk_slot *slot = &coder->slots[number];
    if (tpk_is_habit_counted(&slot->habit)) {
        if (encoding ? value == expected : coder->run > 1) {
            tpk_pass_counted(coder, encoding, &slot->habit);
            return expected;
        }
        tpk_code_surprise(coder, &slot->habit);
    } else if ((slot->modes & 15) == MODE_RULE) {
        const unsigned context = slot->habit.usual_streak == 0
                                     ? slot->habit.wait % 8U
                                     : 8 + 2 * number + tpk_is_habit_due(&slot->habit);
        if (!tpk_code_bit(&coder->symbols, encoding,
                          &coder->rule_chances[context % TPK_COUNT_OF(coder->rule_chances)],
                          value != expected)) {
            learn_mode(coder, slot, MODE_RULE);
            return expected;
        }
    }
    return encoding ? encode_by_mode(coder, number, expected, value)
                    : decode_by_mode(coder, number, expected);
}

/* The run and the count of accesses are the caller's copies, which can stay in registers. */
TPK_INLINE uint64_t code_slot(tpk_event_coder *coder, bool encoding, unsigned number, uint64_t *run,
                              uint32_t access_count, uint64_t value)
{
    const tpk_slot *slot = &coder->slots[number];
    uint64_t expected = apply(coder, &slot->rule, access_count);
    if (TPK_LIKELY(slot->habit.wait == 0 && (encoding ? value == expected : *run > 1))) {
        *run += encoding ? 1 : -1;
    } else {
        coder->run = *run;
        coder->access_count = access_count;
        expected = code_unsteady(coder, encoding, number, expected, value);
        coder->slots[number].region = (uint8_t)region_of(expected);
        *run = coder->run;
    }
    return coder->known[KNOWN_SLOTS + number] = encoding ? value : expected;
}

TPK_INLINE void code_addresses(tpk_event_coder *coder, bool encoding)
{
    uint64_t run = coder->run;
    uint32_t access_count = coder->access_count;
    const uint16_t *end = coder->visits + coder->visited;
    tpk_event_access *access = coder->accesses + coder->coded;
    for (const uint16_t *visit = coder->visits + coder->coded; visit < end; visit++, access++) {
        const unsigned number = *visit;
        const uint64_t address =
            code_slot(coder, encoding, number, &run, access_count, encoding ? access->address : 0);
        if (!encoding) {
            access->address = address;
            memcpy(&access->size, &coder->slots[number].size, 2 * sizeof access->size);
        }
        coder->known[KNOWN_HISTORY + access_count++ % HISTORY_LENGTH] = address;
        coder->known[KNOWN_REGIONS + coder->slots[number].region] = address;
    }
    coder->run = run;
    coder->access_count = access_count;
    coder->coded = coder->visited;
}

void tpk_code_addresses(tpk_event_coder *coder)
{
    coder->out != NULL ? code_addresses(coder, true) : code_addresses(coder, false);
}

uint64_t tpk_code_extra(tpk_event_coder *coder, unsigned slot, uint64_t value)
{
    return code_slot(coder, coder->out != NULL, slot, &coder->run, coder->access_count, value);
}
