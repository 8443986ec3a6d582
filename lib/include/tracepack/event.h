/* The record of the traces of ChampSim, DynamoRIO, Valgrind, Pin, Dinero and the DRAM simulators.
 *
 * An event is one record or line of its source. ChampSim's instructions hold their accesses; in the
 * other formats an access is an event of its own, after its instruction and with that one's pc.
 * `present` has a bit for each optional field, and a field whose bit is clear is 0.
 *
 * The stream's `name` is the source format's, and its `tick_frequency` is 0 if times are cycles. */
#ifndef TRACEPACK_EVENT_H
#define TRACEPACK_EVENT_H

#include <tracepack/base.h>

TPK_BEGIN_DECLS

enum {
    TPK_MAX_EVENT_ACCESSES = 8,
    TPK_MAX_EVENT_REGISTERS = 4, /* of each direction */
    TPK_MAX_EVENT_ENCODING = 16,
    TPK_MAX_EVENT_TEXT = 1 << 15
};

/* Properties that a stream of events has if some of them are instructions, count instructions that
 * are left out, or name a thread. */
#define TPK_HAS_INSTRUCTIONS "instructions"
#define TPK_HAS_BUBBLES "bubbles"
#define TPK_HAS_THREADS "threads"

typedef enum tpk_event_kind {
    TPK_EVENT_INSTRUCTION, /* executed, and so fetched from `pc` */
    TPK_EVENT_ACCESS,      /* `value` is the data; without a pc, instructions left out before */
    TPK_EVENT_MARKER,      /* DynamoRIO's: `code` says which, and `value` is its own */
    TPK_EVENT_NOTE,        /* a comment, an empty line or the tool's message, in `text` */
    TPK_EVENT_KINDS
} tpk_event_kind;

typedef enum tpk_branch {
    TPK_BRANCH_NONE, /* or not known */
    TPK_BRANCH_JUMP,
    TPK_BRANCH_INDIRECT_JUMP,
    TPK_BRANCH_CONDITIONAL,
    TPK_BRANCH_CALL,
    TPK_BRANCH_INDIRECT_CALL,
    TPK_BRANCH_RETURN,
    TPK_BRANCH_OTHER,
    TPK_BRANCH_KINDS
} tpk_branch;

typedef enum tpk_event_operation {
    TPK_EVENT_READ,
    TPK_EVENT_WRITE,
    TPK_EVENT_MODIFY,    /* a read, then a write */
    TPK_EVENT_FETCH,     /* of instructions, as memory sees it */
    TPK_EVENT_PREFETCH,  /* asked for by the program */
    TPK_EVENT_WRITEBACK, /* a cache's own write */
    TPK_EVENT_FLUSH,     /* cleans or invalidates, and moves no data for the program */
    TPK_EVENT_OPERATIONS
} tpk_event_operation;

typedef struct tpk_event_access {
    uint64_t address;
    uint32_t size;      /* bytes; 0 if the format has none */
    uint32_t operation; /* a tpk_event_operation */
} tpk_event_access;

enum tpk_event_field {
    TPK_EVENT_HAS_PC = 1 << 0,
    TPK_EVENT_HAS_TIME = 1 << 1,
    TPK_EVENT_HAS_THREAD = 1 << 2,
    TPK_EVENT_HAS_VALUE = 1 << 3,
    TPK_EVENT_HAS_TAKEN = 1 << 4
};

typedef struct tpk_event {
    uint64_t pc, time, thread;
    uint64_t value;   /* of an instruction, an indirect branch's target; else see tpk_event_kind */
    uint64_t layout;  /* how the source spelled it, for writing it back; 0 is the usual way */
    uint32_t present; /* tpk_event_field bits */
    uint16_t code;    /* the source format's own number for this type of record */
    uint16_t length;  /* of an instruction, in bytes; 0 if unknown */
    uint8_t kind;     /* a tpk_event_kind */
    uint8_t branch;   /* a tpk_branch */
    bool taken;
    uint8_t access_count, destination_count, source_count;
    const tpk_event_access *accesses;
    const uint8_t *destinations, *sources; /* ChampSim's register numbers; 0 is an empty place */
    tpk_bytes encoding;
    tpk_bytes text; /* a note, or what follows a line's fields */
} tpk_event;

TPK_END_DECLS

#endif
