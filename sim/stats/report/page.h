/* A terminal's page of tables, as it is being written. */
#ifndef SIM_STATS_REPORT_PAGE_H
#define SIM_STATS_REPORT_PAGE_H

#include "stats/results.h"
#include "util/layout.h"

enum { PAGE_MAX_COLUMNS = 32 };

/* Set the first three members, and leave the rest zero. */
typedef struct page {
    tpk_buffer *text;
    bool colour;
    const struct stats_summarizer *summarizer;
    bool shown[STATS_MAX_METRICS]; /* the metrics that have columns */
    cli_table table;               /* the one being filled */
    char columns[PAGE_MAX_COLUMNS + 1];
} page;

/* The parts of a summary that get a table each. */
enum page_part { PAGE_TIMING, PAGE_MEMORY, PAGE_STALLS };

/* Adds columns, from a text such as "r:Cycles|l:Name" in which r aligns right and l left. */
void page_add_columns(page *self, const char *headings);
void page_add_column(page *self, char alignment, const char *heading);
void page_add_value(page *self, double value, enum stats_style style);

/* Gives columns to the metrics that this summary has. */
void page_show_metrics(page *self, const double *summary);
void page_add_part_columns(page *self, enum page_part part);
void page_add_part(page *self, enum page_part part, const double *summary);

/* `title` may be NULL. */
void page_end_table(page *self, const char *title);

/* A faint line under a table. */
#define page_put_remark(self, ...)     \
    (tpk_put_text((self)->text, "  "), \
     cli_put_line((self)->text, (self)->colour, CLI_FAINT, __VA_ARGS__))

void page_put_heading(page *self, const struct stats_origin *origin);
void page_put_partial(page *self, const struct stats_origin *origin);

double page_stall_total(const struct stats_summarizer *summarizer, const double *summary);

/* Launch against execution, up to `most` kernels by name, shares of peak and operations. */
void page_put_time(page *self, const struct stats_results *results, size_t most);

#endif
