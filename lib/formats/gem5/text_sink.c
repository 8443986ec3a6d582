/* Prints what gem5's decoding scripts print. */
#include "formats/gem5/losses.h"
#include "formats/gem5/sink.h"
#include "util/digits.h"
#include "util/error.h"

enum {
    NUMBER_ROOM = TPK_DIGITS_ROOM,
    LINE_ROOM = 10 * NUMBER_ROOM,
    ACCESS_ROOM = 2 * NUMBER_ROOM,
    TICK_WIDTH = 20,
    TYPE_WIDTH = 10
};

typedef struct text_sink {
    tpk_gem5_sink common;
    tpk_gem5_losses losses;
} text_sink;

#define PUT_LITERAL(at, text) ((char *)memcpy(at, text, sizeof(text) - 1) + sizeof(text) - 1)

TPK_INLINE char *put_column(char *at, uint64_t value)
{
    *at = ',';
    return tpk_print_decimal(at + 1, value);
}

TPK_INLINE char *put_packet(char *at, const tpk_gem5_settings *settings, const tpk_packet *packet)
{
    const uint32_t command =
        packet->present & TPK_PACKET_UNKNOWN_COMMAND ? settings->unknown_command : packet->command;
    if (packet->present & TPK_PACKET_HAS_ID) {
        at = tpk_print_decimal(at, packet->id);
        *at++ = ',';
    }
    *at++ = command == TPK_PACKET_READ ? 'r' : command == TPK_PACKET_WRITE ? 'w' : 'u';
    at = put_column(at, packet->address);
    at = put_column(at, packet->size);
    if (packet->present & TPK_PACKET_HAS_FLAGS) {
        at = put_column(at, packet->flags);
    }
    at = put_column(at, packet->tick);
    return packet->present & TPK_PACKET_HAS_PC ? put_column(at, packet->pc) : at;
}

TPK_INLINE char *put_parents(char *at, const uint64_t *parents, uint32_t count)
{
    *at++ = ':';
    for (uint32_t i = 0; i < count; i++) {
        at = put_column(at, parents[i]);
    }
    return at;
}

TPK_INLINE char *put_node(char *at, const tpk_node *node)
{
    static const struct {
        char text[8];
        size_t size;
    } types[] = {{",INVALID", 8}, {",LOAD", 5}, {",STORE", 6}, {",COMP", 5}};
    const uint32_t type = node->type <= TPK_NODE_COMPUTE ? node->type : TPK_NODE_INVALID;
    at = tpk_print_decimal(at, node->sequence);
    at = put_column(at, node->pc);
    at = put_column(at, node->present & TPK_NODE_HAS_WEIGHT ? node->weight : 1);
    memcpy(at, types[type].text, sizeof types[type].text);
    at += types[type].size;
    if (node->present & TPK_NODE_HAS_PHYSICAL_ADDRESS) {
        at = put_column(at, node->physical_address);
    }
    if (node->present & TPK_NODE_HAS_SIZE) {
        at = put_column(at, node->size);
    }
    if (node->present & TPK_NODE_HAS_FLAGS) {
        at = put_column(at, node->flags);
    }
    at = put_column(at, node->compute_delay);
    at = put_parents(at, node->order_parents, node->order_count);
    return put_parents(at, node->register_parents, node->register_count);
}

TPK_INLINE char *put_three_digits(char *at, uint32_t value)
{
    at[0] = '0';
    at[1] = '0';
    return tpk_print_decimal(at + (value < 100) + (value < 10), value);
}

TPK_INLINE char *put_type(char *at, uint32_t type)
{
    const char *name = tpk_cpu_inst_type_name(type, TPK_GEM5_DEFAULT);
    const size_t size = strlen(name);
    at = PUT_LITERAL(at, " : ");
    memset(at, ' ', TYPE_WIDTH);
    at += size < TYPE_WIDTH ? TYPE_WIDTH - size : 0;
    return (char *)memcpy(at, name, size) + size;
}

TPK_INLINE char *put_access(char *at, const tpk_cpu_access *access)
{
    const uint64_t end = access->address + access->size;
    at = tpk_print_hex(PUT_LITERAL(at, " 0x"), access->address, 1);
    at = PUT_LITERAL(at, "-0x");
    /* The script's integers do not wrap. */
    at = end < access->address ? tpk_print_hex(PUT_LITERAL(at, "1"), end, 16)
                               : tpk_print_hex(at, end, 1);
    return PUT_LITERAL(at, ";");
}

TPK_INLINE char *put_inst(char *line, const tpk_cpu_inst *inst, uint64_t index)
{
    char *at = tpk_print_decimal(line, inst->present & TPK_INST_HAS_TICK ? inst->tick : index);
    memset(at, ' ', TICK_WIDTH);
    at = put_three_digits(PUT_LITERAL(line + TICK_WIDTH, ": ("), inst->node_id);
    at = put_three_digits(PUT_LITERAL(at, "/"), inst->cpu_id);
    at = tpk_print_hex8(PUT_LITERAL(at, ") 0x"), inst->encoding);
    at = tpk_print_hex(PUT_LITERAL(at, " @ 0x"), inst->pc, 14);
    at = PUT_LITERAL(at, " ");
    if ((inst->present & TPK_INST_HAS_TYPE) != 0 && inst->type < TPK_GEM5_SCRIPT_TYPES) {
        at = put_type(at, inst->type);
    }
    for (uint32_t i = 0; i < inst->access_count; i++) {
        at = put_access(at, &inst->accesses[i]);
    }
    return at;
}

static size_t room_for(const tpk_record *records, size_t count)
{
    size_t room = count * LINE_ROOM;
    for (size_t i = 0; i < count && records->type == TPK_RECORD_NODE; i++) {
        room +=
            NUMBER_ROOM * ((size_t)records->node[i].order_count + records->node[i].register_count);
    }
    for (size_t i = 0; i < count && records->type == TPK_RECORD_CPU_INST; i++) {
        room += ACCESS_ROOM * (size_t)records->cpu_inst[i].access_count;
    }
    return room;
}

TPK_CLONED static char *put_lines(char *at, text_sink *sink, tpk_record records, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        at = records.type == TPK_RECORD_PACKET
                 ? put_packet(at, &sink->common.settings, &records.packet[i])
             : records.type == TPK_RECORD_NODE
                 ? put_node(at, &records.node[i])
                 : put_inst(at, &records.cpu_inst[i], sink->common.written + i);
        *at++ = '\n';
    }
    return at;
}

static tpk_status put_records(tpk_gem5_sink *common, const tpk_record *records, size_t count,
                              tpk_error *error)
{
    text_sink *sink = (text_sink *)common;
    char *start = (char *)tpk_buffer_reserve(&common->pending, room_for(records, count));
    if (start == NULL) {
        return tpk_fail_memory(error);
    }
    common->pending.size += (size_t)(put_lines(start, sink, *records, count) - start);
    if (common->owns_output) {
        sink->losses |= tpk_gem5_losses_of(records, count);
    }
    return TPK_OK;
}

static void put_stream(tpk_gem5_sink *common, const tpk_stream *stream)
{
    ((text_sink *)common)->losses =
        tpk_gem5_losses_of(&(tpk_record){.type = TPK_RECORD_STREAM, .stream = stream}, 1);
}

static void report(const tpk_gem5_sink *common)
{
    tpk_gem5_losses_report(((const text_sink *)common)->losses, common->hooks);
}

const tpk_gem5_printer tpk_gem5_text_printer = {.sink_size = sizeof(text_sink),
                                                .put_stream = put_stream,
                                                .put_records = put_records,
                                                .report = report};
