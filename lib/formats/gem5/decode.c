/* Reads any valid record, with nanopb. */
#include "formats/gem5/message.h"
#include "gem5.pb.h"
#include "util/error.h"
#include <inttypes.h>
#include <pb_decode.h>

/* A message, parted into the fields that gem5 defines and the others. */
typedef struct parted_message {
    tpk_buffer defined, unknown;
    bool packed; /* a defined field holds bytes, which in a node are packed parents */
} parted_message;

typedef struct parent_list {
    uint64_t *parents;
    uint32_t count;
    bool overflowed;
} parent_list;

#define REQUIRE(message, field)                                                                  \
    do {                                                                                         \
        if (!(message).has_##field) {                                                            \
            return tpk_fail(error, TPK_ERROR_INPUT, "the required field " #field " is missing"); \
        }                                                                                        \
    } while (0)

#define PRESENCE(message, field, bit) ((message).has_##field ? (uint32_t)(bit) : 0)

static tpk_status run_nanopb(const parted_message *parts, const pb_msgdesc_t *fields, void *message,
                             tpk_error *error)
{
    pb_istream_t stream = pb_istream_from_buffer(parts->defined.data, parts->defined.size);
    if (!pb_decode(&stream, fields, message)) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s",
                        stream.errmsg != NULL ? stream.errmsg : "a list is damaged");
    }
    return TPK_OK;
}

static tpk_status decode_packet(const parted_message *parts, tpk_packet *packet, tpk_error *error)
{
    tpk_gem5_Packet message = tpk_gem5_Packet_init_zero;
    TPK_TRY(run_nanopb(parts, tpk_gem5_Packet_fields, &message, error));
    REQUIRE(message, tick);
    REQUIRE(message, cmd);
    REQUIRE(message, addr);
    REQUIRE(message, size);
    *packet = (tpk_packet){.tick = message.tick,
                           .command = (uint32_t)message.cmd,
                           .address = message.addr,
                           .size = (uint32_t)message.size,
                           .flags = (uint32_t)message.flags,
                           .id = message.pkt_id,
                           .pc = message.pc,
                           .present = PRESENCE(message, flags, TPK_PACKET_HAS_FLAGS) |
                                      PRESENCE(message, pkt_id, TPK_PACKET_HAS_ID) |
                                      PRESENCE(message, pc, TPK_PACKET_HAS_PC)};
    return TPK_OK;
}

static bool take_parent(pb_istream_t *stream, const pb_field_t *field, void **argument)
{
    (void)field;
    parent_list *list = *argument;
    if (stream->bytes_left == 0) {
        return true;
    }
    if (list->count == TPK_MAX_LIST_LENGTH) {
        list->overflowed = true;
        return pb_read(stream, NULL, stream->bytes_left);
    }
    return pb_decode_varint(stream, &list->parents[list->count++]);
}

/* Reads the first layout, and says the same in the current one. */
static tpk_status decode_first_node(const parted_message *parts, tpk_gem5_Node *node,
                                    tpk_error *error)
{
    tpk_gem5_FirstNode first = {.rob_dep = node->rob_dep, .reg_dep = node->reg_dep};
    TPK_TRY(run_nanopb(parts, tpk_gem5_FirstNode_fields, &first, error));
    REQUIRE(first, load);
    REQUIRE(first, store);
    node->has_type = true;
    node->type = first.load ? TPK_NODE_LOAD : first.store ? TPK_NODE_STORE : TPK_NODE_COMPUTE;
#define CARRY(field) (node->has_##field = first.has_##field, node->field = first.field)
    CARRY(seq_num);
    CARRY(p_addr);
    CARRY(size);
    CARRY(flags);
    CARRY(comp_delay);
    CARRY(weight);
    CARRY(pc);
    return TPK_OK;
}

