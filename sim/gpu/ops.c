#include "gpu/ops.h"

#include <stdio.h>
#include <stdlib.h>

#include "util/array.h"
#include "util/error.h"
#include "util/hash.h"

enum {
    /* With operand collectors, this much of the dependent-issue overhead passes before the unit. */
    CYCLES_BEFORE_UNIT = 3,
    CYCLES_BEFORE_SHARED = 4, /* from issue until a shared access has had its first cycle */
    ROW_SET_BITS = 64,
    /* With more ops than this from earlier kernels, the table starts again. */
    KEPT_OPS = 1 << 17,
};

void gpu_ops_init(gpu_ops *ops, const gpu_sm_config *config, gpu_tally *tally, gpu_code *codes,
                  uint32_t places, bool counts_pcs)
{
    ops->config = config;
    ops->tally = tally;
    ops->codes = codes;
    ops->places = codes != NULL ? places : 0;
    ops->counts_pcs = counts_pcs;
    ops->register_banks = (uint32_t)min64(max64(config->register_banks / config->schedulers, 1),
                                          GPU_MAX_REGISTER_BANKS);
}

void gpu_ops_free(gpu_ops *ops)
{
    for (size_t place = 0; place < ops->places; place++) {
        tpk_buffer_free(&ops->codes[place].used);
    }
    tpk_map_free(&ops->by_id);
    tpk_map_free(&ops->opcodes_by_hash);
    tpk_buffer_free(&ops->all);
    tpk_buffer_free(&ops->opcodes);
    tpk_buffer_free(&ops->pc_counters);
    tpk_buffer_free(&ops->op_tallies);
    tpk_arena_free(&ops->op_storage);
    tpk_arena_free(&ops->opcode_storage);
}

/* An id is a hash, so a small sum with it makes another that is as good. */
static uint64_t key_of(const gpu_ops *ops, uint64_t id, unsigned place)
{
    return id + (uint64_t)ops->codes[place].sm_version * GPU_MAX_KERNELS + place;
}

bool gpu_ops_list_keys(const gpu_ops *ops, unsigned place, tpk_map *keys)
{
    bool fits = true;
    TPK_EACH (gpu_op *, op, ops->codes[place].used) {
        fits = fits && tpk_map_put(keys, key_of(ops, (*op)->id, place), 1);
    }
    return fits;
}

void gpu_ops_begin_kernel(gpu_ops *ops, unsigned place, uint32_t sm_version, uint32_t warp_slots)
{
    if (ops->running++ == 0 && ops->by_id.count > KEPT_OPS) {
        tpk_map_clear(&ops->by_id);
        tpk_arena_reset(&ops->op_storage);
        ops->all.size = ops->pc_counters.size = ops->op_tallies.size = 0;
    }
    gpu_code *code = &ops->codes[place];
    ops->warp_slots = warp_slots;
    code->sm_version = sm_version;
    code->before_first.successor = &code->before_first;
    code->before_first.place = (uint8_t)place;
}

void gpu_count_opcode(struct gpu_core_counters *counters, const gpu_opcode *opcode,
                      uint64_t executions, uint64_t lanes)
{
    counters->warp_instructions += executions;
    counters->thread_instructions += lanes;
    counters->pipe_cycles[opcode->timing.pipe] += executions * opcode->timing.interval;
    counters->operations[opcode->operations.precision] += lanes * opcode->operations.per_lane;
}

void gpu_ops_add_up(const gpu_ops *ops, unsigned place, struct gpu_core_counters *totals)
{
    const tpk_buffer *used = &ops->codes[place].used;
    for (size_t i = 0; i < used->size / sizeof(gpu_op *); i++) {
        const gpu_op *op = ((gpu_op *const *)used->data)[i];
        const gpu_op_tally *tally = gpu_op_tally_of(ops, op->stamp);
        gpu_count_opcode(totals, op->opcode,
                         ops->tally->pcs[gpu_stamp_index(op->stamp)][SIM_PC_EXECUTIONS],
                         tally->lanes);
        for (size_t state = 0; state < GPU_WARP_STATES; state++) {
            totals->warp_cycles[state] += tally->warp_cycles[state];
        }
    }
}

/* One lane's copy of an op. */
typedef struct op_copy {
    const gpu_op *op;
    const gpu_ops *table;
} op_copy;

static int by_pc(const void *left, const void *right)
{
    const gpu_op *a = ((const op_copy *)left)->op;
    const gpu_op *b = ((const op_copy *)right)->op;
    return a->pc != b->pc ? (a->pc > b->pc) - (a->pc < b->pc) : (a->id > b->id) - (a->id < b->id);
}

