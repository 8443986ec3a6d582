/* Records as columns. Each step takes a run of rows that are structures in an array, either the
 * library's own records or rows derived from them, and copies it one column at a time. */
#include "native.h"

#include "util/bits.h"
#include "util/error.h"
#include "util/names.h"

enum { RECENT_OPS = 4096 };

typedef struct warp_place {
    uint64_t kernel;
    tpk_dim3 block;
    uint32_t warp;
} warp_place;

typedef struct gpu_row {
    uint64_t record, pc, address;
    uint32_t opcode, mask, width, source_line;
    uint8_t lanes, lane;
    bool is_memory;
} gpu_row;

typedef struct parent_row {
    uint64_t sequence, parent;
    bool is_register;
} parent_row;

typedef struct access_row {
    tpk_memory_access access;
    uint32_t flags;
    bool is_read, is_write, is_fetch, is_shared, is_local;
} access_row;

/* Makes up to `most` rows, at least one if the next record has any, and moves the cursor on. */
typedef size_t deriver(py_table *table, py_cursor *cursor, size_t most);

struct py_table {
    tpk_record_type type;
    deriver *derive; /* NULL if the records are the rows */
    size_t row_size, column_count;
    py_column columns[PY_MAX_COLUMNS];
    warp_place place;
    uint64_t record; /* how many of the table's type have been passed */
    size_t part;     /* rows made so far from the next record, or from the batch's accesses */
    tpk_access_lister *lister;
    const tpk_memory_access *accesses;
    size_t access_count;
    union {
        gpu_row gpu[PY_RUN_ROWS];
        parent_row parents[PY_RUN_ROWS];
        access_row accesses[PY_RUN_ROWS];
    } rows;
    struct {
        uint64_t op_id;
        uint32_t opcode;
    } recent[RECENT_OPS];
    tpk_names opcodes;
    tpk_arena arena;
};

