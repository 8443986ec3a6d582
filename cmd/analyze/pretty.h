/* Pieces of the tables for people. */
#ifndef CMD_ANALYZE_PRETTY_H
#define CMD_ANALYZE_PRETTY_H

#include "analyze/analyze.h"

enum { BAR_WIDTH = 24 };

/* 0 if `whole` is. */
double share_of(uint64_t part, uint64_t whole);

/* How many of `count` rows a table shows. */
size_t rows_shown(const analysis_job *job, size_t count);

/* Two cells: a percentage and its bar. */
void add_share(cli_table *table, double share);

/* Two cells: a kernel's id and its name, which is whole only with --all. */
void add_kernel(const analysis_job *job, cli_table *table, uint64_t id, const char *name);

/* Appends the table under its title, and says how many rows it leaves out. */
void put_section(analysis_job *job, const char *title, cli_table *table, size_t left_out);

#endif
