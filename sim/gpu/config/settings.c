/* Collecting options. Each value is checked on its own as it arrives. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "config_text.h"
#include "settings_internal.h"
#include "util/error.h"

enum { MAX_FILE_BYTES = 1 << 20, MAX_FILE_DEPTH = 8, MAX_FILES = 256, MAX_VALUE_BYTES = 4096 };

gpu_settings *gpu_settings_new(void)
{
    return calloc(1, sizeof(gpu_settings) + gpu_option_count * sizeof(gpu_setting));
}

void gpu_settings_free(gpu_settings *settings)
{
    if (settings == NULL) {
        return;
    }
    for (size_t i = 0; i < gpu_option_count; i++) {
        free(settings->options[i].value);
        free(settings->options[i].place);
    }
    tpk_buffer_free(&settings->notes);
    free(settings);
}

static tpk_status choose_preset(gpu_settings *settings, const char *name, tpk_error *error)
{
    for (size_t i = 0; i < GPU_PRESET_COUNT; i++) {
        if (strcasecmp(gpu_presets[i].name, name) == 0) {
            settings->chosen = &gpu_presets[i];
            return TPK_OK;
        }
    }
    return tpk_fail(error, TPK_ERROR_USAGE,
                    "unknown GPU '%.80s'; --gpu takes v100, rtx2060, rtx3070, a100 or h100", name);
}

static tpk_status read_file(gpu_settings *settings, const char *path, tpk_error *error)
{
    if (settings->file_depth == MAX_FILE_DEPTH || settings->files_read == MAX_FILES) {
        return tpk_fail(error, TPK_ERROR_INPUT, "-config %s: the limit is %d files, nested %d deep",
                        path, MAX_FILES, MAX_FILE_DEPTH);
    }
    settings->files_read++;
    tpk_buffer bytes = {0};
    tpk_status status = sim_read_config_file(path, MAX_FILE_BYTES, &bytes, error);
    if (status == TPK_OK) {
        settings->file_depth++;
        status = gpu_settings_parse(settings, path, (tpk_bytes){bytes.data, bytes.size}, error);
        settings->file_depth--;
    }
    tpk_buffer_free(&bytes);
    return status;
}

static tpk_status refuse_name(const char *name, tpk_status status, tpk_error *error)
{
    if (strcmp(name, "trace") == 0) {
        return tpk_fail(error, status, "-trace belongs on the command line");
    }
    sim_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < gpu_option_count; i++) {
        sim_suggestion_offer(&suggestion, gpu_options[i].name);
    }
    if (suggestion.best == NULL) {
        return tpk_fail(error, status, "unknown option -%.80s; --print-config lists them all",
                        name);
    }
    return tpk_fail(error, status, "unknown option -%.80s; did you mean -%s?", name,
                    suggestion.best);
}

/* Only file names keep their white space. */
static char *copy_value(const gpu_option *option, const char *value)
{
    char *copy = strdup(value);
    if (copy != NULL && option->parse != gpu_parse_text) {
        char *to = copy;
        for (const char *from = value; *from != '\0'; from++) {
            bool splits_word =
                to > copy && isalnum((unsigned char)to[-1]) && isalnum((unsigned char)from[1]);
            if (!isspace((unsigned char)*from) || splits_word) {
                *to++ = *from;
            }
        }
        *to = '\0';
    }
    return copy;
}

static tpk_status store(gpu_setting *setting, const gpu_option *option, const char *value,
                        const char *place, tpk_error *error)
{
    const tpk_status refusal = place != NULL ? TPK_ERROR_INPUT : TPK_ERROR_USAGE;
    if (strlen(value) > MAX_VALUE_BYTES) {
        return tpk_fail(error, refusal, "-%s has a value of more than %d bytes", option->name,
                        MAX_VALUE_BYTES);
    }
    gpu_setting next = {copy_value(option, value), place != NULL ? strdup(place) : NULL,
                        setting->was_in_file || place != NULL};
    gpu_draft draft;
    char reason[GPU_REASON_BYTES];
    tpk_status status = TPK_OK;
    if (next.value == NULL || (place != NULL && next.place == NULL)) {
        status = tpk_fail_memory(error);
    } else if (gpu_option_apply(option, next.value, &draft, reason) == GPU_VALUE_BAD) {
        status = tpk_fail(error, refusal, "-%s '%.200s' %s", option->name, next.value, reason);
    } else {
        gpu_setting replaced = *setting;
        *setting = next;
        next = replaced;
    }
    free(next.value);
    free(next.place);
    return status;
}

tpk_status gpu_settings_assign(gpu_settings *settings, const char *name, const char *value,
                               const char *place, tpk_error *error)
{
    const tpk_status refusal = place != NULL ? TPK_ERROR_INPUT : TPK_ERROR_USAGE;
    name += strspn(name, "-");
    const bool is_file = strcasecmp(name, "config") == 0;
    const gpu_option *option = gpu_option_find(name);
    if (option == NULL && !is_file) {
        return refuse_name(name, refusal, error);
    }
    if (value == NULL) {
        if (is_file || (option->parse != gpu_parse_flag && option->parse != gpu_parse_text)) {
            return tpk_fail(error, refusal, "-%s needs a value", name);
        }
        value = option->parse == gpu_parse_flag ? "1" : "";
    }
    if (is_file) {
        return read_file(settings, value, error);
    }
    return store(&settings->options[option - gpu_options], option, value, place, error);
}

tpk_status gpu_settings_set(gpu_settings *settings, const char *name, const char *value,
                            tpk_error *error)
{
    if (strcmp(name + strspn(name, "-"), "gpu") == 0) {
        return choose_preset(settings, value, error);
    }
    return gpu_settings_assign(settings, name, value, NULL, error);
}
