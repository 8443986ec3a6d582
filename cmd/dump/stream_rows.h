/* The rows of gem5's and per-thread traces. */
#ifndef CMD_DUMP_STREAM_ROWS_H
#define CMD_DUMP_STREAM_ROWS_H

#include "dump/row.h"
#include <tracepack/record.h>

/* The stream's own row, and the names of its records' columns. `gem5_release` is the one whose
 * names are used, or NULL if that does not matter. */
void stream_put_heading(row_printer *row, const tpk_stream *stream, const char *gem5_release);

void stream_put_packet(row_printer *row, const tpk_packet *packet, tpk_gem5_version version);
void stream_put_node(row_printer *row, const tpk_node *node);
void stream_put_cpu_inst(row_printer *row, const tpk_cpu_inst *inst, tpk_gem5_version version);

/* `position` is the access's place in its thread. */
void stream_put_thread_access(row_printer *row, const tpk_thread_access *access, uint64_t position);

#endif
