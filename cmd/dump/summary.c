/* --summary: the kernels, the totals, and where a .tpk's bytes go. */
#include "dump/origins.h"

#include "util/function_name.h"
#include <inttypes.h>
#include <stdlib.h>

enum { BAR_WIDTH = 20, PAGE_SIZE = 1 << 20 };

static const row_kind kernel_kind = {"kernel", 0, false,
                                     (const row_column[]){{.name = "id"},
                                                          {.name = "name"},
                                                          {.name = "grid"},
                                                          {.name = "block"},
                                                          {.name = "stream"},
                                                          {.name = "blocks"},
                                                          {.name = "warps"},
                                                          {.name = "instructions"},
                                                          {.name = "thread_instructions"},
                                                          {.name = "memory_instructions"},
                                                          {.name = "addresses"},
                                                          {0}}};
static const row_kind part_kind = {
    "part", 0, false,
    (const row_column[]){{.name = "name"}, {.name = "stored_bytes"}, {.name = "raw_bytes"}, {0}}};

typedef struct summary {
    trace_totals totals;
    stream_origins origins;
    trace_totals before; /* the open kernel */
    cli *app;
    row_printer out;
    cli_table table; /* of the kernels, if pretty */
    tpk_kernel kernel;
    tpk_buffer name; /* of the open kernel; empty if none is */
} summary;

static void add_dim3(cli_table *table, tpk_dim3 size)
{
    cli_table_add(table, "%u,%u,%u", size.x, size.y, size.z);
}

/* Long lists are printed a page at a time, so that memory does not grow with the kernels. */
static tpk_status turn_page(summary *self, tpk_error *error)
{
    if (self->table.cells.size >= PAGE_SIZE) {
        cli_put_table(&self->out.text, self->out.colour, &self->table, 0);
    }
    return self->out.text.size >= PAGE_SIZE ? cli_print(self->app, &self->out.text, error) : TPK_OK;
}

static tpk_status close_kernel(summary *self, tpk_error *error)
{
    if (self->name.size == 0) {
        return TPK_OK;
    }
    TPK_TRY(turn_page(self, error));
    const trace_totals *now = &self->totals;
    const trace_totals *before = &self->before;
    const uint64_t counts[] = {now->blocks - before->blocks,
                               now->warps - before->warps,
                               now->records - before->records,
                               now->thread_instructions - before->thread_instructions,
                               now->memory_instructions - before->memory_instructions,
                               now->addresses - before->addresses};
    const char *name = (const char *)self->name.data;
    row_printer *row = &self->out;
    if (row->notation == ROW_PRETTY) {
        if (self->table.cells.size == 0) {
            cli_table_add_headings(&self->table, "kernel|grid|block|blocks|warps|instructions|"
                                                 "thread insts|memory insts|name");
        }
        cli_table_add(&self->table, "%" PRIu64, self->kernel.id);
        add_dim3(&self->table, self->kernel.grid);
        add_dim3(&self->table, self->kernel.block);
        for (size_t i = 0; i < TPK_COUNT_OF(counts) - 1; i++) {
            cli_table_add_count(&self->table, counts[i]);
        }
        const tpk_bytes function = tpk_function_name(name);
        cli_table_add(&self->table, "%.*s", (int)function.size, (const char *)function.data);
    } else {
        row_begin(row, &kernel_kind);
        row_number(row, self->kernel.id);
        row_text(row, name);
        row_dim3(row, self->kernel.grid);
        row_dim3(row, self->kernel.block);
        row_number(row, self->kernel.stream_id);
        for (size_t i = 0; i < TPK_COUNT_OF(counts); i++) {
            row_number(row, counts[i]);
        }
        row_close(row);
    }
    self->name.size = 0;
    return TPK_OK;
}

static tpk_status watch(void *context, const tpk_record *record, size_t count,
                        const tpk_memory_access *accesses, size_t access_count, tpk_error *error)
{
    summary *self = context;
    if (record->type >= TPK_RECORD_STREAM) {
        return origins_watch(&self->origins, record, count, accesses, access_count, error);
    }
    if (record->type == TPK_RECORD_KERNEL) {
        TPK_TRY(close_kernel(self, error));
        self->before = self->totals;
        self->kernel = *record->kernel;
        tpk_put_bytes(&self->name, self->kernel.name, strlen(self->kernel.name) + 1);
    }
    return self->name.failed ? tpk_fail_memory(error) : TPK_OK;
}

static int larger_first(const void *left, const void *right)
{
    const tpk_part_size *a = left;
    const tpk_part_size *b = right;
    return a->stored_bytes != b->stored_bytes ? (a->stored_bytes < b->stored_bytes ? 1 : -1)
                                              : strcmp(a->name, b->name);
}

