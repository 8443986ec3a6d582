#include "gpu/memory_counters.h"

#include <math.h>

#include "gpu/memory/memory.h"

static const double hertz_per_megahertz = 1e6;

static const char *const access_type_names[GPU_ACCESS_TYPES] = {
    [GPU_GLOBAL_READ] = "globalRead",
    [GPU_GLOBAL_WRITE] = "globalWrite",
    [GPU_LOCAL_READ] = "localRead",
    [GPU_LOCAL_WRITE] = "localWrite",
};

static const char *const outcome_names[GPU_OUTCOMES] = {
    [GPU_HIT] = "hit",
    [GPU_PENDING_HIT] = "pendingHit",
    [GPU_MISS] = "lineMiss",
    [GPU_SECTOR_MISS] = "sectorMiss",
};

static void register_units(struct stats_registry *stats, const struct gpu_unit_counters *units,
                           unsigned count)
{
    static const char *const names[] = {"accesses", "misses", "pendingHits", "reservationFails"};
    stats_add(stats, &(struct stats_spec){
                         .kind = STATS_VECTOR_2D,
                         .name = "unit",
                         .unit = "Count",
                         .description = "Lookups in each SM's L1, or in each L2 slice",
                         .counters = &units->accesses,
                         .length = count,
                         .columns = sizeof names / sizeof *names,
                         .stride = sizeof *units,
                         .y_subnames = names,
                     });
}

static void register_cache(struct stats_registry *stats, const struct gpu_cache_counters *cache)
{
    stats_add(stats, &(struct stats_spec){
                         .kind = STATS_VECTOR_2D,
                         .name = "outcomes",
                         .unit = "Count",
                         .description = "Sector lookups by access type and outcome",
                         .counters = &cache->outcomes[0][0],
                         .length = GPU_ACCESS_TYPES,
                         .columns = GPU_OUTCOMES,
                         .subnames = access_type_names,
                         .y_subnames = outcome_names,
                     });
    stats_add(stats, &(struct stats_spec){
                         .kind = STATS_VECTOR,
                         .name = "reservationFails",
                         .unit = "Cycle",
                         .description = "Cycles that a lookup waited for a line, an MSHR or the "
                                        "miss queue; these are not accesses",
                         .counters = cache->reservation_fails,
                         .length = GPU_ACCESS_TYPES,
                         .subnames = access_type_names,
                     });
    stats_formula(stats, "accesses", "outcomes", "Count",
                  "Lookups of one 32-byte sector, reads and writes alike");
    stats_formula(stats, "hits", "outcomes[*][hit]", "Count", "Lookups that found the sector");
    stats_formula(stats, "pendingHits", "outcomes[*][pendingHit]", "Count",
                  "Lookups of a sector that was already being fetched");
    stats_formula(stats, "misses", "outcomes[*][lineMiss] + outcomes[*][sectorMiss]", "Count",
                  "Lookups that found no line, or the line without the sector");
    stats_formula(stats, "readMisses",
                  "outcomes[globalRead][lineMiss] + outcomes[globalRead][sectorMiss] + "
                  "outcomes[localRead][lineMiss] + outcomes[localRead][sectorMiss]",
                  "Count", "Misses of reads; each fetches its sector from the next level");
    stats_formula(stats, "hitRate", "(hits + pendingHits) / accesses", "Ratio",
                  "Share of lookups that did not miss");
    stats_formula(stats, "missRate", "misses / accesses", "Ratio", "Share of lookups that missed");
}

static void register_policies(struct stats_registry *stats, gpu_cache_level *level,
                              const struct gpu_prefetch_counters *counters)
{
    stats_scalar(stats, "prefetchesIssued", &counters->issued, "Count",
                 "Lines that the prefetcher had fetched");
    stats_scalar(stats, "prefetchesUseful", &counters->useful, "Count",
                 "Of those, the ones that were used");
    stats_scalar(stats, "prefetchesLate", &counters->late, "Count",
                 "Of the useful ones, those that were still on their way");
    stats_scalar(stats, "prefetchesUnused", &counters->unused, "Count",
                 "Prefetched lines that left the cache unused");
    stats_formula(stats, "prefetchAccuracy", "prefetchesUseful / prefetchesIssued", "Ratio",
                  "Share of the prefetched lines that were used");
    policy_group_register(&level->replacements, stats, "replacement");
    policy_group_register(&level->prefetchers, stats, "prefetcher");
}

static struct gpu_prefetch_counters total_prefetches(const gpu_cache_level *level)
{
    struct gpu_prefetch_counters total = {0};
    for (uint32_t i = 0; level->prefetches && i < level->count; i++) {
        const gpu_cache *cache = level->caches[i];
        if (cache != NULL) {
            total.issued += cache->prefetcher.issued;
            total.useful += cache->prefetcher.useful;
            total.late += cache->prefetcher.late;
            total.unused += cache->tags.unused_prefetches;
        }
    }
    return total;
}

