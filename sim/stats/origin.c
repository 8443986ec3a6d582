#include "stats/origin.h"

#include <stdio.h>

#include "util/hash.h"
#include "util/text.h"

/* Spreadsheets take 32,767 characters in a cell. */
enum { MAX_JOINED_SIZE = 24000 };

const char *stats_origin_keep(struct stats_origin *origin, const char *text)
{
    const size_t size = strlen(text);
    char *copy = tpk_arena_text(&origin->arena, text, size);
    if (copy == NULL) {
        origin->failed = true;
        return "";
    }
    tpk_make_printable(copy, size);
    return copy;
}

const char *stats_origin_keep_buffer(struct stats_origin *origin, tpk_buffer *text)
{
    tpk_put_byte(text, '\0');
    origin->failed |= text->failed;
    const char *copy = text->failed ? "" : stats_origin_keep(origin, (const char *)text->data);
    tpk_buffer_free(text);
    return copy;
}

void stats_origin_add_option(struct stats_origin *origin, const char *name, const char *value)
{
    const tpk_property option = {stats_origin_keep(origin, name), stats_origin_keep(origin, value)};
    tpk_put_bytes(&origin->options, &option, sizeof option);
    origin->failed |= origin->options.failed;
}

const char *stats_origin_add_notice(struct stats_origin *origin, const char *notice)
{
    const uint64_t key = tpk_hash(notice, strlen(notice), 0);
    if (tpk_map_get(&origin->said, key) != 0) {
        return NULL;
    }
    const char *copy = stats_origin_keep(origin, notice);
    tpk_put_bytes(&origin->notices, &copy, sizeof copy);
    if (origin->joined.size < MAX_JOINED_SIZE) {
        tpk_put_format(&origin->joined, "%s%s", origin->joined.size > 0 ? "; " : "", copy);
        tpk_put_format(&origin->joined, "%s", origin->joined.size < MAX_JOINED_SIZE ? "" : "; ...");
    }
    origin->failed |=
        origin->notices.failed || origin->joined.failed || !tpk_map_put(&origin->said, key, 1);
    return copy;
}

void stats_origin_add_notices(struct stats_origin *origin, const struct stats_origin *from)
{
    TPK_EACH (const char *, text, from->notices) {
        stats_origin_add_notice(origin, *text);
    }
}

void stats_origin_add_mark(struct stats_origin *origin, const char *mark)
{
    const char *copy = stats_origin_add_notice(origin, mark);
    tpk_put_bytes(&origin->marks, &copy, copy != NULL ? sizeof copy : 0);
    origin->failed |= origin->marks.failed;
}

void stats_origin_add_lacks(struct stats_origin *origin, const tpk_reader *reader, const char *name)
{
    tpk_input_info info;
    tpk_reader_info(reader, &info);
    for (size_t i = 0; i < info.lack_count; i++) {
        char mark[2 * TPK_MESSAGE_SIZE];
        (void)snprintf(mark, sizeof mark, "%s%s%s: %s", name != NULL ? name : "",
                       name != NULL ? ": " : "", tpk_lack_kind_name(info.lacks[i].kind),
                       info.lacks[i].text);
        stats_origin_add_mark(origin, mark);
    }
}

void stats_origin_put_marks(const struct stats_origin *origin, tpk_buffer *text)
{
    for (size_t i = 0; i < TPK_ITEM_COUNT(const char *, origin->marks); i++) {
        tpk_put_format(text, "%s%s\n", i == 0 ? "\nAbout these results:\n  " : "  ",
                       TPK_ITEMS(const char *, origin->marks)[i]);
    }
}

tpk_sim_cell stats_origin_notices(const struct stats_origin *origin)
{
    return (tpk_sim_cell){.text = (const char *)origin->joined.data,
                          .absent = origin->joined.size == 0};
}

void stats_origin_facts(const struct stats_origin *origin, tpk_property facts[STATS_FACTS])
{
    facts[0] = (tpk_property){"trace", origin->trace};
    facts[1] = (tpk_property){"configuration", origin->configuration};
    facts[2] = (tpk_property){"settings", origin->settings};
    facts[3] = (tpk_property){"version", tpk_version()};
}

void stats_emit_properties(tpk_emitter *out, const tpk_property *properties, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tpk_emit_text_key(out, properties[i].key);
        tpk_emit_text(out, properties[i].value);
    }
}

void stats_origin_emit(const struct stats_origin *origin, tpk_emitter *out)
{
    tpk_property facts[STATS_FACTS + 1] = {[STATS_FACTS] = {"partial", origin->partial}};
    stats_origin_facts(origin, facts);
    stats_emit_properties(out, facts, TPK_COUNT_OF(facts));
    tpk_emit_open_as(out, "notices", '[');
    TPK_EACH (const char *, text, origin->notices) {
        tpk_emit_text(out, *text);
    }
    tpk_emit_close(out, ']');
    tpk_emit_open_as(out, "options", '{');
    stats_emit_properties(out, TPK_ITEMS(tpk_property, origin->options),
                          TPK_ITEM_COUNT(tpk_property, origin->options));
    tpk_emit_close(out, '}');
}

void stats_origin_free(struct stats_origin *origin)
{
    tpk_buffer_free(&origin->options);
    tpk_buffer_free(&origin->notices);
    tpk_buffer_free(&origin->marks);
    tpk_buffer_free(&origin->joined);
    tpk_map_free(&origin->said);
    tpk_arena_free(&origin->arena);
    *origin = (struct stats_origin){0};
}
