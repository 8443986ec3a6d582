/* --format text: the source tool's own text. Under a filter or --head it is still a valid trace, so
 * each warp announces the instructions that are shown. */
#include "dump/dump.h"

typedef struct text_dump {
    dump_job *job;
    tpk_writer *writer;
    tpk_reader *scout; /* runs one warp ahead, to count what the filter will accept */
    uint64_t wanted;
} text_dump;

static tpk_status count_next_warp(text_dump *dump, uint64_t *accepted, tpk_error *error)
{
    if (dump->scout == NULL) {
        TPK_TRY(tpk_reader_clone(dump->job->reader, &dump->scout, error));
    }
    tpk_record records = {0};
    size_t count = 0;
    while (records.type != TPK_RECORD_WARP) {
        TPK_TRY(tpk_reader_next_batch(dump->scout, &records, &count, error));
    }
    *accepted = 0;
    for (uint64_t left = records.warp->instruction_count; left > 0; left -= count) {
        TPK_TRY(tpk_reader_next_batch(dump->scout, &records, &count, error));
        for (size_t i = 0; i < count; i++, records.gpu_inst++) {
            *accepted += filter_run(&dump->job->filter, records, 1, true);
        }
    }
    return TPK_OK;
}

static tpk_status enter(void *context, const tpk_record *record, tpk_error *error)
{
    text_dump *dump = context;
    if (record->type != TPK_RECORD_WARP) {
        return tpk_writer_write(dump->writer, record, error);
    }
    tpk_warp warp = *record->warp;
    if (dump->job->filter.is_active) {
        TPK_TRY(count_next_warp(dump, &warp.instruction_count, error));
    }
    if (warp.instruction_count > dump->wanted) {
        warp.instruction_count = dump->wanted;
    }
    dump->wanted -= warp.instruction_count;
    return tpk_writer_write(dump->writer, &(tpk_record){.type = TPK_RECORD_WARP, .warp = &warp},
                            error);
}

static tpk_status take(void *context, const tpk_record *records, size_t count, tpk_error *error)
{
    return tpk_writer_write_batch(((text_dump *)context)->writer, records, count, error);
}

tpk_status dump_source_text(dump_job *job, tpk_error *error)
{
    const tpk_read_options *read = &job->app.read;
    const tpk_write_options options = {.format = "text",
                                       .threads = read->threads,
                                       .settings = read->settings,
                                       .setting_count = read->setting_count,
                                       .hooks = read->hooks};
    text_dump dump = {.job = job, .wanted = job->head};
    TPK_TRY(tpk_writer_open("-", &options, &dump.writer, error));
    tpk_status status = dump_walk(job, &(dump_visitor){enter, take, NULL}, &dump, error);
    if (status == TPK_OK) {
        status = tpk_writer_finish(dump.writer, error);
    }
    tpk_reader_close(dump.scout);
    tpk_writer_close(dump.writer);
    return status;
}
