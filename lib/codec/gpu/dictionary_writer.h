/* Numbers the static instructions and lane patterns of a trace, as they first appear. */
#ifndef TPK_CODEC_GPU_DICTIONARY_WRITER_H
#define TPK_CODEC_GPU_DICTIONARY_WRITER_H

#include "codec/file_writer.h"
#include "codec/gpu/layout.h"
#include "util/map.h"

/* Anchors of unlike shapes move in unlike ways, so an op follows a track for each. */
enum tpk_anchor_role { ROLE_PLAIN, ROLE_ECHO, ROLE_SPREAD, ROLES };

typedef struct tpk_track_hint {
    uint32_t warp, launch; /* in which `track` and `key` were set */
    uint8_t track, key;
} tpk_track_hint;

/* What the writer remembers of a memory op. Only the home reaches the file. */
typedef struct tpk_memory_op {
    uint64_t home, home_shape;
    uint64_t last_shape;
    uint64_t floor; /* the anchor of its last SHAPE_SPREAD */
    tpk_track_hint hints[ROLES];
    uint32_t number; /* among all ops */
    bool has_home;
    bool gathers;
    uint8_t gather;    /* the slot that it fills, if it gathers */
    uint8_t alignment; /* zero bits that all steps of its gathers have had */
    uint8_t credit;    /* lane patterns that it may add before one has repeated */
} tpk_memory_op;

typedef struct tpk_dictionary_writer {
    uint64_t *ids;            /* of the ops */
    uint32_t *memory_numbers; /* for each memory op, its place in memory_ops */
    tpk_memory_op *memory_ops;
    tpk_gather *patterns;
    uint32_t op_count, memory_op_count, form_count, pattern_count;
    uint32_t drafted_ops, drafted_memory_ops, drafted_patterns, pieces;
    uint64_t scope;
    tpk_map op_numbers, form_numbers, pattern_numbers; /* plus one */
    uint64_t last_pc;
    uint32_t last_source_line;
    tpk_buffer columns[DICTIONARY_COLUMNS];
} tpk_dictionary_writer;

/* Sets up a zeroed dictionary. False if out of memory. */
bool tpk_dictionary_writer_init(tpk_dictionary_writer *dictionary);

/* Ops are looked up within a kernel's name, so that each kernel's code stays in one piece. */
void tpk_dictionary_enter_kernel(tpk_dictionary_writer *dictionary, const tpk_kernel *kernel);

/* Finds or adds an op. Gives TPK_END if the dictionary is full. */
TPK_MUST_USE tpk_status tpk_dictionary_number_op(tpk_dictionary_writer *dictionary,
                                                 const tpk_gpu_op *op, uint32_t *number,
                                                 tpk_error *error);

/* Adds the offsets of the lanes in `mask` from the first of them. There must be room. */
uint32_t tpk_dictionary_add_pattern(tpk_dictionary_writer *dictionary, uint64_t hash, uint32_t mask,
                                    const tpk_gather *addresses);

/* Drafts what was added since the last piece, if anything was. */
void tpk_dictionary_draft(tpk_dictionary_writer *dictionary, tpk_file_writer *file);

/* Starts an empty dictionary; all must have been drafted. */
void tpk_dictionary_restart(tpk_dictionary_writer *dictionary);

void tpk_dictionary_writer_free(tpk_dictionary_writer *dictionary);

#endif
