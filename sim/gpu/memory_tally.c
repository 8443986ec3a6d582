#include "gpu/memory_tally.h"

#include <inttypes.h>
#include <stdlib.h>

#include "gpu/memory/memory.h"
#include "gpu/ops.h"

const char *gpu_outcome_name(enum gpu_outcome outcome)
{
    static const char *const names[GPU_OUTCOMES] = {
        [GPU_HIT] = "hit",
        [GPU_PENDING_HIT] = "pending_hit",
        [GPU_MISS] = "miss",
        [GPU_SECTOR_MISS] = "sector_miss",
    };
    return names[outcome];
}

void gpu_log(gpu_tally *tally, uint64_t cycle, enum sim_level level, uint32_t unit,
             gpu_packet packet, const char *outcome)
{
    const bool writes = (packet.kind & GPU_PACKET_WRITE) != 0;
    enum sim_cause cause =
        packet.kind & GPU_PACKET_PREFETCH ? SIM_CAUSE_PREFETCH : SIM_CAUSE_DEMAND;
    cause = writes && packet.op == GPU_NO_OP ? SIM_CAUSE_WRITEBACK : cause;
    const gpu_logged entry = {
        .access = {.cycle = cycle,
                   .pc = packet.op == GPU_NO_OP ? 0
                                                : gpu_op_at(tally->ops[packet.from], packet.op)->pc,
                   .address = packet.address,
                   .size = (uint32_t)bit(GPU_SECTOR_BITS),
                   .cause = cause,
                   .level = level,
                   .unit = unit,
                   .sm = packet.from,
                   .warp = packet.op == GPU_NO_OP ? SIM_NO_WARP : packet.warp,
                   .write = writes,
                   .outcome = outcome},
    };
    tpk_put_bytes(&tally->log, &entry, sizeof entry);
}

void gpu_gather_lookups(struct gpu_cache_counters *cache, struct gpu_unit_counters *unit,
                        struct gpu_cache_counters *level)
{
    for (unsigned type = 0; type < GPU_ACCESS_TYPES; type++) {
        const uint64_t *outcomes = cache->outcomes[type];
        for (unsigned outcome = 0; outcome < GPU_OUTCOMES; outcome++) {
            level->outcomes[type][outcome] += outcomes[outcome];
            unit->accesses += outcomes[outcome];
        }
        unit->misses += outcomes[GPU_MISS] + outcomes[GPU_SECTOR_MISS];
        unit->pending_hits += outcomes[GPU_PENDING_HIT];
        unit->reservation_fails += cache->reservation_fails[type];
        level->reservation_fails[type] += cache->reservation_fails[type];
    }
    *cache = (struct gpu_cache_counters){0};
}

struct gpu_counters *gpu_share_of(const gpu_tally *tally, const struct gpu_ops *ops, uint32_t op)
{
    return &tally->shares[gpu_op_at(ops, op)->place];
}

void gpu_share_lookup(const gpu_tally *tally, enum sim_level level, uint32_t unit,
                      const gpu_packet *request, unsigned outcome, uint64_t waited)
{
    struct gpu_counters *share = gpu_share_of(tally, tally->ops[request->from], request->op);
    struct gpu_cache_counters one = {0};
    one.reservation_fails[request->kind & GPU_PACKET_TYPE] = waited;
    if (outcome < GPU_OUTCOMES) {
        one.outcomes[request->kind & GPU_PACKET_TYPE][outcome] = 1;
    }
    gpu_gather_lookups(&one, level == SIM_LEVEL_L1 ? &share->sms[unit] : &share->slices[unit],
                       level == SIM_LEVEL_L1 ? &share->l1 : &share->l2);
}

static int by_time(const void *left, const void *right)
{
    const gpu_logged *a = left;
    const gpu_logged *b = right;
    if (a->access.cycle != b->access.cycle) {
        return a->access.cycle < b->access.cycle ? -1 : 1;
    }
    /* Only the order within one cache or channel is the same on any number of threads. */
    if (a->access.level != b->access.level) {
        return a->access.level < b->access.level ? -1 : 1;
    }
    if (a->access.unit != b->access.unit) {
        return a->access.unit < b->access.unit ? -1 : 1;
    }
    return (a->order > b->order) - (a->order < b->order);
}

void gpu_memory_flush_log(gpu_memory *memory, struct sim_run *run, uint64_t cycle)
{
    gpu_tally *tally = memory->tally;
    if (!tally->logs) {
        return;
    }
    for (uint32_t i = 1; i < memory->tally_count; i++) {
        tpk_buffer *log = &memory->tallies[i]->log;
        tpk_put_bytes(&tally->log, log->data, log->size);
        tally->log.failed |= log->failed;
        log->size = 0;
    }
    memory->heap->failed |= tally->log.failed;
    gpu_logged *entries = (gpu_logged *)tally->log.data;
    const size_t count = tally->log.size / sizeof *entries;
    if (count == 0) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        entries[i].order = i;
    }
    qsort(entries, count, sizeof *entries, by_time);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (entries[i].access.cycle < cycle) {
            sim_log_access(run, &entries[i].access);
        } else {
            entries[kept++] = entries[i];
        }
    }
    tally->log.size = kept * sizeof *entries;
}

void gpu_count_null_lanes(gpu_tally *tally, uint64_t lanes, uint64_t pc)
{
    if (lanes != 0) {
        tally->first_null_pc = tally->null_lanes == 0 ? pc : min64(tally->first_null_pc, pc);
        tally->null_lanes += lanes;
    }
}

void gpu_give_memory_notices(const gpu_tally *tally, struct sim_run *run)
{
    if (tally->null_lanes != 0) {
        sim_notice(run,
                   "%" PRIu64
                   " active %s address 0 and made no request; the first is at pc 0x%04" PRIx64,
                   tally->null_lanes, tally->null_lanes == 1 ? "lane had" : "lanes had",
                   tally->first_null_pc);
    }
    if (tally->copies_are_news && tally->counters.l2_own.copy_hits != 0) {
        sim_notice(run,
                   "copies from the host gave %" PRIu64
                   " L2 hits, which Accel-Sim 1.x misses because"
                   " it cuts their addresses to 32 bits; -gpgpu_perf_sim_memcpy 0 matches it",
                   tally->counters.l2_own.copy_hits);
    }
}
