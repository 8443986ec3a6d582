/* Buffering and compression on the way to a destination. */
#include <tracepack/output.h>

#include "io/destination.h"
#include "io/temp.h"
#include "util/buffer.h"
#include "util/error.h"
#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>

enum { BUFFER_SIZE = 1 << 16 };

typedef struct compressor {
    struct archive *archive;
    tpk_destination *destination; /* NULL once the output is abandoned */
    tpk_error write_error;
} compressor;

struct tpk_output {
    tpk_destination destination;
    compressor *compressor;
    tpk_buffer buffer;
    uint64_t taken;
    bool flushed, failed;
};

static la_ssize_t store_compressed(struct archive *archive, void *context, const void *data,
                                   size_t size)
{
    (void)archive;
    compressor *self = context;
    /* libarchive leaks after a failed write, so it is never told of one. */
    if (self->destination != NULL &&
        tpk_destination_write(self->destination, data, size, &self->write_error) != TPK_OK) {
        self->destination = NULL;
    }
    return (la_ssize_t)size;
}

static tpk_status check_compressor(const tpk_output *output, bool succeeded, tpk_error *error)
{
    const compressor *self = output->compressor;
    if (self->write_error.status != TPK_OK) {
        *error = self->write_error;
        return error->status;
    }
    if (!succeeded) {
        const char *cause = archive_error_string(self->archive);
        return tpk_fail(error, TPK_ERROR_IO, "%s: cannot compress: %s", output->destination.name,
                        cause != NULL ? cause : "no cause given");
    }
    return TPK_OK;
}

static tpk_status start_compressor(tpk_output *output, const char *method, tpk_error *error)
{
    const bool is_xz = strcmp(method, "xz") == 0;
    if (!is_xz && strcmp(method, "gzip") != 0) {
        return tpk_fail(error, TPK_ERROR_USAGE, "unknown compression '%s'; use xz or gzip", method);
    }
    compressor *self = output->compressor = calloc(1, sizeof *self);
    if (self == NULL) {
        return tpk_fail_memory(error);
    }
    self->destination = &output->destination;
    struct archive *archive = self->archive = archive_write_new();
    struct archive_entry *entry = archive != NULL ? archive_entry_new() : NULL;
    if (entry == NULL) {
        return tpk_fail_memory(error);
    }
    archive_entry_set_filetype(entry, AE_IFREG);
    /* Accel-Sim's own level; and no time stamp, so that equal content gives equal files. */
    const char *options = is_xz ? "compression-level=1" : "!timestamp";
    const bool started =
        (is_xz ? archive_write_add_filter_xz : archive_write_add_filter_gzip)(archive) ==
            ARCHIVE_OK &&
        archive_write_set_format_raw(archive) == ARCHIVE_OK &&
        archive_write_set_options(archive, options) == ARCHIVE_OK &&
        archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
        archive_write_open(archive, self, NULL, store_compressed, NULL) == ARCHIVE_OK &&
        archive_write_header(archive, entry) == ARCHIVE_OK;
    archive_entry_free(entry);
    return check_compressor(output, started, error);
}

static void free_buffers(tpk_output *output)
{
    compressor *self = output->compressor;
    if (self != NULL && self->archive != NULL) {
        self->destination = NULL;
        archive_write_free(self->archive);
    }
    free(self);
    output->compressor = NULL;
    tpk_buffer_free(&output->buffer);
}

static tpk_status close_on_failure(tpk_status status, tpk_output **output)
{
    if (status != TPK_OK) {
        tpk_output_close(*output);
        *output = NULL;
    }
    return status;
}

tpk_status tpk_output_open(const char *path, const tpk_output_options *options, tpk_output **output,
                           tpk_error *error)
{
    const tpk_output_options chosen = options != NULL ? *options : (tpk_output_options){0};
    *output = calloc(1, sizeof **output);
    if (*output == NULL) {
        return tpk_fail_memory(error);
    }
    tpk_status status = tpk_destination_open(&(*output)->destination, path, chosen.force, error);
    if (status == TPK_OK && chosen.compress != NULL) {
        status = start_compressor(*output, chosen.compress, error);
    }
    return close_on_failure(status, output);
}

tpk_status tpk_output_from_descriptor(int descriptor, const char *name, tpk_output **output,
                                      tpk_error *error)
{
    *output = calloc(1, sizeof **output);
    if (*output == NULL) {
        return tpk_fail_memory(error);
    }
    return close_on_failure(
        tpk_destination_borrow(&(*output)->destination, descriptor, name, error), output);
}

static tpk_status store(tpk_output *output, const void *data, size_t size, tpk_error *error)
{
    const compressor *self = output->compressor;
    if (self == NULL || size == 0) {
        return tpk_destination_write(&output->destination, data, size, error);
    }
    for (size_t done = 0; done < size;) {
        const la_ssize_t put =
            archive_write_data(self->archive, (const char *)data + done, size - done);
        TPK_TRY(check_compressor(output, put > 0, error));
        done += (size_t)put;
    }
    return TPK_OK;
}

static tpk_status store_buffer(tpk_output *output, tpk_error *error)
{
    const size_t size = output->buffer.size;
    output->buffer.size = 0;
    return store(output, output->buffer.data, size, error);
}

static tpk_status take(tpk_output *output, const void *data, size_t size, tpk_error *error)
{
    const bool is_large = size >= BUFFER_SIZE / 2;
    if (is_large || output->buffer.size + size >= BUFFER_SIZE) {
        TPK_TRY(store_buffer(output, error));
    }
    if (is_large) {
        return store(output, data, size, error);
    }
    tpk_put_bytes(&output->buffer, data, size);
    return output->buffer.failed ? tpk_fail_memory(error) : TPK_OK;
}

/* A file with a hole in it must never get its name. */
static tpk_status remember(tpk_output *output, tpk_status status)
{
    output->failed |= status != TPK_OK;
    return status;
}

tpk_status tpk_output_write(tpk_output *output, const void *data, size_t size, tpk_error *error)
{
    if (output->flushed) {
        return tpk_fail(error, TPK_ERROR_USAGE, "%s: written to after its end",
                        output->destination.name);
    }
    output->taken += size;
    return remember(output, take(output, data, size, error));
}

uint64_t tpk_output_size(const tpk_output *output)
{
    return output->flushed ? output->destination.size : output->taken;
}

static tpk_status end_content(tpk_output *output, tpk_error *error)
{
    TPK_TRY(store_buffer(output, error));
    const compressor *self = output->compressor;
    if (self != NULL) {
        const bool closed = archive_write_close(self->archive) == ARCHIVE_OK;
        TPK_TRY(check_compressor(output, closed, error));
    }
    free_buffers(output);
    return tpk_destination_seal(&output->destination, error);
}

tpk_status tpk_output_flush(tpk_output *output, tpk_error *error)
{
    if (output->failed) {
        return tpk_fail(error, TPK_ERROR_IO, "%s: an earlier write failed",
                        output->destination.name);
    }
    if (output->flushed) {
        return TPK_OK;
    }
    output->flushed = true;
    return remember(output, end_content(output, error));
}

tpk_status tpk_output_commit(tpk_output *output, tpk_error *error)
{
    TPK_TRY(tpk_output_flush(output, error));
    return tpk_destination_commit(&output->destination, error);
}

void tpk_output_close(tpk_output *output)
{
    if (output != NULL) {
        free_buffers(output);
        tpk_destination_close(&output->destination);
        free(output);
    }
}
