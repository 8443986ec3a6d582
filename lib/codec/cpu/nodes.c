/* The model of elastic traces. */
#include "codec/cpu/coder.h"
#include "util/error.h"
#include <inttypes.h>

enum { KEY_TYPE = KEY_SHAPE + 1, KEY_SIZE, KEY_FLAGS, KEY_ADDRESS_SPACE };

enum { MISS_PAGE = MISS_GROUP, MISS_WEIGHT = 1 << 5, MISS_GAP = 1 << 6, MISS_PARENTS = 1 << 7 };

enum {
    /* Whether there is a weight changes with the path to a pc, so it is no part of the key. */
    PRESENT_BITS = (2 * TPK_NODE_FIRST_LAYOUT - 1) & ~TPK_NODE_HAS_WEIGHT,
    PARENT_SLOTS = 6,
    REMEMBERED_NODES = 4096,
    LINK_SPELLED = REMEMBERED_NODES + 1,
    SHORT_LIST = 8,
    SHORT_COUNTS = SHORT_LIST * SHORT_LIST,
    PAGE_BITS = 12,
    REMEMBERED_PAGES = 4096,
    PARENT_BYTES = 13 /* the most that a parent adds to the columns */
};

typedef struct parent_slot {
    tpk_choices link;
    uint64_t parent; /* the last one */
} parent_slot;

typedef struct node_site {
    tpk_site common;
    tpk_choices weight, gap, counts;
    parent_slot slots[PARENT_SLOTS];
    tpk_choices page;
} node_site;

typedef struct translation {
    uint64_t page;  /* physical, plus 1 */
    uint64_t shift; /* from physical to virtual addresses */
} translation;

typedef struct node_state {
    tpk_cpu_coder coder;
    uint64_t sequence, shift; /* the last ones */
    uint32_t node_count;
    uint64_t sequences[REMEMBERED_NODES];
    uint16_t places[2 * REMEMBERED_NODES]; /* the encoder's index of `sequences` */
    translation pages[REMEMBERED_PAGES];
    tpk_node nodes[DECODED_RECORDS];
    uint64_t parents[DECODED_LISTS + 2 * TPK_MAX_LIST_LENGTH]; /* the encoder's links */
} node_state;

TPK_INLINE parent_slot *slot_of(node_site *site, size_t place)
{
    return &site->slots[place < PARENT_SLOTS ? place : PARENT_SLOTS - 1];
}

TPK_INLINE void note_sequence(node_state *state, uint64_t sequence)
{
    state->sequence = sequence;
    state->sequences[state->node_count++ % REMEMBERED_NODES] = sequence;
}

/* The entry of a physical address's page. A page that is not known starts with the last shift. */
TPK_INLINE translation *translation_of(node_state *state, uint64_t address)
{
    const uint64_t page = address >> PAGE_BITS;
    translation *entry = &state->pages[page % REMEMBERED_PAGES];
    if (entry->page != page + 1) {
        *entry = (translation){page + 1, state->shift};
    }
    return entry;
}

/* A link is 0 for the slot's last parent, N for the Nth record back, or else the negative distance
 * in sequence numbers. Counting records hides the gaps that squashed instructions leave. A distance
 * that wraps into the other meanings is replaced by the parent itself. */
TPK_INLINE uint64_t link_to(const node_state *state, const tpk_visit *visit,
                            const parent_slot *slot, uint64_t sequence, uint64_t parent)
{
    const uint16_t place = state->places[parent % TPK_COUNT_OF(state->places)];
    if (parent == slot->parent) {
        return 0;
    }
    if (state->sequences[place] == parent) {
        return (state->node_count - 1 - place) % REMEMBERED_NODES + 1;
    }
    if (parent - sequence > LINK_SPELLED) {
        return parent - sequence;
    }
    tpk_put_varint(&visit->out[COLUMN_BYTES], parent);
    return LINK_SPELLED;
}

TPK_INLINE uint64_t follow_link(const node_state *state, const tpk_visit *visit,
                                const parent_slot *slot, uint64_t sequence, uint64_t link)
{
    if (TPK_LIKELY(link - 1 < REMEMBERED_NODES)) {
        return state->sequences[(state->node_count - link) % REMEMBERED_NODES];
    }
    if (TPK_UNLIKELY(link == LINK_SPELLED)) {
        return tpk_get_varint(&visit->in[COLUMN_BYTES]);
    }
    return tpk_select(link == 0, slot->parent, sequence + link);
}

