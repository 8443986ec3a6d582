#include "run/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "run/recorder.h"
#include "run/session.h"

/* clang-format off */
#define KERNEL {"kernel", "The kernel's id in the trace", false}
#define NAME {"kernelName", "The kernel's name", true}
#define STREAM {"stream", "The id of the kernel's stream", false}
#define LINE {"line", "The source line, if the trace has them", false}
#define COMMON {"partial", "1 if the run was cut short, else 0", false}, \
               {"notices", "What the trace lacks and what was approximated, so far", true}

static const struct {
    const char *row;
    struct stats_label labels[SIM_MAX_ROW_LABELS];
} kinds[TPK_SIM_ROW_KINDS] = {
    [TPK_SIM_TOTAL] = {"point", {COMMON}},
    [TPK_SIM_DUMPS] = {"dump", {{"reason", "Why it was taken: interval, kernel or end", true},
                                {"cycle", "Core cycles from the start of the run", false},
                                KERNEL, NAME, STREAM, COMMON}},
    [TPK_SIM_KERNELS] = {"kernel", {KERNEL, NAME, STREAM,
                                    {"start", "The cycle of its launch", false}, COMMON}},
    [TPK_SIM_STREAMS] = {"stream", {STREAM, COMMON}},
    [TPK_SIM_PCS] = {"instruction", {NAME, {"pc", "The instruction's address", true},
                                     {"opcode", "The instruction's opcode", true},
                                     {"operands", "The instruction's registers", true},
                                     LINE, COMMON}},
    [TPK_SIM_LINES] = {"line", {NAME, LINE, COMMON}},
};
/* clang-format on */

static void register_instruction(struct sim_layouts *layouts, const struct stats_registry *of_run)
{
    struct stats_registry *registry = layouts->instruction_registry;
    for (size_t i = 0; i < SIM_PC_COUNTERS; i++) {
        const struct stats_pc_counter *counter = &stats_pc_counters[i];
        stats_scalar(registry, counter->name, &layouts->instruction.counters[i], counter->unit,
                     counter->description);
    }
    const struct stats_entry *stalls = stats_find(of_run, "gpu.warpCycles");
    if (stalls != NULL && stalls->size <= SIM_MAX_STALLS) {
        stats_add(registry,
                  &(struct stats_spec){
                      STATS_VECTOR, "stalls", "Cycle", "Its warp cycles, by reason",
                      .counters = layouts->instruction.stalls, .length = stalls->size,
                      .subnames = stalls->spec.subnames, .subdescs = stalls->spec.subdescs});
    }
}

tpk_status sim_layouts_init(struct sim_layouts *layouts, const struct stats_registry *registry,
                            const struct stats_origin *origin, tpk_error *error)
{
    layouts->instruction_registry = stats_create();
    if (layouts->instruction_registry == NULL) {
        return tpk_fail_memory(error);
    }
    register_instruction(layouts, registry);
    for (tpk_sim_rows rows = 0; rows < TPK_SIM_ROW_KINDS; rows++) {
        size_t count = 0;
        while (kinds[rows].labels[count].name != NULL) {
            count++;
        }
        layouts->of[rows] =
            (struct stats_layout){rows >= TPK_SIM_PCS ? layouts->instruction_registry : registry,
                                  origin,
                                  kinds[rows].row,
                                  kinds[rows].labels,
                                  count,
                                  rows > TPK_SIM_DUMPS};
    }
    return stats_failure(layouts->instruction_registry) == NULL ? TPK_OK : tpk_fail_memory(error);
}

void sim_layouts_free(struct sim_layouts *layouts)
{
    stats_destroy(layouts->instruction_registry);
}

