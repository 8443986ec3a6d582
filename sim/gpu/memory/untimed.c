/* What changes L2 in no time: copies from the host, flushes, and warming. */
#include "gpu/memory/lookup.h"
#include "gpu/memory/memory.h"

enum { COPY_CAPACITIES = 2 }; /* of a longer copy, the start would not stay in L2 */

static gpu_cache_use cache_of(gpu_memory *memory, gpu_slice *slice)
{
    return (gpu_cache_use){&memory->l2, &slice->cache, false, true};
}

void gpu_slice_forget(gpu_memory *memory, gpu_slice *slice, uint64_t address, unsigned sectors)
{
    const uint32_t index = gpu_cache_find(cache_of(memory, slice), address);
    if (index != 0) {
        gpu_cache_drop(cache_of(memory, slice), index, sectors);
    }
}

/* The request's line, which is made if need be and is then the newest; or NULL. */
static struct cache_line *bring_line(gpu_memory *memory, gpu_slice *slice,
                                     const gpu_packet *request)
{
    if (!gpu_slice_prepare(memory, slice)) {
        return NULL;
    }
    const gpu_cache_use use = cache_of(memory, slice);
    uint32_t index = gpu_cache_find(use, request->address);
    gpu_lookup ignored;
    if (index != 0) {
        touch_line(use, index, request, memory->simulated_until);
    } else {
        index = allocate_line(use, request, memory->simulated_until, &ignored);
    }
    return index == 0 || index == CACHE_BLOCKED ? NULL : &slice->cache.tags.lines[index];
}

/* The data goes to its home alone, and is clean there. */
static void copy_sectors(gpu_memory *memory, uint64_t address, unsigned sectors)
{
    const gpu_packet request = {.address = address, .op = GPU_NO_OP, .kind = GPU_PACKET_WRITE};
    gpu_slice *slice = &memory->slices[gpu_slice_of(&memory->map, address)];
    struct cache_line *line = bring_line(memory, slice, &request);
    if (line != NULL) {
        sectors = memory->l2.whole_lines ? gpu_line_sectors(&memory->l2, address) : sectors;
        line->copied |= sectors & ~line->valid;
        line->valid |= sectors;
        line->dirty &= ~sectors;
    }
    if (slice->twin != NULL && !memory->heap->failed) {
        gpu_slice_forget(memory, slice->twin, address, sectors);
    }
}

void gpu_memory_copy(gpu_memory *memory, uint64_t address, uint64_t size)
{
    const gpu_cache_config *cache = &memory->config->l2.cache;
    if (size == 0 || !cache->enabled) {
        return;
    }
    const uint64_t capacity =
        (uint64_t)memory->map.slices * cache->sets * cache->ways * cache->line_bytes;
    const uint64_t last = address + min64(size - 1, UINT64_MAX - address);
    const uint64_t first = last - min64(last - address, COPY_CAPACITIES * capacity);
    /* A line's sectors can belong to several slices. */
    const unsigned bits = (unsigned)min64(memory->l2.sets.line_bits, memory->map.channel_bit);
    for (uint64_t piece = first >> bits; piece <= last >> bits && !memory->heap->failed; piece++) {
        const uint64_t from = max64(first, piece << bits);
        const uint64_t to = min64(last, from | (bit(bits) - 1));
        copy_sectors(memory, from,
                     (unsigned)(bit(gpu_sector_of(to) + 1) - bit(gpu_sector_of(from))));
    }
}

/* As in Accel-Sim, this drops the lines that are dirty, writes nothing, and keeps the others. */
void gpu_memory_flush(gpu_memory *memory)
{
    for (uint32_t i = 0; i < memory->map.slices; i++) {
        const struct cache_tags *tags = &memory->slices[i].cache.tags;
        for (uint32_t index = 1; index <= tags->used; index++) {
            if (tags->lines[index].dirty != 0) {
                tags->lines[index].copied = 0;
                gpu_cache_drop(cache_of(memory, &memory->slices[i]), index, UINT8_MAX);
            }
        }
    }
}

/* A lookup whose fetch is answered at once. True if it fetched. */
static bool warm_slice(gpu_memory *memory, gpu_slice *slice, const gpu_packet *request)
{
    const gpu_cache_use use = cache_of(memory, slice);
    const uint64_t cycle = memory->simulated_until;
    const uint32_t index = gpu_cache_find(use, request->address);
    const unsigned atom = gpu_atom_of(use, request->address);
    const bool writes = (request->kind & GPU_PACKET_WRITE) != 0;
    if (!writes && gpu_cache_read_hits(use, request, index, cycle)) {
        return false;
    }
    slice->cache.tags.lines[index].copied &= ~atom;
    const gpu_lookup lookup = writes ? gpu_cache_write(use, request, index, cycle)
                                     : gpu_cache_await(use, request, index, cycle);
    if (lookup.fetch != 0 && lookup.line != 0) {
        gpu_cache_fill(use, request, lookup.line, (request->kind & GPU_PACKET_ATOMIC) != 0, cycle);
    }
    return lookup.fetch != 0;
}

void gpu_memory_warm(gpu_memory *memory, const gpu_packet *request)
{
    const uint32_t number = gpu_slice_of(&memory->map, request->address);
    gpu_slice *home = &memory->slices[number];
    if (!memory->l2.enabled || !gpu_slice_prepare(memory, home)) {
        return;
    }
    const bool reads = (request->kind & (GPU_PACKET_WRITE | GPU_PACKET_ATOMIC)) == 0;
    const bool reaches_home = !reads || !gpu_is_far(memory, number, request->from) ||
                              warm_slice(memory, home->twin, request);
    if (reaches_home && warm_slice(memory, home, request)) {
        gpu_channel_open_row(memory, &memory->channels[home->channel], request->address);
    }
    if (!reads && home->twin != NULL) {
        gpu_slice_forget(memory, home->twin, request->address,
                         (unsigned)bit(gpu_sector_of(request->address)));
    }
}
