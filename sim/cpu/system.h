/* A CPU system: the traces' senders, then L1I and L1D, L2 and memory, with crossbars between. */
#ifndef SIM_CPU_SYSTEM_H
#define SIM_CPU_SYSTEM_H

#include "cpu/cache.h"
#include "cpu/core.h"
#include "cpu/crossbar.h"
#include "cpu/main_memory.h"
#include "cpu/player.h"

/* A part that the configuration or the trace leaves out stays zeroed. */
struct cpu_system {
    struct cpu_settings *settings;
    struct cpu_config config;
    struct cpu_engine engine;
    /* As of the last dump. A fetch trace can go on after the last busy cycle. */
    uint64_t ticks, cycles, busy_cycles;

    struct cpu_core core;
    struct cpu_player fetch_side;
    struct cpu_player generator; /* of a packet trace */
    tpk_reader *fetch_reader;
    const struct cpu_port *entries[CPU_SIDES];

    struct cpu_cache caches[CPU_CACHES];
    struct cpu_crossbar l2_crossbar, memory_crossbar;
    struct cpu_main_memory memory;
};

/* Registers gem5's names for all parts, present or not. */
void cpu_register_statistics(const struct cpu_system *system, struct stats_registry *stats);

#endif
