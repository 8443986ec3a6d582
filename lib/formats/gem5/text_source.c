/* Reads gem5's text forms: finds the lines, and which form they are in. */
#include "formats/gem5/line.h"
#include "formats/gem5/source.h"
#include "formats/window.h"
#include "util/error.h"
#include <inttypes.h>
#include <stdio.h>

/* The form is that of the first record among this many lines that are not empty or comments. */
enum { SURVEYED_LINES = 12 };

enum { MAX_REQUESTORS = 4096 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct text_form {
    tpk_record_type holds; /* 0 if no line is a record */
    char separator, line_end;
} text_form;

typedef struct text_source {
    tpk_gem5_source common;
    text_form form;
    tpk_gem5_dialect dialect;
    tpk_gem5_line first; /* the first record's line, until it has been read */
    uint64_t requestor;  /* the last key in the header's comments */
    bool unended;        /* the last line read had no line end */
    bool any_packet;
    uint64_t titles;
    uint32_t common_shape; /* the optional columns that every packet so far had */
    tpk_property requestors[MAX_REQUESTORS];
} text_source;

static bool is_filler(char letter)
{
    return letter <= ',' ? letter == ' ' || letter == '\t' || letter == '\r' || letter == '"' ||
                               letter == ',' || letter == '\x1a'
                         : letter == ';' || letter == '|';
}

/* Such as #N/A or #DIV/0!, which stand for a number and must not pass for comments. */
static bool starts_with_spreadsheet_error(tpk_gem5_line line)
{
    static const char errors[][8] = {"#N/A",  "#DIV/0!", "#NAME?", "#NULL!",
                                     "#NUM!", "#REF!",   "#VALUE!"};
    for (size_t i = 0; i < TPK_COUNT_OF(errors); i++) {
        const size_t size = strlen(errors[i]);
        if ((size_t)(line.end - line.at) >= size && memcmp(line.at, errors[i], size) == 0) {
            return true;
        }
    }
    return false;
}

/* Empty, a spreadsheet's empty row, or a comment. */
static bool says_nothing(tpk_gem5_line line)
{
    while (line.at < line.end && is_filler(*line.at)) {
        line.at++;
    }
    return line.at == line.end || (*line.at == '#' && !starts_with_spreadsheet_error(line));
}

/* Drops a carriage return, and the byte order mark that starts a file or each part of a joined one.
 */
static tpk_gem5_line line_of(const uint8_t *start, const uint8_t *end, char separator)
{
    const size_t mark = strlen(BYTE_ORDER_MARK);
    if ((size_t)(end - start) >= mark && memcmp(start, BYTE_ORDER_MARK, mark) == 0) {
        start += mark;
    }
    while (end > start && end[-1] == '\r') {
        end--;
    }
    return (tpk_gem5_line){(const char *)start, (const char *)end, separator, false};
}

/* The kind of record that a line resembles; TPK_RECORD_THREAD_ACCESS for that similar form. */
static tpk_record_type resemblance(tpk_gem5_line line)
{
    tpk_gem5_cells row;
    tpk_packet packet = {0};
    tpk_gem5_take_cells(&line, &row);
    if (line.at < line.end) {
        const size_t left = (size_t)(line.end - line.at);
        if (row.count == 1 && row.first_word == 1 && memchr(line.at, '(', left) != NULL &&
            memchr(line.at, '@', left) != NULL) {
            return TPK_RECORD_CPU_INST;
        }
        const bool typed = row.first_word > 0 && row.first_word + 1 < row.count;
        return typed && row.cells[row.count - 1].is_number ? TPK_RECORD_NODE : 0;
    }
    /* A packet that lacks its tick is claimed too, so that the error can say so. */
    if (row.first_word > 1 || row.count < row.first_word + 3 ||
        !tpk_gem5_parse_command(&row.cells[row.first_word], &packet)) {
        return 0;
    }
    return row.count - row.first_word <= 6 ? TPK_RECORD_PACKET : TPK_RECORD_THREAD_ACCESS;
}

/* A line with hardly a number in it is a heading or a title. */
static bool is_record(tpk_gem5_line line)
{
    tpk_gem5_cells row;
    tpk_packet packet = {0};
    unsigned numbers = 0;
    const bool is_remark = says_nothing(line);
    tpk_gem5_take_cells(&line, &row);
    for (unsigned i = 0; i < row.count; i++) {
        numbers += row.cells[i].is_number;
    }
    return !is_remark && (numbers > 1 || row.first_word > 0 ||
                          (row.count > 0 && tpk_gem5_parse_command(&row.cells[0], &packet)));
}

/* The names in a line, if it is meant as a heading and not as a title or a remark. */
static bool is_heading(tpk_gem5_line line, tpk_gem5_columns *columns)
{
    *columns = tpk_gem5_columns_parse(line.at, (size_t)(line.end - line.at));
    if (says_nothing(line)) {
        return columns->known_count >= 3 && columns->known_count + 1 >= columns->count;
    }
    tpk_gem5_cells row;
    line.separator = tpk_gem5_find_separator(line);
    tpk_gem5_take_cells(&line, &row);
    return columns->known_count * 2 > columns->count ||
           (line.separator != ' ' && row.count + columns->known_count >= 4);
}

static bool names_packets(const tpk_gem5_columns *columns)
{
    return columns->count <= TPK_PACKET_COLUMNS && columns->places[TPK_PACKET_COLUMN_ADDRESS] > 0 &&
           columns->places[TPK_PACKET_COLUMN_TICK] > 0;
}

static text_form survey(tpk_bytes head, bool named_as_packets)
{
    const bool old_mac =
        memchr(head.data, '\n', head.size) == NULL && memchr(head.data, '\r', head.size) != NULL;
    const text_form none = {.separator = ',', .line_end = old_mac ? '\r' : '\n'};
    const uint8_t *at = head.data;
    const uint8_t *end = head.data + head.size;
    for (unsigned lines = 0; at < end && lines < SURVEYED_LINES;) {
        const uint8_t *line_end = memchr(at, none.line_end, (size_t)(end - at));
        tpk_gem5_line line = line_of(at, line_end != NULL ? line_end : end, 0);
        at = line_end != NULL ? line_end + 1 : end;
        tpk_gem5_columns columns;
        line.separator = tpk_gem5_find_separator(line);
        const tpk_record_type holds = says_nothing(line) ? 0 : resemblance(line);
        if (holds == TPK_RECORD_THREAD_ACCESS) {
            return none;
        }
        if (holds != 0) {
            return (text_form){holds, line.separator, none.line_end};
        }
        if (is_heading(line, &columns) && !is_record(line)) {
            named_as_packets |= names_packets(&columns);
        } else if (named_as_packets && is_record(line)) {
            return (text_form){TPK_RECORD_PACKET, line.separator, none.line_end};
        }
        lines += !says_nothing(line);
    }
    return none;
}

bool tpk_gem5_looks_like_text(tpk_bytes head)
{
    return head.size > 0 && survey(head, false).holds != 0;
}

static tpk_status take_line(text_source *source, tpk_gem5_line *line, tpk_error *error)
{
    tpk_gem5_source *common = &source->common;
    common->place++;
    for (size_t searched = 0;;) {
        const size_t left = (size_t)(common->end - common->at);
        const uint8_t *end = memchr(common->at + searched, source->form.line_end, left - searched);
        if (end != NULL) {
            *line = line_of(common->at, end, source->form.separator);
            common->at = end + 1;
            return TPK_OK;
        }
        if (left > TPK_GEM5_MAX_RECORD_SIZE) {
            return tpk_fail(error, TPK_ERROR_INPUT, "the line is past the limit of 1 MiB");
        }
        searched = left;
        const tpk_status status = tpk_gem5_source_refill(common, error);
        if (status == TPK_END && left > 0) {
            *line = line_of(common->at, common->end, source->form.separator);
            common->at = common->end;
            source->unended = true;
            return TPK_OK;
        }
        TPK_TRY(status);
    }
}

static tpk_status take_heading(text_source *source, const tpk_gem5_columns *columns,
                               tpk_error *error)
{
    const bool packets = source->common.stream.holds == TPK_RECORD_PACKET;
    const char *names = packets ? "id,cmd,addr,size,flags,tick,pc, in any order, or give them "
                                  "with --columns"
                                : "seq,pc,weight,type,addr,size,flags,delay, in this order";
    const char *missing = packets ? tpk_gem5_missing_column(columns) : NULL;
    if (columns->stranger.size > 0) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "the heading has the unknown column '%.*s'; use the names %s",
                        (int)(columns->stranger.size < 40 ? columns->stranger.size : 40),
                        (const char *)columns->stranger.data, names);
    }
    if (missing != NULL) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the heading lacks the column %s; use the names %s",
                        missing, names);
    }
    if (!(packets ? columns->fits_packets : columns->fits_nodes)) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "the heading has a column twice or out of place; use the names %s", names);
    }
    source->dialect.columns = *columns;
    source->dialect.by_name = true;
    return TPK_OK;
}

