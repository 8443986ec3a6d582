/* Decoders that turn the bytes of one input into those of another. */
#ifndef TPK_IO_DECODER_H
#define TPK_IO_DECODER_H

#include "io/input.h"

/* A decoder's state starts with this. */
typedef struct tpk_decoder {
    /* Gives at least one byte, or none at the end. */
    tpk_status (*read)(struct tpk_decoder *decoder, void *data, size_t capacity, size_t *size,
                       tpk_error *error);
    void (*close)(struct tpk_decoder *decoder);
} tpk_decoder;

/* A compression or archive format. Its own library says whether some data is in it. */
typedef struct tpk_wrapping {
    bool (*recognize)(tpk_bytes head);
    /* `below` stays the caller's and outlives the decoder, which is set for closing even on
     * failure. */
    tpk_status (*open)(tpk_input *below, tpk_decoder **decoder, tpk_error *error);
} tpk_wrapping;

extern const tpk_wrapping tpk_gzip, tpk_xz, tpk_zstd, tpk_bzip2;

/* Its decoder reads the member that tpk_tar_next() has moved to. */
extern const tpk_wrapping tpk_tar;

/* Moves to the next regular file, or returns TPK_END. `*path` lasts until the next call. */
TPK_MUST_USE tpk_status tpk_tar_next(tpk_decoder *tar, const char **path, uint64_t *size,
                                     tpk_error *error);

#endif
