/* Records as instances of the named tuples in tracepack/records.py. */
#include "native.h"

#include "util/error.h"

enum { MAX_CACHED = 1 << 16, MAX_FIELDS = 24, MAX_SHAPES = 32 };

/* The positions in a GpuInstruction that change from one execution to the next. */
enum { MASK_FIELD = 2, ADDRESSES_FIELD = 3, EXTRA_FIELD = 10, INSTRUCTION_FIELDS };

/* A class, and the library's field for each of its own. */
typedef struct shape {
    PyTypeObject *class;
    const tpk_field_table *table;
    size_t count;
    struct slot {
        const tpk_field *field;
        const struct shape *part; /* of a group; NULL for properties */
        bool is_text;             /* bytes that Python gets as a string */
    } slots[MAX_FIELDS];
} shape;

/* By record type, and from the far end those of the records' parts. */
static shape shapes[MAX_SHAPES];
static size_t part_count;
static PyTypeObject *tma_class, *extra_class;
static PyObject *name_class;

/* `plan` is what records.plan() gives: a class, and for each of its fields a name and a plan. */
static bool load_shape(shape *self, PyObject *plan, const tpk_field_table *table)
{
    PyObject *fields = PyTuple_GET_ITEM(plan, 1);
    *self = (shape){.class = (PyTypeObject *)Py_NewRef(PyTuple_GET_ITEM(plan, 0)),
                    .table = table,
                    .count = table->count > 0 ? (size_t)PyList_GET_SIZE(fields) : 0};
    for (size_t i = 0; i < self->count; i++) {
        const char *name = PyUnicode_AsUTF8(PyTuple_GET_ITEM(PyList_GET_ITEM(fields, i), 0));
        PyObject *part = PyTuple_GET_ITEM(PyList_GET_ITEM(fields, i), 1);
        struct slot *slot = &self->slots[i];
        slot->field = name != NULL ? tpk_field_named(table, name) : NULL;
        if (slot->field == NULL) {
            return PyErr_Format(PyExc_ImportError, "the library has no field %s", name) != NULL;
        }
        slot->is_text = part == (PyObject *)&PyUnicode_Type;
        if (PyTuple_Check(part)) {
            shape *inner = &shapes[MAX_SHAPES - ++part_count];
            slot->part = inner;
            if (!load_shape(inner, part, slot->field->group)) {
                return false;
            }
        }
    }
    return true;
}

