/* A file that appears under its name only when it is whole. */
#ifndef TRACEPACK_OUTPUT_H
#define TRACEPACK_OUTPUT_H

#include <tracepack/base.h>

TPK_BEGIN_DECLS

typedef struct tpk_output tpk_output;

/* Zero means the default. */
typedef struct tpk_output_options {
    bool force;           /* replace an existing file */
    const char *compress; /* "xz" or "gzip" */
} tpk_output_options;

/* Starts a file, or standard output for "-". Fails at once if the name is taken and `force` is not
 * set. Without `force`, a terminal gets '?' for control characters. `options` may be NULL. On
 * failure *output is NULL. */
TPK_API TPK_MUST_USE tpk_status tpk_output_open(const char *path, const tpk_output_options *options,
                                                tpk_output **output, tpk_error *error);

/* Small writes are buffered; large ones go straight through. */
TPK_API TPK_MUST_USE tpk_status tpk_output_write(tpk_output *output, const void *data, size_t size,
                                                 tpk_error *error);

/* Bytes taken so far; after tpk_output_flush(), bytes stored. */
TPK_API uint64_t tpk_output_size(const tpk_output *output);

/* Ends the content and frees the descriptor and buffers, but does not give the file its name yet,
 * so that thousands of files can be committed together. */
TPK_API TPK_MUST_USE tpk_status tpk_output_flush(tpk_output *output, tpk_error *error);

/* Flushes if need be, and gives the file its name. */
TPK_API TPK_MUST_USE tpk_status tpk_output_commit(tpk_output *output, tpk_error *error);

/* Frees the handle, and removes the file unless it was committed. NULL is allowed. */
TPK_API void tpk_output_close(tpk_output *output);

TPK_END_DECLS

#endif
