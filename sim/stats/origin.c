#include "stats/origin.h"

#include "util/text.h"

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

void stats_origin_add_option(struct stats_origin *origin, const char *name, const char *value)
{
    const tpk_property option = {stats_origin_keep(origin, name), stats_origin_keep(origin, value)};
    tpk_put_bytes(&origin->options, &option, sizeof option);
    origin->failed |= origin->options.failed;
}

const char *stats_origin_add_notice(struct stats_origin *origin, const char *notice)
{
    const char *copy = stats_origin_keep(origin, notice);
    tpk_put_bytes(&origin->notices, &copy, sizeof copy);
    origin->failed |= origin->notices.failed;
    return copy;
}

void stats_origin_facts(const struct stats_origin *origin, tpk_property facts[STATS_FACTS])
{
    facts[0] = (tpk_property){"trace", origin->trace};
    facts[1] = (tpk_property){"configuration", origin->configuration};
    facts[2] = (tpk_property){"settings", origin->settings};
    facts[3] = (tpk_property){"version", tpk_version()};
}

void stats_origin_free(struct stats_origin *origin)
{
    tpk_buffer_free(&origin->options);
    tpk_buffer_free(&origin->notices);
    tpk_arena_free(&origin->arena);
}
