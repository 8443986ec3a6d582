#include "formats/accelsim/header.h"

#include "formats/accelsim/header_keys.h"
#include "util/error.h"
#include "util/hash.h"
#include <stdlib.h>

enum { FIRST_WITH_IMMEDIATE = 5 };

typedef struct header_parser {
    kernel_header *header;
    header_claims claims;
    uint32_t seen; /* a bit for each known key */
    int comment;   /* a standard one; else -1 */
    bool has_comment, after_comment;
    unsigned empty_lines; /* since the last other line */
    bool failed;          /* out of memory */
} header_parser;

/* The known key that a line has after its dash, and where the value starts; or NULL. */
static const header_key *find_key(const char *at, const char **value)
{
    for (size_t i = 0; i < KEY_COUNT; i++) {
        *value = tpk_scan_text(tpk_scan_text(at, tpk_header_keys[i].key), "=");
        if (*value != NULL) {
            return &tpk_header_keys[i];
        }
    }
    return NULL;
}

static bool is_header_line(const char *at)
{
    return *at == '\n' || *at == '-' || (*at == '#' && tpk_scan_text(at, "#BEGIN_TB") == NULL);
}

const char *tpk_header_end(const char *at, const char *end)
{
    while (at < end && is_header_line(skip_blanks(at))) {
        at = next_line(at, end);
    }
    return at;
}

bool tpk_header_recognize(tpk_bytes head)
{
    head = tpk_skip_mark(head);
    while (head.size > 0) {
        const uint8_t *line_feed = memchr(head.data, '\n', head.size);
        const size_t size = line_feed != NULL ? (size_t)(line_feed + 1 - head.data) : head.size;
        char line[64] = {0};
        line[sizeof line - 2] = '\n';
        memcpy(line, head.data, size < sizeof line - 2 ? size : sizeof line - 2);
        const char *at = skip_blanks(line);
        const char *value = NULL;
        if (!is_header_line(at) || (*at == '-' && find_key(skip_blanks(at + 1), &value) != NULL)) {
            return *at == '-';
        }
        head = (tpk_bytes){head.data + size, head.size - size};
    }
    return false;
}

static const char *keep(header_parser *parser, const char *start, const char *end)
{
    const char *text = tpk_arena_text(&parser->header->strings, start, (size_t)(end - start));
    parser->failed |= text == NULL;
    return text;
}

static void add_property(header_parser *parser, const char *key, const char *value)
{
    const tpk_property property = {key, value};
    tpk_put_bytes(&parser->header->properties, &property, sizeof property);
}

static const char *scan_field(const header_key *key, const char *at, tpk_kernel *kernel)
{
    void *field = (char *)kernel + key->offset;
    if (key->kind == FIELD_STREAM && *at == '-') {
        kernel->layout |= LAYOUT_SIGNED_STREAM;
        return scan_signed(at, field);
    }
    switch (key->kind) {
    case FIELD_SMALL_NUMBER:
        return scan_number32(at, field);
    case FIELD_DIM3:
        return tpk_scan_dim3(at, field);
    case FIELD_ADDRESS:
        return scan_hex(at, field);
    default:
        return scan_number(at, UINT64_MAX, field);
    }
}

static tpk_status parse_known(header_parser *parser, const header_key *key, const char *value,
                              const char *end, tpk_error *error)
{
    tpk_kernel *kernel = &parser->header->kernel;
    const uint32_t bit = 1U << (key - tpk_header_keys);
    if (parser->seen & bit) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the header has \"%s\" twice", key->key);
    }
    parser->seen |= bit;
    end = trim_end(value, end);
    const char *text = NULL;
    if (key->kind == FIELD_NAME) {
        kernel->name = keep(parser, value, end);
    } else if (key->kind >= FIELD_TEXT) {
        uint64_t number = 0;
        (void)scan_digits(value, &number);
        if (key->kind == FIELD_VERSION) {
            parser->claims.version = number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
        }
        parser->claims.source_line |= key->kind == FIELD_LINEINFO && number != 0;
        text = keep(parser, value, end);
    } else {
        const char *after = scan_field(key, value, kernel);
        if (after == NULL || *after != '\n') {
            return tpk_fail(error, TPK_ERROR_INPUT, "\"%.*s\" is no valid %s",
                            end - value < 60 ? (int)(end - value) : 60, value, key->key);
        }
    }
    add_property(parser, key->key, text);
    return TPK_OK;
}

static void parse_comment(header_parser *parser, const char *value, const char *end)
{
    const size_t size = (size_t)(trim_end(value, end) - value);
    parser->has_comment = parser->after_comment = true;
    parser->claims.immediates = memmem(value, size, "immediate2", 10) != NULL ? 2
                                : memmem(value, size, "immediate", 9) != NULL ? 1
                                                                              : 0;
    for (size_t i = 0; i < COMMENT_COUNT; i++) {
        if (strlen(tpk_format_comments[i]) == size &&
            memcmp(tpk_format_comments[i], value, size) == 0) {
            parser->comment = (int)i;
        }
    }
    add_property(parser, COMMENT_KEY, parser->comment < 0 ? keep(parser, value, end) : NULL);
}

static void parse_unknown(header_parser *parser, const char *at, const char *end)
{
    const char *equals = *at == '-' ? memmem(at, (size_t)(end - at), " = ", 3) : NULL;
    if (equals != NULL && equals > at + 1 && at[1] != '#') {
        add_property(parser, keep(parser, at + 1, equals), keep(parser, equals + 3, end));
    } else {
        add_property(parser, VERBATIM_KEY, keep(parser, at, end));
    }
}

