/* The kinds of record, and the calls that serve all of them. */
#include "records.pb.h"
#include "records/describe.h"
#include "records/kinds.h"
#include "util/affixes.h"
#include <stdlib.h>

static const tpk_kind *const kinds[] = {
    [TPK_RECORD_COPY] = &tpk_kind_copy,
    [TPK_RECORD_COMMAND] = &tpk_kind_command,
    [TPK_RECORD_KERNEL] = &tpk_kind_kernel,
    [TPK_RECORD_BLOCK] = &tpk_kind_block,
    [TPK_RECORD_WARP] = &tpk_kind_warp,
    [TPK_RECORD_GPU_INST] = &tpk_kind_gpu_inst,
    [TPK_RECORD_STREAM] = &tpk_kind_stream,
    [TPK_RECORD_PACKET] = &tpk_kind_packet,
    [TPK_RECORD_NODE] = &tpk_kind_node,
    [TPK_RECORD_CPU_INST] = &tpk_kind_cpu_inst,
    [TPK_RECORD_THREAD_ACCESS] = &tpk_kind_thread_access,
    [TPK_RECORD_EVENT] = &tpk_kind_event,
};

const char *tpk_version(void)
{
    return TPK_VERSION;
}

const tpk_kind *tpk_kind_of_type(tpk_record_type type)
{
    return (size_t)type < TPK_COUNT_OF(kinds) ? kinds[type] : NULL;
}

const tpk_record_kind *tpk_record_kind_of(tpk_record_type type)
{
    const tpk_kind *kind = tpk_kind_of_type(type);
    return kind != NULL ? &kind->described : NULL;
}

size_t tpk_record_size(tpk_record_type type)
{
    const tpk_record_kind *kind = tpk_record_kind_of(type);
    return kind != NULL ? kind->size : 0;
}

const char *tpk_record_name(tpk_record_type type)
{
    const tpk_record_kind *kind = tpk_record_kind_of(type);
    return kind != NULL ? kind->name : "unknown record";
}

const tpk_field *tpk_field_named(const tpk_field_table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++) {
        if (strcmp(table->fields[i].name, name) == 0) {
            return &table->fields[i];
        }
    }
    return NULL;
}

const tpk_field *tpk_field_with_role(const tpk_field_table *table, tpk_field_role role)
{
    for (size_t i = 0; i < table->count; i++) {
        if (table->fields[i].role == role) {
            return &table->fields[i];
        }
    }
    return NULL;
}

const char *tpk_record_opcode(const tpk_record *record, tpk_gem5_version version)
{
    if (record->type == TPK_RECORD_GPU_INST) {
        return record->gpu_inst->op->opcode;
    }
    const tpk_field_table *table = &tpk_record_kind_of(record->type)->table;
    const tpk_field *field = tpk_field_with_role(table, TPK_ROLE_OPCODE);
    if (field == NULL || !tpk_field_is_present(table, field, record->data)) {
        return field != NULL && field->absence != 0 ? "u" : NULL;
    }
    return field->name_of((uint32_t)tpk_field_number(field, record->data), version);
}

uint64_t tpk_count_instructions(const tpk_record *records, size_t count)
{
    const tpk_kind *kind = tpk_kind_of_type(records->type);
    if (kind != NULL && kind->count_instructions != NULL) {
        return kind->count_instructions(records->data, count);
    }
    return kind != NULL && kind->described.is_instruction ? count : 0;
}

tpk_status tpk_access_lister_create(const tpk_access_options *options, tpk_access_lister **lister,
                                    tpk_error *error)
{
    *lister = calloc(1, sizeof **lister);
    if (*lister == NULL) {
        return tpk_fail_memory(error);
    }
    if (options != NULL) {
        (*lister)->options = *options;
        (*lister)->options.with_fetches |= options->only == TPK_ONLY_INSTRUCTIONS;
    }
    return TPK_OK;
}

static void keep_only(tpk_access_lister *lister, tpk_only only)
{
    const uint32_t wanted = only == TPK_ONLY_INSTRUCTIONS ? TPK_MEMORY_FETCH
                            : only == TPK_ONLY_READS      ? TPK_MEMORY_READ
                            : only == TPK_ONLY_WRITES     ? TPK_MEMORY_WRITE
                                                          : 0;
    tpk_memory_access *all = (tpk_memory_access *)lister->accesses.data;
    size_t kept = 0;
    for (size_t i = 0; i < lister->accesses.size / sizeof *all; i++) {
        all[kept] = all[i];
        kept += (all[i].flags & (wanted | TPK_MEMORY_FETCH)) == wanted;
    }
    lister->accesses.size = kept * sizeof *all;
}

tpk_status tpk_list_accesses(tpk_access_lister *lister, const tpk_record *records, size_t count,
                             const tpk_memory_access **accesses, size_t *access_count,
                             tpk_error *error)
{
    const tpk_kind *kind = tpk_kind_of_type(records->type);
    lister->accesses.size = 0;
    if (kind != NULL && kind->list_accesses != NULL && count > 0) {
        kind->list_accesses(lister, records->data, count);
    }
    if (lister->options.only != TPK_ONLY_ANY) {
        keep_only(lister, lister->options.only);
    }
    *accesses = (const tpk_memory_access *)lister->accesses.data;
    *access_count = lister->accesses.size / sizeof **accesses;
    return lister->accesses.failed ? tpk_fail_memory(error) : TPK_OK;
}

uint64_t tpk_access_lister_unknown_count(const tpk_access_lister *lister)
{
    return lister->unknown_count;
}

void tpk_access_lister_free(tpk_access_lister *lister)
{
    if (lister != NULL) {
        tpk_buffer_free(&lister->accesses);
        free(lister);
    }
}

#define ON(call, ...) call(tracepack_Property, tpk_property, __VA_ARGS__)
static const tpk_field property_fields[] = {
    FIELD(key, key, TEXT),
    FIELD(value, value, TEXT),
};
#undef ON

const tpk_field_table tpk_property_table = TABLE(property_fields);

bool tpk_names_requestor(const tpk_property *property, uint64_t *id)
{
    static const char prefix[] = "requestor ";
    const bool names = property->value != NULL && tpk_starts_with(property->key, prefix);
    *id = names ? strtoull(property->key + strlen(prefix), NULL, 10) : 0;
    return names;
}

tpk_status tpk_check_properties(const tpk_property *properties, size_t count, tpk_error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (properties[i].key == NULL) {
            return tpk_fail(error, TPK_ERROR_INPUT, "property %zu has no key", i + 1);
        }
    }
    return TPK_OK;
}

#define ON(call, ...) call(tracepack_Stream, tpk_stream, __VA_ARGS__)
static const tpk_field stream_fields[] = {
    FIELD(holds, holds, NUMBER),
    FIELD(name, name, TEXT),
    FIELD(tick_frequency, tick_frequency, NUMBER),
    FIELD(window_size, window_size, NUMBER),
    LIST(properties, properties, property_count, TPK_MAX_PROPERTIES, GROUP(tpk_property_table)),
    FIELD(source_header, source_header, BYTES, AS(SPELLING)),
};
#undef ON

static tpk_status check_stream(const void *record, tpk_error *error)
{
    const tpk_stream *stream = record;
    return tpk_check_properties(stream->properties, stream->property_count, error);
}

const tpk_kind tpk_kind_stream = {
    .described = {"stream header", "stream", sizeof(tpk_stream), false, TABLE(stream_fields)},
    .check = check_stream};
