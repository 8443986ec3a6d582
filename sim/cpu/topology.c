#include "cpu/topology.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "config_text.h"
#include "util/error.h"

/* Monitors in a row are limited, since their ports could form a loop. */
enum { MAX_MONITORS = 8, MAX_SLOT = 1023, NAME_BYTES = 1024 };

bool cpu_has_type(const struct ini_section *section, const char *type)
{
    return strcasecmp(ini_value(section, "type"), type) == 0;
}

static bool type_contains(const struct ini_section *section, const char *part)
{
    return strcasestr(ini_value(section, "type"), part) != NULL;
}

tpk_status cpu_refuse_section(const struct cpu_topology *found, const struct ini_section *section,
                              tpk_error *error, const char *format, ...)
{
    char reason[TPK_MESSAGE_SIZE];
    TPK_FORMAT_ARGUMENTS(reason, sizeof reason, format);
    const char *type = ini_value(section, "type");
    return tpk_fail(error, TPK_ERROR_INPUT, "%s:%zu: [%.200s]%s%.80s%s %s", found->path,
                    section->line, section->name, *type != '\0' ? " (" : "", type,
                    *type != '\0' ? ")" : "", reason);
}

struct ini_section *cpu_linked_section(const struct cpu_topology *found,
                                       const struct ini_section *section, const char *key)
{
    char child[NAME_BYTES];
    const char *name = ini_value(section, key);
    if (section != NULL && ini_entry(section, key) == NULL) {
        (void)snprintf(child, sizeof child, "%s.%s", section->name, key);
        name = child;
    }
    struct ini_section *linked = ini_section(&found->file, name, strlen(name));
    if (linked != NULL) {
        linked->is_used = true;
    }
    return linked;
}

static bool is_cache(const struct ini_section *section)
{
    return cpu_has_type(section, "Cache") || cpu_has_type(section, "BaseCache");
}

static bool is_crossbar(const struct ini_section *section)
{
    return type_contains(section, "XBar");
}

static bool is_memory(const struct ini_section *section)
{
    return cpu_has_type(section, "MemCtrl") || cpu_has_type(section, "HBMCtrl") ||
           cpu_has_type(section, "DRAMCtrl") || cpu_has_type(section, "SimpleMemory");
}

static const char *ports_towards_memory(const struct ini_section *section)
{
    static const char *const keys[] = {"mem_side", "mem_side_ports", "mem_side_port", "master"};
    const char *ports = "";
    for (size_t i = 0; i < TPK_COUNT_OF(keys) && *ports == '\0'; i++) {
        ports = ini_value(section, keys[i]);
    }
    return ports;
}

/* The owner of the first port in a list such as "system.l2.cpu_side system.membus.slave[1]". A
 * monitor takes no time, so `port` moves on past it. */
static struct ini_section *owner_of(const struct cpu_topology *found, const char **port)
{
    for (size_t hops = 0;; hops++) {
        const char *dot = memrchr(*port, '.', strcspn(*port, " "));
        struct ini_section *owner =
            dot != NULL ? ini_section(&found->file, *port, (size_t)(dot - *port)) : NULL;
        if (hops == MAX_MONITORS ||
            !(cpu_has_type(owner, "CommMonitor") || cpu_has_type(owner, "MemCheckerMonitor"))) {
            return owner;
        }
        *port = ports_towards_memory(owner);
    }
}

uint32_t cpu_slot_of(const struct cpu_topology *found, const struct ini_section *section,
                     const char *key)
{
    const char *port = ini_value(section, key);
    owner_of(found, &port);
    const char *bracket = strchr(port, '[');
    const unsigned long slot = bracket != NULL ? strtoul(bracket + 1, NULL, 10) : ULONG_MAX;
    return slot <= MAX_SLOT ? (uint32_t)slot : UINT32_MAX;
}

static tpk_status follow(const struct cpu_topology *found, const struct ini_section *from,
                         const char *port, struct ini_section **next, tpk_error *error)
{
    if ((*next = owner_of(found, &port)) == NULL) {
        return cpu_refuse_section(found, from, error,
                                  "leads to '%.*s', which is the port of no section",
                                  (int)min64(strcspn(port, " "), 200), port);
    }
    return TPK_OK;
}

