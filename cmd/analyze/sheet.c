#include "analyze/sheet.h"

#include "analyze/numbers.h"
#include "common/json.h"
#include <inttypes.h>

static bool is_json(const sheet *out)
{
    return out->job->format == FORMAT_JSON;
}

static bool begin_table(sheet *out, const char *name, const char *columns)
{
    out->column = out->columns = columns;
    out->has_rows = false;
    if (!is_json(out) && strcmp(name, out->job->table) == 0) {
        tpk_put_format(&out->job->text, "%s\n", columns);
        return true;
    }
    return is_json(out);
}

bool sheet_summary(sheet *out, const char *columns)
{
    return begin_table(out, "summary", columns);
}

bool sheet_table(sheet *out, const char *name, const char *columns)
{
    if (is_json(out)) {
        tpk_put_format(&out->job->text, "%s,\n\"%s\":[", out->in_array ? "]" : "", name);
        out->in_array = true;
    }
    return begin_table(out, name, columns);
}

void sheet_end(sheet *out)
{
    tpk_put_text(&out->job->text, is_json(out) ? "]}\n" : "");
}

static tpk_buffer *begin_cell(sheet *out)
{
    tpk_buffer *text = &out->job->text;
    const size_t size = strcspn(out->column, ",");
    if (out->column != out->columns) {
        tpk_put_byte(text, ',');
    } else if (is_json(out)) {
        tpk_put_text(text, !out->in_array ? "{" : out->has_rows ? ",\n{" : "\n{");
    }
    if (is_json(out)) {
        tpk_put_byte(text, '"');
        tpk_put_bytes(text, out->column, size);
        tpk_put_text(text, "\":");
    }
    out->column += size;
    return text;
}

static void end_cell(sheet *out)
{
    if (*out->column++ == '\0') {
        tpk_put_text(&out->job->text, !is_json(out) ? "\n" : out->in_array ? "}" : "");
        out->column = out->columns;
        out->has_rows = true;
        print_if_long(out->job);
    }
}

void sheet_number(sheet *out, uint64_t value)
{
    tpk_put_decimal(begin_cell(out), value);
    end_cell(out);
}

void sheet_digits(sheet *out, const char *number)
{
    tpk_put_text(begin_cell(out), number != NULL ? number : is_json(out) ? "null" : "");
    end_cell(out);
}

void sheet_ratio(sheet *out, uint64_t part, uint64_t whole)
{
    sheet_digits(out, whole > 0 ? ratio_text(part, whole).text : NULL);
}

void sheet_hex(sheet *out, uint64_t value)
{
    const char *quote = is_json(out) ? "\"" : "";
    tpk_put_format(begin_cell(out), "%s0x%" PRIx64 "%s", quote, value, quote);
    end_cell(out);
}

void sheet_text(sheet *out, const char *text)
{
    if (text == NULL) {
        sheet_digits(out, NULL);
        return;
    }
    (is_json(out) ? cli_put_json_text : cli_put_csv_text)(begin_cell(out), text, strlen(text));
    end_cell(out);
}
