/* gpgpusim.config and trace.config. */
#include <stdlib.h>
#include <string.h>

#include "gpu/config/settings.h"
#include "support/fuzzing.h"

static void check_note(void *context, const char *note)
{
    (void)context;
    if (strlen(note) == 0) {
        abort();
    }
}

static void check_option(void *context, const char *name, const char *value, const char *remark)
{
    (void)value;
    check_note(context, name);
    check_note(context, remark);
}

/* A -config line would open whatever file the fuzzer spells, such as a device. */
static bool includes_a_file(const uint8_t *data, size_t size)
{
    for (size_t i = 1; i + strlen("config") <= size; i++) {
        if (data[i - 1] != '_' && data[i - 1] != '.' &&
            strncasecmp((const char *)data + i, "config", strlen("config")) == 0) {
            return true;
        }
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gpu_settings *settings = includes_a_file(data, size) ? NULL : gpu_settings_new();
    if (settings == NULL) {
        return 0;
    }
    tpk_error error = {0};
    gpu_config config;
    if (gpu_settings_parse(settings, "fuzz", (tpk_bytes){data, size}, &error) != TPK_OK ||
        gpu_settings_resolve(settings, (uint32_t)(size % 100), &config, &error) != TPK_OK) {
        check_note(NULL, error.message);
    } else {
        gpu_settings_visit_notes(settings, check_note, NULL);
        gpu_settings_visit_options(settings, check_option, NULL);
        if (config.l1.cache.enabled && gpu_l1_ways(&config.l1, size << 10) == 0) {
            abort();
        }
    }
    gpu_settings_free(settings);
    return 0;
}
