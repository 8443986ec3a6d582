#include "memory/dram.h"

#include <stdlib.h>

#include "memory/bits.h"

enum { FIRST_CAPACITY = 80 };

bool dram_init(struct dram_channel *dram, const struct dram_timing *timing)
{
    *dram = (struct dram_channel){.timing = *timing, .capacity = FIRST_CAPACITY};
    dram->banks = calloc(timing->banks, sizeof *dram->banks);
    dram->groups = calloc(timing->bank_groups, sizeof *dram->groups);
    dram->entries = malloc(FIRST_CAPACITY * sizeof *dram->entries);
    if (dram->banks == NULL || dram->groups == NULL || dram->entries == NULL) {
        return false;
    }
    for (uint32_t bank = 0; bank < timing->banks; bank++) {
        uint32_t group = timing->group_from_low_bits ? bank % timing->bank_groups
                                                     : bank * timing->bank_groups / timing->banks;
        dram->banks[bank].group = (uint8_t)group;
        dram->groups[group].banks |= bit(bank);
    }
    return true;
}

void dram_free(struct dram_channel *dram)
{
    free(dram->banks);
    free(dram->groups);
    free(dram->entries);
    *dram = (struct dram_channel){0};
}

static uint32_t new_entry(struct dram_channel *dram)
{
    uint32_t index = dram->free_entry;
    if (index != 0) {
        dram->free_entry = dram->entries[index].next;
        return index;
    }
    if (dram->used_entries + 1 == dram->capacity) {
        struct dram_entry *grown = realloc(dram->entries, sizeof *grown * dram->capacity * 2);
        if (grown == NULL) {
            return 0;
        }
        dram->entries = grown;
        dram->capacity *= 2;
    }
    return ++dram->used_entries;
}

bool dram_enqueue(struct dram_channel *dram, struct dram_request request)
{
    uint32_t index = new_entry(dram);
    if (index == 0) {
        return false;
    }
    struct dram_bank *bank = &dram->banks[request.bank];
    dram->entries[index] = (struct dram_entry){.request = request};
    *(bank->first == 0 ? &bank->first : &dram->entries[bank->last].next) = index;
    bank->last = index;
    dram->has_queue |= bit(request.bank);
    dram->queued++;
    return true;
}

void dram_close_idle_rows(struct dram_channel *dram)
{
    for (uint32_t bank = 0; bank < dram->timing.banks; bank++) {
        dram->banks[bank].open &= (dram->serving & bit(bank)) != 0;
    }
}

/* Keeps a bank out of arbitration until `time`. One too far off for the wheel wakes early, and is
 * put back when it is chosen. */
static inline void sleep_until(struct dram_channel *dram, unsigned bank, uint64_t time,
                               uint64_t now)
{
    dram->banks[bank].ready_at = time;
    uint64_t asleep = (uint64_t)(time > now) << bank;
    unsigned slot = (unsigned)(min64(time, now + DRAM_WHEEL - 1) % DRAM_WHEEL);
    dram->sleeping |= asleep;
    dram->wheel[slot] |= asleep;
    dram->alarms |= (uint64_t)(time > now) << slot;
}

static inline bool woke_early(struct dram_channel *dram, unsigned bank, uint64_t now)
{
    if (dram->banks[bank].ready_at <= now) {
        return false;
    }
    sleep_until(dram, bank, dram->banks[bank].ready_at, now);
    return true;
}

static inline void await_column(struct dram_channel *dram, unsigned number, uint64_t now)
{
    const struct dram_bank *bank = &dram->banks[number];
    bool write = bank->serving.write;
    dram->wants_write |= (uint64_t)write << number;
    dram->wants_read |= (uint64_t)!write << number;
    uint32_t delay = write ? dram->timing.activate_to_write : dram->timing.activate_to_read;
    sleep_until(dram, number, bank->activated_at + delay, now);
}

/* Unlinks the oldest request for the open row, or else the oldest. */
static inline uint32_t take_request(struct dram_channel *dram, struct dram_bank *bank)
{
    struct dram_entry *entries = dram->entries;
    uint32_t index = bank->first;
    if (entries[index].request.row != bank->open_row && dram->timing.row_hits_first) {
        for (uint32_t before = index, at; (at = entries[before].next) != 0; before = at) {
            if (entries[at].request.row == bank->open_row) {
                entries[before].next = entries[at].next;
                bank->last = bank->last == at ? before : bank->last;
                return at;
            }
        }
    }
    bank->first = entries[index].next;
    return index;
}

static inline void next_priority(struct dram_channel *dram, unsigned after)
{
    dram->priority = after + 1 == dram->timing.banks ? 0 : after + 1;
}

static inline void begin_request(struct dram_channel *dram, unsigned number, uint64_t now)
{
    struct dram_bank *bank = &dram->banks[number];
    uint32_t index = take_request(dram, bank);
    bank->serving = dram->entries[index].request;
    bank->bursts_left = bank->serving.bursts;
    dram->entries[index].next = dram->free_entry;
    dram->free_entry = index;
    dram->queued--;
    dram->has_queue &= ~((uint64_t)(bank->first == 0) << number);
    dram->serving |= bit(number);
    next_priority(dram, dram->priority);

    bank->serving.row_hit = bank->open && bank->serving.row == bank->open_row;
    if (bank->serving.row_hit) {
        await_column(dram, number, now);
    } else if (bank->open) {
        dram->wants_precharge |= bit(number);
        sleep_until(dram, number, bank->precharge_at, now);
    } else {
        dram->wants_activate |= bit(number);
        bank->ready_at = now;
    }
}

