/* When a DRAM channel ends its requests, worked out from the command timings. */
#include "memory/dram.h"
#include "support/testing.h"

enum { CCD = 2, CCDL = 5, RRD = 6, RCD = 12, RAS = 30, RP = 11, RC = 45, WTR = 17, CL = 100 };
enum { START = 600, REQUESTS = 3 };

static const struct dram_timing timing = {
    .banks = 20,
    .bank_groups = 4,
    .group_from_low_bits = true,
    .dual_bus = true,
    .row_hits_first = true,
    .column_to_column = CCD,
    .column_to_column_in_group = CCDL,
    .activate_to_activate = RRD,
    .row_cycle = RC,
    .activate_to_read = RCD,
    .activate_to_write = RCD,
    .activate_to_precharge = RAS,
    .precharge_to_activate = RP,
    .write_to_read = WTR,
    .read_latency = CL,
    .write_latency = CL,
};

/* The requests arrive together. `columns` gives each one's column command, counted from then. */
static const struct {
    bool rows_open; /* row 0 of each bank */
    struct dram_request requests[REQUESTS];
    uint64_t columns[REQUESTS];
} cases[] = {
    {true, {{.bank = 0}, {.bank = 1}, {.bank = 18}}, {0, CCD, CCD + CCD}},
    {true, {{.bank = 0}, {.bank = 4}, {.bank = 16}}, {0, CCDL, CCDL + CCDL}},
    {false, {{.bank = 0}, {.bank = 1}, {.bank = 2}}, {RCD, RRD + RCD, RRD + RRD + RCD}},
    {false, {{.row = 1}, {.row = 2}, {.row = 3}}, {RCD, RC + RCD, RC + RC + RCD}},
    /* The third overtakes the second. */
    {false, {{.row = 1}, {.row = 2}, {.row = 1}}, {RCD, RC + RCD, RCD + CCDL}},
    {true, {{.row = 1}, {.row = 1}, {.bank = 1}}, {RP + RCD, RP + RCD + CCDL, 0}},
    /* Writes keep the bus while a read waits for it to turn round. */
    {true, {{.write = true}, {.bank = 1}, {.bank = 2, .write = true}}, {0, CCD + WTR, CCD}},
};

static void drain(struct dram_channel *dram, uint64_t now, uint64_t columns[REQUESTS])
{
    for (uint64_t time = now; time != DRAM_NEVER; time = dram_next_step(dram)) {
        struct dram_completion done;
        if (dram_step(dram, time, &done)) {
            columns[done.request.token] = done.time - CL - now;
        }
    }
}

START_TEST(commands_keep_their_distances)
{
    struct dram_channel dram;
    uint64_t columns[REQUESTS] = {0};
    ck_assert(dram_init(&dram, &timing));
    for (uint8_t bank = 0; cases[_i].rows_open && bank < timing.banks; bank++) {
        ck_assert(dram_enqueue(&dram, (struct dram_request){.bank = bank, .bursts = 1}));
    }
    drain(&dram, 0, columns);
    for (unsigned i = 0; i < REQUESTS; i++) {
        struct dram_request request = cases[_i].requests[i];
        request.token = i;
        request.bursts = 1;
        ck_assert(dram_enqueue(&dram, request));
    }
    drain(&dram, START, columns);
    for (unsigned i = 0; i < REQUESTS; i++) {
        ck_assert_uint_eq(columns[i], cases[_i].columns[i]);
    }
    dram_free(&dram);
}
END_TEST

START_TEST(a_long_idle_time_changes_nothing)
{
    struct dram_channel dram;
    uint64_t columns[REQUESTS] = {0};
    ck_assert(dram_init(&dram, &timing));
    ck_assert(dram_enqueue(&dram, (struct dram_request){.bursts = 3}));
    drain(&dram, UINT64_C(1) << 40, columns);
    ck_assert_uint_eq(columns[0], RCD + CCDL + CCDL);
    dram_free(&dram);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("dram");
    TCase *tests = add_case(suite, "dram");
    tcase_add_loop_test(tests, commands_keep_their_distances, 0, sizeof cases / sizeof *cases);
    tcase_add_test(tests, a_long_idle_time_changes_nothing);
    return suite;
}
