#include "sampling/sampler.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "run/recorder.h"
#include "run/session.h"
#include "util/hash.h"
#include "util/ranges.h"

enum {
    FIRST_TIMED = 4, /* launches of each group: one that is cold, and three samples */
    AUTO_WARMUP = 16,
    MAX_LOOK_AHEAD = 256,
};

/* A group takes more samples while its mean is less certain than this. */
static const double tolerance = 0.02;
/* Samples that agree cannot show a later change, so the margin also allows for one launch of each
 * group being off by the first share, and for all estimates being off by the second. */
static const double unseen_outlier = 0.25, unseen_drift = 0.01;

struct group {
    uint64_t launches, samples, estimated;
    double mean_cycles, spread; /* the sum of the squares of the samples' distances from the mean */
    double *mean;               /* a snapshot */
    tpk_buffer instructions;    /* of its last sure sample */
    size_t name;
    bool has_begun, is_uncertain;
};

static struct sim_planned *launch_at(const struct sim_sampler *sampler, size_t place)
{
    return &TPK_ITEMS(struct sim_planned, sampler->launches)[place];
}

static size_t launch_count(const struct sim_sampler *sampler)
{
    return TPK_ITEM_COUNT(struct sim_planned, sampler->launches);
}

static struct group *group_of(const struct sim_sampler *sampler, const struct sim_planned *launch)
{
    return &TPK_ITEMS(struct group, sampler->groups)[launch->group];
}

/* Student's t for 95%, to within 3%, times the samples' standard deviation. */
static double deviation_bound(double samples, double spread)
{
    const double freedom = samples - 1;
    const double t = freedom < 2 ? 12.71 : 1.96 + 2.37 / freedom + 4.6 / (freedom * freedom);
    return samples > 1 ? t * sqrt(fmax(spread, 0) / freedom) : NAN;
}

static bool needs_samples(const struct group *group)
{
    const double samples = (double)group->samples;
    return group->samples >= FIRST_TIMED - 1 &&
           deviation_bound(samples, group->spread) > tolerance * group->mean_cycles * sqrt(samples);
}

tpk_status sim_sampler_register(struct sim_session *session, tpk_error *error)
{
    static const uint64_t zero = 0;
    const struct sim_choices *choices = &session->choices;
    const bool chooses = choices->measure != NULL || choices->sample != NULL;
    const tpk_sim *job = session->job;
    const char *complaint =
        chooses && session->model != &sim_gpu_model
            ? "--measure and --sample are for the timed GPU model"
        : choices->measure != NULL && choices->sample != NULL
            ? "--measure and --sample exclude each other"
        : choices->warmup != UINT64_MAX && !chooses && session->model != &sim_functional_model
            ? "--warmup needs --functional, --measure or --sample"
        : choices->sample != NULL && (job->interval > 0 || session->run.wants_accesses)
            ? "--sample leaves kernels out, so it has no --stats-interval, --log-accesses or --emit"
            : NULL;
    if (complaint != NULL) {
        return tpk_fail(error, TPK_ERROR_USAGE, "%s", complaint);
    }
    if (choices->sample != NULL) {
        stats_group(session->run.stats, "sample");
        stats_scalar(session->run.stats, "estimatedKernels", &zero, "Count",
                     "Launches whose counts are estimates");
        stats_constant(session->run.stats, "cyclesMargin", NAN, "Cycle",
                       "The cycles lie within this of the estimate, with 95% confidence");
    }
    return TPK_OK;
}

