/* Picking one application, or one context of it, among the files of a folder or an archive. */
#ifndef TPK_ACCELSIM_CHOOSE_H
#define TPK_ACCELSIM_CHOOSE_H

#include "formats/accelsim/catalog.h"
#include "formats/accelsim/list.h"

/* Sets *chosen to the one list that `wanted`, which may be NULL, leaves. Where there is no list,
 * sets it to a kernel, and fills `kernels` with the names of those beside it, in order. */
TPK_MUST_USE tpk_status tpk_choose_application(const file_catalog *catalog, const char *name,
                                               const char *wanted, catalog_file **chosen,
                                               command_list *kernels, tpk_error *error);

#endif
