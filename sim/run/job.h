/* What the user asks of the simulator: the inside of a tpk_sim. */
#ifndef SIM_JOB_H
#define SIM_JOB_H

#include <tracepack/sim.h>

#include "output/table.h"
#include "sim.h"
#include "stats/origin.h"

/* What a file holds: a kind of rows (tpk_sim_rows), or one of these. */
enum sim_content {
    SIM_REPORT = TPK_SIM_ROW_KINDS,
    SIM_ACCESS_LOG,
    SIM_TIMELINE,
    SIM_EMITTED,
};

struct sim_file_request {
    unsigned content;
    const char *option; /* that asked for it */
    const char *name;   /* a path, or a URL such as h5://stats.h5?chunking=100 */
    const char *path;
    enum sim_level below; /* SIM_EMITTED: the requests of the first level from this one down */
};

struct sim_input {
    const char *name;
    tpk_reader *reader; /* the caller's; or NULL */
};

struct sim_variant {
    const char *name;
    tpk_buffer settings;
};

enum sim_format { SIM_FORMAT_PRETTY, SIM_FORMAT_ACCELSIM, SIM_FORMAT_UNSET };

#define SIM_TOP_UNSET UINT64_MAX

struct tpk_sim {
    tpk_buffer inputs, files, variants;
    tpk_buffer settings; /* of a run, as sim_setting */
    tpk_buffer sweeps;   /* likewise; values of one name are alternatives */
    const char *baseline, *clock;
    size_t shard, shard_count; /* `shard` counts from 0 */
    uint64_t interval;         /* cycles between dumps */
    uint64_t top, listing;
    enum sim_format format;
    bool was_called_as_accelsim;
    bool reset; /* each dump but the last counts from the one before */
    bool force, cores, compare;
    bool print_config, print_counters, print_policies;
    tpk_arena strings;
    bool failed; /* memory ran out */
    tpk_buffer help;

    /* Of the current or last run. */
    tpk_sim_options options;
    struct sim_table tables[TPK_SIM_ROW_KINDS];
    struct stats_origin said; /* its notices */
};

/* The settings of a run that are not its model's. */
struct sim_choices {
    bool functional, ignores_unknown_options;
    uint64_t warmup; /* UINT64_MAX if it was not given */
    const char *measure, *sample;
};

extern const struct sim_option_table sim_job_options, sim_choice_options;

/* Ends with NULL. */
extern const struct sim_model *const sim_models[];

/* Whether an option is one of the whole job, such as "stats", and so cannot vary in a sweep. */
bool sim_is_job_option(const char *name);

/* Appends the settings in a variant's text, which is cut into pieces that they point to. */
tpk_status sim_read_variant(char *text, tpk_buffer *settings, tpk_error *error);

/* The first file with that content, or NULL. */
const struct sim_file_request *sim_job_file(const tpk_sim *job, unsigned content);

/* Whether it has several points: a sweep, variants, or traces that are not cores. */
bool sim_job_is_sweep(const tpk_sim *job);

/* Whether it prints in that format. A file on standard output takes the place of both. */
bool sim_job_prints(const tpk_sim *job, enum sim_format format);

/* Passes the text to the caller's `print`, and empties it. */
tpk_status sim_job_print(const tpk_sim *job, tpk_buffer *text, tpk_error *error);

/* Simulates every point of a sweep or a suite. */
tpk_status sim_sweep(tpk_sim *job, tpk_error *error);

/* Appends what changed between its two inputs. */
tpk_status sim_compare(tpk_sim *job, tpk_buffer *text, tpk_error *error);

/* Appends what one of the print-... options asks for. */
tpk_status sim_describe(tpk_sim *job, tpk_buffer *text, tpk_error *error);

#endif
