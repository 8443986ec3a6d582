/* A selection's filters on single records. Each goes through the whole batch, and clears the
 * verdicts of the records that fail it. */
#include <tracepack/selection.h>

#include "records/kinds.h"
#include "util/pattern.h"
#include "util/ranges.h"
#include "util/text.h"
#include <stdlib.h>

struct tpk_filter {
    tpk_selection selection;
    tpk_gem5_version version;
    tpk_pattern opcode;
    tpk_access_lister *lister;
    tpk_buffer requestors; /* of tpk_id_range */
    tpk_buffer passes;
};

bool tpk_selection_has_filters(const tpk_selection *selection)
{
    return selection->ticks.count > 0 || selection->threads.count > 0 || selection->pcs.count > 0 ||
           selection->addresses.count > 0 || selection->opcode != NULL ||
           selection->requestor != NULL || selection->only != TPK_ONLY_ANY;
}

tpk_status tpk_filter_create(const tpk_selection *selection, tpk_gem5_version version,
                             tpk_filter **filter, tpk_error *error)
{
    tpk_filter *self = *filter = calloc(1, sizeof *self);
    if (self == NULL) {
        return tpk_fail_memory(error);
    }
    self->selection = *selection;
    self->version = version;
    const tpk_access_options options = {.gem5_version = version, .only = selection->only};
    tpk_status status = tpk_access_lister_create(&options, &self->lister, error);
    if (status == TPK_OK && selection->opcode != NULL) {
        status =
            tpk_pattern_compile(&self->opcode, selection->opcode, REG_ICASE, "--opcode", error);
    }
    if (status != TPK_OK) {
        tpk_filter_free(self);
        *filter = NULL;
    }
    return status;
}

void tpk_filter_free(tpk_filter *filter)
{
    if (filter != NULL) {
        tpk_pattern_free(&filter->opcode);
        tpk_access_lister_free(filter->lister);
        tpk_buffer_free(&filter->requestors);
        tpk_buffer_free(&filter->passes);
        free(filter);
    }
}

/* Whether `parts` stands in `name` between dots or its ends. */
static bool has_parts(const char *name, const char *parts)
{
    const size_t size = strlen(parts);
    for (const char *at = name; size > 0 && (at = strstr(at, parts)) != NULL; at++) {
        if ((at == name || at[-1] == '.') && (at[size] == '\0' || at[size] == '.')) {
            return true;
        }
    }
    return false;
}

static tpk_status find_requestors(tpk_filter *self, const tpk_stream *stream, tpk_error *error)
{
    const char *wanted = self->selection.requestor;
    self->requestors.size = 0;
    if (tpk_parse_ranges(wanted, 10, &self->requestors)) {
        return TPK_OK;
    }
    self->requestors.size = 0;
    tpk_buffer names = {0};
    for (size_t i = 0; i < stream->property_count; i++) {
        const tpk_property *property = &stream->properties[i];
        uint64_t id = 0;
        if (tpk_names_requestor(property, &id)) {
            const bool is_wanted = has_parts(property->value, wanted);
            tpk_put_bytes(&self->requestors, &(tpk_id_range){id, id},
                          is_wanted ? sizeof(tpk_id_range) : 0);
            tpk_put_format(&names, "%s %s", names.size > 0 ? "," : "", property->value);
        }
    }
    tpk_status status = self->requestors.failed ? tpk_fail_memory(error) : TPK_OK;
    if (status == TPK_OK && self->requestors.size == 0) {
        tpk_put_text(&names, names.size > 0 ? "" : " none, so give an id");
        status =
            tpk_fail(error, TPK_ERROR_USAGE, "no requestor is called '%s'; the header names%.*s",
                     wanted, (int)names.size, names.size > 0 ? (const char *)names.data : "");
    }
    tpk_buffer_free(&names);
    return status;
}

