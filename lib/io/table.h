/* The table of formats. Whatever uses it links all of them. */
#ifndef TPK_IO_TABLE_H
#define TPK_IO_TABLE_H

#include "io/format.h"

/* The format of this name that can be written, or a TPK_ERROR_USAGE that lists the choices. */
TPK_MUST_USE tpk_status tpk_find_output_format(const char *name, const tpk_format **format,
                                               tpk_error *error);

/* The format whose text suits a trace that starts with this record. */
const tpk_format *tpk_find_text_format(const tpk_record *first);

/* Refuses a setting that no format has. */
TPK_MUST_USE tpk_status tpk_check_settings(const tpk_property *settings, size_t count,
                                           tpk_error *error);

#endif
