/* Every option, with the default of gem5's etrace_replay.py. Most are named after gem5's
 * command-line options, or a component and one of its parameters. */
#include "cpu/options.h"

#include "memory/dram_ranks.h"

enum {
    MAX_CYCLES = 100000,
    MAX_ENTRIES = 1024,
    MAX_TICKS = 1000000000, /* a millisecond */
    MAX_PERIOD = 1000000,   /* 1 MHz */
    MAX_CACHE_BYTES = 1 << 30,
    NAME_BYTES = 512,
};

static bool names_a_clock(const char *text)
{
    return strcmp(text, "cpu-clock") == 0 || strcmp(text, "sys-clock") == 0;
}

static enum sim_verdict parse_shared_clock(const struct sim_option *option, const char *text,
                                           void *field, char *reason)
{
    return names_a_clock(text) ? SIM_VALUE_EXACT : sim_parse_clock(option, text, field, reason);
}

/* Its default is the name of the option that it equals. */
static enum sim_verdict parse_tied_time(const struct sim_option *option, const char *text,
                                        void *field, char *reason)
{
    return strcmp(text, option->initial) == 0 ? SIM_VALUE_EXACT
                                              : sim_parse_time(option, text, field, reason);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): an argument names a member */
/* clang-format off */
#define ROW(name, initial, parser, field, least, most, argument, help) \
    {name, initial, parser, SIM_FIELD(struct cpu_choices, field), least, most, argument, help, \
     .role = SIM_OPTION_MODELLED},
#define COUNT(name, field, initial, least, most, help) \
    ROW(name, initial, sim_parse_count, field, least, most, "N", help)
#define CYCLES(name, field, initial) COUNT(name, field, initial, 0, MAX_CYCLES, NULL)
#define ENTRIES(name, field, initial) COUNT(name, field, initial, 1, MAX_ENTRIES, NULL)
#define POWER(name, field, initial, least, most, help) \
    ROW(name, initial, sim_parse_power_of_two, field, least, most, "N", help)
#define CLOCK(name, field, initial, help) \
    ROW(name, initial, sim_parse_clock, field, 1, MAX_PERIOD, "FREQUENCY", help)
#define SHARED_CLOCK(name, field, initial) \
    ROW(name, initial, parse_shared_clock, field, 1, MAX_PERIOD, "FREQUENCY", NULL)
#define TIME(name, field, initial) ROW(name, initial, sim_parse_time, field, 0, MAX_TICKS, "TIME", NULL)
#define TIED_TIME(name, field, other) ROW(name, other, parse_tied_time, field, 0, MAX_TICKS, "TIME", NULL)
#define FLAG(name, field, initial) ROW(name, initial, sim_parse_flag, field, 0, 1, "0|1", NULL)
#define CHOICE(name, field, choices, initial) \
    ROW(name, initial, sim_parse_choice, field, 0, 0, choices, NULL)
#define TEXT(name, field, initial, argument, help) \
    ROW(name, initial, sim_parse_text, field, 0, 0, argument, help)

