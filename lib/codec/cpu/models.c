#include "codec/model.h"

const tpk_model tpk_model_packet = {.feature = "packets"};
const tpk_model tpk_model_node = {.feature = "nodes"};
const tpk_model tpk_model_cpu_inst = {.feature = "cpu-instructions"};
