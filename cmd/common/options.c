/* The command line, and the options that all commands take. */
#include "common/console.h"

#include "util/layout.h"
#include <ctype.h>
#include <getopt.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_OPTIONS = 128, MAX_THREADS = 256, FIRST_LONG_CODE = 256 };
enum { MEMORY_PER_THREAD = 64 << 20 };
enum { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER };

typedef struct option_group {
    const char *title;
    const cli_option *options;
} option_group;

typedef struct option_table {
    const cli_option *rows[MAX_OPTIONS];
    struct option long_options[MAX_OPTIONS + 1];
    char letters[2 * MAX_OPTIONS + 3];
    size_t count;
} option_table;

static const char *parse_threads(const cli_option *option, const char *value)
{
    uint64_t count = 0;
    const char *expected = cli_number(&(cli_option){.target = &count}, value);
    *(unsigned *)option->target = count < MAX_THREADS ? (unsigned)count : MAX_THREADS;
    return expected;
}

/* A range, such as 2-5, counts blocks; anything else is one block's coordinates. */
static const char *parse_block(const cli_option *option, const char *value)
{
    cli *app = option->target;
    if (strpbrk(value, "-+") == NULL) {
        return cli_block(&(cli_option){.target = &app->lists[CLI_BLOCKS]}, value);
    }
    return cli_ids(&(cli_option){.target = &app->lists[CLI_BLOCK_PLACES]}, value);
}

static const char *parse_only(const cli_option *option, const char *value)
{
    int place = 0;
    const char *expected =
        cli_choice(&(cli_option){.argument = option->argument, .target = &place}, value);
    *(tpk_only *)option->target = (tpk_only)(place + 1);
    return expected;
}

static const char *parse_warp(const cli_option *option, const char *value)
{
    tpk_selection *selection = option->target;
    uint64_t id = 0;
    const bool valid = cli_number(&(cli_option){.target = &id}, value) == NULL && id <= UINT32_MAX;
    if (selection->has_warp && selection->warp != id) {
        return "one warp's number, given once";
    }
    selection->has_warp = true;
    selection->warp = (uint32_t)id;
    return valid ? NULL : "one warp's number in its block";
}

/* A format's setting has the name of its option, and the format judges the value. */
static const char *parse_setting(const cli_option *option, const char *value)
{
    cli *app = option->target;
    size_t place = 0;
    while (place < app->read.setting_count && app->settings[place].key != option->name) {
        place++;
    }
    app->settings[place] = (tpk_property){option->name, value};
    app->read.setting_count += place == app->read.setting_count;
    return NULL;
}

bool cli_has_selection(const cli *app)
{
    return !tpk_selects_everything(&app->read.selection);
}

static unsigned available_cores(void)
{
    cpu_set_t allowed;
    const long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : sysconf(_SC_NPROCESSORS_ONLN);
    return count < 1 ? 1 : count < MAX_THREADS ? (unsigned)count : MAX_THREADS;
}

static void put_help(tpk_buffer *text, const cli_command *command, const option_group *groups)
{
    tpk_put_format(text, "Usage: %s %s\n\n%s", command->name, command->usage, command->about);
    for (const option_group *group = groups; group->title != NULL; group++) {
        tpk_put_format(text, "\n%s:\n", group->title);
        for (const cli_option *option = group->options; option->name != NULL; option++) {
            if (option->help != NULL) {
                cli_put_option_help(text, option->letter, option->name, option->argument,
                                    option->help);
            }
        }
    }
    if (command->closing != NULL) {
        tpk_put_format(text, "\n%s", command->closing);
    }
}

static _Noreturn void print_and_exit(cli *app, tpk_buffer *text)
{
    tpk_error error;
    const tpk_status status = cli_print(app, text, &error);
    tpk_buffer_free(text);
    exit(cli_finish(app, status, &error));
}

static void fill_table(option_table *table, const option_group *groups)
{
    char *letters = stpcpy(table->letters, "-:"); /* operands in order; we print the errors */
    for (const option_group *group = groups; group->title != NULL; group++) {
        for (const cli_option *option = group->options;
             option->name != NULL && table->count < MAX_OPTIONS; option++) {
            const bool has_argument = option->argument != NULL;
            const int code =
                option->letter != 0 ? option->letter : FIRST_LONG_CODE + (int)table->count;
            table->rows[table->count] = option;
            table->long_options[table->count++] =
                (struct option){option->name, has_argument, NULL, code};
            if (option->letter != 0) {
                *letters++ = option->letter;
                letters = stpcpy(letters, has_argument ? ":" : "");
            }
        }
    }
}

static const cli_option *find_option(const option_table *table, int code)
{
    for (size_t i = 0; i < table->count; i++) {
        if (table->long_options[i].val == code) {
            return table->rows[i];
        }
    }
    return NULL;
}

