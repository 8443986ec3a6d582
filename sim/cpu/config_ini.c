/* Turns the parameters in a gem5 config.ini into options, and names those that replay leaves out.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "cpu/options.h"
#include "cpu/topology.h"

enum { TEXT_BYTES = 128, MAX_CLOCK_DIVIDERS = 8 };

struct importer {
    struct cpu_settings *settings;
    const struct ini_file *file;
    const char *path;
};

/* `name` is of the option, less its prefix. There need not be such an option. */
static void put(const struct importer *in, const char *prefix, const char *name, const char *value,
                const struct ini_entry *source)
{
    char text[TEXT_BYTES];
    (void)snprintf(text, sizeof text, "%s%s", prefix, name);
    const size_t option = cpu_option_find(text);
    if (option == cpu_option_count) {
        return;
    }
    /* The file has bare numbers of ticks. */
    const enum cpu_value_kind kind = cpu_options[option].kind;
    const char *unit = kind == CPU_VALUE_BANDWIDTH                         ? "t/B"
                       : kind == CPU_VALUE_TIME || kind == CPU_VALUE_CLOCK ? "t"
                                                                           : "";
    (void)snprintf(text, sizeof text, "%s%s", value,
                   value[strspn(value, "0123456789.")] == '\0' ? unit : "");
    char place[PATH_MAX];
    (void)snprintf(place, sizeof place, source != NULL ? "%s:%zu" : "%s", in->path,
                   source != NULL ? source->line : 0);
    cpu_settings_put(in->settings, option, text, place);
}

static void put_key(const struct importer *in, const char *prefix, const char *name,
                    const struct ini_section *section, const char *key)
{
    const struct ini_entry *entry = ini_entry(section, key);
    if (entry != NULL) {
        put(in, prefix, name, entry->value, entry);
    }
}

static void put_all_keys(const struct importer *in, const char *prefix,
                         const struct ini_section *section)
{
    for (size_t i = 0; section != NULL && i < section->count; i++) {
        put(in, prefix, section->entries[i].key, section->entries[i].value, &section->entries[i]);
    }
}

static void put_clock(const struct importer *in, const char *prefix,
                      const struct ini_section *domain)
{
    double divider = 1;
    for (size_t i = 0; i < MAX_CLOCK_DIVIDERS && ini_entry(domain, "clk_divider") != NULL; i++) {
        divider *= strtod(ini_value(domain, "clk_divider"), NULL);
        domain = cpu_linked_section(in->file, domain, "clk_domain");
    }
    const struct ini_entry *clock = ini_entry(domain, "clock");
    if (clock == NULL) {
        return;
    }
    /* With frequency scaling it is a list, whose first period is the fastest. */
    char *end = NULL;
    char period[TEXT_BYTES];
    (void)snprintf(period, sizeof period, "%.15g", strtod(clock->value, &end) * divider);
    put(in, prefix, "clock", *end == '\0' || *end == ' ' ? period : clock->value, clock);
}

/* Notes the key if it has another value than `modelled`. */
static void expect(const struct importer *in, const struct ini_section *section, const char *key,
                   const char *modelled, const char *instead)
{
    const struct ini_entry *entry = ini_entry(section, key);
    if (entry != NULL && *entry->value != '\0' && strcasecmp(entry->value, modelled) != 0) {
        cpu_settings_note(in->settings, "%s:%zu: %.80s.%s=%.80s is not modelled; %s", in->path,
                          entry->line, section->name, key, entry->value, instead);
    }
}

static void import_cpu(const struct importer *in, const struct cpu_topology *found)
{
    /* The first three are those of the O3 CPU that records a trace. */
    static const char *const renamed[][2] = {
        {"numROBEntries", "rob-size"},          {"LQEntries", "load-buffer-size"},
        {"SQEntries", "store-buffer-size"},     {"sizeROB", "rob-size"},
        {"sizeLoadBuffer", "load-buffer-size"}, {"sizeStoreBuffer", "store-buffer-size"},
        {"freqMultiplier", "freq-multiplier"},
    };
    for (size_t i = 0; i < TPK_COUNT_OF(renamed); i++) {
        put_key(in, "", renamed[i][1], found->cpu, renamed[i][0]);
    }
    put_key(in, "", "cacheline-size", found->system, "cache_line_size");
    put_clock(in, "sys-", found->system_clock);
    put_clock(in, "cpu-", found->cpu_clock);
}

/* A part that shares the CPU's or the system's clock goes on following --cpu-clock or --sys-clock.
 */
static void import_part(const struct importer *in, const struct cpu_topology *found,
                        const char *prefix, const struct ini_section *section, bool is_near_cpu)
{
    put_all_keys(in, prefix, section);
    const struct ini_section *domain = cpu_linked_section(in->file, section, "clk_domain");
    const bool on_cpu_clock = domain == found->cpu_clock;
    const bool on_system_clock = domain == found->system_clock;
    if (domain != NULL && (on_cpu_clock || on_system_clock)) {
        put(in, prefix, "clock",
            on_cpu_clock && (is_near_cpu || !on_system_clock) ? "cpu-clock" : "sys-clock",
            ini_entry(section, "clk_domain"));
    } else {
        put_clock(in, prefix, domain);
    }
}

