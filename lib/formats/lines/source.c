/* Finds which line format a text is in, and reads it. */
#include "formats/export/export.h"
#include "formats/lines/lines.h"
#include "util/bits.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LONGEST_LINE = TPK_MAX_EVENT_TEXT };

/* A survey ends after this many lines, or once those that fail outnumber the others by so many. */
enum { SURVEYED_LINES = 4096, SURPLUS_FAILURES = 8 };

enum { KNOWN_LINE_BITS = 13 };

/* A program's short lines come again and again, so each is parsed once. */
typedef struct known_line {
    uint64_t text[2];        /* to its line feed, and then zeros */
    tpk_event_access access; /* or the instruction's pc and length */
    uint64_t layout;
    uint16_t code;
    uint8_t kind;
} known_line;

typedef struct line_source {
    tpk_event_source common;
    tpk_line_parser parser;
    uint64_t line; /* lines read */
    bool has_access, has_relative_times;
    uint64_t time;
    known_line known[1 << KNOWN_LINE_BITS];
} line_source;

typedef struct survey {
    unsigned score; /* 0 unless most lines fit */
    bool has_instructions;
} survey;

static void start_parser(tpk_line_parser *parser, tpk_line_format format)
{
    *parser = (tpk_line_parser){.format = format};
    for (unsigned shape = 0; shape < LINE_SHAPES; shape++) {
        parser->first_shape += tpk_line_shapes[shape].format < format;
        parser->end_shape += tpk_line_shapes[shape].format <= format;
        for (unsigned i = 0; i < LINE_FIELDS; i++) {
            parser->spellings[shape][i] = tpk_line_shapes[shape].fields[i].spelling;
        }
    }
}

/* Dinero's own converter puts a size after the traditional two fields, and perhaps a remark. */
static bool is_din_line(const tpk_line_shape *shape, const char *tail)
{
    const char *rest = tail + strspn(tail, "0123456789abcdef");
    const bool is_short = rest - tail <= 2;
    rest += strspn(rest, " \t");
    return shape->fields[2].role == LINE_END && is_short && !isdigit((uint8_t)*rest) &&
           memchr(rest, ':', strcspn(rest, "\r\n")) == NULL;
}

/* A bare number, and a line with more numbers than its shape has, could be anything. */
static unsigned score_line(const tpk_event *event)
{
    const tpk_line_shape *shape = &tpk_line_shapes[(event->code - TPK_CODE_LINE) / LINE_WORDS];
    const char *tail = (const char *)event->text.data;
    tail += strspn(tail, " \t");
    if (event->kind == TPK_EVENT_NOTE) {
        return shape->format == LINES_LACKEY && tail[0] == '=' && isdigit((uint8_t)tail[2]);
    }
    if (shape->fields[1].role == LINE_END) {
        return 0;
    }
    for (size_t i = 0; (event->layout & LAYOUT_VERBATIM) != 0 && shape->fields[i].role != LINE_END;
         i++) {
        tail += strcspn(tail, " \t\r\n");
        tail += strspn(tail, " \t");
    }
    if (*tail == '\n' || *tail == '\r') {
        return 2;
    }
    return shape->format != LINES_DINERO || !isdigit((uint8_t)*tail) || is_din_line(shape, tail);
}

/* `text` is followed by a window's slack. */
static survey survey_text(tpk_bytes text, tpk_line_format format)
{
    tpk_line_parser parser;
    start_parser(&parser, format);
    survey found = {0};
    unsigned fits = 0;
    unsigned failures = 0;
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *at = text.data;
         at < end && fits < SURVEYED_LINES && failures < fits + SURPLUS_FAILURES;) {
        tpk_event event = {0};
        tpk_event_access accesses[2];
        const uint8_t *next = tpk_line_formats[format].parse(&parser, at, &event, accesses);
        const unsigned score = next != NULL ? score_line(&event) : 0;
        found.score += score;
        found.has_instructions |= next != NULL && event.kind == TPK_EVENT_INSTRUCTION;
        fits += score > 0;
        failures += score == 0 && (next == NULL || event.kind != TPK_EVENT_NOTE);
        at = next != NULL ? next : (const uint8_t *)memchr(at, '\n', (size_t)(end - at) + 1) + 1;
    }
    found.score = fits >= failures ? found.score : 0;
    return found;
}

static bool has_own_ending(const char *name, const tpk_format *format)
{
    const char *base = strrchr(name, '/');
    return strstr(base != NULL ? base : name, format->endings[0]) != NULL;
}

