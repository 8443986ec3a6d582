/* Writes ChampSim's records: its own events as they were, and the instructions of other traces. */
#include "formats/champsim/champsim.h"
#include "formats/export/export.h"
#include "util/bits.h"
#include "util/hash.h"
#include <stdlib.h>
#include <tracepack/coalesce.h>
#include <tracepack/fields.h>

enum {
    HELD_DETAILS = TPK_DETAIL_INSTRUCTIONS | TPK_DETAIL_PCS | TPK_DETAIL_REGISTERS |
                   TPK_DETAIL_BRANCHES | TPK_DETAIL_FETCHES,
    LINE_SIZE = 64,
    ZERO_REGISTER = 255, /* of a GPU */
    FREE_REGISTERS = 255 - CHAMPSIM_PC,
    /* So many instructions without a register or a branch show that a trace has none. */
    PROOF_OF_NONE = 1 << 20
};

/* An instruction of another format, which waits for its accesses and for the next pc. */
typedef struct draft {
    tpk_event event;
    tpk_event_access accesses[TPK_MAX_EVENT_ACCESSES];
    uint8_t destinations[TPK_MAX_EVENT_REGISTERS], sources[TPK_MAX_EVENT_REGISTERS];
} draft;

typedef struct champsim_sink {
    tpk_file_sink file;
    tpk_champsim_layout layout;
    tpk_export export;
    bool has_draft, has_own_records, has_registers;
    draft draft;
    uint64_t code_base; /* of a GPU kernel, whose pcs start at 0 */
    uint32_t sm_version;
} champsim_sink;

/* `holes` has a bit for each place to leave empty. What does not fit is left out. */
TPK_INLINE void put_addresses(tpk_champsim_layout layout, const tpk_event *event, uint8_t *record)
{
    unsigned reads = ~(unsigned)(event->layout >> CHAMPSIM_LAYOUT_HOLES);
    unsigned writes = reads >> CHAMPSIM_SOURCES & ((1U << layout.destinations) - 1);
    reads &= (1U << CHAMPSIM_SOURCES) - 1;
    for (const tpk_event_access *access = event->accesses;
         access < event->accesses + event->access_count; access++) {
        const bool is_write = access->operation == TPK_EVENT_WRITE;
        unsigned *places = is_write ? &writes : &reads;
        if (*places != 0) {
            const unsigned place =
                (unsigned)__builtin_ctz(*places) + (is_write ? 0 : layout.destinations);
            tpk_store64(record + layout.addresses + 8 * place, access->address);
            *places &= *places - 1;
        }
    }
}

/* Some are written twice, which is quicker than a loop whose end is hard to predict. */
TPK_INLINE void put_registers(uint8_t *places, unsigned most, const uint8_t *registers,
                              unsigned count)
{
    if (count > 0) {
        const unsigned last = (count < most ? count : most) - 1;
        places[0] = registers[0];
        places[last] = registers[last];
        if (most > 2) {
            places[last / 2] = registers[last / 2];
            places[last - last / 2] = registers[last - last / 2];
        }
    }
}

TPK_INLINE void put_record(tpk_champsim_layout layout, const tpk_event *event, uint8_t *record)
{
    memset(record, 0, layout.size);
    tpk_store64(record, event->pc);
    record[CHAMPSIM_IS_BRANCH] =
        (uint8_t)((event->branch != TPK_BRANCH_NONE) ^ event->layout >> CHAMPSIM_LAYOUT_BRANCH);
    record[CHAMPSIM_TAKEN] = (uint8_t)(event->taken ^ event->layout >> CHAMPSIM_LAYOUT_TAKEN);
    put_registers(record + CHAMPSIM_REGISTERS, layout.destinations, event->destinations,
                  event->destination_count);
    put_registers(record + CHAMPSIM_REGISTERS + layout.destinations, CHAMPSIM_SOURCES,
                  event->sources, event->source_count);
    if (event->access_count > 0) {
        put_addresses(layout, event, record);
    }
    if (layout.code == TPK_CODE_CLOUDSUITE) {
        tpk_store64(record + CLOUDSUITE_SPACE, event->thread & UINT16_MAX);
        if (event->text.size == 2 * CLOUDSUITE_GAP_SIZE) {
            memcpy(record + CLOUDSUITE_GAP, event->text.data, CLOUDSUITE_GAP_SIZE);
            memcpy(record + CLOUDSUITE_PADDING, event->text.data + CLOUDSUITE_GAP_SIZE,
                   CLOUDSUITE_GAP_SIZE);
        }
    }
}

/* Writes the format's own events, up to the first other one, and returns their number. */
TPK_INLINE size_t put_own(tpk_champsim_layout layout, tpk_buffer *out, const tpk_event *events,
                          size_t count)
{
    uint8_t *room = tpk_buffer_reserve(out, count * layout.size);
    size_t done = 0;
    for (; room != NULL && done < count && events[done].code == layout.code; done++) {
        put_record(layout, &events[done], room + done * layout.size);
    }
    out->size += done * layout.size;
    return done;
}

