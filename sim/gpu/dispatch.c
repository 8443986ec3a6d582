/* The dispatch of blocks to SMs, and the windows of time in which they run. */
#include "gpu/gpu.h"
#include "util/error.h"

/* When kernels overlap, an SM learns only between windows that another kernel has blocks for it. */
enum { OVERLAP_WINDOW = 16 };

static bool reached(uint64_t value, uint64_t limit)
{
    return limit != 0 && value >= limit;
}

const char *gpu_limit_reached(const gpu_device *gpu, bool kernel_ended)
{
    const gpu_limits *limits = &gpu->config.limits;
    const struct gpu_core_counters *counters = &gpu->counters;
    if (reached(gpu->cycle, limits->cycles)) {
        return "gpgpu_max_cycle";
    }
    if (reached(counters->thread_instructions, limits->thread_instructions)) {
        return "gpgpu_max_insn";
    }
    if (reached(gpu->completed_blocks, limits->completed_blocks)) {
        return "gpgpu_max_completed_cta";
    }
    return kernel_ended && reached(counters->blocks, limits->issued_blocks) ? "gpgpu_max_cta"
                                                                            : NULL;
}

static bool has_block(const gpu_device *gpu, const gpu_kernel *kernel)
{
    return kernel != NULL && kernel->state == GPU_KERNEL_RUNNING && !kernel->source->has_ended &&
           kernel->source->record.type == TPK_RECORD_BLOCK &&
           !reached(gpu->counters.blocks, gpu->config.limits.issued_blocks);
}

/* As in Accel-Sim, a kernel gives out all its blocks before the next in turn gives any. */
static gpu_kernel *choose_kernel(gpu_device *gpu)
{
    const size_t last = gpu->dispatching != NULL ? (size_t)(gpu->dispatching - gpu->kernels) : 0;
    for (size_t turn = 0; turn < gpu->places; turn++) {
        gpu_kernel *kernel = &gpu->kernels[(last + turn) % gpu->places];
        if (has_block(gpu, kernel) && kernel->ready_at <= gpu->cycle) {
            return gpu->dispatching = kernel;
        }
    }
    return NULL;
}

/* The first cycle from `from` on in which a kernel's launch latency ends. */
static uint64_t next_ready(const gpu_device *gpu, uint64_t from)
{
    uint64_t cycle = GPU_NEVER;
    for (const gpu_kernel *kernel = gpu->kernels; kernel < gpu->kernels + gpu->places; kernel++) {
        if (kernel->state == GPU_KERNEL_RUNNING && kernel->ready_at >= from) {
            cycle = min64(cycle, kernel->ready_at);
        }
    }
    return cycle;
}

/* Windows grow short near a limit, so that the run stops in the cycle that reaches it. */
static uint64_t window_end(const gpu_device *gpu)
{
    const gpu_config *config = &gpu->config;
    const gpu_limits *limits = &config->limits;
    uint64_t length = gpu->memory.window;
    if (gpu->running_count > 1) {
        length = min64(length, min64(OVERLAP_WINDOW, next_ready(gpu, gpu->cycle + 1) - gpu->cycle));
    }
    if (gpu->clusters.size != 0) {
        length = min64(length, config->sm.cluster_latency);
    }
    if (limits->cycles != 0) {
        length = min64(length, limits->cycles - gpu->cycle);
    }
    if (limits->thread_instructions != 0) {
        const uint64_t per_cycle =
            (uint64_t)config->sms * config->sm.schedulers * config->sm.issue_width * TPK_WARP_SIZE;
        length = min64(length, (limits->thread_instructions - gpu->counters.thread_instructions) /
                                   per_cycle);
    }
    if (limits->completed_blocks != 0) {
        const uint64_t resident = (uint64_t)config->sms * config->sm.blocks;
        length = min64(length, (limits->completed_blocks - gpu->completed_blocks) / resident);
    }
    return gpu->cycle + max64(length, 1);
}

static void take_ended_blocks(gpu_device *gpu, gpu_sm *sm)
{
    for (const gpu_block *block = NULL; (block = gpu_sm_take_ended(sm)) != NULL;) {
        gpu_launch *launch = block->launch;
        launch->ended_blocks++;
        launch->end = max64(launch->end, block->done_at + 1);
        gpu->completed_blocks++;
        if (block->cluster != NULL) {
            block->cluster->ranks[block->rank].sm = NULL;
        }
        if (gpu->run->wants_blocks) {
            sim_log_block(gpu->run, &(struct sim_block){block->started_at, block->done_at + 1,
                                                        launch->number, block->id, sm->number});
        }
    }
}

