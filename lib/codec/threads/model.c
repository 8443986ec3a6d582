#include "codec/model.h"

const tpk_model tpk_model_thread_access = {.feature = "thread-accesses"};
