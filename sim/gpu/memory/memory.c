/* Building the memory system, and sharing it out among lanes. */
#include "gpu/memory/memory.h"

#include "gpu/ops.h"

enum {
    GATE_HEADROOM = 4, /* a slice takes a packet only with room for a whole line's sectors */
    ROUTER_CYCLES = 5,
};

/* No part may need to know what another does in the same window. */
static uint32_t choose_window(const gpu_memory *memory)
{
    const gpu_config *config = memory->config;
    const uint64_t crossings = min64(config->crossbar.output_buffer, GPU_MAX_WINDOW);
    const uint64_t crossing =
        memory->has_network ? GPU_MAX_WINDOW : gpu_cycle_of(crossings * memory->crossbar_period);
    return (uint32_t)max64(1, min64(min64(config->l2.rop_latency, GPU_MAX_WINDOW), crossing));
}

/* The crossbar empties these queues a window later, so a depth must cover a window's packets. */
static void choose_depths(gpu_memory *memory)
{
    const gpu_config *config = memory->config;
    const uint32_t per_window = (uint32_t)gpu_fine(memory->window) /
                                (uint32_t)min64(memory->crossbar_period, GPU_FINE_CYCLE);
    memory->sm_outbox_depth = (uint32_t)max64(
        config->crossbar.input_buffer + config->l1.cache.miss_queue, 2 * (uint64_t)per_window);
    memory->reply_depth = config->crossbar.input_buffer + config->l2.to_crossbar_queue + per_window;
    memory->gate_depth =
        (uint32_t)max64(config->l2.from_crossbar_queue, GATE_HEADROOM + 1) - GATE_HEADROOM;
}

static void make_crossbars(gpu_memory *memory, gpu_heap *heap)
{
    const gpu_config *config = memory->config;
    const uint32_t slices = memory->map.slices;
    const uint32_t period = memory->crossbar_period;
    gpu_crossbar_init(&memory->requests, heap,
                      &(gpu_crossbar_shape){
                          .inputs = config->sms,
                          .outputs = slices,
                          .period = period,
                          .buffer = (uint32_t)max64(config->crossbar.output_buffer,
                                                    (GPU_FINE_CYCLE + period - 1) / period),
                          .departure_delay = gpu_fine(config->l2.rop_latency) + memory->l2_period,
                      });
    /* An SM always takes its replies. */
    gpu_crossbar_init(&memory->replies, heap,
                      &(gpu_crossbar_shape){.inputs = slices,
                                            .outputs = config->sms,
                                            .period = period,
                                            .buffer = UINT32_MAX,
                                            .shares_outputs = config->sms_per_cluster > 1});
    /* Accel-Sim's files for BookSim describe one router, with a pipeline and one virtual channel.
     */
    const bool is_router = config->crossbar.mode == GPU_BOOKSIM && !memory->has_network;
    memory->requests.sends_once = memory->replies.sends_once = is_router;
    memory->router_delay = is_router ? ROUTER_CYCLES * period : 0;
    if (memory->has_network) {
        gpu_network_init(&memory->to_slices, heap, slices);
        gpu_network_init(&memory->to_sms, heap, config->sms);
    }
}

static void make_slices_and_channels(gpu_memory *memory, gpu_heap *heap)
{
    const gpu_address_map *map = &memory->map;
    memory->slices = gpu_heap_take(heap, map->slices, sizeof *memory->slices);
    memory->awake = gpu_heap_take(heap, map->channels, sizeof *memory->awake);
    memory->channels = gpu_heap_take(heap, map->channels, sizeof *memory->channels);
    for (uint32_t i = 0; i < map->channels && !heap->failed; i++) {
        gpu_channel *channel = &memory->channels[i];
        channel->number = (uint16_t)i;
        channel->slices = &memory->slices[i << map->slice_bits];
        channel->credit_at = gpu_heap_take(heap, memory->credits, sizeof *channel->credit_at);
    }
    for (uint32_t i = 0; i < map->slices && !heap->failed; i++) {
        gpu_slice *slice = &memory->slices[i];
        slice->number = (uint16_t)i;
        slice->channel = (uint16_t)(i >> map->slice_bits);
        slice->twin = memory->link_delay != 0 ? &memory->slices[i ^ bit(map->slice_bits)] : NULL;
        slice->requests = &memory->requests.outputs[i];
        slice->misses = gpu_ring_make(heap, sizeof(gpu_transfer));
        slice->fills = gpu_ring_make(heap, sizeof(gpu_transfer));
    }
}

