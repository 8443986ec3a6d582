#include "options.h"

#include "config_text.h"
#include "stats/file.h"
#include "util/text.h"
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_TOP = 10, MAX_SHARDS = 1000000, HELP_COLUMN = 26 };

static const char about[] =
    "Simulates a GPU trace or a per-thread CSV on a GPU, or replays a gem5 trace on a CPU's\n"
    "caches. INPUT is any format that tpk-convert reads.\n";

static const char closing[] =
    "Accel-Sim's options (a later setting wins):\n"
    "  -trace INPUT            Accel-Sim's own call; implies --format accelsim\n"
    "  -config FILE            a gpgpusim.config or trace.config; can be repeated\n"
    "  -OPTION VALUE           any option of those files, like -gpgpu_l1_latency 30\n\n"
    "Replay of gem5 traces (--print-config lists every option):\n";

static const char examples[] =
    "\nExamples:\n"
    "  tpk-sim app.tpk --gpu a100 --report app.html\n"
    "  tpk-sim app.tpk --stats app.h5 --stats-interval 1000\n"
    "  tpk-sim app.tpk --sweep=gpgpu_l1_latency={20,40} --stats sweep.csv\n";

static void add_setting(tpk_buffer *list, const char *name, const char *value)
{
    const struct sim_setting setting = {name, value};
    list->failed |= name == NULL;
    tpk_put_bytes(list, &setting, sizeof setting);
}

static const char *parse_gpu(const cli_option *option, const char *value)
{
    add_setting(option->target, option->name, value);
    return NULL;
}

static const char *parse_sweep(const cli_option *option, const char *value)
{
    sim_options *options = option->target;
    const char *name = value + strspn(value, "-");
    const size_t size = strcspn(name, "=");
    if (size == 0 || name[size] == '\0') {
        return "OPTION=VALUE";
    }
    char *copy = tpk_arena_text(&options->names, name, size);
    if (copy != NULL) {
        tpk_make_printable(copy, size);
    }
    add_setting(&options->sweeps, copy, name + size + 1);
    return NULL;
}

static const char *parse_shard(const cli_option *option, const char *value)
{
    struct sim_job *job = option->target;
    char *end = NULL;
    job->shard = strtoul(value, &end, 10) - 1;
    job->shard_count = *end == '/' ? strtoul(end + 1, &end, 10) : 0;
    const bool valid =
        *end == '\0' && job->shard < job->shard_count && job->shard_count <= MAX_SHARDS;
    return valid ? NULL : "I/N, with I from 1 to N";
}

static const char *parse_file(const cli_option *option, const char *value)
{
    const struct sim_file_request request = {
        .rows = strcmp(option->name, "by-kernel") == 0   ? SIM_ROWS_KERNELS
                : strcmp(option->name, "by-stream") == 0 ? SIM_ROWS_STREAMS
                : strcmp(option->name, "by-pc") == 0     ? SIM_ROWS_PCS
                                                         : SIM_ROWS_DUMPS,
        .name = strcmp(value, "-") == 0 ? "csv://-" : value,
    };
    tpk_put_bytes(option->target, &request, sizeof request);
    return NULL;
}

static const struct sim_long_option *find_replay_option(const char *name)
{
    const struct sim_long_option *option = sim_cpu_model.long_options;
    while (option->name != NULL && strcmp(option->name, name) != 0) {
        option++;
    }
    return option->name != NULL ? option : NULL;
}

static void suggest_option(const sim_options *options, const char *name)
{
    sim_suggestion suggestion = {.wanted = name};
    for (const cli_option *option = options->command.options; option->name != NULL; option++) {
        sim_suggestion_offer(&suggestion, option->name);
    }
    for (const struct sim_long_option *option = sim_cpu_model.long_options; option->name != NULL;
         option++) {
        sim_suggestion_offer(&suggestion, option->name);
    }
    if (suggestion.best != NULL) {
        cli_usage_error(&options->app, "unknown option '--%s'; did you mean --%s?", name,
                        suggestion.best);
    }
    if (strncmp(name, "gpgpu", strlen("gpgpu")) == 0) {
        cli_usage_error(&options->app, "Accel-Sim's options take one dash: -gpgpu_NAME VALUE");
    }
}

/* gem5's users type --l1d_size as well as --l1d-size. */
static int take_replay_option(sim_options *options, char **words)
{
    const size_t size = strcspn(words[0] + 2, "=");
    const char *value = words[0][2 + size] == '=' ? words[0] + 2 + size + 1 : NULL;
    char *name = tpk_arena_text(&options->names, words[0] + 2, size);
    for (char *at = name; at != NULL && (at = strchr(at, '_')) != NULL;) {
        *at = '-';
    }
    const struct sim_long_option *option = name != NULL ? find_replay_option(name) : NULL;
    if (option == NULL) {
        if (name != NULL) {
            suggest_option(options, name);
        }
        return 0;
    }
    const bool takes_word = value == NULL && option->argument != NULL;
    if (takes_word && words[1] == NULL) {
        cli_usage_error(&options->app, "%s needs a value: %s", words[0], option->argument);
    }
    add_setting(&options->settings, option->name,
                takes_word      ? words[1]
                : value != NULL ? value
                                : "1");
    return takes_word ? 2 : 1;
}

