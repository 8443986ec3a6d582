/* Hashing, with xxHash. */
#ifndef TPK_UTIL_HASH_H
#define TPK_UTIL_HASH_H

#include <tracepack/gpu.h>

uint64_t tpk_hash(const void *data, size_t size, uint64_t seed);

/* tpk_gpu_op_id(), for a caller that already has tpk_hash() of the opcode with seed 0. */
uint64_t tpk_hash_op(const tpk_gpu_op *op, uint64_t opcode_hash);

#endif