/* The registers by which ChampSim knows each kind of branch. */
static void give_branch_registers(draft *self)
{
    enum { SP = CHAMPSIM_STACK_POINTER, PC = CHAMPSIM_PC, OTHER = CHAMPSIM_PC + 1 };
    static const uint8_t lists[TPK_BRANCH_KINDS][2][TPK_MAX_EVENT_REGISTERS] = {
        [TPK_BRANCH_JUMP] = {{PC}, {PC}},
        [TPK_BRANCH_INDIRECT_JUMP] = {{PC}, {OTHER}},
        [TPK_BRANCH_CONDITIONAL] = {{PC}, {PC, CHAMPSIM_FLAGS}},
        [TPK_BRANCH_CALL] = {{PC, SP}, {PC, SP}},
        [TPK_BRANCH_INDIRECT_CALL] = {{PC, SP}, {PC, SP, OTHER}},
        [TPK_BRANCH_RETURN] = {{PC, SP}, {SP}},
        [TPK_BRANCH_OTHER] = {{PC}, {CHAMPSIM_FLAGS}}};
    memcpy(self->destinations, lists[self->event.branch][0], sizeof self->destinations);
    memcpy(self->sources, lists[self->event.branch][1], sizeof self->sources);
}

static void end_draft(champsim_sink *sink, uint64_t next_pc)
{
    tpk_event *event = &sink->draft.event;
    uint8_t *record =
        sink->has_draft ? tpk_buffer_extend(&sink->file.pending, sink->layout.size) : NULL;
    if (record != NULL) {
        if (event->branch != TPK_BRANCH_NONE && (event->present & TPK_EVENT_HAS_TAKEN) == 0) {
            event->taken = next_pc - event->pc - 1 >= event->length;
        }
        put_record(sink->layout, event, record);
    }
    sink->has_draft = false;
}

static draft *start_draft(champsim_sink *sink, const tpk_event *like)
{
    end_draft(sink, like->pc);
    draft *self = &sink->draft;
    *self = (draft){.event = {.pc = like->pc,
                              .thread = like->thread,
                              .present = like->present,
                              .length = like->length,
                              .branch = like->branch % TPK_BRANCH_KINDS,
                              .taken = like->taken,
                              .destination_count = TPK_MAX_EVENT_REGISTERS,
                              .source_count = TPK_MAX_EVENT_REGISTERS,
                              .accesses = self->accesses,
                              .destinations = self->destinations,
                              .sources = self->sources}};
    give_branch_registers(self);
    sink->has_draft = true;
    return self;
}

static void draft_event(champsim_sink *sink, const tpk_event *event)
{
    draft *self = start_draft(sink, event);
    if (event->destination_count + event->source_count > 0) {
        sink->has_registers = true;
        sink->export.seen |=
            event->destination_count > sink->layout.destinations ? TPK_DETAIL_MANY_OPERANDS : 0;
        for (unsigned i = 0; i < TPK_MAX_EVENT_REGISTERS; i++) {
            self->destinations[i] = i < event->destination_count ? event->destinations[i] : 0;
            self->sources[i] = i < event->source_count ? event->sources[i] : 0;
        }
    }
}

/* Warps follow each other, as one program. Their registers come after ChampSim's special ones. */
static void draft_gpu_inst(champsim_sink *sink, const tpk_gpu_op *op)
{
    const bool branches = tpk_classify(op, sink->sm_version).unit == TPK_UNIT_BRANCH;
    draft *self = start_draft(
        sink, &(tpk_event){.pc = sink->code_base + op->pc,
                           .length = 16,
                           .branch = branches ? TPK_BRANCH_CONDITIONAL : TPK_BRANCH_NONE});
    sink->has_registers = true;
    unsigned counts[2] = {0};
    for (unsigned i = 0; !branches && i < op->destination_count + op->source_count; i++) {
        const bool is_source = i >= op->destination_count;
        const tpk_register used = op->registers[i];
        if (used.number != ZERO_REGISTER && counts[is_source] < TPK_MAX_EVENT_REGISTERS) {
            (is_source ? self->sources : self->destinations)[counts[is_source]++] =
                (uint8_t)(CHAMPSIM_PC + 1 +
                          (used.number + FREE_REGISTERS * 4 - 64 * used.kind) % FREE_REGISTERS);
        }
    }
}

/* The lanes of a warp that touch one line make one access. */
static void draft_access(champsim_sink *sink, const tpk_memory_access *access, bool by_line)
{
    tpk_event *event = &sink->draft.event;
    const uint32_t operation = access->flags & TPK_MEMORY_WRITE ? TPK_EVENT_WRITE : TPK_EVENT_READ;
    unsigned alike = 0;
    for (unsigned i = 0; i < event->access_count; i++) {
        const tpk_event_access *other = &event->accesses[i];
        if (by_line && other->operation == operation &&
            (other->address ^ access->address) < LINE_SIZE) {
            return;
        }
        alike += other->operation == operation;
    }
    if (alike < (operation == TPK_EVENT_WRITE ? sink->layout.destinations : CHAMPSIM_SOURCES)) {
        sink->draft.accesses[event->access_count++] =
            (tpk_event_access){access->address, 0, operation};
    } else {
        sink->export.seen |= TPK_DETAIL_MANY_OPERANDS;
    }
}

