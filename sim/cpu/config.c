/* Layers the options, and checks that the system they describe can work. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "config_text.h"
#include "cpu/options.h"
#include "memory/dram.h"
#include "util/text.h"

enum { NAME_BYTES = 64, MAX_CACHE_LINES = 1 << 22, MAX_BURSTS_PER_LINE = 128 };

static const char *const cache_names[CPU_CACHES] = {"l1i", "l1d", "l2"};

static const char *keep(struct cpu_settings *settings, const char *text)
{
    const char *copy = tpk_arena_text(&settings->strings, text, strlen(text));
    settings->notes.failed |= copy == NULL;
    return copy != NULL ? copy : "";
}

void cpu_settings_put(struct cpu_settings *settings, size_t option, const char *text,
                      const char *source)
{
    settings->values[option] =
        (struct cpu_value){.text = keep(settings, text), .source = keep(settings, source)};
}

void cpu_settings_note(struct cpu_settings *settings, const char *format, ...)
{
    char note[TPK_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    tpk_put_bytes(&settings->notes, note, strlen(note) + 1);
}

static bool has_prefix(size_t option, const char *prefix)
{
    return strncmp(cpu_long_options[option].name, prefix, strlen(prefix)) == 0;
}

static tpk_status refuse_name(const char *name, tpk_error *error)
{
    if (strcmp(name, "gpu") == 0 || strcmp(name, "config") == 0 || strstr(name, "gpgpu") != NULL) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "the option '%.80s' is for GPU traces, and this is a gem5 trace; "
                        "--gem5-config reads a config.ini",
                        name);
    }
    sim_suggestion suggestion = {.wanted = name};
    for (size_t option = 0; option < cpu_option_count; option++) {
        sim_suggestion_offer(&suggestion, cpu_long_options[option].name);
    }
    if (suggestion.best == NULL) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "unknown option --%.80s for a gem5 trace; --print-config lists them all",
                        name);
    }
    return tpk_fail(error, TPK_ERROR_USAGE, "unknown option --%.80s; did you mean --%s?", name,
                    suggestion.best);
}

/* The last value that the user gave an option; or NULL. */
static const char *given_value(const struct sim_setting *given, size_t count, const char *name)
{
    const size_t option = cpu_option_find(name);
    while (count-- > 0) {
        if (cpu_option_find(given[count].name) == option) {
            return given[count].value;
        }
    }
    return NULL;
}

/* A type of memory replaces a file's DRAM, and lies under the user's own --dram-... options. */
static void put_memory_type(struct cpu_settings *settings, const char *name)
{
    struct cpu_config config;
    tpk_error reported_later;
    if (cpu_option_parse(cpu_option_find("mem-type"), name, &config, &reported_later) != TPK_OK ||
        config.memory.type == CPU_MEMORY_CUSTOM) {
        return;
    }
    for (size_t option = 0; option < cpu_option_count; option++) {
        if (has_prefix(option, "dram-")) {
            cpu_settings_put(settings, option, cpu_option_default(option, config.memory.type),
                             name);
        }
    }
}

static tpk_status collect(struct cpu_settings *settings, const struct sim_setting *given,
                          size_t count, tpk_error *error)
{
    for (size_t option = 0; option < cpu_option_count; option++) {
        settings->values[option] =
            (struct cpu_value){.text = cpu_options[option].initial, .source = "gem5's default"};
    }
    const char *path = given_value(given, count, "gem5-config");
    if (path != NULL) {
        settings->has_file = true;
        TPK_TRY(cpu_settings_import(settings, path, error));
    }
    const char *memory_type = given_value(given, count, "mem-type");
    if (memory_type != NULL) {
        put_memory_type(settings, memory_type);
    }
    const size_t has_l2 = cpu_option_find("l2cache");
    for (size_t i = 0; i < count; i++) {
        const size_t option = cpu_option_find(given[i].name);
        if (option == cpu_option_count) {
            return refuse_name(given[i].name, error);
        }
        cpu_settings_put(settings, option, given[i].value, "command line");
        settings->values[option].from_user = true;
        if (has_prefix(option, "l2-") && !settings->values[has_l2].from_user) {
            cpu_settings_put(settings, has_l2, "1", "implied by an --l2-... option");
        }
    }
    return TPK_OK;
}

