/* The two kinds of trace that a .tpk holds: a GPU application, or one stream of like records. */
#ifndef TPK_CODEC_TRACE_H
#define TPK_CODEC_TRACE_H

#include "codec/file_reader.h"
#include "codec/file_writer.h"
#include "io/format.h"

#define TPK_GPU_FEATURE "gpu"

/* The model of a stream that holds this type; or NULL. */
static inline const tpk_model *tpk_model_of(tpk_record_type type)
{
    switch (type) {
    case TPK_RECORD_PACKET:
        return &tpk_model_packet;
    case TPK_RECORD_NODE:
        return &tpk_model_node;
    case TPK_RECORD_CPU_INST:
        return &tpk_model_cpu_inst;
    case TPK_RECORD_THREAD_ACCESS:
        return &tpk_model_thread_access;
    case TPK_RECORD_EVENT:
        return &tpk_model_event;
    default:
        return NULL;
    }
}

static const tpk_column_spec tpk_stream_column = {.name = "stream header", .opaque = true};

/* Sinks that draft frames for a file that stays the caller's. They have no `size`, and finishing
 * one closes its last group. NULL if out of memory. */
tpk_sink *tpk_gpu_sink_create(tpk_file_writer *file);
tpk_sink *tpk_stream_sink_create(tpk_file_writer *file, const tpk_model *model, bool best);

/* Sources that take over a file whose header has been read. NULL if out of memory. */
tpk_source *tpk_gpu_source_create(const tpk_file_reader *file, const tpk_read_options *options);
tpk_source *tpk_stream_source_create(const tpk_file_reader *file, tpk_record_type holds);

#endif
