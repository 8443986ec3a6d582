/* --diff: the first record in which two traces differ. How a source spelled a record is no
 * difference. */
#include "dump/dump.h"

#include <inttypes.h>

typedef struct side {
    const char *name;
    tpk_reader *reader;
    tpk_record record; /* its type is 0 at the end */
    record_printer printer;
    record_printer exact; /* in JSON, which holds all of a GPU instruction */
} side;

static const char *find_different_field(const tpk_field_table *table, const void *a, const void *b);

/* NULL if the two values are the same. */
static const char *compare_values(const tpk_field *field, const void *a, const void *b)
{
    bool is_same = true;
    if (field->type == TPK_FIELD_GROUP) {
        is_same = find_different_field(field->group, a, b) == NULL;
    } else if (field->type == TPK_FIELD_TEXT) {
        const char *one = *(const char *const *)a;
        const char *other = *(const char *const *)b;
        is_same = one == other || (one != NULL && other != NULL && strcmp(one, other) == 0);
    } else if (field->type == TPK_FIELD_BYTES) {
        const tpk_bytes *one = a;
        const tpk_bytes *other = b;
        is_same = one->size == other->size &&
                  (one->size == 0 || memcmp(one->data, other->data, one->size) == 0);
    } else {
        is_same = tpk_load_number(a, field->size) == tpk_load_number(b, field->size);
    }
    return is_same ? NULL : field->name;
}

static bool is_same_number(const char *a, const char *b, size_t offset, size_t size)
{
    return tpk_load_number(a + offset, size) == tpk_load_number(b + offset, size);
}

/* A quick test for the usual cases: equal numbers, and two empty lists. */
static bool is_plainly_same(const tpk_field *field, const char *a, const char *b)
{
    if (field->limit > 0) {
        return (tpk_load_number(a + field->count_offset, field->count_size) |
                tpk_load_number(b + field->count_offset, field->count_size)) == 0;
    }
    return field->type <= TPK_FIELD_BOOL && is_same_number(a, b, field->offset, field->size);
}

static const char *find_different_field(const tpk_field_table *table, const void *a, const void *b)
{
    const bool has_same_flags = is_same_number(a, b, table->flags_offset, table->flags_size);
    for (const tpk_field *field = table->fields; field < table->fields + table->count; field++) {
        if (has_same_flags && is_plainly_same(field, a, b)) {
            continue;
        }
        size_t count = 0;
        size_t other_count = 0;
        const char *one = tpk_field_items(table, field, a, &count);
        const char *other = tpk_field_items(table, field, b, &other_count);
        const char *found = count != other_count ? field->name : NULL;
        for (size_t i = 0; found == NULL && i < count; i++) {
            found = compare_values(field, one + i * field->size, other + i * field->size);
        }
        if (found != NULL && field->role != TPK_ROLE_SPELLING) {
            return found;
        }
    }
    return NULL;
}

static const char *compare_gpu_insts(side *a, side *b)
{
    const tpk_gpu_inst *one = a->record.gpu_inst;
    const tpk_gpu_inst *other = b->record.gpu_inst;
    if (one->op->pc != other->op->pc || one->mask != other->mask) {
        return one->op->pc != other->op->pc ? "pc" : "mask";
    }
    uint64_t lanes[2][TPK_WARP_SIZE];
    const unsigned count = tpk_gpu_addresses(one, lanes[0]);
    if (count != tpk_gpu_addresses(other, lanes[1]) ||
        memcmp(lanes[0], lanes[1], count * sizeof(uint64_t)) != 0) {
        return "addresses";
    }
    if (one->op->id == other->op->id && (one->op->flags & TPK_OP_EXTRA) == 0) {
        return NULL;
    }
    tpk_buffer *texts[] = {&a->exact.row.text, &b->exact.row.text};
    texts[0]->size = texts[1]->size = 0;
    printer_put(&a->exact, &a->record, 0);
    printer_put(&b->exact, &b->record, 0);
    const bool is_same = !texts[0]->failed && !texts[1]->failed &&
                         texts[0]->size == texts[1]->size &&
                         memcmp(texts[0]->data, texts[1]->data, texts[0]->size) == 0;
    return is_same ? NULL : "opcode or operands";
}

static bool contradicts(uint64_t one, uint64_t other)
{
    return one != other && one != 0 && other != 0;
}

/* Formats differ in what a header can say, so only a contradiction is a difference. */
static const char *compare_streams(cli *app, const tpk_stream *a, const tpk_stream *b)
{
    if (a->holds != b->holds) {
        return "holds";
    }
    if (contradicts(a->tick_frequency, b->tick_frequency) ||
        contradicts(a->window_size, b->window_size)) {
        return contradicts(a->window_size, b->window_size) ? "window_size" : "tick_frequency";
    }
    const char *field = find_different_field(&tpk_record_kind_of(TPK_RECORD_STREAM)->table, a, b);
    if (field != NULL) {
        cli_notice(app, "the headers differ in %s, which is not counted", field);
    }
    return NULL;
}