/* The counts and all links share one miss bit. */
static tpk_status put_parents(node_state *state, tpk_visit *visit, const tpk_node *node,
                              tpk_error *error)
{
    node_site *site = (node_site *)visit->site;
    const size_t orders = node->order_count;
    const size_t total = orders + node->register_count;
    const uint64_t counts = orders < SHORT_LIST && node->register_count < SHORT_LIST
                                ? orders * SHORT_LIST + node->register_count
                                : SHORT_COUNTS + (orders << 16 | node->register_count);
    uint64_t *links = state->parents;
    bool missed = counts != site->counts.values[0];
    for (size_t i = 0; i < total; i++) {
        const uint64_t parent =
            i < orders ? node->order_parents[i] : node->register_parents[i - orders];
        parent_slot *slot = slot_of(site, i);
        if (parent >= node->sequence) {
            return tpk_fail(error, TPK_ERROR_INPUT,
                            "sequence number %" PRIu64 " cannot depend on %" PRIu64
                            ", which is no earlier",
                            node->sequence, parent);
        }
        links[i] = link_to(state, visit, slot, node->sequence, parent);
        slot->parent = parent;
        missed |= links[i] != slot->link.values[0];
    }
    if (missed) {
        const bool before = (site->common.missed & MISS_PARENTS) != 0;
        tpk_scale *scales = state->coder.scales;
        visit->misses |= MISS_PARENTS;
        tpk_put_choice(TPK_CHANNEL(visit->out, CHANNEL_COUNTS), &scales[CHANNEL_COUNTS],
                       &site->counts, before, counts);
        for (size_t i = 0; i < total; i++) {
            tpk_put_choice(TPK_CHANNEL(visit->out, CHANNEL_PARENTS), &scales[CHANNEL_PARENTS],
                           &slot_of(site, i)->link, before, links[i]);
        }
    }
    return TPK_OK;
}

static void put_addresses(node_state *state, tpk_visit *visit, const tpk_node *node)
{
    node_site *site = (node_site *)visit->site;
    uint64_t physical = 0;
    if (node->present & TPK_NODE_HAS_PHYSICAL_ADDRESS) {
        physical = node->physical_address;
        tpk_put_address(visit, physical);
    }
    if (node->present & TPK_NODE_HAS_VIRTUAL_ADDRESS) {
        translation *entry = translation_of(state, physical);
        state->shift = node->virtual_address - physical;
        tpk_put_predicted(visit, CHANNEL_PAGES, MISS_PAGE, &site->page, site->common.missed,
                          state->shift - entry->shift);
        entry->shift = state->shift;
    }
}

static tpk_status put_node(node_state *state, tpk_buffer *columns, const tpk_node *node,
                           tpk_error *error)
{
    const tpk_site_key key = {{
        [KEY_PC] = node->pc,
        [KEY_SHAPE] = tpk_shape_of(node->present & PRESENT_BITS, node->unknown, node->layout),
        [KEY_TYPE] = node->type,
        [KEY_SIZE] = node->size,
        [KEY_FLAGS] = node->flags,
        [KEY_ADDRESS_SPACE] = node->address_space,
    }};
    tpk_visit visit = tpk_put_visit(&state->coder, columns, &key);
    node_site *site = (node_site *)visit.site;
    const bool weighted = (node->present & TPK_NODE_HAS_WEIGHT) != 0;
    const uint64_t weight = weighted ? node->weight : 0;
    tpk_put_predicted(&visit, CHANNEL_STEPS, MISS_WEIGHT, &site->weight, site->common.missed,
                      weight + weighted);
    tpk_put_predicted(&visit, CHANNEL_STEPS, MISS_GAP, &site->gap, site->common.missed,
                      node->sequence - (state->sequence + 1 + weight));
    tpk_put_time(&visit, node->compute_delay);
    put_addresses(state, &visit, node);
    TPK_TRY(put_parents(state, &visit, node, error));
    tpk_put_string(&visit, node->unknown);
    tpk_put_string(&visit, node->layout);
    tpk_end_put(&visit);
    state->places[node->sequence % TPK_COUNT_OF(state->places)] =
        state->node_count % REMEMBERED_NODES;
    note_sequence(state, node->sequence);
    return TPK_OK;
}

static tpk_status encode(void *opaque, const void *records, size_t count, tpk_buffer *columns,
                         tpk_error *error)
{
    node_state *state = opaque;
    const tpk_node *nodes = records;
    size_t stored = 0;
    if (!tpk_cpu_coder_start(&state->coder, sizeof(node_site), true)) {
        return tpk_fail_memory(error);
    }
    for (const tpk_node *node = nodes; node < nodes + count; node++) {
        if (node->type > TPK_NODE_COMPUTE || node->order_count > TPK_MAX_LIST_LENGTH ||
            node->register_count > TPK_MAX_LIST_LENGTH) {
            return tpk_fail(error, TPK_ERROR_INPUT,
                            "sequence number %" PRIu64
                            " has an unknown type, or a list of more than 65535 parents",
                            node->sequence);
        }
        TPK_TRY(
            tpk_cpu_charge(&stored,
                           node->unknown.size + node->layout.size +
                               PARENT_BYTES * (size_t)(node->order_count + node->register_count),
                           error));
        TPK_TRY(put_node(state, columns, node, error));
    }
    return TPK_OK;
}

