/* The first four presets have the figures of Accel-Sim 1.x's tested configurations, and h100 those
 * of Accel-Sim 2.0 but for the dependent-issue overhead. */
#include "presets.h"

#include <string.h>

const gpu_preset gpu_presets[GPU_PRESET_COUNT] = {
    {"v100", 70}, {"rtx2060", 75}, {"a100", 80}, {"rtx3070", 86}, {"h100", 90},
};

#define ROW_BITS "dramid@8;00000000.00000000.00000000.00000000.0000RRRR.RRRRRRRR.R"
#define BANK_AT_BIT_8 ROW_BITS "BBBCCCB.CCCSSSSS"
#define BANK_AT_BIT_7 ROW_BITS "BBBCCCC.BCCSSSSS"
#define L1(ways, mshrs) "S:4:128:" ways ",L:T:m:L:L,A:" mshrs ",16:0,32"
#define L2(sets, ways, index, mshrs) \
    "S:" sets ":128:" ways ",L:B:m:L:" index ",A:" mshrs ":4,32:0,32"
#define DRAM(ccd, rrd, rcd, ras, rp, rc, cl, wl, cdlr, wr, ccdl, rtpl)                         \
    "nbk=16:CCD=" #ccd ":RRD=" #rrd ":RCD=" #rcd ":RAS=" #ras ":RP=" #rp ":RC=" #rc ":CL=" #cl \
    ":WL=" #wl ":CDLR=" #cdlr ":WR=" #wr ":nbkgrp=4:CCDL=" #ccdl ":RTPL=" #rtpl
#define GDDR6 DRAM(4, 12, 24, 55, 24, 78, 24, 8, 10, 24, 6, 4)
#define UNIT(name, latency) ("1,4," #latency ",4,4," #name)
#define TIMING(unit) "trace_opcode_latency_initiation_" unit
#define ALL(value) value, value, value, value, value

