/* The CPU system being simulated. The fields have the meaning of gem5's parameters. Clocks are
 * periods; they and other times are in ticks, but for latencies of caches and crossbars, which are
 * in cycles of their own clock. */
#ifndef SIM_CPU_CONFIG_H
#define SIM_CPU_CONFIG_H

#include "sim.h"

enum cpu_cache_id { CPU_L1I, CPU_L1D, CPU_L2, CPU_CACHES };
enum cpu_replacement { CPU_REPLACE_LRU, CPU_REPLACE_FIFO };

struct cpu_cache_config {
    uint64_t size; /* 0 if there is no such cache */
    uint64_t ways;
    uint64_t clock;
    uint64_t tag_latency, data_latency, response_latency;
    uint64_t sequential_access;
    uint64_t mshrs, targets_per_mshr, write_buffers;
    uint64_t writeback_clean;
    uint64_t replacement;
};

struct cpu_crossbar_config {
    uint64_t clock;
    uint64_t width;
    uint64_t header_latency, frontend_latency, forward_latency, response_latency;
    uint64_t lookup_latency; /* of the snoop filter */
};

enum cpu_memory_type { CPU_MEMORY_DDR3, CPU_MEMORY_DDR4, CPU_MEMORY_SIMPLE, CPU_MEMORY_CUSTOM };
enum cpu_address_mapping { CPU_MAP_RORABACOCH, CPU_MAP_RORABACHCO, CPU_MAP_ROCORABACH };
enum cpu_dram_scheduler { CPU_SCHEDULE_FRFCFS, CPU_SCHEDULE_FCFS };

struct cpu_dram_config {
    uint64_t ranks, banks_per_rank, bank_groups;
    uint64_t devices_per_rank, device_bus_bits, device_row_bytes, burst_length;
    uint64_t mapping, scheduler;
    uint64_t read_buffers, write_buffers;
    uint64_t write_high_percent, write_low_percent, writes_per_switch;
    uint64_t frontend_latency, backend_latency;
    uint64_t clock, burst, ccd_l, rcd, cl, rp, ras, rrd, wr, wtr, rtp, rtw, rfc, refi;
};

struct cpu_memory_config {
    uint64_t type;
    uint64_t channels;
    uint64_t simple_latency;
    uint64_t simple_ticks_per_byte;
    struct cpu_dram_config dram;
};

struct cpu_core_config {
    uint64_t clock;
    uint64_t rob_size, load_buffer_size, store_buffer_size;
    double frequency_multiplier;
};

struct cpu_config {
    const char *gem5_config, *fetch_trace; /* paths; or "" */
    uint64_t system_clock;
    uint64_t line_bytes;
    uint64_t has_l2;
    struct cpu_core_config core;
    struct cpu_cache_config caches[CPU_CACHES];
    struct cpu_crossbar_config l2_crossbar, memory_crossbar;
    struct cpu_memory_config memory;
};

static inline uint64_t cpu_dram_burst_bytes(const struct cpu_dram_config *dram)
{
    return dram->devices_per_rank * dram->device_bus_bits * dram->burst_length / 8;
}

static inline uint64_t cpu_dram_row_bytes(const struct cpu_dram_config *dram)
{
    return dram->devices_per_rank * dram->device_row_bytes;
}

/* The text of every option in force, and where it came from. */
struct cpu_settings;

extern const struct sim_long_option cpu_long_options[];

/* Lays the run's settings over a gem5 config.ini, if they name one, and that over gem5's defaults.
 * `has_core` is false for a packet trace. Free *settings whatever the result, but not before the
 * last use of `config`. */
tpk_status cpu_configure(const struct sim_setting *given, size_t count, bool has_core,
                         struct cpu_settings **made, struct cpu_config *config, tpk_error *error);
void cpu_settings_free(struct cpu_settings *settings);

/* Names the system, as in "gem5's defaults with 2 options". */
const char *cpu_settings_machine(const struct cpu_settings *settings);
void cpu_settings_visit_options(const struct cpu_settings *settings, sim_option_visitor *visit,
                                void *context);

/* A line for each setting that the model does not follow; NULL past the last. */
const char *cpu_settings_next_note(const struct cpu_settings *settings, const char *previous);

#endif
