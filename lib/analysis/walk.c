#include "analysis/walk.h"

#include "io/reader_internal.h"
#include "records/lacks.h"
#include <inttypes.h>

enum { MAX_ACCESS_SIZE = 1 << 20 };

tpk_status tpk_line_shift(uint64_t line_size, unsigned *shift, tpk_error *error)
{
    if ((line_size & (line_size - 1)) != 0) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "the line size must be a power of two, not %" PRIu64, line_size);
    }
    *shift = (unsigned)__builtin_ctzll(line_size);
    return TPK_OK;
}

static tpk_status visit_rest(tpk_walk *walk, tpk_reader *reader, tpk_error *error)
{
    tpk_record records;
    size_t count = 0;
    tpk_status status;
    while ((status = tpk_reader_next_batch(reader, &records, &count, error)) == TPK_OK) {
        TPK_TRY(walk->visit(walk, &records, count, error));
    }
    return status == TPK_END ? TPK_OK : status;
}

static tpk_status visit_in_warps(tpk_walk *walk, tpk_reader *reader, tpk_error *error)
{
    tpk_reader *grouped = NULL;
    TPK_TRY(tpk_reader_group_threads(reader, &walk->options.hooks, &grouped, error));
    walk->holds = TPK_RECORD_GPU_INST;
    const tpk_status status = visit_rest(walk, grouped, error);
    tpk_reader_close(grouped);
    return status;
}

static tpk_status visit_all(tpk_walk *walk, tpk_reader *reader, tpk_error *error)
{
    tpk_record first = {0};
    const tpk_status status = tpk_reader_next(reader, &first, error);
    if (status != TPK_OK) {
        return status == TPK_END ? tpk_fail(error, TPK_ERROR_INPUT, "the trace is empty") : status;
    }
    walk->holds = first.type == TPK_RECORD_STREAM ? first.stream->holds : TPK_RECORD_GPU_INST;
    const bool has_threads = walk->holds == TPK_RECORD_THREAD_ACCESS;
    if (walk->options.line_size == 0) {
        const bool is_gpu = has_threads || walk->holds == TPK_RECORD_GPU_INST;
        walk->options.line_size = is_gpu ? TPK_GPU_LINE_SIZE : TPK_CPU_LINE_SIZE;
    }
    TPK_TRY(tpk_line_shift(walk->options.line_size, &walk->line_shift, error));
    if (walk->in_warps && has_threads) {
        return visit_in_warps(walk, reader, error);
    }
    TPK_TRY(walk->visit(walk, &first, 1, error));
    return visit_rest(walk, reader, error);
}

tpk_status tpk_walk_trace(tpk_walk *walk, tpk_reader *reader, const tpk_analysis_options *options,
                          tpk_error *error)
{
    walk->options = options != NULL ? *options : (tpk_analysis_options){0};
    tpk_input_info info;
    tpk_reader_info(reader, &info);
    if (walk->options.gem5_version == TPK_GEM5_DEFAULT) {
        walk->options.gem5_version = info.gem5_version;
    }
    walk->with_fetches |= info.only == TPK_ONLY_INSTRUCTIONS;
    const tpk_access_options listed = {.only = info.only,
                                       .gem5_version = walk->options.gem5_version,
                                       .unknown_command = walk->options.unknown_command,
                                       .with_fetches = walk->with_fetches};
    TPK_TRY(tpk_access_lister_create(&listed, &walk->lister, error));
    const tpk_status status = visit_all(walk, reader, error);
    walk->unknown_commands = tpk_access_lister_unknown_count(walk->lister);
    tpk_access_lister_free(walk->lister);
    if (status == TPK_OK && walk->unknown_commands > 0) {
        tpk_note_lack(tpk_reader_hooks(reader), TPK_LACK_LOSS,
                      "left out %" PRIu64 " packets with the command u; --map-u gives them one",
                      walk->unknown_commands);
    }
    return status;
}

tpk_status tpk_fail_without_accesses(const tpk_walk *walk, tpk_error *error)
{
    return tpk_fail(error, TPK_ERROR_INPUT, "nothing to analyse: the trace has no %s",
                    walk->unknown_commands > 0
                        ? "reads or writes; --map-u gives its packets' command u a meaning"
                    : walk->holds == TPK_RECORD_GPU_INST && !walk->in_warps
                        ? "access to global memory"
                        : "memory access");
}

tpk_status tpk_walk_accesses(tpk_walk *walk, const tpk_record *records, size_t count,
                             tpk_access_visitor *visit, tpk_error *error)
{
    const tpk_memory_access *accesses = NULL;
    size_t access_count = 0;
    TPK_TRY(tpk_list_accesses(walk->lister, records, count, &accesses, &access_count, error));
    for (size_t i = 0; i < access_count; i++) {
        const tpk_memory_access *access = &accesses[i];
        if (access->size > MAX_ACCESS_SIZE) {
            return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                            "the access to 0x%" PRIx64 " has %" PRIu32 " bytes; the limit is %d",
                            access->address, access->size, MAX_ACCESS_SIZE);
        }
        const uint64_t last = access->address + (access->size - (access->size > 0));
        TPK_TRY(visit(walk, access, last >= access->address ? last : UINT64_MAX, error));
    }
    return TPK_OK;
}

uint32_t tpk_lines_in_sector(uint32_t bytes, unsigned line_shift)
{
    const unsigned line_size = 1U << line_shift;
    uint32_t lines = 0;
    for (unsigned line = 0; bytes != 0; line++, bytes >>= line_size) {
        lines |= (uint32_t)((bytes & ((1U << line_size) - 1)) != 0) << line;
    }
    return lines;
}
