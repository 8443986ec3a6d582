/* The registry's snapshots, formulas and differences, and numbers as text. */
#include "stats/equation.h"
#include "stats/number.h"
#include "support/testing.h"
#include "util/emit.h"
#include "util/function_name.h"
#include <math.h>
#include <stdlib.h>

enum { MAX_WIDTH = 64 };

static struct stats_registry *registry;
static uint64_t cycles, peak, grid[2][3];
static struct stats_distribution latency;

static void set_up(void)
{
    static const char *const rows[] = {"read", "write"};
    static const char *const columns[] = {"hit", "miss"};
    cycles = 10;
    peak = 5;
    memcpy(grid, (uint64_t[2][3]){{1, 2, 1000}, {4, 8, 1000}}, sizeof grid);
    latency = (struct stats_distribution){.shift = 2};
    registry = stats_create();
    stats_scalar(registry, "cycles", &cycles, "Cycle", "");
    stats_group(registry, "cache");
    stats_add(registry,
              &(struct stats_spec){STATS_SCALAR, "peak", "", "", .counters = &peak, .level = true});
    stats_add(registry, &(struct stats_spec){STATS_VECTOR_2D, "grid", "", "", .counters = grid[0],
                                             .length = 2, .columns = 2, .stride = sizeof grid[0],
                                             .subnames = rows, .y_subnames = columns});
    stats_add(registry, &(struct stats_spec){STATS_DISTRIBUTION, "latency", "", "",
                                             .distribution = &latency});
    stats_formula(registry, "rate", "grid[*][miss] / cycles", "Ratio", "");
    ck_assert_ptr_null(stats_failure(registry));
}

static void tear_down(void)
{
    stats_destroy(registry);
}

static const double *values_of(const double *snapshot, const char *path)
{
    return snapshot + stats_find(registry, path)->offset;
}

static const struct {
    const char *text;
    double value;
} equations[] = {
    {"grid", 15},           {"grid[write]", 12},       {"cache.grid[read][miss]", 2},
    {"2 + 3 * cycles", 32}, {"(2 + 3) * rate", 5},     {"cycles - 3 - 2", 5},
    {"cycles / 5 / 2", 1},  {"1e3 * 0.5 - peak", 495},
};

START_TEST(equations_follow_arithmetic)
{
    double snapshot[MAX_WIDTH];
    stats_snapshot(registry, snapshot);
    struct stats_equation *equation = stats_equation_compile(registry, "cache", equations[_i].text);
    ck_assert_ptr_nonnull(equation);
    ck_assert_double_eq(stats_equation_element(equation, snapshot, 0, 1), equations[_i].value);
    free(equation);
}
END_TEST

static const char *const wrong_equations[] = {
    "", "1 +", "(1", "1)", "1 2", "unknown", "1 % 2", "latency", "grid[other]", "grid[read",
};

START_TEST(a_wrong_equation_is_reported)
{
    stats_formula(registry, "wrong", wrong_equations[_i], "", "");
    assert_contains(stats_failure(registry), "cache.wrong");
}
END_TEST

START_TEST(a_name_is_registered_once)
{
    stats_scalar(registry, "peak", &peak, "", "");
    assert_contains(stats_failure(registry), "the name is taken");
}
END_TEST

START_TEST(a_distribution_has_moments_and_buckets)
{
    const uint64_t samples[] = {1, 3, 5, 4 * STATS_BUCKETS + 3};
    for (size_t i = 0; i < TPK_COUNT_OF(samples); i++) {
        stats_sample(&latency, samples[i]);
    }
    double snapshot[MAX_WIDTH];
    stats_snapshot(registry, snapshot);
    const double *values = values_of(snapshot, "cache.latency");
    ck_assert_double_eq(values[STATS_MEAN], 35);
    ck_assert_double_eq_tol(values[STATS_STDEV],
                            sqrt((34 * 34 + 32 * 32 + 30 * 30 + 96 * 96) / 3.0), 1e-9);
    ck_assert_double_eq(values[STATS_FIRST_BUCKET], 2);
    ck_assert_double_eq(values[STATS_FIRST_BUCKET + STATS_BUCKETS], 1);
    char name[STATS_VALUE_NAME_SIZE];
    stats_value_name(stats_find(registry, "cache.latency"), STATS_FIRST_BUCKET + 1, name);
    ck_assert_str_eq(name, "cache.latency::4-7");
}
END_TEST

