/* A CPU's counts by pc, for the replay and the caches without timing. Zeroed, it must be cleared
 * before its first use. */
#ifndef SIM_MEMORY_PCS_H
#define SIM_MEMORY_PCS_H

#include "sim.h"
#include "util/array.h"
#include "util/bits.h"
#include "util/map.h"

/* The data accesses of one instruction, by sim_level. */
struct pc_counts {
    uint64_t pc, executions;
    uint64_t accesses[SIM_LEVEL_DRAM], misses[SIM_LEVEL_DRAM];
};

enum { PC_TABLE_RECENT = 1 << 14 };

struct pc_table {
    tpk_buffer counts; /* of pc_counts; it fails if memory runs out */
    tpk_map places;
    uint32_t recent_places[PC_TABLE_RECENT]; /* by the pc's low bits; they spare most searches */
};

void pc_table_clear(struct pc_table *table);
void pc_table_free(struct pc_table *table);

/* Gives the run the counts so far, and clears them. */
void pc_table_hand_in(struct pc_table *table, struct sim_run *run);

uint32_t pc_table_find_place(struct pc_table *table, uint64_t pc);

/* The first place takes the counts that nobody wants. */
TPK_INLINE struct pc_counts *pc_table_discards(const struct pc_table *table)
{
    return TPK_ITEMS(struct pc_counts, table->counts);
}

/* It lasts until the next call. */
TPK_INLINE struct pc_counts *pc_table_find(struct pc_table *table, bool is_wanted, uint64_t pc)
{
    uint32_t *place = &table->recent_places[pc % PC_TABLE_RECENT];
    if (!is_wanted) {
        return pc_table_discards(table);
    }
    if (TPK_UNLIKELY(*place == 0 || pc_table_discards(table)[*place].pc != pc)) {
        *place = pc_table_find_place(table, pc);
    }
    return &pc_table_discards(table)[*place];
}

#endif
