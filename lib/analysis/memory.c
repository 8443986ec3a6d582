/* The footprint, and how well each memory instruction coalesces. */
#include "analysis/footprint.h"
#include "analysis/strides.h"
#include "threads/op_classes.h"
#include "util/arena.h"
#include "util/array.h"
#include "util/bits.h"
#include "util/hash.h"
#include "util/names.h"
#include <stdlib.h>

enum {
    SHARED_BANKS = 32,
    BANK_SIZE = 4,
    MATRIX_ROW_SIZE = 16,
    SECTORS_PER_CYCLE = SHARED_BANKS * BANK_SIZE / TPK_SECTOR_SIZE,
    LOCAL_WORD_STRIDE = 4 * TPK_WARP_SIZE
};

typedef struct owned_report {
    tpk_memory_report report;
    tpk_arena arena; /* names and rows */
} owned_report;

typedef struct site {
    tpk_memory_row row;
    tpk_stride_counter lane_strides, steps;
    uint64_t last_address;
    uint64_t last_warp;
} site;

typedef struct memory_state {
    tpk_walk walk;
    owned_report *owned;
    tpk_op_classes classes;
    const tpk_kernel *kernel;
    const char *kernel_name; /* one copy for all launches */
    uint64_t warp;           /* counts them, from 1 */
    tpk_names names;
    tpk_buffer sites;
    tpk_map site_of_hash; /* from 1 */
    tpk_touched read, written;
    site *transferring; /* the TMA instruction being walked */
    uint64_t *caches;   /* of a CPU: the L1 for data, the L1 for fetches, and L2 */
} memory_state;

static const char *const space_names[] = {[TPK_SPACE_NONE] = "memory",
                                          [TPK_SPACE_GLOBAL] = "global",
                                          [TPK_SPACE_LOCAL] = "local",
                                          [TPK_SPACE_SHARED] = "shared"};

static site *site_at(const memory_state *state, size_t number)
{
    return number != 0 ? (site *)state->sites.data + (number - 1) : NULL;
}

/* `opcode` is a constant or interned. Gives the site's number; 0 if out of memory. */
static size_t find_site(memory_state *state, const char *opcode, tpk_space space, uint64_t pc,
                        bool has_pc)
{
    const uint64_t key[] = {(uintptr_t)state->kernel_name, (uintptr_t)opcode, pc,
                            2 * space + has_pc};
    const uint64_t hash = tpk_hash(key, sizeof key, 0);
    size_t number = tpk_map_get(&state->site_of_hash, hash);
    if (number != 0 || opcode == NULL) {
        return number;
    }
    const site added = {.row = {state->kernel_name, opcode, space_names[space], pc, has_pc,
                                state->kernel != NULL ? state->kernel->id : 0}};
    tpk_put_bytes(&state->sites, &added, sizeof added);
    number = state->sites.size / sizeof added;
    return !state->sites.failed && tpk_map_put(&state->site_of_hash, hash, number) ? number : 0;
}

static bool count_request(const memory_state *state, site *place, uint64_t address)
{
    const bool follows = place->row.requests++ > 0 && place->last_warp == state->warp;
    const int64_t step = (int64_t)(address - place->last_address);
    place->last_warp = state->warp;
    place->last_address = address;
    return !follows || tpk_strides_add(&place->steps, step);
}

static bool count_range(memory_state *state, site *place, const tpk_memory_access *access,
                        uint64_t last)
{
    const unsigned shift = state->walk.line_shift;
    place->row.sectors += last / TPK_SECTOR_SIZE - access->address / TPK_SECTOR_SIZE + 1;
    place->row.least_sectors += (last - access->address) / TPK_SECTOR_SIZE + 1;
    return ((access->flags & TPK_MEMORY_READ) == 0 ||
            tpk_touch_range(&state->read, shift, access->address, last)) &&
           ((access->flags & TPK_MEMORY_WRITE) == 0 ||
            tpk_touch_range(&state->written, shift, access->address, last));
}

static size_t set_count(const tpk_walk *walk, size_t size, size_t ways)
{
    const size_t sets = size / ways >> walk->line_shift;
    return sets > 0 ? sets : 1;
}

