/* Reads the encoding that gem5 itself writes in one straight pass. Whatever is unusual or wrong is
 * left to nanopb, and a property test holds the two equal. */
#include "formats/gem5/message.h"
#include "gem5.pb.h"
#include "util/bits.h"

/* A field that starts before `end` is read whole, so `at` may pass it by a few bytes. */
typedef struct cursor {
    const uint8_t *at, *end;
    uint32_t present;
    bool unusual;
} cursor;

TPK_INLINE uint64_t take_varint(cursor *in)
{
    if (*in->at < 0x80) {
        return *in->at++;
    }
    const uint64_t word = tpk_load64(in->at);
    const uint64_t last_bytes = ~word & 0x8080808080808080U;
    uint64_t value = word & (last_bytes ^ (last_bytes - 1)) & 0x7f7f7f7f7f7f7f7fU;
    value = (value & 0x007f007f007f007fU) | (value & 0x7f007f007f007f00U) >> 1;
    value = (value & 0x00003fff00003fffU) | (value & 0x3fff00003fff0000U) >> 2;
    value = (value & 0x000000000fffffffU) | (value & 0x0fffffff00000000U) >> 4;
    if (TPK_LIKELY(last_bytes != 0)) {
        in->at += (unsigned)__builtin_ctzll(last_bytes) / 8 + 1;
    } else {
        /* The ninth byte's top bit is both the value's and the sign of a tenth byte, a 1. */
        value |= (uint64_t)in->at[8] << 56;
        in->unusual |= in->at[8] >= 0x80 && in->at[9] != 1;
        in->at += in->at[8] >= 0x80 ? 10 : 9;
    }
    in->unusual |= in->at[-1] == 0;
    return value;
}

TPK_INLINE bool take_key(cursor *in, unsigned key)
{
    if (in->at >= in->end || *in->at != key) {
        return false;
    }
    in->at++;
    return true;
}

TPK_INLINE uint64_t required(cursor *in, unsigned number)
{
    if (TPK_UNLIKELY(!take_key(in, TPK_VARINT_KEY(number)))) {
        in->unusual = true;
        return 0;
    }
    return take_varint(in);
}

TPK_INLINE uint64_t optional(cursor *in, unsigned number, uint32_t bit)
{
    if (!take_key(in, TPK_VARINT_KEY(number))) {
        return 0;
    }
    in->present |= bit;
    return take_varint(in);
}

TPK_INLINE uint32_t narrow(cursor *in, uint64_t value)
{
    in->unusual |= value > UINT32_MAX;
    return (uint32_t)value;
}

/* The contents of a field whose key has been taken. */
TPK_INLINE cursor take_contents(cursor *in)
{
    uint64_t size = take_varint(in);
    if (in->at > in->end || size > (size_t)(in->end - in->at)) {
        in->unusual = true;
        size = 0;
    }
    in->at += size;
    return (cursor){.at = in->at - size, .end = in->at};
}

static bool all_unknown(tpk_gem5_message kind, tpk_bytes fields)
{
    tpk_span span = tpk_span_of(fields.data, fields.size);
    tpk_gem5_field field;
    while (tpk_gem5_next_field(&span, &field)) {
        if (tpk_gem5_defines(kind, field.key)) {
            return false;
        }
    }
    return !span.failed;
}

/* Takes the rest as unknown fields, and says whether all went well. */
TPK_INLINE bool finish(cursor *in, tpk_gem5_message kind, tpk_gem5_batch *batch, tpk_bytes *unknown)
{
    *unknown = (tpk_bytes){0};
    if (TPK_LIKELY(in->at >= in->end || in->unusual)) {
        return in->at == in->end && !in->unusual;
    }
    *unknown = (tpk_bytes){in->at, (size_t)(in->end - in->at)};
    return all_unknown(kind, *unknown) && tpk_gem5_keep(batch, unknown);
}