/* In order of pc, since the order in which ops first ran depends on the lanes. */
static void hand_over(op_copy *copies, size_t count, struct sim_run *run)
{
    qsort(copies, count, sizeof *copies, by_pc);
    for (const op_copy *copy = copies; copy < copies + count;) {
        const gpu_op *op = copy->op;
        struct sim_instruction sum = {op->pc, op->opcode->name, op->operands,
                                      .source_line = op->source_line};
        for (; copy < copies + count && copy->op->id == op->id; copy++) {
            uint64_t *counters = copy->table->tally->pcs[gpu_stamp_index(copy->op->stamp)];
            gpu_op_tally *tally = gpu_op_tally_of(copy->table, copy->op->stamp);
            for (size_t counter = 0; counter < SIM_PC_COUNTERS; counter++) {
                sum.counters[counter] += counters[counter];
            }
            for (size_t state = 0; state < GPU_WARP_STATES; state++) {
                sum.stalls[state] += tally->warp_cycles[state];
                sum.counters[SIM_PC_WARP_CYCLES] += tally->warp_cycles[state];
            }
            memset(counters, 0, sizeof(gpu_pc_counters));
            *tally = (gpu_op_tally){0};
        }
        if (run->wants_pcs && sum.counters[SIM_PC_EXECUTIONS] != 0) {
            sim_count_instruction(run, &sum);
        }
    }
}

bool gpu_ops_end_kernel(gpu_ops *const *tables, size_t count, unsigned place, struct sim_run *run)
{
    tpk_buffer copies = {0};
    for (size_t lane = 0; lane < count; lane++) {
        gpu_ops *ops = tables[lane];
        tpk_buffer *used = &ops->codes[place].used;
        for (size_t i = 0; i < used->size / sizeof(gpu_op *); i++) {
            gpu_op *op = ((gpu_op **)used->data)[i];
            op->successor = NULL;
            if (ops->counts_pcs) {
                tpk_put_bytes(&copies, &(op_copy){op, ops}, sizeof(op_copy));
            }
        }
        used->size = 0;
        ops->running--;
    }
    const bool is_whole = !copies.failed;
    if (is_whole && copies.size != 0) {
        hand_over((op_copy *)copies.data, copies.size / sizeof(op_copy), run);
    }
    tpk_buffer_free(&copies);
    return is_whole;
}

static void *pointer_in(const tpk_buffer *pointers, uint64_t number)
{
    return ((void **)pointers->data)[number - 1];
}

static bool add_pointer(tpk_map *numbers, uint64_t key, tpk_buffer *pointers, void *pointer)
{
    tpk_put_bytes(pointers, &pointer, sizeof pointer);
    return !pointers->failed && tpk_map_put(numbers, key, pointers->size / sizeof pointer);
}

static const gpu_opcode *find_opcode(gpu_ops *ops, const tpk_gpu_op *source, uint32_t sm_version)
{
    const size_t size = strlen(source->opcode);
    /* The class also depends on the op's width, and on whether it has addresses. */
    const uint64_t seed = (uint64_t)source->width << 32 | (uint64_t)sm_version << 1 |
                          ((source->flags & TPK_OP_MEMORY) != 0);
    const uint64_t hash = tpk_hash(source->opcode, size, seed);
    const uint64_t number = tpk_map_get(&ops->opcodes_by_hash, hash);
    if (number != 0) {
        return pointer_in(&ops->opcodes, number);
    }
    gpu_opcode *opcode = tpk_arena_take(&ops->opcode_storage, sizeof *opcode);
    const char *name = tpk_arena_text(&ops->opcode_storage, source->opcode, size);
    if (opcode == NULL || name == NULL) {
        return NULL;
    }
    *opcode = gpu_describe_opcode(ops->config, source, sm_version);
    opcode->name = name;
    opcode->number = (uint16_t)gpu_opcode_count(ops);
    return add_pointer(&ops->opcodes_by_hash, hash, &ops->opcodes, opcode) ? opcode : NULL;
}

/* Accel-Sim knows only general registers, and takes the zero register for one of them. */
static unsigned row_of(const gpu_sm_config *config, tpk_register name, unsigned offset)
{
    const unsigned number = name.number + offset;
    if (name.kind == TPK_REGISTER_GENERAL && number < UINT8_MAX) {
        return GPU_ROW_R0 + number;
    }
    if (!config->full_scoreboard) {
        return name.kind == TPK_REGISTER_GENERAL ? GPU_ROW_R255 : GPU_ROW_UNWRITTEN;
    }
    return name.kind == TPK_REGISTER_UNIFORM && number < GPU_UNIFORM_REGISTERS
               ? GPU_ROW_UR0 + number
               : GPU_ROW_UNWRITTEN;
}

