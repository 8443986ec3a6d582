/* From per-thread accesses to columns. */
#include "codec/threads/predict.h"
#include "util/error.h"

/* The factor by which another way must beat the difference from the site's last address. */
enum { CLEARLY_NEARER = 16 };

/* A varint whose n-th byte goes to the n-th plane: each has statistics of its own. */
TPK_INLINE void put_spread(tpk_buffer *plane, unsigned plane_count, uint64_t value)
{
    for (; plane_count > 1 && value >= 0x80; plane_count--, value >>= 7) {
        tpk_put_byte(plane++, (unsigned)value | 0x80);
    }
    tpk_put_varint(plane, value);
}

/* Sets model->thread and gives the mode. */
TPK_INLINE unsigned encode_thread(thread_model *model, uint64_t id, tpk_buffer *columns,
                                  bool *out_of_memory)
{
    const uint32_t last = model->thread;
    thread_entry *previous = thread_at(model, last);
    const bool is_newest = last + 1 == thread_count(model);
    if (!is_newest && previous[1].id == id) {
        model->thread++;
        return THREAD_NEXT;
    }
    if (previous->id == id) {
        return THREAD_SAME;
    }
    if (thread_at(model, previous->jump)->id == id) {
        model->thread = previous->jump;
        return THREAD_AS_BEFORE;
    }
    const uint32_t known = (uint32_t)tpk_map_get(&model->thread_of_id, id);
    model->thread = known != 0 ? known : add_thread(model);
    if (known == 0) {
        *out_of_memory |= !tpk_map_put(&model->thread_of_id, id, model->thread);
        if (is_newest) {
            return THREAD_NEXT;
        }
    }
    put_spread(&columns[COLUMN_THREADS], THREAD_PLANES,
               known != 0 ? tpk_zigzag((uint64_t)known - last) : 0);
    previous->jump = model->thread;
    return THREAD_GIVEN;
}

/* Sets model->site_mode and gives the site. The last mode goes first, which keeps tokens alike. */
TPK_INLINE uint32_t encode_site(thread_model *model, uint64_t pc, tpk_buffer *columns,
                                bool *out_of_memory)
{
    const thread_entry *thread = thread_at(model, model->thread);
    const unsigned order[] = {model->site_mode == SITE_AFTER_THREAD ? SITE_AFTER_THREAD : SITE_SAME,
                              SITE_SAME, SITE_AFTER_THREAD, SITE_AFTER_ROW};
    for (size_t i = 0; i < TPK_COUNT_OF(order); i++) {
        const uint32_t site = predict_site(model, thread, order[i]);
        if (site_at(model, site)->pc == pc) {
            model->site_mode = order[i];
            return site;
        }
    }
    model->site_mode = SITE_GIVEN;
    uint32_t site = (uint32_t)tpk_map_get(&model->site_of_pc, pc);
    tpk_put_varint(&columns[COLUMN_SITES], site);
    if (site == 0) {
        tpk_put_signed(&columns[COLUMN_PCS], pc - site_at(model, model->site)->pc);
        site = add_site(model, pc);
        *out_of_memory |= !tpk_map_put(&model->site_of_pc, pc, site);
    }
    return site;
}

TPK_INLINE unsigned encode_id(uint64_t *known, uint64_t id, tpk_buffer *column, unsigned change)
{
    if (*known == id) {
        return 0;
    }
    tpk_put_signed(column, id - *known);
    *known = id;
    return change;
}

static unsigned encode_extra(thread_model *model, const tpk_thread_access *access,
                             tpk_buffer *columns)
{
    const tpk_bytes extra = access->extra_columns;
    tpk_buffer *last = &model->last_extra;
    if (extra.size == last->size && memcmp(extra.data, last->data, extra.size) == 0) {
        return 0;
    }
    last->size = 0;
    tpk_put_bytes(last, extra.data, extra.size);
    tpk_encode_extra(model->extra_numbers, access->address, extra, &columns[COLUMN_EXTRA]);
    return CHANGE_EXTRA;
}

