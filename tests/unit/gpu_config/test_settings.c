/* Presets, files and overrides, through the interface that the GPU model uses. */
#include <stdio.h>
#include <stdlib.h>

#include "gpu/config/settings.h"
#include "support/testing.h"
#include "util/text.h"

static gpu_settings *settings;
static gpu_config config;
static tpk_error error;
static tpk_buffer text;

static void set_up(void)
{
    settings = gpu_settings_new();
    ck_assert_ptr_nonnull(settings);
}

static void tear_down(void)
{
    gpu_settings_free(settings);
    tpk_buffer_free(&text);
}

static void set(const char *name, const char *value)
{
    assert_ok(gpu_settings_set(settings, name, value, &error), &error);
}

static tpk_status load(const char *content)
{
    write_text("my.config", content);
    return gpu_settings_set(settings, "config", "my.config", &error);
}

static void resolve(uint32_t sm_version)
{
    assert_ok(gpu_settings_resolve(settings, sm_version, &config, &error), &error);
}

static void add_note(void *lines, const char *note)
{
    tpk_put_format(lines, "%s\n", note);
}

static const char *notes(void)
{
    text.size = 0;
    gpu_settings_visit_notes(settings, add_note, &text);
    tpk_put_byte(&text, '\0');
    return (const char *)text.data;
}

static void add_option(void *lines, const char *name, const char *value, const char *remark)
{
    tpk_put_format(lines, "-%s \"%s\" # %s\n", name, value, remark);
}

static const char *options(void)
{
    text.size = 0;
    gpu_settings_visit_options(settings, add_option, &text);
    tpk_put_byte(&text, '\0');
    return (const char *)text.data;
}

static uint64_t l2_mib(void)
{
    const gpu_cache_config *slice = &config.l2.cache;
    return (uint64_t)slice->sets * slice->ways * slice->line_bytes * config.address.channels *
               config.address.slices_per_channel >>
           20;
}

static const struct {
    const char *name;
    uint32_t sm_version, sms, l1_kib, l2_mib;
} presets[] = {
    {"v100", 70, 80, 128, 6},    {"rtx2060", 75, 30, 64, 3}, {"a100", 80, 108, 192, 40},
    {"rtx3070", 86, 46, 128, 4}, {"h100", 90, 132, 256, 50},
};

START_TEST(the_sm_version_chooses_a_preset)
{
    resolve(presets[_i].sm_version);
    ck_assert_str_eq(gpu_settings_machine(settings), presets[_i].name);
    ck_assert_uint_eq(config.sms, presets[_i].sms);
    ck_assert_uint_eq(gpu_l1_ways(&config.l1, 0) * config.l1.cache.sets * 128 / 1024,
                      presets[_i].l1_kib);
    ck_assert_uint_eq(l2_mib(), presets[_i].l2_mib);
    if (presets[_i].sm_version == 90) {
        assert_contains(notes(), "slice hash, which is not known; the polynomial one is used");
    } else {
        ck_assert_str_eq(notes(), "");
    }
}

START_TEST(another_version_gets_the_nearest_preset_and_a_note)
{
    resolve(61);
    assert_contains(notes(), "SM version 61 has no preset of its own, so v100 is used");
    resolve(89);
    ck_assert_str_eq(config.preset, "rtx3070");
    set("gpu", "A100");
    resolve(89);
    ck_assert_str_eq(config.preset, "a100");
    ck_assert_str_eq(notes(), "");
}

START_TEST(shared_memory_takes_ways_from_l1)
{
    resolve(70);
    ck_assert_uint_eq(gpu_l1_ways(&config.l1, 1), (128 - 8) * 2);
    ck_assert_uint_eq(gpu_l1_ways(&config.l1, 32 * 1024), (128 - 32) * 2);
    ck_assert_uint_eq(gpu_l1_ways(&config.l1, 32 * 1024 + 1), (128 - 64) * 2);
}

