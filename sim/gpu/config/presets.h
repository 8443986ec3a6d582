/* The built-in GPUs. Private to this folder. */
#ifndef SIM_GPU_CONFIG_PRESETS_H
#define SIM_GPU_CONFIG_PRESETS_H

#include "options.h"

enum { GPU_PRESET_COUNT = 5 };

typedef struct gpu_preset {
    const char *name;
    uint32_t sm_version;
} gpu_preset;

/* By ascending SM version. */
extern const gpu_preset gpu_presets[GPU_PRESET_COUNT];

/* The newest preset that is not newer than `sm_version`, or else the oldest. */
const gpu_preset *gpu_preset_nearest(uint32_t sm_version);

/* Accel-Sim's default if the preset has no value of its own. */
const char *gpu_preset_value(const gpu_preset *preset, const gpu_option *option);

#endif
