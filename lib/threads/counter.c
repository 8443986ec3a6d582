/* The position of each access in its thread. */
#include "util/error.h"
#include "util/map.h"
#include <stdlib.h>
#include <tracepack/threads.h>

struct tpk_thread_counter {
    tpk_map accesses_of_thread;
};

tpk_status tpk_thread_counter_create(tpk_thread_counter **counter, tpk_error *error)
{
    *counter = calloc(1, sizeof **counter);
    return *counter != NULL ? TPK_OK : tpk_fail_memory(error);
}

tpk_status tpk_thread_counter_next(tpk_thread_counter *counter, uint64_t thread_id,
                                   uint64_t *position, tpk_error *error)
{
    *position = tpk_map_get(&counter->accesses_of_thread, thread_id);
    if (!tpk_map_put(&counter->accesses_of_thread, thread_id, *position + 1)) {
        return tpk_fail_memory(error);
    }
    return TPK_OK;
}

void tpk_thread_counter_free(tpk_thread_counter *counter)
{
    if (counter != NULL) {
        tpk_map_free(&counter->accesses_of_thread);
        free(counter);
    }
}