/* Columns: v100, rtx2060, a100, rtx3070, h100. NULL keeps Accel-Sim's default. */
static const struct {
    const char *option;
    const char *values[GPU_PRESET_COUNT];
} rows[] = {
    {"gpgpu_compute_capability_major", {"7", "7", "8", "8", "9"}},
    {"gpgpu_compute_capability_minor", {"0", "5", "0", "6", "0"}},
    {"gpgpu_n_clusters", {"80", "30", "108", "46", "132"}},
    {"gpgpu_n_cores_per_cluster", {ALL("1")}},
    {"gpgpu_clock_domains",
     {"1132:1132:1132:850", "1365:1365:1365:3500.5", "1410:1410:1410:1512", "1132:1132:1132:3500.5",
      "1980:3960:3960:3106"}},
    {"gpgpu_kernel_launch_latency", {"5000", "5000", "5000", "5000", "3000"}},
    {"gpgpu_max_concurrent_kernel", {"128", "128", NULL, "128", "128"}},

    {"gpgpu_shader_core_pipeline", {"2048:32", "1024:32", "2048:32", "1536:32", "2048:32"}},
    {"gpgpu_shader_cta", {"32", "16", "32", "32", "32"}},
    {"gpgpu_shader_registers", {ALL("65536")}},
    {"gpgpu_registers_per_block", {ALL("65536")}},
    {"gpgpu_num_sched_per_core", {ALL("4")}},
    {"gpgpu_scheduler", {ALL("lrr")}},
    {"gpgpu_sub_core_model", {ALL("1")}},
    {"gpgpu_max_insn_issue_per_warp", {ALL("1")}},
    {"gpgpu_inst_fetch_throughput", {ALL("4")}},
    {"gpgpu_perfect_inst_const_cache", {ALL("1")}},
    {"gpgpu_cache:il1", {ALL("N:64:128:16,L:R:f:N:L,S:2:48,4")}},
    /* A real H100 issues a dependent instruction as soon as the unit's latency has passed. */
    {"tpk_dependent_issue_overhead", {"5", "5", "5", "5", "0"}},
    {"gpgpu_pipeline_widths", {ALL("4,4,4,4,4,4,4,4,4,4,8,4,4")}},
    {"gpgpu_num_reg_banks", {"16", "8", "32", "8", "64"}},
    {"gpgpu_reg_file_port_throughput", {ALL("2")}},
    {"gpgpu_enable_specialized_operand_collector", {ALL("0")}},
    {"gpgpu_operand_collector_num_units_gen", {ALL("8")}},
    {"gpgpu_operand_collector_num_in_ports_gen", {ALL("8")}},
    {"gpgpu_operand_collector_num_out_ports_gen", {ALL("8")}},

    {"gpgpu_num_int_units", {ALL("4")}},
    {"gpgpu_num_sp_units", {ALL("4")}},
    {"gpgpu_num_dp_units", {ALL("4")}},
    {"gpgpu_num_sfu_units", {ALL("4")}},
    {"gpgpu_num_tensor_core_units", {ALL("4")}},
    {"gpgpu_tensor_core_avail", {ALL("1")}},
    {TIMING("int"), {"2,2", "2,2", "4,2", "2,2", "4,2"}},
    {TIMING("sp"), {"2,2", "2,2", "4,2", "2,1", "4,2"}},
    {TIMING("dp"), {"8,4", "64,64", "6,4", "64,64", "8,2"}},
    {TIMING("sfu"), {"20,8", "21,8", "23,8", "21,8", "23,8"}},
    {TIMING("tensor"), {"2,2", "16,16", "12,8", "32,32", "12,4"}},
    {"specialized_unit_1", {ALL(UNIT(BRA, 4))}},
    {"specialized_unit_2", {ALL(UNIT(TEX, 200))}},
    {TIMING("spec_op_2"), {ALL("200,4")}},
    {"specialized_unit_3",
     {UNIT(TENSOR, 8), UNIT(TENSOR, 16), UNIT(TENSOR, 12), UNIT(TENSOR, 32), UNIT(TENSOR, 12)}},
    {TIMING("spec_op_3"), {"2,2", "16,16", "12,8", "32,32", "12,4"}},
    {"specialized_unit_4", {NULL, UNIT(UDP, 4), UNIT(UDP, 4), UNIT(UDP, 4), UNIT(UDP, 4)}},
    {TIMING("spec_op_4"), {NULL, "4,1", "4,1", "4,1", "4,1"}},
    {"specialized_unit_5", {NULL, NULL, NULL, NULL, UNIT(GMMA, 128)}},
    {TIMING("spec_op_5"), {NULL, NULL, NULL, NULL, "128,32"}},

    {"gpgpu_shmem_size", {"98304", "65536", "167936", "102400", "233472"}},
    {"gpgpu_shmem_sizeDefault", {"98304", "65536", "167936", "102400", "233472"}},
    {"gpgpu_smem_latency", {"20", "30", "28", "29", "29"}},
    {"gpgpu_shmem_num_banks", {ALL("32")}},
    {"gpgpu_shmem_limited_broadcast", {ALL("0")}},
    {"gpgpu_shmem_warp_parts", {ALL("1")}},
    {"gpgpu_coalesce_arch", {"70", "75", "80", "86", "90"}},
    {"gpgpu_adaptive_cache_config", {ALL("1")}},
    {"gpgpu_unified_l1d_size", {"128", "96", "192", "128", "256"}},
    {"gpgpu_shmem_option",
     {"0,8,16,32,64,96", "32,64", "0,8,16,32,64,164", "0,8,16,32,64,100", "0,8,16,32,64,228"}},
    {"gpgpu_cache:dl1",
     {L1("64", "512:8"), L1("64", "256:32"), L1("64", "512:64"), L1("256", "384:48"),
      L1("64", "512:64")}},
    {"gpgpu_l1_latency", {"20", "32", "34", "39", "41"}},
    {"gpgpu_l1_banks", {ALL("4")}},
    {"gpgpu_l1_cache_write_ratio", {"25", "25", "0", "25", "25"}},
    {"gpgpu_flush_l1_cache", {ALL("1")}},

    {"network_mode", {ALL("2")}},
    {"icnt_flit_size", {ALL("40")}},
    {"icnt_in_buffer_limit", {ALL("512")}},
    {"icnt_out_buffer_limit", {ALL("512")}},
    {"gpgpu_n_cluster_ejection_buffer_size", {ALL("32")}},
    {"gpgpu_n_ldst_response_buffer_size", {NULL, NULL, NULL, NULL, "32"}},

    {"gpgpu_n_mem", {"32", "12", "40", "16", "40"}},
    {"gpgpu_n_sub_partition_per_mchannel", {"2", "2", "4", "2", "2"}},
    {"gpgpu_memory_partition_indexing", {"2", "0", "0", "2", "6"}},
    {"gpgpu_mem_addr_mapping",
     {BANK_AT_BIT_8, BANK_AT_BIT_7, BANK_AT_BIT_7, BANK_AT_BIT_7, BANK_AT_BIT_7}},
    {"gpgpu_cache:dl2",
     {L2("32", "24", "P", "192"), L2("64", "16", "P", "192"), L2("128", "16", "X", "192"),
      L2("64", "16", "P", "192"), L2("256", "20", "X", "384")}},
    {"gpgpu_cache:dl2_texture_only", {ALL("0")}},
    {"gpgpu_l2_rop_latency", {"160", "194", "200", "187", "237"}},
    {"gpgpu_dram_partition_queues", {ALL("64:64:64:64")}},

    {"dram_latency", {"100", "96", "190", "254", "194"}},
    {"gpgpu_dram_timing_opt",
     {DRAM(1, 3, 12, 28, 12, 40, 12, 2, 3, 10, 2, 3), GDDR6,
      DRAM(1, 7, 22, 50, 22, 72, 22, 4, 5, 19, 4, 7), GDDR6,
      DRAM(1, 6, 19, 45, 19, 50, 19, 6, 8, 21, 6, 8)}},
    {"gpgpu_dram_buswidth", {"16", "2", "16", "2", "8"}},
    {"gpgpu_dram_burst_length", {"2", "16", "2", "16", "4"}},
    {"dram_data_command_freq_ratio", {"2", "4", "2", "4", "2"}},
    {"dram_dual_bus_interface", {"1", "0", "1", "0", "1"}},
    {"dram_bnkgrp_indexing_policy", {ALL("1")}},
    {"gpgpu_frfcfs_dram_sched_queue_size", {"64", "64", "64", "64", "128"}},
    {"gpgpu_dram_return_queue_size", {"192", "192", "192", "192", "384"}},
};

const gpu_preset *gpu_preset_nearest(uint32_t sm_version)
{
    size_t i = GPU_PRESET_COUNT - 1;
    while (i > 0 && gpu_presets[i].sm_version > sm_version) {
        i--;
    }
    return &gpu_presets[i];
}

const char *gpu_preset_value(const gpu_preset *preset, const gpu_option *option)
{
    for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++) {
        const char *value = rows[i].values[preset - gpu_presets];
        if (value != NULL && strcmp(rows[i].option, option->name) == 0) {
            return value;
        }
    }
    return option->accelsim_default;
}
