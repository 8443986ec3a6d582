/* The GPU as a sim_model. */
#include <stdio.h>
#include <stdlib.h>

#include "gpu/notices.h"
#include "util/error.h"

enum { MAX_POLICY_TEXT = 64 };

/* Accel-Sim's two_level_active:ACTIVE:0:1 and warp_limiting:2:WARPS, whose other numbers it takes
 * with no other values, as a policy's name and parameter. Other text is given back. */
static const char *respell(const char *text, char spelling[MAX_POLICY_TEXT])
{
    char number[sizeof "1234"];
    int end = 0;
    if (sscanf(text, "two_level_active:%4[0-9]:0:1%n", number, &end) == 1 && text[end] == '\0') {
        (void)snprintf(spelling, MAX_POLICY_TEXT, "two-level:active=%s", number);
        return spelling;
    }
    if (sscanf(text, "warp_limiting:2:%4[0-9]%n", number, &end) == 1 && text[end] == '\0') {
        (void)snprintf(spelling, MAX_POLICY_TEXT, "warp-limiting:warps=%s", number);
        return spelling;
    }
    return text;
}

static tpk_status start_schedulers(gpu_device *gpu, tpk_error *error)
{
    const gpu_sm_config *sm = &gpu->config.sm;
    const struct sim_settings *options = &gpu->run->options;
    char spelling[MAX_POLICY_TEXT];
    const char *text = respell(sm->policy != NULL ? sm->policy : sm->scheduler, spelling);
    struct policy_choice choice;
    tpk_error cause;
    if (policy_choose(gpu->run->policies, TPK_POLICY_WARP_SCHEDULER, text, &choice, &cause) !=
        TPK_OK) {
        return sim_settings_refuse(options, sm->policy != NULL ? "scheduler" : "gpgpu_scheduler",
                                   error, "cannot be used: %s", cause.message);
    }
    if (sm->policy != NULL &&
        sim_settings_get(options, "gpgpu_scheduler")->origin == SIM_FROM_USER) {
        sim_settings_disregard(options, "gpgpu_scheduler", "has no effect beside --scheduler");
    }
    return policy_group_start(&gpu->schedulers, &choice, (size_t)gpu->config.sms * sm->schedulers,
                              0, error);
}

static tpk_status build(gpu_device *gpu, tpk_error *error)
{
    const gpu_config *config = &gpu->config;
    gpu_heap *heap = &gpu->heap;
    const bool overlaps = config->launch.overlaps && !gpu->run->has_one_kernel;
    gpu->places = overlaps ? config->launch.most_kernels : 1;
    gpu->kernels = gpu_heap_take(heap, gpu->places, sizeof *gpu->kernels);
    gpu->busy = gpu_heap_take(heap, config->sms, sizeof *gpu->busy);
    gpu->vacant = gpu_heap_take(heap, config->sms, sizeof *gpu->vacant);
    gpu->sms = gpu_heap_take(heap, config->sms, sizeof *gpu->sms);
    gpu_memory_init(&gpu->memory, heap, config, &gpu->first_lane.tally);
    gpu->lane_count = 1;
    if (heap->failed || !gpu_add_lane(gpu)) {
        return tpk_fail_memory(error);
    }
    for (uint32_t number = 0; number < config->sms; number++) {
        gpu_sm_init(&gpu->sms[number], &gpu->first_lane.context, (uint16_t)number,
                    &gpu->schedulers.members[(size_t)number * config->sm.schedulers]);
    }
    return TPK_OK;
}

static tpk_status create(struct sim_run *run, tpk_error *error)
{
    gpu_device *gpu = calloc(1, sizeof *gpu);
    if (gpu == NULL) {
        return tpk_fail_memory(error);
    }
    run->model = gpu;
    gpu->run = run;
    const gpu_demand demand = {run->sm_version,
                               run->first_kernel != NULL ? run->first_kernel->shared_bytes : 0};
    TPK_TRY(gpu_configure(&run->options, run->settings, run->setting_count, demand, &gpu->config,
                          error));
    run->machine = gpu->config.machine;
    TPK_TRY(start_schedulers(gpu, error));
    TPK_TRY(build(gpu, error));
    run->window = gpu->memory.window;
    gpu_peak_operations(&gpu->config, run->sm_version, gpu->levels.peak_operations);
    gpu_core_counters_register(run, &gpu->config, &gpu->counters, &gpu->levels);
    gpu->first_lane.context.counters.load_latency.shift = gpu->counters.load_latency.shift;
    policy_group_register(&gpu->schedulers, run->stats, "scheduler");
    TPK_TRY(gpu_memory_start_policies(&gpu->memory, run->policies, error));
    gpu_memory_register_counters(&gpu->memory, run->stats);
    return gpu->heap.failed ? tpk_fail_memory(error) : TPK_OK;
}

static tpk_status simulate(struct sim_run *run, tpk_error *error)
{
    gpu_device *gpu = run->model;
    gpu->snapshot = gpu_heap_take(&gpu->heap, stats_width(run->stats), sizeof *gpu->snapshot);
    if (gpu->snapshot == NULL) {
        return tpk_fail_memory(error);
    }
    const tpk_status status = gpu_run_commands(gpu, error);
    gpu_memory_finish(&gpu->memory);
    gpu_memory_flush_log(&gpu->memory, run, GPU_NEVER);
    if (status == TPK_OK || status == TPK_ERROR_CANCELLED) {
        gpu_give_notices(gpu);
    }
    return status;
}

static void settle(struct sim_run *run, uint64_t cycle)
{
    gpu_settle(run->model, cycle, false);
}

static void destroy(struct sim_run *run)
{
    gpu_device *gpu = run->model;
    for (uint32_t number = 0; gpu->sms != NULL && number < gpu->config.sms; number++) {
        gpu_sm_free(&gpu->sms[number]);
    }
    gpu_close_clones(gpu);
    gpu_free_clusters(gpu);
    tpk_map_free(&gpu->pages.ready_at);
    policy_group_free(&gpu->schedulers);
    gpu_memory_free(&gpu->memory);
    gpu_free_lanes(gpu);
    gpu_heap_free(&gpu->heap);
    free(gpu);
    run->model = NULL;
}

const struct sim_model sim_gpu_model = {
    .options = &gpu_option_table,
    .create = create,
    .simulate = simulate,
    .settle = settle,
    .destroy = destroy,
};
