#include "util/arena.h"

#include <stdlib.h>
#include <string.h>

enum { SMALLEST_BLOCK = 512, LARGEST_STEP = 1 << 20 };

struct tpk_arena_block {
    struct tpk_arena_block *older;
    uint64_t content[];
};

bool tpk_arena_grow(tpk_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 4) {
        return false;
    }
    size_t room = arena->total < LARGEST_STEP ? arena->total : LARGEST_STEP;
    room = room > SMALLEST_BLOCK ? room : SMALLEST_BLOCK;
    room = room > size ? room : (size + 8) & ~(size_t)7;
    struct tpk_arena_block *block = malloc(sizeof *block + room);
    if (block == NULL) {
        return false;
    }
    block->older = arena->blocks;
    *arena = (tpk_arena){block, (uint8_t *)block->content, room, arena->total + room};
    return true;
}

char *tpk_arena_text(tpk_arena *arena, const void *data, size_t size)
{
    char *text = tpk_arena_take(arena, size + 1);
    if (text == NULL) {
        return NULL;
    }
    if (size > 0) {
        memcpy(text, data, size);
    }
    text[size] = '\0';
    return text;
}

void tpk_arena_reset(tpk_arena *arena)
{
    if (arena->blocks == NULL) {
        return;
    }
    if (arena->blocks->older == NULL) {
        arena->next = (uint8_t *)arena->blocks->content;
        arena->left = arena->total;
        return;
    }
    const size_t total = arena->total;
    tpk_arena_free(arena);
    /* A failure leaves the arena empty, and the next piece reports it. */
    (void)tpk_arena_grow(arena, total);
}

void tpk_arena_free(tpk_arena *arena)
{
    while (arena->blocks != NULL) {
        struct tpk_arena_block *older = arena->blocks->older;
        free(arena->blocks);
        arena->blocks = older;
    }
    *arena = (tpk_arena){0};
}
