/* gem5's names for the counters of a CPU system. */
#include "cpu/system.h"

static const char *const requestors[CPU_SIDES] = {"cpu.inst", "cpu.data"};
static const char *const both_requestors = "total";

static void add_level(struct stats_registry *stats, const char *name, const uint64_t *counter,
                      const char *unit, const char *description)
{
    stats_add(stats, &(struct stats_spec){STATS_SCALAR, name, unit, description,
                                          .counters = counter, .level = true});
}

static void add_by_requestor(struct stats_registry *stats, const char *name,
                             const uint64_t counters[CPU_SIDES], const char *unit,
                             const char *description)
{
    stats_add(stats,
              &(struct stats_spec){STATS_VECTOR, name, unit, description, .counters = counters,
                                   .length = CPU_SIDES, .subnames = requestors});
}

static void register_sends(struct stats_registry *stats, const struct cpu_send_counters *sends)
{
    stats_scalar(stats, "numSendAttempted", &sends->attempts, "Count",
                 "Requests offered to the cache for the first time");
    stats_scalar(stats, "numSendSucceeded", &sends->accepted, "Count",
                 "Requests that the cache took at once");
    stats_scalar(stats, "numSendFailed", &sends->refused, "Count",
                 "Requests that the cache refused at first");
    stats_scalar(stats, "numRetrySucceeded", &sends->retried, "Count",
                 "Refused requests that the cache took later");
}

static void register_cpu(struct stats_registry *stats, const struct cpu_system *system)
{
    const struct cpu_core_counters *core = &system->core.counters;
    const struct cpu_player_counters *fetch = &system->fetch_side.counters;
    stats_group(stats, "system.cpu");
    stats_scalar(stats, "numCycles", &system->busy_cycles, "Cycle",
                 "CPU cycles until the elastic or packet trace finished");
    stats_scalar(stats, "numOps", &core->last_rob_number, "Count",
                 "Operations up to the node that finished last, weights included");
    stats_formula(stats, "cpi", "numCycles / numOps", "(Cycle/Count)", "Cycles per operation");
    stats_formula(stats, "ipc", "simOps / numCycles", "(Count/Cycle)",
                  "Finished operations per cycle");
    stats_scalar(stats, "numSchedDcacheEvent", &core->events, "Count",
                 "Events scheduled for the elastic trace");
    stats_scalar(stats, "numSchedIcacheEvent", &fetch->events, "Count",
                 "Events scheduled for the fetch trace");

    stats_group(stats, "system.cpu..dside");
    add_level(stats, "maxDependents", &system->core.graph.most_children, "Count",
              "Most children that waited for one node");
    add_level(stats, "maxReadyListSize", &core->most_ready, "Count",
              "Most nodes that were issued and not yet executed");
    register_sends(stats, &core->sends);
    stats_scalar(stats, "numSplitReqs", &core->split, "Count",
                 "Accesses that were cut at the end of a cache line");
    stats_scalar(stats, "numSOLoads", &core->strictly_ordered_loads, "Count",
                 "Strictly ordered loads, which are not sent");
    stats_scalar(stats, "numSOStores", &core->strictly_ordered_stores, "Count",
                 "Strictly ordered stores, which are not sent");
    add_level(stats, "dataLastTick", &core->last_tick, "Tick", "When the elastic trace finished");

    stats_group(stats, "system.cpu..iside");
    register_sends(stats, &fetch->sends);
    add_level(stats, "instLastTick", &fetch->last_tick, "Tick", "When the last fetch was sent");
}