static tpk_status add_requestor(text_source *source, const char *name, tpk_error *error)
{
    tpk_gem5_source *common = &source->common;
    tpk_stream *stream = &common->stream;
    char key[sizeof "requestor " + 20];
    const int size = snprintf(key, sizeof key, "requestor %" PRIu64, source->requestor);
    tpk_property *property = &source->requestors[stream->property_count++];
    property->key = tpk_arena_text(&common->header_memory, key, (size_t)size);
    property->value = name;
    stream->properties = source->requestors;
    return property->key != NULL ? TPK_OK : tpk_fail_memory(error);
}

/* gem5's newer script prints the header as comments, such as "#   tick_freq: 1000000000000". */
static tpk_status take_header_field(text_source *source, tpk_gem5_line line, tpk_error *error)
{
    tpk_stream *stream = &source->common.stream;
    char key[16] = "";
    char value[256] = "";
    char text[sizeof key + sizeof value];
    (void)snprintf(text, sizeof text, "%.*s", (int)(line.end - line.at), line.at);
    if (sscanf(text, " # %15[a-z_]: %255[^\r]", key, value) != 2) {
        return TPK_OK;
    }
    tpk_gem5_line number = {.at = value, .end = value + strlen(value)};
    if (strcmp(key, "tick_freq") == 0 && !tpk_gem5_take_number(&number, &stream->tick_frequency)) {
        return tpk_fail(error, TPK_ERROR_INPUT, "tick_freq is '%s', not a whole number", value);
    }
    if (strcmp(key, "key") == 0) {
        (void)tpk_gem5_take_number(&number, &source->requestor);
    }
    const bool names_requestor =
        strcmp(key, "value") == 0 && stream->property_count < MAX_REQUESTORS;
    if (!names_requestor && strcmp(key, "obj_id") != 0) {
        return TPK_OK;
    }
    const char *name = tpk_arena_text(&source->common.header_memory, value, strlen(value));
    if (name == NULL) {
        return tpk_fail_memory(error);
    }
    stream->name = names_requestor ? stream->name : name;
    return names_requestor ? add_requestor(source, name, error) : TPK_OK;
}

