#include "output/outputs.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/affixes.h"
#include "util/error.h"

static const char *compression_for(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot == NULL               ? NULL
           : strcmp(dot, ".gz") == 0 ? "gzip"
           : strcmp(dot, ".xz") == 0 ? "xz"
                                     : NULL;
}

/* The path with its folder resolved, so that two spellings compare equal. */
static void resolve(const char *path, char whole[2 * PATH_MAX])
{
    const char *name = tpk_base_name(path);
    char folder[PATH_MAX], resolved[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    (void)snprintf(whole, (size_t)2 * PATH_MAX, "%s/%s",
                   realpath(folder, resolved) != NULL ? resolved : folder, name);
}

static tpk_status check_names(const struct sim_file_request *requests, size_t count,
                              tpk_error *error)
{
    char first[2 * PATH_MAX], second[2 * PATH_MAX];
    for (size_t i = 1; i < count; i++) {
        resolve(requests[i].path, second);
        for (size_t earlier = 0; earlier < i; earlier++) {
            resolve(requests[earlier].path, first);
            if (strcmp(first, second) == 0) {
                return tpk_fail(error, TPK_ERROR_USAGE, "%s: two outputs have this name",
                                requests[i].path);
            }
        }
    }
    return TPK_OK;
}

tpk_status sim_outputs_open(struct sim_outputs *outputs, tpk_sim *job, bool force, tpk_error *error)
{
    const struct sim_file_request *requests = TPK_ITEMS(struct sim_file_request, job->files);
    const size_t count = TPK_ITEM_COUNT(struct sim_file_request, job->files);
    const bool is_sweep = sim_job_is_sweep(job);
    const unsigned possible = (1U << TPK_SIM_ROW_KINDS) - 1 - (is_sweep ? 1U << TPK_SIM_DUMPS : 0);
    const bool only_prints = job->options.print != NULL && job->options.keep == 0;
    const unsigned kept = only_prints ? 0 : (job->options.keep | 1U << TPK_SIM_TOTAL) & possible;
    /* A sweep's tables, speed-ups and report are made from each point's totals. */
    const unsigned wanted = kept | (is_sweep ? 1U << TPK_SIM_TOTAL : 0);
    *outputs = (struct sim_outputs){job, calloc(count + 1, sizeof *outputs->files),
                                    .wanted = wanted, .kept = kept};
    if (outputs->files == NULL) {
        return tpk_fail_memory(error);
    }
    TPK_TRY(check_names(requests, count, error));
    for (const struct sim_file_request *request = requests; outputs->count < count; request++) {
        struct sim_output *file = &outputs->files[outputs->count++];
        /* In a sweep, --stats gets each point's totals. */
        file->content =
            is_sweep && request->content == TPK_SIM_DUMPS ? TPK_SIM_TOTAL : request->content;
        if (file->content < TPK_SIM_ROW_KINDS) {
            const struct stats_file_options options = {force, job->options.read.temp_dir};
            TPK_TRY(stats_file_open(request->name, &options, &file->rows, error));
            outputs->wanted |= 1U << file->content;
        } else if (file->content == SIM_EMITTED) {
            TPK_TRY(sim_emitter_open(job, request, force, &file->emitter, error));
        } else {
            const tpk_output_options options = {.force = force,
                                                .compress = compression_for(request->path)};
            TPK_TRY(tpk_output_open(request->path, &options, &file->bytes, error));
        }
    }
    return TPK_OK;
}

tpk_status sim_outputs_begin(struct sim_outputs *outputs, tpk_sim_rows rows,
                             const struct stats_layout *layout, tpk_error *error)
{
    for (size_t i = 0; i < outputs->count; i++) {
        if (outputs->files[i].content == rows) {
            TPK_TRY(stats_file_begin(outputs->files[i].rows, layout, error));
        }
    }
    return outputs->kept >> rows & 1 ? sim_table_begin(&outputs->job->tables[rows], layout, error)
                                     : TPK_OK;
}

tpk_status sim_outputs_add_row(struct sim_outputs *outputs, tpk_sim_rows rows,
                               const tpk_sim_cell *cells, const double *snapshot, tpk_error *error)
{
    for (size_t i = 0; i < outputs->count; i++) {
        if (outputs->files[i].content == rows) {
            TPK_TRY(stats_file_add_row(outputs->files[i].rows, cells, snapshot, error));
        }
    }
    return outputs->kept >> rows & 1
               ? sim_table_add_row(&outputs->job->tables[rows], cells, snapshot, error)
               : TPK_OK;
}

tpk_output *sim_outputs_find(const struct sim_outputs *outputs, enum sim_content content)
{
    for (size_t i = 0; i < outputs->count; i++) {
        if (outputs->files[i].content == content) {
            return outputs->files[i].bytes;
        }
    }
    return NULL;
}

tpk_status sim_outputs_write(const struct sim_outputs *outputs, enum sim_content content,
                             tpk_buffer *text, tpk_error *error)
{
    const tpk_status status = text->failed ? tpk_fail_memory(error)
                                           : tpk_output_write(sim_outputs_find(outputs, content),
                                                              text->data, text->size, error);
    tpk_buffer_free(text);
    return status;
}

tpk_status sim_outputs_commit(struct sim_outputs *outputs, tpk_error *error)
{
    tpk_status first = TPK_OK;
    for (const struct sim_output *file = outputs->files; file < outputs->files + outputs->count;
         file++) {
        tpk_error later;
        tpk_error *to = first == TPK_OK ? error : &later;
        const tpk_status status = file->rows != NULL      ? stats_file_commit(file->rows, to)
                                  : file->emitter != NULL ? sim_emitter_commit(file->emitter, to)
                                                          : tpk_output_commit(file->bytes, to);
        first = first == TPK_OK ? status : first;
    }
    return first;
}

void sim_outputs_close(struct sim_outputs *outputs)
{
    for (size_t i = 0; i < outputs->count; i++) {
        stats_file_close(outputs->files[i].rows);
        tpk_output_close(outputs->files[i].bytes);
        sim_emitter_close(outputs->files[i].emitter);
    }
    free(outputs->files);
}
