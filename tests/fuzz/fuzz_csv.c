/* The per-thread CSV: recognising it, reading it, and each analysis of what it holds. */
#include "support/fuzzing.h"
#include <tracepack/analysis.h>

enum { MIX, MEMORY, REUSE, THREADS, ANALYSIS_COUNT };

/* The bits of `choice` pick the options. */
static tpk_status analyze_threads(tpk_reader *reader, size_t choice, tpk_error *error)
{
    const tpk_threads_options options = {.alignment = (tpk_alignment)(choice & 1),
                                         .metric = (tpk_metric)(choice >> 1 & 1),
                                         .regrouping = (tpk_regrouping)(choice / 4 % 3),
                                         .warp_size = 3};
    tpk_threads_report *report = NULL;
    const tpk_status status = tpk_analyze_threads(reader, &options, &report, error);
    tpk_threads_report_free(report);
    return status;
}

static void analyze(tpk_reader *reader, size_t choice)
{
    tpk_error error;
    tpk_mix_report *mix = NULL;
    tpk_memory_report *memory = NULL;
    tpk_reuse_report *reuse = NULL;
    const size_t kind = choice % ANALYSIS_COUNT;
    const tpk_status status = kind == MIX      ? tpk_analyze_mix(reader, NULL, &mix, &error)
                              : kind == MEMORY ? tpk_analyze_memory(reader, NULL, &memory, &error)
                              : kind == REUSE
                                  ? tpk_analyze_reuse(reader, NULL, &reuse, &error)
                                  : analyze_threads(reader, choice / ANALYSIS_COUNT, &error);
    (void)status;
    tpk_mix_report_free(mix);
    tpk_memory_report_free(memory);
    tpk_reuse_report_free(reuse);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_read("csv", data, size);
    fuzz_file file = fuzz_file_open(data, size);
    tpk_error error;
    tpk_reader *reader = NULL;
    if (tpk_reader_open(file.path, NULL, &reader, &error) == TPK_OK) {
        analyze(reader, size);
    }
    tpk_reader_close(reader);
    fuzz_file_close(&file);
    return 0;
}