static tpk_status add_memory(struct cpu_topology *found, struct ini_section *controller,
                             uint32_t slot, tpk_error *error)
{
    if (found->memory_count == CPU_MAX_CHANNELS) {
        return cpu_refuse_section(found, controller, error, "is past the limit of %d memories",
                                  CPU_MAX_CHANNELS);
    }
    controller->is_used = true;
    struct cpu_memory_sections *memory = &found->memories[found->memory_count++];
    *memory = (struct cpu_memory_sections){controller,
                                           {cpu_linked_section(found, controller, "dram"),
                                            cpu_linked_section(found, controller, "dram_2")},
                                           slot};
    return TPK_OK;
}

/* Sets `next` to the cache behind a crossbar, or to NULL if memories are. Devices are passed by.
 * The memories are listed if `lists`. */
static tpk_status look_past(struct cpu_topology *found, const struct ini_section *crossbar,
                            bool lists, struct ini_section **next, tpk_error *error)
{
    const struct ini_section *other = NULL;
    size_t memories = 0;
    *next = NULL;
    uint32_t slot = 0;
    for (const char *ports = ports_towards_memory(crossbar); *ports != '\0'; slot++) {
        struct ini_section *peer = NULL;
        TPK_TRY(follow(found, crossbar, ports, &peer, error));
        if (is_cache(peer) ? *next != NULL || memories > 0 : is_memory(peer) && *next != NULL) {
            return cpu_refuse_section(found, peer, error,
                                      "shares the addresses behind %.200s with a cache or memory; "
                                      "replay has no banked caches",
                                      crossbar->name);
        }
        *next = is_cache(peer) ? peer : *next;
        memories += is_memory(peer);
        if (is_memory(peer) && lists) {
            TPK_TRY(add_memory(found, peer, slot, error));
        }
        other = other == NULL || ini_entry(peer, "pio") == NULL ? peer : other;
        ports += strcspn(ports, " ");
        ports += strspn(ports, " ");
    }
    if (*next == NULL && memories == 0) {
        found->dead_end = other != NULL ? other : crossbar;
    }
    return TPK_OK;
}

/* Follows the data port. Caches after the first crossbar are L2 and L3. */
static tpk_status walk(struct cpu_topology *found, struct cpu_path *path, tpk_error *error)
{
    const bool is_first = path == found->paths;
    const struct ini_section *core = path->parts[CPU_CORE];
    struct ini_section *next = NULL;
    TPK_TRY(follow(found, core, ini_value(core, path->is_generator ? "port" : "dcache_port"), &next,
                   error));
    struct ini_section *crossbar = NULL;
    for (enum cpu_role role = is_cache(next) ? CPU_L1D : CPU_L2; next != NULL;) {
        struct ini_section *section = next;
        if (is_crossbar(section) && crossbar == NULL) {
            crossbar = section;
            TPK_TRY(look_past(found, crossbar, is_first, &next, error));
        } else if (is_cache(section) && role <= CPU_L3) {
            path->parts[role] = section;
            path->parts[role - 1] = role == CPU_L1D ? NULL : crossbar;
            crossbar = NULL;
            role += 2;
            TPK_TRY(follow(found, section, ports_towards_memory(section), &next, error));
        } else if (is_cache(section)) {
            return cpu_refuse_section(found, section, error, "is a fourth level of cache");
        } else if (is_memory(section) && is_first) {
            return add_memory(found, section, 0, error);
        } else {
            found->dead_end = section;
            return TPK_OK;
        }
    }
    path->parts[CPU_MEMORY_BUS] = crossbar;
    return TPK_OK;
}

/* Fetches must join the data at its first crossbar. */
static tpk_status walk_fetch_side(struct cpu_topology *found, struct cpu_path *path,
                                  tpk_error *error)
{
    const struct ini_section *core = path->parts[CPU_CORE];
    if (*ini_value(core, "icache_port") == '\0') {
        return TPK_OK;
    }
    struct ini_section *next = NULL;
    TPK_TRY(follow(found, core, ini_value(core, "icache_port"), &next, error));
    if (is_cache(next)) {
        path->parts[CPU_L1I] = next;
        TPK_TRY(follow(found, next, ports_towards_memory(next), &next, error));
    }
    enum cpu_role role = CPU_TO_L2_BUS;
    while (role < CPU_MEMORY_BUS && path->parts[role] == NULL) {
        role++;
    }
    if (next != path->parts[role] && found->dead_end == NULL) {
        return cpu_refuse_section(found, next, error,
                                  "takes the fetches of %.200s apart from its data, which replay "
                                  "allows only in L1",
                                  core->name);
    }
    return TPK_OK;
}

