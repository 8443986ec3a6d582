/* What the user asked of the GPU model, and the gpu_config that comes of it. A later setting of an
 * option replaces an earlier one. */
#ifndef SIM_GPU_CONFIG_SETTINGS_H
#define SIM_GPU_CONFIG_SETTINGS_H

#include <tracepack/base.h>

#include "config.h"

typedef struct gpu_settings gpu_settings;

/* NULL when out of memory. */
gpu_settings *gpu_settings_new(void);
/* NULL is allowed. */
void gpu_settings_free(gpu_settings *settings);

/* One option from the command line, with or without its dash. "config" reads a file, and "gpu"
 * chooses the preset whatever the trace's SM version. */
tpk_status gpu_settings_set(gpu_settings *settings, const char *name, const char *value,
                            tpk_error *error);

/* Takes the bytes of a gpgpusim.config or trace.config. `path` names it in messages. */
tpk_status gpu_settings_parse(gpu_settings *settings, const char *path, tpk_bytes bytes,
                              tpk_error *error);

/* Lays the settings over their preset and checks that such a GPU can work. `sm_version` is the
 * trace's, such as 86, or 0 if it has none. The calls below describe the last success. */
tpk_status gpu_settings_resolve(gpu_settings *settings, uint32_t sm_version, gpu_config *config,
                                tpk_error *error);

/* Names the GPU, as in "a100" or "a100 with small.config and 2 options". The settings own it. */
const char *gpu_settings_machine(const gpu_settings *settings);

/* Every option, without its dash, and the value in force. The remark says where that came from, and
 * whether the model uses it. */
typedef void gpu_option_visitor(void *context, const char *name, const char *value,
                                const char *remark);
void gpu_settings_visit_options(const gpu_settings *settings, gpu_option_visitor *visit,
                                void *context);

/* One line for each setting that the model does not follow. */
typedef void gpu_note_visitor(void *context, const char *note);
void gpu_settings_visit_notes(const gpu_settings *settings, gpu_note_visitor *visit, void *context);

#endif
