#include "dump/totals.h"

/* A whole warp is summed apart, so that it becomes a few vector additions. */
TPK_INLINE uint64_t sum_of(const uint64_t addresses[TPK_WARP_SIZE], unsigned count)
{
    uint64_t sum = 0;
    if (count == TPK_WARP_SIZE) {
        for (unsigned k = 0; k < TPK_WARP_SIZE; k++) {
            sum += addresses[k];
        }
        return sum;
    }
    for (unsigned k = 0; k < count; k++) {
        sum += addresses[k];
    }
    return sum;
}

TPK_CLONED static void add_gpu_insts(trace_totals *totals, const tpk_gpu_inst *insts, size_t count)
{
    uint64_t sum = 0;
    uint64_t lanes = 0;
    for (const tpk_gpu_inst *inst = insts; inst < insts + count; inst++) {
        sum += inst->op->pc + inst->mask;
        lanes += tpk_count_lanes(inst->mask);
        if ((inst->op->flags & TPK_OP_MEMORY) != 0) {
            _Alignas(64) uint64_t addresses[TPK_WARP_SIZE];
            const unsigned address_count = tpk_gpu_addresses(inst, addresses);
            totals->memory_instructions++;
            totals->addresses += address_count;
            sum += sum_of(addresses, address_count);
        }
    }
    totals->sum += sum;
    totals->thread_instructions += lanes;
}

TPK_INLINE uint64_t sum_numbers(const uint8_t *at, size_t size, size_t step, size_t count)
{
    uint64_t sum = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        sum += tpk_load_number(at + i * step, size);
    }
    return sum;
}

/* Joins the short lists of the next records, for as long as they follow each other in memory. They
 * mostly do. Moves `*records` past those, and returns the first item. */
TPK_INLINE const uint8_t *join_lists(const tpk_field *field, const uint8_t **records,
                                     const uint8_t *end, size_t step, size_t *count)
{
    const uint8_t *record = *records;
    const uint8_t *first = NULL;
    memcpy(&first, record + field->offset, sizeof first);
    uintptr_t next = (uintptr_t)first;
    for (; record < end; record += step) {
        const size_t length = record[field->count_offset];
        if (TPK_UNLIKELY((tpk_load_number(record + field->offset, sizeof next) ^ next) *
                             (length > 0) !=
                         0)) {
            break;
        }
        next += length * field->size;
    }
    *records = record;
    *count = (next - (uintptr_t)first) / field->size;
    return first;
}

/* Adds one field of `count` records that lie `step` bytes apart. */
static void add_field(trace_totals *totals, const tpk_field_table *table, const tpk_field *field,
                      const uint8_t *records, size_t step, size_t count)
{
    const bool is_address = field->role == TPK_ROLE_ADDRESS;
    const uint8_t *end = records + count * step;
    if (!is_address && field->role != TPK_ROLE_PC && field->group == NULL) {
        return;
    }
    if (field->limit == 0 && field->group == NULL) { /* an absent field is 0 */
        totals->sum += field->size == sizeof(uint64_t)
                           ? sum_numbers(records + field->offset, sizeof(uint64_t), step, count)
                           : sum_numbers(records + field->offset, field->size, step, count);
        totals->addresses += is_address ? count : 0;
        for (; is_address && (field->presence | field->absence) != 0 && records < end;
             records += step) {
            totals->addresses -= !tpk_field_is_present(table, field, records);
        }
        return;
    }
    while (records < end) {
        const uint8_t *items = NULL;
        if (field->limit > 0 && field->count_size == 1) {
            items = join_lists(field, &records, end, step, &count);
        } else {
            items = tpk_field_items(table, field, records, &count);
            records += step;
        }
        for (size_t i = 0; field->group != NULL && count > 0 && i < field->group->count; i++) {
            add_field(totals, field->group, &field->group->fields[i], items, field->size, count);
        }
        totals->sum +=
            field->group == NULL ? sum_numbers(items, field->size, field->size, count) : 0;
        totals->addresses += is_address ? count : 0;
    }
}

static void add_batch(trace_totals *totals, const tpk_record *records, size_t count)
{
    totals->copies += records->type == TPK_RECORD_COPY;
    totals->kernels += records->type == TPK_RECORD_KERNEL;
    totals->blocks += records->type == TPK_RECORD_BLOCK;
    totals->warps += records->type == TPK_RECORD_WARP;
    totals->records += dump_is_item(records->type) ? count : 0;
    if (records->type == TPK_RECORD_GPU_INST) {
        add_gpu_insts(totals, records->gpu_inst, count);
    } else if (records->type == TPK_RECORD_STREAM) {
        totals->holds = records->stream->holds;
    } else if (records->type > TPK_RECORD_STREAM) {
        const tpk_record_kind *kind = tpk_record_kind_of(records->type);
        for (size_t i = 0; i < kind->table.count; i++) {
            add_field(totals, &kind->table, &kind->table.fields[i], records->data, kind->size,
                      count);
        }
    }
}

static tpk_status add_all(tpk_reader *reader, tpk_access_lister *lister, trace_totals *totals,
                          totals_watcher *watch, void *context, tpk_error *error)
{
    for (;;) {
        tpk_record records;
        size_t count = 0;
        const tpk_memory_access *accesses = NULL;
        size_t access_count = 0;
        TPK_TRY(tpk_reader_next_batch(reader, &records, &count, error));
        if (records.type > TPK_RECORD_STREAM) {
            TPK_TRY(tpk_list_accesses(lister, &records, count, &accesses, &access_count, error));
        }
        if (watch != NULL) {
            TPK_TRY(watch(context, &records, count, accesses, access_count, error));
        }
        for (size_t i = 0; i < access_count; i++) {
            totals->reads += (accesses[i].flags & TPK_MEMORY_READ) != 0;
            totals->writes += (accesses[i].flags & TPK_MEMORY_WRITE) != 0;
        }
        add_batch(totals, &records, count);
    }
}