static void import_cache(const struct importer *in, const struct cpu_topology *found,
                         const char *prefix, const struct ini_section *cache)
{
    if (cache == NULL && found->is_wired && strcmp(prefix, "l2-") != 0) {
        put(in, prefix, "size", "0", NULL);
    }
    /* Until 2016 one latency stood for both. */
    put_key(in, prefix, "tag-latency", cache, "hit_latency");
    put_key(in, prefix, "data-latency", cache, "hit_latency");
    import_part(in, found, prefix, cache, true);

    const struct ini_section *policy = cpu_linked_section(in->file, cache, "replacement_policy");
    if (cpu_has_type(policy, "FIFORP")) {
        put(in, prefix, "replacement", "fifo", ini_entry(policy, "type"));
    } else {
        expect(in, policy, "type", "LRURP", "LRU is used");
    }
    const struct ini_section *tags = cpu_linked_section(in->file, cache, "tags");
    if (!cpu_has_type(tags, "LRU")) {
        expect(in, tags, "type", "BaseSetAssoc", "plain sets and ways are used");
    }
    expect(in, cache, "prefetcher", "Null", "nothing is prefetched");
    expect(in, cache, "compressor", "Null", "lines are not compressed");
    expect(in, cache, "write_allocator", "Null", "every write allocates");
    expect(in, cache, "clusivity", "mostly_incl", "the cache is mostly inclusive");
}

static void import_crossbar(const struct importer *in, const struct cpu_topology *found,
                            const char *prefix, const struct ini_section *crossbar)
{
    import_part(in, found, prefix, crossbar, crossbar == found->l2_crossbar);
    put_key(in, prefix, "lookup-latency", cpu_linked_section(in->file, crossbar, "snoop_filter"),
            "lookup_latency");
    if (strcasecmp(ini_value(crossbar, "snoop_filter"), "Null") == 0 ||
        cpu_has_type(crossbar, "NoncoherentXBar")) {
        put(in, prefix, "lookup-latency", "0", NULL);
    }
}

static void import_memory(const struct importer *in, const struct cpu_topology *found)
{
    const struct ini_section *memory = found->memory;
    const struct ini_section *dram = found->dram;
    if (found->dead_end != NULL) {
        cpu_settings_note(
            in->settings,
            "%s: memory is behind %.80s (%.40s), which is not modelled; %.80s is used", in->path,
            found->dead_end->name, ini_value(found->dead_end, "type"),
            memory != NULL ? memory->name : "DDR3_1600_8x8");
    }
    if (memory == NULL && dram == NULL) {
        return;
    }
    if (cpu_has_type(memory, "SimpleMemory")) {
        put(in, "", "mem-type", "SimpleMemory", ini_entry(memory, "type"));
        put_all_keys(in, "simple-", memory);
        expect(in, memory, "latency_var", "0", "the latency is fixed");
        return;
    }
    char channels[TEXT_BYTES];
    (void)snprintf(channels, sizeof channels, "%zu", found->channels);
    put(in, "", "mem-type", "custom", ini_entry(memory, "type"));
    put(in, "", "mem-channels", channels, NULL);
    put_all_keys(in, "dram-", memory);
    put_all_keys(in, "dram-", dram);
    expect(in, dram != NULL ? dram : memory, "page_policy", "open_adaptive",
           "a row stays open until another is wanted");
}

static tpk_status import(const struct importer *in, tpk_error *error)
{
    struct cpu_topology found;
    cpu_find_topology(in->file, &found);
    if (strncasecmp(ini_value(found.dead_end, "type"), "Ruby", strlen("Ruby")) == 0) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "%s: the caches are Ruby's, and replay has only gem5's classic ones",
                        in->path);
    }
    if (!found.system && !found.cpu && !found.memory && !found.dram && !found.caches[CPU_L1I] &&
        !found.caches[CPU_L1D] && !found.caches[CPU_L2] && !found.memory_crossbar) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: not a gem5 config.ini: it has no system, CPU, cache or memory",
                        in->path);
    }
    import_cpu(in, &found);
    import_cache(in, &found, "l1i-", found.caches[CPU_L1I]);
    import_cache(in, &found, "l1d-", found.caches[CPU_L1D]);
    import_cache(in, &found, "l2-", found.caches[CPU_L2]);
    put(in, "", "l2cache", found.caches[CPU_L2] != NULL ? "1" : "0", NULL);
    import_crossbar(in, &found, "tol2bus-", found.l2_crossbar);
    import_crossbar(in, &found, "membus-", found.memory_crossbar);
    import_memory(in, &found);
    if (found.other_cpu != NULL) {
        cpu_settings_note(in->settings, "%s: only %.80s is replayed, not %.80s or any other",
                          in->path, found.cpu->name, found.other_cpu->name);
    }
    if (found.deeper_cache != NULL) {
        cpu_settings_note(in->settings, "%s: %.80s is left out: replay has two levels of cache",
                          in->path, found.deeper_cache->name);
    }
    return TPK_OK;
}

tpk_status cpu_settings_import(struct cpu_settings *settings, const char *path, tpk_error *error)
{
    struct ini_file file;
    tpk_status status = ini_read(path, &file, error);
    if (status == TPK_OK) {
        status = import(&(struct importer){settings, &file, path}, error);
    }
    ini_free(&file);
    return status;
}
