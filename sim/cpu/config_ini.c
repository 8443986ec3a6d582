#include "cpu/config_ini.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "config_text.h"
#include "util/affixes.h"

enum { MAX_CLOCK_DIVIDERS = 8, OLD_RANGE_FIELDS = 6 };

static const char common_keys[] = " type children eventq_index system sys clk_domain power_* "
                                  "default_p_state p_state_* ";

const char *cpu_ini_find_word(const char *list, const char *key)
{
    for (const char *word = list; word != NULL && word[1] != '\0'; word = strchr(word + 1, ' ')) {
        const size_t length = strcspn(word + 1, " =*");
        if (strncasecmp(word + 1, key, length) == 0 &&
            (word[1 + length] == '*' || key[length] == '\0')) {
            return word + 1 + length;
        }
    }
    return NULL;
}

void cpu_ini_put(const struct cpu_importer *in, const struct sim_option *option, const char *value,
                 const struct ini_entry *source)
{
    /* The file has bare numbers of ticks. */
    const bool is_time =
        strcmp(option->argument, "TIME") == 0 || strcmp(option->argument, "FREQUENCY") == 0;
    const char *unit = option->parse == sim_parse_bandwidth ? "t/B" : (is_time ? "t" : "");
    char text[CPU_INI_TEXT_BYTES];
    (void)snprintf(text, sizeof text, "%s%s", value,
                   value[strspn(value, "0123456789.")] == '\0' ? unit : "");
    char place[TPK_MESSAGE_SIZE];
    (void)snprintf(place, sizeof place, source != NULL ? "%s:%zu" : "%s", in->found->path,
                   source != NULL ? source->line : 0);
    cpu_offer(in->settings, option, text, SIM_FROM_FILE, place);
}

void cpu_ini_put_key(const struct cpu_importer *in, const struct cpu_option_group *group,
                     const char *name, const struct ini_section *section, const char *key)
{
    const struct ini_entry *entry = ini_entry(section, key);
    if (entry != NULL) {
        cpu_ini_put(in, cpu_group_find(group, name), entry->value, entry);
    }
}

tpk_status cpu_ini_refuse_entry(const struct cpu_importer *in, const struct ini_section *section,
                                const struct ini_entry *entry, const char *reason)
{
    return tpk_fail(in->error, TPK_ERROR_INPUT, "%s:%zu: %.200s.%.80s=%.200s %s", in->found->path,
                    entry->line, section->name, entry->key, entry->value, reason);
}

static tpk_status refuse_key(const struct cpu_importer *in, const struct ini_section *section,
                             const struct ini_entry *entry, const char *closest)
{
    struct sim_run *run = in->settings->run;
    if (run->ignores_unknown_options) {
        sim_notice(run, "%s:%zu: ignored the unknown %.200s.%.80s", in->found->path, entry->line,
                   section->name, entry->key);
        return TPK_OK;
    }
    char reason[CPU_INI_TEXT_BYTES];
    (void)snprintf(
        reason, sizeof reason,
        "is no parameter that replay knows%s%s%s --ignore-unknown-options runs without it",
        closest != NULL ? "; did you mean " : "", closest != NULL ? closest : "",
        closest != NULL ? "?" : ";");
    return cpu_ini_refuse_entry(in, section, entry, reason);
}

bool cpu_ini_is_value(const char *text, const char *value)
{
    const size_t length = strcspn(text, " ");
    return (strlen(value) == length && strncasecmp(text, value, length) == 0) ||
           (strncmp(text, "false", length) == 0 && strcmp(value, "0") == 0);
}

tpk_status cpu_ini_take_keys(const struct cpu_importer *in, const struct cpu_option_group *group,
                             const struct ini_section *section, struct cpu_other_keys others)
{
    for (size_t i = 0; section != NULL && i < section->count; i++) {
        const struct ini_entry *entry = &section->entries[i];
        if (cpu_ini_find_word(common_keys, entry->key) ||
            cpu_ini_find_word(others.inert, entry->key)) {
            continue;
        }
        const char *fixed = cpu_ini_find_word(others.fixed, entry->key);
        const struct sim_option *option = cpu_group_find(group, entry->key);
        if (fixed != NULL) {
            if (*entry->value != '\0' && !cpu_ini_is_value(fixed + 1, entry->value)) {
                return cpu_ini_refuse_entry(in, section, entry, "is not modelled");
            }
        } else if (option != NULL) {
            cpu_ini_put(in, option, entry->value, entry);
        } else {
            sim_suggestion suggestion = {.wanted = entry->key};
            for (size_t n = 0; n < group->table.count; n++) {
                const char *name = group->table.options[n].name;
                if (tpk_starts_with(name, group->prefix)) {
                    sim_suggestion_offer(&suggestion, name + strlen(group->prefix));
                }
            }
            TPK_TRY(refuse_key(in, section, entry, suggestion.best));
        }
    }
    return TPK_OK;
}

