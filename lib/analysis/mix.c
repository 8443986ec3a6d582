/* The instruction mix. */
#include "analysis/walk.h"
#include "threads/op_classes.h"
#include "util/arena.h"
#include "util/bits.h"
#include "util/hash.h"
#include <stdio.h>
#include <stdlib.h>

typedef struct owned_report {
    tpk_mix_report report;
    tpk_arena arena; /* names and rows */
    tpk_buffer kernels;
} owned_report;

typedef struct tally {
    tpk_mix_row row;                     /* over the kernels that have ended */
    uint64_t kernel_count, kernel_lanes; /* in the current one */
} tally;

typedef struct mix_state {
    tpk_walk walk;
    owned_report *owned;
    tpk_op_classes classes;
    tpk_buffer tallies, rows;
    tpk_map tally_of_key; /* from 1 */
    tpk_mix kernel;
    uint64_t block_threads;
    unsigned warp_threads;
} mix_state;

static const char *class_name_of(const tpk_op_class *op_class)
{
    static const char *const accesses[][TPK_ACCESS_ATOMIC + 1] = {
        [TPK_SPACE_NONE] = {NULL},
        [TPK_SPACE_GLOBAL] = {NULL, "global load", "global store", "global atomic"},
        [TPK_SPACE_LOCAL] = {NULL, "local load", "local store", "local atomic"},
        [TPK_SPACE_SHARED] = {NULL, "shared load", "shared store", "shared atomic"},
        [TPK_SPACE_GENERIC] = {NULL, "generic load", "generic store", "generic atomic"}};
    if ((op_class->flags & TPK_CLASS_UNKNOWN) != 0) {
        return "unknown";
    }
    if (op_class->sync != TPK_SYNC_NONE) {
        return op_class->sync == TPK_SYNC_EXIT ? tpk_unit_name(TPK_UNIT_BRANCH) : "sync";
    }
    const char *access = accesses[op_class->space][op_class->access];
    return access != NULL ? access : tpk_unit_name(op_class->unit);
}

static tally *tally_at(const mix_state *state, size_t number)
{
    return (tally *)state->tallies.data + (number - 1);
}

/* The number of the key's tally, which is made if need be; 0 if out of memory. */
static size_t find_tally(mix_state *state, uint64_t key, const char *name, const char *class_name)
{
    size_t number = tpk_map_get(&state->tally_of_key, key);
    if (number == 0) {
        const tally added = {
            .row = {tpk_arena_text(&state->owned->arena, name, strlen(name)), class_name}};
        tpk_put_bytes(&state->tallies, &added, sizeof added);
        number = state->tallies.size / sizeof added;
        if (added.row.name == NULL || state->tallies.failed ||
            !tpk_map_put(&state->tally_of_key, key, number)) {
            return 0;
        }
    }
    return number;
}

TPK_CLONED static bool count_instructions(mix_state *state, const tpk_gpu_inst *insts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tpk_op_entry *entry = tpk_op_classes_find(&state->classes, insts[i].op);
        if (entry != NULL && entry->tag == 0) {
            const char *opcode = insts[i].op->opcode;
            entry->tag = find_tally(state, tpk_hash(opcode, strlen(opcode), 0), opcode,
                                    class_name_of(&entry->op_class));
        }
        if (entry == NULL || entry->tag == 0) {
            return false;
        }
        const unsigned lanes = tpk_count_lanes(insts[i].mask);
        tally_at(state, entry->tag)->kernel_count++;
        tally_at(state, entry->tag)->kernel_lanes += lanes;
        state->kernel.with_lanes[lanes]++;
        state->kernel.divergent += lanes < state->warp_threads;
    }
    return true;
}

static const char *cpu_class_of(const char *type)
{
    static const char *const classes[][2] = {
        {"Read", "load"},     {"Load", "load"},   {"Write", "store"},
        {"Store", "store"},   {"Simd", "vector"}, {"Vector", "vector"},
        {"Matrix", "matrix"}, {"Float", "float"}, {"Int", "integer"}};
    for (size_t i = 0; i < TPK_COUNT_OF(classes) && type != NULL; i++) {
        if (strstr(type, classes[i][0]) != NULL) {
            return classes[i][1];
        }
    }
    return "other";
}

/* Numbers past 32 bits stand for what has no number in the trace. */
#define KEY_UNSTATED (UINT64_C(1) << 32)
#define KEY_LEFT_OUT (UINT64_C(2) << 32)

