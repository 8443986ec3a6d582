/* The chunk of a GPU trace: the outline of its kernels, blocks and warps, and each warp's first
 * page, stored once for all the warps that share it. */
#ifndef TPK_CODEC_GPU_OUTLINE_H
#define TPK_CODEC_GPU_OUTLINE_H

#include "codec/gpu/layout.h"
#include "util/map.h"

/* Zeroed, it is empty. */
typedef struct tpk_outline_writer {
    tpk_buffer columns[CHUNK_COLUMNS];
    tpk_buffer places;    /* of the pages */
    tpk_map page_numbers; /* by hash, plus one */
    size_t last_page;
    uint32_t warp_count;
    tpk_outline_history last;
} tpk_outline_writer;

/* A warp's first page, and what it leaves to the outline. */
typedef struct tpk_first_page {
    tpk_buffer *columns;
    uint32_t count;
    const uint64_t *seeds; /* one for each of its keys */
    bool has_tail;         /* more pages follow */
} tpk_first_page;

void tpk_outline_add_kernel(tpk_outline_writer *outline);
void tpk_outline_add_block(tpk_outline_writer *outline, const tpk_block *block, tpk_dim3 grid);

/* Empties the page's columns. */
void tpk_outline_add_warp(tpk_outline_writer *outline, const tpk_warp *warp,
                          const tpk_first_page *page);

/* Starts another chunk, once the columns have been taken. */
void tpk_outline_restart(tpk_outline_writer *outline);

void tpk_outline_writer_free(tpk_outline_writer *outline);

/* A warp as the outline gives it. */
typedef struct tpk_warp_entry {
    tpk_warp warp;
    size_t page;         /* its number in the chunk */
    bool page_is_shared; /* with an earlier warp */
    uint64_t seeds[MAX_SEEDS];
    unsigned seed_count;
    bool has_tail;
    uint64_t tail_offset;
} tpk_warp_entry;

/* Zeroed, it is at its end. */
typedef struct tpk_outline_reader {
    tpk_buffer storage;
    tpk_span columns[CHUNK_COLUMNS];
    tpk_buffer places; /* of the pages, and one past them */
    size_t last_page;
    uint64_t next_tail; /* an offset in the file */
    tpk_outline_history last;
} tpk_outline_reader;

/* Starts on a chunk whose columns have been set, and whose frame ends at `end`. */
void tpk_outline_begin(tpk_outline_reader *outline, uint64_t end);

/* The next token's kind; OUTLINE_KERNEL at the end too. */
static inline enum tpk_outline_kind tpk_outline_peek(const tpk_outline_reader *outline)
{
    const tpk_span *tokens = &outline->columns[CHUNK_OUTLINE];
    return tokens->at != tokens->end ? (enum tpk_outline_kind)(*tokens->at & 3) : OUTLINE_KERNEL;
}

/* Each reads a token of its kind. False if the chunk is malformed, or `places` has failed. */
bool tpk_outline_read_kernel(tpk_outline_reader *outline);
bool tpk_outline_read_block(tpk_outline_reader *outline, tpk_dim3 grid, tpk_block *block);
bool tpk_outline_read_warp(tpk_outline_reader *outline, tpk_warp_entry *entry);

/* Sets spans on a page of the chunk, and returns the number of its instructions. */
uint32_t tpk_outline_page(const tpk_outline_reader *outline, size_t page,
                          tpk_span columns[PAGE_COLUMNS]);

void tpk_outline_reader_free(tpk_outline_reader *outline);

#endif
