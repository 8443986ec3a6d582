#include "invent.h"

#include "util/bits.h"
#include "util/error.h"
#include <stdio.h>

enum { OP_COUNT = 24, MOST_LIST_ITEMS = 40 };

static void emit(invention *trace, tpk_record_type type, const void *data)
{
    trace->emit(trace->context, &(tpk_record){type, {data}});
}

/* Every width is as likely as another, and so is its complement. */
static uint64_t any_number(invention *trace)
{
    const uint64_t bits = random_bits(&trace->random);
    const uint64_t value = bits >> random_below(&trace->random, 64);
    return one_in(&trace->random, 8) ? ~value : one_in(&trace->random, 8) ? 0 : value;
}

/* Mostly a small step, so that predictions both hit and miss. */
static uint64_t near(invention *trace, uint64_t last)
{
    return one_in(&trace->random, 8) ? any_number(trace)
                                     : last + 4 * random_below(&trace->random, 3);
}

static size_t any_length(invention *trace, uint32_t usual, uint32_t rare)
{
    return random_below(&trace->random, one_in(&trace->random, 16) ? rare : usual);
}

static uint64_t number_if(invention *trace, uint32_t is_present)
{
    return is_present != 0 ? any_number(trace) : 0;
}

static tpk_bytes bytes_of(const char *text)
{
    return (tpk_bytes){(const uint8_t *)text, strlen(text)};
}

static tpk_dim3 any_dim3(invention *trace)
{
    tpk_dim3 value;
    value.x = (uint32_t)any_number(trace);
    value.y = (uint32_t)any_number(trace);
    value.z = (uint32_t)any_number(trace);
    return value;
}

static uint32_t invent_op_flags(invention *trace)
{
    static const uint32_t rare[] = {TPK_OP_SOURCE_LINE,
                                    TPK_OP_LISTED_ADDRESSES,
                                    TPK_OP_PADDED_BASE,
                                    TPK_OP_GMMA,
                                    TPK_OP_GMMA | TPK_OP_COMMITS_GROUP,
                                    TPK_OP_REPLAY_MARKER,
                                    TPK_OP_NO_VALUES,
                                    TPK_OP_CORE,
                                    TPK_OP_VALUES,
                                    TPK_OP_TMA,
                                    TPK_OP_TRAILING_TEXT,
                                    TPK_OP_DROPPED,
                                    1U << 31};
    uint32_t flags = 0;
    while (!trace->fits_text && one_in(&trace->random, 3)) {
        flags |= RANDOM_ITEM(&trace->random, rare);
    }
    return flags | (!(flags & TPK_OP_TMA) && one_in(&trace->random, 2) ? TPK_OP_MEMORY : 0);
}

static tpk_gpu_op invent_op(invention *trace, uint64_t last_pc)
{
    static const char *const opcodes[] = {"LDG.E.64", "IMAD", "X", "NEW.OP_16x8.U8", "BRA"};
    rng *random = &trace->random;
    tpk_gpu_op op = {.flags = invent_op_flags(trace)};
    op.pc = near(trace, last_pc);
    op.opcode = RANDOM_ITEM(random, opcodes);
    op.source_line = (uint32_t)number_if(trace, op.flags & TPK_OP_SOURCE_LINE);
    op.width = !trace->fits_text ? (uint32_t)any_number(trace) : op.flags & TPK_OP_MEMORY ? 4 : 0;
    op.destination_count = (uint8_t)random_below(random, trace->fits_text ? 2 : 5);
    op.source_count = (uint8_t)random_below(random, trace->fits_text ? 5 : 13);
    for (unsigned i = 0; i < op.destination_count + op.source_count; i++) {
        op.registers[i].kind = (uint8_t)random_below(random, trace->fits_text ? 1 : 4);
        op.registers[i].number = (uint8_t)any_number(trace);
    }
    op.immediate_count = (uint8_t)(trace->fits_text ? 1 : random_below(random, 3));
    for (unsigned i = 0; i < op.immediate_count; i++) {
        const uint64_t value = any_number(trace);
        op.immediates[i] = trace->fits_text ? (int32_t)value : (int64_t)value;
    }
    op.id = tpk_gpu_op_id(&op);
    return op;
}