TPK_INLINE unsigned encode_changes(thread_model *model, site_entry *site,
                                   const tpk_thread_access *access, tpk_buffer *columns)
{
    thread_entry *thread = thread_at(model, model->thread);
    unsigned changes =
        encode_id(&thread->id, access->thread_id, &columns[COLUMN_THREAD_IDS], CHANGE_THREAD_ID) |
        encode_id(&thread->block_id, access->block_id, &columns[COLUMN_BLOCK_IDS],
                  CHANGE_BLOCK_ID) |
        encode_id(&thread->warp_id, access->warp_id, &columns[COLUMN_WARP_IDS], CHANGE_WARP_ID) |
        encode_id(&thread->local_id, access->local_id, &columns[COLUMN_LOCAL_IDS], CHANGE_LOCAL_ID);
    if (access->size != site->size) {
        tpk_put_varint(&columns[COLUMN_SIZES], access->size);
        site->size = access->size;
        changes |= CHANGE_SIZE;
    }
    changes |= access->is_write != site->is_write ? CHANGE_DIRECTION : 0;
    site->is_write = access->is_write;
    if ((access->extra_columns.size | model->last_extra.size) != 0) {
        changes |= encode_extra(model, access, columns);
    }
    return changes;
}

/* Notes the address, and says how many rows back it was last noted; 0 if that is not known. */
static uint32_t note_address(thread_model *model, uint64_t address)
{
    uint16_t *place = &model->seen[(address * 0x9e3779b97f4a7c15U) >> (64 - SEEN_BITS)];
    const uint16_t distance = (uint16_t)(model->row_count - *place);
    *place = (uint16_t)model->row_count;
    return address_back(model, distance) == address ? distance : 0;
}

static unsigned encode_missed_address(thread_model *model, const site_entry *site, uint64_t address,
                                      tpk_buffer *columns)
{
    const thread_entry *thread = thread_at(model, model->thread);
    unsigned best = ADDRESS_FROM_SITE;
    uint64_t least = tpk_zigzag(address - site->address);
    for (unsigned mode = ADDRESS_FROM_THREAD; mode <= ADDRESS_FROM_ROW; mode++) {
        const uint64_t code = tpk_zigzag(address - predict_address(model, thread, site, mode));
        if (code < least / CLEARLY_NEARER) {
            best = mode;
            least = code;
        }
    }
    const uint32_t distance = note_address(model, address);
    const bool starts_repeat = address_back(model, distance + 1) == address_back(model, 1);
    if (distance != 0 && (distance < least / CLEARLY_NEARER || starts_repeat)) {
        model->distance = distance;
        put_spread(&columns[COLUMN_DISTANCES], DISTANCE_PLANES, distance);
        return ADDRESS_BACK;
    }
    put_spread(&columns[COLUMN_ADDRESSES], ADDRESS_PLANES, least);
    return best;
}

TPK_INLINE unsigned encode_address(thread_model *model, const site_entry *site, uint64_t address,
                                   tpk_buffer *columns)
{
    const thread_entry *thread = thread_at(model, model->thread);
    unsigned mode = site->address_mode;
    if (mode >= ADDRESS_BACK || predict_address(model, thread, site, mode) != address) {
        mode = ADDRESS_STRIDE;
        while (mode < ADDRESS_BACK && predict_address(model, thread, site, mode) != address) {
            mode++;
        }
    }
    if (mode == ADDRESS_AS_FAR_BACK) {
        note_address(model, address);
    }
    return mode < ADDRESS_BACK ? mode : encode_missed_address(model, site, address, columns);
}

tpk_status tpk_encode_thread_accesses(void *state, const void *records, size_t count,
                                      tpk_buffer *columns, tpk_error *error)
{
    thread_model *model = state;
    bool out_of_memory = false;
    const tpk_thread_access *access = records;
    for (const tpk_thread_access *end = access + count; access < end; access++) {
        if (access->extra_columns.size > TPK_MAX_EXTRA_COLUMNS_SIZE) {
            return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                            "the extra columns of an access pass the limit of %d bytes",
                            TPK_MAX_EXTRA_COLUMNS_SIZE);
        }
        if (!begin_row(model)) {
            return tpk_fail_memory(error);
        }
        unsigned token = encode_thread(model, access->thread_id, columns, &out_of_memory);
        const uint32_t site_index = encode_site(model, access->pc, columns, &out_of_memory);
        site_entry *site = site_at(model, site_index);
        const unsigned changes = encode_changes(model, site, access, columns);
        if (changes != 0) {
            tpk_put_byte(&columns[COLUMN_CHANGES], changes);
            token |= TOKEN_HAS_CHANGES;
        }
        site->address_mode = (uint8_t)encode_address(model, site, access->address, columns);
        token |= model->site_mode << SITE_SHIFT | (unsigned)site->address_mode << ADDRESS_SHIFT;
        tpk_put_byte(&columns[COLUMN_TOKENS], token);
        end_row(model, site_index, access->address);
    }
    return out_of_memory || model->last_extra.failed ? tpk_fail_memory(error) : TPK_OK;
}