tpk_status cpu_ini_follow_key(const struct cpu_importer *in, const struct ini_section *section,
                              const char *key, const struct ini_section **linked)
{
    const struct ini_entry *entry = ini_entry(section, key);
    *linked = cpu_linked_section(in->found, section, key);
    if (*linked == NULL && entry != NULL && *entry->value != '\0' &&
        strcasecmp(entry->value, "Null") != 0) {
        return cpu_ini_refuse_entry(in, section, entry, "names no section");
    }
    return TPK_OK;
}

static tpk_status import_clock(const struct cpu_importer *in, const struct sim_option *option,
                               const struct ini_section *domain)
{
    static const struct cpu_option_group none = {.prefix = ""};
    const struct cpu_other_keys keys = {
        .inert = " clock clk_divider domain_id init_perf_level voltage_domain "};
    double divider = 1;
    for (size_t i = 0; i < MAX_CLOCK_DIVIDERS && ini_entry(domain, "clk_divider") != NULL; i++) {
        divider *= strtod(ini_value(domain, "clk_divider"), NULL);
        TPK_TRY(cpu_ini_take_keys(in, &none, domain, keys));
        TPK_TRY(cpu_ini_follow_key(in, domain, "clk_domain", &domain));
    }
    const struct ini_entry *clock = ini_entry(domain, "clock");
    if (clock != NULL) {
        /* With frequency scaling it is a list of periods. */
        char *end = NULL;
        double period = strtod(clock->value, &end);
        for (long level = strtol(ini_value(domain, "init_perf_level"), NULL, 10);
             level > 0 && *end == ' '; level--) {
            period = strtod(end + 1, &end);
        }
        char text[CPU_INI_TEXT_BYTES];
        (void)snprintf(text, sizeof text, "%.15g", period * divider);
        cpu_ini_put(in, option, *end == '\0' || *end == ' ' ? text : clock->value, clock);
    }
    return cpu_ini_take_keys(in, &none, domain, keys);
}

tpk_status cpu_ini_take_part_clock(const struct cpu_importer *in,
                                   const struct cpu_option_group *group,
                                   const struct ini_section *section, bool is_near_cpu)
{
    const struct sim_option *option = cpu_group_find(group, "clock");
    const struct ini_section *domain = NULL;
    TPK_TRY(cpu_ini_follow_key(in, section, "clk_domain", &domain));
    const bool on_cpu_clock = domain == in->found->cpu_clock;
    const bool on_system_clock = domain == in->found->system_clock;
    if (domain == NULL || !(on_cpu_clock || on_system_clock)) {
        return import_clock(in, option, domain);
    }
    cpu_ini_put(in, option,
                on_cpu_clock && (is_near_cpu || !on_system_clock) ? "cpu-clock" : "sys-clock",
                ini_entry(section, "clk_domain"));
    return TPK_OK;
}

/* Of an object with many parameters that replay has no use for, it takes some under other names.
 * Another key is refused only if it looks like one of those, or if the object has no type. */
static tpk_status import_some(const struct cpu_importer *in, const struct ini_section *section,
                              const char *const (*renamed)[2], size_t count, const char *inert)
{
    const struct cpu_option_group all = {"", cpu_options};
    const bool is_open = ini_entry(section, "type") != NULL && !cpu_has_type(section, "TraceCPU");
    for (size_t i = 0; section != NULL && i < section->count; i++) {
        const struct ini_entry *entry = &section->entries[i];
        if (cpu_ini_find_word(common_keys, entry->key) || cpu_ini_find_word(inert, entry->key)) {
            continue;
        }
        sim_suggestion suggestion = {.wanted = entry->key};
        size_t n = 0;
        for (; n < count && strcasecmp(entry->key, renamed[n][0]) != 0; n++) {
            sim_suggestion_offer(&suggestion, renamed[n][0]);
        }
        if (n < count) {
            cpu_ini_put_key(in, &all, renamed[n][1], section, entry->key);
        } else if (!is_open || suggestion.best != NULL) {
            TPK_TRY(refuse_key(in, section, entry, suggestion.best));
        }
    }
    return TPK_OK;
}

