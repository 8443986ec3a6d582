/* Lays out the system: which parts each core's requests pass through, and which they share. */
#include <stdlib.h>

#include "cpu/config_parts.h"
#include "util/affixes.h"

#define NO_SLOT UINT32_MAX

struct planner {
    struct cpu_importer in;
    struct cpu_config *config;
    size_t cores;
    /* For each core, the links that do not lead anywhere yet. Cores that share a part share its
     * link. A missing one is NULL. */
    struct cpu_link *loose[CPU_MAX_CORES][CPU_SIDES];
    bool sender_is_cache[CPU_MAX_CORES];
};

static size_t paths_in_file(const struct planner *plan)
{
    return max64(min64(plan->in.found->path_count, CPU_MAX_CORES), 1);
}

/* Cores beyond the file's are like its own, in turn. */
static const struct cpu_path *path_of(const struct planner *plan, size_t core)
{
    return &plan->in.found->paths[core % paths_in_file(plan)];
}

/* Only the file's own cores have its objects' names and port numbers. */
static const struct ini_section *own_section(const struct planner *plan, size_t core,
                                             enum cpu_role role)
{
    return core < paths_in_file(plan) ? path_of(plan, core)->parts[role] : NULL;
}

static struct cpu_link link_from(const struct planner *plan, const struct ini_section *section,
                                 const char *key)
{
    return (struct cpu_link){NULL, cpu_slot_of(plan->in.found, section, key)};
}

static const char *name_of_core(const struct planner *plan, size_t core, bool is_elastic)
{
    const struct cpu_path *path = path_of(plan, core);
    const struct ini_section *section = own_section(plan, core, CPU_CORE);
    if (section == NULL || path->is_generator == is_elastic) {
        return cpu_numbered_name(plan->in.settings, plan->config->system_name,
                                 is_elastic ? "cpu" : "tgen", core, plan->cores);
    }
    return cpu_keep(
        plan->in.settings, "%s",
        (cpu_has_type(path->detailed_core, "TraceCPU") ? path->detailed_core : section)->name);
}

static tpk_status plan_l1(struct planner *plan, size_t core, enum cpu_side side)
{
    struct cpu_config *config = plan->config;
    const enum cpu_role role = side == CPU_SIDE_FETCH ? CPU_L1I : CPU_L1D;
    struct cpu_part *part = &config->parts[role][config->counts[role]];
    TPK_TRY(
        cpu_configure_cache(&plan->in, path_of(plan, core)->parts[role], config->line_bytes, part));
    if (part->cache.size == 0) {
        return TPK_OK;
    }
    config->counts[role]++;
    const struct ini_section *section = own_section(plan, core, role);
    if (section != NULL) {
        part->name = cpu_keep(plan->in.settings, "%s", section->name);
    } else if (plan->cores == 1) {
        part->name = cpu_keep(plan->in.settings, "%s.%s", config->system_name,
                              side == CPU_SIDE_FETCH ? "l1i" : "l1d");
    } else {
        part->name = cpu_keep(plan->in.settings, "%s.%s", config->parts[CPU_CORE][core].name,
                              side == CPU_SIDE_FETCH ? "icache" : "dcache");
    }
    part->link = link_from(plan, section, "mem_side");
    plan->loose[core][side]->to = part;
    plan->loose[core][side] = &part->link;
    plan->sender_is_cache[core] = true;
    return TPK_OK;
}

static tpk_status plan_core(struct planner *plan, size_t core)
{
    struct cpu_part *part = &plan->config->parts[CPU_CORE][core];
    const struct cpu_path *path = path_of(plan, core);
    const struct ini_section *section = own_section(plan, core, CPU_CORE);
    const bool is_elastic = cpu_is_elastic(plan->in.settings->run, core);
    TPK_TRY(cpu_configure_core(&plan->in, path, part));
    part->name = name_of_core(plan, core, is_elastic);
    part->link = link_from(plan, section, path->is_generator ? "port" : "dcache_port");
    part->fetch_link = link_from(plan, section, "icache_port");
    plan->loose[core][CPU_SIDE_FETCH] = &part->fetch_link;
    plan->loose[core][CPU_SIDE_DATA] = &part->link;
    TPK_TRY(plan_l1(plan, core, CPU_SIDE_FETCH));
    TPK_TRY(plan_l1(plan, core, CPU_SIDE_DATA));
    /* Without an L1I, a packet trace's fetches need a port of their own only to pass by L1D. */
    const bool fetches = is_elastic ? plan->config->fetch_traces[core] != NULL
                                    : part->link.to != NULL && !path->is_generator;
    if (part->fetch_link.to == NULL && !fetches) {
        plan->loose[core][CPU_SIDE_FETCH] = NULL;
    }
    return TPK_OK;
}

