#include "formats/accelsim/header_keys.h"

#define IDS_COMMENT "threadblock_x threadblock_y threadblock_z warpid_tb "
#define BODY_COMMENT                                                                      \
    "PC mask dest_num [reg_dests] opcode src_num [reg_srcs] mem_width [adrrescompress?] " \
    "[mem_addresses]"
#define LINE_COMMENT "[line_num] " BODY_COMMENT

const char *const tpk_format_comments[] = {
    [COMMENT_ONE_IMMEDIATE] = LINE_COMMENT " immediate",
    [COMMENT_NO_IMMEDIATE] = LINE_COMMENT,
    [COMMENT_WITH_IDS] = IDS_COMMENT BODY_COMMENT,
    [COMMENT_TWO_IMMEDIATES] = LINE_COMMENT " immediate1 immediate2",
    [COMMENT_WITH_VALUES] =
        LINE_COMMENT " immediate1 immediate2 Val|NoVal [dest_val_num] [dest_val] ... "
                     "[src_val1_num] [src_val1] ... [...] [src_valX_num] [src_valX] ...",
    [COMMENT_OLDEST] =
        IDS_COMMENT "PC mask dest_num reg_dests opcode src_num reg_srcs mem_width mem_addresses",
};

const header_key tpk_header_keys[] = {
    {"kernel name", FIELD_NAME, 0, NULL},
    {"kernel id", FIELD_NUMBER, offsetof(tpk_kernel, id), NULL},
    [KEY_GRID] = {"grid dim", FIELD_DIM3, offsetof(tpk_kernel, grid), NULL},
    [KEY_BLOCK] = {"block dim", FIELD_DIM3, offsetof(tpk_kernel, block), NULL},
    {"shmem", FIELD_SMALL_NUMBER, offsetof(tpk_kernel, shared_bytes), NULL},
    {"nregs", FIELD_SMALL_NUMBER, offsetof(tpk_kernel, registers), NULL},
    {"binary version", FIELD_SMALL_NUMBER, offsetof(tpk_kernel, sm_version), NULL},
    {"cuda stream id", FIELD_STREAM, offsetof(tpk_kernel, stream_id), NULL},
    {"shmem base_addr", FIELD_ADDRESS, offsetof(tpk_kernel, shared_base), NULL},
    {"local mem base_addr", FIELD_ADDRESS, offsetof(tpk_kernel, local_base), NULL},
    {"nvbit version", FIELD_TEXT, 0, "1.7"},
    {"accelsim tracer version", FIELD_VERSION, 0, "5"},
    {"enable lineinfo", FIELD_LINEINFO, 0, "0"},
};
