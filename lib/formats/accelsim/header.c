#include "formats/accelsim/header.h"

#include "formats/accelsim/header_keys.h"
#include "formats/accelsim/list.h"
#include "formats/accelsim/marks.h"
#include "formats/window.h"
#include "util/error.h"
#include "util/hash.h"
#include <stdlib.h>

enum { FIRST_WITH_IMMEDIATE = 5 };

typedef struct seen_key {
    const char *value, *end; /* NULL until the key is seen */
    size_t property;         /* its place among them */
} seen_key;

typedef struct header_parser {
    kernel_header *header;
    header_claims claims;
    seen_key seen[KEY_COUNT];
    int comment; /* a standard one; else -1 */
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

bool tpk_is_trace_line(const char *at)
{
    const char *value = NULL;
    uint64_t number = 0;
    if (*at == '-') {
        return find_key(skip_blanks(at + 1), &value) != NULL ||
               (is_letter(at[1]) && at[strcspn(at, "=\n")] == '=');
    }
    value = is_digit(*at) ? scan_hex(at, &number) : NULL;
    return (value != NULL && scan_hex(value, &number) != NULL) || tpk_is_structure_line(at) ||
           tpk_scan_text(at, COMMENT_KEY) != NULL;
}

/* Accel-Sim passes over any text before the first line with a #, as a title might be. */
static bool is_header_line(const char *at, bool *is_past_title)
{
    *is_past_title |= *at == '#';
    if (*at == '\n' || *at == '-' || tpk_is_structure_line(at)) {
        return *at == '\n' || *at == '-';
    }
    return starts_comment(at) || (!*is_past_title && is_letter(*at) && !tpk_is_copy_line(at) &&
                                  !tpk_list_line_is_special(at));
}

const char *tpk_header_end(const char *at, const char *end)
{
    bool is_past_title = false;
    while (at < end && is_header_line(skip_blanks(at), &is_past_title)) {
        at = next_line(at, end);
    }
    return at;
}

bool tpk_header_recognize(tpk_bytes head)
{
    enum { MOST_OTHER_LINES = 100 };
    line_sample line;
    bool is_past_title = false;
    head = tpk_skip_mark(head);
    for (unsigned titles = 0; titles < MOST_OTHER_LINES && tpk_sample_line(&head, &line);) {
        const char *at = skip_blanks(line.text);
        const char *value = NULL;
        if (!is_header_line(at, &is_past_title) ||
            (*at == '-' && find_key(skip_blanks(at + 1), &value) != NULL)) {
            return *at == '-';
        }
        titles += is_letter(*at);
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
    if (key->kind == FIELD_DIM3) {
        return tpk_scan_dim3(at, field);
    }
    const bool negative = key->kind == FIELD_STREAM && *at == '-';
    uint64_t value = 0;
    at = key->kind == FIELD_ADDRESS ? scan_hex_digits(starts_hex(at) ? at + 2 : at, &value)
                                    : scan_digits(at + negative, &value);
    if (key->kind == FIELD_SMALL_NUMBER) {
        *(uint32_t *)field = (uint32_t)value;
        return value <= UINT32_MAX ? tpk_scan_text(at, "") : NULL;
    }
    kernel->layout |= negative ? LAYOUT_SIGNED_STREAM : 0;
    *(uint64_t *)field = negative ? 0 - value : value;
    return negative && value > (uint64_t)INT64_MAX + 1 ? NULL : tpk_scan_text(at, "");
}

/* Accel-Sim ignores words after a value. A second number is refused, as either may be meant. */
static bool is_remark(const char *at)
{
    return is_blank(at[-1]) && !is_digit(*at);
}

static tpk_status parse_known(header_parser *parser, const header_key *key, const char *value,
                              const char *end, tpk_error *error)
{
    tpk_kernel *kernel = &parser->header->kernel;
    tpk_buffer *properties = &parser->header->properties;
    seen_key *seen = &parser->seen[key - tpk_header_keys];
    if (seen->value != NULL && key->kind == FIELD_NAME) {
        return tpk_fail(error, TPK_ERROR_INPUT, "the header has \"%s\" twice", key->key);
    }
    if (seen->value != NULL && !properties->failed) { /* the last one counts, as in Accel-Sim */
        ((tpk_property *)properties->data)[seen->property].value =
            keep(parser, seen->value, seen->end);
    }
    seen->value = value;
    seen->end = end = trim_end(value, end);
    seen->property = properties->size / sizeof(tpk_property);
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
        if (after == NULL || !(*after == '\n' || starts_comment(after) || is_remark(after))) {
            return tpk_fail(error, TPK_ERROR_INPUT, "\"%.*s\" is no valid %s",
                            end - value < 60 ? (int)(end - value) : 60, value, key->key);
        }
        text = after < end ? keep(parser, value, end) : NULL;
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

/* A fork for AMD's GPUs writes these keys. */
static bool is_other_architecture(const char *at)
{
    const char *lanes = tpk_scan_text(at, "- warp size =");
    const char *isa = tpk_scan_text(at, "- isa type =");
    return (lanes != NULL && tpk_scan_text(lanes, "32") == NULL) ||
           (isa != NULL && tpk_scan_text(isa, "SASS") == NULL);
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
    if (is_other_architecture(at)) {
        return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                        "\"%.*s\": only NVIDIA's SASS with warps of 32 lanes is read, and not "
                        "AMD's GCN or wave64",
                        end - at < 60 ? (int)(end - at) : 60, at);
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

/* Development versions differ in the gap, so it is kept as found where the text around it shows no
 * sign of editing. */
static bool has_short_gap(const header_parser *parser, const char *body, const char *end)
{
    const line_grammar *grammar = &parser->header->grammar;
    const bool untouched =
        body == end ? body[-2] == '\n' : tpk_starts_with(body, "#BEGIN_TB\n\nthread block = ");
    const unsigned gap = parser->empty_lines + (body == end);
    if (untouched && (gap == 3 || (gap == 2 && body != end))) {
        return gap == 2;
    }
    const size_t near = end - body < 200 ? (size_t)(end - body) : 200;
    return grammar->hopper || parser->claims.immediates == 2 || parser->comment == COMMENT_OLDEST ||
           memmem(body, near, "cluster", 7) != NULL;
}

/* Trace generators write zeros there, since Accel-Sim never looks. The second warp shows it. */
static bool has_zero_ids(const char *at, const char *end)
{
    for (unsigned warps = 0; at < end; at = next_line(at, end)) {
        warps += tpk_scan_text(at, " warp =") != NULL;
        if (warps > 1 && is_digit(*at)) {
            return tpk_starts_with(at, "0 0 0 0 ");
        }
    }
    return false;
}

static uint32_t layout_of(const header_parser *parser, const char *body, const char *end)
{
    const line_grammar *grammar = &parser->header->grammar;
    return (has_short_gap(parser, body, end) ? LAYOUT_SHORT_GAP : 0) |
           (grammar->keeps_ids ? LAYOUT_IDS_ON_LINES : 0) |
           (grammar->keeps_ids && !grammar->raw && has_zero_ids(body, end) ? LAYOUT_ZERO_IDS : 0) |
           (grammar->stripped ? LAYOUT_NO_END_SPACE : 0) |
           (parser->comment > 0 ? parser->comment << LAYOUT_COMMENT_SHIFT : 0);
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
        if (parser->seen[i].value == NULL) {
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
    kernel->layout |= layout_of(parser, body, end);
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
