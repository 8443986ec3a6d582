/* The record of the traces of ChampSim, DynamoRIO and the tools that write a line for each access.
 */
#include "records.pb.h"
#include "records/describe.h"
#include "records/event_codes.h"
#include "records/kinds.h"
#include "util/bits.h"

#define NAMING(function, ...)                                             \
    static const char *function(uint32_t value, tpk_gem5_version version) \
    {                                                                     \
        static const char *const names[] = {__VA_ARGS__};                 \
        (void)version;                                                    \
        return value < TPK_COUNT_OF(names) ? names[value] : NULL;         \
    }

NAMING(kind_name, "instruction", "access", "marker", "note")
NAMING(branch_name, "none", "jump", "indirect-jump", "conditional", "call", "indirect-call",
       "return", "other")
NAMING(operation_name, "read", "write", "modify", "fetch", "prefetch", "writeback", "flush")

/* DynamoRIO's markers, and its entries that are no instruction or access. */
static const char *code_name(uint32_t code, tpk_gem5_version version)
{
    static const char *const entries[] = {"thread", "thread-exit", "process", "header", "footer"};
    static const char *const markers[] = {"kernel-event",
                                          "kernel-transfer",
                                          "timestamp",
                                          "cpu",
                                          "function",
                                          "return-address",
                                          "argument",
                                          "return-value",
                                          "split-value",
                                          "file-type",
                                          "line-size",
                                          "instruction-count",
                                          "version",
                                          "rseq-abort",
                                          "window",
                                          "physical-address",
                                          "no-physical-address",
                                          "virtual-address",
                                          "page-size",
                                          "syscall-index",
                                          "chunk-size",
                                          "chunk-footer",
                                          "record-ordinal",
                                          "filter-end",
                                          "rseq-entry",
                                          "syscall",
                                          "may-block",
                                          "syscall-start",
                                          "syscall-end",
                                          "branch-target",
                                          "syscall-failed",
                                          "thread-switch",
                                          "core-wait",
                                          "core-idle",
                                          "switch-start",
                                          "switch-end",
                                          "vector-length",
                                          "unschedule",
                                          "schedule",
                                          "timeout",
                                          "signal"};
    enum { FIRST_ENTRY = TPK_CODE_DR_ENTRY + 22 };
    (void)version;
    return code - FIRST_ENTRY < TPK_COUNT_OF(entries)          ? entries[code - FIRST_ENTRY]
           : code - TPK_CODE_DR_MARKER < TPK_COUNT_OF(markers) ? markers[code - TPK_CODE_DR_MARKER]
                                                               : NULL;
}

#define ON(call, ...) call(tracepack_Event_Access, tpk_event_access, __VA_ARGS__)
static const tpk_field access_fields[] = {
    FIELD(operation, operation, NUMBER, NAMED_BY(operation_name)),
    FIELD(address, address, NUMBER, AS(ADDRESS)),
    FIELD(size, size, NUMBER),
};
static const tpk_field_table access_table = TABLE(access_fields);
#undef ON

#define ON(call, ...) call(tracepack_Event, tpk_event, __VA_ARGS__)
static const tpk_field fields[] = {
    FIELD(kind, kind, NUMBER, NAMED_BY(kind_name)),
    FIELD(thread, thread, NUMBER, AS(THREAD), IF(TPK_EVENT_HAS_THREAD)),
    FIELD(time, time, NUMBER, AS(TIME), IF(TPK_EVENT_HAS_TIME)),
    FIELD(pc, pc, NUMBER, AS(PC), IF(TPK_EVENT_HAS_PC)),
    FIELD(length, length, NUMBER),
    FIELD(branch, branch, NUMBER, .name_of = branch_name),
    FIELD(taken, taken, BOOL, IF(TPK_EVENT_HAS_TAKEN)),
    LIST(accesses, accesses, access_count, TPK_MAX_EVENT_ACCESSES, GROUP(access_table)),
    FIELD(value, value, NUMBER, IF(TPK_EVENT_HAS_VALUE)),
    LIST(destinations, destinations, destination_count, TPK_MAX_EVENT_REGISTERS, NUMBER),
    LIST(sources, sources, source_count, TPK_MAX_EVENT_REGISTERS, NUMBER),
    FIELD(encoding, encoding, BYTES),
    FIELD(text, text, BYTES, AS(TEXT)),
    FIELD(code, code, NUMBER, AS(BITS), .name_of = code_name),
    FIELD(layout, layout, NUMBER, AS(SPELLING)),
};
#undef ON

