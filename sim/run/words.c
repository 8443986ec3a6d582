/* Options as the words of a command line, and their help. */
#include <ctype.h>

#include "config_text.h"
#include "gpu/config/presets.h"
#include "run/job.h"
#include "util/affixes.h"
#include "util/layout.h"

enum { HELP_WIDTH = 86 };

/* Every table in turn: the run's, the job's, then the models'. NULL past the last. */
static const struct sim_option_table *table_at(size_t index)
{
    if (index < 2) {
        return index == 0 ? &sim_choice_options : &sim_job_options;
    }
    const struct sim_model *model = sim_models[index - 2];
    return model != NULL ? model->options : NULL;
}

/* The option that the command takes as --name. */
static tpk_status find_long_option(const char *name, struct sim_option *found, tpk_error *error)
{
    sim_suggestion suggestion = {.wanted = name};
    bool takes_one_dash = tpk_starts_with(name, "gpgpu");
    const struct sim_option_table *table = NULL;
    for (size_t i = 0; (table = table_at(i)) != NULL; i++) {
        const struct sim_option *option = sim_option_find(table, name);
        if (option != NULL && option->argument != NULL) {
            *found = *option;
            return TPK_OK;
        }
        takes_one_dash |= option != NULL;
    }
    if (takes_one_dash) {
        return tpk_fail(error, TPK_ERROR_USAGE, "Accel-Sim's options take one dash: -%.80s VALUE",
                        name);
    }
    for (size_t i = 0; (table = table_at(i)) != NULL; i++) {
        for (size_t k = 0; k < table->count; k++) {
            if (table->options[k].argument != NULL) {
                sim_suggestion_offer(&suggestion, table->options[k].name);
            }
        }
    }
    return suggestion.best == NULL
               ? tpk_fail(error, TPK_ERROR_USAGE, "unknown option '--%.80s'", name)
               : tpk_fail(error, TPK_ERROR_USAGE, "unknown option '--%.80s'; did you mean --%s?",
                          name, suggestion.best);
}

/* Reads the option that starts `words`. The setting's value points into them. */
static tpk_status read_words(const char *const *words, struct sim_setting *setting, size_t *taken,
                             tpk_error *error)
{
    const char *word = words[0], *argument = "VALUE";
    if (word[0] != '-' || word[strspn(word, "-")] == '\0') {
        return tpk_fail(error, TPK_ERROR_USAGE, "found '%.80s' where an option should start", word);
    }
    *setting = (struct sim_setting){word + 1, NULL};
    if (word[1] == '-') {
        char name[STATS_NAME_SIZE] = "";
        const size_t size = strcspn(word + 2, "=");
        memcpy(name, word + 2, size < sizeof name ? size : sizeof name - 1);
        struct sim_option option;
        TPK_TRY(find_long_option(name, &option, error));
        argument = option.argument;
        setting->name = option.name;
        setting->value = word[2 + size] == '=' ? word + 3 + size : *argument == '\0' ? "1" : NULL;
    }
    *taken = setting->value != NULL ? 1 : 2;
    setting->value = setting->value != NULL ? setting->value : words[1];
    return setting->value != NULL
               ? TPK_OK
               : tpk_fail(error, TPK_ERROR_USAGE, "%.80s needs a value: %s", word, argument);
}

/* Cuts text into words at blanks, as a shell would, but expands nothing. False if a quote is left
 * open. */
static bool split_words(char *text, tpk_buffer *words)
{
    char quote = '\0';
    for (char *to = text, *from = text; *(from += strspn(from, " \t\r\n")) != '\0';) {
        tpk_put_bytes(words, &to, sizeof to);
        for (; *from != '\0' && (quote != '\0' || !isspace((unsigned char)*from)); from++) {
            if (*from == quote || (quote == '\0' && strchr("'\"", *from) != NULL)) {
                quote = (char)(quote == '\0' ? *from : '\0');
            } else {
                *to++ = *from;
            }
        }
        from += *from != '\0';
        *to++ = '\0';
    }
    tpk_put_bytes(words, &(const char *){NULL}, sizeof(const char *));
    return quote == '\0';
}

static tpk_status read_all(const char *const *words, tpk_buffer *settings, tpk_error *error)
{
    for (size_t taken = 0; *words != NULL; words += taken) {
        struct sim_setting setting;
        TPK_TRY(read_words(words, &setting, &taken, error));
        if (sim_is_job_option(setting.name)) {
            return tpk_fail(error, TPK_ERROR_USAGE, "--%s is for the whole suite", setting.name);
        }
        tpk_put_bytes(settings, &setting, sizeof setting);
    }
    return settings->failed ? tpk_fail_memory(error) : TPK_OK;
}

tpk_status sim_read_variant(char *text, tpk_buffer *settings, tpk_error *error)
{
    tpk_buffer words = {0};
    const tpk_status status =
        !split_words(text, &words) ? tpk_fail(error, TPK_ERROR_USAGE, "a quote is not closed")
        : words.failed             ? tpk_fail_memory(error)
                                   : read_all(TPK_ITEMS(const char *, words), settings, error);
    tpk_buffer_free(&words);
    return status;
}

tpk_status tpk_sim_set_words(tpk_sim *sim, const char *const *words, size_t *taken,
                             tpk_error *error)
{
    struct sim_setting setting;
    TPK_TRY(read_words(words, &setting, taken, error));
    return tpk_sim_set(sim, setting.name, setting.value, error);
}

/* That of --gpu starts with the names of the presets. */
static void put_option_help(tpk_buffer *text, const struct sim_option *option)
{
    tpk_buffer help = {0};
    const char *preset = NULL;
    for (size_t i = 0, line_start = 0;
         strcmp(option->name, "gpu") == 0 && (preset = gpu_preset_name(i)) != NULL; i++) {
        const bool wraps = help.size - line_start + strlen(preset) > HELP_WIDTH - CLI_HELP_COLUMN;
        tpk_put_text(&help, i == 0 ? "" : wraps ? "\n" : " ");
        line_start = wraps ? help.size : line_start;
        tpk_put_format(&help, "%s%s", preset, gpu_preset_name(i + 1) != NULL ? "," : "\n");
    }
    tpk_put_format(&help, "%s", option->help);
    cli_put_option_help(text, 0, option->name, option->argument,
                        help.failed ? "" : (char *)help.data);
    tpk_buffer_free(&help);
}

const char *tpk_sim_help(tpk_sim *sim)
{
    tpk_buffer *text = &sim->help;
    text->size = 0;
    const struct sim_option_table *table = NULL;
    for (size_t i = 0; (table = table_at(i)) != NULL; i++) {
        const char *title = table->title;
        for (size_t k = 0; k < table->count; k++) {
            const struct sim_option *option = &table->options[k];
            if (option->help != NULL && option->argument != NULL) {
                if (title != NULL) {
                    tpk_put_format(text, "\n%s:\n", title);
                }
                title = NULL;
                put_option_help(text, option);
            }
        }
    }
    return text->failed ? NULL : (const char *)text->data;
}
