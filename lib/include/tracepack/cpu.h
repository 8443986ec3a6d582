/* The records of gem5's traces, and names for the numbers in them.
 *
 * gem5 tells an absent field from a zero: `present` has a bit for each optional field, and a field
 * whose bit is clear is 0. Every record also has two byte strings, nearly always empty, that let it
 * be written back as it was read:
 *   unknown  whole protobuf fields that gem5 does not define, such as those of a fork;
 *   layout   how the message departed from gem5's own encoding. It means nothing to a reader. */
#ifndef TRACEPACK_CPU_H
#define TRACEPACK_CPU_H

#include <tracepack/base.h>

TPK_BEGIN_DECLS

/* The longest list of parents or accesses in one record. */
enum { TPK_MAX_LIST_LENGTH = 65535 };

/* Ticks per second, where a trace does not say. */
#define TPK_DEFAULT_TICK_FREQUENCY UINT64_C(1000000000000)

/* The window of an elastic trace that does not say. */
enum { TPK_DEFAULT_WINDOW_SIZE = 120 };

/* The two command numbers that gem5's text has letters for. No gem5 version changes them. */
enum { TPK_PACKET_READ = 1, TPK_PACKET_WRITE = 4 };

enum tpk_packet_field {
    TPK_PACKET_HAS_FLAGS = 1 << 0,
    TPK_PACKET_HAS_ID = 1 << 1,
    TPK_PACKET_HAS_PC = 1 << 2,
    TPK_PACKET_UNKNOWN_COMMAND = 1 << 3 /* the text said `u`; `command` is 0 */
};

/* A memory request. */
typedef struct tpk_packet {
    uint64_t tick, address;
    uint64_t id; /* in a probe's trace the requestor, which the property "requestor ID" names */
    uint64_t pc;
    uint32_t command, size, flags;
    uint32_t present; /* tpk_packet_field bits */
    tpk_bytes unknown, layout;
} tpk_packet;

typedef enum tpk_node_type {
    TPK_NODE_INVALID,
    TPK_NODE_LOAD,
    TPK_NODE_STORE,
    TPK_NODE_COMPUTE
} tpk_node_type;

enum tpk_node_field {
    TPK_NODE_HAS_PHYSICAL_ADDRESS = 1 << 0,
    TPK_NODE_HAS_SIZE = 1 << 1,
    TPK_NODE_HAS_FLAGS = 1 << 2,
    TPK_NODE_HAS_WEIGHT = 1 << 3,
    TPK_NODE_HAS_PC = 1 << 4,
    TPK_NODE_HAS_VIRTUAL_ADDRESS = 1 << 5,
    TPK_NODE_HAS_ADDRESS_SPACE = 1 << 6,
    TPK_NODE_PACKED = 1 << 7,      /* the source had its parents in packed protobuf fields */
    TPK_NODE_FIRST_LAYOUT = 1 << 8 /* the source had load and store booleans for a type */
};

/* A node of an elastic trace's dependency graph. Its parents have lower sequence numbers. */
typedef struct tpk_node {
    uint64_t sequence, pc, physical_address, virtual_address;
    uint64_t compute_delay; /* ticks from the completion of the last parent */
    uint32_t type;          /* a tpk_node_type */
    uint32_t size, flags;
    uint32_t weight; /* operations left out just before this one */
    uint32_t address_space;
    uint32_t present; /* tpk_node_field bits */
    uint32_t order_count, register_count;
    const uint64_t *order_parents, *register_parents; /* sequence numbers */
    tpk_bytes unknown, layout;
} tpk_node;

enum tpk_cpu_access_field { TPK_ACCESS_HAS_FLAGS = 1 << 0 };

typedef struct tpk_cpu_access {
    uint64_t address;
    uint32_t size, flags;
    uint32_t present; /* tpk_cpu_access_field bits */
} tpk_cpu_access;

enum tpk_cpu_inst_field {
    TPK_INST_HAS_ENCODING = 1 << 0,
    TPK_INST_HAS_NODE_ID = 1 << 1,
    TPK_INST_HAS_CPU_ID = 1 << 2,
    TPK_INST_HAS_TICK = 1 << 3,
    TPK_INST_HAS_TYPE = 1 << 4,
    TPK_INST_HAS_FLAGS = 1 << 5,
    TPK_INST_HAS_BYTES = 1 << 6
};

/* One executed CPU instruction. */
typedef struct tpk_cpu_inst {
    uint64_t pc, tick;
    uint32_t encoding; /* of a four-byte instruction; other lengths are in `bytes` */
    uint32_t node_id, cpu_id, type, flags;
    uint32_t present; /* tpk_cpu_inst_field bits */
    uint32_t access_count;
    const tpk_cpu_access *accesses;
    tpk_bytes bytes;
    tpk_bytes unknown, layout;
} tpk_cpu_inst;

/* A gem5 release, which settles what command and type numbers mean. A trace names none. With
 * TPK_GEM5_DEFAULT, commands are those of the newest release that the library knows, and
 * instruction types are named as gem5's own script names them. */
typedef uint32_t tpk_gem5_version;
enum { TPK_GEM5_DEFAULT = 0 };

/* Reads a release such as "24", "v20.1" or "21.2.1.0", or "2015". NULL gives TPK_GEM5_DEFAULT.
 * Anything else is a TPK_ERROR_USAGE that lists the choices. */
TPK_API TPK_MUST_USE tpk_status tpk_gem5_version_parse(const char *text, tpk_gem5_version *version,
                                                       tpk_error *error);

/* The release whose numbers are used, such as "v24.0". Like all names here, a constant string. */
TPK_API const char *tpk_gem5_version_name(tpk_gem5_version version);

/* What a command asks of memory. */
typedef enum tpk_packet_kind {
    TPK_PACKET_KIND_OTHER,    /* moves no data, is a response, or is not known */
    TPK_PACKET_KIND_READ,     /* a request for data, prefetches included */
    TPK_PACKET_KIND_WRITE,    /* a request that stores data, swaps included */
    TPK_PACKET_KIND_WRITEBACK /* a cache's own write, which gets no response */
} tpk_packet_kind;

TPK_API tpk_packet_kind tpk_packet_command_kind(uint32_t command, tpk_gem5_version version);

/* A name such as "ReadSharedReq", or NULL. */
TPK_API const char *tpk_packet_command_name(uint32_t command, tpk_gem5_version version);

/* Reads "r", "w", a command's name in any letter case, or its number: what a user maps `u` to.
 * Anything else is a TPK_ERROR_USAGE. */
TPK_API TPK_MUST_USE tpk_status tpk_packet_command_parse(const char *text, tpk_gem5_version version,
                                                         uint32_t *command, tpk_error *error);

/* "INVALID", "LOAD", "STORE" or "COMP"; or NULL. */
TPK_API const char *tpk_node_type_name(uint32_t type);

/* A name such as "IntAlu", or NULL. */
TPK_API const char *tpk_cpu_inst_type_name(uint32_t type, tpk_gem5_version version);

/* Parts of the `flags` of packets, nodes and accesses. */
enum {
    TPK_REQUEST_ARCHITECTURE_BITS = 0xff,
    TPK_REQUEST_INSTRUCTION_FETCH = 0x100,
    TPK_REQUEST_UNCACHEABLE = 0x400,
    TPK_REQUEST_STRICT_ORDER = 0x800
};

/* The name of flag 1 << bit, such as "INST_FETCH"; NULL if it has none, as bits 0 to 7 have. */
TPK_API const char *tpk_request_flag_name(unsigned bit);

TPK_END_DECLS

#endif
