#include "cpu/system.h"

#include <string.h>

/* gem5's first three requestors are not parts of the system. */
static const char *const fixed_requestors[] = {"writebacks", "functional", "interrupt"};

struct builder {
    struct cpu_system *system;
    struct stats_registry *stats; /* keeps the names */
    uint16_t next_requestor;
};

static uint32_t count_requestors(const struct cpu_config *config, const struct sim_run *run)
{
    uint32_t count = TPK_COUNT_OF(fixed_requestors);
    for (uint32_t core = 0; core < config->counts[CPU_CORE]; core++) {
        count += cpu_is_elastic(run, core) ? CPU_SIDES : 1;
    }
    for (enum cpu_role role = 0; role < CPU_ROLES; role++) {
        for (uint32_t i = 0; cpu_is_cache(role) && i < config->counts[role]; i++) {
            count += cpu_cache_prefetches(&config->parts[role][i].cache);
        }
    }
    return count;
}

/* Its name leaves out that of the system. */
static uint16_t add_requestor(struct builder *builder, const struct cpu_part *part, const char *end)
{
    const char *system = builder->system->config.system_name;
    const size_t length = strlen(system);
    const bool is_inside = strncmp(part->name, system, length) == 0 && part->name[length] == '.';
    builder->system->requestor_names[builder->next_requestor] =
        stats_keep(builder->stats, "%s%s", part->name + (is_inside ? length + 1 : 0), end);
    return builder->next_requestor++;
}

static void build_source(struct builder *builder, const struct cpu_part *part, bool is_elastic)
{
    struct cpu_source *source = &builder->system->sources[part->unit];
    const uint16_t core = (uint16_t)part->unit;
    struct cpu_origin origins[CPU_SIDES];
    origins[CPU_SIDE_FETCH] =
        (struct cpu_origin){add_requestor(builder, part, is_elastic ? ".inst" : ""), core};
    origins[CPU_SIDE_DATA] = is_elastic
                                 ? (struct cpu_origin){add_requestor(builder, part, ".data"), core}
                                 : origins[CPU_SIDE_FETCH];
    source->part = part;
    source->is_elastic = is_elastic;
    cpu_core_init(&source->core, &part->core, builder->system->config.line_bytes,
                  origins[CPU_SIDE_DATA]);
    cpu_player_init(&source->player, origins);
    source->player.ignores_responses =
        is_elastic && part->fetch_link.to != NULL && part->fetch_link.to->role == CPU_L1I;
}

/* The links that lead to a crossbar, and the greatest of their slots. */
static uint32_t count_inputs(const struct cpu_config *config, const struct cpu_part *crossbar,
                             uint32_t below_slot, uint32_t *last_slot)
{
    uint32_t count = 0;
    for (enum cpu_role role = 0; role < crossbar->role; role++) {
        for (uint32_t i = 0; i < config->counts[role] * CPU_SIDES; i++) {
            const struct cpu_part *part = &config->parts[role][i / CPU_SIDES];
            const struct cpu_link *link = i % CPU_SIDES ? &part->link : &part->fetch_link;
            if (link->to == crossbar && link->slot < below_slot) {
                count++;
                *last_slot = link->slot > *last_slot ? link->slot : *last_slot;
            }
        }
    }
    return count;
}

static void join(struct cpu_port *upper, struct cpu_port *lower)
{
    upper->peer = lower;
    lower->peer = upper;
}

static void connect_port(struct builder *builder, struct cpu_port *port,
                         const struct cpu_part *from, const struct cpu_link *link,
                         const char *port_name)
{
    struct cpu_system *system = builder->system;
    const struct cpu_part *to = link->to;
    port->name = stats_keep(builder->stats, "%s.%s", from->name, port_name);
    if (to == NULL) {
        return;
    }
    if (!cpu_is_crossbar(to->role)) {
        join(port, to->role == CPU_MEMORY ? &system->memories[to->unit].port
                                          : &system->caches[to->role][to->unit].above);
        return;
    }
    /* Inputs are in the order of their slots, which is that in which gem5 snoops. */
    struct cpu_crossbar *crossbar = &system->crossbars[to->role][to->unit];
    uint32_t unused = 0;
    const uint32_t number = count_inputs(&system->config, to, link->slot, &unused);
    crossbar->inputs[number].slot = link->slot;
    crossbar->cache_inputs |= (cpu_inputs)(port->snoop != NULL) << number;
    join(port, &crossbar->inputs[number].port);
}

static void connect_part(struct builder *builder, const struct cpu_part *part)
{
    struct cpu_system *system = builder->system;
    if (part->role == CPU_CORE) {
        struct cpu_source *source = &system->sources[part->unit];
        struct cpu_port *ports = source->player.ports;
        connect_port(builder, &ports[CPU_SIDE_FETCH], part, &part->fetch_link, "icache_port");
        connect_port(builder, source->is_elastic ? &source->core.port : &ports[CPU_SIDE_DATA], part,
                     &part->link, source->is_elastic ? "dcache_port" : "port");
    } else if (cpu_is_cache(part->role)) {
        struct cpu_cache *cache = &system->caches[part->role][part->unit];
        cache->above.name = stats_keep(builder->stats, "%s.cpu_side_port", part->name);
        connect_port(builder, &cache->below, part, &part->link, "mem_side_port");
    } else if (part->role == CPU_MEMORY) {
        struct cpu_port *port = &system->memories[part->unit].port;
        port->name = stats_keep(builder->stats, "%s.port", part->name);
        if (system->config.counts[CPU_MEMORY_BUS] > 0) {
            struct cpu_crossbar_output *output =
                &system->crossbars[CPU_MEMORY_BUS]->outputs[part->unit];
            output->memory = &part->memory;
            join(&output->port, port);
        }
    } else if (part->role != CPU_MEMORY_BUS) {
        connect_port(builder, &system->crossbars[part->role][part->unit].outputs->port, part,
                     &part->link, "mem_side_port");
    }
}

