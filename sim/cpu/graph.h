/* The nodes of an elastic trace that have been read and have not finished. Its size is fixed by the
 * window, however long one node waits. */
#ifndef SIM_CPU_GRAPH_H
#define SIM_CPU_GRAPH_H

#include <tracepack/cpu.h>

#include "util/buffer.h"

/* Nodes and edges are numbered from 1; 0 means none. */
struct cpu_node {
    uint64_t sequence;
    uint64_t rob_number;
    uint64_t delay;
    uint64_t address, pc;
    uint32_t size, flags, weight;
    uint32_t waiting_parents;
    uint32_t first_edge, last_edge, child_count;
    uint32_t chain;        /* the next node of its hash bucket, or of the free list */
    uint32_t next_stalled; /* the core's own */
    uint32_t place;        /* in `order` */
    uint8_t type;
    bool is_sent; /* a load that waits for its response */
};

struct cpu_edge {
    uint32_t child;
    uint32_t next;
    bool ends_on_sending; /* an order dependency of anything but a store, on an unsent parent */
};

struct cpu_graph {
    struct cpu_node *nodes;
    uint32_t size, used_nodes, free_node;
    uint32_t *buckets; /* by sequence number */
    unsigned bucket_shift;
    tpk_buffer edges;
    uint32_t free_edge;
    uint64_t most_children;

    /* Nodes in program order, with 0 for each that has gone, and a bit for each in flight. */
    uint32_t *order;
    uint64_t *in_flight;
    uint32_t order_size, order_capacity;
    uint32_t in_flight_count;
    uint64_t oldest_in_flight; /* its ROB number; UINT64_MAX if there is none */
};

/* Returns false if memory runs out. A zeroed graph can be freed. */
bool cpu_graph_init(struct cpu_graph *graph, uint32_t capacity);
void cpu_graph_free(struct cpu_graph *graph);

bool cpu_graph_has(const struct cpu_graph *graph, uint64_t sequence);

/* Adds the youngest node, with an edge from each of its parents that is still here. The caller
 * sets its delay. Returns NULL if memory runs out. */
struct cpu_node *cpu_graph_add(struct cpu_graph *graph, const tpk_node *record,
                               uint64_t rob_number);

static inline struct cpu_edge *cpu_graph_edge(const struct cpu_graph *graph, uint32_t edge)
{
    return (struct cpu_edge *)graph->edges.data + edge;
}

/* Gives a node its place in the ROB. */
static inline void cpu_graph_occupy(struct cpu_graph *graph, const struct cpu_node *node)
{
    graph->in_flight[node->place / 64] |= UINT64_C(1) << node->place % 64;
    graph->in_flight_count++;
    if (node->rob_number < graph->oldest_in_flight) {
        graph->oldest_in_flight = node->rob_number;
    }
}

void cpu_graph_vacate(struct cpu_graph *graph, const struct cpu_node *node);

/* Removes a node that is no longer in flight, and its edges. */
void cpu_graph_remove(struct cpu_graph *graph, struct cpu_node *node);

#endif