/* Whether getopt would misread the word: "-config" as letters, or "--l2" as an abbreviation. */
static bool is_foreign(const option_table *table, const char *word)
{
    if (word[0] != '-' || word[1] == '\0' || strcmp(word, "--") == 0) {
        return false;
    }
    if (word[1] != '-') {
        const char *rest = word + 2;
        rest += strchr(table->letters, word[1]) != NULL ? strspn(rest, table->letters) : 0;
        return *rest != '\0' && !isdigit((unsigned char)*rest);
    }
    const size_t size = strcspn(word + 2, "=");
    for (size_t i = 0; i < table->count; i++) {
        const char *name = table->rows[i]->name;
        if (strlen(name) == size && strncmp(name, word + 2, size) == 0) {
            return false;
        }
    }
    return true;
}

static void add_operand(cli *app, const char *word)
{
    const size_t count = app->operand_count;
    if (!app->command->many_inputs &&
        (count == CLI_MAX_OPERANDS || app->command->operands[count] == NULL)) {
        cli_usage_error(app, "'%s' is one argument too many: one input is read at a time", word);
    }
    app->operands[app->operand_count++] = word;
}

static void apply_option(cli *app, const option_table *table, int code, const char *word)
{
    const cli_option *option = find_option(table, code == ':' || code == '?' ? optopt : code);
    if (option == NULL) {
        cli_usage_error(app, "unknown option '%s'", word);
    }
    if (code == ':') {
        cli_usage_error(app, "--%s needs a value: %s", option->name, option->argument);
    }
    if (code == '?') {
        cli_usage_error(app, "--%s takes no value", option->name);
    }
    const char *expected = option->parse(option, optarg);
    if (expected != NULL) {
        cli_usage_error(app, "--%s takes %s, not '%s'", option->name, expected, optarg);
    }
}

static void parse_words(cli *app, const option_group *groups, int argc, char **argv)
{
    const cli_command *command = app->command;
    option_table table = {0};
    fill_table(&table, groups);
    while (optind < argc) {
        const char *word = argv[optind];
        if (command->take_other != NULL && is_foreign(&table, word)) {
            optind += command->take_other(app, command->context, argv + optind);
            continue;
        }
        const int code = getopt_long(argc, argv, table.letters, table.long_options, NULL);
        if (code == -1) {
            break;
        }
        if (code == 1) {
            add_operand(app, optarg);
        } else {
            apply_option(app, &table, code, word);
        }
    }
    while (optind < argc) { /* after "--" */
        add_operand(app, argv[optind++]);
    }
}

static tpk_ranges ranges_of(const tpk_buffer *list)
{
    return (tpk_ranges){(const tpk_id_range *)list->data, list->size / sizeof(tpk_id_range)};
}

static void settle_selection(cli *app)
{
    tpk_selection *selection = &app->read.selection;
    tpk_buffer *lists = app->lists;
    selection->blocks = (const tpk_dim3 *)lists[CLI_BLOCKS].data;
    selection->block_count = lists[CLI_BLOCKS].size / sizeof(tpk_dim3);
    for (; lists[CLI_BLOCK_PLACES].size > 0 && selection->block_count > 0;
         selection->block_count--) {
        const tpk_dim3 id = selection->blocks[selection->block_count - 1];
        tpk_put_bytes(&lists[CLI_BLOCK_PLACES], &(tpk_id_range){id.x, id.x}, sizeof(tpk_id_range));
        if (id.y != 0 || id.z != 0 || lists[CLI_BLOCK_PLACES].failed) {
            cli_usage_error(app, "--block takes either ranges or coordinates, not both");
        }
    }
    selection->kernel_ids = ranges_of(&lists[CLI_KERNELS]).items;
    selection->kernel_id_count = ranges_of(&lists[CLI_KERNELS]).count;
    selection->block_places = ranges_of(&lists[CLI_BLOCK_PLACES]);
    selection->ticks = ranges_of(&lists[CLI_TICKS]);
    selection->threads = ranges_of(&lists[CLI_THREADS]);
    selection->pcs = ranges_of(&lists[CLI_PCS]);
    selection->addresses = ranges_of(&lists[CLI_ADDRESSES]);
}

static void settle_options(cli *app, int colour)
{
    const cli_command *command = app->command;
    const size_t count = app->operand_count;
    if (count < CLI_MAX_OPERANDS && command->operands[count] != NULL &&
        !command->input_is_optional) {
        cli_usage_error(app, "%s is missing", command->operands[count]);
    }
    tpk_read_options *read = &app->read;
    read->settings = app->settings;
    read->threads = read->threads != 0 ? read->threads : available_cores();
    /* Each thread that parses or compresses has buffers of its own. */
    if (read->memory != 0 && read->threads > read->memory / MEMORY_PER_THREAD) {
        read->threads = read->memory > MEMORY_PER_THREAD ? read->memory / MEMORY_PER_THREAD : 1;
    }
    settle_selection(app);
    const char *no_colour = getenv("NO_COLOR");
    const bool welcome =
        (no_colour == NULL || *no_colour == '\0') && cli_is_terminal(STDOUT_FILENO);
    app->colour = colour == COLOUR_AUTO ? welcome : colour == COLOUR_ALWAYS;
    if (app->quiet) {
        cli_disable_progress(app);
    }
}

