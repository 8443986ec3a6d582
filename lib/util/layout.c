#include "util/layout.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_COLUMNS = 32 };

cli_figure cli_count(uint64_t count)
{
    char digits[TPK_DIGITS_ROOM];
    const size_t size = (size_t)(tpk_print_decimal(digits, count) - digits);
    cli_figure figure = {""};
    char *at = figure.text;
    for (size_t i = 0; i < size; i++) {
        if (i > 0 && (size - i) % 3 == 0) {
            *at++ = ',';
        }
        *at++ = digits[i];
    }
    return figure;
}

cli_figure cli_rounded(double value)
{
    if (value >= 99.95) {
        return cli_count((uint64_t)(value + 0.5));
    }
    int decimals = 1;
    double scaled = value;
    for (; scaled > 0 && scaled < 9.995 && decimals < 9; decimals++) {
        scaled *= 10;
    }
    cli_figure figure;
    (void)snprintf(figure.text, sizeof figure.text, "%.*f", decimals, value);
    return figure;
}

cli_figure cli_bytes(uint64_t size)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    double value = (double)size;
    for (; value >= 1024; unit++) {
        value /= 1024;
    }
    const int decimals = unit == 0 || value >= 100 ? 0 : value >= 10 ? 1 : 2;
    cli_figure figure;
    (void)snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, units[unit]);
    return figure;
}

void cli_put_style(tpk_buffer *text, bool colour, cli_style style)
{
    static const char *const codes[] = {
        [CLI_PLAIN] = "\033[0m", [CLI_BOLD] = "\033[1m",     [CLI_FAINT] = "\033[2m",
        [CLI_RED] = "\033[31m",  [CLI_GREEN] = "\033[32m",   [CLI_YELLOW] = "\033[33m",
        [CLI_BLUE] = "\033[34m", [CLI_MAGENTA] = "\033[35m", [CLI_CYAN] = "\033[36m"};
    if (colour) {
        tpk_put_text(text, codes[style]);
    }
}

void cli_put_safe(tpk_buffer *text, const void *data, size_t size)
{
    char *copy = size > 0 ? tpk_buffer_extend(text, size) : NULL;
    if (copy != NULL) {
        tpk_make_printable(memcpy(copy, data, size), size);
    }
}

static void put_safe_format(tpk_buffer *text, const char *format, va_list arguments)
    TPK_PRINTF(2, 0);

static void put_safe_format(tpk_buffer *text, const char *format, va_list arguments)
{
    char *formatted = NULL;
    const int size = vasprintf(&formatted, format, arguments);
    if (size < 0) {
        text->failed = true;
        return;
    }
    cli_put_safe(text, formatted, (size_t)size);
    free(formatted);
}

void cli_put_styled(tpk_buffer *text, bool colour, cli_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cli_put_style(text, colour, style);
    put_safe_format(text, format, arguments);
    cli_put_style(text, colour, CLI_PLAIN);
    va_end(arguments);
}

void cli_put_option_help(tpk_buffer *text, char letter, const char *name, const char *argument,
                         const char *help)
{
    size_t line_start = text->size;
    tpk_put_format(text, letter != 0 ? "  -%c, " : "      ", letter);
    tpk_put_format(text, argument != NULL && *argument != '\0' ? "--%s %s" : "--%s", name,
                   argument);
    if (text->size - line_start + 2 > CLI_HELP_COLUMN) {
        tpk_put_byte(text, '\n');
        line_start = text->size;
    }
    for (; *help != '\0'; line_start = text->size) {
        const size_t size = strcspn(help, "\n");
        tpk_put_spaces(text, CLI_HELP_COLUMN - (text->size - line_start));
        tpk_put_format(text, "%.*s\n", (int)size, help);
        help += size + (help[size] == '\n');
    }
}

void cli_table_add(cli_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_safe_format(&table->cells, format, arguments);
    va_end(arguments);
    tpk_put_byte(&table->cells, '\0');
}

void cli_table_add_headings(cli_table *table, const char *headings)
{
    for (size_t i = 0, size = strlen(headings); i <= size; i++) {
        tpk_put_byte(&table->cells, headings[i] == '|' ? '\0' : (uint8_t)headings[i]);
    }
}

/* Block characters need a UTF-8 terminal, and the first of these that is set decides. */
static bool locale_is_utf8(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < TPK_COUNT_OF(variables); i++) {
        const char *locale = getenv(variables[i]);
        if (locale != NULL && *locale != '\0') {
            return strcasestr(locale, "utf-8") != NULL || strcasestr(locale, "utf8") != NULL;
        }
    }
    return false;
}

void cli_table_add_bar(cli_table *table, double share, unsigned width)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    const bool fine = locale_is_utf8();
    const unsigned length = share > 0 ? (unsigned)((share < 1 ? share : 1) * width * 8 + 0.5) : 0;
    for (unsigned done = 0; done < length; done += 8) {
        const unsigned part = length - done < 8 ? length - done : 8;
        tpk_put_text(&table->cells, fine ? eighths[part] : part >= 4 ? "#" : "");
    }
    tpk_put_byte(&table->cells, '\0');
}

static size_t character_count(const char *text)
{
    size_t count = 0;
    for (; *text != '\0'; text++) {
        count += ((uint8_t)*text & 0xc0) != 0x80;
    }
    return count;
}

/* Returns the next row's first cell. */
static const char *put_row(tpk_buffer *text, const cli_table *table, const size_t *widths,
                           const char *cell, size_t indent)
{
    const char *end = (const char *)table->cells.data + table->cells.size;
    size_t owed = indent; /* spaces wait for text, so that no line ends in them */
    for (size_t column = 0; table->columns[column] != '\0' && cell < end; column++) {
        const size_t padding = widths[column] - character_count(cell);
        const bool is_right = table->columns[column] == 'r';
        owed += is_right ? padding : 0;
        if (*cell != '\0') {
            tpk_put_spaces(text, owed);
            tpk_put_text(text, cell);
            owed = 0;
        }
        owed += (is_right ? 0 : padding) + 2;
        cell += strlen(cell) + 1;
    }
    return cell;
}

void cli_put_table(tpk_buffer *text, bool colour, cli_table *table, unsigned indent)
{
    text->failed |= table->cells.failed;
    if (!table->cells.failed && table->cells.size > 0) {
        const char *first = (const char *)table->cells.data;
        const char *end = first + table->cells.size;
        size_t widths[MAX_COLUMNS] = {0};
        size_t column = 0;
        for (const char *cell = first; cell < end; cell += strlen(cell) + 1) {
            const size_t width = character_count(cell);
            widths[column] = width > widths[column] ? width : widths[column];
            column = table->columns[column + 1] != '\0' ? column + 1 : 0;
        }
        for (const char *cell = first; cell < end;) {
            const bool is_styled = colour && cell == first;
            cli_put_style(text, is_styled, CLI_BOLD);
            cell = put_row(text, table, widths, cell, indent);
            cli_put_style(text, is_styled, CLI_PLAIN);
            tpk_put_byte(text, '\n');
        }
    }
    tpk_buffer_free(&table->cells);
}
