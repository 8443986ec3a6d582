/* The trace's copies and kernels, in order.
 *
 * Kernels that may overlap are read ahead, as in Accel-Sim, and each starts when those before it in
 * its stream have ended. Its blocks then come from a clone of the reader. */
#include <stdlib.h>

#include "gpu/gpu.h"
#include "util/error.h"

tpk_status gpu_source_stepped(gpu_source *source, tpk_status status)
{
    source->has_ended = status == TPK_END;
    source->kernels += status == TPK_OK && source->record.type == TPK_RECORD_KERNEL;
    return source->has_ended ? TPK_OK : status;
}

tpk_status gpu_step_over(gpu_source *source, tpk_error *error)
{
    if (source->record.type == TPK_RECORD_KERNEL) {
        tpk_reader_skip_kernel(source->reader);
    } else if (source->record.type == TPK_RECORD_WARP) {
        tpk_reader_skip_warp(source->reader);
    }
    return gpu_source_stepped(source, tpk_reader_next(source->reader, &source->record, error));
}

static tpk_status next_command(gpu_device *gpu, tpk_error *error)
{
    return gpu_source_stepped(&gpu->trace, sim_next_record(gpu->run, &gpu->trace.record, error));
}

static size_t clone_count(const gpu_device *gpu)
{
    return gpu->clones.size / sizeof(gpu_source *);
}

static gpu_source *clone_at(const gpu_device *gpu, size_t index)
{
    return ((gpu_source **)gpu->clones.data)[index];
}

void gpu_close_clones(gpu_device *gpu)
{
    for (size_t i = 0; i < clone_count(gpu); i++) {
        tpk_reader_close(clone_at(gpu, i)->reader);
    }
    tpk_buffer_free(&gpu->clones);
}

static bool is_at_kernel(const gpu_source *source, uint64_t ordinal)
{
    return source->kernels == ordinal && source->record.type == TPK_RECORD_KERNEL;
}

/* A clone only goes forward, so the nearest one before the kernel is taken, or else a new one. */
tpk_status gpu_lend_clone(gpu_device *gpu, uint64_t ordinal, gpu_source **lent, tpk_error *error)
{
    gpu_source *best = NULL;
    for (size_t i = 0; i < clone_count(gpu); i++) {
        gpu_source *clone = clone_at(gpu, i);
        if (!clone->is_lent && (clone->kernels < ordinal || is_at_kernel(clone, ordinal)) &&
            (best == NULL || clone->kernels > best->kernels)) {
            best = clone;
        }
    }
    if (best == NULL) {
        best = gpu_heap_take(&gpu->heap, 1, sizeof *best);
        if (best != NULL) {
            tpk_put_bytes(&gpu->clones, &best, sizeof best);
        }
        if (best == NULL || gpu->clones.failed) {
            return tpk_fail_memory(error);
        }
        TPK_TRY(tpk_reader_clone(gpu->run->reader, &best->reader, error));
    }
    while (!is_at_kernel(best, ordinal)) {
        if (best->has_ended) {
            return tpk_fail(error, TPK_ERROR_INPUT, "the trace changed while it was read");
        }
        TPK_TRY(gpu_step_over(best, error));
    }
    best->is_lent = true;
    *lent = best;
    return TPK_OK;
}

static tpk_status queue_kernel(gpu_device *gpu, tpk_error *error)
{
    gpu_kernel *kernel = gpu->kernels;
    while (kernel->state != GPU_KERNEL_ABSENT) {
        kernel++;
    }
    kernel->state = GPU_KERNEL_QUEUED;
    kernel->cluster_shape = (tpk_dim3){0};
    kernel->ordinal = gpu->trace.kernels;
    kernel->launch.kernel.stream_id = gpu->trace.record.kernel->stream_id;
    gpu->kernel_count++;
    if (gpu->places == 1) {
        return TPK_OK;
    }
    tpk_reader_skip_kernel(gpu->trace.reader);
    return next_command(gpu, error);
}