TPK_INLINE gpu_row row_of(py_table *table, const tpk_gpu_inst *inst)
{
    const tpk_gpu_op *op = inst->op;
    const size_t slot = op->id % RECENT_OPS;
    if (TPK_UNLIKELY(table->recent[slot].op_id != op->id)) {
        table->recent[slot].op_id = op->id;
        table->recent[slot].opcode =
            (uint32_t)tpk_number_name(&table->opcodes, &table->arena, op->opcode) - 1;
    }
    const bool is_memory = (op->flags & TPK_OP_MEMORY) != 0;
    return (gpu_row){.pc = op->pc,
                     .address = inst->base & (0 - (uint64_t)(is_memory & (inst->mask != 0))),
                     .opcode = table->recent[slot].opcode,
                     .mask = inst->mask,
                     .width = op->width,
                     .source_line = op->source_line,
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

static uint32_t request_flags(const tpk_cpu_inst *inst, const tpk_memory_access *access)
{
    for (uint32_t i = 0; i < inst->access_count; i++) {
        if (inst->accesses[i].address == access->address &&
            inst->accesses[i].size == access->size) {
            return inst->accesses[i].flags;
        }
    }
    return 0;
}

static size_t derive_accesses(py_table *table, py_cursor *cursor, size_t most)
{
    if (table->part == 0) {
        cursor->status = tpk_list_accesses(table->lister, &cursor->records, cursor->count,
                                           &table->accesses, &table->access_count, &cursor->error);
    }
    size_t count = 0;
    for (; cursor->status == TPK_OK && table->part < table->access_count && count < most;
         table->part++) {
        const tpk_memory_access *access = &table->accesses[table->part];
        access_row *row = &table->rows.accesses[count++];
        *row = (access_row){.access = *access,
                            .is_read = access->flags & TPK_MEMORY_READ,
                            .is_write = access->flags & TPK_MEMORY_WRITE,
                            .is_fetch = access->flags & TPK_MEMORY_FETCH,
                            .is_shared = access->flags & TPK_MEMORY_SHARED,
                            .is_local = access->flags & TPK_MEMORY_LOCAL};
        row->access.record += table->record;
        if (table->type == TPK_RECORD_CPU_INST) {
            row->flags = request_flags(&cursor->records.cpu_inst[access->record], access);
        }
    }
    if (table->part == table->access_count) {
        table->part = 0;
        table->record += cursor->count;
        cursor->index = cursor->count;
    }
    return count;
}

/* clang-format off */
#define TYPED(name, row, member, type) \
    {name, offsetof(row, member), sizeof(((row *)NULL)->member), type, NULL}
#define COLUMN(row, member) \
    TYPED(#member, row, member, _Generic(((row *)NULL)->member, bool: 'b', default: 'u'))
#define OF_ACCESS(member) TYPED(#member, access_row, access.member, 'u')
#define GPU_COLUMNS                                                                            \
    TYPED("kernel", warp_place, kernel, 'p'), TYPED("block_x", warp_place, block.x, 'p'),      \
    TYPED("block_y", warp_place, block.y, 'p'), TYPED("block_z", warp_place, block.z, 'p'),    \
    TYPED("warp", warp_place, warp, 'p'), COLUMN(gpu_row, pc), TYPED("opcode", gpu_row, opcode, 'n')
#define ACCESS_COLUMNS \
    OF_ACCESS(record), OF_ACCESS(pc), OF_ACCESS(address), OF_ACCESS(size), OF_ACCESS(time), \
    OF_ACCESS(requestor), COLUMN(access_row, is_read), COLUMN(access_row, is_write), \
    COLUMN(access_row, is_fetch)

/* The rows that are not records themselves. The first that fits counts, and type 0 is any. */
static const struct layout {
    tpk_record_type type;
    const char *per;
    deriver *derive;
    size_t row_size;
    py_column columns[16];
} layouts[] = {
    {TPK_RECORD_GPU_INST, "record", derive_instructions, sizeof(gpu_row),
     {GPU_COLUMNS, COLUMN(gpu_row, mask), COLUMN(gpu_row, lanes), COLUMN(gpu_row, is_memory),
      COLUMN(gpu_row, width), COLUMN(gpu_row, address), COLUMN(gpu_row, source_line)}},
    {TPK_RECORD_GPU_INST, "lane", derive_lanes, sizeof(gpu_row),
     {COLUMN(gpu_row, record), GPU_COLUMNS, COLUMN(gpu_row, lane), COLUMN(gpu_row, width),
      COLUMN(gpu_row, address), COLUMN(gpu_row, source_line)}},
    {TPK_RECORD_NODE, "parent", derive_parents, sizeof(parent_row),
     {COLUMN(parent_row, sequence), COLUMN(parent_row, parent), COLUMN(parent_row, is_register)}},
    {TPK_RECORD_CPU_INST, "access", derive_accesses, sizeof(access_row),
     {ACCESS_COLUMNS, COLUMN(access_row, flags)}},
    {TPK_RECORD_GPU_INST, "access", derive_accesses, sizeof(access_row),
     {ACCESS_COLUMNS, COLUMN(access_row, is_shared), COLUMN(access_row, is_local)}},
    {0, "access", derive_accesses, sizeof(access_row), {ACCESS_COLUMNS}},
};
/* clang-format on */

static size_t copy_columns(const struct layout *layout, py_column *columns)
{
    size_t count = 0;
    for (; layout->columns[count].name != NULL; count++) {
        columns[count] = layout->columns[count];
    }
    return count;
}

size_t py_columns_of(tpk_record_type type, py_column columns[PY_MAX_COLUMNS])
{
    const tpk_field_table *table = &tpk_record_kind_of(type)->table;
    size_t count = type == TPK_RECORD_GPU_INST ? copy_columns(&layouts[0], columns) : 0;
    for (size_t i = 0; i < table->count; i++) {
        const tpk_field *field = &table->fields[i];
        py_column column = {field->name, field->offset, field->size, 'u', field};
        if (field->limit != 0) {
            column = (py_column){field->name, field->count_offset, field->count_size, '#', field};
        } else if (field->type == TPK_FIELD_BOOL) {
            column.type = 'b';
        } else if (field->type != TPK_FIELD_NUMBER || field->role == TPK_ROLE_SPELLING) {
            continue;
        } else if (field->name_of != NULL) {
            column.type = 'n';
        }
        columns[count++] = column;
    }
    return count;
}

py_table *py_table_start(py_cursor *cursor, const char *per)
{
    const bool is_stream =
        py_cursor_has_record(cursor) && cursor->records.type == TPK_RECORD_STREAM;
    py_table *table = cursor->status <= TPK_END ? calloc(1, sizeof *table) : NULL;
    tpk_input_info info = {0};
    if (table != NULL) {
        tpk_reader_info(cursor->reader, &info);
    }
    const tpk_access_options options = {.gem5_version = info.gem5_version, .only = info.only};
    if (table == NULL || tpk_access_lister_create(&options, &table->lister, &cursor->error)) {
        cursor->status =
            cursor->status > TPK_END ? cursor->status : tpk_fail_memory(&cursor->error);
        free(table);
        return NULL;
    }
    table->type = is_stream ? cursor->records.stream->holds : TPK_RECORD_GPU_INST;
    for (const struct layout *each = layouts; each < layouts + TPK_COUNT_OF(layouts); each++) {
        if ((each->type == table->type || each->type == 0) && strcmp(each->per, per) == 0) {
            table->derive = each->derive;
            table->row_size = each->row_size;
            table->column_count = copy_columns(each, table->columns);
            return table;
        }
    }
    if (strcmp(per, "record") == 0) {
        table->row_size = tpk_record_size(table->type);
        table->column_count = py_columns_of(table->type, table->columns);
        return table;
    }
    cursor->status = tpk_fail(&cursor->error, TPK_ERROR_USAGE,
                              "this trace has no rows per \"%s\": its kind of record is the %s",
                              per, tpk_record_name(table->type));
    py_table_free(table);
    return NULL;
}

const py_column *py_table_columns(const py_table *table, size_t *count, tpk_record_type *type)
{
    *count = table->column_count;
    *type = table->type;
    return table->columns;
}

PyObject *py_describe_columns(const py_column *columns, size_t count)
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list != NULL && i < count; i++) {
        const py_column *each = &columns[i];
        const bool is_address = strcmp(each->name, "pc") == 0 || strstr(each->name, "address");
        py_set_item(&list, i,
                    Py_BuildValue("sCni", each->name, each->type, each->size, is_address));
    }
    return list;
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

static void gather_codes(const py_table *table, const py_column *column, const char *rows,
                         size_t count, int64_t *codes)
{
    const tpk_field_table *fields = &tpk_record_kind_of(table->type)->table;
    const size_t step = table->row_size, offset = column->offset, size = column->size;
    const size_t flags_offset = fields->flags_offset, flags_size = fields->flags_size;
    for (size_t i = 0; i < count; i++) {
        codes[i] = (int64_t)tpk_load_number(rows + i * step + offset, size);
    }
    const uint64_t presence = column->field != NULL ? column->field->presence : 0;
    const uint64_t bits = column->field != NULL ? presence | column->field->absence : 0;
    for (size_t i = 0; i < count && bits != 0; i++) {
        if ((tpk_load_number(rows + i * step + flags_offset, flags_size) & bits) != presence) {
            codes[i] = -1;
        }
    }
}

TPK_CLONED static void copy_rows(const py_table *table, const char *rows, size_t count,
                                 void *const *arrays, size_t first)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const py_column *each = &table->columns[i];
        if (arrays[i] == NULL) {
            continue;
        }
        char *to = (char *)arrays[i] + first * each->size;
        const char *from = (each->type == 'p' ? (const char *)&table->place : rows) + each->offset;
        const size_t step = each->type == 'p' ? 0 : table->row_size;
        if (each->type == 'n') {
            gather_codes(table, each, rows, count, (int64_t *)arrays[i] + first);
        } else if (each->size == 8) {
            gather_sized(to, from, step, count, 8);
        } else if (each->size == 4) {
            gather_sized(to, from, step, count, 4);
        } else if (each->size == 2) {
            gather_sized(to, from, step, count, 2);
        } else {
            gather_sized(to, from, step, count, 1);
        }
    }
}

