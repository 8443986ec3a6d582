/* tpk-analyze: the options, and the choice of an analysis. */
#include "analyze/analyze.h"
#include "util/array.h"
#include <inttypes.h>

enum { DEFAULT_TOP = 10, LONG_TEXT = 1 << 16, MAX_TABLES = 10, MAX_LINE_SIZE = 1 << 30 };

typedef struct analysis {
    const char *name;
    tpk_status (*run)(analysis_job *job);
    const char *tables[MAX_TABLES + 1]; /* CSV's default first */
} analysis;

static const analysis analyses[] = {
    {"threads", run_threads, {"nearest", "threads", "transactions", "summary", "lacks"}},
    {"mix", run_mix, {"opcodes", "classes", "lanes", "kernels", "summary", "lacks"}},
    {"memory", run_memory, {"instructions", "summary", "lacks"}},
    {"reuse",
     run_reuse,
     {"distances", "curve", "summary", "associative", "working_set", "fetch_distances",
      "fetch_curve", "fetch_associative", "fetch_working_set", "lacks"}}};

/* As typed. A choice is -1, and a number 0, where it was not given. */
typedef struct given_options {
    int format, alignment, metric, regrouping;
    uint64_t group_size, warp_size, cluster_count;
    tpk_buffer ways; /* of tpk_id_range */
    bool all;
} given_options;

void print_if_long(analysis_job *job)
{
    if (job->text.size >= LONG_TEXT && job->status == TPK_OK) {
        job->status = cli_print(&job->app, &job->text, &job->error);
    }
    job->text.size = job->status == TPK_OK ? job->text.size : 0;
}

static const analysis *find_analysis(const cli *app)
{
    for (size_t i = 0; i < TPK_COUNT_OF(analyses); i++) {
        if (strcmp(app->operands[0], analyses[i].name) == 0) {
            return &analyses[i];
        }
    }
    cli_usage_error(app, "the analysis is threads, mix, memory or reuse, not '%s'",
                    app->operands[0]);
}

static void settle_table(analysis_job *job, const analysis *chosen)
{
    if (job->table == NULL) {
        job->table = job->options.regrouping != TPK_REGROUP_NONE ? "threads" : chosen->tables[0];
        return;
    }
    if (job->format != FORMAT_CSV) {
        cli_usage_error(&job->app, "--table applies only to --format csv");
    }
    char names[256] = "";
    char *end = names;
    for (const char *const *name = chosen->tables; *name != NULL; name++) {
        if (strcmp(*name, job->table) == 0) {
            return;
        }
        end = stpcpy(stpcpy(end, end > names ? ", " : ""), *name);
    }
    cli_usage_error(&job->app, "%s has the tables %s, not '%s'", chosen->name, names, job->table);
}

static uint32_t at_most(const cli *app, const char *name, uint64_t value, uint32_t limit)
{
    if (value > limit) {
        cli_usage_error(app, "--%s is at most %" PRIu32, name, limit);
    }
    return (uint32_t)value;
}

static void settle_threads(analysis_job *job, const given_options *given)
{
    const cli *app = &job->app;
    tpk_threads_options *options = &job->options;
    options->group_size = at_most(app, "group-size", given->group_size, TPK_MAX_GROUP_SIZE);
    options->warp_size = at_most(app, "warp-size", given->warp_size, TPK_WARP_SIZE);
    options->cluster_count = at_most(app, "clusters", given->cluster_count, INT32_MAX);
    options->alignment = given->alignment > 0 ? TPK_ALIGN_PC : TPK_ALIGN_POSITION;
    options->metric = given->metric > 0 ? TPK_METRIC_LINES : TPK_METRIC_ADDRESS;
    options->regrouping = (tpk_regrouping)(given->regrouping + 1);
    if ((given->cluster_count != 0 || options->seed != 0) &&
        options->regrouping != TPK_REGROUP_KMEANS) {
        cli_usage_error(app, "--clusters and --seed apply only to --regroup kmeans");
    }
    const bool wants_warps =
        given->warp_size != 0 || (job->table != NULL && strcmp(job->table, "transactions") == 0);
    if (wants_warps && options->regrouping == TPK_REGROUP_NONE) {
        cli_usage_error(app, "--warp-size and --table transactions need --regroup");
    }
    if (job->format == FORMAT_CLASSIC && options->regrouping != TPK_REGROUP_NONE) {
        cli_usage_error(app, "--format classic has no place for the result of --regroup");
    }
}

static void settle_reuse(analysis_job *job, const tpk_buffer *ways)
{
    enum { USUAL_WAYS = 1 | 1 << 1 | 1 << 3 | 1 << 7 | 1 << 15 };
    uint64_t *wanted = &job->options.common.ways;
    TPK_EACH (const tpk_id_range, range, *ways) {
        if (range->first == 0 || range->last > TPK_MAX_WAYS) {
            cli_usage_error(&job->app, "--ways takes numbers from 1 to %d", TPK_MAX_WAYS);
        }
        for (uint64_t count = range->first; count <= range->last; count++) {
            *wanted |= UINT64_C(1) << (count - 1);
        }
    }
    if (*wanted == 0 && job->table != NULL && strstr(job->table, "associative") != NULL) {
        *wanted = USUAL_WAYS;
    }
}

