/* Writes a seeded gem5 trace of any length:
 *
 *   generate_gem5 SHAPE RECORDS OUTPUT [FORMAT [SEED]]
 *
 * FORMAT is gem5 by default. Without arguments, it lists the shapes. */
#include "support/random.h"
#include "util/error.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracepack.h>

enum { CLOCK = 500, LINE = 64, PROGRAM_SIZE = 6000, REGISTERS = 16, PROCESSORS = 4, WINDOW = 120 };

/* Where one processor is in the program, which is a function of the seed. */
typedef struct processor {
    uint32_t place;
    uint32_t executions[PROGRAM_SIZE];
} processor;

/* One executed instruction. */
typedef struct step {
    uint64_t pc, address;
    uint64_t traits; /* random bits that belong to the pc */
    uint32_t type;
    bool mispredicted;
} step;

typedef struct generator {
    rng random;
    uint64_t seed, index, tick, sequence;
    processor processors[PROCESSORS];
    uint64_t cursors[8];
    uint64_t writers[REGISTERS], last_store, last_load;
    uint64_t parents[8];
    tpk_cpu_access access;
    union {
        tpk_packet packet;
        tpk_node node;
        tpk_cpu_inst inst;
    };
} generator;

static uint64_t below(generator *state, uint32_t limit)
{
    return random_below(&state->random, limit);
}

/* An array walk, a stack slot, a table look-up or a far pointer. */
static uint64_t address_of(generator *state, uint64_t traits, uint32_t execution)
{
    const uint64_t base = 0x10000000 + (traits >> 40) % 512 * 0x10000;
    switch ((traits >> 32) % 8) {
    case 0:
        return base + 8 * below(state, 256);
    case 1:
        return 0x40000000 + 8 * below(state, 1 << 20);
    case 2:
    case 3:
    case 4:
        return 0x7ffff000 + (traits >> 40) % 32 * 8;
    default:
        return base + execution * (UINT64_C(8) << (traits >> 52) % 4);
    }
}

/* Runs one instruction of a program with counted loops and branches that go either way. */
static step execute(generator *state, processor *cpu)
{
    const uint64_t traits = scramble(state->seed * PROGRAM_SIZE + cpu->place);
    const uint32_t execution = cpu->executions[cpu->place]++;
    const uint32_t kind = traits % 8;
    step done = {.pc = 0x400000 + 4 * cpu->place,
                 .traits = traits,
                 .type = kind < 2    ? TPK_NODE_LOAD
                         : kind == 2 ? TPK_NODE_STORE
                                     : TPK_NODE_COMPUTE};
    done.address = kind <= 2 ? address_of(state, traits, execution) : 0;
    uint32_t next = cpu->place + 1;
    if (cpu->place % 24 == 23) {
        done.mispredicted = (execution + 1) % (2 + (traits >> 8) % 40) == 0;
        next -= done.mispredicted ? 0 : 24;
    } else if (kind == 3 && cpu->place % 24 < 20 && (traits >> 8) % 2 == 0) {
        done.mispredicted = one_in(&state->random, 8);
        next += done.mispredicted ? 3 : 0;
    }
    cpu->place = next % PROGRAM_SIZE;
    return done;
}

static void set_packet(generator *state, uint64_t wait, bool write, uint64_t address)
{
    state->tick += wait;
    state->packet = (tpk_packet){.tick = state->tick,
                                 .command = write ? TPK_PACKET_WRITE : TPK_PACKET_READ,
                                 .address = address,
                                 .size = LINE};
}

static void strided_packet(generator *state)
{
    set_packet(state, 2 * CLOCK, false, 0x80000000 + LINE * state->index);
}

static void random_packet(generator *state)
{
    const uint64_t wait = below(state, 100000);
    const bool write = one_in(&state->random, 2);
    set_packet(state, wait, write, random_bits(&state->random) >> 24);
}