tpk_status totals_read(dump_job *job, trace_totals *totals, totals_watcher *watch, void *context,
                       tpk_error *error)
{
    tpk_reader_info(job->reader, &totals->info);
    const tpk_access_options options = {.gem5_version = totals->info.gem5_version};
    tpk_access_lister *lister = NULL;
    TPK_TRY(tpk_access_lister_create(&options, &lister, error));
    const tpk_status status = add_all(job->reader, lister, totals, watch, context, error);
    tpk_access_lister_free(lister);
    tpk_reader_info(job->reader, &totals->info);
    return status == TPK_END ? TPK_OK : status;
}

static const row_kind gpu_kind = {
    "totals", 2, false,
    (const row_column[]){{.name = "copies"},
                         {.name = "kernels"},
                         {.name = "blocks"},
                         {.name = "warps"},
                         {.name = "instructions", .flags = ROW_NEW_LINE},
                         {.name = "thread_instructions"},
                         {.name = "memory_instructions"},
                         {.name = "addresses", .flags = ROW_NEW_LINE},
                         {.name = "sum"},
                         {0}}};
static const row_kind stream_kind = {"totals", 2, false,
                                     (const row_column[]){{.name = "holds"},
                                                          {.name = "records"},
                                                          {.name = "reads"},
                                                          {.name = "writes"},
                                                          {.name = "addresses"},
                                                          {.name = "sum"},
                                                          {0}}};

static void put_count(row_printer *row, uint64_t count)
{
    row->notation == ROW_PRETTY ? row_name(row, cli_count(count).text) : row_number(row, count);
}

const row_kind *totals_kind(const trace_totals *totals)
{
    return totals->holds != 0 ? &stream_kind : &gpu_kind;
}

/* CSV has only the notices. */
static void put_lacks(row_printer *row, const tpk_input_info *info)
{
    for (size_t i = 0; i < info->lack_count && row->notation == ROW_PRETTY; i++) {
        tpk_put_text(&row->text, "\n  ");
        cli_put_styled(&row->text, row->colour, CLI_YELLOW, "%s: %s",
                       tpk_lack_kind_name(info->lacks[i].kind), info->lacks[i].text);
    }
    if (info->lack_count == 0 || row->notation != ROW_JSON) {
        return;
    }
    tpk_emit_key(&row->out, "lacks");
    tpk_emit_open(&row->out, '[');
    for (size_t i = 0; i < info->lack_count; i++) {
        tpk_emit_open(&row->out, '{');
        tpk_emit_key(&row->out, "kind");
        tpk_emit_word(&row->out, tpk_lack_kind_name(info->lacks[i].kind));
        tpk_emit_key(&row->out, "text");
        tpk_emit_text(&row->out, info->lacks[i].text);
        tpk_emit_close(&row->out, '}');
    }
    tpk_emit_close(&row->out, ']');
}

void totals_put_cells(row_printer *row, const trace_totals *totals)
{
    const uint64_t gpu_counts[] = {totals->copies,
                                   totals->kernels,
                                   totals->blocks,
                                   totals->warps,
                                   totals->records,
                                   totals->thread_instructions,
                                   totals->memory_instructions};
    const uint64_t stream_counts[] = {totals->records, totals->reads, totals->writes};
    if (totals->holds != 0) {
        row_name(row, tpk_record_name(totals->holds));
    }
    for (size_t i = 0;
         i < (totals->holds != 0 ? TPK_COUNT_OF(stream_counts) : TPK_COUNT_OF(gpu_counts)); i++) {
        put_count(row, totals->holds != 0 ? stream_counts[i] : gpu_counts[i]);
    }
    put_count(row, totals->addresses);
    char sum[TPK_DIGITS_ROOM];
    *tpk_print_hex(sum, totals->sum, 16) = '\0';
    row_name(row, sum);
    put_lacks(row, &totals->info);
}

void totals_put_row(row_printer *row, const trace_totals *totals)
{
    if (row->notation == ROW_CSV) {
        row_put_names(row, totals_kind(totals));
    }
    row_begin(row, totals_kind(totals));
    totals_put_cells(row, totals);
    row_end(row);
}

static bool has_lack(const tpk_input_info *info, tpk_lack_kind kind)
{
    for (size_t i = 0; i < info->lack_count; i++) {
        if (info->lacks[i].kind == kind) {
            return true;
        }
    }
    return false;
}

tpk_status dump_check(dump_job *job, tpk_error *error)
{
    trace_totals totals = {0};
    TPK_TRY(totals_read(job, &totals, NULL, NULL, error));
    row_printer row;
    row_start(&row, job->notation, job->app.colour);
    if (job->notation == ROW_PRETTY) {
        const tpk_input_info *info = &totals.info;
        const bool is_partial = has_lack(info, TPK_LACK_ABSENT) || has_lack(info, TPK_LACK_SALVAGE);
        const char *verdict = info->is_cut_short             ? "damaged; what comes before is ok"
                              : is_partial                   ? "incomplete; what is there is ok"
                              : cli_has_selection(&job->app) ? "the selection is ok"
                                                             : "ok";
        cli_put_styled(&row.text, row.colour, is_partial ? CLI_YELLOW : CLI_GREEN, "%s: %s",
                       job->app.operands[0], verdict);
        tpk_put_byte(&row.text, '\n');
    }
    totals_put_row(&row, &totals);
    const tpk_status status = cli_print(&job->app, &row.text, error);
    tpk_buffer_free(&row.text);
    return status;
}