/* A kernel that came from no text has no header lines, and an export gives it some. */
static const char *compare_kernels(tpk_kernel a, tpk_kernel b)
{
    if (a.property_count == 0 || b.property_count == 0) {
        a.property_count = b.property_count = 0;
    }
    return find_different_field(&tpk_record_kind_of(TPK_RECORD_KERNEL)->table, &a, &b);
}

/* What differs in the two current records; or NULL. */
static const char *compare(cli *app, side *a, side *b)
{
    const tpk_record_type type = a->record.type;
    if (type != b->record.type) {
        return "type";
    }
    if (type == TPK_RECORD_WARP) { /* a different length shows further on, and more plainly */
        return a->record.warp->id != b->record.warp->id ? "id" : NULL;
    }
    if (type == TPK_RECORD_KERNEL) {
        return compare_kernels(*a->record.kernel, *b->record.kernel);
    }
    if (type == TPK_RECORD_STREAM) {
        return compare_streams(app, a->record.stream, b->record.stream);
    }
    return type == TPK_RECORD_GPU_INST ? compare_gpu_insts(a, b)
                                       : find_different_field(&tpk_record_kind_of(type)->table,
                                                              a->record.data, b->record.data);
}

static tpk_status step(side *self, tpk_error *error)
{
    const tpk_status status = tpk_reader_next(self->reader, &self->record, error);
    self->record.type = status == TPK_OK ? self->record.type : 0;
    return status == TPK_END ? TPK_OK : status;
}

static void put_side(tpk_buffer *text, side *self, const char *mark, uint64_t position)
{
    record_printer *printer = &self->printer;
    const bool is_pretty = printer->row.notation == ROW_PRETTY;
    if (is_pretty) {
        cli_put_line(text, printer->row.colour, CLI_BOLD, "%s %s%s", mark, self->name,
                     self->record.type == 0 ? " ends here" : "");
    }
    printer->row.text.size = 0;
    if (self->record.type > TPK_RECORD_STREAM && is_pretty) {
        row_put_names(&printer->row, &printer->stream.kind);
    }
    if (self->record.type != 0) {
        printer_put(printer, &self->record, position);
    }
    tpk_put_bytes(text, printer->row.text.data, printer->row.text.size);
}

/* `items` of the records before it were instructions or a stream's, and `index` of those lie in the
 * open warp. */
static tpk_status report(dump_job *job, side *a, side *b, const char *field, uint64_t items,
                         uint64_t index, tpk_error *error)
{
    const gpu_rows *place = &a->printer.gpu;
    const tpk_record_type type = a->record.type > b->record.type ? a->record.type : b->record.type;
    tpk_buffer text = {0};
    if (job->notation == ROW_PRETTY) {
        tpk_put_format(&text,
                       dump_is_item(type) ? "The traces differ at %s %" PRIu64
                                          : "The traces differ at a %s after %" PRIu64
                                            " equal records",
                       tpk_record_name(type), items + dump_is_item(type));
        if (type == TPK_RECORD_GPU_INST) {
            tpk_put_format(&text, " (kernel %" PRIu64 ", block %u,%u,%u, warp %u)",
                           place->kernel_id, place->block_id.x, place->block_id.y,
                           place->block_id.z, place->warp_id);
        }
        tpk_put_format(&text, a->record.type == b->record.type ? ", in %s\n" : "%.0s\n", field);
    }
    put_side(&text, a, "<", index);
    put_side(&text, b, ">", index);
    job->differs = true;
    const tpk_status status = cli_print(&job->app, &text, error);
    tpk_buffer_free(&text);
    return status;
}

static tpk_status compare_all(dump_job *job, side *a, side *b, tpk_error *error)
{
    for (uint64_t items = 0, index = 0;;) {
        TPK_TRY(step(a, error));
        TPK_TRY(step(b, error));
        if (a->record.type == 0 && b->record.type == 0) {
            cli_notice(&job->app, "the traces are equal, in all %s records", cli_count(items).text);
            return TPK_OK;
        }
        const char *field = compare(&job->app, a, b);
        if (field != NULL) {
            return report(job, a, b, field, items, index, error);
        }
        const bool is_item = dump_is_item(a->record.type);
        items += is_item;
        index = a->record.type == TPK_RECORD_GPU_INST ? index + 1 : 0;
        if (!is_item) {
            a->printer.row.text.size = b->printer.row.text.size = 0;
            printer_put(&a->printer, &a->record, 0);
            printer_put(&b->printer, &b->record, 0);
        }
    }
}

tpk_status dump_diff(dump_job *job, tpk_error *error)
{
    side sides[2] = {{.name = job->app.operands[0], .reader = job->reader},
                     {.name = job->app.operands[1]}};
    TPK_TRY(tpk_reader_open(sides[1].name, &job->app.read, &sides[1].reader, error));
    for (size_t i = 0; i < TPK_COUNT_OF(sides); i++) {
        printer_start(&sides[i].printer, job);
        printer_start(&sides[i].exact, &(dump_job){.reader = job->reader, .notation = ROW_JSON});
    }
    const tpk_status status = compare_all(job, &sides[0], &sides[1], error);
    for (size_t i = 0; i < TPK_COUNT_OF(sides); i++) {
        printer_free(&sides[i].printer);
        printer_free(&sides[i].exact);
    }
    tpk_reader_close(sides[1].reader);
    return status;
}
