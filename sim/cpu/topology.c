#include "cpu/topology.h"

#include <strings.h>

#include "util/error.h"

/* Ports can form a loop, and a crossbar can have any number of them. */
enum { MAX_HOPS = 16, MAX_PEERS = 256 };

bool cpu_has_type(const struct ini_section *section, const char *type)
{
    return strcasecmp(ini_value(section, "type"), type) == 0;
}

const struct ini_section *cpu_linked_section(const struct ini_file *file,
                                             const struct ini_section *section, const char *key)
{
    const char *name = ini_value(section, key);
    return *name != '\0' ? ini_section(file, name, strlen(name)) : NULL;
}

static bool is_cache(const struct ini_section *section)
{
    return cpu_has_type(section, "Cache") || cpu_has_type(section, "NoncoherentCache") ||
           cpu_has_type(section, "BaseCache");
}

static bool is_crossbar(const struct ini_section *section)
{
    return strcasestr(ini_value(section, "type"), "XBar") != NULL;
}

static bool is_memory(const struct ini_section *section)
{
    return cpu_has_type(section, "MemCtrl") || cpu_has_type(section, "HBMCtrl") ||
           cpu_has_type(section, "DRAMCtrl") || cpu_has_type(section, "SimpleMemory");
}

/* The owner of the first port in a list such as "system.l2.cpu_side system.membus.slave[1]". */
static const struct ini_section *owner_of(const struct ini_file *file, const char *ports)
{
    const char *dot = memrchr(ports, '.', strcspn(ports, " "));
    return dot != NULL ? ini_section(file, ports, (size_t)(dot - ports)) : NULL;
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

/* A memory bus also leads to devices, bridges and small memories such as a boot ROM. */
static int rank_as_next_hop(const struct ini_section *section)
{
    if (is_cache(section)) {
        return 5;
    }
    if (is_memory(section)) {
        return cpu_has_type(section, "SimpleMemory") ? 3 : 4;
    }
    return cpu_has_type(section, "CommMonitor") ? 2 : is_crossbar(section);
}

static const struct ini_section *next_hop(const struct ini_file *file,
                                          const struct ini_section *section, size_t *equals)
{
    const struct ini_section *best = NULL;
    size_t best_count = 0;
    const char *ports = ports_towards_memory(section);
    for (size_t i = 0; i < MAX_PEERS && *ports != '\0'; i++) {
        const struct ini_section *peer = owner_of(file, ports);
        if (best == NULL || rank_as_next_hop(peer) > rank_as_next_hop(best)) {
            best = peer;
            best_count = 0;
        }
        best_count += rank_as_next_hop(peer) == rank_as_next_hop(best);
        ports += strcspn(ports, " ");
        ports += strspn(ports, " ");
    }
    if (is_crossbar(section)) {
        *equals = best_count;
    }
    return best;
}

static void walk(const struct ini_file *file, const char *port, enum cpu_cache_id first_level,
                 struct cpu_topology *found)
{
    const struct ini_section *section = owner_of(file, port);
    const struct ini_section *crossbar = NULL;
    size_t channels = 1;
    for (size_t hop = 0; hop < MAX_HOPS && section != NULL && !is_memory(section); hop++) {
        if (is_crossbar(section)) {
            crossbar = section;
        } else if (is_cache(section) && found->caches[first_level] == NULL && crossbar == NULL) {
            found->caches[first_level] = section;
        } else if (is_cache(section) && found->caches[CPU_L2] == NULL) {
            found->caches[CPU_L2] = section;
            found->l2_crossbar = crossbar;
        } else if (is_cache(section)) {
            found->deeper_cache = section;
        }
        found->dead_end = section;
        section = next_hop(file, section, &channels);
    }
    found->memory_crossbar = crossbar != found->l2_crossbar ? crossbar : NULL;
    if (is_memory(section)) {
        found->memory = section;
        found->channels = channels;
        found->dead_end = NULL;
    }
}

static const char *data_port_of(const struct ini_section *section)
{
    const bool is_generator = strcasestr(ini_value(section, "type"), "TrafficGen") != NULL;
    return ini_value(section, is_generator ? "port" : "dcache_port");
}

static bool has_name(const struct ini_section *section, const char *name)
{
    const char *dot = strrchr(section->name, '.');
    return strcasecmp(dot != NULL ? dot + 1 : section->name, name) == 0;
}

static void take_if(const struct ini_section **part, const struct ini_section *section, bool fits)
{
    if (*part == NULL && fits) {
        *part = section;
    }
}

/* For an excerpt, which has no ports to follow. */
static void find_by_name(const struct ini_section *section, struct cpu_topology *found)
{
    const struct {
        const struct ini_section **part;
        const char *name, *other_name;
    } parts[] = {
        {&found->cpu, "cpu", "cpu0"},
        {&found->caches[CPU_L1I], "icache", "l1i"},
        {&found->caches[CPU_L1D], "dcache", "l1d"},
        {&found->caches[CPU_L2], "l2", "l2cache"},
        {&found->l2_crossbar, "tol2bus", "l2bus"},
        {&found->memory_crossbar, "membus", "membus"},
        {&found->memory, "mem_ctrls", "mem_ctrl"},
        {&found->dram, "dram", "dram"},
        {&found->system_clock, "clk_domain", "clk_domain"},
        {&found->cpu_clock, "cpu_clk_domain", "cpu_clk_domain"},
    };
    for (size_t i = 0; i < TPK_COUNT_OF(parts); i++) {
        take_if(parts[i].part, section,
                has_name(section, parts[i].name) || has_name(section, parts[i].other_name));
    }
}

static void follow_link(const struct ini_file *file, const struct ini_section *section,
                        const char *key, const struct ini_section **part)
{
    const struct ini_section *linked = cpu_linked_section(file, section, key);
    *part = linked != NULL ? linked : *part;
}

void cpu_find_topology(const struct ini_file *file, struct cpu_topology *found)
{
    *found = (struct cpu_topology){.channels = 1};
    for (const struct ini_section *section = file->sections; section < file->sections + file->count;
         section++) {
        const bool is_requestor =
            *data_port_of(section) != '\0' || cpu_has_type(section, "TraceCPU");
        take_if(&found->other_cpu, section, is_requestor && found->cpu != NULL);
        take_if(&found->cpu, section, is_requestor);
        take_if(&found->system, section, ini_entry(section, "cache_line_size") != NULL);
    }
    found->is_wired = owner_of(file, data_port_of(found->cpu)) != NULL;
    if (found->is_wired) {
        struct cpu_topology fetch_side = {0};
        walk(file, ini_value(found->cpu, "icache_port"), CPU_L1I, &fetch_side);
        walk(file, data_port_of(found->cpu), CPU_L1D, found);
        found->caches[CPU_L1I] = fetch_side.caches[CPU_L1I];
    }
    for (size_t i = 0; i < file->count; i++) {
        if (!found->is_wired) {
            find_by_name(&file->sections[i], found);
        }
        take_if(&found->memory, &file->sections[i], is_memory(&file->sections[i]));
    }
    follow_link(file, found->memory, "dram", &found->dram);
    follow_link(file, found->system, "clk_domain", &found->system_clock);
    follow_link(file, found->cpu, "clk_domain", &found->cpu_clock);
}
