#include "formats/accelsim/print.h"

#include "util/text.h"

enum {
    COPY_STEP = 64,
    SHORT_COPY = 16,
    LONGEST_HEAD = 64 + TPK_MAX_OPCODE_SIZE + 8 * TPK_MAX_REGISTERS + TPK_DIGITS_ROOM,
    LONGEST_TAIL = 16 + 3 * TPK_DIGITS_ROOM,
    /* Without transfers, values and trailing text. */
    LONGEST_LINE = 256 + LONGEST_HEAD + LONGEST_TAIL + TPK_WARP_SIZE * TPK_DIGITS_ROOM,
    LARGEST_CACHE = 8 << 20
};

/* A line but for its mask, addresses and extras. */
typedef struct rendered_op {
    uint16_t head_size, tail_size, mask_at;
    char text[]; /* the head, then the tail; without addresses or extras, the head is all */
} rendered_op;

TPK_INLINE char *number_field(char *at, uint64_t value)
{
    at = tpk_print_decimal(at, value);
    *at = ' ';
    return at + 1;
}

TPK_INLINE char *signed_field(char *at, uint64_t value)
{
    if (value < 10) {
        at[0] = (char)('0' + value);
        at[1] = ' ';
        return at + 2;
    }
    at = tpk_print_signed(at, (int64_t)value);
    *at = ' ';
    return at + 1;
}

TPK_INLINE char *hex_field(char *at, uint64_t value, unsigned digits)
{
    at = tpk_print_hex(at, value, digits);
    *at = ' ';
    return at + 1;
}

TPK_INLINE char *address_field(char *at, uint64_t value, unsigned digits)
{
    at[0] = '0';
    at[1] = 'x';
    return hex_field(at + 2, value, digits);
}

TPK_INLINE char *mode_field(char *at, enum address_mode mode)
{
    return signed_field(at, mode);
}

static char *print_registers(char *at, const tpk_register *registers, unsigned count)
{
    at = number_field(at, count);
    for (unsigned i = 0; i < count; i++) {
        at = number_field(stpcpy(at, tpk_register_prefix(registers[i].kind)), registers[i].number);
    }
    return at;
}

static char *print_operation(char *at, const tpk_gpu_op *op)
{
    at = print_registers(at, op->registers, op->destination_count);
    at = stpcpy(mempcpy(at, op->opcode, strnlen(op->opcode, TPK_MAX_OPCODE_SIZE)), " ");
    at = print_registers(at, op->registers + op->destination_count, op->source_count);
    if (op->flags & TPK_OP_GMMA) {
        at = number_field(at, (op->flags & TPK_OP_COMMITS_GROUP) != 0);
    }
    return number_field(at, op->width);
}

static char *print_tail(char *at, const tpk_gpu_op *op)
{
    for (unsigned i = 0; i < op->immediate_count && i < TPK_COUNT_OF(op->immediates); i++) {
        at = signed_field(at, (uint64_t)op->immediates[i]);
    }
    at = stpcpy(at, op->flags & TPK_OP_VALUES      ? "Val "
                    : op->flags & TPK_OP_NO_VALUES ? "NoVal "
                                                   : "");
    if (op->flags & (TPK_OP_VALUES | TPK_OP_TRAILING_TEXT)) {
        return at;
    }
    return stpcpy(at - ((op->flags & TPK_OP_REPLAY_MARKER) != 0), "\n");
}