static inline bool column_command(struct dram_channel *dram, unsigned number, uint64_t now,
                                  struct dram_completion *completion)
{
    const struct dram_timing *timing = &dram->timing;
    struct dram_bank *bank = &dram->banks[number];
    struct dram_group *group = &dram->groups[bank->group];
    uint64_t bus_at = now + timing->column_to_column;
    group->column_at = now + timing->column_to_column_in_group;
    if (bank->serving.write) {
        dram->write_at = bus_at;
        dram->read_at = max64(bus_at, now + timing->write_to_read);
        bank->precharge_at = max64(bank->precharge_at, now + timing->write_to_precharge);
        completion->time = now + timing->write_latency;
    } else {
        dram->read_at = bus_at;
        dram->write_at = max64(bus_at, now + timing->read_to_write);
        bank->precharge_at = max64(bank->precharge_at, now + timing->read_to_precharge);
        group->precharge_at = now + timing->read_to_precharge_in_group;
        completion->time = now + timing->read_latency;
    }
    if (--bank->bursts_left != 0) {
        return false;
    }
    completion->request = bank->serving;
    dram->serving &= ~bit(number);
    dram->wants_read &= ~bit(number);
    dram->wants_write &= ~bit(number);
    return true;
}

static inline void row_command(struct dram_channel *dram, unsigned number, uint64_t now)
{
    const struct dram_timing *timing = &dram->timing;
    struct dram_bank *bank = &dram->banks[number];
    next_priority(dram, number);
    dram->wants_activate ^= bit(number);
    bank->open = !bank->open;
    if (bank->open) {
        bank->open_row = bank->serving.row;
        bank->activated_at = now;
        bank->activate_at = now + timing->row_cycle;
        bank->precharge_at = now + timing->activate_to_precharge;
        dram->activate_at = now + timing->activate_to_activate;
        await_column(dram, number, now);
    } else {
        dram->wants_precharge &= ~bit(number);
        uint64_t idle_at = now + timing->precharge_to_activate;
        sleep_until(dram, number, max64(bank->activate_at, idle_at), now);
    }
}

static inline uint64_t column_candidates(const struct dram_channel *dram, uint64_t now)
{
    uint64_t banks = (dram->wants_read & all_if(dram->read_at <= now)) |
                     (dram->wants_write & all_if(dram->write_at <= now));
    banks &= ~dram->sleeping;
    for (uint32_t group = 0; banks != 0 && group < dram->timing.bank_groups; group++) {
        banks &= ~(dram->groups[group].banks & all_if(dram->groups[group].column_at > now));
    }
    return banks;
}

static inline uint64_t row_candidates(const struct dram_channel *dram, uint64_t now)
{
    uint64_t closing = dram->wants_precharge & ~dram->sleeping;
    if (closing != 0) {
        for (uint32_t group = 0; group < dram->timing.bank_groups; group++) {
            closing &=
                ~(dram->groups[group].banks & all_if(dram->groups[group].precharge_at > now));
        }
    }
    return closing | (dram->wants_activate & ~dram->sleeping & all_if(dram->activate_at <= now));
}

bool dram_step(struct dram_channel *dram, uint64_t now, struct dram_completion *completion)
{
    unsigned slot = (unsigned)(now % DRAM_WHEEL);
    dram->last_step = now;
    dram->sleeping &= ~dram->wheel[slot];
    dram->wheel[slot] = 0;
    dram->alarms &= ~bit(slot);

    uint64_t idle = dram->has_queue & ~dram->serving;
    if (idle != 0) {
        begin_request(dram, first_from(idle, dram->priority), now);
    }

    bool completed = false;
    uint64_t open_to_rows = UINT64_MAX;
    uint64_t columns = column_candidates(dram, now);
    if (columns != 0) {
        unsigned bank = first_from(columns, dram->priority);
        if (!dram->timing.dual_bus) {
            /* Only a bank that comes earlier in turn gets a row command in as well. */
            uint64_t earlier = bit((bank - dram->priority) % 64) - 1;
            open_to_rows = rotate_right(earlier, 64 - dram->priority);
        }
        completed = !woke_early(dram, bank, now) && column_command(dram, bank, now, completion);
    }
    uint64_t rows = row_candidates(dram, now) & open_to_rows;
    if (rows != 0) {
        unsigned bank = first_from(rows, dram->priority);
        if (!woke_early(dram, bank, now)) {
            row_command(dram, bank, now);
        }
    }
    return completed;
}

uint64_t dram_next_step(const struct dram_channel *dram)
{
    uint64_t soonest = dram->last_step + 1;
    uint64_t awake = ~dram->sleeping;
    if (((dram->has_queue & ~dram->serving) | (dram->wants_precharge & awake)) != 0) {
        return soonest;
    }
    uint64_t next = dram->read_at | all_if((dram->wants_read & awake) == 0);
    next = min64(next, dram->write_at | all_if((dram->wants_write & awake) == 0));
    next = min64(next, dram->activate_at | all_if((dram->wants_activate & awake) == 0));
    return max64(soonest, min64(next, next_alarm(dram->alarms, soonest)));
}