#define CACHE(id, title, bytes, assoc, domain, cycles, misses, targets, is_code) \
    ROW(#id "-size", bytes, sim_parse_size, id.size, 0, MAX_CACHE_BYTES, "SIZE", \
        title " size (" bytes "); 0 leaves it out") \
    COUNT(#id "-assoc", id.ways, assoc, 1, 1 << 20, title " ways (" assoc ")") \
    TEXT(#id "-replacement", id.replacement_text, "lru", "POLICY", title " replacement (lru)") \
    TEXT(#id "-prefetcher", id.prefetcher_text, "none", "POLICY", title " prefetcher (none)") \
    SHARED_CLOCK(#id "-clock", id.clock, domain) \
    CYCLES(#id "-tag-latency", id.tag_latency, cycles) \
    CYCLES(#id "-data-latency", id.data_latency, cycles) \
    CYCLES(#id "-response-latency", id.response_latency, cycles) \
    FLAG(#id "-sequential-access", id.sequential_access, "0") \
    ENTRIES(#id "-mshrs", id.mshrs, misses) \
    ENTRIES(#id "-tgts-per-mshr", id.targets_per_mshr, targets) \
    COUNT(#id "-demand-mshr-reserve", id.demand_reserve, "1", 0, MAX_ENTRIES, NULL) \
    ENTRIES(#id "-write-buffers", id.write_buffers, "8") \
    FLAG(#id "-writeback-clean", id.writeback_clean, is_code) \
    FLAG(#id "-is-read-only", id.is_read_only, is_code) \
    CHOICE(#id "-clusivity", id.is_exclusive, "mostly_incl|mostly_excl", "mostly_incl") \
    ENTRIES(#id "-prefetch-queue-size", id.prefetch.queue_size, "32") \
    CYCLES(#id "-prefetch-latency", id.prefetch.latency, "1") \
    POWER(#id "-prefetch-page-bytes", id.prefetch.page_bytes, "4096", 8, UINT64_C(1) << 48, NULL) \
    COUNT(#id "-prefetch-throttle-control-percentage", id.prefetch.throttle_percent, "0", 0, 100, NULL) \
    FLAG(#id "-prefetch-queue-squash", id.prefetch.squashes, "1") \
    FLAG(#id "-prefetch-queue-filter", id.prefetch.filters, "1") \
    FLAG(#id "-prefetch-cache-snoop", id.prefetch.checks_cache, "0") \
    FLAG(#id "-prefetch-tag-prefetch", id.prefetch.keeps_pc, "1") \
    CHOICE(#id "-prefetch-on-hits", id.prefetch.shown_hits, "all|prefetched|none", "all") \
    FLAG(#id "-prefetch-on-read", id.prefetch.on_read, "1") \
    FLAG(#id "-prefetch-on-write", id.prefetch.on_write, "1") \
    FLAG(#id "-prefetch-on-data", id.prefetch.on_data, "1") \
    FLAG(#id "-prefetch-on-inst", id.prefetch.on_inst, "1")

#define CROSSBAR(id, domain, bytes, frontend, forward, response, snoop_response, lookup) \
    SHARED_CLOCK(#id "-clock", id.clock, domain) \
    ENTRIES(#id "-width", id.width, bytes) \
    CYCLES(#id "-header-latency", id.header_latency, "1") \
    CYCLES(#id "-frontend-latency", id.frontend_latency, frontend) \
    CYCLES(#id "-forward-latency", id.forward_latency, forward) \
    CYCLES(#id "-response-latency", id.response_latency, response) \
    CYCLES(#id "-snoop-response-latency", id.snoop_response_latency, snoop_response) \
    FLAG(#id "-filters-snoops", id.has_filter, "1") \
    CYCLES(#id "-lookup-latency", id.lookup_latency, lookup)

static const struct sim_option options[] = {
    TEXT("gem5-config", gem5_config, NULL, "FILE", "take the system from a gem5 config.ini")
    TEXT("inst-trace-file", fetch_trace, NULL, "FILE", "a fetch trace to replay beside an elastic one")
    CLOCK("sys-clock", system_clock, "1GHz", "clock of the L1 caches and the memory bus (1GHz)")
    POWER("cacheline-size", line_bytes, "64", 8, 4096, "bytes in a cache line (64)")
    ROW("l2cache", "0", sim_parse_flag, has_l2, 0, 1, "", "add an L2, as any --l2-... option does")
    ROW("l3cache", "0", sim_parse_flag, has_l3, 0, 1, "", "add an L3, and an L2 above it")
    CLOCK("cpu-clock", core.clock, "2GHz", "clock of the cores, L2 and L3 (2GHz)")
    COUNT("rob-size", core.rob_size, "40", 1, UINT16_MAX, "reorder buffer entries (40)")
    COUNT("load-buffer-size", core.load_buffer_size, "16", 1, UINT16_MAX, "loads in flight (16)")
    COUNT("store-buffer-size", core.store_buffer_size, "16", 1, UINT16_MAX, "stores in flight (16)")
    ROW("freq-multiplier", "1.0", sim_parse_ratio, core.frequency_multiplier, 0, 0, "X",
        "divide compute delays by X (1.0)")
    FLAG("elastic-req", core.elastic_requests, "0")
    COUNT("max-outstanding-reqs", core.max_outstanding, "0", 0, 1 << 16, NULL)
    CACHE(l1i, "L1I", "32KiB", "2", "sys-clock", "2", "4", "20", "1")
    CACHE(l1d, "L1D", "64KiB", "2", "sys-clock", "2", "4", "20", "0")
    CACHE(l2, "L2", "2MiB", "8", "cpu-clock", "20", "20", "12", "0")
    CACHE(l3, "L3", "16MiB", "16", "cpu-clock", "40", "32", "12", "0")
    CROSSBAR(tol2bus, "cpu-clock", "32", "1", "0", "1", "1", "0")
    CROSSBAR(tol3bus, "cpu-clock", "32", "1", "0", "1", "1", "0")
    CROSSBAR(membus, "sys-clock", "16", "3", "4", "2", "4", "1")
    ROW("mem-type", "DDR3_1600_8x8", cpu_parse_memory_type, memory_type, 0, 0, "TYPE",
        "DDR3_1600_8x8 (default), another of gem5's names, or SimpleMemory")
    COUNT("mem-channels", channels, "1", 1, CPU_MAX_CHANNELS, "memory channels (1)")
    POWER("mem-channels-intlv", stripe_bytes, "0", 0, 1 << 30, NULL)
    COUNT("xor-low-bit", xor_low_bit, "0", 0, 48, NULL)
    COUNT("mem-pseudo-channels", pseudo_channels, "1", 1, CPU_MAX_PSEUDO_CHANNELS, NULL)
    TIME("simple-latency", simple_latency, "30ns")
    ROW("simple-bandwidth", "12.8GiB/s", sim_parse_bandwidth, simple_ticks_per_byte, 0, MAX_PERIOD,
        "RATE", NULL)
    TEXT("dram-mem-sched-policy", controller.scheduler_text, "frfcfs", "POLICY", NULL)
    COUNT("dram-write-high-thresh-perc", controller.write_high_percent, "85", 0, 100, NULL)
    COUNT("dram-write-low-thresh-perc", controller.write_low_percent, "50", 0, 100, NULL)
    COUNT("dram-min-writes-per-switch", controller.writes_per_switch, "16", 0, MAX_ENTRIES, NULL)
    COUNT("dram-min-reads-per-switch", controller.reads_per_switch, "16", 0, MAX_ENTRIES, NULL)
    TIME("dram-static-frontend-latency", controller.frontend_latency, "10ns")
    TIME("dram-static-backend-latency", controller.backend_latency, "10ns")
    TIME("dram-command-window", controller.command_window, "10ns")
    POWER("dram-ranks-per-channel", dram.ranks, "2", 1, 64, NULL)
    POWER("dram-banks-per-rank", dram.banks_per_rank, "8", 1, 64, NULL)
    POWER("dram-bank-groups-per-rank", dram.bank_groups, "0", 0, 64, NULL)
    POWER("dram-devices-per-rank", dram.devices_per_rank, "8", 1, 64, NULL)
    POWER("dram-device-bus-width", dram.device_bus_bits, "8", 1, 1024, NULL)
    ROW("dram-device-rowbuffer-size", "1KiB", sim_parse_size, dram.device_row_bytes, 1, 1 << 20,
        "SIZE", NULL)
    POWER("dram-burst-length", dram.burst_length, "8", 1, 64, NULL)
    CHOICE("dram-addr-mapping", dram.mapping, "RoRaBaCoCh|RoRaBaChCo|RoCoRaBaCh", "RoRaBaCoCh")
    CHOICE("dram-page-policy", dram.page_policy, "open_adaptive|open|close_adaptive|close",
           "open_adaptive")
    COUNT("dram-max-accesses-per-row", dram.accesses_per_row, "16", 0, UINT32_MAX, NULL)
    ENTRIES("dram-read-buffer-size", dram.read_buffers, "32")
    ENTRIES("dram-write-buffer-size", dram.write_buffers, "64")
    CLOCK("dram-tck", dram.clock, "1.25ns", NULL)
    TIME("dram-tburst", dram.burst, "5ns")
    TIED_TIME("dram-tburst-min", dram.burst_min, "dram-tburst")
    TIED_TIME("dram-tburst-max", dram.burst_max, "dram-tburst")
    TIME("dram-tccd-l", dram.ccd_l, "0ns")
    TIED_TIME("dram-tccd-l-wr", dram.ccd_l_wr, "dram-tccd-l")
    TIME("dram-tcs", dram.cs, "2.5ns")
    TIME("dram-trcd", dram.rcd, "13.75ns")
    TIED_TIME("dram-trcd-wr", dram.rcd_wr, "dram-trcd")
    TIME("dram-tcl", dram.cl, "13.75ns")
    TIED_TIME("dram-tcwl", dram.cwl, "dram-tcl")
    TIME("dram-trp", dram.rp, "13.75ns")
    TIME("dram-tras", dram.ras, "35ns")
    TIME("dram-trrd", dram.rrd, "6ns")
    TIME("dram-trrd-l", dram.rrd_l, "0ns")
    TIME("dram-txaw", dram.xaw, "30ns")
    COUNT("dram-activation-limit", dram.activation_limit, "4", 0, DRAM_MAX_ACTIVATION_LIMIT, NULL)
    TIME("dram-tppd", dram.ppd, "0ns")
    FLAG("dram-two-cycle-activate", dram.two_cycle_activate, "0")
    TIED_TIME("dram-taad", dram.aad, "dram-tck")
    FLAG("dram-data-clock-sync", dram.data_clock_sync, "0")
    TIME("dram-twr", dram.wr, "15ns")
    TIME("dram-twtr", dram.wtr, "7.5ns")
    TIED_TIME("dram-twtr-l", dram.wtr_l, "dram-twtr")
    TIME("dram-trtp", dram.rtp, "7.5ns")
    TIME("dram-trtw", dram.rtw, "2.5ns")
    TIME("dram-trfc", dram.rfc, "260ns")
    TIME("dram-trefi", dram.refi, "7.8us")
};
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

static const char *const aliases[][2] = {
    {"dram-scheduler", "dram-mem-sched-policy"}, {"mem-ranks", "dram-ranks-per-channel"}, {NULL}};

const struct sim_option_table cpu_options = {options, TPK_COUNT_OF(options), "gem5 traces",
                                             "gem5's default", aliases};

struct cpu_option_group cpu_option_group(const char *prefix, size_t offset, size_t size)
{
    struct cpu_option_group group = {prefix, {.options = options}};
    for (size_t i = 0; i < cpu_options.count; i++) {
        if (options[i].offset - offset < size && group.table.count++ == 0) {
            group.table.options = &options[i];
        }
    }
    return group;
}

const struct sim_option *cpu_group_find(const struct cpu_option_group *group, const char *name)
{
    char whole[NAME_BYTES];
    *(char *)mempcpy(stpcpy(whole, group->prefix), name, strnlen(name, NAME_BYTES / 2)) = '\0';
    return sim_option_find(&group->table, whole);
}

void cpu_offer(struct sim_settings *settings, const struct sim_option *option, const char *text,
               enum sim_origin origin, const char *source)
{
    if (settings->values[option - options].origin != SIM_FROM_USER) {
        sim_settings_put(settings, option, text, origin, source);
    }
}

void cpu_group_reset(struct sim_settings *settings, const struct cpu_option_group *group)
{
    for (const struct sim_option *option = group->table.options;
         option < group->table.options + group->table.count; option++) {
        struct sim_value *value = &settings->values[option - options];
        if (value->origin != SIM_FROM_USER) {
            *value = (struct sim_value){option->initial, .source = cpu_options.default_source};
        }
    }
}

tpk_status cpu_group_parse(const struct sim_settings *settings,
                           const struct cpu_option_group *group, struct cpu_choices *choices,
                           tpk_error *error)
{
    for (const struct sim_option *option = group->table.options;
         option < group->table.options + group->table.count; option++) {
        const struct sim_option *source = option;
        const char *text = settings->values[option - options].text;
        if ((option->parse == parse_shared_clock && names_a_clock(text)) ||
            (option->parse == parse_tied_time && strcmp(text, option->initial) == 0)) {
            source = sim_option_find(&cpu_options, text);
            text = settings->values[source - options].text;
        }
        char reason[SIM_REASON_SIZE];
        if (text != NULL && source->parse(source, text, (char *)choices + option->offset, reason) ==
                                SIM_VALUE_BAD) {
            return sim_settings_refuse(settings, source->name, error, "%s", reason);
        }
    }
    return TPK_OK;
}

const char *cpu_keep(struct sim_settings *settings, const char *format, ...)
{
    char text[TPK_MESSAGE_SIZE];
    TPK_FORMAT_ARGUMENTS(text, sizeof text, format);
    const char *copy = tpk_arena_text(&settings->strings, text, strlen(text));
    settings->failed |= copy == NULL;
    return copy != NULL ? copy : "";
}
