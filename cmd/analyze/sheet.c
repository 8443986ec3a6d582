/* Tables for scripts. JSON is one object: the summary's members, then an array for each table. CSV
 * is the one table that the job names. */
#include "analyze/analyze.h"
#include "util/emit.h"

typedef struct sheet {
    analysis_job *job;
    tpk_emitter emitter;
    char columns[512]; /* each ends in a zero byte, and another follows the last */
    bool in_array;
    char lacks[64]; /* the last cell of each CSV row; or empty */
} sheet;

/* A selection alone adds no column, since scripts choose kernels and expect the usual ones. */
static void name_lacks(sheet *out)
{
    tpk_input_info info;
    tpk_reader_info(out->job->reader, &info);
    char *end = out->lacks;
    bool needs_column = false;
    for (size_t i = 0; i < info.lack_count; i++) {
        const char *kind = tpk_lack_kind_name(info.lacks[i].kind);
        if (strstr(out->lacks, kind) == NULL) {
            end = stpcpy(stpcpy(end, end == out->lacks ? "" : " "), kind);
        }
        needs_column |= info.lacks[i].kind != TPK_LACK_SELECTION;
    }
    if (!needs_column) {
        out->lacks[0] = '\0';
    }
}

static tpk_status begin_table(void *context, const char *name, const char *columns,
                              tpk_error *error)
{
    (void)error;
    sheet *out = context;
    size_t size = 0;
    for (; columns[size] != '\0' && size + 2 < sizeof out->columns; size++) {
        out->columns[size] = (char)(columns[size] != ',' ? columns[size] : '\0');
    }
    out->columns[size] = out->columns[size + 1] = '\0';
    if (!out->emitter.is_json) {
        if (strcmp(name, "lacks") != 0) {
            name_lacks(out);
        }
        tpk_put_format(&out->job->text, "%s%s\n", columns, out->lacks[0] != '\0' ? ",lacks" : "");
    } else if (strcmp(name, "summary") != 0) {
        if (out->in_array) {
            tpk_emit_close(&out->emitter, ']');
        }
        tpk_emit_break(&out->emitter);
        tpk_emit_open_as(&out->emitter, name, '[');
        out->in_array = true;
    }
    return TPK_OK;
}

static void put_cell(tpk_emitter *emitter, const tpk_cell *cell)
{
    if (cell->type == TPK_CELL_COUNT) {
        tpk_emit_number(emitter, cell->number);
    } else if (cell->type == TPK_CELL_ADDRESS) {
        tpk_emit_hex(emitter, cell->number, 1);
    } else if (cell->type == TPK_CELL_DIGITS) {
        tpk_put_text(tpk_emit_raw(emitter), cell->text);
    } else {
        tpk_emit_text(emitter, cell->text);
    }
}

/* In JSON the summary's object stays open, and takes the other tables. */
static tpk_status put_row(void *context, const tpk_cell *cells, tpk_error *error)
{
    (void)error;
    sheet *out = context;
    if (out->in_array) {
        tpk_emit_break(&out->emitter);
    }
    tpk_emit_open(&out->emitter, '{');
    for (const char *name = out->columns; *name != '\0'; name += strlen(name) + 1) {
        tpk_emit_key(&out->emitter, name);
        put_cell(&out->emitter, cells++);
    }
    if (out->lacks[0] != '\0') {
        tpk_emit_word(&out->emitter, out->lacks);
    }
    if (out->in_array || !out->emitter.is_json) {
        tpk_emit_close(&out->emitter, '}');
    }
    print_if_long(out->job);
    return out->job->status;
}

tpk_status run_tables(analysis_job *job, const char *analysis)
{
    const bool is_json = job->format == FORMAT_JSON;
    sheet out = {.job = job, .emitter = {.text = &job->text, .is_json = is_json}};
    const tpk_table_visitor visitor = {is_json ? NULL : job->table, begin_table, put_row, &out};
    TPK_TRY(tpk_analyze_tables(job->reader, analysis, &job->options, &visitor, &job->error));
    tpk_put_text(&job->text, is_json ? "]}\n" : "");
    return TPK_OK;
}