static void register_generator(struct stats_registry *stats,
                               const struct cpu_player_counters *counters)
{
    stats_group(stats, "system.tgen");
    stats_scalar(stats, "numPackets", &counters->packets, "Count",
                 "Packets of a packet trace that were sent");
    stats_scalar(stats, "numSuppressed", &counters->skipped, "Count",
                 "Packets that were skipped, as they neither read nor write");
    stats_scalar(stats, "numSplitPackets", &counters->split, "Count",
                 "Packets that crossed a cache line, and became a request for each line");
    stats_scalar(stats, "numRetries", &counters->sends.retried, "Count",
                 "Requests that had to wait for the memory system");
    stats_scalar(stats, "retryTicks", &counters->retry_ticks, "Tick", "Time that they waited");
    stats_scalar(stats, "bytesRead", &counters->bytes[0], "Byte", "Bytes of answered reads");
    stats_scalar(stats, "bytesWritten", &counters->bytes[1], "Byte", "Bytes of answered writes");
    stats_scalar(stats, "totalReads", &counters->responses[0], "Count", "Answered reads");
    stats_scalar(stats, "totalWrites", &counters->responses[1], "Count", "Answered writes");
    stats_scalar(stats, "totalReadLatency", &counters->latency[0], "Tick",
                 "Time from sending to response, summed over reads");
    stats_scalar(stats, "totalWriteLatency", &counters->latency[1], "Tick",
                 "Time from sending to response, summed over writes");
    stats_formula(stats, "avgReadLatency", "totalReadLatency / totalReads", "(Tick/Count)",
                  "Mean latency of a read");
    stats_formula(stats, "avgWriteLatency", "totalWriteLatency / totalWrites", "(Tick/Count)",
                  "Mean latency of a write");
    stats_formula(stats, "readBW", "bytesRead / simSeconds", "(Byte/Second)", "Read bandwidth");
    stats_formula(stats, "writeBW", "bytesWritten / simSeconds", "(Byte/Second)",
                  "Write bandwidth");
}

/* A counter's name under one command, and as the sum over the commands that wait for data. With no
 * prefetcher, gem5's "overall" is the same as its "demand". */
#define NAMES(initial, capital, rest)                               \
    {                                                               \
        initial rest, "demand" capital rest, "overall" capital rest \
    }
enum { PER_COMMAND, DEMAND, OVERALL, SCOPES };

static const struct {
    const char *names[SCOPES];
    const char *unit, *description;
} cache_counters[CPU_CACHE_COUNTERS] = {
    [CPU_HITS] = {NAMES("h", "H", "its"), "Count", "Accesses that found their line"},
    [CPU_MISSES] = {NAMES("m", "M", "isses"), "Count",
                    "Accesses that did not find their line: MSHR hits + MSHR misses"},
    [CPU_ACCESSES] = {NAMES("a", "A", "ccesses"), "Count", "Hits + misses"},
    [CPU_MISS_LATENCY] = {NAMES("m", "M", "issLatency"), "Tick",
                          "Time from a miss to its response, summed"},
    [CPU_MSHR_HITS] = {NAMES("m", "M", "shrHits"), "Count",
                       "Misses to a line that was already on its way"},
    [CPU_MSHR_MISSES] = {NAMES("m", "M", "shrMisses"), "Count",
                         "Misses that sent a request to the next level"},
    [CPU_MSHR_MISS_LATENCY] = {NAMES("m", "M", "shrMissLatency"), "Tick",
                               "Time from an MSHR miss to the arrival of its line, summed"},
};

#define RATIO(part, whole)                                                       \
    {                                                                            \
        NULL, "demand" part " / demand" whole, "overall" part " / overall" whole \
    }

static const struct {
    const char *names[SCOPES];
    const char *equations[SCOPES]; /* NULL where it is left out */
    const char *unit, *description;
} cache_ratios[] = {
    {NAMES("m", "M", "issRate"),
     {"misses / accesses", "demandMisses / demandAccesses", "overallMisses / overallAccesses"},
     "Ratio",
     "Share of accesses that missed"},
    {NAMES("a", "A", "vgMissLatency"), RATIO("MissLatency", "Misses"), "(Tick/Count)",
     "Mean time from a miss to its response"},
    {NAMES("m", "M", "shrMissRate"), RATIO("MshrMisses", "Accesses"), "Ratio",
     "Share of accesses that sent a request to the next level"},
    {NAMES("a", "A", "vgMshrMissLatency"), RATIO("MshrMissLatency", "MshrMisses"), "(Tick/Count)",
     "Mean time from an MSHR miss to the arrival of its line"},
};

