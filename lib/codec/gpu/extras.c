#include "codec/gpu/extras.h"

#include "codec/file_writer.h"
#include "util/error.h"
#include <inttypes.h>

static void put_core(tpk_extra_history *last, const tpk_gpu_extra *extra, tpk_buffer *column)
{
    const bool moved = extra->sm_id != last->sm_id || extra->warp_slot != last->warp_slot;
    tpk_put_byte(column, moved);
    if (moved) {
        tpk_put_varint(column, last->sm_id = extra->sm_id);
        tpk_put_varint(column, last->warp_slot = extra->warp_slot);
    }
}

static void get_core(tpk_extra_history *last, tpk_gpu_extra *extra, tpk_span *column)
{
    if (tpk_get_byte(column) != 0) {
        last->sm_id = tpk_get_u32(column);
        last->warp_slot = tpk_get_u32(column);
    }
    extra->sm_id = last->sm_id;
    extra->warp_slot = last->warp_slot;
}

/* How many of the `count` numbers after values[0] each take the same step. */
static size_t equal_steps(const uint64_t *values, size_t count)
{
    size_t length = 1;
    while (length < count && values[length + 1] - values[length] == values[1] - values[0]) {
        length++;
    }
    return length;
}

/* The numbers after the first, as steps with their repeats. */
static void put_steps(tpk_buffer *column, const uint64_t *values, size_t count)
{
    for (size_t done = 1; done < count;) {
        const size_t length = equal_steps(&values[done - 1], count - done);
        tpk_put_distance(column, values[done] - values[done - 1]);
        tpk_put_varint(column, length - 1);
        done += length;
    }
}

static void get_steps(tpk_span *column, uint64_t *values, size_t count)
{
    for (size_t done = 1; done < count;) {
        const uint64_t step = tpk_get_distance(column);
        const size_t end = done + 1 + tpk_get_bounded(column, count - done - 1);
        for (; done < end; done++) {
            values[done] = values[done - 1] + step;
        }
    }
}

enum value_form { ONE_VALUE, VALUE_STEPS, VALUE_WORDS };
enum { WORDS_SIZE = TPK_WARP_SIZE * sizeof(uint32_t) };

/* Steps between computed data, such as an accumulator's floats, take more room than the data. */
static void prefer_words(tpk_buffer *column, size_t start, const uint64_t *values)
{
    uint32_t words[TPK_WARP_SIZE];
    for (size_t i = 0; i < TPK_WARP_SIZE; i++) {
        if (values[i] > UINT32_MAX) {
            return;
        }
        words[i] = (uint32_t)values[i];
    }
    column->size = start;
    tpk_put_byte(column, VALUE_WORDS);
    tpk_put_bytes(column, words, sizeof words);
}

static void get_words(tpk_span *column, uint64_t *values)
{
    const tpk_bytes words = tpk_get_bytes(column, WORDS_SIZE);
    for (size_t i = 0; i < TPK_WARP_SIZE; i++) {
        values[i] = words.size == WORDS_SIZE ? tpk_load32(words.data + i * sizeof(uint32_t)) : 0;
    }
}

static uint64_t *last_value(tpk_extra_history *last, tpk_register name)
{
    return &last->values[name.number % REMEMBERED_VALUES];
}

static bool put_values(tpk_extra_history *last, const tpk_gpu_inst *inst, tpk_buffer *column)
{
    const tpk_gpu_op *op = inst->op;
    for (int i = 0; i < op->destination_count + op->source_count; i++) {
        const tpk_register_values *lanes =
            inst->extra->values != NULL ? &inst->extra->values[i] : NULL;
        if (lanes == NULL || lanes->values == NULL ||
            (lanes->count != 1 && lanes->count != TPK_WARP_SIZE)) {
            return false;
        }
        uint64_t *before = last_value(last, op->registers[i]);
        const size_t start = column->size;
        tpk_put_byte(column, lanes->count != 1 ? VALUE_STEPS : ONE_VALUE);
        tpk_put_distance(column, lanes->values[0] - *before);
        put_steps(column, lanes->values, lanes->count);
        if (column->size - start > WORDS_SIZE) {
            prefer_words(column, start, lanes->values);
        }
        *before = lanes->values[0];
    }
    return true;
}

static void *take(tpk_arena *arena, size_t bytes, size_t *size)
{
    *size += bytes;
    return tpk_arena_take(arena, bytes);
}

static bool get_values(tpk_extra_history *last, const tpk_gpu_op *op, tpk_gpu_extra *extra,
                       tpk_span *column, tpk_arena *arena, size_t *size)
{
    const size_t count = (size_t)op->destination_count + op->source_count;
    tpk_register_values *registers = take(arena, count * sizeof *registers, size);
    for (size_t i = 0; registers != NULL && i < count; i++) {
        const uint64_t form = tpk_get_bounded(column, VALUE_WORDS);
        const uint32_t lanes = form != ONE_VALUE ? TPK_WARP_SIZE : 1;
        uint64_t *values = take(arena, lanes * sizeof *values, size);
        if (values == NULL) {
            return false;
        }
        uint64_t *before = last_value(last, op->registers[i]);
        if (form == VALUE_WORDS) {
            get_words(column, values);
        } else {
            values[0] = *before + tpk_get_distance(column);
            get_steps(column, values, lanes);
        }
        *before = values[0];
        registers[i] = (tpk_register_values){lanes, values};
    }
    extra->values = registers;
    return registers != NULL;
}

