/* What every output says about where its numbers come from. All of its text is printable. */
#ifndef SIM_STATS_ORIGIN_H
#define SIM_STATS_ORIGIN_H

#include "util/arena.h"
#include "util/buffer.h"

/* The elements of a tpk_buffer that serves as an array. */
#define STATS_ITEMS(type, buffer) ((type *)(void *)(buffer).data)
#define STATS_ITEM_COUNT(type, buffer) ((buffer).size / sizeof(type))

/* Zeroed, it is empty. */
struct stats_origin {
    const char *trace;
    const char *configuration; /* its short name */
    const char *settings;      /* as the user gave them: "gpu=a100 gpgpu_l1_latency=20" */
    tpk_buffer options;        /* a tpk_property for each option in force */
    tpk_buffer notices;        /* of const char * */
    const char *partial;       /* a sentence on why the run ended early; or NULL */
    tpk_arena arena;
    bool failed; /* memory ran out */
};

/* A printable copy that lasts as long as the origin; "" if memory runs out. */
const char *stats_origin_keep(struct stats_origin *origin, const char *text);

void stats_origin_add_option(struct stats_origin *origin, const char *name, const char *value);
/* Returns the copy. */
const char *stats_origin_add_notice(struct stats_origin *origin, const char *notice);

enum { STATS_FACTS = 4 };

/* The trace, the configuration, the settings and the version, under the names that files use. */
void stats_origin_facts(const struct stats_origin *origin, tpk_property facts[STATS_FACTS]);

void stats_origin_free(struct stats_origin *origin);

#endif
