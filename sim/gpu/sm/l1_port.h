/* How the memory unit passes an instruction's sectors to L1's banks or to the crossbar. */
#ifndef SIM_GPU_SM_L1_PORT_H
#define SIM_GPU_SM_L1_PORT_H

#include "gpu/sm/sm.h"

TPK_INLINE gpu_sector_chunk *gpu_chunk_at(const gpu_sm *sm, uint32_t number)
{
    return (gpu_sector_chunk *)sm->memory_unit.chunks.items + number;
}

TPK_INLINE bool gpu_outbox_is_full(const gpu_sm *sm)
{
    const gpu_memory *memory = sm->context->memory;
    return memory->l1_shape.has_network ? sm->l1.unanswered >= memory->l1_shape.credits
                                        : gpu_ring_size(sm->l1.outbox) >= memory->sm_outbox_depth;
}

/* At a fine time. The network stamps a packet with the time at which its slice can look it up. */
TPK_INLINE gpu_packet *gpu_send(gpu_sm *sm, const gpu_packet *request, uint64_t time)
{
    gpu_memory *memory = sm->context->memory;
    const uint32_t home = gpu_slice_of(&memory->map, request->address);
    gpu_ring *queue = sm->l1.outbox;
    if (memory->l1_shape.has_network) {
        const bool goes_home = (request->kind & (GPU_PACKET_WRITE | GPU_PACKET_ATOMIC)) != 0;
        queue += goes_home ? home : gpu_near_slice(memory, home, sm->number);
        time += memory->requests.shape.departure_delay +
                (goes_home && gpu_is_far(memory, home, sm->number) ? memory->link_delay : 0);
    }
    gpu_packet *packet = gpu_push_packet(memory->heap, queue);
    *packet = *request;
    packet->time = time + (uint64_t)memory->l1_shape.send_delay;
    packet->to = (uint16_t)home;
    sm->l1.unanswered++;
    return packet;
}

/* These three return how many sectors they could pass on. The first goes at the port's rate. */
TPK_INLINE uint32_t pass_to_crossbar(gpu_sm *sm, gpu_packet *packet, const tpk_sector *sectors,
                                     uint32_t count)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    uint64_t time = gpu_fine(unit->cycle);
    uint32_t passed = 0;
    for (; passed < count && !gpu_outbox_is_full(sm); passed++) {
        packet->address = sectors[passed].address;
        packet->detail = sectors[passed].bytes;
        gpu_send(sm, packet, time);
        time += sm->context->memory->l1_shape.port_period;
    }
    unit->cycle = gpu_cycle_from(time);
    GPU_COUNT(sm->context->tally, sm->context->ops, packet->op, l1_skipped, passed);
    if (sm->context->config->perfect_memory) {
        sm->l1.event_at = 0;
    }
    return passed;
}

/* Puts a lookup in a bank's pipeline. */
TPK_INLINE void enter_bank(gpu_l1 *l1, unsigned number, const gpu_packet *packet, tpk_sector sector,
                           uint64_t due_at)
{
    gpu_ring *lookups = &l1->banks[number].lookups;
    const uint64_t key =
        gpu_bank_key(max64(due_at, gpu_cycle_of(l1->banks[number].free_at)), number);
    l1->due[number] = min64(l1->due[number], key | all_if(gpu_ring_size(lookups) != 0));
    gpu_packet *lookup = gpu_packet_at(lookups, lookups->tail++);
    __builtin_prefetch(cache_tags_bucket(&l1->cache.tags, sector.address >> GPU_LINE_BITS));
    *lookup = *packet;
    lookup->time = due_at;
    lookup->address = sector.address;
    lookup->detail = sector.bytes;
}

