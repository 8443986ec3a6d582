#include "codec/gpu/dictionary_writer.h"

#include "util/error.h"
#include "util/hash.h"
#include <inttypes.h>
#include <stdlib.h>

enum { FIRST_CREDIT = 2 };

bool tpk_dictionary_writer_init(tpk_dictionary_writer *dictionary)
{
    /* Only the pages that are used take memory. */
    dictionary->ids = malloc(MAX_OPS * sizeof *dictionary->ids);
    dictionary->memory_numbers = malloc(MAX_OPS * sizeof *dictionary->memory_numbers);
    dictionary->memory_ops = malloc(MAX_OPS * sizeof *dictionary->memory_ops);
    dictionary->patterns = malloc(MAX_PATTERNS * sizeof *dictionary->patterns);
    return dictionary->ids != NULL && dictionary->memory_numbers != NULL &&
           dictionary->memory_ops != NULL && dictionary->patterns != NULL;
}

void tpk_dictionary_enter_kernel(tpk_dictionary_writer *dictionary, const tpk_kernel *kernel)
{
    const char *name = kernel->name != NULL ? kernel->name : "";
    dictionary->scope = tpk_hash(name, strlen(name), 0);
}

static unsigned register_count(const tpk_gpu_op *op)
{
    return (unsigned)op->destination_count + op->source_count;
}

static const char *fault_of(const tpk_gpu_op *op)
{
    if (op->opcode == NULL || strlen(op->opcode) > TPK_MAX_OPCODE_SIZE) {
        return "has no opcode, or one that is too long";
    }
    if (register_count(op) > TPK_MAX_REGISTERS || op->immediate_count > 2) {
        return "has too many registers or immediates";
    }
    for (unsigned i = 0; i < register_count(op); i++) {
        if (op->registers[i].kind > TPK_REGISTER_UNIFORM_PREDICATE) {
            return "has an unknown kind of register";
        }
    }
    const uint32_t both = TPK_OP_MEMORY | TPK_OP_TMA;
    return (op->flags & both) == both ? "has both lane addresses and a TMA transfer" : NULL;
}

/* A form is all of an op that many ops share: the opcode, the flags and the kinds of operand. */
static bool put_form(tpk_dictionary_writer *dictionary, const tpk_gpu_op *op)
{
    uint32_t kinds = 0;
    for (unsigned i = 0; i < register_count(op); i++) {
        kinds |= (uint32_t)op->registers[i].kind << (2 * i);
    }
    const uint32_t fields[] = {op->flags,        op->width,           op->destination_count,
                               op->source_count, op->immediate_count, kinds};
    const uint64_t hash =
        tpk_hash(op->opcode, strlen(op->opcode), 0) + tpk_hash(fields, sizeof fields, 0);
    const uint64_t known = tpk_map_get(&dictionary->form_numbers, hash);
    tpk_put_varint(&dictionary->columns[DICTIONARY_FORM_NUMBERS], known);
    if (known > 0) {
        return true;
    }
    tpk_put_string(&dictionary->columns[DICTIONARY_OPCODES], op->opcode);
    for (size_t i = 0; i < TPK_COUNT_OF(fields); i++) {
        tpk_put_varint(&dictionary->columns[DICTIONARY_FORMS], fields[i]);
    }
    return tpk_map_put(&dictionary->form_numbers, hash, ++dictionary->form_count);
}

static void put_operands(tpk_dictionary_writer *dictionary, const tpk_gpu_op *op)
{
    tpk_buffer *columns = dictionary->columns;
    for (unsigned i = 0; i < register_count(op); i++) {
        tpk_put_byte(&columns[DICTIONARY_REGISTERS], op->registers[i].number);
    }
    tpk_put_distance(&columns[DICTIONARY_PCS], op->pc - dictionary->last_pc);
    dictionary->last_pc = op->pc;
    for (unsigned i = 0; i < op->immediate_count; i++) {
        tpk_put_signed(&columns[DICTIONARY_IMMEDIATES], (uint64_t)op->immediates[i]);
    }
    if ((op->flags & TPK_OP_SOURCE_LINE) != 0) {
        tpk_put_signed(&columns[DICTIONARY_SOURCE_LINES],
                       (uint64_t)op->source_line - dictionary->last_source_line);
        dictionary->last_source_line = op->source_line;
    }
}

static tpk_status add_op(tpk_dictionary_writer *dictionary, const tpk_gpu_op *op, tpk_error *error)
{
    if (dictionary->op_count == MAX_OPS || dictionary->form_count == MAX_FORMS) {
        return TPK_END;
    }
    const char *fault = op->id == 0 ? "has no id" : fault_of(op);
    if (fault != NULL) {
        return tpk_fail(error, TPK_ERROR_USAGE, "the instruction at pc 0x%" PRIx64 " %s", op->pc,
                        fault);
    }
    const uint32_t number = dictionary->op_count++;
    if (!put_form(dictionary, op) ||
        !tpk_map_put(&dictionary->op_numbers, op->id ^ dictionary->scope, number + 1)) {
        return tpk_fail_memory(error);
    }
    put_operands(dictionary, op);
    dictionary->ids[number] = op->id;
    if ((op->flags & TPK_OP_MEMORY) != 0) {
        const uint64_t shape = tpk_shape(SHAPE_LINEAR, tpk_zigzag(op->width & INT32_MAX));
        dictionary->memory_numbers[number] = dictionary->memory_op_count;
        dictionary->memory_ops[dictionary->memory_op_count++] = (tpk_memory_op){
            .home_shape = shape, .last_shape = shape, .number = number, .credit = FIRST_CREDIT};
    }
    return TPK_OK;
}