void cli_start(cli *app, const cli_command *command, int argc, char **argv)
{
    *app = (cli){.command = command,
                 .operands = calloc((size_t)argc + CLI_MAX_OPERANDS, sizeof(char *))};
    if (app->operands == NULL) {
        exit(CLI_EXIT_FAILURE);
    }
    cli_open_console(app);
    tpk_read_options *read = &app->read;
    int colour = COLOUR_AUTO;
    bool help = false;
    bool version = false;
    const cli_option selection[] = {
        {"kernel", 0, "IDS", cli_ids, &app->lists[CLI_KERNELS],
         "kernels by header id, like 3 or 2-5,9"},
        {"kernel-name", 0, "REGEX", cli_text, &read->selection.kernel_name,
         "kernels whose name contains a match"},
        {"block", 0, "X,Y,Z", parse_block, app,
         "this block of each kernel, or A-B for a range; can be repeated"},
        {"warp", 0, "N", parse_warp, &read->selection, "this warp of each block"},
        {"skip", 0, "N", cli_amount, &read->selection.skip,
         "leave out the first N instructions, or else records, like 50M"},
        {"count", 0, "N", cli_positive_amount, &read->selection.count, "and then take only N"},
        {"ticks", 0, "A-B", cli_ids, &app->lists[CLI_TICKS], "records at these times"},
        {"only", 0, "inst|data|reads|writes", parse_only, &read->selection.only,
         "instructions or their fetches, or such accesses to data"},
        {"requestor", 0, "NAME", cli_text, &read->selection.requestor,
         "packets of this requestor, by id or name, like cpu0.data"},
        {"thread", 0, "IDS", cli_ids, &app->lists[CLI_THREADS], "records of these threads or CPUs"},
        {"pc", 0, "RANGE", cli_ranges, &app->lists[CLI_PCS],
         "records at these pcs, in hex: 70, 0x100-0x1f0"},
        {"addr", 0, "RANGE", cli_ranges, &app->lists[CLI_ADDRESSES],
         "records with an address here: FIRST-LAST or FIRST+SIZE"},
        {"opcode", 0, "REGEX", cli_text, &read->selection.opcode,
         "records whose opcode, command or type contains a match"},
        {0}};
    const cli_option input[] = {
        {"from", 0, "FORMAT", cli_text, &read->format,
         "tpk, accelsim, tracez, gem5, gem5-packet, gem5-elastic,\n"
         "gem5-inst, gem5-text, csv, proto, champsim, cloudsuite,\n"
         "drmemtrace, lackey, pinatrace, dinero, ramulator,\n"
         "ramulator-cpu, ramulator2, dramsim3 or stl\n(default: by content)"},
        {"app", 0, "NAME", parse_setting, app, "one application or context of several"},
        {"radix", 0, "10|16", parse_setting, app, "of a CSV's addresses and pcs that lack 0x"},
        {"salvage", 0, NULL, cli_flag, &read->salvage, "keep all that is whole before any damage"},
        {"memory", 0, "SIZE", cli_size, &read->memory, "for grouping a raw trace (default 512M)"},
        {"tmp-dir", 0, "DIR", cli_text, &read->temp_dir,
         "for temporary files (default: beside the output, else $TMPDIR)"},
        {0}};
    const cli_option gem5[] = {
        {"gem5-version", 0, "V", parse_setting, app, "the release whose command numbers apply"},
        {"tick-frequency", 0, "N", parse_setting, app,
         "ticks a second of a text trace (default 1e12)"},
        {"window-size", 0, "N", parse_setting, app, "the window of an elastic text trace"},
        {"columns", 0, "LIST", parse_setting, app, "the optional columns of ambiguous text lines"},
        {"map-u", 0, "COMMAND", parse_setting, app,
         "what 'u' stands for: r, w, a name or a number"},
        {0}};
    const cli_option general[] = {
        {"jobs", 'j', "N", parse_threads, &read->threads,
         "threads (default: all cores); never changes a result"},
        {"color", 0, "auto|always|never", cli_choice, &colour,
         "auto: on a terminal, unless NO_COLOR is set"},
        {"quiet", 'q', NULL, cli_flag, &app->quiet, "no progress or notices, only errors"},
        {"help", 'h', NULL, cli_flag, &help, "show this help"},
        {"version", 'V', NULL, cli_flag, &version, "show the version"},
        {0}};
    const option_group groups[] = {
        {"Options", command->options}, {"Selection", selection}, {"Input", input},
        {"gem5 traces", gem5},         {"General", general},     {0}};
    parse_words(app, groups, argc, argv);
    tpk_buffer text = {0};
    if (help) {
        put_help(&text, command, groups);
        print_and_exit(app, &text);
    }
    if (version) {
        tpk_put_format(&text, "%s (Tracepack) %s\n", command->name, tpk_version());
        print_and_exit(app, &text);
    }
    settle_options(app, colour);
}
