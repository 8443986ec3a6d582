#include "codec/events/symbols.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    TOTAL_BITS = 15,
    TOP = (1 << TOTAL_BITS) - SYMBOL_COUNT, /* each symbol also gets 1, so none is impossible */
    INHERITED_COUNT = 2 /* a new context trusts its start as if it had seen so many symbols */
};

/* A header is a tag from the key, and a count. */
enum { COUNT_MASK = 63, TAG_SHIFT = 6 };

static const tpk_distribution places = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};

/* Each lane times factor / 65536. */
TPK_INLINE tpk_lanes8 scale(tpk_lanes8 lanes, unsigned factor)
{
#ifdef __SSE2__
    return (tpk_lanes8)_mm_mulhi_epu16((__m128i)lanes, _mm_set1_epi16((short)factor));
#else
    for (unsigned i = 0; i < 8; i++) {
        lanes[i] = (uint16_t)(lanes[i] * factor >> 16);
    }
    return lanes;
#endif
}

/* The last symbol that starts at or below `position`. */
TPK_INLINE unsigned find_symbol(const tpk_distribution *odds, unsigned position)
{
#ifdef __SSE2__
    const __m128i limit = _mm_set1_epi16((short)position);
    const __m128i above =
        _mm_packs_epi16(_mm_cmpgt_epi16((__m128i)(odds->halves[0] + places.halves[0]), limit),
                        _mm_cmpgt_epi16((__m128i)(odds->halves[1] + places.halves[1]), limit));
    return (unsigned)__builtin_ctz((unsigned)_mm_movemask_epi8(above) >> 1 | 1U << 15);
#else
    unsigned symbol = 0;
    for (unsigned i = 1; i < SYMBOL_COUNT; i++) {
        symbol += odds->lanes[i] + i <= position;
    }
    return symbol;
#endif
}

TPK_INLINE unsigned start_of(const tpk_distribution *odds, unsigned symbol)
{
    return odds->lanes[symbol] & (0U - (symbol > 0));
}

TPK_INLINE unsigned share_of(const tpk_distribution *odds, unsigned symbol)
{
    const unsigned end = odds->lanes[(symbol + 1) % SYMBOL_COUNT];
    return (symbol + 1 < SYMBOL_COUNT ? end : TOP) + 1 - start_of(odds, symbol);
}

void tpk_symbols_carry(tpk_symbols *coder)
{
    const tpk_buffer *out = coder->out;
    for (size_t at = out->size; at > 0 && ++out->data[at - 1] == 0; at--) {
    }
}

void tpk_symbols_shift(tpk_symbols *coder)
{
    uint32_t word = 0;
    if (coder->out != NULL) {
        word = __builtin_bswap32((uint32_t)(coder->low >> 32));
        tpk_put_bytes(coder->out, &word, sizeof word);
        word = 0;
    } else if (tpk_span_left(coder->in) >= sizeof word) {
        word = __builtin_bswap32(tpk_load32(coder->in->at));
        coder->in->at += sizeof word;
    } else {
        coder->in->failed |= ++coder->overrun > 1; /* the last word, all zeros, is left out */
    }
    coder->low = coder->low << 32 | word;
    coder->range <<= 32;
}

bool tpk_symbols_start(tpk_symbols *coder, bool mixes, tpk_arena *memory)
{
    if (coder->out == NULL) {
        tpk_symbols_shift(coder);
        tpk_symbols_shift(coder);
    }
    coder->range = UINT64_MAX;
    coder->mixes = tpk_code_bit(coder, coder->out != NULL, &(tpk_chance){0}, mixes);
    /* The logistic function, in integers so that every machine agrees. */
    uint64_t falling = UINT64_C(1) << 32;
    for (int odds = 0, chance = 1 << 11; coder->mixes && odds <= MOST_ODDS; odds++) {
        const unsigned rarer = (unsigned)((falling << 16) / ((UINT64_C(1) << 32) + falling)) | 1;
        coder->chance_of_odds[MOST_ODDS + odds] = (uint16_t)(65536 - rarer);
        coder->chance_of_odds[MOST_ODDS - odds] = (uint16_t)rarer;
        for (; chance < 1 << 12 && chance * 16 + 8 <= 65536 - (int)rarer; chance++) {
            coder->odds_of_chance[chance] = (int16_t)odds;
            coder->odds_of_chance[4095 - chance] = (int16_t)-odds;
        }
        falling -= falling >> 8;
    }
    coder->contexts = tpk_arena_take_lines(
        memory, sizeof *coder->contexts << (coder->mixes ? MIXED_CONTEXT_BITS : CONTEXT_BITS),
        TPK_PAGES_DENSE);
    return coder->contexts != NULL;
}

