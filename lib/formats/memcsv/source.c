/* Reads a per-thread CSV. */
#include "formats/memcsv/memcsv.h"
#include "formats/memcsv/row.h"
#include "formats/window.h"
#include "util/affixes.h"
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
    const tpk_hooks *hooks;
    tpk_window window;
    tpk_stream stream;
    bool announced;  /* the stream record has been yielded */
    bool has_layout; /* a heading or an access has been seen */
    bool has_access;
    uint64_t line; /* of the window's start, from 1 */
    uint64_t titles;
    tpk_csv_layout layout;
    tpk_cells cells;
    tpk_buffer extra;
    tpk_thread_access batch[BATCH_SIZE];
} csv_source;

/* With the line feed that follows the window, once that is the end of the file. */
static tpk_bytes text_left(const tpk_window *window)
{
    return (tpk_bytes){window->at, tpk_window_left(window) + window->ended};
}

static tpk_status fail_in_line(const csv_source *source, tpk_error *error)
{
    const tpk_error cause = *error;
    const bool has_column = tpk_starts_with(cause.message, "column");
    return tpk_fail(error, cause.status, "%s: line %" PRIu64 "%s %s",
                    tpk_input_name(source->window.input), source->line, has_column ? "," : ":",
                    cause.message);
}

static tpk_status split_row(csv_source *source, tpk_error *error)
{
    tpk_bytes text = text_left(&source->window);
    if (tpk_csv_is_utf16(text)) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the text is UTF-16; save it as UTF-8");
    }
    text.size = text.size < MAX_ROW_SIZE ? text.size : MAX_ROW_SIZE;
    text = tpk_skip_mark(text);
    source->window.at = text.data;
    if (!source->has_layout) {
        tpk_csv_guess_layout(text, &source->layout);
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
    return tpk_fail(error, TPK_ERROR_INPUT, "column %zu: the quote is not closed on its line",
                    source->cells.count + 1);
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
    if (!is_data && tpk_csv_is_heading(cells)) {
        source->has_layout = true;
        return tpk_csv_take_heading(cells, &source->layout, error);
    }
    if (!is_data && !source->has_access && tpk_cell(cells, 0).data[0] == '#') {
        return TPK_OK;
    }
    if (!is_data && !source->has_layout) {
        tpk_note_title(source->hooks, source->window.input, source->line, &source->titles);
        return TPK_OK;
    }
    if (!source->has_access) {
        tpk_csv_survey_bases(text_left(&source->window), &source->layout);
    }
    source->has_layout = true;
    *count = 1;
    return tpk_csv_parse_cells(cells, &source->layout, &source->extra, source->batch, error);
}

static size_t read_plain_rows(csv_source *source)
{
    tpk_window *window = &source->window;
    if (!source->has_access || source->layout.reordered) {
        return 0;
    }
    size_t count = 0;
    while (count < BATCH_SIZE && tpk_window_holds(window, MAX_ROW_SIZE + 1) &&
           window->at < window->end) {
        const uint8_t *next =
            tpk_csv_parse_plain(window->at, &source->layout, &source->batch[count]);
        if (next == NULL || next - window->at > MAX_ROW_SIZE) {
            break;
        }
        window->at = next;
        count++;
    }
    source->line += count;
    return count;
}

static tpk_status end_input(const csv_source *source, tpk_error *error)
{
    const tpk_status status = tpk_window_end(&source->window, error);
    if (status == TPK_END && !source->has_access) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: no line is an access: rw,baseaddr,size,gtid,tgid,wid,ltid,pc",
                        tpk_input_name(source->window.input));
    }
    return status;
}

static tpk_status source_next(tpk_source *base, tpk_record *records, size_t *count,
                              tpk_error *error)
{
    csv_source *source = (csv_source *)base;
    tpk_window *window = &source->window;
    if (!source->announced) {
        source->announced = true;
        *records = (tpk_record){.type = TPK_RECORD_STREAM, .stream = &source->stream};
        *count = 1;
        return TPK_OK;
    }
    *records = (tpk_record){.type = TPK_RECORD_THREAD_ACCESS, .thread_access = source->batch};
    for (*count = 0; *count == 0;) {
        if (!tpk_window_holds(window, MAX_ROW_SIZE + 1)) {
            tpk_window_slide_lines(window);
        }
        if (window->at >= window->end) {
            return end_input(source, error);
        }
        *count = read_plain_rows(source);
        if (*count == 0) {
            if (read_odd_row(source, count, error) != TPK_OK) {
                return fail_in_line(source, error);
            }
            window->at += source->cells.row_size;
            source->line++;
        }
    }
    if (window->at > window->end && window->end[-1] != '\r') {
        tpk_note_unended_line(source->hooks, source->line - 1);
    }
    source->has_access = true;
    return TPK_OK;
}

static void source_info(const tpk_source *base, tpk_input_info *info)
{
    tpk_window_describe(&((const csv_source *)base)->window, info);
}

static void source_close(tpk_source *base)
{
    csv_source *source = (csv_source *)base;
    tpk_cells_free(&source->cells);
    tpk_buffer_free(&source->extra);
    tpk_window_close(&source->window);
    free(source);
}

tpk_status tpk_memcsv_open_source(tpk_input *input, const tpk_read_options *options,
                                  tpk_source **source, tpk_error *error)
{
    static const tpk_source_calls calls = {
        .next = source_next, .info = source_info, .close = source_close};
    const char *radix = tpk_setting(options->settings, options->setting_count, "radix");
    const unsigned base = radix == NULL ? 0 : strcmp(radix, "10") == 0 ? 10 : 16;
    if (base == 16 && strcmp(radix, "16") != 0) {
        return tpk_fail(error, TPK_ERROR_USAGE, "--radix: '%s' is neither 10 nor 16", radix);
    }
    csv_source *opened = malloc(sizeof *opened);
    if (opened == NULL) {
        return tpk_fail_memory(error);
    }
    *opened = (csv_source){.base = {&calls},
                           .hooks = &options->hooks,
                           .stream = {.holds = TPK_RECORD_THREAD_ACCESS},
                           .line = 1,
                           .layout = {.address_base = base, .pc_base = base}};
    tpk_cells_init(&opened->cells);
    const tpk_status status = tpk_window_open(&opened->window, input, WINDOW_SIZE, error);
    if (status != TPK_OK) {
        source_close(&opened->base);
        return status;
    }
    *source = &opened->base;
    return TPK_OK;
}