static void register_dram(struct stats_registry *stats, const struct gpu_dram_counters *counters,
                          double peak)
{
    stats_group(stats, "gpu.dram");
    stats_scalar(stats, "reads", &counters->sectors[0], "Count", "32-byte sectors read");
    stats_scalar(stats, "writes", &counters->sectors[1], "Count",
                 "32-byte sectors written when L2 evicted them");
    stats_scalar(stats, "readBursts", &counters->bursts[0], "Count", "Bursts that the reads take");
    stats_scalar(stats, "writeBursts", &counters->bursts[1], "Count",
                 "Bursts that the writes take");
    stats_scalar(stats, "transfers", &counters->transfers, "Count",
                 "Reads and writes again, counted when they cross the bus, not when L2 asks");
    stats_scalar(stats, "rowHits", &counters->row_hits, "Count",
                 "Reads and writes that found their row open");
    stats_formula(stats, "rowHitRate", "rowHits / transfers", "Ratio",
                  "Share of reads and writes that found their row open");
    stats_formula(stats, "bandwidth", "32 * transfers / gpu.seconds", "(Byte/Second)",
                  "Bytes read and written per simulated second");
    stats_constant(stats, "peakBandwidth", peak, "(Byte/Second)", "What the buses could carry");
}

static void make_units(gpu_memory *memory, struct gpu_counters *counters)
{
    counters->sms = gpu_heap_reserve(memory->heap, memory->config->sms, sizeof *counters->sms);
    counters->slices = gpu_heap_reserve(memory->heap, memory->map.slices, sizeof *counters->slices);
}

void gpu_memory_register_counters(gpu_memory *memory, struct stats_registry *stats)
{
    const gpu_config *config = memory->config;
    struct gpu_counters *counters = &memory->tally->counters;
    const gpu_clocks *clocks = &config->clocks;
    const double per_megahertz = bit(GPU_SECTOR_BITS) * hertz_per_megahertz;
    make_units(memory, counters);
    if (config->launch.overlaps) {
        /* After the kernels' come the sum of those that have ended, and room for the totals. */
        const uint32_t count = config->launch.most_kernels + 2;
        memory->tally->shares = gpu_heap_take(memory->heap, count, sizeof *counters);
        for (uint32_t i = 0; i < count && !memory->heap->failed; i++) {
            make_units(memory, &memory->tally->shares[i]);
        }
    }
    if (memory->heap->failed) {
        return;
    }
    stats_group(stats, "gpu");
    stats_scalar(stats, "sharedCycles", &counters->shared_cycles, "Cycle",
                 "Cycles in which an SM's shared memory was busy, summed over the SMs");
    stats_scalar(stats, "sharedBankConflicts", &counters->shared_bank_conflicts, "Cycle",
                 "Extra cycles that shared-memory instructions took for bank conflicts");

    stats_group(stats, "gpu.l1");
    register_cache(stats, &counters->l1);
    stats_scalar(stats, "writesThrough", &counters->l1_writes_through, "Count",
                 "Writes passed on to L2, whether they hit or missed");
    stats_scalar(stats, "skipped", &counters->l1_skipped, "Count",
                 "Accesses that go straight to L2, such as atomics; they are not L1 accesses");
    stats_scalar(stats, "tmaSectors", &counters->tma_sectors, "Count",
                 "Sectors moved by TMA copies, which are among the accesses that skip L1");
    stats_scalar(stats, "bankConflicts", &counters->l1_bank_conflicts, "Cycle",
                 "Cycles in which an access waited for its L1 bank");
    stats_scalar(
        stats, "cycles", &counters->l1_cycles, "Cycle",
        "Cycles in which an SM's L1 was busy, summed over the SMs; 0 with Accel-Sim's banks");
    const bool is_paced = config->l1.tags_per_cycle != 0;
    stats_formula(stats, "bandwidth",
                  is_paced ? "128 * cycles / gpu.seconds" : "32 * accesses / gpu.seconds",
                  "(Byte/Second)", "Bytes that the banks were busy for per simulated second");
    stats_constant(stats, "peakBandwidth",
                   per_megahertz * clocks->core_mhz * config->sms *
                       (is_paced ? CACHE_SECTORS : config->l1.banks),
                   "(Byte/Second)", "What the banks of all L1s could move");
    register_policies(stats, &memory->l1, &counters->l1_prefetches);
    register_units(stats, counters->sms, config->sms);

    stats_group(stats, "gpu.l2");
    register_cache(stats, &counters->l2);
    const gpu_cache_config *slice = &config->l2.cache;
    stats_constant(stats, "size",
                   (double)memory->map.slices * slice->sets * slice->ways * slice->line_bytes,
                   "Byte", "What all slices hold");
    stats_scalar(stats, "farAccesses", &counters->l2_own.far, "Count",
                 "Accesses that the half of L2 far from their SM served");
    stats_scalar(stats, "coalesced", &counters->l2_own.coalesced, "Count",
                 "Hits that shared the lookup and the reply of another read");
    stats_scalar(stats, "copyHits", &counters->l2_own.copy_hits, "Count",
                 "Hits on sectors that a copy from the host left");
    register_policies(stats, &memory->l2, &counters->l2_prefetches);
    stats_formula(stats, "bandwidth", "32 * (accesses - coalesced) / gpu.seconds", "(Byte/Second)",
                  "Bytes of L2 replies per simulated second");
    stats_constant(stats, "peakBandwidth",
                   per_megahertz * fmin(clocks->l2_mhz, clocks->crossbar_mhz) * memory->map.slices,
                   "(Byte/Second)", "What all slices could look up and send back");
    register_units(stats, counters->slices, memory->map.slices);

    const gpu_dram_config *dram = &config->dram;
    const double bytes_per_cycle =
        (double)config->address.channels * dram->bus_bytes * dram->chips * dram->data_command_ratio;
    register_dram(stats, &counters->dram, bytes_per_cycle * clocks->dram_mhz * hertz_per_megahertz);
    policy_group_register(&memory->dram_schedulers, stats, "scheduler");
}

