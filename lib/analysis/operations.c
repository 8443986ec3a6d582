#include "util/affixes.h"
#include "util/error.h"
#include <stdlib.h>
#include <string.h>
#include <tracepack/operations.h>

enum { WARPS_IN_GROUP = 4, LARGEST_SIDE = 1024 };

const char *const tpk_precision_names[TPK_PRECISION_COUNT] = {"fp16", "fp32", "fp64", "int",
                                                              "tensor"};

/* The first row that an opcode starts with counts. */
static const struct {
    const char *prefix;
    tpk_operations operations;
} arithmetic[] = {
    {"HADD2", {TPK_PRECISION_FP16, 2}},    {"HMUL2", {TPK_PRECISION_FP16, 2}},
    {"HFMA2", {TPK_PRECISION_FP16, 4}},    {"FADD2", {TPK_PRECISION_FP32, 2}},
    {"FMUL2", {TPK_PRECISION_FP32, 2}},    {"FFMA2", {TPK_PRECISION_FP32, 4}},
    {"FADD", {TPK_PRECISION_FP32, 1}},     {"FMUL", {TPK_PRECISION_FP32, 1}},
    {"FFMA", {TPK_PRECISION_FP32, 2}},     {"DADD", {TPK_PRECISION_FP64, 1}},
    {"DMUL", {TPK_PRECISION_FP64, 1}},     {"DFMA", {TPK_PRECISION_FP64, 2}},
    {"IMAD.MOV", {TPK_PRECISION_INT, 0}},  {"IMAD.SHL", {TPK_PRECISION_INT, 1}},
    {"IMAD.IADD", {TPK_PRECISION_INT, 1}}, {"IMAD", {TPK_PRECISION_INT, 2}},
    {"XMAD", {TPK_PRECISION_INT, 2}},      {"IADD", {TPK_PRECISION_INT, 1}},
    {"VIADD", {TPK_PRECISION_INT, 1}},     {"IMUL", {TPK_PRECISION_INT, 1}},
    {"IDP.4A", {TPK_PRECISION_INT, 8}},    {"IDP", {TPK_PRECISION_INT, 4}},
};

/* m * n * k of a shape such as "64x256x16", or "16816" with an n of 8; 0 if the text is none. */
static uint32_t volume_of(const char *shape)
{
    char *end = NULL;
    unsigned long m = strtoul(shape, &end, 10), n = 8, k = 0;
    if (*end == 'x') {
        n = strtoul(end + 1, &end, 10);
        k = *end == 'x' ? strtoul(end + 1, NULL, 10) : 0;
    } else if (strncmp(shape, "168", 3) == 0) {
        m = 16;
        k = strtoul(shape + 3, NULL, 10);
    } else if (strncmp(shape, "88", 2) == 0) {
        m = 8;
        k = strtoul(shape + 2, NULL, 10);
    }
    return m <= LARGEST_SIDE && n <= LARGEST_SIDE && k <= LARGEST_SIDE ? (uint32_t)(m * n * k) : 0;
}

static uint32_t matrix_operations(const char *opcode)
{
    uint32_t volume = 0;
    for (const char *dot = strchr(opcode, '.'); dot != NULL && volume == 0;
         dot = strchr(dot + 1, '.')) {
        volume = volume_of(dot + 1);
    }
    /* On Volta a warp makes four products, in four steps for FP32 results and in two for FP16. */
    if (strstr(opcode, ".STEP") != NULL && strstr(opcode, ".F32") == NULL) {
        volume *= 2;
    }
    const unsigned warps = strncmp(opcode + 1, "GMMA", 4) == 0 ? WARPS_IN_GROUP : 1;
    return 2 * volume / (warps * TPK_WARP_SIZE);
}

tpk_operations tpk_count_operations(const tpk_gpu_op *op)
{
    const char *opcode = op->opcode;
    const size_t size = strcspn(opcode, ".");
    if (size > 3 && strncmp(opcode + size - 3, "MMA", 3) == 0) {
        return (tpk_operations){TPK_PRECISION_TENSOR, matrix_operations(opcode)};
    }
    for (size_t i = 0; i < TPK_COUNT_OF(arithmetic); i++) {
        if (tpk_starts_with(opcode, arithmetic[i].prefix)) {
            return arithmetic[i].operations;
        }
    }
    return (tpk_operations){TPK_PRECISION_INT, 0};
}
