/* Lists of settings, and of a record's properties. */
#ifndef TPK_UTIL_PROPERTIES_H
#define TPK_UTIL_PROPERTIES_H

#include <string.h>
#include <tracepack/base.h>

/* The last value given for a setting, or NULL. */
static inline const char *tpk_setting(const tpk_property *settings, size_t count, const char *key)
{
    while (count-- > 0) {
        if (strcmp(settings[count].key, key) == 0) {
            return settings[count].value;
        }
    }
    return NULL;
}

#endif
