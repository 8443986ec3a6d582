/* A table of each record's fields, for programs that treat every kind of record alike. */
#ifndef TRACEPACK_FIELDS_H
#define TRACEPACK_FIELDS_H

#include <string.h>
#include <tracepack/record.h>

TPK_BEGIN_DECLS

typedef enum tpk_field_type {
    TPK_FIELD_NUMBER, /* unsigned, of 1, 2, 4 or 8 bytes */
    TPK_FIELD_SIGNED, /* int64_t */
    TPK_FIELD_BOOL,
    TPK_FIELD_FLAG,  /* a truth value with no member: it is its `presence` bit */
    TPK_FIELD_TEXT,  /* const char *, NULL if absent */
    TPK_FIELD_BYTES, /* tpk_bytes */
    TPK_FIELD_GROUP  /* a structure with a table of its own */
} tpk_field_type;

/* What a field means to code that does not know the record. */
typedef enum tpk_field_role {
    TPK_ROLE_NONE,
    TPK_ROLE_PC,
    TPK_ROLE_ADDRESS,
    TPK_ROLE_OTHER_ADDRESS, /* a second name for an address, such as the virtual one */
    TPK_ROLE_TIME,          /* in ticks */
    TPK_ROLE_REQUESTOR,     /* the stream's property "requestor N" names it */
    TPK_ROLE_THREAD,
    TPK_ROLE_OPCODE,  /* has `name_of` */
    TPK_ROLE_BITS,    /* best shown in hex */
    TPK_ROLE_TEXT,    /* bytes that are best shown as text */
    TPK_ROLE_SPELLING /* only lets the source's file be written again byte for byte */
} tpk_field_role;

/* How a field goes into a protobuf message. */
enum tpk_field_coding {
    TPK_CODING_FIXED = 1 << 0,    /* fixed32 or fixed64, by its size */
    TPK_CODING_ALWAYS = 1 << 1,   /* written even if it is 0 */
    TPK_CODING_REQUIRED = 1 << 2, /* the same, and gem5 refuses a message without it */
    TPK_CODING_UNPACKED = 1 << 3  /* a list that is packed only if its `presence` bit is set */
};

typedef struct tpk_field {
    const char *name; /* in schema/records.proto, as `number` is */
    const struct tpk_field_table *group;
    /* A constant name for a value; or NULL. */
    const char *(*name_of)(uint32_t value, tpk_gem5_version version);
    uint32_t presence; /* the bit of the table's flags that is set if the field has a value; or 0 */
    uint32_t absence;  /* the bit that is set if its value is unknown; or 0 */
    uint32_t limit;    /* not 0 for a list, whose member is a pointer: the most items */
    uint16_t offset, size; /* of the member; a list's size is that of one item */
    uint16_t count_offset, count_size;
    uint8_t number;
    uint8_t type;   /* a tpk_field_type */
    uint8_t role;   /* a tpk_field_role */
    uint8_t coding; /* tpk_field_coding bits */
} tpk_field;

typedef struct tpk_field_table {
    const tpk_field *fields; /* their numbers rise by one */
    size_t count;
    uint16_t flags_offset, flags_size; /* of the member with the presence bits; 0, 0 if none */
} tpk_field_table;

typedef struct tpk_record_kind {
    const char *name;    /* for messages, such as "dependency node" */
    const char *keyword; /* for programs, such as "node" */
    size_t size;
    bool is_instruction;
    /* Empty for a GPU instruction, whose fields are spread over its op, its lanes and its extra. */
    tpk_field_table table;
} tpk_record_kind;

/* NULL for an unknown type. Types count up from 1 without gaps. */
TPK_API const tpk_record_kind *tpk_record_kind_of(tpk_record_type type);

/* The first field with this name or role; or NULL. */
TPK_API const tpk_field *tpk_field_named(const tpk_field_table *table, const char *name);
TPK_API const tpk_field *tpk_field_with_role(const tpk_field_table *table, tpk_field_role role);

/* The opcode, command or type of a record, by name; "u" if unknown; NULL if it has none. */
TPK_API const char *tpk_record_opcode(const tpk_record *record, tpk_gem5_version version);

/* How many executed instructions `count` records stand for, those that the trace leaves out
 * included, such as a node's weight. Packets and per-thread accesses stand for none. */
TPK_API uint64_t tpk_count_instructions(const tpk_record *records, size_t count);

/* Whether a stream's property names a requestor, and which. */
TPK_API bool tpk_names_requestor(const tpk_property *property, uint64_t *id);

/* One record of a batch. */
static inline tpk_record tpk_record_at(const tpk_record *records, size_t index)
{
    tpk_record record = *records;
    record.data = (const char *)records->data + index * tpk_record_size(records->type);
    return record;
}

/* The unsigned member or item of this size; 0 for a size of 0. */
static inline uint64_t tpk_load_number(const void *member, size_t size)
{
    uint64_t wide = 0;
    uint32_t narrow = 0;
    if (size == sizeof wide) {
        memcpy(&wide, member, sizeof wide);
    } else if (size == sizeof narrow) {
        memcpy(&narrow, member, sizeof narrow);
    } else if (size > 0) {
        narrow = size == 1 ? *(const uint8_t *)member : *(const uint16_t *)member;
    }
    return wide | narrow;
}

/* The reverse; a size of 0 stores nothing. */
static inline void tpk_store_number(void *member, size_t size, uint64_t value)
{
    if (size == 8) {
        memcpy(member, &value, 8);
    } else if (size == 4) {
        memcpy(member, &value, 4);
    } else if (size == 2) {
        memcpy(member, &value, 2);
    } else if (size == 1) {
        memcpy(member, &value, 1);
    }
}

/* The value of a number or bool that is no list. */
static inline uint64_t tpk_field_number(const tpk_field *field, const void *record)
{
    return tpk_load_number((const char *)record + field->offset, field->size);
}

static inline bool tpk_field_is_present(const tpk_field_table *table, const tpk_field *field,
                                        const void *record)
{
    const uint64_t flags =
        tpk_load_number((const char *)record + table->flags_offset, table->flags_size);
    return (flags & (field->presence | field->absence)) == field->presence;
}

/* Where a field's values lie, `size` bytes apart: a list's items, or else the one member. *count is
 * 0 if the field is absent. */
static inline const void *tpk_field_items(const tpk_field_table *table, const tpk_field *field,
                                          const void *record, size_t *count)
{
    const void *items = (const char *)record + field->offset;
    if (field->limit == 0) {
        *count = tpk_field_is_present(table, field, record);
        return items;
    }
    *count = tpk_load_number((const char *)record + field->count_offset, field->count_size);
    const void *first = NULL;
    memcpy(&first, items, sizeof first);
    return first;
}

TPK_END_DECLS

#endif
