#include "codec/gpu/outline.h"

#include "util/hash.h"

static void put_token(tpk_outline_writer *outline, enum tpk_outline_kind kind, uint64_t value)
{
    tpk_put_varint(&outline->columns[CHUNK_OUTLINE], value << 2 | kind);
}

void tpk_outline_add_kernel(tpk_outline_writer *outline)
{
    put_token(outline, OUTLINE_KERNEL, 0);
    outline->last = (tpk_outline_history){0};
}

static void put_change(tpk_buffer *column, tpk_dim3 value, tpk_dim3 from)
{
    tpk_put_signed(column, (uint64_t)value.x - from.x);
    tpk_put_signed(column, (uint64_t)value.y - from.y);
    tpk_put_signed(column, (uint64_t)value.z - from.z);
}

void tpk_outline_add_block(tpk_outline_writer *outline, const tpk_block *block, tpk_dim3 grid)
{
    tpk_buffer *details = &outline->columns[CHUNK_DETAILS];
    tpk_outline_history *last = &outline->last;
    const bool has_id = memcmp(&block->id, &last->next_block, sizeof block->id) != 0;
    put_token(outline, OUTLINE_BLOCK,
              (has_id ? BLOCK_HAS_ID : 0) | (block->has_cluster ? BLOCK_HAS_CLUSTER : 0));
    if (has_id) {
        put_change(details, block->id, last->next_block);
    }
    if (block->has_cluster) {
        put_change(details, block->cluster_id, last->cluster.cluster_id);
        put_change(details, block->id_in_cluster, last->cluster.id_in_cluster);
        tpk_put_varint(details, block->rank_in_cluster);
        last->cluster = *block;
    }
    last->next_block = tpk_next_block_id(block->id, grid);
    last->next_warp = 0;
}

static size_t page_count(const tpk_outline_writer *outline)
{
    return outline->places.size / sizeof(tpk_page_place);
}

static bool equals_page(const tpk_outline_writer *outline, size_t number,
                        const tpk_first_page *page)
{
    const tpk_page_place *place = (const tpk_page_place *)outline->places.data + number;
    const bool is_last = number + 1 == page_count(outline);
    if (place->count != page->count) {
        return false;
    }
    for (size_t i = 0; i < PAGE_COLUMNS; i++) {
        const tpk_buffer *stored = &outline->columns[CHUNK_PAGES + i];
        const size_t size = (is_last ? stored->size : place[1].starts[i]) - place->starts[i];
        if (size != page->columns[i].size ||
            (size > 0 &&
             memcmp(stored->data + place->starts[i], page->columns[i].data, size) != 0)) {
            return false;
        }
    }
    return true;
}

static void store_page(tpk_outline_writer *outline, const tpk_first_page *page, uint64_t hash)
{
    tpk_buffer *sizes = &outline->columns[CHUNK_PAGE_SIZES];
    tpk_page_place place = {.count = page->count};
    unsigned present = 0;
    for (size_t i = 0; i < PAGE_COLUMNS; i++) {
        present |= (unsigned)(page->columns[i].size > 0) << i;
    }
    tpk_put_varint(sizes, page->count);
    tpk_put_varint(sizes, present);
    for (size_t i = 0; i < PAGE_COLUMNS; i++) {
        tpk_buffer *stored = &outline->columns[CHUNK_PAGES + i];
        place.starts[i] = (uint32_t)stored->size;
        if (page->columns[i].size > 0) {
            tpk_put_varint(sizes, page->columns[i].size);
            tpk_put_bytes(stored, page->columns[i].data, page->columns[i].size);
        }
    }
    tpk_put_bytes(&outline->places, &place, sizeof place);
    sizes->failed |=
        outline->places.failed || !tpk_map_put(&outline->page_numbers, hash, page_count(outline));
}

/* Returns 0 for a new page, else one more than the zigzag distance from the last warp's. */
static uint64_t refer_to_page(tpk_outline_writer *outline, const tpk_first_page *page)
{
    const size_t last = outline->last_page;
    if (last < page_count(outline) && equals_page(outline, last, page)) {
        return 1;
    }
    uint64_t hash = page->count;
    for (size_t i = 0; i < PAGE_COLUMNS; i++) {
        if (page->columns[i].size > 0) {
            hash = hash * 31 + i + tpk_hash(page->columns[i].data, page->columns[i].size, 0);
        }
    }
    const size_t known = tpk_map_get(&outline->page_numbers, hash);
    if (known > 0 && equals_page(outline, known - 1, page)) {
        outline->last_page = known - 1;
        return 1 + tpk_zigzag(outline->last_page - last);
    }
    outline->last_page = page_count(outline);
    store_page(outline, page, hash);
    return 0;
}

/* A zero repeats the change that the seed before has had, and so that change stands for none. */
static void put_seeds(tpk_outline_writer *outline, const tpk_first_page *page)
{
    const tpk_buffer *keys = &page->columns[PAGE_SEEDS];
    uint64_t last_change = 0;
    for (size_t i = 0; i < keys->size; i++) {
        uint64_t *last = &outline->last.seeds[keys->data[i]];
        const uint64_t change = page->seeds[i] - *last;
        tpk_put_distance(&outline->columns[CHUNK_SEEDS],
                         change == last_change ? 0 : (change == 0 ? last_change : change));
        *last = page->seeds[i];
        last_change = change;
    }
}

void tpk_outline_add_warp(tpk_outline_writer *outline, const tpk_warp *warp,
                          const tpk_first_page *page)
{
    tpk_buffer *details = &outline->columns[CHUNK_DETAILS];
    const unsigned has = (warp->id != outline->last.next_warp ? WARP_HAS_ID : 0) |
                         (warp->dropped_count > 0 || page->has_tail ? WARP_HAS_COUNTS : 0) |
                         (page->has_tail ? WARP_HAS_TAIL : 0);
    put_token(outline, has != 0 ? OUTLINE_DETAILED_WARP : OUTLINE_WARP,
              refer_to_page(outline, page));
    if (has != 0) {
        tpk_put_byte(details, has);
    }
    if ((has & WARP_HAS_ID) != 0) {
        tpk_put_varint(details, warp->id);
    }
    if ((has & WARP_HAS_COUNTS) != 0) {
        tpk_put_varint(details, warp->instruction_count);
        tpk_put_varint(details, warp->dropped_count);
    }
    put_seeds(outline, page);
    outline->last.next_warp = warp->id + 1;
    outline->warp_count++;
    for (size_t i = 0; i < PAGE_COLUMNS; i++) {
        details->failed |= page->columns[i].failed;
        page->columns[i].size = 0;
    }
}

void tpk_outline_restart(tpk_outline_writer *outline)
{
    outline->places.size = 0;
    tpk_map_clear(&outline->page_numbers);
    outline->last_page = 0;
    outline->warp_count = 0;
    outline->last = (tpk_outline_history){0};
}

void tpk_outline_writer_free(tpk_outline_writer *outline)
{
    tpk_free_buffers(outline->columns, CHUNK_COLUMNS);
    tpk_buffer_free(&outline->places);
    tpk_map_free(&outline->page_numbers);
}
