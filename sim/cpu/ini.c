#include "cpu/ini.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "config_text.h"
#include "util/array.h"
#include "util/error.h"

/* A 64-core O3 system takes about 2 MiB. */
enum { MAX_FILE_BYTES = 16 << 20 };

static char *trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1])) {
        text[--length] = '\0';
    }
    return text;
}

static char *unquote(char *text)
{
    const size_t length = strlen(text);
    if (length < 2 || (text[0] != '"' && text[0] != '\'') || text[length - 1] != text[0]) {
        return text;
    }
    text[length - 1] = '\0';
    return text + 1;
}

static size_t count_of(const char *text, char wanted)
{
    size_t count = 0;
    while ((text = strchr(text, wanted)) != NULL) {
        text++;
        count++;
    }
    return count;
}

/* A comment may follow a value after a space. */
static void cut_comment(char *line)
{
    for (char *mark = line; (mark = strpbrk(mark, "#;")) != NULL; mark++) {
        if (mark == line || isspace((unsigned char)mark[-1])) {
            *mark = '\0';
            return;
        }
    }
}

static tpk_status split(struct ini_file *file, const char *path, tpk_error *error)
{
    struct ini_entry *entry = file->entries;
    char *rest = file->text;
    for (size_t number = 1; rest != NULL; number++) {
        char *line = strsep(&rest, "\n");
        cut_comment(line);
        line = trim(line);
        const size_t length = strlen(line);
        char *equals = strchr(line, '=');
        if (line[0] == '[' && line[length - 1] == ']') {
            line[length - 1] = '\0';
            file->sections[file->count++] =
                (struct ini_section){trim(line + 1), entry, .line = number};
        } else if (equals != NULL && file->count > 0) {
            *equals = '\0';
            *entry++ = (struct ini_entry){trim(line), unquote(trim(equals + 1)), number};
            file->sections[file->count - 1].count++;
        } else if (length > 0) {
            return tpk_fail(error, TPK_ERROR_INPUT,
                            "%s:%zu: found '%.60s' where a config.ini has a [section]%s%s", path,
                            number, line, file->count > 0 ? " or key=value" : "",
                            line[0] == '{' ? "; give gem5's config.ini, not its config.json" : "");
        }
    }
    return TPK_OK;
}

static int compare_sections(const void *first, const void *second)
{
    const struct ini_section *one = *(struct ini_section *const *)first;
    const struct ini_section *other = *(struct ini_section *const *)second;
    const int order = strcasecmp(one->name, other->name);
    return order != 0 ? order : TPK_COMPARE(one, other);
}

static tpk_status sort_sections(struct ini_file *file, const char *path, tpk_error *error)
{
    for (size_t i = 0; i < file->count; i++) {
        file->by_name[i] = &file->sections[i];
    }
    qsort(file->by_name, file->count, sizeof *file->by_name, compare_sections);
    for (size_t i = 1; i < file->count; i++) {
        const struct ini_section *section = file->by_name[i];
        if (strcasecmp(section->name, file->by_name[i - 1]->name) == 0) {
            return tpk_fail(error, TPK_ERROR_INPUT, "%s:%zu: [%.200s] is also at line %zu", path,
                            section->line, section->name, file->by_name[i - 1]->line);
        }
    }
    return TPK_OK;
}

tpk_status ini_read(const char *path, struct ini_file *file, tpk_error *error)
{
    *file = (struct ini_file){0};
    tpk_buffer bytes = {0};
    tpk_status status = sim_read_config_file(path, MAX_FILE_BYTES, &bytes, error);
    if (status == TPK_OK) {
        status =
            sim_decode_config_text(path, (tpk_bytes){bytes.data, bytes.size}, &file->text, error);
    }
    tpk_buffer_free(&bytes);
    TPK_TRY(status);
    file->entries = calloc(count_of(file->text, '=') + 1, sizeof *file->entries);
    file->sections = calloc(count_of(file->text, '[') + 1, sizeof *file->sections);
    file->by_name = calloc(count_of(file->text, '[') + 1, sizeof *file->by_name);
    if (file->entries == NULL || file->sections == NULL || file->by_name == NULL) {
        return tpk_fail_memory(error);
    }
    TPK_TRY(split(file, path, error));
    return sort_sections(file, path, error);
}

void ini_free(struct ini_file *file)
{
    free(file->text);
    free(file->entries);
    free(file->sections);
    free(file->by_name);
}

struct ini_section *ini_section(const struct ini_file *file, const char *name, size_t length)
{
    for (size_t low = 0, high = file->count; low < high;) {
        struct ini_section *middle = file->by_name[(low + high) / 2];
        const int order = strncasecmp(middle->name, name, length);
        if (order == 0 && middle->name[length] == '\0') {
            return middle;
        }
        *(order < 0 ? &low : &high) = (low + high) / 2 + (order < 0);
    }
    return NULL;
}

const struct ini_entry *ini_entry(const struct ini_section *section, const char *key)
{
    for (size_t i = section != NULL ? section->count : 0; i-- > 0;) {
        if (strcasecmp(section->entries[i].key, key) == 0) {
            return &section->entries[i];
        }
    }
    return NULL;
}

const char *ini_value(const struct ini_section *section, const char *key)
{
    const struct ini_entry *entry = ini_entry(section, key);
    return entry != NULL ? entry->value : "";
}
