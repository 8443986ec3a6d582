/* Finding a sweep's columns, and what it says of itself, before any point runs. */
#include <math.h>
#include <stdlib.h>

#include "sweep/sweep.h"
#include "util/text.h"

static bool brings_columns(const struct sweep *sweep, const struct sim_session *session)
{
    const struct stats_registry *own = session->run.stats;
    for (size_t i = 0; i < stats_count(own); i++) {
        const struct stats_entry *entry = stats_at(own, i), *known = NULL;
        for (size_t k = 0; k < TPK_ITEM_COUNT(struct sim_session *, sweep->probes) && known == NULL;
             k++) {
            known = stats_find(TPK_ITEMS(struct sim_session *, sweep->probes)[k]->run.stats,
                               entry->path);
            known = known != NULL && (known->size >= entry->size || stats_is_per_unit(entry))
                        ? known
                        : NULL;
        }
        if (known == NULL) {
            return true;
        }
    }
    return false;
}

static tpk_status probe(struct sweep *sweep, const struct sim_point *point, tpk_error *error)
{
    struct sim_session *session = malloc(sizeof *session);
    if (session == NULL || tpk_buffer_reserve(&sweep->probes, sizeof(void *)) == NULL) {
        free(session);
        return tpk_fail_memory(error);
    }
    sim_session_init(session, sweep->job, NULL);
    const tpk_status status = sweep_start_session(sweep, point, session, error);
    if (status == TPK_OK && brings_columns(sweep, session)) {
        tpk_put_bytes(&sweep->probes, &session, sizeof(void *));
    } else {
        sim_session_close(session);
        free(session);
    }
    return status;
}

/* Each counter of each probe, in its longest form. */
static void unite_columns(struct sweep *sweep)
{
    struct sim_session *const *probes = TPK_ITEMS(struct sim_session *, sweep->probes);
    const size_t count = TPK_ITEM_COUNT(struct sim_session *, sweep->probes);
    for (size_t k = 0; k < count; k++) {
        for (size_t i = 0; i < stats_count(probes[k]->run.stats); i++) {
            const struct stats_entry *entry = stats_at(probes[k]->run.stats, i);
            for (size_t later = k + 1; later < count; later++) {
                const struct stats_entry *other = stats_find(probes[later]->run.stats, entry->path);
                entry = other != NULL && other->size > entry->size ? other : entry;
            }
            if (k == 0 || stats_find(sweep->registry, entry->path) == NULL) {
                stats_group(sweep->registry, entry->group);
                stats_add(sweep->registry, &entry->spec);
            }
        }
    }
    if (sweep->job->variants.size > 0) {
        stats_group(sweep->registry, "");
        stats_constant(sweep->registry, "speedup", NAN, "Ratio",
                       "The baseline's simulated time over this variant's");
    }
}

/* Fails, as each of them would, if no point of the trace can be configured. */
static tpk_status probe_trace(struct sweep *sweep, tpk_error *error)
{
    const size_t first = sweep->probed_trace * sweep->points.per_trace;
    tpk_status status = TPK_OK;
    tpk_buffer numbers = {0};
    sim_points_choose_probes(&sweep->points, &numbers);
    const size_t count = TPK_ITEM_COUNT(size_t, numbers);
    for (size_t i = 0;
         i < count || (sweep->probes.size == 0 && i < count + sweep->points.per_trace); i++) {
        const size_t number = i < count ? TPK_ITEMS(size_t, numbers)[i] : i - count;
        const struct sim_point point = sim_point_at(&sweep->points, first + number);
        status = probe(sweep, &point, error);
    }
    tpk_buffer_free(&numbers);
    return sweep->probes.size > 0 ? TPK_OK : status;
}

/* The options in force are those of the job without its sweeps, if that is valid by itself. */
static void describe(struct sweep *sweep)
{
    struct stats_origin *origin = &sweep->origin;
    const struct sim_points *points = &sweep->points;
    struct sim_session base;
    tpk_error error;
    sim_session_init(&base, sweep->job, NULL);
    const bool is_valid = sim_session_take(&base, sweep->job->settings, &error) == TPK_OK &&
                          sweep_start_session(sweep, NULL, &base, &error) == TPK_OK;
    if (is_valid && points->trace_count == 1) {
        sim_session_note_options(&base, origin);
    }
    tpk_buffer text = {0};
    tpk_put_text(&text, is_valid && points->trace_count == 1 ? base.origin.configuration
                        : sweep->job->settings.size > 0      ? "the given settings"
                                                             : "their default machines");
    for (size_t i = 0; i < points->option_count; i++) {
        tpk_put_format(&text, ", %s%s", i == 0 ? "varying " : "", points->options[i]);
    }
    origin->configuration = stats_origin_keep_buffer(origin, &text);
    origin->settings = is_valid ? stats_origin_keep(origin, base.origin.settings)
                                : stats_origin_keep_buffer(origin, &base.given);
    if (points->trace_count > 1) {
        tpk_put_format(&text, "%zu traces", points->trace_count);
    } else {
        tpk_put_text(&text, TPK_ITEMS(struct sim_session *, sweep->probes)[0]->origin.trace);
    }
    origin->trace = stats_origin_keep_buffer(origin, &text);
    sim_session_close(&base);
}

tpk_status sweep_choose_columns(struct sweep *sweep, tpk_error *error)
{
    /* A trace that cannot be read fails only its own points, unless none can. */
    tpk_error later = {0};
    tpk_status status = probe_trace(sweep, error);
    while (status != TPK_OK && error->status != TPK_ERROR_USAGE &&
           error->status != TPK_ERROR_CANCELLED &&
           ++sweep->probed_trace < sweep->points.trace_count) {
        status = probe_trace(sweep, &later);
    }
    if (status != TPK_OK) {
        return error->status;
    }
    sweep->registry = stats_create();
    if (sweep->registry == NULL) {
        return tpk_fail_memory(error);
    }
    unite_columns(sweep);
    describe(sweep);
    return sim_layouts_init(&sweep->layouts, sweep->registry, &sweep->origin, error);
}
