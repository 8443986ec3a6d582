/* Groups a raw kernel's lines by block and warp, as Accel-Sim's post-processor does, in bounded
 * memory: whenever that is full, it is written out as one sorted run, and the runs are merged. */
#ifndef TPK_ACCELSIM_GROUPER_H
#define TPK_ACCELSIM_GROUPER_H

#include "formats/accelsim/feed.h"
#include "formats/accelsim/piece.h"
#include <tracepack/reader.h>

typedef struct raw_grouper raw_grouper;

/* `memory` is the reader's whole allowance. NULL if out of memory. */
raw_grouper *tpk_grouper_create(uint64_t memory, const tpk_read_options *options);

/* The feed of the kernel before must be closed. The header must last until this one's is. */
TPK_MUST_USE tpk_status tpk_grouper_start(raw_grouper *grouper, const kernel_header *header,
                                          tpk_error *error);

/* If one of the piece's lines is at fault, sets *bad_line and keeps those before it. */
TPK_MUST_USE tpk_status tpk_grouper_add(raw_grouper *grouper, const text_piece *piece,
                                        uint32_t *bad_line, tpk_error *error);

/* Gives the grouped text from the first block on, the lines that the post-processor would drop
 * included, and its grammar. */
TPK_MUST_USE tpk_status tpk_grouper_finish(raw_grouper *grouper, text_feed **feed,
                                           line_grammar *grammar, tpk_error *error);

/* The mbarriers that the kernel signals. */
const tpk_map *tpk_grouper_arrivals(const raw_grouper *grouper);

/* NULL is allowed. */
void tpk_grouper_destroy(raw_grouper *grouper);

#endif
