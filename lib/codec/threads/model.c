/* The model of per-thread accesses: its columns and the life of its state. */
#include "codec/threads/predict.h"

/* Where a trace is irregular the columns hold skewed bytes with few repeats, which lz4 leaves as
 * they are. So all of them ask for zstd. */
static const tpk_column_spec columns[COLUMN_COUNT] = {
    [COLUMN_TOKENS] = {"tokens", true},
    [COLUMN_CHANGES] = {"changes", true},
    [COLUMN_THREADS] = {"threads 0", true},
    [COLUMN_THREADS + 1] = {"threads 1", true},
    [COLUMN_THREAD_IDS] = {"thread ids", true},
    [COLUMN_BLOCK_IDS] = {"block ids", true},
    [COLUMN_WARP_IDS] = {"warp ids", true},
    [COLUMN_LOCAL_IDS] = {"local ids", true},
    [COLUMN_SITES] = {"sites", true},
    [COLUMN_PCS] = {"pcs", true},
    [COLUMN_SIZES] = {"sizes", true},
    [COLUMN_ADDRESSES] = {"addresses 0", true},
    [COLUMN_ADDRESSES + 1] = {"addresses 1", true},
    [COLUMN_ADDRESSES + 2] = {"addresses 2", true},
    [COLUMN_ADDRESSES + 3] = {"addresses 3", true},
    [COLUMN_DISTANCES] = {"distances 0", true},
    [COLUMN_DISTANCES + 1] = {"distances 1", true},
    [COLUMN_EXTRA + EXTRA_KINDS] = {"extra kinds", true},
    [COLUMN_EXTRA + EXTRA_TEXT] = {"extra text", true},
    [COLUMN_EXTRA + EXTRA_NUMBERS] = {"extra numbers 0", true},
    [COLUMN_EXTRA + EXTRA_NUMBERS + 1] = {"extra numbers 1", true},
    [COLUMN_EXTRA + EXTRA_NUMBERS + 2] = {"extra numbers 2", true},
    [COLUMN_EXTRA + EXTRA_NUMBERS + 3] = {"extra numbers 3", true},
};

bool tpk_restart_thread_tables(thread_model *model)
{
    static const thread_entry no_thread;
    static const site_entry no_site;
    model->threads.size = model->sites.size = 0;
    model->thread = model->site = 0;
    tpk_put_bytes(&model->threads, &no_thread, sizeof no_thread);
    tpk_put_bytes(&model->sites, &no_site, sizeof no_site);
    tpk_map_clear(&model->thread_of_id);
    tpk_map_clear(&model->site_of_pc);
    return !model->threads.failed && !model->sites.failed;
}

static void release(void *state)
{
    thread_model *model = state;
    tpk_buffer_free(&model->threads);
    tpk_buffer_free(&model->sites);
    tpk_buffer_free(&model->last_extra);
    tpk_map_free(&model->thread_of_id);
    tpk_map_free(&model->site_of_pc);
}

const tpk_model tpk_model_thread_access = {.feature = "thread-accesses",
                                           .columns = columns,
                                           .column_count = COLUMN_COUNT,
                                           .state_size = sizeof(thread_model),
                                           .encode = tpk_encode_thread_accesses,
                                           .decode = tpk_decode_thread_accesses,
                                           .release = release};
