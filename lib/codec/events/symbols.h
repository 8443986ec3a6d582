/* An adaptive range coder of symbols from 0 to 15, and of numbers made of those.
 *
 * One function serves both directions: it is given the value when encoding, ignores that argument
 * when decoding, and returns the value. A symbol is coded under a few contexts, the most specific
 * first. The quick way uses the first of them that has been seen. The best way mixes them all. */
#ifndef TPK_CODEC_EVENTS_SYMBOLS_H
#define TPK_CODEC_EVENTS_SYMBOLS_H

#include "util/arena.h"
#include "util/bits.h"
#include "util/buffer.h"
#include "util/span.h"

enum {
    SYMBOL_COUNT = 16,
    CONTEXT_BITS = 14,
    MIXED_CONTEXT_BITS = 19,
    MOST_CONTEXTS = 12,
    TRUSTS = 12,
    MOST_ODDS = 3071
};

/* What is being coded. Each topic has contexts and weights of its own. */
typedef enum tpk_topic {
    TOPIC_SUCCESSOR,
    TOPIC_FIRST_SUCCESSOR,
    TOPIC_STEP,
    TOPIC_KNOWN_SITE,
    TOPIC_FORM,
    TOPIC_FORM_WORD,
    TOPIC_LENGTH,
    TOPIC_REGISTER,
    TOPIC_ENCODING,
    TOPIC_MODE,
    TOPIC_FIRST_MODE,
    TOPIC_BASE,
    TOPIC_MAGNITUDE,
    TOPIC_ALIGNMENT,
    TOPIC_MANTISSA,
    TOPIC_FARTHER,
    TOPIC_COUNT
} tpk_topic;

typedef uint16_t tpk_lanes8 __attribute__((vector_size(16), aligned(2)));

/* Lane 0 is a header. Lane i is the probability of the symbols below i. For mixing, the lanes are a
 * binary tree instead, each with the probability of a 1 above a count. */
typedef union tpk_distribution {
    uint16_t lanes[SYMBOL_COUNT];
    tpk_lanes8 halves[2];
} tpk_distribution;

/* Zeroed, and with its column set, it is ready for tpk_symbols_start(). */
typedef struct tpk_symbols {
    tpk_buffer *out; /* NULL when decoding */
    tpk_span *in;
    uint64_t range;
    uint64_t low;   /* when decoding, how far the code is above the low end */
    uint64_t count; /* of the symbols and bits so far */
    bool mixes;
    unsigned overrun; /* reads past the column's end */
    tpk_distribution *contexts;
    /* For mixing. Odds are the logarithm of a ratio of probabilities, in 256ths. */
    uint16_t chance_of_odds[2 * MOST_ODDS + 1];
    int16_t odds_of_chance[1 << 12];
    /* A context's weight is the sum of one for its trust, and one for how many have been seen. */
    uint32_t weights[TOPIC_COUNT][MOST_CONTEXTS][TRUSTS + MOST_CONTEXTS + 1];
} tpk_symbols;

/* A context's key, from two numbers. Its upper bits are the best mixed. */
TPK_INLINE uint32_t tpk_key(uint64_t first, uint64_t second)
{
    return (uint32_t)(((first + 1) * 0x9e3779b97f4a7c15U + second) * 0xd6e8feb86659fd93U >> 32);
}

typedef struct tpk_contexts {
    const uint32_t *keys;
    size_t count;
} tpk_contexts;

#define CONTEXTS(...)                                \
    ((tpk_contexts){(const uint32_t[]){__VA_ARGS__}, \
                    sizeof(uint32_t[]){__VA_ARGS__} / sizeof(uint32_t)})

/* The keys in parentheses; and for a coder that mixes, the rest too. */
#define MORE_WHEN_MIXING(coder, keys, ...) \
    ((coder)->mixes ? CONTEXTS(UNWRAP keys, __VA_ARGS__) : CONTEXTS keys)
#define UNWRAP(...) __VA_ARGS__