static bool has_private_caches(const struct cpu_config *config)
{
    const uint32_t *counts = config->counts;
    return counts[CPU_CORE] > 1 &&
           (counts[CPU_L1D] > 0 || counts[CPU_L2] > 1 || counts[CPU_L3] > 1);
}

static tpk_status build_role(struct builder *builder, enum cpu_role role, tpk_error *error)
{
    struct cpu_system *system = builder->system;
    struct cpu_engine *engine = &system->engine;
    const struct cpu_config *config = &system->config;
    uint32_t channels = 0;
    for (uint32_t i = 0; i < config->counts[role] && !engine->lacks_memory; i++) {
        const struct cpu_part *part = &config->parts[role][i];
        if (role == CPU_CORE) {
            build_source(builder, part, cpu_is_elastic(engine->run, i));
        } else if (role == CPU_MEMORY) {
            TPK_TRY(cpu_memory_init(&system->memories[i], engine, part, channels, error));
            channels += part->memory.channel_count;
        } else if (cpu_is_cache(role)) {
            const uint16_t requestor = cpu_cache_prefetches(&part->cache)
                                           ? add_requestor(builder, part, ".prefetcher")
                                           : 0;
            TPK_TRY(cpu_cache_init(&system->caches[role][i], engine, part, config->line_bytes,
                                   requestor, error));
            system->caches[role][i].has_rivals = has_private_caches(config);
        } else {
            uint32_t last_slot = 0;
            const uint32_t inputs = count_inputs(config, part, UINT32_MAX, &last_slot);
            cpu_crossbar_init(&system->crossbars[role][i], engine, part, config->line_bytes, inputs,
                              last_slot + 1,
                              role == CPU_MEMORY_BUS ? config->counts[CPU_MEMORY] : 1);
        }
    }
    return engine->lacks_memory ? tpk_fail_memory(error) : TPK_OK;
}

tpk_status cpu_system_build(struct cpu_system *system, struct sim_run *run, tpk_error *error)
{
    const struct cpu_config *config = &system->config;
    struct cpu_engine *engine = &system->engine;
    cpu_engine_init(engine, run, config->parts[CPU_CORE]->core.clock);
    engine->requestors = count_requestors(config, run);
    system->last_derived = &system->derived;
    system->requestor_names = stats_allocate(run->stats, engine->requestors * sizeof(char *));
    if (system->requestor_names == NULL) {
        return tpk_fail_memory(error);
    }
    memcpy(system->requestor_names, fixed_requestors, sizeof fixed_requestors);
    struct builder builder = {system, run->stats, TPK_COUNT_OF(fixed_requestors)};
    system->sources = cpu_allocate(engine, config->counts[CPU_CORE], sizeof *system->sources);
    system->memories = cpu_allocate(engine, config->counts[CPU_MEMORY], sizeof *system->memories);
    for (enum cpu_role role = 0; role < CPU_ROLES; role++) {
        if (cpu_is_cache(role)) {
            system->caches[role] =
                cpu_allocate(engine, config->counts[role], sizeof(struct cpu_cache));
        } else if (cpu_is_crossbar(role)) {
            system->crossbars[role] =
                cpu_allocate(engine, config->counts[role], sizeof(struct cpu_crossbar));
        }
        TPK_TRY(build_role(&builder, role, error));
    }
    for (enum cpu_role role = 0; role < CPU_ROLES; role++) {
        for (uint32_t i = 0; i < config->counts[role]; i++) {
            connect_part(&builder, &config->parts[role][i]);
        }
    }
    return TPK_OK;
}

tpk_status cpu_system_check(const struct cpu_system *system, tpk_error *error)
{
    for (enum cpu_role role = 0; role < CPU_ROLES; role++) {
        for (uint32_t i = 0; cpu_is_cache(role) && i < system->config.counts[role]; i++) {
            TPK_TRY(policy_group_check(&system->caches[role][i].replacement, error));
            TPK_TRY(policy_group_check(&system->caches[role][i].prefetch_policy, error));
        }
    }
    for (uint32_t i = 0; i < system->config.counts[CPU_MEMORY]; i++) {
        TPK_TRY(policy_group_check(&system->memories[i].schedulers, error));
    }
    return TPK_OK;
}

void cpu_system_free(struct cpu_system *system)
{
    for (enum cpu_role role = 0; role < CPU_ROLES; role++) {
        for (uint32_t i = 0; i < system->config.counts[role]; i++) {
            if (role == CPU_CORE && system->sources != NULL) {
                cpu_core_free(&system->sources[i].core);
                tpk_reader_close(system->sources[i].fetch_reader);
            } else if (role == CPU_MEMORY && system->memories != NULL) {
                cpu_memory_free(&system->memories[i]);
            } else if (system->caches[role] != NULL) {
                cpu_cache_free(&system->caches[role][i]);
            } else if (system->crossbars[role] != NULL) {
                cpu_crossbar_free(&system->crossbars[role][i]);
            }
        }
    }
    cpu_engine_free(&system->engine);
}
