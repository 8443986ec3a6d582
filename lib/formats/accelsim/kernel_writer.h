/* Writing one kernel's file after another, as grouped text or as a .tracez. */
#ifndef TPK_ACCELSIM_KERNEL_WRITER_H
#define TPK_ACCELSIM_KERNEL_WRITER_H

#include "formats/accelsim/stash.h"
#include <tracepack/record.h>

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

#endif