static void invent_addresses(invention *trace, tpk_gpu_inst *inst, uint64_t *last,
                             uint64_t *offsets)
{
    rng *random = &trace->random;
    uint64_t addresses[TPK_WARP_SIZE];
    const uint64_t stride = near(trace, 0);
    const bool is_scattered = one_in(random, 3);
    addresses[0] = *last = near(trace, *last);
    for (unsigned k = 1; k < TPK_WARP_SIZE; k++) {
        addresses[k] = is_scattered ? near(trace, addresses[k - 1]) : addresses[k - 1] + stride;
    }
    tpk_gpu_set_addresses(inst, addresses, offsets);
    if (trace->fits_text || !one_in(random, 8)) {
        return;
    }
    /* Forms that today's tracer would not choose. */
    inst->base = addresses[0];
    inst->offsets = one_in(random, 2) ? offsets : NULL;
    inst->stride = (int32_t)stride;
    if (inst->offsets != NULL) {
        const unsigned lanes = tpk_count_lanes(inst->mask);
        inst->offset_count = lanes + random_below(random, TPK_WARP_SIZE + 1 - lanes);
        for (unsigned k = 0; k < inst->offset_count; k++) {
            offsets[k] = addresses[k] - addresses[0];
        }
    }
}

typedef struct extra_memory {
    tpk_gpu_extra extra;
    tpk_register_values values[TPK_MAX_REGISTERS];
    uint64_t numbers[TPK_WARP_SIZE + TPK_MAX_REGISTERS];
} extra_memory;

static const tpk_gpu_extra *invent_extra(invention *trace, extra_memory *memory)
{
    static const char *const texts[] = {"", "STORE_DATA 1 2", "\xff\t"};
    for (size_t i = 0; i < TPK_COUNT_OF(memory->numbers); i++) {
        memory->numbers[i] = any_number(trace);
    }
    const uint64_t *n = memory->numbers;
    for (size_t i = 0; i < TPK_MAX_REGISTERS; i++) {
        memory->values[i] = (tpk_register_values){n[i] % 3 == 1 ? TPK_WARP_SIZE : 1, n + i};
    }
    memory->extra = (tpk_gpu_extra){.sm_id = (uint32_t)n[0],
                                    .warp_slot = (uint32_t)n[1],
                                    .values = memory->values,
                                    .tma = {.mbarrier = (uint32_t)n[2],
                                            .multicast = n[3] & 1,
                                            .multicast_mask = n[3] & 1 ? (uint32_t)n[4] : 0,
                                            .total_bytes = n[5],
                                            .out_of_bounds_bytes = n[6],
                                            .transfer_count = n[7] % 32 + n[8] % 3,
                                            .address_count = n[7] % 32,
                                            .addresses = n + 9},
                                    .trailing_text = bytes_of(texts[n[9] % 3])};
    return &memory->extra;
}

static unsigned next_op(rng *path, unsigned last)
{
    return one_in(path, 6) ? random_below(path, OP_COUNT) : (last + 1) % OP_COUNT;
}

