/* The trace generator invents small GPU programs, and runs their control flow and addressing. */
#ifndef TESTS_BENCH_GENERATOR_H
#define TESTS_BENCH_GENERATOR_H

#include "support/random.h"
#include <tracepack.h>
#include <tracepack/output.h>

enum { MAX_STEPS = 512, MAX_NESTING = 4, ARRAY_COUNT = 4 };

typedef enum step_control {
    STEP_PLAIN,
    STEP_NO_LANE,    /* its predicate is false in every lane */
    STEP_SOME_LANES, /* its predicate depends on data */
    STEP_DIVERGE,    /* some lanes go on; if none does, the warp goes to `target` */
    STEP_WHILE,      /* some lanes go back to `target` */
    STEP_SAVE_MASK,
    STEP_RESTORE_MASK,
    STEP_REPEAT /* the end of the main loop */
} step_control;

typedef enum step_access {
    ACCESS_STREAM,    /* a[thread + trip * threads] */
    ACCESS_TILE,      /* two rows of 16 elements */
    ACCESS_COLUMN,    /* one row for each lane */
    ACCESS_BROADCAST, /* one element for all lanes */
    ACCESS_SHARED,
    ACCESS_GATHER,      /* a[i], with a new i for each lane */
    ACCESS_SAME_GATHER, /* b[i], with the i of the last gather */
    ACCESS_EDGES        /* each lane walks its own list, and the lists adjoin */
} step_access;

typedef struct step {
    tpk_gpu_op op;
    step_control control;
    step_access access;
    unsigned target, array, offset;
    /* The text before the mask, between mask and addresses, and after them. */
    struct {
        char text[64];
        size_t size;
    } parts[3];
} step;

typedef struct program {
    char name[64];
    step steps[MAX_STEPS];
    unsigned step_count, registers, shared_bytes;
    unsigned trips;      /* of the main loop */
    unsigned index_bits; /* gathers stay within 2^index_bits elements */
} program;

typedef struct launch {
    const program *program;
    tpk_kernel kernel;
    unsigned warps_per_block;
    uint64_t seed;
    uint64_t arrays[ARRAY_COUNT];
} launch;

/* One warp's place in its program. Small, so that thousands can take turns. */
typedef struct warp {
    const launch *launch;
    rng branches;
    uint64_t gather;
    uint32_t block, id, next_step, trip, inner_trip, mask;
    uint32_t depth, saved_masks[MAX_NESTING];
} warp;

/* A program whose warps execute about `length` instructions. */
void invent_program(program *code, uint64_t seed, bool irregular, uint64_t length);

warp start_warp(const launch *call, uint32_t block, uint32_t id);

/* Executes one instruction and returns its step, or NULL at the end. Without `offsets`, only the op
 * and the mask are set. */
const step *step_warp(warp *runner, tpk_gpu_inst *inst, uint64_t offsets[TPK_WARP_SIZE]);

uint64_t count_instructions(warp runner);

/* Accel-Sim's text, as tracer version 5 writes it. None of it goes through the library's printer,
 * so that it can test the library. */
void render_steps(program *code);
uint64_t text_size_of_block(const launch *call, uint32_t block);
tpk_status print_grouped(const launch *call, tpk_output *output, tpk_error *error);
/* With `resident` warps taking turns, as on a GPU. */
tpk_status print_raw(const launch *call, size_t resident, tpk_output *output, tpk_error *error);

tpk_status write_launch(const launch *call, tpk_writer *writer, tpk_error *error);

#endif
