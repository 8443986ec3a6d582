/* What the parts of tpk-dump share. */
#ifndef CMD_DUMP_DUMP_H
#define CMD_DUMP_DUMP_H

#include "common/cli.h"
#include "dump/filter.h"
#include "dump/row.h"

typedef struct dump_job {
    cli app;
    tpk_reader *reader;
    record_filter filter;
    uint64_t head; /* how many instructions or other records to show */
    row_notation notation;
    bool lanes;
    tpk_gem5_version gem5_version;
} dump_job;

/* Is shown a trace, up to the job's `head`. */
typedef struct dump_visitor {
    /* A copy, command, kernel, block, warp or stream. */
    tpk_status (*enter)(void *context, const tpk_record *record, tpk_error *error);
    /* Other records that the filter accepts, and (optional) those it does not. */
    tpk_status (*take)(void *context, const tpk_record *records, size_t count, tpk_error *error);
    tpk_status (*pass)(void *context, const tpk_record *records, size_t count, tpk_error *error);
} dump_visitor;

TPK_MUST_USE tpk_status dump_walk(dump_job *job, const dump_visitor *visitor, void *context,
                                  tpk_error *error);

/* One for each thing that the command can do with an opened job. */
typedef tpk_status dump_action(dump_job *job, tpk_error *error);
dump_action dump_records;
dump_action dump_source_text;
dump_action dump_check;
dump_action dump_summary;

#endif
