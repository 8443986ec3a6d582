/* Analyses of a whole trace. Each reads a reader from its start to its end; the reader stays the
 * caller's. A report is the caller's to free, and is NULL on failure. Options may be NULL.
 * An analysis that can use no record of the trace fails. Afterwards, tpk_reader_info() says what
 * the trace, and so the report, lacks. */
#ifndef TRACEPACK_ANALYSIS_H
#define TRACEPACK_ANALYSIS_H

#include <tracepack/reader.h>

TPK_BEGIN_DECLS

enum { TPK_MAX_WAYS = 64 };

struct tpk_mix;

/* Zero means the default. */
typedef struct tpk_analysis_options {
    /* Bytes, a power of two. By default 128 for a GPU's traces and 64 for others, but 1 for
     * distances between threads by address. */
    uint64_t line_size;
    tpk_gem5_version gem5_version; /* by default the reader's */
    uint32_t unknown_command;      /* what a packet's `u` stands for; by default it is no access */
    unsigned threads;              /* default 1; never changes a result */
    tpk_hooks hooks;
    const char *temp_dir; /* as in tpk_read_options */
    /* For the mix: is given each launch as it ends, and the report then keeps none. The rows last
     * until it returns, and all text as long as the report. */
    tpk_status (*take_kernel)(void *context, const struct tpk_mix *mix, tpk_error *error);
    void *take_context;
    /* For reuse. */
    uint64_t ways;   /* bit n - 1 asks for the curve of n-way caches, of up to 2^20 lines */
    uint64_t window; /* accesses in each of the working set's; by default there are up to 64 */
    bool unified;    /* fetches and data count together */
} tpk_analysis_options;

/* The instruction mix */

/* One opcode, packet command or node type; or one class of them. */
typedef struct tpk_mix_row {
    const char *name;
    const char *class_name; /* NULL in a class's own row */
    uint64_t count;
    uint64_t lanes; /* active ones, summed; 0 outside GPU traces, like all counts of lanes */
} tpk_mix_row;

typedef struct tpk_mix {
    uint64_t kernel_id;
    const char *kernel_name; /* NULL in the total */
    uint64_t count, lanes;
    uint64_t divergent; /* instructions with fewer active lanes than their warp has threads */
    uint64_t with_lanes[TPK_WARP_SIZE + 1]; /* instructions by their number of active lanes */
    const tpk_mix_row *opcodes, *classes;   /* most frequent first */
    size_t opcode_count, class_count;
} tpk_mix;

typedef struct tpk_mix_report {
    tpk_record_type counted; /* TPK_RECORD_GPU_INST for a per-thread trace too */
    tpk_mix total;
    const tpk_mix *kernels; /* one for each launch */
    size_t kernel_count;
    const char *unit; /* of its counts, such as "packets" */
} tpk_mix_report;

TPK_API TPK_MUST_USE tpk_status tpk_analyze_mix(tpk_reader *reader,
                                                const tpk_analysis_options *options,
                                                tpk_mix_report **report, tpk_error *error);
TPK_API void tpk_mix_report_free(tpk_mix_report *report);

/* Memory behaviour by pc */

/* The most frequent of some differences between addresses. Past 1,024 distinct ones the rarest are
 * forgotten, so `count` can then be too low. */
typedef struct tpk_stride {
    int64_t bytes;
    uint64_t count; /* how often it was seen; 0 if none was */
    uint64_t total; /* the chances to see it */
} tpk_stride;

/* One instruction in one space, over all launches of a kernel name. */
typedef struct tpk_memory_row {
    const char *kernel_name; /* NULL in a CPU's trace */
    const char *opcode;
    const char *space; /* "global", "local", "shared", or "memory" in a CPU's trace */
    uint64_t pc;
    bool has_pc;
    uint64_t kernel_id; /* of the first launch that ran it */
    uint64_t requests;
    uint64_t lanes;
    uint64_t sectors;
    uint64_t least_sectors;  /* that could hold each request's bytes */
    uint64_t shared_cycles;  /* as the simulator counts them */
    uint64_t bank_conflicts; /* those past the least that could carry each request's bytes */
    tpk_stride lane_stride;  /* from one lane to the next, in requests with two or more */
    tpk_stride step;         /* from one request to the next; on a GPU, within a warp */
    uint32_t source_line;    /* 0 if unknown */
    /* Of a CPU: lines that miss in the two caches below, and requests that span lines. */
    uint64_t l1_misses, l2_misses, splits;
} tpk_memory_row;