/* After the first few, launches 16, 64, 256 ... of a group are timed, in case it changes later. */
static tpk_status form_groups(struct sim_sampler *sampler, tpk_error *error)
{
    tpk_map places = {0};
    uint64_t before = 0;
    bool failed = false;
    for (size_t i = 0; i < launch_count(sampler) && !failed; i++) {
        struct sim_planned *launch = launch_at(sampler, i);
        const uint64_t key = tpk_hash(&before, sizeof before, launch->group);
        before = launch->group;
        if (tpk_map_get(&places, key) == 0) {
            tpk_put_bytes(&sampler->groups, &(struct group){0}, sizeof(struct group));
            failed = sampler->groups.failed || !tpk_map_put(&places, key, places.count + 1);
        }
        if (!failed) {
            launch->group = tpk_map_get(&places, key) - 1;
            const uint64_t turn = group_of(sampler, launch)->launches++;
            launch->weight =
                turn < FIRST_TIMED ||
                (turn > FIRST_TIMED && (turn & (turn - 1)) == 0 && __builtin_ctzll(turn) % 2 == 0);
        }
    }
    tpk_map_free(&places);
    return failed ? tpk_fail_memory(error) : TPK_OK;
}

static tpk_status choose_measured(struct sim_sampler *sampler, const char *ids, tpk_error *error)
{
    tpk_buffer ranges = {0};
    const bool is_valid = tpk_parse_ranges(ids, 10, &ranges);
    bool has_any = false;
    for (size_t i = 0; is_valid && i < launch_count(sampler); i++) {
        struct sim_planned *launch = launch_at(sampler, i);
        launch->weight = tpk_ranges_hold(TPK_ITEMS(tpk_id_range, ranges),
                                         TPK_ITEM_COUNT(tpk_id_range, ranges), launch->id);
        has_any |= launch->weight > 0;
    }
    tpk_buffer_free(&ranges);
    return has_any ? TPK_OK
                   : tpk_fail(error, is_valid ? TPK_ERROR_INPUT : TPK_ERROR_USAGE,
                              "--measure '%.200s' %s", ids,
                              is_valid ? "names no kernel of the trace"
                                       : "must be ids, like 3 or 2-5,9");
}

static tpk_status choose_listed(struct sim_sampler *sampler, const char *path, tpk_error *error)
{
    tpk_map weights = {0}, found = {0};
    tpk_status status = sim_read_weights(path, &weights, error);
    for (size_t i = 0; status == TPK_OK && i < launch_count(sampler); i++) {
        struct sim_planned *launch = launch_at(sampler, i);
        const uint64_t bits = tpk_map_get(&weights, launch->id);
        memcpy(&launch->weight, &bits, sizeof bits);
        if (bits != 0 && tpk_map_get(&found, launch->id) != 0) {
            status = tpk_fail(error, TPK_ERROR_INPUT, "%s: several kernels have the id %" PRIu64,
                              path, launch->id);
        } else if (bits != 0 && !tpk_map_put(&found, launch->id, 1)) {
            status = tpk_fail_memory(error);
        }
    }
    for (size_t i = 0; status == TPK_OK && i < weights.capacity; i++) {
        const tpk_map_entry entry = weights.entries[i];
        if (entry.value != 0 && tpk_map_get(&found, entry.key) == 0) {
            status = tpk_fail(error, TPK_ERROR_INPUT, "%s: the trace has no kernel %" PRIu64, path,
                              entry.key);
        }
    }
    tpk_map_free(&weights);
    tpk_map_free(&found);
    return status;
}

static bool may_overlap(const struct sim_run *run)
{
    uint64_t is_on = 0;
    return sim_read_number(sim_settings_get(&run->options, "gpgpu_concurrent_kernel_sm")->text,
                           &is_on) &&
           is_on != 0;
}

