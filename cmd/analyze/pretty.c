#include "analyze/pretty.h"

#include "util/function_name.h"
#include <inttypes.h>

enum { NAME_WIDTH = 32 };

double share_of(uint64_t part, uint64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : 0;
}

size_t rows_shown(const analysis_job *job, size_t count)
{
    return count < job->top ? count : (size_t)job->top;
}

void add_share(cli_table *table, double share)
{
    cli_table_add(table, "%.1f%%", 100 * share);
    cli_table_add_bar(table, share, BAR_WIDTH);
}

void add_kernel(const analysis_job *job, cli_table *table, uint64_t id, const char *name)
{
    const tpk_bytes function = tpk_function_name(name);
    const bool is_long = function.size > NAME_WIDTH;
    cli_table_add(table, "%" PRIu64, id);
    if (job->top == UINT64_MAX) {
        cli_table_add(table, "%s", name);
    } else {
        cli_table_add(table, "%.*s%s", is_long ? NAME_WIDTH - 3 : (int)function.size,
                      (const char *)function.data, is_long ? "..." : "");
    }
}

void put_section(analysis_job *job, const char *title, cli_table *table, size_t left_out)
{
    tpk_put_byte(&job->text, '\n');
    cli_put_line(&job->text, job->app.colour, CLI_CYAN, "%s", title);
    cli_put_table(&job->text, job->app.colour, table, 2);
    if (left_out > 0) {
        cli_put_line(&job->text, job->app.colour, CLI_FAINT, "  and %s more (--all shows them)",
                     cli_count(left_out).text);
    }
    print_if_long(job);
}