static uint32_t node_presence(const tpk_gem5_Node *message)
{
    return PRESENCE(*message, p_addr, TPK_NODE_HAS_PHYSICAL_ADDRESS) |
           PRESENCE(*message, size, TPK_NODE_HAS_SIZE) |
           PRESENCE(*message, flags, TPK_NODE_HAS_FLAGS) |
           PRESENCE(*message, weight, TPK_NODE_HAS_WEIGHT) |
           PRESENCE(*message, pc, TPK_NODE_HAS_PC) |
           PRESENCE(*message, v_addr, TPK_NODE_HAS_VIRTUAL_ADDRESS) |
           PRESENCE(*message, asid, TPK_NODE_HAS_ADDRESS_SPACE);
}

static tpk_status decode_node(const parted_message *parts, bool first_layout, tpk_gem5_batch *batch,
                              tpk_error *error)
{
    parent_list order = {.parents = batch->parents + batch->listed};
    parent_list registers = {.parents = order.parents + TPK_MAX_LIST_LENGTH};
    tpk_gem5_Node message = {.rob_dep = {.funcs.decode = take_parent, .arg = &order},
                             .reg_dep = {.funcs.decode = take_parent, .arg = &registers}};
    TPK_TRY(first_layout ? decode_first_node(parts, &message, error)
                         : run_nanopb(parts, tpk_gem5_Node_fields, &message, error));
    REQUIRE(message, seq_num);
    REQUIRE(message, type);
    REQUIRE(message, comp_delay);
    if (message.type > TPK_NODE_COMPUTE) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "sequence number %" PRIu64 " has the unknown type %" PRIu64,
                        message.seq_num, message.type);
    }
    if (order.overflowed || registers.overflowed) {
        return tpk_fail(error, TPK_ERROR_INPUT, "a list has more than 65535 parents");
    }
    memmove(order.parents + order.count, registers.parents, registers.count * sizeof(uint64_t));
    batch->listed += order.count + registers.count;
    batch->nodes[batch->count] =
        (tpk_node){.sequence = message.seq_num,
                   .type = (uint32_t)message.type,
                   .physical_address = message.p_addr,
                   .size = (uint32_t)message.size,
                   .flags = (uint32_t)message.flags,
                   .compute_delay = message.comp_delay,
                   .weight = (uint32_t)message.weight,
                   .pc = message.pc,
                   .virtual_address = message.v_addr,
                   .address_space = (uint32_t)message.asid,
                   .order_parents = order.parents,
                   .order_count = order.count,
                   .register_parents = order.parents + order.count,
                   .register_count = registers.count,
                   .present = node_presence(&message) | (parts->packed ? TPK_NODE_PACKED : 0) |
                              (first_layout ? TPK_NODE_FIRST_LAYOUT : 0)};
    return TPK_OK;
}

static bool take_access(pb_istream_t *stream, const pb_field_t *field, void **argument)
{
    (void)field;
    tpk_gem5_batch *batch = *argument;
    tpk_gem5_Inst_Access message = tpk_gem5_Inst_Access_init_zero;
    if (!pb_decode(stream, tpk_gem5_Inst_Access_fields, &message)) {
        return false;
    }
    if (!message.has_addr || !message.has_size) {
        PB_RETURN_ERROR(stream, message.has_addr ? "the required field mem_access.size is missing"
                                                 : "the required field mem_access.addr is missing");
    }
    if (batch->insts[batch->count].access_count++ == TPK_MAX_LIST_LENGTH) {
        PB_RETURN_ERROR(stream, "the instruction has more than 65535 accesses");
    }
    batch->accesses[batch->listed++] =
        (tpk_cpu_access){.address = message.addr,
                         .size = (uint32_t)message.size,
                         .flags = (uint32_t)message.mem_flags,
                         .present = PRESENCE(message, mem_flags, TPK_ACCESS_HAS_FLAGS)};
    return true;
}

static bool take_inst_bytes(pb_istream_t *stream, const pb_field_t *field, void **argument)
{
    (void)field;
    tpk_cpu_inst *inst = *argument;
    inst->present |= TPK_INST_HAS_BYTES;
    inst->bytes = (tpk_bytes){stream->state, stream->bytes_left};
    return pb_read(stream, NULL, stream->bytes_left);
}