static bool put_tma(tpk_extra_history *last, const tpk_tma *tma, tpk_buffer *column)
{
    if (tma->address_count > TPK_MAX_TRANSFERS ||
        (tma->address_count > 0 && tma->addresses == NULL)) {
        return false;
    }
    tpk_put_varint(column, tma->mbarrier);
    tpk_put_byte(column, tma->multicast);
    tpk_put_varint(column, tma->multicast_mask);
    tpk_put_varint(column, tma->total_bytes);
    tpk_put_varint(column, tma->out_of_bounds_bytes);
    tpk_put_varint(column, tma->transfer_count);
    tpk_put_varint(column, tma->address_count);
    if (tma->address_count > 0) {
        tpk_put_distance(column, tma->addresses[0] - last->transfer_address);
        put_steps(column, tma->addresses, tma->address_count);
        last->transfer_address = tma->addresses[0];
    }
    return true;
}

static bool get_tma(tpk_extra_history *last, tpk_tma *tma, tpk_span *column, tpk_arena *arena,
                    size_t *size)
{
    tma->mbarrier = tpk_get_u32(column);
    tma->multicast = tpk_get_byte(column) != 0;
    tma->multicast_mask = tpk_get_u32(column);
    tma->total_bytes = tpk_get_varint(column);
    tma->out_of_bounds_bytes = tpk_get_varint(column);
    tma->transfer_count = tpk_get_u32(column);
    tma->address_count = (uint32_t)tpk_get_bounded(column, TPK_MAX_TRANSFERS);
    uint64_t *addresses = take(arena, tma->address_count * sizeof *addresses, size);
    if (addresses != NULL && tma->address_count > 0) {
        addresses[0] = last->transfer_address += tpk_get_distance(column);
        get_steps(column, addresses, tma->address_count);
    }
    tma->addresses = addresses;
    return addresses != NULL;
}

static const char *put_parts(tpk_extra_history *last, const tpk_gpu_inst *inst, tpk_buffer *page)
{
    const uint32_t flags = inst->op->flags;
    const tpk_gpu_extra *extra = inst->extra;
    if (extra == NULL) {
        return "lacks the extra that its flags announce";
    }
    if ((flags & TPK_OP_CORE) != 0) {
        put_core(last, extra, &page[PAGE_EXTRAS]);
    }
    if ((flags & TPK_OP_VALUES) != 0 && !put_values(last, inst, &page[PAGE_EXTRAS])) {
        return "needs 1 or 32 values for each register";
    }
    if ((flags & TPK_OP_TMA) != 0 && !put_tma(last, &extra->tma, &page[PAGE_EXTRAS])) {
        return "has too many TMA addresses, or lacks them";
    }
    if ((flags & TPK_OP_TRAILING_TEXT) != 0) {
        if (extra->trailing_text.size > TPK_MAX_TEXT_SIZE) {
            return "has too much trailing text";
        }
        tpk_put_counted(&page[PAGE_TEXT], extra->trailing_text.data, extra->trailing_text.size);
    }
    return NULL;
}

tpk_status tpk_put_extra(tpk_extra_history *last, const tpk_gpu_inst *inst, tpk_buffer *page,
                         tpk_error *error)
{
    const char *fault = put_parts(last, inst, page);
    if (fault != NULL) {
        return tpk_fail(error, TPK_ERROR_USAGE, "the instruction at pc 0x%" PRIx64 " %s",
                        inst->op->pc, fault);
    }
    return TPK_OK;
}

const tpk_gpu_extra *tpk_get_extra(tpk_extra_history *last, const tpk_gpu_op *op, tpk_span *page,
                                   tpk_arena *arena, size_t *size)
{
    tpk_span *column = &page[PAGE_EXTRAS];
    tpk_gpu_extra *extra = take(arena, sizeof *extra, size);
    if (extra == NULL) {
        return NULL;
    }
    *extra = (tpk_gpu_extra){0};
    if ((op->flags & TPK_OP_CORE) != 0) {
        get_core(last, extra, column);
    }
    if (((op->flags & TPK_OP_VALUES) != 0 && !get_values(last, op, extra, column, arena, size)) ||
        ((op->flags & TPK_OP_TMA) != 0 && !get_tma(last, &extra->tma, column, arena, size))) {
        return NULL;
    }
    if ((op->flags & TPK_OP_TRAILING_TEXT) != 0) {
        extra->trailing_text = tpk_get_counted(&page[PAGE_TEXT]);
    }
    return extra;
}
