/* The instruction mix. */
#include "analysis/walk.h"
#include "threads/op_classes.h"
#include "util/arena.h"
#include "util/array.h"
#include "util/bits.h"
#include "util/hash.h"
#include "util/names.h"
#include "util/properties.h"
#include <stdio.h>
#include <stdlib.h>
#include <tracepack/fields.h>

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
    tpk_names names;
    tpk_arena passing; /* the rows of a launch that the report does not keep */
    tpk_mix kernel;
    uint64_t block_threads;
    unsigned warp_threads;
    /* Of events: whether any are instructions, and the kind of the last, whose accesses may follow.
     */
    bool has_instructions, is_pending;
    uint64_t pending;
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

/* An instruction's key is its branch, above a bit for reading and one for writing. */
enum { EVENT_READS = 1, EVENT_WRITES = 2, BRANCH_SHIFT = 2 };

static tpk_mix_row describe_event(const mix_state *state, uint32_t key)
{
    static const char *const directions[] = {"other", "load", "store", "load and store"};
    const tpk_field_table *table = &tpk_record_kind_of(TPK_RECORD_EVENT)->table;
    if (!state->has_instructions) {
        const bool writes =
            key == TPK_EVENT_WRITE || key == TPK_EVENT_MODIFY || key == TPK_EVENT_WRITEBACK;
        table = tpk_field_named(table, "accesses")->group;
        return (tpk_mix_row){.name = tpk_field_named(table, "operation")->name_of(key, 0),
                             .class_name = key == TPK_EVENT_FLUSH ? "other"
                                           : writes               ? "write"
                                                                  : "read"};
    }
    const uint32_t branch = key >> BRANCH_SHIFT;
    return branch != 0 ? (tpk_mix_row){.name = tpk_field_named(table, "branch")->name_of(branch, 0),
                                       .class_name = "branch"}
                       : (tpk_mix_row){.name = directions[key],
                                       .class_name = key != 0 ? "memory" : "other"};
}

/* `field` names the keys, except those of events. */
static tpk_mix_row describe_key(const mix_state *state, const tpk_field *field, uint64_t key)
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
    if (field == NULL) {
        return describe_event(state, number);
    }
    tpk_mix_row row = {.name = field->name_of(number, version)};
    if (state->walk.holds == TPK_RECORD_PACKET) {
        row.class_name = packet_kinds[tpk_packet_command_kind(number, version)];
    } else if (state->walk.holds == TPK_RECORD_NODE) {
        row.class_name = node_kinds[number <= TPK_NODE_COMPUTE ? number : 0];
    } else {
        row.class_name = cpu_class_of(row.name);
    }
    return row;
}

static bool count_key(mix_state *state, const tpk_field *field, uint64_t key, uint64_t count)
{
    size_t number = tpk_map_get(&state->tally_of_key, key);
    if (number == 0) {
        const tpk_mix_row row = describe_key(state, field, key);
        char digits[16];
        snprintf(digits, sizeof digits, "%u", (unsigned)key);
        number = find_tally(state, key, row.name != NULL ? row.name : digits, row.class_name);
    }
    if (number != 0) {
        tally_at(state, number)->row.count += count;
    }
    return number != 0;
}

static bool count_records(mix_state *state, const tpk_record *records, size_t count)
{
    const tpk_record_kind *kind = tpk_record_kind_of(records->type);
    const tpk_field *field = tpk_field_with_role(&kind->table, TPK_ROLE_OPCODE);
    const tpk_field *weight = tpk_field_named(&kind->table, "weight");
    const uint32_t mapped =
        records->type == TPK_RECORD_PACKET ? state->walk.options.unknown_command : 0;
    bool fits = true;
    for (size_t i = 0; i < count && fits; i++) {
        const char *record = (const char *)records->data + i * kind->size;
        const uint64_t left_out = weight != NULL ? tpk_field_number(weight, record) : 0;
        const uint64_t key = field != NULL && tpk_field_is_present(&kind->table, field, record)
                                 ? tpk_field_number(field, record)
                             : mapped != 0 ? mapped
                                           : KEY_UNSTATED;
        fits = count_key(state, field, key, 1) &&
               (left_out == 0 || count_key(state, field, KEY_LEFT_OUT, left_out));
    }
    return fits;
}

static bool count_pending(mix_state *state)
{
    const uint64_t branch = state->pending >> BRANCH_SHIFT << BRANCH_SHIFT;
    return !state->is_pending || count_key(state, NULL, branch != 0 ? branch : state->pending, 1);
}

