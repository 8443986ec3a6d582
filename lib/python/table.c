/* Records as columns. Each step takes a run of rows that are structures in an array, either the
 * library's own records or rows derived from them, and copies it one column at a time. */
#include "native.h"

#include "util/bits.h"
#include "util/error.h"
#include "util/hash.h"

enum { RUN_ROWS = 256, RECENT_OPS = 4096 };

typedef struct warp_place {
    uint64_t kernel;
    tpk_dim3 block;
    uint32_t warp;
} warp_place;

typedef struct gpu_row {
    uint64_t record, pc, address;
    uint32_t opcode, mask, width;
    uint8_t lanes, lane;
    bool is_memory;
} gpu_row;

typedef struct parent_row {
    uint64_t sequence, parent;
    bool is_register;
} parent_row;

typedef struct access_row {
    uint64_t record, pc, address;
    uint32_t size, flags;
} access_row;

typedef struct column {
    const char *name;
    size_t offset, size;
    bool is_bool, is_place;
} column;

typedef struct layout {
    tpk_record_type type;
    const char *per;
    /* Makes up to `most` rows, at least one if the next record has any, and moves the cursor on.
     * NULL if the records are the rows. */
    size_t (*derive)(py_table *table, py_cursor *cursor, size_t most);
    size_t row_size;
    column columns[PY_MAX_COLUMNS + 1];
} layout;

struct py_table {
    const layout *layout;
    warp_place place;
    uint64_t record; /* how many of the layout's type have been passed */
    size_t part;     /* rows made so far from the next record */
    union {
        gpu_row gpu[RUN_ROWS];
        parent_row parents[RUN_ROWS];
        access_row accesses[RUN_ROWS];
    } rows;
    struct {
        uint64_t op_id;
        uint32_t opcode;
    } recent[RECENT_OPS];
    tpk_map opcode_numbers; /* a name's hash to one more than its number */
    tpk_buffer opcodes;     /* pointers into the arena */
    PyObject *names;        /* a list of the same; or NULL */
    tpk_arena arena;
};

static uint32_t number_opcode(py_table *table, const char *opcode)
{
    const uint64_t key = tpk_hash(opcode, strlen(opcode), 0);
    uint64_t place = tpk_map_get(&table->opcode_numbers, key);
    if (place == 0) {
        const char *name = tpk_arena_text(&table->arena, opcode, strlen(opcode));
        tpk_put_bytes(&table->opcodes, &name, sizeof name);
        place = table->opcodes.size / sizeof name;
        table->opcodes.failed |= name == NULL || !tpk_map_put(&table->opcode_numbers, key, place);
    }
    return (uint32_t)place - 1;
}

TPK_INLINE gpu_row row_of(py_table *table, const tpk_gpu_inst *inst)
{
    const tpk_gpu_op *op = inst->op;
    const size_t slot = op->id % RECENT_OPS;
    if (TPK_UNLIKELY(table->recent[slot].op_id != op->id)) {
        table->recent[slot].op_id = op->id;
        table->recent[slot].opcode = number_opcode(table, op->opcode);
    }
    const bool is_memory = (op->flags & TPK_OP_MEMORY) != 0;
    return (gpu_row){.pc = op->pc,
                     .address = inst->base & (0 - (uint64_t)(is_memory & (inst->mask != 0))),
                     .opcode = table->recent[slot].opcode,
                     .mask = inst->mask,
                     .width = op->width,
                     .lanes = (uint8_t)tpk_count_lanes(inst->mask),
                     .is_memory = is_memory};
}

TPK_CLONED static size_t derive_instructions(py_table *table, py_cursor *cursor, size_t most)
{
    const size_t left = cursor->count - cursor->index;
    const size_t count = left < most ? left : most;
    const tpk_gpu_inst *insts = cursor->records.gpu_inst + cursor->index;
    for (size_t i = 0; i < count; i++) {
        table->rows.gpu[i] = row_of(table, &insts[i]);
    }
    cursor->index += count;
    return count;
}

