#include "formats/proto/messages.h"

#include "util/error.h"

enum { MAX_PROPERTIES = 1 << 16 };

#define MEMBER_SIZE(type, member) sizeof(((type *)NULL)->member)

/* Each table first defines ON(call, ...) to put its message and its structure before the rest. */
#define FIELD_OF(proto, type, field, member, ...)                             \
    [tracepack_##proto##_##field##_tag] = {.name = #field,                    \
                                           .offset = offsetof(type, member),  \
                                           .size = MEMBER_SIZE(type, member), \
                                           __VA_ARGS__}
#define LIST_OF(proto, type, field, member, count, most, ...)                      \
    [tracepack_##proto##_##field##_tag] = {.name = #field,                         \
                                           .offset = offsetof(type, member),       \
                                           .size = MEMBER_SIZE(type, member[0]),   \
                                           .count_offset = offsetof(type, count),  \
                                           .count_size = MEMBER_SIZE(type, count), \
                                           .limit = (most),                        \
                                           __VA_ARGS__}
#define FLAG_OF(proto, type, field, bit) \
    [tracepack_##proto##_##field##_tag] = {.name = #field, .kind = TPK_WIRE_FLAG, .flag = (bit)}

#define FIELD(...) ON(FIELD_OF, __VA_ARGS__)
#define LIST(...) ON(LIST_OF, __VA_ARGS__)
#define FLAG(...) ON(FLAG_OF, __VA_ARGS__)

#define VARINT .kind = TPK_WIRE_VARINT
#define ZIGZAG .kind = TPK_WIRE_ZIGZAG
#define FIXED32 .kind = TPK_WIRE_FIXED32
#define FIXED64 .kind = TPK_WIRE_FIXED64
#define BOOL .kind = TPK_WIRE_BOOL
#define STRING .kind = TPK_WIRE_STRING
#define BYTES .kind = TPK_WIRE_BYTES
#define NESTED(table) .kind = TPK_WIRE_MESSAGE, .message = &(table)
#define ALWAYS .always = true
#define IF(bit) .flag = (bit)

#define MESSAGE(table, flags)                \
    {                                        \
        table, 1, TPK_COUNT_OF(table), flags \
    }

#define ON(call, ...) call(Property, tpk_property, __VA_ARGS__)
static const tpk_wire_field property_fields[] = {
    FIELD(key, key, STRING),
    FIELD(value, value, STRING),
};
static const tpk_wire_message property = MESSAGE(property_fields, 0);
#undef ON

#define ON(call, ...) call(Dim3, tpk_dim3, __VA_ARGS__)
static const tpk_wire_field dim3_fields[] = {
    FIELD(x, x, VARINT, ALWAYS),
    FIELD(y, y, VARINT, ALWAYS),
    FIELD(z, z, VARINT, ALWAYS),
};
static const tpk_wire_message dim3 = MESSAGE(dim3_fields, 0);
#undef ON

#define ON(call, ...) call(Copy, tpk_copy, __VA_ARGS__)
static const tpk_wire_field copy_fields[] = {
    FIELD(address, address, VARINT),
    FIELD(size, size, VARINT),
    FIELD(trailing_text, trailing_text, STRING),
};
#undef ON

#define ON(call, ...) call(Command, tpk_command, __VA_ARGS__)
static const tpk_wire_field command_fields[] = {
    FIELD(text, text, STRING),
};
#undef ON

#define ON(call, ...) call(Kernel, tpk_proto_kernel, __VA_ARGS__)
static const tpk_wire_field kernel_fields[] = {
    FIELD(name, record.name, STRING),
    FIELD(id, record.id, VARINT, IF(TPK_PROTO_HAS_ID)),
    FIELD(grid, record.grid, NESTED(dim3), IF(TPK_PROTO_HAS_GRID)),
    FIELD(block, record.block, NESTED(dim3), IF(TPK_PROTO_HAS_BLOCK)),
    FIELD(stream_id, record.stream_id, VARINT),
    FIELD(shared_bytes, record.shared_bytes, VARINT),
    FIELD(registers, record.registers, VARINT),
    FIELD(sm_version, record.sm_version, VARINT),
    FIELD(shared_base, record.shared_base, VARINT),
    FIELD(local_base, record.local_base, VARINT),
    FIELD(file_name, record.file_name, STRING),
    FIELD(layout, record.layout, VARINT),
    LIST(properties, record.properties, record.property_count, MAX_PROPERTIES, NESTED(property)),
};
#undef ON

#define ON(call, ...) call(Block, tpk_proto_block, __VA_ARGS__)
static const tpk_wire_field block_fields[] = {
    FIELD(id, record.id, NESTED(dim3), ALWAYS),
    FIELD(cluster_id, record.cluster_id, NESTED(dim3), IF(TPK_PROTO_HAS_CLUSTER)),
    FIELD(id_in_cluster, record.id_in_cluster, NESTED(dim3), IF(TPK_PROTO_HAS_CLUSTER)),
    FIELD(rank_in_cluster, record.rank_in_cluster, VARINT, IF(TPK_PROTO_HAS_CLUSTER)),
};
#undef ON

#define ON(call, ...) call(Warp, tpk_proto_warp, __VA_ARGS__)
static const tpk_wire_field warp_fields[] = {
    FIELD(id, record.id, VARINT),
    FIELD(instruction_count, record.instruction_count, VARINT, IF(TPK_PROTO_HAS_COUNT)),
    FIELD(dropped_count, record.dropped_count, VARINT),
};
#undef ON

#define ON(call, ...) call(GpuInstruction, tpk_proto_op, __VA_ARGS__)
static const tpk_wire_field op_fields[] = {
    FIELD(pc, op.pc, VARINT),
    FIELD(opcode, op.opcode, STRING),
    FIELD(width, op.width, VARINT),
    FIELD(source_line, op.source_line, VARINT, IF(TPK_OP_SOURCE_LINE)),
    LIST(destinations, destinations, op.destination_count, TPK_MAX_REGISTERS, STRING),
    LIST(sources, sources, op.source_count, TPK_MAX_REGISTERS, STRING),
    LIST(immediates, immediates, op.immediate_count, 2, ZIGZAG),
    FLAG(dropped, TPK_OP_DROPPED),
    FLAG(replay_marker, TPK_OP_REPLAY_MARKER),
    FIELD(commits_group, commits_group, BOOL, IF(TPK_OP_GMMA)),
    FIELD(has_addresses, has_addresses, BOOL, IF(TPK_OP_MEMORY)),
    FIELD(layout, layout, VARINT),
};
#undef ON

#define ON(call, ...) call(RegisterValues_Register, tpk_register_values, __VA_ARGS__)
static const tpk_wire_field lanes_fields[] = {
    LIST(lanes, values, count, TPK_WARP_SIZE, VARINT),
};
static const tpk_wire_message lanes = MESSAGE(lanes_fields, 0);
#undef ON

#define ON(call, ...) call(RegisterValues, tpk_proto_values, __VA_ARGS__)
static const tpk_wire_field values_fields[] = {
    LIST(registers, registers, count, TPK_MAX_REGISTERS, NESTED(lanes)),
};
static const tpk_wire_message values = MESSAGE(values_fields, 0);
#undef ON

#define ON(call, ...) call(Tma, tpk_tma, __VA_ARGS__)
static const tpk_wire_field tma_fields[] = {
    LIST(addresses, addresses, address_count, TPK_MAX_TRANSFERS, FIXED64),
    FIELD(transfer_count, transfer_count, VARINT),
    FIELD(total_bytes, total_bytes, VARINT),
    FIELD(out_of_bounds_bytes, out_of_bounds_bytes, VARINT),
    FIELD(mbarrier, mbarrier, VARINT),
    FIELD(multicast, multicast, BOOL),
    FIELD(multicast_mask, multicast_mask, VARINT),
};
static const tpk_wire_message tma = MESSAGE(tma_fields, 0);
#undef ON

#define ON(call, ...) call(AddressForm, tpk_proto_form, __VA_ARGS__)
static const tpk_wire_field form_fields[] = {
    FIELD(stride, stride, ZIGZAG, IF(TPK_PROTO_HAS_STRIDE)),
    FIELD(base, base, VARINT),
    LIST(surplus, surplus, surplus_count, TPK_WARP_SIZE, FIXED64),
};
static const tpk_wire_message form = MESSAGE(form_fields, offsetof(tpk_proto_form, present));
#undef ON

#define ON(call, ...) call(GpuInstruction, tpk_proto_execution, __VA_ARGS__)
static const tpk_wire_field execution_fields[] = {
    FIELD(mask, mask, FIXED32, ALWAYS),
    LIST(addresses, addresses, address_count, TPK_WARP_SIZE, FIXED64),
    FIELD(sm_id, extra.sm_id, VARINT, IF(TPK_OP_CORE)),
    FIELD(warp_slot, extra.warp_slot, VARINT, IF(TPK_OP_CORE)),
    FIELD(tma, extra.tma, NESTED(tma), IF(TPK_OP_TMA)),
    FIELD(trailing_text, extra.trailing_text, BYTES, IF(TPK_OP_TRAILING_TEXT)),
    FIELD(values, values, NESTED(values), IF(TPK_OP_VALUES)),
    FIELD(address_form, form, NESTED(form), IF(TPK_PROTO_HAS_FORM)),
};
#undef ON

#define ON(call, ...) call(Stream, tpk_stream, __VA_ARGS__)
static const tpk_wire_field stream_fields[] = {
    FIELD(holds, holds, VARINT),
    FIELD(name, name, STRING),
    FIELD(tick_frequency, tick_frequency, VARINT),
    FIELD(window_size, window_size, VARINT),
    FIELD(source_header, source_header, BYTES),
    LIST(properties, properties, property_count, MAX_PROPERTIES, NESTED(property)),
};
#undef ON

#define ON(call, ...) call(Packet, tpk_packet, __VA_ARGS__)
static const tpk_wire_field packet_fields[] = {
    FIELD(tick, tick, VARINT),
    FIELD(command, command, VARINT),
    FIELD(address, address, VARINT),
    FIELD(size, size, VARINT),
    FIELD(flags, flags, VARINT, IF(TPK_PACKET_HAS_FLAGS)),
    FIELD(id, id, VARINT, IF(TPK_PACKET_HAS_ID)),
    FIELD(pc, pc, VARINT, IF(TPK_PACKET_HAS_PC)),
    FLAG(unknown_command, TPK_PACKET_UNKNOWN_COMMAND),
    FIELD(unknown, unknown, BYTES),
    FIELD(layout, layout, BYTES),
};
#undef ON

#define ON(call, ...) call(Node, tpk_node, __VA_ARGS__)
static const tpk_wire_field node_fields[] = {
    FIELD(sequence, sequence, VARINT),
    FIELD(type, type, VARINT),
    FIELD(compute_delay, compute_delay, VARINT),
    LIST(order_parents, order_parents, order_count, TPK_MAX_LIST_LENGTH, VARINT),
    LIST(register_parents, register_parents, register_count, TPK_MAX_LIST_LENGTH, VARINT),
    FIELD(pc, pc, VARINT, IF(TPK_NODE_HAS_PC)),
    FIELD(physical_address, physical_address, VARINT, IF(TPK_NODE_HAS_PHYSICAL_ADDRESS)),
    FIELD(virtual_address, virtual_address, VARINT, IF(TPK_NODE_HAS_VIRTUAL_ADDRESS)),
    FIELD(size, size, VARINT, IF(TPK_NODE_HAS_SIZE)),
    FIELD(flags, flags, VARINT, IF(TPK_NODE_HAS_FLAGS)),
    FIELD(weight, weight, VARINT, IF(TPK_NODE_HAS_WEIGHT)),
    FIELD(address_space, address_space, VARINT, IF(TPK_NODE_HAS_ADDRESS_SPACE)),
    FIELD(unknown, unknown, BYTES),
    FIELD(layout, layout, BYTES),
    FLAG(packed_parents, TPK_NODE_PACKED),
    FLAG(first_layout, TPK_NODE_FIRST_LAYOUT),
};
#undef ON

#define ON(call, ...) call(CpuInstruction_Access, tpk_cpu_access, __VA_ARGS__)
static const tpk_wire_field cpu_access_fields[] = {
    FIELD(address, address, VARINT),
    FIELD(size, size, VARINT),
    FIELD(flags, flags, VARINT, IF(TPK_ACCESS_HAS_FLAGS)),
};
static const tpk_wire_message cpu_access =
    MESSAGE(cpu_access_fields, offsetof(tpk_cpu_access, present));
#undef ON

#define ON(call, ...) call(CpuInstruction, tpk_cpu_inst, __VA_ARGS__)
static const tpk_wire_field cpu_inst_fields[] = {
    FIELD(pc, pc, VARINT),
    FIELD(tick, tick, VARINT, IF(TPK_INST_HAS_TICK)),
    FIELD(encoding, encoding, VARINT, IF(TPK_INST_HAS_ENCODING)),
    FIELD(node_id, node_id, VARINT, IF(TPK_INST_HAS_NODE_ID)),
    FIELD(cpu_id, cpu_id, VARINT, IF(TPK_INST_HAS_CPU_ID)),
    FIELD(type, type, VARINT, IF(TPK_INST_HAS_TYPE)),
    FIELD(flags, flags, VARINT, IF(TPK_INST_HAS_FLAGS)),
    FIELD(encoded_bytes, bytes, BYTES, IF(TPK_INST_HAS_BYTES)),
    LIST(accesses, accesses, access_count, TPK_MAX_LIST_LENGTH, NESTED(cpu_access)),
    FIELD(unknown, unknown, BYTES),
    FIELD(layout, layout, BYTES),
};
#undef ON

#define ON(call, ...) call(ThreadAccess, tpk_thread_access, __VA_ARGS__)
static const tpk_wire_field thread_access_fields[] = {
    FIELD(is_write, is_write, BOOL),
    FIELD(address, address, VARINT),
    FIELD(size, size, VARINT),
    FIELD(thread_id, thread_id, VARINT),
    FIELD(block_id, block_id, VARINT),
    FIELD(warp_id, warp_id, VARINT),
    FIELD(local_id, local_id, VARINT),
    FIELD(pc, pc, VARINT),
    FIELD(extra_columns, extra_columns, BYTES),
};
#undef ON

const tpk_wire_message tpk_proto_op_message = MESSAGE(op_fields, offsetof(tpk_proto_op, op.flags));

const tpk_wire_message tpk_proto_messages[] = {
    [TPK_RECORD_COPY] = MESSAGE(copy_fields, 0),
    [TPK_RECORD_COMMAND] = MESSAGE(command_fields, 0),
    [TPK_RECORD_KERNEL] = MESSAGE(kernel_fields, offsetof(tpk_proto_kernel, present)),
    [TPK_RECORD_BLOCK] = MESSAGE(block_fields, offsetof(tpk_proto_block, present)),
    [TPK_RECORD_WARP] = MESSAGE(warp_fields, offsetof(tpk_proto_warp, present)),
    [TPK_RECORD_GPU_INST] = {execution_fields, TPK_PROTO_FIRST_EXECUTION_FIELD,
                             TPK_COUNT_OF(execution_fields),
                             offsetof(tpk_proto_execution, present)},
    [TPK_RECORD_STREAM] = MESSAGE(stream_fields, 0),
    [TPK_RECORD_PACKET] = MESSAGE(packet_fields, offsetof(tpk_packet, present)),
    [TPK_RECORD_NODE] = MESSAGE(node_fields, offsetof(tpk_node, present)),
    [TPK_RECORD_CPU_INST] = MESSAGE(cpu_inst_fields, offsetof(tpk_cpu_inst, present)),
    [TPK_RECORD_THREAD_ACCESS] = MESSAGE(thread_access_fields, 0),
};
