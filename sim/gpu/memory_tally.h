/* Where the parts of the GPU record what they do: totals, counts by instruction, and the log. */
#ifndef SIM_GPU_MEMORY_TALLY_H
#define SIM_GPU_MEMORY_TALLY_H

#include "gpu/memory_counters.h"
#include "gpu/packet.h"
#include "util/bits.h"
#include "util/buffer.h"

typedef uint64_t gpu_pc_counters[SIM_PC_COUNTERS];

struct gpu_ops;

typedef struct gpu_tally {
    struct gpu_counters counters;
    gpu_pc_counters *pcs;             /* by op index; NULL if not wanted */
    const struct gpu_ops *const *ops; /* the table of each SM */
    /* In place of `pcs`, for a lane of slices: its lookups, for each lane of SMs to count. A note
     * is an op's index times two, plus one for a miss. */
    tpk_buffer *notes;
    const uint8_t *lanes; /* of each SM */
    /* NULL unless kernels overlap: what each running kernel has counted, by its place. The counters
     * of L1s and slices are the same for all tallies, as each has one lane. */
    struct gpu_counters *shares;
    bool logs;
    tpk_buffer log;                     /* of gpu_logged, not yet in order */
    uint64_t null_lanes, first_null_pc; /* the lowest */
    bool copies_are_news; /* L2 hits on copied data deserve a notice: the GPU is Accel-Sim's */
} gpu_tally;

typedef struct gpu_logged {
    struct sim_access access;
    size_t order;
} gpu_logged;

/* `packet` is a request, so its `from` is the SM. */
void gpu_log(gpu_tally *tally, uint64_t cycle, enum sim_level level, uint32_t unit,
             gpu_packet packet, const char *outcome);

const char *gpu_outcome_name(enum gpu_outcome outcome);

/* That of the kernel which the op belongs to. */
struct gpu_counters *gpu_share_of(const gpu_tally *tally, const struct gpu_ops *ops, uint32_t op);

/* Adds to a member of the counters, for the op with that index in `ops` or for GPU_NO_OP. */
#define GPU_COUNT(tally, ops, op, member, amount)                         \
    do {                                                                  \
        (tally)->counters.member += (amount);                             \
        if (TPK_UNLIKELY((tally)->shares != NULL) && (op) != GPU_NO_OP) { \
            gpu_share_of(tally, ops, op)->member += (amount);             \
        }                                                                 \
    } while (0)

#define GPU_COUNT_REQUEST(tally, request, member, amount) \
    GPU_COUNT(tally, (tally)->ops[(request)->from], (request)->op, member, amount)

/* Adds what one request has done in one L1 or slice to its kernel's share. */
void gpu_share_lookup(const gpu_tally *tally, enum sim_level level, uint32_t unit,
                      const gpu_packet *request, unsigned outcome, uint64_t waited);

TPK_INLINE void gpu_count_pc(gpu_tally *tally, uint32_t op, enum sim_pc_counter counter,
                             uint64_t amount)
{
    if (tally->pcs != NULL) {
        tally->pcs[op][counter] += amount;
    }
}

/* `cache` is the counters of one L1 or one slice. */
TPK_INLINE void gpu_count_lookup(gpu_tally *tally, enum sim_level level,
                                 struct gpu_cache_counters *cache, uint32_t unit,
                                 const gpu_packet *request, enum gpu_outcome outcome,
                                 uint64_t cycle)
{
    cache->outcomes[request->kind & GPU_PACKET_TYPE][outcome]++;
    if (tally->pcs != NULL && request->op != GPU_NO_OP) {
        const bool first_level = level == SIM_LEVEL_L1;
        uint64_t *counters = tally->pcs[request->op];
        counters[first_level ? SIM_PC_L1_ACCESSES : SIM_PC_L2_ACCESSES]++;
        counters[first_level ? SIM_PC_L1_MISSES : SIM_PC_L2_MISSES] += outcome >= GPU_MISS;
        if (TPK_UNLIKELY(tally->shares != NULL)) {
            gpu_share_lookup(tally, level, unit, request, outcome, 0);
        }
    } else if (level == SIM_LEVEL_L2 && tally->notes != NULL && request->op != GPU_NO_OP) {
        const uint32_t note = request->op * 2 + (outcome >= GPU_MISS);
        tpk_put_bytes(&tally->notes[tally->lanes[request->from]], &note, sizeof note);
        if (TPK_UNLIKELY(tally->shares != NULL)) {
            gpu_share_lookup(tally, level, unit, request, outcome, 0);
        }
    }
    if (TPK_UNLIKELY(tally->logs)) {
        gpu_log(tally, cycle, level, unit, *request, gpu_outcome_name(outcome));
    }
}

/* The same for the cycles in which a request found no room. */
TPK_INLINE void gpu_count_wait(gpu_tally *tally, enum sim_level level,
                               struct gpu_cache_counters *cache, uint32_t unit,
                               const gpu_packet *request, uint64_t cycles)
{
    cache->reservation_fails[request->kind & GPU_PACKET_TYPE] += cycles;
    if (TPK_UNLIKELY(tally->shares != NULL) && cycles != 0 && request->op != GPU_NO_OP) {
        gpu_share_lookup(tally, level, unit, request, GPU_OUTCOMES, cycles);
    }
}

/* Moves what one L1 or one slice has counted into its own totals and those of its level. */
void gpu_gather_lookups(struct gpu_cache_counters *cache, struct gpu_unit_counters *unit,
                        struct gpu_cache_counters *level);

/* `pc` is that of an instruction with that many. */
void gpu_count_null_lanes(gpu_tally *tally, uint64_t lanes, uint64_t pc);

void gpu_give_memory_notices(const gpu_tally *tally, struct sim_run *run);

/* Hands the run the logged lookups from before `cycle`, in order of time. */
void gpu_memory_flush_log(struct gpu_memory *memory, struct sim_run *run, uint64_t cycle);

#endif
