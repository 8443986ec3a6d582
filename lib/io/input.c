/* An input is a stack of layers: the stored bytes, then one for each compression and archive. */
#include "io/input.h"

#include "io/decoder.h"
#include "io/temp.h"
#include "util/error.h"
#include "util/pipe.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LAYERS = 4, CANCEL_CHECK_MS = 100 };

struct tpk_input {
    tpk_input_kind kind;
    char *name;
    tpk_input *below;     /* owned; NULL in the lowest layer */
    tpk_decoder *decoder; /* owned if there is a layer below; a member borrows its archive's */
    int descriptor;
    bool owns_descriptor;
    bool is_file; /* read with pread(), from the start */
    bool ended;
    tpk_hooks hooks;
    uint64_t size, position;
    uint8_t *head;
    size_t head_size, head_read;
    tpk_error failure; /* given again by every later read */
};

static tpk_input *create(const char *name)
{
    tpk_input *input = calloc(1, sizeof *input);
    if (input == NULL) {
        return NULL;
    }
    input->descriptor = -1;
    input->name = strdup(name);
    input->head = malloc(TPK_PEEK_SIZE);
    if (input->name == NULL || input->head == NULL) {
        tpk_input_close(input);
        return NULL;
    }
    return input;
}

static tpk_status read_descriptor(tpk_input *input, void *data, size_t capacity, size_t *size,
                                  tpk_error *error)
{
    for (;;) {
        TPK_TRY(tpk_check_cancel(&input->hooks, error));
        /* A signal does not wake a read on another thread, and a pipe may not block at all. */
        struct pollfd readable = {.fd = input->descriptor, .events = POLLIN};
        if (!input->is_file && poll(&readable, 1, CANCEL_CHECK_MS) <= 0) {
            continue;
        }
        const ssize_t got = input->is_file
                                ? pread(input->descriptor, data, capacity, (off_t)input->position)
                                : read(input->descriptor, data, capacity);
        if (got >= 0) {
            *size = (size_t)got;
            return TPK_OK;
        }
        if (errno != EINTR && errno != EAGAIN) {
            return tpk_fail_system(error, input->name, "read");
        }
    }
}

/* Returns how many bytes came before the end, a failure or `capacity`. */
static size_t fill(tpk_input *input, uint8_t *data, size_t capacity)
{
    size_t filled = 0;
    while (filled < capacity && !input->ended) {
        size_t got = 0;
        uint8_t *at = data + filled;
        const size_t room = capacity - filled;
        const tpk_status status =
            input->decoder != NULL
                ? input->decoder->read(input->decoder, at, room, &got, &input->failure)
                : read_descriptor(input, at, room, &got, &input->failure);
        input->ended = status != TPK_OK || got == 0;
        input->position += got;
        filled += got;
    }
    return filled;
}

tpk_status tpk_input_failure(const tpk_input *input, tpk_error *error)
{
    if (input->failure.status != TPK_OK) {
        *error = input->failure;
    }
    return input->failure.status;
}

/* A failure after the first byte waits for the read that reaches it, so that salvage gets there. */
static tpk_status read_head(tpk_input *input, tpk_error *error)
{
    input->head_size = fill(input, input->head, TPK_PEEK_SIZE);
    return input->head_size == 0 ? tpk_input_failure(input, error) : TPK_OK;
}

static const tpk_wrapping *find_wrapping(const tpk_input *input)
{
    static const tpk_wrapping *const wrappings[] = {&tpk_xz, &tpk_zstd, &tpk_gzip, &tpk_bzip2,
                                                    &tpk_tar};
    for (size_t i = 0; i < TPK_COUNT_OF(wrappings); i++) {
        if (wrappings[i]->recognize(tpk_input_head(input))) {
            return wrappings[i];
        }
    }
    return NULL;
}

/* Stacks layers on *input until its content shows. */
static tpk_status unwrap(tpk_input **input, tpk_error *error)
{
    for (unsigned layers = 0; layers < MAX_LAYERS; layers++) {
        tpk_input *below = *input;
        TPK_TRY(read_head(below, error));
        const tpk_wrapping *wrapping = find_wrapping(below);
        if (wrapping == NULL) {
            return TPK_OK;
        }
        tpk_input *layer = create(below->name);
        if (layer == NULL) {
            return tpk_fail_memory(error);
        }
        layer->below = below;
        *input = layer;
        TPK_TRY(wrapping->open(below, &layer->decoder, error));
        if (wrapping == &tpk_tar) {
            layer->kind = TPK_INPUT_ARCHIVE;
            layer->ended = true;
            return TPK_OK;
        }
    }
    return tpk_fail(error, TPK_ERROR_UNSUPPORTED, "%s: compressed more than %d times over",
                    (*input)->name, MAX_LAYERS - 1);
}

