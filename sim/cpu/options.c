/* Every option, with the default of gem5's example configurations. Most are named after gem5's
 * command-line options, or a component and one of its parameters. */
#include "cpu/options.h"

#include <ctype.h>

enum {
    MAX_CYCLES = 100000,
    MAX_ENTRIES = 1024,
    MAX_TICKS = 1000000000, /* a millisecond */
    MAX_PERIOD = 1000000,   /* 1 MHz */
    MAX_CACHE_BYTES = 1 << 30,
};

/* clang-format off */
#define COUNT(X, name, field, initial, least, most, help) \
    X(name, "N", help, CPU_VALUE_COUNT, field, initial, least, most)
#define POWER(X, name, field, initial, least, most, help) \
    X(name, "N", help, CPU_VALUE_POWER_OF_TWO, field, initial, least, most)
#define CLOCK(X, name, field, initial, help) \
    X(name, "FREQUENCY", help, CPU_VALUE_CLOCK, field, initial, 1, MAX_PERIOD)
#define TIME(X, name, field, initial) \
    X(name, "TIME", NULL, CPU_VALUE_TIME, memory.field, initial, 0, MAX_TICKS)
#define FLAG(X, name, field, initial) X(name, "0|1", NULL, CPU_VALUE_FLAG, field, initial, 0, 1)
#define CHOICE(X, name, field, choices, initial, help) \
    X(name, choices, help, CPU_VALUE_CHOICE, field, initial, 0, 0)

#define CACHE(X, name, id, title, bytes, assoc, cycles, misses, targets, clean) \
    X(name "-size", "SIZE", title " size (" bytes "); 0 leaves it out", CPU_VALUE_SIZE, \
      caches[id].size, bytes, 0, MAX_CACHE_BYTES) \
    COUNT(X, name "-assoc", caches[id].ways, assoc, 1, 1 << 20, title " ways (" assoc ")") \
    CLOCK(X, name "-clock", caches[id].clock, "cpu-clock", NULL) \
    COUNT(X, name "-tag-latency", caches[id].tag_latency, cycles, 0, MAX_CYCLES, NULL) \
    COUNT(X, name "-data-latency", caches[id].data_latency, cycles, 0, MAX_CYCLES, NULL) \
    COUNT(X, name "-response-latency", caches[id].response_latency, cycles, 0, MAX_CYCLES, NULL) \
    FLAG(X, name "-sequential-access", caches[id].sequential_access, "0") \
    COUNT(X, name "-mshrs", caches[id].mshrs, misses, 1, MAX_ENTRIES, NULL) \
    COUNT(X, name "-tgts-per-mshr", caches[id].targets_per_mshr, targets, 1, MAX_ENTRIES, NULL) \
    COUNT(X, name "-write-buffers", caches[id].write_buffers, "8", 1, MAX_ENTRIES, NULL) \
    FLAG(X, name "-writeback-clean", caches[id].writeback_clean, clean) \
    CHOICE(X, name "-replacement", caches[id].replacement, "lru|fifo", "lru", NULL)

