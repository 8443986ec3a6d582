/* Codes a warp's instructions as pages: runs of ops with their masks, and the ops' details. */
#ifndef TPK_CODEC_GPU_PAGE_WRITER_H
#define TPK_CODEC_GPU_PAGE_WRITER_H

#include "codec/gpu/address_writer.h"
#include "codec/gpu/extras.h"

typedef struct tpk_run {
    uint32_t start, end; /* op numbers */
    uint32_t mask;
} tpk_run;

typedef struct tpk_page_writer {
    tpk_buffer columns[PAGE_COLUMNS];
    uint32_t count;    /* instructions in the runs that were closed */
    tpk_run run;       /* open, unless it is empty */
    uint32_t position; /* where the last closed run ended */
    uint32_t masks[RECENT_MASKS];
    tpk_extra_history extras;
    tpk_address_writer addresses;
} tpk_page_writer;

/* Sets up a zeroed writer. */
void tpk_page_writer_init(tpk_page_writer *writer, tpk_dictionary_writer *dictionary);

void tpk_page_begin_warp(tpk_page_writer *writer);

/* Adds instructions until the page is full, and says how many. Gives TPK_END if it stopped because
 * the dictionary is full. */
TPK_MUST_USE tpk_status tpk_page_add(tpk_page_writer *writer, const tpk_gpu_inst *insts,
                                     size_t count, size_t *taken, tpk_error *error);

/* Completes the columns, and returns the number of instructions in them. The caller empties them
 * before it adds more. */
uint32_t tpk_page_close(tpk_page_writer *writer);

#endif