bool py_load_record_classes(void)
{
    PyObject *module = PyImport_ImportModule("tracepack.records");
    bool loaded = module != NULL;
    const tpk_record_kind *kind = NULL;
    part_count = 0;
    for (int type = 1; loaded && (kind = tpk_record_kind_of(type)) != NULL; type++) {
        PyObject *plan = PyObject_CallMethod(module, "plan", "s", kind->keyword);
        loaded = plan != NULL && (plan == Py_None || load_shape(&shapes[type], plan, &kind->table));
        Py_XDECREF(plan);
    }
    loaded = loaded && (tma_class = (PyTypeObject *)PyObject_GetAttrString(module, "Tma")) &&
             (extra_class = (PyTypeObject *)PyObject_GetAttrString(module, "GpuExtra")) &&
             (name_class = PyObject_GetAttrString(module, "Name"));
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

#define MAKE(class, ...) \
    make_tuple(class, (PyObject *[]){__VA_ARGS__}, TPK_COUNT_OF(((PyObject *[]){__VA_ARGS__})))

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
        py_set_item(&tuple, i, make((const char *)items + i * size));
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

static PyObject *make_tma(const tpk_tma *tma)
{
    return MAKE(tma_class, TUPLE_OF(tma->addresses, tma->address_count, make_number),
                number(tma->transfer_count), number(tma->total_bytes),
                number(tma->out_of_bounds_bytes), number(tma->mbarrier),
                optional(tma->multicast, tma->multicast_mask));
}

static PyObject *make_extra(const tpk_gpu_op *op, const tpk_gpu_extra *extra)
{
    const size_t registers = (size_t)op->destination_count + op->source_count;
    return MAKE(extra_class, ONLY_IF(op->flags & TPK_OP_CORE, number(extra->sm_id)),
                ONLY_IF(op->flags & TPK_OP_CORE, number(extra->warp_slot)),
                ONLY_IF(op->flags & TPK_OP_VALUES, TUPLE_OF(extra->values, registers, make_values)),
                ONLY_IF(op->flags & TPK_OP_TMA, make_tma(&extra->tma)),
                ONLY_IF(op->flags & TPK_OP_TRAILING_TEXT, text_of(extra->trailing_text)));
}

/* The op's execution by all lanes, without addresses. */
static PyObject *make_plain_instruction(const tpk_gpu_op *op)
{
    const tpk_register *sources = op->registers + op->destination_count;
    return MAKE(shapes[TPK_RECORD_GPU_INST].class, number(op->pc), py_text(op->opcode),
                number(UINT32_MAX), PyTuple_New(0), number(op->width),
                TUPLE_OF(op->registers, op->destination_count, make_register),
                TUPLE_OF(sources, op->source_count, make_register),
                TUPLE_OF(op->immediates, op->immediate_count, make_signed),
                optional(op->flags & TPK_OP_SOURCE_LINE, op->source_line),
                PyBool_FromLong(op->flags & TPK_OP_DROPPED), Py_NewRef(Py_None));
}

void py_cache_free(py_cache *cache)
{
    tpk_map_free(&cache->places);
    Py_CLEAR(cache->objects);
}

/* These two lend their result. The second takes over `made`, which may be NULL. */
static PyObject *recall(const py_cache *cache, uint64_t key)
{
    const uint64_t place = tpk_map_get(&cache->places, key);
    return place != 0 ? PyList_GET_ITEM(cache->objects, place - 1) : NULL;
}

static PyObject *remember(py_cache *cache, uint64_t key, PyObject *made)
{
    if (made != NULL && (cache->objects == NULL || PyList_GET_SIZE(cache->objects) == MAX_CACHED)) {
        py_cache_free(cache);
        cache->objects = PyList_New(0);
    }
    const bool is_kept =
        made != NULL && cache->objects != NULL && PyList_Append(cache->objects, made) == 0;
    Py_XDECREF(made);
    if (is_kept && !tpk_map_put(&cache->places, key, PyList_GET_SIZE(cache->objects))) {
        return PyErr_NoMemory();
    }
    return is_kept ? made : NULL;
}

PyObject *py_name(py_cache *cache, const tpk_field *field, uint32_t value)
{
    const uint64_t key = (uint64_t)(uintptr_t)field << 32 | value;
    PyObject *name = recall(cache, key);
    if (name == NULL) {
        name = remember(cache, key,
                        PyObject_CallFunction(name_class, "zI",
                                              field->name_of(value, cache->gem5_version), value));
    }
    return Py_XNewRef(name);
}

static PyObject *make_gpu_instruction(py_cache *cache, const tpk_gpu_inst *inst)
{
    const tpk_gpu_op *op = inst->op;
    PyObject *plain = recall(cache, op->id);
    plain = plain != NULL ? plain : remember(cache, op->id, make_plain_instruction(op));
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
    return make_tuple(shapes[TPK_RECORD_GPU_INST].class, fields, INSTRUCTION_FIELDS);
}

static PyObject *make_stream(const tpk_stream *stream)
{
    return MAKE(shapes[TPK_RECORD_STREAM].class,
                Py_XNewRef((PyObject *)shapes[stream->holds].class), py_text(stream->name),
                optional(stream->tick_frequency, stream->tick_frequency),
                optional(stream->window_size, stream->window_size),
                make_properties(stream->properties, stream->property_count));
}

static PyObject *make_shaped(py_cache *cache, const shape *self, const void *record);

static PyObject *make_item(py_cache *cache, const struct slot *slot, const void *item)
{
    const tpk_field *field = slot->field;
    switch ((tpk_field_type)field->type) {
    case TPK_FIELD_NUMBER:
        return field->name_of != NULL
                   ? py_name(cache, field, (uint32_t)tpk_load_number(item, field->size))
                   : number(tpk_load_number(item, field->size));
    case TPK_FIELD_SIGNED:
        return make_signed(item);
    case TPK_FIELD_BOOL:
        return PyBool_FromLong(*(const bool *)item);
    case TPK_FIELD_FLAG:
        return Py_NewRef(Py_True);
    case TPK_FIELD_TEXT:
        return py_text(*(const char *const *)item);
    case TPK_FIELD_BYTES: {
        const tpk_bytes bytes = *(const tpk_bytes *)item;
        return slot->is_text
                   ? text_of(bytes)
                   : PyBytes_FromStringAndSize((const char *)bytes.data, (Py_ssize_t)bytes.size);
    }
    case TPK_FIELD_GROUP:
        break;
    }
    return make_shaped(cache, slot->part, item);
}

static PyObject *make_field(py_cache *cache, const shape *self, const struct slot *slot,
                            const void *record)
{
    size_t count = 0;
    const char *items = tpk_field_items(self->table, slot->field, record, &count);
    if (slot->field->limit == 0) {
        return ONLY_IF(count > 0, make_item(cache, slot, items));
    }
    if (slot->field->type == TPK_FIELD_GROUP && slot->part == NULL) {
        return make_properties((const void *)items, count);
    }
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple != NULL && i < count; i++) {
        py_set_item(&tuple, i, make_item(cache, slot, items + i * slot->field->size));
    }
    return tuple;
}

static PyObject *make_shaped(py_cache *cache, const shape *self, const void *record)
{
    PyObject *fields[MAX_FIELDS];
    size_t count = 0;
    while (count < self->count && (count == 0 || fields[count - 1] != NULL)) {
        fields[count] = make_field(cache, self, &self->slots[count], record);
        count++;
    }
    return make_tuple(self->class, fields, count);
}

PyObject *py_make_record(py_cache *cache, tpk_record record)
{
    const tpk_record_type holds =
        record.type == TPK_RECORD_STREAM ? record.stream->holds : record.type;
    if (shapes[holds].class == NULL) {
        return py_raise(TPK_ERROR_UNSUPPORTED, "this kind of record comes only in batches");
    }
    return record.type == TPK_RECORD_GPU_INST ? make_gpu_instruction(cache, record.gpu_inst)
           : record.type == TPK_RECORD_STREAM
               ? make_stream(record.stream)
               : make_shaped(cache, &shapes[record.type], record.data);
}
