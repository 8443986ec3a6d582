/* Writing one kernel's file after another, as grouped text or as a .tracez. */
#ifndef TPK_ACCELSIM_KERNEL_WRITER_H
#define TPK_ACCELSIM_KERNEL_WRITER_H

#include "io/format.h"
#include "util/buffer.h"

/* Where a kernel's bytes go. */
typedef struct byte_target {
    tpk_status (*put)(void *context, const void *data, size_t size, tpk_error *error);
    void *context;
} byte_target;

/* A writer's state starts with this. */
typedef struct kernel_writer {
    /* With `header_waits`, nothing is put before the kernel's end. */
    void (*start)(struct kernel_writer *writer, const tpk_kernel *kernel, bool header_waits);
    /* Blocks, warps and instructions. */
    tpk_status (*write)(struct kernel_writer *writer, const tpk_record *records, size_t count,
                        tpk_error *error);
    /* `grid` replaces that of a header that has waited. */
    tpk_status (*end)(struct kernel_writer *writer, tpk_dim3 grid, tpk_error *error);
    void (*close)(struct kernel_writer *writer);
} kernel_writer;

/* NULL if out of memory. */
kernel_writer *tpk_text_writer_create(byte_target target, const char *temp_dir);
kernel_writer *tpk_tracez_writer_create(byte_target target, const char *temp_dir);

tpk_status tpk_accelsim_open_sink(const char *path, const tpk_write_options *options,
                                  tpk_sink **sink, tpk_error *error);
tpk_status tpk_tracez_open_sink(const char *path, const tpk_write_options *options, tpk_sink **sink,
                                tpk_error *error);
tpk_status tpk_accelsim_open_text_sink(tpk_output *output, const tpk_write_options *options,
                                       tpk_sink **sink, tpk_error *error);

#endif
