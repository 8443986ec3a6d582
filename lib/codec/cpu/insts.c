/* The model of instruction traces. Each access is a visit of its own, after its instruction's. */
#include "codec/cpu/coder.h"
#include "util/error.h"

enum { KEY_TYPE = KEY_SHAPE + 1, KEY_ENCODING, KEY_BYTES, KEY_NODE_AND_FLAGS = KEY_BYTES + 2 };
enum { KEY_SIZE = KEY_SHAPE + 1, KEY_FLAGS, KEY_PLACE };

enum {
    PRESENT_BITS = 2 * TPK_INST_HAS_BYTES - 1,
    SHAPE_MORE = 1 << 9, /* an access follows */
    SHAPE_ACCESS = 1 << 10,
    SHAPE_LENGTH_SHIFT = 11,
    LONGEST_IN_KEY = 16, /* longer instruction bytes go in a column, and have this length + 1 */
    DISTINCT_PLACES = 64,
    ACCESS_BYTES = 80 /* the most that an access adds to the columns */
};

typedef struct inst_state {
    tpk_cpu_coder coder;
    tpk_cpu_inst insts[DECODED_RECORDS];
    uint8_t bytes[DECODED_RECORDS][LONGEST_IN_KEY];
    tpk_cpu_access accesses[DECODED_LISTS + TPK_MAX_LIST_LENGTH];
} inst_state;

static void put_access(tpk_cpu_coder *coder, tpk_buffer *columns, const tpk_cpu_inst *inst,
                       uint32_t place)
{
    const tpk_cpu_access *access = &inst->accesses[place];
    const tpk_site_key key = {{
        [KEY_PC] = inst->pc,
        [KEY_ID] = inst->cpu_id,
        [KEY_SHAPE] = SHAPE_ACCESS | (place + 1 < inst->access_count ? SHAPE_MORE : 0) |
                      (access->present & TPK_ACCESS_HAS_FLAGS) << SHAPE_PRESENT_SHIFT,
        [KEY_SIZE] = access->size,
        [KEY_FLAGS] = access->flags,
        [KEY_PLACE] = place < DISTINCT_PLACES ? place : DISTINCT_PLACES,
    }};
    tpk_visit visit = tpk_put_visit(coder, columns, &key);
    tpk_put_address(&visit, access->address);
    tpk_end_put(&visit);
}

static void put_inst(tpk_cpu_coder *coder, tpk_buffer *columns, const tpk_cpu_inst *inst)
{
    const size_t length =
        inst->bytes.size <= LONGEST_IN_KEY ? inst->bytes.size : LONGEST_IN_KEY + 1;
    tpk_site_key key = {{
        [KEY_PC] = inst->pc,
        [KEY_ID] = inst->cpu_id,
        [KEY_SHAPE] = tpk_shape_of(inst->present & PRESENT_BITS, inst->unknown, inst->layout) |
                      (inst->access_count > 0 ? SHAPE_MORE : 0) | length << SHAPE_LENGTH_SHIFT,
        [KEY_TYPE] = inst->type,
        [KEY_ENCODING] = inst->encoding,
        [KEY_NODE_AND_FLAGS] = inst->node_id | (uint64_t)inst->flags << 32,
    }};
    if (length > 0 && length <= LONGEST_IN_KEY) {
        memcpy(&key.words[KEY_BYTES], inst->bytes.data, length);
    }
    tpk_visit visit = tpk_put_visit(coder, columns, &key);
    if (inst->present & TPK_INST_HAS_TICK) {
        tpk_put_time(&visit, inst->tick - coder->tick);
        coder->tick = inst->tick;
    }
    if (length > LONGEST_IN_KEY) {
        tpk_put_string(&visit, inst->bytes);
    }
    tpk_put_string(&visit, inst->unknown);
    tpk_put_string(&visit, inst->layout);
    tpk_end_put(&visit);
    for (uint32_t place = 0; place < inst->access_count; place++) {
        put_access(coder, columns, inst, place);
    }
}

static tpk_status encode(void *state, const void *records, size_t count, tpk_buffer *columns,
                         tpk_error *error)
{
    const tpk_cpu_inst *insts = records;
    size_t stored = 0;
    if (!tpk_cpu_coder_start(state, sizeof(tpk_site), true)) {
        return tpk_fail_memory(error);
    }
    for (const tpk_cpu_inst *inst = insts; inst < insts + count; inst++) {
        if (inst->access_count > TPK_MAX_LIST_LENGTH) {
            return tpk_fail(error, TPK_ERROR_UNSUPPORTED,
                            "an instruction has more than 65535 accesses");
        }
        TPK_TRY(tpk_cpu_charge(&stored,
                               inst->bytes.size + inst->unknown.size + inst->layout.size +
                                   ACCESS_BYTES * (size_t)inst->access_count,
                               error));
        put_inst(state, columns, inst);
    }
    return TPK_OK;
}