/* There are few paths, so that some warps repeat others. */
static void invent_warp(invention *trace, const tpk_gpu_op *ops, uint32_t id, uint64_t *address)
{
    const rng start = {ops[0].id + random_below(&trace->random, 6)};
    rng path = start;
    const uint32_t length = random_below(&path, one_in(&path, 12) ? 6000 : 60);
    const rng first_step = path;
    tpk_warp warp = {.id = id};
    for (uint32_t i = 0, op = 0; i < length; i++, op = next_op(&path, op)) {
        (*(ops[op].flags & TPK_OP_DROPPED ? &warp.dropped_count : &warp.instruction_count))++;
    }
    emit(trace, TPK_RECORD_WARP, &warp);
    path = first_step;
    const bool diverges = one_in(&trace->random, 2);
    for (uint32_t i = 0, op = 0; i < length; i++, op = next_op(&path, op)) {
        tpk_gpu_inst inst = {.op = &ops[op], .mask = UINT32_MAX};
        uint64_t offsets[TPK_WARP_SIZE];
        extra_memory memory;
        if (diverges && one_in(&trace->random, 3)) {
            inst.mask = (uint32_t)any_number(trace);
        }
        if (inst.op->flags & TPK_OP_MEMORY) {
            invent_addresses(trace, &inst, address, offsets);
        }
        if (inst.op->flags & TPK_OP_EXTRA) {
            inst.extra = invent_extra(trace, &memory);
        }
        emit(trace, TPK_RECORD_GPU_INST, &inst);
    }
}

static void invent_blocks(invention *trace, const tpk_kernel *kernel, const tpk_gpu_op *ops)
{
    uint64_t address = 0;
    for (uint32_t x = 0; x < kernel->grid.x; x++) {
        tpk_block block = {.id = {x, 0, 0}};
        const bool is_odd = !trace->fits_text && one_in(&trace->random, 4);
        if (is_odd) {
            block.id = any_dim3(trace);
            block.has_cluster = true;
            block.cluster_id = any_dim3(trace);
            block.id_in_cluster = any_dim3(trace);
            block.rank_in_cluster = (uint32_t)any_number(trace);
        }
        emit(trace, TPK_RECORD_BLOCK, &block);
        for (uint32_t id = 0; id < kernel->block.x / TPK_WARP_SIZE; id++) {
            if (!is_odd || !one_in(&trace->random, 3)) {
                invent_warp(trace, ops, is_odd ? (uint32_t)any_number(trace) : id, &address);
            }
        }
    }
}

static void invent_kernel(invention *trace, uint64_t id, const tpk_gpu_op *ops)
{
    static const char *const names[] = {"_Z1kv", "void f<a, b>(int = 3)", "\xc3\xa9\xff"};
    static const tpk_property properties[] = {{"kernel name", NULL}, {"fork", "a = b"}, {"", ""}};
    rng *random = &trace->random;
    tpk_kernel kernel = {.id = id, .grid = {1, 1, 1}, .block = {1, 1, 1}};
    kernel.name = RANDOM_ITEM(random, names);
    kernel.grid.x = trace->fits_text + random_below(random, 5);
    kernel.block.x = TPK_WARP_SIZE * (1 + random_below(random, 4));
    kernel.stream_id = any_number(trace);
    kernel.shared_bytes = (uint32_t)any_number(trace);
    kernel.registers = (uint32_t)any_number(trace);
    kernel.sm_version = 70 + random_below(random, 20);
    kernel.shared_base = any_number(trace);
    kernel.local_base = any_number(trace);
    if (!trace->fits_text) {
        kernel.id = near(trace, id);
        kernel.file_name = one_in(random, 2) ? NULL : RANDOM_ITEM(random, names);
        kernel.layout = (uint32_t)any_number(trace);
        kernel.properties = properties;
        kernel.property_count = random_below(random, TPK_COUNT_OF(properties) + 1);
    }
    emit(trace, TPK_RECORD_KERNEL, &kernel);
    invent_blocks(trace, &kernel, ops);
}

static void invent_application(invention *trace)
{
    tpk_gpu_op ops[OP_COUNT];
    const size_t kernels = 1 + any_length(trace, 4, 20);
    for (uint64_t id = 1; id <= kernels; id++) {
        const bool is_new = id == 1 || one_in(&trace->random, 2);
        for (unsigned i = 0; is_new && i < OP_COUNT; i++) {
            ops[i] = invent_op(trace, i > 0 ? ops[i - 1].pc : 0);
        }
        while (one_in(&trace->random, 3)) {
            tpk_copy copy = {.trailing_text = one_in(&trace->random, 4) ? ",fork" : NULL};
            copy.address = any_number(trace);
            copy.size = any_number(trace);
            emit(trace, TPK_RECORD_COPY, &copy);
        }
        invent_kernel(trace, id, ops);
        if (one_in(&trace->random, 6)) {
            emit(trace, TPK_RECORD_COMMAND, &(tpk_command){"ncclAllReduce,4"});
        }
    }
}