/* Passes the next record if all of its `parts` have become rows. */
static void pass_if_done(py_table *table, py_cursor *cursor, size_t parts)
{
    if (table->part == parts) {
        table->part = 0;
        table->record++;
        cursor->index++;
    }
}

static size_t derive_lanes(py_table *table, py_cursor *cursor, size_t most)
{
    size_t count = 0;
    while (count < most && cursor->index < cursor->count) {
        const tpk_gpu_inst *inst = &cursor->records.gpu_inst[cursor->index];
        uint64_t addresses[TPK_WARP_SIZE];
        const unsigned lanes = tpk_gpu_addresses(inst, addresses);
        if (lanes > 0) {
            gpu_row row = row_of(table, inst);
            row.record = table->record;
            uint32_t left = inst->mask;
            for (size_t k = 0; k < table->part; k++) {
                left &= left - 1;
            }
            for (; left != 0 && count < most; left &= left - 1, count++) {
                table->rows.gpu[count] = row;
                table->rows.gpu[count].lane = (uint8_t)tpk_first_lane(left);
                table->rows.gpu[count].address = addresses[table->part++];
            }
        }
        pass_if_done(table, cursor, lanes);
    }
    return count;
}

static size_t derive_parents(py_table *table, py_cursor *cursor, size_t most)
{
    size_t count = 0;
    while (count < most && cursor->index < cursor->count) {
        const tpk_node *node = &cursor->records.node[cursor->index];
        const size_t parents = (size_t)node->order_count + node->register_count;
        for (; table->part < parents && count < most; table->part++) {
            const bool is_register = table->part >= node->order_count;
            const uint64_t parent = is_register
                                        ? node->register_parents[table->part - node->order_count]
                                        : node->order_parents[table->part];
            table->rows.parents[count++] = (parent_row){node->sequence, parent, is_register};
        }
        pass_if_done(table, cursor, parents);
    }
    return count;
}

static size_t derive_accesses(py_table *table, py_cursor *cursor, size_t most)
{
    size_t count = 0;
    while (count < most && cursor->index < cursor->count) {
        const tpk_cpu_inst *inst = &cursor->records.cpu_inst[cursor->index];
        for (; table->part < inst->access_count && count < most; table->part++) {
            const tpk_cpu_access *access = &inst->accesses[table->part];
            table->rows.accesses[count++] =
                (access_row){table->record, inst->pc, access->address, access->size, access->flags};
        }
        pass_if_done(table, cursor, inst->access_count);
    }
    return count;
}

/* clang-format off */
#define NAMED(name, type, member, is_place)                      \
    {name, offsetof(type, member), sizeof(((type *)NULL)->member), \
     _Generic(((type *)NULL)->member, bool: true, default: false), is_place}
#define COLUMN(type, member) NAMED(#member, type, member, false)
#define PLACE_COLUMNS                                                                            \
    NAMED("kernel", warp_place, kernel, true), NAMED("block_x", warp_place, block.x, true),      \
    NAMED("block_y", warp_place, block.y, true), NAMED("block_z", warp_place, block.z, true),    \
    NAMED("warp", warp_place, warp, true)

