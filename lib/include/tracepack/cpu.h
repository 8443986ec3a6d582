/* The records of gem5's traces. */
#ifndef TRACEPACK_CPU_H
#define TRACEPACK_CPU_H

#include <tracepack/base.h>

TPK_BEGIN_DECLS

enum tpk_packet_field {
    TPK_PACKET_HAS_FLAGS = 1 << 0,
    TPK_PACKET_HAS_ID = 1 << 1,
    TPK_PACKET_HAS_PC = 1 << 2,
    TPK_PACKET_UNKNOWN_COMMAND = 1 << 3 /* the text said `u` */
};

/* A memory request. Absent fields are 0. */
typedef struct tpk_packet {
    uint64_t tick, address, id, pc;
    uint32_t command, size, flags;
    uint32_t present;  /* tpk_packet_field bits */
    tpk_bytes unknown; /* protobuf fields that a fork added */
} tpk_packet;

typedef enum tpk_node_type {
    TPK_NODE_INVALID,
    TPK_NODE_LOAD,
    TPK_NODE_STORE,
    TPK_NODE_COMPUTE
} tpk_node_type;

/* A node of an elastic trace's dependency graph. Absent fields are 0. */
typedef struct tpk_node {
    uint64_t sequence, pc, physical_address, virtual_address, compute_delay;
    uint32_t type; /* a tpk_node_type */
    uint32_t size, flags, weight, address_space;
    uint32_t present;
    uint32_t order_count, register_count;
    const uint64_t *order_parents, *register_parents; /* sequence numbers */
    tpk_bytes unknown;
} tpk_node;

typedef struct tpk_cpu_access {
    uint64_t address;
    uint32_t size, flags;
    uint32_t present;
} tpk_cpu_access;

/* One executed CPU instruction. Absent fields are 0. */
typedef struct tpk_cpu_inst {
    uint64_t pc, tick;
    uint32_t encoding, node_id, cpu_id, type, flags;
    uint32_t present;
    uint32_t access_count;
    const tpk_cpu_access *accesses;
    tpk_bytes bytes;
    tpk_bytes unknown;
} tpk_cpu_inst;

TPK_END_DECLS

#endif