static void hot_packet(generator *state)
{
    const uint64_t wait = CLOCK * below(state, 20);
    const bool write = one_in(&state->random, 3);
    const uint64_t line = scramble(state->seed + below(state, 1U << below(state, 11))) >> 36;
    set_packet(state, wait, write, LINE * line);
}

static void chasing_packet(generator *state)
{
    const uint64_t wait = CLOCK * (100 + below(state, 8));
    set_packet(state, wait, false, LINE * (scramble(state->seed + state->index % 300) >> 36));
}

/* Eight sequential streams, interleaved at random, that nothing in the record tells apart. */
static uint64_t interleave(generator *state)
{
    const uint64_t stream = below(state, TPK_COUNT_OF(state->cursors));
    const uint64_t wait = CLOCK * below(state, 6);
    const bool write = one_in(&state->random, 4);
    set_packet(state, wait, write, (stream << 30) + LINE * state->cursors[stream]++);
    return stream;
}

static void interleaved_packet(generator *state)
{
    interleave(state);
}

static void requestor_packet(generator *state)
{
    const uint64_t stream = interleave(state);
    state->packet.id = stream;
    state->packet.present = TPK_PACKET_HAS_ID | TPK_PACKET_HAS_FLAGS;
}

static void numbered_packet(generator *state)
{
    requestor_packet(state);
    state->packet.id = state->index;
}

static void noise_packet(generator *state)
{
    random_packet(state);
    state->packet.size = 1U << below(state, 7);
    state->packet.flags = (uint32_t)below(state, 4) << 8;
    state->packet.id = below(state, 16);
    state->packet.pc = below(state, UINT32_MAX);
    state->packet.present = TPK_PACKET_HAS_ID | TPK_PACKET_HAS_FLAGS | TPK_PACKET_HAS_PC;
}

static void fetch_packet(generator *state)
{
    step done = execute(state, state->processors);
    while (done.pc % 16 != 0 && !done.mispredicted) {
        done = execute(state, state->processors);
    }
    const uint64_t cycles = done.mispredicted ? 12 + below(state, 4) : 2;
    set_packet(state, CLOCK * cycles, false, done.pc / 16 * 16 - 0x3f0000);
    state->packet.size = 16;
    state->packet.pc = done.pc;
    state->packet.flags = TPK_REQUEST_INSTRUCTION_FETCH;
    state->packet.present = TPK_PACKET_HAS_FLAGS | TPK_PACKET_HAS_PC;
}

/* What a probe below several processors sees. */
static void probe_packet(generator *state)
{
    const uint64_t cpu = below(state, PROCESSORS);
    step done = execute(state, &state->processors[cpu]);
    while (done.type == TPK_NODE_COMPUTE) {
        done = execute(state, &state->processors[cpu]);
    }
    set_packet(state, CLOCK * below(state, 4), done.type == TPK_NODE_STORE,
               done.address + (cpu << 32));
    state->packet.size = 8;
    state->packet.id = 5 + cpu;
    state->packet.pc = done.pc;
    state->packet.present = TPK_PACKET_HAS_ID | TPK_PACKET_HAS_FLAGS | TPK_PACKET_HAS_PC;
}

static void set_node(generator *state, step done, uint64_t delay)
{
    state->node = (tpk_node){.sequence = ++state->sequence,
                             .pc = done.pc,
                             .type = done.type,
                             .compute_delay = delay,
                             .order_parents = state->parents,
                             .register_parents = state->parents,
                             .present = TPK_NODE_HAS_PC};
    if (done.type != TPK_NODE_COMPUTE) {
        state->node.physical_address = done.address;
        state->node.size = 8;
        state->node.flags = 74;
        state->node.present |=
            TPK_NODE_HAS_PHYSICAL_ADDRESS | TPK_NODE_HAS_SIZE | TPK_NODE_HAS_FLAGS;
    }
}

/* Order parents come first. */
static void add_parent(generator *state, uint64_t parent, bool order)
{
    tpk_node *node = &state->node;
    if (parent > 0 && node->sequence - parent < WINDOW) {
        state->parents[node->order_count + node->register_count] = parent;
        node->order_count += order;
        node->register_parents += order;
        node->register_count += !order;
    }
}