static int take_other(cli *app, void *context, char **words)
{
    sim_options *options = context;
    if (words[0][1] == '-') {
        return take_replay_option(options, words);
    }
    if (words[1] == NULL) {
        cli_usage_error(app, "%s needs a value", words[0]);
    }
    if (strcmp(words[0], "-trace") == 0) {
        options->job.input = words[1];
    } else {
        add_setting(&options->settings, words[0] + 1, words[1]);
    }
    return 2;
}

static const char *write_closing(tpk_buffer *text)
{
    tpk_put_text(text, closing);
    for (const struct sim_long_option *option = sim_cpu_model.long_options; option->name != NULL;
         option++) {
        if (option->help != NULL) {
            const size_t start = text->size;
            tpk_put_text(text, "      --");
            tpk_put_text(text, option->name);
            tpk_put_byte(text, ' ');
            tpk_put_text(text, option->argument != NULL ? option->argument : "");
            const size_t length = text->size - start;
            tpk_put_text(text, length + 2 > HELP_COLUMN ? "\n" : "");
            tpk_put_spaces(text, length + 2 > HELP_COLUMN ? HELP_COLUMN : HELP_COLUMN - length);
            tpk_put_text(text, option->help);
            tpk_put_byte(text, '\n');
        }
    }
    tpk_put_bytes(text, examples, sizeof examples);
    return text->failed ? NULL : (const char *)text->data;
}

static void settle_input(sim_options *options)
{
    const cli *app = &options->app;
    struct sim_job *job = &options->job;
    if (job->input != NULL && app->operand_count > 0) {
        cli_usage_error(app, "one input is read at a time, but there are '%s' and -trace %s",
                        app->operands[0], job->input);
    }
    if (options->format == FORMAT_UNSET) {
        options->format =
            job->input != NULL && job->sweep_count == 0 ? FORMAT_ACCELSIM : FORMAT_PRETTY;
    }
    job->input = app->operand_count > 0 ? app->operands[0] : job->input;
    if (job->input == NULL && !options->print_config && !options->print_counters) {
        cli_usage_error(app, "INPUT is missing");
    }
}

static void check_combination(const sim_options *options)
{
    const struct sim_job *job = &options->job;
    size_t dump_files = 0;
    for (size_t i = 0; i < job->file_count; i++) {
        dump_files += job->files[i].rows == SIM_ROWS_DUMPS;
    }
    const char *of_one_run = job->interval > 0                    ? "--stats-interval"
                             : job->reset                         ? "--stats-reset"
                             : job->access_log != NULL            ? "--log-accesses"
                             : dump_files < job->file_count       ? "--by-kernel, -stream or -pc"
                             : options->format == FORMAT_ACCELSIM ? "--format accelsim"
                             : options->print_config              ? "--print-config"
                                                                  : NULL;
    if (job->sweep_count > 0 && of_one_run != NULL) {
        cli_usage_error(&options->app, "%s is for a single run, not for --sweep", of_one_run);
    }
    if (job->sweep_count == 0 && job->shard_count > 0) {
        cli_usage_error(&options->app, "--shard needs --sweep");
    }
    if (dump_files == 0 && job->report == NULL && (job->interval > 0 || job->reset)) {
        cli_usage_error(&options->app, "%s needs --stats", of_one_run);
    }
}

