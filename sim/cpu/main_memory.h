/* Main memory: gem5's memory controller in front of each DRAM channel, or its SimpleMemory. */
#ifndef SIM_CPU_MAIN_MEMORY_H
#define SIM_CPU_MAIN_MEMORY_H

#include "cpu/config.h"
#include "cpu/engine.h"
#include "memory/dram.h"

enum { CPU_WRITE_HASHES = 2048 };

/* Each is a pair: for reads, then for writes. */
struct cpu_memory_counters {
    uint64_t requests[2], bytes[2], retries[2];
    uint64_t bursts[2];       /* that the controller was asked for */
    uint64_t saved_bursts[2]; /* that the write queue served or merged */
    uint64_t dram_bursts[2], row_hits[2];
    uint64_t read_latency;
};

struct cpu_channel {
    struct cpu_main_memory *memory;
    struct cpu_event event;
    struct dram_channel dram;
    uint64_t next_cycle; /* the earliest that it can still work in */
    uint64_t due_cycle;  /* of the event */
    uint64_t refreshes;
    uint64_t simple_free_at;

    struct cpu_packet *reads; /* in the DRAM's queue; a token is an index */
    uint32_t *free_reads;
    uint32_t read_count;

    /* Oldest first. The first `draining` are in the DRAM's queue, and the rest wait for a batch. */
    struct cpu_packet *writes;
    uint16_t writes_by_hash[CPU_WRITE_HASHES]; /* spares most requests a search */
    uint32_t write_count;
    uint32_t draining;
    uint32_t drained;

    struct cpu_waiters waiters;
};

struct cpu_main_memory {
    struct cpu_engine *engine;
    struct cpu_memory_config config;
    struct cpu_port port;
    struct cpu_queue responses;
    struct cpu_channel *channels;

    /* Where the parts of an address start. The channel's bits are taken out before the others. */
    unsigned channel_bit, burst_bit, bank_bit, row_bit;
    struct cpu_clock clock;
    /* In its cycles: a refresh, the time from one to the next, and what is left of that for work.
     */
    uint64_t refresh_cycles;
    struct cpu_clock refresh_interval, working_interval;
    struct cpu_memory_counters counters;
};

/* Returns false if memory runs out. */
bool cpu_main_memory_init(struct cpu_main_memory *memory, struct cpu_engine *engine,
                          const struct cpu_config *config);

/* A zeroed one is allowed. */
void cpu_main_memory_free(struct cpu_main_memory *memory);

#endif