START_TEST(a_later_setting_wins_and_its_source_is_shown)
{
    set("-gpgpu_l1_latency", "11");
    assert_ok(load("# note\n-gpgpu_l1_latency 12\n-dram_latency 13\n"), &error);
    set("dram_latency", "0x10");
    resolve(80);
    ck_assert_uint_eq(config.l1.latency, 12);
    ck_assert_uint_eq(config.dram.latency, 16);
    ck_assert_uint_eq(config.sms, 108);
    ck_assert_str_eq(gpu_settings_machine(settings), "a100 with my.config and 1 option");
    assert_contains(options(), "-gpgpu_l1_latency \"12\" # my.config:2\n");
    assert_contains(options(), "-dram_latency \"0x10\" # command line\n");
    assert_contains(options(), "-gpgpu_n_clusters \"108\" # a100\n");
}

START_TEST(the_printed_options_load_as_the_same_gpu)
{
    resolve(presets[_i].sm_version);
    gpu_config printed = config;
    assert_ok(load(options()), &error);
    resolve(0);
    ck_assert_str_eq(config.preset, "custom");
    printed.preset = config.preset;
    ck_assert_mem_eq(&config, &printed, sizeof config);
    ck_assert_ptr_null(strstr(notes(), "not modelled"));
}

static const char *const spellings[] = {
    "-gpgpu_l1_latency 7\n-gpgpu_shmem_option 0,32\n-gpgpu_flush_l2_cache 1\n",
    "\xef\xbb\xbf-gpgpu_l1_latency 7\r\n\r\n-gpgpu_shmem_option 0,32\r\n-gpgpu_flush_l2_cache 1",
    "-gpgpu_l1_latency 7 -gpgpu_shmem_option 32,0 -gpgpu_flush_l2_cache",
    "\t-GPGPU_L1_LATENCY\t7 # seven\n--gpgpu_shmem_option=0, 32\n-gpgpu_flush_l2_cache = 1\n",
    "-gpgpu_l1_latency\n7\n-gpgpu_shmem_option \"0,\n   32\"\n-gpgpu_flush_l2_cache 1\n",
    "\u2013gpgpu_l1_latency\u00a07\r-gpgpu_shmem_option \u201c0,32\u201d\r-gpgpu_flush_l2_cache 1",
};

START_TEST(files_are_read_however_they_were_typed)
{
    assert_ok(load(spellings[_i]), &error);
    resolve(70);
    ck_assert_uint_eq(config.l1.latency, 7);
    ck_assert_uint_eq(config.l1.shared_option_count, 2);
    ck_assert_uint_eq(config.l1.shared_options_kib[1], 32);
    ck_assert(config.l2.flush);
}

static const char *const bad_files[][2] = {
    {"\n-gpgpu_l1_latancy 3", "my.config:2: unknown option -gpgpu_l1_latancy; did you mean "
                              "-gpgpu_l1_latency?"},
    {"-gpgpu_n_clusters 0", "my.config:1: -gpgpu_n_clusters '0' must be a whole number from 1"},
    {"", "my.config: the file is empty"},
    {"-gpgpu_n_clusters 8x", "-gpgpu_n_clusters '8x'"},
    {"-gpgpu_n_clusters -4", "-gpgpu_n_clusters '-4'"},
    {"-gpgpu_max_cycle 99999999999999999999", "-gpgpu_max_cycle"},
    {"-gpgpu_n_mem\n-dram_latency 3", "-gpgpu_n_mem needs a value"},
    {"-gpgpu_n_mem 4 4", "found '4' where an -option"},
    {"-gpgpu_dram_timing_opt \"nbk=16", "has no closing quote"},
    {"-gpgpu_dram_timing_opt nbk=16:CCD=1", "lacks the timing RRD"},
    {"-gpgpu_scheduler fastest", "must be lrr or gto"},
    {"-gpgpu_clock_domains 1000:1000:0:1000", "-gpgpu_clock_domains"},
    {"-gpgpu_clock_domains 90000:10:10:10", "200 times any other"},
    {"-gpgpu_shader_core_pipeline 2048:64", "THREADS:32"},
    {"-trace_opcode_latency_initiation_sp 2,4", "interval longer than its latency"},
    {"-gpgpu_cache:dl2 S:48:128:8,L:B:m:L:X,A:8:4,8", "powers of two"},
    {"-gpgpu_cache:dl2 S:128:128:8,L:B:m:L:P,A:8:4,8", "polynomial set index"},
    {"-gpgpu_cache:dl1 S:4:128:0,L:T:m:L:L,A:8:4,8", "number of ways"},
    {"-gpgpu_mem_addr_mapping dramid@8;RRBB", "64 of the letters"},
    {"-config my.config", "nested 8 deep"},
    {"-config missing.config", "missing.config"},
};

