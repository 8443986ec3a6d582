/* From untrusted columns to per-thread accesses. A bad value marks its column as failed, and gives
 * way to a harmless one. */
#include "codec/threads/predict.h"

TPK_INLINE uint64_t get_spread(tpk_span *plane, unsigned plane_count)
{
    uint64_t value = 0;
    unsigned shift = 0;
    for (; plane_count > 1; plane_count--, shift += 7) {
        const uint64_t byte = tpk_get_byte(plane++);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    return value | tpk_get_bounded(plane, UINT64_MAX >> shift) << shift;
}

TPK_INLINE uint32_t decode_thread(thread_model *model, unsigned mode, tpk_span *columns)
{
    const uint32_t last = model->thread;
    if (mode == THREAD_NEXT) {
        return last + 1 < thread_count(model) ? last + 1 : add_thread(model);
    }
    if (mode == THREAD_SAME) {
        return last;
    }
    if (mode == THREAD_GIVEN) {
        const uint64_t code = get_spread(&columns[COLUMN_THREADS], THREAD_PLANES);
        const uint64_t index = code == 0 ? add_thread(model) : last + tpk_unzigzag(code);
        const bool exists = index < thread_count(model);
        columns[COLUMN_THREADS].failed |= !exists;
        thread_at(model, last)->jump = exists ? (uint32_t)index : 0;
    }
    return thread_at(model, last)->jump;
}

TPK_INLINE uint32_t decode_site(thread_model *model, unsigned mode, tpk_span *columns)
{
    if (mode != SITE_GIVEN) {
        return predict_site(model, thread_at(model, model->thread), mode);
    }
    const uint64_t site = tpk_get_bounded(&columns[COLUMN_SITES], site_count(model) - 1);
    if (site != 0) {
        return (uint32_t)site;
    }
    return add_site(model, site_at(model, model->site)->pc + tpk_get_signed(&columns[COLUMN_PCS]));
}

static unsigned decode_changes(thread_model *model, site_entry *site, tpk_span *columns)
{
    const unsigned changes = tpk_get_byte(&columns[COLUMN_CHANGES]);
    thread_entry *thread = thread_at(model, model->thread);
    uint64_t *const ids[] = {&thread->id, &thread->block_id, &thread->warp_id, &thread->local_id};
    for (unsigned i = 0; i < 4; i++) {
        if ((changes & (unsigned)CHANGE_THREAD_ID << i) != 0) {
            *ids[i] += tpk_get_signed(&columns[COLUMN_THREAD_IDS + i]);
        }
    }
    if ((changes & CHANGE_SIZE) != 0) {
        site->size = (uint32_t)tpk_get_bounded(&columns[COLUMN_SIZES], UINT32_MAX);
    }
    site->is_write ^= (changes & CHANGE_DIRECTION) != 0;
    columns[COLUMN_CHANGES].failed |= changes >= 2 * CHANGE_EXTRA;
    return changes;
}

TPK_INLINE uint64_t decode_address(thread_model *model, const site_entry *site, unsigned mode,
                                   tpk_span *columns)
{
    uint64_t difference = 0;
    if (mode == ADDRESS_BACK) {
        const uint64_t distance = get_spread(&columns[COLUMN_DISTANCES], DISTANCE_PLANES);
        columns[COLUMN_DISTANCES].failed |= distance >= HISTORY_SIZE;
        model->distance = (uint32_t)distance;
    } else if (mode > ADDRESS_BACK) {
        difference = tpk_unzigzag(get_spread(&columns[COLUMN_ADDRESSES], ADDRESS_PLANES));
    }
    return predict_address(model, thread_at(model, model->thread), site, mode) + difference;
}

TPK_INLINE void decode_row(thread_model *model, tpk_span *columns, tpk_thread_access *access)
{
    const unsigned token = tpk_get_byte(&columns[COLUMN_TOKENS]);
    model->thread = decode_thread(model, token & THREAD_MODE_MASK, columns);
    const uint32_t site_index = decode_site(model, token >> SITE_SHIFT & SITE_MODE_MASK, columns);
    site_entry *site = site_at(model, site_index);
    const unsigned changes =
        (token & TOKEN_HAS_CHANGES) != 0 ? decode_changes(model, site, columns) : 0;
    const uint64_t address =
        decode_address(model, site, token >> ADDRESS_SHIFT & ADDRESS_MODE_MASK, columns);
    end_row(model, site_index, address);
    if ((changes & CHANGE_EXTRA) != 0) {
        uint8_t *text = model->text + model->text_size;
        model->extra = (tpk_bytes){
            text, tpk_decode_extra(model->extra_numbers, address, &columns[COLUMN_EXTRA], text)};
        model->text_size += model->extra.size;
    }
    const thread_entry *thread = thread_at(model, model->thread);
    *access = (tpk_thread_access){.address = address,
                                  .pc = site->pc,
                                  .thread_id = thread->id,
                                  .block_id = thread->block_id,
                                  .warp_id = thread->warp_id,
                                  .local_id = thread->local_id,
                                  .size = site->size,
                                  .is_write = site->is_write,
                                  .extra_columns = model->extra};
}

size_t tpk_decode_thread_accesses(void *state, tpk_span *columns, size_t remaining,
                                  const void **records)
{
    thread_model *model = state;
    if (model->extra.size > 0) {
        model->extra.data = memmove(model->text, model->extra.data, model->extra.size);
    }
    model->text_size = model->extra.size;
    size_t count = 0;
    while (count < remaining && count < BATCH_SIZE &&
           model->text_size <= TPK_MAX_EXTRA_COLUMNS_SIZE) {
        if (!begin_row(model)) {
            return 0;
        }
        decode_row(model, columns, &model->batch[count++]);
    }
    *records = model->batch;
    return count;
}
