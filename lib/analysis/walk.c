#include "analysis/walk.h"

#include "util/bits.h"
#include <inttypes.h>
#include <string.h>

enum { MAX_ACCESS_SIZE = 1 << 20 };

tpk_status tpk_line_shift(uint64_t line_size, unsigned *shift, tpk_error *error)
{
    if ((line_size & (line_size - 1)) != 0) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "the line size must be a power of two, not %" PRIu64, line_size);
    }
    *shift = (unsigned)__builtin_ctzll(line_size);
    return TPK_OK;
}

static bool is_gem5(tpk_record_type holds)
{
    return holds != TPK_RECORD_GPU_INST && holds != TPK_RECORD_THREAD_ACCESS;
}

static tpk_status visit_rest(tpk_walk *walk, tpk_reader *reader, tpk_visitor *visit,
                             tpk_error *error)
{
    tpk_record records;
    size_t count = 0;
    tpk_status status;
    while ((status = tpk_reader_next_batch(reader, &records, &count, error)) == TPK_OK) {
        TPK_TRY(visit(walk, &records, count, error));
    }
    if (status == TPK_END && walk->unknown_commands > 0) {
        tpk_notify(&walk->options.hooks,
                   "left out %" PRIu64 " packets with the command u; --map-u gives them one",
                   walk->unknown_commands);
    }
    return status == TPK_END ? TPK_OK : status;
}

static tpk_status visit_in_warps(tpk_walk *walk, tpk_reader *reader, tpk_visitor *visit,
                                 tpk_error *error)
{
    tpk_reader *grouped = NULL;
    TPK_TRY(tpk_reader_group_threads(reader, &walk->options.hooks, &grouped, error));
    walk->holds = TPK_RECORD_GPU_INST;
    const tpk_status status = visit_rest(walk, grouped, visit, error);
    tpk_reader_close(grouped);
    return status;
}

tpk_status tpk_walk_trace(tpk_walk *walk, tpk_reader *reader, const tpk_analysis_options *options,
                          bool in_warps, tpk_visitor *visit, tpk_error *error)
{
    *walk = (tpk_walk){.holds = TPK_RECORD_GPU_INST};
    if (options != NULL) {
        walk->options = *options;
    }
    tpk_record first = {0};
    const tpk_status status = tpk_reader_next(reader, &first, error);
    if (status != TPK_OK && status != TPK_END) {
        return status;
    }
    if (status == TPK_OK && first.type == TPK_RECORD_STREAM) {
        walk->holds = first.stream->holds;
    }
    if (walk->options.line_size == 0) {
        walk->options.line_size = is_gem5(walk->holds) ? TPK_CPU_LINE_SIZE : TPK_GPU_LINE_SIZE;
    }
    TPK_TRY(tpk_line_shift(walk->options.line_size, &walk->line_shift, error));
    if (in_warps && walk->holds == TPK_RECORD_THREAD_ACCESS) {
        return visit_in_warps(walk, reader, visit, error);
    }
    if (status == TPK_OK) {
        TPK_TRY(visit(walk, &first, 1, error));
    }
    return visit_rest(walk, reader, visit, error);
}

/* An access of no stated size touches its first byte. */
TPK_INLINE tpk_status visit_sized(tpk_walk *walk, tpk_plain_access access, uint32_t size,
                                  tpk_access_visitor *visit, tpk_error *error)
{
    if (size > MAX_ACCESS_SIZE) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "the access to 0x%" PRIx64 " has %" PRIu32 " bytes; the limit is %d",
                        access.first, size, MAX_ACCESS_SIZE);
    }
    if (__builtin_add_overflow(access.first, size - (size > 0), &access.last)) {
        access.last = UINT64_MAX;
    }
    return visit(walk, &access, error);
}

static tpk_status visit_packet(tpk_walk *walk, const tpk_packet *packet, tpk_access_visitor *visit,
                               tpk_error *error)
{
    const bool is_unknown = (packet->present & TPK_PACKET_UNKNOWN_COMMAND) != 0;
    const uint32_t command = is_unknown ? walk->options.unknown_command : packet->command;
    walk->unknown_commands += is_unknown && command == 0;
    const tpk_packet_kind kind = tpk_packet_command_kind(command, walk->options.gem5_version);
    const tpk_plain_access access = {.first = packet->address,
                                     .pc = packet->pc,
                                     .has_pc = (packet->present & TPK_PACKET_HAS_PC) != 0,
                                     .is_write = kind != TPK_PACKET_KIND_READ};
    return kind != TPK_PACKET_KIND_OTHER ? visit_sized(walk, access, packet->size, visit, error)
                                         : TPK_OK;
}

