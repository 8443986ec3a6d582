/* Compression, archives, and finding a format by content; then the same with salvage. */
#include "support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_read(NULL, data, size);
    const tpk_selection selection = {.has_warp = size % 2 == 0};
    fuzz_read_with(&(tpk_read_options){.salvage = true, .selection = selection}, data, size);
    return 0;
}