void tpk_symbols_finish(tpk_symbols *coder)
{
    if (__builtin_add_overflow(coder->low, UINT32_MAX, &coder->low)) {
        tpk_symbols_carry(coder);
    }
    tpk_symbols_shift(coder);
}

TPK_INLINE unsigned code_with(tpk_symbols *coder, const tpk_distribution *odds, unsigned symbol)
{
    const uint64_t unit = coder->range >> TOTAL_BITS;
    if (coder->out == NULL) {
        symbol = find_symbol(odds, (unsigned)(coder->low / unit) & ((1 << TOTAL_BITS) - 1));
    }
    tpk_narrow(coder, coder->out != NULL, unit * (start_of(odds, symbol) + symbol),
               unit * share_of(odds, symbol));
    return symbol;
}

/* Bits that are as good as random. */
TPK_INLINE uint64_t code_bits(tpk_symbols *coder, unsigned count, uint64_t value)
{
    uint64_t bits = 0;
    while (count > 0) {
        const unsigned size = count < 16 ? count : 16;
        const uint64_t unit = coder->range >> size;
        count -= size;
        const uint64_t part =
            (coder->out == NULL ? coder->low / unit : value >> count) & ((1U << size) - 1);
        tpk_narrow(coder, coder->out != NULL, unit * part, unit);
        bits = bits << size | part;
    }
    return bits;
}

/* What a context keeps of its past, by its count: at first the plain mean, at last 127 / 128. */
#define KEPT(n) (65536 * (n) / ((n) + 1))
#define KEPT_FOUR(n, step) \
    KEPT(n), KEPT((n) + (step)), KEPT((n) + 2 * (step)), KEPT((n) + 3 * (step))
#define KEPT_EIGHT(n, step) KEPT_FOUR(n, step), KEPT_FOUR((n) + 4 * (step), step)
static const uint16_t kept_by_count[COUNT_MASK + 1] = {
    KEPT_EIGHT(0, 1),  KEPT_EIGHT(8, 1),  KEPT_EIGHT(16, 1), KEPT_EIGHT(24, 1),
    KEPT_EIGHT(32, 2), KEPT_EIGHT(48, 2), KEPT_EIGHT(64, 3), KEPT_EIGHT(92, 5)};

TPK_INLINE void learn(tpk_distribution *context, const tpk_distribution *from, unsigned header,
                      unsigned symbol)
{
    const unsigned count = header & COUNT_MASK;
    const unsigned kept = kept_by_count[count];
    const uint16_t gain = (uint16_t)(TOP - (TOP * kept >> 16));
    for (unsigned i = 0; i < 2; i++) {
        const tpk_lanes8 above = (tpk_lanes8)(places.halves[i] > (uint16_t)symbol);
        tpk_lanes8 lanes = scale(from->halves[i], kept) + (above & gain);
        if (i == 0) {
            lanes[0] = (uint16_t)(header + (count < COUNT_MASK));
        }
        context->halves[i] = lanes;
    }
}

/* A context has two places, in one cache line. A new one takes that of the less used. */
TPK_INLINE tpk_distribution *find_context(tpk_symbols *coder, unsigned bits, uint32_t key,
                                          unsigned salt, unsigned *header)
{
    const uint32_t mixed = (key + salt * 0x2c1b3c6dU) * 0x9e3779b1U;
    tpk_distribution *pair = &coder->contexts[mixed >> (32 - bits) & ~1U];
    const unsigned tag = mixed >> (23 - bits) & 0x3ff;
    const unsigned is_second = pair[1].lanes[0] >> TAG_SHIFT == tag;
    *header = pair[is_second].lanes[0];
    if (TPK_LIKELY(*header >> TAG_SHIFT == tag)) {
        return &pair[is_second];
    }
    *header = tag << TAG_SHIFT;
    return &pair[(pair[1].lanes[0] & COUNT_MASK) < (pair[0].lanes[0] & COUNT_MASK)];
}

/* Which weight a context gets: by how often it has seen this bit, and whether it is sure of it. */
TPK_INLINE unsigned trust_of(unsigned times, int odds)
{
    static const uint8_t steps[16] = {0, 1, 2, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 5};
    enum { SURE = 700 };
    return steps[times] + (odds > SURE || odds < -SURE ? TRUSTS / 2 : 0U);
}

/* Codes one bit of a symbol, by a weighted sum of each context's odds for it. Weights are in
 * 65,536ths, and wrap rather than overflow. */
