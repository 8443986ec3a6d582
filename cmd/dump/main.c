/* tpk-dump: prints, checks or sums up a trace. */
#include "dump/dump.h"

#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_PRETTY, FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV };

typedef struct dump_choices {
    int format;
    bool summary, check;
} dump_choices;

static dump_action *choose_action(dump_job *job, const dump_choices *choices)
{
    cli *app = &job->app;
    job->notation = choices->format == FORMAT_JSON  ? ROW_JSON
                    : choices->format == FORMAT_CSV ? ROW_CSV
                                                    : ROW_PRETTY;
    app->colour &= job->notation == ROW_PRETTY;
    if (choices->summary || choices->check) {
        if (job->head != UINT64_MAX) {
            cli_usage_error(app, "--check and --summary read to the end, so --head cannot apply");
        }
        return choices->summary ? dump_summary : dump_check;
    }
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) != 0 || !S_ISREG(output.st_mode)) {
        cli_disable_progress(app); /* it would cut into the records, or into a pager's screen */
    }
    if (choices->format != FORMAT_TEXT) {
        return dump_records;
    }
    if (job->lanes || app->read.keep_dropped) {
        cli_usage_error(app, "--format text is the source's own text, which has no %s",
                        job->lanes ? "--lanes" : "--dropped");
    }
    return dump_source_text;
}

static tpk_status run(dump_job *job, dump_action *action, tpk_error *error)
{
    cli *app = &job->app;
    TPK_TRY(tpk_gem5_version_parse(cli_setting(app, "gem5-version"), &job->gem5_version, error));
    TPK_TRY(filter_start(&job->filter, job->gem5_version, error));
    TPK_TRY(cli_check_output(app->operands[0], "-", error));
    app->read.seekable = action == dump_source_text && job->filter.is_active;
    TPK_TRY(tpk_reader_open(app->operands[0], &app->read, &job->reader, error));
    return action(job, error);
}

int main(int argc, char **argv)
{
    dump_job job = {.head = UINT64_MAX};
    dump_choices choices = {FORMAT_PRETTY, false, false};
    const cli_option options[] = {
        {"format", 0, "pretty|text|json|csv", cli_choice, &choices.format,
         "text is the source tool's own; json is an object a line"},
        {"summary", 0, NULL, cli_flag, &choices.summary, "kernels, counts, and where the bytes go"},
        {"check", 0, NULL, cli_flag, &choices.check, "decode and verify everything; print totals"},
        {"lanes", 0, NULL, cli_flag, &job.lanes, "every active lane's address"},
        {"head", 'n', "N", cli_number, &job.head, "stop after N instructions or other records"},
        {"pc", 0, "RANGE", cli_ranges, &job.filter.pcs, "only these pcs, in hex: 70, 0x100-0x1f0"},
        {"addr", 0, "RANGE", cli_ranges, &job.filter.addresses,
         "only what has an address here: FIRST-LAST or FIRST+SIZE"},
        {"opcode", 0, "REGEX", cli_text, &job.filter.opcode,
         "only opcodes (gem5: commands, types) with a match"},
        {"dropped", 0, NULL, cli_flag, &job.app.read.keep_dropped,
         "also the raw lines that Accel-Sim's post-processor drops"},
        {0}};
    const cli_command command = {
        .name = "tpk-dump",
        .usage = "INPUT [OPTIONS]",
        .about =
            "Prints, checks or sums up a trace. INPUT is a file in any supported format, - for\n"
            "standard input, a kernel list, or a folder or tar archive that holds one.\n",
        .closing = "Examples:\n"
                   "  tpk-dump app.tpk --summary\n"
                   "  tpk-dump app.tpk --kernel 3 --block 0,0,0 --warp 1 --opcode '^LDG' --lanes\n",
        .operands = {"INPUT"},
        .options = options};
    cli_start(&job.app, &command, argc, argv);
    tpk_error error;
    const tpk_status status = run(&job, choose_action(&job, &choices), &error);
    tpk_reader_close(job.reader);
    filter_free(&job.filter);
    return cli_finish(&job.app, status, &error);
}
