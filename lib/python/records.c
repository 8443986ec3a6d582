/* Records as instances of the named tuples in tracepack/records.py. */
#include "native.h"

#include "util/error.h"

enum { MAX_CACHED_OPS = 1 << 16 };

/* After the record types, the classes of their parts. */
enum { DIM3 = TPK_RECORD_THREAD_ACCESS + 1, TMA, GPU_EXTRA, CPU_ACCESS, CLASS_COUNT };

/* The positions in a GpuInstruction that change from one execution to the next. */
enum { MASK_FIELD = 2, ADDRESSES_FIELD = 3, EXTRA_FIELD = 10, INSTRUCTION_FIELDS };

static PyTypeObject *classes[CLASS_COUNT];

bool py_load_record_classes(void)
{
    static const char *const names[CLASS_COUNT] = {[TPK_RECORD_COPY] = "Copy",
                                                   [TPK_RECORD_COMMAND] = "Command",
                                                   [TPK_RECORD_KERNEL] = "Kernel",
                                                   [TPK_RECORD_BLOCK] = "Block",
                                                   [TPK_RECORD_WARP] = "Warp",
                                                   [TPK_RECORD_GPU_INST] = "GpuInstruction",
                                                   [TPK_RECORD_STREAM] = "Stream",
                                                   [TPK_RECORD_PACKET] = "Packet",
                                                   [TPK_RECORD_NODE] = "Node",
                                                   [TPK_RECORD_CPU_INST] = "CpuInstruction",
                                                   [TPK_RECORD_THREAD_ACCESS] = "ThreadAccess",
                                                   [DIM3] = "Dim3",
                                                   [TMA] = "Tma",
                                                   [GPU_EXTRA] = "GpuExtra",
                                                   [CPU_ACCESS] = "CpuAccess"};
    PyObject *module = PyImport_ImportModule("tracepack.records");
    bool loaded = module != NULL;
    for (size_t i = TPK_RECORD_COPY; loaded && i < CLASS_COUNT; i++) {
        classes[i] = (PyTypeObject *)PyObject_GetAttrString(module, names[i]);
        loaded = classes[i] != NULL;
    }
    Py_XDECREF(module);
    return loaded;
}

/* Takes over the fields, any of which may be NULL after a failure. */
static PyObject *make_tuple(PyTypeObject *type, PyObject *const *fields, size_t count)
{
    PyObject *tuple = type->tp_alloc(type, (Py_ssize_t)count);
    bool is_whole = tuple != NULL;
    for (size_t i = 0; i < count; i++) {
        is_whole &= fields[i] != NULL;
        if (tuple != NULL) {
            PyTuple_SET_ITEM(tuple, i, fields[i]);
        } else {
            Py_XDECREF(fields[i]);
        }
    }
    if (!is_whole) {
        Py_CLEAR(tuple);
    }
    return tuple;
}

#define MAKE(class, ...)                                    \
    make_tuple(classes[class], (PyObject *[]){__VA_ARGS__}, \
               TPK_COUNT_OF(((PyObject *[]){__VA_ARGS__})))

#define ONLY_IF(condition, object) ((condition) ? (object) : Py_NewRef(Py_None))

static PyObject *number(uint64_t value)
{
    return PyLong_FromUnsignedLongLong(value);
}

static PyObject *optional(uint64_t is_present, uint64_t value)
{
    return ONLY_IF(is_present != 0, number(value));
}

static PyObject *text_of(tpk_bytes bytes)
{
    return PyUnicode_DecodeUTF8((const char *)bytes.data, (Py_ssize_t)bytes.size,
                                "surrogateescape");
}

PyObject *py_text(const char *text)
{
    return ONLY_IF(text != NULL, text_of((tpk_bytes){(const uint8_t *)text, strlen(text)}));
}

