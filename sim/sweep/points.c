#include "sweep/points.h"

#include <ctype.h>

#include "util/text.h"

enum { MAX_POINTS = 1000000, MAX_PROBED_VALUES = 64 };

static size_t value_count(const struct sim_points *points, size_t option)
{
    return TPK_ITEM_COUNT(const char *, points->values[option]);
}

static size_t option_of(const struct sim_points *points, const char *name)
{
    size_t option = 0;
    while (option < points->option_count && !sim_is_same_name(points->options[option], name)) {
        option++;
    }
    return option;
}

static tpk_status gather_values(struct sim_points *points, tpk_error *error)
{
    const tpk_buffer sweeps = points->job->sweeps;
    TPK_EACH (const struct sim_setting, setting, sweeps) {
        const size_t option = option_of(points, setting->name);
        if (option == STATS_MAX_SWEPT) {
            return tpk_fail(error, TPK_ERROR_USAGE, "a sweep can vary at most %d options",
                            STATS_MAX_SWEPT);
        }
        if (option == points->option_count) {
            if (sim_is_job_option(setting->name)) {
                return tpk_fail(error, TPK_ERROR_USAGE,
                                "'%s' cannot be swept; several inputs or --variant make a suite",
                                setting->name);
            }
            points->options[points->option_count++] = setting->name;
        }
        tpk_put_bytes(&points->values[option], &setting->value, sizeof setting->value);
        if (points->values[option].failed) {
            return tpk_fail_memory(error);
        }
    }
    return TPK_OK;
}

static tpk_status check_variants(struct sim_points *points, tpk_error *error)
{
    const tpk_sim *job = points->job;
    bool has_baseline = job->baseline == NULL;
    TPK_EACH (const struct sim_variant, variant, job->variants) {
        if (!has_baseline && strcmp(variant->name, job->baseline) == 0) {
            points->baseline = (size_t)(variant - TPK_ITEMS(struct sim_variant, job->variants));
            has_baseline = true;
        }
        TPK_EACH (struct sim_setting, setting, variant->settings) {
            const char *name = setting->name;
            if (option_of(points, name) < points->option_count && strcmp(name, "config") != 0) {
                return tpk_fail(error, TPK_ERROR_USAGE,
                                "the variant %s sets %s, which is swept too", variant->name, name);
            }
        }
    }
    return has_baseline ? TPK_OK
                        : tpk_fail(error, TPK_ERROR_USAGE, "--baseline %.80s names no --variant",
                                   job->baseline);
}

tpk_status sim_points_plan(struct sim_points *points, const tpk_sim *job, tpk_error *error)
{
    const size_t inputs = TPK_ITEM_COUNT(struct sim_input, job->inputs);
    const size_t variants = TPK_ITEM_COUNT(struct sim_variant, job->variants);
    *points = (struct sim_points){job, .trace_count = job->cores ? 1 : inputs,
                                  .inputs_per_trace = job->cores ? inputs : 1,
                                  .variant_count = variants > 0 ? variants : 1};
    TPK_TRY(gather_values(points, error));
    TPK_TRY(check_variants(points, error));
    size_t all = points->trace_count * points->variant_count;
    for (size_t option = 0; option < points->option_count && all <= MAX_POINTS; option++) {
        all *= value_count(points, option);
    }
    if (all > MAX_POINTS) {
        return tpk_fail(error, TPK_ERROR_USAGE, "a sweep can have at most %d points", MAX_POINTS);
    }
    points->per_trace = all / points->trace_count;
    /* Shards take runs of points, so that their files join by concatenation. The variants of one
     * point stay together, since each is compared with the baseline. */
    const size_t shards = job->shard_count > 0 ? job->shard_count : 1;
    const size_t groups = all / points->variant_count;
    const size_t first = (groups * job->shard + shards - 1) / shards;
    const size_t end = (groups * (job->shard + 1) + shards - 1) / shards;
    points->first = first * points->variant_count;
    points->count = (end - first) * points->variant_count;
    return TPK_OK;
}

void sim_points_free(struct sim_points *points)
{
    for (size_t option = 0; option < points->option_count; option++) {
        tpk_buffer_free(&points->values[option]);
    }
}

struct sim_point sim_point_at(const struct sim_points *points, size_t number)
{
    struct sim_point point = {.trace = number / points->per_trace};
    const size_t turn = number % points->variant_count;
    if (points->job->variants.size > 0) {
        const size_t place = turn == 0 ? points->baseline : turn - (turn <= points->baseline);
        point.variant = &TPK_ITEMS(struct sim_variant, points->job->variants)[place];
    }
    size_t rest = number / points->variant_count;
    for (size_t option = points->option_count; option-- > 0;) {
        const char *const *values = TPK_ITEMS(const char *, points->values[option]);
        point.swept[option] = (struct sim_setting){points->options[option],
                                                   values[rest % value_count(points, option)]};
        rest /= value_count(points, option);
    }
    return point;
}

/* Names, such as a policy's, bring counters of their own. Numbers do so only at their ends, as a
 * size of 0 does. Each value is tried with the first and with the last of all the others. */
void sim_points_choose_probes(const struct sim_points *points, tpk_buffer *numbers)
{
    for (size_t turn = 0; turn < points->variant_count; turn++) {
        const size_t last = points->per_trace - points->variant_count + turn;
        tpk_put_bytes(numbers, &turn, sizeof turn);
        tpk_put_bytes(numbers, &last, last != turn ? sizeof last : 0);
        size_t step = points->variant_count;
        for (size_t option = points->option_count; option-- > 0;) {
            const size_t count = value_count(points, option);
            for (size_t i = 0; i < count && i < MAX_PROBED_VALUES; i++) {
                const char *value = TPK_ITEMS(const char *, points->values[option])[i];
                const size_t probes[] = {turn + i * step, last - (count - 1 - i) * step};
                const bool is_name =
                    value[strspn(value, "0123456789")] != '\0' &&
                    (!isdigit((unsigned char)*value) || strchr(value, '/') != NULL);
                for (size_t k = 0; is_name && k < (probes[0] != probes[1] ? 2 : 1); k++) {
                    const bool is_new = probes[k] != turn && probes[k] != last;
                    tpk_put_bytes(numbers, &probes[k], is_new ? sizeof probes[k] : 0);
                }
            }
            step *= count;
        }
    }
}

void sim_point_put_name(const struct sim_points *points, const struct sim_point *point,
                        tpk_buffer *text)
{
    const size_t start = text->size;
    if (points->trace_count > 1) {
        tpk_put_text(text, TPK_ITEMS(struct sim_input, points->job->inputs)[point->trace].name);
    }
    if (point->variant != NULL) {
        tpk_put_format(text, "%s%s", text->size > start ? " " : "", point->variant->name);
    }
    for (size_t i = 0; i < points->option_count; i++) {
        tpk_put_format(text, "%s%s=%s", text->size > start ? " " : "", point->swept[i].name,
                       point->swept[i].value);
    }
}
