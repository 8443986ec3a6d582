/* Where the model runs something close to what a valid configuration asks for. */
#include "options.h"

typedef struct listener {
    gpu_caveat_visitor *visit;
    void *context;
} listener;

static void remark_if(const listener *to, bool applies, const char *option, const char *remark)
{
    if (applies) {
        to->visit(to->context, option, remark);
    }
}

static void visit_units(const listener *to, const gpu_sm_config *sm)
{
    static const char *const options[GPU_UNIT_COUNT] = {
        [GPU_UNIT_INT] = "gpgpu_num_int_units",
        [GPU_UNIT_SP] = "gpgpu_num_sp_units",
        [GPU_UNIT_DP] = "gpgpu_num_dp_units",
        [GPU_UNIT_SFU] = "gpgpu_num_sfu_units",
        [GPU_UNIT_TENSOR_CORE] = "gpgpu_num_tensor_core_units",
        [GPU_UNIT_BRANCH] = "specialized_unit_1",
        [GPU_UNIT_TEXTURE] = "specialized_unit_2",
        [GPU_UNIT_TENSOR] = "specialized_unit_3",
        [GPU_UNIT_UNIFORM] = "specialized_unit_4",
        [GPU_UNIT_GMMA] = "specialized_unit_5",
    };
    for (size_t unit = 0; unit < GPU_UNIT_COUNT; unit++) {
        remark_if(to, sm->units[unit].count != 0 && sm->units[unit].count != sm->schedulers,
                  options[unit], "is followed in part: each scheduler has one such unit");
    }
}

static void visit_cache(const listener *to, const char *option, const gpu_cache_config *cache,
                        const gpu_cache_config *shipped)
{
    if (!cache->enabled) {
        return;
    }
    remark_if(to, !cache->sectored, option,
              "is followed in part: it runs as sectored lines of 128 bytes with the same capacity");
    remark_if(to, cache->allocation != 'm', option,
              "is followed in part: lines are allocated on a miss");
    remark_if(to, cache->write_allocation == 'W' || cache->write_allocation == 'F', option,
              "is followed in part: a write miss allocates without fetching, as with L");
    remark_if(to, cache->mshr_merges > UINT8_MAX, option,
              "is followed in part: an MSHR merges at most 255 requests");
    remark_if(to, cache->port_bytes != shipped->port_bytes, option,
              "is followed in part: the port is 32 bytes wide");
}

static void visit_l1(const listener *to, const gpu_l1_config *l1, const gpu_l1_config *shipped)
{
    visit_cache(to, "gpgpu_cache:dl1", &l1->cache, &shipped->cache);
    remark_if(to, l1->cache.write_policy == 'B', "gpgpu_cache:dl1",
              "is followed in part: L1 writes through");
    if (!l1->adaptive || !l1->cache.enabled) {
        return;
    }
    /* People enlarge L1 through its cache string, which Accel-Sim overrules without a word. */
    bool resized = (uint64_t)l1->cache.ways * l1->cache.sets !=
                   (uint64_t)shipped->cache.ways * shipped->cache.sets;
    remark_if(to, resized && l1->unified_kib == shipped->unified_kib, "gpgpu_cache:dl1",
              "does not set L1's size: with -gpgpu_adaptive_cache_config 1, "
              "-gpgpu_unified_l1d_size does");
    remark_if(to, l1->shared_options_kib[l1->shared_option_count - 1] >= l1->unified_kib,
              "gpgpu_unified_l1d_size",
              "is no more than the largest -gpgpu_shmem_option; a kernel whose shared memory takes "
              "it all keeps one way of L1");
}

void gpu_visit_caveats(const gpu_config *config, const gpu_config *shipped,
                       gpu_caveat_visitor *visit, void *context)
{
    const listener to = {visit, context};
    remark_if(&to, config->sms_per_cluster > 1, "gpgpu_n_cores_per_cluster",
              "is followed in part: each SM has a crossbar port of its own");
    visit_units(&to, &config->sm);
    visit_l1(&to, &config->l1, &shipped->l1);
    visit_cache(&to, "gpgpu_cache:dl2", &config->l2.cache, &shipped->l2.cache);
}
