/* The beginning and the end of a kernel: its occupancy, and its counters. */
#include <inttypes.h>
#include <stdlib.h>

#include "gpu/gpu.h"
#include "util/error.h"

static const double picoseconds_per_microsecond = 1e6;

/* Saturates, since a header can claim anything. */
static uint64_t volume(tpk_dim3 size)
{
    uint64_t product = 0;
    return __builtin_mul_overflow((uint64_t)size.x * size.y, size.z, &product) ? UINT64_MAX
                                                                               : product;
}

static uint64_t divide_up(uint64_t dividend, uint64_t divisor)
{
    return dividend / divisor + (dividend % divisor != 0);
}

typedef struct shortage {
    const char *what, *option;
    uint64_t needed;
    uint32_t available;
} shortage;

/* A real GPU ran the block, so a preset that the user did not choose takes it alone. */
static tpk_status check_supply(gpu_device *gpu, const tpk_kernel *kernel, shortage of, bool is_firm,
                               tpk_error *error)
{
    const gpu_config *config = &gpu->config;
    if (of.needed <= of.available || (!is_firm && config->sm.ignore_resource_limits)) {
        return TPK_OK;
    }
    if (is_firm || !config->is_default ||
        sim_settings_get(&gpu->run->options, of.option)->origin != SIM_FROM_PRESET) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "a block of kernel %" PRIu64 " needs %" PRIu64
                        " %s, but an SM of %s has %" PRIu32 "; choose another --gpu or raise -%s",
                        kernel->id, of.needed, of.what, config->machine, of.available, of.option);
    }
    if (!gpu->has_oversized_block) {
        sim_notice(gpu->run,
                   "a block of kernel %" PRIu64 " needs %" PRIu64
                   " %s, more than an SM of %s has. Such "
                   "blocks ran one to an SM; --gpu chooses the GPU that was traced",
                   kernel->id, of.needed, of.what, config->machine);
    }
    gpu->has_oversized_block = true;
    return TPK_OK;
}

static tpk_status size_blocks(gpu_device *gpu, gpu_launch *launch, tpk_error *error)
{
    const gpu_sm_config *sm = &gpu->config.sm;
    const tpk_kernel *kernel = &launch->kernel;
    const uint64_t threads = volume(kernel->block);
    TPK_TRY(check_supply(gpu, kernel,
                         (shortage){"threads", "gpgpu_shader_core_pipeline", threads, sm->threads},
                         true, error));
    launch->warps = (uint32_t)max64(divide_up(threads, TPK_WARP_SIZE), 1);
    const uint64_t registers = (uint64_t)launch->warps * TPK_WARP_SIZE *
                               divide_up(kernel->registers, sm->register_granule) *
                               sm->register_granule;
    launch->registers = (uint32_t)min64(registers, sm->registers);
    launch->shared_bytes = (uint32_t)min64(
        (uint64_t)kernel->shared_bytes + sm->reserved_shared_bytes, sm->shared_bytes);
    TPK_TRY(check_supply(
        gpu, kernel, (shortage){"registers", "gpgpu_shader_registers", registers, sm->registers},
        false, error));
    return check_supply(gpu, kernel,
                        (shortage){"bytes of shared memory", "gpgpu_shmem_size",
                                   kernel->shared_bytes, sm->shared_bytes},
                        false, error);
}

static void set_occupancy(gpu_device *gpu, gpu_kernel *kernel)
{
    const gpu_config *config = &gpu->config;
    const gpu_sm_config *sm = &config->sm;
    gpu_launch *launch = &kernel->launch;
    uint64_t *limits = kernel->block_limits;
    limits[GPU_THREADS] = sm->threads / TPK_WARP_SIZE / launch->warps;
    limits[GPU_REGISTERS] = launch->registers != 0 ? sm->registers / launch->registers : 0;
    limits[GPU_SHARED_MEMORY] =
        launch->shared_bytes != 0 ? sm->shared_bytes / launch->shared_bytes : 0;
    limits[GPU_BLOCKS] = sm->blocks;
    uint64_t blocks = max64(divide_up(volume(launch->kernel.grid), config->sms), 1);
    for (size_t resource = 0; resource < GPU_RESOURCES; resource++) {
        blocks = limits[resource] != 0 ? min64(blocks, limits[resource]) : blocks;
    }
    const bool overlaps = config->launch.overlaps;
    launch->most_blocks = overlaps ? sm->blocks : (uint32_t)blocks;
    const uint32_t slots =
        overlaps ? sm->threads / TPK_WARP_SIZE : launch->warps * (uint32_t)blocks;
    for (uint32_t i = 0; i < gpu->lane_count; i++) {
        gpu->lanes[i]->context.warp_slots = slots;
        gpu_ops_begin_kernel(&gpu->lanes[i]->ops, launch->place, launch->kernel.sm_version, slots);
    }
    gpu_l1_begin_kernel(&gpu->first_lane.context, blocks * launch->shared_bytes);
}