static bool decode_packet(cursor in, tpk_gem5_batch *batch)
{
    tpk_packet *packet = &batch->packets[batch->count];
    packet->tick = required(&in, tpk_gem5_Packet_tick_tag);
    packet->command = narrow(&in, required(&in, tpk_gem5_Packet_cmd_tag));
    packet->address = required(&in, tpk_gem5_Packet_addr_tag);
    packet->size = narrow(&in, required(&in, tpk_gem5_Packet_size_tag));
    packet->flags = narrow(&in, optional(&in, tpk_gem5_Packet_flags_tag, TPK_PACKET_HAS_FLAGS));
    packet->id = optional(&in, tpk_gem5_Packet_pkt_id_tag, TPK_PACKET_HAS_ID);
    packet->pc = optional(&in, tpk_gem5_Packet_pc_tag, TPK_PACKET_HAS_PC);
    packet->present = in.present;
    packet->layout = (tpk_bytes){0};
    return finish(&in, TPK_MESSAGE_PACKET, batch, &packet->unknown);
}

/* `unpacked` counts the parents that had a key each, which must be none or all. */
TPK_INLINE uint32_t take_parents(cursor *in, unsigned number, uint64_t *parents, uint32_t *unpacked)
{
    uint32_t count = 0;
    if (TPK_UNLIKELY(take_key(in, TPK_BYTES_KEY(number)))) {
        cursor list = take_contents(in);
        while (list.at < list.end) {
            parents[count++] = take_varint(&list);
        }
        in->present |= TPK_NODE_PACKED;
        in->unusual |= list.unusual || list.at != list.end || count == 0;
        return count;
    }
    while (take_key(in, TPK_VARINT_KEY(number))) {
        parents[count++] = take_varint(in);
    }
    *unpacked += count;
    return count;
}

static bool decode_node(cursor in, tpk_gem5_batch *batch)
{
    tpk_node *node = &batch->nodes[batch->count];
    uint64_t *parents = batch->parents + batch->listed;
    uint32_t unpacked = 0;
    node->sequence = required(&in, tpk_gem5_Node_seq_num_tag);
    node->type = narrow(&in, required(&in, tpk_gem5_Node_type_tag));
    node->physical_address = optional(&in, tpk_gem5_Node_p_addr_tag, TPK_NODE_HAS_PHYSICAL_ADDRESS);
    node->size = narrow(&in, optional(&in, tpk_gem5_Node_size_tag, TPK_NODE_HAS_SIZE));
    node->flags = narrow(&in, optional(&in, tpk_gem5_Node_flags_tag, TPK_NODE_HAS_FLAGS));
    node->order_parents = parents;
    node->order_count = take_parents(&in, tpk_gem5_Node_rob_dep_tag, parents, &unpacked);
    node->compute_delay = required(&in, tpk_gem5_Node_comp_delay_tag);
    parents += node->order_count;
    node->register_parents = parents;
    node->register_count = take_parents(&in, tpk_gem5_Node_reg_dep_tag, parents, &unpacked);
    node->weight = narrow(&in, optional(&in, tpk_gem5_Node_weight_tag, TPK_NODE_HAS_WEIGHT));
    node->pc = optional(&in, tpk_gem5_Node_pc_tag, TPK_NODE_HAS_PC);
    node->virtual_address = optional(&in, tpk_gem5_Node_v_addr_tag, TPK_NODE_HAS_VIRTUAL_ADDRESS);
    node->address_space =
        narrow(&in, optional(&in, tpk_gem5_Node_asid_tag, TPK_NODE_HAS_ADDRESS_SPACE));
    node->present = in.present;
    node->layout = (tpk_bytes){0};
    in.unusual |= node->type > TPK_NODE_COMPUTE || (unpacked > 0 && in.present & TPK_NODE_PACKED);
    if (!finish(&in, TPK_MESSAGE_NODE, batch, &node->unknown)) {
        return false;
    }
    batch->listed += node->order_count + node->register_count;
    return true;
}

