/* The messages of schema/records.proto. Most map straight onto a public record; the structures here
 * add what a message says and its record does not. */
#ifndef TPK_FORMATS_PROTO_MESSAGES_H
#define TPK_FORMATS_PROTO_MESSAGES_H

#include "formats/proto/wire.h"
#include "records.pb.h"
#include <tracepack/record.h>

enum {
    TPK_PROTO_MAX_MESSAGE_SIZE = 16 << 20,
    /* Fields of a GpuInstruction below this one describe its op. */
    TPK_PROTO_FIRST_EXECUTION_FIELD = tracepack_GpuInstruction_mask_tag
};

/* Bits of `present`. They avoid TPK_OP_EXTRA's, which an execution's `present` has as well. */
enum {
    TPK_PROTO_HAS_ID = 1 << 0,
    TPK_PROTO_HAS_GRID = 1 << 1,
    TPK_PROTO_HAS_BLOCK = 1 << 2,
    TPK_PROTO_HAS_CLUSTER = 1 << 3,
    TPK_PROTO_HAS_COUNT = 1 << 4,
    TPK_PROTO_HAS_FORM = 1 << 5,
    TPK_PROTO_HAS_STRIDE = 1 << 6
};

typedef struct tpk_proto_kernel {
    tpk_kernel record;
    uint32_t present;
} tpk_proto_kernel;

typedef struct tpk_proto_block {
    tpk_block record;
    uint32_t present;
} tpk_proto_block;

typedef struct tpk_proto_warp {
    tpk_warp record;
    uint32_t present;
} tpk_proto_warp;

/* The op's flags that have a field of their own, that follow from other fields, and the rest. */
enum {
    TPK_PROTO_OP_FIELDS = TPK_OP_DROPPED | TPK_OP_SOURCE_LINE | TPK_OP_GMMA | TPK_OP_REPLAY_MARKER,
    TPK_PROTO_OP_IMPLIED = TPK_OP_MEMORY | TPK_OP_COMMITS_GROUP | TPK_OP_EXTRA,
    TPK_PROTO_OP_LAYOUT = ~(TPK_PROTO_OP_FIELDS | TPK_PROTO_OP_IMPLIED)
};

/* In op.flags, TPK_OP_MEMORY says that `has_addresses` is present. */
typedef struct tpk_proto_op {
    tpk_gpu_op op;
    const char **destinations, **sources;
    const int64_t *immediates;
    uint32_t layout;
    bool commits_group, has_addresses;
} tpk_proto_op;

typedef struct tpk_proto_form {
    int64_t stride;
    uint64_t base;
    const uint64_t *surplus;
    uint32_t surplus_count, present;
} tpk_proto_form;

typedef struct tpk_proto_values {
    const tpk_register_values *registers;
    uint32_t count;
} tpk_proto_values;

typedef struct tpk_proto_execution {
    uint32_t mask, present, address_count;
    const uint64_t *addresses;
    tpk_proto_form form;
    tpk_proto_values values;
    tpk_gpu_extra extra;
} tpk_proto_execution;

/* By record type, which is also the field's number in a Record. That of TPK_RECORD_GPU_INST is for
 * a tpk_proto_execution. */
extern const tpk_wire_message tpk_proto_messages[TPK_RECORD_THREAD_ACCESS + 1];
extern const tpk_wire_message tpk_proto_op_message;

#endif