tpk_status gpu_begin_kernel(gpu_device *gpu, gpu_kernel *kernel, uint64_t cycle, tpk_error *error)
{
    const gpu_launch_config *config = &gpu->config.launch;
    gpu_source *source = kernel->source;
    gpu_launch *launch = &kernel->launch;
    const tpk_kernel *header = source->record.kernel;
    kernel->grid_blocks = volume(header->grid);
    const uint64_t grid_latency =
        min64(min64(kernel->grid_blocks, UINT32_MAX) * config->grid_latency, UINT32_MAX);
    kernel->start = cycle;
    kernel->ready_at = max64(cycle + config->kernel_latency + grid_latency, gpu->cycle);
    *launch = (gpu_launch){
        .kernel = *header, .place = (uint32_t)(kernel - gpu->kernels), .end = kernel->ready_at};
    TPK_TRY(size_blocks(gpu, launch, error));
    TPK_TRY(gpu->running_count == 0 ? gpu_choose_lanes(gpu, kernel, error) : TPK_OK);
    set_occupancy(gpu, kernel);
    if (config->overlaps) {
        for (uint32_t i = 0; i < gpu->lane_count; i++) {
            gpu->lanes[i]->context.shares[launch->place] =
                (struct gpu_core_counters){.load_latency.shift = gpu->counters.load_latency.shift};
        }
        gpu_memory_clear_counters(&gpu->memory, launch->place);
    }
    if (gpu->counters.kernels++ == 0) {
        gpu->first_stream = header->stream_id;
    }
    gpu->has_several_streams |= header->stream_id != gpu->first_stream;
    launch->number = sim_begin_kernel(gpu->run, header->id, header->name, header->stream_id);
    kernel->state = GPU_KERNEL_RUNNING;
    gpu->running_count++;
    return gpu_source_stepped(
        source, source == &gpu->trace ? sim_next_record(gpu->run, &source->record, error)
                                      : tpk_reader_next(source->reader, &source->record, error));
}

static void set_time(const gpu_device *gpu, struct gpu_core_counters *counters, uint64_t cycles)
{
    counters->cycles = cycles;
    counters->ticks =
        (uint64_t)((double)cycles * picoseconds_per_microsecond / gpu->config.clocks.core_mhz);
}

void gpu_settle(gpu_device *gpu, uint64_t cycle, bool final)
{
    for (uint32_t i = 0; i < gpu->busy_count; i++) {
        gpu_sm_settle(&gpu->sms[gpu->busy[i]], cycle, final);
    }
    gpu_gather_lanes(gpu);
    set_time(gpu, &gpu->counters, cycle);
}

/* Takes a snapshot while the kernel's own counters stand in place of the totals. */
static void single_out(gpu_device *gpu, gpu_kernel *kernel, uint64_t end)
{
    const gpu_launch *launch = &kernel->launch;
    const struct gpu_core_counters totals = gpu->counters;
    struct gpu_core_counters *own = &gpu->counters;
    *own = (struct gpu_core_counters){.load_latency.shift = totals.load_latency.shift};
    own->kernels = 1;
    own->blocks = launch->blocks;
    own->launch_cycles = min64(kernel->ready_at, end) - kernel->start;
    set_time(gpu, own, end - kernel->start);
    gpu_gather_share(gpu, launch->place, own);
    gpu_memory_swap_counters(&gpu->memory, launch->place);
    stats_snapshot(gpu->run->stats, gpu->snapshot);
    gpu_memory_swap_counters(&gpu->memory, launch->place);
    *own = totals;
    sim_choose_kernel(gpu->run, launch->number, kernel->start, gpu->snapshot);
}

/* An SM that still works for others passes to one of them. */
static void pass_on_sms(gpu_device *gpu, const gpu_launch *launch)
{
    for (uint32_t i = 0; i < gpu->busy_count; i++) {
        gpu_sm *sm = &gpu->sms[gpu->busy[i]];
        for (uint64_t blocks = sm->occupied; blocks != 0 && sm->owner == launch;
             blocks &= blocks - 1) {
            if (sm->blocks[first_of(blocks)].done_at >= gpu->cycle ||
                (sm->ended & blocks & -blocks) == 0) {
                sm->owner = sm->blocks[first_of(blocks)].launch;
            }
        }
    }
}

void gpu_end_kernel(gpu_device *gpu, gpu_kernel *kernel, bool reports)
{
    const gpu_launch *launch = &kernel->launch;
    memcpy(gpu->levels.block_limits, kernel->block_limits, sizeof kernel->block_limits);
    gpu->levels.block_warps = launch->warps;
    gpu_settle(gpu, gpu->cycle, gpu->stopped || gpu->running_count == 1);
    if (gpu->config.launch.overlaps) {
        const bool is_whole = launch->ended_blocks == launch->blocks;
        single_out(gpu, kernel, is_whole ? min64(launch->end, gpu->cycle) : gpu->cycle);
        pass_on_sms(gpu, launch);
    }
    gpu_ops *tables[GPU_MAX_LANES];
    for (uint32_t i = 0; i < gpu->lane_count; i++) {
        tables[i] = &gpu->lanes[i]->ops;
        gpu->heap.failed |=
            gpu->running_count > 1 && !gpu_ops_list_keys(tables[i], launch->place, &gpu->spent_ops);
    }
    gpu->heap.failed |= !gpu_ops_end_kernel(tables, gpu->lane_count, launch->place, gpu->run);
    kernel->state = GPU_KERNEL_ABSENT;
    gpu_return_sources(kernel);
    gpu->offered = gpu->offered == kernel ? NULL : gpu->offered;
    gpu->kernel_count--;
    if (--gpu->running_count == 0) {
        tpk_map_clear(&gpu->spent_ops);
    }
    if (gpu->running_count == 0 && gpu->config.l2.flush) {
        gpu_memory_flush(&gpu->memory);
    }
    if (reports) {
        gpu->stopped |= !sim_end_kernel(gpu->run);
    }
}
