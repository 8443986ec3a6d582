/* The catalog: copies, commands and kernel launches in program order. */
#ifndef TPK_CODEC_GPU_CATALOG_H
#define TPK_CODEC_GPU_CATALOG_H

#include "codec/gpu/layout.h"
#include "util/map.h"

/* What the next entry is predicted from; zeroed at each catalog. */
typedef struct tpk_catalog_history {
    uint64_t kernel_id, stream_id, copy_address;
    size_t header; /* the number of the last kernel's */
} tpk_catalog_history;

/* Zeroed, it is empty. */
typedef struct tpk_catalog_writer {
    tpk_buffer columns[CATALOG_COLUMNS];
    uint32_t count;
    tpk_catalog_history last;
    tpk_map header_numbers; /* by hash, plus one */
    tpk_buffer header_starts;
} tpk_catalog_writer;

/* Adds a copy, a command or a kernel. */
TPK_MUST_USE tpk_status tpk_catalog_add(tpk_catalog_writer *catalog, const tpk_record *record,
                                        tpk_error *error);

/* Starts another catalog, once the columns have been taken. */
void tpk_catalog_restart(tpk_catalog_writer *catalog);

void tpk_catalog_writer_free(tpk_catalog_writer *catalog);

/* Zeroed, it has no entries. The kernel has copies of its text, since it outlasts the columns. */
typedef struct tpk_catalog_reader {
    tpk_buffer storage;
    tpk_span columns[CATALOG_COLUMNS];
    uint32_t left;
    tpk_catalog_history last;
    tpk_buffer headers; /* a tpk_bytes for each */
    tpk_copy copy;
    tpk_command command;
    tpk_kernel kernel;
    tpk_buffer header, properties, file_name;
} tpk_catalog_reader;

/* Starts on `count` entries, once the columns have been set. */
void tpk_catalog_begin(tpk_catalog_reader *catalog, uint32_t count);

/* Decodes one of the entries that are left. Gives TPK_ERROR_INPUT or _MEMORY without a message. */
TPK_MUST_USE tpk_status tpk_catalog_next(tpk_catalog_reader *catalog, tpk_record *record);

void tpk_catalog_reader_free(tpk_catalog_reader *catalog);

#endif
