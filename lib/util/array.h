/* A tpk_buffer as an array of one type. */
#ifndef TPK_UTIL_ARRAY_H
#define TPK_UTIL_ARRAY_H

#include "util/buffer.h"
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TPK_ITEMS(type, buffer) ((type *)(void *)(buffer).data)
#define TPK_ITEM_COUNT(type, buffer) ((buffer).size / sizeof(type))

/* Points `item` at each element in turn. The buffer must not grow meanwhile. */
#define TPK_EACH(type, item, buffer)           \
    for (type *item = TPK_ITEMS(type, buffer); \
         (uintptr_t)item < (uintptr_t)(buffer).data + (buffer).size; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* qsort() itself must not be given the NULL of an empty buffer. */
static inline void tpk_sort(tpk_buffer items, size_t size, int (*order)(const void *, const void *))
{
    if (items.size > 0) {
        qsort(items.data, items.size / size, size, order);
    }
}

/* -1, 0 or 1, for putting the smaller number first. */
#define TPK_COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

#endif