static void add_instruction(struct sim_recorder *recorder, tpk_sim_rows rows,
                            const struct stats_instruction *row)
{
    char pc[STATS_NAME_SIZE];
    (void)snprintf(pc, sizeof pc, "0x%04" PRIx64, row->pc);
    const tpk_sim_cell name = {.text = stats_results_name(&recorder->results, row->name)->full};
    const tpk_sim_cell line = {.number = row->source_line, .absent = row->source_line == 0};
    const tpk_sim_cell of_line[] = {name, line};
    const tpk_sim_cell of_pc[] = {
        name, {.text = pc}, {.text = row->opcode}, {.text = row->operands}, line};

    struct sim_layouts *layouts = &recorder->layouts;
    double values[SIM_PC_COUNTERS + SIM_MAX_STALLS];
    memcpy(layouts->instruction.counters, row->counters, sizeof row->counters);
    memcpy(layouts->instruction.stalls, row->stalls, sizeof row->stalls);
    stats_snapshot(layouts->instruction_registry, values);
    sim_recorder_add_row(recorder, rows, rows == TPK_SIM_PCS ? of_pc : of_line, values);
}

static int by_line(const void *left_item, const void *right_item)
{
    const struct stats_instruction *left = left_item, *right = right_item;
    return left->name != right->name ? TPK_COMPARE(left->name, right->name)
                                     : TPK_COMPARE(left->source_line, right->source_line);
}

static int costliest_first(const void *left_item, const void *right_item)
{
    const uint64_t left =
        ((const struct stats_instruction *)left_item)->counters[SIM_PC_WARP_CYCLES];
    const uint64_t right =
        ((const struct stats_instruction *)right_item)->counters[SIM_PC_WARP_CYCLES];
    return left != right ? (left < right) - (left > right) : by_line(left_item, right_item);
}

static void add_lines(struct sim_recorder *recorder, const struct stats_instruction *pcs,
                      size_t pc_count)
{
    struct stats_instruction *lines = malloc(pc_count * sizeof *lines);
    if (lines == NULL) {
        recorder->session->origin.failed = true;
        return;
    }
    qsort(memcpy(lines, pcs, pc_count * sizeof *lines), pc_count, sizeof *lines, by_line);
    size_t count = 0;
    bool has_lines = false;
    for (const struct stats_instruction *pc = lines; pc < lines + pc_count; pc++) {
        has_lines |= pc->source_line != 0;
        if (count == 0 || by_line(&lines[count - 1], pc) != 0) {
            lines[count++] = *pc;
            continue;
        }
        for (size_t i = 0; i < SIM_PC_COUNTERS; i++) {
            lines[count - 1].counters[i] += pc->counters[i];
        }
        for (size_t i = 0; i < SIM_MAX_STALLS; i++) {
            lines[count - 1].stalls[i] += pc->stalls[i];
        }
    }
    if (!has_lines && sim_job_file(recorder->session->job, TPK_SIM_LINES) != NULL) {
        sim_notice(&recorder->session->run,
                   "the trace has no source lines, so --by-line has one row for each kernel; "
                   "compile with -lineinfo, and trace with TRACE_LINEINFO=1");
    }
    qsort(lines, count, sizeof *lines, costliest_first);
    for (size_t i = 0; i < count; i++) {
        add_instruction(recorder, TPK_SIM_LINES, &lines[i]);
    }
    free(lines);
}

void sim_add_summed_rows(struct sim_recorder *recorder)
{
    const struct stats_results *results = &recorder->results;
    const struct stats_instruction *pcs =
        TPK_ITEMS(struct stats_instruction, results->instructions);
    const size_t pc_count = TPK_ITEM_COUNT(struct stats_instruction, results->instructions);
    if (recorder->wanted >> TPK_SIM_LINES & 1 && pc_count > 0) {
        add_lines(recorder, pcs, pc_count);
    }
    for (size_t i = 0; recorder->wanted >> TPK_SIM_PCS & 1 && i < pc_count; i++) {
        add_instruction(recorder, TPK_SIM_PCS, &pcs[i]);
    }
    TPK_EACH (const struct stats_stream, stream, results->streams) {
        sim_recorder_add_row(recorder, TPK_SIM_STREAMS, &(tpk_sim_cell){.number = stream->id},
                             stream->snapshot);
    }
}
