/* A folder of kernel files and their list, which appear together or not at all. */
#ifndef TPK_ACCELSIM_FOLDER_H
#define TPK_ACCELSIM_FOLDER_H

#include "io/format.h"

typedef struct trace_folder trace_folder;

/* `suffix` is that of the kernel files. On failure too, *folder must be closed. */
TPK_MUST_USE tpk_status tpk_folder_open(const char *path, const char *suffix,
                                        const tpk_write_options *options, trace_folder **folder,
                                        tpk_error *error);

/* Adds a copy or a command to the list. */
TPK_MUST_USE tpk_status tpk_folder_list(trace_folder *folder, const tpk_record *record,
                                        tpk_error *error);

/* A kernel's file: whatever it is called, it gets a name of its own inside the folder. */
TPK_MUST_USE tpk_status tpk_folder_start_file(trace_folder *folder, const tpk_kernel *kernel,
                                              tpk_error *error);
TPK_MUST_USE tpk_status tpk_folder_put(trace_folder *folder, const void *data, size_t size,
                                       tpk_error *error);
TPK_MUST_USE tpk_status tpk_folder_end_file(trace_folder *folder, tpk_error *error);

/* Gives the files their names, the list last. */
TPK_MUST_USE tpk_status tpk_folder_commit(trace_folder *folder, tpk_error *error);

uint64_t tpk_folder_size(const trace_folder *folder);

/* NULL is allowed. */
void tpk_folder_close(trace_folder *folder);

#endif