static bool has_core_sizes(const struct ini_section *section)
{
    return ini_entry(section, "numROBEntries") != NULL || ini_entry(section, "sizeROB") != NULL;
}

static tpk_status walk_all(struct cpu_topology *found, tpk_error *error)
{
    size_t switched = 0;
    for (size_t i = 0; i < found->file.count; i++) {
        struct ini_section *section = &found->file.sections[i];
        const bool is_generator = type_contains(section, "TrafficGen");
        if (*ini_value(section, is_generator ? "port" : "dcache_port") == '\0' ||
            found->path_count++ >= CPU_MAX_CORES) {
            continue;
        }
        struct cpu_path *path = &found->paths[found->path_count - 1];
        *path = (struct cpu_path){{section}, section, is_generator};
        TPK_TRY(walk(found, path, error));
        TPK_TRY(walk_fetch_side(found, path, error));
        if (path->parts[CPU_MEMORY_BUS] != found->paths[0].parts[CPU_MEMORY_BUS]) {
            return cpu_refuse_section(found, section, error, "has another memory than %.200s",
                                      found->paths[0].parts[CPU_CORE]->name);
        }
    }
    /* A CPU that is switched in later has no ports until then. */
    for (size_t i = 0; i < found->file.count && switched < min64(found->path_count, CPU_MAX_CORES);
         i++) {
        struct ini_section *section = &found->file.sections[i];
        if (has_core_sizes(section) && *ini_value(section, "dcache_port") == '\0') {
            struct cpu_path *path = &found->paths[switched++];
            if (!has_core_sizes(path->detailed_core) || cpu_has_type(section, "TraceCPU")) {
                path->detailed_core = section;
            }
        }
    }
    found->is_wired = found->path_count > 0;
    return TPK_OK;
}

static const struct {
    const char *name;
    enum cpu_role role;
} usual_names[] = {
    {"cpu", CPU_CORE},
    {"switch_cpus", CPU_CORE},
    {"core", CPU_CORE},
    {"tgen", CPU_CORE},
    {"icache", CPU_L1I},
    {"l1i", CPU_L1I},
    {"dcache", CPU_L1D},
    {"l1d", CPU_L1D},
    {"l2", CPU_L2},
    {"l2cache", CPU_L2},
    {"l3", CPU_L3},
    {"l3cache", CPU_L3},
    {"tol2bus", CPU_TO_L2_BUS},
    {"l2bus", CPU_TO_L2_BUS},
    {"tol3bus", CPU_TO_L3_BUS},
    {"l3bus", CPU_TO_L3_BUS},
    {"membus", CPU_MEMORY_BUS},
    {"mem_ctrls", CPU_MEMORY},
    {"mem_ctrl", CPU_MEMORY},
};

static const char *last_name(const struct ini_section *section)
{
    const char *dot = strrchr(section->name, '.');
    return dot != NULL ? dot + 1 : section->name;
}

/* One of several has a number after the name. */
static bool has_name(const struct ini_section *section, const char *name)
{
    const char *own = last_name(section);
    return strncasecmp(own, name, strlen(name)) == 0 &&
           own[strlen(name) + strspn(own + strlen(name), "0123456789")] == '\0';
}

static enum cpu_role role_by_name(const struct ini_section *section)
{
    for (size_t i = 0; i < TPK_COUNT_OF(usual_names); i++) {
        if (has_name(section, usual_names[i].name)) {
            return usual_names[i].role;
        }
    }
    return is_memory(section) ? CPU_MEMORY : CPU_ROLES;
}

