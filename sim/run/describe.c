/* What the models say of themselves without running: their options and their counters. */
#include "run/session.h"
#include "stats/results.h"
#include "util/text.h"

enum { REMARK_COLUMN = 64 };

/* A GPU's lines make a configuration file. */
static void put_option(tpk_buffer *text, const char *dashes, const struct sim_option *option,
                       const struct sim_value *setting)
{
    static const char *const roles[] = {[SIM_OPTION_MODELLED] = "",
                                        [SIM_OPTION_LEFT_OUT] = "; not modelled",
                                        [SIM_OPTION_INERT] = "; no effect on traces"};
    const char *value = setting->text;
    const size_t start = text->size;
    const char *quote = *value == '\0' || strpbrk(value, " \t\n#") != NULL ? "\"" : "";
    tpk_put_format(text, "%s%s %s%s%s", dashes, option->name, quote, value, quote);
    const size_t length = text->size - start;
    tpk_put_spaces(text, length < REMARK_COLUMN ? REMARK_COLUMN - length : 0);
    tpk_put_format(text, " # %s%s", setting->source, roles[option->role]);
    if (!text->failed) {
        tpk_make_printable((char *)text->data + start, text->size - start);
    }
    tpk_put_byte(text, '\n');
}

/* Without a trace, the CPU's if it has every given option; else NULL, for the usual choice. */
static const struct sim_model *model_of_settings(const struct sim_session *session)
{
    const struct sim_setting *settings = TPK_ITEMS(struct sim_setting, session->settings);
    const size_t count = TPK_ITEM_COUNT(struct sim_setting, session->settings);
    bool are_cpus = count > 0 && session->cores.size == 0 && !session->choices.functional;
    for (size_t i = 0; i < count; i++) {
        are_cpus &= sim_option_find(sim_cpu_model.options, settings[i].name) != NULL;
    }
    return are_cpus ? &sim_cpu_model : NULL;
}

static tpk_status put_config(struct sim_session *session, tpk_buffer *text, tpk_error *error)
{
    TPK_TRY(sim_session_open_inputs(session, false, error));
    TPK_TRY(sim_session_create(session, model_of_settings(session), error));
    tpk_put_format(text, "# %s\n", session->origin.configuration);
    const struct sim_settings *settings = &session->run.options;
    for (size_t i = 0; i < settings->table->count; i++) {
        if (settings->values[i].text != NULL) {
            put_option(text, session->model == &sim_gpu_model ? "-" : "--",
                       &settings->table->options[i], &settings->values[i]);
        }
    }
    return TPK_OK;
}

static void put_names(tpk_buffer *text, const char *title, const char *const *names,
                      const char *const *meanings, size_t count)
{
    for (size_t i = 0; names != NULL && i < count; i++) {
        tpk_put_format(text, "%s`%s`", i > 0 ? ", " : title, names[i]);
        if (meanings != NULL) {
            tpk_put_format(text, " (%s)", meanings[i]);
        }
    }
}

static void put_counter(const struct stats_entry *entry, tpk_buffer *text)
{
    const struct stats_spec *spec = &entry->spec;
    tpk_put_format(text, "| `%s` | %s | %s | %s", spec->name, stats_kind_name(spec->kind),
                   spec->unit, spec->description);
    if (spec->kind == STATS_FORMULA) {
        tpk_put_format(text, ": `%s`", spec->equation);
    } else if (spec->kind == STATS_DISTRIBUTION) {
        tpk_put_format(text, ". %d buckets of width %u", STATS_BUCKETS,
                       1U << spec->distribution->shift);
    } else {
        put_names(text, spec->kind == STATS_VECTOR ? ". Elements: " : ". Rows: ", spec->subnames,
                  spec->subdescs, spec->length);
        put_names(text, ". Columns: ", spec->y_subnames, NULL, spec->columns);
    }
    tpk_put_text(text, " |\n");
}

static void put_sums(const struct stats_registry *registry, tpk_buffer *text)
{
    struct stats_summarizer summarizer;
    stats_summarizer_init(&summarizer, registry);
    tpk_put_text(text, "\n### How they add up\n\n| Sum | In counters |\n|---|---|\n");
    for (const struct stats_sum *sum = summarizer.view->sums; sum->terms[0].label != NULL; sum++) {
        for (int pass = 0; pass < 2; pass++) {
            for (size_t i = 0; sum->terms[i].label != NULL; i++) {
                const struct stats_term *term = &sum->terms[i];
                tpk_put_text(text, i == 0 ? "| " : i == 1 ? " = " : " + ");
                tpk_put_format(text, pass == 0 ? "%s" : "`%s`",
                               pass == 0 ? term->label : term->equation);
            }
            tpk_put_text(text, pass == 0 ? " " : " |\n");
        }
    }
}

static void put_counters(const struct stats_registry *registry, tpk_buffer *text)
{
    const char *group = NULL;
    for (size_t i = 0; i < stats_count(registry); i++) {
        const struct stats_entry *entry = stats_at(registry, i);
        if (group == NULL || strcmp(group, entry->group) != 0) {
            group = entry->group;
            tpk_put_format(text, *group != '\0' ? "\n### `%s`\n" : "\n### Global%s\n", group);
            tpk_put_text(text, "\n| Name | Kind | Unit | Meaning |\n|---|---|---|---|\n");
        }
        put_counter(entry, text);
    }
}

static tpk_status put_model(tpk_sim *job, const struct sim_model *model, tpk_buffer *text,
                            tpk_error *error)
{
    struct sim_session session;
    sim_session_init(&session, job, NULL);
    const tpk_status status = sim_session_create(&session, model, error);
    if (status == TPK_OK) {
        put_counters(session.run.stats, text);
    }
    if (status == TPK_OK && model != &sim_functional_model) {
        put_sums(session.run.stats, text);
    }
    sim_session_close(&session);
    return status;
}

static tpk_status put_all_counters(tpk_sim *job, tpk_buffer *text, tpk_error *error)
{
    tpk_put_text(text, "# Counters\n\n"
                       "`tpk-sim --print-counters` generates this page from the simulators' "
                       "registry.\nA counter's full name is its group, a dot and its name. In a "
                       "formula, a vector's name stands for its\nsum, and `name[row][column]` "
                       "picks from it. [Statistics](statistics.md) describes the files that "
                       "hold\nthe counters.\n\n## GPU\n");
    TPK_TRY(put_model(job, &sim_gpu_model, text, error));
    tpk_put_text(text, "\n### By pc\n\n| Name | Unit | Meaning |\n|---|---|---|\n");
    for (size_t i = 0; i < SIM_PC_COUNTERS; i++) {
        const struct stats_pc_counter *counter = &stats_pc_counters[i];
        tpk_put_format(text, "| `%s` | %s | %s |\n", counter->name, counter->unit,
                       counter->description);
    }
    tpk_put_text(text, "\n## CPU\n");
    TPK_TRY(put_model(job, &sim_cpu_model, text, error));
    tpk_put_text(text, "\n## Caches without timing\n");
    return put_model(job, &sim_functional_model, text, error);
}

tpk_status sim_describe(tpk_sim *job, tpk_buffer *text, tpk_error *error)
{
    if (job->print_counters) {
        return put_all_counters(job, text, error);
    }
    struct sim_session session;
    sim_session_init(&session, job, NULL);
    session.is_heard = true;
    tpk_status status = sim_session_take(&session, job->settings, error);
    if (status == TPK_OK && job->print_policies) {
        policy_describe_all(&session.policies, text);
    } else if (status == TPK_OK) {
        status = put_config(&session, text, error);
    }
    sim_session_close(&session);
    return status;
}