static tpk_status close_on_failure(tpk_status status, tpk_input **input)
{
    if (status != TPK_OK) {
        tpk_input_close(*input);
        *input = NULL;
    }
    return status;
}

/* With `rewind`, a regular file is read from its start wherever its descriptor stands. */
static tpk_status examine_descriptor(tpk_input *input, bool rewind, tpk_error *error)
{
    struct stat about;
    if (input->descriptor < 0 || fstat(input->descriptor, &about) != 0) {
        return tpk_fail_system(error, input->name, "open");
    }
    if (S_ISDIR(about.st_mode)) {
        input->kind = TPK_INPUT_FOLDER;
        input->ended = true;
    } else if (S_ISREG(about.st_mode) && (rewind || lseek(input->descriptor, 0, SEEK_CUR) == 0)) {
        input->is_file = true;
        input->size = (uint64_t)about.st_size;
    } else {
        tpk_widen_pipe(input->descriptor);
    }
    return TPK_OK;
}

tpk_status tpk_input_open_with(const char *path, const tpk_hooks *hooks, tpk_input **input,
                               tpk_error *error)
{
    const bool is_standard = strcmp(path, "-") == 0;
    tpk_input *file = *input = create(is_standard ? "standard input" : path);
    if (file == NULL) {
        return tpk_fail_memory(error);
    }
    file->hooks = *hooks;
    file->descriptor = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    file->owns_descriptor = !is_standard && file->descriptor >= 0;
    TPK_TRY(close_on_failure(examine_descriptor(file, !is_standard, error), input));
    return close_on_failure(unwrap(input, error), input);
}

tpk_status tpk_input_open(const char *path, tpk_input **input, tpk_error *error)
{
    return tpk_input_open_with(path, &(tpk_hooks){0}, input, error);
}

tpk_status tpk_input_from_descriptor(int descriptor, const char *name, tpk_input **input,
                                     tpk_error *error)
{
    *input = create(name);
    if (*input == NULL) {
        return tpk_fail_memory(error);
    }
    (*input)->descriptor = descriptor;
    TPK_TRY(close_on_failure(examine_descriptor(*input, true, error), input));
    return close_on_failure(read_head(*input, error), input);
}

tpk_status tpk_input_next_member(tpk_input *archive, tpk_input **member, const char **path,
                                 tpk_error *error)
{
    *member = NULL;
    uint64_t size = 0;
    TPK_TRY(tpk_tar_next(archive->decoder, path, &size, error));
    char name[TPK_MESSAGE_SIZE / 2];
    (void)snprintf(name, sizeof name, "%s(%s)", archive->name, *path);
    *member = create(name);
    if (*member == NULL) {
        return tpk_fail_memory(error);
    }
    (*member)->decoder = archive->decoder;
    (*member)->size = size;
    return close_on_failure(unwrap(member, error), member);
}

tpk_status tpk_input_read(tpk_input *input, void *data, size_t capacity, size_t *size,
                          tpk_error *error)
{
    const size_t held = input->head_size - input->head_read;
    *size = held < capacity ? held : capacity;
    if (*size > 0) {
        memcpy(data, input->head + input->head_read, *size);
        input->head_read += *size;
    }
    if (*size < capacity) {
        *size += fill(input, (uint8_t *)data + *size, capacity - *size);
    }
    return *size < capacity ? tpk_input_failure(input, error) : TPK_OK;
}

tpk_input_kind tpk_input_kind_of(const tpk_input *input)
{
    return input->kind;
}

const char *tpk_input_name(const tpk_input *input)
{
    return input->name;
}

tpk_bytes tpk_input_head(const tpk_input *input)
{
    return (tpk_bytes){input->head, input->head_size};
}

int tpk_input_descriptor(const tpk_input *input)
{
    return input->is_file ? input->descriptor : -1;
}

static const tpk_input *lowest_layer(const tpk_input *input)
{
    while (input->below != NULL) {
        input = input->below;
    }
    return input;
}

uint64_t tpk_input_stored_size(const tpk_input *input)
{
    return lowest_layer(input)->size;
}

uint64_t tpk_input_stored_position(const tpk_input *input)
{
    return lowest_layer(input)->position;
}

void tpk_input_close(tpk_input *input)
{
    if (input == NULL) {
        return;
    }
    if (input->below != NULL && input->decoder != NULL) {
        input->decoder->close(input->decoder);
    }
    tpk_input_close(input->below);
    if (input->owns_descriptor) {
        close(input->descriptor);
    }
    free(input->head);
    free(input->name);
    free(input);
}
