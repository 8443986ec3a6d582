/* Tables for scripts. JSON is one object: the summary's members, then an array for each table. CSV
 * is the one table that the job names. A row ends with its last cell. */
#ifndef CMD_ANALYZE_SHEET_H
#define CMD_ANALYZE_SHEET_H

#include "analyze/analyze.h"

/* Set `job` and leave the rest zero. */
typedef struct sheet {
    analysis_job *job;
    const char *columns, *column; /* all names, and those from the next cell on */
    bool in_array, has_rows;
} sheet;

/* Start the one-row summary, which comes first, or a table. `columns` is like "pc,requests". If
 * they return false, the table is not wanted and must get no cells. */
bool sheet_summary(sheet *out, const char *columns);
bool sheet_table(sheet *out, const char *name, const char *columns);
void sheet_end(sheet *out);

void sheet_number(sheet *out, uint64_t value);
void sheet_digits(sheet *out, const char *number); /* NULL: absent */
void sheet_ratio(sheet *out, uint64_t part, uint64_t whole);
void sheet_hex(sheet *out, uint64_t value);    /* text in JSON, whose readers round large numbers */
void sheet_text(sheet *out, const char *text); /* NULL: absent */

static inline void sheet_number_if(sheet *out, bool present, uint64_t value)
{
    present ? sheet_number(out, value) : sheet_digits(out, NULL);
}

static inline void sheet_hex_if(sheet *out, bool present, uint64_t value)
{
    present ? sheet_hex(out, value) : sheet_digits(out, NULL);
}

#endif