void sim_parse_options(sim_options *options, int argc, char **argv)
{
    *options = (sim_options){.format = FORMAT_UNSET, .top = DEFAULT_TOP};
    struct sim_job *job = &options->job;
    tpk_buffer *files = &options->files;
    const cli_option table[] = {
        {"gpu", 0, "PRESET", parse_gpu, &options->settings,
         "v100, rtx2060, rtx3070, a100 or h100 (default: by the\ntrace's SM version)"},
        {"format", 0, "pretty|accelsim", cli_choice, &options->format,
         "tables, or Accel-Sim's lines after each kernel"},
        {"top", 0, "N", cli_number, &options->top, "costliest instructions to show (default 10)"},
        {"stats", 0, "FILE", parse_file, files,
         "dump all counters after each kernel and at the end, as\n"
         ".json, .csv, .h5 or .txt; can be repeated"},
        {"stats-interval", 0, "CYCLES", cli_positive, &job->interval, "also dump this often"},
        {"stats-reset", 0, NULL, cli_flag, &job->reset,
         "each dump but the last counts from the one before"},
        {"by-kernel", 0, "FILE", parse_file, files, "each kernel's own counters, in those formats"},
        {"by-stream", 0, "FILE", parse_file, files, "each stream's counters"},
        {"by-pc", 0, "FILE", parse_file, files, "each instruction's counters, costliest first"},
        {"report", 0, "FILE.html", cli_text, &job->report,
         "a page of charts that needs no network"},
        {"log-accesses", 0, "FILE", cli_text, &job->access_log, "every cache lookup, as CSV"},
        {"sweep", 0, "OPTION=VALUE", parse_sweep, options,
         "run every combination; values of one option are\nalternatives"},
        {"shard", 0, "I/N", parse_shard, job, "run the I-th of N shares of a sweep, from 1"},
        {"print-config", 0, NULL, cli_flag, &options->print_config,
         "show the options in force, and exit"},
        {"print-counters", 0, NULL, cli_flag, &options->print_counters,
         "define every counter, and exit"},
        {"force", 'f', NULL, cli_flag, &job->force, "replace existing files"},
        {0}};
    options->command = (cli_command){
        .name = "tpk-sim",
        .usage = "INPUT [OPTIONS] [-config FILE]... [-OPTION VALUE]...",
        .about = about,
        .closing = write_closing(&options->closing),
        .operands = {"INPUT"},
        .input_is_optional = true,
        .options = table,
        .take_other = take_other,
        .context = options,
    };
    cli_start(&options->app, &options->command, argc, argv);
    options->command.options = NULL;

    job->settings = STATS_ITEMS(struct sim_setting, options->settings);
    job->setting_count = STATS_ITEM_COUNT(struct sim_setting, options->settings);
    job->sweeps = STATS_ITEMS(struct sim_setting, options->sweeps);
    job->sweep_count = STATS_ITEM_COUNT(struct sim_setting, options->sweeps);
    job->files = STATS_ITEMS(struct sim_file_request, *files);
    job->file_count = STATS_ITEM_COUNT(struct sim_file_request, *files);
    if (options->settings.failed || options->sweeps.failed || files->failed) {
        cli_usage_error(&options->app, "the options do not fit in memory");
    }
    settle_input(options);
    check_combination(options);
}

/* A setting's value may be a file that is read, such as a configuration. */
static tpk_status check_output(sim_options *options, const char *path, tpk_error *error)
{
    const struct sim_job *job = &options->job;
    TPK_TRY(cli_check_output(job->input, path, error));
    for (size_t i = 0; i < job->setting_count; i++) {
        TPK_TRY(cli_check_output(job->settings[i].value, path, error));
    }
    for (size_t i = 0; i < job->sweep_count; i++) {
        TPK_TRY(cli_check_output(job->sweeps[i].value, path, error));
    }
    options->data_takes_screen |= strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    cli_default_temp_dir(&options->app, path);
    return TPK_OK;
}

static tpk_bytes output_path(const struct sim_job *job, size_t index)
{
    if (index < job->file_count) {
        return stats_file_path(job->files[index].name);
    }
    const char *path = index == job->file_count ? job->report : job->access_log;
    return (tpk_bytes){(const uint8_t *)path, path != NULL ? strlen(path) : 0};
}

/* The path with its folder resolved, so that two spellings compare equal; NULL without memory. */
static const char *resolve(tpk_arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    char folder[PATH_MAX], resolved[PATH_MAX], whole[2 * PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    (void)snprintf(whole, sizeof whole, "%s/%s",
                   realpath(folder, resolved) != NULL ? resolved : folder, name);
    return tpk_arena_text(arena, whole, strlen(whole));
}

tpk_status sim_check_outputs(sim_options *options, tpk_error *error)
{
    const size_t most = options->job.file_count + 2;
    const char **places = tpk_arena_take(&options->names, most * sizeof *places);
    for (size_t i = 0, count = 0; i < most; i++) {
        const tpk_bytes name = output_path(&options->job, i);
        if (name.size == 0) {
            continue;
        }
        const char *path = tpk_arena_text(&options->names, name.data, name.size);
        const char *place = path != NULL ? resolve(&options->names, path) : NULL;
        if (places == NULL || place == NULL) {
            return tpk_fail_memory(error);
        }
        for (size_t earlier = 0; earlier < count; earlier++) {
            if (strcmp(places[earlier], place) == 0) {
                return tpk_fail(error, TPK_ERROR_USAGE, "%s: two outputs have this name", path);
            }
        }
        places[count++] = place;
        TPK_TRY(check_output(options, path, error));
    }
    return TPK_OK;
}

void sim_free_options(sim_options *options)
{
    tpk_buffer_free(&options->settings);
    tpk_buffer_free(&options->sweeps);
    tpk_buffer_free(&options->files);
    tpk_buffer_free(&options->closing);
    tpk_arena_free(&options->names);
}