tpk_status tpk_lines_identify(const tpk_input *input, const tpk_format **format, tpk_error *error)
{
    const tpk_bytes head = tpk_input_head(input);
    uint8_t *text = calloc(1, head.size + TPK_WINDOW_SLACK);
    if (text == NULL) {
        return tpk_fail_memory(error);
    }
    memcpy(text, head.data, head.size);
    text[head.size] = '\n';
    unsigned best = 0;
    const tpk_format *rival = NULL;
    for (tpk_line_format i = 0; i < LINE_FORMATS; i++) {
        const tpk_format *candidate = &tpk_line_formats[i].format;
        const unsigned fit = survey_text((tpk_bytes){text, head.size}, i).score;
        const unsigned score =
            fit > 0 ? 2 * fit + has_own_ending(tpk_input_name(input), candidate) : 0;
        if (score > 0 && score >= best) {
            rival = score == best ? *format : NULL;
            *format = candidate;
            best = score;
        }
    }
    free(text);
    if (rival != NULL) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: its first lines fit two formats; give --from %s or --from %s",
                        tpk_input_name(input), rival->name, (*format)->name);
    }
    return TPK_OK;
}

static tpk_status refuse_line(const line_source *source, tpk_error *error)
{
    const tpk_window *window = &source->common.window;
    const tpk_line_rules *rules = &tpk_line_formats[source->parser.format];
    const char *text = (const char *)window->at;
    size_t size = 0;
    while (text[size] != '\n' && text[size] != '\r') {
        size++;
    }
    if (size >= LONGEST_LINE) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "%s: line %" PRIu64 " is past the limit of 32 KiB",
                        tpk_input_name(window->input), source->line + 1);
    }
    return tpk_fail(error, TPK_ERROR_INPUT,
                    "%s: line %" PRIu64 ": %s'%.*s%s' is not a line of %s, such as %s",
                    tpk_input_name(window->input), source->line + 1,
                    size == tpk_window_left(window) ? "the file seems truncated: " : "",
                    TPK_QUOTE(text, size), rules->format.name, rules->example);
}

/* The window's own line feed is no part of the last line. */
static void end_last_line(line_source *source, tpk_event *event)
{
    const unsigned end = source->common.window.end[-1] == '\r' ? END_CR : END_NONE;
    event->layout = (event->layout & ~(UINT64_C(3) << LAYOUT_END_SHIFT)) | (uint64_t)end
                                                                               << LAYOUT_END_SHIFT;
    if (end == END_NONE && event->kind != TPK_EVENT_NOTE) {
        tpk_note_unended_line(source->common.hooks, source->line);
    }
}

static tpk_status end_input(const line_source *source, tpk_error *error)
{
    const tpk_status status = tpk_window_end(&source->common.window, error);
    if (status == TPK_END && !source->has_access) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s: no line is an access%s",
                        tpk_input_name(source->common.window.input),
                        source->parser.format == LINES_LACKEY ? "; record with --trace-mem=yes"
                                                              : "");
    }
    return status;
}

/* Cuts the line out of the next 16 bytes, and returns its size; 17 if it is longer. */
TPK_INLINE unsigned cut_line(const uint8_t *at, uint64_t text[2])
{
    typedef int8_t block __attribute__((vector_size(16), aligned(1), may_alias));
    static const int8_t kept[32] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    block bytes = *(const block *)at;
#ifdef __SSE2__
    const unsigned size =
        (unsigned)__builtin_ctz((unsigned)_mm_movemask_epi8((__m128i)(bytes == '\n')) | 1U << 16) +
        1;
#else
    const uint8_t *end = memchr(at, '\n', sizeof bytes);
    const unsigned size = end != NULL ? (unsigned)(end - at) + 1 : 17;
#endif
    bytes &= *(const block *)(kept + (16 - size) % 16);
    memcpy(text, &bytes, sizeof bytes);
    return size;
}

TPK_INLINE known_line *place_of(line_source *source, const uint64_t text[2])
{
    return &source->known[(text[0] + 5 * text[1]) * 0x9e3779b97f4a7c15U >> (64 - KNOWN_LINE_BITS)];
}

static void learn_line(line_source *source, const uint8_t *at, size_t size, const tpk_event *event)
{
    uint64_t text[2];
    if (cut_line(at, text) == size && size <= sizeof text && event->kind != TPK_EVENT_NOTE &&
        event->text.size == 0) {
        const tpk_event_access fetch = {event->pc, event->length, 0};
        *place_of(source, text) = (known_line){{text[0], text[1]},
                                               event->access_count > 0 ? *event->accesses : fetch,
                                               event->layout,
                                               event->code,
                                               event->kind};
    }
}