/* The LRU caches by which a CPU's instructions are ranked, with a separate L1 for fetches. */
enum {
    TPK_RANKING_L1_SIZE = 32 << 10,
    TPK_RANKING_L1_WAYS = 8,
    TPK_RANKING_L2_SIZE = 1 << 20,
    TPK_RANKING_L2_WAYS = 16,
    TPK_RANKING_L2_WEIGHT = 10
};

/* What rows are sorted by: on a GPU excess sectors plus bank conflicts, and on a CPU L1 misses plus
 * weighted L2 misses. */
TPK_API uint64_t tpk_memory_cost(const tpk_memory_row *row);

/* Distinct global memory. */
typedef struct tpk_footprint {
    uint64_t sectors, lines;
} tpk_footprint;

typedef struct tpk_memory_report {
    bool has_warps; /* not a CPU's trace */
    uint64_t line_size;
    tpk_footprint touched, read, written;
    const tpk_memory_row *rows; /* costliest first */
    size_t row_count;
    tpk_memory_row total; /* the rows' counts, summed */
} tpk_memory_report;

TPK_API TPK_MUST_USE tpk_status tpk_analyze_memory(tpk_reader *reader,
                                                   const tpk_analysis_options *options,
                                                   tpk_memory_report **report, tpk_error *error);
TPK_API void tpk_memory_report_free(tpk_memory_report *report);

/* Reuse distances */

typedef struct tpk_cache_point {
    uint32_t ways, sets; /* a line's set is its number modulo `sets`, a power of two */
    uint64_t misses;
} tpk_cache_point;

typedef struct tpk_window {
    uint64_t first, accesses;
    uint64_t lines;     /* distinct ones: the working set */
    uint64_t footprint; /* distinct lines from the start of the trace to the window's end */
} tpk_window;

/* An access's distance is the number of other lines touched since its line last was. A fully
 * associative LRU cache of n lines hits exactly the accesses with a distance below n. */
typedef struct tpk_reuse_report {
    uint64_t line_size;
    uint64_t accesses;
    uint64_t lines;         /* distinct ones, and so the first accesses, which have no distance */
    const uint64_t *counts; /* by distance; the last is not 0 */
    size_t distance_count;
    const tpk_cache_point *caches; /* by ways, then by sets */
    size_t cache_count;
    const tpk_window *windows;
    size_t window_count;
    /* The figures above are the data's, and these the instruction fetches'; NULL if there are none.
     * In a trace of nothing but fetches, it points to this report. */
    const struct tpk_reuse_report *fetches;
} tpk_reuse_report;

TPK_API TPK_MUST_USE tpk_status tpk_analyze_reuse(tpk_reader *reader,
                                                  const tpk_analysis_options *options,
                                                  tpk_reuse_report **report, tpk_error *error);
TPK_API void tpk_reuse_report_free(tpk_reuse_report *report);

/* Of a fully associative LRU cache. It takes time in proportion to `lines`. */
TPK_API uint64_t tpk_reuse_misses(const tpk_reuse_report *report, uint64_t lines);

/* Distances between threads */

enum { TPK_MAX_GROUP_SIZE = 1024 };

/* 128 bits, in two's complement where it has a sign. */
typedef struct tpk_wide {
    uint64_t low, high;
} tpk_wide;

/* A text by value, to be used as tpk_wide_text(n).text within one statement. */
typedef struct tpk_figure_text {
    char text[80];
} tpk_figure_text;

/* Every sum is far below 2^127, so these take all as signed. */
TPK_API tpk_figure_text tpk_wide_text(tpk_wide value);
TPK_API double tpk_wide_value(tpk_wide value);
/* As Python prints the quotient, but with every whole digit where a double would lose some. */
TPK_API tpk_figure_text tpk_average_text(tpk_wide sum, uint64_t count);

typedef enum tpk_alignment {
    TPK_ALIGN_POSITION, /* the k-th access of one thread goes with the k-th of another */
    TPK_ALIGN_PC        /* the k-th access at each pc does */
} tpk_alignment;

