/* Messages, progress, signals and the exit code. */
#include "common/console.h"

#include "util/layout.h"
#include "util/pipe.h"
#include "util/text.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PROGRESS_INTERVAL 0.25 /* seconds */
#define ERASE_LINE "\r\033[K"

enum { PROGRESS_WIDTH = 66 }; /* a line that wraps cannot be erased */

static volatile sig_atomic_t caught_signal;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

double cli_elapsed(const cli *app)
{
    return now() - app->started;
}

bool cli_is_terminal(int descriptor)
{
    const char *kind = getenv("TERM");
    return isatty(descriptor) && (kind == NULL || strcmp(kind, "dumb") != 0);
}

static void end_by_signal(int number)
{
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

/* `timeout` sends its signal twice at once, which must not count as insisting. */
static void on_signal(int number)
{
    static time_t first_time;
    if (caught_signal == 0) {
        caught_signal = number;
        first_time = time(NULL);
    } else if (time(NULL) - first_time > 1) {
        end_by_signal(number);
    }
}

void cli_catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = on_signal}; /* no SA_RESTART: a blocked read ends */
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < TPK_COUNT_OF(numbers); i++) {
        struct sigaction before;
        /* nohup and background jobs have chosen to ignore some. */
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) {
            sigaction(numbers[i], &action, NULL);
        }
    }
}

static void erase_progress(cli *app)
{
    if (app->progress_shown) {
        (void)fputs(ERASE_LINE, stderr);
        app->progress_shown = false;
    }
}

bool cli_progress_is_due(const cli *app)
{
    return app->read.hooks.progress != NULL && cli_elapsed(app) >= app->progress_due;
}

void cli_show_progress(cli *app, const char *format, ...)
{
    char line[PROGRESS_WIDTH];
    TPK_FORMAT_ARGUMENTS(line, sizeof line, format);
    tpk_make_printable(line, strlen(line));
    (void)fprintf(stderr, ERASE_LINE "%s: %s", app->command->name, line);
    app->progress_due = cli_elapsed(app) + PROGRESS_INTERVAL;
    app->progress_shown = true;
}

static void show_bytes_read(void *context, uint64_t done, uint64_t total)
{
    cli *app = context;
    if (done < app->progress_done) {
        app->pass_started = cli_elapsed(app);
        app->progress_due = app->pass_started + PROGRESS_INTERVAL;
    }
    app->progress_done = done;
    if (done == 0 || !cli_progress_is_due(app)) {
        return;
    }
    if (done == total) {
        cli_show_progress(app, "%s read; finishing, %.0f s so far", cli_bytes(total).text,
                          cli_elapsed(app));
        return;
    }
    const char *pass = app->pass_started > 0 ? "second pass, " : "";
    const double elapsed = cli_elapsed(app) - app->pass_started;
    const cli_figure rate = cli_bytes((uint64_t)((double)done / elapsed));
    if (total < done) {
        cli_show_progress(app, "%s, %s/s", cli_bytes(done).text, rate.text);
        return;
    }
    const double share = (double)done / (double)total;
    cli_show_progress(app, "%s%.0f%% of %s, %s/s, %.0f s left", pass, 100 * share,
                      cli_bytes(total).text, rate.text, elapsed / share - elapsed);
}

void cli_disable_progress(cli *app)
{
    app->read.hooks.progress = NULL;
}

static void print_message(const char *name, const char *message)
{
    char safe[TPK_MESSAGE_SIZE];
    (void)snprintf(safe, sizeof safe, "%s", message);
    tpk_make_lines_printable(safe, strlen(safe));
    (void)fprintf(stderr, "%s: %s\n", name, safe);
}

static void print_notice(void *context, const char *message)
{
    cli *app = context;
    if (!app->quiet) {
        erase_progress(app);
        print_message(app->command->name, message);
    }
}

void cli_notice(cli *app, const char *format, ...)
{
    char message[TPK_MESSAGE_SIZE];
    TPK_FORMAT_ARGUMENTS(message, sizeof message, format);
    print_notice(app, message);
}

void cli_usage_error(const cli *app, const char *format, ...)
{
    char message[TPK_MESSAGE_SIZE];
    TPK_FORMAT_ARGUMENTS(message, sizeof message, format);
    const char *name = app->command->name;
    print_message(name, message);
    (void)fprintf(stderr, "Usage: %s %s\nSee '%s --help'.\n", name, app->command->usage, name);
    exit(CLI_EXIT_USAGE);
}

/* A closed standard stream's number would go to the next file opened, and messages into that file.
 * Its stand-in is opened the wrong way round, so that using it still fails. */
static void reserve_standard_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0 &&
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) != stream) {
            exit(CLI_EXIT_FAILURE);
        }
    }
}

void cli_open_console(cli *app)
{
    reserve_standard_streams();
    tpk_widen_pipe(STDOUT_FILENO);
    app->started = now();
    app->progress_due = PROGRESS_INTERVAL;
    app->read.hooks = (tpk_hooks){.notice = print_notice, .context = app, .cancel = &caught_signal};
    if (cli_is_terminal(STDERR_FILENO)) {
        app->read.hooks.progress = show_bytes_read;
    }
    /* A closed pipe ends us quietly even if the parent ignores that; a size limit is an error. */
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_IGN);
}

tpk_status cli_print(cli *app, tpk_buffer *text, tpk_error *error)
{
    if (text->failed) {
        return tpk_fail_memory(error);
    }
    erase_progress(app);
    const size_t size = text->size;
    text->size = 0;
    for (size_t done = 0; done < size;) {
        const ssize_t put = write(STDOUT_FILENO, text->data + done, size - done);
        if (put < 0) {
            TPK_TRY(tpk_check_cancel(&app->read.hooks, error));
            return tpk_fail_system(error, "standard output", "write");
        }
        done += (size_t)put;
    }
    return TPK_OK;
}

int cli_finish(cli *app, tpk_status status, const tpk_error *error)
{
    const bool failed = status != TPK_OK && status != TPK_END;
    erase_progress(app);
    if (failed) {
        print_message(app->command->name, error->message);
    }
    free(app->operands);
    for (size_t i = 0; i < CLI_LISTS; i++) {
        tpk_buffer_free(&app->lists[i]);
    }
    tpk_buffer_free(&app->temp_dir);
    if (caught_signal != 0) {
        end_by_signal(caught_signal);
    }
    return !failed ? EXIT_SUCCESS : status == TPK_ERROR_USAGE ? CLI_EXIT_USAGE : CLI_EXIT_FAILURE;
}
