/* Reads a per-thread CSV. */
#include "formats/memcsv/memcsv.h"
#include "formats/memcsv/row.h"
#include "util/error.h"
#include <inttypes.h>
#include <stdlib.h>

enum {
    BATCH_SIZE = 256,
    MAX_ROW_SIZE = TPK_MAX_EXTRA_COLUMNS_SIZE + 1024,
    WINDOW_SIZE = 4 * TPK_MAX_EXTRA_COLUMNS_SIZE
};

typedef struct csv_source {
    tpk_source base;
    tpk_input *input;
    tpk_stream stream;
    bool announced;  /* the stream record has been yielded */
    bool has_layout; /* a header or an access has been seen */
    bool has_access;
    bool input_ended; /* the window holds all that is left */
    uint64_t line;    /* of `at`, from 1 */
    uint64_t expanded_bytes;
    tpk_error failure; /* of the input; held back until the whole rows before it are out */
    tpk_csv_layout layout;
    tpk_cells cells;
    tpk_buffer extra;
    const uint8_t *at, *end;
    tpk_thread_access batch[BATCH_SIZE];
    uint8_t window[]; /* WINDOW_SIZE bytes, then room for LF and a zero byte */
} csv_source;

static size_t bytes_left(const csv_source *source)
{
    return (size_t)(source->end - source->at);
}

/* Whether the window is sure to hold the whole of the next row, if there is one. */
static bool is_filled(const csv_source *source)
{
    return source->input_ended || bytes_left(source) > MAX_ROW_SIZE;
}

static void refill(csv_source *source)
{
    uint8_t *window = source->window;
    const size_t kept = bytes_left(source);
    memmove(window, source->at, kept);
    size_t added = 0;
    const tpk_status status =
        tpk_input_read(source->input, window + kept, WINDOW_SIZE - kept, &added, &source->failure);
    source->failure.status = status;
    source->expanded_bytes += added;
    size_t size = kept + added;
    source->input_ended = status != TPK_OK || size < WINDOW_SIZE;
    while (status != TPK_OK && size > 0 && window[size - 1] != '\n' && window[size - 1] != '\r') {
        size--;
    }
    window[size] = '\n';
    window[size + 1] = 0;
    source->at = window;
    source->end = window + size + source->input_ended;
}

static tpk_status fail_in_line(const csv_source *source, tpk_error *error)
{
    const tpk_error cause = *error;
    const bool has_column = strncmp(cause.message, "column", strlen("column")) == 0;
    return tpk_fail(error, cause.status, "%s: line %" PRIu64 "%s %s", tpk_input_name(source->input),
                    source->line, has_column ? "," : ":", cause.message);
}

static tpk_status split_row(csv_source *source, tpk_error *error)
{
    const size_t left = bytes_left(source);
    const tpk_bytes whole = {source->at, left < MAX_ROW_SIZE ? left : MAX_ROW_SIZE};
    if (tpk_csv_is_utf16(whole)) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the text is UTF-16; save it as UTF-8");
    }
    const tpk_bytes text = tpk_csv_skip_mark(whole);
    source->at = text.data;
    if (!source->has_layout) {
        source->layout = tpk_csv_guess_layout(text);
    }
    if (tpk_cells_split(&source->cells, text, source->layout.separator)) {
        return TPK_OK;
    }
    if (tpk_cells_failed(&source->cells)) {
        return tpk_fail_memory(error);
    }
    if (tpk_line_size(text) == 0) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED, "the row passes the limit of %d bytes",
                        MAX_ROW_SIZE);
    }
    return tpk_fail(error, TPK_ERROR_INPUT, "column %zu: the quote is not closed",
                    source->cells.count + 1);
}

static tpk_status check_title(const csv_source *source, tpk_error *error)
{
    const tpk_csv_field field = tpk_csv_misplaced_field(&source->cells);
    if (field != TPK_CSV_FIELD_COUNT) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "the header has %s outside column %d; for another order it must name all "
                        "of rw,baseaddr,size,gtid,tgid,wid,ltid,pc",
                        tpk_csv_field_names[field], (int)field + 1);
    }
    return TPK_OK;
}

