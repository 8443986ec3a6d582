/* A model turns the records of a stream into columns of residuals, and back. The container cuts the
 * stream into chunks, and compresses, checksums and indexes their columns. */
#ifndef TPK_CODEC_MODEL_H
#define TPK_CODEC_MODEL_H

#include "util/buffer.h"
#include "util/span.h"
#include <tracepack/record.h>

enum { TPK_MAX_COLUMNS = 32 };

typedef struct tpk_column_spec {
    const char *name; /* for the summary of where the bytes go */
    bool opaque;      /* text, tables or bytes that no prediction covers: zstd even by default */
} tpk_column_spec;

/* Each chunk gets a zeroed state of `state_size` bytes, for encoding or for decoding. One call may
 * add at most 16 MiB to the columns: refuse a record that could break this. */
typedef struct tpk_model {
    const char *feature; /* the name by which a file asks for this model */
    const tpk_column_spec *columns;
    size_t column_count;
    size_t state_size;
    /* The most in a chunk, a multiple of 256; 0 for the default. A seek decodes up to one chunk. */
    uint32_t chunk_records;
    /* Optional. Tells a new state for encoding that size counts for more than speed. */
    void (*choose_best)(void *state);
    /* Optional. Whether a chunk of `count` records, a multiple of 256, should end before that. */
    bool (*is_due)(const void *state, size_t count);
    /* Appends up to 256 records to the columns. The container looks for buffers that failed. */
    tpk_status (*encode)(void *state, const void *records, size_t count, tpk_buffer *columns,
                         tpk_error *error);
    /* Optional. Appends what the state still holds back, such as an open run. */
    void (*flush)(void *state, tpk_buffer *columns);
    /* Decodes 1 to `remaining` records into storage that the state owns, and returns their number,
     * or 0 if the columns are malformed. The container looks for spans that failed. Columns are
     * untrusted; each is followed by TPK_SPAN_SLACK readable bytes and lasts as long as the state.
     */
    size_t (*decode)(void *state, tpk_span *columns, size_t remaining, const void **records);
    /* Optional. Frees what the state points to. */
    void (*release)(void *state);
} tpk_model;

extern const tpk_model tpk_model_packet;
extern const tpk_model tpk_model_node;
extern const tpk_model tpk_model_cpu_inst;
extern const tpk_model tpk_model_thread_access;
extern const tpk_model tpk_model_event;

#endif