/* One window of time, as its tasks see it. */
typedef struct window {
    gpu_device *gpu;
    uint64_t end;
    const gpu_kernel *kernel; /* that has blocks to give; or NULL */
    const uint16_t *sms;      /* that are to run */
    uint32_t sm_count;
    /* A real SM knows of a vacancy a block's gap ahead. If that is a window or more, the window's
     * blocks go out before any SM runs. A vacancy that turns up later waits for the next window. */
    bool dispatches_ahead;
    tpk_status status; /* of that dispatch */
    tpk_error *error;
} window;

/* Whether the SM has room for one of the kernel's blocks at its next chance in the window. If not,
 * it moves on to the next. */
static bool finds_room(gpu_sm *sm, const gpu_kernel *kernel)
{
    if (kernel == NULL) {
        sm->vacant_at = GPU_NEVER;
    }
    return kernel != NULL && gpu_sm_has_room(sm, &kernel->launch);
}

/* Runs an SM to the end of the window, or until it has room for a block that can be had at once. It
 * changes nothing outside the SM's lane. */
static void advance(const window *span, gpu_sm *sm)
{
    bool is_late = false;
    gpu_sm_start_booked(sm);
    for (;;) {
        if (sm->vacant_at >= sm->now && sm->counted_until != GPU_NEVER) {
            gpu_sm_run(sm, span->end);
        }
        if (sm->vacant_at >= span->end) {
            break;
        }
        if (span->dispatches_ahead) {
            is_late = true;
            sm->vacant_at = GPU_NEVER;
        } else if (finds_room(sm, span->kernel)) {
            return;
        }
    }
    sm->vacant_at = is_late ? span->end - 1 : sm->vacant_at;
}

/* Lists the SM among the vacant if it has room within the window. */
static void note_vacancy(const window *span, gpu_sm *sm)
{
    gpu_device *gpu = span->gpu;
    take_ended_blocks(gpu, sm);
    while (sm->vacant_at < span->end) {
        if (finds_room(sm, choose_kernel(gpu))) {
            gpu->vacant[gpu->vacant_count++] = sm->number;
            return;
        }
    }
}

/* Of the SMs that can take a block soonest, the first in turn; NULL if that is after `latest`. */
static gpu_sm *take_vacant(gpu_device *gpu, uint64_t latest)
{
    const uint32_t sms = gpu->config.sms;
    uint64_t best_key = UINT64_MAX;
    uint32_t best = 0;
    for (uint32_t i = 0; i < gpu->vacant_count; i++) {
        const uint32_t number = gpu->vacant[i];
        const uint32_t turn = number - gpu->next_sm + (number < gpu->next_sm ? sms : 0);
        const uint64_t key = gpu->sms[number].vacant_at * GPU_MAX_SMS + turn;
        best = key < best_key ? i : best;
        best_key = min64(key, best_key);
    }
    if (gpu->vacant_count == 0 || best_key / GPU_MAX_SMS > latest) {
        return NULL;
    }
    gpu_sm *sm = &gpu->sms[gpu->vacant[best]];
    gpu->vacant[best] = gpu->vacant[--gpu->vacant_count];
    return sm;
}

static bool has_clusters(const gpu_kernel *kernel)
{
    return kernel->cluster_shape.x * kernel->cluster_shape.y * kernel->cluster_shape.z != 1;
}

/* The GPU starts blocks at a limited rate, so an SM may get one that starts only later. */
static tpk_status launch_block(gpu_device *gpu, gpu_sm *sm, gpu_kernel *kernel, tpk_error *error)
{
    gpu_source *source = kernel->source;
    const uint64_t start = max64(gpu->next_block_at, gpu_fine(sm->vacant_at + 1));
    const double interval = gpu->config.launch.block_interval;
    gpu->next_block_at = interval > 0 ? start + (uint64_t)(interval * GPU_FINE_CYCLE + 0.5) : 0;
    gpu->next_sm = sm->number + 1U;
    gpu->counters.blocks++;
    const tpk_block block = *source->record.block;
    TPK_TRY(gpu_source_stepped(
        source, gpu_sm_place_block(sm, &kernel->launch, source->reader, &source->record, error)));
    if (!has_clusters(kernel)) {
        gpu_sm_book_block(sm, gpu_cycle_from(start));
        return TPK_OK;
    }
    TPK_TRY(gpu_join_cluster(gpu, kernel, sm, &block, error));
    if (gpu_cluster_is_whole(kernel) || !has_block(gpu, kernel)) {
        gpu_start_cluster(kernel, gpu_cycle_from(start));
    }
    return TPK_OK;
}

