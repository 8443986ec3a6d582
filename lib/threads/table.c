#include "threads/table.h"

#include "threads/lanes.h"
#include "util/error.h"
#include "util/hash.h"
#include <inttypes.h>
#include <stdlib.h>

typedef struct arrival {
    uint64_t address;
    uint32_t thread, site;
} arrival;

typedef struct collector {
    tpk_buffer threads, sites, arrivals;
    tpk_map thread_of_id, site_of_hash; /* both count from 1 */
    uint32_t thread, site;              /* of the last access */
    tpk_lanes lanes;
    bool has_kernel;
} collector;

static bool find_thread(collector *state, const tpk_thread_access *access)
{
    const tpk_table_thread *threads = (const tpk_table_thread *)state->threads.data;
    const size_t count = state->threads.size / sizeof *threads;
    if (state->thread + 1 < count && threads[state->thread + 1].id == access->thread_id) {
        state->thread++;
        return true;
    }
    const uint64_t known = tpk_map_get(&state->thread_of_id, access->thread_id);
    state->thread = (uint32_t)(known != 0 ? known - 1 : count);
    if (known != 0) {
        return true;
    }
    const tpk_table_thread thread = {.id = access->thread_id,
                                     .block_id = access->block_id,
                                     .warp_id = access->warp_id,
                                     .local_id = access->local_id};
    tpk_put_bytes(&state->threads, &thread, sizeof thread);
    return !state->threads.failed && tpk_map_put(&state->thread_of_id, thread.id, count + 1);
}

static bool find_site(collector *state, const tpk_thread_access *access)
{
    const tpk_table_site site = {access->pc, access->size, access->is_write};
    const tpk_table_site *sites = (const tpk_table_site *)state->sites.data;
    const size_t count = state->sites.size / sizeof site;
    if (count > 0 && memcmp(&sites[state->site], &site, sizeof site) == 0) {
        return true;
    }
    uint64_t key = tpk_hash(&site, sizeof site, 0);
    for (uint64_t known; count > 0 && (known = tpk_map_get(&state->site_of_hash, key)) != 0;
         key++) {
        state->site = (uint32_t)known - 1;
        if (memcmp(&sites[state->site], &site, sizeof site) == 0) {
            return true;
        }
    }
    state->site = (uint32_t)count;
    tpk_put_bytes(&state->sites, &site, sizeof site);
    return !state->sites.failed && tpk_map_put(&state->site_of_hash, key, count + 1);
}

static tpk_status add_accesses(collector *state, const tpk_thread_access *accesses, size_t count,
                               tpk_error *error)
{
    if (state->arrivals.size / sizeof(arrival) + count > INT32_MAX) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "more than %d per-thread accesses cannot be held in memory", INT32_MAX);
    }
    arrival *arrivals = tpk_buffer_extend(&state->arrivals, count * sizeof *arrivals);
    for (size_t i = 0; i < count; i++) {
        if (arrivals == NULL || !find_thread(state, &accesses[i]) ||
            !find_site(state, &accesses[i])) {
            return tpk_fail_memory(error);
        }
        ((tpk_table_thread *)state->threads.data)[state->thread].count++;
        arrivals[i] = (arrival){accesses[i].address, state->thread, state->site};
    }
    return TPK_OK;
}

static tpk_status add_instructions(collector *state, const tpk_gpu_inst *insts, size_t count,
                                   tpk_error *error)
{
    for (size_t i = 0; i < count; i++) {
        tpk_thread_access accesses[TPK_WARP_SIZE];
        size_t lane_count = 0;
        TPK_TRY(tpk_lanes_expand(&state->lanes, &insts[i], accesses, &lane_count, error));
        TPK_TRY(add_accesses(state, accesses, lane_count, error));
    }
    return TPK_OK;
}

static tpk_status add_records(collector *state, const tpk_record *records, size_t count,
                              tpk_error *error)
{
    if (records->type == TPK_RECORD_THREAD_ACCESS) {
        return add_accesses(state, records->thread_access, count, error);
    }
    if (records->type == TPK_RECORD_GPU_INST) {
        return add_instructions(state, records->gpu_inst, count, error);
    }
    const tpk_record_type type =
        records->type == TPK_RECORD_STREAM ? records->stream->holds : records->type;
    if (type > TPK_RECORD_STREAM && type != TPK_RECORD_THREAD_ACCESS) {
        return tpk_fail(error, TPK_ERROR_INPUT, "a trace of %ss has no GPU threads",
                        tpk_record_name(type));
    }
    if (type == TPK_RECORD_KERNEL && state->has_kernel) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "threads are compared within one kernel, and kernel %" PRIu64
                        " is the second; choose one with --kernel",
                        records->kernel->id);
    }
    state->has_kernel |= type == TPK_RECORD_KERNEL;
    tpk_lanes_enter(&state->lanes, records);
    return TPK_OK;
}

static tpk_status collect(collector *state, tpk_reader *reader, tpk_error *error)
{
    tpk_record records;
    size_t count = 0;
    tpk_status status;
    while ((status = tpk_reader_next_batch(reader, &records, &count, error)) == TPK_OK) {
        TPK_TRY(add_records(state, &records, count, error));
    }
    return status == TPK_END ? TPK_OK : status;
}

static tpk_status sort_by_thread(tpk_thread_table *table, const arrival *arrivals, tpk_error *error)
{
    table->addresses = malloc((table->access_count + 1) * sizeof *table->addresses);
    table->site_of = malloc((table->access_count + 1) * sizeof *table->site_of);
    if (table->addresses == NULL || table->site_of == NULL) {
        return tpk_fail_memory(error);
    }
    size_t first = 0;
    for (size_t i = 0; i < table->thread_count; i++) {
        tpk_table_thread *thread = &table->threads[i];
        table->longest = thread->count > table->longest ? thread->count : table->longest;
        thread->first = first;
        first += thread->count;
        thread->count = 0;
    }
    for (size_t i = 0; i < table->access_count; i++) {
        tpk_table_thread *thread = &table->threads[arrivals[i].thread];
        const size_t place = thread->first + thread->count++;
        table->addresses[place] = arrivals[i].address;
        table->site_of[place] = arrivals[i].site;
    }
    return TPK_OK;
}

tpk_status tpk_thread_table_read(tpk_thread_table *table, tpk_reader *reader, tpk_error *error)
{
    collector state = {0};
    tpk_status status = collect(&state, reader, error);
    *table = (tpk_thread_table){.threads = (tpk_table_thread *)state.threads.data,
                                .thread_count = state.threads.size / sizeof *table->threads,
                                .sites = (tpk_table_site *)state.sites.data,
                                .site_count = state.sites.size / sizeof *table->sites,
                                .access_count = state.arrivals.size / sizeof(arrival)};
    tpk_map_free(&state.thread_of_id);
    tpk_map_free(&state.site_of_hash);
    tpk_lanes_free(&state.lanes);
    if (status == TPK_OK) {
        status = sort_by_thread(table, (const arrival *)state.arrivals.data, error);
    }
    tpk_buffer_free(&state.arrivals);
    return status;
}

void tpk_thread_table_free(tpk_thread_table *table)
{
    free(table->threads);
    free(table->sites);
    free(table->addresses);
    free(table->site_of);
}
