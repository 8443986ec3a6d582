#include "outputs.h"

#include <stdlib.h>

#include "util/error.h"

static const char *compression_for(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot == NULL               ? NULL
           : strcmp(dot, ".gz") == 0 ? "gzip"
           : strcmp(dot, ".xz") == 0 ? "xz"
                                     : NULL;
}

static tpk_status open_output(const char *path, bool force, tpk_output **output, tpk_error *error)
{
    if (path == NULL) {
        return TPK_OK;
    }
    const tpk_output_options options = {.force = force, .compress = compression_for(path)};
    return tpk_output_open(path, &options, output, error);
}

tpk_status sim_outputs_open(struct sim_outputs *outputs, const struct sim_job *job,
                            tpk_error *error)
{
    *outputs = (struct sim_outputs){job, .files = calloc(job->file_count + 1, sizeof(void *))};
    if (outputs->files == NULL) {
        return tpk_fail_memory(error);
    }
    const struct stats_file_options options = {job->force, job->read.temp_dir};
    for (size_t i = 0; i < job->file_count; i++) {
        TPK_TRY(stats_file_open(job->files[i].name, &options, &outputs->files[i], error));
    }
    TPK_TRY(open_output(job->report, job->force, &outputs->report, error));
    return open_output(job->access_log, job->force, &outputs->access_log, error);
}

tpk_status sim_outputs_begin(struct sim_outputs *outputs, enum sim_rows rows,
                             const struct stats_layout *layout, tpk_error *error)
{
    for (size_t i = 0; i < outputs->job->file_count; i++) {
        if (outputs->job->files[i].rows == rows) {
            TPK_TRY(stats_file_begin(outputs->files[i], layout, error));
        }
    }
    return TPK_OK;
}

tpk_status sim_outputs_add_row(struct sim_outputs *outputs, enum sim_rows rows,
                               const struct stats_cell *cells, const double *snapshot,
                               tpk_error *error)
{
    for (size_t i = 0; i < outputs->job->file_count; i++) {
        if (outputs->job->files[i].rows == rows) {
            TPK_TRY(stats_file_add_row(outputs->files[i], cells, snapshot, error));
        }
    }
    return TPK_OK;
}

static tpk_status commit_report(tpk_output *report, const tpk_buffer *page, tpk_error *error)
{
    if (page->failed) {
        return tpk_fail_memory(error);
    }
    TPK_TRY(tpk_output_write(report, page->data, page->size, error));
    return tpk_output_commit(report, error);
}

static void keep_first(tpk_status status, const tpk_error *latest, tpk_error *first)
{
    if (status != TPK_OK && first->status == TPK_OK) {
        *first = *latest;
    }
}

tpk_status sim_outputs_commit(struct sim_outputs *outputs, const tpk_buffer *page, tpk_error *error)
{
    tpk_error latest;
    error->status = TPK_OK;
    for (size_t i = 0; i < outputs->job->file_count; i++) {
        keep_first(stats_file_commit(outputs->files[i], &latest), &latest, error);
    }
    if (outputs->report != NULL) {
        keep_first(commit_report(outputs->report, page, &latest), &latest, error);
    }
    if (outputs->access_log != NULL) {
        keep_first(tpk_output_commit(outputs->access_log, &latest), &latest, error);
    }
    return error->status;
}

void sim_outputs_close(struct sim_outputs *outputs)
{
    for (size_t i = 0; outputs->files != NULL && i < outputs->job->file_count; i++) {
        stats_file_close(outputs->files[i]);
    }
    free(outputs->files);
    tpk_output_close(outputs->report);
    tpk_output_close(outputs->access_log);
}

bool sim_outputs_have(const struct sim_outputs *outputs, enum sim_rows rows)
{
    for (size_t i = 0; i < outputs->job->file_count; i++) {
        if (outputs->job->files[i].rows == rows) {
            return true;
        }
    }
    return false;
}
