/* Passes a kernel's global accesses through L2, block after block, without timing them. L1 is left
 * alone, as each kernel begins with it empty. */
#include <tracepack/coalesce.h>

#include "gpu/memory/memory.h"

enum { REMEMBERED_CLASSES = 256 };

typedef struct warmer {
    gpu_memory *memory;
    tpk_kernel kernel; /* only its numbers */
    uint16_t sm;
    struct {
        uint64_t id;
        bool is_known;
        tpk_op_class op_class;
    } classes[REMEMBERED_CLASSES];
} warmer;

static const tpk_op_class *class_of(warmer *self, const tpk_gpu_op *op)
{
    const size_t place = op->id % REMEMBERED_CLASSES;
    if (!self->classes[place].is_known || self->classes[place].id != op->id) {
        self->classes[place].id = op->id;
        self->classes[place].is_known = true;
        self->classes[place].op_class = tpk_classify(op, self->kernel.sm_version);
    }
    return &self->classes[place].op_class;
}

static void warm_instruction(warmer *self, const tpk_gpu_inst *inst)
{
    const tpk_op_class *op_class = class_of(self, inst->op);
    gpu_packet request = {.op = GPU_NO_OP,
                          .detail = UINT32_MAX,
                          .from = self->sm,
                          .kind = (op_class->access == TPK_ACCESS_STORE ? GPU_PACKET_WRITE : 0) |
                                  (op_class->access == TPK_ACCESS_ATOMIC ? GPU_PACKET_ATOMIC : 0)};
    if (inst->op->flags & TPK_OP_TMA) {
        const tpk_tma *tma = &inst->extra->tma;
        for (uint32_t i = 0; i < tma->address_count && op_class->access != TPK_ACCESS_NONE; i++) {
            const uint64_t skew = tma->addresses[i] % TPK_SECTOR_SIZE;
            const uint64_t bytes =
                min64(inst->op->width, GPU_MAX_BULK_SECTORS * TPK_SECTOR_SIZE) + skew;
            for (uint64_t offset = 0; offset < bytes; offset += TPK_SECTOR_SIZE) {
                request.address = tma->addresses[i] - skew + offset;
                gpu_memory_warm(self->memory, &request);
            }
        }
    } else if (tpk_resolve_space(op_class->space, inst, &self->kernel) == TPK_SPACE_GLOBAL) {
        tpk_sector sectors[TPK_MAX_SECTORS];
        uint64_t null_lanes = 0;
        const unsigned count = tpk_coalesce(inst, op_class, sectors, &null_lanes);
        for (unsigned i = 0; i < count; i++) {
            request.address = sectors[i].address;
            request.detail = sectors[i].bytes;
            gpu_memory_warm(self->memory, &request);
        }
    }
}

static tpk_status warm_warp(warmer *self, tpk_reader *cursor, tpk_error *error)
{
    tpk_record records;
    size_t count = 0;
    tpk_status status = TPK_OK;
    while ((status = tpk_reader_next_batch(cursor, &records, &count, error)) == TPK_OK) {
        for (const tpk_gpu_inst *inst = records.gpu_inst; inst < records.gpu_inst + count; inst++) {
            if (inst->op->flags & (TPK_OP_MEMORY | TPK_OP_TMA)) {
                warm_instruction(self, inst);
            }
        }
    }
    return status == TPK_END ? TPK_OK : status;
}

tpk_status gpu_warm_kernel(gpu_memory *memory, struct sim_run *run, tpk_record *record,
                           uint32_t *next_sm, tpk_error *error)
{
    warmer self = {.memory = memory, .kernel = *record->kernel};
    tpk_reader *cursor = NULL;
    tpk_status status = TPK_OK;
    while (status == TPK_OK && (status = sim_next_record(run, record, error)) == TPK_OK) {
        if (record->type == TPK_RECORD_BLOCK) {
            self.sm = (uint16_t)(*next_sm % memory->config->sms);
            *next_sm = self.sm + 1U;
        } else if (record->type == TPK_RECORD_WARP) {
            status = tpk_reader_open_warp(run->reader, &cursor, error);
            status = status == TPK_OK ? warm_warp(&self, cursor, error) : status;
        } else {
            break;
        }
    }
    tpk_reader_close(cursor);
    return status;
}
