/* Figures, colours, tables and bars for people at a terminal. */
#ifndef TPK_UTIL_LAYOUT_H
#define TPK_UTIL_LAYOUT_H

#include "util/text.h"

/* A short text by value, to be used as cli_count(n).text within one statement. */
typedef struct cli_figure {
    char text[32];
} cli_figure;

cli_figure cli_count(uint64_t count); /* "1,234,567" */
cli_figure cli_rounded(double value); /* three digits or more, as 0.180, 5.02 or 1,888 */
cli_figure cli_bytes(uint64_t size);  /* "512 B", "1.21 MiB" */

typedef enum cli_style {
    CLI_PLAIN,
    CLI_BOLD,
    CLI_FAINT,
    CLI_RED,
    CLI_GREEN,
    CLI_YELLOW,
    CLI_BLUE,
    CLI_MAGENTA,
    CLI_CYAN
} cli_style;

/* Switches to a style, if there is `colour`. */
void cli_put_style(tpk_buffer *text, bool colour, cli_style style);

/* Text from a trace, with what could steer a terminal replaced. */
void cli_put_safe(tpk_buffer *text, const void *data, size_t size);

/* The same, formatted and in a style. */
void cli_put_styled(tpk_buffer *text, bool colour, cli_style style, const char *format, ...)
    TPK_PRINTF(4, 5);

/* The same, and a line feed. */
#define cli_put_line(text, ...) (cli_put_styled(text, __VA_ARGS__), tpk_put_byte(text, '\n'))

enum { CLI_HELP_COLUMN = 26 };

/* An option's lines in --help. `letter` may be 0, and `argument` NULL or empty. */
void cli_put_option_help(tpk_buffer *text, char letter, const char *name, const char *argument,
                         const char *help);

/* Cells, row by row; the first row is the heading. Set `columns` and leave the rest zero. */
typedef struct cli_table {
    const char *columns; /* a letter each, at most 32: 'l' aligns left, 'r' right */
    tpk_buffer cells;
} cli_table;

/* Adds the first row, from a text such as "pc|requests|". */
void cli_table_add_headings(cli_table *table, const char *headings);

/* Adds one cell, made safe. */
void cli_table_add(cli_table *table, const char *format, ...) TPK_PRINTF(2, 3);

#define cli_table_add_count(table, count) cli_table_add(table, "%s", cli_count(count).text)

/* Adds a cell with a bar of `share` (0 to 1) times `width` characters. */
void cli_table_add_bar(cli_table *table, double share, unsigned width);

/* Appends the aligned rows to `text`, each after `indent` spaces, and frees the cells. */
void cli_put_table(tpk_buffer *text, bool colour, cli_table *table, unsigned indent);

#endif
