/* A whole per-thread trace in memory, thread by thread. */
#ifndef TPK_THREADS_TABLE_H
#define TPK_THREADS_TABLE_H

#include <tracepack/reader.h>

typedef struct tpk_table_thread {
    uint64_t id;
    uint64_t block_id, warp_id, local_id; /* of its first access */
    size_t first, count;                  /* its accesses */
} tpk_table_thread;

/* What the accesses of one static instruction share. */
typedef struct tpk_table_site {
    uint64_t pc;
    uint32_t size;
    uint32_t is_write;
} tpk_table_site;

typedef struct tpk_thread_table {
    tpk_table_thread *threads; /* in order of first appearance */
    size_t thread_count;
    tpk_table_site *sites;
    size_t site_count;
    uint64_t *addresses; /* this and the next: one for each access */
    uint32_t *site_of;
    size_t access_count;
    size_t longest; /* the most accesses of one thread */
} tpk_thread_table;

/* Reads the rest of a per-thread trace, or of a GPU trace with one kernel. The table must be freed
 * even after a failure. */
TPK_MUST_USE tpk_status tpk_thread_table_read(tpk_thread_table *table, tpk_reader *reader,
                                              tpk_error *error);

void tpk_thread_table_free(tpk_thread_table *table);

#endif
