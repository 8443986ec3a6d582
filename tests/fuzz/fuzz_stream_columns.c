/* The decoders of the streams' models, without the compression that hides them in a .tpk. The
 * input is a byte that picks the model, then each column after its length. */
#include "codec/model.h"
#include "records/wire.h"
#include "support/fuzzing.h"
#include "util/error.h"
#include <stdlib.h>

enum { MOST_RECORDS = 300, MOST_BYTES = 1 << 16 };

/* Encoding a record reads all that it points to. */
static void decode(const tpk_model *model, tpk_record_type type, tpk_span *columns)
{
    void *state = calloc(1, model->state_size);
    const tpk_record_kind *kind = tpk_record_kind_of(type);
    tpk_buffer encoded = {0};
    size_t left = MOST_RECORDS;
    for (size_t count = 1; left > 0 && count > 0 && encoded.size < MOST_BYTES; left -= count) {
        const void *records = NULL;
        count = model->decode(state, columns, left, &records);
        for (size_t i = 0; i < count && encoded.size < MOST_BYTES; i++) {
            tpk_wire_encode(&kind->table, (const char *)records + i * kind->size, &encoded);
        }
    }
    tpk_buffer_free(&encoded);
    model->release(state);
    free(state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const tpk_model *const models[] = {&tpk_model_packet, &tpk_model_node,
                                              &tpk_model_cpu_inst, &tpk_model_thread_access};
    tpk_span input = tpk_span_of(data, size);
    const unsigned kind = tpk_get_byte(&input) % TPK_COUNT_OF(models);
    uint8_t *copies[TPK_MAX_COLUMNS];
    tpk_span columns[TPK_MAX_COLUMNS];
    for (size_t i = 0; i < TPK_MAX_COLUMNS; i++) {
        const tpk_bytes column = tpk_get_counted(&input);
        copies[i] = calloc(1, column.size + TPK_SPAN_SLACK);
        if (column.size > 0) {
            memcpy(copies[i], column.data, column.size);
        }
        columns[i] = tpk_span_of(copies[i], column.size);
    }
    decode(models[kind], TPK_RECORD_PACKET + kind, columns);
    for (size_t i = 0; i < TPK_MAX_COLUMNS; i++) {
        free(copies[i]);
    }
    return 0;
}