static const layout layouts[] = {
    {TPK_RECORD_GPU_INST, "record", derive_instructions, sizeof(gpu_row),
     {PLACE_COLUMNS, COLUMN(gpu_row, pc), COLUMN(gpu_row, opcode), COLUMN(gpu_row, mask),
      COLUMN(gpu_row, lanes), COLUMN(gpu_row, is_memory), COLUMN(gpu_row, width),
      COLUMN(gpu_row, address)}},
    {TPK_RECORD_GPU_INST, "lane", derive_lanes, sizeof(gpu_row),
     {COLUMN(gpu_row, record), PLACE_COLUMNS, COLUMN(gpu_row, pc), COLUMN(gpu_row, opcode),
      COLUMN(gpu_row, lane), COLUMN(gpu_row, width), COLUMN(gpu_row, address)}},
    {TPK_RECORD_PACKET, "record", NULL, sizeof(tpk_packet),
     {COLUMN(tpk_packet, tick), COLUMN(tpk_packet, command), COLUMN(tpk_packet, address),
      COLUMN(tpk_packet, size), COLUMN(tpk_packet, flags), COLUMN(tpk_packet, id),
      COLUMN(tpk_packet, pc)}},
    {TPK_RECORD_NODE, "record", NULL, sizeof(tpk_node),
     {COLUMN(tpk_node, sequence), COLUMN(tpk_node, type), COLUMN(tpk_node, compute_delay),
      COLUMN(tpk_node, order_count), COLUMN(tpk_node, register_count), COLUMN(tpk_node, pc),
      COLUMN(tpk_node, physical_address), COLUMN(tpk_node, virtual_address), COLUMN(tpk_node, size),
      COLUMN(tpk_node, flags), COLUMN(tpk_node, weight), COLUMN(tpk_node, address_space)}},
    {TPK_RECORD_NODE, "parent", derive_parents, sizeof(parent_row),
     {COLUMN(parent_row, sequence), COLUMN(parent_row, parent), COLUMN(parent_row, is_register)}},
    {TPK_RECORD_CPU_INST, "record", NULL, sizeof(tpk_cpu_inst),
     {COLUMN(tpk_cpu_inst, pc), COLUMN(tpk_cpu_inst, tick), COLUMN(tpk_cpu_inst, encoding),
      COLUMN(tpk_cpu_inst, node_id), COLUMN(tpk_cpu_inst, cpu_id), COLUMN(tpk_cpu_inst, type),
      COLUMN(tpk_cpu_inst, flags), COLUMN(tpk_cpu_inst, access_count)}},
    {TPK_RECORD_CPU_INST, "access", derive_accesses, sizeof(access_row),
     {COLUMN(access_row, record), COLUMN(access_row, pc), COLUMN(access_row, address),
      COLUMN(access_row, size), COLUMN(access_row, flags)}},
    {TPK_RECORD_THREAD_ACCESS, "record", NULL, sizeof(tpk_thread_access),
     {COLUMN(tpk_thread_access, is_write), COLUMN(tpk_thread_access, address),
      COLUMN(tpk_thread_access, size), COLUMN(tpk_thread_access, thread_id),
      COLUMN(tpk_thread_access, block_id), COLUMN(tpk_thread_access, warp_id),
      COLUMN(tpk_thread_access, local_id), COLUMN(tpk_thread_access, pc)}},
};
/* clang-format on */

py_table *py_table_start(py_cursor *cursor, const char *per)
{
    const bool is_stream =
        py_cursor_has_record(cursor) && cursor->records.type == TPK_RECORD_STREAM;
    if (cursor->status > TPK_END) {
        return NULL;
    }
    const tpk_record_type type = is_stream ? cursor->records.stream->holds : TPK_RECORD_GPU_INST;
    for (const layout *each = layouts; each < layouts + TPK_COUNT_OF(layouts); each++) {
        if (each->type == type && strcmp(each->per, per) == 0) {
            py_table *table = calloc(1, sizeof *table);
            if (table == NULL) {
                cursor->status = tpk_fail_memory(&cursor->error);
            } else {
                table->layout = each;
            }
            return table;
        }
    }
    cursor->status = tpk_fail(&cursor->error, TPK_ERROR_USAGE,
                              "this trace has no rows per \"%s\": its kind of record is the %s",
                              per, tpk_record_name(type));
    return NULL;
}