static tpk_mix_row describe_key(const mix_state *state, uint64_t key)
{
    static const char *const packet_kinds[] = {"other", "read", "write", "writeback"};
    static const char *const node_kinds[] = {"other", "load", "store", "compute"};
    const tpk_gem5_version version = state->walk.options.gem5_version;
    const uint32_t number = (uint32_t)key;
    if (key == KEY_UNSTATED) {
        return (tpk_mix_row){.name = "unstated", .class_name = "other"};
    }
    if (key == KEY_LEFT_OUT) {
        return (tpk_mix_row){.name = "weight", .class_name = "not recorded"};
    }
    if (state->walk.holds == TPK_RECORD_PACKET) {
        return (tpk_mix_row){.name = tpk_packet_command_name(number, version),
                             .class_name = packet_kinds[tpk_packet_command_kind(number, version)]};
    }
    if (state->walk.holds == TPK_RECORD_NODE) {
        return (tpk_mix_row){.name = tpk_node_type_name(number),
                             .class_name = node_kinds[number <= TPK_NODE_COMPUTE ? number : 0]};
    }
    const char *type = tpk_cpu_inst_type_name(number, version);
    return (tpk_mix_row){.name = type, .class_name = cpu_class_of(type)};
}

static bool count_key(mix_state *state, uint64_t key, uint64_t count)
{
    size_t number = tpk_map_get(&state->tally_of_key, key);
    if (number == 0) {
        const tpk_mix_row row = describe_key(state, key);
        char digits[16];
        snprintf(digits, sizeof digits, "%u", (unsigned)key);
        number = find_tally(state, key, row.name != NULL ? row.name : digits, row.class_name);
    }
    if (number != 0) {
        tally_at(state, number)->row.count += count;
    }
    return number != 0;
}

static bool count_gem5_record(mix_state *state, const tpk_record *records, size_t i)
{
    if (records->type == TPK_RECORD_PACKET) {
        const bool stated = (records->packet[i].present & TPK_PACKET_UNKNOWN_COMMAND) == 0;
        const uint32_t command =
            stated ? records->packet[i].command : state->walk.options.unknown_command;
        return count_key(state, stated || command != 0 ? command : KEY_UNSTATED, 1);
    }
    if (records->type == TPK_RECORD_NODE) {
        const tpk_node *node = &records->node[i];
        return count_key(state, node->type, 1) &&
               (node->weight == 0 || count_key(state, KEY_LEFT_OUT, node->weight));
    }
    const bool stated = (records->cpu_inst[i].present & TPK_INST_HAS_TYPE) != 0;
    return count_key(state, stated ? records->cpu_inst[i].type : KEY_UNSTATED, 1);
}

static int compare_rows(const void *left_item, const void *right_item)
{
    const tpk_mix_row *left = left_item;
    const tpk_mix_row *right = right_item;
    if (left->count != right->count) {
        return left->count > right->count ? -1 : 1;
    }
    return strcmp(left->name, right->name);
}

/* Moves the opcodes gathered in state->rows into the report, sorted and summed. */
static bool summarise(mix_state *state, tpk_mix *mix)
{
    const tpk_mix_row *gathered = (const tpk_mix_row *)state->rows.data;
    const size_t count = state->rows.size / sizeof *gathered;
    tpk_mix_row *opcodes = tpk_arena_take(&state->owned->arena, (2 * count + 1) * sizeof *opcodes);
    if (opcodes == NULL || state->rows.failed) {
        return false;
    }
    tpk_mix_row *classes = opcodes + count;
    for (size_t i = 0; i < count; i++) {
        opcodes[i] = gathered[i];
        size_t at = 0;
        while (at < mix->class_count && strcmp(classes[at].name, opcodes[i].class_name) != 0) {
            at++;
        }
        if (at == mix->class_count) {
            classes[mix->class_count++] = (tpk_mix_row){.name = opcodes[i].class_name};
        }
        classes[at].count += opcodes[i].count;
        classes[at].lanes += opcodes[i].lanes;
        mix->count += opcodes[i].count;
        mix->lanes += opcodes[i].lanes;
    }
    qsort(opcodes, count, sizeof *opcodes, compare_rows);
    qsort(classes, mix->class_count, sizeof *classes, compare_rows);
    mix->opcodes = opcodes;
    mix->opcode_count = count;
    mix->classes = classes;
    state->rows.size = 0;
    return true;
}

