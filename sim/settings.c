#include "settings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "config_text.h"
#include "sim.h"
#include "util/hash.h"
#include "util/text.h"

enum { MAX_VALUE_SIZE = 4096, MAX_FIELD_SIZE = 4096, MAX_UNKNOWN_LIST = 1700, MAX_SUGGESTED = 8 };

bool sim_is_same_name(const char *first, const char *second)
{
    for (;; first++, second++) {
        while (*first == '-' || *first == '_') {
            first++;
        }
        while (*second == '-' || *second == '_') {
            second++;
        }
        if (*first == '\0' || (*first != *second &&
                               tolower((unsigned char)*first) != tolower((unsigned char)*second))) {
            return *first == *second;
        }
    }
}

const struct sim_option *sim_option_find(const struct sim_option_table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++) {
        if (sim_is_same_name(name, table->options[i].name)) {
            return &table->options[i];
        }
    }
    for (size_t i = 0; table->aliases != NULL && table->aliases[i][0] != NULL; i++) {
        if (sim_is_same_name(name, table->aliases[i][0])) {
            return sim_option_find(table, table->aliases[i][1]);
        }
    }
    return NULL;
}

/* "--" for an option with an argument, else Accel-Sim's "-". */
static const char *dashes_of(const struct sim_option *option)
{
    return option->argument != NULL ? "--" : "-";
}

enum sim_verdict sim_option_apply(const struct sim_option *option, const char *text, void *config,
                                  char reason[SIM_REASON_SIZE])
{
    _Alignas(max_align_t) char scratch[MAX_FIELD_SIZE];
    if (config != NULL && option->size > 0) {
        return option->parse(option, text, (char *)config + option->offset, reason);
    }
    if (option->size > sizeof scratch) {
        return SIM_VALUE_EXACT;
    }
    return option->parse(option, text, memset(scratch, 0, option->size), reason);
}

tpk_status sim_settings_init(struct sim_settings *settings, const struct sim_option_table *table,
                             struct sim_run *run, tpk_error *error)
{
    *settings =
        (struct sim_settings){table, run, .values = calloc(table->count, sizeof(struct sim_value))};
    if (settings->values == NULL) {
        return tpk_fail_memory(error);
    }
    for (size_t i = 0; i < table->count; i++) {
        settings->values[i].text = table->options[i].initial;
        settings->values[i].source = table->default_source;
        const char *name = table->options[i].name;
        settings->failed |= !tpk_map_put(&settings->places, tpk_hash(name, strlen(name), 0), i + 1);
    }
    return TPK_OK;
}

void sim_settings_free(struct sim_settings *settings)
{
    free(settings->values);
    tpk_map_free(&settings->places);
    tpk_buffer_free(&settings->unknown);
    tpk_arena_free(&settings->strings);
}

const struct sim_option *sim_settings_find(const struct sim_settings *settings, const char *name)
{
    const uint64_t place = tpk_map_get(&settings->places, tpk_hash(name, strlen(name), 0));
    return place != 0 && strcmp(settings->table->options[place - 1].name, name) == 0
               ? &settings->table->options[place - 1]
               : sim_option_find(settings->table, name);
}

const struct sim_value *sim_settings_get(const struct sim_settings *settings, const char *name)
{
    return &settings->values[sim_settings_find(settings, name) - settings->table->options];
}

static const char *keep(struct sim_settings *settings, const char *text)
{
    const char *copy = tpk_arena_text(&settings->strings, text, strlen(text));
    settings->failed |= copy == NULL;
    return copy != NULL ? copy : "";
}

void sim_settings_put(struct sim_settings *settings, const struct sim_option *option,
                      const char *text, enum sim_origin origin, const char *source)
{
    struct sim_value *value = &settings->values[option - settings->table->options];
    *value = (struct sim_value){keep(settings, text), keep(settings, source), origin,
                                value->was_in_file || origin == SIM_FROM_FILE};
}

static const struct sim_option *closest_option(const struct sim_option_table *table,
                                               const char *name)
{
    sim_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < table->count; i++) {
        sim_suggestion_offer(&suggestion, table->options[i].name);
    }
    return suggestion.best != NULL ? sim_option_find(table, suggestion.best) : NULL;
}

/* One message holds the list, so it is cut where that is full. */
static void remember_unknown(struct sim_settings *settings, const char *name, const char *place)
{
    tpk_buffer *list = &settings->unknown;
    settings->unknown_is_users |= place == NULL;
    settings->unknown_count++;
    if (list->size >= MAX_UNKNOWN_LIST) {
        return;
    }
    const bool is_long = place == NULL && strchr(name, '_') == NULL;
    tpk_put_format(list, "%s%s%.80s", list->size > 0 ? ", " : "", is_long ? "--" : "-", name);
    if (settings->unknown_count <= MAX_SUGGESTED) {
        const struct sim_option *closest = closest_option(settings->table, name);
        if (closest != NULL) {
            tpk_put_format(list, " (%.120s%sdid you mean %s%s?)", place != NULL ? place : "",
                           place != NULL ? "; " : "", dashes_of(closest), closest->name);
        } else if (place != NULL && settings->unknown_count == 1) {
            tpk_put_format(list, " (%.300s)", place);
        }
    }
    tpk_put_format(list, "%s", list->size >= MAX_UNKNOWN_LIST ? " ..." : "");
}

