#include "records/lacks.h"

#include "util/text.h"
#include <stdio.h>
#include <stdlib.h>

static const char unlisted[] = "more of this kind are not listed";

const char *tpk_lack_kind_name(tpk_lack_kind kind)
{
    static const char *const names[TPK_LACK_KIND_COUNT] = {"absent", "salvage", "selection", "loss",
                                                           "guess"};
    return (size_t)kind < TPK_LACK_KIND_COUNT ? names[kind] : names[TPK_LACK_ABSENT];
}

static bool is_listed(const tpk_lack_list *list, tpk_lack_kind kind, const char *text)
{
    for (size_t i = 0; i < list->count; i++) {
        const tpk_lack *lack = &list->items[i];
        if (lack->kind == kind && (lack->text == unlisted || strcmp(lack->text, text) == 0)) {
            return true;
        }
    }
    return false;
}

/* Cleans the text, and returns it as listed; or NULL if it is nothing new. */
static const char *insert(tpk_lack_list *list, tpk_lack_kind kind, char *text, bool is_inherited)
{
    tpk_make_printable(text, strlen(text));
    kind = (size_t)kind < TPK_LACK_KIND_COUNT ? kind : TPK_LACK_ABSENT;
    if (list == NULL || is_listed(list, kind, text)) {
        return list == NULL ? text : NULL;
    }
    const char *copy = list->count < TPK_MAX_LACKS ? strdup(text) : NULL;
    const size_t place = is_inherited ? list->inherited_count++ : list->count;
    memmove(&list->items[place + 1], &list->items[place],
            (list->count++ - place) * sizeof(tpk_lack));
    list->items[place] = (tpk_lack){kind, copy != NULL ? copy : unlisted};
    return list->items[place].text;
}

static void notify(const tpk_hooks *hooks, const char *text)
{
    const char *name = hooks->lacks != NULL ? hooks->lacks->name : NULL;
    if (text != NULL) {
        tpk_notify(hooks, "%s%s%s", name != NULL ? name : "", name != NULL ? ": " : "", text);
    }
}

void tpk_note_lack(const tpk_hooks *hooks, tpk_lack_kind kind, const char *format, ...)
{
    char text[TPK_MESSAGE_SIZE];
    TPK_FORMAT_ARGUMENTS(text, sizeof text, format);
    notify(hooks, insert(hooks->lacks, kind, text, false));
}

void tpk_add_lack(const tpk_hooks *hooks, tpk_lack_kind kind, const char *format, ...)
{
    char text[TPK_MESSAGE_SIZE];
    TPK_FORMAT_ARGUMENTS(text, sizeof text, format);
    (void)insert(hooks->lacks, kind, text, false);
}

void tpk_inherit_lack(const tpk_hooks *hooks, tpk_lack lack)
{
    char text[TPK_MESSAGE_SIZE];
    (void)snprintf(text, sizeof text, "%s", lack.text);
    notify(hooks, insert(hooks->lacks, lack.kind, text, true));
}

void tpk_lack_list_cut(tpk_lack_list *list, size_t count)
{
    for (; list->count > count; list->count--) {
        if (list->items[list->count - 1].text != unlisted) {
            free((void *)list->items[list->count - 1].text);
        }
    }
    list->inherited_count = list->inherited_count < count ? list->inherited_count : count;
}
