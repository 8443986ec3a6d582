/* The model of packet traces. */
#include "codec/cpu/coder.h"
#include "util/error.h"

enum { KEY_COMMAND = KEY_SHAPE + 1, KEY_SIZE, KEY_FLAGS };
enum { PRESENT_BITS = 2 * TPK_PACKET_UNKNOWN_COMMAND - 1 };

typedef struct packet_state {
    tpk_cpu_coder coder;
    tpk_packet packets[DECODED_RECORDS];
} packet_state;

/* A fetch from a new pc is expected as many blocks away as the pc has moved. */
TPK_INLINE void aim_new_fetch(const tpk_visit *visit)
{
    tpk_site *site = visit->site;
    const uint64_t *key = site->key.words;
    if (TPK_UNLIKELY(site->missed == NEVER_VISITED) &&
        (key[KEY_FLAGS] & TPK_REQUEST_INSTRUCTION_FETCH) != 0) {
        const uint64_t block = 0 - key[KEY_SIZE];
        site->address += (key[KEY_PC] & block) - (visit->coder->predecessor_pc & block);
    }
}

static void put_packet(tpk_cpu_coder *coder, tpk_buffer *columns, const tpk_packet *packet)
{
    const tpk_site_key key = {{
        [KEY_PC] = packet->pc,
        [KEY_ID] = packet->id,
        [KEY_SHAPE] = tpk_shape_of(packet->present & PRESENT_BITS, packet->unknown, packet->layout),
        [KEY_COMMAND] = packet->command,
        [KEY_SIZE] = packet->size,
        [KEY_FLAGS] = packet->flags,
    }};
    tpk_visit visit = tpk_put_visit(coder, columns, &key);
    tpk_put_time(&visit, packet->tick - coder->tick);
    coder->tick = packet->tick;
    aim_new_fetch(&visit);
    tpk_put_address(&visit, packet->address);
    tpk_put_string(&visit, packet->unknown);
    tpk_put_string(&visit, packet->layout);
    tpk_end_put(&visit);
}

static tpk_status encode(void *state, const void *records, size_t count, tpk_buffer *columns,
                         tpk_error *error)
{
    const tpk_packet *packets = records;
    size_t stored = 0;
    if (!tpk_cpu_coder_start(state, sizeof(tpk_site), true)) {
        return tpk_fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        TPK_TRY(tpk_cpu_charge(&stored, packets[i].unknown.size + packets[i].layout.size, error));
        put_packet(state, columns, &packets[i]);
    }
    return TPK_OK;
}

TPK_INLINE void get_packet(tpk_cpu_coder *coder, tpk_span *columns, unsigned misses,
                           tpk_packet *packet)
{
    const tpk_visit visit = tpk_get_visit(coder, columns, misses, true);
    const uint64_t *key = visit.site->key.words;
    packet->pc = key[KEY_PC];
    packet->id = key[KEY_ID];
    packet->present = key[KEY_SHAPE] >> SHAPE_PRESENT_SHIFT & PRESENT_BITS;
    packet->command = (uint32_t)key[KEY_COMMAND];
    packet->size = (uint32_t)key[KEY_SIZE];
    packet->flags = (uint32_t)key[KEY_FLAGS];
    coder->tick += tpk_get_time(&visit);
    packet->tick = coder->tick;
    aim_new_fetch(&visit);
    packet->address = tpk_get_address(&visit);
    tpk_get_strings(&visit, &packet->unknown, &packet->layout);
    tpk_end_get(&visit);
}

TPK_CLONED static size_t decode(void *opaque, tpk_span *columns, size_t remaining,
                                const void **records)
{
    packet_state *state = opaque;
    const size_t count = remaining < DECODED_RECORDS ? remaining : DECODED_RECORDS;
    if (!tpk_cpu_coder_start(&state->coder, sizeof(tpk_site), false)) {
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        const unsigned misses = tpk_get_misses(&state->coder, columns);
        if (misses == 0) {
            get_packet(&state->coder, columns, 0, &state->packets[i]);
        } else {
            get_packet(&state->coder, columns, misses, &state->packets[i]);
        }
    }
    *records = state->packets;
    return count;
}

static const tpk_column_spec specs[] = {TPK_SHARED_COLUMN_SPECS("ticks"),
                                        TPK_CHANNEL_SPECS("requestors")};

const tpk_model tpk_model_packet = {.feature = "packets",
                                    .columns = specs,
                                    .column_count = TPK_COUNT_OF(specs),
                                    .state_size = sizeof(packet_state),
                                    .encode = encode,
                                    .flush = tpk_cpu_coder_flush,
                                    .decode = decode,
                                    .release = tpk_cpu_coder_release};