START_TEST(a_bad_file_is_an_error_that_names_the_place)
{
    ck_assert_int_ne(load(bad_files[_i][0]), TPK_OK);
    assert_contains(error.message, bad_files[_i][1]);
}

static const char *const conflicts[][3] = {
    {"gpgpu_n_cores_per_cluster", "100", "-gpgpu_n_clusters 80 (v100)"},
    {"gpgpu_num_reg_banks", "2", "-gpgpu_num_sched_per_core"},
    {"gpgpu_unified_l1d_size", "0", "no room for L1"},
    {"gpgpu_n_sub_partition_per_mchannel", "32", "a bank of its own"},
    {"dram_data_command_freq_ratio", "8", "-gpgpu_dram_burst_length"},
};

START_TEST(options_that_cannot_work_together_are_both_named)
{
    set(conflicts[_i][0], conflicts[_i][1]);
    ck_assert_int_eq(gpu_settings_resolve(settings, 70, &config, &error), TPK_ERROR_USAGE);
    assert_contains(error.message, conflicts[_i][0]);
    assert_contains(error.message, conflicts[_i][2]);
}

START_TEST(only_a_setting_that_matters_in_accelsim_is_noted)
{
    assert_ok(load("-gpgpu_sub_core_model 1\n-ptx_opcode_latency_sfu 9\n-gpgpu_lrc_max_merged 9\n"),
              &error);
    resolve(70);
    ck_assert_str_eq(notes(), "");

    assert_ok(load("\n-gpgpu_lrc_enabled 1\n"), &error);
    set("gpgpu_scheduler", "two_level_active:6:0:1");
    resolve(70);
    assert_contains(notes(), "-gpgpu_lrc_enabled 1 (my.config:2) is not modelled");
    assert_contains(notes(), "-gpgpu_lrc_max_merged 9 (my.config:3) is not modelled");
    assert_contains(notes(), "two_level_active:6:0:1 (command line) is not modelled; lrr is used");
}

START_TEST(resizing_an_adaptive_l1_by_its_ways_is_noted)
{
    set("gpgpu_cache:dl1", "S:4:128:16,L:T:m:L:L,A:512:8,16:0,32");
    resolve(70);
    assert_contains(notes(), "does not set L1's size");
    set("gpgpu_adaptive_cache_config", "0");
    resolve(70);
    ck_assert_str_eq(notes(), "");
    ck_assert_uint_eq(gpu_l1_ways(&config.l1, 0), 16);
}

START_TEST(former_names_still_work)
{
    assert_ok(load("-smem_latency 24\n-gpuwattch_xml_file power.xml\n"), &error);
    resolve(70);
    ck_assert_uint_eq(config.sm.shared_latency, 24);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("gpu_config");
    TCase *tests = add_case(suite, "settings");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, the_sm_version_chooses_a_preset, 0, TPK_COUNT_OF(presets));
    tcase_add_test(tests, another_version_gets_the_nearest_preset_and_a_note);
    tcase_add_test(tests, shared_memory_takes_ways_from_l1);
    tcase_add_test(tests, a_later_setting_wins_and_its_source_is_shown);
    tcase_add_loop_test(tests, the_printed_options_load_as_the_same_gpu, 0, TPK_COUNT_OF(presets));
    tcase_add_loop_test(tests, files_are_read_however_they_were_typed, 0, TPK_COUNT_OF(spellings));
    tcase_add_loop_test(tests, a_bad_file_is_an_error_that_names_the_place, 0,
                        TPK_COUNT_OF(bad_files));
    tcase_add_loop_test(tests, options_that_cannot_work_together_are_both_named, 0,
                        TPK_COUNT_OF(conflicts));
    tcase_add_test(tests, only_a_setting_that_matters_in_accelsim_is_noted);
    tcase_add_test(tests, resizing_an_adaptive_l1_by_its_ways_is_noted);
    tcase_add_test(tests, former_names_still_work);
    return suite;
}