static tpk_status read_ahead(gpu_device *gpu, tpk_error *error)
{
    const tpk_record *record = &gpu->trace.record;
    while (!gpu->trace.has_ended && gpu->kernel_count < gpu->places) {
        if (record->type == TPK_RECORD_KERNEL) {
            const enum sim_treatment treatment = sim_treat_kernel(gpu->run, record->kernel);
            if (treatment == SIM_KERNEL_TIME) {
                TPK_TRY(queue_kernel(gpu, error));
                continue;
            }
            gpu_pages_warm(&gpu->pages);
            if (treatment == SIM_KERNEL_WARM) {
                gpu_choose_first_sm(gpu);
                const tpk_status status = gpu_warm_kernel(&gpu->memory, gpu->run,
                                                          &gpu->trace.record, &gpu->next_sm, error);
                TPK_TRY(gpu_source_stepped(&gpu->trace, status));
                continue;
            }
            tpk_reader_skip_kernel(gpu->trace.reader);
        } else if (record->type == TPK_RECORD_COPY && gpu->config.l2.filled_by_copies) {
            gpu_memory_copy(&gpu->memory, record->copy->address, record->copy->size);
            gpu->heap.failed |=
                gpu->config.sm.page_walk_latency != 0 &&
                !gpu_pages_copy(&gpu->pages, record->copy->address, record->copy->size);
        }
        TPK_TRY(next_command(gpu, error));
    }
    return gpu->heap.failed ? tpk_fail_memory(error) : TPK_OK;
}

/* Of the queued kernels that none of their stream goes before, the first in the trace. */
static gpu_kernel *next_to_begin(gpu_device *gpu)
{
    gpu_kernel *const end = gpu->kernels + gpu->places;
    gpu_kernel *first = NULL;
    for (gpu_kernel *kernel = gpu->kernels; kernel < end; kernel++) {
        bool may_begin = kernel->state == GPU_KERNEL_QUEUED &&
                         (first == NULL || kernel->ordinal < first->ordinal);
        for (const gpu_kernel *other = gpu->kernels; may_begin && other < end; other++) {
            may_begin = other->state == GPU_KERNEL_ABSENT || other->ordinal >= kernel->ordinal ||
                        other->launch.kernel.stream_id != kernel->launch.kernel.stream_id;
        }
        first = may_begin ? kernel : first;
    }
    return first;
}

static tpk_status begin_kernels(gpu_device *gpu, uint64_t cycle, tpk_error *error)
{
    for (gpu_kernel *kernel = NULL;
         gpu->spent_ops.count <= GPU_CROWDED_OPS && (kernel = next_to_begin(gpu)) != NULL;) {
        kernel->source = &gpu->trace;
        if (gpu->places > 1) {
            TPK_TRY(gpu_lend_clone(gpu, kernel->ordinal, &kernel->source, error));
        }
        TPK_TRY(gpu_begin_kernel(gpu, kernel, cycle, error));
        TPK_TRY(gpu_find_clusters(gpu, kernel, error));
    }
    return TPK_OK;
}

/* Whether the trace has more than the kernel that has ended has run. */
static bool has_more(const gpu_device *gpu, const gpu_kernel *ended)
{
    return !gpu->trace.has_ended || gpu->kernel_count > 1 ||
           (!ended->source->has_ended && ended->source->record.type == TPK_RECORD_BLOCK);
}

static tpk_status run_until_stopped(gpu_device *gpu, tpk_error *error)
{
    uint64_t last_end = 0;
    TPK_TRY(next_command(gpu, error));
    while (!gpu->stopped) {
        TPK_TRY(read_ahead(gpu, error));
        TPK_TRY(begin_kernels(gpu, last_end, error));
        if (gpu->kernel_count == 0) {
            break;
        }
        gpu_kernel *ended = NULL;
        TPK_TRY(gpu_run_kernels(gpu, &ended, error));
        const char *limit = gpu_limit_reached(gpu, gpu->busy_count == 0);
        if (limit != NULL && (ended == NULL || has_more(gpu, ended))) {
            sim_reach_limit(gpu->run, limit);
            gpu->stopped = true;
        }
        if (ended != NULL) {
            last_end = ended->launch.end;
            gpu_end_kernel(gpu, ended, true);
        }
    }
    return TPK_OK;
}

tpk_status gpu_run_commands(gpu_device *gpu, tpk_error *error)
{
    gpu->trace.reader = gpu->run->reader;
    const tpk_status status = run_until_stopped(gpu, error);
    gpu->stopped = true;
    for (gpu_kernel *kernel = gpu->kernels; kernel < gpu->kernels + gpu->places; kernel++) {
        if (kernel->state == GPU_KERNEL_RUNNING) {
            gpu_end_kernel(gpu, kernel, status == TPK_OK || status == TPK_ERROR_CANCELLED);
        }
    }
    return status;
}
