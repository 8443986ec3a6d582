/* Grouped text. */
#include "formats/accelsim/kernel_writer.h"

#include "formats/accelsim/header.h"
#include "formats/accelsim/print.h"
#include "formats/accelsim/stash.h"
#include "util/text.h"
#include <stdlib.h>

enum { FLUSH_SIZE = 128 << 10, WAITING_IN_MEMORY = 16 << 20 };

typedef struct text_writer {
    kernel_writer writer;
    byte_target target;
    line_printer printer;
    tpk_buffer text;
    uint32_t layout;
    tpk_dim3 block;
    bool in_block;
    bool header_waits;
    tpk_buffer header;
    byte_stash waiting; /* what follows that header */
} text_writer;

static tpk_status put_buffer(const text_writer *out, tpk_buffer *text, tpk_error *error)
{
    const size_t size = text->size;
    text->size = 0;
    return text->failed ? tpk_fail_memory(error)
                        : out->target.put(out->target.context, text->data, size, error);
}

static tpk_status flush(text_writer *out, tpk_error *error)
{
    if (!out->header_waits || out->text.failed) {
        return put_buffer(out, &out->text, error);
    }
    const size_t size = out->text.size;
    out->text.size = 0;
    return tpk_stash_write(&out->waiting, out->text.data, size, error);
}

static void start(kernel_writer *writer, const tpk_kernel *kernel, bool header_waits)
{
    text_writer *out = (text_writer *)writer;
    out->layout = kernel->layout;
    out->header_waits = header_waits;
    tpk_header_print(header_waits ? &out->header : &out->text, kernel, true);
}

static void end_block(text_writer *out)
{
    if (out->in_block) {
        tpk_put_text(&out->text, "\n#END_TB\n");
    }
    out->in_block = false;
}

static void start_block(text_writer *out, const tpk_block *block)
{
    end_block(out);
    out->in_block = true;
    out->block = block->id;
    tpk_put_block_start(&out->text, block->id);
    if (block->has_cluster) {
        tpk_put_cluster(&out->text, block);
    }
}

static void start_warp(text_writer *out, const tpk_warp *warp)
{
    tpk_put_number_line(&out->text, "\nwarp = ", warp->id);
    tpk_put_number_line(&out->text, "insts = ", warp->instruction_count);
    tpk_printer_start_warp(&out->printer, out->layout, out->block, warp->id);
}

static tpk_status write_records(kernel_writer *writer, const tpk_record *records, size_t count,
                                tpk_error *error)
{
    text_writer *out = (text_writer *)writer;
    for (size_t done = 0; done < count;) {
        if (records->type == TPK_RECORD_BLOCK) {
            start_block(out, &records->block[done++]);
        } else if (records->type == TPK_RECORD_WARP) {
            start_warp(out, &records->warp[done++]);
        } else {
            done += tpk_print_lines(&out->printer, &out->text, records->gpu_inst + done,
                                    count - done, FLUSH_SIZE);
        }
        if (out->text.size >= FLUSH_SIZE) {
            TPK_TRY(flush(out, error));
        }
    }
    return TPK_OK;
}

static tpk_status end(kernel_writer *writer, tpk_dim3 grid, tpk_error *error)
{
    text_writer *out = (text_writer *)writer;
    end_block(out);
    TPK_TRY(flush(out, error));
    if (!out->header_waits) {
        return TPK_OK;
    }
    tpk_header_set_grid(&out->header, grid);
    TPK_TRY(put_buffer(out, &out->header, error));
    return tpk_stash_drain(&out->waiting, out->target, error);
}

static void close_writer(kernel_writer *writer)
{
    text_writer *out = (text_writer *)writer;
    tpk_printer_free(&out->printer);
    tpk_buffer_free(&out->text);
    tpk_buffer_free(&out->header);
    tpk_stash_free(&out->waiting);
    free(out);
}

kernel_writer *tpk_text_writer_create(byte_target target, const char *temp_dir)
{
    text_writer *out = malloc(sizeof *out);
    if (out == NULL) {
        return NULL;
    }
    *out = (text_writer){
        .writer = {start, write_records, end, close_writer},
        .target = target,
        .waiting = {.temp_dir = temp_dir, .memory_limit = WAITING_IN_MEMORY, .level = 1}};
    return &out->writer;
}
