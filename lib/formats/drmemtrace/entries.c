/* From entries to events. */
#include "formats/drmemtrace/drmemtrace.h"
#include "util/bits.h"

/* What a type of entry is: an instruction with its kind of branch, an access with its operation, or
 * else a marker. */
enum { IS_INSTRUCTION = 1 << 4, IS_ACCESS = 1 << 5, DETAIL = 15 };
enum { PREFETCH = IS_ACCESS | TPK_EVENT_PREFETCH };

/* clang-format off */
static const uint8_t meanings[DR_TYPES] = {
    IS_ACCESS | TPK_EVENT_READ, IS_ACCESS | TPK_EVENT_WRITE,
    PREFETCH, PREFETCH, PREFETCH, PREFETCH, PREFETCH, PREFETCH, PREFETCH, PREFETCH,
    [DR_INSTR] = IS_INSTRUCTION, IS_INSTRUCTION | TPK_BRANCH_JUMP,
    IS_INSTRUCTION | TPK_BRANCH_INDIRECT_JUMP, IS_INSTRUCTION | TPK_BRANCH_CONDITIONAL,
    IS_INSTRUCTION | TPK_BRANCH_CALL, IS_INSTRUCTION | TPK_BRANCH_INDIRECT_CALL,
    IS_INSTRUCTION | TPK_BRANCH_RETURN,
    [18] = IS_ACCESS | TPK_EVENT_FLUSH, [20] = IS_ACCESS | TPK_EVENT_FLUSH, [27] = PREFETCH,
    [30] = IS_INSTRUCTION, IS_INSTRUCTION,
    PREFETCH, PREFETCH, PREFETCH, PREFETCH, PREFETCH, PREFETCH, PREFETCH, PREFETCH,
    PREFETCH, PREFETCH, PREFETCH, PREFETCH, PREFETCH, PREFETCH, PREFETCH,
    [DR_TAKEN] = IS_INSTRUCTION | TPK_BRANCH_CONDITIONAL, IS_INSTRUCTION | TPK_BRANCH_CONDITIONAL};
/* clang-format on */

/* In a filtered trace, an instruction of size 0 only gives the pc of the next access. */
TPK_INLINE bool is_instruction(const tpk_dr_entry *entry)
{
    return entry->type < DR_TYPES && (meanings[entry->type] & IS_INSTRUCTION) != 0 &&
           entry->size > 0;
}

/* Takes an encoding that is split and padded as DynamoRIO does it. Returns its entries. */
static size_t take_encoding(const tpk_dr_entry *entries, size_t count, tpk_dr_encoding *encoding)
{
    size_t taken = 0;
    for (; taken < 2 && taken < count && entries[taken].type == DR_ENCODING &&
           encoding->size == 8 * taken;
         taken++) {
        const tpk_dr_entry entry = entries[taken];
        if (entry.size == 0 || entry.size > 8 ||
            (entry.size < 8 && entry.value >> 8 * entry.size != 0)) {
            break;
        }
        tpk_store64(encoding->bytes + 8 * taken, entry.value);
        encoding->size += (uint8_t)entry.size;
    }
    return taken;
}

/* Encodings are numbered as they first ran, so an instruction's mostly follows the last one's. */
TPK_INLINE uint64_t find_encoding(tpk_dr_encodings *known, uint64_t last, uint64_t pc,
                                  tpk_bytes given)
{
    if (given.size == 0 && last * sizeof(tpk_dr_encoding) < known->list.size) {
        const tpk_dr_encoding *next = tpk_dr_encoding_at(known, last + 1);
        if (TPK_LIKELY(next->pc == pc && next->is_latest)) {
            return last + 1;
        }
    }
    return given.size > 0 ? tpk_dr_number_encoding(known, pc, given)
                          : tpk_map_get(&known->numbers, pc);
}

TPK_INLINE void give_encoding(tpk_dr_encodings *known, tpk_dr_thread *thread, tpk_event *event,
                              tpk_bytes encoding)
{
    const bool given = encoding.size > 0;
    const uint64_t number = thread->encoding =
        find_encoding(known, thread->encoding, event->pc, encoding);
    if (number != 0) {
        const tpk_buffer *used = &thread->used_encodings;
        const bool seen =
            number / 8 < used->size && (used->data[number / 8] >> number % 8 & 1) != 0;
        const bool expected = !seen && tpk_dr_is_first_use(&thread->used_encodings, number);
        const tpk_dr_encoding *stored = tpk_dr_encoding_at(known, number);
        event->encoding = (tpk_bytes){stored->bytes, stored->size};
        event->layout = given == expected ? 0 : given ? DR_ENCODING_REPEATED : DR_ENCODING_OMITTED;
    }
}

