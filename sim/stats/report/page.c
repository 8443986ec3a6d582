#include "stats/report/page.h"

#include <ctype.h>
#include <math.h>

#include "stats/number.h"

void page_add_column(page *self, char alignment, const char *heading)
{
    self->columns[strlen(self->columns)] = alignment;
    cli_table_add(&self->table, "%s", heading);
}

void page_add_columns(page *self, const char *headings)
{
    for (size_t size = 0; *headings != '\0'; headings += size + (headings[size] == '|')) {
        size = strcspn(headings, "|");
        self->columns[strlen(self->columns)] = *headings;
        cli_table_add(&self->table, "%.*s", (int)size - 2, headings + 2);
    }
}

void page_end_table(page *self, const char *title)
{
    tpk_put_byte(self->text, '\n');
    if (title != NULL) {
        cli_put_line(self->text, self->colour, CLI_BOLD, "%s", title);
    }
    self->table.columns = self->columns;
    cli_put_table(self->text, self->colour, &self->table, title != NULL ? 2 : 0);
    memset(self->columns, 0, sizeof self->columns);
}

/* `value` is in the first of the units, each of which is a thousand of the one before. */
static void put_scaled(tpk_buffer *text, double value, const char *const *units)
{
    for (; value >= 999.5 && units[1] != NULL; units++) {
        value /= 1000;
    }
    stats_put_fixed(text, value, value == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
    tpk_put_text(text, *units);
}

void page_add_value(page *self, double value, enum stats_style style)
{
    tpk_buffer *cell = &self->table.cells;
    if (!(value >= 0 && value < 0x1p64)) {
        tpk_put_byte(cell, '-');
    } else if (style == STATS_STYLE_SECONDS) {
        put_scaled(cell, value * 1e9, (const char *const[]){" ns", " us", " ms", " s", NULL});
    } else if (style == STATS_STYLE_BANDWIDTH) {
        put_scaled(cell, value,
                   (const char *const[]){" B/s", " kB/s", " MB/s", " GB/s", " TB/s", NULL});
    } else if (style == STATS_STYLE_PERCENT) {
        stats_put_fixed(cell, 100 * value, 1);
        tpk_put_byte(cell, '%');
    } else if (style == STATS_STYLE_DECIMAL && value < 1e6) {
        stats_put_fixed(cell, value, 2);
    } else {
        tpk_put_text(cell, cli_count((uint64_t)value).text);
    }
    tpk_put_byte(cell, '\0');
}

void page_show_metrics(page *self, const double *summary)
{
    for (size_t i = 0; i < self->summarizer->metric_count; i++) {
        self->shown[i] |= !isnan(summary[i]);
    }
}

double page_stall_total(const struct stats_summarizer *summarizer, const double *summary)
{
    double total = 0;
    for (size_t i = summarizer->metric_count; i < summarizer->width; i++) {
        total += summary[i];
    }
    return total;
}

void page_add_part_columns(page *self, enum page_part part)
{
    const struct stats_summarizer *summarizer = self->summarizer;
    for (size_t i = 0; part == PAGE_STALLS && i < summarizer->stall_count; i++) {
        char label[STATS_NAME_SIZE];
        stats_spell_out(summarizer->stalls->spec.subnames[i], label);
        label[0] = (char)toupper((unsigned char)label[0]);
        page_add_column(self, 'r', label);
    }
    for (size_t i = 0; part != PAGE_STALLS && i < summarizer->metric_count; i++) {
        const struct stats_metric *metric = &summarizer->view->metrics[i];
        if (self->shown[i] && metric->headline == (part == PAGE_TIMING)) {
            page_add_column(self, 'r', metric->brief != NULL ? metric->brief : metric->label);
        }
    }
}

void page_add_part(page *self, enum page_part part, const double *summary)
{
    const struct stats_summarizer *summarizer = self->summarizer;
    const double total = page_stall_total(summarizer, summary);
    for (size_t i = summarizer->metric_count; part == PAGE_STALLS && i < summarizer->width; i++) {
        page_add_value(self, total > 0 ? summary[i] / total : NAN, STATS_STYLE_PERCENT);
    }
    for (size_t i = 0; part != PAGE_STALLS && i < summarizer->metric_count; i++) {
        if (self->shown[i] && summarizer->view->metrics[i].headline == (part == PAGE_TIMING)) {
            page_add_value(self, summary[i], summarizer->view->metrics[i].style);
        }
    }
}

void page_put_heading(page *self, const struct stats_origin *origin)
{
    cli_put_line(self->text, self->colour, CLI_BOLD, "%s on %s", origin->trace,
                 origin->configuration);
}

void page_put_partial(page *self, const struct stats_origin *origin)
{
    if (origin->partial != NULL) {
        tpk_put_byte(self->text, '\n');
        cli_put_line(self->text, self->colour, CLI_YELLOW, "These statistics are partial. %s",
                     origin->partial);
    }
}
