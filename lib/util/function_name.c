#include "util/function_name.h"
#include "util/affixes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* After _Z come identifiers, each behind its length; N opens a list of them, and L marks static. */
static tpk_bytes last_mangled_identifier(const char *at, tpk_bytes found)
{
    const bool is_nested = *at == 'N';
    at += is_nested;
    do {
        at += *at == 'L';
        char *start = NULL;
        const size_t size = isdigit((unsigned char)*at) ? strtoul(at, &start, 10) : 0;
        if (size == 0 || strnlen(start, size) < size) {
            break;
        }
        found = (tpk_bytes){(const uint8_t *)start, size};
        at = start + size;
    } while (is_nested);
    return found;
}

tpk_bytes tpk_function_name(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)";
    const tpk_bytes whole = {(const uint8_t *)name, strlen(name)};
    if (strncmp(name, "_Z", 2) == 0) {
        return last_mangled_identifier(name + 2, whole);
    }
    const char *end = name + strcspn(name, "<(");
    while (tpk_starts_with(end, anonymous)) {
        end += 1 + strcspn(end + 1, "<(");
    }
    const char *start = end;
    while (start > name && start[-1] != ':' && start[-1] != ' ') {
        start--;
    }
    return *end != '\0' && start < end ? (tpk_bytes){(const uint8_t *)start, (size_t)(end - start)}
                                       : whole;
}
