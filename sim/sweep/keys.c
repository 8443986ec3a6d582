/* Hashes of all that a point's result depends on, under which the journal keeps it. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "sweep/sweep.h"
#include "util/hash.h"

static uint64_t hash_status(const struct stat *about, uint64_t seed)
{
    const int64_t facts[] = {about->st_size, about->st_mtim.tv_sec, about->st_mtim.tv_nsec};
    return tpk_hash(facts, sizeof facts, seed);
}

/* Changes if the file that a text names, if it names one, does. */
static uint64_t hash_text(const char *text, uint64_t seed)
{
    struct stat about;
    seed = text != NULL ? tpk_hash(text, strlen(text) + 1, seed) : seed + 1;
    return text != NULL && stat(text, &about) == 0 && S_ISREG(about.st_mode)
               ? hash_status(&about, seed)
               : seed;
}

/* Covers the kernels in a trace's folder, or beside its list. 0 for a pipe or a reader, whose
 * content may be another next time. */
static uint64_t hash_input(const struct sim_input *input, uint64_t seed)
{
    struct stat about;
    if (input->reader != NULL || strcmp(input->name, "-") == 0 || stat(input->name, &about) != 0 ||
        !(S_ISREG(about.st_mode) || S_ISDIR(about.st_mode))) {
        return 0;
    }
    const char *list = strstr(input->name, "kernelslist");
    char *path =
        strndup(input->name,
                S_ISDIR(about.st_mode) || list == NULL ? SIZE_MAX : (size_t)(list - input->name));
    DIR *folder = path != NULL ? opendir(*path != '\0' ? path : ".") : NULL;
    free(path);
    uint64_t sum = hash_text(input->name, seed);
    for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        if ((strstr(entry->d_name, "kernel") != NULL || strstr(entry->d_name, "trace") != NULL) &&
            fstatat(dirfd(folder), entry->d_name, &about, 0) == 0) {
            sum += hash_status(&about, seed);
        }
    }
    if (folder != NULL) {
        closedir(folder);
    }
    return sum;
}

uint64_t sweep_hash_point(const struct sweep *sweep, const struct sim_point *point)
{
    const struct sim_points *points = &sweep->points;
    const tpk_buffer varied = point->variant != NULL ? point->variant->settings : (tpk_buffer){0};
    const size_t count = TPK_ITEM_COUNT(struct sim_setting, varied);
    uint64_t key = sweep->key;
    for (size_t i = 0; i < count + points->option_count; i++) {
        const struct sim_setting *setting =
            i < count ? &TPK_ITEMS(struct sim_setting, varied)[i] : &point->swept[i - count];
        key = hash_text(setting->value, hash_text(setting->name, key));
    }
    const struct sim_input *inputs = TPK_ITEMS(struct sim_input, sweep->job->inputs);
    for (size_t i = 0; i < points->inputs_per_trace && key != 0; i++) {
        key = hash_input(&inputs[point->trace * points->inputs_per_trace + i], key);
    }
    return key;
}

/* The interrupted run has left its partial files, which only the same command may replace. */
uint64_t sweep_hash_command(const tpk_sim *job)
{
    const char *text = NULL;
    uint64_t key = 0;
    for (size_t i = 0; (text = tpk_sim_input(job, i)) != NULL; i++) {
        key = tpk_hash(text, strlen(text) + 1, key);
    }
    for (size_t i = 0; (text = tpk_sim_output(job, i)) != NULL; i++) {
        key = tpk_hash(text, strlen(text) + 1, key);
    }
    return tpk_hash(&job->shard, sizeof job->shard, key + job->shard_count);
}

uint64_t sweep_hash_common(const struct sweep *sweep)
{
    const tpk_read_options *read = &sweep->job->options.read;
    const tpk_buffer settings = sweep->job->settings;
    uint64_t key = hash_text(tpk_version(),
                             sweep->outputs.wanted * 4 + read->salvage * 2U + read->keep_dropped);
    key = hash_text("/proc/self/exe", key); /* a model may have been edited and rebuilt */
    key = hash_text(read->format, key);
    for (size_t i = 0; i < read->setting_count; i++) {
        key = hash_text(read->settings[i].value, hash_text(read->settings[i].key, key));
    }
    TPK_EACH (const struct sim_setting, setting, settings) {
        key = hash_text(setting->value, hash_text(setting->name, key));
    }
    /* These tell of the selection, and of options that files set. */
    const struct stats_origin *first = &TPK_ITEMS(struct sim_session *, sweep->probes)[0]->origin;
    key = tpk_hash(first->joined.data, first->joined.size, key);
    TPK_EACH (tpk_property, option, sweep->origin.options) {
        key = hash_text(option->value, key);
    }
    for (size_t i = 0; i < stats_count(sweep->registry); i++) {
        const struct stats_entry *entry = stats_at(sweep->registry, i);
        key = tpk_hash(entry->path, strlen(entry->path), key + entry->size);
    }
    return key;
}