static const rendered_op *render(line_printer *printer, const tpk_gpu_op *op)
{
    if (printer->arena.total > LARGEST_CACHE) {
        tpk_map_clear(&printer->rendered);
        tpk_arena_free(&printer->arena);
    }
    char text[LONGEST_HEAD + LONGEST_TAIL];
    char *at = op->flags & TPK_OP_SOURCE_LINE ? number_field(text, op->source_line) : text;
    const char *mask = at = hex_field(at, op->pc, 4);
    const char *tail = at = print_operation(hex_field(at, UINT32_MAX, 8), op);
    at = print_tail(at, op);
    tail = op->flags & (TPK_OP_MEMORY | TPK_OP_TMA) && tail < at ? tail : at;
    const size_t size = (size_t)(at - text);
    const size_t room = size + SHORT_COPY > COPY_STEP ? size + SHORT_COPY : COPY_STEP;
    rendered_op *rendered = tpk_arena_take(&printer->arena, sizeof *rendered + room);
    if (rendered == NULL || !tpk_map_put(&printer->rendered, op->id, (uintptr_t)rendered)) {
        return NULL;
    }
    *rendered =
        (rendered_op){(uint16_t)(tail - text), (uint16_t)(at - tail), (uint16_t)(mask - text)};
    memset(mempcpy(rendered->text, text, size), 0, room - size);
    return rendered;
}

static char *print_address_list(char *at, const tpk_gpu_inst *inst)
{
    const uint32_t flags = inst->op->flags;
    const uint64_t *offsets = inst->offsets;
    const unsigned count = inst->offset_count < TPK_WARP_SIZE ? inst->offset_count : TPK_WARP_SIZE;
    if (flags & TPK_OP_LISTED_ADDRESSES) {
        at = mode_field(at, MODE_LIST);
        for (unsigned k = 0; k < count; k++) {
            at = address_field(at, inst->base + offsets[k], 16);
        }
        return at;
    }
    at =
        address_field(mode_field(at, MODE_DELTAS), inst->base, flags & TPK_OP_PADDED_BASE ? 16 : 1);
    for (unsigned k = 1; k < count; k++) {
        at = signed_field(at, offsets[k] - offsets[k - 1]);
    }
    return at;
}

TPK_INLINE char *print_addresses(char *at, const tpk_gpu_inst *inst)
{
    if (inst->offsets != NULL) {
        return print_address_list(at, inst);
    }
    const unsigned digits = inst->op->flags & TPK_OP_PADDED_BASE ? 16 : 1;
    at = address_field(mode_field(at, MODE_STRIDE), inst->base, digits);
    return signed_field(at, (uint64_t)(int64_t)inst->stride);
}

static char *print_transfers(char *at, uint32_t flags, const tpk_tma *tma)
{
    at = address_field(at, tma->mbarrier, flags & OP_SHORT_MBARRIER ? 1 : 8);
    at = number_field(at, tma->multicast);
    at = tma->multicast ? address_field(at, tma->multicast_mask, 4) : at;
    at = number_field(at, tma->total_bytes);
    at = flags & OP_NO_OUT_OF_BOUNDS ? at : number_field(at, tma->out_of_bounds_bytes);
    const uint64_t *addresses = tma->addresses;
    if (flags & TPK_OP_LISTED_ADDRESSES) {
        at = number_field(mode_field(at, MODE_TRANSFER_LIST), tma->transfer_count);
        for (uint32_t i = 0; i < tma->address_count; i++) {
            at = address_field(at, addresses[i], 16);
        }
        return at;
    }
    at = address_field(mode_field(at, MODE_TRANSFER_DELTAS),
                       tma->address_count > 0 ? addresses[0] : 0, 1);
    at = number_field(at, tma->transfer_count);
    for (uint32_t i = 1; i < tma->address_count; i++) {
        at = signed_field(at, addresses[i] - addresses[i - 1]);
    }
    return at;
}

static char *print_line_end(char *at, const tpk_gpu_op *op, const tpk_gpu_extra *extra)
{
    const unsigned registers =
        op->flags & TPK_OP_VALUES ? op->destination_count + op->source_count : 0;
    for (unsigned i = 0; i < registers; i++) {
        const unsigned digits = tpk_value_digits(op, i);
        at = number_field(at, extra->values[i].count);
        for (uint32_t k = 0; k < extra->values[i].count && k < TPK_WARP_SIZE; k++) {
            at = hex_field(at, extra->values[i].values[k], digits);
        }
    }
    if ((op->flags & TPK_OP_TRAILING_TEXT) && extra->trailing_text.size > 0) {
        const size_t spaces = (op->flags & OP_END_SPACES_MASK) >> OP_END_SPACES_SHIFT;
        at = mempcpy(at, extra->trailing_text.data, extra->trailing_text.size);
        at = (char *)memset(at, ' ', spaces) + spaces;
    }
    *at = '\n';
    return at + 1;
}

