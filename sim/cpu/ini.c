#include "cpu/ini.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "config_text.h"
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
            file->sections[file->count++] = (struct ini_section){trim(line + 1), entry, 0};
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
    if (file->entries == NULL || file->sections == NULL) {
        return tpk_fail_memory(error);
    }
    return split(file, path, error);
}

void ini_free(struct ini_file *file)
{
    free(file->text);
    free(file->entries);
    free(file->sections);
}

const struct ini_section *ini_section(const struct ini_file *file, const char *name, size_t length)
{
    for (size_t i = 0; i < file->count; i++) {
        if (strncasecmp(file->sections[i].name, name, length) == 0 &&
            file->sections[i].name[length] == '\0') {
            return &file->sections[i];
        }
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
