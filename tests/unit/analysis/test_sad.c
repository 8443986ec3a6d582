/* Every version of the sum of absolute differences that this processor runs, against a plain loop.
 */
#include "analysis/threads/sad.h"
#include "support/random.h"
#include "support/testing.h"
#include "util/error.h"
#include <stdlib.h>

enum { BLOCKS = 32, VECTORS = BLOCKS * TPK_SAD_BLOCK, MAX_WIDTH = 256 };

static const size_t widths[] = {8, 24, 32, MAX_WIDTH};

/* Vector 0 is as far from the query as can be. */
static void invent(size_t width, uint8_t *query, uint8_t *blocks, uint16_t *sums)
{
    rng random = {width};
    for (size_t k = 0; k < width; k++) {
        query[k] = one_in(&random, 2) ? UINT8_MAX : 0;
        for (size_t vector = 0; vector < VECTORS; vector++) {
            const uint8_t byte = vector == 0 ? UINT8_MAX - query[k] : (uint8_t)random_bits(&random);
            blocks[tpk_sad_place(vector, k, width)] = byte;
            sums[vector] += (uint16_t)abs(byte - query[k]);
        }
    }
}

START_TEST(kernels_agree)
{
    static uint8_t blocks[VECTORS * MAX_WIDTH];
    uint8_t query[MAX_WIDTH];
    uint16_t expected[VECTORS] = {0};
    invent(widths[_i], query, blocks, expected);
    tpk_sad_kernel *kernels[TPK_SAD_MAX_KERNELS];
    const size_t kernel_count = tpk_sad_kernels(kernels);
    for (size_t chosen = 0; chosen < VECTORS; chosen += 7) {
        const uint16_t limit = expected[chosen];
        uint32_t within = 0;
        for (size_t vector = 0; vector < VECTORS; vector++) {
            within |= (uint32_t)(expected[vector] <= limit) << vector / TPK_SAD_BLOCK;
        }
        for (size_t i = 0; i < kernel_count; i++) {
            uint16_t sums[VECTORS];
            ck_assert_uint_eq(kernels[i](blocks, BLOCKS, query, widths[_i], limit, sums), within);
            ck_assert(memcmp(sums, expected, sizeof sums) == 0);
        }
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sums of absolute differences");
    tcase_add_loop_test(add_case(suite, "kernels"), kernels_agree, 0, TPK_COUNT_OF(widths));
    return suite;
}