/* Field 15, which gem5 does not define. */
static tpk_bytes invent_unknown(invention *trace)
{
    return bytes_of(!trace->fits_text && one_in(&trace->random, 50) ? "\x78\x05" : "");
}

static uint32_t invent_presence(invention *trace, uint32_t last, uint32_t all)
{
    return one_in(&trace->random, 8) ? (uint32_t)random_bits(&trace->random) & all : last;
}

static void invent_packet(invention *trace, tpk_packet *packet)
{
    const uint32_t all = TPK_PACKET_HAS_FLAGS | TPK_PACKET_HAS_ID | TPK_PACKET_HAS_PC;
    packet->present = trace->fits_text ? all : invent_presence(trace, packet->present, all);
    packet->tick = near(trace, packet->tick);
    packet->address = near(trace, packet->address);
    packet->command = one_in(&trace->random, 2) ? TPK_PACKET_READ
                      : trace->fits_text        ? TPK_PACKET_WRITE
                                                : random_below(&trace->random, 70);
    packet->size = (uint32_t)near(trace, 4);
    packet->flags = (uint32_t)number_if(trace, packet->present & TPK_PACKET_HAS_FLAGS);
    packet->id = number_if(trace, packet->present & TPK_PACKET_HAS_ID);
    packet->pc = packet->present & TPK_PACKET_HAS_PC ? near(trace, packet->pc) : 0;
    packet->unknown = invent_unknown(trace);
}

static uint32_t invent_parents(invention *trace, uint64_t sequence, uint64_t *parents)
{
    const uint32_t count = (uint32_t)any_length(trace, 3, MOST_LIST_ITEMS);
    for (uint32_t i = 0; i < count; i++) {
        parents[i] = sequence - 1 - near(trace, 0) % sequence;
    }
    return count;
}

static void invent_node(invention *trace, tpk_node *node, uint64_t parents[2][MOST_LIST_ITEMS])
{
    const uint32_t access = TPK_NODE_HAS_PHYSICAL_ADDRESS | TPK_NODE_HAS_SIZE | TPK_NODE_HAS_FLAGS;
    node->type = TPK_NODE_LOAD + random_below(&trace->random, 3);
    node->present =
        TPK_NODE_HAS_PC | TPK_NODE_HAS_WEIGHT | (node->type == TPK_NODE_COMPUTE ? 0 : access);
    if (!trace->fits_text) {
        node->present = invent_presence(trace, node->present, 2 * TPK_NODE_HAS_ADDRESS_SPACE - 1);
    }
    const uint32_t present = node->present;
    node->sequence += 1 + (uint32_t)near(trace, 0);
    node->compute_delay = near(trace, 500);
    node->pc = present & TPK_NODE_HAS_PC ? near(trace, node->pc) : 0;
    node->physical_address = number_if(trace, present & TPK_NODE_HAS_PHYSICAL_ADDRESS);
    node->virtual_address = number_if(trace, present & TPK_NODE_HAS_VIRTUAL_ADDRESS);
    node->size = (uint32_t)number_if(trace, present & TPK_NODE_HAS_SIZE);
    node->flags = (uint32_t)number_if(trace, present & TPK_NODE_HAS_FLAGS);
    node->weight = (uint32_t)number_if(trace, present & TPK_NODE_HAS_WEIGHT);
    node->address_space = (uint32_t)number_if(trace, present & TPK_NODE_HAS_ADDRESS_SPACE);
    node->order_parents = parents[0];
    node->order_count = invent_parents(trace, node->sequence, parents[0]);
    node->register_parents = parents[1];
    node->register_count = invent_parents(trace, node->sequence, parents[1]);
    node->unknown = invent_unknown(trace);
}