TPK_INLINE uint32_t take_accesses(cursor *in, tpk_cpu_access *accesses)
{
    uint32_t count = 0;
    while (take_key(in, TPK_BYTES_KEY(tpk_gem5_Inst_mem_access_tag))) {
        cursor fields = take_contents(in);
        tpk_cpu_access *access = &accesses[count++];
        access->address = required(&fields, tpk_gem5_Inst_Access_addr_tag);
        access->size = narrow(&fields, required(&fields, tpk_gem5_Inst_Access_size_tag));
        access->flags = narrow(
            &fields, optional(&fields, tpk_gem5_Inst_Access_mem_flags_tag, TPK_ACCESS_HAS_FLAGS));
        access->present = fields.present;
        in->unusual |= fields.unusual || fields.at != fields.end;
    }
    return count;
}

TPK_INLINE uint64_t optional_fixed(cursor *in, unsigned key, size_t size, uint32_t bit)
{
    uint64_t value = 0;
    if (take_key(in, key)) {
        memcpy(&value, in->at, size);
        in->at += size;
        in->present |= bit;
    }
    return value;
}

static bool decode_inst(cursor in, tpk_gem5_batch *batch)
{
    tpk_cpu_inst *inst = &batch->insts[batch->count];
    inst->pc = required(&in, tpk_gem5_Inst_pc_tag);
    inst->encoding = (uint32_t)optional_fixed(&in, TPK_KEY(tpk_gem5_Inst_inst_tag, PB_WT_32BIT),
                                              sizeof(uint32_t), TPK_INST_HAS_ENCODING);
    inst->node_id = narrow(&in, optional(&in, tpk_gem5_Inst_nodeid_tag, TPK_INST_HAS_NODE_ID));
    inst->cpu_id = narrow(&in, optional(&in, tpk_gem5_Inst_cpuid_tag, TPK_INST_HAS_CPU_ID));
    inst->tick = optional_fixed(&in, TPK_KEY(tpk_gem5_Inst_tick_tag, PB_WT_64BIT), sizeof(uint64_t),
                                TPK_INST_HAS_TICK);
    inst->type = narrow(&in, optional(&in, tpk_gem5_Inst_type_tag, TPK_INST_HAS_TYPE));
    inst->flags = narrow(&in, optional(&in, tpk_gem5_Inst_inst_flags_tag, TPK_INST_HAS_FLAGS));
    inst->accesses = batch->accesses + batch->listed;
    inst->access_count = take_accesses(&in, batch->accesses + batch->listed);
    inst->bytes = (tpk_bytes){0};
    if (take_key(&in, TPK_BYTES_KEY(tpk_gem5_Inst_inst_bytes_tag))) {
        const cursor bytes = take_contents(&in);
        inst->bytes = (tpk_bytes){bytes.at, (size_t)(bytes.end - bytes.at)};
        in.present |= TPK_INST_HAS_BYTES;
        in.unusual |= !tpk_gem5_keep(batch, &inst->bytes);
    }
    inst->present = in.present;
    inst->layout = (tpk_bytes){0};
    if (!finish(&in, TPK_MESSAGE_INST, batch, &inst->unknown)) {
        return false;
    }
    batch->listed += inst->access_count;
    return true;
}

bool tpk_gem5_decode_canonical(tpk_gem5_message kind, tpk_bytes message, tpk_gem5_batch *batch)
{
    /* In a message this short, no list can be too long. */
    if (message.size > TPK_MAX_LIST_LENGTH) {
        return false;
    }
    const cursor in = {.at = message.data, .end = message.data + message.size};
    switch (kind) {
    case TPK_MESSAGE_PACKET:
        return decode_packet(in, batch);
    case TPK_MESSAGE_NODE:
        return decode_node(in, batch);
    case TPK_MESSAGE_INST:
        return decode_inst(in, batch);
    default:
        return false;
    }
}