static void register_scope(struct stats_registry *stats, size_t scope,
                           const uint64_t counters[CPU_CACHE_COUNTERS][CPU_SIDES],
                           const char *const *requestor)
{
    for (size_t i = 0; i < CPU_CACHE_COUNTERS; i++) {
        if (scope != PER_COMMAND || (i != CPU_MISS_LATENCY && i != CPU_MSHR_MISS_LATENCY)) {
            add_by_requestor(stats, cache_counters[i].names[scope], counters[i],
                             cache_counters[i].unit, cache_counters[i].description);
        }
    }
    for (size_t i = 0; i < TPK_COUNT_OF(cache_ratios); i++) {
        if (cache_ratios[i].equations[scope] != NULL) {
            stats_add(stats, &(struct stats_spec){STATS_FORMULA, cache_ratios[i].names[scope],
                                                  cache_ratios[i].unit, cache_ratios[i].description,
                                                  .equation = cache_ratios[i].equations[scope],
                                                  .subnames = requestor});
        }
    }
}

#define ICACHE "system.cpu.icache"
#define DCACHE "system.cpu.dcache"
#define L2 "system.l2"

static const struct cache_groups {
    const char *cache, *tags;
    const char *const *requestor;
    const char *commands[CPU_INVALIDATE]; /* NULL for one that cannot reach this cache */
} cache_groups[CPU_CACHES] = {
    {ICACHE, ICACHE ".tags", &requestors[CPU_SIDE_FETCH], {[CPU_READ] = ICACHE ".ReadReq"}},
    {DCACHE,
     DCACHE ".tags",
     &requestors[CPU_SIDE_DATA],
     {DCACHE ".ReadReq", DCACHE ".WriteReq", [CPU_WRITEBACK_DIRTY] = DCACHE ".WritebackDirty",
      DCACHE ".WritebackClean"}},
    {L2,
     L2 ".tags",
     &both_requestors,
     {L2 ".ReadReq", L2 ".WriteReq", L2 ".ReadCleanReq", L2 ".ReadSharedReq", L2 ".ReadExReq",
      L2 ".WritebackDirty", L2 ".WritebackClean"}},
};

static void register_cache(struct stats_registry *stats, const struct cache_groups *groups,
                           const struct cpu_cache_counters *counters)
{
    static const char *const causes[CPU_BLOCK_CAUSES] = {"no_mshrs", "no_targets", "no_wbuffers"};
    static const char *const writer = "writebacks";
    stats_group(stats, groups->cache);
    register_scope(stats, DEMAND, counters->demand, groups->requestor);
    register_scope(stats, OVERALL, counters->demand, groups->requestor);
    add_by_requestor(stats, "overallMshrUncacheable", counters->uncacheable, "Count",
                     "Uncacheable requests, which pass through and are not accesses");
    stats_add(stats, &(struct stats_spec){STATS_VECTOR, "blockedCycles", "Cycle",
                                          "Cycles in which requests were refused",
                                          .counters = counters->blocked_cycles,
                                          .length = CPU_BLOCK_CAUSES, .subnames = causes});
    stats_add(stats, &(struct stats_spec){STATS_VECTOR, "blockedCauses", "Count",
                                          "Times that the cache began to refuse requests",
                                          .counters = counters->blocked_causes,
                                          .length = CPU_BLOCK_CAUSES, .subnames = causes});
    stats_add(stats, &(struct stats_spec){STATS_FORMULA, "avgBlocked", "(Cycle/Count)",
                                          "Mean length of a spell of refusing",
                                          .equation = "blockedCycles / blockedCauses",
                                          .subnames = &both_requestors});
    stats_add(stats, &(struct stats_spec){STATS_VECTOR, "writebacks", "Count",
                                          "Replaced lines sent to the next level",
                                          .counters = &counters->writebacks, .length = 1,
                                          .subnames = &writer});
    stats_scalar(stats, "replacements", &counters->replacements, "Count", "Lines replaced");
    for (size_t command = 0; command < CPU_INVALIDATE; command++) {
        if (groups->commands[command] == NULL) {
            continue;
        }
        stats_group(stats, groups->commands[command]);
        if (cpu_is_writeback(command)) {
            add_by_requestor(stats, "hits", counters->by_command[command][CPU_HITS], "Count",
                             "Lines written back into this cache; none counts as a miss");
        } else {
            register_scope(stats, PER_COMMAND, counters->by_command[command], groups->requestor);
        }
    }
    stats_group(stats, groups->tags);
    add_level(stats, "tagsInUse", &counters->lines_in_use, "Count", "Lines that hold data now");
}