tpk_status tpk_dictionary_number_op(tpk_dictionary_writer *dictionary, const tpk_gpu_op *op,
                                    uint32_t *number, tpk_error *error)
{
    const uint64_t known = tpk_map_get(&dictionary->op_numbers, op->id ^ dictionary->scope);
    *number = known > 0 ? (uint32_t)known - 1 : dictionary->op_count;
    return known > 0 ? TPK_OK : add_op(dictionary, op, error);
}

uint32_t tpk_dictionary_add_pattern(tpk_dictionary_writer *dictionary, uint64_t hash, uint32_t mask,
                                    const tpk_gather *addresses)
{
    tpk_buffer *column = &dictionary->columns[DICTIONARY_PATTERNS];
    tpk_gather *pattern = &dictionary->patterns[dictionary->pattern_count];
    *pattern = (tpk_gather){0};
    tpk_put_varint(column, ~mask);
    const uint64_t first = addresses->lanes[tpk_first_lane(mask)];
    uint64_t previous = first;
    for (uint32_t rest = mask & (mask - 1); rest != 0; rest &= rest - 1) {
        const unsigned lane = tpk_first_lane(rest);
        pattern->lanes[lane] = addresses->lanes[lane] - first;
        tpk_put_distance(column, addresses->lanes[lane] - previous);
        previous = addresses->lanes[lane];
    }
    column->failed |= !tpk_map_put(&dictionary->pattern_numbers, hash, ++dictionary->pattern_count);
    return dictionary->pattern_count - 1;
}

static unsigned nearest_home(const uint64_t recent[RECENT_HOMES], uint64_t home)
{
    unsigned nearest = 0;
    for (unsigned rank = 1; rank < RECENT_HOMES; rank++) {
        if (tpk_zigzag(home - recent[rank]) < tpk_zigzag(home - recent[nearest]) / 16) {
            nearest = rank;
        }
    }
    return nearest;
}

/* Homes wait for the draft, since an op's first executions may have no lanes. */
static void put_homes(tpk_dictionary_writer *dictionary)
{
    uint64_t recent[RECENT_HOMES] = {0};
    for (uint32_t i = dictionary->drafted_memory_ops; i < dictionary->memory_op_count; i++) {
        tpk_memory_op *op = &dictionary->memory_ops[i];
        if (!op->has_home) {
            op->home = recent[0];
            op->has_home = true;
        }
        const unsigned rank = nearest_home(recent, op->home);
        tpk_put_varint(&dictionary->columns[DICTIONARY_HOME_SHAPES], op->home_shape);
        tpk_put_byte(&dictionary->columns[DICTIONARY_HOMES], rank);
        tpk_put_distance(&dictionary->columns[DICTIONARY_HOMES], op->home - recent[rank]);
        tpk_promote_home(recent, rank, op->home);
    }
}

void tpk_dictionary_draft(tpk_dictionary_writer *dictionary, tpk_file_writer *file)
{
    if (dictionary->op_count == dictionary->drafted_ops &&
        dictionary->pattern_count == dictionary->drafted_patterns) {
        return;
    }
    put_homes(dictionary);
    const tpk_draft draft = {.kind = TPK_FRAME_DICTIONARY,
                             .count = dictionary->op_count - dictionary->drafted_ops,
                             .piece = dictionary->pieces++,
                             .columns = tpk_dictionary_columns};
    tpk_file_writer_draft(file, &draft, dictionary->columns);
    dictionary->drafted_ops = dictionary->op_count;
    dictionary->drafted_memory_ops = dictionary->memory_op_count;
    dictionary->drafted_patterns = dictionary->pattern_count;
    dictionary->last_pc = 0;
    dictionary->last_source_line = 0;
}

void tpk_dictionary_restart(tpk_dictionary_writer *dictionary)
{
    dictionary->op_count = dictionary->drafted_ops = 0;
    dictionary->memory_op_count = dictionary->drafted_memory_ops = 0;
    dictionary->pattern_count = dictionary->drafted_patterns = 0;
    dictionary->form_count = 0;
    dictionary->pieces = 0;
    tpk_map_clear(&dictionary->op_numbers);
    tpk_map_clear(&dictionary->form_numbers);
    tpk_map_clear(&dictionary->pattern_numbers);
}

void tpk_dictionary_writer_free(tpk_dictionary_writer *dictionary)
{
    free(dictionary->ids);
    free(dictionary->memory_numbers);
    free(dictionary->memory_ops);
    free(dictionary->patterns);
    tpk_map_free(&dictionary->op_numbers);
    tpk_map_free(&dictionary->form_numbers);
    tpk_map_free(&dictionary->pattern_numbers);
    tpk_free_buffers(dictionary->columns, DICTIONARY_COLUMNS);
}