static void run_phase(window *span, gpu_phase *phase, gpu_task *task, unsigned count)
{
    phase->task = task;
    phase->context = span;
    gpu_crew_run(span->gpu->lane_count > 1 ? span->gpu->crew : NULL, phase, count);
}

static void run_sm_task(void *context, unsigned lane)
{
    const window *span = context;
    gpu_device *gpu = span->gpu;
    const bool begins_window = span->sms == gpu->busy;
    if (begins_window) {
        gpu_memory_deliver(&gpu->memory, lane);
    }
    for (uint32_t i = 0; i < span->sm_count; i++) {
        if (gpu_lane_of(&gpu->memory, span->sms[i]) == lane) {
            advance(span, &gpu->sms[span->sms[i]]);
        }
    }
}

static void run_sms(window *span, gpu_phase *phase, const uint16_t *sms, uint32_t count)
{
    gpu_device *gpu = span->gpu;
    span->kernel = choose_kernel(gpu);
    span->sms = sms;
    span->sm_count = count;
    run_phase(span, phase, run_sm_task, gpu->lane_count);
}

/* While there are blocks for all, each SM gets one as soon as it has room, whoever is served first.
 */
static bool order_matters(const gpu_device *gpu, const gpu_kernel *kernel)
{
    return kernel != NULL &&
           (gpu->config.launch.block_interval > 0 || gpu->places > 1 || has_clusters(kernel) ||
            kernel->launch.blocks + gpu->config.sms >= kernel->grid_blocks);
}

/* Blocks go out in rounds, after each of which the SMs that were served can run on at once. If the
 * order matters, a round has only those with room in the same cycle. */
static tpk_status dispatch_blocks(window *span, tpk_error *error)
{
    gpu_device *gpu = span->gpu;
    for (uint32_t i = 0; i < gpu->busy_count; i++) {
        note_vacancy(span, &gpu->sms[gpu->busy[i]]);
    }
    while (gpu->vacant_count > 0) {
        uint16_t served[GPU_MAX_SMS];
        uint32_t count = 0;
        uint64_t latest = GPU_NEVER;
        for (gpu_sm *sm; (sm = take_vacant(gpu, latest)) != NULL;) {
            gpu_kernel *kernel = choose_kernel(gpu);
            latest = order_matters(gpu, kernel) ? sm->vacant_at : GPU_NEVER;
            if (kernel != NULL && gpu_sm_has_room(sm, &kernel->launch)) {
                TPK_TRY(launch_block(gpu, sm, kernel, error));
            }
            served[count++] = sm->number;
        }
        if (!span->dispatches_ahead) {
            run_sms(span, &gpu->refill_phase, served, count);
        }
        for (uint32_t i = 0; i < count; i++) {
            note_vacancy(span, &gpu->sms[served[i]]);
        }
    }
    return TPK_OK;
}

void gpu_choose_first_sm(gpu_device *gpu)
{
    if (gpu->config.launch.block_interval > 0 && gpu->busy_count == 0) {
        gpu->next_sm = 0;
    }
}

/* A kernel that begins to give out blocks may fit where the last did not, and on idle SMs. */
static void offer_blocks(gpu_device *gpu)
{
    gpu_kernel *kernel = choose_kernel(gpu);
    if (kernel != NULL && kernel != gpu->offered) {
        gpu_choose_first_sm(gpu);
        gpu->offered = kernel;
        gpu->busy_count = gpu->config.sms;
        for (uint32_t number = 0; number < gpu->config.sms; number++) {
            gpu->busy[number] = (uint16_t)number;
            gpu_sm_offer(&gpu->sms[number], gpu->cycle);
        }
    }
}

/* Blocks go out while the memory system runs, as neither needs the other. */
static void run_memory_task(void *context, unsigned number)
{
    window *span = context;
    gpu_memory *memory = &span->gpu->memory;
    if (number > 0) {
        gpu_memory_run_lane(memory, number - 1);
    } else if (span->dispatches_ahead) {
        span->status = dispatch_blocks(span, span->error);
    }
}