/* A line before the first record. Columns that the user named overrule a heading. */
static tpk_status take_preamble(text_source *source, tpk_gem5_line line, tpk_error *error)
{
    tpk_gem5_source *common = &source->common;
    tpk_gem5_columns columns;
    if (common->stream.holds != TPK_RECORD_CPU_INST && is_heading(line, &columns)) {
        const bool overruled = common->named_columns.count > 0 &&
                               (common->stream.holds == TPK_RECORD_NODE ||
                                tpk_gem5_missing_column(&common->named_columns) == NULL);
        return overruled ? TPK_OK : take_heading(source, &columns, error);
    }
    if (!says_nothing(line)) {
        tpk_note_title(common->hooks, common->input, common->place, &source->titles);
    }
    return take_header_field(source, line, error);
}

static tpk_status read_header(tpk_gem5_source *common, tpk_error *error)
{
    text_source *source = (text_source *)common;
    source->dialect.columns = common->named_columns;
    source->dialect.by_name = tpk_gem5_missing_column(&common->named_columns) == NULL;
    source->form = survey((tpk_bytes){common->at, (size_t)(common->end - common->at)},
                          source->dialect.by_name);
    if (common->stream.holds == 0) {
        common->stream.holds = source->form.holds;
    }
    if (common->stream.holds == 0) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "this is not gem5 text: no line near its start is like r,64,64,4000 or "
                        "1,4096,1,COMP,500::");
    }
    for (;;) {
        tpk_gem5_line line;
        const tpk_status status = take_line(source, &line, error);
        if (status != TPK_OK) {
            return status == TPK_END ? TPK_OK : status;
        }
        if (is_record(line)) {
            source->first = line;
            return TPK_OK;
        }
        TPK_TRY(take_preamble(source, line, error));
    }
}