/* The presence bits that all the records have, if columns can hold the whole of each; else -1. */
static int64_t common_flags(const py_table *table, const char *records, size_t count)
{
    const tpk_field_table *fields = &tpk_record_kind_of(table->type)->table;
    const uint64_t flags = tpk_load_number(records + fields->flags_offset, fields->flags_size);
    uint64_t odd = 0;
    for (size_t i = 0; i < count && fields->flags_size > 0; i++) {
        odd |= flags ^ tpk_load_number(records + i * table->row_size + fields->flags_offset,
                                       fields->flags_size);
    }
    for (const tpk_field *field = fields->fields; field < fields->fields + fields->count; field++) {
        size_t offset = field->offset, size = field->role == TPK_ROLE_SPELLING ? field->size : 0;
        if (field->limit != 0) {
            offset = field->count_offset;
            size = field->count_size;
        } else if (field->type == TPK_FIELD_BYTES) {
            offset += offsetof(tpk_bytes, size);
            size = sizeof(size_t);
        } else if (field->type == TPK_FIELD_TEXT || field->type == TPK_FIELD_GROUP) {
            return -1;
        }
        for (size_t i = 0; i < count && size > 0; i++) {
            odd |= tpk_load_number(records + i * table->row_size + offset, size);
        }
    }
    return odd == 0 ? (int64_t)flags : -1;
}

