/* A per-thread trace as a GPU trace of one kernel, held in memory. */
#include "io/reader_internal.h"
#include "records/lacks.h"
#include "threads/warps.h"
#include "util/error.h"
#include <stdlib.h>

enum { MAX_WARPS_PER_BLOCK = 32, BATCH_SIZE = 1024 };

typedef struct grouped_warp {
    uint32_t block, id;
    size_t first, count; /* its instructions */
} grouped_warp;

typedef struct cursor {
    tpk_source base;
    const tpk_gpu_inst *at, *end;
} cursor;

typedef struct grouped_source {
    cursor current; /* what is left of the last warp yielded */
    tpk_merger merger;
    tpk_buffer warps;
    size_t next_warp;
    tpk_record_type last;
    tpk_kernel kernel;
    tpk_block block;
    tpk_warp warp;
    tpk_input_info info;
} grouped_source;

static tpk_status cursor_next(tpk_source *base, tpk_record *records, size_t *count,
                              tpk_error *error)
{
    (void)error;
    cursor *range = (cursor *)base;
    if (range->at == range->end) {
        return TPK_END;
    }
    *records = (tpk_record){.type = TPK_RECORD_GPU_INST, .gpu_inst = range->at};
    *count = range->end - range->at < BATCH_SIZE ? (size_t)(range->end - range->at) : BATCH_SIZE;
    range->at += *count;
    return TPK_OK;
}

static void cursor_close(tpk_source *base)
{
    free(base);
}

static tpk_status source_next(tpk_source *base, tpk_record *records, size_t *count,
                              tpk_error *error)
{
    grouped_source *source = (grouped_source *)base;
    if (cursor_next(base, records, count, error) == TPK_OK) {
        return TPK_OK;
    }
    if (source->next_warp == source->warps.size / sizeof(grouped_warp)) {
        return TPK_END;
    }
    const grouped_warp *warp = (const grouped_warp *)source->warps.data + source->next_warp;
    if (source->last == 0) {
        *records = (tpk_record){.type = TPK_RECORD_KERNEL, .kernel = &source->kernel};
    } else if (warp->id == 0 && source->last != TPK_RECORD_BLOCK) {
        source->block.id.x = warp->block;
        *records = (tpk_record){.type = TPK_RECORD_BLOCK, .block = &source->block};
    } else {
        source->warp = (tpk_warp){.id = warp->id, .instruction_count = warp->count};
        source->current.at = (const tpk_gpu_inst *)source->merger.insts.data + warp->first;
        source->current.end = source->current.at + warp->count;
        source->next_warp++;
        *records = (tpk_record){.type = TPK_RECORD_WARP, .warp = &source->warp};
    }
    source->last = records->type;
    *count = 1;
    return TPK_OK;
}

static tpk_status source_open_warp(tpk_source *base, tpk_source **opened, tpk_error *error)
{
    static const tpk_source_calls calls = {.next = cursor_next, .close = cursor_close};
    cursor *current = (cursor *)base;
    cursor *range = *opened != NULL ? (cursor *)*opened : malloc(sizeof *range);
    if (range == NULL) {
        return tpk_fail_memory(error);
    }
    *range = (cursor){{&calls}, current->at, current->end};
    current->at = current->end;
    *opened = &range->base;
    return TPK_OK;
}

static bool source_can_seek(const tpk_source *base)
{
    (void)base;
    return true;
}

static void source_info(const tpk_source *base, tpk_input_info *info)
{
    const tpk_input_info *known = &((const grouped_source *)base)->info;
    info->bytes_read = known->bytes_read;
    info->total_bytes = known->total_bytes;
    info->expanded_bytes = known->expanded_bytes;
    info->is_cut_short = known->is_cut_short;
}

static void source_close(tpk_source *base)
{
    grouped_source *source = (grouped_source *)base;
    tpk_merger_free(&source->merger);
    tpk_buffer_free(&source->warps);
    free(source);
}

/* Blocks, and the warps of each, are numbered from 0 in the order of their ids. */
static tpk_status add_warps(grouped_source *source, const tpk_thread_table *table,
                            const tpk_buffer *list, const tpk_hooks *hooks, tpk_error *error)
{
    const tpk_table_warp *warps = (const tpk_table_warp *)list->data;
    tpk_kernel *kernel = &source->kernel;
    bool has_split = false;
    uint32_t id = 0;
    for (size_t i = 0; i < list->size / sizeof *warps; i++, id++) {
        const bool same_block = i > 0 && warps[i].block_id == warps[i - 1].block_id;
        if (!same_block || id == MAX_WARPS_PER_BLOCK) {
            has_split |= same_block;
            kernel->grid.x++;
            id = 0;
        }
        kernel->block.x += id * TPK_WARP_SIZE == kernel->block.x ? TPK_WARP_SIZE : 0;
        const size_t first = source->merger.insts.size / sizeof(tpk_gpu_inst);
        TPK_TRY(tpk_check_cancel(hooks, error));
        TPK_TRY(tpk_merger_add(&source->merger, table, &warps[i], error));
        const grouped_warp warp = {kernel->grid.x - 1, id, first,
                                   source->merger.insts.size / sizeof(tpk_gpu_inst) - first};
        tpk_put_bytes(&source->warps, &warp, sizeof warp);
    }
    if (has_split) {
        tpk_notify(hooks, "a tgid with more than %d warps is taken as several blocks",
                   MAX_WARPS_PER_BLOCK);
    }
    return source->warps.failed ? tpk_fail_memory(error) : TPK_OK;
}

static tpk_status fill(grouped_source *source, tpk_reader *reader, const tpk_hooks *hooks,
                       tpk_error *error)
{
    tpk_thread_table table;
    tpk_buffer warps = {0};
    tpk_status status = tpk_thread_table_read(&table, reader, error);
    if (status == TPK_OK) {
        status = tpk_warps_by_id(&table, TPK_WARP_SIZE, &warps, error);
    }
    if (status == TPK_OK) {
        status = add_warps(source, &table, &warps, hooks, error);
    }
    tpk_buffer_free(&warps);
    tpk_thread_table_free(&table);
    tpk_reader_info(reader, &source->info);
    return status;
}

tpk_status tpk_reader_group_threads(tpk_reader *reader, const tpk_hooks *hooks,
                                    tpk_reader **grouped, tpk_error *error)
{
    static const tpk_source_calls calls = {.next = source_next,
                                           .info = source_info,
                                           .close = source_close,
                                           .open_warp = source_open_warp,
                                           .can_seek = source_can_seek};
    *grouped = NULL;
    grouped_source *source = malloc(sizeof *source);
    if (source == NULL) {
        return tpk_fail_memory(error);
    }
    *source = (grouped_source){
        .current = {.base = {&calls}},
        .kernel = {.name = "per-thread trace", .id = 1, .grid = {0, 1, 1}, .block = {0, 1, 1}}};
    const tpk_read_options options = {.hooks = hooks != NULL ? *hooks : (tpk_hooks){0}};
    const tpk_status status = fill(source, reader, &options.hooks, error);
    if (status != TPK_OK) {
        source_close(&source->current.base);
        return status;
    }
    const tpk_input_info info = source->info;
    TPK_TRY(tpk_reader_from_source(&source->current.base, info.format, &options, &hooks, grouped,
                                   error));
    for (size_t i = 0; i < info.lack_count; i++) {
        tpk_add_lack(hooks, info.lacks[i].kind, "%s", info.lacks[i].text);
    }
    return TPK_OK;
}
