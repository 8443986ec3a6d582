/* The nodes of an elastic trace that have been read and have not finished. Its size is fixed by the
 * window, however long one node waits. */
#ifndef SIM_CPU_GRAPH_H
#define SIM_CPU_GRAPH_H

#include <tracepack/cpu.h>

#include "memory/bits.h"
#include "util/arena.h"

struct cpu_edge {
    struct cpu_node *child;
    struct cpu_edge *next;
    bool ends_on_sending; /* an order dependency of anything but a store, on an unsent parent */
};

struct cpu_node {
    uint64_t sequence;
    struct cpu_node *chain; /* the next of its hash bucket, or of the free list */
    struct cpu_edge *edges; /* to its children, oldest first */
    struct cpu_edge **edges_end;
    uint64_t last_child; /* its ROB number, since the node itself may be used again */
    uint64_t rob_number;
    uint32_t waiting_parents;
    uint32_t child_count;
    uint32_t place; /* in `order` */
    uint8_t type;
    bool is_sent; /* a load that waits for its response */

    /* The core's own. */
    uint64_t delay;
    uint64_t address, pc;
    uint32_t size, flags, weight;
    struct cpu_node *next_stalled;
};

struct cpu_graph {
    struct cpu_node *nodes;
    struct cpu_node *unused_node, *free_nodes;
    uint32_t size;
    struct cpu_node **buckets; /* by sequence number */
    uint64_t bucket_mask;
    unsigned bucket_bits;
    tpk_arena edge_memory;
    struct cpu_edge *free_edges;
    uint64_t most_children;

    /* Nodes in program order, with NULL for each that has gone, and a bit for each in flight. */
    struct cpu_node **order;
    uint64_t *in_flight;
    uint32_t order_size, order_capacity;
    uint32_t in_flight_count;
    uint64_t oldest_in_flight; /* its ROB number; UINT64_MAX if there is none */
};

/* Returns false if memory runs out. A zeroed graph can be freed. */
bool cpu_graph_init(struct cpu_graph *graph, uint32_t capacity);
void cpu_graph_free(struct cpu_graph *graph);

/* The slow parts of the calls below. The second returns false if there is no memory for an edge. */
void cpu_graph_close_gaps(struct cpu_graph *graph);
bool cpu_graph_make_edge(struct cpu_graph *graph);

/* Neighbouring numbers never share a bucket, so a search nearly always ends at its first step. */
static inline struct cpu_node **cpu_graph_bucket(const struct cpu_graph *graph, uint64_t sequence)
{
    const uint64_t folded = sequence + (sequence >> 31);
    return &graph->buckets[(folded + (folded >> graph->bucket_bits)) & graph->bucket_mask];
}

/* The link that leads to a node; it holds NULL if there is no such node. */
static inline struct cpu_node **cpu_graph_find(const struct cpu_graph *graph, uint64_t sequence)
{
    struct cpu_node **link = cpu_graph_bucket(graph, sequence);
    while (*link != NULL && (*link)->sequence != sequence) {
        link = &(*link)->chain;
    }
    return link;
}

static inline bool cpu_graph_add_edges(struct cpu_graph *graph, struct cpu_node *child,
                                       const uint64_t *parents, uint32_t count,
                                       bool ends_on_sending)
{
    for (uint32_t i = 0; i < count; i++) {
        struct cpu_node *parent = *cpu_graph_find(graph, parents[i]);
        /* A parent counts once, so an order dependency hides a register one, as in gem5. */
        if (parent == NULL || parent->last_child == child->rob_number) {
            continue;
        }
        if (graph->free_edges == NULL && !cpu_graph_make_edge(graph)) {
            return false;
        }
        struct cpu_edge *edge = graph->free_edges;
        graph->free_edges = edge->next;
        *edge = (struct cpu_edge){child, NULL, ends_on_sending & !parent->is_sent};
        *parent->edges_end = edge;
        parent->edges_end = &edge->next;
        parent->last_child = child->rob_number;
        graph->most_children = max64(graph->most_children, ++parent->child_count);
        child->waiting_parents++;
    }
    return true;
}

/* Adds the youngest node, with an edge from each of its parents that is still here. Returns NULL if
 * memory runs out. */
static inline struct cpu_node *cpu_graph_add(struct cpu_graph *graph, const tpk_node *record,
                                             uint64_t rob_number)
{
    if (graph->order_size == graph->order_capacity) {
        cpu_graph_close_gaps(graph);
    }
    struct cpu_node *node = graph->free_nodes != NULL ? graph->free_nodes : graph->unused_node++;
    graph->free_nodes = node->chain;
    node->sequence = record->sequence;
    node->edges = NULL;
    node->edges_end = &node->edges;
    node->last_child = 0;
    node->rob_number = rob_number;
    node->waiting_parents = node->child_count = 0;
    node->place = graph->order_size++;
    node->type = (uint8_t)record->type;
    node->is_sent = false;
    graph->order[node->place] = node;
    graph->size++;
    if (!cpu_graph_add_edges(graph, node, record->order_parents, record->order_count,
                             record->type != TPK_NODE_STORE) ||
        !cpu_graph_add_edges(graph, node, record->register_parents, record->register_count,
                             false)) {
        return NULL;
    }
    struct cpu_node **bucket = cpu_graph_bucket(graph, record->sequence);
    node->chain = *bucket;
    *bucket = node;
    return node;
}

/* Gives a node its place in the ROB. */
static inline void cpu_graph_occupy(struct cpu_graph *graph, const struct cpu_node *node)
{
    graph->in_flight[node->place / 64] |= bit(node->place % 64);
    graph->in_flight_count++;
    graph->oldest_in_flight = min64(graph->oldest_in_flight, node->rob_number);
}

static inline void cpu_graph_vacate(struct cpu_graph *graph, const struct cpu_node *node)
{
    uint32_t word = node->place / 64;
    graph->in_flight[word] &= ~bit(node->place % 64);
    if (--graph->in_flight_count == 0) {
        graph->oldest_in_flight = UINT64_MAX;
    } else if (node->rob_number == graph->oldest_in_flight) {
        while (graph->in_flight[word] == 0) {
            word++;
        }
        graph->oldest_in_flight =
            graph->order[64 * word + first_of(graph->in_flight[word])]->rob_number;
    }
}

/* Removes a node that is no longer in flight, and its edges. */
static inline void cpu_graph_remove(struct cpu_graph *graph, struct cpu_node *node)
{
    *node->edges_end = graph->free_edges;
    graph->free_edges = node->edges;
    *cpu_graph_find(graph, node->sequence) = node->chain;
    node->chain = graph->free_nodes;
    graph->free_nodes = node;
    graph->order[node->place] = NULL;
    graph->size--;
}

#endif
