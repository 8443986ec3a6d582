/* One DRAM channel: a request queue, banks with open rows, and the command and data buses.
 * All times are in cycles of the DRAM clock. The owner decodes addresses and limits the queue. */
#ifndef SIM_MEMORY_DRAM_H
#define SIM_MEMORY_DRAM_H

#include <stdbool.h>
#include <stdint.h>

enum { DRAM_MAX_BANKS = 64, DRAM_WHEEL = 64 };

#define DRAM_NEVER UINT64_MAX

struct dram_timing {
    uint32_t banks;
    uint32_t bank_groups;     /* 1 if there are none; divides `banks` */
    bool group_from_low_bits; /* of the bank number, else from its high bits */
    bool dual_bus;            /* a row and a column command can share a cycle */
    bool row_hits_first;      /* else each bank serves its requests in order */

    /* The least distance between two commands. */
    uint32_t column_to_column;          /* CCD */
    uint32_t column_to_column_in_group; /* CCDL */
    uint32_t activate_to_activate;      /* RRD, between banks */
    uint32_t row_cycle;                 /* RC, within a bank */
    uint32_t activate_to_read;          /* RCD */
    uint32_t activate_to_write;
    uint32_t activate_to_precharge; /* RAS */
    uint32_t precharge_to_activate; /* RP */
    uint32_t read_to_write;
    uint32_t write_to_read;
    uint32_t read_to_precharge;
    uint32_t read_to_precharge_in_group; /* RTPL */
    uint32_t write_to_precharge;

    uint32_t read_latency; /* from the last column command to the end of the request */
    uint32_t write_latency;
};

struct dram_request {
    uint64_t token; /* the owner's own */
    uint32_t row;
    uint8_t bank;
    uint8_t bursts; /* column commands, at least 1 */
    bool write;
    bool row_hit; /* set by the channel */
};

struct dram_completion {
    struct dram_request request;
    uint64_t time;
};

struct dram_entry {
    struct dram_request request;
    uint32_t next;
};

struct dram_bank {
    struct dram_request serving;
    uint64_t ready_at; /* for the next command of that request */
    uint64_t activated_at;
    uint64_t activate_at;
    uint64_t precharge_at;
    uint32_t open_row;
    uint32_t first; /* of its queue */
    uint32_t last;
    uint8_t bursts_left;
    uint8_t group;
    bool open;
};

struct dram_group {
    uint64_t banks;
    uint64_t column_at;
    uint64_t precharge_at;
};

struct dram_channel {
    struct dram_timing timing;
    uint32_t queued;   /* requests that no bank has begun */
    uint32_t priority; /* the bank that is looked at first */

    /* Sets of banks. One that serves a request is in just one of the four `wants`. */
    uint64_t has_queue, serving, sleeping;
    uint64_t wants_read, wants_write, wants_precharge, wants_activate;

    uint64_t read_at, write_at, activate_at;
    uint64_t last_step;
    uint64_t alarms; /* a bit for each slot of the wheel that holds a bank */
    uint64_t wheel[DRAM_WHEEL];

    struct dram_bank *banks;
    struct dram_group *groups;
    struct dram_entry *entries; /* numbered from 1 */
    uint32_t free_entry, used_entries, capacity;
};

/* Both return false if memory runs out. A request takes part from the next call of dram_step. */
bool dram_init(struct dram_channel *dram, const struct dram_timing *timing);
bool dram_enqueue(struct dram_channel *dram, struct dram_request request);
void dram_free(struct dram_channel *dram);

/* Closes the row of each bank that serves no request, as a refresh does. */
void dram_close_idle_rows(struct dram_channel *dram);

/* Does the work of cycle `now`, and returns true if that settles when a request ends. Cycles must
 * increase, and none that dram_next_step names may be left out. */
bool dram_step(struct dram_channel *dram, uint64_t now, struct dram_completion *completion);

/* The first cycle after the last step in which the channel may act; DRAM_NEVER if it is idle. */
uint64_t dram_next_step(const struct dram_channel *dram);

#endif
