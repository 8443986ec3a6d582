/* What a format implements. The reader and writer add everything that formats share: single steps,
 * selections, hiding dropped instructions, salvage, cancelling, and checking the order of records.
 */
#ifndef TPK_IO_FORMAT_H
#define TPK_IO_FORMAT_H

#include "io/input.h"
#include "records/lacks.h"
#include "util/properties.h"
#include <tracepack/formats.h>
#include <tracepack/output.h>
#include <tracepack/reader.h>
#include <tracepack/writer.h>

/* Ends the message of a reader that meets the start of another trace. */
#define TPK_JOINED_ADVICE \
    "Traces cannot be joined with cat; give them to tpk-convert as separate inputs"

/* A format's reading state starts with this. */
typedef struct tpk_source {
    const struct tpk_source_calls *calls;
} tpk_source;

/* A stretch of a stream that a source can pass over without decoding it. */
typedef struct tpk_extent {
    uint64_t records;
    uint64_t instructions; /* among them, for a kind that mixes instructions with other records */
    tpk_id_range times;    /* it falls if no record has a time */
} tpk_extent;

typedef struct tpk_source_calls {
    /* As tpk_reader_next_batch(), dropped instructions included. Repeats TPK_END. */
    tpk_status (*next)(tpk_source *source, tpk_record *records, size_t *count, tpk_error *error);
    /* Fills in all but `format` and the lacks; `info` starts zeroed. */
    void (*info)(const tpk_source *source, tpk_input_info *info);
    void (*close)(tpk_source *source);
    /* Optional. Right after a kernel, block or warp record: go on after its contents. */
    void (*skip)(tpk_source *source, tpk_record_type contents_of);
    /* Optional, and only if can_seek() says so. As tpk_reader_open_warp(). */
    tpk_status (*open_warp)(tpk_source *source, tpk_source **cursor, tpk_error *error);
    bool (*can_seek)(const tpk_source *source);
    /* Optional. True if an extent starts here; skip(TPK_RECORD_STREAM) then passes over it. */
    bool (*peek)(tpk_source *source, tpk_extent *extent);
    /* Optional, at the start of a GPU trace. Leaves out the first blocks, with at most `most`
     * instructions in all, and returns their number. Kernels, copies and commands still come. */
    uint64_t (*pass)(tpk_source *source, uint64_t most);
    /* Optional. Goes back to the start, where the options have a new selection.
     * TPK_ERROR_UNSUPPORTED if this input cannot. */
    tpk_status (*restart)(tpk_source *source, tpk_error *error);
} tpk_source_calls;

/* A format's writing state starts with this. */
typedef struct tpk_sink {
    const struct tpk_sink_calls *calls;
} tpk_sink;

typedef struct tpk_sink_calls {
    /* As tpk_writer_write_batch(). The order of the records has been checked. */
    tpk_status (*write)(tpk_sink *sink, const tpk_record *records, size_t count, tpk_error *error);
    tpk_status (*finish)(tpk_sink *sink, tpk_error *error);
    uint64_t (*size)(const tpk_sink *sink);
    void (*close)(tpk_sink *sink);
} tpk_sink_calls;

/* One row of the format table. Any call may be NULL. Options are never NULL and outlive the handle.
 */
typedef struct tpk_format {
    const char *name;
    /* As in tpk_format_info; the calls below say whether it reads and writes. */
    unsigned traits;
    const char *endings[2], *folder_ending;
    const char *const *settings; /* the names of those it takes, ending with NULL; or NULL */
    /* Judges by the input's kind and head, without reading. */
    bool (*recognize)(const tpk_input *input);
    /* `input` stays the caller's and outlives the source. A source may leave out records that the
     * options' selection rejects. */
    tpk_status (*open_source)(tpk_input *input, const tpk_read_options *options,
                              tpk_source **source, tpk_error *error);
    tpk_status (*open_sink)(const char *path, const tpk_write_options *options, tpk_sink **sink,
                            tpk_error *error);
    /* A sink that prints this format's own text as one stream, to an output that stays the
     * caller's. */
    tpk_status (*open_text_sink)(tpk_output *output, const tpk_write_options *options,
                                 tpk_sink **sink, tpk_error *error);
    /* A sink of the format itself on such an output, for a temporary file. Finishing it in the
     * middle of a warp is allowed, for salvage: the file then has an error in place of what is
     * missing. */
    tpk_status (*attach_sink)(tpk_output *output, const tpk_write_options *options, tpk_sink **sink,
                              tpk_error *error);
} tpk_format;

extern const tpk_format tpk_format_packed;
extern const tpk_format tpk_format_accelsim;
extern const tpk_format tpk_format_tracez;
extern const tpk_format tpk_format_gem5;
extern const tpk_format tpk_format_gem5_text;
extern const tpk_format tpk_format_gem5_packet;
extern const tpk_format tpk_format_gem5_elastic;
extern const tpk_format tpk_format_gem5_inst;
extern const tpk_format tpk_format_csv;
extern const tpk_format tpk_format_proto;

#endif