TPK_INLINE void take_instruction(tpk_dr_thread *thread, tpk_dr_entry entry, tpk_event *event)
{
    const bool has_way = entry.type >= DR_TAKEN;
    event->kind = TPK_EVENT_INSTRUCTION;
    event->code = TPK_CODE_DR_ENTRY + (has_way ? DR_CONDITIONAL : entry.type);
    event->length = entry.size;
    event->branch = meanings[entry.type] & DETAIL;
    const bool is_known = event->branch != TPK_BRANCH_NONE && entry.type != DR_CONDITIONAL;
    event->taken = is_known && entry.type != DR_UNTAKEN;
    event->present |= TPK_EVENT_HAS_PC | (is_known ? TPK_EVENT_HAS_TAKEN : 0);
    event->pc = thread->pc = entry.value;
    thread->has_pc = TPK_EVENT_HAS_PC;
}

static void take_marker(tpk_dr_thread *thread, tpk_dr_entry entry, tpk_event *event)
{
    const bool is_marker = entry.type == DR_MARKER && entry.size < DR_MARKERS;
    event->kind = TPK_EVENT_MARKER;
    event->code = is_marker ? TPK_CODE_DR_MARKER + entry.size : TPK_CODE_DR_ENTRY + entry.type;
    event->length = is_marker ? 0 : entry.size;
    if (is_marker && entry.size == DR_TIMESTAMP) {
        event->time = thread->blank.time = entry.value;
    } else if (entry.type == DR_NO_FETCH || (meanings[entry.type] & IS_INSTRUCTION) != 0) {
        event->pc = thread->pc = entry.value;
        event->present |= thread->has_pc = TPK_EVENT_HAS_PC;
    } else {
        event->value = entry.value;
        event->present |= TPK_EVENT_HAS_VALUE;
    }
    if (is_marker && entry.size == DR_CHUNK_FOOTER) {
        thread->used_encodings.size = 0;
    }
    if (entry.type == DR_THREAD && thread->follows_switches) {
        event->thread = thread->blank.thread = entry.value;
    }
}

/* Takes a marker, or an instruction with the entries that come before it. Returns their number. */
static size_t take_unusual(tpk_dr_encodings *known, tpk_dr_thread *thread,
                           const tpk_dr_entry *entries, size_t count, tpk_event *event)
{
    tpk_dr_encoding given = {0};
    const size_t encoded = take_encoding(entries, count, &given);
    const bool has_target = encoded < count && entries[encoded].type == DR_MARKER &&
                            entries[encoded].size == DR_BRANCH_TARGET;
    const size_t last = encoded + has_target;
    if (last >= count || !is_instruction(&entries[last])) {
        take_marker(thread, *entries, event);
        return 1;
    }
    take_instruction(thread, entries[last], event);
    give_encoding(known, thread, event, (tpk_bytes){given.bytes, given.size});
    if (has_target) {
        event->value = entries[encoded].value;
        event->present |= TPK_EVENT_HAS_VALUE;
    }
    return last + 1;
}

TPK_CLONED static size_t take_events(tpk_dr_encodings *restrict known,
                                     tpk_dr_thread *restrict thread, const tpk_dr_entry *entries,
                                     size_t count, bool ends_file, uint64_t turn_end,
                                     tpk_event_source *restrict batch)
{
    const tpk_dr_entry *entry = entries;
    const tpk_dr_entry *stop = entries + count - (ends_file ? 0 : DR_EVENT_ENTRIES - 1);
    tpk_event_access *access = &batch->accesses[batch->count];
    tpk_event *event = &batch->events[batch->count];
    for (; entry < stop && event < batch->events + TPK_EVENT_BATCH; event++) {
        const tpk_dr_entry first = *entry;
        const unsigned meaning = first.type < DR_TYPES ? meanings[first.type] : 0;
        /* Copying is quicker than the string instruction that gcc would clear it with. */
        *event = thread->blank;
        if (TPK_LIKELY((meaning & IS_INSTRUCTION) != 0 && first.size > 0)) {
            take_instruction(thread, *entry++, event);
            give_encoding(known, thread, event, (tpk_bytes){0});
        } else if (meaning & IS_ACCESS) {
            *access = (tpk_event_access){first.value, first.size, meaning & DETAIL};
            event->kind = TPK_EVENT_ACCESS;
            event->code = TPK_CODE_DR_ENTRY + first.type;
            event->pc = thread->pc;
            event->present |= thread->has_pc;
            event->accesses = access++;
            event->access_count = 1;
            entry++;
        } else if (first.type >= DR_TYPES || first.type == DR_BUNDLE ||
                   tpk_dr_ends_turn(entry, turn_end)) {
            break;
        } else {
            entry += take_unusual(known, thread, entry, (size_t)(entries + count - entry), event);
        }
    }
    batch->count = (size_t)(event - batch->events);
    return (size_t)(entry - entries);
}

size_t tpk_dr_take_events(tpk_dr_encodings *known, tpk_dr_thread *thread,
                          const tpk_dr_entry *entries, size_t count, bool ends_file,
                          uint64_t turn_end, tpk_event_source *batch)
{
    return take_events(known, thread, entries, count, ends_file, turn_end, batch);
}