/* False for an operation that moves no data. */
TPK_INLINE bool put_access(tpk_memory_access *out, const tpk_event *event, size_t place,
                           tpk_event_access access)
{
    enum {
        PC = TPK_MEMORY_HAS_PC / TPK_EVENT_HAS_PC,
        SHARED = TPK_EVENT_HAS_PC | TPK_EVENT_HAS_TIME | TPK_EVENT_HAS_THREAD
    };
    _Static_assert(TPK_MEMORY_HAS_TIME == PC * TPK_EVENT_HAS_TIME &&
                       TPK_MEMORY_HAS_REQUESTOR == PC * TPK_EVENT_HAS_THREAD,
                   "the flags must have the order of the fields");
    static const uint32_t operation_flags[TPK_EVENT_OPERATIONS + 1] = {
        [TPK_EVENT_READ] = TPK_MEMORY_READ,
        [TPK_EVENT_WRITE] = TPK_MEMORY_WRITE,
        [TPK_EVENT_MODIFY] = TPK_MEMORY_READ | TPK_MEMORY_WRITE,
        [TPK_EVENT_FETCH] = TPK_MEMORY_READ | TPK_MEMORY_FETCH,
        [TPK_EVENT_PREFETCH] = TPK_MEMORY_READ | TPK_MEMORY_PREFETCH,
        [TPK_EVENT_WRITEBACK] = TPK_MEMORY_WRITE | TPK_MEMORY_WRITEBACK};
    const uint32_t flags = operation_flags[access.operation % TPK_COUNT_OF(operation_flags)];
    *out = (tpk_memory_access){access.address, event->pc,   event->time,
                               event->thread,  access.size, flags | (event->present & SHARED) * PC,
                               place};
    return flags != 0;
}

static void list_accesses(tpk_access_lister *lister, const void *records, size_t count)
{
    tpk_memory_access *out = tpk_access_room(lister, count * (1 + TPK_MAX_EVENT_ACCESSES));
    if (out == NULL) {
        return;
    }
    const bool with_fetches = lister->options.with_fetches;
    const tpk_event *event = records;
    for (size_t i = 0; i < count; i++, event++) {
        if (with_fetches && event->kind == TPK_EVENT_INSTRUCTION) {
            put_access(out++, event, i,
                       (tpk_event_access){event->pc, event->length, TPK_EVENT_FETCH});
        }
        for (unsigned k = 0; k < event->access_count; k++) {
            out += put_access(out, event, i, event->accesses[k]);
        }
    }
    tpk_accesses_end(lister, out);
}

static tpk_status check(const void *record, tpk_error *error)
{
    const tpk_event *event = record;
    bool good = event->kind < TPK_EVENT_KINDS && event->branch < TPK_BRANCH_KINDS &&
                event->access_count <= TPK_MAX_EVENT_ACCESSES &&
                event->destination_count <= TPK_MAX_EVENT_REGISTERS &&
                event->source_count <= TPK_MAX_EVENT_REGISTERS &&
                event->encoding.size <= TPK_MAX_EVENT_ENCODING &&
                event->text.size <= TPK_MAX_EVENT_TEXT;
    for (unsigned i = 0; good && i < event->access_count; i++) {
        good = event->accesses[i].operation < TPK_EVENT_OPERATIONS;
    }
    return good ? TPK_OK
                : tpk_fail(
                      error, TPK_ERROR_INPUT,
                      "an event has an unknown kind, branch or operation, or more than 8 "
                      "accesses, 4 registers in a list, 16 bytes of encoding or 32 KiB of text");
}

/* An access with bubbles stands for them and for its own instruction. */
static uint64_t count_instructions(const void *records, size_t count)
{
    uint64_t total = 0;
    for (const tpk_event *event = records; count > 0; event++, count--) {
        const bool has_bubbles =
            (event->present & (TPK_EVENT_HAS_VALUE | TPK_EVENT_HAS_PC)) == TPK_EVENT_HAS_VALUE;
        total += event->kind == TPK_EVENT_INSTRUCTION;
        if (TPK_UNLIKELY(has_bubbles) && event->kind == TPK_EVENT_ACCESS) {
            total += event->value + 1;
        }
    }
    return total;
}

const tpk_kind tpk_kind_event = {.described = {"event", "event", sizeof(tpk_event), false,
                                               TABLE_WITH(fields, tpk_event, present)},
                                 .list_accesses = list_accesses,
                                 .check = check,
                                 .count_instructions = count_instructions};
