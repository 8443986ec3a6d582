#ifndef SIM_GPU_CONFIG_SETTINGS_INTERNAL_H
#define SIM_GPU_CONFIG_SETTINGS_INTERNAL_H

#include "presets.h"
#include "settings.h"
#include "util/buffer.h"

enum { GPU_MACHINE_NAME_BYTES = 512 };

typedef struct gpu_setting {
    char *value;      /* NULL until the user sets it */
    char *place;      /* FILE:LINE; NULL for the command line */
    bool was_in_file; /* even if the command line has replaced it since */
} gpu_setting;

struct gpu_settings {
    const gpu_preset *chosen;           /* by the user; or NULL */
    char files[GPU_MACHINE_NAME_BYTES]; /* their names, for the output */
    unsigned file_depth;
    unsigned files_read;

    /* Set by gpu_settings_resolve. */
    const gpu_preset *base; /* for a GPU described in files, the preset most like it */
    bool described_in_files;
    bool has_unit_timings; /* whether a file did what trace.config does */
    char machine[GPU_MACHINE_NAME_BYTES + 64];
    tpk_buffer notes; /* strings, one after another */

    gpu_setting options[]; /* one for each of gpu_options */
};

/* Sets an option, or reads a file, from `place`. `value` is NULL if none was given. */
tpk_status gpu_settings_assign(gpu_settings *settings, const char *name, const char *value,
                               const char *place, tpk_error *error);

#endif