tpk_status cpu_import_system(const struct cpu_importer *in)
{
    static const char *const renamed[][2] = {{"cache_line_size", "cacheline-size"}};
    TPK_TRY(import_some(in, in->found->system, renamed, 1, " mem_* memories system_port "));
    return import_clock(in, sim_option_find(&cpu_options, "sys-clock"), in->found->system_clock);
}

tpk_status cpu_import_core(const struct cpu_importer *in, const struct cpu_path *path)
{
    /* The last three are those of an O3 CPU, which gem5 enlarges while it records. */
    static const char *const renamed[][2] = {
        {"sizeROB", "rob-size"},
        {"sizeLoadBuffer", "load-buffer-size"},
        {"sizeStoreBuffer", "store-buffer-size"},
        {"freqMultiplier", "freq-multiplier"},
        {"elastic_req", "elastic-req"},
        {"max_outstanding_reqs", "max-outstanding-reqs"},
        {"numROBEntries", "rob-size"},
        {"LQEntries", "load-buffer-size"},
        {"SQEntries", "store-buffer-size"},
    };
    static const char inert[] =
        " dcache_port icache_port port dataTraceFile instTraceFile progressMsgInterval cpu_id "
        "switched_out numIQEntries IQEntries numRobs "
        /* TraceCPU had those of every CPU until v23. */
        "branchPred checker decoder do_* dtb itb mmu function_trace* interrupts isa max_insts_* "
        "max_loads_* numThreads profile progress_interval pwr_gating_latency simpoint_start_insts "
        "socket_id syscallRetryLatency tracer wait_for_remote_gdb workload dstage2_mmu istage2_mmu "
        "enableEarlyExit ";
    char keys[sizeof inert + CPU_INI_TEXT_BYTES];
    (void)snprintf(keys, sizeof keys, "%s%s", inert,
                   in->found->is_recording ? "numROBEntries LQEntries SQEntries " : "");
    const struct ini_section *core = path->detailed_core;
    const struct ini_entry *early = ini_entry(core, "enableEarlyExit");
    if (early != NULL && in->settings->run->core_count > 1 &&
        !cpu_ini_is_value("false", early->value)) {
        return cpu_ini_refuse_entry(in, core, early, "is not modelled");
    }
    TPK_TRY(import_some(in, core, renamed, TPK_COUNT_OF(renamed), keys));
    const struct ini_section *domain = NULL;
    TPK_TRY(cpu_ini_follow_key(in, ini_entry(core, "clk_domain") ? core : path->parts[CPU_CORE],
                               "clk_domain", &domain));
    return import_clock(in, sim_option_find(&cpu_options, "cpu-clock"),
                        domain != NULL ? domain : in->found->cpu_clock);
}

tpk_status cpu_import_crossbar(const struct cpu_importer *in, const struct cpu_option_group *group,
                               const struct ini_section *crossbar, bool is_last)
{
    const struct cpu_other_keys keys = {
        " cpu_side_ports mem_side_ports master slave default use_default_range snoop_filter "
        "point_of_unification max_outstanding_snoops max_routing_table_size ",
        is_last ? " point_of_coherency=true " : " point_of_coherency=false "};
    TPK_TRY(cpu_ini_take_keys(in, group, crossbar, keys));
    TPK_TRY(cpu_ini_take_part_clock(in, group, crossbar, !is_last));
    const struct ini_section *filter = NULL;
    TPK_TRY(cpu_ini_follow_key(in, crossbar, "snoop_filter", &filter));
    TPK_TRY(
        cpu_ini_take_keys(in, group, filter, (struct cpu_other_keys){.inert = " max_capacity "}));
    const bool is_coherent = !cpu_has_type(crossbar, "NoncoherentXBar");
    if (!is_coherent || (filter == NULL && ini_entry(crossbar, "snoop_filter") != NULL)) {
        cpu_ini_put(in, cpu_group_find(group, "filters-snoops"), "0", NULL);
    }
    if (!is_coherent) {
        cpu_ini_put(in, cpu_group_find(group, "header-latency"), "1", NULL);
    }
    return TPK_OK;
}

