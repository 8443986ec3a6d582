#include "stats/results.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/error.h"
#include "util/function_name.h"
#include "util/hash.h"

enum { FIRST_SAMPLE_PERIOD = 16, LABEL_WIDTH = 40 };

const struct stats_pc_counter stats_pc_counters[SIM_PC_COUNTERS] = {
    [SIM_PC_EXECUTIONS] = {"executions", "Executions", "Count", "Times that a warp issued it"},
    [SIM_PC_WARP_CYCLES] = {"warpCycles", "Warp cycles", "Cycle",
                            "Cycles that warps spent issuing it or waiting because of it"},
    [SIM_PC_L1_ACCESSES] = {"l1Accesses", "L1 accesses", "Count", "Its lookups in L1"},
    [SIM_PC_L1_MISSES] = {"l1Misses", "L1 misses", "Count", "Its line and sector misses in L1"},
    [SIM_PC_L2_ACCESSES] = {"l2Accesses", "L2 accesses", "Count", "Its lookups in L2"},
    [SIM_PC_L2_MISSES] = {"l2Misses", "L2 misses", "Count", "Its line and sector misses in L2"},
    [SIM_PC_BANK_CONFLICTS] = {"bankConflicts", "Bank conflicts", "Cycle",
                               "Extra cycles that it took for shared-memory bank conflicts"},
};

void stats_results_init(struct stats_results *results, const struct stats_registry *registry,
                        struct stats_origin *origin)
{
    results->origin = origin;
    results->sample_period = FIRST_SAMPLE_PERIOD;
    stats_summarizer_init(&results->summarizer, registry);
    stats_meters_init(&results->meters, registry);
}

void stats_results_free(struct stats_results *results)
{
    TPK_EACH (struct stats_stream, stream, results->streams) {
        free(stream->snapshot);
    }
    for (size_t i = 0; i < results->sample_count; i++) {
        free(results->samples[i].snapshot);
    }
    tpk_buffer_free(&results->ranked);
    tpk_buffer_free(&results->names);
    tpk_buffer_free(&results->kernels);
    tpk_buffer_free(&results->streams);
    tpk_buffer_free(&results->instructions);
    tpk_map_free(&results->name_places);
    tpk_map_free(&results->label_uses);
    tpk_map_free(&results->stream_places);
    tpk_map_free(&results->instruction_places);
}

/* The item under `key`, added as zeros if it is new; NULL if memory runs out. */
static void *item_of(struct stats_results *results, tpk_map *places, uint64_t key,
                     tpk_buffer *items, size_t size)
{
    const uint64_t end = tpk_map_get(places, key);
    if (end != 0) {
        return items->data + end - size;
    }
    if (tpk_buffer_reserve(items, size) == NULL || !tpk_map_put(places, key, items->size + size)) {
        results->origin->failed = true;
        return NULL;
    }
    items->size += size;
    return memset(items->data + items->size - size, 0, size);
}

static double *new_snapshot(const struct stats_results *results)
{
    double *snapshot = calloc(stats_width(results->summarizer.registry), sizeof *snapshot);
    results->origin->failed |= snapshot == NULL;
    return snapshot;
}

/* Instances of one template differ only deep in their names, so they are numbered. */
static const char *make_label(struct stats_results *results, const char *name)
{
    const tpk_bytes function = tpk_function_name(name);
    const bool is_cut = function.size > LABEL_WIDTH;
    size_t size = is_cut ? LABEL_WIDTH - strlen("...") : function.size;
    while (size > 0 && (function.data[size] & 0xc0) == 0x80) {
        size--;
    }
    const uint64_t key = tpk_hash(function.data, size, is_cut);
    const uint64_t uses = tpk_map_get(&results->label_uses, key) + 1;
    results->origin->failed |= !tpk_map_put(&results->label_uses, key, uses);

    char label[STATS_NAME_SIZE];
    const int length = snprintf(label, sizeof label, "%.*s%s", (int)size,
                                (const char *)function.data, is_cut ? "..." : "");
    if (uses > 1) {
        (void)snprintf(label + length, sizeof label - length, " #%" PRIu64, uses);
    }
    return stats_origin_keep(results->origin, label);
}

size_t stats_results_place_name(struct stats_results *results, const char *name)
{
    struct stats_name *kept =
        item_of(results, &results->name_places, tpk_hash(name, strlen(name), 0), &results->names,
                sizeof *kept);
    if (kept == NULL) {
        return SIZE_MAX;
    }
    if (kept->full == NULL) {
        kept->place = (size_t)(kept - TPK_ITEMS(struct stats_name, results->names));
        kept->full = stats_origin_keep(results->origin, name);
        kept->label = make_label(results, kept->full);
    }
    return kept->place;
}

const struct stats_name *stats_results_name(const struct stats_results *results, size_t place)
{
    static const struct stats_name lost = {.full = "", .label = ""};
    return place != SIZE_MAX ? &TPK_ITEMS(struct stats_name, results->names)[place] : &lost;
}

void stats_results_add_kernel(struct stats_results *results, struct stats_kernel *kernel,
                              const double *own)
{
    stats_summarize(&results->summarizer, own, kernel->summary);
    tpk_put_bytes(&results->kernels, kernel, sizeof *kernel);
    results->origin->failed |= results->kernels.failed;
    if (kernel->name != SIZE_MAX) {
        stats_work_add(&TPK_ITEMS(struct stats_name, results->names)[kernel->name].work,
                       &results->meters, own);
    }

    struct stats_stream *stream = item_of(results, &results->stream_places, kernel->stream,
                                          &results->streams, sizeof *stream);
    if (stream != NULL && stream->snapshot == NULL) {
        *stream = (struct stats_stream){kernel->stream, new_snapshot(results)};
    }
    if (stream != NULL && stream->snapshot != NULL) {
        stats_accumulate(results->summarizer.registry, stream->snapshot, own);
    }
}