static tpk_status run_window(gpu_device *gpu, uint64_t end, tpk_error *error)
{
    gpu_memory *memory = &gpu->memory;
    const gpu_launch_config *launch = &gpu->config.launch;
    window span = {gpu, end, .error = error};
    /* A cluster starts its blocks as it gets them, which the memory's tasks must not meet. */
    span.dispatches_ahead =
        launch->block_gap >= memory->window && !launch->overlaps && !has_clusters(&gpu->kernels[0]);
    gpu_memory_begin_window(memory, gpu->cycle, end);
    run_phase(&span, &gpu->memory_phase, run_memory_task, memory->lane_count + 1);
    gpu_memory_end_answers(memory);
    TPK_TRY(span.status);
    run_sms(&span, &gpu->sm_phase, gpu->busy, gpu->busy_count);
    if (span.dispatches_ahead) {
        for (uint32_t i = 0; i < gpu->busy_count; i++) {
            take_ended_blocks(gpu, &gpu->sms[gpu->busy[i]]);
        }
    } else {
        TPK_TRY(dispatch_blocks(&span, error));
    }
    gpu_memory_collect(memory, gpu->cycle, end);
    const bool may_have_walked = gpu->pages.cold_count != 0;
    for (uint32_t i = 0; i < gpu->busy_count && may_have_walked; i++) {
        gpu->heap.failed |= gpu->sms[gpu->busy[i]].walks.size != 0 &&
                            !gpu_pages_enter_walks(&gpu->pages, &gpu->sms[gpu->busy[i]].walks);
    }
    if (gpu->clusters.size != 0) {
        TPK_TRY(gpu_exchange_signals(gpu, end, error));
    }
    if (gpu->config.limits.thread_instructions != 0) {
        gpu_count_instructions(gpu);
    }
    TPK_TRY(gpu_check_lanes(gpu, error));
    TPK_TRY(gpu_memory_check_policies(memory, error));
    TPK_TRY(policy_group_check(&gpu->schedulers, error));
    return gpu->heap.failed ? tpk_fail_memory(error) : TPK_OK;
}

/* Drops the SMs whose work ends by `end`, and returns the latest such end. */
static uint64_t retire_sms(gpu_device *gpu, uint64_t end)
{
    uint64_t latest = 0;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < gpu->busy_count; i++) {
        gpu_sm *sm = &gpu->sms[gpu->busy[i]];
        const uint64_t idle_from = gpu_sm_idle_from(sm);
        if (idle_from <= end) {
            gpu_sm_retire(sm);
            latest = max64(latest, idle_from);
        } else {
            gpu->busy[kept++] = gpu->busy[i];
        }
    }
    gpu->busy_count = kept;
    return latest;
}

/* Whether all its blocks and stores have ended by now. */
static bool has_ended(const gpu_device *gpu, gpu_kernel *kernel)
{
    gpu_launch *launch = &kernel->launch;
    if (kernel->state != GPU_KERNEL_RUNNING || launch->ended_blocks != launch->blocks ||
        has_block(gpu, kernel)) {
        return false;
    }
    for (uint32_t lane = 0; lane < gpu->lane_count; lane++) {
        const gpu_posted *posted = &gpu->lanes[lane]->context.posted[launch->place];
        if (posted->count != 0) {
            return false;
        }
        launch->end = max64(launch->end, posted->end);
    }
    return launch->end <= gpu->cycle;
}

/* Of the kernels that have ended by now, the first. */
static gpu_kernel *first_ended(gpu_device *gpu)
{
    gpu_kernel *first = NULL;
    for (gpu_kernel *kernel = gpu->kernels; kernel < gpu->kernels + gpu->places; kernel++) {
        if (has_ended(gpu, kernel) && (first == NULL || kernel->launch.end < first->launch.end)) {
            first = kernel;
        }
    }
    return first;
}

static void skip_launch_latency(gpu_device *gpu)
{
    const uint64_t limit = gpu->config.limits.cycles;
    const uint64_t cycle = min64(next_ready(gpu, gpu->cycle), limit != 0 ? limit : GPU_NEVER);
    gpu->counters.launch_cycles += cycle - gpu->cycle;
    gpu->cycle = cycle;
}

tpk_status gpu_run_kernels(gpu_device *gpu, gpu_kernel **ended, tpk_error *error)
{
    struct sim_run *run = gpu->run;
    while ((*ended = first_ended(gpu)) == NULL && gpu_limit_reached(gpu, false) == NULL) {
        offer_blocks(gpu);
        if (gpu->busy_count == 0) {
            skip_launch_latency(gpu);
            continue;
        }
        if (gpu->cycle >= run->next_checkpoint && !sim_checkpoint(run, gpu->cycle)) {
            gpu->stopped = true;
            break;
        }
        const uint64_t end = window_end(gpu);
        const tpk_status status = run_window(gpu, end, error);
        const uint64_t latest =
            status != TPK_OK || choose_kernel(gpu) != NULL ? 0 : retire_sms(gpu, end);
        gpu->cycle = gpu->busy_count > 0 ? end : max64(latest, gpu->cycle);
        gpu_memory_flush_log(&gpu->memory, run, gpu->cycle);
        TPK_TRY(status);
    }
    return TPK_OK;
}
