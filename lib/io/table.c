#include "io/table.h"

#include "formats/accelsim/stand_in.h"
#include "formats/lines/lines.h"
#include "io/reader_internal.h"
#include "io/stages.h"
#include "util/error.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define LINES(id) &tpk_line_formats[LINES_##id].format

/* In the order of recognition: those with a magic number first. The line formats are told apart
 * together, in the place of the first. */
static const tpk_format *const formats[] = {
    &tpk_format_packed,     &tpk_format_gem5,     &tpk_format_proto,       &tpk_format_tracez,
    &tpk_format_drmemtrace, &tpk_format_accelsim, &tpk_format_champsim,    &tpk_format_cloudsuite,
    LINES(LACKEY),          LINES(PINATRACE),     LINES(DINERO),           LINES(RAMULATOR),
    LINES(RAMULATOR_CPU),   LINES(RAMULATOR2),    LINES(DRAMSIM3),         LINES(STL),
    &tpk_format_gem5_text,  &tpk_format_csv,      &tpk_format_gem5_packet, &tpk_format_gem5_elastic,
    &tpk_format_gem5_inst,
};

typedef struct format_names {
    char text[512];
} format_names;

static bool supports(const tpk_format *format, bool writing)
{
    return writing ? format->open_sink != NULL : format->open_source != NULL;
}

bool tpk_format_at(size_t index, tpk_format_info *info)
{
    if (index >= TPK_COUNT_OF(formats)) {
        return false;
    }
    const tpk_format *format = formats[index];
    *info = (tpk_format_info){format->name,
                              format->traits | (supports(format, false) ? TPK_FORMAT_READS : 0U) |
                                  (supports(format, true) ? TPK_FORMAT_WRITES : 0U),
                              {format->endings[0], format->endings[1]},
                              format->folder_ending};
    return true;
}

bool tpk_format_named(const char *name, tpk_format_info *info)
{
    for (size_t i = 0; tpk_format_at(i, info); i++) {
        if (strcasecmp(info->name, name) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_ending(const char *path, size_t size, const char *ending)
{
    return ending != NULL && size > strlen(ending) &&
           strncasecmp(path + size - strlen(ending), ending, strlen(ending)) == 0;
}

bool tpk_format_of_path(const char *path, tpk_format_info *info)
{
    const size_t size = strlen(path);
    const bool compressed = has_ending(path, size, ".gz") || has_ending(path, size, ".xz");
    for (size_t i = 0; tpk_format_at(i, info); i++) {
        const size_t stem = size - (compressed && (info->traits & TPK_FORMAT_TEXT) != 0 ? 3 : 0);
        if (has_ending(path, stem, info->endings[0]) || has_ending(path, stem, info->endings[1])) {
            return true;
        }
    }
    return false;
}

static format_names list_formats(bool writing)
{
    format_names names = {""};
    int size = 0;
    for (size_t i = 0; i < TPK_COUNT_OF(formats); i++) {
        if (supports(formats[i], writing)) {
            size += snprintf(names.text + size, sizeof names.text - (size_t)size, "%s%s",
                             size > 0 ? ", " : "", formats[i]->name);
        }
    }
    return names;
}

static tpk_status find_by_name(const char *name, bool writing, const tpk_format **format,
                               tpk_error *error)
{
    for (size_t i = 0; i < TPK_COUNT_OF(formats); i++) {
        if (supports(formats[i], writing) && strcasecmp(formats[i]->name, name) == 0) {
            *format = formats[i];
            return TPK_OK;
        }
    }
    const format_names names = list_formats(writing);
    return tpk_fail(error, TPK_ERROR_USAGE, "unknown %s format '%s'; use one of %s",
                    writing ? "output" : "input", name, names.text);
}

tpk_status tpk_find_output_format(const char *name, const tpk_format **format, tpk_error *error)
{
    return find_by_name(name, true, format, error);
}

const tpk_format *tpk_find_text_format(const tpk_record *first)
{
    if (first->type != TPK_RECORD_STREAM) {
        return &tpk_format_accelsim;
    }
    if (first->stream->holds == TPK_RECORD_EVENT) {
        const char *name = first->stream->name != NULL ? first->stream->name : "";
        for (size_t i = 0; i < LINE_FORMATS; i++) {
            if (strcmp(tpk_line_formats[i].format.name, name) == 0) {
                return &tpk_line_formats[i].format;
            }
        }
        return LINES(LACKEY); /* for the formats that have no text */
    }
    return first->stream->holds == TPK_RECORD_THREAD_ACCESS ? &tpk_format_csv
                                                            : &tpk_format_gem5_text;
}

static bool is_setting(const char *key)
{
    for (size_t i = 0; i < TPK_COUNT_OF(formats); i++) {
        for (const char *const *name = formats[i]->settings; name != NULL && *name != NULL;
             name++) {
            if (strcmp(*name, key) == 0) {
                return true;
            }
        }
    }
    return false;
}

tpk_status tpk_check_settings(const tpk_property *settings, size_t count, tpk_error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!is_setting(settings[i].key)) {
            return tpk_fail(error, TPK_ERROR_USAGE, "no format has a setting '%s'",
                            settings[i].key);
        }
        if (settings[i].value == NULL) {
            return tpk_fail(error, TPK_ERROR_USAGE, "the setting '%s' has no value",
                            settings[i].key);
        }
    }
    return TPK_OK;
}

static bool starts_with(tpk_bytes bytes, const char *prefix)
{
    return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

/* The first line that is not empty or a comment, or else the last. */
static tpk_bytes first_statement(tpk_bytes text, size_t *number)
{
    for (*number = 1;; ++*number) {
        const size_t size = tpk_line_size(text);
        tpk_bytes line = {text.data, size > 0 ? size : text.size};
        const bool is_last = line.size == text.size;
        while (line.size > 0 &&
               (line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r')) {
            line.size--;
        }
        if (is_last || (line.size > 0 && line.data[0] != '#')) {
            return line;
        }
        text = (tpk_bytes){text.data + size, text.size - size};
    }
}

static tpk_status fail_unrecognized(const tpk_input *input, tpk_error *error)
{
    TPK_TRY(tpk_input_failure(input, error));
    const char *name = tpk_input_name(input);
    const tpk_bytes head = tpk_input_head(input);
    if (tpk_input_kind_of(input) != TPK_INPUT_BYTES) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s holds no kernel list or kernel trace", name);
    }
    if (head.size == 0) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s is empty", name);
    }
    if (starts_with(head, "\xff\xfe") || starts_with(head, "\xfe\xff")) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s: the text is UTF-16; save it as UTF-8", name);
    }
    if (starts_with(head, "PK\3\4")) {
        return tpk_fail(error, TPK_ERROR_INPUT, "%s: this is a zip archive; unpack it first", name);
    }
    if (memchr(head.data, '\0', head.size) != NULL) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: not a trace in a known format: byte 0 starts no .tpk, gem5, ChampSim, "
                        "drmemtrace or plain protobuf file",
                        name);
    }
    size_t number = 0;
    const tpk_bytes line = first_statement(head, &number);
    return tpk_fail(error, TPK_ERROR_INPUT,
                    "%s: not a trace in a known format; line %zu is '%.*s%s'. With --from FORMAT, "
                    "the error says what that format expects",
                    name, number, TPK_QUOTE(line.data, line.size));
}