#define CROSSBAR(X, name, bus, domain, bytes, frontend, forward, response, lookup) \
    CLOCK(X, name "-clock", bus##_crossbar.clock, domain, NULL) \
    COUNT(X, name "-width", bus##_crossbar.width, bytes, 1, MAX_ENTRIES, NULL) \
    COUNT(X, name "-header-latency", bus##_crossbar.header_latency, \
          "1", 0, MAX_CYCLES, NULL) \
    COUNT(X, name "-frontend-latency", bus##_crossbar.frontend_latency, \
          frontend, 0, MAX_CYCLES, NULL) \
    COUNT(X, name "-forward-latency", bus##_crossbar.forward_latency, \
          forward, 0, MAX_CYCLES, NULL) \
    COUNT(X, name "-response-latency", bus##_crossbar.response_latency, \
          response, 0, MAX_CYCLES, NULL) \
    COUNT(X, name "-lookup-latency", bus##_crossbar.lookup_latency, \
          lookup, 0, MAX_CYCLES, NULL)

#define OPTIONS(X) \
    X("gem5-config", "FILE", "take the system from a gem5 config.ini", CPU_VALUE_PATH, \
      gem5_config, "", 0, 0) \
    X("inst-trace-file", "FILE", "a fetch trace to replay beside an elastic trace", \
      CPU_VALUE_PATH, fetch_trace, "", 0, 0) \
    CLOCK(X, "cpu-clock", core.clock, "2GHz", "clock of the CPU and its caches (2GHz)") \
    CLOCK(X, "sys-clock", system_clock, "1GHz", "clock of the memory bus (1GHz)") \
    COUNT(X, "rob-size", core.rob_size, "40", 1, UINT16_MAX, "reorder buffer entries (40)") \
    COUNT(X, "load-buffer-size", core.load_buffer_size, "16", 1, UINT16_MAX, \
          "loads in flight (16)") \
    COUNT(X, "store-buffer-size", core.store_buffer_size, "16", 1, UINT16_MAX, \
          "stores in flight (16)") \
    X("freq-multiplier", "X", "divide compute delays by X (1.0)", CPU_VALUE_RATIO, \
      core.frequency_multiplier, "1.0", 0, 0) \
    POWER(X, "cacheline-size", line_bytes, "64", 8, 4096, "bytes in a cache line (64)") \
    CACHE(X, "l1i", CPU_L1I, "L1I", "32KiB", "2", "2", "4", "20", "1") \
    CACHE(X, "l1d", CPU_L1D, "L1D", "64KiB", "2", "2", "4", "20", "0") \
    X("l2cache", NULL, "add an L2, as any --l2-... option does", CPU_VALUE_FLAG, has_l2, "0", 0, 1) \
    CACHE(X, "l2", CPU_L2, "L2", "2MiB", "8", "20", "20", "12", "0") \
    CROSSBAR(X, "tol2bus", l2, "cpu-clock", "32", "1", "0", "1", "0") \
    CROSSBAR(X, "membus", memory, "sys-clock", "16", "3", "4", "2", "1") \
    X("mem-type", "TYPE", "DDR3_1600_8x8 (default), DDR4_2400_8x8 or SimpleMemory", \
      CPU_VALUE_MEMORY_TYPE, memory.type, "DDR3_1600_8x8", 0, 0) \
    POWER(X, "mem-channels", memory.channels, "1", 1, 64, "memory channels (1)") \
    TIME(X, "simple-latency", simple_latency, "30ns") \
    X("simple-bandwidth", "RATE", NULL, CPU_VALUE_BANDWIDTH, memory.simple_ticks_per_byte, \
      "12.8GiB/s", 0, MAX_PERIOD) \
    POWER(X, "dram-ranks-per-channel", memory.dram.ranks, "2", 1, 64, NULL) \
    POWER(X, "dram-banks-per-rank", memory.dram.banks_per_rank, "8", 1, 64, NULL) \
    POWER(X, "dram-bank-groups-per-rank", memory.dram.bank_groups, "0", 0, 64, NULL) \
    POWER(X, "dram-devices-per-rank", memory.dram.devices_per_rank, "8", 1, 64, NULL) \
    POWER(X, "dram-device-bus-width", memory.dram.device_bus_bits, "8", 1, 1024, NULL) \
    X("dram-device-rowbuffer-size", "SIZE", NULL, CPU_VALUE_SIZE, memory.dram.device_row_bytes, \
      "1KiB", 1, 1 << 20) \
    POWER(X, "dram-burst-length", memory.dram.burst_length, "8", 1, 64, NULL) \
    CHOICE(X, "dram-addr-mapping", memory.dram.mapping, "RoRaBaCoCh|RoRaBaChCo|RoCoRaBaCh", \
           "RoRaBaCoCh", NULL) \
    CHOICE(X, "dram-mem-sched-policy", memory.dram.scheduler, "frfcfs|fcfs", "frfcfs", NULL) \
    COUNT(X, "dram-read-buffer-size", memory.dram.read_buffers, "32", 1, MAX_ENTRIES, NULL) \
    COUNT(X, "dram-write-buffer-size", memory.dram.write_buffers, "64", 1, MAX_ENTRIES, NULL) \
    COUNT(X, "dram-write-high-thresh-perc", memory.dram.write_high_percent, "85", 0, 100, NULL) \
    COUNT(X, "dram-write-low-thresh-perc", memory.dram.write_low_percent, "50", 0, 100, NULL) \
    COUNT(X, "dram-min-writes-per-switch", memory.dram.writes_per_switch, "16", 1, MAX_ENTRIES, NULL) \
    TIME(X, "dram-static-frontend-latency", dram.frontend_latency, "10ns") \
    TIME(X, "dram-static-backend-latency", dram.backend_latency, "10ns") \
    CLOCK(X, "dram-tck", memory.dram.clock, "1.25ns", NULL) \
    TIME(X, "dram-tburst", dram.burst, "5ns") \
    TIME(X, "dram-tccd-l", dram.ccd_l, "0ns") \
    TIME(X, "dram-trcd", dram.rcd, "13.75ns") \
    TIME(X, "dram-tcl", dram.cl, "13.75ns") \
    TIME(X, "dram-trp", dram.rp, "13.75ns") \
    TIME(X, "dram-tras", dram.ras, "35ns") \
    TIME(X, "dram-trrd", dram.rrd, "6ns") \
    TIME(X, "dram-twr", dram.wr, "15ns") \
    TIME(X, "dram-twtr", dram.wtr, "7.5ns") \
    TIME(X, "dram-trtp", dram.rtp, "7.5ns") \
    TIME(X, "dram-trtw", dram.rtw, "2.5ns") \
    TIME(X, "dram-trfc", dram.rfc, "260ns") \
    TIME(X, "dram-trefi", dram.refi, "7.8us")
/* clang-format on */

#define LONG_OPTION(name, argument, help, ...) {name, argument, help},
#define OPTION(name, argument, help, kind, field, initial, least, most) \
    {kind, offsetof(struct cpu_config, field), initial, least, most},

const struct sim_long_option cpu_long_options[] = {OPTIONS(LONG_OPTION){NULL, NULL, NULL}};
const struct cpu_option cpu_options[] = {OPTIONS(OPTION)};
const size_t cpu_option_count = TPK_COUNT_OF(cpu_options);

static bool is_same_name(const char *first, const char *second)
{
    for (;; first++, second++) {
        while (*first == '-' || *first == '_') {
            first++;
        }
        second += *second == '-';
        if (tolower((unsigned char)*first) != *second || *second == '\0') {
            return *first == *second;
        }
    }
}

size_t cpu_option_find(const char *name)
{
    size_t option = 0;
    while (option < cpu_option_count && !is_same_name(name, cpu_long_options[option].name)) {
        option++;
    }
    return option;
}

const char *cpu_option_default(size_t option, enum cpu_memory_type type)
{
    static const char *const ddr4[][2] = {
        {"dram-banks-per-rank", "16"},
        {"dram-bank-groups-per-rank", "4"},
        {"dram-read-buffer-size", "64"},
        {"dram-write-buffer-size", "128"},
        {"dram-tck", "0.833ns"},
        {"dram-tburst", "3.332ns"},
        {"dram-tccd-l", "5ns"},
        {"dram-trcd", "14.16ns"},
        {"dram-tcl", "14.16ns"},
        {"dram-trp", "14.16ns"},
        {"dram-tras", "32ns"},
        {"dram-trrd", "3.332ns"},
        {"dram-twtr", "5ns"},
        {"dram-trtw", "1.666ns"},
        {"dram-trfc", "350ns"},
    };
    for (size_t i = 0; type == CPU_MEMORY_DDR4 && i < TPK_COUNT_OF(ddr4); i++) {
        if (strcmp(ddr4[i][0], cpu_long_options[option].name) == 0) {
            return ddr4[i][1];
        }
    }
    return cpu_options[option].initial;
}