static void register_memory(struct stats_registry *stats, const struct cpu_system *system)
{
    const struct cpu_memory_counters *counters = &system->memory.counters;
    stats_group(stats, "system.mem_ctrls");
    stats_scalar(stats, "readReqs", &counters->requests[0], "Count",
                 "Reads taken, on all channels");
    stats_scalar(stats, "writeReqs", &counters->requests[1], "Count", "Writes taken");
    stats_scalar(stats, "readBursts", &counters->bursts[0], "Count",
                 "DRAM bursts that the reads cover");
    stats_scalar(stats, "writeBursts", &counters->bursts[1], "Count",
                 "DRAM bursts that the writes cover");
    stats_scalar(stats, "servicedByWrQ", &counters->saved_bursts[0], "Count",
                 "Read bursts answered from the write queue");
    stats_scalar(stats, "mergedWrBursts", &counters->saved_bursts[1], "Count",
                 "Write bursts merged with a queued one");
    stats_scalar(stats, "numRdRetry", &counters->retries[0], "Count",
                 "Times that a read was refused");
    stats_scalar(stats, "numWrRetry", &counters->retries[1], "Count",
                 "Times that a write was refused");
    stats_scalar(stats, "bytesReadSys", &counters->bytes[0], "Byte", "Bytes of the reads");
    stats_scalar(stats, "bytesWrittenSys", &counters->bytes[1], "Byte", "Bytes of the writes");
    stats_formula(stats, "avgRdBWSys", "bytesReadSys / simSeconds", "(Byte/Second)",
                  "Read bandwidth");
    stats_formula(stats, "avgWrBWSys", "bytesWrittenSys / simSeconds", "(Byte/Second)",
                  "Write bandwidth");
    stats_formula(stats, "bwTotal", "avgRdBWSys + avgWrBWSys", "(Byte/Second)",
                  "Read and write bandwidth");

    stats_group(stats, "system.mem_ctrls.dram");
    stats_scalar(stats, "readBursts", &counters->dram_bursts[0], "Count", "Bursts read from DRAM");
    stats_scalar(stats, "writeBursts", &counters->dram_bursts[1], "Count",
                 "Bursts written to DRAM; the last writes stay in the queue");
    stats_scalar(stats, "readRowHits", &counters->row_hits[0], "Count",
                 "Read bursts that found their row open");
    stats_scalar(stats, "writeRowHits", &counters->row_hits[1], "Count",
                 "Write bursts that found their row open");
    stats_scalar(stats, "totMemAccLat", &counters->read_latency, "Tick",
                 "Time from entering the queue to the end of the data, summed over read bursts");
    stats_formula(stats, "avgMemAccLat", "totMemAccLat / readBursts", "(Tick/Count)",
                  "Mean latency of a read burst");
    stats_formula(stats, "readRowHitRate", "100 * readRowHits / readBursts", "Ratio",
                  "Percentage of read bursts that found their row open");
    stats_formula(stats, "writeRowHitRate", "100 * writeRowHits / writeBursts", "Ratio",
                  "Percentage of write bursts that found their row open");
    stats_formula(stats, "pageHitRate",
                  "100 * (readRowHits + writeRowHits) / (readBursts + writeBursts)", "Ratio",
                  "Percentage of all bursts that found their row open");
}

void cpu_register_statistics(const struct cpu_system *system, struct stats_registry *stats)
{
    register_cpu(stats, system);
    register_generator(stats, &system->generator.counters);
    for (size_t id = 0; id < CPU_CACHES; id++) {
        register_cache(stats, &cache_groups[id], &system->caches[id].counters);
    }
    register_memory(stats, system);
}
