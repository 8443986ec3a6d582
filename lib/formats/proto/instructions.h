/* GpuInstruction messages. The fields of an op are encoded or decoded once, and then remembered. */
#ifndef TPK_FORMATS_PROTO_INSTRUCTIONS_H
#define TPK_FORMATS_PROTO_INSTRUCTIONS_H

#include "formats/proto/messages.h"
#include "util/map.h"

/* Zeroed, it is empty. */
typedef struct tpk_proto_ops {
    tpk_map known; /* to one more than an index in `entries` */
    tpk_buffer entries;
    tpk_arena arena;
} tpk_proto_ops;

/* Forgets all ops if there are many, which keeps memory flat. */
void tpk_proto_ops_trim(tpk_proto_ops *ops);
void tpk_proto_ops_free(tpk_proto_ops *ops);

/* Out of memory, it marks `out` as failed. */
void tpk_proto_encode_inst(tpk_proto_ops *ops, const tpk_gpu_inst *inst, tpk_buffer *out);

/* The op lasts until the next trim, and the rest as long as the arena. */
TPK_MUST_USE tpk_status tpk_proto_decode_inst(tpk_proto_ops *ops, tpk_bytes message,
                                              tpk_arena *arena, tpk_gpu_inst *inst,
                                              tpk_error *error);

/* Without decoding the rest. */
bool tpk_proto_is_dropped(tpk_bytes message);

#endif