static void settle_options(analysis_job *job, const analysis *chosen, const given_options *given)
{
    const uint64_t line_size =
        at_most(&job->app, "line-size", job->options.common.line_size, MAX_LINE_SIZE);
    if ((line_size & (line_size - 1)) != 0) {
        cli_usage_error(&job->app, "--line-size takes a power of two, such as %u, not %" PRIu64,
                        1U << (tpk_bit_width(line_size) - 1), line_size);
    }
    job->format = given->format > 0 ? (output_format)given->format : FORMAT_PRETTY;
    job->top = given->all ? UINT64_MAX : job->top;
    const bool is_for_threads =
        job->format == FORMAT_CLASSIC || given->alignment >= 0 || given->metric >= 0 ||
        given->regrouping >= 0 ||
        (given->group_size | given->warp_size | given->cluster_count | job->options.seed) != 0;
    if (chosen->run == run_threads) {
        settle_threads(job, given);
    } else if (is_for_threads) {
        cli_usage_error(&job->app, "--format classic, --group-size, --align, --metric and the "
                                   "options of --regroup apply only to threads");
    }
    if (chosen->run == run_reuse) {
        settle_reuse(job, &given->ways);
    } else if (given->ways.size > 0 || job->options.common.window > 0 ||
               job->options.common.unified) {
        cli_usage_error(&job->app, "--ways, --window and --unified apply only to reuse");
    }
    settle_table(job, chosen);
}

static void put_lacks(analysis_job *job)
{
    tpk_input_info info;
    tpk_reader_info(job->reader, &info);
    for (size_t i = 0; i < info.lack_count; i++) {
        tpk_put_text(&job->text, i == 0 ? "\nWhat the trace lacks\n  " : "  ");
        cli_put_line(&job->text, job->app.colour, CLI_YELLOW, "%s", info.lacks[i].text);
    }
}

static tpk_status run(analysis_job *job, const analysis *chosen)
{
    const tpk_read_options *read = &job->app.read;
    tpk_analysis_options *options = &job->options.common;
    options->threads = read->threads;
    options->hooks = read->hooks;
    options->temp_dir = read->temp_dir;
    TPK_TRY(tpk_reader_open(job->app.operands[1], read, &job->reader, &job->error));
    const bool is_for_scripts = job->format == FORMAT_JSON || job->format == FORMAT_CSV;
    TPK_TRY(is_for_scripts ? run_tables(job, chosen->name) : chosen->run(job));
    if (job->format == FORMAT_PRETTY) {
        put_lacks(job);
    }
    return job->status == TPK_OK ? cli_print(&job->app, &job->text, &job->error) : job->status;
}

int main(int argc, char **argv)
{
    analysis_job job = {.top = DEFAULT_TOP};
    given_options given = {.format = -1, .alignment = -1, .metric = -1, .regrouping = -1};
    const cli_option options[] = {
        {"format", 0, "pretty|json|csv|classic", cli_choice, &given.format,
         "classic: the layout of the original threads script"},
        {"line-size", 0, "N", cli_positive, &job.options.common.line_size,
         "bytes, a power of two (default 128; 64 for a CPU;\n1 for threads by address)"},
        {"top", 0, "N", cli_positive, &job.top, "rows of a pretty table (default 10)"},
        {"all", 0, NULL, cli_flag, &given.all, "every row, whole names, and each kernel's own mix"},
        {"table", 0, "NAME", cli_text, &job.table, "the table that CSV shows; JSON has them all"},
        {"group-size", 0, "N", cli_positive, &given.group_size,
         "threads: list each one's N - 1 nearest (default 4)"},
        {"align", 0, "position|pc", cli_choice, &given.alignment,
         "threads: which accesses are compared"},
        {"metric", 0, "address|lines", cli_choice, &given.metric,
         "threads: summed address differences, or the number\nof lines not shared (for irregular "
         "threads)"},
        {"regroup", 0, "greedy|kmeans", cli_choice, &given.regrouping,
         "threads: form new warps, and count their transactions"},
        {"warp-size", 0, "N", cli_positive, &given.warp_size, "threads in a new warp (default 32)"},
        {"clusters", 0, "N", cli_positive, &given.cluster_count,
         "for kmeans (default: one a warp)"},
        {"seed", 0, "N", cli_number, &job.options.seed, "for kmeans (default 0)"},
        {"ways", 0, "LIST", cli_ids, &given.ways,
         "reuse: also caches with these ways, such as 1,4,16"},
        {"window", 0, "N", cli_positive, &job.options.common.window,
         "reuse: accesses in each window of the working set"},
        {"unified", 0, NULL, cli_flag, &job.options.common.unified,
         "reuse: count instruction fetches and data together"},
        {0}};
    const cli_command command = {
        .name = "tpk-analyze",
        .usage = "threads|mix|memory|reuse INPUT [OPTIONS]",
        .about = "  threads  which threads of a CSV or one GPU kernel touch nearby addresses\n"
                 "  mix      opcodes, classes, active lanes and divergence\n"
                 "  memory   footprint; by pc, sectors, strides and conflicts, or a CPU's misses\n"
                 "  reuse    reuse distances, miss-ratio curves and the working set over time\n",
        .closing = "Examples:\n"
                   "  tpk-analyze memory app.tpk\n"
                   "  tpk-analyze threads app.tpk --kernel 3 --metric lines --regroup greedy\n",
        .operands = {"ANALYSIS", "INPUT"},
        .options = options};
    cli_start(&job.app, &command, argc, argv);
    const analysis *chosen = find_analysis(&job.app);
    settle_options(&job, chosen, &given);
    tpk_buffer_free(&given.ways);
    const tpk_status status = run(&job, chosen);
    tpk_reader_close(job.reader);
    tpk_buffer_free(&job.text);
    return cli_finish(&job.app, status, &job.error);
}
