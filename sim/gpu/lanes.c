/* The lanes of SMs: making them, sharing out the SMs, and adding up what they count. */
#include "gpu/gpu.h"
#include "util/error.h"

enum {
    WARPS_PER_LANE = 64, /* a kernel with fewer is not worth another table of ops */
    SHORTEST_SHARED_WINDOW = 32,
    /* The caller of a phase also hands out blocks, and finer tasks let the others make up for it.
     */
    MEMORY_LANES_PER_SM_LANE = 4,
};

bool gpu_add_lane(gpu_device *gpu)
{
    const gpu_config *config = &gpu->config;
    gpu_lane *lane =
        gpu->made_lanes == 0 ? &gpu->first_lane : gpu_heap_take(&gpu->heap, 1, sizeof *lane);
    if (lane == NULL) {
        return false;
    }
    gpu->lanes[gpu->made_lanes++] = lane;
    lane->tally.logs = gpu->run->wants_accesses;
    /* The counts by instruction are also what tells overlapping kernels apart. */
    gpu_ops_init(&lane->ops, &config->sm, &lane->tally,
                 gpu_heap_take(&gpu->heap, gpu->places, sizeof(gpu_code)), gpu->places,
                 gpu->run->wants_pcs || config->launch.overlaps);
    lane->context.pages = &gpu->pages;
    if (config->launch.overlaps) {
        lane->context.shares = gpu_heap_take(&gpu->heap, gpu->places, sizeof *lane->context.shares);
    }
    gpu_sm_context_init(&lane->context, &gpu->memory, &lane->ops,
                        gpu->schedulers.members[0].policy);
    lane->context.error = &lane->error;
    lane->context.counters.load_latency.shift = gpu->counters.load_latency.shift;
    return !gpu->heap.failed;
}

void gpu_free_lanes(gpu_device *gpu)
{
    gpu_crew_destroy(gpu->crew);
    tpk_map_free(&gpu->spent_ops);
    for (uint32_t i = 0; i < gpu->made_lanes; i++) {
        gpu_ops_free(&gpu->lanes[i]->ops);
        tpk_buffer_free(&gpu->lanes[i]->tally.log);
    }
}

static uint32_t most_lanes(const gpu_device *gpu)
{
    if (gpu->memory.window < SHORTEST_SHARED_WINDOW) {
        return 1;
    }
    return (uint32_t)min64(min64(gpu->run->threads, GPU_MAX_LANES),
                           gpu->config.sms / GPU_LANE_STRIPE);
}

/* Lanes cannot change while a kernel runs, so all are taken if another stream may join it. */
static uint64_t useful_lanes(const gpu_device *gpu, const gpu_kernel *kernel)
{
    for (const gpu_kernel *other = gpu->kernels; other < gpu->kernels + gpu->places; other++) {
        if (other->state == GPU_KERNEL_QUEUED &&
            other->launch.kernel.stream_id != kernel->launch.kernel.stream_id) {
            return GPU_MAX_LANES;
        }
    }
    const uint64_t blocks = kernel->grid_blocks;
    return min64(blocks / GPU_LANE_STRIPE,
                 min64(blocks, UINT32_MAX) * kernel->launch.warps / WARPS_PER_LANE);
}

tpk_status gpu_choose_lanes(gpu_device *gpu, const gpu_kernel *kernel, tpk_error *error)
{
    const uint32_t most = most_lanes(gpu);
    const uint32_t count = (uint32_t)max64(min64(most, useful_lanes(gpu, kernel)), 1);
    if (count == gpu->lane_count) {
        return TPK_OK;
    }
    if (count > 1 && gpu->crew == NULL) {
        gpu->crew = gpu_crew_create(most, most * MEMORY_LANES_PER_SM_LANE + 1);
    }
    while (gpu->made_lanes < count && gpu_add_lane(gpu)) {
    }
    if (gpu->heap.failed || (count > 1 && gpu->crew == NULL)) {
        return tpk_fail_memory(error);
    }
    gpu->lane_count = count;
    gpu_tally *tallies[GPU_MAX_LANES];
    for (uint32_t i = 0; i < count; i++) {
        tallies[i] = &gpu->lanes[i]->tally;
    }
    if (!gpu_memory_set_lanes(&gpu->memory, tallies, count,
                              count > 1 ? count * MEMORY_LANES_PER_SM_LANE : 1)) {
        return tpk_fail_memory(error);
    }
    for (uint32_t number = 0; number < gpu->config.sms; number++) {
        gpu->sms[number].context = &gpu->lanes[gpu_lane_of(&gpu->memory, number)]->context;
        gpu_l1_connect(&gpu->sms[number]);
    }
    return TPK_OK;
}

tpk_status gpu_check_lanes(const gpu_device *gpu, tpk_error *error)
{
    for (uint32_t i = 0; i < gpu->lane_count; i++) {
        const gpu_lane *lane = gpu->lanes[i];
        if (lane->context.status != TPK_OK) {
            *error = lane->error;
            return lane->context.status;
        }
    }
    return TPK_OK;
}

void gpu_count_instructions(gpu_device *gpu)
{
    struct gpu_core_counters *counters = &gpu->counters;
    counters->warp_instructions = counters->thread_instructions = 0;
    memset(counters->pipe_cycles, 0, sizeof counters->pipe_cycles);
    memset(counters->operations, 0, sizeof counters->operations);
    for (uint32_t i = 0; i < gpu->made_lanes; i++) {
        const gpu_lane *lane = gpu->lanes[i];
        for (size_t number = 0; number < gpu_opcode_count(&lane->ops); number++) {
            const gpu_opcode_tally *tally = &lane->context.opcodes[number];
            gpu_count_opcode(counters, gpu_opcode_at(&lane->ops, number), tally->executions,
                             tally->lanes);
        }
    }
}

/* The sum of squares is a whole number, and so exact in any order. */
static void move_counts(struct gpu_core_counters *totals, struct gpu_core_counters *counters,
                        double *squares)
{
    for (size_t state = 0; state < GPU_WARP_STATES; state++) {
        totals->warp_cycles[state] += counters->warp_cycles[state];
    }
    totals->warp_slot_cycles += counters->warp_slot_cycles;
    for (size_t bucket = 0; bucket <= STATS_BUCKETS; bucket++) {
        totals->load_latency.buckets[bucket] += counters->load_latency.buckets[bucket];
    }
    totals->load_latency.sum += counters->load_latency.sum;
    *squares += counters->load_latency.squares;
    *counters = (struct gpu_core_counters){.load_latency.shift = totals->load_latency.shift};
}

void gpu_gather_share(gpu_device *gpu, unsigned place, struct gpu_core_counters *sum)
{
    for (uint32_t i = 0; i < gpu->lane_count; i++) {
        move_counts(sum, &gpu->lanes[i]->context.shares[place], &sum->load_latency.squares);
        gpu_ops_add_up(&gpu->lanes[i]->ops, place, sum);
    }
}

void gpu_gather_lanes(gpu_device *gpu)
{
    double squares = 0;
    for (uint32_t i = 0; i < gpu->lane_count; i++) {
        move_counts(&gpu->counters, &gpu->lanes[i]->context.counters, &squares);
    }
    gpu->counters.load_latency.squares += squares;
    gpu_count_instructions(gpu);
    gpu_memory_total_counters(&gpu->memory);
}