typedef enum tpk_metric {
    TPK_METRIC_ADDRESS, /* summed differences of aligned lines; a missing access is at line 0 */
    TPK_METRIC_LINES    /* the number of lines that only one of the two threads touches */
} tpk_metric;

typedef enum tpk_regrouping {
    TPK_REGROUP_NONE,
    TPK_REGROUP_GREEDY, /* the first remaining thread and its nearest remaining ones, repeatedly */
    TPK_REGROUP_KMEANS  /* clusters by address, laid end to end and cut into warps */
} tpk_regrouping;

/* Zero means the default. */
typedef struct tpk_threads_options {
    tpk_analysis_options common;
    uint32_t group_size; /* a thread and its nearest; default 4 */
    tpk_alignment alignment;
    tpk_metric metric;
    tpk_regrouping regrouping;
    uint32_t warp_size;     /* up to TPK_WARP_SIZE, the default */
    uint32_t cluster_count; /* by default one for each warp */
    uint64_t seed;
} tpk_threads_options;

/* In lines. `least` and `greatest` are 0 if there are no accesses. */
typedef struct tpk_address_range {
    uint64_t accesses, least, greatest;
} tpk_address_range;

typedef struct tpk_neighbour {
    tpk_wide distance;
    size_t thread; /* an index into the report's threads */
} tpk_neighbour;

typedef struct tpk_thread_row {
    uint64_t id, accesses;
    tpk_wide distance_to_next;  /* 0 for the last thread, like the next */
    tpk_wide direction_to_next; /* signed: the next thread's lines summed, less this one's */
    uint32_t warp, lane;        /* after regrouping */
    uint32_t cluster;           /* with TPK_REGROUP_KMEANS */
} tpk_thread_row;

/* What the coalescer makes of a grouping. */
typedef struct tpk_transactions {
    uint64_t warps, requests, sectors, lines;
} tpk_transactions;

typedef struct tpk_threads_report {
    uint64_t line_size;
    uint64_t positions; /* of the alignment: what an average divides by */
    tpk_address_range reads, writes;
    const tpk_thread_row *threads; /* in order of first appearance */
    size_t thread_count;
    /* `nearest_count` for each thread in turn: nearest first, and of equals the earlier. */
    const tpk_neighbour *nearest;
    size_t nearest_count;
    /* The rest is set by a regrouping. */
    tpk_transactions before, after;
    uint64_t transaction_line_size; /* the line size, or 128 if that is below a sector */
    size_t cluster_count;
} tpk_threads_report;

/* Takes a per-thread trace, or the global accesses of a GPU trace with one kernel. Holds them all
 * in memory. */
TPK_API TPK_MUST_USE tpk_status tpk_analyze_threads(tpk_reader *reader,
                                                    const tpk_threads_options *options,
                                                    tpk_threads_report **report, tpk_error *error);
TPK_API void tpk_threads_report_free(tpk_threads_report *report);

/* Any analysis as the tables of tpk-analyze's JSON and CSV */

typedef enum tpk_cell_type {
    TPK_CELL_ABSENT,
    TPK_CELL_COUNT,   /* in `number` */
    TPK_CELL_ADDRESS, /* likewise */
    TPK_CELL_DIGITS,  /* in `text`: a number with a sign, a fraction or more than 64 bits */
    TPK_CELL_TEXT
} tpk_cell_type;

typedef struct tpk_cell {
    tpk_cell_type type;
    uint64_t number;
    const char *text;
} tpk_cell;

/* The calls come after the reader has ended, and a failure of either ends the analysis. */
typedef struct tpk_table_visitor {
    const char *only; /* the one table wanted; or NULL */
    /* Starts a table; "summary", of one row, is the first. `columns` is like "pc,requests". Both
     * strings are constants. */
    tpk_status (*table)(void *context, const char *name, const char *columns, tpk_error *error);
    /* Has a cell for each column. They last until it returns. */
    tpk_status (*row)(void *context, const tpk_cell *cells, tpk_error *error);
    void *context;
} tpk_table_visitor;

/* `analysis` is "threads", "mix", "memory" or "reuse"; the last three take options->common. */
TPK_API TPK_MUST_USE tpk_status tpk_analyze_tables(tpk_reader *reader, const char *analysis,
                                                   const tpk_threads_options *options,
                                                   const tpk_table_visitor *visitor,
                                                   tpk_error *error);

TPK_END_DECLS

#endif