static void add_words(void *sum, const void *term, size_t size, int64_t factor)
{
    for (size_t i = 0; i < size / sizeof(uint64_t); i++) {
        ((uint64_t *)sum)[i] += ((const uint64_t *)term)[i] * (uint64_t)factor;
    }
}

static void move_numbers(struct gpu_counters *sum, struct gpu_counters *term)
{
    add_words(sum, term, offsetof(struct gpu_counters, sms), 1);
    memset(term, 0, offsetof(struct gpu_counters, sms));
}

void gpu_memory_give_shares(gpu_memory *memory, gpu_tally *tally)
{
    const struct gpu_counters *first = memory->tally->shares;
    const uint32_t places = memory->config->launch.most_kernels;
    if (first == NULL || tally->shares != NULL) {
        return;
    }
    tally->shares = gpu_heap_take(memory->heap, places, sizeof *first);
    for (uint32_t place = 0; tally->shares != NULL && place < places; place++) {
        tally->shares[place].sms = first[place].sms;
        tally->shares[place].slices = first[place].slices;
    }
}

static void gather_share(gpu_memory *memory, unsigned place)
{
    for (uint32_t i = 1; i < memory->tally_count; i++) {
        move_numbers(&memory->tally->shares[place], &memory->tallies[i]->shares[place]);
    }
}

void gpu_memory_total_counters(gpu_memory *memory)
{
    struct gpu_counters *counters = &memory->tally->counters;
    for (uint32_t i = 1; i < memory->tally_count; i++) {
        gpu_tally *lane = memory->tallies[i];
        move_numbers(counters, &lane->counters);
        gpu_count_null_lanes(memory->tally, lane->null_lanes, lane->first_null_pc);
        lane->null_lanes = 0;
    }
    counters->l1_prefetches = total_prefetches(&memory->l1);
    counters->l2_prefetches = total_prefetches(&memory->l2);
    for (uint32_t i = 0; memory->l2.enabled && i < memory->map.slices; i++) {
        gpu_gather_lookups(&memory->slices[i].cache.counters, &counters->slices[i], &counters->l2);
    }
}

/* Adding counters to themselves with a factor of -1 clears them. */
static void add_counters(const gpu_memory *memory, struct gpu_counters *sum,
                         const struct gpu_counters *term, int64_t factor)
{
    add_words(sum, term, offsetof(struct gpu_counters, sms), factor);
    add_words(sum->sms, term->sms, memory->config->sms * sizeof *sum->sms, factor);
    add_words(sum->slices, term->slices, memory->map.slices * sizeof *sum->slices, factor);
}

void gpu_memory_clear_counters(gpu_memory *memory, unsigned place)
{
    gather_share(memory, place);
    add_counters(memory, &memory->tally->shares[place], &memory->tally->shares[place], -1);
    memory->running_places[place] = true;
}

void gpu_memory_swap_counters(gpu_memory *memory, unsigned place)
{
    const uint32_t places = memory->config->launch.most_kernels;
    struct gpu_counters *counters = &memory->tally->counters;
    struct gpu_counters *shares = memory->tally->shares;
    struct gpu_counters *reported = &shares[places];
    struct gpu_counters *others = &shares[places + 1];
    if (!memory->running_places[place]) {
        add_counters(memory, counters, others, 1);
        return;
    }
    memory->running_places[place] = false;
    add_counters(memory, others, others, -1);
    add_counters(memory, others, reported, 1);
    for (uint32_t other = 0; other < places; other++) {
        if (memory->running_places[other]) {
            gather_share(memory, other);
            add_counters(memory, others, &shares[other], 1);
        }
    }
    add_counters(memory, counters, others, -1);
    add_counters(memory, reported, counters, 1);
}
