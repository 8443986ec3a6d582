/* gem5's text forms, without settings and with them. */
#include "support/fuzzing.h"
#include "util/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const columns[] = {"flags,tick", "tick,pc", "weight,addr,size"};
    const tpk_property settings[] = {{"columns", columns[size % TPK_COUNT_OF(columns)]},
                                     {"map-u", "w"}};
    fuzz_read("gem5-text", data, size);
    fuzz_read_with(&(tpk_read_options){.format = "gem5-text",
                                       .settings = settings,
                                       .setting_count = TPK_COUNT_OF(settings)},
                   data, size);
    return 0;
}
