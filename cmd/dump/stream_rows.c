#include "dump/stream_rows.h"

#include "dump/filter.h"

#define TABLE(type, ...) ROW_KIND(type, 0, false, __VA_ARGS__)
#define NUMBER(name, width)               \
    {                                     \
        name, width, ROW_RIGHT, CLI_PLAIN \
    }
#define LIST(column_name)                          \
    {                                              \
        .name = (column_name), .flags = ROW_COMMAS \
    }

static const row_kind stream_kind = {"stream", 0, true,
                                     (const row_column[]){{"holds", 0, ROW_BARE, CLI_BOLD},
                                                          {.name = "name"},
                                                          {.name = "tick_frequency"},
                                                          {.name = "window_size"},
                                                          {.name = "gem5_version"},
                                                          {0}}};
static const row_kind packet_kind =
    TABLE("packet", NUMBER("tick", 15), {"command", 17, 0, CLI_GREEN}, NUMBER("code", 4),
          {"address", 14, 0, CLI_CYAN}, NUMBER("size", 4), {"pc", 14, 0, CLI_YELLOW},
          NUMBER("id", 4), {"flags", 10, 0, CLI_PLAIN}, {.name = "flag_names", .flags = ROW_BARE},
          {.name = "unknown_fields"});
static const row_kind node_kind =
    TABLE("node", NUMBER("sequence", 10), {"node_type", 9, 0, CLI_GREEN}, {"pc", 14, 0, CLI_YELLOW},
          NUMBER("weight", 6), NUMBER("delay", 8), {"address", 14, 0, CLI_CYAN}, NUMBER("size", 4),
          {"flags", 10, 0, CLI_PLAIN}, LIST("order_parents"), LIST("register_parents"),
          {.name = "flag_names"}, {.name = "virtual_address"}, {.name = "address_space"},
          {.name = "unknown_fields"});
static const row_kind cpu_inst_kind = TABLE(
    "cpu_instruction", NUMBER("tick", 15), NUMBER("node", 4), NUMBER("cpu", 3),
    {"pc", 14, 0, CLI_YELLOW}, {"encoding", 10, 0, CLI_PLAIN}, {"class", 17, 0, CLI_GREEN},
    NUMBER("code", 4), {.name = "flags"}, {.name = "bytes"}, {"addresses", 0, ROW_COMMAS, CLI_CYAN},
    LIST("sizes"), LIST("access_flags"), {.name = "flag_names"}, {.name = "unknown_fields"});
static const row_kind thread_access_kind =
    TABLE("thread_access", NUMBER("thread", 8), NUMBER("position", 8), {"rw", 2, 0, CLI_GREEN},
          {"address", 14, 0, CLI_CYAN}, NUMBER("size", 4), NUMBER("block", 6), NUMBER("warp", 6),
          NUMBER("local", 5), {"pc", 10, 0, CLI_YELLOW}, {.name = "extra_columns"});

void stream_put_heading(row_printer *row, const tpk_stream *stream, const char *gem5_release)
{
    const row_kind *holds = stream->holds == TPK_RECORD_PACKET     ? &packet_kind
                            : stream->holds == TPK_RECORD_NODE     ? &node_kind
                            : stream->holds == TPK_RECORD_CPU_INST ? &cpu_inst_kind
                                                                   : &thread_access_kind;
    if (row->notation != ROW_CSV) {
        row_begin(row, &stream_kind);
        row_name(row, holds->type);
        row_text(row, stream->name);
        row_number_if(row, stream->tick_frequency != 0, stream->tick_frequency);
        row_number_if(row, stream->window_size != 0, stream->window_size);
        row_name(row, gem5_release);
        row_properties(row, stream->properties, stream->property_count);
        row_end(row);
    }
    row_put_names(row, holds);
}

static void put_flag_names(row_printer *row, uint32_t flags)
{
    const char *names[32];
    size_t count = 0;
    for (; flags != 0; flags &= flags - 1) {
        names[count] = tpk_request_flag_name(tpk_first_lane(flags));
        count += names[count] != NULL;
    }
    if (row_list_begin(row, count)) {
        for (size_t i = 0; i < count; i++) {
            row_item_name(row, names[i]);
        }
        row_list_end(row);
    }
}