static void connect_lanes(gpu_memory *memory)
{
    for (uint32_t i = 0; i < memory->map.slices; i++) {
        gpu_slice *slice = &memory->slices[i];
        const uint32_t group = slice->channel / memory->group_size;
        slice->lane = 0;
        while (gpu_first_group(memory, slice->lane + 1) <= group) {
            slice->lane++;
        }
        slice->tally =
            memory->sm_lane_count > 1 ? &memory->lanes[slice->lane].tally : memory->tally;
        slice->replies = memory->has_network ? gpu_network_boxes(&memory->to_sms, slice->lane)
                                             : &memory->replies.inputs[i].queue;
        memory->channels[slice->channel].tally = slice->tally;
    }
}

bool gpu_memory_set_lanes(gpu_memory *memory, gpu_tally *const *sm_tallies, uint32_t sm_lanes,
                          uint32_t lanes)
{
    if (memory->lanes == NULL &&
        (memory->lanes = gpu_heap_reserve(memory->heap, GPU_MAX_LANES, sizeof *memory->lanes)) ==
            NULL) {
        return false;
    }
    memory->sm_lane_count = memory->tally_count = sm_lanes;
    memory->lane_count =
        (uint32_t)min64(min64(lanes, GPU_MAX_LANES), memory->map.channels / memory->group_size);
    memcpy(memory->tallies, sm_tallies, sm_lanes * sizeof(gpu_tally *));
    for (uint32_t i = 0; sm_lanes > 1 && i < memory->lane_count; i++) {
        gpu_tally *tally = memory->tallies[memory->tally_count++] = &memory->lanes[i].tally;
        tally->logs = memory->tally->logs;
        tally->ops = memory->ops;
        tally->lanes = memory->sm_lanes;
        tally->notes = memory->ops[0]->counts_pcs ? memory->lanes[i].notes : NULL;
    }
    for (uint32_t i = 1; i < memory->tally_count; i++) {
        gpu_memory_give_shares(memory, memory->tallies[i]);
    }
    for (uint32_t sm = 0; sm < memory->config->sms; sm++) {
        memory->sm_lanes[sm] = (uint8_t)(sm / GPU_LANE_STRIPE % sm_lanes);
    }
    gpu_network_set_lanes(&memory->to_slices, sm_lanes);
    gpu_network_set_lanes(&memory->to_sms, memory->lane_count);
    gpu_network_set_lanes(&memory->prefetches, memory->lane_count);
    if (!memory->heap->failed) {
        connect_lanes(memory);
    }
    return !memory->heap->failed;
}

