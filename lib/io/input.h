/* The bytes of a file or pipe, decompressed, and the members of a tar archive. */
#ifndef TPK_IO_INPUT_H
#define TPK_IO_INPUT_H

#include <tracepack/base.h>

typedef struct tpk_input tpk_input;

typedef enum tpk_input_kind { TPK_INPUT_BYTES, TPK_INPUT_FOLDER, TPK_INPUT_ARCHIVE } tpk_input_kind;

enum { TPK_PEEK_SIZE = 1 << 16 };

/* Opens a path, or standard input for "-". xz, gzip, zstd, bzip2 and tar are found by content. */
TPK_MUST_USE tpk_status tpk_input_open(const char *path, tpk_input **input, tpk_error *error);

/* The same, for a read that may block: setting the hooks' cancel flag ends it. */
TPK_MUST_USE tpk_status tpk_input_open_with(const char *path, const tpk_hooks *hooks,
                                            tpk_input **input, tpk_error *error);

tpk_input_kind tpk_input_kind_of(const tpk_input *input);

/* The path as opened, or a name for messages if there is none. */
const char *tpk_input_name(const tpk_input *input);

/* The first TPK_PEEK_SIZE bytes, or all if there are fewer. Valid until the first read, which
 * starts with them again. */
tpk_bytes tpk_input_head(const tpk_input *input);

/* The failure, if any, that cut the head short or ended a read. */
TPK_MUST_USE tpk_status tpk_input_failure(const tpk_input *input, tpk_error *error);

/* Reads `capacity` bytes; fewer only at the end. After a failure, which every later read repeats,
 * *size counts the bytes that came before it. */
TPK_MUST_USE tpk_status tpk_input_read(tpk_input *input, void *data, size_t capacity, size_t *size,
                                       tpk_error *error);

/* For an uncompressed regular file, a descriptor for pread() that the input still owns; else -1. */
int tpk_input_descriptor(const tpk_input *input);

/* The size as stored, or 0 if unknown; and how much of that has been read. */
uint64_t tpk_input_stored_size(const tpk_input *input);
uint64_t tpk_input_stored_position(const tpk_input *input);

/* Opens an archive's next regular file, itself decompressed by content, or returns TPK_END. `*path`
 * is its name in the archive. Both last until the member is closed, which must precede the next
 * call. */
TPK_MUST_USE tpk_status tpk_input_next_member(tpk_input *archive, tpk_input **member,
                                              const char **path, tpk_error *error);

/* NULL is allowed. */
void tpk_input_close(tpk_input *input);

#endif