tpk_status cpu_import_memory(const struct cpu_importer *in,
                             const struct cpu_memory_sections *memory, size_t channel)
{
    const struct cpu_other_keys keys = {
        " port range dram dram_2 channels IDD* VDD* dll tXP* tXS* device_size beats_per_clock "
        "collect_stats conf_table_reported image_file in_addr_map kvm_map null writeable "
        "disable_sanity_check qos_requestors qos_masters qos_priority_escalation partitioned_q "
        "qos_syncro_scheduler ",
        " enable_dram_powerdown=false latency_var=0 qos_policy=Null qos_turnaround_policy=Null "
        "qos_priorities=1 qos_q_policy=fifo "};
    const struct sim_option *type = sim_option_find(&cpu_options, "mem-type");
    const struct ini_section *dram = memory->drams[channel];
    const bool is_simple = cpu_has_type(memory->controller, "SimpleMemory");
    const struct cpu_option_group group = {is_simple ? "simple-" : "dram-", cpu_options};
    TPK_TRY(cpu_ini_follow_key(in, memory->controller, channel == 0 ? "dram" : "dram_2", &dram));
    dram = memory->drams[channel];
    if (memory->controller == NULL && dram == NULL) {
        return TPK_OK;
    }
    cpu_ini_put(in, type, is_simple ? "SimpleMemory" : "custom",
                ini_entry(memory->controller, "type"));
    const bool is_replaced =
        cpu_is_given(in->settings, "mem-type") &&
        strcmp(sim_settings_get(in->settings, "mem-type")->text, "custom") != 0;
    if (dram != NULL || !is_replaced) {
        TPK_TRY(cpu_ini_take_keys(in, &group, memory->controller, keys));
    }
    if (is_replaced || dram == NULL) {
        return TPK_OK;
    }
    if (ini_entry(dram, "type") != NULL && !cpu_has_type(dram, "DRAMInterface")) {
        return cpu_refuse_section(in->found, dram, in->error,
                                  "is not modelled; --mem-type runs another memory in its place");
    }
    return cpu_ini_take_keys(in, &group, dram, keys);
}

/* Until v20 the fields after the bounds were the top bit of the stripe's number, the top bit that
 * is mixed in, the count of bits and the match. Now they are the match and the masks. */
static bool read_interleaving(const uint64_t *fields, size_t count, struct cpu_range *range)
{
    if (count == OLD_RANGE_FIELDS && fields[4] < 8) {
        range->match = (uint32_t)fields[5];
        range->mask_count = (uint32_t)fields[4];
        for (uint32_t i = 0; i < range->mask_count; i++) {
            const uint64_t below_top = range->mask_count - 1 - i;
            range->masks[i] = bit((fields[2] - below_top) % 64) |
                              (fields[3] != 0 ? bit((fields[3] - below_top) % 64) : 0);
        }
    } else if (count > 2) {
        range->match = (uint32_t)fields[2];
        range->mask_count = (uint32_t)count - 3;
        memcpy(range->masks, fields + 3, range->mask_count * sizeof *fields);
    }
    uint64_t all = 0;
    for (uint32_t i = 0; i < range->mask_count; i++) {
        if (range->masks[i] == 0) {
            return false;
        }
        all |= range->masks[i];
    }
    range->stripe_bits = all != 0 ? first_of(all) : 0;
    return range->match >> range->mask_count == 0;
}

tpk_status cpu_import_range(const struct cpu_importer *in, const struct ini_section *section,
                            uint64_t line_bytes, struct cpu_range *range, bool *has_range)
{
    const struct ini_entry *entry = ini_entry(section, "range");
    *has_range = entry != NULL;
    if (entry == NULL) {
        return TPK_OK;
    }
    uint64_t fields[3 + CPU_MAX_RANGE_MASKS];
    size_t count = 0;
    const char *at = entry->value;
    for (char *end = NULL; count < TPK_COUNT_OF(fields) && *at >= '0' && *at <= '9';
         at = end + (*end == ':')) {
        fields[count++] = strtoull(at, &end, strncasecmp(at, "0x", 2) == 0 ? 16 : 10);
    }
    *range = (struct cpu_range){0};
    if (*at != '\0' || count < 2 || fields[1] <= fields[0] ||
        !read_interleaving(fields, count, range)) {
        return cpu_ini_refuse_entry(in, section, entry,
                                    "must be START:END, or START:END:MATCH:MASK...");
    }
    range->first = fields[0];
    range->last = (fields[1] - 1) | 1; /* Old files give the last address, and new ones the next. */
    if (range->mask_count > 0 && bit(range->stripe_bits) < line_bytes) {
        return cpu_ini_refuse_entry(in, section, entry, "interleaves within a cache line");
    }
    return TPK_OK;
}