void stream_put_packet(row_printer *row, const tpk_packet *packet, tpk_gem5_version version)
{
    const uint32_t present = packet->present;
    row_begin(row, &packet_kind);
    row_number(row, packet->tick);
    row_name(row, packet_command_name(packet, version));
    row_number_if(row, (present & TPK_PACKET_UNKNOWN_COMMAND) == 0, packet->command);
    row_hex(row, packet->address);
    row_number(row, packet->size);
    row_hex_if(row, (present & TPK_PACKET_HAS_PC) != 0, packet->pc);
    row_number_if(row, (present & TPK_PACKET_HAS_ID) != 0, packet->id);
    row_hex_if(row, (present & TPK_PACKET_HAS_FLAGS) != 0, packet->flags);
    put_flag_names(row, packet->flags);
    row_bytes(row, packet->unknown);
    row_end(row);
}

void stream_put_node(row_printer *row, const tpk_node *node)
{
    const uint32_t present = node->present;
    row_begin(row, &node_kind);
    row_number(row, node->sequence);
    row_name(row, tpk_node_type_name(node->type));
    row_hex_if(row, (present & TPK_NODE_HAS_PC) != 0, node->pc);
    row_number_if(row, (present & TPK_NODE_HAS_WEIGHT) != 0, node->weight);
    row_number(row, node->compute_delay);
    row_hex_if(row, (present & TPK_NODE_HAS_PHYSICAL_ADDRESS) != 0, node->physical_address);
    row_number_if(row, (present & TPK_NODE_HAS_SIZE) != 0, node->size);
    row_hex_if(row, (present & TPK_NODE_HAS_FLAGS) != 0, node->flags);
    row_number_list(row, node->order_parents, node->order_count);
    row_number_list(row, node->register_parents, node->register_count);
    put_flag_names(row, node->flags);
    row_hex_if(row, (present & TPK_NODE_HAS_VIRTUAL_ADDRESS) != 0, node->virtual_address);
    row_number_if(row, (present & TPK_NODE_HAS_ADDRESS_SPACE) != 0, node->address_space);
    row_bytes(row, node->unknown);
    row_end(row);
}

/* Three lists of equal length, and the names of the flags that any access has. */
static void put_accesses(row_printer *row, const tpk_cpu_access *accesses, size_t count)
{
    uint32_t all_flags = 0;
    if (row_list_begin(row, count)) {
        for (size_t i = 0; i < count; i++) {
            row_item_hex(row, accesses[i].address);
        }
        row_list_end(row);
    }
    if (row_list_begin(row, count)) {
        for (size_t i = 0; i < count; i++) {
            row_item_number(row, accesses[i].size);
        }
        row_list_end(row);
    }
    if (row_list_begin(row, count)) {
        for (size_t i = 0; i < count; i++) {
            const bool has_flags = (accesses[i].present & TPK_ACCESS_HAS_FLAGS) != 0;
            has_flags ? row_item_hex(row, accesses[i].flags) : row_item_absent(row);
            all_flags |= accesses[i].flags;
        }
        row_list_end(row);
    }
    put_flag_names(row, all_flags);
}

void stream_put_cpu_inst(row_printer *row, const tpk_cpu_inst *inst, tpk_gem5_version version)
{
    const uint32_t present = inst->present;
    row_begin(row, &cpu_inst_kind);
    row_number_if(row, (present & TPK_INST_HAS_TICK) != 0, inst->tick);
    row_number_if(row, (present & TPK_INST_HAS_NODE_ID) != 0, inst->node_id);
    row_number_if(row, (present & TPK_INST_HAS_CPU_ID) != 0, inst->cpu_id);
    row_hex(row, inst->pc);
    row_hex_if(row, (present & TPK_INST_HAS_ENCODING) != 0, inst->encoding);
    row_name(row, cpu_inst_type_name(inst, version));
    row_number_if(row, (present & TPK_INST_HAS_TYPE) != 0, inst->type);
    row_hex_if(row, (present & TPK_INST_HAS_FLAGS) != 0, inst->flags);
    row_bytes(row, inst->bytes);
    put_accesses(row, inst->accesses, inst->access_count);
    row_bytes(row, inst->unknown);
    row_end(row);
}

void stream_put_thread_access(row_printer *row, const tpk_thread_access *access, uint64_t position)
{
    const tpk_bytes extra = access->extra_columns;
    row_begin(row, &thread_access_kind);
    row_number(row, access->thread_id);
    row_number(row, position);
    row_name(row, access->is_write ? "W" : "R");
    row_hex(row, access->address);
    row_number(row, access->size);
    row_number(row, access->block_id);
    row_number(row, access->warp_id);
    row_number(row, access->local_id);
    row_hex(row, access->pc);
    if (extra.size > 0) {
        row_text_bytes(row, (tpk_bytes){extra.data + 1, extra.size - 1}); /* less the first comma */
    }
    row_end(row);
}