/* A tuple of what `make` gives for each item of an array. */
static inline PyObject *tuple_of(const void *items, size_t count, size_t size,
                                 PyObject *(*make)(const void *item))
{
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple != NULL && i < count; i++) {
        PyObject *item = make((const char *)items + i * size);
        PyTuple_SET_ITEM(tuple, i, item);
        if (item == NULL) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

#define TUPLE_OF(items, count, make) tuple_of(items, count, sizeof *(items), make)

static PyObject *make_number(const void *item)
{
    return number(*(const uint64_t *)item);
}

static PyObject *make_signed(const void *item)
{
    return PyLong_FromLongLong(*(const int64_t *)item);
}

static PyObject *make_register(const void *item)
{
    const tpk_register *named = item;
    return PyUnicode_FromFormat("%s%u", tpk_register_prefix(named->kind), named->number);
}

static PyObject *make_values(const void *item)
{
    const tpk_register_values *lanes = item;
    return TUPLE_OF(lanes->values, lanes->count, make_number);
}

static PyObject *make_access(const void *item)
{
    const tpk_cpu_access *access = item;
    return MAKE(CPU_ACCESS, number(access->address), number(access->size),
                optional(access->present & TPK_ACCESS_HAS_FLAGS, access->flags));
}

static PyObject *make_dim3(tpk_dim3 value)
{
    return MAKE(DIM3, number(value.x), number(value.y), number(value.z));
}

static PyObject *make_properties(const tpk_property *properties, size_t count)
{
    PyObject *dictionary = PyDict_New();
    for (size_t i = 0; dictionary != NULL && i < count; i++) {
        if (properties[i].value != NULL) {
            PyObject *key = py_text(properties[i].key);
            PyObject *value = py_text(properties[i].value);
            if (key == NULL || value == NULL || PyDict_SetItem(dictionary, key, value) != 0) {
                Py_CLEAR(dictionary);
            }
            Py_XDECREF(key);
            Py_XDECREF(value);
        }
    }
    return dictionary;
}

static PyObject *make_kernel(const tpk_kernel *kernel)
{
    return MAKE(TPK_RECORD_KERNEL, number(kernel->id), py_text(kernel->name),
                make_dim3(kernel->grid), make_dim3(kernel->block), number(kernel->stream_id),
                number(kernel->shared_bytes), number(kernel->registers), number(kernel->sm_version),
                number(kernel->shared_base), number(kernel->local_base), py_text(kernel->file_name),
                make_properties(kernel->properties, kernel->property_count));
}

static PyObject *make_block(const tpk_block *block)
{
    return MAKE(TPK_RECORD_BLOCK, make_dim3(block->id),
                ONLY_IF(block->has_cluster, make_dim3(block->cluster_id)),
                ONLY_IF(block->has_cluster, make_dim3(block->id_in_cluster)),
                optional(block->has_cluster, block->rank_in_cluster));
}

static PyObject *make_tma(const tpk_tma *tma)
{
    return MAKE(TMA, TUPLE_OF(tma->addresses, tma->address_count, make_number),
                number(tma->transfer_count), number(tma->total_bytes),
                number(tma->out_of_bounds_bytes), number(tma->mbarrier),
                optional(tma->multicast, tma->multicast_mask));
}

static PyObject *make_extra(const tpk_gpu_op *op, const tpk_gpu_extra *extra)
{
    const size_t registers = (size_t)op->destination_count + op->source_count;
    return MAKE(GPU_EXTRA, ONLY_IF(op->flags & TPK_OP_CORE, number(extra->sm_id)),
                ONLY_IF(op->flags & TPK_OP_CORE, number(extra->warp_slot)),
                ONLY_IF(op->flags & TPK_OP_VALUES, TUPLE_OF(extra->values, registers, make_values)),
                ONLY_IF(op->flags & TPK_OP_TMA, make_tma(&extra->tma)),
                ONLY_IF(op->flags & TPK_OP_TRAILING_TEXT, text_of(extra->trailing_text)));
}

/* The op's execution by all lanes, without addresses. */
static PyObject *make_plain_instruction(const tpk_gpu_op *op)
{
    const tpk_register *sources = op->registers + op->destination_count;
    return MAKE(TPK_RECORD_GPU_INST, number(op->pc), py_text(op->opcode), number(UINT32_MAX),
                PyTuple_New(0), number(op->width),
                TUPLE_OF(op->registers, op->destination_count, make_register),
                TUPLE_OF(sources, op->source_count, make_register),
                TUPLE_OF(op->immediates, op->immediate_count, make_signed),
                optional(op->flags & TPK_OP_SOURCE_LINE, op->source_line),
                PyBool_FromLong(op->flags & TPK_OP_DROPPED), Py_NewRef(Py_None));
}

void py_op_cache_free(py_op_cache *ops)
{
    tpk_map_free(&ops->places);
    Py_XDECREF(ops->instructions);
    *ops = (py_op_cache){0};
}

/* The result is borrowed from the cache. */
static PyObject *find_plain_instruction(py_op_cache *ops, const tpk_gpu_op *op)
{
    const uint64_t place = tpk_map_get(&ops->places, op->id);
    if (place != 0) {
        return PyList_GET_ITEM(ops->instructions, place - 1);
    }
    if (ops->instructions == NULL || PyList_GET_SIZE(ops->instructions) == MAX_CACHED_OPS) {
        py_op_cache_free(ops);
        ops->instructions = PyList_New(0);
    }
    PyObject *made = ops->instructions != NULL ? make_plain_instruction(op) : NULL;
    const bool is_kept = made != NULL && PyList_Append(ops->instructions, made) == 0;
    Py_XDECREF(made);
    if (is_kept && !tpk_map_put(&ops->places, op->id, PyList_GET_SIZE(ops->instructions))) {
        return PyErr_NoMemory();
    }
    return is_kept ? made : NULL;
}

static PyObject *make_gpu_instruction(py_op_cache *ops, const tpk_gpu_inst *inst)
{
    const tpk_gpu_op *op = inst->op;
    PyObject *plain = find_plain_instruction(ops, op);
    if (plain == NULL ||
        (inst->mask == UINT32_MAX && !(op->flags & (TPK_OP_MEMORY | TPK_OP_EXTRA)))) {
        return Py_XNewRef(plain);
    }
    uint64_t addresses[TPK_WARP_SIZE];
    const unsigned lanes = tpk_gpu_addresses(inst, addresses);
    PyObject *fields[INSTRUCTION_FIELDS];
    for (size_t i = 0; i < INSTRUCTION_FIELDS; i++) {
        fields[i] = Py_NewRef(PyTuple_GET_ITEM(plain, i));
    }
    Py_SETREF(fields[MASK_FIELD], number(inst->mask));
    Py_SETREF(fields[ADDRESSES_FIELD], TUPLE_OF(addresses, lanes, make_number));
    if (op->flags & TPK_OP_EXTRA) {
        Py_SETREF(fields[EXTRA_FIELD], make_extra(op, inst->extra));
    }
    return make_tuple(classes[TPK_RECORD_GPU_INST], fields, INSTRUCTION_FIELDS);
}

static PyObject *make_stream(const tpk_stream *stream)
{
    return MAKE(TPK_RECORD_STREAM, Py_NewRef((PyObject *)classes[stream->holds]),
                py_text(stream->name), optional(stream->tick_frequency, stream->tick_frequency),
                optional(stream->window_size, stream->window_size),
                make_properties(stream->properties, stream->property_count));
}

static PyObject *make_packet(const tpk_packet *packet)
{
    const uint32_t present = packet->present;
    return MAKE(TPK_RECORD_PACKET, number(packet->tick),
                optional(~present & TPK_PACKET_UNKNOWN_COMMAND, packet->command),
                number(packet->address), number(packet->size),
                optional(present & TPK_PACKET_HAS_FLAGS, packet->flags),
                optional(present & TPK_PACKET_HAS_ID, packet->id),
                optional(present & TPK_PACKET_HAS_PC, packet->pc));
}

static PyObject *make_node(const tpk_node *node)
{
    const uint32_t present = node->present;
    return MAKE(TPK_RECORD_NODE, number(node->sequence), number(node->type),
                number(node->compute_delay),
                TUPLE_OF(node->order_parents, node->order_count, make_number),
                TUPLE_OF(node->register_parents, node->register_count, make_number),
                optional(present & TPK_NODE_HAS_PC, node->pc),
                optional(present & TPK_NODE_HAS_PHYSICAL_ADDRESS, node->physical_address),
                optional(present & TPK_NODE_HAS_VIRTUAL_ADDRESS, node->virtual_address),
                optional(present & TPK_NODE_HAS_SIZE, node->size),
                optional(present & TPK_NODE_HAS_FLAGS, node->flags),
                optional(present & TPK_NODE_HAS_WEIGHT, node->weight),
                optional(present & TPK_NODE_HAS_ADDRESS_SPACE, node->address_space));
}

static PyObject *make_cpu_instruction(const tpk_cpu_inst *inst)
{
    const uint32_t present = inst->present;
    return MAKE(TPK_RECORD_CPU_INST, number(inst->pc),
                optional(present & TPK_INST_HAS_TICK, inst->tick),
                optional(present & TPK_INST_HAS_ENCODING, inst->encoding),
                ONLY_IF(present & TPK_INST_HAS_BYTES,
                        PyBytes_FromStringAndSize((const char *)inst->bytes.data,
                                                  (Py_ssize_t)inst->bytes.size)),
                optional(present & TPK_INST_HAS_NODE_ID, inst->node_id),
                optional(present & TPK_INST_HAS_CPU_ID, inst->cpu_id),
                optional(present & TPK_INST_HAS_TYPE, inst->type),
                optional(present & TPK_INST_HAS_FLAGS, inst->flags),
                TUPLE_OF(inst->accesses, inst->access_count, make_access));
}

static PyObject *make_thread_access(const tpk_thread_access *access)
{
    return MAKE(TPK_RECORD_THREAD_ACCESS, PyBool_FromLong(access->is_write),
                number(access->address), number(access->size), number(access->thread_id),
                number(access->block_id), number(access->warp_id), number(access->local_id),
                number(access->pc), text_of(access->extra_columns));
}

PyObject *py_make_record(py_op_cache *ops, tpk_record record)
{
    switch (record.type) {
    case TPK_RECORD_COPY:
        return MAKE(TPK_RECORD_COPY, number(record.copy->address), number(record.copy->size));
    case TPK_RECORD_COMMAND:
        return MAKE(TPK_RECORD_COMMAND, py_text(record.command->text));
    case TPK_RECORD_KERNEL:
        return make_kernel(record.kernel);
    case TPK_RECORD_BLOCK:
        return make_block(record.block);
    case TPK_RECORD_WARP:
        return MAKE(TPK_RECORD_WARP, number(record.warp->id),
                    number(record.warp->instruction_count), number(record.warp->dropped_count));
    case TPK_RECORD_GPU_INST:
        return make_gpu_instruction(ops, record.gpu_inst);
    case TPK_RECORD_STREAM:
        return make_stream(record.stream);
    case TPK_RECORD_PACKET:
        return make_packet(record.packet);
    case TPK_RECORD_NODE:
        return make_node(record.node);
    case TPK_RECORD_CPU_INST:
        return make_cpu_instruction(record.cpu_inst);
    default:
        return make_thread_access(record.thread_access);
    }
}