/* The loose links of the cores that share a part, each once. */
struct senders {
    struct cpu_link *links[CPU_MAX_CORES * CPU_SIDES];
    size_t count;
    bool has_cache;
    uint64_t cores;
};

static struct senders senders_to(const struct planner *plan, size_t first, enum cpu_role role)
{
    struct senders senders = {0};
    for (size_t core = first; core < plan->cores; core++) {
        if (path_of(plan, core)->parts[role] != path_of(plan, first)->parts[role]) {
            continue;
        }
        senders.cores |= bit((unsigned)core);
        senders.has_cache |= plan->sender_is_cache[core];
        for (size_t side = 0; side < CPU_SIDES; side++) {
            size_t i = 0;
            while (i < senders.count && senders.links[i] != plan->loose[core][side]) {
                i++;
            }
            if (i == senders.count && plan->loose[core][side] != NULL) {
                senders.links[senders.count++] = plan->loose[core][side];
            }
        }
    }
    return senders;
}

/* Keeps the file's numbers for the inputs if they all have one and no two are equal. */
static void number_slots(const struct senders *senders, uint32_t first)
{
    bool are_usable = true;
    for (size_t i = 0; i < senders->count; i++) {
        are_usable &= senders->links[i]->slot != NO_SLOT;
        for (size_t earlier = 0; earlier < i; earlier++) {
            are_usable &= senders->links[earlier]->slot != senders->links[i]->slot;
        }
    }
    for (size_t i = 0; i < senders->count && !are_usable; i++) {
        senders->links[i]->slot = first + (uint32_t)i;
    }
}

static const char *name_of_shared(const struct planner *plan, const struct ini_section *section,
                                  const struct cpu_part *part)
{
    if (section != NULL) {
        return cpu_keep(plan->in.settings, "%s", section->name);
    }
    const char *prefix = cpu_group_of(part->role).prefix;
    return cpu_keep(plan->in.settings, "%s.%.*s%.0u", plan->config->system_name,
                    (int)strlen(prefix) - 1, prefix, part->unit);
}

/* Leads the senders to `target`, which is NULL for the memories, through a crossbar unless the
 * file joins one sender to it directly. */
static tpk_status plan_crossbar(struct planner *plan, size_t core, enum cpu_role role,
                                const struct senders *senders, struct cpu_part *target)
{
    struct cpu_config *config = plan->config;
    const struct cpu_path *path = path_of(plan, core);
    const struct ini_section *section = path->parts[role];
    const bool can_join = target != NULL ? path->parts[target->role] != NULL
                                         : !senders->has_cache && config->counts[CPU_MEMORY] == 1;
    if (plan->in.found->is_wired && section == NULL && senders->count == 1 && can_join) {
        senders->links[0]->to = target != NULL ? target : config->parts[CPU_MEMORY];
        return TPK_OK;
    }
    if (cpu_has_type(section, "NoncoherentXBar") && senders->has_cache) {
        return cpu_refuse_section(plan->in.found, section, plan->in.error,
                                  "lies below a cache, which needs a CoherentXBar");
    }
    struct cpu_part *part = &config->parts[role][config->counts[role]++];
    part->name = name_of_shared(plan, section, part);
    part->link.to = target;
    /* The first input of the memory bus is gem5's system port. */
    number_slots(senders, role == CPU_MEMORY_BUS);
    for (size_t i = 0; i < senders->count; i++) {
        senders->links[i]->to = part;
    }
    return cpu_configure_crossbar(&plan->in, section, part);
}

/* L2 or L3, with the crossbar before it. */
static tpk_status plan_level(struct planner *plan, enum cpu_role role)
{
    struct cpu_config *config = plan->config;
    for (uint64_t left = UINT64_MAX >> (64 - plan->cores); left != 0;) {
        const size_t first = first_of(left);
        const struct senders senders = senders_to(plan, first, role);
        const struct ini_section *section = path_of(plan, first)->parts[role];
        struct cpu_part *part = &config->parts[role][config->counts[role]];
        left &= ~senders.cores;
        TPK_TRY(cpu_configure_cache(&plan->in, section, config->line_bytes, part));
        if (part->cache.size == 0) {
            continue;
        }
        for (size_t i = 0; i < senders.count; i++) {
            if (senders.links[i]->to != NULL) {
                return tpk_fail(plan->in.error, TPK_ERROR_INPUT,
                                "%s: the cores that share an L2 must share their L3",
                                plan->in.found->path);
            }
        }
        config->counts[role]++;
        part->name = name_of_shared(plan, section, part);
        part->link = link_from(plan, section, "mem_side");
        TPK_TRY(plan_crossbar(plan, first, role - 1, &senders, part));
        for (uint64_t cores = senders.cores; cores != 0; cores &= cores - 1) {
            plan->loose[first_of(cores)][CPU_SIDE_FETCH] = NULL;
            plan->loose[first_of(cores)][CPU_SIDE_DATA] = &part->link;
            plan->sender_is_cache[first_of(cores)] = true;
        }
    }
    return TPK_OK;
}