/* Counts instructions, or in a trace without them accesses. */
static bool count_event(mix_state *state, const tpk_event *event)
{
    bool fits = true;
    if (event->kind == TPK_EVENT_INSTRUCTION) {
        fits = count_pending(state);
        state->is_pending = state->has_instructions;
        state->pending = (uint64_t)event->branch << BRANCH_SHIFT;
    } else if (event->kind == TPK_EVENT_ACCESS && !state->has_instructions && event->value > 0) {
        fits = count_key(state, NULL, KEY_LEFT_OUT, event->value);
    }
    for (uint32_t i = 0; i < event->access_count && fits; i++) {
        const uint32_t operation = event->accesses[i].operation;
        state->pending |= operation == TPK_EVENT_MODIFY  ? EVENT_READS | EVENT_WRITES
                          : operation == TPK_EVENT_WRITE ? EVENT_WRITES
                                                         : operation == TPK_EVENT_READ;
        fits = state->has_instructions || count_key(state, NULL, operation, 1);
    }
    return fits;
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

/* Moves the opcodes gathered in state->rows into the arena, sorted and summed. */
static bool summarise(mix_state *state, tpk_mix *mix, tpk_arena *arena)
{
    const tpk_mix_row *gathered = (const tpk_mix_row *)state->rows.data;
    const size_t count = state->rows.size / sizeof *gathered;
    tpk_mix_row *opcodes = tpk_arena_take(arena, (2 * count + 1) * sizeof *opcodes);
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

static tpk_status end_kernel(mix_state *state, tpk_error *error)
{
    tpk_mix *total = &state->owned->report.total;
    if (state->kernel.kernel_name == NULL) {
        return TPK_OK;
    }
    TPK_EACH (tally, sum, state->tallies) {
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
    const tpk_analysis_options *options = &state->walk.options;
    tpk_arena_reset(&state->passing);
    if (!summarise(state, &state->kernel,
                   options->take_kernel != NULL ? &state->passing : &state->owned->arena)) {
        return tpk_fail_memory(error);
    }
    if (options->take_kernel != NULL) {
        return options->take_kernel(options->take_context, &state->kernel, error);
    }
    tpk_put_bytes(&state->owned->kernels, &state->kernel, sizeof state->kernel);
    return state->owned->kernels.failed ? tpk_fail_memory(error) : TPK_OK;
}

static bool begin_kernel(mix_state *state, const tpk_kernel *kernel)
{
    tpk_op_classes_begin(&state->classes, kernel);
    state->block_threads = (uint64_t)kernel->block.x * kernel->block.y * kernel->block.z;
    state->kernel =
        (tpk_mix){.kernel_id = kernel->id,
                  .kernel_name = tpk_intern(&state->names, &state->owned->arena, kernel->name)};
    return state->kernel.kernel_name != NULL;
}

static tpk_status visit(tpk_walk *walk, const tpk_record *records, size_t count, tpk_error *error)
{
    mix_state *state = (mix_state *)walk;
    bool fits = true;
    if (records->type == TPK_RECORD_GPU_INST) {
        fits = count_instructions(state, records->gpu_inst, count);
    } else if (records->type == TPK_RECORD_KERNEL) {
        TPK_TRY(end_kernel(state, error));
        fits = begin_kernel(state, records->kernel);
    } else if (records->type == TPK_RECORD_WARP) {
        const uint64_t left = state->block_threads - (uint64_t)records->warp->id * TPK_WARP_SIZE;
        state->warp_threads = left > 0 && left < TPK_WARP_SIZE ? (unsigned)left : TPK_WARP_SIZE;
    } else if (records->type == TPK_RECORD_STREAM) {
        const tpk_stream *stream = records->stream;
        state->has_instructions =
            tpk_setting(stream->properties, stream->property_count, TPK_HAS_INSTRUCTIONS) != NULL;
    } else if (records->type == TPK_RECORD_EVENT) {
        for (size_t i = 0; i < count && fits; i++) {
            fits = count_event(state, &records->event[i]);
        }
    } else if (records->type == walk->holds) {
        fits = count_records(state, records, count);
    }
    return fits ? TPK_OK : tpk_fail_memory(error);
}

static tpk_status finish(mix_state *state, tpk_error *error)
{
    tpk_mix_report *report = &state->owned->report;
    TPK_TRY(end_kernel(state, error));
    if (!count_pending(state)) {
        return tpk_fail_memory(error);
    }
    if (state->tallies.size == 0) {
        return tpk_fail(error, TPK_ERROR_INPUT, "nothing to analyse: the trace has no %s",
                        tpk_record_name(state->walk.holds));
    }
    TPK_EACH (tally, sum, state->tallies) {
        tpk_put_bytes(&state->rows, &sum->row, sizeof sum->row);
    }
    report->counted = state->walk.holds;
    report->unit = report->counted == TPK_RECORD_GPU_INST ? "warp instructions"
                   : report->counted == TPK_RECORD_PACKET ? "packets"
                   : report->counted != TPK_RECORD_EVENT || state->has_instructions ? "instructions"
                   : tpk_map_get(&state->tally_of_key, KEY_LEFT_OUT) != 0
                       ? "accesses and other instructions"
                       : "accesses";
    report->kernels = (const tpk_mix *)state->owned->kernels.data;
    report->kernel_count = state->owned->kernels.size / sizeof *report->kernels;
    return summarise(state, &report->total, &state->owned->arena) ? TPK_OK : tpk_fail_memory(error);
}

tpk_status tpk_analyze_mix(tpk_reader *reader, const tpk_analysis_options *options,
                           tpk_mix_report **report, tpk_error *error)
{
    mix_state state = {.walk = {.visit = visit, .in_warps = true},
                       .owned = calloc(1, sizeof *state.owned)};
    *report = (tpk_mix_report *)state.owned;
    if (state.owned == NULL) {
        return tpk_fail_memory(error);
    }
    tpk_status status = tpk_walk_trace(&state.walk, reader, options, error);
    if (status == TPK_OK) {
        status = finish(&state, error);
    }
    tpk_op_classes_free(&state.classes);
    tpk_buffer_free(&state.tallies);
    tpk_buffer_free(&state.rows);
    tpk_map_free(&state.tally_of_key);
    tpk_names_free(&state.names);
    tpk_arena_free(&state.passing);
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