tpk_status sim_settings_assign(struct sim_settings *settings, const char *name, const char *text,
                               const char *place, tpk_error *error)
{
    const tpk_status refusal = place != NULL ? TPK_ERROR_INPUT : TPK_ERROR_USAGE;
    const struct sim_option *option = sim_settings_find(settings, name);
    if (option == NULL) {
        remember_unknown(settings, name + strspn(name, "-"), place);
        if (place == NULL && settings->run != NULL) {
            sim_refuse_if_swept(settings->run, name, "the model has no such option");
        }
        return TPK_OK;
    }
    const char *dashes = dashes_of(option);
    if (strlen(text) > MAX_VALUE_SIZE) {
        return tpk_fail(error, refusal, "%s%s has a value of more than %d bytes", dashes,
                        option->name, MAX_VALUE_SIZE);
    }
    char reason[SIM_REASON_SIZE];
    if (sim_option_apply(option, text, NULL, reason) == SIM_VALUE_BAD) {
        return tpk_fail(error, refusal, "%s%s '%.200s' %s", dashes, option->name, text, reason);
    }
    sim_settings_put(settings, option, text, place != NULL ? SIM_FROM_FILE : SIM_FROM_USER,
                     place != NULL ? place : "command line");
    return TPK_OK;
}

tpk_status sim_settings_take_given(struct sim_settings *settings, tpk_error *error)
{
    for (size_t i = 0; i < settings->run->setting_count; i++) {
        const struct sim_setting *given = &settings->run->settings[i];
        TPK_TRY(sim_settings_assign(settings, given->name, given->value, NULL, error));
    }
    return TPK_OK;
}

static tpk_status settle_unknown(const struct sim_settings *settings, tpk_error *error)
{
    const char *list = (const char *)settings->unknown.data;
    const char *plural = settings->unknown_count > 1 ? "s" : "";
    if (settings->run != NULL && settings->run->ignores_unknown_options) {
        sim_notice(settings->run, "ignored %zu unknown option%s: %s", settings->unknown_count,
                   plural, list);
        return TPK_OK;
    }
    return tpk_fail(error, settings->unknown_is_users ? TPK_ERROR_USAGE : TPK_ERROR_INPUT,
                    "unknown option%s %s; --print-config lists those of this model, and "
                    "--ignore-unknown-options runs without others",
                    plural, list);
}

tpk_status sim_settings_apply(struct sim_settings *settings, void *config, tpk_error *error)
{
    if (settings->failed || settings->unknown.failed) {
        return tpk_fail_memory(error);
    }
    if (settings->unknown_count > 0) {
        TPK_TRY(settle_unknown(settings, error));
    }
    for (size_t i = 0; i < settings->table->count; i++) {
        const struct sim_option *option = &settings->table->options[i];
        const struct sim_value *value = &settings->values[i];
        if (value->text == NULL || (option->size == 0 && value->origin == SIM_FROM_DEFAULT)) {
            continue;
        }
        char reason[SIM_REASON_SIZE];
        const enum sim_verdict verdict = sim_option_apply(option, value->text, config, reason);
        if (verdict == SIM_VALUE_BAD) {
            return sim_settings_refuse(settings, option->name, error, "%s", reason);
        }
        if (verdict == SIM_VALUE_APPROXIMATED) {
            sim_settings_disregard(settings, option->name, reason);
        }
    }
    return TPK_OK;
}

const char *sim_settings_cite(const struct sim_settings *settings, const char *name,
                              char citation[SIM_CITATION_SIZE])
{
    const struct sim_option *option = sim_settings_find(settings, name);
    const struct sim_value *value = &settings->values[option - settings->table->options];
    (void)snprintf(citation, SIM_CITATION_SIZE, "%s%s %.120s (%.350s)", dashes_of(option),
                   option->name, value->text != NULL ? value->text : "unset", value->source);
    return citation;
}

tpk_status sim_settings_refuse(const struct sim_settings *settings, const char *name,
                               tpk_error *error, const char *format, ...)
{
    char citation[SIM_CITATION_SIZE], reason[TPK_MESSAGE_SIZE];
    TPK_FORMAT_ARGUMENTS(reason, sizeof reason, format);
    const bool is_files = sim_settings_get(settings, name)->origin == SIM_FROM_FILE;
    return tpk_fail(error, is_files ? TPK_ERROR_INPUT : TPK_ERROR_USAGE, "%s %s",
                    sim_settings_cite(settings, name, citation), reason);
}

void sim_settings_disregard(const struct sim_settings *settings, const char *name,
                            const char *remark)
{
    char citation[SIM_CITATION_SIZE];
    if (settings->run != NULL) {
        sim_disregard(settings->run, name, "%s %s", sim_settings_cite(settings, name, citation),
                      remark);
    }
}