static bool count_misses(memory_state *state, tpk_memory_row *row, const tpk_memory_access *access,
                         uint64_t last)
{
    enum { L1_WAYS = TPK_RANKING_L1_WAYS, L2_WAYS = TPK_RANKING_L2_WAYS };
    const size_t l1_sets = set_count(&state->walk, TPK_RANKING_L1_SIZE, L1_WAYS);
    const size_t l2_sets = set_count(&state->walk, TPK_RANKING_L2_SIZE, L2_WAYS);
    if (state->caches == NULL) {
        state->caches = calloc(2 * l1_sets * L1_WAYS + l2_sets * L2_WAYS, sizeof *state->caches);
    }
    if (state->caches == NULL) {
        return false;
    }
    uint64_t *l1 = state->caches + (access->flags & TPK_MEMORY_FETCH ? l1_sets * L1_WAYS : 0);
    uint64_t *l2 = state->caches + 2 * l1_sets * L1_WAYS;
    uint64_t line = access->address >> state->walk.line_shift;
    row->splits += line != last >> state->walk.line_shift;
    do {
        if (tpk_touch_set(l1 + (line & (l1_sets - 1)) * L1_WAYS, L1_WAYS, line) == L1_WAYS) {
            row->l1_misses++;
            row->l2_misses +=
                tpk_touch_set(l2 + (line & (l2_sets - 1)) * L2_WAYS, L2_WAYS, line) == L2_WAYS;
        }
    } while (line++ != last >> state->walk.line_shift);
    return true;
}

static const char *direction_of(uint32_t flags)
{
    return flags & TPK_MEMORY_FETCH      ? "fetch"
           : flags & TPK_MEMORY_PREFETCH ? "prefetch"
           : !(flags & TPK_MEMORY_WRITE) ? "read"
           : flags & TPK_MEMORY_READ     ? "modify"
                                         : "write";
}

/* Unless only they are selected, fetches share one row, as each pc would have its own. */
static tpk_status visit_cpu_access(tpk_walk *walk, const tpk_memory_access *access, uint64_t last,
                                   tpk_error *error)
{
    memory_state *state = (memory_state *)walk;
    const bool has_pc = (access->flags & TPK_MEMORY_HAS_PC) != 0 &&
                        (walk->with_fetches || (access->flags & TPK_MEMORY_FETCH) == 0);
    site *place = site_at(state, find_site(state, direction_of(access->flags), TPK_SPACE_NONE,
                                           has_pc ? access->pc : 0, has_pc));
    return place != NULL && count_request(state, place, access->address) &&
                   count_range(state, place, access, last) &&
                   count_misses(state, &place->row, access, last)
               ? TPK_OK
               : tpk_fail_memory(error);
}

static tpk_status visit_transfer(tpk_walk *walk, const tpk_memory_access *access, uint64_t last,
                                 tpk_error *error)
{
    memory_state *state = (memory_state *)walk;
    return count_range(state, state->transferring, access, last) ? TPK_OK : tpk_fail_memory(error);
}

/* Overlapping lanes of an atomic have several accesses to one sector: its bytes count once. */
TPK_CLONED static unsigned least_sectors(const tpk_sector *sectors, unsigned count)
{
    unsigned total = 0;
    uint32_t seen = 0;
    for (unsigned i = 0; i < count; i++) {
        seen = i > 0 && sectors[i].address == sectors[i - 1].address ? seen : 0;
        total += tpk_count_lanes(sectors[i].bytes & ~seen);
        seen |= sectors[i].bytes;
    }
    return (total + TPK_SECTOR_SIZE - 1) / TPK_SECTOR_SIZE;
}

static bool count_sectors(memory_state *state, site *place, const tpk_gpu_inst *inst,
                          const tpk_op_class *op_class, tpk_space space)
{
    tpk_sector sectors[TPK_MAX_SECTORS];
    uint64_t null_lanes = 0;
    const tpk_local_layout local = {
        .base = LOCAL_WORD_STRIDE,
        .word_stride = LOCAL_WORD_STRIDE,
        .window = op_class->space == TPK_SPACE_GENERIC ? state->kernel->local_base : 0};
    const unsigned count = space == TPK_SPACE_LOCAL
                               ? tpk_coalesce_local(inst, op_class, &local, sectors)
                               : tpk_coalesce(inst, op_class, sectors, &null_lanes);
    place->row.sectors += count;
    place->row.least_sectors += least_sectors(sectors, count);
    const unsigned shift = state->walk.line_shift;
    const tpk_access access = op_class->access;
    return space == TPK_SPACE_LOCAL ||
           ((access == TPK_ACCESS_STORE ||
             tpk_touch_sectors(&state->read, shift, sectors, count)) &&
            (access == TPK_ACCESS_LOAD ||
             tpk_touch_sectors(&state->written, shift, sectors, count)));
}

/* Each lane then names a whole row, although the opcode gives the width of one element. */
static bool moves_matrix(const tpk_gpu_op *op)
{
    return strncmp(op->opcode, "LDSM", 4) == 0 || strncmp(op->opcode, "STSM", 4) == 0;
}

