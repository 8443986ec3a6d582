/* JSON that both the statistics file and the report hold. */
#ifndef SIM_STATS_JSON_H
#define SIM_STATS_JSON_H

#include <jansson.h>

#include "stats/origin.h"

/* Appends a value and releases it. NULL, which jansson gives for lack of memory, fails `text`. */
void stats_put_json(tpk_buffer *text, json_t *value, size_t flags);

json_t *stats_json_strings(const char *const *texts, size_t count);

/* An object of all that the origin holds. */
json_t *stats_json_origin(const struct stats_origin *origin);

#endif
