/* Each compression through its own library. libarchive 3.6 does not verify gzip's checksum,
 * and keeps back up to 128 KiB from before any damage, which salvage needs. */
#include "io/decoder.h"

#include "util/error.h"
#include <bzlib.h>
#include <inttypes.h>
#include <limits.h>
#include <lzma.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    BLOCK_SIZE = 1 << 16,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    ZSTD_WINDOW_BITS = 27, /* a fuzzer counts memory that is never touched */
#else
    ZSTD_WINDOW_BITS = 31,
#endif
    BZIP2_HEADER_SIZE = 10
};

typedef struct decompressor decompressor;

/* Decodes from `in` to `out` and moves both on. Returns NULL, or the cause of a failure. */
typedef const char *decompressor_step(decompressor *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out);

struct decompressor {
    tpk_decoder base;
    tpk_input *below;
    const char *method;
    decompressor_step *step;
    z_stream gzip;
    lzma_stream xz;
    ZSTD_DCtx *zstd;
    bz_stream bzip2;
    bool between_streams; /* a file may hold several, one after another */
    const char *damage;   /* reported once the bytes before it are delivered */
    uint64_t offset;      /* of the end of `in` */
    ZSTD_inBuffer in;
    uint8_t block[BLOCK_SIZE];
};

static const char *cause_of(bool lacks_memory)
{
    return lacks_memory ? "it asks for more memory than there is"
                        : "it does not decode, or a checksum differs";
}

static const char *step_gzip(decompressor *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    z_stream *stream = &self->gzip;
    if (self->between_streams) {
        inflateReset(stream);
    }
    stream->next_in = self->block + in->pos;
    stream->avail_in = (uInt)(in->size - in->pos);
    stream->next_out = out->dst;
    stream->avail_out = (uInt)out->size;
    const int result = inflate(stream, Z_NO_FLUSH);
    in->pos = in->size - stream->avail_in;
    out->pos = out->size - stream->avail_out;
    self->between_streams = result == Z_STREAM_END;
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR) {
        return NULL;
    }
    return stream->msg != NULL ? stream->msg : zError(result);
}

static const char *step_xz(decompressor *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    lzma_stream *stream = &self->xz;
    lzma_ret result = self->between_streams ? lzma_stream_decoder(stream, UINT64_MAX, 0) : LZMA_OK;
    stream->next_in = self->block + in->pos;
    stream->avail_in = in->size - in->pos;
    stream->next_out = out->dst;
    stream->avail_out = out->size;
    result = result == LZMA_OK ? lzma_code(stream, LZMA_RUN) : result;
    in->pos = in->size - stream->avail_in;
    out->pos = out->size - stream->avail_out;
    self->between_streams = result == LZMA_STREAM_END;
    if (result == LZMA_OK || result == LZMA_STREAM_END || result == LZMA_BUF_ERROR) {
        return NULL;
    }
    return cause_of(result == LZMA_MEM_ERROR);
}

