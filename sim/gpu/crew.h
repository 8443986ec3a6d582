/* Threads that share the tasks of one short phase after another.
 *
 * A phase lasts microseconds, so its threads spin for a while before they sleep. The caller works
 * too and takes whatever no other has, so it never waits for a thread to start. It works alone in
 * phases too short to share, and for a while after a thread has lost its core in mid task. Which
 * thread runs a task must therefore not matter. */
#ifndef SIM_GPU_CREW_H
#define SIM_GPU_CREW_H

#include <stdint.h>

typedef struct gpu_crew gpu_crew;

typedef void gpu_task(void *context, unsigned number);

/* One kind of phase. */
typedef struct gpu_phase {
    gpu_task *task;
    void *context;
    uint64_t nanoseconds; /* the longest that it has taken of late */
} gpu_phase;

/* `threads` counts the caller; the others start once there has been enough work. NULL if memory
 * runs out. */
gpu_crew *gpu_crew_create(unsigned threads, unsigned most_tasks);
void gpu_crew_destroy(gpu_crew *crew);

/* Returns when tasks 0 to `count` - 1 are done. `crew` may be NULL, and the caller takes task 0. */
void gpu_crew_run(gpu_crew *crew, gpu_phase *phase, unsigned count);

#endif
