#include "codec/gpu/outline.h"

void tpk_outline_begin(tpk_outline_reader *outline, uint64_t end)
{
    outline->places.size = 0;
    tpk_put_bytes(&outline->places, &(tpk_page_place){0}, sizeof(tpk_page_place));
    outline->last_page = 0;
    outline->next_tail = end;
    outline->last = (tpk_outline_history){0};
}

static uint64_t get_token_value(tpk_outline_reader *outline)
{
    return tpk_get_varint(&outline->columns[CHUNK_OUTLINE]) >> 2;
}

static bool is_sound(const tpk_outline_reader *outline)
{
    return !tpk_any_span_failed(outline->columns, CHUNK_PAGES) &&
           !outline->columns[CHUNK_TAIL_SIZES].failed;
}

bool tpk_outline_read_kernel(tpk_outline_reader *outline)
{
    outline->last = (tpk_outline_history){0};
    return get_token_value(outline) == 0 && is_sound(outline);
}

static tpk_dim3 get_change(tpk_span *column, tpk_dim3 value)
{
    value.x += (uint32_t)tpk_get_signed(column);
    value.y += (uint32_t)tpk_get_signed(column);
    value.z += (uint32_t)tpk_get_signed(column);
    return value;
}

bool tpk_outline_read_block(tpk_outline_reader *outline, tpk_dim3 grid, tpk_block *block)
{
    tpk_span *details = &outline->columns[CHUNK_DETAILS];
    tpk_outline_history *last = &outline->last;
    const uint64_t has = get_token_value(outline);
    *block = (tpk_block){.id = last->next_block, .has_cluster = (has & BLOCK_HAS_CLUSTER) != 0};
    if ((has & BLOCK_HAS_ID) != 0) {
        block->id = get_change(details, block->id);
    }
    if (block->has_cluster) {
        block->cluster_id = get_change(details, last->cluster.cluster_id);
        block->id_in_cluster = get_change(details, last->cluster.id_in_cluster);
        block->rank_in_cluster = tpk_get_u32(details);
        last->cluster = *block;
    }
    last->next_block = tpk_next_block_id(block->id, grid);
    last->next_warp = 0;
    return is_sound(outline);
}

static tpk_page_place *place_of(const tpk_outline_reader *outline, size_t page)
{
    return (tpk_page_place *)outline->places.data + page;
}

static size_t page_count(const tpk_outline_reader *outline)
{
    return outline->places.size / sizeof(tpk_page_place) - 1;
}

static bool add_page(tpk_outline_reader *outline)
{
    tpk_span *sizes = &outline->columns[CHUNK_PAGE_SIZES];
    outline->last_page = page_count(outline);
    if (outline->last_page == MAX_CHUNK_WARPS ||
        tpk_buffer_extend(&outline->places, sizeof(tpk_page_place)) == NULL) {
        return false;
    }
    tpk_page_place *place = place_of(outline, outline->last_page);
    place->count = tpk_get_u32(sizes);
    const uint64_t present = tpk_get_bounded(sizes, (1 << PAGE_COLUMNS) - 1);
    for (size_t i = 0; i < PAGE_COLUMNS; i++) {
        const size_t left = tpk_span_left(&outline->columns[CHUNK_PAGES + i]) - place->starts[i];
        const uint64_t size = ((present >> i) & 1) != 0 ? tpk_get_bounded(sizes, left) : 0;
        place[1].starts[i] = place->starts[i] + (uint32_t)size;
    }
    return true;
}

static bool get_seeds(tpk_outline_reader *outline, tpk_warp_entry *entry)
{
    const tpk_page_place *place = place_of(outline, entry->page);
    const uint8_t *keys = outline->columns[CHUNK_PAGES + PAGE_SEEDS].at + place->starts[PAGE_SEEDS];
    const uint32_t count = place[1].starts[PAGE_SEEDS] - place->starts[PAGE_SEEDS];
    if (count > MAX_SEEDS) {
        return false;
    }
    uint64_t change = 0;
    for (unsigned i = 0; i < count; i++) {
        const uint64_t stored = tpk_get_distance(&outline->columns[CHUNK_SEEDS]);
        change = stored == 0 ? change : (stored == change ? 0 : stored);
        entry->seeds[i] = outline->last.seeds[keys[i]] += change;
    }
    entry->seed_count = count;
    return true;
}

/* The last warp of a chunk has no tail size if its pages ran on past the group. */
static bool get_details(tpk_outline_reader *outline, tpk_warp_entry *entry)
{
    tpk_span *details = &outline->columns[CHUNK_DETAILS];
    tpk_span *tail_sizes = &outline->columns[CHUNK_TAIL_SIZES];
    tpk_warp *warp = &entry->warp;
    const uint64_t first_count = warp->instruction_count;
    const unsigned has = tpk_get_byte(details);
    if ((has & WARP_HAS_ID) != 0) {
        warp->id = tpk_get_u32(details);
    }
    if ((has & WARP_HAS_COUNTS) != 0) {
        warp->instruction_count = tpk_get_varint(details);
        warp->dropped_count = tpk_get_bounded(details, UINT64_MAX - warp->instruction_count);
    }
    entry->has_tail = (has & WARP_HAS_TAIL) != 0;
    entry->tail_offset = outline->next_tail;
    if (entry->has_tail && tpk_span_left(tail_sizes) > 0) {
        outline->next_tail += tpk_get_u32(tail_sizes);
    }
    const uint64_t total = warp->instruction_count + warp->dropped_count;
    return entry->has_tail ? total > first_count : total == first_count;
}

bool tpk_outline_read_warp(tpk_outline_reader *outline, tpk_warp_entry *entry)
{
    const bool detailed = tpk_outline_peek(outline) == OUTLINE_DETAILED_WARP;
    const uint64_t reference = get_token_value(outline);
    if (outline->places.failed || (reference == 0 && !add_page(outline))) {
        return false;
    }
    entry->page = outline->last_page += reference > 0 ? tpk_unzigzag(reference - 1) : 0;
    if (entry->page >= page_count(outline)) {
        return false;
    }
    entry->warp = (tpk_warp){.id = outline->last.next_warp,
                             .instruction_count = place_of(outline, entry->page)->count};
    entry->page_is_shared = reference > 0;
    entry->has_tail = false;
    if ((detailed && !get_details(outline, entry)) || !get_seeds(outline, entry)) {
        return false;
    }
    outline->last.next_warp = entry->warp.id + 1;
    return is_sound(outline);
}

uint32_t tpk_outline_page(const tpk_outline_reader *outline, size_t page,
                          tpk_span columns[PAGE_COLUMNS])
{
    const tpk_page_place *place = place_of(outline, page);
    for (size_t i = 0; i < PAGE_COLUMNS; i++) {
        const uint8_t *start = outline->columns[CHUNK_PAGES + i].at;
        columns[i] = (tpk_span){.at = start + place->starts[i], .end = start + place[1].starts[i]};
    }
    return place->count;
}

void tpk_outline_reader_free(tpk_outline_reader *outline)
{
    tpk_buffer_free(&outline->storage);
    tpk_buffer_free(&outline->places);
}
