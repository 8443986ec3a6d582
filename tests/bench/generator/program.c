/* Inventing programs that look like compiled kernels: sources are mostly recent destinations, and
 * barriers stand where all warps of a block arrive. */
#include "generator.h"

#include <stdio.h>
#include <string.h>

enum { ZERO_REGISTER = 255, RECENT_COUNT = 8 };

typedef struct builder {
    program *code;
    rng random;
    uint8_t recent[RECENT_COUNT];
    unsigned written;
} builder;

typedef struct form {
    const char *opcode;
    uint8_t destinations, sources;
} form;

static const form integer_forms[] = {
    {"IMAD", 1, 3},         {"IADD3", 1, 3},        {"IMAD.WIDE", 1, 2}, {"LOP3.LUT", 1, 3},
    {"IMAD.MOV.U32", 1, 2}, {"SHF.R.S32.HI", 1, 2}, {"LEA", 1, 2},       {"SEL", 1, 2},
    {"ISETP.GE.AND", 0, 2}, {"ISETP.NE.AND", 0, 2}, {"LEA.HI.X", 1, 3},  {"MOV", 1, 1}};
static const form float_forms[] = {{"FFMA", 1, 3}, {"FFMA", 1, 3},  {"FFMA", 1, 3},
                                   {"FFMA", 1, 3}, {"FADD", 1, 2},  {"FMUL", 1, 2},
                                   {"FADD", 1, 2}, {"FMNMX", 1, 2}, {"MUFU.RCP", 1, 1}};

static uint8_t pick_source(builder *build)
{
    if (one_in(&build->random, 8)) {
        return ZERO_REGISTER;
    }
    return RANDOM_ITEM(&build->random, build->recent);
}

static step *add(builder *build, form shape, step_control control)
{
    program *code = build->code;
    step *added = &code->steps[code->step_count];
    tpk_gpu_op *op = &added->op;
    added->control = control;
    op->pc = UINT64_C(16) * code->step_count++;
    op->opcode = shape.opcode;
    op->destination_count = shape.destinations;
    op->source_count = shape.sources;
    op->immediate_count = 1;
    for (unsigned i = 0; i < shape.sources; i++) {
        op->registers[shape.destinations + i].number = pick_source(build);
    }
    if (shape.destinations > 0) {
        op->registers[0].number = (uint8_t)random_below(&build->random, code->registers - 2);
        build->recent[build->written++ % RECENT_COUNT] = op->registers[0].number;
    }
    return added;
}

static void add_arithmetic(builder *build, bool is_float, unsigned most)
{
    for (unsigned left = 1 + random_below(&build->random, most); left > 0; left--) {
        const form shape = is_float ? RANDOM_ITEM(&build->random, float_forms)
                                    : RANDOM_ITEM(&build->random, integer_forms);
        step *added = add(build, shape, STEP_PLAIN);
        if (!is_float && one_in(&build->random, 3)) {
            added->op.immediates[0] = (int64_t)random_below(&build->random, 72) - 8;
        }
    }
}

static step *add_access(builder *build, form shape, uint32_t width, step_access access)
{
    step *added = add(build, shape, STEP_PLAIN);
    added->op.flags = TPK_OP_MEMORY;
    added->op.width = width;
    added->access = access;
    added->array = random_below(&build->random, ARRAY_COUNT);
    added->offset = random_below(&build->random, 4);
    return added;
}

static void add_load(builder *build, step_access access)
{
    add_arithmetic(build, false, 3);
    if (one_in(&build->random, 4)) {
        add_access(build, (form){"LDG.E.64", 1, 1}, 8, access);
    } else {
        add_access(build, (form){"LDG.E", 1, 1}, 4, access);
    }
}

static void add_tile_exchange(builder *build)
{
    const form barrier = {"BAR.SYNC", 0, 0};
    build->code->shared_bytes = 8192;
    add_access(build, (form){"STS", 0, 2}, 4, ACCESS_SHARED);
    add(build, barrier, STEP_PLAIN);
    for (unsigned left = 2 + random_below(&build->random, 6); left > 0; left--) {
        add_access(build, (form){"LDS", 1, 1}, 4, ACCESS_SHARED);
        add_arithmetic(build, true, 6);
    }
    add(build, barrier, STEP_PLAIN);
}

