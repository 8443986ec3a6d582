/* What the library knows of each kind of record. A kind is described in one file, and has a row in
 * record.c. */
#ifndef TPK_RECORDS_KINDS_H
#define TPK_RECORDS_KINDS_H

#include "util/buffer.h"
#include <tracepack/accesses.h>
#include <tracepack/coalesce.h>
#include <tracepack/fields.h>

enum { TPK_KNOWN_CODES = 256, TPK_KNOWN_OPS = 512 };

struct tpk_access_lister {
    tpk_access_options options;
    tpk_buffer accesses;
    uint64_t unknown_count;
    /* What gem5's commands and instruction types ask of memory, once they have been looked up. */
    uint16_t command_flags[TPK_KNOWN_CODES], type_flags[TPK_KNOWN_CODES];
    tpk_kernel kernel; /* the latest; its pointers are not kept */
    struct {
        uint64_t op_id;
        tpk_op_class op_class;
    } classes[TPK_KNOWN_OPS];
};

typedef struct tpk_kind {
    tpk_record_kind described;
    /* Optional. Appends the records' accesses, through tpk_access_room() and tpk_accesses_end(). */
    void (*list_accesses)(tpk_access_lister *lister, const void *records, size_t count);
    /* Optional. Refuses a record that another program wrote, if it breaks the kind's rules. */
    tpk_status (*check)(const void *record, tpk_error *error);
    /* Optional. As tpk_count_instructions(), if that is not one for each or for none. */
    uint64_t (*count_instructions)(const void *records, size_t count);
} tpk_kind;

/* NULL for an unknown type. */
const tpk_kind *tpk_kind_of_type(tpk_record_type type);

/* Room for up to `most` more accesses; NULL if out of memory, which the lister then reports. */
static inline tpk_memory_access *tpk_access_room(tpk_access_lister *lister, size_t most)
{
    return (void *)tpk_buffer_reserve(&lister->accesses, most * sizeof(tpk_memory_access));
}

/* Keeps the accesses before `end`, which lies in that room. */
static inline void tpk_accesses_end(tpk_access_lister *lister, const tpk_memory_access *end)
{
    lister->accesses.size = (size_t)((const uint8_t *)end - lister->accesses.data);
}

/* `flag` if `bit` is among `present`, else 0. */
static inline uint32_t tpk_flag_if(uint32_t present, uint32_t bit, uint32_t flag)
{
    return (present & bit) != 0 ? flag : 0;
}

/* tpk_gpu_op_id(), for a caller that already has tpk_hash() of the opcode with seed 0. */
uint64_t tpk_hash_op(const tpk_gpu_op *op, uint64_t opcode_hash);

enum { TPK_MAX_PROPERTIES = 1 << 16 };

extern const tpk_field_table tpk_property_table;
TPK_MUST_USE tpk_status tpk_check_properties(const tpk_property *properties, size_t count,
                                             tpk_error *error);

extern const tpk_kind tpk_kind_copy, tpk_kind_command, tpk_kind_kernel, tpk_kind_block,
    tpk_kind_warp, tpk_kind_gpu_inst, tpk_kind_stream, tpk_kind_packet, tpk_kind_node,
    tpk_kind_cpu_inst, tpk_kind_thread_access, tpk_kind_event;

#endif