void gpu_memory_init(gpu_memory *memory, gpu_heap *heap, const gpu_config *config, gpu_tally *tally)
{
    const gpu_clocks *clocks = &config->clocks;
    memory->config = config;
    memory->tally = tally;
    memory->heap = heap;
    memory->l2_period = gpu_period(clocks->l2_mhz / clocks->core_mhz);
    memory->crossbar_period = gpu_period(clocks->crossbar_mhz / clocks->core_mhz);
    memory->has_network = config->crossbar.credits != 0;
    memory->lane_count = memory->sm_lane_count = memory->tally_count = 1;
    memory->tallies[0] = tally;
    memory->l1.ops = memory->l2.ops = memory->ops;
    memory->row_hits_first = config->dram.row_hits_first;
    memory->window = choose_window(memory);
    memory->link_delay = (uint32_t)gpu_fine(config->l2.link_latency);
    memory->group_size = memory->link_delay != 0 ? 2 : 1;
    memory->step = (uint32_t)max64(config->dram.latency, 1);
    if (memory->link_delay != 0) {
        memory->step = (uint32_t)min64(memory->step, config->l2.link_latency);
    }
    const uint64_t port_bytes = config->l2.cache.enabled ? config->l2.cache.port_bytes : UINT8_MAX;
    memory->hit_period =
        (uint32_t)((bit(GPU_SECTOR_BITS) + port_bytes - 1) / port_bytes) * memory->l2_period;
    tally->copies_are_news = !memory->has_network;
    gpu_address_map_init(&memory->map, &config->address, config->dram.timing.banks);
    memory->l2.slices = &memory->map;
    gpu_cache_level_init(&memory->l1, &config->l1.cache, config->sms, heap);
    gpu_cache_level_init(&memory->l2, &config->l2.cache, memory->map.slices, heap);
    gpu_channel_configure(memory);
    choose_depths(memory);
    for (uint32_t sm = 0; sm < config->sms; sm++) {
        memory->ports[sm] = (uint16_t)(sm / config->sms_per_cluster);
    }
    make_crossbars(memory, heap);
    make_slices_and_channels(memory, heap);
    if (!heap->failed) {
        connect_lanes(memory);
    }
}

tpk_status gpu_memory_start_policies(gpu_memory *memory, const struct policy_registry *registry,
                                     tpk_error *error)
{
    const gpu_config *config = memory->config;
    const uint32_t slices = memory->map.slices;
    TPK_TRY(gpu_cache_level_start(&memory->l1, &config->l1.choices, registry, error));
    TPK_TRY(gpu_cache_level_start(&memory->l2, &config->l2.choices, registry, error));
    TPK_TRY(gpu_start_policy(&memory->dram_schedulers, registry, TPK_POLICY_DRAM_SCHEDULER,
                             "dram-scheduler", config->dram.scheduler, memory->map.channels, 0,
                             error));
    if (memory->dram_schedulers.count != 0) {
        memory->row_hits_first = memory->dram_schedulers.members->policy != &policy_fcfs;
    }
    /* As in Accel-Sim, the one queue of FCFS takes the writes too. */
    memory->dram_timing.write_high *= memory->row_hits_first;
    if (memory->l2.prefetches) {
        gpu_network_init(&memory->prefetches, memory->heap, slices);
    }
    return memory->heap->failed ? tpk_fail_memory(error) : TPK_OK;
}

tpk_status gpu_memory_check_policies(const gpu_memory *memory, tpk_error *error)
{
    TPK_TRY(policy_group_check(&memory->l1.replacements, error));
    TPK_TRY(policy_group_check(&memory->l1.prefetchers, error));
    TPK_TRY(policy_group_check(&memory->l2.replacements, error));
    TPK_TRY(policy_group_check(&memory->l2.prefetchers, error));
    return policy_group_check(&memory->dram_schedulers, error);
}

void gpu_memory_free(gpu_memory *memory)
{
    for (uint32_t i = 0; memory->channels != NULL && i < memory->map.channels; i++) {
        dram_free(&memory->channels[i].dram);
    }
    for (uint32_t i = 0; memory->lanes != NULL && i < GPU_MAX_LANES; i++) {
        tpk_buffer_free(&memory->lanes[i].tally.log);
        for (uint32_t sm_lane = 0; sm_lane < GPU_MAX_LANES; sm_lane++) {
            tpk_buffer_free(&memory->lanes[i].notes[sm_lane]);
        }
    }
    policy_group_free(&memory->dram_schedulers);
    gpu_cache_level_free(&memory->l1);
    gpu_cache_level_free(&memory->l2);
}