/* False if a count or a parent is impossible. */
TPK_INLINE bool get_parents(node_state *state, const tpk_visit *visit, tpk_node *node,
                            uint64_t *parents)
{
    node_site *site = (node_site *)visit->site;
    const unsigned missed = site->common.missed;
    const uint64_t sequence = node->sequence;
    const uint64_t counts =
        tpk_get_predicted(visit, CHANNEL_COUNTS, MISS_PARENTS, &site->counts, missed);
    size_t orders = counts / SHORT_LIST;
    size_t registers = counts % SHORT_LIST;
    if (TPK_UNLIKELY(counts >= SHORT_COUNTS)) {
        orders = (counts - SHORT_COUNTS) >> 16;
        registers = (uint16_t)(counts - SHORT_COUNTS);
        if (orders > TPK_MAX_LIST_LENGTH) {
            return false;
        }
    }
    node->order_count = (uint32_t)orders;
    node->register_count = (uint32_t)registers;
    node->order_parents = parents;
    node->register_parents = parents + orders;
    parent_slot *slot = site->slots;
    for (const uint64_t *end = parents + orders + registers; parents < end; parents++) {
        const uint64_t link =
            tpk_get_predicted(visit, CHANNEL_PARENTS, MISS_PARENTS, &slot->link, missed);
        const uint64_t parent = follow_link(state, visit, slot, sequence, link);
        if (TPK_UNLIKELY(parent >= sequence)) {
            return false;
        }
        *parents = slot->parent = parent;
        slot += slot < &site->slots[PARENT_SLOTS - 1];
    }
    return true;
}

TPK_INLINE void get_addresses(node_state *state, const tpk_visit *visit, tpk_node *node)
{
    node_site *site = (node_site *)visit->site;
    node->physical_address =
        node->present & TPK_NODE_HAS_PHYSICAL_ADDRESS ? tpk_get_address(visit) : 0;
    node->virtual_address = 0;
    if (node->present & TPK_NODE_HAS_VIRTUAL_ADDRESS) {
        translation *entry = translation_of(state, node->physical_address);
        entry->shift +=
            tpk_get_predicted(visit, CHANNEL_PAGES, MISS_PAGE, &site->page, site->common.missed);
        state->shift = entry->shift;
        node->virtual_address = node->physical_address + entry->shift;
    }
}

TPK_INLINE bool get_node(node_state *state, tpk_span *columns, unsigned misses, tpk_node *node,
                         uint64_t *parents)
{
    const tpk_visit visit = tpk_get_visit(&state->coder, columns, misses, false);
    node_site *site = (node_site *)visit.site;
    const uint64_t *key = site->common.key.words;
    const uint64_t weight =
        tpk_get_predicted(&visit, CHANNEL_STEPS, MISS_WEIGHT, &site->weight, site->common.missed);
    node->pc = key[KEY_PC];
    node->present = (key[KEY_SHAPE] >> SHAPE_PRESENT_SHIFT & PRESENT_BITS) |
                    (weight > 0 ? TPK_NODE_HAS_WEIGHT : 0);
    node->type = key[KEY_TYPE] & TPK_NODE_COMPUTE;
    node->size = (uint32_t)key[KEY_SIZE];
    node->flags = (uint32_t)key[KEY_FLAGS];
    node->address_space = (uint32_t)key[KEY_ADDRESS_SPACE];
    node->weight = (uint32_t)(weight - (weight > 0));
    node->sequence =
        state->sequence + 1 + node->weight +
        tpk_get_predicted(&visit, CHANNEL_STEPS, MISS_GAP, &site->gap, site->common.missed);
    node->compute_delay = tpk_get_time(&visit);
    get_addresses(state, &visit, node);
    if (!get_parents(state, &visit, node, parents)) {
        return false;
    }
    tpk_get_strings(&visit, &node->unknown, &node->layout);
    tpk_end_get(&visit);
    note_sequence(state, node->sequence);
    return true;
}

TPK_CLONED static size_t decode(void *opaque, tpk_span *columns, size_t remaining,
                                const void **records)
{
    node_state *state = opaque;
    if (!tpk_cpu_coder_start(&state->coder, sizeof(node_site), false)) {
        return 0;
    }
    const tpk_node *end =
        state->nodes + (remaining < DECODED_RECORDS ? remaining : DECODED_RECORDS);
    tpk_node *node = state->nodes;
    for (uint64_t *parents = state->parents;
         node < end && parents <= state->parents + DECODED_LISTS; node++) {
        const unsigned misses = tpk_get_misses(&state->coder, columns);
        if (!(misses == 0 ? get_node(state, columns, 0, node, parents)
                          : get_node(state, columns, misses, node, parents))) {
            return 0;
        }
        parents += (size_t)node->order_count + node->register_count;
    }
    *records = state->nodes;
    return (size_t)(node - state->nodes);
}

static const tpk_column_spec specs[] = {
    TPK_SHARED_COLUMN_SPECS("delays"), TPK_CHANNEL_SPECS("virtual pages"),
    TPK_CHANNEL_SPECS("weights and gaps"), TPK_CHANNEL_SPECS("parent counts"),
    TPK_CHANNEL_SPECS("parents")};

const tpk_model tpk_model_node = {.feature = "nodes",
                                  .columns = specs,
                                  .column_count = TPK_COUNT_OF(specs),
                                  .state_size = sizeof(node_state),
                                  .encode = encode,
                                  .flush = tpk_cpu_coder_flush,
                                  .decode = decode,
                                  .release = tpk_cpu_coder_release};
