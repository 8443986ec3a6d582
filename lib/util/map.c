#include "util/map.h"

#include "util/bits.h"
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { FIRST_CAPACITY = 64 };

/* A large table is probed all over, and would miss the TLB each time on small pages. */
static tpk_map_entry *allocate(size_t capacity)
{
    const size_t size = capacity * sizeof(tpk_map_entry);
    if (size < TPK_HUGE_PAGE) {
        return calloc(capacity, sizeof(tpk_map_entry));
    }
    tpk_map_entry *entries = aligned_alloc(TPK_HUGE_PAGE, size);
    if (entries != NULL) {
        (void)madvise(entries, size, MADV_HUGEPAGE);
        memset(entries, 0, size);
    }
    return entries;
}

static bool grow(tpk_map *map)
{
    tpk_map larger = {.capacity = map->capacity > 0 ? 2 * map->capacity : FIRST_CAPACITY,
                      .count = map->count};
    larger.entries = allocate(larger.capacity);
    if (larger.entries == NULL) {
        return false;
    }
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].value != 0) {
            *tpk_map_probe(&larger, map->entries[i].key) = map->entries[i];
        }
    }
    free(map->entries);
    *map = larger;
    return true;
}

bool tpk_map_put(tpk_map *map, uint64_t key, uint64_t value)
{
    if (2 * map->count >= map->capacity && !grow(map)) {
        return false;
    }
    tpk_map_entry *entry = tpk_map_probe(map, key);
    map->count += entry->value == 0;
    *entry = (tpk_map_entry){key, value};
    return true;
}

void tpk_map_clear(tpk_map *map)
{
    if (map->count > 0) {
        memset(map->entries, 0, map->capacity * sizeof *map->entries);
    }
    map->count = 0;
}

void tpk_map_free(tpk_map *map)
{
    free(map->entries);
    *map = (tpk_map){0};
}
