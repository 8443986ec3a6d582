/* libarchive, loaded when first needed: it brings many libraries with it, and plain or packed input
 * would wait milliseconds for them. */
#ifndef TPK_IO_LIBARCHIVE_H
#define TPK_IO_LIBARCHIVE_H

#include <archive.h>
#include <archive_entry.h>
#include <tracepack/base.h>

#define TPK_ARCHIVE_FUNCTIONS(X)     \
    X(error_string)                  \
    X(entry_filetype)                \
    X(entry_free)                    \
    X(entry_hardlink)                \
    X(entry_new)                     \
    X(entry_pathname)                \
    X(entry_set_filetype)            \
    X(entry_size)                    \
    X(read_data)                     \
    X(read_free)                     \
    X(read_new)                      \
    X(read_next_header)              \
    X(read_open)                     \
    X(read_support_filter_bzip2)     \
    X(read_support_format_raw)       \
    X(read_support_format_tar)       \
    X(write_add_filter_by_name)      \
    X(write_close)                   \
    X(write_data)                    \
    X(write_free)                    \
    X(write_header)                  \
    X(write_new)                     \
    X(write_open)                    \
    X(write_set_bytes_in_last_block) \
    X(write_set_format_raw)          \
    X(write_set_options)

/* The functions, without their prefix "archive_". */
typedef struct tpk_libarchive {
#define TPK_DECLARE(name) __typeof__(archive_##name) *(name);
    TPK_ARCHIVE_FUNCTIONS(TPK_DECLARE)
#undef TPK_DECLARE
} tpk_libarchive;

/* `name` is the file that needs the library. The functions stay valid for good. */
TPK_MUST_USE tpk_status tpk_libarchive_load(tpk_libarchive *library, const char *name,
                                            tpk_error *error);

/* The cause of a handle's last failure. */
const char *tpk_libarchive_cause(const tpk_libarchive *library, struct archive *archive);

#endif