/* Puts the option, its value and their source before the error's message. */
static tpk_status blame(const struct cpu_settings *settings, size_t option, tpk_error *error)
{
    const struct cpu_value *value = &settings->values[option];
    tpk_prefix_error(error, "--%s '%.80s' (%s)", cpu_long_options[option].name, value->text,
                     value->source);
    error->status = value->from_user || !settings->has_file ? TPK_ERROR_USAGE : TPK_ERROR_INPUT;
    return error->status;
}

#define CONFLICT(settings, name, error, ...)             \
    (tpk_set_error(error, TPK_ERROR_USAGE, __VA_ARGS__), \
     blame(settings, cpu_option_find(name), error))

static tpk_status parse_values(const struct cpu_settings *settings, struct cpu_config *config,
                               tpk_error *error)
{
    for (size_t option = 0; option < cpu_option_count; option++) {
        const char *text = settings->values[option].text;
        if (cpu_options[option].kind == CPU_VALUE_CLOCK &&
            (strcmp(text, "cpu-clock") == 0 || strcmp(text, "sys-clock") == 0)) {
            text = settings->values[cpu_option_find(text)].text;
        }
        if (cpu_option_parse(option, text, config, error) != TPK_OK) {
            return blame(settings, option, error);
        }
    }
    if (!config->has_l2) {
        config->caches[CPU_L2].size = 0;
    }
    return TPK_OK;
}

static bool is_power_of_two(uint64_t value)
{
    return __builtin_popcountll(value) == 1;
}

static tpk_status check_cache(const struct cpu_settings *settings, const struct cpu_config *config,
                              enum cpu_cache_id id, tpk_error *error)
{
    const struct cpu_cache_config *cache = &config->caches[id];
    const uint64_t set_bytes = cache->ways * config->line_bytes;
    char name[NAME_BYTES];
    (void)snprintf(name, sizeof name, "%s-size", cache_names[id]);
    if (cache->size % set_bytes != 0 ||
        (cache->size != 0 && !is_power_of_two(cache->size / set_bytes))) {
        return CONFLICT(settings, name, error,
                        "must be --%s-assoc (%" PRIu64 ") times --cacheline-size (%" PRIu64
                        ") times a power of two",
                        cache_names[id], cache->ways, config->line_bytes);
    }
    if (cache->size / config->line_bytes > MAX_CACHE_LINES) {
        return CONFLICT(settings, name, error, "a cache may have at most %d lines",
                        MAX_CACHE_LINES);
    }
    return TPK_OK;
}

static tpk_status check_dram(const struct cpu_settings *settings, const struct cpu_config *config,
                             tpk_error *error)
{
    const struct cpu_dram_config *dram = &config->memory.dram;
    const uint64_t burst_bytes = cpu_dram_burst_bytes(dram);
    if (dram->ranks * dram->banks_per_rank > DRAM_MAX_BANKS) {
        return CONFLICT(settings, "dram-ranks-per-channel", error,
                        "with --dram-banks-per-rank %" PRIu64 ", that is more than %d banks",
                        dram->banks_per_rank, DRAM_MAX_BANKS);
    }
    if (dram->bank_groups > dram->banks_per_rank) {
        return CONFLICT(settings, "dram-bank-groups-per-rank", error,
                        "is more than --dram-banks-per-rank");
    }
    if (burst_bytes * MAX_BURSTS_PER_LINE < config->line_bytes) {
        return CONFLICT(settings, "dram-burst-length", error,
                        "a burst of %" PRIu64 " bytes is too short for --cacheline-size",
                        burst_bytes);
    }
    if (!is_power_of_two(dram->device_row_bytes) || cpu_dram_row_bytes(dram) < burst_bytes ||
        cpu_dram_row_bytes(dram) < config->line_bytes) {
        return CONFLICT(settings, "dram-device-rowbuffer-size", error,
                        "must be a power of two, and a rank's row must hold a burst and a line");
    }
    if (dram->refi < 2 * (dram->rfc + dram->clock)) {
        return CONFLICT(settings, "dram-trefi", error, "must be more than twice --dram-trfc");
    }
    return TPK_OK;
}