static tpk_status choose(struct sim_session *session, bool overlaps, tpk_error *error)
{
    struct sim_sampler *sampler = &session->sampler;
    if (sampler->mode == SIM_MEASURES) {
        return choose_measured(sampler, session->choices.measure, error);
    }
    const struct stats_registry *stats = session->run.stats;
    sampler->cycles_at = stats_find(stats, "simCycles")->offset;
    sampler->estimated_at = stats_find(stats, "sample.estimatedKernels")->offset;
    sampler->margin_at = stats_find(stats, "sample.cyclesMargin")->offset;
    if (overlaps && sampler->mode == SIM_SAMPLES_LIST) {
        return tpk_fail(error, TPK_ERROR_USAGE,
                        "the times of kernels that overlap do not add up, so --sample needs "
                        "-gpgpu_concurrent_kernel_sm 0");
    }
    if (overlaps) {
        sim_notice(&session->run, "kernels overlap, so --sample simulates them all");
        sampler->mode = SIM_TIMES_ALL;
        return TPK_OK;
    }
    sampler->weighted = malloc(stats_width(stats) * sizeof(double));
    return sampler->weighted == NULL ? tpk_fail_memory(error)
           : sampler->mode == SIM_SAMPLES_AUTO
               ? form_groups(sampler, error)
               : choose_listed(sampler, session->choices.sample, error);
}

tpk_status sim_sampler_plan(struct sim_session *session, tpk_error *error)
{
    struct sim_sampler *sampler = &session->sampler;
    const struct sim_choices *choices = &session->choices;
    const tpk_selection *selection = &session->read.selection;
    if (session->model == &sim_gpu_model && choices->measure == NULL &&
        (selection->kernel_id_count > 0 || selection->kernel_name != NULL)) {
        sim_notice(&session->run,
                   "the selected kernels start with cold caches, without the kernels "
                   "before them; --measure IDS warms the caches first");
    }
    if (choices->measure == NULL && choices->sample == NULL) {
        return TPK_OK;
    }
    if (TPK_ITEMS(struct sim_trace, session->traces)->source != session->run.reader) {
        sim_notice(&session->run, "a per-thread trace is one kernel, so all of it is timed");
        return TPK_OK;
    }
    sampler->mode = choices->measure != NULL               ? SIM_MEASURES
                    : strcmp(choices->sample, "auto") == 0 ? SIM_SAMPLES_AUTO
                                                           : SIM_SAMPLES_LIST;
    sampler->warmup = sampler->mode == SIM_SAMPLES_AUTO && choices->warmup == UINT64_MAX
                          ? AUTO_WARMUP
                          : choices->warmup;
    TPK_TRY(sim_survey(sampler, session->run.reader, error));
    TPK_TRY(choose(session, sampler->has_streams && may_overlap(&session->run), error));
    for (size_t i = launch_count(sampler), sure = SIZE_MAX; i-- > 0;) {
        launch_at(sampler, i)->next_sure = sure;
        sure = launch_at(sampler, i)->weight > 0 ? i : sure;
    }
    return TPK_OK;
}

static bool precedes_timed(const struct sim_sampler *sampler, size_t place)
{
    const size_t sure = launch_at(sampler, place)->next_sure;
    bool precedes = sure != SIZE_MAX && sure - place <= sampler->warmup;
    for (size_t ahead = 1;
         sampler->mode == SIM_SAMPLES_AUTO && !precedes && ahead <= sampler->warmup &&
         ahead <= MAX_LOOK_AHEAD && place + ahead < launch_count(sampler);
         ahead++) {
        precedes = group_of(sampler, launch_at(sampler, place + ahead))->is_uncertain;
    }
    return precedes;
}

enum sim_treatment sim_treat_kernel(struct sim_run *run, const tpk_kernel *kernel)
{
    struct sim_sampler *sampler = &run->session->sampler;
    if (sampler->mode == SIM_TIMES_ALL) {
        return SIM_KERNEL_TIME;
    }
    if (sampler->next == launch_count(sampler)) {
        return SIM_KERNEL_SKIP; /* the file has grown since it was surveyed */
    }
    const size_t place = sampler->next++;
    const struct sim_planned *launch = launch_at(sampler, place);
    struct group *group = sampler->mode == SIM_SAMPLES_AUTO ? group_of(sampler, launch) : NULL;
    if (launch->weight > 0 ||
        (group != NULL && (group->is_uncertain || group->samples < FIRST_TIMED - 1))) {
        tpk_put_bytes(&sampler->timed, &place, sizeof place);
        run->session->origin.failed |= sampler->timed.failed;
        return sampler->timed.failed ? SIM_KERNEL_SKIP : SIM_KERNEL_TIME;
    }
    if (group != NULL) {
        group->estimated++;
        sim_recorder_add_estimate(run->session->recorder, kernel, group->name, group->mean);
    }
    return precedes_timed(sampler, place) ? SIM_KERNEL_WARM : SIM_KERNEL_SKIP;
}

