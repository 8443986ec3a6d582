/* Accel-Sim 2.0's container. */
#include "formats/accelsim/tracez.h"
#include "support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (tpk_tracez_recognize((tpk_bytes){data, size})) {
        fuzz_read("tracez", data, size);
    }
    return 0;
}