START_TEST(a_difference_keeps_levels_and_works_out_formulas_again)
{
    double before[MAX_WIDTH], after[MAX_WIDTH], difference[MAX_WIDTH], sum[MAX_WIDTH];
    stats_snapshot(registry, before);
    stats_subtract(registry, sum, before, before);
    ck_assert_double_nan(*values_of(sum, "cache.rate"));
    cycles += 4;
    peak = 7;
    grid[1][1] += 2;
    stats_snapshot(registry, after);
    stats_subtract(registry, difference, before, after);
    stats_accumulate(registry, sum, difference);
    ck_assert_double_eq(*values_of(sum, "cycles"), 4);
    ck_assert_double_eq(*values_of(sum, "cache.peak"), 7);
    ck_assert_double_eq(*values_of(sum, "cache.rate"), 0.5);
}
END_TEST

START_TEST(numbers_print_exactly)
{
    const double values[] = {0, 1e15, 0.1, 0.1 + 0.2, -2, 1e-9, NAN, INFINITY};
    tpk_buffer text = {0};
    for (size_t i = 0; i < TPK_COUNT_OF(values); i++) {
        tpk_emit_double(&(tpk_emitter){&text, .is_json = true}, values[i]);
        tpk_put_byte(&text, ' ');
    }
    stats_put_fixed(&text, 0.99996, 4);
    tpk_put_byte(&text, ' ');
    stats_put_fixed(&text, 12.0349, 2);
    tpk_put_byte(&text, '\0');
    ck_assert_str_eq((char *)text.data,
                     "0 1000000000000000 0.1 0.30000000000000004 -2 1e-09 null null 1.0000 12.03");
    tpk_buffer_free(&text);
}
END_TEST

START_TEST(an_interpolation_rounds_counts_down)
{
    double before[MAX_WIDTH], after[MAX_WIDTH], between[MAX_WIDTH];
    stats_snapshot(registry, before);
    cycles += 30;
    grid[0][1] += 5;
    stats_snapshot(registry, after);
    stats_interpolate(registry, between, before, after, 10, 30);
    ck_assert_double_eq(*values_of(between, "cycles"), 20);
    ck_assert_double_eq(*values_of(between, "cache.rate"), 11.0 / 20);
}
END_TEST

static const char *const function_names[][2] = {
    {"_Z6KernelP4Node", "Kernel"},
    {"_ZN2at6native13reduce_kernelILi512EEEvT1_", "reduce_kernel"},
    {"_ZN3fooL3barEv", "bar"},
    {"_Z99short", "_Z99short"},
    {"void at::(anonymous namespace)::fill<int, a::b>(int*)", "fill"},
    {"plain name", "plain name"},
    {"<script>", "<script>"},
};

START_TEST(a_function_is_found_in_its_full_name)
{
    const tpk_bytes found = tpk_function_name(function_names[_i][0]);
    ck_assert_uint_eq(found.size, strlen(function_names[_i][1]));
    ck_assert_mem_eq(found.data, function_names[_i][1], found.size);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("registry");
    TCase *tests = add_case(suite, "registry");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, equations_follow_arithmetic, 0, TPK_COUNT_OF(equations));
    tcase_add_loop_test(tests, a_wrong_equation_is_reported, 0, TPK_COUNT_OF(wrong_equations));
    tcase_add_test(tests, a_name_is_registered_once);
    tcase_add_test(tests, a_distribution_has_moments_and_buckets);
    tcase_add_test(tests, a_difference_keeps_levels_and_works_out_formulas_again);
    tcase_add_test(tests, numbers_print_exactly);
    tcase_add_test(tests, an_interpolation_rounds_counts_down);
    tcase_add_loop_test(tests, a_function_is_found_in_its_full_name, 0,
                        TPK_COUNT_OF(function_names));
    return suite;
}
