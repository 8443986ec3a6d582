#include "gpu/crew.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "memory/bits.h"
#include "util/bits.h"

/* All are nanoseconds, but for the last. */
enum {
    WORK_BEFORE_THREADS = 1000000,
    SHORTEST_SHARED_PHASE = 4000,
    SPIN_BEFORE_YIELDING = 20000,
    SPIN = 2000000,
    LOST_CORE = 1000000, /* a longer wait than this and than the caller's own work suggests one */
    TIME_ALONE_PER_WAIT = 10,
};

typedef struct member {
    _Alignas(TPK_CACHE_LINE) atomic_bool is_open; /* the task of this number waits for a thread */
    gpu_crew *crew;
    pthread_t thread;
} member;

struct gpu_crew {
    _Alignas(TPK_CACHE_LINE) atomic_uint round; /* counts the phases that were shared */
    atomic_uint tasks;
    atomic_bool has_ended;
    const gpu_phase *phase;
    _Alignas(TPK_CACHE_LINE) atomic_uint unfinished;
    atomic_uint sleepers; /* the caller among them */

    _Alignas(TPK_CACHE_LINE) pthread_mutex_t lock;
    pthread_cond_t changed;
    unsigned threads, started;
    uint64_t worked, alone_until;
    member members[];
};

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Until `word` is `value`, or with `is_wanted` false until it is not. */
static void await(gpu_crew *crew, const atomic_uint *word, unsigned value, bool is_wanted)
{
    for (uint64_t start = now(), waited = 0; waited < SPIN; waited = now() - start) {
        if ((*word == value) == is_wanted) {
            return;
        }
        if (waited > SPIN_BEFORE_YIELDING) {
            sched_yield();
        }
    }
    pthread_mutex_lock(&crew->lock);
    crew->sleepers++;
    while ((*word == value) != is_wanted) {
        pthread_cond_wait(&crew->changed, &crew->lock);
    }
    crew->sleepers--;
    pthread_mutex_unlock(&crew->lock);
}

static void wake_sleepers(gpu_crew *crew)
{
    if (crew->sleepers != 0) {
        pthread_mutex_lock(&crew->lock);
        pthread_cond_broadcast(&crew->changed);
        pthread_mutex_unlock(&crew->lock);
    }
}

static void run_task(gpu_crew *crew, unsigned number)
{
    crew->phase->task(crew->phase->context, number);
    if (--crew->unfinished == 0) {
        wake_sleepers(crew);
    }
}

/* Each thread begins at the same task in every phase, whose data its core then still has. It takes
 * the others' tasks from their far end. */
static void take_tasks(gpu_crew *crew, unsigned thread)
{
    const unsigned tasks = crew->tasks;
    const unsigned first = thread * tasks / crew->threads;
    const unsigned own = (thread + 1) * tasks / crew->threads - first;
    for (unsigned i = 0; i < tasks; i++) {
        const unsigned number = (i < own ? first + i : first + own + tasks - 1 - i) % tasks;
        atomic_bool *is_open = &crew->members[number].is_open;
        if (*is_open && atomic_exchange(is_open, false)) {
            run_task(crew, number);
        }
    }
}

static void *work(void *argument)
{
    const member *self = argument;
    gpu_crew *crew = self->crew;
    for (unsigned round = crew->round; !crew->has_ended; round = crew->round) {
        take_tasks(crew, (unsigned)(self - crew->members));
        await(crew, &crew->round, round, false);
    }
    return NULL;
}

gpu_crew *gpu_crew_create(unsigned threads, unsigned most_tasks)
{
    const size_t size = sizeof(gpu_crew) + max64(threads, most_tasks) * sizeof(member);
    gpu_crew *crew = aligned_alloc(TPK_CACHE_LINE, size);
    if (crew != NULL) {
        memset(crew, 0, size);
        pthread_mutex_init(&crew->lock, NULL);
        pthread_cond_init(&crew->changed, NULL);
        /* More threads than cores would only take turns. */
        cpu_set_t cores;
        const bool knows_cores = sched_getaffinity(0, sizeof cores, &cores) == 0;
        crew->threads =
            (unsigned)min64(threads, knows_cores ? (unsigned)CPU_COUNT(&cores) : threads);
    }
    return crew;
}

void gpu_crew_destroy(gpu_crew *crew)
{
    if (crew == NULL) {
        return;
    }
    crew->has_ended = true;
    crew->round++;
    wake_sleepers(crew);
    for (unsigned i = 1; i < crew->started; i++) {
        pthread_join(crew->members[i].thread, NULL);
    }
    pthread_cond_destroy(&crew->changed);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
}

/* The tasks of a thread that cannot start go to the others. Signals stay with the caller. */
static void start_threads(gpu_crew *crew)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (crew->started = 1; crew->started < crew->threads; crew->started++) {
        member *next = &crew->members[crew->started];
        next->crew = crew;
        if (pthread_create(&next->thread, NULL, work, next) != 0) {
            break;
        }
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void share(gpu_crew *crew, const gpu_phase *phase, unsigned count, uint64_t start)
{
    crew->phase = phase;
    crew->tasks = crew->unfinished = count;
    for (unsigned number = 1; number < count; number++) {
        atomic_store_explicit(&crew->members[number].is_open, true, memory_order_release);
    }
    crew->round++;
    wake_sleepers(crew);
    run_task(crew, 0);
    take_tasks(crew, 0);
    const uint64_t done = now();
    await(crew, &crew->unfinished, 0, true);
    const uint64_t waited = now() - done;
    if (waited > LOST_CORE && waited > done - start) {
        crew->alone_until = done + TIME_ALONE_PER_WAIT * waited;
    }
}

void gpu_crew_run(gpu_crew *crew, gpu_phase *phase, unsigned count)
{
    const bool may_share = crew != NULL && count > 1;
    const uint64_t start = may_share ? now() : 0;
    if (may_share && crew->started == 0 && crew->worked > WORK_BEFORE_THREADS) {
        start_threads(crew);
    }
    if (may_share && crew->started > 1 && phase->nanoseconds > SHORTEST_SHARED_PHASE &&
        start > crew->alone_until) {
        share(crew, phase, count, start);
    } else {
        for (unsigned number = 0; number < count; number++) {
            phase->task(phase->context, number);
        }
    }
    if (may_share) {
        const uint64_t taken = now() - start;
        phase->nanoseconds = max64(taken, phase->nanoseconds / 4 * 3);
        crew->worked += taken;
    }
}