/* Takes known lines that start before `stop`. */
TPK_CLONED static void take_known_lines(line_source *source, const uint8_t *stop)
{
    tpk_event_source *common = &source->common;
    const uint8_t *at = common->window.at;
    uint64_t pc = source->parser.pc;
    uint32_t has_pc = source->parser.has_pc;
    size_t count = common->count;
    for (; count < TPK_EVENT_BATCH && at < stop; count++) {
        uint64_t text[2];
        const unsigned size = cut_line(at, text);
        const known_line *known = place_of(source, text);
        if (size > sizeof text || known->text[0] != text[0] || known->text[1] != text[1]) {
            break;
        }
        const uint64_t if_instruction = 0 - (uint64_t)(known->kind == TPK_EVENT_INSTRUCTION);
        tpk_event *event = &common->events[count];
        common->accesses[2 * count] = known->access;
        event->pc = pc ^= (pc ^ known->access.address) & if_instruction;
        event->present = has_pc |= TPK_EVENT_HAS_PC & if_instruction;
        event->layout = known->layout;
        event->code = known->code;
        event->length = (uint16_t)(known->access.size & if_instruction);
        event->kind = known->kind;
        event->access_count = (uint8_t)(1 + if_instruction);
        event->accesses = &common->accesses[2 * count];
        event->text.size = 0;
        at += size;
    }
    source->parser.pc = pc;
    source->parser.has_pc = has_pc;
    source->line += count - common->count;
    common->window.at = at;
    common->count = count;
}

static tpk_status fill(tpk_event_source *common, tpk_error *error)
{
    line_source *source = (line_source *)common;
    tpk_window *window = &source->common.window;
    if (!tpk_window_holds(window, LONGEST_LINE + 2)) {
        tpk_window_slide_lines(window);
    }
    tpk_line_parse *parse = tpk_line_formats[source->parser.format].parse;
    const uint8_t *stop = window->end - (window->ended ? 0 : LONGEST_LINE + 1);
    const bool is_program =
        (tpk_line_formats[source->parser.format].holds & TPK_DETAIL_INSTRUCTIONS) != 0;
    for (;;) {
        if (is_program && tpk_window_left(window) > sizeof source->known->text) {
            take_known_lines(source,
                             window->ended ? window->end - sizeof source->known->text : stop);
        }
        if (common->count == TPK_EVENT_BATCH || window->at >= stop) {
            break;
        }
        tpk_event *event = &common->events[common->count];
        const uint8_t *next =
            parse(&source->parser, window->at, event, &common->accesses[2 * common->count]);
        if (next == NULL || next - window->at > LONGEST_LINE) {
            return refuse_line(source, error);
        }
        if (is_program) {
            learn_line(source, window->at, (size_t)(next - window->at), event);
        }
        window->at = next;
        source->line++;
        source->has_access |= event->kind != TPK_EVENT_NOTE;
        if (source->has_relative_times && event->kind != TPK_EVENT_NOTE) {
            event->time = source->time += event->time;
        }
        if (next > window->end) {
            end_last_line(source, event);
        }
        common->count++;
    }
    return window->at < window->end ? TPK_OK : end_input(source, error);
}

tpk_status tpk_lines_open_source(tpk_line_format format, tpk_input *input,
                                 const tpk_read_options *options, tpk_source **source,
                                 tpk_error *error)
{
    TPK_TRY(tpk_event_source_open(sizeof(line_source), input, options, source, error));
    line_source *opened = (line_source *)*source;
    tpk_window_slide_lines(&opened->common.window);
    const tpk_bytes head = {opened->common.window.at, tpk_window_left(&opened->common.window)};
    tpk_event_source_describe(&opened->common, tpk_line_formats[format].format.name,
                              survey_text(head, format).has_instructions);
    if (tpk_line_formats[format].holds & TPK_DETAIL_BUBBLES) {
        static const tpk_property bubbles = {TPK_HAS_BUBBLES, "yes"};
        opened->common.stream.properties = &bubbles;
        opened->common.stream.property_count = 1;
    }
    start_parser(&opened->parser, format);
    opened->has_relative_times =
        format == LINES_STL && tpk_has_relative_times(tpk_input_name(input));
    opened->common.fill = fill;
    return TPK_OK;
}
