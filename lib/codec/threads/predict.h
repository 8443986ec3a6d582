/* The predictions that the encoder and the decoder of per-thread accesses both keep. The names are
 * those of docs/format-threads.md. */
#ifndef TPK_CODEC_THREADS_PREDICT_H
#define TPK_CODEC_THREADS_PREDICT_H

#include "codec/threads/extra.h"
#include "util/bits.h"
#include "util/map.h"

enum {
    THREAD_PLANES = 2,
    ADDRESS_PLANES = 4,
    DISTANCE_PLANES = 2,
    MAX_ENTRIES = 1 << 17, /* of either table */
    HISTORY_SIZE = 1 << 16,
    SEEN_BITS = 16,
    BATCH_SIZE = 256
};

enum {
    COLUMN_TOKENS,
    COLUMN_CHANGES,
    COLUMN_THREADS,
    COLUMN_THREAD_IDS = COLUMN_THREADS + THREAD_PLANES,
    COLUMN_BLOCK_IDS,
    COLUMN_WARP_IDS,
    COLUMN_LOCAL_IDS,
    COLUMN_SITES,
    COLUMN_PCS,
    COLUMN_SIZES,
    COLUMN_ADDRESSES,
    COLUMN_DISTANCES = COLUMN_ADDRESSES + ADDRESS_PLANES,
    COLUMN_EXTRA = COLUMN_DISTANCES + DISTANCE_PLANES,
    COLUMN_COUNT = COLUMN_EXTRA + EXTRA_COLUMN_COUNT
};

enum { SITE_SHIFT = 2, ADDRESS_SHIFT = 4, TOKEN_HAS_CHANGES = 0x80 };
enum { THREAD_NEXT, THREAD_SAME, THREAD_AS_BEFORE, THREAD_GIVEN, THREAD_MODE_MASK = 3 };
enum { SITE_SAME, SITE_AFTER_ROW, SITE_AFTER_THREAD, SITE_GIVEN, SITE_MODE_MASK = 3 };
enum {
    ADDRESS_STRIDE,
    ADDRESS_STEP,
    ADDRESS_OFFSET,
    ADDRESS_AS_FAR_BACK,
    ADDRESS_BACK,
    ADDRESS_FROM_SITE,
    ADDRESS_FROM_THREAD,
    ADDRESS_FROM_ROW,
    ADDRESS_MODE_MASK = 7
};
enum {
    CHANGE_THREAD_ID = 1 << 0,
    CHANGE_BLOCK_ID = 1 << 1,
    CHANGE_WARP_ID = 1 << 2,
    CHANGE_LOCAL_ID = 1 << 3,
    CHANGE_SIZE = 1 << 4,
    CHANGE_DIRECTION = 1 << 5,
    CHANGE_EXTRA = 1 << 6
};

typedef struct thread_entry {
    uint64_t id, block_id, warp_id, local_id;
    uint64_t address; /* of its last access */
    uint32_t site;    /* of its last access */
    uint32_t jump;    /* the thread last given after it */
} thread_entry;

/* One pc. */
typedef struct site_entry {
    uint64_t pc, address, thread_id; /* of its last access */
    uint64_t stride, step, offset;
    uint32_t size;
    uint32_t after_row, after_thread;
    bool is_write;
    uint8_t address_mode; /* the encoder's last choice */
} site_entry;

typedef struct thread_model {
    tpk_buffer threads, sites;
    uint32_t thread, site; /* of the last row */
    uint32_t distance;
    uint64_t row_count;
    uint64_t extra_numbers[EXTRA_SLOTS];
    /* The decoder's own. */
    tpk_bytes extra;
    tpk_thread_access batch[BATCH_SIZE];
    size_t text_size;
    uint8_t text[TPK_MAX_EXTRA_COLUMNS_SIZE + EXTRA_ROOM]; /* the batch's extra columns */
    /* The encoder's own. */
    tpk_map thread_of_id, site_of_pc;
    tpk_buffer last_extra;
    unsigned site_mode;
    uint16_t seen[1 << SEEN_BITS]; /* by the hash of an address, its place in `history` */
    uint64_t history[HISTORY_SIZE];
} thread_model;

tpk_status tpk_encode_thread_accesses(void *state, const void *records, size_t count,
                                      tpk_buffer *columns, tpk_error *error);
