/* The options of a whole job. */
#include "run/job.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "output/emit.h"
#include "stats/file.h"
#include "util/affixes.h"
#include "util/text.h"

enum { MAX_SHARDS = 1000000 };

const struct sim_model *const sim_models[] = {&sim_gpu_model, &sim_cpu_model, &sim_functional_model,
                                              NULL};

static char *keep(tpk_sim *job, const char *text, size_t size)
{
    char *copy = tpk_arena_text(&job->strings, text, size);
    job->failed |= copy == NULL;
    return copy;
}

static enum sim_verdict append(tpk_sim *job, tpk_buffer *list, const void *item, size_t size)
{
    tpk_put_bytes(list, item, size);
    job->failed |= list->failed;
    return SIM_VALUE_EXACT;
}

/* The parsers below get the whole job as their field, and text that it keeps. */

/* The option's minimum is the file's content. */
static enum sim_verdict parse_file(const struct sim_option *option, const char *text, void *field,
                                   char *reason)
{
    tpk_sim *job = field;
    struct sim_file_request request = {(unsigned)option->minimum, option->name, text, .path = text};
    if (*text == '\0') {
        return sim_judge(SIM_VALUE_BAD, reason, "needs a name");
    }
    if (request.content < TPK_SIM_ROW_KINDS) {
        request.name = strcmp(text, "-") == 0 ? "csv://-" : text;
        const tpk_bytes path = stats_file_path(request.name);
        request.path = keep(job, (const char *)path.data, path.size);
    } else if (sim_job_file(job, request.content) != NULL) {
        *(struct sim_file_request *)sim_job_file(job, request.content) = request;
        return SIM_VALUE_EXACT;
    }
    return append(job, &job->files, &request, sizeof request);
}

static enum sim_verdict parse_emit(const struct sim_option *option, const char *text, void *field,
                                   char *reason)
{
    static const char *const levels[] = {
        [SIM_LEVEL_L2] = "l1-miss", [SIM_LEVEL_L3] = "l2-miss", [SIM_LEVEL_DRAM] = "dram"};
    tpk_sim *job = field;
    const size_t size = strcspn(text, "=");
    const char *name = text + size + (text[size] == '='), *level = keep(job, text, size);
    for (enum sim_level below = SIM_LEVEL_L2; level != NULL && below <= SIM_LEVEL_DRAM; below++) {
        const struct sim_file_request request = {SIM_EMITTED, option->name, name,
                                                 sim_emitted_path(name), below};
        if (sim_is_same_name(level, levels[below]) && *request.path != '\0') {
            return append(job, &job->files, &request, sizeof request);
        }
    }
    return sim_judge(SIM_VALUE_BAD, reason, "must be %s, with l1-miss, l2-miss or dram",
                     option->argument);
}

static enum sim_verdict parse_sweep(const struct sim_option *option, const char *text, void *field,
                                    char *reason)
{
    tpk_sim *job = field;
    const char *name = text + strspn(text, "-");
    const size_t size = strcspn(name, "=");
    if (size == 0 || name[size] == '\0') {
        return sim_judge(SIM_VALUE_BAD, reason, "must be %s", option->argument);
    }
    char *copy = keep(job, name, size);
    tpk_make_printable(copy, copy != NULL ? size : 0);
    const struct sim_setting setting = {copy, name + size + 1};
    return append(job, &job->sweeps, &setting, sizeof setting);
}

static enum sim_verdict parse_shard(const struct sim_option *option, const char *text, void *field,
                                    char *reason)
{
    tpk_sim *job = field;
    char *end = NULL;
    const size_t shard = strtoul(text, &end, 10) - 1;
    const size_t count = *end == '/' ? strtoul(end + 1, &end, 10) : 0;
    if (*end != '\0' || shard >= count || count > MAX_SHARDS) {
        return sim_judge(SIM_VALUE_BAD, reason, "must be %s, with I from 1 to N", option->argument);
    }
    job->shard = shard;
    job->shard_count = count;
    return SIM_VALUE_EXACT;
}

static enum sim_verdict parse_interval(const struct sim_option *option, const char *text,
                                       void *field, char *reason)
{
    return sim_parse_count(option, text, field, reason) == SIM_VALUE_EXACT
               ? SIM_VALUE_EXACT
               : sim_judge(SIM_VALUE_BAD, reason, "must be a whole number above 0");
}