/* Lanes wider than a bank need several cycles even without a conflict. */
static void count_conflicts(tpk_memory_row *row, const tpk_gpu_inst *inst,
                            const tpk_op_class *op_class)
{
    const unsigned cycles = tpk_shared_cycles(inst, SHARED_BANKS);
    const uint32_t width = cycles > 1 && moves_matrix(inst->op) ? MATRIX_ROW_SIZE : op_class->width;
    unsigned least = 1;
    if (cycles > 1 && width > BANK_SIZE) {
        const tpk_op_class load = {.flags = TPK_CLASS_KEEPS_NULL, .width = width};
        tpk_sector sectors[TPK_MAX_SECTORS];
        const unsigned count = tpk_coalesce(inst, &load, sectors, NULL);
        least = (least_sectors(sectors, count) + SECTORS_PER_CYCLE - 1) / SECTORS_PER_CYCLE;
    }
    row->shared_cycles += cycles;
    row->bank_conflicts += cycles > least ? cycles - least : 0;
}

static bool count_lanes(site *place, const tpk_gpu_inst *inst)
{
    const unsigned lanes = tpk_count_lanes(inst->mask);
    place->row.lanes += lanes;
    int64_t stride = 0;
    if (lanes > 1 && tpk_lane_stride(inst, &stride)) {
        return tpk_strides_add(&place->lane_strides, stride);
    }
    if (lanes > 1) {
        tpk_strides_skip(&place->lane_strides);
    }
    return true;
}

static site *site_of_op(memory_state *state, tpk_op_entry *entry, const tpk_gpu_op *op,
                        tpk_space space)
{
    const site *cached = site_at(state, entry->tag);
    if (cached == NULL || cached->row.kernel_name != state->kernel_name ||
        cached->row.space != space_names[space]) {
        entry->tag = find_site(state, tpk_intern(&state->names, &state->owned->arena, op->opcode),
                               space, op->pc, true);
        if (entry->tag != 0 && (op->flags & TPK_OP_SOURCE_LINE) != 0) {
            site_at(state, entry->tag)->row.source_line = op->source_line;
        }
    }
    return site_at(state, entry->tag);
}

static tpk_status visit_bulk_copy(memory_state *state, tpk_op_entry *entry,
                                  const tpk_gpu_inst *inst, tpk_error *error)
{
    if ((entry->op_class.flags & TPK_CLASS_BULK_COPY) == 0 || inst->extra->tma.address_count == 0) {
        return TPK_OK;
    }
    state->transferring = site_of_op(state, entry, inst->op, TPK_SPACE_GLOBAL);
    if (state->transferring == NULL ||
        !count_request(state, state->transferring, inst->extra->tma.addresses[0])) {
        return tpk_fail_memory(error);
    }
    const tpk_record record = {.type = TPK_RECORD_GPU_INST, .gpu_inst = inst};
    return tpk_walk_accesses(&state->walk, &record, 1, visit_transfer, error);
}

static tpk_status visit_inst(memory_state *state, const tpk_gpu_inst *inst, tpk_error *error)
{
    tpk_op_entry *entry = tpk_op_classes_find(&state->classes, inst->op);
    if (entry == NULL) {
        return tpk_fail_memory(error);
    }
    if ((inst->op->flags & TPK_OP_TMA) != 0) {
        return visit_bulk_copy(state, entry, inst, error);
    }
    const tpk_space space = tpk_space_of(&entry->op_class, inst, state->kernel);
    if (space == TPK_SPACE_NONE) {
        return TPK_OK;
    }
    site *place = site_of_op(state, entry, inst->op, space);
    if (place == NULL || !count_request(state, place, inst->base) || !count_lanes(place, inst)) {
        return tpk_fail_memory(error);
    }
    if (space == TPK_SPACE_SHARED) {
        count_conflicts(&place->row, inst, &entry->op_class);
        return TPK_OK;
    }
    return count_sectors(state, place, inst, &entry->op_class, space) ? TPK_OK
                                                                      : tpk_fail_memory(error);
}

static tpk_status visit(tpk_walk *walk, const tpk_record *records, size_t count, tpk_error *error)
{
    memory_state *state = (memory_state *)walk;
    state->warp += records->type == TPK_RECORD_WARP;
    if (records->type == TPK_RECORD_KERNEL) {
        state->kernel = records->kernel;
        tpk_op_classes_begin(&state->classes, state->kernel);
        state->kernel_name = tpk_intern(&state->names, &state->owned->arena, state->kernel->name);
        if (state->kernel_name == NULL) {
            return tpk_fail_memory(error);
        }
    }
    if (records->type != TPK_RECORD_GPU_INST) {
        return tpk_walk_accesses(walk, records, count, visit_cpu_access, error);
    }
    for (size_t i = 0; i < count; i++) {
        if ((records->gpu_inst[i].op->flags & (TPK_OP_MEMORY | TPK_OP_TMA)) != 0) {
            TPK_TRY(visit_inst(state, &records->gpu_inst[i], error));
        }
    }
    return TPK_OK;
}

