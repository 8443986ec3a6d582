/* gem5's config.ini. A system that it accepts must also replay a small trace to the end. */
#include <stdlib.h>
#include <string.h>

#include "job.h"
#include "support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char packets[] = "r,0,64,0\nw,60,8,0\nw,65536,64,0\nr,131072,4,500\n"
                                  "w,196608,4,500\nr,65536,200,9000000\nr,4,4,9000000\n";
    fuzz_file config = fuzz_file_open(data, size);
    fuzz_file trace = fuzz_file_open((const uint8_t *)packets, strlen(packets));
    const struct sim_setting setting = {"gem5-config", config.path};
    const struct sim_job job = {.input = trace.path, .settings = &setting, .setting_count = 1};
    tpk_error error = {0};
    if (sim_simulate(&job, &error) != TPK_OK && error.message[0] == '\0') {
        abort();
    }
    fuzz_file_close(&trace);
    fuzz_file_close(&config);
    return 0;
}
