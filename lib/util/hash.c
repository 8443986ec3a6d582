#include "util/hash.h"

#include <string.h>

/* One library fewer to load at start-up. */
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t tpk_hash(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

uint64_t tpk_hash_op(const tpk_gpu_op *op, uint64_t opcode_hash)
{
    enum { FIELD_WORDS = 6 };
    uint64_t words[FIELD_WORDS + TPK_MAX_REGISTERS / 4] = {
        opcode_hash,
        op->pc,
        op->flags | (uint64_t)op->width << 32,
        op->source_line | (uint64_t)op->destination_count << 32 | (uint64_t)op->source_count << 40 |
            (uint64_t)op->immediate_count << 48,
        op->immediate_count > 0 ? (uint64_t)op->immediates[0] : 0,
        op->immediate_count > 1 ? (uint64_t)op->immediates[1] : 0,
    };
    const size_t count = (size_t)op->destination_count + op->source_count;
    for (size_t i = 0; i < count && i < TPK_MAX_REGISTERS; i++) {
        const uint64_t packed = op->registers[i].kind | (uint64_t)op->registers[i].number << 8;
        words[FIELD_WORDS + i / 4] |= packed << (16 * (i % 4));
    }
    const uint64_t id = XXH3_64bits(words, sizeof words);
    return id != 0 ? id : 1;
}