static tpk_status parse_header_line(header_parser *parser, const char *at, const char *end,
                                    tpk_error *error)
{
    while (end > at && end[-1] == '\r') {
        end--;
    }
    parser->empty_lines = at == end ? parser->empty_lines + 1 : 0;
    if (at == end) {
        return TPK_OK;
    }
    parser->after_comment = false;
    if (memchr(at, '\0', (size_t)(end - at)) != NULL) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the header holds a zero byte");
    }
    if (memchr(at, '\r', (size_t)(end - at)) != NULL) {
        return tpk_fail(error, TPK_ERROR_INPUT, "lines must end in LF or CR LF, not in CR alone");
    }
    const char *value = NULL;
    const header_key *key = *at == '-' ? find_key(skip_blanks(at + 1), &value) : NULL;
    if (key != NULL) {
        return parse_known(parser, key, value < end ? value : end, end, error);
    }
    value = parser->has_comment ? NULL : tpk_scan_text(at, "#traces format =");
    if (value != NULL) {
        parse_comment(parser, value < end ? value : end, end);
    } else {
        parse_unknown(parser, at, end);
    }
    return TPK_OK;
}

/* Accel-Sim needs a comment to end the header. */
static void assume_comment(header_parser *parser)
{
    const line_grammar *grammar = &parser->header->grammar;
    parser->comment = grammar->most_immediates == 2   ? COMMENT_TWO_IMMEDIATES
                      : grammar->most_immediates == 1 ? COMMENT_ONE_IMMEDIATE
                      : grammar->surplus              ? COMMENT_WITH_IDS
                                                      : COMMENT_NO_IMMEDIATE;
    add_property(parser, COMMENT_KEY, NULL);
}

static bool starts_with_text(const char *at, const char *text)
{
    return memcmp(at, text, strlen(text)) == 0;
}

/* Development versions differ in the gap, so it is kept as found where the text around it shows no
 * sign of editing. */
static bool has_short_gap(const header_parser *parser, const char *body, const char *end)
{
    const line_grammar *grammar = &parser->header->grammar;
    const bool untouched =
        body == end ? body[-2] == '\n' : starts_with_text(body, "#BEGIN_TB\n\nthread block = ");
    const unsigned gap = parser->empty_lines + (body == end);
    if (untouched && !grammar->stripped && (gap == 3 || (gap == 2 && body != end))) {
        return gap == 2;
    }
    const size_t near = end - body < 200 ? (size_t)(end - body) : 200;
    return grammar->hopper || parser->claims.immediates == 2 || parser->comment == COMMENT_OLDEST ||
           memmem(body, near, "cluster", 7) != NULL;
}

static uint64_t seed_of(const kernel_header *header)
{
    const line_grammar *g = &header->grammar;
    const uint8_t traits[] = {
        g->least_immediates, g->most_immediates, g->raw,     g->hopper, g->core,
        g->source_line,      g->surplus,         g->stripped};
    const char *name = header->kernel.name;
    return tpk_hash(name, strlen(name), tpk_hash(traits, sizeof traits, 0));
}

static tpk_status complete(header_parser *parser, const char *body, const char *end,
                           tpk_error *error)
{
    kernel_header *header = parser->header;
    for (unsigned i = KEY_GRID; i <= KEY_BLOCK; i++) {
        if ((parser->seen & 1U << i) == 0) {
            return tpk_fail(error, TPK_ERROR_INPUT, "the header ends without a \"-%s\" line",
                            tpk_header_keys[i].key);
        }
    }
    if (body == end &&
        !(parser->after_comment && (parser->empty_lines > 0 || parser->comment >= 0))) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the file is truncated: it ends in the header");
    }
    if (!parser->has_comment && parser->claims.version >= FIRST_WITH_IMMEDIATE) {
        parser->claims.immediates = 1;
    }
    header->grammar = tpk_grammar_probe(body, end, parser->claims);
    if (!parser->has_comment) {
        assume_comment(parser);
    }
    if (parser->failed || header->properties.failed) {
        return tpk_fail_memory(error);
    }
    header->grammar.seed = seed_of(header);
    tpk_kernel *kernel = &header->kernel;
    kernel->layout |= (has_short_gap(parser, body, end) ? LAYOUT_SHORT_GAP : 0) |
                      (header->grammar.keeps_ids ? LAYOUT_IDS_ON_LINES : 0) |
                      (parser->comment > 0 ? parser->comment << LAYOUT_COMMENT_SHIFT : 0);
    kernel->properties = (const tpk_property *)header->properties.data;
    kernel->property_count = header->properties.size / sizeof(tpk_property);
    return TPK_OK;
}

tpk_status tpk_header_parse(const char *at, const char *body, const char *end,
                            kernel_header **header, uint32_t *lines_read, tpk_error *error)
{
    header_parser parser = {.header = calloc(1, sizeof **header), .comment = -1};
    if (parser.header == NULL) {
        return tpk_fail_memory(error);
    }
    parser.header->kernel.name = "";
    tpk_status status = TPK_OK;
    while (at < body && status == TPK_OK) {
        const char *next = next_line(at, body);
        status = parse_header_line(&parser, skip_blanks(at), next - 1, error);
        parser.header->line_count += status == TPK_OK;
        at = next;
    }
    status = status == TPK_OK ? complete(&parser, body, end, error) : status;
    if (status != TPK_OK) {
        *lines_read = parser.header->line_count;
        tpk_header_free(parser.header);
        return status;
    }
    *header = parser.header;
    return TPK_OK;
}

void tpk_header_free(kernel_header *header)
{
    if (header != NULL) {
        tpk_buffer_free(&header->properties);
        tpk_arena_free(&header->strings);
        free(header);
    }
}