static void list_results(const gpu_sm_config *config, gpu_op *op, const tpk_gpu_op *source)
{
    for (unsigned i = 0; i < source->destination_count; i++) {
        for (unsigned offset = 0; offset < op->opcode->result_registers; offset++) {
            const unsigned row = row_of(config, source->registers[i], offset);
            if (row != GPU_ROW_UNWRITTEN && op->result_count < TPK_MAX_REGISTERS) {
                op->results[op->result_count++] = (uint16_t)row;
            }
        }
    }
    uint64_t written = 0;
    for (unsigned i = 0; i < op->result_count; i++) {
        written |= bit(op->results[i] % ROW_SET_BITS);
    }
    /* In Accel-Sim, a register still counts as loaded from memory after a shared load to it. */
    const bool is_load = op->op_class.unit == TPK_UNIT_MEMORY;
    op->loads_rows = is_load && op->op_class.space != TPK_SPACE_SHARED ? written : 0;
    op->keeps_rows = is_load && !config->full_scoreboard ? UINT64_MAX : ~written;
    op->open = op->result_count != 0 ? GPU_OPEN_RESULT + 1 : 1;
}

static uint8_t bank_of(const gpu_ops *ops, unsigned row)
{
    return (uint8_t)((uint8_t)(row - GPU_ROW_R0) % ops->register_banks);
}

/* An op waits for its destinations as for its sources. One that is named twice is read once. */
static void list_operands(const gpu_ops *ops, gpu_op *op, const tpk_gpu_op *source)
{
    unsigned first_source = 0;
    for (unsigned i = 0; i < (unsigned)source->destination_count + source->source_count; i++) {
        const unsigned row = row_of(ops->config, source->registers[i], 0);
        bool is_listed = row == GPU_ROW_UNWRITTEN;
        for (unsigned earlier = first_source; earlier < op->row_count; earlier++) {
            is_listed |= op->rows[earlier] == row;
        }
        if (!is_listed) {
            op->rows[op->row_count++] = (uint16_t)row;
        }
        if (i < source->destination_count) {
            first_source = op->row_count;
        } else if (!is_listed && row < GPU_ROW_UR0) {
            op->source_rows |= bit(row % ROW_SET_BITS);
            op->read_banks[op->read_count++] = bank_of(ops, row);
        }
    }
    op->result_bank = bank_of(ops, op->results[0]);
}

/* The cycles that the op's fullest register bank needs for its operands. */
static uint32_t read_cycles(const gpu_sm_config *config, const gpu_op *op)
{
    uint8_t reads[GPU_MAX_REGISTER_BANKS] = {0};
    uint64_t most = 1;
    for (unsigned i = 0; i < op->read_count; i++) {
        most = max64(most, ++reads[op->read_banks[i]]);
    }
    return (uint32_t)(most + config->register_port_throughput - 1) /
           config->register_port_throughput;
}

static void set_timing(const gpu_sm_config *config, gpu_op *op, gpu_timing timing)
{
    const uint32_t total = timing.latency + config->dependent_issue_overhead;
    op->pipe = (uint8_t)timing.pipe;
    op->interval = timing.interval;
    if (timing.pipe == GPU_PIPE_MEMORY) {
        const bool has_result = op->op_class.access != TPK_ACCESS_STORE;
        op->latency = has_result && total > CYCLES_BEFORE_SHARED
                          ? (int32_t)(total - CYCLES_BEFORE_SHARED)
                          : 0;
    } else if (config->direct_issue) {
        const uint32_t reading = read_cycles(config, op);
        op->interval = (uint32_t)max64(timing.interval, reading);
        op->latency = (int32_t)(total + reading - 1);
    } else {
        op->latency = (int32_t)total - CYCLES_BEFORE_UNIT;
    }
}

/* A branch needs its predicate earlier than arithmetic needs an operand. */
static void link_predicate(const gpu_sm_config *config, gpu_op *op)
{
    if (op->opcode->sets_predicate && op->result_count == 0) {
        op->results[op->result_count++] = GPU_ROW_PREDICATE;
        op->latency = (int32_t)max64((uint64_t)op->latency, config->branch_latency);
    } else if (op->steers) {
        op->rows[op->row_count++] = GPU_ROW_PREDICATE;
    }
}

static void place_rows(const gpu_ops *ops, gpu_op *op)
{
    op->result =
        (uint16_t)((op->result_count != 0 ? op->results[0] : GPU_ROW_UNREAD) * ops->warp_slots);
    for (unsigned i = 0; i < GPU_PADDED_ROWS; i++) {
        op->entries[i] = (uint16_t)(op->rows[i] * ops->warp_slots);
    }
}

