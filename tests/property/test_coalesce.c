/* Sectors and bank conflicts against a count byte by byte and word by word. */
#include "support/random.h"
#include "support/testing.h"
#include "util/bits.h"
#include "util/error.h"
#include <tracepack/coalesce.h>

enum { TRIALS = 3000, MEMORY_SIZE = 8192, WORD_SIZE = 4 };

typedef struct trial {
    tpk_gpu_inst inst;
    unsigned count;
    uint64_t addresses[TPK_WARP_SIZE], offsets[TPK_WARP_SIZE];
} trial;

static const tpk_gpu_op load = {.opcode = "LDG.E", .flags = TPK_OP_MEMORY};

static void draw(rng *random, trial *made)
{
    const uint32_t masks[] = {UINT32_MAX, 0xffff, (uint32_t)random_bits(random), 0x100, 0};
    static const uint32_t strides[] = {0, 1, 4, 8, 12, 16, 33, 128};
    static const uint32_t scatters[] = {1, 1, 40, 3000};
    const uint32_t stride = RANDOM_ITEM(random, strides);
    const uint32_t scatter = RANDOM_ITEM(random, scatters);
    const uint64_t base = 1 + random_below(random, 256);
    made->inst = (tpk_gpu_inst){.op = &load, .mask = RANDOM_ITEM(random, masks)};
    made->count = tpk_count_lanes(made->inst.mask);
    for (unsigned k = 0; k < made->count; k++) {
        made->addresses[k] = base + k * stride + random_below(random, scatter);
    }
    tpk_gpu_set_addresses(&made->inst, made->addresses, made->offsets);
}

START_TEST(sectors_hold_the_touched_bytes_highest_first)
{
    rng random = {scramble(_i)};
    const tpk_op_class op_class = {.space = TPK_SPACE_GLOBAL, .width = 1U << _i};
    for (int i = 0; i < TRIALS; i++) {
        trial made;
        draw(&random, &made);
        uint32_t expected[MEMORY_SIZE / TPK_SECTOR_SIZE] = {0};
        for (unsigned k = 0; k < made.count * op_class.width; k++) {
            const uint64_t byte = made.addresses[k / op_class.width] + k % op_class.width;
            expected[byte / TPK_SECTOR_SIZE] |= 1U << byte % TPK_SECTOR_SIZE;
        }
        tpk_sector sectors[TPK_MAX_SECTORS];
        uint64_t nulls = 0;
        unsigned left = tpk_coalesce(&made.inst, &op_class, sectors, &nulls);
        bool agrees = true;
        for (size_t at = 0; agrees && at < TPK_COUNT_OF(expected); at++) {
            agrees =
                expected[at] == 0 || (left-- > 0 && sectors[left].address == at * TPK_SECTOR_SIZE &&
                                      sectors[left].bytes == expected[at]);
        }
        ck_assert_msg(agrees && left == 0, "trial %d", i);
    }
}
END_TEST

static const unsigned bank_counts[] = {1, 16, 32, 33, TPK_MAX_SHARED_BANKS};

START_TEST(the_fullest_bank_gives_the_cycles)
{
    rng random = {scramble(_i)};
    const unsigned banks = bank_counts[_i];
    for (int i = 0; i < TRIALS; i++) {
        trial made;
        draw(&random, &made);
        bool seen[MEMORY_SIZE / WORD_SIZE] = {0};
        unsigned depths[TPK_MAX_SHARED_BANKS] = {0};
        unsigned expected = 1;
        for (unsigned k = 0; k < made.count; k++) {
            const uint64_t word = made.addresses[k] / WORD_SIZE;
            const unsigned depth = depths[word % banks] += !seen[word];
            seen[word] = true;
            expected = depth > expected ? depth : expected;
        }
        ck_assert_uint_eq(tpk_shared_cycles(&made.inst, banks), expected);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("coalescing");
    TCase *tests = add_case(suite, "brute force");
    tcase_add_loop_test(tests, sectors_hold_the_touched_bytes_highest_first, 0, 5);
    tcase_add_loop_test(tests, the_fullest_bank_gives_the_cycles, 0, TPK_COUNT_OF(bank_counts));
    return suite;
}