static enum sim_verdict parse_variant(const struct sim_option *option, const char *text,
                                      void *field, char *reason)
{
    tpk_sim *job = field;
    const size_t size = strcspn(text, "=");
    if (size == 0 || text[size] == '\0' || *text == '-') {
        return sim_judge(SIM_VALUE_BAD, reason, "must be %s", option->argument);
    }
    char *name = keep(job, text, strlen(text));
    if (name == NULL) {
        return SIM_VALUE_EXACT;
    }
    name[size] = '\0';
    tpk_make_printable(name, size);
    for (size_t i = 0; i < TPK_ITEM_COUNT(struct sim_variant, job->variants); i++) {
        if (strcmp(TPK_ITEMS(struct sim_variant, job->variants)[i].name, name) == 0) {
            return sim_judge(SIM_VALUE_BAD, reason, "has the name of another variant");
        }
    }
    struct sim_variant variant = {name, {0}};
    tpk_error error;
    if (sim_read_variant(name + size + 1, &variant.settings, &error) != TPK_OK) {
        tpk_buffer_free(&variant.settings);
        return sim_judge(SIM_VALUE_BAD, reason, "is refused: %.350s", error.message);
    }
    return append(job, &job->variants, &variant, sizeof variant);
}

/* clang-format off */
#define JOB(member) SIM_FIELD(tpk_sim, member)
#define FLAG(name, member, text) {name, NULL, sim_parse_flag, JOB(member), 0, 1, "", .help = (text)}
#define WHOLE(name, parser, argument, text) {name, NULL, parser, 0, 1, 0, 0, argument, .help = (text)}
#define OUTPUT(name, content, argument, text) \
    {name, NULL, parse_file, 0, 1, content, 0, argument, .help = (text)}
#define CHOICE(name, parser, member, argument, text) \
    {name, NULL, parser, SIM_FIELD(struct sim_choices, member), 0, UINT64_MAX - 1, argument, .help = (text)}

static const struct sim_option job_rows[] = {
    {"format", NULL, sim_parse_choice, JOB(format), 0, 0, "pretty|accelsim",
     .help = "tables, or Accel-Sim's lines after each kernel"},
    {"top", NULL, sim_parse_count, JOB(top), 0, UINT32_MAX, "N",
     .help = "costliest instructions, and kernels, to show (default 10)"},
    {"listing", NULL, sim_parse_count, JOB(listing), 0, UINT32_MAX, "N",
     .help = "list the N costliest kernels' instructions in pc order"},
    OUTPUT("stats", TPK_SIM_DUMPS, "FILE", "dump all counters after each kernel and at the end, as\n"
                                           ".json, .csv, .h5 or .txt; can be repeated"),
    {"stats-interval", NULL, parse_interval, JOB(interval), 1, UINT64_MAX, "CYCLES",
     .help = "also dump this often"},
    FLAG("stats-reset", reset, "each dump but the last counts from the one before"),
    OUTPUT("by-kernel", TPK_SIM_KERNELS, "FILE", "each kernel's own counters, in those formats"),
    OUTPUT("by-stream", TPK_SIM_STREAMS, "FILE", "each stream's counters"),
    OUTPUT("by-pc", TPK_SIM_PCS, "FILE", "each instruction's counters, costliest first"),
    OUTPUT("by-line", TPK_SIM_LINES, "FILE", "each source line's counters"),
    OUTPUT("report", SIM_REPORT, "FILE.html", "a page of charts that needs no network"),
    OUTPUT("timeline", SIM_TIMELINE, "FILE.json", "kernels, blocks and counters over time, for Perfetto"),
    OUTPUT("log-accesses", SIM_ACCESS_LOG, "FILE", "every cache lookup, as CSV"),
    WHOLE("emit", parse_emit, "LEVEL=FILE",
          "the requests that leave a level, as a trace: l1-miss,\nl2-miss or dram; can be repeated"),
    {"clock", NULL, sim_parse_text, JOB(clock), 0, 0, "FREQUENCY",
     .help = "of the cycles that --emit writes in a line format"},
    WHOLE("sweep", parse_sweep, "OPTION=VALUE",
          "run every combination; values of one option are\nalternatives"),
    WHOLE("variant", parse_variant, "NAME=OPTIONS",
          "a design to run on every trace; can be repeated"),
    {"baseline", NULL, sim_parse_text, JOB(baseline), 0, 0, "NAME",
     .help = "the variant that speed-ups are over (default: the first)"},
    WHOLE("shard", parse_shard, "I/N", "run the I-th of N shares of a sweep or a suite, from 1"),
    FLAG("cores", cores, "the inputs are the cores of one CPU, not a suite"),
    FLAG("compare", compare, "show what changed between two statistics files, ours or\ngem5's"),
    FLAG("print-config", print_config, "show the options in force, and exit"),
    FLAG("print-counters", print_counters, "define every counter, and exit"),
    FLAG("print-policies", print_policies, "list the policies and their parameters, and exit"),
    FLAG("force", force, NULL),
};