/* Why an option has no effect on this system; or NULL. */
static const char *reason_to_ignore(const struct cpu_config *config, bool has_core, size_t option)
{
    const bool is_simple = config->memory.type == CPU_MEMORY_SIMPLE;
    const size_t offset = cpu_options[option].offset;
    if (has_prefix(option, is_simple ? "dram-" : "simple-")) {
        return is_simple ? "the memory is SimpleMemory" : "it needs --mem-type SimpleMemory";
    }
    if (!has_core && offset >= offsetof(struct cpu_config, core.rob_size) &&
        offset <= offsetof(struct cpu_config, core.frequency_multiplier)) {
        return "a packet trace is replayed at its ticks";
    }
    if (has_prefix(option, "tol2bus-") && config->caches[CPU_L2].size == 0) {
        return "there is no L2";
    }
    for (size_t id = 0; id < CPU_CACHES; id++) {
        if (config->caches[id].size == 0 && cpu_options[option].kind != CPU_VALUE_SIZE &&
            has_prefix(option, cache_names[id]) && !has_prefix(option, "l2cache")) {
            return "there is no such cache";
        }
    }
    return NULL;
}

static void describe(struct cpu_settings *settings, const struct cpu_config *config, bool has_core)
{
    size_t changed = 0;
    for (size_t option = 0; option < cpu_option_count; option++) {
        if (!settings->values[option].from_user) {
            continue;
        }
        changed += cpu_options[option].kind != CPU_VALUE_PATH;
        const char *reason = reason_to_ignore(config, has_core, option);
        if (reason != NULL) {
            cpu_settings_note(settings, "--%s has no effect: %s", cpu_long_options[option].name,
                              reason);
        }
    }
    tpk_put_text(&settings->machine,
                 *config->gem5_config != '\0' ? config->gem5_config : "gem5's defaults");
    if (changed > 0) {
        tpk_put_format(&settings->machine, " with %zu option%s", changed, changed > 1 ? "s" : "");
    }
    tpk_put_byte(&settings->machine, '\0');
}

tpk_status cpu_configure(const struct sim_setting *given, size_t count, bool has_core,
                         struct cpu_settings **made, struct cpu_config *config, tpk_error *error)
{
    struct cpu_settings *settings =
        calloc(1, sizeof *settings + cpu_option_count * sizeof settings->values[0]);
    *made = settings;
    if (settings == NULL) {
        return tpk_fail_memory(error);
    }
    TPK_TRY(collect(settings, given, count, error));
    TPK_TRY(parse_values(settings, config, error));
    for (enum cpu_cache_id id = 0; id < CPU_CACHES; id++) {
        TPK_TRY(check_cache(settings, config, id, error));
    }
    TPK_TRY(check_dram(settings, config, error));
    describe(settings, config, has_core);
    return settings->notes.failed || settings->machine.failed ? tpk_fail_memory(error) : TPK_OK;
}

void cpu_settings_free(struct cpu_settings *settings)
{
    if (settings != NULL) {
        tpk_arena_free(&settings->strings);
        tpk_buffer_free(&settings->notes);
        tpk_buffer_free(&settings->machine);
        free(settings);
    }
}

const char *cpu_settings_machine(const struct cpu_settings *settings)
{
    return (const char *)settings->machine.data;
}

void cpu_settings_visit_options(const struct cpu_settings *settings, sim_option_visitor *visit,
                                void *context)
{
    for (size_t option = 0; option < cpu_option_count; option++) {
        const struct cpu_value *value = &settings->values[option];
        if (*value->text != '\0') {
            visit(context, cpu_long_options[option].name, value->text, value->source);
        }
    }
}

const char *cpu_settings_next_note(const struct cpu_settings *settings, const char *previous)
{
    const char *notes = (const char *)settings->notes.data;
    const size_t at = previous == NULL ? 0 : (size_t)(previous - notes) + strlen(previous) + 1;
    return at < settings->notes.size ? notes + at : NULL;
}