static tpk_status visit_node(tpk_walk *walk, const tpk_node *node, tpk_access_visitor *visit,
                             tpk_error *error)
{
    const bool is_physical = (node->present & TPK_NODE_HAS_PHYSICAL_ADDRESS) != 0;
    if ((node->type != TPK_NODE_LOAD && node->type != TPK_NODE_STORE) ||
        (!is_physical && (node->present & TPK_NODE_HAS_VIRTUAL_ADDRESS) == 0)) {
        return TPK_OK;
    }
    const tpk_plain_access access = {.first = is_physical ? node->physical_address
                                                          : node->virtual_address,
                                     .pc = node->pc,
                                     .has_pc = (node->present & TPK_NODE_HAS_PC) != 0,
                                     .is_write = node->type == TPK_NODE_STORE};
    return visit_sized(walk, access, node->size, visit, error);
}

/* The accesses have no direction of their own, so the instruction's type gives it. */
static tpk_status visit_cpu_inst(tpk_walk *walk, const tpk_cpu_inst *inst,
                                 tpk_access_visitor *visit, tpk_error *error)
{
    for (uint32_t i = 0; i < inst->access_count; i++) {
        const char *type = tpk_cpu_inst_type_name(inst->type, walk->options.gem5_version);
        const tpk_plain_access access = {
            .first = inst->accesses[i].address,
            .pc = inst->pc,
            .has_pc = true,
            .is_write =
                type != NULL && (strstr(type, "Write") != NULL || strstr(type, "Store") != NULL)};
        TPK_TRY(visit_sized(walk, access, inst->accesses[i].size, visit, error));
    }
    return TPK_OK;
}

static tpk_status visit_row(tpk_walk *walk, const tpk_thread_access *row, tpk_access_visitor *visit,
                            tpk_error *error)
{
    const tpk_plain_access access = {
        .first = row->address, .pc = row->pc, .has_pc = true, .is_write = row->is_write};
    return visit_sized(walk, access, row->size, visit, error);
}

tpk_status tpk_walk_accesses(tpk_walk *walk, const tpk_record *records, size_t count,
                             tpk_access_visitor *visit, tpk_error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (records->type == TPK_RECORD_PACKET) {
            TPK_TRY(visit_packet(walk, &records->packet[i], visit, error));
        } else if (records->type == TPK_RECORD_NODE) {
            TPK_TRY(visit_node(walk, &records->node[i], visit, error));
        } else if (records->type == TPK_RECORD_CPU_INST) {
            TPK_TRY(visit_cpu_inst(walk, &records->cpu_inst[i], visit, error));
        } else if (records->type == TPK_RECORD_THREAD_ACCESS) {
            TPK_TRY(visit_row(walk, &records->thread_access[i], visit, error));
        }
    }
    return TPK_OK;
}

tpk_status tpk_walk_transfers(tpk_walk *walk, const tpk_gpu_inst *inst,
                              const tpk_op_class *op_class, tpk_access_visitor *visit,
                              tpk_error *error)
{
    const tpk_tma *tma = &inst->extra->tma;
    for (uint32_t i = 0; i < tma->address_count && (op_class->flags & TPK_CLASS_BULK_COPY) != 0;
         i++) {
        const tpk_plain_access access = {.first = tma->addresses[i],
                                         .pc = inst->op->pc,
                                         .has_pc = true,
                                         .is_write = op_class->access != TPK_ACCESS_LOAD};
        TPK_TRY(visit_sized(walk, access, inst->op->width, visit, error));
    }
    return TPK_OK;
}

uint32_t tpk_lines_in_sector(uint32_t bytes, unsigned line_shift)
{
    const unsigned line_size = 1U << line_shift;
    uint32_t lines = 0;
    for (unsigned line = 0; bytes != 0; line++, bytes >>= line_size) {
        lines |= (uint32_t)((bytes & ((1U << line_size) - 1)) != 0) << line;
    }
    return lines;
}