static void name_clock(const struct planner *plan, size_t index, const struct ini_section *section,
                       const char *usual_name, uint64_t period)
{
    struct cpu_config *config = plan->config;
    config->clocks[index].name =
        section != NULL ? cpu_keep(plan->in.settings, "%s", section->name)
                        : cpu_keep(plan->in.settings, "%s.%s", config->system_name, usual_name);
    config->clocks[index].period = period;
}

static tpk_status plan_system(struct planner *plan)
{
    struct cpu_config *config = plan->config;
    struct sim_settings *settings = plan->in.settings;
    const struct cpu_topology *found = plan->in.found;
    TPK_TRY(cpu_import_system(&plan->in));
    struct cpu_choices choices = {0};
    const struct cpu_option_group general =
        cpu_option_group("", 0, offsetof(struct cpu_choices, core));
    TPK_TRY(cpu_group_parse(settings, &general, &choices, plan->in.error));
    config->line_bytes = choices.line_bytes;
    config->system_name = found->system ? cpu_keep(settings, "%s", found->system->name) : "system";
    for (enum cpu_role role = CPU_CORE; role < CPU_MEMORY; role++) {
        if (!cpu_make_parts(settings, config, role, plan->cores)) {
            return tpk_fail_memory(plan->in.error);
        }
    }
    for (size_t core = 0; core < plan->cores; core++) {
        TPK_TRY(plan_core(plan, core));
    }
    config->counts[CPU_CORE] = (uint32_t)plan->cores;
    /* The shared parts that follow --cpu-clock have the first core's. */
    TPK_TRY(cpu_configure_core(&plan->in, path_of(plan, 0), config->parts[CPU_CORE]));
    name_clock(plan, 0, found->system_clock, "clk_domain", choices.system_clock);
    if (found->cpu_clock == NULL || found->cpu_clock != found->system_clock) {
        name_clock(plan, 1, found->cpu_clock, "cpu_clk_domain",
                   config->parts[CPU_CORE]->core.clock);
    }
    TPK_TRY(plan_level(plan, CPU_L2));
    TPK_TRY(plan_level(plan, CPU_L3));
    TPK_TRY(cpu_configure_memories(&plan->in, config));
    const struct senders senders = senders_to(plan, 0, CPU_MEMORY_BUS);
    TPK_TRY(plan_crossbar(plan, 0, CPU_MEMORY_BUS, &senders, NULL));
    return plan->in.settings->run->ignores_unknown_options
               ? TPK_OK
               : cpu_check_unused(found, plan->in.error);
}

static bool has_prefetcher(const struct cpu_config *config, enum cpu_role role)
{
    bool has = false;
    for (uint32_t i = 0; i < config->counts[role]; i++) {
        has |= config->parts[role][i].cache.prefetcher.policy->prefetcher.observe != NULL;
    }
    return has;
}

/* Why an option has no effect on this system; or NULL. */
static const char *reason_to_ignore(const struct planner *plan, const struct sim_option *option)
{
    const struct cpu_config *config = plan->config;
    bool has_memory[2] = {false}; /* DRAM, and simple */
    bool has_core[2] = {false};   /* for packets, and elastic */
    for (uint32_t i = 0; i < config->counts[CPU_MEMORY]; i++) {
        has_memory[config->parts[CPU_MEMORY][i].memory.is_simple] = true;
    }
    for (size_t core = 0; core < plan->cores; core++) {
        has_core[cpu_is_elastic(plan->in.settings->run, core)] = true;
    }
    if (tpk_starts_with(option->name, "simple-") && !has_memory[true]) {
        return "it needs --mem-type SimpleMemory";
    }
    if ((tpk_starts_with(option->name, "dram-") || tpk_starts_with(option->name, "mem-pseudo")) &&
        !has_memory[false]) {
        return "the memory is SimpleMemory";
    }
    const size_t field = option->offset - offsetof(struct cpu_choices, core);
    const bool is_for_packets = field >= offsetof(struct cpu_core_config, elastic_requests);
    if (field > 0 && field < sizeof(struct cpu_core_config) && !has_core[!is_for_packets]) {
        return is_for_packets ? "it is for packet traces"
                              : "a packet trace is replayed at its ticks";
    }
    for (enum cpu_role role = CPU_L1I; role < CPU_MEMORY; role++) {
        const char *prefix = cpu_group_of(role).prefix;
        if (!tpk_starts_with(option->name, prefix)) {
            continue;
        }
        const char *rest = option->name + strlen(prefix);
        const bool is_removal =
            strcmp(rest, "size") == 0 &&
            strtod(sim_settings_get(plan->in.settings, option->name)->text, NULL) == 0;
        if (config->counts[role] == 0 && !is_removal) {
            return cpu_is_cache(role) ? "there is no such cache" : "there is no such crossbar";
        }
        if (tpk_starts_with(rest, "prefetch-") && !has_prefetcher(config, role)) {
            return "the cache has no prefetcher";
        }
    }
    return NULL;
}

