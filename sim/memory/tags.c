#include "memory/tags.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_BUCKET_BITS = 6, BUCKETS_PER_LINE = 4 };

static size_t bucket_count(const struct cache_tags *tags)
{
    return (size_t)1 << (64 - tags->bucket_shift);
}

static void chain(struct cache_tags *tags, uint32_t index)
{
    uint32_t *bucket = cache_tags_bucket(tags, tags->lines[index].tag);
    tags->lines[index].chain = *bucket;
    *bucket = index;
}

static void unchain(struct cache_tags *tags, uint32_t index)
{
    uint32_t *link = cache_tags_bucket(tags, tags->lines[index].tag);
    while (*link != index) {
        link = &tags->lines[*link].chain;
    }
    *link = tags->lines[index].chain;
}

/* The buckets end where the lines begin, so that a nearly empty cache lies in one page. */
static void rehash(struct cache_tags *tags, uint32_t bucket_shift)
{
    tags->bucket_shift = bucket_shift;
    tags->buckets = (uint32_t *)tags->sets - bucket_count(tags);
    memset(tags->buckets, 0, bucket_count(tags) * sizeof *tags->buckets);
    for (uint32_t index = 1; index <= tags->used; index++) {
        chain(tags, index);
    }
}

static size_t bucket_bytes(uint32_t capacity)
{
    size_t buckets = (size_t)1 << FIRST_BUCKET_BITS;
    while (buckets * 2 <= (size_t)capacity * BUCKETS_PER_LINE) {
        buckets *= 2;
    }
    return buckets * sizeof(uint32_t);
}

static size_t set_bytes(const struct cache_tags *tags)
{
    return ((size_t)tags->set_count + tags->set_count % 2) *
           sizeof *tags->sets; /* aligns the lines */
}

size_t cache_tags_size(const struct cache_tags *tags, uint32_t capacity)
{
    return bucket_bytes(capacity) + set_bytes(tags) + ((size_t)capacity + 1) * sizeof *tags->lines;
}

void cache_tags_move(struct cache_tags *tags, void *memory, uint32_t capacity)
{
    char *sets = (char *)memory + bucket_bytes(capacity);
    const size_t size = set_bytes(tags) + ((size_t)tags->used + 1) * sizeof *tags->lines;
    const bool is_new = tags->memory == NULL;
    if (is_new) {
        memset(sets, 0, size);
    } else {
        memcpy(sets, tags->sets, size);
    }
    tags->sets = (void *)sets;
    tags->lines = (void *)(sets + set_bytes(tags));
    tags->memory = memory;
    tags->capacity = capacity;
    rehash(tags, is_new ? 64 - FIRST_BUCKET_BITS : tags->bucket_shift);
}

bool cache_tags_init(struct cache_tags *tags, uint32_t sets, uint32_t ways)
{
    *tags = (struct cache_tags){.set_count = sets, .ways = ways};
    void *memory = malloc(cache_tags_size(tags, sets * ways));
    if (memory != NULL) {
        cache_tags_move(tags, memory, sets * ways);
    }
    return memory != NULL;
}

void cache_tags_free(struct cache_tags *tags)
{
    free(tags->memory);
    tags->memory = NULL;
}

void cache_tags_clear(struct cache_tags *tags, uint32_t ways)
{
    tags->ways = ways;
    tags->used = 0;
    memset(tags->sets, 0, tags->set_count * sizeof *tags->sets);
    rehash(tags, 64 - FIRST_BUCKET_BITS);
}

static uint32_t *oldest_of(struct cache_tags *tags, uint32_t list)
{
    return &tags->sets[list / CACHE_LISTS].oldest[list % CACHE_LISTS];
}

static void append(struct cache_tags *tags, uint32_t index, uint32_t list)
{
    struct cache_line *line = &tags->lines[index];
    uint32_t *oldest = oldest_of(tags, list);
    line->list = list;
    if (*oldest == 0) {
        *oldest = line->older = line->newer = index;
        return;
    }
    line->newer = *oldest;
    line->older = tags->lines[*oldest].older;
    tags->lines[line->older].newer = index;
    tags->lines[line->newer].older = index;
}

void cache_tags_relist(struct cache_tags *tags, uint32_t index, uint32_t list)
{
    const struct cache_line *line = &tags->lines[index];
    uint32_t *oldest = oldest_of(tags, line->list);
    if (*oldest == index) {
        *oldest = line->newer;
        if (line->list == list) {
            return; /* turning the circle has made it the newest */
        }
        if (line->newer == index) {
            *oldest = 0;
        }
    }
    tags->lines[line->older].newer = line->newer;
    tags->lines[line->newer].older = line->older;
    append(tags, index, list);
}

static bool is_older(const struct cache_tags *tags, uint32_t index, uint32_t other)
{
    return (int32_t)(tags->lines[index].passed_as - tags->lines[other].passed_as) < 0;
}

/* Appending puts a line just before a list's oldest, so the circle is turned to the right place. */
void cache_tags_restore(struct cache_tags *tags, uint32_t index)
{
    const uint32_t list = cache_line_set(&tags->lines[index]) * CACHE_LISTS + CACHE_RELEASED;
    uint32_t *oldest = oldest_of(tags, list);
    const uint32_t first = *oldest;
    const bool goes_first = first == 0 || is_older(tags, index, first);
    while (!goes_first && is_older(tags, index, tags->lines[*oldest].older)) {
        *oldest = tags->lines[*oldest].older;
    }
    cache_tags_relist(tags, index, list);
    *oldest = goes_first ? index : first;
}

uint32_t cache_tags_victim(struct cache_tags *tags, uint32_t set, bool spare_dirty)
{
    const uint32_t *oldest = tags->sets[set].oldest;
    for (;;) {
        uint32_t index = spare_dirty ? 0 : oldest[CACHE_DIRTY];
        index = index != 0 ? index : oldest[CACHE_RELEASED];
        index = index != 0 ? index : oldest[CACHE_ORDINARY];
        struct cache_line *line = &tags->lines[index];
        if (index == 0 || (line->pending == 0 && !(spare_dirty && line->dirty != 0))) {
            return index;
        }
        line->passed_as = ++tags->passed;
        cache_tags_relist(tags, index,
                          set * CACHE_LISTS + (line->pending != 0 ? CACHE_PENDING : CACHE_DIRTY));
    }
}

uint32_t cache_tags_install(struct cache_tags *tags, uint32_t set, uint32_t victim, uint64_t tag)
{
    uint32_t index = victim;
    if (victim != 0) {
        unchain(tags, victim);
        cache_tags_relist(tags, victim, set * CACHE_LISTS);
    } else {
        if ((size_t)(tags->used + 1) * BUCKETS_PER_LINE >= bucket_count(tags) * 2) {
            rehash(tags, tags->bucket_shift - 1);
        }
        index = ++tags->used;
        tags->sets[set].filled++;
        append(tags, index, set * CACHE_LISTS);
    }
    struct cache_line *line = &tags->lines[index];
    line->tag = tag;
    line->valid = line->pending = line->dirty = line->copied = 0;
    chain(tags, index);
    return index;
}