static const struct sim_option choice_rows[] = {
    {"gpu", .argument = "PRESET", .help = "(default: by the trace's SM version)"},
    {"plugin", .argument = "FILE.so", .help = "add the policies of a plug-in; can be repeated"},
    CHOICE("functional", sim_parse_flag, functional, "",
           "caches without timing (default for a trace without time)"),
    CHOICE("warmup", sim_parse_count, warmup, "N",
           "warm the caches on at most N kernels before a timed one;\n"
           "with --functional, on the first N instructions"),
    CHOICE("measure", sim_parse_text, measure, "IDS",
           "time only these kernels, after warming the caches"),
    CHOICE("sample", sim_parse_text, sample, "auto|FILE",
           "estimate the run from a few launches of each kernel, or\nfrom a file of ids and weights"),
    CHOICE("ignore-unknown-options", sim_parse_flag, ignores_unknown_options, "",
           "run without the options that the model lacks, and say so"),
};
/* clang-format on */

const struct sim_option_table sim_job_options = {job_rows, TPK_COUNT_OF(job_rows),
                                                 .title = "Results, sweeps and suites"};
const struct sim_option_table sim_choice_options = {choice_rows, TPK_COUNT_OF(choice_rows),
                                                    .title = "Simulating"};

bool sim_is_job_option(const char *name)
{
    return strcmp(name, "trace") == 0 || sim_option_find(&sim_job_options, name) != NULL;
}

tpk_sim *tpk_sim_new(void)
{
    tpk_sim *job = malloc(sizeof *job);
    if (job != NULL) {
        *job = (tpk_sim){.format = SIM_FORMAT_UNSET, .top = SIM_TOP_UNSET};
    }
    return job;
}

void tpk_sim_free(tpk_sim *sim)
{
    if (sim == NULL) {
        return;
    }
    TPK_EACH (struct sim_variant, variant, sim->variants) {
        tpk_buffer_free(&variant->settings);
    }
    for (size_t i = 0; i < TPK_SIM_ROW_KINDS; i++) {
        sim_table_free(&sim->tables[i]);
    }
    tpk_buffer *const lists[] = {&sim->inputs,   &sim->files,  &sim->variants,
                                 &sim->settings, &sim->sweeps, &sim->help};
    for (size_t i = 0; i < TPK_COUNT_OF(lists); i++) {
        tpk_buffer_free(lists[i]);
    }
    stats_origin_free(&sim->said);
    tpk_arena_free(&sim->strings);
    free(sim);
}

tpk_status tpk_sim_add_reader(tpk_sim *sim, tpk_reader *reader, const char *name, tpk_error *error)
{
    name = name != NULL ? name : "the trace";
    const struct sim_input input = {keep(sim, name, strlen(name)), reader};
    append(sim, &sim->inputs, &input, sizeof input);
    return sim->failed ? tpk_fail_memory(error) : TPK_OK;
}

tpk_status tpk_sim_add_trace(tpk_sim *sim, const char *path, tpk_error *error)
{
    return tpk_sim_add_reader(sim, NULL, path, error);
}

/* Accel-Sim's scripts always name traces/kernelslist.g. If that is gone, the folder's .tpk stands
 * for it. */
static tpk_status add_listed_trace(tpk_sim *sim, const char *path, tpk_error *error)
{
    const char *name = tpk_base_name(path);
    if (!tpk_starts_with(name, "kernelslist") || access(path, F_OK) == 0) {
        return tpk_sim_add_trace(sim, path, error);
    }
    tpk_buffer pattern = {0};
    for (const char *at = path; at < name; at++) {
        tpk_put_format(&pattern, strchr("*?[\\", *at) != NULL ? "\\%c" : "%c", *at);
    }
    tpk_put_format(&pattern, "*.tpk");
    glob_t found = {0};
    const size_t count =
        !pattern.failed && glob((char *)pattern.data, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    const tpk_status status =
        count > 1
            ? tpk_fail(error, TPK_ERROR_INPUT,
                       "%s is missing, and %zu .tpk files could stand for it, such as %s and %s",
                       path, count, found.gl_pathv[0], found.gl_pathv[1])
            : tpk_sim_add_trace(sim, count == 1 ? found.gl_pathv[0] : path, error);
    globfree(&found);
    tpk_buffer_free(&pattern);
    return status;
}

tpk_status tpk_sim_set(tpk_sim *sim, const char *name, const char *value, tpk_error *error)
{
    name += strspn(name, "-");
    if (strcmp(name, "trace") == 0) {
        sim->was_called_as_accelsim = true;
        return add_listed_trace(sim, value, error);
    }
    const struct sim_setting setting = {keep(sim, name, strlen(name)),
                                        keep(sim, value, strlen(value))};
    const struct sim_option *option = sim_option_find(&sim_job_options, name);
    char reason[SIM_REASON_SIZE];
    if (option == NULL) {
        append(sim, &sim->settings, &setting, sizeof setting);
    } else if (!sim->failed &&
               sim_option_apply(option, setting.value, sim, reason) == SIM_VALUE_BAD) {
        return tpk_fail(error, TPK_ERROR_USAGE, "--%s '%.200s' %s", option->name, value, reason);
    }
    return sim->failed ? tpk_fail_memory(error) : TPK_OK;
}
