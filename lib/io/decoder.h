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

/* `below` stays the caller's and outlives the decoder, which is set for closing even on failure. */
typedef tpk_status tpk_decoder_opener(tpk_input *below, tpk_decoder **decoder, tpk_error *error);

tpk_decoder_opener tpk_gzip_open;
tpk_decoder_opener tpk_xz_open;
tpk_decoder_opener tpk_zstd_open;
tpk_decoder_opener tpk_bzip2_open;

/* Reads the member that tpk_tar_next() has moved to. */
tpk_decoder_opener tpk_tar_open;

/* Moves to the next regular file, or returns TPK_END. `*path` lasts until the next call. */
TPK_MUST_USE tpk_status tpk_tar_next(tpk_decoder *tar, const char **path, uint64_t *size,
                                     tpk_error *error);

#endif