/* For an excerpt, which has no ports to follow. The nth part of a role is the nth core's. */
static tpk_status find_by_name(struct cpu_topology *found, tpk_error *error)
{
    size_t counts[CPU_MEMORY] = {0};
    size_t switched = 0;
    for (size_t i = 0; i < found->file.count; i++) {
        struct ini_section *section = &found->file.sections[i];
        const enum cpu_role role = role_by_name(section);
        if (role == CPU_MEMORY) {
            TPK_TRY(add_memory(found, section, (uint32_t)found->memory_count, error));
        } else if (has_name(section, "switch_cpus") && switched < CPU_MAX_CORES) {
            found->paths[switched++].detailed_core = section;
        } else if (role < CPU_MEMORY &&
                   counts[role] < (role < CPU_MEMORY_BUS ? CPU_MAX_CORES : 1)) {
            found->paths[counts[role]++].parts[role] = section;
            found->path_count = max64(found->path_count, counts[role]);
        }
        found->system_clock = has_name(section, "clk_domain") ? section : found->system_clock;
        found->cpu_clock = has_name(section, "cpu_clk_domain") ? section : found->cpu_clock;
    }
    found->path_count = max64(found->path_count, switched);
    for (size_t i = 0; i < found->path_count; i++) {
        struct cpu_path *path = &found->paths[i];
        for (enum cpu_role role = CPU_TO_L2_BUS; role < CPU_MEMORY; role++) {
            path->parts[role] = counts[role] == 1 ? found->paths[0].parts[role] : path->parts[role];
        }
        path->detailed_core = path->detailed_core ? path->detailed_core : path->parts[CPU_CORE];
    }
    for (size_t i = 0; i < found->file.count && found->memory_count < CPU_MAX_CHANNELS; i++) {
        struct ini_section *section = &found->file.sections[i];
        if (has_name(section, "dram") && !section->is_used) {
            section->is_used = true;
            found->memories[found->memory_count++].drams[0] = section;
        }
    }
    return TPK_OK;
}

static tpk_status survey(struct cpu_topology *found, tpk_error *error)
{
    for (size_t i = 0; i < found->file.count; i++) {
        struct ini_section *section = &found->file.sections[i];
        if (strncasecmp(ini_value(section, "type"), "Ruby", strlen("Ruby")) == 0) {
            return cpu_refuse_section(found, section, error,
                                      "is part of Ruby, and replay has only gem5's classic caches");
        }
        found->is_recording |= cpu_has_type(section, "ElasticTrace");
        if (found->system == NULL &&
            (ini_entry(section, "cache_line_size") != NULL || has_name(section, "system"))) {
            found->system = section;
        }
    }
    return TPK_OK;
}

tpk_status cpu_read_topology(const char *path, struct cpu_topology *found, tpk_error *error)
{
    found->path = path;
    TPK_TRY(ini_read(path, &found->file, error));
    if (found->file.count == 0) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s: not a gem5 config.ini: it has no sections",
                        path);
    }
    TPK_TRY(survey(found, error));
    TPK_TRY(walk_all(found, error));
    if (!found->is_wired) {
        TPK_TRY(find_by_name(found, error));
    }
    for (size_t i = 0; i < min64(found->path_count, CPU_MAX_CORES); i++) {
        for (enum cpu_role role = CPU_CORE; role <= CPU_MEMORY; role++) {
            struct ini_section *section =
                role < CPU_MEMORY ? found->paths[i].parts[role] : found->paths[i].detailed_core;
            if (section != NULL) {
                section->is_used = true;
            }
        }
    }
    struct ini_section *clock = cpu_linked_section(found, found->system, "clk_domain");
    found->system_clock = clock != NULL ? clock : found->system_clock;
    clock = cpu_linked_section(found, found->paths[0].detailed_core, "clk_domain");
    found->cpu_clock = clock != NULL ? clock : found->cpu_clock;
    return TPK_OK;
}

tpk_status cpu_check_unused(const struct cpu_topology *found, tpk_error *error)
{
    for (size_t i = 0; i < found->file.count; i++) {
        const struct ini_section *section = &found->file.sections[i];
        const bool is_modelled = is_cache(section) || is_crossbar(section) ||
                                 has_core_sizes(section) || type_contains(section, "Prefetcher") ||
                                 cpu_has_type(section, "DRAMInterface");
        const bool is_other_object =
            ini_entry(section, "type") != NULL && (found->is_wired || !is_modelled);
        if (section->is_used || is_other_object || section->count == 0 ||
            section == found->system || section == found->system_clock ||
            section == found->cpu_clock || has_name(section, "root")) {
            continue;
        }
        sim_suggestion suggestion = {.wanted = last_name(section)};
        for (size_t n = 0; n < TPK_COUNT_OF(usual_names); n++) {
            sim_suggestion_offer(&suggestion, usual_names[n].name);
        }
        const bool suggests = suggestion.best != NULL && !has_name(section, suggestion.best);
        return cpu_refuse_section(found, section, error, "is no part of the system%s%s%s",
                                  suggests ? "; did you mean " : "",
                                  suggests ? suggestion.best : "", suggests ? "?" : "");
    }
    return TPK_OK;
}