uint64_t tpk_memory_cost(const tpk_memory_row *row)
{
    return row->kernel_name != NULL ? row->sectors - row->least_sectors + row->bank_conflicts
                                    : row->l1_misses + TPK_RANKING_L2_WEIGHT * row->l2_misses;
}

static int compare_sites(const void *left_item, const void *right_item)
{
    const tpk_memory_row *rows[] = {*(const tpk_memory_row *const *)left_item,
                                    *(const tpk_memory_row *const *)right_item};
    const uint64_t waste[] = {tpk_memory_cost(rows[0]), tpk_memory_cost(rows[1])};
    if (waste[0] != waste[1]) {
        return waste[0] > waste[1] ? -1 : 1;
    }
    if (rows[0]->sectors != rows[1]->sectors) {
        return rows[0]->sectors > rows[1]->sectors ? -1 : 1;
    }
    return TPK_COMPARE(rows[0], rows[1]);
}

static tpk_status rank_sites(memory_state *state, tpk_error *error)
{
    const size_t count = state->sites.size / sizeof(site);
    tpk_memory_row *rows = tpk_arena_take(&state->owned->arena, (count + 1) * sizeof *rows);
    const site **ranked = malloc((count + 1) * sizeof *ranked);
    if (rows == NULL || ranked == NULL) {
        free(ranked);
        return tpk_fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        ranked[i] = site_at(state, i + 1);
    }
    qsort(ranked, count, sizeof *ranked, compare_sites);
    for (size_t i = 0; i < count; i++) {
        rows[i] = ranked[i]->row;
        rows[i].lane_stride = ranked[i]->lane_strides.best;
        rows[i].step = ranked[i]->steps.best;
        tpk_memory_row *total = &state->owned->report.total;
        total->requests += rows[i].requests;
        total->lanes += rows[i].lanes;
        total->sectors += rows[i].sectors;
        total->least_sectors += rows[i].least_sectors;
        total->shared_cycles += rows[i].shared_cycles;
        total->bank_conflicts += rows[i].bank_conflicts;
        total->l1_misses += rows[i].l1_misses;
        total->l2_misses += rows[i].l2_misses;
        total->splits += rows[i].splits;
    }
    free(ranked);
    state->owned->report.rows = rows;
    state->owned->report.row_count = count;
    return TPK_OK;
}

static tpk_status finish(memory_state *state, tpk_error *error)
{
    tpk_memory_report *report = &state->owned->report;
    const unsigned shift = state->walk.line_shift;
    if (state->sites.size == 0) {
        return tpk_fail_without_accesses(&state->walk, error);
    }
    report->has_warps = state->walk.holds == TPK_RECORD_GPU_INST;
    report->line_size = state->walk.options.line_size;
    TPK_TRY(tpk_measure_touched(&state->read, shift, &report->read, error));
    TPK_TRY(tpk_measure_touched(&state->written, shift, &report->written, error));
    if (!tpk_touch_all(&state->read, &state->written)) {
        return tpk_fail_memory(error);
    }
    TPK_TRY(tpk_measure_touched(&state->read, shift, &report->touched, error));
    return rank_sites(state, error);
}

static void release(memory_state *state)
{
    TPK_EACH (site, place, state->sites) {
        tpk_map_free(&place->lane_strides.counts);
        tpk_map_free(&place->steps.counts);
    }
    tpk_op_classes_free(&state->classes);
    tpk_buffer_free(&state->sites);
    tpk_names_free(&state->names);
    tpk_map_free(&state->site_of_hash);
    tpk_map_free(&state->read.words);
    tpk_map_free(&state->written.words);
    free(state->caches);
}

tpk_status tpk_analyze_memory(tpk_reader *reader, const tpk_analysis_options *options,
                              tpk_memory_report **report, tpk_error *error)
{
    memory_state state = {.walk = {.visit = visit, .in_warps = true},
                          .owned = calloc(1, sizeof *state.owned)};
    *report = (tpk_memory_report *)state.owned;
    if (state.owned == NULL) {
        return tpk_fail_memory(error);
    }
    tpk_status status = tpk_walk_trace(&state.walk, reader, options, error);
    if (status == TPK_OK) {
        status = finish(&state, error);
    }
    release(&state);
    if (status != TPK_OK) {
        tpk_memory_report_free(*report);
        *report = NULL;
    }
    return status;
}

void tpk_memory_report_free(tpk_memory_report *report)
{
    if (report != NULL) {
        tpk_arena_free(&((owned_report *)report)->arena);
        free(report);
    }
}
