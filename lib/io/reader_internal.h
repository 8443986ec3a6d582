/* Making readers, for the library's own use. */
#ifndef TPK_IO_READER_INTERNAL_H
#define TPK_IO_READER_INTERNAL_H

#include "io/format.h"

/* Names the input's format, or fails. */
typedef tpk_status tpk_format_chooser(const tpk_input *input, const tpk_read_options *options,
                                      const tpk_format **format, tpk_error *error);

typedef struct tpk_format_set {
    tpk_format_chooser *choose;
    /* Optional. Wraps the source in a stage for the settings that apply in any format. */
    tpk_status (*adjust)(tpk_source **source, const tpk_read_options *options, tpk_error *error);
} tpk_format_set;

/* tpk_reader_open(), among these formats. */
TPK_MUST_USE tpk_status tpk_reader_open_among(tpk_format_set formats, const char *path,
                                              const tpk_read_options *options, tpk_reader **reader,
                                              tpk_error *error);

/* A reader that owns `source`; a failure closes it. `format` is a constant string for
 * tpk_reader_info() and messages. `options` may be NULL. `*hooks` is set to the reader's, for
 * adding to its lacks, before the source is first read. */
TPK_MUST_USE tpk_status tpk_reader_from_source(tpk_source *source, const char *format,
                                               const tpk_read_options *options,
                                               const tpk_hooks **hooks, tpk_reader **reader,
                                               tpk_error *error);

/* For adding to a reader's lacks. */
const tpk_hooks *tpk_reader_hooks(const tpk_reader *reader);

#endif
