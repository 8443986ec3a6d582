/* What follows from several options together. */
#include "config.h"

#include <inttypes.h>

#include "options.h"

/* Tags for this many lines take a few hundred MiB. An H100 has 0.7 million. */
enum { MAX_LINES_PER_LEVEL = 1 << 24, KIB = 1024 };

#define CONFLICT(conflict, first, second, third, ...)                                             \
    ((conflict)->options[0] = (first), (conflict)->options[1] = (second),                         \
     (conflict)->options[2] = (third), gpu_judge(GPU_VALUE_BAD, (conflict)->reason, __VA_ARGS__), \
     false)

uint32_t gpu_l1_ways(const gpu_l1_config *l1, uint64_t shared_bytes)
{
    if (!l1->adaptive || !l1->cache.enabled) {
        return l1->cache.ways;
    }
    uint32_t choice = 0;
    while (choice + 1 < l1->shared_option_count &&
           (uint64_t)l1->shared_options_kib[choice] * KIB < shared_bytes) {
        choice++;
    }
    uint32_t carved_kib = l1->shared_options_kib[choice];
    uint64_t bytes =
        carved_kib < l1->unified_kib ? (uint64_t)(l1->unified_kib - carved_kib) * KIB : 0;
    uint64_t way_bytes = (uint64_t)l1->cache.sets * l1->cache.line_bytes;
    uint64_t ways = (bytes + way_bytes / 2) / way_bytes;
    return ways > 0 ? (uint32_t)ways : 1;
}

static bool check_sms(const gpu_config *config, gpu_conflict *conflict)
{
    const gpu_sm_config *sm = &config->sm;
    if (config->sms > GPU_MAX_SMS) {
        return CONFLICT(conflict, "gpgpu_n_clusters", "gpgpu_n_cores_per_cluster", NULL,
                        "that is %" PRIu32 " SMs, and the limit is %d", config->sms, GPU_MAX_SMS);
    }
    if (sm->register_banks < sm->schedulers) {
        return CONFLICT(conflict, "gpgpu_num_reg_banks", "gpgpu_num_sched_per_core", NULL,
                        "each scheduler needs a register bank of its own");
    }
    return true;
}

static bool check_l1(const gpu_config *config, gpu_conflict *conflict)
{
    const gpu_l1_config *l1 = &config->l1;
    if (!l1->cache.enabled) {
        return true;
    }
    uint64_t way_bytes = (uint64_t)l1->cache.sets * l1->cache.line_bytes;
    if (l1->adaptive &&
        (uint64_t)l1->shared_options_kib[0] * KIB + way_bytes > (uint64_t)l1->unified_kib * KIB) {
        return CONFLICT(conflict, "gpgpu_unified_l1d_size", "gpgpu_shmem_option",
                        "gpgpu_adaptive_cache_config",
                        "the smallest share for shared memory leaves no room for L1");
    }
    if ((uint64_t)l1->cache.sets * gpu_l1_ways(l1, 0) * config->sms > MAX_LINES_PER_LEVEL) {
        return CONFLICT(conflict, l1->adaptive ? "gpgpu_unified_l1d_size" : "gpgpu_cache:dl1",
                        "gpgpu_n_clusters", NULL, "the L1 caches may have %d lines in all",
                        MAX_LINES_PER_LEVEL);
    }
    return true;
}

static bool check_l2(const gpu_config *config, gpu_conflict *conflict)
{
    const gpu_address_config *address = &config->address;
    uint32_t slices = address->channels * address->slices_per_channel;
    if (slices > GPU_MAX_SLICES) {
        return CONFLICT(conflict, "gpgpu_n_mem", "gpgpu_n_sub_partition_per_mchannel", NULL,
                        "that is %" PRIu32 " L2 slices, and the limit is %d", slices,
                        GPU_MAX_SLICES);
    }
    if ((uint64_t)config->l2.cache.sets * config->l2.cache.ways * slices > MAX_LINES_PER_LEVEL) {
        return CONFLICT(conflict, "gpgpu_cache:dl2", "gpgpu_n_mem",
                        "gpgpu_n_sub_partition_per_mchannel", "L2 may have %d lines in all",
                        MAX_LINES_PER_LEVEL);
    }
    if (address->slice_hash == GPU_SLICE_XOR && !gpu_is_power_of_two(address->channels)) {
        return CONFLICT(conflict, "gpgpu_memory_partition_indexing", "gpgpu_n_mem", NULL,
                        "the xor hash needs a power of two of channels");
    }
    return true;
}

static bool check_dram(const gpu_config *config, gpu_conflict *conflict)
{
    const gpu_dram_config *dram = &config->dram;
    int bank_bits = __builtin_popcountll(config->address.bank_mask);
    if (bank_bits > __builtin_ctz(dram->timing.banks)) {
        return CONFLICT(conflict, "gpgpu_dram_timing_opt", "gpgpu_mem_addr_mapping", NULL,
                        "%d bank bits name more than the %" PRIu32 " banks", bank_bits,
                        dram->timing.banks);
    }
    if (bank_bits < __builtin_ctz(config->address.slices_per_channel)) {
        return CONFLICT(conflict, "gpgpu_n_sub_partition_per_mchannel", "gpgpu_mem_addr_mapping",
                        NULL, "each slice of a channel needs a bank of its own");
    }
    if (dram->burst_length < dram->data_command_ratio) {
        return CONFLICT(conflict, "gpgpu_dram_burst_length", "dram_data_command_freq_ratio", NULL,
                        "a burst must last at least one command cycle");
    }
    return true;
}

bool gpu_draft_finish(gpu_draft *draft, gpu_conflict *conflict)
{
    gpu_config *config = &draft->config;
    config->sms = config->clusters * config->sms_per_cluster;
    if (draft->l2_for_textures_only) {
        /* Traces have no texture accesses. */
        config->l2.cache = (gpu_cache_config){0};
    }
    return check_sms(config, conflict) && check_l1(config, conflict) &&
           check_l2(config, conflict) && check_dram(config, conflict);
}
