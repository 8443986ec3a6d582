/* GPU traces in which every record follows from its place, so that any part can be checked. */
#ifndef TESTS_UNIT_CODEC_PLANNED_H
#define TESTS_UNIT_CODEC_PLANNED_H

#include "support/testing.h"

typedef struct plan {
    uint32_t kernels, blocks, warps; /* each within the one before */
    uint32_t length;                 /* of a warp */
    uint32_t code_size;              /* ops that a warp loops over */
    uint32_t gather_period;          /* every so many ops, one has random addresses; or 0 */
} plan;

/* A place in a planned trace, which checking a record moves on. */
typedef struct place {
    const plan *plan;
    uint64_t kernel;
    uint32_t block, warp, inst;
} place;

void write_planned(const plan *trace, const char *path, const tpk_write_options *options);

/* Whether an instruction is the one that belongs next; any other record becomes the place. */
bool follows_plan(place *at, const tpk_record *record);

/* Reads to the end or an error, and aborts the test at a record that is not as planned. */
tpk_status read_planned(const plan *trace, const char *path, const tpk_read_options *options,
                        uint64_t *instructions, tpk_error *error);

#endif