static const struct sim_planned *current_launch(const struct sim_session *session)
{
    const struct sim_sampler *sampler = &session->sampler;
    return launch_at(sampler, TPK_ITEMS(size_t, sampler->timed)[session->recorder->launch - 1]);
}

static void scale(struct sim_instruction *instruction, double factor)
{
    for (size_t i = 0; i < SIM_PC_COUNTERS; i++) {
        instruction->counters[i] =
            (uint64_t)fmin(round((double)instruction->counters[i] * factor), 0x1p63);
    }
    for (size_t i = 0; i < SIM_MAX_STALLS; i++) {
        instruction->stalls[i] =
            (uint64_t)fmin(round((double)instruction->stalls[i] * factor), 0x1p63);
    }
}

void sim_sampler_weigh_instruction(struct sim_session *session, struct sim_instruction *instruction)
{
    const struct sim_sampler *sampler = &session->sampler;
    if (sampler->mode == SIM_SAMPLES_LIST) {
        scale(instruction, current_launch(session)->weight);
    } else if (sampler->mode == SIM_SAMPLES_AUTO) {
        struct group *group = group_of(sampler, current_launch(session));
        if (group->samples == FIRST_TIMED - 2 && group->launches > FIRST_TIMED) {
            struct sim_instruction kept = *instruction;
            kept.opcode = stats_origin_keep(&session->origin, instruction->opcode);
            kept.operands = NULL;
            tpk_put_bytes(&group->instructions, &kept, sizeof kept);
            session->origin.failed |= group->instructions.failed;
        }
    }
}

static void add_sample(struct sim_session *session, struct group *group, const double *own)
{
    const struct sim_sampler *sampler = &session->sampler;
    const struct stats_registry *stats = session->run.stats;
    const size_t width = stats_width(stats);
    if (group->mean == NULL && (group->mean = calloc(width, sizeof *own)) == NULL) {
        session->origin.failed = true;
        return;
    }
    const double samples = (double)++group->samples, cycles = own[sampler->cycles_at];
    const double distance = cycles - group->mean_cycles;
    group->mean_cycles += distance / samples;
    group->spread += distance * (cycles - group->mean_cycles);
    group->is_uncertain = needs_samples(group);
    group->name = session->recorder->kernel.name;
    for (size_t i = 0; i < width; i++) {
        group->mean[i] += (own[i] - group->mean[i]) / samples;
    }
    stats_complete(stats, group->mean, own);
    group->mean[sampler->estimated_at] = 1;
    group->mean[sampler->margin_at] =
        deviation_bound(samples, group->spread) * sqrt(1 + 1 / samples);
}

const double *sim_sampler_weigh_kernel(struct sim_session *session, const double *own)
{
    struct sim_sampler *sampler = &session->sampler;
    if (sampler->mode == SIM_SAMPLES_AUTO) {
        struct group *group = group_of(sampler, current_launch(session));
        if (group->has_begun && group->launches > FIRST_TIMED) {
            add_sample(session, group, own);
        }
        group->has_begun = true;
    }
    if (sampler->mode != SIM_SAMPLES_LIST) {
        return own;
    }
    const double weight = current_launch(session)->weight;
    for (size_t i = 0; i < stats_width(session->run.stats); i++) {
        sampler->weighted[i] = weight * own[i];
    }
    stats_complete(session->run.stats, sampler->weighted, own);
    sampler->weighted[sampler->estimated_at] = weight > 1 ? weight - 1 : weight < 1 ? weight : 0;
    sampler->squares +=
        sampler->weighted[sampler->cycles_at] * sampler->weighted[sampler->cycles_at];
    return sampler->weighted;
}