static tpk_status check_kind(const tpk_filter *self, tpk_record_type holds, tpk_error *error)
{
    const tpk_selection *selection = &self->selection;
    const tpk_record_kind *kind = tpk_record_kind_of(holds);
    const struct {
        bool is_given;
        tpk_field_role role;
        const char *what;
    } filters[] = {{selection->ticks.count > 0, TPK_ROLE_TIME, "ticks"},
                   {selection->threads.count > 0, TPK_ROLE_THREAD, "threads"},
                   {selection->requestor != NULL, TPK_ROLE_REQUESTOR, "requestors"}};
    for (size_t i = 0; kind != NULL && i < TPK_COUNT_OF(filters); i++) {
        if (filters[i].is_given && tpk_field_with_role(&kind->table, filters[i].role) == NULL) {
            return tpk_fail(error, TPK_ERROR_USAGE, "a trace of %s records has no %s to select",
                            kind->name, filters[i].what);
        }
    }
    return TPK_OK;
}

/* Whether any value with one of the `roles`, a set of bits, lies in the ranges. */
static bool has_value_in(const tpk_field_table *table, const tpk_field *field, const void *record,
                         unsigned roles, tpk_ranges ranges)
{
    size_t count = 0;
    const uint8_t *item = tpk_field_items(table, field, record, &count);
    for (; count > 0; count--, item += field->size) {
        for (size_t i = 0; field->group != NULL && i < field->group->count; i++) {
            if (has_value_in(field->group, &field->group->fields[i], item, roles, ranges)) {
                return true;
            }
        }
        if ((roles >> field->role & 1) != 0 &&
            tpk_ranges_hold(ranges.items, ranges.count, tpk_load_number(item, field->size))) {
            return true;
        }
    }
    return false;
}

static void judge_values(const tpk_record *records, size_t count, unsigned roles, tpk_ranges ranges,
                         bool *passes)
{
    if (ranges.count == 0) {
        return;
    }
    const tpk_record_kind *kind = tpk_record_kind_of(records->type);
    const tpk_field *fields[32];
    size_t field_count = 0;
    for (size_t i = 0; i < kind->table.count; i++) {
        const tpk_field *field = fields[field_count] = &kind->table.fields[i];
        field_count += (roles >> field->role & 1) != 0 || field->group != NULL;
    }
    for (size_t i = 0; i < count; i++) {
        const void *record = (const uint8_t *)records->data + i * kind->size;
        bool found = false;
        for (size_t k = 0; passes[i] && !found && k < field_count; k++) {
            found = has_value_in(&kind->table, fields[k], record, roles, ranges);
        }
        passes[i] = found;
    }
}

/* Keeps the records that have a listed access in the ranges; without ranges, any. */
static tpk_status judge_accesses(tpk_filter *self, const tpk_record *records, size_t count,
                                 tpk_ranges ranges, bool *passes, tpk_error *error)
{
    const tpk_memory_access *accesses = NULL;
    size_t access_count = 0;
    TPK_TRY(tpk_list_accesses(self->lister, records, count, &accesses, &access_count, error));
    for (size_t i = 0, next = 0; i < count; i++) {
        bool found = false;
        for (; next < access_count && accesses[next].record == i; next++) {
            found |= ranges.count == 0 ||
                     tpk_ranges_hold(ranges.items, ranges.count, accesses[next].address);
        }
        passes[i] &= found;
    }
    return TPK_OK;
}

/* All lanes of an instruction read or write alike, so the first answers for them. */
static tpk_status judge_first_lanes(tpk_filter *self, const tpk_gpu_inst *insts, size_t count,
                                    bool *passes, tpk_error *error)
{
    for (size_t i = 0; i < count; i++) {
        passes[i] &= (insts[i].op->flags & (TPK_OP_MEMORY | TPK_OP_TMA)) != 0;
        if (passes[i]) {
            tpk_gpu_inst first = insts[i];
            first.mask &= 0 - first.mask;
            const tpk_record record = {.type = TPK_RECORD_GPU_INST, .gpu_inst = &first};
            TPK_TRY(judge_accesses(self, &record, 1, (tpk_ranges){0}, &passes[i], error));
        }
    }
    return TPK_OK;
}