static const char *step_zstd(decompressor *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    const size_t result = ZSTD_decompressStream(self->zstd, out, in);
    self->between_streams = result == 0;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static const char *step_bzip2(decompressor *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    bz_stream *stream = &self->bzip2;
    int result = BZ_OK;
    if (self->between_streams) {
        BZ2_bzDecompressEnd(stream);
        result = BZ2_bzDecompressInit(stream, 0, 0);
    }
    stream->next_in = (char *)self->block + in->pos;
    stream->avail_in = (unsigned)(in->size - in->pos);
    stream->next_out = out->dst;
    stream->avail_out = (unsigned)out->size;
    result = result == BZ_OK ? BZ2_bzDecompress(stream) : result;
    in->pos = in->size - stream->avail_in;
    out->pos = out->size - stream->avail_out;
    self->between_streams = result == BZ_STREAM_END;
    return result == BZ_OK || result == BZ_STREAM_END ? NULL : cause_of(result == BZ_MEM_ERROR);
}

static tpk_status refill(decompressor *self, tpk_error *error)
{
    size_t size = 0;
    const tpk_status status = tpk_input_read(self->below, self->block, BLOCK_SIZE, &size, error);
    self->in = (ZSTD_inBuffer){self->block, size, 0};
    self->offset += size;
    return size > 0 ? TPK_OK : status; /* an input repeats its failure */
}

static tpk_status read_some(tpk_decoder *decoder, void *data, size_t capacity, size_t *size,
                            tpk_error *error)
{
    decompressor *self = (decompressor *)decoder;
    const char *name = tpk_input_name(self->below);
    ZSTD_inBuffer *in = &self->in;
    ZSTD_outBuffer out = {data, capacity < INT_MAX ? capacity : INT_MAX, 0};
    while (out.pos == 0) {
        if (self->damage != NULL) {
            return tpk_fail(error, TPK_ERROR_INPUT,
                            "%s: the %s data is damaged at or before byte %" PRIu64 ": %s", name,
                            self->method, self->offset - (in->size - in->pos), self->damage);
        }
        if (in->pos == in->size) {
            TPK_TRY(refill(self, error));
        }
        if (self->between_streams && in->size == 0) {
            break;
        }
        if (self->between_streams && self->block[in->pos] == 0) {
            in->pos++; /* padding */
            continue;
        }
        self->damage = self->step(self, in, &out);
        if (in->size == 0 && out.pos == 0 && self->damage == NULL && !self->between_streams) {
            return tpk_fail(error, TPK_ERROR_INPUT,
                            "%s: the file is truncated: its %s data breaks off at byte %" PRIu64,
                            name, self->method, self->offset);
        }
    }
    *size = out.pos;
    return TPK_OK;
}

/* Each of these calls accepts a state that was never started. */
static void close_decompressor(tpk_decoder *decoder)
{
    decompressor *self = (decompressor *)decoder;
    inflateEnd(&self->gzip);
    lzma_end(&self->xz);
    ZSTD_freeDCtx(self->zstd);
    BZ2_bzDecompressEnd(&self->bzip2);
    free(self);
}

static decompressor *create(tpk_input *below, const char *method, decompressor_step *step,
                            tpk_decoder **decoder)
{
    decompressor *self = calloc(1, sizeof *self);
    if (self != NULL) {
        self->base = (tpk_decoder){read_some, close_decompressor};
        self->below = below;
        self->method = method;
        self->step = step;
        self->between_streams = true;
        *decoder = &self->base;
    }
    return self;
}

static bool is_gzip(tpk_bytes head)
{
    uint8_t unused = 0;
    gz_header header = {0};
    z_stream stream = {.next_in = head.data, .avail_in = (uInt)head.size, .next_out = &unused};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) == Z_OK) {
        inflateGetHeader(&stream, &header);
        inflate(&stream, Z_BLOCK);
        inflateEnd(&stream);
    }
    return header.done == 1;
}

static tpk_status open_gzip(tpk_input *below, tpk_decoder **decoder, tpk_error *error)
{
    decompressor *self = create(below, "gzip", step_gzip, decoder);
    const bool ready = self != NULL && inflateInit2(&self->gzip, GZIP_WINDOW_BITS) == Z_OK;
    return ready ? TPK_OK : tpk_fail_memory(error);
}

static bool is_xz(tpk_bytes head)
{
    lzma_stream_flags flags;
    return head.size >= LZMA_STREAM_HEADER_SIZE &&
           lzma_stream_header_decode(&flags, head.data) != LZMA_FORMAT_ERROR;
}

static tpk_status open_xz(tpk_input *below, tpk_decoder **decoder, tpk_error *error)
{
    return create(below, "xz", step_xz, decoder) != NULL ? TPK_OK : tpk_fail_memory(error);
}

static bool is_zstd(tpk_bytes head)
{
    return ZSTD_getFrameContentSize(head.data, head.size) != ZSTD_CONTENTSIZE_ERROR;
}

static tpk_status open_zstd(tpk_input *below, tpk_decoder **decoder, tpk_error *error)
{
    decompressor *self = create(below, "zstd", step_zstd, decoder);
    if (self == NULL || (self->zstd = ZSTD_createDCtx()) == NULL) {
        return tpk_fail_memory(error);
    }
    ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_BITS); /* zstd --long */
    return TPK_OK;
}

static bool is_bzip2(tpk_bytes head)
{
    bz_stream stream = {.next_in = (char *)head.data, .avail_in = BZIP2_HEADER_SIZE};
    const bool accepted = head.size >= BZIP2_HEADER_SIZE &&
                          BZ2_bzDecompressInit(&stream, 0, 0) == BZ_OK &&
                          BZ2_bzDecompress(&stream) == BZ_OK;
    BZ2_bzDecompressEnd(&stream);
    return accepted;
}

static tpk_status open_bzip2(tpk_input *below, tpk_decoder **decoder, tpk_error *error)
{
    return create(below, "bzip2", step_bzip2, decoder) != NULL ? TPK_OK : tpk_fail_memory(error);
}

const tpk_wrapping tpk_gzip = {is_gzip, open_gzip};
const tpk_wrapping tpk_xz = {is_xz, open_xz};
const tpk_wrapping tpk_zstd = {is_zstd, open_zstd};
const tpk_wrapping tpk_bzip2 = {is_bzip2, open_bzip2};