TPK_INLINE bool code_mixed_bit(tpk_symbols *coder, tpk_topic topic, tpk_distribution *const *found,
                               unsigned count, unsigned node, bool bit)
{
    enum { CERTAIN = 4095, FIRST_WEIGHTS = 110000, MOST_TIMES = 15, MOST_SLOWNESS = 80 };
    int odds[MOST_CONTEXTS];
    unsigned seen = 0;
    for (unsigned i = 0; i < count; i++) {
        const unsigned lane = found[i]->lanes[node];
        odds[i] = lane != 0 ? coder->odds_of_chance[lane >> 4] : 0;
        seen += lane != 0;
    }
    uint32_t *used[MOST_CONTEXTS][2];
    int64_t sum = 0;
    for (unsigned i = 0; i < count; i++) {
        used[i][0] =
            &coder->weights[topic][i][trust_of(found[i]->lanes[node] & MOST_TIMES, odds[i])];
        used[i][1] = &coder->weights[topic][i][TRUSTS + seen];
        sum += (int64_t)odds[i] * (int32_t)(FIRST_WEIGHTS / (seen + 2) + *used[i][0] + *used[i][1]);
    }
    sum >>= 16;
    const int chance = coder->chance_of_odds[MOST_ODDS + (sum > MOST_ODDS    ? MOST_ODDS
                                                          : sum < -MOST_ODDS ? -MOST_ODDS
                                                                             : sum)];
    bit = tpk_code_bit_by(coder, coder->out != NULL, (unsigned)chance, bit);
    for (unsigned i = 0; i < count; i++) {
        const uint32_t step = (uint32_t)((odds[i] * ((bit << 16) - chance) + (1 << 15)) >> 16);
        *used[i][0] += step;
        *used[i][1] += step;
        uint16_t *lane = &found[i]->lanes[node];
        const int times = *lane & MOST_TIMES;
        const int own = times > 0 ? *lane >> 4 : (CERTAIN + 1) / 2;
        const int slowness = times < MOST_TIMES ? 3 * times + 5 : MOST_SLOWNESS; /* in quarters */
        *lane = (uint16_t)((own + (bit * CERTAIN - own) * 4 / slowness) << 4 |
                           (times + (times < MOST_TIMES)));
    }
    return bit;
}

static unsigned code_mixed(tpk_symbols *coder, tpk_topic topic, tpk_contexts contexts,
                           unsigned salt, unsigned symbol)
{
    tpk_distribution *found[MOST_CONTEXTS];
    for (unsigned i = 0; i < contexts.count; i++) {
        unsigned header = 0;
        found[i] = find_context(coder, MIXED_CONTEXT_BITS, contexts.keys[i], salt + i, &header);
        if ((header & COUNT_MASK) == 0) {
            *found[i] = (tpk_distribution){{0}};
        }
        found[i]->lanes[0] = (uint16_t)(header + ((header & COUNT_MASK) < COUNT_MASK));
    }
    unsigned node = 1;
    for (unsigned place = 4; place-- > 0;) {
        node = node << 1 |
               code_mixed_bit(coder, topic, found, contexts.count, node, symbol >> place & 1);
    }
    return node - SYMBOL_COUNT;
}

/* A new context starts as a copy of the nearest more general one that has been used. */
TPK_CLONED static unsigned code_inherited(tpk_symbols *coder, tpk_contexts contexts, unsigned salt,
                                          tpk_distribution *context, unsigned header,
                                          unsigned symbol)
{
    tpk_distribution *heirs[MOST_CONTEXTS];
    unsigned headers[MOST_CONTEXTS];
    unsigned count = 0;
    tpk_distribution odds = {.halves = {places.halves[0] * (TOP / SYMBOL_COUNT),
                                        places.halves[1] * (TOP / SYMBOL_COUNT)}};
    for (;;) {
        heirs[count] = context;
        headers[count++] = header + ((header & COUNT_MASK) == 0 ? INHERITED_COUNT : 0);
        if ((header & COUNT_MASK) > 0) {
            odds = *context;
            break;
        }
        if (count == contexts.count) {
            break;
        }
        context = find_context(coder, CONTEXT_BITS, contexts.keys[count], salt + count, &header);
    }
    symbol = code_with(coder, &odds, symbol);
    while (count-- > 0) {
        learn(heirs[count], &odds, headers[count], symbol);
    }
    return symbol;
}

/* `prefix` is what came before this symbol in a byte or number. */
TPK_INLINE unsigned code_after(tpk_symbols *coder, tpk_topic topic, tpk_contexts contexts,
                               unsigned prefix, unsigned symbol)
{
    const unsigned salt = (prefix * TOPIC_COUNT + topic) * MOST_CONTEXTS;
    if (TPK_UNLIKELY(coder->mixes)) {
        return code_mixed(coder, topic, contexts, salt, symbol);
    }
    unsigned header = 0;
    tpk_distribution *context = find_context(coder, CONTEXT_BITS, contexts.keys[0], salt, &header);
    coder->count++;
    if ((header & COUNT_MASK) == 0) {
        return code_inherited(coder, contexts, salt, context, header, symbol);
    }
    symbol = code_with(coder, context, symbol);
    learn(context, context, header, symbol);
    return symbol;
}

