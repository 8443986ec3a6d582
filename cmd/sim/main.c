/* tpk-sim: simulates a trace, once or across a sweep. */
#include "common/layout.h"
#include "options.h"
#include "tables.h"

typedef struct simulation {
    sim_options options; /* first, since the hooks get the address of its app */
    void (*show_reading)(void *context, uint64_t done, uint64_t total);
    double start; /* of simulating, in seconds; 0 before that */
} simulation;

static void show_reading(void *context, uint64_t done, uint64_t total)
{
    const simulation *self = context;
    if (self->start == 0) {
        self->show_reading(context, done, total);
    }
}

static void show_progress(void *context, const struct sim_progress *progress)
{
    simulation *self = context;
    cli *app = &self->options.app;
    self->start = self->start > 0 ? self->start : cli_elapsed(app);
    if (!cli_progress_is_due(app)) {
        return;
    }
    tpk_buffer line = {0};
    if (progress->points > 0) {
        tpk_put_format(&line, "%zu of %zu points", progress->points_done, progress->points);
    } else {
        if (progress->kernels > 0) {
            tpk_put_format(&line, "kernel %s, ", cli_count(progress->kernels).text);
        }
        tpk_put_format(&line, "cycle %s", cli_count(progress->cycles).text);
    }
    if (progress->share > 0 && progress->share < 1) {
        const double spent = cli_elapsed(app) - self->start;
        tpk_put_format(&line, ", %.0f%%, %.0f s left", 100 * progress->share,
                       spent / progress->share - spent);
    }
    cli_show_progress(app, "%s", line.failed ? "" : (const char *)line.data);
    tpk_buffer_free(&line);
}

static tpk_status print(void *context, tpk_buffer *text, tpk_error *error)
{
    return cli_print(context, text, error);
}

static tpk_status print_and_free(cli *app, tpk_buffer *text, tpk_status status, tpk_error *error)
{
    status = status == TPK_OK ? cli_print(app, text, error) : status;
    tpk_buffer_free(text);
    return status;
}

static tpk_status show_run(void *context, const struct stats_results *results, tpk_error *error)
{
    sim_options *options = context;
    tpk_buffer text = {0};
    put_run_tables(&text, options->app.colour, results, options->top);
    return print_and_free(&options->app, &text, TPK_OK, error);
}

static tpk_status show_sweep(void *context, const struct stats_sweep *sweep, tpk_error *error)
{
    sim_options *options = context;
    tpk_buffer text = {0};
    put_sweep_table(&text, options->app.colour, sweep);
    return print_and_free(&options->app, &text, TPK_OK, error);
}

static tpk_status simulate(simulation *self, tpk_error *error)
{
    sim_options *options = &self->options;
    struct sim_job *job = &options->job;
    TPK_TRY(sim_check_outputs(options, error));
    job->read = options->app.read;
    self->show_reading = job->read.hooks.progress;
    if (self->show_reading != NULL && !options->data_takes_screen) {
        job->progress = show_progress;
        job->read.hooks.progress = show_reading;
    } else {
        job->read.hooks.progress = NULL;
    }
    if (!options->data_takes_screen) {
        job->print_accelsim = options->format == FORMAT_ACCELSIM ? print : NULL;
        job->show_run = options->format == FORMAT_PRETTY ? show_run : NULL;
        job->wants_pcs = options->format == FORMAT_PRETTY && options->top > 0;
        job->show_sweep = show_sweep;
    }
    cli_catch_signals();
    return job->sweep_count > 0 ? sim_sweep(job, error) : sim_simulate(job, error);
}

static tpk_status describe(sim_options *options, tpk_error *error)
{
    tpk_buffer text = {0};
    options->job.read = options->app.read;
    const tpk_status status = options->print_counters
                                  ? sim_describe_counters(&text, error)
                                  : sim_describe_config(&options->job, &text, error);
    return print_and_free(&options->app, &text, status, error);
}

int main(int argc, char **argv)
{
    static simulation self; /* still reachable after an early exit, as for --help */
    sim_options *options = &self.options;
    sim_parse_options(options, argc, argv);
    tpk_error error;
    const tpk_status status = options->print_config || options->print_counters
                                  ? describe(options, &error)
                                  : simulate(&self, &error);
    sim_free_options(options);
    return cli_finish(&options->app, status, &error);
}
