/* A hash table from 64-bit keys to 64-bit values. Zeroed, it is empty. */
#ifndef TPK_UTIL_MAP_H
#define TPK_UTIL_MAP_H

#include <tracepack/base.h>

typedef struct tpk_map_entry {
    uint64_t key;
    uint64_t value; /* 0 marks a free entry */
} tpk_map_entry;

typedef struct tpk_map {
    tpk_map_entry *entries;
    size_t capacity; /* 0 or a power of two */
    size_t count;
} tpk_map;

/* Where the search for `key` starts, for prefetching. The capacity must not be 0. */
static inline size_t tpk_map_home(const tpk_map *map, uint64_t key)
{
    return (size_t)((key * 0x9e3779b97f4a7c15U) >> (__builtin_clzll(map->capacity) + 1));
}

/* The entry that holds `key`, or the free one where it belongs. The capacity must not be 0. */
static inline tpk_map_entry *tpk_map_probe(const tpk_map *map, uint64_t key)
{
    size_t index = tpk_map_home(map, key);
    while (map->entries[index].value != 0 && map->entries[index].key != key) {
        index = (index + 1) & (map->capacity - 1);
    }
    return &map->entries[index];
}

/* The value of `key`, or 0 if it has none. */
static inline uint64_t tpk_map_get(const tpk_map *map, uint64_t key)
{
    return map->capacity > 0 ? tpk_map_probe(map, key)->value : 0;
}

/* Sets or replaces a value, which must not be 0. False if out of memory. */
TPK_MUST_USE bool tpk_map_put(tpk_map *map, uint64_t key, uint64_t value);

/* Empties the table but keeps its memory. */
void tpk_map_clear(tpk_map *map);

void tpk_map_free(tpk_map *map);

#endif