/* Any row that the fast path refuses. Only an access sets *count, to 1. */
static tpk_status read_odd_row(csv_source *source, size_t *count, tpk_error *error)
{
    const tpk_cells *cells = &source->cells;
    TPK_TRY(split_row(source, error));
    if (tpk_csv_is_blank(cells)) {
        return TPK_OK;
    }
    const bool is_data = tpk_csv_is_data(cells);
    if (!is_data && tpk_csv_take_header(cells, &source->layout)) {
        source->has_layout = true;
        return TPK_OK;
    }
    if (!is_data && !source->has_layout) {
        return check_title(source, error);
    }
    source->has_layout = true;
    *count = 1;
    return tpk_csv_parse_cells(cells, &source->layout, &source->extra, source->batch, error);
}

static size_t read_plain_rows(csv_source *source)
{
    if (!source->has_layout || source->layout.reordered) {
        return 0;
    }
    size_t count = 0;
    while (count < BATCH_SIZE && is_filled(source) && source->at < source->end) {
        const uint8_t *next =
            tpk_csv_parse_plain(source->at, source->layout.separator, &source->batch[count]);
        if (next == NULL || next - source->at > MAX_ROW_SIZE) {
            break;
        }
        source->at = next;
        count++;
    }
    source->line += count;
    return count;
}

static tpk_status end_input(const csv_source *source, tpk_error *error)
{
    if (source->failure.status != TPK_OK) {
        *error = source->failure;
        return error->status;
    }
    if (source->expanded_bytes == 0) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s is empty", tpk_input_name(source->input));
    }
    if (!source->has_access) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: no line is an access: rw,baseaddr,size,gtid,tgid,wid,ltid,pc",
                        tpk_input_name(source->input));
    }
    return TPK_END;
}

static tpk_status source_next(tpk_source *base, tpk_record *records, size_t *count,
                              tpk_error *error)
{
    csv_source *source = (csv_source *)base;
    if (!source->announced) {
        source->announced = true;
        *records = (tpk_record){.type = TPK_RECORD_STREAM, .stream = &source->stream};
        *count = 1;
        return TPK_OK;
    }
    *records = (tpk_record){.type = TPK_RECORD_THREAD_ACCESS, .thread_access = source->batch};
    for (*count = 0; *count == 0;) {
        if (!is_filled(source)) {
            refill(source);
        }
        if (source->at == source->end) {
            return end_input(source, error);
        }
        *count = read_plain_rows(source);
        if (*count == 0) {
            if (read_odd_row(source, count, error) != TPK_OK) {
                return fail_in_line(source, error);
            }
            source->at += source->cells.row_size;
            source->line += source->cells.line_count;
        }
    }
    source->has_access = true;
    return TPK_OK;
}

static void source_info(const tpk_source *base, tpk_input_info *info)
{
    const csv_source *source = (const csv_source *)base;
    info->bytes_read = tpk_input_stored_position(source->input);
    info->total_bytes = tpk_input_stored_size(source->input);
    info->expanded_bytes = source->expanded_bytes;
}

static void source_close(tpk_source *base)
{
    csv_source *source = (csv_source *)base;
    tpk_cells_free(&source->cells);
    tpk_buffer_free(&source->extra);
    free(source);
}

tpk_status tpk_memcsv_open_source(tpk_input *input, const tpk_read_options *options,
                                  tpk_source **source, tpk_error *error)
{
    static const tpk_source_calls calls = {
        .next = source_next, .info = source_info, .close = source_close};
    (void)options;
    if (tpk_input_kind_of(input) != TPK_INPUT_BYTES) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: a CSV trace is one file, not a folder or archive",
                        tpk_input_name(input));
    }
    csv_source *opened = malloc(sizeof *opened + WINDOW_SIZE + 2);
    if (opened == NULL) {
        return tpk_fail_memory(error);
    }
    *opened = (csv_source){.base = {&calls},
                           .input = input,
                           .stream = {.holds = TPK_RECORD_THREAD_ACCESS},
                           .line = 1,
                           .at = opened->window,
                           .end = opened->window};
    tpk_cells_init(&opened->cells);
    *source = &opened->base;
    return TPK_OK;
}