static void invent_cpu_inst(invention *trace, tpk_cpu_inst *inst, tpk_cpu_access *accesses)
{
    const uint32_t present = invent_presence(trace, inst->present, 2 * TPK_INST_HAS_BYTES - 1);
    inst->present = present & TPK_INST_HAS_BYTES ? present & ~TPK_INST_HAS_ENCODING : present;
    inst->pc = near(trace, inst->pc);
    inst->tick = present & TPK_INST_HAS_TICK ? near(trace, inst->tick) : 0;
    inst->encoding = (uint32_t)number_if(trace, inst->present & TPK_INST_HAS_ENCODING);
    inst->node_id = (uint32_t)number_if(trace, present & TPK_INST_HAS_NODE_ID);
    inst->cpu_id = (uint32_t)number_if(trace, present & TPK_INST_HAS_CPU_ID);
    inst->type = (uint32_t)number_if(trace, present & TPK_INST_HAS_TYPE) % 34;
    inst->flags = (uint32_t)number_if(trace, present & TPK_INST_HAS_FLAGS);
    inst->bytes = bytes_of(present & TPK_INST_HAS_BYTES ? &"\x0f\x1f\x90"[inst->pc % 4] : "");
    inst->accesses = accesses;
    inst->access_count = (uint32_t)any_length(trace, 2, MOST_LIST_ITEMS);
    for (tpk_cpu_access *access = accesses; access < accesses + inst->access_count; access++) {
        access->present = invent_presence(trace, 0, TPK_ACCESS_HAS_FLAGS);
        access->address = near(trace, access->address);
        access->size = (uint32_t)near(trace, 4);
        access->flags = (uint32_t)number_if(trace, access->present);
    }
    inst->unknown = invent_unknown(trace);
}

static void invent_thread_access(invention *trace, tpk_thread_access *access)
{
    static const char *const columns[] = {"", "", ",7", ",\"a,b\",c"};
    access->is_write = one_in(&trace->random, 3);
    access->address = near(trace, access->address);
    access->pc = near(trace, 0);
    access->size = 1U << random_below(&trace->random, 5);
    access->thread_id = near(trace, access->thread_id);
    access->block_id = near(trace, access->thread_id / 256);
    access->warp_id = near(trace, access->thread_id / 32);
    access->local_id = near(trace, access->thread_id % 256);
    access->extra_columns = bytes_of(trace->fits_text ? "" : RANDOM_ITEM(&trace->random, columns));
}

static void invent_stream(invention *trace, tpk_record_type kind)
{
    tpk_stream stream = {.holds = kind};
    if (!trace->fits_text && kind != TPK_RECORD_THREAD_ACCESS) {
        stream.name = "system.monitor";
        stream.tick_frequency = any_number(trace) | 1;
        stream.window_size = kind == TPK_RECORD_NODE ? (uint32_t)any_number(trace) | 2 : 0;
    }
    emit(trace, TPK_RECORD_STREAM, &stream);
    union {
        tpk_node node; /* the largest comes first, so that all is zeroed */
        tpk_packet packet;
        tpk_cpu_inst inst;
        tpk_thread_access access;
    } last = {0};
    uint64_t parents[2][MOST_LIST_ITEMS];
    tpk_cpu_access accesses[MOST_LIST_ITEMS] = {0};
    for (size_t left = 1 + any_length(trace, 400, 40000); left > 0; left--) {
        if (kind == TPK_RECORD_PACKET) {
            invent_packet(trace, &last.packet);
        } else if (kind == TPK_RECORD_NODE) {
            invent_node(trace, &last.node, parents);
        } else if (kind == TPK_RECORD_CPU_INST) {
            invent_cpu_inst(trace, &last.inst, accesses);
        } else {
            invent_thread_access(trace, &last.access);
        }
        emit(trace, kind, &last);
    }
}

void invent_trace(invention *trace, tpk_record_type kind)
{
    if (kind == TPK_RECORD_GPU_INST) {
        invent_application(trace);
    } else {
        invent_stream(trace, kind);
    }
}
