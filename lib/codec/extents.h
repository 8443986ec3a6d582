/* The last frame's column that sums up each chunk, so that a selection can seek. In a GPU trace,
 * `records` counts the instructions of the chunk's warps, and `instructions` those of them that
 * come before its first block record. */
#ifndef TPK_CODEC_EXTENTS_H
#define TPK_CODEC_EXTENTS_H

#include "io/format.h"
#include "records/kinds.h"
#include "util/span.h"

static inline tpk_extent tpk_empty_extent(void)
{
    return (tpk_extent){.times = {UINT64_MAX, 0}};
}

static inline void tpk_extend(tpk_extent *extent, const tpk_record *records, size_t count)
{
    const tpk_kind *kind = tpk_kind_of_type(records->type);
    const tpk_field_table *table = &kind->described.table;
    const tpk_field *time = tpk_field_with_role(table, TPK_ROLE_TIME);
    const uint8_t *record = records->data;
    tpk_extent sum = *extent;
    sum.records += count;
    sum.instructions +=
        kind->count_instructions != NULL ? kind->count_instructions(record, count) : 0;
    const tpk_field field = time != NULL ? *time : (tpk_field){0};
    for (; time != NULL && count > 0; count--, record += kind->described.size) {
        if (tpk_field_is_present(table, &field, record)) {
            const uint64_t value = tpk_field_number(&field, record);
            sum.times.first = value < sum.times.first ? value : sum.times.first;
            sum.times.last = value > sum.times.last ? value : sum.times.last;
        }
    }
    *extent = sum;
}

static inline void tpk_put_extent(tpk_buffer *column, const tpk_extent *extent)
{
    tpk_put_varint(column, extent->records);
    tpk_put_varint(column, extent->instructions);
    tpk_put_varint(column, extent->times.first + 1);
    tpk_put_varint(column, extent->times.last);
}

static inline tpk_extent tpk_get_extent(tpk_span *column)
{
    tpk_extent extent = {.records = tpk_get_varint(column)};
    extent.instructions = tpk_get_varint(column);
    extent.times.first = tpk_get_varint(column) - 1;
    extent.times.last = tpk_get_varint(column);
    return extent;
}

#endif