TPK_CLONED static unsigned code_symbol(tpk_symbols *coder, tpk_topic topic, tpk_contexts contexts,
                                       unsigned symbol)
{
    return code_after(coder, topic, contexts, 0, symbol);
}

TPK_CLONED static unsigned code_byte(tpk_symbols *coder, tpk_topic topic, tpk_contexts contexts,
                                     unsigned byte)
{
    const unsigned high = code_after(coder, topic, contexts, 0, byte >> 4);
    return high << 4 | code_after(coder, topic, contexts, 1 + high, byte & 15);
}

/* Takes the bits of `given` from place `*left` down, up to `most` of them, below a prefix. */
TPK_INLINE unsigned next_bits(uint64_t given, unsigned *left, unsigned most, unsigned *size)
{
    *size = *left < most ? *left : most;
    *left -= *size;
    return (unsigned)(given >> *left) & ((1U << *size) - 1);
}

/* A number is a multiple of 2 to the power of a shift. It is coded as the width of that multiple,
 * its sign with three more bits, and the rest as they are. An unknown or unfit shift comes first;
 * it is then exact. */
TPK_CLONED static uint64_t code_number(tpk_symbols *coder, tpk_contexts contexts,
                                       tpk_unit_memory *memory, uint64_t value)
{
    enum { WIDER = SYMBOL_COUNT - 2, NEW_SHIFT, LONGEST_SHIFT = SYMBOL_COUNT - 1, PROOF = 7 };
    const uint64_t magnitude = value >> 63 ? 0 - value : value;
    const unsigned zeros = (unsigned)__builtin_ctzll(magnitude | 1U << LONGEST_SHIFT);
    unsigned shift = memory->shift;
    unsigned given_width = tpk_bit_width(magnitude >> shift);
    unsigned width = NEW_SHIFT;
    if (memory->is_known) {
        width = code_after(coder, TOPIC_MAGNITUDE, contexts, shift,
                           zeros < shift         ? NEW_SHIFT
                           : given_width < WIDER ? given_width
                                                 : WIDER);
    }
    const bool is_exact = width == NEW_SHIFT;
    if (is_exact) {
        shift = code_after(coder, TOPIC_ALIGNMENT, contexts, 0, zeros);
        *memory = (tpk_unit_memory){.shift = shift & LONGEST_SHIFT, .is_known = true};
        given_width = tpk_bit_width(magnitude >> shift);
        width = code_after(coder, TOPIC_MAGNITUDE, contexts, 16 + shift,
                           given_width < WIDER ? given_width : WIDER);
    }
    for (unsigned more = width >= WIDER ? SYMBOL_COUNT - 1 : 0;
         more == SYMBOL_COUNT - 1 && width <= 64; width += more) {
        more = given_width - width < SYMBOL_COUNT ? given_width - width : SYMBOL_COUNT - 1;
        more = code_after(coder, TOPIC_MAGNITUDE, contexts, width << 5 | shift, more);
    }
    if (width - 1 >= 64) {
        return 0;
    }
    const unsigned odd = is_exact && shift < LONGEST_SHIFT && width > 1; /* the last bit is 1 */
    const uint64_t given = magnitude >> (shift + odd);
    unsigned left = width - 1 - odd;
    unsigned size = 0;
    const unsigned prefix = (width << 4 | shift) << 1 | odd;
    const unsigned head =
        code_after(coder, TOPIC_MANTISSA, contexts, prefix,
                   (unsigned)(value >> 63 << 3) | next_bits(given, &left, 3, &size));
    uint64_t bits = 1U << size | (head & ((1U << size) - 1));
    bits = (bits << left | code_bits(coder, left, given)) << odd | odd;
    if (bits % 2 != 0 || shift == LONGEST_SHIFT) {
        memory->evens = 0;
    } else if (memory->evens++ == PROOF) {
        *memory = (tpk_unit_memory){
            .shift = (shift + 1) & LONGEST_SHIFT, .evens = PROOF / 2, .is_known = true};
    }
    return head >> 3 ? 0 - (bits << shift) : bits << shift;
}

unsigned tpk_code_symbol(tpk_symbols *coder, tpk_topic topic, tpk_contexts contexts,
                         unsigned symbol)
{
    return code_symbol(coder, topic, contexts, symbol);
}

unsigned tpk_code_byte(tpk_symbols *coder, tpk_topic topic, tpk_contexts contexts, unsigned byte)
{
    return code_byte(coder, topic, contexts, byte);
}

uint64_t tpk_code_number(tpk_symbols *coder, tpk_contexts contexts, tpk_unit_memory *memory,
                         uint64_t value)
{
    return code_number(coder, contexts, memory, value);
}
