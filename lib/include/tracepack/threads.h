/* The record of a per-thread memory trace: one row of `rw,baseaddr,size,gtid,tgid,wid,ltid,pc`. */
#ifndef TRACEPACK_THREADS_H
#define TRACEPACK_THREADS_H

#include <tracepack/base.h>

TPK_BEGIN_DECLS

enum { TPK_MAX_EXTRA_COLUMNS_SIZE = 1 << 15 /* bytes in one row */ };

/* One access by one thread. There is no time: a thread's order is the order of its records. */
typedef struct tpk_thread_access {
    uint64_t address, pc;
    uint64_t thread_id; /* gtid: names the thread in the whole trace */
    uint64_t block_id;  /* tgid */
    uint64_t warp_id;   /* wid */
    uint64_t local_id;  /* ltid: the thread within its block or warp */
    uint32_t size;      /* bytes */
    bool is_write;
    /* The row's further columns as CSV text with a comma before each, such as `,7,"a,b"`. */
    tpk_bytes extra_columns;
} tpk_thread_access;

/* Numbers the accesses of each thread. Its memory grows with the number of threads. */
typedef struct tpk_thread_counter tpk_thread_counter;

/* On failure *counter is NULL. */
TPK_API TPK_MUST_USE tpk_status tpk_thread_counter_create(tpk_thread_counter **counter,
                                                          tpk_error *error);

/* Counts one access, and gives its position in its thread: 0 for the first. */
TPK_API TPK_MUST_USE tpk_status tpk_thread_counter_next(tpk_thread_counter *counter,
                                                        uint64_t thread_id, uint64_t *position,
                                                        tpk_error *error);

/* NULL is allowed. */
TPK_API void tpk_thread_counter_free(tpk_thread_counter *counter);

struct tpk_reader;

/* Reads the rest of a per-thread trace, before or after its stream record, and opens it as a
 * seekable GPU trace of one kernel. Block and warp ids group the threads into warps, and the n-th
 * access that each of a warp's threads makes at one pc becomes one LDG or STG. `reader` stays the
 * caller's and may be closed at once. Memory grows with the trace. On failure *grouped is NULL. */
TPK_API TPK_MUST_USE tpk_status tpk_reader_group_threads(struct tpk_reader *reader,
                                                         const tpk_hooks *hooks,
                                                         struct tpk_reader **grouped,
                                                         tpk_error *error);

TPK_END_DECLS

#endif
