/* Writes records in gem5's own encoding. A property test reads it back with nanopb. */
#include "formats/gem5/message.h"
#include "gem5.pb.h"
#include "util/bits.h"

enum {
    FIELD_ROOM = 1 + TPK_MAX_VARINT_SIZE,
    SCALARS_ROOM = 16 * FIELD_ROOM,
    ACCESS_ROOM = 4 * FIELD_ROOM
};

TPK_INLINE uint8_t *put_field(uint8_t *at, unsigned number, uint64_t value)
{
    *at = (uint8_t)TPK_VARINT_KEY(number);
    return tpk_store_varint(at + 1, value);
}

TPK_INLINE uint8_t *put_if(uint8_t *at, uint32_t present, unsigned number, uint64_t value)
{
    return present != 0 ? put_field(at, number, value) : at;
}

TPK_INLINE uint8_t *put_raw(uint8_t *at, const void *data, size_t size)
{
    if (size > 0) {
        memcpy(at, data, size);
    }
    return at + size;
}

/* Puts the length before contents that were written one byte after `start`. */
static uint8_t *put_length(uint8_t *start, const uint8_t *end)
{
    const size_t size = (size_t)(end - start) - 1;
    if (size >= 0x80) {
        memmove(start + tpk_varint_size(size), start + 1, size);
    }
    return tpk_store_varint(start, size) + size;
}

static uint8_t *put_packet(uint8_t *at, const tpk_packet *packet)
{
    const uint32_t has = packet->present;
    at = put_field(at, tpk_gem5_Packet_tick_tag, packet->tick);
    at = put_field(at, tpk_gem5_Packet_cmd_tag, packet->command);
    at = put_field(at, tpk_gem5_Packet_addr_tag, packet->address);
    at = put_field(at, tpk_gem5_Packet_size_tag, packet->size);
    at = put_if(at, has & TPK_PACKET_HAS_FLAGS, tpk_gem5_Packet_flags_tag, packet->flags);
    at = put_if(at, has & TPK_PACKET_HAS_ID, tpk_gem5_Packet_pkt_id_tag, packet->id);
    at = put_if(at, has & TPK_PACKET_HAS_PC, tpk_gem5_Packet_pc_tag, packet->pc);
    return put_raw(at, packet->unknown.data, packet->unknown.size);
}

static uint8_t *put_parents(uint8_t *at, unsigned number, const uint64_t *parents, uint32_t count,
                            bool packed)
{
    if (packed && count > 0) {
        uint8_t *start = at;
        *start = (uint8_t)TPK_BYTES_KEY(number);
        at += 2;
        for (uint32_t i = 0; i < count; i++) {
            at = tpk_store_varint(at, parents[i]);
        }
        return put_length(start + 1, at);
    }
    for (uint32_t i = 0; i < count; i++) {
        at = put_field(at, number, parents[i]);
    }
    return at;
}

static uint8_t *put_node(uint8_t *at, const tpk_node *node)
{
    const uint32_t has = node->present;
    const bool packed = (has & TPK_NODE_PACKED) != 0;
    /* The first layout spends two fields on the type, so all later numbers are one higher. */
    const unsigned shift = (has & TPK_NODE_FIRST_LAYOUT) != 0;
    at = put_field(at, tpk_gem5_Node_seq_num_tag, node->sequence);
    if (shift != 0) {
        at = put_field(at, tpk_gem5_FirstNode_load_tag, node->type == TPK_NODE_LOAD);
        at = put_field(at, tpk_gem5_FirstNode_store_tag, node->type == TPK_NODE_STORE);
    } else {
        at = put_field(at, tpk_gem5_Node_type_tag, node->type);
    }
    at = put_if(at, has & TPK_NODE_HAS_PHYSICAL_ADDRESS, tpk_gem5_Node_p_addr_tag + shift,
                node->physical_address);
    at = put_if(at, has & TPK_NODE_HAS_SIZE, tpk_gem5_Node_size_tag + shift, node->size);
    at = put_if(at, has & TPK_NODE_HAS_FLAGS, tpk_gem5_Node_flags_tag + shift, node->flags);
    at = put_parents(at, tpk_gem5_Node_rob_dep_tag + shift, node->order_parents, node->order_count,
                     packed);
    at = put_field(at, tpk_gem5_Node_comp_delay_tag + shift, node->compute_delay);
    at = put_parents(at, tpk_gem5_Node_reg_dep_tag + shift, node->register_parents,
                     node->register_count, packed);
    at = put_if(at, has & TPK_NODE_HAS_WEIGHT, tpk_gem5_Node_weight_tag + shift, node->weight);
    at = put_if(at, has & TPK_NODE_HAS_PC, tpk_gem5_Node_pc_tag + shift, node->pc);
    at = put_if(at, has & TPK_NODE_HAS_VIRTUAL_ADDRESS, tpk_gem5_Node_v_addr_tag + shift,
                node->virtual_address);
    at = put_if(at, has & TPK_NODE_HAS_ADDRESS_SPACE, tpk_gem5_Node_asid_tag + shift,
                node->address_space);
    return put_raw(at, node->unknown.data, node->unknown.size);
}

