/* Reading an application in any of Accel-Sim's forms. */
#ifndef TPK_ACCELSIM_SOURCE_H
#define TPK_ACCELSIM_SOURCE_H

#include "io/format.h"

tpk_status tpk_accelsim_open_source(tpk_input *input, const tpk_read_options *options,
                                    tpk_source **source, tpk_error *error);

#endif