static void describe(const struct planner *plan)
{
    struct sim_settings *settings = plan->in.settings;
    const struct cpu_topology *found = plan->in.found;
    struct sim_run *run = settings->run;
    size_t changed = 0;
    for (size_t i = 0; i < cpu_options.count; i++) {
        const struct sim_option *option = &cpu_options.options[i];
        if (settings->values[i].origin != SIM_FROM_USER) {
            continue;
        }
        changed += strcmp(option->argument, "FILE") != 0;
        const char *reason = reason_to_ignore(plan, option);
        if (reason != NULL) {
            sim_settings_disregard(settings, option->name,
                                   cpu_keep(settings, "has no effect: %s", reason));
        }
    }
    if (found->is_recording) {
        sim_notice(
            run,
            "%s is that of a recording (it has an ElasticTrace probe), for which gem5 forces "
            "the sizes of the ROB and queues and a SimpleMemory; those are not taken",
            found->path);
    }
    const struct ini_section *core = found->paths[0].detailed_core;
    if (ini_entry(core, "type") != NULL && cpu_is_elastic(run, 0) &&
        ini_entry(core, "sizeROB") == NULL && ini_entry(core, "numROBEntries") == NULL) {
        sim_notice(run, "%s: %.200s (%.80s) has no reorder buffer, so that of a TraceCPU is used",
                   found->path, core->name, ini_value(core, "type"));
    }
    if (found->path_count > plan->cores && run->core_count > 0) {
        sim_notice(run,
                   "%s has %zu cores, of which the first %zu replay; --cores takes a trace "
                   "for each",
                   found->path, found->path_count, plan->cores);
    }
    const char *base = found->path != NULL ? found->path : "gem5's defaults";
    run->machine = changed == 0 ? base
                                : cpu_keep(settings, "%s with %zu option%s", base, changed,
                                           changed > 1 ? "s" : "");
}

static tpk_status check_name(const char *name, tpk_error *error)
{
    if (strcmp(name, "gpu") == 0 || strcmp(name, "config") == 0 || strstr(name, "gpgpu") != NULL) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "the option '%.80s' is for GPU traces, and this is a gem5 trace; "
                        "--gem5-config reads a config.ini",
                        name);
    }
    return TPK_OK;
}

/* Each --inst-trace-file goes with the next core. With one core, the last wins. */
static tpk_status take_settings(struct planner *plan)
{
    struct sim_run *run = plan->in.settings->run;
    const struct sim_option *fetch_option = sim_option_find(&cpu_options, "inst-trace-file");
    size_t fetch_traces = 0;
    for (size_t i = 0; i < run->setting_count; i++) {
        TPK_TRY(check_name(run->settings[i].name, plan->in.error));
        if (sim_option_find(&cpu_options, run->settings[i].name) == fetch_option) {
            plan->config->fetch_traces[min64(fetch_traces++, plan->cores - 1)] =
                cpu_keep(&run->options, "%s", run->settings[i].value);
        }
    }
    if (plan->cores > 1 && fetch_traces != 0 && fetch_traces != plan->cores) {
        return tpk_fail(plan->in.error, TPK_ERROR_USAGE,
                        "give --inst-trace-file once for each of the %zu cores, or not at all",
                        plan->cores);
    }
    TPK_TRY(sim_settings_take_given(&run->options, plan->in.error));
    /* This refuses unknown names. The values are parsed again for each part. */
    return sim_settings_apply(&run->options, &(struct cpu_choices){0}, plan->in.error);
}

tpk_status cpu_configure(struct sim_run *run, struct cpu_config *config, tpk_error *error)
{
    if (run->core_count > CPU_MAX_CORES) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED, "replay takes at most %d cores",
                        CPU_MAX_CORES);
    }
    struct cpu_topology *found = calloc(1, sizeof *found);
    if (found == NULL) {
        return tpk_fail_memory(error);
    }
    struct planner plan = {
        {&run->options, found, error}, config, .cores = max64(run->core_count, 1)};
    tpk_status status = take_settings(&plan);
    const char *path = sim_settings_get(&run->options, "gem5-config")->text;
    if (status == TPK_OK && path != NULL) {
        status = cpu_read_topology(path, found, error);
    }
    if (status == TPK_OK && (status = plan_system(&plan)) == TPK_OK) {
        describe(&plan);
    }
    ini_free(&found->file);
    free(found);
    return status == TPK_OK && run->options.failed ? tpk_fail_memory(error) : status;
}
