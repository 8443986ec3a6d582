/* gzip goes to zlib itself, because libarchive 3.6 does not verify its checksum. */
#include "io/decoder.h"

#include "util/error.h"
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <zlib.h>

enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, BLOCK_SIZE = 1 << 16 };

typedef struct gzip_decoder {
    tpk_decoder base;
    tpk_input *below;
    z_stream stream;
    bool between_members;
    int result; /* of the last inflate(), whose output is delivered before its failure */
    uint64_t offset;
    uint8_t block[BLOCK_SIZE];
} gzip_decoder;

static tpk_status refill(gzip_decoder *gzip, tpk_error *error)
{
    size_t size = 0;
    TPK_TRY(tpk_input_read(gzip->below, gzip->block, sizeof gzip->block, &size, error));
    gzip->stream.next_in = gzip->block;
    gzip->stream.avail_in = (uInt)size;
    gzip->offset += size;
    return TPK_OK;
}

static tpk_status check_result(const gzip_decoder *gzip, tpk_error *error)
{
    const char *name = tpk_input_name(gzip->below);
    switch (gzip->result) {
    case Z_OK:
    case Z_STREAM_END:
        return TPK_OK;
    case Z_MEM_ERROR:
        return tpk_fail_memory(error);
    case Z_BUF_ERROR:
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: the file is truncated: its gzip data breaks off at byte %" PRIu64,
                        name, gzip->offset);
    default:
        return tpk_fail(error, TPK_ERROR_INPUT,
                        "%s: the gzip data is damaged before byte %" PRIu64 ": %s", name,
                        gzip->offset - gzip->stream.avail_in,
                        gzip->stream.msg != NULL ? gzip->stream.msg : "no cause given");
    }
}

static tpk_status gzip_read(tpk_decoder *decoder, void *data, size_t capacity, size_t *size,
                            tpk_error *error)
{
    gzip_decoder *gzip = (gzip_decoder *)decoder;
    z_stream *stream = &gzip->stream;
    stream->next_out = data;
    stream->avail_out = capacity < INT_MAX ? (uInt)capacity : INT_MAX;
    while (stream->next_out == data) {
        TPK_TRY(check_result(gzip, error));
        if (stream->avail_in == 0) {
            TPK_TRY(refill(gzip, error));
        }
        if (gzip->between_members && stream->avail_in == 0) {
            break;
        }
        if (gzip->between_members && *stream->next_in == 0) { /* padding, as gzip allows */
            stream->next_in++;
            stream->avail_in--;
            continue;
        }
        gzip->result = inflate(stream, Z_NO_FLUSH);
        gzip->between_members = gzip->result == Z_STREAM_END;
        if (gzip->between_members) {
            inflateReset(stream);
        }
    }
    *size = (size_t)(stream->next_out - (uint8_t *)data);
    return TPK_OK;
}

static void gzip_close(tpk_decoder *decoder)
{
    gzip_decoder *gzip = (gzip_decoder *)decoder;
    inflateEnd(&gzip->stream);
    free(gzip);
}

tpk_status tpk_gzip_open(tpk_input *below, tpk_decoder **decoder, tpk_error *error)
{
    gzip_decoder *gzip = calloc(1, sizeof *gzip);
    if (gzip == NULL) {
        return tpk_fail_memory(error);
    }
    gzip->base = (tpk_decoder){gzip_read, gzip_close};
    gzip->below = below;
    *decoder = &gzip->base;
    return inflateInit2(&gzip->stream, GZIP_WINDOW_BITS) == Z_OK ? TPK_OK : tpk_fail_memory(error);
}