static void chain_node(generator *state)
{
    set_node(state, (step){.pc = 0x400000 + state->index % 8 * 4, .type = TPK_NODE_COMPUTE}, CLOCK);
    add_parent(state, state->sequence - 1, false);
}

static void program_node(generator *state)
{
    uint32_t weight = 0;
    step done = execute(state, state->processors);
    for (; done.traits % 8 == 7; weight++) {
        done = execute(state, state->processors);
    }
    const uint64_t stall = one_in(&state->random, 16) ? below(state, 12) : 0;
    state->sequence += weight;
    set_node(state, done, CLOCK * ((done.traits >> 16) % 3 + stall));
    state->node.weight = weight;
    state->node.present |= weight > 0 ? TPK_NODE_HAS_WEIGHT : 0;
    if (done.type == TPK_NODE_STORE) {
        add_parent(state, state->last_store, true);
        add_parent(state, state->last_load, true);
        state->last_store = state->sequence;
    }
    add_parent(state, state->writers[(done.traits >> 20) % REGISTERS], false);
    if (done.type != TPK_NODE_LOAD) {
        add_parent(state, state->writers[(done.traits >> 24) % REGISTERS], false);
    }
    state->last_load = done.type == TPK_NODE_LOAD ? state->sequence : state->last_load;
    state->writers[(done.traits >> 28) % REGISTERS] = state->sequence;
    state->sequence += done.mispredicted ? 10 + below(state, 30) : 0;
}

/* The same program, with data that mostly stays in L1. */
static void cached_node(generator *state)
{
    program_node(state);
    if (!one_in(&state->random, 100)) {
        state->node.physical_address %= 32 << 10;
    }
}

/* The same program, with its pages scattered over physical memory. */
static void virtual_node(generator *state)
{
    program_node(state);
    tpk_node *node = &state->node;
    if (node->type != TPK_NODE_COMPUTE) {
        node->virtual_address = node->physical_address;
        node->physical_address =
            scramble(node->virtual_address >> 12) >> 44 << 12 | node->virtual_address % 4096;
        node->present |= TPK_NODE_HAS_VIRTUAL_ADDRESS;
    }
}

static step random_step(generator *state)
{
    step done = {.pc = 0x400000 + 4 * below(state, 1 << 18)};
    done.type = 1 + (uint32_t)below(state, 3);
    done.address = 8 * below(state, 1 << 27);
    done.traits = random_bits(&state->random);
    return done;
}

static void add_random_parents(generator *state, uint64_t count, uint32_t reach)
{
    for (uint64_t left = count; left > 0; left--) {
        const uint64_t distance = 1 + below(state, reach);
        add_parent(state, distance < state->sequence ? state->sequence - distance : 0, left > 2);
    }
}

/* A loop of pcs, at which all else is drawn from a few values. */
static void shuffled_node(generator *state)
{
    step done = random_step(state);
    done.pc = 0x400000 + state->index % 200 * 4;
    set_node(state, done, CLOCK * below(state, 4));
    add_random_parents(state, below(state, 4), 20);
}

static void random_node(generator *state)
{
    const step done = random_step(state);
    state->sequence += below(state, 3);
    set_node(state, done, below(state, 5000));
    add_random_parents(state, below(state, 5), WINDOW - 1);
}

static void set_inst(generator *state, step done, uint32_t cpu, uint64_t wait)
{
    state->tick += wait;
    state->access = (tpk_cpu_access){.address = done.address, .size = 8};
    state->inst = (tpk_cpu_inst){.pc = done.pc,
                                 .tick = state->tick,
                                 .encoding = (uint32_t)(done.traits >> 16),
                                 .cpu_id = cpu,
                                 .type = done.type == TPK_NODE_COMPUTE ? 1 : 29 + done.type,
                                 .accesses = &state->access,
                                 .access_count = done.type != TPK_NODE_COMPUTE,
                                 .present = TPK_INST_HAS_ENCODING | TPK_INST_HAS_CPU_ID |
                                            TPK_INST_HAS_TICK | TPK_INST_HAS_TYPE};
}