static bool end_kernel(mix_state *state)
{
    tpk_mix *total = &state->owned->report.total;
    if (state->kernel.kernel_name == NULL) {
        return true;
    }
    for (size_t number = 1; number <= state->tallies.size / sizeof(tally); number++) {
        tally *sum = tally_at(state, number);
        const tpk_mix_row row = {sum->row.name, sum->row.class_name, sum->kernel_count,
                                 sum->kernel_lanes};
        if (row.count > 0) {
            tpk_put_bytes(&state->rows, &row, sizeof row);
        }
        sum->row.count += row.count;
        sum->row.lanes += row.lanes;
        sum->kernel_count = sum->kernel_lanes = 0;
    }
    total->divergent += state->kernel.divergent;
    for (size_t lanes = 0; lanes <= TPK_WARP_SIZE; lanes++) {
        total->with_lanes[lanes] += state->kernel.with_lanes[lanes];
    }
    const bool summarised = summarise(state, &state->kernel);
    tpk_put_bytes(&state->owned->kernels, &state->kernel, sizeof state->kernel);
    return summarised && !state->owned->kernels.failed;
}

static bool begin_kernel(mix_state *state, const tpk_kernel *kernel)
{
    tpk_op_classes_begin(&state->classes, kernel);
    state->block_threads = (uint64_t)kernel->block.x * kernel->block.y * kernel->block.z;
    state->kernel = (tpk_mix){
        .kernel_id = kernel->id,
        .kernel_name = tpk_arena_text(&state->owned->arena, kernel->name, strlen(kernel->name))};
    return state->kernel.kernel_name != NULL;
}

static tpk_status visit(tpk_walk *walk, const tpk_record *records, size_t count, tpk_error *error)
{
    mix_state *state = (mix_state *)walk;
    bool fits = true;
    if (records->type == TPK_RECORD_GPU_INST) {
        fits = count_instructions(state, records->gpu_inst, count);
    } else if (records->type == TPK_RECORD_KERNEL) {
        fits = end_kernel(state) && begin_kernel(state, records->kernel);
    } else if (records->type == TPK_RECORD_WARP) {
        const uint64_t left = state->block_threads - (uint64_t)records->warp->id * TPK_WARP_SIZE;
        state->warp_threads = left > 0 && left < TPK_WARP_SIZE ? (unsigned)left : TPK_WARP_SIZE;
    } else if (records->type == walk->holds) {
        for (size_t i = 0; i < count && fits; i++) {
            fits = count_gem5_record(state, records, i);
        }
    }
    return fits ? TPK_OK : tpk_fail_memory(error);
}

static bool finish(mix_state *state)
{
    tpk_mix_report *report = &state->owned->report;
    if (!end_kernel(state)) {
        return false;
    }
    for (size_t number = 1; number <= state->tallies.size / sizeof(tally); number++) {
        tpk_put_bytes(&state->rows, &tally_at(state, number)->row, sizeof(tpk_mix_row));
    }
    report->counted = state->walk.holds;
    report->kernels = (const tpk_mix *)state->owned->kernels.data;
    report->kernel_count = state->owned->kernels.size / sizeof *report->kernels;
    return summarise(state, &report->total);
}

tpk_status tpk_analyze_mix(tpk_reader *reader, const tpk_analysis_options *options,
                           tpk_mix_report **report, tpk_error *error)
{
    mix_state state = {.owned = calloc(1, sizeof *state.owned)};
    *report = (tpk_mix_report *)state.owned;
    if (state.owned == NULL) {
        return tpk_fail_memory(error);
    }
    tpk_status status = tpk_walk_trace(&state.walk, reader, options, true, visit, error);
    if (status == TPK_OK && !finish(&state)) {
        status = tpk_fail_memory(error);
    }
    tpk_op_classes_free(&state.classes);
    tpk_buffer_free(&state.tallies);
    tpk_buffer_free(&state.rows);
    tpk_map_free(&state.tally_of_key);
    if (status != TPK_OK) {
        tpk_mix_report_free(*report);
        *report = NULL;
    }
    return status;
}

void tpk_mix_report_free(tpk_mix_report *report)
{
    owned_report *owned = (owned_report *)report;
    if (owned != NULL) {
        tpk_arena_free(&owned->arena);
        tpk_buffer_free(&owned->kernels);
        free(owned);
    }
}
