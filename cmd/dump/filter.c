#include "dump/filter.h"

tpk_status filter_start(record_filter *filter, tpk_gem5_version gem5_version, tpk_error *error)
{
    filter->gem5_version = gem5_version;
    filter->is_active =
        filter->pcs.size > 0 || filter->addresses.size > 0 || filter->opcode != NULL;
    return filter->opcode != NULL
               ? tpk_pattern_compile(&filter->pattern, filter->opcode, REG_ICASE, "--opcode", error)
               : TPK_OK;
}

void filter_free(record_filter *filter)
{
    tpk_pattern_free(&filter->pattern);
    tpk_buffer_free(&filter->pcs);
    tpk_buffer_free(&filter->addresses);
}

const char *packet_command_name(const tpk_packet *packet, tpk_gem5_version version)
{
    return (packet->present & TPK_PACKET_UNKNOWN_COMMAND) != 0
               ? "u"
               : tpk_packet_command_name(packet->command, version);
}

const char *cpu_inst_type_name(const tpk_cpu_inst *inst, tpk_gem5_version version)
{
    return (inst->present & TPK_INST_HAS_TYPE) != 0 ? tpk_cpu_inst_type_name(inst->type, version)
                                                    : NULL;
}

/* No ranges accept anything, even a value that is not `present`. */
static bool in_ranges(const tpk_buffer *list, bool present, uint64_t value)
{
    const tpk_id_range *ranges = (const tpk_id_range *)list->data;
    for (size_t i = 0; present && i < list->size / sizeof *ranges; i++) {
        if (value >= ranges[i].first && value <= ranges[i].last) {
            return true;
        }
    }
    return list->size == 0;
}

static bool opcode_matches(record_filter *filter, uint64_t key, const char *opcode)
{
    return filter->opcode == NULL ||
           (opcode != NULL && tpk_pattern_matches(&filter->pattern, key, opcode));
}

/* The library's names are constant strings, so that their addresses tell them apart. */
static bool name_matches(record_filter *filter, const char *name)
{
    return opcode_matches(filter, (uintptr_t)name, name);
}

static bool accepts_gpu_inst(record_filter *filter, const tpk_gpu_inst *inst)
{
    const tpk_gpu_op *op = inst->op;
    if (!in_ranges(&filter->pcs, true, op->pc) || !opcode_matches(filter, op->id, op->opcode)) {
        return false;
    }
    if (filter->addresses.size == 0) {
        return true;
    }
    uint64_t lanes[TPK_WARP_SIZE];
    const bool is_tma = (op->flags & TPK_OP_TMA) != 0;
    const uint64_t *addresses = is_tma ? inst->extra->tma.addresses : lanes;
    const size_t count = is_tma ? inst->extra->tma.address_count : tpk_gpu_addresses(inst, lanes);
    for (size_t i = 0; i < count; i++) {
        if (in_ranges(&filter->addresses, true, addresses[i])) {
            return true;
        }
    }
    return false;
}

static bool accepts_packet(record_filter *filter, const tpk_packet *packet)
{
    return in_ranges(&filter->pcs, (packet->present & TPK_PACKET_HAS_PC) != 0, packet->pc) &&
           in_ranges(&filter->addresses, true, packet->address) &&
           name_matches(filter, packet_command_name(packet, filter->gem5_version));
}

static bool accepts_node(record_filter *filter, const tpk_node *node)
{
    const bool has_physical = (node->present & TPK_NODE_HAS_PHYSICAL_ADDRESS) != 0;
    const bool has_virtual = (node->present & TPK_NODE_HAS_VIRTUAL_ADDRESS) != 0;
    return in_ranges(&filter->pcs, (node->present & TPK_NODE_HAS_PC) != 0, node->pc) &&
           (in_ranges(&filter->addresses, has_physical, node->physical_address) ||
            in_ranges(&filter->addresses, has_virtual, node->virtual_address)) &&
           name_matches(filter, tpk_node_type_name(node->type));
}

static bool accepts_cpu_inst(record_filter *filter, const tpk_cpu_inst *inst)
{
    bool has_address = filter->addresses.size == 0;
    for (size_t i = 0; i < inst->access_count && !has_address; i++) {
        has_address = in_ranges(&filter->addresses, true, inst->accesses[i].address);
    }
    return has_address && in_ranges(&filter->pcs, true, inst->pc) &&
           name_matches(filter, cpu_inst_type_name(inst, filter->gem5_version));
}

static bool accepts_thread_access(record_filter *filter, const tpk_thread_access *access)
{
    return in_ranges(&filter->pcs, true, access->pc) &&
           in_ranges(&filter->addresses, true, access->address) &&
           name_matches(filter, access->is_write ? "W" : "R");
}

static bool accepts(record_filter *filter, tpk_record records, size_t index)
{
    switch (records.type) {
    case TPK_RECORD_GPU_INST:
        return accepts_gpu_inst(filter, &records.gpu_inst[index]);
    case TPK_RECORD_PACKET:
        return accepts_packet(filter, &records.packet[index]);
    case TPK_RECORD_NODE:
        return accepts_node(filter, &records.node[index]);
    case TPK_RECORD_CPU_INST:
        return accepts_cpu_inst(filter, &records.cpu_inst[index]);
    default:
        return accepts_thread_access(filter, &records.thread_access[index]);
    }
}

size_t filter_run(record_filter *filter, tpk_record records, size_t count, bool accepted)
{
    size_t length = 0;
    while (length < count && accepts(filter, records, length) == accepted) {
        length++;
    }
    return length;
}
