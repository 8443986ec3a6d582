/* What the user should know of a run: where the trace was odd, and where the model differs. */
#ifndef SIM_GPU_NOTICES_H
#define SIM_GPU_NOTICES_H

#include "gpu/gpu.h"

void gpu_give_notices(gpu_device *gpu);

#endif