static tpk_status parse_packet(text_source *source, tpk_gem5_line line, tpk_error *error)
{
    tpk_gem5_source *common = &source->common;
    const bool assumed_before = source->dialect.assumed_flags;
    TPK_TRY(tpk_gem5_parse_packet(line, &source->dialect, &common->batch, error));
    if (source->dialect.assumed_flags && !assumed_before) {
        tpk_notify(
            common->hooks,
            "%s: line %" PRIu64 ": ambiguous columns were read as id,cmd,addr,size,flags,"
            "tick, as gem5's probes write them; if they end in tick,pc, give --columns tick,pc",
            tpk_input_name(common->input), common->place);
    }
    const uint32_t present = common->batch.packets[common->batch.count].present;
    const uint32_t shape = present & (TPK_PACKET_HAS_FLAGS | TPK_PACKET_HAS_PC);
    if (source->unended && (source->common_shape & ~shape) != 0) {
        return tpk_fail(error, TPK_ERROR_INPUT, "it has fewer columns than the others");
    }
    source->common_shape = source->any_packet ? source->common_shape & shape : shape;
    source->any_packet = true;
    return TPK_OK;
}

static tpk_status parse_line(text_source *source, tpk_gem5_line line, tpk_error *error)
{
    tpk_gem5_source *common = &source->common;
    switch (common->stream.holds) {
    case TPK_RECORD_PACKET:
        return parse_packet(source, line, error);
    case TPK_RECORD_NODE:
        return tpk_gem5_parse_node(line, &source->dialect, &common->batch, error);
    default:
        return tpk_gem5_parse_inst(line, &common->batch, error);
    }
}

static tpk_status read_record(tpk_gem5_source *common, tpk_error *error)
{
    text_source *source = (text_source *)common;
    tpk_gem5_line line = source->first;
    source->first.at = source->first.end;
    while (says_nothing(line)) {
        tpk_gem5_columns columns;
        if (source->dialect.by_name && line.at != line.end && is_heading(line, &columns)) {
            TPK_TRY(take_preamble(source, line, error)); /* of a file that was joined on */
        }
        TPK_TRY(take_line(source, &line, error));
    }
    const tpk_status status = parse_line(source, line, error);
    if (source->unended && status == TPK_ERROR_INPUT) {
        tpk_prefix_error(error, "the file seems truncated, as this line has no line end");
    } else if (source->unended && status == TPK_OK) {
        tpk_note_unended_line(common->hooks, common->place);
    }
    return status;
}

const tpk_gem5_parser tpk_gem5_text_parser = {.source_size = sizeof(text_source),
                                              .unit = "line",
                                              .read_header = read_header,
                                              .read_record = read_record};