void stats_results_add_instruction(struct stats_results *results, size_t name,
                                   const struct sim_instruction *instruction)
{
    const uint64_t place[] = {name, instruction->pc};
    const uint64_t key = tpk_hash(instruction->opcode, strlen(instruction->opcode),
                                  tpk_hash(place, sizeof place, 0));
    struct stats_instruction *sum =
        item_of(results, &results->instruction_places, key, &results->instructions, sizeof *sum);
    if (sum == NULL) {
        return;
    }
    if (sum->opcode == NULL) {
        const char *operands = instruction->operands != NULL ? instruction->operands : "";
        *sum = (struct stats_instruction){
            .name = name,
            .pc = instruction->pc,
            .opcode = stats_origin_keep(results->origin, instruction->opcode),
            .operands = stats_origin_keep(results->origin, operands),
            .source_line = instruction->source_line};
    }
    for (size_t i = 0; i < SIM_PC_COUNTERS; i++) {
        sum->counters[i] += instruction->counters[i];
    }
    for (size_t i = 0; i < SIM_MAX_STALLS; i++) {
        sum->stalls[i] += instruction->stalls[i];
    }
}

static void thin_samples(struct stats_results *results)
{
    for (size_t i = 0; i < STATS_MAX_SAMPLES; i += 2) {
        free(results->samples[i].snapshot);
        results->samples[i / 2] = results->samples[i + 1];
    }
    results->sample_count = STATS_MAX_SAMPLES / 2;
    results->sample_period *= 2;
}

void stats_results_add_sample(struct stats_results *results, uint64_t cycle, const double *snapshot)
{
    double *copy = new_snapshot(results);
    if (copy == NULL) {
        return;
    }
    memcpy(copy, snapshot, stats_width(results->summarizer.registry) * sizeof *copy);
    results->samples[results->sample_count++] = (struct stats_sample){cycle, copy};
    if (results->sample_count == STATS_MAX_SAMPLES) {
        thin_samples(results);
    }
}

static int costliest_first(const void *left_item, const void *right_item)
{
    const struct stats_instruction *left = left_item, *right = right_item;
    static const enum sim_pc_counter costs[] = {SIM_PC_WARP_CYCLES, SIM_PC_L2_MISSES,
                                                SIM_PC_L1_MISSES};
    int order = 0;
    for (size_t i = 0; i < TPK_COUNT_OF(costs) && order == 0; i++) {
        order = TPK_COMPARE(right->counters[costs[i]], left->counters[costs[i]]);
    }
    order = order != 0 ? order : TPK_COMPARE(left->name, right->name);
    order = order != 0 ? order : TPK_COMPARE(left->pc, right->pc);
    return order != 0 ? order : strcmp(left->opcode, right->opcode);
}

static int most_cycles_first(const void *left_item, const void *right_item)
{
    const struct stats_name *left = *(const struct stats_name *const *)left_item;
    const struct stats_name *right = *(const struct stats_name *const *)right_item;
    const int order = TPK_COMPARE(right->work.cycles, left->work.cycles);
    return order != 0 ? order : TPK_COMPARE(left, right);
}

void stats_results_finish(struct stats_results *results, uint64_t cycles, const double *total)
{
    results->cycles = cycles;
    results->total = total;
    tpk_sort(results->instructions, sizeof(struct stats_instruction), costliest_first);
    TPK_EACH (const struct stats_name, name, results->names) {
        tpk_put_bytes(&results->ranked, &name, name->work.launches > 0 ? sizeof(void *) : 0);
    }
    tpk_sort(results->ranked, sizeof(void *), most_cycles_first);
    results->origin->failed |= results->ranked.failed;
}

bool stats_results_period(const struct stats_results *results, size_t index, tpk_id_range *cycles,
                          double summary[STATS_MAX_SUMMARY])
{
    const struct stats_registry *registry = results->summarizer.registry;
    double *difference = index <= results->sample_count ? new_snapshot(results) : NULL;
    if (difference == NULL) {
        return false;
    }
    const struct stats_sample before =
        index > 0 ? results->samples[index - 1] : (struct stats_sample){0, difference};
    const struct stats_sample after =
        index < results->sample_count
            ? results->samples[index]
            : (struct stats_sample){results->cycles, (double *)results->total};
    stats_subtract(registry, difference, before.snapshot, after.snapshot);
    stats_summarize(&results->summarizer, difference, summary);
    free(difference);
    *cycles = (tpk_id_range){before.cycle, after.cycle};
    return true;
}

static int lowest_pc_first(const void *left_item, const void *right_item)
{
    const struct stats_instruction *left = *(const struct stats_instruction *const *)left_item;
    const struct stats_instruction *right = *(const struct stats_instruction *const *)right_item;
    return left->pc != right->pc ? TPK_COMPARE(left->pc, right->pc)
                                 : strcmp(left->opcode, right->opcode);
}

void stats_results_list(const struct stats_results *results, size_t name, tpk_buffer *listing)
{
    TPK_EACH (const struct stats_instruction, row, results->instructions) {
        if (row->name == name) {
            tpk_put_bytes(listing, &row, sizeof row);
        }
    }
    tpk_sort(*listing, sizeof(void *), lowest_pc_first);
}