static void add_regular_body(builder *build)
{
    static const step_access loads[] = {ACCESS_STREAM,    ACCESS_STREAM, ACCESS_STREAM,
                                        ACCESS_STREAM,    ACCESS_TILE,   ACCESS_TILE,
                                        ACCESS_BROADCAST, ACCESS_COLUMN};
    for (unsigned left = 2 + random_below(&build->random, 3); left > 0; left--) {
        add_load(build, RANDOM_ITEM(&build->random, loads));
    }
    if (!one_in(&build->random, 3)) {
        add_tile_exchange(build);
    }
    add_arithmetic(build, true, 20);
    add_access(build, (form){"STG.E", 0, 2}, 4, ACCESS_STREAM);
}

/* Returns the branch, for end_divergence(). */
static step *begin_divergence(builder *build)
{
    add(build, (form){"BSSY", 0, 0}, STEP_SAVE_MASK);
    add(build, (form){"ISETP.NE.AND", 0, 2}, STEP_PLAIN);
    return add(build, (form){"BRA", 0, 0}, STEP_DIVERGE);
}

static void end_divergence(builder *build, step *branch)
{
    branch->target = build->code->step_count;
    add(build, (form){"BSYNC", 0, 0}, STEP_RESTORE_MASK);
}

/* After a graph traversal: active vertices walk their edges, and update some neighbours. */
static void add_irregular_body(builder *build)
{
    add_load(build, ACCESS_STREAM);
    step *active = begin_divergence(build);
    add_load(build, ACCESS_STREAM);
    const unsigned edge_loop = build->code->step_count;
    add_load(build, ACCESS_EDGES);
    add_load(build, ACCESS_GATHER);
    step *unvisited = begin_divergence(build);
    add_load(build, ACCESS_SAME_GATHER);
    add_arithmetic(build, one_in(&build->random, 2), 6);
    if (one_in(&build->random, 3)) {
        add_access(build, (form){"RED.E.ADD.STRONG.GPU", 0, 2}, 4, ACCESS_SAME_GATHER);
    } else {
        add_access(build, (form){"STG.E.U8", 0, 2}, 1, ACCESS_SAME_GATHER);
    }
    end_divergence(build, unvisited);
    add_arithmetic(build, false, 5);
    add(build, (form){"BRA", 0, 0}, STEP_WHILE)->target = edge_loop;
    end_divergence(build, active);
    add_access(build, (form){"STG.E", 0, 2}, 4, ACCESS_STREAM)->control = STEP_SOME_LANES;
}

/* Measures a trip of the main loop, since divergence makes its length hard to foretell. */
static void choose_trips(program *code, uint64_t length)
{
    enum { SAMPLE_TRIPS = 64 };
    const launch trial = {.program = code, .warps_per_block = 1};
    code->trips = SAMPLE_TRIPS;
    const uint64_t sampled = count_instructions(start_warp(&trial, 0, 0));
    code->trips = (unsigned)(length * SAMPLE_TRIPS / (sampled + 1));
}

void invent_program(program *code, uint64_t seed, bool irregular, uint64_t length)
{
    static const char *const names[2][4] = {{"stencil", "matmul", "scale", "convolve"},
                                            {"frontier", "relax", "scatter", "rank"}};
    memset(code, 0, sizeof *code);
    builder build = {.code = code, .random = {seed}};
    const char *name = RANDOM_ITEM(&build.random, names[irregular]);
    snprintf(code->name, sizeof code->name, "_Z%zu%s_%03uPKfPfi", strlen(name) + 4, name,
             random_below(&build.random, 1000));
    code->registers = 16 + 8 * random_below(&build.random, 4);
    code->index_bits = 14 + random_below(&build.random, 8);

    add(&build, (form){"MOV", 1, 0}, STEP_PLAIN);
    add(&build, (form){"S2R", 1, 0}, STEP_PLAIN);
    add(&build, (form){"S2R", 1, 0}, STEP_PLAIN);
    add_arithmetic(&build, false, 6);
    add(&build, (form){"EXIT", 0, 0}, STEP_NO_LANE);
    const unsigned main_loop = code->step_count;
    if (irregular) {
        add_irregular_body(&build);
    } else {
        add_regular_body(&build);
    }
    add(&build, (form){"ISETP.LT.AND", 0, 2}, STEP_PLAIN);
    add(&build, (form){"BRA", 0, 0}, STEP_REPEAT)->target = main_loop;
    add(&build, (form){"EXIT", 0, 0}, STEP_PLAIN);

    for (unsigned i = 0; i < code->step_count; i++) {
        code->steps[i].op.id = tpk_gpu_op_id(&code->steps[i].op);
    }
    choose_trips(code, length);
    render_steps(code);
}
