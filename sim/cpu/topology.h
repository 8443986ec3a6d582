/* Finds the parts that replay models among the objects of a gem5 config.ini. */
#ifndef SIM_CPU_TOPOLOGY_H
#define SIM_CPU_TOPOLOGY_H

#include "cpu/config.h"
#include "cpu/ini.h"

/* A part that is missing is NULL. */
struct cpu_topology {
    const struct ini_section *system;
    const struct ini_section *cpu; /* or a traffic generator */
    const struct ini_section *caches[CPU_CACHES];
    const struct ini_section *l2_crossbar, *memory_crossbar;
    const struct ini_section *memory; /* the controller of the first channel */
    const struct ini_section *dram;   /* since v20.1 an object apart from its controller */
    size_t channels;
    const struct ini_section *system_clock, *cpu_clock;

    bool is_wired; /* the parts were found through ports, so a missing cache does not exist */
    const struct ini_section *other_cpu;
    const struct ini_section *deeper_cache;
    const struct ini_section *dead_end; /* where the ports lead, if that is no known memory */
};

void cpu_find_topology(const struct ini_file *file, struct cpu_topology *found);

/* The section that a key's value names; or NULL. */
const struct ini_section *cpu_linked_section(const struct ini_file *file,
                                             const struct ini_section *section, const char *key);

bool cpu_has_type(const struct ini_section *section, const char *type);

#endif