static tpk_status judge_gpu_insts(tpk_filter *self, const tpk_record *records, size_t count,
                                  bool *passes, tpk_error *error)
{
    const tpk_selection *selection = &self->selection;
    for (size_t i = 0; i < count; i++) {
        const tpk_gpu_op *op = records->gpu_inst[i].op;
        passes[i] =
            (selection->pcs.count == 0 ||
             tpk_ranges_hold(selection->pcs.items, selection->pcs.count, op->pc)) &&
            (selection->opcode == NULL || tpk_pattern_matches(&self->opcode, op->id, op->opcode));
    }
    if (selection->addresses.count > 0) {
        return judge_accesses(self, records, count, selection->addresses, passes, error);
    }
    return selection->only > TPK_ONLY_INSTRUCTIONS
               ? judge_first_lanes(self, records->gpu_inst, count, passes, error)
               : TPK_OK;
}

/* The library's names are constant strings, so that their addresses tell them apart. */
static bool name_matches(tpk_filter *self, const char *name)
{
    return name != NULL && tpk_pattern_matches(&self->opcode, (uintptr_t)name, name);
}

/* Whether any field that has names, such as a branch's kind or an access's, has a matching one. */
static bool has_matching_name(tpk_filter *self, const tpk_field_table *table, const void *record)
{
    for (const tpk_field *field = table->fields; field < table->fields + table->count; field++) {
        size_t count = 0;
        const uint8_t *item = field->group != NULL || field->name_of != NULL
                                  ? tpk_field_items(table, field, record, &count)
                                  : NULL;
        if (count == 0 && field->absence != 0 && name_matches(self, "u")) {
            return true;
        }
        for (; count > 0; count--, item += field->size) {
            if (field->group != NULL
                    ? has_matching_name(self, field->group, item)
                    : name_matches(self,
                                   field->name_of((uint32_t)tpk_load_number(item, field->size),
                                                  self->version))) {
                return true;
            }
        }
    }
    return false;
}

static tpk_status judge_stream_records(tpk_filter *self, const tpk_record *records, size_t count,
                                       bool *passes, tpk_error *error)
{
    const tpk_selection *selection = &self->selection;
    const tpk_ranges requestors = {(const tpk_id_range *)self->requestors.data,
                                   self->requestors.size / sizeof(tpk_id_range)};
    judge_values(records, count, 1U << TPK_ROLE_TIME, selection->ticks, passes);
    judge_values(records, count, 1U << TPK_ROLE_THREAD, selection->threads, passes);
    judge_values(records, count, 1U << TPK_ROLE_REQUESTOR, requestors, passes);
    judge_values(records, count, 1U << TPK_ROLE_PC, selection->pcs, passes);
    judge_values(records, count, 1U << TPK_ROLE_ADDRESS | 1U << TPK_ROLE_OTHER_ADDRESS,
                 selection->addresses, passes);
    const tpk_field_table *table = &tpk_record_kind_of(records->type)->table;
    for (size_t i = 0; selection->opcode != NULL && i < count; i++) {
        passes[i] = passes[i] && has_matching_name(self, table, tpk_record_at(records, i).data);
    }
    return selection->only != TPK_ONLY_ANY
               ? judge_accesses(self, records, count, (tpk_ranges){0}, passes, error)
               : TPK_OK;
}

tpk_status tpk_filter_judge(tpk_filter *filter, const tpk_record *records, size_t count,
                            const bool **passes, tpk_error *error)
{
    bool *verdicts = (bool *)tpk_buffer_reserve(&filter->passes, count);
    if (verdicts == NULL) {
        return tpk_fail_memory(error);
    }
    *passes = memset(verdicts, true, count);
    if (records->type > TPK_RECORD_STREAM) {
        return judge_stream_records(filter, records, count, verdicts, error);
    }
    if (records->type == TPK_RECORD_GPU_INST) {
        return judge_gpu_insts(filter, records, count, verdicts, error);
    }
    if (records->type == TPK_RECORD_STREAM) {
        TPK_TRY(check_kind(filter, records->stream->holds, error));
        return filter->selection.requestor != NULL ? find_requestors(filter, records->stream, error)
                                                   : TPK_OK;
    }
    const tpk_memory_access *none = NULL;
    TPK_TRY(tpk_list_accesses(filter->lister, records, count, &none, &count, error));
    return check_kind(filter, TPK_RECORD_GPU_INST, error);
}