/* A real L1 has one pipeline, and an instruction's sectors are spread evenly over its cycles. */
TPK_INLINE uint32_t pass_at_pace(gpu_sm *sm, gpu_access *access, const gpu_packet *packet,
                                 const tpk_sector *sectors, uint32_t count)
{
    const gpu_l1_shape *shape = &sm->context->memory->l1_shape;
    gpu_memory_unit *unit = &sm->memory_unit;
    gpu_l1 *l1 = &sm->l1;
    const gpu_ring *lookups = &l1->banks->lookups;
    count = (uint32_t)min64(count, shape->pipeline - gpu_ring_size(lookups));
    uint64_t time = gpu_fine(unit->cycle) + access->fraction;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t room_at = gpu_packet_at(lookups, lookups->tail - shape->pipeline)->time;
        time = max64(time + access->pace, gpu_fine(room_at) + 1);
        enter_bank(l1, 0, packet, sectors[i], gpu_cycle_of(time - 1) + shape->latency);
    }
    if (count != 0) {
        l1->event_at = min64(l1->event_at, unit->cycle + shape->latency);
        unit->cycle = gpu_cycle_of(time - 1);
        access->fraction = (uint16_t)(time - gpu_fine(unit->cycle));
    }
    return count;
}

/* In order, and in each cycle one to a bank, as long as its pipeline has room. */
TPK_INLINE uint32_t pass_to_banks(gpu_sm *sm, const gpu_packet *packet, const tpk_sector *sectors,
                                  uint32_t count)
{
    const gpu_sm_context *context = sm->context;
    gpu_memory_unit *unit = &sm->memory_unit;
    gpu_l1 *l1 = &sm->l1;
    const uint32_t latency = context->memory->l1_shape.latency;
    const uint32_t shift = context->memory->l1_shape.bank_shift;
    const uint32_t last_bank = context->memory->l1_shape.banks - 1;
    const uint32_t all_banks = (uint32_t)(bit(last_bank + 1) - 1);
    uint64_t cycle = unit->cycle;
    uint64_t conflicts = 0;
    uint32_t used = unit->used_banks;
    uint32_t passed = 0;
    for (; passed < count; passed++) {
        const unsigned number = (sectors[passed].address >> shift) & last_bank;
        gpu_ring *lookups = &l1->banks[number].lookups;
        if (gpu_ring_size(lookups) == latency) {
            break;
        }
        const uint64_t room_at = gpu_packet_at(lookups, lookups->tail - latency)->time;
        const uint64_t passed_at = max64(cycle + (used >> number & 1), room_at);
        conflicts += passed_at - cycle - (used == all_banks);
        used = (used & (uint32_t)all_if(passed_at == cycle)) | (uint32_t)bit(number);
        cycle = passed_at;
        enter_bank(l1, number, packet, sectors[passed], cycle + latency);
    }
    l1->event_at = min64(l1->event_at, (unit->cycle + latency) | all_if(passed == 0));
    unit->cycle = cycle;
    unit->used_banks = used;
    GPU_COUNT(context->tally, context->ops, packet->op, l1_bank_conflicts, conflicts);
    return passed;
}

/* False if the access must wait for room. */
TPK_INLINE bool gpu_pass_sectors(gpu_sm *sm, gpu_access *access)
{
    gpu_memory_unit *unit = &sm->memory_unit;
    const bool skips_l1 = (access->kind & GPU_PACKET_SKIPS_L1) != 0;
    gpu_packet packet = {.op = gpu_stamp_index(access->op->stamp),
                         .request = (uint16_t)unit->request,
                         .warp = (uint8_t)access->slot,
                         .kind = (uint8_t)access->kind,
                         .from = sm->number};
    while (access->count != 0) {
        const uint32_t number = access->chunk;
        const gpu_sector_chunk *chunk = gpu_chunk_at(sm, number);
        const tpk_sector *sectors = chunk->sectors + unit->next_sector;
        const uint32_t count =
            (uint32_t)min64(access->count, GPU_CHUNK_SECTORS - unit->next_sector);
        const uint32_t passed = skips_l1 ? pass_to_crossbar(sm, &packet, sectors, count)
                                : access->pace != 0
                                    ? pass_at_pace(sm, access, &packet, sectors, count)
                                    : pass_to_banks(sm, &packet, sectors, count);
        access->count -= passed;
        if (passed < count) {
            unit->next_sector += passed;
            return false;
        }
        unit->next_sector = 0;
        access->chunk = chunk->next;
        gpu_pool_return(&unit->chunks, number, sizeof *chunk);
    }
    unit->cycle -= skips_l1; /* the next instruction enters as the last sector goes */
    return true;
}

#endif