/* "R2, R4, R5" */
static const char *spell_operands(tpk_arena *storage, const tpk_gpu_op *source)
{
    char text[TPK_MAX_REGISTERS * sizeof ", UR255"];
    int size = 0;
    for (unsigned i = 0; i < (unsigned)source->destination_count + source->source_count; i++) {
        const tpk_register name = source->registers[i];
        size += snprintf(text + size, sizeof text - (size_t)size, "%s%s%u", i > 0 ? ", " : "",
                         tpk_register_prefix(name.kind), name.number);
    }
    return tpk_arena_text(storage, text, (size_t)size);
}

static bool add_counters(gpu_ops *ops, gpu_op *op, const tpk_gpu_op *source)
{
    op->operands = spell_operands(&ops->op_storage, source);
    op->source_line = source->flags & TPK_OP_SOURCE_LINE ? source->source_line : 0;
    tpk_put_bytes(&ops->pc_counters, (gpu_pc_counters){0}, sizeof(gpu_pc_counters));
    tpk_put_bytes(&ops->op_tallies, &(gpu_op_tally){0}, sizeof(gpu_op_tally));
    ops->tally->pcs = (gpu_pc_counters *)ops->pc_counters.data;
    return op->operands != NULL && !ops->pc_counters.failed && !ops->op_tallies.failed;
}

static gpu_op *add_op(gpu_ops *ops, const tpk_gpu_op *source, unsigned place)
{
    const gpu_sm_config *config = ops->config;
    const uint32_t sm_version = ops->codes[place].sm_version;
    const gpu_opcode *opcode = find_opcode(ops, source, sm_version);
    gpu_op *op = tpk_arena_take(&ops->op_storage, sizeof *op);
    if (opcode == NULL || op == NULL) {
        return NULL;
    }
    const tpk_op_class *op_class = &opcode->op_class;
    *op = (gpu_op){
        .id = source->id,
        .stamp = (uint32_t)ops->by_id.count * 2 + (op_class->unit == TPK_UNIT_MEMORY),
        .opcode_number = opcode->number,
        .special = (op_class->sync != TPK_SYNC_NONE && op_class->sync != TPK_SYNC_EXIT) ||
                   (op_class->access == TPK_ACCESS_ATOMIC && config->atomics_block) ||
                   opcode->role != GPU_ROLE_NONE,
        .steers = opcode->steers,
        .place = (uint8_t)place,
        .commits_gmmas = (source->flags & (TPK_OP_GMMA | TPK_OP_COMMITS_GROUP)) != TPK_OP_GMMA,
        .op_class = *op_class,
        .pc = source->pc,
        .opcode = opcode,
    };
    list_results(config, op, source);
    list_operands(ops, op, source);
    set_timing(config, op, gpu_time_op(opcode, source));
    link_predicate(config, op);
    if (source->immediate_count > 0) {
        op->pending_groups = (uint32_t)min64((uint64_t)source->immediates[0], UINT32_MAX);
    }
    return !ops->counts_pcs || add_counters(ops, op, source) ? op : NULL;
}

tpk_status gpu_ops_follow(gpu_ops *ops, gpu_op *previous, const tpk_gpu_op *source,
                          tpk_error *error)
{
    gpu_code *code = &ops->codes[previous->place];
    const uint64_t key = key_of(ops, source->id, previous->place);
    const uint64_t number = tpk_map_get(&ops->by_id, key);
    if (number == 0 &&
        (ops->by_id.count == GPU_MAX_OPS || gpu_opcode_count(ops) == GPU_MAX_OPCODES)) {
        return tpk_fail(
            error, TPK_ERROR_UNSUPPORTED,
            "the limits are %d distinct instructions in a kernel, and %d opcodes in a trace",
            GPU_MAX_OPS - GPU_CROWDED_OPS, GPU_MAX_OPCODES);
    }
    gpu_op *op = number != 0 ? pointer_in(&ops->all, number) : add_op(ops, source, previous->place);
    if (op == NULL || (number == 0 && !add_pointer(&ops->by_id, key, &ops->all, op))) {
        return tpk_fail_memory(error);
    }
    if (op->successor == NULL) {
        op->successor = &code->before_first; /* whose id matches none */
        place_rows(ops, op);
        tpk_put_bytes(&code->used, &op, sizeof op);
    }
    previous->successor = op;
    return code->used.failed ? tpk_fail_memory(error) : TPK_OK;
}
