/* Builds the caches for a run. A core's are made when it is first used. */
#include <stdlib.h>

#include "functional/system.h"
#include "memory/bits.h"

static tpk_status start_policy(struct sim_run *run, struct functional_level *level, size_t number,
                               tpk_policy_kind kind, tpk_error *error)
{
    const struct functional_system *system = run->model;
    const struct functional_cache_config *config = &system->config.caches[number];
    const bool replaces = kind == TPK_POLICY_REPLACEMENT;
    struct policy_choice choice;
    if (policy_choose(run->policies, kind, replaces ? config->replacement : config->prefetcher,
                      &choice, error) != TPK_OK ||
        policy_group_start(replaces ? &level->replacement : &level->prefetcher, &choice,
                           level->count, config->line_bytes, error) != TPK_OK) {
        tpk_prefix_error(error, "--%s-%s", functional_level_names[number],
                         replaces ? "replacement" : "prefetcher");
        return error->status;
    }
    return TPK_OK;
}

static tpk_status make_levels(struct sim_run *run, tpk_error *error)
{
    struct functional_system *system = run->model;
    const enum sim_level shared =
        system->config.caches[SIM_LEVEL_L3].size > 0 ? SIM_LEVEL_L3 : SIM_LEVEL_L2;
    for (size_t number = 0; number < FUNCTIONAL_LEVELS; number++) {
        struct functional_level *level = &system->levels[number];
        if (system->config.caches[number].size == 0) {
            continue;
        }
        const size_t count = number == shared ? 1 : system->core_count;
        if ((level->caches = calloc(count, sizeof *level->caches)) == NULL) {
            return tpk_fail_memory(error);
        }
        level->count = count;
        TPK_TRY(start_policy(run, level, number, TPK_POLICY_REPLACEMENT, error));
        TPK_TRY(start_policy(run, level, number, TPK_POLICY_PREFETCHER, error));
    }
    return TPK_OK;
}

/* Gives a core's cache at a level, above `below`; `below` itself if the level is left out. */
static struct functional_cache *cache_over(struct functional_system *system, enum sim_level number,
                                           size_t core, struct functional_cache *below)
{
    struct functional_level *level = &system->levels[number];
    if (level->count == 0 || below == NULL) {
        return below;
    }
    const size_t unit = core % level->count;
    struct functional_cache *cache = &level->caches[unit];
    if (cache->below != NULL) {
        return cache;
    }
    *cache = (struct functional_cache){.config = system->config.caches[number],
                                       .origin = &system->origin,
                                       .below = below,
                                       .level = number,
                                       .unit = (uint32_t)unit};
    return functional_cache_init(cache, &level->replacement.members[unit],
                                 &level->prefetcher.members[unit], system->config.finds_optimum)
               ? cache
               : NULL;
}

tpk_status functional_enter_core(struct functional_system *system, size_t number, tpk_error *error)
{
    struct functional_core *core = &system->cores[number];
    system->origin.core = (uint32_t)number;
    if (core->data_side == NULL) {
        struct functional_cache *l3 = cache_over(system, SIM_LEVEL_L3, number, &system->memory);
        struct functional_cache *l2 = cache_over(system, SIM_LEVEL_L2, number, l3);
        core->fetch_side = cache_over(system, SIM_LEVEL_L1I, number, l2);
        core->data_side = cache_over(system, SIM_LEVEL_L1, number, l2);
    }
    return core->fetch_side != NULL && core->data_side != NULL ? TPK_OK : tpk_fail_memory(error);
}

static tpk_status create(struct sim_run *run, tpk_error *error)
{
    struct functional_system *system = calloc(1, sizeof *system);
    if (system == NULL) {
        return tpk_fail_memory(error);
    }
    run->model = system;
    run->machine = "caches without timing";
    TPK_TRY(functional_configure(run, &system->config, error));
    system->origin.run = run;
    system->memory = (struct functional_cache){.newest = &system->no_line,
                                               .newest_bits = 1,
                                               .origin = &system->origin,
                                               .level = SIM_LEVEL_DRAM};
    system->has_threads = run->core_count == 1 && functional_has_threads(run->stream);
    system->core_count =
        system->has_threads ? system->config.thread_cores : max64(run->core_count, 1);
    system->cores = calloc(system->core_count, sizeof *system->cores);
    system->feeds = calloc(system->core_count, sizeof *system->feeds);
    if (system->cores == NULL || system->feeds == NULL) {
        return tpk_fail_memory(error);
    }
    TPK_TRY(make_levels(run, error));
    sim_register_totals(run, &(struct sim_totals){.cycles = &system->steps,
                                                  .ticks = &system->no_time,
                                                  .instructions = &system->instructions,
                                                  .operations = &system->instructions,
                                                  .ticks_per_second = 1e12});
    functional_register_statistics(system, run->stats);
    return TPK_OK;
}

static void settle(struct sim_run *run, uint64_t cycle)
{
    (void)cycle;
    functional_sum(run->model);
}

static void destroy(struct sim_run *run)
{
    struct functional_system *system = run->model;
    for (struct functional_level *level = system->levels;
         level < system->levels + FUNCTIONAL_LEVELS; level++) {
        for (size_t unit = 0; unit < level->count; unit++) {
            functional_cache_free(&level->caches[unit]);
        }
        policy_group_free(&level->replacement);
        policy_group_free(&level->prefetcher);
        free(level->caches);
    }
    for (size_t core = 0; core < system->feed_count; core++) {
        functional_feed_close(&system->feeds[core]);
    }
    tpk_map_free(&system->cores_by_thread);
    pc_table_free(&system->pcs);
    free(system->feeds);
    free(system->cores);
    free(system);
}

const struct sim_model sim_functional_model = {
    .options = &functional_options,
    .create = create,
    .simulate = functional_simulate,
    .settle = settle,
    .destroy = destroy,
};