static void program_inst(generator *state)
{
    const uint32_t cpu = (uint32_t)below(state, PROCESSORS);
    const step done = execute(state, &state->processors[cpu]);
    set_inst(state, done, cpu, CLOCK * below(state, 2));
}

static void random_inst(generator *state)
{
    const step done = random_step(state);
    set_inst(state, done, 0, below(state, 5000));
}

static const struct shape {
    const char *name;
    tpk_record_type holds;
    void (*next)(generator *state);
} shapes[] = {{"packet-strided", TPK_RECORD_PACKET, strided_packet},
              {"packet-random", TPK_RECORD_PACKET, random_packet},
              {"packet-hot", TPK_RECORD_PACKET, hot_packet},
              {"packet-chase", TPK_RECORD_PACKET, chasing_packet},
              {"packet-streams", TPK_RECORD_PACKET, interleaved_packet},
              {"packet-requestors", TPK_RECORD_PACKET, requestor_packet},
              {"packet-numbered", TPK_RECORD_PACKET, numbered_packet},
              {"packet-noise", TPK_RECORD_PACKET, noise_packet},
              {"packet-fetch", TPK_RECORD_PACKET, fetch_packet},
              {"packet-probe", TPK_RECORD_PACKET, probe_packet},
              {"elastic-chain", TPK_RECORD_NODE, chain_node},
              {"elastic-program", TPK_RECORD_NODE, program_node},
              {"elastic-cached", TPK_RECORD_NODE, cached_node},
              {"elastic-virtual", TPK_RECORD_NODE, virtual_node},
              {"elastic-shuffled", TPK_RECORD_NODE, shuffled_node},
              {"elastic-random", TPK_RECORD_NODE, random_node},
              {"inst-program", TPK_RECORD_CPU_INST, program_inst},
              {"inst-random", TPK_RECORD_CPU_INST, random_inst}};

static tpk_status generate(const struct shape *shape, uint64_t count, generator *state,
                           tpk_writer *writer, tpk_error *error)
{
    const tpk_stream stream = {.holds = shape->holds,
                               .name = "system.monitor",
                               .tick_frequency = TPK_DEFAULT_TICK_FREQUENCY,
                               .window_size = shape->holds == TPK_RECORD_NODE ? WINDOW : 0};
    TPK_TRY(tpk_writer_write(writer, &(tpk_record){TPK_RECORD_STREAM, {&stream}}, error));
    for (; state->index < count; state->index++) {
        shape->next(state);
        TPK_TRY(tpk_writer_write(writer, &(tpk_record){shape->holds, {&state->packet}}, error));
    }
    return tpk_writer_finish(writer, error);
}

int main(int argc, char **argv)
{
    static generator state;
    const struct shape *shape = NULL;
    for (size_t i = 0; i < TPK_COUNT_OF(shapes); i++) {
        if (argc == 1) {
            puts(shapes[i].name);
        } else if (strcmp(argv[1], shapes[i].name) == 0) {
            shape = &shapes[i];
        }
    }
    if (shape == NULL || argc < 4 || argc > 6) {
        fputs("usage: generate_gem5 SHAPE RECORDS OUTPUT [FORMAT [SEED]]\n", stderr);
        return argc == 1 ? 0 : 2;
    }
    state.seed = argc > 5 ? strtoull(argv[5], NULL, 10) : 1;
    state.random.state = state.seed;
    const tpk_write_options options = {.format = argc > 4 ? argv[4] : "gem5"};
    tpk_writer *writer = NULL;
    tpk_error error;
    const bool done =
        tpk_writer_open(argv[3], &options, &writer, &error) == TPK_OK &&
        generate(shape, strtoull(argv[2], NULL, 10), &state, writer, &error) == TPK_OK;
    if (!done) {
        fprintf(stderr, "generate_gem5: %s\n", error.message);
    }
    tpk_writer_close(writer);
    return done ? 0 : 1;
}
