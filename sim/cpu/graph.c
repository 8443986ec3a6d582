#include "cpu/graph.h"

#include <stdlib.h>

#include "memory/bits.h"
#include "util/bits.h"

enum { PLACES_PER_NODE = 4, MAX_EDGES = 1 << 26 };

static size_t in_flight_words(const struct cpu_graph *graph)
{
    return graph->order_capacity / 64 + 1;
}

bool cpu_graph_init(struct cpu_graph *graph, uint32_t capacity)
{
    const unsigned bucket_bits = tpk_bit_width(capacity) + 3;
    *graph = (struct cpu_graph){
        .nodes = calloc(capacity + 1, sizeof *graph->nodes),
        .buckets = calloc(bit(bucket_bits), sizeof *graph->buckets),
        .bucket_shift = 64 - bucket_bits,
        .order = calloc(capacity, PLACES_PER_NODE * sizeof *graph->order),
        .order_capacity = PLACES_PER_NODE * capacity,
        .oldest_in_flight = UINT64_MAX,
    };
    graph->in_flight = calloc(in_flight_words(graph), sizeof *graph->in_flight);
    struct cpu_edge *no_edge = tpk_buffer_extend(&graph->edges, sizeof *no_edge);
    if (no_edge != NULL) {
        *no_edge = (struct cpu_edge){0};
    }
    return no_edge != NULL && graph->nodes != NULL && graph->buckets != NULL &&
           graph->order != NULL && graph->in_flight != NULL;
}

void cpu_graph_free(struct cpu_graph *graph)
{
    free(graph->nodes);
    free(graph->buckets);
    free(graph->order);
    free(graph->in_flight);
    tpk_buffer_free(&graph->edges);
}

static uint32_t *bucket_of(const struct cpu_graph *graph, uint64_t sequence)
{
    return &graph->buckets[sequence * UINT64_C(0x9e3779b97f4a7c15) >> graph->bucket_shift];
}

/* The link that leads to the node; it holds 0 if there is no such node. */
static uint32_t *find_link(const struct cpu_graph *graph, uint64_t sequence)
{
    uint32_t *link = bucket_of(graph, sequence);
    while (*link != 0 && graph->nodes[*link].sequence != sequence) {
        link = &graph->nodes[*link].chain;
    }
    return link;
}

bool cpu_graph_has(const struct cpu_graph *graph, uint64_t sequence)
{
    return *find_link(graph, sequence) != 0;
}

static uint32_t new_edge(struct cpu_graph *graph)
{
    const uint32_t reused = graph->free_edge;
    if (reused != 0) {
        graph->free_edge = cpu_graph_edge(graph, reused)->next;
        return reused;
    }
    const size_t count = graph->edges.size / sizeof(struct cpu_edge);
    if (count == MAX_EDGES || tpk_buffer_extend(&graph->edges, sizeof(struct cpu_edge)) == NULL) {
        graph->edges.failed = true;
        return 0;
    }
    return (uint32_t)count;
}

/* One loop takes both lists, as the end of each is a branch that is hard to predict. */
static uint32_t add_edges(struct cpu_graph *graph, const tpk_node *record, uint32_t child)
{
    uint32_t added = 0;
    for (uint32_t i = 0; i < record->order_count + record->register_count; i++) {
        const bool is_order = i < record->order_count;
        const uint64_t *const lists[] = {record->register_parents, record->order_parents};
        const uint64_t sequence = lists[is_order][i - (record->order_count & all_if(!is_order))];
        const uint32_t index = *find_link(graph, sequence);
        struct cpu_node *parent = &graph->nodes[index];
        /* A parent counts once, so an order dependency hides a register one, as in gem5. */
        if (index == 0 || cpu_graph_edge(graph, parent->last_edge)->child == child) {
            continue;
        }
        const uint32_t edge = new_edge(graph);
        if (edge == 0) {
            break;
        }
        const bool ends_on_sending = is_order & (record->type != TPK_NODE_STORE) & !parent->is_sent;
        *cpu_graph_edge(graph, edge) = (struct cpu_edge){child, 0, ends_on_sending};
        cpu_graph_edge(graph, parent->last_edge)->next = edge;
        parent->first_edge |= edge & (uint32_t)all_if(parent->last_edge == 0);
        parent->last_edge = edge;
        graph->most_children = max64(graph->most_children, ++parent->child_count);
        added++;
    }
    return added;
}

static void close_gaps_in_order(struct cpu_graph *graph)
{
    uint32_t kept = 0;
    for (uint32_t place = 0; place < graph->order_size; place++) {
        const uint32_t index = graph->order[place];
        if (index != 0) {
            const uint64_t flies = graph->in_flight[place / 64] >> place % 64 & 1;
            graph->in_flight[place / 64] &= ~bit(place % 64);
            graph->in_flight[kept / 64] |= flies << kept % 64;
            graph->nodes[index].place = kept;
            graph->order[kept++] = index;
        }
    }
    graph->order_size = kept;
}

struct cpu_node *cpu_graph_add(struct cpu_graph *graph, const tpk_node *record, uint64_t rob_number)
{
    if (graph->order_size == graph->order_capacity) {
        close_gaps_in_order(graph);
    }
    const uint32_t index = graph->free_node != 0 ? graph->free_node : ++graph->used_nodes;
    struct cpu_node *node = &graph->nodes[index];
    graph->free_node = node->chain;
    node->sequence = record->sequence;
    node->rob_number = rob_number;
    node->address = record->physical_address;
    node->pc = record->pc;
    node->size = record->size;
    node->flags = record->flags;
    node->weight = record->weight;
    node->first_edge = node->last_edge = node->child_count = node->next_stalled = 0;
    node->place = graph->order_size;
    node->type = (uint8_t)record->type;
    node->is_sent = false;
    graph->order[graph->order_size++] = index;
    graph->size++;
    node->waiting_parents = add_edges(graph, record, index);

    uint32_t *bucket = bucket_of(graph, record->sequence);
    node->chain = *bucket;
    *bucket = index;
    return graph->edges.failed ? NULL : node;
}

void cpu_graph_vacate(struct cpu_graph *graph, const struct cpu_node *node)
{
    uint32_t word = node->place / 64;
    graph->in_flight[word] &= ~bit(node->place % 64);
    if (--graph->in_flight_count == 0) {
        graph->oldest_in_flight = UINT64_MAX;
    } else if (node->rob_number == graph->oldest_in_flight) {
        while (graph->in_flight[word] == 0) {
            word++;
        }
        const uint32_t oldest = graph->order[64 * word + first_of(graph->in_flight[word])];
        graph->oldest_in_flight = graph->nodes[oldest].rob_number;
    }
}

void cpu_graph_remove(struct cpu_graph *graph, struct cpu_node *node)
{
    /* Without edges this writes to edge 0, whose link is never followed. */
    cpu_graph_edge(graph, node->last_edge)->next = graph->free_edge;
    graph->free_edge =
        node->first_edge | (graph->free_edge & (uint32_t)all_if(node->first_edge == 0));

    uint32_t *link = find_link(graph, node->sequence);
    const uint32_t index = *link;
    *link = node->chain;
    node->chain = graph->free_node;
    graph->free_node = index;
    graph->order[node->place] = 0;
    graph->size--;
}
