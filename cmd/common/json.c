#include "common/json.h"

#include "common/layout.h"
#include <jansson.h>

static tpk_buffer safe_copy(const void *data, size_t size)
{
    tpk_buffer safe = {0};
    cli_put_safe(&safe, data, size);
    tpk_put_byte(&safe, '\0');
    return safe;
}

static int append_json(const char *data, size_t size, void *text)
{
    tpk_put_bytes(text, data, size);
    return 0;
}

void cli_put_json_text(tpk_buffer *text, const void *data, size_t size)
{
    /* JSON can escape control characters, but has no way to hold what is not UTF-8. */
    json_t *string = json_stringn(data, size);
    if (string == NULL) {
        tpk_buffer safe = safe_copy(data, size);
        string = safe.failed ? NULL : json_string((const char *)safe.data);
        tpk_buffer_free(&safe);
    }
    text->failed |=
        json_dump_callback(string, append_json, text, JSON_ENCODE_ANY | JSON_ENSURE_ASCII) != 0;
    json_decref(string);
}

void cli_put_csv_text(tpk_buffer *text, const void *data, size_t size)
{
    tpk_buffer safe = safe_copy(data, size);
    text->failed |= safe.failed;
    if (!safe.failed) {
        tpk_put_csv_text(text, (const char *)safe.data);
    }
    tpk_buffer_free(&safe);
}