TPK_INLINE uint32_t get_accesses(tpk_cpu_coder *coder, tpk_span *columns, tpk_cpu_access *accesses)
{
    for (uint32_t place = 0; place < TPK_MAX_LIST_LENGTH; place++) {
        const tpk_visit visit = tpk_get_visit(coder, columns, tpk_get_misses(coder, columns), true);
        const uint64_t *key = visit.site->key.words;
        accesses[place] = (tpk_cpu_access){.address = tpk_get_address(&visit),
                                           .size = (uint32_t)key[KEY_SIZE],
                                           .flags = (uint32_t)key[KEY_FLAGS],
                                           .present = key[KEY_SHAPE] >> SHAPE_PRESENT_SHIFT &
                                                      TPK_ACCESS_HAS_FLAGS};
        tpk_end_get(&visit);
        if ((key[KEY_SHAPE] & SHAPE_MORE) == 0) {
            return place + 1;
        }
    }
    columns[COLUMN_MISSES].failed = true;
    return TPK_MAX_LIST_LENGTH;
}

/* Says whether accesses follow. The bytes are copied, as the dictionary may be emptied. */
TPK_INLINE bool get_inst(tpk_cpu_coder *coder, tpk_span *columns, tpk_cpu_inst *inst,
                         uint8_t *bytes)
{
    const tpk_visit visit = tpk_get_visit(coder, columns, tpk_get_misses(coder, columns), true);
    const uint64_t *key = visit.site->key.words;
    const uint64_t length = key[KEY_SHAPE] >> SHAPE_LENGTH_SHIFT;
    inst->pc = key[KEY_PC];
    inst->cpu_id = (uint32_t)key[KEY_ID];
    inst->present = key[KEY_SHAPE] >> SHAPE_PRESENT_SHIFT & PRESENT_BITS;
    inst->type = (uint32_t)key[KEY_TYPE];
    inst->encoding = (uint32_t)key[KEY_ENCODING];
    inst->node_id = (uint32_t)key[KEY_NODE_AND_FLAGS];
    inst->flags = (uint32_t)(key[KEY_NODE_AND_FLAGS] >> 32);
    inst->tick = 0;
    if (inst->present & TPK_INST_HAS_TICK) {
        coder->tick += tpk_get_time(&visit);
        inst->tick = coder->tick;
    }
    memcpy(bytes, &key[KEY_BYTES], LONGEST_IN_KEY);
    inst->bytes = length <= LONGEST_IN_KEY ? (tpk_bytes){bytes, length}
                                           : tpk_get_counted(&columns[COLUMN_BYTES]);
    tpk_get_strings(&visit, &inst->unknown, &inst->layout);
    tpk_end_get(&visit);
    return (key[KEY_SHAPE] & SHAPE_MORE) != 0;
}

TPK_CLONED static size_t decode(void *opaque, tpk_span *columns, size_t remaining,
                                const void **records)
{
    inst_state *state = opaque;
    size_t count = 0;
    if (!tpk_cpu_coder_start(&state->coder, sizeof(tpk_site), false)) {
        return 0;
    }
    for (size_t listed = 0; count < remaining && count < DECODED_RECORDS && listed <= DECODED_LISTS;
         count++) {
        tpk_cpu_inst *inst = &state->insts[count];
        const bool more = get_inst(&state->coder, columns, inst, state->bytes[count]);
        inst->accesses = state->accesses + listed;
        inst->access_count =
            more ? get_accesses(&state->coder, columns, state->accesses + listed) : 0;
        listed += inst->access_count;
    }
    *records = state->insts;
    return count;
}

static const tpk_column_spec specs[] = {TPK_SHARED_COLUMN_SPECS("ticks"),
                                        TPK_CHANNEL_SPECS("processors")};

const tpk_model tpk_model_cpu_inst = {.feature = "cpu-instructions",
                                      .columns = specs,
                                      .column_count = TPK_COUNT_OF(specs),
                                      .state_size = sizeof(inst_state),
                                      .encode = encode,
                                      .flush = tpk_cpu_coder_flush,
                                      .decode = decode,
                                      .release = tpk_cpu_coder_release};