/* Each pair of columns is found only in one of the tables that `tpk-dump --format csv` prints. */
static bool is_printed_table(tpk_bytes head)
{
    static const char *const pairs[][2] = {
        {",flag_names,", ",unknown_fields"}, {",opcode", ",mask"}, {",branch,", ",taken,"}};
    size_t size = 0;
    while (size < head.size &&
           (islower(head.data[size]) || head.data[size] == '_' || head.data[size] == ',')) {
        size++;
    }
    for (size_t i = 0; i < TPK_COUNT_OF(pairs); i++) {
        if (memmem(head.data, size, pairs[i][0], strlen(pairs[i][0])) != NULL &&
            memmem(head.data, size, pairs[i][1], strlen(pairs[i][1])) != NULL) {
            return true;
        }
    }
    return false;
}

static tpk_status choose_format(const tpk_input *input, const tpk_read_options *options,
                                const tpk_format **format, tpk_error *error)
{
    TPK_TRY(tpk_check_settings(options->settings, options->setting_count, error));
    if (is_printed_table(tpk_input_head(input))) {
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: this is a table from tpk-dump --format csv, which is not a trace; "
                        "give the trace that it was printed from",
                        tpk_input_name(input));
    }
    if (options->format != NULL) {
        return find_by_name(options->format, false, format, error);
    }
    for (size_t i = 0; i < TPK_COUNT_OF(formats); i++) {
        *format = formats[i]->recognize != NULL && formats[i]->recognize(input) ? formats[i] : NULL;
        if (formats[i] == LINES(LACKEY)) {
            TPK_TRY(tpk_lines_identify(input, format, error));
        }
        if (*format != NULL) {
            return TPK_OK;
        }
    }
    return fail_unrecognized(input, error);
}

tpk_status tpk_reader_open(const char *path, const tpk_read_options *options, tpk_reader **reader,
                           tpk_error *error)
{
    char *stand_in = tpk_packed_stand_in(path);
    const tpk_status status =
        tpk_reader_open_among((tpk_format_set){choose_format, tpk_stage_adjust_gem5},
                              stand_in != NULL ? stand_in : path, options, reader, error);
    free(stand_in);
    return status;
}