size_t tpk_decode_thread_accesses(void *state, tpk_span *columns, size_t remaining,
                                  const void **records);

/* Leaves one zeroed entry in each table. False if out of memory. */
bool tpk_restart_thread_tables(thread_model *model);

TPK_INLINE thread_entry *thread_at(const thread_model *model, size_t index)
{
    return (thread_entry *)model->threads.data + index;
}

TPK_INLINE site_entry *site_at(const thread_model *model, size_t index)
{
    return (site_entry *)model->sites.data + index;
}

TPK_INLINE uint32_t thread_count(const thread_model *model)
{
    return (uint32_t)(model->threads.size / sizeof(thread_entry));
}

TPK_INLINE uint32_t site_count(const thread_model *model)
{
    return (uint32_t)(model->sites.size / sizeof(site_entry));
}

TPK_INLINE uint64_t address_back(const thread_model *model, uint64_t distance)
{
    return model->history[(model->row_count - distance) % HISTORY_SIZE];
}

/* Makes sure that each table can take one more entry. False if out of memory. */
TPK_INLINE bool begin_row(thread_model *model)
{
    const bool restart = model->threads.size == 0 ||
                         model->threads.size == MAX_ENTRIES * sizeof(thread_entry) ||
                         model->sites.size == MAX_ENTRIES * sizeof(site_entry);
    return (!restart || tpk_restart_thread_tables(model)) &&
           tpk_buffer_reserve(&model->threads, sizeof(thread_entry)) != NULL &&
           tpk_buffer_reserve(&model->sites, sizeof(site_entry)) != NULL;
}

TPK_INLINE uint32_t add_thread(thread_model *model)
{
    const uint32_t index = thread_count(model);
    const thread_entry *newest = thread_at(model, index - 1);
    *thread_at(model, index) = (thread_entry){.id = newest->id + 1,
                                              .block_id = newest->block_id,
                                              .warp_id = newest->warp_id,
                                              .local_id = newest->local_id + 1,
                                              .address = address_back(model, 1)};
    model->threads.size += sizeof(thread_entry);
    return index;
}

TPK_INLINE uint32_t add_site(thread_model *model, uint64_t pc)
{
    const uint32_t index = site_count(model);
    *site_at(model, index) = *site_at(model, model->site);
    site_at(model, index)->pc = pc;
    model->sites.size += sizeof(site_entry);
    return index;
}

/* `mode` is not SITE_GIVEN. */
TPK_INLINE uint32_t predict_site(const thread_model *model, const thread_entry *thread,
                                 unsigned mode)
{
    if (mode == SITE_SAME) {
        return model->site;
    }
    return mode == SITE_AFTER_ROW ? site_at(model, model->site)->after_row
                                  : site_at(model, thread->site)->after_thread;
}

/* The address itself, or what its difference is added to. */
TPK_INLINE uint64_t predict_address(const thread_model *model, const thread_entry *thread,
                                    const site_entry *site, unsigned mode)
{
    switch (mode) {
    case ADDRESS_STRIDE:
        return site->address + (thread->id - site->thread_id) * site->stride;
    case ADDRESS_STEP:
        return site->address + site->step;
    case ADDRESS_OFFSET:
        return thread->address + site->offset;
    case ADDRESS_FROM_SITE:
        return site->address;
    case ADDRESS_FROM_THREAD:
        return thread->address;
    case ADDRESS_FROM_ROW:
        return address_back(model, 1);
    default:
        return address_back(model, model->distance);
    }
}

TPK_INLINE void end_row(thread_model *model, uint32_t site_index, uint64_t address)
{
    thread_entry *thread = thread_at(model, model->thread);
    site_entry *site = site_at(model, site_index);
    const uint64_t step = address - site->address;
    /* Only a step seen twice, so that the edge of a tile does not unseat the stride. */
    if (step == site->step && thread->id == site->thread_id + 1) {
        site->stride = step;
    }
    site->step = step;
    site->offset = address - thread->address;
    site->address = thread->address = address;
    site->thread_id = thread->id;
    if (site_index != model->site) {
        site_at(model, model->site)->after_row = site_index;
    }
    site_at(model, thread->site)->after_thread = site_index;
    model->site = thread->site = site_index;
    model->history[model->row_count++ % HISTORY_SIZE] = address;
}

#endif