/* Listed kernels are one sample each, so all that tells of their error is how they differ from one
 * another. That overstates it. */
void sim_sampler_put_margin(const struct sim_sampler *sampler, double *totals)
{
    double variance = 0, estimated_cycles = 0;
    if (sampler->mode == SIM_SAMPLES_LIST) {
        const size_t timed = TPK_ITEM_COUNT(size_t, sampler->timed);
        const double count = (double)timed;
        const double cycles = totals[sampler->cycles_at];
        variance =
            count * pow(deviation_bound(count, sampler->squares - cycles * cycles / count), 2);
    }
    for (size_t i = 0; i < TPK_ITEM_COUNT(struct group, sampler->groups); i++) {
        const struct group *group = &TPK_ITEMS(struct group, sampler->groups)[i];
        const double samples = (double)group->samples, estimated = (double)group->estimated;
        if (group->estimated > 0) {
            const double bound = deviation_bound(samples, group->spread);
            variance += bound * bound * (estimated + estimated * estimated / samples) +
                        pow(unseen_outlier * group->mean_cycles, 2);
            estimated_cycles += estimated * group->mean_cycles;
        }
    }
    totals[sampler->margin_at] = sqrt(variance + pow(unseen_drift * estimated_cycles, 2));
}

void sim_sampler_finish(struct sim_session *session, const double *totals)
{
    const struct sim_sampler *sampler = &session->sampler;
    for (size_t i = 0; i < TPK_ITEM_COUNT(struct group, sampler->groups); i++) {
        const struct group *group = &TPK_ITEMS(struct group, sampler->groups)[i];
        for (size_t k = 0; k < TPK_ITEM_COUNT(struct sim_instruction, group->instructions); k++) {
            struct sim_instruction *instruction =
                &TPK_ITEMS(struct sim_instruction, group->instructions)[k];
            scale(instruction, (double)group->estimated);
            stats_results_add_instruction(&session->recorder->results, group->name, instruction);
        }
    }
    const size_t timed = TPK_ITEM_COUNT(size_t, sampler->timed);
    char mark[TPK_MESSAGE_SIZE],
        margin[STATS_NAME_SIZE] = "; one sample gives no confidence interval";
    if (sampler->mode == SIM_MEASURES) {
        (void)snprintf(mark, sizeof mark, "measured: only %zu of %zu kernels (--measure %s), %s",
                       timed, launch_count(sampler), session->choices.measure,
                       sampler->warmup == 0 ? "with no warming of the caches"
                                            : "after warming the caches without timing");
    } else if (sampler->mode != SIM_TIMES_ALL) {
        const double cycles = totals[sampler->cycles_at], bound = totals[sampler->margin_at];
        if (!isnan(bound)) {
            (void)snprintf(
                margin, sizeof margin, "; 95%% confidence interval %.0f to %.0f (+-%.2f%%)",
                fmax(cycles - bound, 0), cycles + bound, cycles > 0 ? 100 * bound / cycles : 0);
        }
        (void)snprintf(mark, sizeof mark,
                       "estimated: from %zu of %zu kernels (--sample %s), %.0f cycles%s", timed,
                       launch_count(sampler), session->choices.sample, cycles, margin);
    }
    if (sampler->mode != SIM_TIMES_ALL) {
        stats_origin_add_mark(&session->origin, mark);
    }
}

void sim_sampler_free(struct sim_sampler *sampler)
{
    for (size_t i = 0; i < TPK_ITEM_COUNT(struct group, sampler->groups); i++) {
        free(TPK_ITEMS(struct group, sampler->groups)[i].mean);
        tpk_buffer_free(&TPK_ITEMS(struct group, sampler->groups)[i].instructions);
    }
    tpk_buffer_free(&sampler->launches);
    tpk_buffer_free(&sampler->timed);
    tpk_buffer_free(&sampler->groups);
    free(sampler->weighted);
}