static size_t extra_room(const tpk_gpu_inst *inst)
{
    const uint32_t flags = inst->op->flags;
    const size_t values = flags & TPK_OP_VALUES ? TPK_MAX_REGISTERS * (TPK_WARP_SIZE + 1) : 0;
    const size_t transfers = flags & TPK_OP_TMA ? inst->extra->tma.address_count : 0;
    return (values + transfers) * TPK_DIGITS_ROOM +
           (flags & TPK_OP_TRAILING_TEXT ? inst->extra->trailing_text.size : 0);
}

/* Copying more than is needed, of a fixed size, is faster. */
TPK_INLINE char *copy_text(char *at, const char *text, size_t size, size_t step)
{
    memcpy(at, text, step);
    if (TPK_UNLIKELY(size > step)) {
        memcpy(at, text, size);
    }
    return at + size;
}

TPK_INLINE char *print_line(char *at, const rendered_op *rendered, const tpk_gpu_inst *inst)
{
    const uint32_t flags = inst->op->flags;
    if (TPK_UNLIKELY(flags & TPK_OP_CORE)) {
        at = number_field(number_field(at, inst->extra->sm_id), inst->extra->warp_slot);
    }
    char *mask = at + rendered->mask_at;
    at = copy_text(at, rendered->text, rendered->head_size, COPY_STEP);
    tpk_print_hex8(mask, inst->mask);
    if (flags & (TPK_OP_MEMORY | TPK_OP_TMA)) {
        at = flags & TPK_OP_MEMORY ? print_addresses(at, inst)
                                   : print_transfers(at, flags, &inst->extra->tma);
        at = copy_text(at, rendered->text + rendered->head_size, rendered->tail_size, SHORT_COPY);
    }
    if (TPK_UNLIKELY(flags & (TPK_OP_VALUES | TPK_OP_TRAILING_TEXT))) {
        at = print_line_end(at, inst->op, inst->extra);
    }
    return at;
}

size_t tpk_print_lines(line_printer *printer, tpk_buffer *text, const tpk_gpu_inst *insts,
                       size_t count, size_t enough)
{
    size_t taken = 0;
    for (; taken < count && text->size < enough; taken++) {
        const tpk_gpu_inst *inst = &insts[taken];
        const tpk_gpu_op *op = inst->op;
        if (TPK_UNLIKELY(op->flags & TPK_OP_DROPPED)) {
            continue;
        }
        const rendered_op *rendered = // NOLINTNEXTLINE(performance-no-int-to-ptr)
            (const rendered_op *)(uintptr_t)tpk_map_get(&printer->rendered, op->id);
        rendered = TPK_LIKELY(rendered != NULL) ? rendered : render(printer, op);
        char *at = (char *)tpk_buffer_reserve(
            text, LONGEST_LINE + (TPK_UNLIKELY(op->flags & TPK_OP_EXTRA) ? extra_room(inst) : 0));
        if (TPK_UNLIKELY(rendered == NULL || at == NULL)) {
            text->failed = true;
            return count;
        }
        if (printer->ids_size > 0) {
            at = copy_text(at, printer->ids, printer->ids_size, sizeof printer->ids);
        }
        text->size = (size_t)(print_line(at, rendered, inst) - (char *)text->data);
    }
    return taken;
}

void tpk_printer_start_warp(line_printer *printer, uint32_t layout, tpk_dim3 block, uint32_t warp)
{
    char *at = printer->ids;
    if (layout & LAYOUT_IDS_ON_LINES) {
        at = number_field(number_field(number_field(at, block.x), block.y), block.z);
        at = number_field(at, warp);
    }
    printer->ids_size = (size_t)(at - printer->ids);
}

void tpk_printer_free(line_printer *printer)
{
    tpk_map_free(&printer->rendered);
    tpk_arena_free(&printer->arena);
}
