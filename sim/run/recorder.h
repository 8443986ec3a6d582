/* Turns the events of one run into rows of results. A failure is remembered, and ends the run at
 * its next checkpoint. */
#ifndef SIM_RECORDER_H
#define SIM_RECORDER_H

#include "output/access_log.h"
#include "output/outputs.h"
#include "output/timeline.h"
#include "run/rows.h"
#include "stats/accelsim.h"

struct sim_session;

struct sim_launch {
    uint64_t number, id, stream;
    size_t name;
};

/* Start from zero, and set `wanted` with either `outputs` or `take_row`. */
struct sim_recorder {
    unsigned wanted;             /* 1 << rows */
    struct sim_outputs *outputs; /* of a single run */
    /* Of a point of a sweep. */
    void (*take_row)(void *context, tpk_sim_rows rows, const struct stats_layout *layout,
                     const tpk_sim_cell *cells, const double *snapshot);
    void *context;

    struct sim_session *session;
    struct stats_results results;
    struct sim_layouts layouts;
    struct stats_accelsim *accelsim; /* with that format */
    tpk_output *access_log;
    enum sim_log_form log_form;
    struct sim_timeline timeline;
    bool keeps_kernels, takes_samples, has_timeline;

    /* Snapshots, in one allocation. */
    double *now, *at_last_kernel, *at_last_dump, *difference;
    double *extra;                      /* what --sample adds to the model's own counters */
    struct stats_sample earlier, later; /* the last two observations */
    uint64_t next_dump, next_sample;

    tpk_buffer running;         /* a sim_launch for each kernel that has not ended */
    struct stats_kernel kernel; /* the current or last one */
    uint64_t launch;            /* its number */
    const double *own;          /* its counters, if the model gave them */
    /* A kernel's row waits for the next, so that the last one has the notices of the whole run. */
    struct stats_kernel held_kernel;
    double *held;
    bool holds_kernel, held_is_partial;

    tpk_buffer screen;
    tpk_error error;
};

/* Called before the model is created, to tell it what is wanted. */
tpk_status sim_recorder_attach(struct sim_recorder *recorder, struct sim_session *session,
                               tpk_error *error);
/* Called after that. */
tpk_status sim_recorder_start(struct sim_recorder *recorder, tpk_error *error);

/* Notes the counters of a model that advances by windows, once it is settled. */
void sim_recorder_observe(struct sim_recorder *recorder);

/* The cycle of the next dump or sample, or UINT64_MAX; and taking it, with the model settled at
 * that cycle or observed on both sides of it. */
uint64_t sim_recorder_next_due(const struct sim_recorder *recorder);
void sim_recorder_take_due(struct sim_recorder *recorder);

void sim_recorder_begin_kernel(struct sim_recorder *recorder, uint64_t id, const char *name,
                               uint64_t stream);
void sim_recorder_end_kernel(struct sim_recorder *recorder);
/* A launch that the model does not time. `name` is the place of its name. */
void sim_recorder_add_estimate(struct sim_recorder *recorder, const tpk_kernel *kernel, size_t name,
                               const double *own);

void sim_recorder_add_row(struct sim_recorder *recorder, tpk_sim_rows rows,
                          const tpk_sim_cell *cells, const double *snapshot);

bool sim_recorder_failed(const struct sim_recorder *recorder);

/* Adds the rows that wait for the end. */
tpk_status sim_recorder_finish(struct sim_recorder *recorder, tpk_error *error);

void sim_recorder_close(struct sim_recorder *recorder);

#endif
