/* What every output says about where its numbers come from. All of its text is printable. */
#ifndef SIM_STATS_ORIGIN_H
#define SIM_STATS_ORIGIN_H

#include <tracepack/sim.h>

#include "util/arena.h"
#include "util/array.h"
#include "util/emit.h"
#include "util/map.h"

/* Zeroed, it is empty. */
struct stats_origin {
    const char *trace;
    const char *configuration; /* its short name */
    const char *settings;      /* as the user gave them: "gpu=a100 gpgpu_l1_latency=20" */
    tpk_buffer options;        /* a tpk_property for each option in force */
    tpk_buffer notices;        /* of const char * */
    tpk_buffer marks;          /* those of them that qualify every figure, such as lacks */
    tpk_map said;              /* the hashes of the notices */
    tpk_buffer joined;         /* the notices as one string */
    const char *partial;       /* a sentence on why the run ended early; or NULL */
    tpk_arena arena;
    bool failed; /* memory ran out */
};

/* A printable copy that lasts as long as the origin; "" if memory runs out. */
const char *stats_origin_keep(struct stats_origin *origin, const char *text);
/* The same for the text in a buffer, which is freed. */
const char *stats_origin_keep_buffer(struct stats_origin *origin, tpk_buffer *text);

void stats_origin_add_option(struct stats_origin *origin, const char *name, const char *value);
/* Returns the copy, or NULL if it has been said before. */
const char *stats_origin_add_notice(struct stats_origin *origin, const char *notice);

void stats_origin_add_notices(struct stats_origin *origin, const struct stats_origin *from);
/* A notice that the tables repeat at their end. */
void stats_origin_add_mark(struct stats_origin *origin, const char *mark);
/* Marks what a reader's trace lacks. `name` starts each line, unless it is NULL. */
void stats_origin_add_lacks(struct stats_origin *origin, const tpk_reader *reader,
                            const char *name);
void stats_origin_put_marks(const struct stats_origin *origin, tpk_buffer *text);

/* The notices so far, with "; " between them. It lasts until the next one. */
tpk_sim_cell stats_origin_notices(const struct stats_origin *origin);

enum { STATS_FACTS = 4 };

/* The trace, the configuration, the settings and the version, under the names that files use. */
void stats_origin_facts(const struct stats_origin *origin, tpk_property facts[STATS_FACTS]);

/* Both add members to a JSON object. */
void stats_emit_properties(tpk_emitter *out, const tpk_property *properties, size_t count);
void stats_origin_emit(const struct stats_origin *origin, tpk_emitter *out);

/* Leaves it zeroed. */
void stats_origin_free(struct stats_origin *origin);

#endif