static void pass_other(py_table *table, py_cursor *cursor)
{
    const tpk_record *record = &cursor->records;
    if (record->type == TPK_RECORD_KERNEL) {
        table->place.kernel = record->kernel->id;
        cursor->status = tpk_list_accesses(table->lister, record, 1, &table->accesses,
                                           &table->access_count, &cursor->error);
    } else if (record->type == TPK_RECORD_BLOCK) {
        table->place.block = record->block->id;
    } else if (record->type == TPK_RECORD_WARP) {
        table->place.warp = record->warp->id;
    }
    cursor->index = cursor->count;
}

/* Takes one run of rows, or passes one record of another type. */
static size_t fill_run(py_table *table, py_cursor *cursor, void *const *arrays, size_t first,
                       size_t most, int64_t *flags)
{
    if (cursor->records.type != table->type) {
        pass_other(table, cursor);
        return 0;
    }
    size_t count = most < PY_RUN_ROWS ? most : PY_RUN_ROWS;
    const void *rows = &table->rows;
    if (table->derive != NULL) {
        count = table->derive(table, cursor, count);
        *flags = -1;
    } else {
        count = cursor->count - cursor->index < count ? cursor->count - cursor->index : count;
        rows = tpk_record_at(&cursor->records, cursor->index).data;
        cursor->index += count;
        const int64_t own = first == 0 || *flags >= 0 ? common_flags(table, rows, count) : -1;
        *flags = first == 0 || own == *flags ? own : -1;
    }
    copy_rows(table, rows, count, arrays, first);
    return count;
}

size_t py_table_fill(py_table *table, py_cursor *cursor, void *const *arrays, size_t capacity,
                     int64_t *flags)
{
    size_t filled = 0;
    while (filled < capacity && py_cursor_has_record(cursor)) {
        filled += fill_run(table, cursor, arrays, filled, capacity - filled, flags);
    }
    if (table->opcodes.copies.failed) {
        cursor->status = tpk_fail_memory(&cursor->error);
        return 0;
    }
    return filled;
}

void py_table_gather(py_table *table, const tpk_record *records, size_t count, void *const *arrays,
                     size_t first)
{
    py_cursor cursor;
    cursor.records = *records;
    cursor.index = 0;
    cursor.count = count;
    fill_run(table, &cursor, arrays, first, count, &(int64_t){-1});
}

PyObject *py_table_name(const py_table *table, py_cache *cache, size_t column, uint32_t code)
{
    const tpk_field *field = column < table->column_count ? table->columns[column].field : NULL;
    if (field != NULL && field->name_of != NULL) {
        return py_name(cache, field, code);
    }
    const char *const *opcodes = (const void *)table->opcodes.copies.data;
    return py_text(code < table->opcodes.copies.size / sizeof *opcodes ? opcodes[code] : NULL);
}

void py_table_free(py_table *table)
{
    if (table != NULL) {
        tpk_names_free(&table->opcodes);
        tpk_access_lister_free(table->lister);
        tpk_arena_free(&table->arena);
        free(table);
    }
}