/* A decoder reads `mixes` from its column. False if out of memory. */
bool tpk_symbols_start(tpk_symbols *coder, bool mixes, tpk_arena *memory);
void tpk_symbols_finish(tpk_symbols *coder);

/* Carries into the bytes written; moves a word into or out of the range. */
void tpk_symbols_carry(tpk_symbols *coder);
void tpk_symbols_shift(tpk_symbols *coder);

/* Keeps `size` of the range, from `start`. */
TPK_INLINE void tpk_narrow(tpk_symbols *coder, bool encoding, uint64_t start, uint64_t size)
{
    if (!encoding) {
        coder->low -= start;
    } else if (__builtin_add_overflow(coder->low, start, &coder->low)) {
        tpk_symbols_carry(coder);
    }
    coder->range = size;
    if (TPK_UNLIKELY(size >> 32 == 0)) {
        tpk_symbols_shift(coder);
    }
}

/* `chance` is that of a 1, in 65,536ths. */
TPK_INLINE bool tpk_code_bit_by(tpk_symbols *coder, bool encoding, unsigned chance, bool bit)
{
    const uint64_t bound = (coder->range >> 16) * chance;
    if (encoding ? bit : coder->low < bound) {
        tpk_narrow(coder, encoding, 0, bound);
        return true;
    }
    tpk_narrow(coder, encoding, bound, coder->range - bound);
    return false;
}

/* How likely a bit is to be 1. Zeroed, it knows nothing. */
typedef struct tpk_chance {
    int16_t excess;          /* over a half, in 65,536ths */
    uint8_t count, slowness; /* it moves by 1 / 2 to the power of 1 + `slowness` */
} tpk_chance;

TPK_INLINE bool tpk_code_bit(tpk_symbols *coder, bool encoding, tpk_chance *chance, bool bit)
{
    enum { HALF = 1 << 15, MOST_SLOWNESS = 6 };
    const int rate = chance->slowness + 1;
    if (TPK_UNLIKELY(chance->slowness < MOST_SLOWNESS)) {
        chance->slowness += ++chance->count + 2 == 2 << rate;
    }
    coder->count++;
    bit = tpk_code_bit_by(coder, encoding, (unsigned)(HALF + chance->excess), bit);
    chance->excess =
        (int16_t)(chance->excess + (((bit ? HALF - 1 : 4 - HALF) - chance->excess) >> rate));
    return bit;
}

unsigned tpk_code_symbol(tpk_symbols *coder, tpk_topic topic, tpk_contexts contexts,
                         unsigned symbol);
unsigned tpk_code_byte(tpk_symbols *coder, tpk_topic topic, tpk_contexts contexts, unsigned byte);

/* The power of two that a series of numbers are multiples of. Zeroed, it is not known. */
typedef struct tpk_unit_memory {
    uint8_t shift : 4;
    uint8_t evens : 3; /* multiples in a row that would allow a greater shift */
    bool is_known : 1;
} tpk_unit_memory;

/* A wrapped difference. It is cheap if it is a small multiple of the unit. */
uint64_t tpk_code_number(tpk_symbols *coder, tpk_contexts contexts, tpk_unit_memory *memory,
                         uint64_t value);

/* The same for one that is not part of a series. */
TPK_INLINE uint64_t tpk_code_lone_number(tpk_symbols *coder, tpk_contexts contexts, uint64_t value)
{
    return tpk_code_number(coder, contexts, &(tpk_unit_memory){0}, value);
}

/* About how many bits a number takes that has not been seen before. Its last zeros take up to 3. */
TPK_INLINE unsigned tpk_number_cost(uint64_t value)
{
    const uint64_t magnitude = value < 0 - value ? value : 0 - value;
    const unsigned zeros = (unsigned)__builtin_ctzll(magnitude | 1U << 15);
    return 63 - (unsigned)__builtin_clzll(magnitude >> zeros << 1 | 1) +
           (0xaaaaba50U >> 2 * zeros & 3);
}

#endif