PyObject *py_table_describe(const py_table *table)
{
    PyObject *list = PyList_New(0);
    for (const column *each = table->layout->columns; list != NULL && each->name != NULL; each++) {
        const char type[] = {each->is_bool ? 'b' : 'u', (char)('0' + each->size), '\0'};
        PyObject *pair = Py_BuildValue("ss", each->name, type);
        if (pair == NULL || PyList_Append(list, pair) != 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(pair);
    }
    return list;
}

size_t py_table_item_size(const py_table *table, size_t column_index)
{
    return table->layout->columns[column_index].size;
}

TPK_INLINE void gather_sized(char *restrict to, const char *restrict from, size_t step,
                             size_t count, size_t size)
{
    if (step == 0) {
        for (size_t i = 0; i < count; i++) {
            memcpy(to + i * size, from, size);
        }
        return;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * size, from + i * step, size);
    }
}

TPK_CLONED static void copy_rows(const py_table *table, const char *rows, size_t count,
                                 void *const *arrays, size_t first)
{
    for (const column *each = table->layout->columns; each->name != NULL; each++, arrays++) {
        if (*arrays == NULL) {
            continue;
        }
        char *to = (char *)*arrays + first * each->size;
        const char *from = (each->is_place ? (const char *)&table->place : rows) + each->offset;
        const size_t step = each->is_place ? 0 : table->layout->row_size;
        if (each->size == 8) {
            gather_sized(to, from, step, count, 8);
        } else if (each->size == 4) {
            gather_sized(to, from, step, count, 4);
        } else {
            gather_sized(to, from, step, count, 1);
        }
    }
}

static void note_place(warp_place *place, const tpk_record *record)
{
    if (record->type == TPK_RECORD_KERNEL) {
        place->kernel = record->kernel->id;
    } else if (record->type == TPK_RECORD_BLOCK) {
        place->block = record->block->id;
    } else if (record->type == TPK_RECORD_WARP) {
        place->warp = record->warp->id;
    }
}

size_t py_table_fill(py_table *table, py_cursor *cursor, void *const *arrays, size_t capacity)
{
    size_t filled = 0;
    while (filled < capacity && py_cursor_has_record(cursor)) {
        if (cursor->records.type != table->layout->type) {
            note_place(&table->place, &cursor->records);
            cursor->index = cursor->count;
            continue;
        }
        size_t count = capacity - filled < RUN_ROWS ? capacity - filled : RUN_ROWS;
        const void *rows = &table->rows;
        if (table->layout->derive != NULL) {
            count = table->layout->derive(table, cursor, count);
        } else {
            count = cursor->count - cursor->index < count ? cursor->count - cursor->index : count;
            rows = py_cursor_item(cursor);
            cursor->index += count;
        }
        copy_rows(table, rows, count, arrays, filled);
        filled += count;
    }
    if (table->opcodes.failed) {
        cursor->status = tpk_fail_memory(&cursor->error);
        return 0;
    }
    return filled;
}

static bool update_names(py_table *table)
{
    const char *const *opcodes = (const void *)table->opcodes.data;
    table->names = table->names != NULL ? table->names : PyList_New(0);
    bool is_ok = table->names != NULL;
    while (is_ok && (size_t)PyList_GET_SIZE(table->names) < table->opcodes.size / sizeof *opcodes) {
        PyObject *name = py_text(opcodes[PyList_GET_SIZE(table->names)]);
        is_ok = name != NULL && PyList_Append(table->names, name) == 0;
        Py_XDECREF(name);
    }
    return is_ok;
}

bool py_table_name_opcodes(py_table *table, const uint32_t *numbers, PyObject **names, size_t count)
{
    if (!update_names(table)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] >= PyList_GET_SIZE(table->names)) {
            PyErr_SetString(PyExc_IndexError, "no such opcode");
            return false;
        }
        Py_XSETREF(names[i], Py_NewRef(PyList_GET_ITEM(table->names, numbers[i])));
    }
    return true;
}

void py_table_free(py_table *table)
{
    if (table != NULL) {
        tpk_map_free(&table->opcode_numbers);
        tpk_buffer_free(&table->opcodes);
        Py_XDECREF(table->names);
        tpk_arena_free(&table->arena);
        free(table);
    }
}
