#include "cpu/graph.h"

#include <stdlib.h>

#include "util/bits.h"

enum { PLACES_PER_NODE = 4, MAX_EDGE_BYTES = 1 << 28 };

bool cpu_graph_init(struct cpu_graph *graph, uint32_t capacity)
{
    const unsigned bucket_bits = tpk_bit_width(capacity) + 2;
    const uint32_t places = PLACES_PER_NODE * capacity;
    *graph = (struct cpu_graph){
        .nodes = calloc(capacity, sizeof *graph->nodes),
        .buckets = calloc(bit(bucket_bits), sizeof *graph->buckets),
        .bucket_mask = bit(bucket_bits) - 1,
        .bucket_bits = bucket_bits,
        .order = calloc(places, sizeof *graph->order),
        .in_flight = calloc(places / 64 + 1, sizeof *graph->in_flight),
        .order_capacity = places,
        .oldest_in_flight = UINT64_MAX,
    };
    graph->unused_node = graph->nodes;
    return graph->nodes != NULL && graph->buckets != NULL && graph->order != NULL &&
           graph->in_flight != NULL;
}

void cpu_graph_free(struct cpu_graph *graph)
{
    free(graph->nodes);
    free(graph->buckets);
    free(graph->order);
    free(graph->in_flight);
    tpk_arena_free(&graph->edge_memory);
}

bool cpu_graph_make_edge(struct cpu_graph *graph)
{
    if (graph->edge_memory.total < MAX_EDGE_BYTES) {
        graph->free_edges = tpk_arena_take(&graph->edge_memory, sizeof *graph->free_edges);
    }
    if (graph->free_edges != NULL) {
        graph->free_edges->next = NULL;
    }
    return graph->free_edges != NULL;
}

void cpu_graph_close_gaps(struct cpu_graph *graph)
{
    uint32_t kept = 0;
    for (uint32_t place = 0; place < graph->order_size; place++) {
        struct cpu_node *node = graph->order[place];
        if (node != NULL) {
            const uint64_t flies = graph->in_flight[place / 64] >> place % 64 & 1;
            graph->in_flight[place / 64] &= ~bit(place % 64);
            graph->in_flight[kept / 64] |= flies << kept % 64;
            node->place = kept;
            graph->order[kept++] = node;
        }
    }
    graph->order_size = kept;
}
