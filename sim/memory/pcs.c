#include "memory/pcs.h"

static void append(struct pc_table *table, uint64_t pc)
{
    tpk_put_bytes(&table->counts, &(struct pc_counts){.pc = pc}, sizeof(struct pc_counts));
}

void pc_table_clear(struct pc_table *table)
{
    table->counts.size = 0;
    append(table, 0);
    memset(table->recent_places, 0, sizeof table->recent_places);
    tpk_map_clear(&table->places);
}

void pc_table_free(struct pc_table *table)
{
    tpk_map_free(&table->places);
    tpk_buffer_free(&table->counts);
}

uint32_t pc_table_find_place(struct pc_table *table, uint64_t pc)
{
    const uint64_t known = tpk_map_get(&table->places, pc);
    if (known != 0) {
        return (uint32_t)known;
    }
    const size_t place = TPK_ITEM_COUNT(struct pc_counts, table->counts);
    append(table, pc);
    table->counts.failed = table->counts.failed || !tpk_map_put(&table->places, pc, place);
    return table->counts.failed ? 0 : (uint32_t)place;
}

void pc_table_hand_in(struct pc_table *table, struct sim_run *run)
{
    for (size_t place = 1; place < TPK_ITEM_COUNT(struct pc_counts, table->counts); place++) {
        const struct pc_counts *counts = &pc_table_discards(table)[place];
        sim_count_instruction(
            run, &(struct sim_instruction){
                     counts->pc, "",
                     .counters = {[SIM_PC_EXECUTIONS] = counts->executions,
                                  [SIM_PC_L1_ACCESSES] = counts->accesses[SIM_LEVEL_L1],
                                  [SIM_PC_L1_MISSES] = counts->misses[SIM_LEVEL_L1],
                                  [SIM_PC_L2_ACCESSES] = counts->accesses[SIM_LEVEL_L2],
                                  [SIM_PC_L2_MISSES] = counts->misses[SIM_LEVEL_L2]}});
    }
    pc_table_clear(table);
}
