/* Text from a trace as a JSON string or a CSV cell. A command that uses these links jansson. */
#ifndef CMD_COMMON_JSON_H
#define CMD_COMMON_JSON_H

#include "util/buffer.h"

void cli_put_json_text(tpk_buffer *text, const void *data, size_t size);
void cli_put_csv_text(tpk_buffer *text, const void *data, size_t size);

#endif