static tpk_status decode_inst(const parted_message *parts, tpk_gem5_batch *batch, tpk_error *error)
{
    tpk_cpu_inst *inst = &batch->insts[batch->count];
    *inst = (tpk_cpu_inst){.accesses = batch->accesses + batch->listed};
    tpk_gem5_Inst message = {.mem_access = {.funcs.decode = take_access, .arg = batch},
                             .inst_bytes = {.funcs.decode = take_inst_bytes, .arg = inst}};
    TPK_TRY(run_nanopb(parts, tpk_gem5_Inst_fields, &message, error));
    REQUIRE(message, pc);
    inst->pc = message.pc;
    inst->encoding = message.inst;
    inst->node_id = (uint32_t)message.nodeid;
    inst->cpu_id = (uint32_t)message.cpuid;
    inst->tick = message.tick;
    inst->type = (uint32_t)message.type;
    inst->flags = (uint32_t)message.inst_flags;
    inst->present |= PRESENCE(message, inst, TPK_INST_HAS_ENCODING) |
                     PRESENCE(message, nodeid, TPK_INST_HAS_NODE_ID) |
                     PRESENCE(message, cpuid, TPK_INST_HAS_CPU_ID) |
                     PRESENCE(message, tick, TPK_INST_HAS_TICK) |
                     PRESENCE(message, type, TPK_INST_HAS_TYPE) |
                     PRESENCE(message, inst_flags, TPK_INST_HAS_FLAGS);
    return tpk_gem5_keep(batch, &inst->bytes) ? TPK_OK : tpk_fail_memory(error);
}

/* nanopb drops unknown fields, and refuses a known number with another wire type, which gem5's
 * library takes as unknown. So it is shown the defined fields only. */
static tpk_status part_message(tpk_gem5_message kind, tpk_bytes message, parted_message *parts,
                               tpk_error *error)
{
    tpk_span span = tpk_span_of(message.data, message.size);
    tpk_gem5_field field;
    while (tpk_gem5_next_field(&span, &field)) {
        const bool defined = tpk_gem5_defines(kind, field.key);
        tpk_put_bytes(defined ? &parts->defined : &parts->unknown, field.whole.data,
                      field.whole.size);
        parts->packed |= defined && (field.key & 7) == PB_WT_STRING;
    }
    if (span.failed) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the message is damaged: it is not valid protobuf");
    }
    return parts->defined.failed || parts->unknown.failed ? tpk_fail_memory(error) : TPK_OK;
}

static tpk_status decode_parts(tpk_gem5_message kind, const parted_message *parts,
                               tpk_gem5_batch *batch, tpk_error *error)
{
    tpk_bytes *unknown = NULL;
    if (kind == TPK_MESSAGE_PACKET) {
        TPK_TRY(decode_packet(parts, &batch->packets[batch->count], error));
        unknown = &batch->packets[batch->count].unknown;
    } else if (kind == TPK_MESSAGE_INST) {
        TPK_TRY(decode_inst(parts, batch, error));
        unknown = &batch->insts[batch->count].unknown;
    } else {
        TPK_TRY(decode_node(parts, kind == TPK_MESSAGE_FIRST_NODE, batch, error));
        unknown = &batch->nodes[batch->count].unknown;
    }
    *unknown = tpk_gem5_content(&parts->unknown);
    return tpk_gem5_keep(batch, unknown) ? TPK_OK : tpk_fail_memory(error);
}

tpk_status tpk_gem5_decode(tpk_gem5_message kind, tpk_bytes message, tpk_gem5_batch *batch,
                           tpk_error *error)
{
    parted_message parts = {0};
    tpk_status status = part_message(kind, message, &parts, error);
    if (status == TPK_OK) {
        status = decode_parts(kind, &parts, batch, error);
    }
    tpk_buffer_free(&parts.defined);
    tpk_buffer_free(&parts.unknown);
    return status;
}