static tpk_status check_fit(const champsim_sink *sink, uint64_t enough, tpk_error *error)
{
    if (sink->export.instructions >= enough && !sink->has_own_records && !sink->has_registers &&
        (sink->export.seen & TPK_DETAIL_BRANCHES) == 0) {
        return tpk_fail(
            error, TPK_ERROR_USAGE,
            "ChampSim needs instructions with registers or branches, and this trace has "
            "none; ChampSim's, drmemtrace's and GPU traces do");
    }
    return TPK_OK;
}

static tpk_status export_record(champsim_sink *sink, const tpk_record *record, tpk_error *error)
{
    const tpk_memory_access *accesses = NULL;
    size_t count = 0;
    TPK_TRY(tpk_export_records(&sink->export, record, 1, &accesses, &count, error));
    if (record->type == TPK_RECORD_KERNEL) {
        sink->sm_version = record->kernel->sm_version;
        sink->code_base =
            (tpk_hash(record->kernel->name, strlen(record->kernel->name), 0) % 65535 + 1) << 24;
    } else if (record->type == TPK_RECORD_GPU_INST) {
        draft_gpu_inst(sink, record->gpu_inst->op);
    } else if (record->type == TPK_RECORD_EVENT && record->event->kind == TPK_EVENT_INSTRUCTION) {
        draft_event(sink, record->event);
    }
    for (size_t i = count > 0 && (accesses->flags & TPK_MEMORY_FETCH) != 0;
         sink->has_draft && i < count; i++) {
        draft_access(sink, &accesses[i], record->type == TPK_RECORD_GPU_INST);
    }
    return check_fit(sink, sink->export.has_instructions ? PROOF_OF_NONE : 0, error);
}

TPK_CLONED static tpk_status write_records(tpk_sink *base, const tpk_record *records, size_t count,
                                           tpk_error *error)
{
    champsim_sink *sink = (champsim_sink *)base;
    tpk_buffer *out = &sink->file.pending;
    for (size_t done = 0; done < count && !out->failed;) {
        const tpk_record next = tpk_record_at(records, done);
        if (next.type == TPK_RECORD_EVENT && next.event->code == sink->layout.code) {
            end_draft(sink, next.event->pc);
            sink->has_own_records = true;
            const bool has_threads = (next.event->present & TPK_EVENT_HAS_THREAD) != 0;
            sink->export.seen |=
                has_threads && sink->layout.code == TPK_CODE_CHAMPSIM ? TPK_DETAIL_THREADS : 0;
            done += sink->layout.code == TPK_CODE_CHAMPSIM
                        ? put_own(tpk_champsim, out, next.event, count - done)
                        : put_own(tpk_cloudsuite, out, next.event, count - done);
        } else {
            TPK_TRY(export_record(sink, &next, error));
            done++;
        }
    }
    return tpk_file_sink_drain(&sink->file, error);
}

static tpk_status finish(tpk_sink *base, tpk_error *error)
{
    champsim_sink *sink = (champsim_sink *)base;
    end_draft(sink, 0);
    TPK_TRY(check_fit(sink, 1, error));
    TPK_TRY(tpk_file_sink_finish(&sink->file, error));
    sink->export.invented |=
        sink->export.instructions > 0 && !sink->has_registers ? TPK_DETAIL_REGISTERS : 0;
    tpk_export_report(&sink->export);
    return TPK_OK;
}

static void close_sink(tpk_sink *base)
{
    champsim_sink *sink = (champsim_sink *)base;
    tpk_file_sink_release(&sink->file);
    tpk_export_release(&sink->export);
    free(sink);
}

static tpk_status open_sink(tpk_champsim_layout layout, const char *path,
                            const tpk_write_options *options, tpk_sink **sink, tpk_error *error)
{
    static const tpk_sink_calls calls = {
        .write = write_records, .finish = finish, .size = tpk_file_sink_size, .close = close_sink};
    champsim_sink *opened = malloc(sizeof *opened);
    if (opened == NULL) {
        return tpk_fail_memory(error);
    }
    *opened = (champsim_sink){.file.base = {&calls}, .layout = layout};
    tpk_status status =
        tpk_export_start(&opened->export, "ChampSim's format", HELD_DETAILS, options, error);
    if (status == TPK_OK) {
        status = tpk_file_sink_open(&opened->file, path, options, error);
    }
    if (status != TPK_OK) {
        close_sink(&opened->file.base);
        return status;
    }
    *sink = &opened->file.base;
    return TPK_OK;
}

tpk_status tpk_champsim_open_sink(const char *path, const tpk_write_options *options,
                                  tpk_sink **sink, tpk_error *error)
{
    return open_sink(tpk_champsim, path, options, sink, error);
}

tpk_status tpk_cloudsuite_open_sink(const char *path, const tpk_write_options *options,
                                    tpk_sink **sink, tpk_error *error)
{
    return open_sink(tpk_cloudsuite, path, options, sink, error);
}