static void put_parts_table(row_printer *out, const tpk_input_info *info)
{
    tpk_buffer sorted = {0};
    tpk_put_bytes(&sorted, info->parts, info->part_count * sizeof *info->parts);
    out->text.failed |= sorted.failed;
    if (sorted.size == 0) {
        return;
    }
    tpk_part_size *parts = (tpk_part_size *)sorted.data;
    qsort(parts, info->part_count, sizeof *parts, larger_first);
    uint64_t total = 0;
    for (size_t i = 0; i < info->part_count; i++) {
        total += parts[i].stored_bytes;
    }
    cli_table table = {.columns = "lrrrl"};
    cli_table_add_headings(&table, "part|stored bytes|before compression|share|");
    for (size_t i = 0; i < info->part_count && parts[i].stored_bytes > 0; i++) {
        const double share = (double)parts[i].stored_bytes / (double)total;
        cli_table_add(&table, "%s", parts[i].name);
        cli_table_add_count(&table, parts[i].stored_bytes);
        cli_table_add_count(&table, parts[i].raw_bytes);
        cli_table_add(&table, "%.1f%%", 100 * share);
        cli_table_add_bar(&table, share, BAR_WIDTH);
    }
    tpk_put_byte(&out->text, '\n');
    cli_put_table(&out->text, out->colour, &table, 2);
    tpk_buffer_free(&sorted);
}

static uint64_t stored_size(const tpk_input_info *info)
{
    return info->total_bytes > 0 ? info->total_bytes : info->bytes_read;
}

static void end_pretty(summary *self, const tpk_input_info *info)
{
    row_printer *out = &self->out;
    if (self->totals.kernels > 0) {
        cli_put_table(&out->text, out->colour, &self->table, 0);
        tpk_put_byte(&out->text, '\n');
    }
    cli_put_styled(&out->text, out->colour, CLI_BOLD, "%s", self->app->operands[0]);
    tpk_put_format(&out->text, ": %s, %s bytes", info->format, cli_count(stored_size(info)).text);
    if (self->totals.records > 0 && !cli_has_selection(self->app) && !info->is_cut_short) {
        tpk_put_format(
            &out->text, ", %s bits per %s",
            cli_rounded(8 * (double)stored_size(info) / (double)self->totals.records).text,
            self->totals.holds != 0 ? "record" : "instruction");
    }
    tpk_put_byte(&out->text, '\n');
    totals_put_row(out, &self->totals);
    origins_put(out, &self->origins);
    put_parts_table(out, info);
}

static void end_json(summary *self, const tpk_input_info *info)
{
    row_printer *out = &self->out;
    tpk_emit_close(&out->out, ']');
    row_resume(out, totals_kind(&self->totals));
    totals_put_cells(out, &self->totals);
    origins_put(out, &self->origins);
    tpk_emit_key(&out->out, "format");
    tpk_emit_word(&out->out, info->format);
    tpk_emit_number_as(&out->out, "bytes", stored_size(info));
    tpk_emit_open_as(&out->out, "parts", '[');
    for (size_t i = 0; i < info->part_count; i++) {
        row_begin(out, &part_kind);
        row_text(out, info->parts[i].name);
        row_number(out, info->parts[i].stored_bytes);
        row_number(out, info->parts[i].raw_bytes);
        row_close(out);
    }
    tpk_emit_close(&out->out, ']');
    row_end(out);
}

static tpk_status put_summary(dump_job *job, summary *self, tpk_error *error)
{
    row_printer *out = &self->out;
    if (out->notation == ROW_JSON) {
        row_begin(out, totals_kind(&self->totals));
        tpk_emit_open_as(&out->out, "kernel_list", '[');
    } else if (out->notation == ROW_CSV) {
        row_put_names(out, &kernel_kind);
    }
    TPK_TRY(totals_read(job, &self->totals, watch, self, error));
    TPK_TRY(close_kernel(self, error));
    if (out->notation == ROW_PRETTY) {
        end_pretty(self, &self->totals.info);
    } else if (out->notation == ROW_JSON) {
        end_json(self, &self->totals.info);
    } else if (self->totals.holds != 0) {
        out->text.size = 0; /* a stream has no kernels to head */
        totals_put_row(out, &self->totals);
    }
    return cli_print(self->app, &out->text, error);
}

tpk_status dump_summary(dump_job *job, tpk_error *error)
{
    summary self = {.app = &job->app, .table = {.columns = "rllrrrrrl"}};
    row_start(&self.out, job->notation, job->app.colour);
    const tpk_status status = put_summary(job, &self, error);
    tpk_buffer_free(&self.out.text);
    tpk_buffer_free(&self.table.cells);
    tpk_buffer_free(&self.name);
    origins_free(&self.origins);
    return status;
}
