#include "output/emit.h"

#include <stdlib.h>
#include <tracepack/formats.h>

#include "run/session.h"
#include "util/affixes.h"

const char *sim_emitted_path(const char *name)
{
    const size_t size = strcspn(name, ":/");
    return tpk_starts_with(name + size, "://") ? name + size + strlen("://") : name;
}

tpk_status sim_emitter_open(const tpk_sim *job, const struct sim_file_request *request, bool force,
                            struct sim_emitter **emitter, tpk_error *error)
{
    struct sim_emitter *made = *emitter = calloc(1, sizeof *made);
    if (made == NULL) {
        return tpk_fail_memory(error);
    }
    made->request = request;
    tpk_format_info by_ending;
    const tpk_read_options *read = &job->options.read;
    tpk_put_bytes(&made->settings, read->settings, read->setting_count * sizeof *read->settings);
    tpk_put_bytes(&made->settings, &(tpk_property){"clock", job->clock},
                  job->clock != NULL ? sizeof(tpk_property) : 0);
    if (made->settings.failed) {
        return tpk_fail_memory(error);
    }
    tpk_write_options options = {.force = force,
                                 .temp_dir = read->temp_dir,
                                 .settings = TPK_ITEMS(tpk_property, made->settings),
                                 .setting_count = TPK_ITEM_COUNT(tpk_property, made->settings),
                                 .hooks = {read->hooks.notice, .context = read->hooks.context}};
    if (request->path != request->name) {
        memcpy(made->format, request->name, strnlen(request->name, sizeof made->format - 1));
        made->format[strcspn(made->format, ":")] = '\0';
        options.format = made->format;
    } else if (tpk_format_of_path(request->path, &by_ending)) {
        options.format = by_ending.name;
    }
    return tpk_writer_open(request->path, &options, &made->writer, error);
}

tpk_status sim_emitter_begin(struct sim_emitter *emitter, const struct sim_session *session,
                             tpk_error *error)
{
    const struct sim_run *run = &session->run;
    const enum sim_level above = emitter->request->below - 1;
    if (emitter->request->below != SIM_LEVEL_DRAM && above >= SIM_LEVEL_L2 &&
        run->absent_levels >> above & 1) {
        return tpk_fail(error, TPK_ERROR_USAGE, "--emit l2-miss needs an L2, and %s has none",
                        run->machine);
    }
    emitter->level = emitter->request->below;
    while (emitter->level != SIM_LEVEL_DRAM &&
           (run->absent_levels >> emitter->level & 1 ||
            (emitter->level == SIM_LEVEL_L3 && session->model == &sim_gpu_model))) {
        emitter->level++;
    }
    tpk_input_info info;
    tpk_reader_info(TPK_ITEMS(struct sim_trace, session->traces)->source, &info);
    TPK_TRY(
        tpk_packet_command_parse("WritebackDirty", info.gem5_version, &emitter->writeback, error));

    const tpk_stream stream = {.holds = TPK_RECORD_PACKET,
                               .name = "tpk-sim",
                               .tick_frequency = (uint64_t)session->totals.ticks_per_second};
    return tpk_writer_write(emitter->writer, &(tpk_record){TPK_RECORD_STREAM, .stream = &stream},
                            error);
}

static tpk_status flush(struct sim_emitter *emitter, tpk_error *error)
{
    const size_t count = emitter->count;
    const tpk_record records = {TPK_RECORD_PACKET, .packet = emitter->batch};
    emitter->count = 0;
    return count > 0 ? tpk_writer_write_batch(emitter->writer, &records, count, error) : TPK_OK;
}

tpk_status sim_emitter_add(struct sim_emitter *emitter, const struct sim_access *access,
                           uint64_t tick, tpk_error *error)
{
    if (access->level != emitter->level || access->cause == SIM_CAUSE_CLEAN_EVICTION) {
        return TPK_OK;
    }
    /* Simulators that take the trace expect its time never to go back. */
    emitter->last_tick = tick > emitter->last_tick ? tick : emitter->last_tick;
    emitter->batch[emitter->count++] = (tpk_packet){
        .tick = emitter->last_tick,
        .address = access->address,
        .id = access->sm,
        .pc = access->pc,
        .command = access->cause == SIM_CAUSE_WRITEBACK ? emitter->writeback
                   : access->write                      ? TPK_PACKET_WRITE
                                                        : TPK_PACKET_READ,
        .size = access->size,
        .flags = access->cause == SIM_CAUSE_FETCH ? TPK_REQUEST_INSTRUCTION_FETCH : 0,
        .present = TPK_PACKET_HAS_FLAGS | TPK_PACKET_HAS_ID | TPK_PACKET_HAS_PC,
    };
    return emitter->count == SIM_EMIT_BATCH ? flush(emitter, error) : TPK_OK;
}

void sim_emitter_add_lacks(struct sim_emitter *emitter, const struct stats_origin *origin)
{
    TPK_EACH (const char *, text, origin->marks) {
        tpk_writer_add_lacks(emitter->writer, &(tpk_lack){TPK_LACK_ABSENT, *text}, 1);
    }
    tpk_writer_add_lacks(emitter->writer, &(tpk_lack){TPK_LACK_ABSENT, origin->partial},
                         origin->partial != NULL);
}

tpk_status sim_emitter_commit(struct sim_emitter *emitter, tpk_error *error)
{
    TPK_TRY(flush(emitter, error));
    return tpk_writer_finish(emitter->writer, error);
}

void sim_emitter_close(struct sim_emitter *emitter)
{
    if (emitter != NULL) {
        tpk_writer_close(emitter->writer);
        tpk_buffer_free(&emitter->settings);
    }
    free(emitter);
}