static uint8_t *put_access(uint8_t *start, const tpk_cpu_access *access)
{
    *start = TPK_BYTES_KEY(tpk_gem5_Inst_mem_access_tag);
    uint8_t *at = put_field(start + 2, tpk_gem5_Inst_Access_addr_tag, access->address);
    at = put_field(at, tpk_gem5_Inst_Access_size_tag, access->size);
    at = put_if(at, access->present & TPK_ACCESS_HAS_FLAGS, tpk_gem5_Inst_Access_mem_flags_tag,
                access->flags);
    return put_length(start + 1, at);
}

static uint8_t *put_inst(uint8_t *at, const tpk_cpu_inst *inst)
{
    const uint32_t has = inst->present;
    at = put_field(at, tpk_gem5_Inst_pc_tag, inst->pc);
    if (has & TPK_INST_HAS_ENCODING) {
        *at = TPK_KEY(tpk_gem5_Inst_inst_tag, PB_WT_32BIT);
        at = put_raw(at + 1, &inst->encoding, sizeof inst->encoding);
    }
    at = put_if(at, has & TPK_INST_HAS_NODE_ID, tpk_gem5_Inst_nodeid_tag, inst->node_id);
    at = put_if(at, has & TPK_INST_HAS_CPU_ID, tpk_gem5_Inst_cpuid_tag, inst->cpu_id);
    if (has & TPK_INST_HAS_TICK) {
        *at = TPK_KEY(tpk_gem5_Inst_tick_tag, PB_WT_64BIT);
        at = put_raw(at + 1, &inst->tick, sizeof inst->tick);
    }
    at = put_if(at, has & TPK_INST_HAS_TYPE, tpk_gem5_Inst_type_tag, inst->type);
    at = put_if(at, has & TPK_INST_HAS_FLAGS, tpk_gem5_Inst_inst_flags_tag, inst->flags);
    for (uint32_t i = 0; i < inst->access_count; i++) {
        at = put_access(at, &inst->accesses[i]);
    }
    if (has & TPK_INST_HAS_BYTES) {
        *at = TPK_BYTES_KEY(tpk_gem5_Inst_inst_bytes_tag);
        at =
            put_raw(tpk_store_varint(at + 1, inst->bytes.size), inst->bytes.data, inst->bytes.size);
    }
    return put_raw(at, inst->unknown.data, inst->unknown.size);
}

static size_t room_for(const tpk_record *record)
{
    if (record->type == TPK_RECORD_PACKET) {
        return SCALARS_ROOM + record->packet->unknown.size;
    }
    if (record->type == TPK_RECORD_NODE) {
        const tpk_node *node = record->node;
        return SCALARS_ROOM + node->unknown.size +
               FIELD_ROOM * ((size_t)node->order_count + node->register_count);
    }
    const tpk_cpu_inst *inst = record->cpu_inst;
    return SCALARS_ROOM + inst->unknown.size + inst->bytes.size +
           ACCESS_ROOM * (size_t)inst->access_count;
}

void tpk_gem5_encode(tpk_record_type type, const void *record, tpk_buffer *out)
{
    uint8_t *start = tpk_buffer_reserve(out, room_for(&(tpk_record){.type = type, .data = record}));
    if (start == NULL) {
        return;
    }
    const uint8_t *end = type == TPK_RECORD_PACKET ? put_packet(start + 1, record)
                         : type == TPK_RECORD_NODE ? put_node(start + 1, record)
                                                   : put_inst(start + 1, record);
    out->size += (size_t)(put_length(start, end) - start);
}
