/* The header lines that the tracer writes. */
#ifndef TPK_ACCELSIM_HEADER_KEYS_H
#define TPK_ACCELSIM_HEADER_KEYS_H

#include <tracepack/gpu.h>

#define COMMENT_KEY "#traces format"
#define VERBATIM_KEY "#" /* its value is a whole line */

/* The tracer's format comments. Their numbers are stored in .tpk files. */
enum {
    COMMENT_ONE_IMMEDIATE,
    COMMENT_NO_IMMEDIATE,
    COMMENT_WITH_IDS,
    COMMENT_TWO_IMMEDIATES,
    COMMENT_WITH_VALUES,
    COMMENT_OLDEST,
    COMMENT_COUNT
};

extern const char *const tpk_format_comments[COMMENT_COUNT];

typedef enum field_kind {
    FIELD_NAME,
    FIELD_NUMBER,
    FIELD_SMALL_NUMBER,
    FIELD_STREAM,
    FIELD_DIM3,
    FIELD_ADDRESS,
    /* These stay text. */
    FIELD_TEXT,
    FIELD_VERSION,
    FIELD_LINEINFO
} field_kind;

typedef struct header_key {
    const char *key;
    field_kind kind;
    size_t offset;       /* in tpk_kernel */
    const char *assumed; /* for a kernel that came without a header */
} header_key;

enum { KEY_GRID = 2, KEY_BLOCK = 3, KEY_COUNT = 13 };

extern const header_key tpk_header_keys[KEY_COUNT];

#endif
